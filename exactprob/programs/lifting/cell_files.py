"""The files that a notebook's `%%writefile` cells have written, over the scratch folder.

This is only for a child process. Python's imports do not look in that folder, and nor does a trial.
"""

import functools
import io
import linecache
import os
import re
import sys
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from importlib.util import decode_source, source_from_cache, spec_from_file_location
from typing import Any

_READS = re.compile(
    r"(fd)?open|(im)?read(lines?|_\w+)?|load(txt|_\w+)?|genfromtxt|fromfile|getlines?|exists|is_?file"
)
_open_on_disk = io.open
_stale: set[str] = set()
"""The real paths at which the disk has another text, or none."""


def write_cell(name: str, text: str, appends: bool) -> None:
    """A folder that is missing is made, since the notebook's `!mkdir` was passed over."""
    path = os.path.realpath(os.path.expanduser(name))
    old = _contents(_open_as_seen, path)
    new = ((old or b"") if appends else b"") + text.encode()
    if new == old:
        return
    files = (getattr(x, "__dict__", {}).get("__file__") for x in list(sys.modules.values()))
    if any(x and x.endswith(os.path.basename(path)) and os.path.realpath(x) == path for x in files):
        raise PermissionError(f"{name} has already been imported. Write it before its import")
    os.makedirs(os.path.dirname(path), exist_ok=True)
    with open(path, "wb") as file:
        file.write(new)
    _install()
    _stale.discard(path)
    if new != _contents(_open_on_disk, path):
        _stale.add(path)


def stale_file_in_reach(words: Iterable[str]) -> str | None:
    """A file of data that code with these words might read, however rarely."""
    data = [x for x in _stale if not x.endswith(".py")]
    return os.path.basename(min(data)) if data and any(map(_READS.fullmatch, words)) else None


def _open_as_seen(path: str, mode: str) -> Any:
    """It does not count as the program's own reading."""
    return open(os.open(path, os.O_RDONLY), mode)


def _contents(opener: Callable[[str, str], Any], path: str) -> bytes | None:
    with suppress(OSError), opener(path, "rb") as file:
        return bytes(file.read())
    return None


@functools.cache
def _install() -> None:
    sys.meta_path.insert(sys.meta_path.index(PathFinder), _CellFinder())
    sys.addaudithook(_refuse_the_disk)


def _refuse_the_disk(event: str, arguments: tuple[Any, ...]) -> None:
    """For a reader that goes round the scratch folder, which is the real current folder."""
    if event != "open" or isinstance(arguments[0], int) or not os.path.isabs(arguments[0]):
        return
    path = os.path.realpath(os.fsdecode(arguments[0]))
    with suppress(ValueError):
        path = source_from_cache(path)
    if path in _stale:
        name = os.path.basename(path)
        raise PermissionError(f"{name} on the disk is not as its cell says. Run that cell first")


class _CellFinder:
    def find_spec(self, name: str, path: Sequence[str] | None, *_: object) -> ModuleSpec | None:
        last = name.rpartition(".")[2]
        for folder in map(str, sys.path if path is None else path):
            for parts in ((last, "__init__.py"), (f"{last}.py",)):
                if (file := os.path.realpath(os.path.join(folder, *parts))) in _stale:
                    return spec_from_file_location(name, file, loader=_CellLoader(name, file))
                if os.path.isfile(file):
                    return None
        return None


class _CellLoader(SourceFileLoader):
    def get_code(self, _: str) -> Any:
        """No bytecode that was cached for the file on the disk will do."""
        with _open_as_seen(self.path, "rb") as file:
            text = decode_source(file.read())
        linecache.cache[self.path] = len(text), None, text.splitlines(keepends=True), self.path
        return compile(text, self.path, "exec", dont_inherit=True)
