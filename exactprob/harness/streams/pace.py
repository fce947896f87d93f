"""How fast a run goes, from the clock between its blocks, so that judging and rivals count too."""

from __future__ import annotations

import time
from itertools import pairwise
from typing import NamedTuple

from exactprob.process.supervising import all_cpu_seconds

_SHORTEST_STRETCH = 0.1
_FIRST_BLOCKS = 4
_FULL_SIZE_AFTER = 2**24
"""By so many trials, a batch's calls have stopped growing."""


class _Mark(NamedTuple):
    trials: int
    blocks: int
    time: float


class Pace:
    """The clocks start after the first block, which pays for compiling and for imports."""

    def __init__(self, *, has_growing_calls: bool) -> None:
        self._has_growing_calls = has_growing_calls
        self._marks: list[_Mark] = []
        self._latest = _Mark(0, 0, 0)
        self._a_call = float("inf")
        self._cpu_at_start = 0.0
        self.in_a_second: int | None = None
        """The trials that the first CPU second played, once it has passed."""

    def note_block(self, trials: int) -> None:
        before, now = self._latest, _Mark(trials, self._latest.blocks + 1, time.monotonic())
        self._latest = now
        if not self._marks:
            self._marks, self._cpu_at_start = [now], all_cpu_seconds()
            return
        if now.blocks <= _FIRST_BLOCKS:
            self._a_call = min(self._a_call, now.time - before.time)
        if self.in_a_second is None and all_cpu_seconds() > self._cpu_at_start + 1:
            self.in_a_second = before.trials
        last = self._marks[-1]
        if trials >= 2 * last.trials and now.time > last.time + _SHORTEST_STRETCH:
            self._marks.append(now)

    def seconds_a_trial(self) -> float | None:
        """None until it can be told. Of two stretches, one may have waited for workers to start."""
        if len(marks := self._marks[-3:]) < 3:
            return None
        _, before, last = marks
        is_mostly_calls = 3 * self._a_call * (last.blocks - before.blocks) > last.time - before.time
        if self._has_growing_calls and is_mostly_calls and last.trials < _FULL_SIZE_AFTER:
            return None
        return min((b.time - a.time) / (b.trials - a.trials) for a, b in pairwise(marks))
