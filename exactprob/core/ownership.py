"""Whose code a file or a module is. Nothing else may decide that from a path.

`sys.prefix`, `sysconfig` and `site` name only the places that one installer uses. They miss what
`uv run --with`, `PYTHONPATH` or a `.pth` file adds, and Homebrew changes them after start-up. So
this looks at where the standard library was really found, and at the records that installers leave.
"""

import csv
import enum
import functools
import inspect
import os
import sys
from pathlib import Path
from types import FrameType

_STANDARD = Path(inspect.__file__).resolve().parent
_OURS = Path(__file__).resolve().parents[1]
_SITES = {"site-packages", "dist-packages"}
_NUMERICAL = frozenset({"numba", "numpy", "scipy", "sympy", "mpmath", "flint", "gmpy2", "pandas"})


class Author(enum.Enum):
    """Who wrote some code."""

    USER = "the user, in a file that may be edited at any time"
    PACKAGE = "someone whose package is installed"
    PYTHON = "the standard library"
    EXACTPROB = "this package"


@functools.lru_cache(maxsize=2**14)
def author_of_file(file: str) -> Author:
    if file.startswith("<"):
        return Author.PYTHON if file.startswith("<frozen ") else Author.USER
    path = Path(os.path.realpath(file))
    if path.is_relative_to(_OURS):
        return Author.EXACTPROB
    if path.is_relative_to(_STANDARD) and _SITES.isdisjoint(path.relative_to(_STANDARD).parts):
        return Author.PYTHON
    is_installed = not _SITES.isdisjoint(path.parts) or any(
        path.relative_to(folder).as_posix() in _installed_in(folder) for folder in path.parents
    )
    return Author.PACKAGE if is_installed else Author.USER


def author_of_module(name: str) -> Author:
    """A user's own `test.py` or `code.py` may bear the name of a standard module."""
    package = name.partition(".")[0]
    module = sys.modules.get(name) or sys.modules.get(package)
    file = getattr(module, "__dict__", {}).get("__file__")
    if module is not None and package in sys.stdlib_module_names and not str(file).endswith(".py"):
        return Author.PYTHON  # It is built in, or compiled.
    if package in _NUMERICAL and package != name:
        return author_of_module(package)
    return author_of_file(file) if isinstance(file, str) else Author.USER


def is_plumbing(module: str) -> bool:
    """Whether this is code that simulators stand on, which no simulator is written in."""
    if module.startswith("namedtuple_") or module.partition(".")[0] in _NUMERICAL:
        return True
    return author_of_module(module) in (Author.PYTHON, Author.EXACTPROB)


def is_simulators(frame: FrameType) -> bool:
    """Whether the frame may be part of a simulator, be that the user's own or a package's."""
    module = str(frame.f_globals.get("__name__"))
    if module.startswith("namedtuple_") or module.partition(".")[0] in _NUMERICAL:
        return False
    return author_of_file(frame.f_code.co_filename) in (Author.USER, Author.PACKAGE)


@functools.cache
def _installed_in(folder: Path) -> frozenset[str]:
    """What `pip install --target` has put here, perhaps beside the user's own files."""
    records = (path.read_text("utf-8", "replace") for path in folder.glob("*.dist-info/RECORD"))
    return frozenset(row[0] for text in records for row in csv.reader(text.splitlines()) if row)
