"""Runs a calculation in a child process, so that nothing which it does can reach the caller.

The child sends what it prints, its progress, and at last its answer or its error. The caller kills
it at hard limits, which hold inside compiled code too, and after every outcome.
"""

from __future__ import annotations

import io
import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import IO, Any, NoReturn, TypeVar

import psutil

from exactprob.engine.isolation import returning
from exactprob.engine.limits import Budget, exhausted, resident_bytes
from exactprob.engine.signals import Refusal

T = TypeVar("T")
Task = Callable[[Callable[[str], None]], T]
"""The calculation. It is given a function through which to report its progress."""

CAN_FORK = sys.platform == "linux"
"""On macOS the system's libraries are not safe in a forked child, and Windows has no fork."""
_POLL_SECONDS = 0.05
_QUIET_SECONDS = 2
_GRACE_SECONDS = 2
"""How long after a soft limit the child may take to say what went wrong."""
_START_SECONDS = 120
_MEMORY_MARGIN = 1.25
_WORKER = (
    "import pickle, sys; sys.path[:] = pickle.load(sys.stdin.buffer); "
    "from exactprob.engine.isolation.child import serve_on_pipes; serve_on_pipes()"
)


def run_in_child(task: Task[T], budget: Budget, lasting: dict[int, Any]) -> T:
    """What the task returns or raises. The objects in `lasting` come back as themselves."""
    start = _forked if CAN_FORK else _spawned
    with start(task, lasting) as (pid, pipe), _Progress() as progress:
        kind, payload = _Supervisor(pid, pipe, budget, progress).wait()
    result = returning.load_result(payload, lasting)
    if kind == "error":
        error, cause = result
        raise error from cause
    return result


@contextmanager
def _forked(task: Task[Any], lasting: dict[int, Any]) -> Iterator[tuple[int, IO[bytes]]]:
    reading, writing = os.pipe()
    # Ctrl-C waits until there is a handler in place to end the child.
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    pid = None
    try:
        # Python warns of a fork beside threads. The child shares no file or stream with them, and
        # should it wait on a lock that one of them held, the time limit ends it.
        with warnings.catch_warnings(action="ignore"):
            pid = os.fork()
        if not pid:
            _serve_forked(task, writing, lasting)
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


def _serve_forked(task: Task[Any], pipe: int, lasting: dict[int, Any]) -> NoReturn:
    try:
        # A forked child shares the caller's open files, and their positions.
        nowhere = os.open(os.devnull, os.O_RDWR)
        for descriptor in {*map(int, os.listdir("/proc/self/fd"))} - {pipe, nowhere}:
            os.dup2(nowhere, descriptor)
        sys.settrace(None)
        sys.setprofile(None)
        with open(pipe, "wb") as file:
            _serve(lambda: (task, {key: key for key in lasting}), file)
    finally:
        os._exit(0)


@contextmanager
def _spawned(task: Task[Any], lasting: dict[int, Any]) -> Iterator[tuple[int, IO[bytes]]]:
    from exactprob.engine.isolation.sending import pack_task

    packed = pack_task(task, lasting)
    pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    worker = subprocess.Popen([sys.executable, "-c", _WORKER], stderr=subprocess.DEVNULL, **pipes)
    assert worker.stdin is not None
    assert worker.stdout is not None
    try:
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


def serve_on_pipes() -> NoReturn:
    """The main function of a worker that was started afresh."""
    from exactprob.engine.isolation.sending import unpack_task

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    packed = sys.stdin.buffer.read()
    with open(os.dup(1), "wb") as pipe:
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
        _serve(lambda: unpack_task(packed), pipe)
    os._exit(0)


def _serve(load: Callable[[], tuple[Task[Any], dict[int, int]]], pipe: IO[bytes]) -> None:
    lock, leave = threading.Lock(), os._exit

    def send(kind: str, payload: Any) -> None:
        message = pickle.dumps((kind, payload))
        try:
            with lock:
                pipe.write(message)
                pipe.flush()
        except OSError:
            leave(1)  # The caller is gone.

    sys.stdout, sys.stderr = _Relay("stdout", send), _Relay("stderr", send)
    keys: dict[int, int] = {}
    try:
        task, keys = load()
        send("ready", None)
        result = task(lambda spent: send("progress", spent))
        send("answer", returning.dump_result(result, keys))
    except BaseException as error:
        send("error", returning.dump_error(error, keys))


