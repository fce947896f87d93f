"""The command's exit codes."""

from collections.abc import Iterable
from enum import IntEnum


class ExitCode(IntEnum):
    OK = 0
    DISAGREES = 1
    ERROR = 2
    INCONCLUSIVE = 3


def exit_code(verdicts: Iterable[str]) -> ExitCode:
    """A disagreement outranks an inconclusive check."""
    seen = set(verdicts)
    if "disagrees" in seen:
        return ExitCode.DISAGREES
    return ExitCode.INCONCLUSIVE if "inconclusive" in seen else ExitCode.OK
