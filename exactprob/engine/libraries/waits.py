"""Draws that count the failures before so many successes: geometric and negative binomial.

They have no upper end, so they are followed in one of two ways. One that is only compared is any
value below a horizon, or a `Tail` beyond it. Any other is the loop `count_failures`, which the
engine lowers as it does the user's own, so that its count is a counter.
"""

from __future__ import annotations

import random
import sys
from collections.abc import Callable
from functools import partial
from math import comb
from types import MethodType
from typing import Any

from exactprob.engine.libraries.counts import Coin, draw_from, reduced, remembered
from exactprob.engine.libraries.registry import WAIT_NAMES
from exactprob.engine.replay.attempt import Attempt
from exactprob.engine.replay.multisets import WeightedValues
from exactprob.engine.replay.recording import Choice, Deferred, RealRandom
from exactprob.engine.shortcuts import LocalShortcut, Shortcut
from exactprob.engine.signals import current_place
from exactprob.engine.values.path_bound import PathBound
from exactprob.engine.values.redirect import unredirected
from exactprob.engine.values.stand_ins import is_stand_in
from exactprob.engine.values.tails import Tail
from exactprob.markov.weights import to_exact

_HORIZONS = (0, *(2**level for level in range(2, 15)))
_MOST_BITS = 2**30
"""In one table of chances."""
_SYMBOL_BITS = 2**16
"""What a chance with a symbol counts as, for each trial."""
_FAILURE, _SUCCESS = Choice(2, 0), Choice(2, 1)
"""Failure comes first, so that a loop which cannot pause is found endless on its first path."""


def count_failures(rng: Any, runs: tuple[tuple[int, int], ...], failures: Any) -> Any:
    """Each run is the number of a coin, and how many successes it needs."""
    for coin, needed in runs:
        while needed:
            if rng._waits.bernoulli_trial(coin):
                needed -= 1
            else:
                failures += 1
    return failures


def entering_wait(function: Any, enter: Callable[[Any], Any], callee: Callable[[Any], Any]) -> Any:
    """What to call in place of a function whose result may be that of `count_failures`, or None.

    It gives what `enter` does for that loop, so that paths can pause inside it.
    """
    if type(function) is MethodType:
        owner: Any = function.__self__
        if is_stand_in(owner) and function.__name__ in (*WAIT_NAMES, "sum"):
            return partial(owner._waits.call_with_loop, enter(count_failures), function)
    elif "numpy" in sys.modules and unredirected(function) is unredirected(
        sys.modules["numpy"].sum
    ):

        def numpy_sum(*args: Any, **kwargs: Any) -> Any:
            is_ours = len(args) == 1 and not kwargs and issubclass(type(args[0]), PathBound)
            return enter(args[0].sum)() if is_ours else callee(function)(*args, **kwargs)

        return numpy_sum
    return None


class Waits:
    """The draws of this kind by one generator's stand-in, which holds this as `_waits`."""

    def __init__(self, attempt: Attempt, rng: Any) -> None:
        self._attempt, self._rng, self._real = attempt, rng, RealRandom()
        self._coins: list[tuple[Any, Any, int]] = []
        """A state holds a coin by its place here."""
        self._numbers: dict[Coin, int] = {}
        self._loop: Callable[..., Any] = count_failures

    def call_with_loop(self, loop: Any, method: Any, /, *args: Any, **kwargs: Any) -> Any:
        """Call a method of ours, with `loop` for `count_failures` where that gives its result."""
        self._loop = loop
        try:
            return method(*args, **kwargs)
        finally:
            self._loop = count_failures

    def total(self, runs: list[tuple[Coin, int]], start: Any, is_result: bool) -> Any:
        """The failures of all the runs, from `start`. `is_result` says that the call returns it."""
        for coin, _ in runs:
            if coin not in self._numbers:
                self._numbers[coin] = len(self._coins)
                self._coins.append(reduced(*coin))
        numbered = tuple((self._numbers[coin], needed) for coin, needed in runs if coin[1])
        return (self._loop if is_result else count_failures)(self._rng, numbered, start)

    def bernoulli_trial(self, coin: int) -> bool:
        walker, (yes, no, total) = self._attempt.walker, self._coins[coin]
        if walker.is_spent:  # A witness may end in the middle of a wait.
            return self._real.random() < (yes / total if type(yes) is int else float(to_exact(yes)))
        return bool(walker.pick((no, yes), total))

    def one(self, coin: Coin, needed: int, start: int) -> Any:
        """A single draw: `start`, plus the failures before so many successes."""
        attempt = self._attempt
        if not coin[1] or (found := horizon(attempt, coin, needed)) is None:
            return self.total([(coin, needed)], start, is_result=True)
        shortcut, limit = found
        mark = attempt.walker.mark()
        failures = draw_from(attempt, law_up_to(attempt, coin, needed, limit))
        if attempt.walker.log is not None:
            item = Deferred(lambda _, chance: trials(failures, needed, limit, chance))
            attempt.walker.log[mark:] = [item]
        if failures < limit:
            return start + failures
        attempt.shortcuts.note_stand_in(shortcut._replace(column=0))
        attempt.has_lazy_draws = True
        return Tail(attempt, shortcut.key, start + limit)


def horizon(attempt: Attempt, coin: Coin, needed: int) -> tuple[LocalShortcut, int] | None:
    """The least that the running line has not found too near, with the shortcut that names it."""
    allows = attempt.shortcuts.allows
    if not allows(Shortcut.TAILS) or attempt.walker.sees_identity:
        return None
    here = LocalShortcut(Shortcut.TAILS, *(current_place() or ("", 0)))
    bits = sum(coin).bit_length() if type(coin[0]) is int else _SYMBOL_BITS
    for level, limit in enumerate(_HORIZONS if allows(here) else (), 1):
        if allows(shortcut := here._replace(column=level)):
            return (shortcut, limit) if limit * (limit + needed) * bits <= _MOST_BITS else None
    return None


def law_up_to(attempt: Attempt, coin: Coin, needed: int, limit: int) -> WeightedValues:
    """Of the failures, with all from `limit` upwards as that one value.

    It comes first, so that a horizon which is too near is found at once.
    """

    def make() -> WeightedValues:
        yes, no, unit = reduced(*coin)
        total, ways, way = unit ** (needed + limit), [], yes**needed * unit**limit
        for failures in range(limit):
            ways.append(comb(failures + needed - 1, failures) * way)
            way = way * no // unit if unit > 1 else way * no
        return [limit, *range(limit)], [total - sum(ways), *ways], total

    return remembered(attempt, ("wait", coin, needed, limit), make)


def trials(failures: int, needed: int, limit: int, chance: random.Random) -> list[Choice]:
    """The choices of a loop that has so many failures, or at the limit, perhaps more."""
    beyond = chance.randrange(limit + 2) if failures == limit else 0
    earlier = [_FAILURE] * (failures + beyond) + [_SUCCESS] * (needed - 1)
    return [*chance.sample(earlier, len(earlier)), _SUCCESS]