class _Relay(io.TextIOBase):
    """Passes what the child prints to the caller, whose stream may be a notebook's or pytest's."""

    encoding = "utf-8"

    def __init__(self, name: str, send: Callable[[str, Any], None]) -> None:
        self._name, self._send = name, send

    def write(self, text: str) -> int:
        self._send(self._name, str(text))
        return len(text)

    def writable(self) -> bool:
        return True


class _Progress:
    """One line on a terminal, which is wiped at the end."""

    def __init__(self) -> None:
        self._shown = False

    def show(self, spent: str, seconds: float) -> None:
        if seconds > _QUIET_SECONDS and sys.stderr is not None and sys.stderr.isatty():
            self._shown = True
            line = f"\r\x1b[KExploring: {spent}, {seconds:.0f} s"
            print(line, end="", file=sys.stderr, flush=True)

    def __enter__(self) -> _Progress:
        return self

    def __exit__(self, *_: object) -> None:
        if self._shown:
            print("\r\x1b[K", end="", file=sys.stderr, flush=True)


class _Supervisor:
    """The caller's side: it passes on what the child says, and watches its time and memory."""

    def __init__(self, pid: int, pipe: IO[bytes], budget: Budget, progress: _Progress) -> None:
        self._pid, self._budget, self._progress = pid, budget, progress
        self._messages: queue.Queue[tuple[str, Any]] = queue.Queue()
        self._began = self._looked = time.monotonic()
        self._deadline = self._began + _START_SECONDS
        self._most_bytes = float("inf")
        self._spent = budget.spent()
        # Windows cannot wait on a pipe with a time limit, so a thread reads it.
        threading.Thread(target=self._read, args=(pipe,), daemon=True).start()

    def _read(self, pipe: IO[bytes]) -> None:
        with pipe, suppress(EOFError, pickle.UnpicklingError):
            while True:
                self._messages.put(pickle.load(pipe))
        self._messages.put(("gone", None))

    def wait(self) -> tuple[str, bytes]:
        while True:
            with suppress(queue.Empty):
                kind, payload = self._messages.get(timeout=_POLL_SECONDS)
                if kind in ("answer", "error"):
                    return kind, payload
                self._hear(kind, payload)
            if time.monotonic() - self._looked >= _POLL_SECONDS:
                self._looked = time.monotonic()
                self._enforce_limits()

    def _hear(self, kind: str, payload: Any) -> None:
        if kind == "gone":
            raise Refusal(
                f"The calculation's process ended without an answer, after {self._spent}. It ran "
                "out of memory, or the simulator crashed in compiled code."
            )
        if kind == "ready":
            self._began = time.monotonic()
            self._deadline = self._began + self._budget.max_seconds + _GRACE_SECONDS
            self._most_bytes = self._bytes() + self._budget.max_bytes * _MEMORY_MARGIN
        elif kind == "progress":
            self._spent = payload
        elif (stream := getattr(sys, kind)) is not None:
            stream.write(payload)

    def _enforce_limits(self) -> None:
        self._progress.show(self._spent, self._looked - self._began)
        if self._looked > self._deadline:
            reason = f"There is no answer after {self._budget.max_seconds:g} seconds"
            raise exhausted(f"{reason}, {self._spent}.", "max_seconds")
        if self._bytes() > self._most_bytes:
            reason = f"One step needs more memory than is allowed, after {self._spent}."
            raise exhausted(reason, None)

    def _bytes(self) -> int:
        try:
            launched = [] if CAN_FORK else psutil.Process(self._pid).children()
            return sum(map(resident_bytes, [self._pid, *(process.pid for process in launched)]))
        except psutil.Error:
            return 0
