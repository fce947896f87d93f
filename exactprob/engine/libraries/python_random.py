"""The model of Python's `random`: each draw is a choice of the walker."""

from __future__ import annotations

import _random
import functools
import random
import sys
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from math import perm
from operator import index
from typing import Any

from exactprob.engine.libraries.modelling import (
    MAX_GROUPED,
    Model,
    block_other_methods,
    deal,
    exact_weights,
    settled,
    shares_of,
)
from exactprob.engine.replay.attempt import Attempt
from exactprob.engine.replay.multisets import WeightedValues, multisets, sortable
from exactprob.engine.shortcuts import LocalShortcut, Shortcut
from exactprob.engine.signals import ENGINE_FOLDER
from exactprob.engine.values.integers import draw_integers
from exactprob.engine.values.polytope import Polytope
from exactprob.engine.values.uniform import MAX_SCALED, LazyUniform, draw_uniform
from exactprob.markov.weights import ZERO, Ratio

_LAZY = Shortcut.LAZY_INTEGERS
_LAZY_FROM = 40
"""Narrower ranges are quicker to walk value by value."""
_MAX_LAZY_SAMPLE = 4


class IdealRandom(random.Random):
    """Stands in for a `random.Random`. The methods that it does not define refuse."""

    def __new__(cls, attempt: Attempt) -> IdealRandom:
        return super().__new__(cls)

    def __init__(self, attempt: Attempt) -> None:
        self._attempt = attempt
        self._walker = attempt.walker
        self._randbelow = attempt.walker.below
        self._tables: dict[object, WeightedValues] = {}
        self._eager_lines: set[tuple[str, int]] = set()
        """Where lazy draws have been dropped. Each wide draw asks, so the keys are plain."""

    def random(self) -> Any:
        return draw_uniform(Polytope.of(self._attempt))

    def uniform(self, a: Any, b: Any) -> Any:
        u = self.random()
        if type(a) is LazyUniform and type(b) is LazyUniform:
            return a + u * (b - a)  # This is linear if the width is fixed.
        return a + (u * b - u * a)

    def randint(self, a: int, b: int) -> Any:
        if type(a) is not int or type(b) is not int or b < a:
            return super().randint(settled(a), settled(b))
        if b - a >= _LAZY_FROM and (lazy := self._lazy(range(a, b + 1))):
            return lazy[0]
        return a + self._randbelow(b - a + 1)

    def randrange(self, start: int, stop: int | None = None, step: int = 1) -> Any:
        low, high = (0, start) if stop is None else (start, stop)
        if type(low) is not int or type(high) is not int or type(step) is not int or step != 1:
            return super().randrange(settled(start), settled(stop), settled(step))
        if high <= low:
            return super().randrange(start, stop)
        if high - low > _LAZY_FROM and (lazy := self._lazy(range(low, high))):
            return lazy[0]
        return low + self._randbelow(high - low)

    def getrandbits(self, k: int, /) -> Any:
        if index(k) < 0:
            raise ValueError("number of bits must be non-negative")
        size = 1 << index(k)
        if size > _LAZY_FROM and (lazy := self._lazy(range(size))):
            return lazy[0]
        return self._randbelow(size)

    def choice(self, seq: Any) -> Any:
        if not len(seq):
            raise IndexError("Cannot choose from an empty sequence")
        if _is_wide(seq) and (lazy := self._lazy(seq)):
            return lazy[0]
        return seq[self._randbelow(len(seq))]

    def choices(
        self, population: Any, weights: Any = None, *, cum_weights: Any = None, k: int = 1
    ) -> list[Any]:
        if weights is None and cum_weights is None:
            size = self._fair_size(population)
            if not size and index(k) > 0:
                raise IndexError("Cannot choose from an empty population")
            self._walker.afford(size ** min(index(k), 64))
            return [population[self._randbelow(size)] for _ in range(k)]
        places, shares, total = self._shares(population, weights, cum_weights)
        return [population[places[self._walker.pick(shares, total)]] for _ in range(k)]

    def sample(self, population: Any, k: int, *, counts: Any = None) -> list[Any]:
        population, k = _to_sample(population, k, counts), index(k)
        if (
            0 < k <= _MAX_LAZY_SAMPLE
            and _is_wide(population)
            and (lazy := self._lazy(population, k))
        ):
            return lazy
        return deal(self._attempt, population, k)

    def shuffle(self, x: Any) -> None:
        if type(x) is not list:
            self._walker.afford(perm(min(len(x), 30)))
            super().shuffle(x)
        else:
            x[:] = deal(self._attempt, x, len(x))

    def _choices_unordered(
        self, population: Any, weights: Any = None, *, cum_weights: Any = None, k: int = 1
    ) -> list[Any]:
        """`choices`, for a caller that never looks at the order."""
        if not _can_group(population) or index(k) < 2:
            return self.choices(population, weights, cum_weights=cum_weights, k=k)
        copies: Counter[Any] = Counter()
        if weights is None and cum_weights is None:
            copies.update(population)
        else:
            places, shares, total = self._shares(population, weights, cum_weights)
            if Ratio in map(type, shares):
                return [population[places[self._walker.pick(shares, total)]] for _ in range(k)]
            for place, share in zip(places, shares, strict=True):
                copies[population[place]] += share
        return self._hand(copies, index(k), replace=True)

    def _sample_unordered(self, population: Any, k: int, *, counts: Any = None) -> list[Any]:
        """`sample`, for a caller that never looks at the order."""
        population, k = _to_sample(population, k, counts), index(k)
        if not _can_group(population) or k < 2 or (_is_wide(population) and k <= _MAX_LAZY_SAMPLE):
            return self.sample(population, k)
        return self._hand(Counter(population), k, replace=False)

    def _hand(self, copies: dict[Any, int], size: int, replace: bool) -> list[Any]:
        key = (repr(copies), size, replace)
        if key not in self._tables:
            self._tables[key] = multisets(self._walker, copies, size, replace)
        hands, ways, total = self._tables[key]
        return list(hands[self._walker.pick(ways, total)])

    def _lazy(self, values: range, count: int = 1) -> list[Any] | None:
        shortcuts = self._attempt.shortcuts
        if not shortcuts.allows(_LAZY):
            return None
        caller = sys._getframe(2)
        while caller.f_back and caller.f_code.co_filename.startswith(ENGINE_FOLDER):
            caller = caller.f_back
        if (line := (caller.f_code.co_filename, caller.f_lineno)) in self._eager_lines:
            return None
        here = LocalShortcut(_LAZY, *line)
        if shortcuts.allows(here):
            return draw_integers(Polytope.of(self._attempt), values, count, here)
        self._eager_lines.add(line)
        return None

    def _fair_size(self, population: Any) -> int:
        if len(population) > MAX_SCALED:
            self._walker.refuse(
                f"choices() scales one 53-bit float to {len(population):,} items and favours "
                "some, so an ideal generator is not a fair model of this draw.",
                "Use choice() or randrange(), which work in integers.",
            )
        return len(population)

    def _shares(self, population: Any, weights: Any, cum_weights: Any) -> WeightedValues:
        if weights is not None and cum_weights is not None:
            raise TypeError("Cannot specify both weights and cumulative weights")
        exact = exact_weights(self._attempt, cum_weights if weights is None else weights)
        if weights is None:
            exact = [b - a for a, b in pairwise([ZERO, *exact])]
        if len(exact) != len(population):
            raise ValueError("The number of weights does not match the population")
        return shares_of(self._attempt, exact)


def _to_sample(population: Any, k: int, counts: Any) -> Sequence[Any]:
    if not isinstance(population, Sequence):
        raise TypeError("Population must be a sequence.  For dicts or sets, use sorted(d).")
    if counts is not None:
        counts = [index(count) for count in counts]
        if len(counts) != len(population) or min(counts, default=0) < 0:
            raise ValueError("The counts do not match the population, or one is negative")
        population = [x for x, count in zip(population, counts, strict=True) for _ in range(count)]
    if not 0 <= index(k) <= len(population):
        raise ValueError("Sample larger than population or is negative")
    return population


def _is_wide(values: Any) -> bool:
    return type(values) is range and values.step == 1 and len(values) > _LAZY_FROM


def _can_group(population: Any) -> bool:
    return (
        type(population) in (list, tuple, range, str)
        and len(population) <= MAX_GROUPED
        and sortable(population)
    )


block_other_methods(IdealRandom, random.Random)


def model(attempt: Attempt) -> Model:
    rng = IdealRandom(attempt)
    names = (name for name in random.__all__ if not isinstance(getattr(random, name), type))
    return Model(
        generators={"python": rng},
        functions={name: getattr(rng, name) for name in names},
        real_states=[functools.partial(_random.Random.getstate, rng)],
    )
