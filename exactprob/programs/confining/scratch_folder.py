"""A folder that lies over the whole file system: a program writes to it, and reads through it.

Python's own calls are redirected. Any other way to change a file is refused: by an audit hook, and
on Linux by the kernel, which also stops compiled libraries. Nothing is undone, so this is only for
a child process.
"""

import builtins
import ctypes
import errno
import functools
import io
import os
import shutil
import struct
import sys
from collections.abc import Callable, Mapping
from contextlib import suppress
from traceback import walk_stack
from typing import Any

from exactprob.process import child
from exactprob.programs.confining.write_guard import STARTS, WATCHED, WRITING, paths_changed

_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF, _NO_NEW_PRIVILEGES = 444, 445, 446, 38
_WRITE_FILE, _MAKE_OR_REMOVE, _REFER, _TRUNCATE = 1 << 1, 0x1FF0, 1 << 13, 1 << 14
_open, _stat, _mkdir, _listdir, _rmtree = io.open, os.lstat, os.mkdir, os.listdir, shutil.rmtree
_scandir = os.scandir


class Replacement:
    """Stands in for a library's function. It is pickled as the original."""

    def __init__(self, module: Any, name: str, call: Callable[..., Any]) -> None:
        self._module, self._name, self._call = module, name, call
        self._original = getattr(module, name)
        functools.update_wrapper(self, self._original)
        setattr(module, name, self)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self._call(self._original, *args, **kwargs)

    def __reduce__(self) -> tuple[object, ...]:
        return getattr, (self._module, self._name)


class ScratchFolder:
    """`root/home/me/a.txt` stands for `/home/me/a.txt`, once the program has written that."""

    def __init__(self, root: str, *, may_start_children: bool = False) -> None:
        """With `may_start_children`, work may still be given to a guarded child."""
        self._may_start_children = may_start_children
        self._root = os.path.realpath(root)
        self._removed: set[str] = set()
        self.written: set[str] = set()
        self.reads = 0
        """How often the program has opened a file that it wrote itself."""

    def install(self, folder: str) -> None:
        """The program then seems to run in `folder`."""
        import sqlite3

        _forbid_writing_outside(self._root)
        for module, name in ((builtins, "open"), (io, "open")):
            Replacement(module, name, self._opening)
        Replacement(os, "open", self._opening_by_flags)
        for name in ("stat", "lstat", "access"):
            Replacement(os, name, self._looking)
        for name in ("chmod", "utime", "truncate"):
            Replacement(os, name, self._changing)
        for module, name in ((os, "remove"), (os, "unlink"), (os, "rmdir"), (shutil, "rmtree")):
            Replacement(module, name, self._removing)
        for name in ("rename", "replace"):
            Replacement(os, name, self._renaming)
        Replacement(sqlite3, "connect", self._changing)
        Replacement(os, "mkdir", self._making)
        Replacement(os, "listdir", self._listing)
        Replacement(os, "scandir", self._scanning)
        Replacement(os, "chdir", self._entering)
        # A compiled library that writes to a relative path then writes here too.
        self._getcwd = os.getcwd
        os.chdir(folder)
        Replacement(os, "getcwd", lambda call: self._seen(call()))
        sys.addaudithook(self._audit)

    def contents(self) -> dict[str, tuple[int, int]]:
        """The size and the time of each file, by its name. It shows what compiled code writes."""
        found, waiting = {}, [self._root]
        while waiting:
            for entry in _scandir(waiting.pop()):
                if entry.is_dir(follow_symlinks=False):
                    waiting.append(entry.path)
                else:
                    found[entry.path] = (facts := _stat(entry.path)).st_size, facts.st_mtime_ns
        return found

    def unheard_since(self, before: Mapping[str, object]) -> list[str]:
        """The names of the files that have changed since `contents`, but not through Python."""
        changed = sorted(path for path, _ in self.contents().items() - before.items())
        return [os.path.basename(x) for x in changed if self._seen(x) not in self.written]

    def _seen(self, path: Any) -> str:
        """The absolute path that the program means."""
        whole = os.path.normpath(os.path.join(self._getcwd(), os.fsdecode(path)))
        if not self._is_inside(whole):
            return whole
        inner = whole[len(self._root) :] or os.sep
        return f"{inner[1]}:{inner[2:]}" if os.name == "nt" else inner

    def _is_inside(self, path: str) -> bool:
        return (path + os.sep).startswith(self._root + os.sep)

    def _copy_of(self, seen: str) -> str:
        drive, rest = os.path.splitdrive(seen)
        return os.path.join(self._root, drive[:1], rest.lstrip(os.sep))

    def _is_removed(self, seen: str) -> bool:
        return any((seen + os.sep).startswith(x + os.sep) for x in self._removed)

    def _to_read(self, path: Any) -> Any:
        if isinstance(path, int) or not os.fspath(path):
            return path
        seen = self._seen(path)
        if _exists(copy := self._copy_of(seen)) or self._is_removed(seen):
            return copy
        return seen

    def _to_write(self, path: Any, keeps_contents: bool = True) -> Any:
        if isinstance(path, int) or os.fsdecode(path) in (os.devnull, ":memory:", ""):
            return path
        seen, source = self._seen(path), self._to_read(path)
        copy = self._copy_of(seen)
        if _exists(self._to_read(os.path.dirname(seen))):
            _make_folders(os.path.dirname(copy))
        if source != copy and os.path.isdir(source):
            _make_folders(copy)
        elif source != copy and keeps_contents and _exists(source):
            with _open(source, "rb") as old, _open(copy, "wb") as new:
                shutil.copyfileobj(old, new)
        self.written.add(seen)
        return copy

    def _opening(self, call: Any, file: Any, mode: str = "r", *args: Any, **kwargs: Any) -> Any:
        if kwargs.get("opener") is not None:
            return call(file, mode, *args, **kwargs)
        if set(mode) & set("wax+"):
            return call(self._to_write(file, "w" not in mode), mode, *args, **kwargs)
        self.reads += self._is_inside(str(found := self._to_read(file)))
        return call(found, mode, *args, **kwargs)

    def _opening_by_flags(self, call: Any, path: Any, flags: int, *args: Any, **kwargs: Any) -> Any:
        if kwargs.get("dir_fd") is None:
            path = self._to_write(path) if flags & WRITING else self._to_read(path)
        return call(path, flags, *args, **kwargs)

    def _looking(self, call: Any, path: Any, *args: Any, **kwargs: Any) -> Any:
        return call(self._to_read(path) if kwargs.get("dir_fd") is None else path, *args, **kwargs)

    def _changing(self, call: Any, path: Any, *args: Any, **kwargs: Any) -> Any:
        return call(self._to_write(path), *args, **kwargs)

    def _making(self, call: Any, path: Any, *args: Any, **kwargs: Any) -> Any:
        if _exists(self._to_read(path)):
            raise FileExistsError(errno.EEXIST, os.strerror(errno.EEXIST), path)
        return call(self._to_write(path), *args, **kwargs)

    def _removing(self, call: Any, path: Any, *args: Any, **kwargs: Any) -> None:
        if kwargs.get("dir_fd") is not None:
            call(path, *args, **kwargs)  # The audit hook judges it.
            return
        seen, found = self._seen(path), self._to_read(path)
        if self._is_inside(found) or not _exists(found):
            call(self._copy_of(seen), *args, **kwargs)
        self._removed.add(seen)
        self.written.add(seen)

    def _renaming(self, call: Any, src: Any, dst: Any) -> None:
        if not self._is_inside(found := self._to_read(src)) and os.path.isdir(found):
            raise PermissionError(f"it may not move the folder {os.fsdecode(src)}")
        call(self._to_write(src), self._to_write(dst, keeps_contents=False))
        self._removed.add(self._seen(src))

    def _listing(self, call: Any, path: Any = ".") -> list[Any]:
        if isinstance(path, int | bytes):
            return call(path)
        seen, names = self._seen(path), call(self._to_read(path))
        with suppress(OSError):
            real = [x for x in _listdir(seen) if not self._is_removed(os.path.join(seen, x))]
            return list(dict.fromkeys([*real, *names]))
        return names

    def _scanning(self, call: Any, path: Any = ".") -> Any:
        """It shows the user's own files, where there is such a folder."""
        is_real = not isinstance(path, int) and _exists(self._seen(path))
        return call(self._seen(path) if is_real else self._to_read(path))

    def _entering(self, call: Any, path: Any) -> None:
        os.stat(path)
        _make_folders(copy := self._copy_of(self._seen(path)))
        call(copy)

    def _audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event not in WATCHED:
            return
        if event in STARTS and not (self._may_start_children and _is_starting_a_child()):
            raise PermissionError("it may not start a process, which could change your files")
        has_folder = event in ("os.remove", "os.rmdir") and arguments[-1] not in (-1, None)
        for path in paths_changed(event, arguments):
            whole = os.path.normpath(os.path.join(self._getcwd(), path))
            if not self._is_inside(whole) or (has_folder and not _is_removing_a_tree()):
                raise PermissionError(f"it may not change {path}")


