"""The engine's limits on one calculation, and what it says when it reaches one.

`exactprob.process` enforces those on time and memory. States and paths are counted here.
"""

from __future__ import annotations

import sys
import threading
from collections.abc import Callable
from dataclasses import dataclass
from time import process_time
from typing import TypeVar

from exactprob.core.numerals import counted
from exactprob.engine.kernel.basics.signals import Refusal, running_calls
from exactprob.process import supervising
from exactprob.process.interrupting import Signal, raise_in
from exactprob.process.keeping import MAX_BYTES, Keeper, Limits, Stop, require_positive
from exactprob.source.ownership import is_simulators
from exactprob.wording import VERIFY, Option

MAX_STATES = 500_000
MAX_PATHS = 20_000_000
MAX_SECONDS = 50.0
MAX_UNEXPLORED = 1e-12

_ONE_PATH = 1 / 8
"""The share of `max_seconds` after which one run of the simulator is taken never to end."""
_ALARM_LOCK = threading.Lock()
NO_LIMIT_HELPS = f"Make the game smaller, or check it by sampling with {VERIFY}."
T = TypeVar("T")


class Alarm(Signal):
    """Thrown into the working thread by the keeper, at a time that was asked for."""


class Exhausted(Refusal):
    """A limit was reached. What is known of the states may add to the reason."""


@dataclass
class Budget:
    """What may be spent, and what has been."""

    max_states: int = MAX_STATES
    max_paths: int = MAX_PATHS
    max_seconds: float = MAX_SECONDS
    states: int = 0
    paths: int = 0
    exhausted: Refusal | None = None
    is_walking: bool = False
    """Whether paths are being run, so that `paths` should be rising."""
    is_long: bool = False
    """Set once the calculation has lasted long enough to ask whether the game ends at all."""
    alarm_at: float | None = None
    has_rung: bool = False
    began: float = 0
    clock: float = 0
    """The CPU time at the last look at it, which is cheap to read between any two paths."""
    is_checking: bool = False
    """Whether an answer has been found, and is being checked."""

    def __post_init__(self) -> None:
        require_positive(
            max_states=self.max_states, max_paths=self.max_paths, max_seconds=self.max_seconds
        )

    @property
    def limits(self) -> Limits:
        return Limits(self.max_seconds, MAX_BYTES * max(1, self.max_states / MAX_STATES))

    @property
    def seconds_left(self) -> float:
        return self.max_seconds - (process_time() - self.began)

    @property
    def patience(self) -> float:
        """How long one run of the simulator may last."""
        return max(self.max_seconds, MAX_SECONDS) * _ONE_PATH

    def read_clock(self) -> None:
        """The keeper does so too, but work that often lets go of the GIL can starve its thread."""
        self.clock = process_time()

    def spent(self) -> str:
        return f"{counted(self.states, 'state')} and {counted(self.paths, 'path')}"

    def spend(self, work: Callable[[], T], report: Callable[[str], None]) -> T:
        """Do the work, which is interrupted wherever it is once time or memory runs out.

        `report` is told what has been spent, several times a second.
        """
        keeper = _BudgetKeeper(self, report)
        self.began = self.clock = keeper.began
        return keeper.run(work)

    def within(self, seconds: float, work: Callable[[], object]) -> Alarm | None:
        """Do the work. Once it has used this much processor time, cut it off with an alarm."""
        self.alarm_at, self.has_rung = process_time() + seconds, False
        try:
            work()
            self._silence()
        except Alarm as alarm:
            return alarm
        finally:
            self._silence()
        return None

    def _silence(self) -> None:
        with _ALARM_LOCK:
            self.alarm_at = None


def raise_limit(*names: str) -> str:
    options = " and ".join(str(Option(name)) for name in names)
    return f"Raise {options}, make the game smaller, or check it by sampling with {VERIFY}."


def exhausted(reason: str, limit: str | None) -> Exhausted:
    """`limit` is the argument that could be raised, if there is one."""
    return Exhausted(reason, raise_limit(limit) if limit else NO_LIMIT_HELPS)


def killed(stop: Stop, budget: Budget, spent: str) -> Refusal:
    """For a child that could not say what went wrong. `spent` is what it last reported."""
    match stop:
        case Stop.TIME:
            reason = f"There is no answer after {budget.max_seconds:g} seconds of CPU time"
            return exhausted(f"{reason}, {spent}.", "max_seconds")
        case Stop.MEMORY:
            return exhausted(f"One step needs more memory than is allowed, after {spent}.", None)
        case Stop.SLEEP:
            return Refusal(
                f"The calculation has waited for {supervising.ASLEEP_SECONDS:g} seconds and hardly "
                f"worked, after {spent}. It runs in a process that has none of the caller's "
                "threads.",
                "Take any wait for a lock, a queue or a thread out of the simulator, or check it "
                f"by sampling with {VERIFY}.",
            )
        case Stop.CRASH:
            return Refusal(
                f"The calculation's process ended without an answer, after {spent}. It ran "
                "out of memory, or the simulator crashed in compiled code."
            )


class _BudgetKeeper(Keeper):
    """Also ends a path that goes on for ever, and rings the budget's alarm."""

    def __init__(self, budget: Budget, report: Callable[[str], None]) -> None:
        super().__init__(budget.limits, lambda: report(budget.spent()))
        self._budget = budget
        self._ticked, self._paths, self._in_one_path = self.began, budget.paths, 0.0

    def tick(self, now: float) -> None:
        budget = self._budget
        if budget.paths != self._paths or not budget.is_walking:
            self._paths, self._in_one_path = budget.paths, 0.0
        elif self._is_in_users_code():
            self._in_one_path += now - self._ticked
        self._ticked = budget.clock = now
        budget.is_long = now - self.began > budget.patience / 4
        if self.error is None and self._in_one_path > budget.patience:
            self.interrupt(self._noted(still_running(budget.patience)))
        with _ALARM_LOCK:
            if budget.alarm_at is not None and process_time() > budget.alarm_at:
                budget.has_rung = True
                raise_in(self.worker, Alarm)

    def error_for(self, stop: Stop) -> Refusal:
        budget = self._budget
        if stop is Stop.TIME:
            reason = f"There is no answer after {budget.max_seconds:g} seconds"
            reason += f" of CPU time ({Option('max_seconds')}), {budget.spent()}."
            return self._noted(exhausted(reason, "max_seconds"))
        reason = f"The memory allowed is used up, after {budget.spent()}."
        return self._noted(exhausted(reason, "max_states" if budget.paths else None))

    def _noted(self, refusal: Refusal) -> Refusal:
        """It shows the calls that the working thread is in."""
        refusal.calls = running_calls(sys._current_frames().get(self.worker))
        self._budget.exhausted = refusal
        return refusal

    def _is_in_users_code(self) -> bool:
        """Or in one of the small helpers that it calls, and not in a long sum of the engine's."""
        frame = sys._current_frames()[self.worker]
        return is_simulators(frame) or (frame.f_back is not None and is_simulators(frame.f_back))


def still_running(seconds: float) -> Refusal:
    return Refusal(
        f"One trial is still running after {seconds:.2g} seconds.",
        "If a loop has no way out, give it one. If the trial is only slow, make it shorter.",
    )
