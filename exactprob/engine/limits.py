"""The limits on one calculation, and the watchdog that enforces them and shows progress."""

from __future__ import annotations

import ctypes
import mmap
import sys
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from numbers import Real
from typing import TypeVar

from exactprob.core.source import Place
from exactprob.engine.signals import Refusal, Signal, is_users
from exactprob.errors import InputError

MAX_STATES = 500_000
MAX_PATHS = 20_000_000
MAX_SECONDS = 50.0
MAX_UNEXPLORED = 1e-12

_MEMORY = 1_500_000_000
_TICK = 0.05
_QUIET_SECONDS = 2
T = TypeVar("T")


class Overdue(Signal):
    """Thrown into the working thread by the watchdog."""


@dataclass
class Budget:
    """What may be spent, and what has been."""

    max_states: int = MAX_STATES
    max_paths: int = MAX_PATHS
    max_seconds: float = MAX_SECONDS
    states: int = 0
    paths: int = 0
    exhausted: Refusal | None = None

    def __post_init__(self) -> None:
        for name in ("max_states", "max_paths", "max_seconds"):
            value = getattr(self, name)
            if not isinstance(value, Real) or not float(value) > 0:
                raise InputError(f"{name} is {value!r}, but it must be a positive number.")

    def spend(self, work: Callable[[], T]) -> T:
        """Do the work, which is interrupted wherever it is once time or memory runs out."""
        watchdog = _Watchdog(self)
        try:
            try:
                watchdog.start()
                result = work()
            finally:
                watchdog.stop()
        except Overdue:
            watchdog.stop()
        except Exception:
            if self.exhausted is None:
                raise
        # A simulator that swallowed the interruption has taken a path that it never really takes.
        if self.exhausted is not None:
            raise self.exhausted
        return result


def raise_limit(name: str) -> str:
    return f"Raise {name}, make the game smaller, or check it by sampling with verify()."


class _Watchdog(threading.Thread):
    """Interrupts the calculation at a limit. It is a thread, because a simulator may loop for ever
    without calling the engine.
    """

    def __init__(self, budget: Budget) -> None:
        super().__init__(name="exactprob limits", daemon=True)
        self._budget = budget
        self._worker = threading.get_ident()
        self._finished = threading.Event()
        self._began = time.monotonic()
        self._memory = _resident_bytes() + _MEMORY * max(1, budget.max_states / MAX_STATES)

    def run(self) -> None:
        shown = False
        while not self._finished.wait(_TICK):
            budget, elapsed = self._budget, time.monotonic() - self._began
            spent = f"{budget.states:,} states and {budget.paths:,} paths"
            if elapsed > budget.max_seconds:
                self._interrupt(
                    f"There is no answer after {budget.max_seconds:g} seconds, {spent}. "
                    "The game is too large, or may never end.",
                    "max_seconds",
                )
            elif _resident_bytes() > self._memory:
                self._interrupt(f"The memory allowed is used up, after {spent}.", "max_states")
            elif elapsed > _QUIET_SECONDS and sys.stderr is not None and sys.stderr.isatty():
                print(f"\r\x1b[KExploring: {spent}, {elapsed:.0f} s", end="", file=sys.stderr)
                sys.stderr.flush()
                shown = True
        if shown:
            print("\r\x1b[K", end="", file=sys.stderr, flush=True)

    def _interrupt(self, reason: str, limit: str) -> None:
        """This is repeated at every tick, since a bare `except` in the simulator may swallow it."""
        frame = sys._current_frames().get(self._worker)
        if self._budget.exhausted is None:
            place = None
            if frame is not None and is_users(frame):
                place = Place(frame.f_code.co_filename, frame.f_lineno or 0)
            self._budget.exhausted = Refusal(reason, raise_limit(limit), place)
        if not self._finished.is_set():
            self._throw(ctypes.py_object(Overdue))

    def _throw(self, exception: object) -> None:
        ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(self._worker), exception)

    def stop(self) -> None:
        self._finished.set()
        if self.is_alive():
            self.join()


def _resident_bytes() -> int:
    try:
        with open("/proc/self/statm", "rb") as numbers:
            return int(numbers.read().split()[1]) * mmap.PAGESIZE
    except OSError:
        if sys.platform == "win32":
            return 0
        import resource

        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        return peak if sys.platform == "darwin" else peak * 1024