def _is_starting_a_child() -> bool:
    callers = (frame.f_globals.get("__name__") for frame, _ in walk_stack(sys._getframe(2)))
    return next((x for x in callers if x != "subprocess"), None) == child.__name__


def _is_removing_a_tree() -> bool:
    """`shutil.rmtree` names files within open folders. Its own event has shown where those are."""
    return sys._getframe(2).f_code.co_filename == shutil.__file__ or (
        sys._getframe(4).f_code.co_filename == shutil.__file__
    )


def _exists(path: str) -> bool:
    with suppress(OSError, ValueError):
        return bool(_stat(path))
    return False


def _make_folders(path: str) -> None:
    if not _exists(path):
        _make_folders(os.path.dirname(path))
        _mkdir(path)


def _forbid_writing_outside(root: str) -> None:
    """By Linux's Landlock, for this thread and those that it starts."""
    if sys.platform != "linux":
        return
    libc = ctypes.CDLL(None)
    if (version := libc.syscall(_CREATE_RULESET, None, 0, 1)) < 2:
        return
    on_files = _WRITE_FILE | (_TRUNCATE if version >= 3 else 0)
    rights = on_files | _MAKE_OR_REMOVE | _REFER
    rules = libc.syscall(_CREATE_RULESET, struct.pack("Q", rights), 8, 0)
    for path, allowed in ((root, rights), (os.devnull, on_files)):
        place = os.open(path, os.O_PATH)
        libc.syscall(_ADD_RULE, rules, 1, struct.pack("=Qi", allowed, place), 0)
    libc.prctl(_NO_NEW_PRIVILEGES, 1, 0, 0, 0)
    libc.syscall(_RESTRICT_SELF, rules, 0)
