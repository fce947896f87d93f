"""Ends the trials that are still running when their time is up, or their check is over."""

from __future__ import annotations

import math
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from typing import TypeVar

from exactprob.process.interrupting import raise_in

GRACE_SECONDS = 1
"""How long a trial gets to end by itself."""
_TICK = 0.05
_LONGEST_IMPORT = 30
_LONGEST_DEAF = 0.25
_WAKE = getattr(signal, "SIGURG", None)
"""It ends a sleep or a wait in the main thread. By default it is ignored."""
_T = TypeVar("_T")


class Abandoned(BaseException):
    """A block was given up between two trials. None of it may be judged: its size is no longer
    fixed in advance, and slow trials would be missing from it.
    """


class Stuck(Abandoned):
    """A trial had to be broken off."""

    trial: str | None = None
    """Which, and at what line."""


class _Handover(BaseException):
    """A long block of compiled code must start again, off the main thread."""


class Watchdog:
    """Players look at `is_over` between trials. A trial that goes on is then broken off."""

    def __init__(
        self, deadline: float | None = None, is_called_off: Callable[[], bool] | None = None
    ) -> None:
        self.is_over = deadline is not None and time.monotonic() >= deadline
        self.halt: Callable[[], None] = lambda: None
        """Makes compiled code return, which no exception can reach."""
        self.stuck_trial: str | None = None
        """The first that was broken off. Other threads may only have been waiting for it."""
        self._deadline = math.inf if deadline is None else deadline
        self._is_called_off = is_called_off
        self._has_limit = deadline is not None or is_called_off is not None
        self._playing: set[int] = set()
        self._broken_off: set[int] = set()
        self._lock, self._closed = threading.Lock(), threading.Event()
        self._thread: threading.Thread | None = None
        self._deaf_since = math.inf
        """When the main thread went into compiled code, where Ctrl-C goes unheard."""
        self._hands_over = False
        self._helper: ThreadPoolExecutor | None = None

    def __enter__(self) -> Watchdog:
        if self._has_limit:
            self._start()
        return self

    def _start(self) -> None:
        if self._thread is None:
            self._thread = threading.Thread(target=self._watch, name="exactprob", daemon=True)
            self._thread.start()

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        self.end_all(at_once=kind is KeyboardInterrupt)
        self._closed.set()
        if self._thread is not None:
            self._thread.join()
        if self._helper is not None:
            self._helper.shutdown(wait=not self._playing)

    @property
    def seconds_left(self) -> float:
        return 0 if self.is_over else self._deadline - time.monotonic()

    def check(self) -> None:
        if self.is_over:
            raise Abandoned
        if self._hands_over and _is_main():
            raise _Handover

    def run(self, work: Callable[[], _T], is_compiled: bool = False) -> _T:
        """Do the work under watch. It may be called from several threads."""
        if not (is_compiled and _is_main()):
            return self._run(work)
        self._start()
        try:
            self._deaf_since = time.monotonic()
            return self._run(work)
        except _Handover:
            pass
        finally:
            self._deaf_since = math.inf
        self._helper = self._helper or ThreadPoolExecutor(1, "exactprob")
        return self._helper.submit(self._run, work).result()

    def _run(self, work: Callable[[], _T]) -> _T:
        me = threading.get_ident()
        with _wakeable(self._has_limit and _is_main()):
            try:
                self._playing.add(me)
                self.check()
                result = work()
            except Stuck as stuck:
                self.stuck_trial = self.stuck_trial or stuck.trial
                raise
            finally:
                while me in self._playing:
                    with suppress(Stuck), self._lock:
                        self._playing.discard(me)
        if me in self._broken_off:  # The simulator swallowed it, and so played another game.
            raise Stuck
        return result

    def end_all(self, at_once: bool) -> None:
        """Wait until no thread plays any more. One that is deep in C code may be left."""
        self.is_over, began = True, time.monotonic()
        pause = 0.0005
        while self._playing and (waited := time.monotonic() - began) < 2 * GRACE_SECONDS:
            if at_once or waited > GRACE_SECONDS:
                self._break_off()
            time.sleep(pause := min(2 * pause, _TICK))

    def _watch(self) -> None:
        while not self._closed.wait(_TICK):
            now = time.monotonic()
            if self._is_called_off is not None and self._is_called_off():
                self._deadline = min(self._deadline, now)
            if now > self._deaf_since + _LONGEST_DEAF:
                self._hands_over = True
                self.halt()
            self.is_over |= now >= self._deadline
            is_spared = (
                self._deadline < now < self._deadline + _LONGEST_IMPORT and self._is_importing()
            )
            if now >= self._deadline + GRACE_SECONDS and not is_spared:
                self._break_off()

    def _is_importing(self) -> bool:
        """An import that is broken off, as of PyTorch, may be impossible to make again."""
        for frame in map(sys._current_frames().get, self._playing.copy()):
            while frame is not None and frame.f_code is not Watchdog._run.__code__:
                if frame.f_code.co_filename == "<frozen importlib._bootstrap>":
                    return True
                frame = frame.f_back
        return False

    def _break_off(self) -> None:
        """This is repeated, since a bare `except` in the simulator may swallow it."""
        with self._lock:
            for thread in self._playing.copy():
                self._broken_off.add(thread)
                raise_in(thread, Stuck)
                self.halt()
                if _WAKE is not None and thread == threading.main_thread().ident:
                    signal.pthread_kill(thread, _WAKE)


def _is_main() -> bool:
    return threading.current_thread() is threading.main_thread()


@contextmanager
def _wakeable(is_wanted: bool) -> Iterator[None]:
    if not is_wanted or _WAKE is None or signal.getsignal(_WAKE) is not signal.SIG_DFL:
        yield
        return
    signal.signal(_WAKE, lambda *_: None)
    try:
        yield
    finally:
        signal.signal(_WAKE, signal.SIG_DFL)
