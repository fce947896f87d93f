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
from contextlib import suppress
from pathlib import Path
from types import FrameType, ModuleType

from exactprob.source.reflection import native_base

_STANDARD = f"{Path(inspect.__file__).resolve().parent}{os.sep}"
_OURS = f"{Path(__file__).resolve().parents[1]}{os.sep}"
_SITES = {"site-packages", "dist-packages"}
_NUMERICAL = frozenset({"numba", "numpy", "scipy", "sympy", "mpmath", "flint", "gmpy2", "pandas"})
_KNOWN = (_NUMERICAL - {"numba"}) | {"exactprob", "typing_extensions", "cachetools"}
"""Packages that keep no state of their own, and draw only from generators that are modelled."""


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
    path = os.path.realpath(file)
    if path.startswith(_OURS):
        return Author.EXACTPROB
    if not _SITES.isdisjoint(path.removeprefix(_STANDARD).split(os.sep)):
        return Author.PACKAGE
    if path.startswith(_STANDARD):
        return Author.PYTHON
    place = Path(path)
    is_listed = any(place.relative_to(x).as_posix() in _installed_in(x) for x in place.parents)
    return Author.PACKAGE if is_listed else Author.USER


def author_of_module(name: str) -> Author:
    """A user's own `test.py` or `code.py` may bear the name of a standard module."""
    if name == "__main__":
        return Author.USER  # A runner such as `python -m cProfile` lends its name to a script.
    package = name.partition(".")[0]
    module = sys.modules.get(name) or sys.modules.get(package)
    file = getattr(module, "__dict__", {}).get("__file__")
    if module is not None and package in sys.stdlib_module_names and not str(file).endswith(".py"):
        return Author.PYTHON  # It is built in, or compiled.
    if package in _NUMERICAL and package != name:
        return author_of_module(package)
    return author_of_file(file) if isinstance(file, str) else Author.USER


def home(value: object) -> str:
    """The name of the module that defines a function or a class.

    Code that was built by `exec` claims to be from `builtins`, and must not be trusted for that.
    """
    namespace = getattr(value, "__globals__", None)
    if type(namespace) is dict:
        name = str(namespace.get("__name__"))
        real = getattr(sys.modules.get(name), "__dict__", None) is namespace
        return name if real or name.startswith("namedtuple_") else "__main__"
    owner = getattr(value, "__objclass__", value)
    name = str(getattr(owner, "__module__", None) or type(value).__module__)
    if isinstance(owner, type) and native_base(owner) is not owner:
        return name if hasattr(sys.modules.get(name), owner.__name__) else "__main__"
    return name


def is_installed_file(file: str) -> bool:
    return author_of_file(file) is Author.PACKAGE


def is_installed_module(name: str) -> bool:
    return author_of_module(name) is Author.PACKAGE


def names_a_standard_module(name: str) -> bool:
    """For one that is yet to be imported."""
    return name.partition(".")[0] in sys.stdlib_module_names


def is_plumbing(module: str) -> bool:
    """Whether this is code that simulators stand on, which no simulator is written in."""
    if module.startswith("namedtuple_") or module.partition(".")[0] in _NUMERICAL:
        return True
    return author_of_module(module) in (Author.PYTHON, Author.EXACTPROB)


def is_library(module: str) -> bool:
    """Whether this is code that is run as it is, and neither read nor rewritten."""
    package = module.partition(".")[0]
    is_known = package in _KNOWN or package.startswith("namedtuple_")
    return is_known or author_of_module(package) is Author.PYTHON


def is_mock(value: object) -> bool:
    mock = sys.modules.get("unittest.mock")
    return mock is not None and issubclass(type(value), mock.NonCallableMock)


def is_simulators(frame: FrameType) -> bool:
    """Whether the frame may be part of a simulator, be that the user's own or a package's."""
    module = str(frame.f_globals.get("__name__"))
    if module.startswith("namedtuple_") or module.partition(".")[0] in _NUMERICAL:
        return False
    return author_of_file(frame.f_code.co_filename) in (Author.USER, Author.PACKAGE)


@functools.lru_cache(maxsize=2**14)
def is_in_package(file: str, package: str) -> bool:
    """Whether the file is part of this package, such as "exactprob.engine", which is imported."""
    folder = os.path.dirname(os.path.realpath(str(sys.modules[package].__file__)))
    return not file.startswith("<") and os.path.realpath(file).startswith(folder + os.sep)


def folder_outside_sites(package: ModuleType) -> str | None:
    """Where it is, if that is no place that Python looks in by itself, as after `--target`."""
    folder = Path(str(package.__file__)).parents[1]
    return None if folder.name in _SITES else str(folder)


def is_deciding(frame: FrameType | None) -> bool:
    """Whether this module is among the frame's callers. It reads folders for no simulator."""
    while frame is not None and frame.f_globals is not globals():
        frame = frame.f_back
    return frame is not None


@functools.cache
def _installed_in(folder: Path) -> frozenset[str]:
    """What `pip install --target` has put here, perhaps beside the user's own files."""
    files: set[str] = set()
    for record in folder.glob("*.dist-info/RECORD"):
        with suppress(OSError, csv.Error):
            lines = record.read_text("utf-8", "replace").splitlines()
            files.update(row[0] for row in csv.reader(lines) if row)
    return frozenset(files)
