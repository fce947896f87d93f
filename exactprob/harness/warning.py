"""Warnings that point at the user's own line."""

import contextlib
import inspect
import warnings
from pathlib import Path

from exactprob.errors import ExactProbWarning

_OURS = (str(Path(__file__).parents[1]), contextlib.__file__)


def warn(text: str) -> None:
    """Warn at the user's line, however deep in the package this is."""
    level, frame = 1, inspect.currentframe()
    while frame is not None and frame.f_code.co_filename.startswith(_OURS):
        level, frame = level + 1, frame.f_back
    warnings.warn(text, ExactProbWarning, stacklevel=level)
