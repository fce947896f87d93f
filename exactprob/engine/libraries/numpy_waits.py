"""The stand-in for an array of geometric or negative binomial draws."""

from __future__ import annotations

import random
from itertools import groupby
from typing import Any

import numpy as np

from exactprob.engine.libraries.counts import Coin
from exactprob.engine.libraries.numpy_drawn import DrawnArray, UndrawnArray
from exactprob.engine.libraries.numpy_kinds import CaseTable, DrawSource
from exactprob.engine.libraries.waits import Waits, horizon, law_up_to, trials
from exactprob.engine.replay.attempt import Attempt
from exactprob.engine.replay.recording import Choice, Deferred, Point
from exactprob.engine.shortcuts import LocalShortcut
from exactprob.engine.values.polytope import Polytope
from exactprob.engine.values.traps import set_fields
from exactprob.markov.weights import ONE, ZERO

_COMPARISONS = (np.less, np.less_equal, np.equal, np.not_equal, np.greater, np.greater_equal)


class WaitArray(UndrawnArray):
    """It is either summed once, by the loop, or compared with numbers below its horizon.

    The real array is drawn where it is made. So the loop's choices are in their place only if the
    path has made no other since then.
    """

    dtype = np.dtype(np.int64)

    def __init__(
        self,
        attempt: Attempt,
        shortcut: LocalShortcut,
        waits: Waits,
        runs: list[tuple[Coin, int]],
        start: int,
        shape: tuple[int, ...],
    ) -> None:
        """`runs` has each entry's coin and successes, and `start` is added to its failures."""
        super().__init__(attempt, shortcut, shape=shape, _waits=waits, _runs=runs, _start=start)
        attempt.shortcuts.note_stand_in(shortcut)
        Polytope.of(attempt).variable(ZERO, ONE)
        is_alike = len(set(runs)) == 1 and runs[0][0][1]
        found = horizon(attempt, *runs[0]) if is_alike else None
        set_fields(self, _horizon=found, _source=None, _is_summed=False, _made=self._progress())
        if attempt.walker.log is not None:
            attempt.walker.log.append(Deferred(self._real_draws))

    def _progress(self) -> tuple[int, int]:
        """It changes with each draw, lazy ones too."""
        walker = self.attempt.walker
        return walker.depth, len(walker.polytope.box)

    def sum(self, *args: Any, **kwargs: Any) -> Any:
        return self.give_up() if args or kwargs else self.numpy_sum()

    def numpy_sum(self) -> Any:
        if self._is_summed or self._source is not None or self._made != self._progress():
            self.give_up()
        set_fields(self, _is_summed=True)
        runs = [(coin, sum(n for _, n in same)) for coin, same in groupby(self._runs, _coin)]
        return self._waits.total(runs, np.int64(self._start * self.size), is_result=True)

    def entrywise(self, operation: Any, operands: Any) -> Any:
        other = operands[operands[0] is self] if operation in _COMPARISONS else None
        if self._is_summed or not self._horizon or type(other) not in (int, float, np.int64):
            self.give_up()
        shortcut, limit = self._horizon
        if not other < self._start + limit:
            self.attempt.retry(shortcut, "a number lay beyond its horizon")
        coin, needed = self._runs[0]
        failures, ways, _ = law_up_to(self.attempt, coin, needed, limit)
        if self._source is None:
            set_fields(self, _source=DrawSource(self.attempt, self.shortcut, self.shape, ways))
        values = DrawnArray(CaseTable((self._source,), self._start + np.array(failures)))
        return values.entrywise(operation, [values if x is self else x for x in operands])

    def _real_draws(self, point: Point, chance: random.Random) -> list[Choice]:
        if self._is_summed:
            return []
        if self._source is None:
            runs = (needed for coin, needed in self._runs if coin[1])
            return [draw for needed in runs for draw in trials(0, needed, 0, chance)]
        needed, limit = self._runs[0][1], self._horizon[1]
        failures = (case - 1 if case else limit for case in self._source.cases(point, chance))
        return [draw for count in failures for draw in trials(count, needed, limit, chance)]


def _coin(run: tuple[Coin, int]) -> Coin:
    return run[0]
