"""Runs a task in a child process, so that nothing which it does can reach the caller.

The child sends what it prints, its progress, and at last its answer or its error. The caller kills
it at hard limits, which hold inside compiled code too, and after every outcome. It dies with the
caller, however that ends.
"""

from __future__ import annotations

import ctypes
import io
import os
import pickle
import signal
import subprocess
import sys
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import IO, Any, NoReturn, TypeVar

import psutil

from exactprob.process import line_coverage, returning
from exactprob.process.keeping import Limits
from exactprob.process.returning import Lasting
from exactprob.process.supervising import Progress, Supervisor

T = TypeVar("T")
Task = Callable[[Callable[[str], None]], T]
"""The work. It is given a function through which to report its progress."""

CAN_FORK = sys.platform == "linux"
"""On macOS the system's libraries are not safe in a forked child, and Windows has no fork."""
_SET_PARENT_DEATH_SIGNAL = 1
_PRCTL = ctypes.CDLL(None).prctl if sys.platform == "linux" else None
_ORPHAN_KILLER = "import os, sys; sys.stdin.read(); os.kill(int(sys.argv[1]), 9)"
"""Its input ends when the caller does. The worker could not see that from inside compiled code."""
_WORKER = (
    "import pickle, sys; sys.path[:] = pickle.load(sys.stdin.buffer); "
    "from exactprob.process.child import serve_on_pipes; serve_on_pipes()"
)


def run_in_child(task: Task[T], limits: Limits, progress: Progress, lasting: Lasting) -> T:
    """What the task returns or raises. The objects in `lasting` come back as themselves.

    A child that goes a little beyond the limits is killed, which raises `StoppedError`. A task that
    wants to say where it had got to does its work under a `Keeper` with the same limits.
    """
    start = _forked if CAN_FORK else _spawned
    with start(task, lasting) as (pid, pipe), progress:
        kind, payload = Supervisor(pid, not CAN_FORK, limits, progress).wait(pipe)
    result = returning.load_result(payload, lasting)
    if kind == "error":
        error, cause = result
        raise error from cause
    return result


@contextmanager
def _forked(task: Task[object], lasting: Lasting) -> Iterator[tuple[int, IO[bytes]]]:
    reading, writing = os.pipe()
    # Ctrl-C waits until there is a handler in place to end the child.
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    pid, parent = None, os.getpid()
    try:
        # Python warns of a fork beside threads. The child shares no file or stream with them, and
        # should it wait on a lock that one of them held, the limit on sleep ends it.
        with warnings.catch_warnings(action="ignore"):
            pid = os.fork()
        if not pid:
            _serve_forked(task, writing, lasting, parent)
        os.close(writing)
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        yield pid, open(reading, "rb")  # noqa: SIM115 - its reader closes it.
    finally:
        signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
        if pid:
            with suppress(ProcessLookupError, ChildProcessError):
                os.kill(pid, signal.SIGKILL)
                os.waitpid(pid, 0)
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)


def _serve_forked(task: Task[object], pipe: int, lasting: Lasting, parent: int) -> NoReturn:
    try:
        assert _PRCTL is not None
        _PRCTL(_SET_PARENT_DEATH_SIGNAL, ctypes.c_ulong(signal.SIGKILL))
        if os.getppid() != parent:
            os._exit(1)
        # A forked child shares the caller's open files, and their positions.
        nowhere = os.open(os.devnull, os.O_RDWR)
        for descriptor in {*map(int, os.listdir("/proc/self/fd"))} - {pipe, nowhere}:
            os.dup2(nowhere, descriptor)
        if set_threads := getattr(sys.modules.get("torch"), "set_num_threads", None):
            set_threads(1)  # It would wait for ever for its parent's threads.
        with open(pipe, "wb") as file:
            _serve(lambda: (task, {key: key for key in lasting}), file)
    finally:
        signal.raise_signal(signal.SIGKILL)  # Tools put work of their own into `os._exit`.
        os._exit(0)


@contextmanager
def _spawned(task: Task[object], lasting: Lasting) -> Iterator[tuple[int, IO[bytes]]]:
    from exactprob.process.sending import pack_task

    packed = pack_task(task, lasting)
    pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    command = [sys.executable, "-P", "-c", _WORKER]
    worker = subprocess.Popen(command, stderr=subprocess.DEVNULL, **pipes)
    assert worker.stdin is not None
    assert worker.stdout is not None
    try:
        with _killed_if_orphaned(worker.pid):
            with suppress(OSError), worker.stdin:  # A worker that has died is reported by its pipe.
                worker.stdin.write(pickle.dumps(sys.path) + packed)
            yield worker.pid, worker.stdout
    finally:
        # In a virtual environment on Windows, the interpreter is a child of the one we started.
        with suppress(psutil.Error):
            for process in psutil.Process(worker.pid).children(recursive=True):
                process.kill()
        worker.kill()
        worker.wait()


@contextmanager
def _killed_if_orphaned(pid: int) -> Iterator[None]:
    command = [sys.executable, "-I", "-S", "-c", _ORPHAN_KILLER, str(pid)]
    silent: dict[str, Any] = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    killer = subprocess.Popen(command, stdin=subprocess.PIPE, start_new_session=True, **silent)
    try:
        yield
    finally:
        killer.kill()
        killer.communicate()


def serve_on_pipes() -> NoReturn:
    """The main function of a worker that was started afresh."""
    from exactprob.process.sending import unpack_task

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    packed = sys.stdin.buffer.read()
    with open(os.dup(1), "wb") as pipe:
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
        _serve(lambda: unpack_task(packed), pipe)
    os._exit(0)


def _serve(load: Callable[[], tuple[Task[object], dict[int, int]]], pipe: IO[bytes]) -> None:
    lock, leave = threading.Lock(), os._exit

    def send(kind: str, payload: object) -> None:
        message = pickle.dumps((kind, payload))
        try:
            with lock:
                pipe.write(message)
                pipe.flush()
        except OSError:
            leave(1)  # The caller is gone.

    _shed_tracers()
    sys.stdout, sys.stderr = _Relay("stdout", send), _Relay("stderr", send)
    keys: dict[int, int] = {}
    try:
        task, keys = load()
        send("ready", None)
        result = task(lambda spent: send("progress", spent))
        last = "answer", returning.dump_result(result, keys)
    except BaseException as error:
        last = "error", returning.dump_error(error, keys)
    send("lines", line_coverage.TRACED)
    send(*last)


def _shed_tracers() -> None:
    """A debugger, a profiler or a coverage tool would run inside trials, and be taken for them."""
    for install in (sys.settrace, sys.setprofile, threading.settrace, threading.setprofile):
        install(None)
    if sys.version_info >= (3, 12):
        for tool in filter(sys.monitoring.get_tool, range(6)):
            sys.monitoring.set_events(tool, 0)
            for event in filter(None, vars(sys.monitoring.events).values()):
                sys.monitoring.register_callback(tool, event, None)


class _Relay(io.TextIOBase):
    """Passes what the child prints to the caller, whose stream may be a notebook's or pytest's."""

    encoding = "utf-8"

    def __init__(self, name: str, send: Callable[[str, object], None]) -> None:
        self._name, self._send = name, send

    def write(self, text: str) -> int:
        self._send(self._name, str(text))
        return len(text)

    def writable(self) -> bool:
        return True
