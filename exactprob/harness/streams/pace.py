"""How fast a run goes, from the clock between its blocks, so that judging and rivals count too."""

from __future__ import annotations

import time
from collections import deque
from typing import NamedTuple

from exactprob.process.supervising import all_cpu_seconds

_SHORTEST_STRETCH, _STRETCHES = 0.3, 3
_STEADY = 1.4
_FULL_SIZE_AFTER = 2**24
"""By so many trials, a batch's calls have stopped growing."""


class _Mark(NamedTuple):
    trials: int
    blocks: int
    time: float


class Pace:
    """The clocks start after the first block, which pays for compiling and for imports."""

    def __init__(self, *, has_growing_calls: bool) -> None:
        self._may_be_mostly_calls = has_growing_calls
        self._mark = self._latest = _Mark(0, 0, 0)
        self._paces: deque[tuple[float, float]] = deque(maxlen=_STRETCHES)
        """Each stretch doubles the trials. These are its seconds a trial, and trials a block."""
        self._cpu_at_start = 0.0
        self.in_a_second: int | None = None
        """The trials that the first CPU second played, once it has passed."""

    def note_block(self, trials: int) -> None:
        before, now = self._latest, _Mark(trials, self._latest.blocks + 1, time.monotonic())
        self._latest = now
        if now.blocks == 1:
            self._mark, self._cpu_at_start = now, all_cpu_seconds()
            return
        if self.in_a_second is None and all_cpu_seconds() > self._cpu_at_start + 1:
            self.in_a_second = before.trials
        last = self._mark
        if trials >= 2 * last.trials and now.time > last.time + _SHORTEST_STRETCH:
            self._end_stretch(last, now)

    def seconds_a_trial(self) -> float | None:
        """None until it can be told. The quickest stretch counts: others may have waited for
        workers to start."""
        if len(self._paces) < _STRETCHES or self._may_be_mostly_calls:
            return None
        return min(pace for pace, _ in self._paces)

    def _end_stretch(self, last: _Mark, now: _Mark) -> None:
        trials = now.trials - last.trials
        self._paces.append(((now.time - last.time) / trials, trials / (now.blocks - last.blocks)))
        self._mark = now
        # A batch's time may go to its calls, and not to its trials. Larger calls show which.
        paces, sizes = zip(*self._paces, strict=True)
        is_steady = sizes[-1] > 3 * sizes[0] and max(paces) < _STEADY * min(paces)
        self._may_be_mostly_calls &= not is_steady and now.trials < _FULL_SIZE_AFTER
