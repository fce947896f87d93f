"""The caller's side of a child: it passes on what the child says, and enforces the hard limits.

They count the child's CPU time, so a busy machine changes no result. The wall clock counts only
while the child is asleep.
"""

from __future__ import annotations

import math
import pickle
import queue
import sys
import threading
import time
from contextlib import suppress
from typing import IO, Any

import psutil

from exactprob.process import line_coverage
from exactprob.process.keeping import Limits, Stop, StoppedError

_POLL_SECONDS = 0.05
_QUIET_SECONDS = 2
_GRACE_SECONDS = 2
"""How long after a soft limit the child may take to say what went wrong."""
_START_SECONDS = 120
ASLEEP_SECONDS, _AWAKE_SECONDS = 60, 2
"""A child may sleep for the first, before it has worked for the second. Its timers work too."""
_ASLEEP = {psutil.STATUS_SLEEPING, *([] if psutil.LINUX else [psutil.STATUS_RUNNING])}
"""Only Linux tells a process that sleeps from one that waits its turn."""
_MEMORY_MARGIN = 1.25
_CHILDREN = threading.local()


def cpu_seconds() -> float:
    """A clock of the CPU time that this thread, and the children that it began, have used."""
    return time.thread_time() + getattr(_CHILDREN, "seconds", 0.0)


def all_cpu_seconds() -> float:
    """The same, with this process's other threads, as compiled code and NumPy use them."""
    return time.process_time() + getattr(_CHILDREN, "seconds", 0.0)


def seconds_since(began: float) -> float:
    """By `all_cpu_seconds`, to the millisecond."""
    return round(all_cpu_seconds() - began, 3)


def count_as_ours(seconds: float) -> None:
    """CPU time that another process spent for this thread."""
    _CHILDREN.seconds = getattr(_CHILDREN, "seconds", 0.0) + seconds


class Progress:
    """What the child last reported, as one line on a terminal that is wiped at the end."""

    def __init__(self, title: str, spent: str = "") -> None:
        self.spent = spent
        self._title, self._shown = title, False

    def show(self, seconds: float) -> None:
        if seconds > _QUIET_SECONDS and sys.stderr is not None and sys.stderr.isatty():
            self._shown = True
            line = f"{self._title}: {self.spent}" if self.spent else self._title
            print(f"\r\x1b[K{line}, {seconds:.0f} s", end="", file=sys.stderr, flush=True)

    def __enter__(self) -> Progress:
        return self

    def __exit__(self, *_: object) -> None:
        if self._shown:
            print("\r\x1b[K", end="", file=sys.stderr, flush=True)


class Supervisor:
    """Watches one child, which `is_launched` if it may be only a launcher of the real one."""

    def __init__(self, pid: int, is_launched: bool, limits: Limits, progress: Progress) -> None:
        self._pid, self._is_launched = pid, is_launched
        self._limits, self._progress = limits, progress
        self._messages: queue.Queue[tuple[str, Any]] = queue.Queue()
        self._began = self._looked = time.monotonic()
        self._seconds = self._seconds_at_waking = self._asleep = 0.0
        self._most_seconds: float = _START_SECONDS
        self._bytes, self._most_bytes = 0, math.inf

    def wait(self, pipe: IO[bytes]) -> tuple[str, bytes]:
        # Windows cannot wait on a pipe with a time limit, so a thread reads it.
        threading.Thread(target=self._read, args=(pipe,), daemon=True).start()
        try:
            while True:
                with suppress(queue.Empty):
                    kind, payload = self._messages.get(timeout=_POLL_SECONDS)
                    if kind in ("answer", "error"):
                        return kind, payload
                    self._hear(kind, payload)
                if time.monotonic() - self._looked >= _POLL_SECONDS:
                    self._enforce_limits()
        finally:
            self._measure()
            count_as_ours(self._seconds)

    def _read(self, pipe: IO[bytes]) -> None:
        with pipe, suppress(EOFError, pickle.UnpicklingError):
            while True:
                self._messages.put(pickle.load(pipe))
        self._messages.put(("gone", None))

    def _hear(self, kind: str, payload: Any) -> None:
        if kind == "gone":
            raise StoppedError(Stop.CRASH)
        if kind == "ready":
            self._measure()
            self._most_seconds = self._seconds + self._limits.max_seconds + _GRACE_SECONDS
            self._most_bytes = self._bytes + self._limits.max_bytes * _MEMORY_MARGIN
        elif kind == "progress":
            self._progress.spent = payload
        elif kind == "lines":
            line_coverage.credit(payload)
        elif (stream := getattr(sys, kind)) is not None:
            stream.write(payload)

    def _enforce_limits(self) -> None:
        self._looked = time.monotonic()
        self._progress.show(self._looked - self._began)
        # Looks are counted, since the clock goes on while this process is stopped too.
        self._asleep += _POLL_SECONDS * self._measure()
        if self._seconds > self._seconds_at_waking + _AWAKE_SECONDS:
            self._seconds_at_waking, self._asleep = self._seconds, 0.0
        if self._asleep > ASLEEP_SECONDS:
            raise StoppedError(Stop.SLEEP)
        if self._seconds > self._most_seconds:
            raise StoppedError(Stop.TIME)
        if self._bytes > self._most_bytes:
            raise StoppedError(Stop.MEMORY)

    def _measure(self) -> bool:
        """Read the child's CPU time and memory, and say whether it may be asleep."""
        with suppress(psutil.Error):
            child = psutil.Process(self._pid)
            family = [child, *(child.children() if self._is_launched else [])]
            self._seconds = max(self._seconds, sum(sum(x.cpu_times()[:2]) for x in family))
            self._bytes = sum(x.memory_info().rss for x in family)
            return all(x.status() in _ASLEEP for x in family)
        return False
