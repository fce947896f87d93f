"""Refuses what would change a file or start a process, by Python's audit events."""

import functools
import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import filterfalse
from pathlib import Path
from traceback import walk_stack
from types import FrameType
from typing import Any

from exactprob.errors import SimulatorError
from exactprob.source.ownership import Author, author_of_file

LIFTED = "__lifted__"
"""The `__name__` in a lifted trial's globals, by which its frames are known."""
_GUARDED = "__guarded__"
WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC | os.O_APPEND
STARTS = frozenset(
    {"subprocess.Popen", "os.system", "os.exec", "os.posix_spawn", "os.spawn", "os.startfile"}
    | {"os.fork", "os.forkpty", "webbrowser.open", "_winapi.CreateProcess"}
)
_PATHS_CHANGED = {
    **dict.fromkeys(["os.remove", "os.rmdir", "os.mkdir", "os.truncate", "os.utime"], 1),
    **dict.fromkeys(["os.chmod", "os.chown", "os.chflags", "os.setxattr", "os.removexattr"], 1),
    **dict.fromkeys(["sqlite3.connect", "shutil.rmtree", "open"], 1),
    **dict.fromkeys(["os.rename", "os.link", "os.symlink", "_winapi.CopyFile2"], 2),
}
WATCHED = frozenset({*STARTS, *_PATHS_CHANGED, "builtins.input"})
_attempts: list[list[str]] = []


def paths_changed(event: str, arguments: tuple[Any, ...]) -> Iterator[str]:
    """The files that this event would make, change or remove."""
    if event == "open" and not arguments[2] & WRITING:
        return
    for path in arguments[: _PATHS_CHANGED.get(event, 0)]:
        if not isinstance(path, int) and os.fsdecode(path) not in (os.devnull, ":memory:", ""):
            yield os.fsdecode(path)


class WritingTrialError(SimulatorError, PermissionError):
    """A function that a command took as one trial was stopped before it changed a file."""


class TrialGuard:
    """A lifted trial holds one. Wherever it is unpickled, no such trial can write or wait."""

    def __init__(self) -> None:
        _install()

    def __reduce__(self) -> tuple[object, ...]:
        return TrialGuard, ()


def guard_module(namespace: dict[str, Any]) -> None:
    """Its functions may be whole experiments, which would save their results again and again."""
    tempfile.gettempdir()  # Its first call tries to write.
    namespace[_GUARDED] = TrialGuard()


@functools.cache
def _install() -> None:
    sys.addaudithook(_refuse_in_trials)


def _refuse_in_trials(event: str, arguments: tuple[Any, ...]) -> None:
    if event not in WATCHED or (trial := _trial_among(sys._getframe())) is None:
        return
    if trial.get("__name__") != LIFTED:
        # `shutil.rmtree` names files within open folders. Its own event has shown where those are.
        has_folder = event in ("os.remove", "os.rmdir") and arguments[-1] not in (-1, None)
        changed = () if has_folder else paths_changed(event, arguments)
        for path in filterfalse(_is_disposable, changed):
            raise WritingTrialError(
                f"A trial may not change {os.path.basename(path)}. If the function has a loop of "
                "trials, name that with --line. To let each call write, check it from Python."
            )
        return
    if event == "builtins.input":
        raise PermissionError("a trial may not wait for input()")
    if event in STARTS:
        raise PermissionError("a trial may not start a process")
    for path in paths_changed(event, arguments):
        raise PermissionError(f"a trial may not change {os.path.basename(path)}")


def _trial_among(frame: FrameType | None) -> dict[str, Any] | None:
    """The globals of a guarded caller. A library that it imports may keep caches of its own."""
    is_users = False
    while frame is not None and (is_users or frame.f_code.co_name != "_find_and_load"):
        # Code that a library builds by `exec` has no file, and is no sign of the user.
        file = frame.f_code.co_filename
        is_users = is_users or (file[:1] != "<" and author_of_file(file) is Author.USER)
        if frame.f_globals.get("__name__") == LIFTED or _GUARDED in frame.f_globals:
            return frame.f_globals
        frame = frame.f_back
    return None


def _is_disposable(path: str) -> bool:
    """Whether it is a device, is in a cache, or was named by `tempfile`."""
    place = Path(path).absolute()
    if place.parent == Path("/dev") or not {"__pycache__", ".cache"}.isdisjoint(place.parts):
        return True
    own = (x for x in (place, *place.parents) if x.parent == Path(tempfile.gettempdir()))
    is_named = any(x.name.startswith("tmp") and not Path.cwd().is_relative_to(x) for x in own)
    return is_named or place == Path(tempfile.gettempdir())


class WouldWrite(BaseException):
    """The user's code was stopped before it changed a file."""


@contextmanager
def stopped_at_a_write() -> Iterator[None]:
    """Raises `WouldWrite` if the user's code tries to change a file, whatever that code catches."""
    _install_for_imports()
    _attempts.append(tried := list[str]())
    try:
        yield
    finally:
        _attempts.pop()
        if tried:
            raise WouldWrite(tried[0]) from None


@functools.cache
def _install_for_imports() -> None:
    sys.addaudithook(_stop_writes)


def _stop_writes(event: str, arguments: tuple[Any, ...]) -> None:
    if not _attempts or event not in WATCHED:
        return
    for path in paths_changed(event, arguments):
        for frame, _ in walk_stack(sys._getframe()):
            if frame.f_code.co_name == "_find_and_load":
                return
            if author_of_file(frame.f_code.co_filename) is Author.USER:
                _attempts[-1].append(path)
                raise WouldWrite(path)
