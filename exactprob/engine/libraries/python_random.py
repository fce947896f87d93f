"""The model of Python's `random`: each draw is a choice of the walker.

A draw among many values is first offered to the families, which may leave it undecided. These
methods run on every path, so each settles its usual call before anything else.
"""

from __future__ import annotations

import random
import sys
from collections import deque
from collections.abc import Sequence
from itertools import pairwise
from math import perm
from operator import index
from typing import Any

from exactprob.core.numerals import is_sympy
from exactprob.engine.kernel.registry import Families, Family
from exactprob.engine.kernel.replay.attempt import Attempt
from exactprob.engine.kernel.replay.dealing import MAX_GROUPED, deal
from exactprob.engine.kernel.replay.forgotten import in_any_order
from exactprob.engine.kernel.replay.recording import RealRandom
from exactprob.engine.kernel.replay.stand_ins import real_value
from exactprob.engine.kernel.replay.tape import Tape
from exactprob.engine.kernel.replay.walker import WeightedValues
from exactprob.engine.kernel.uniforms.uniform import MAX_SCALED, draw_uniform
from exactprob.engine.libraries.blocking import SAVED_STATE, block_other_methods
from exactprob.engine.libraries.counts import binomial_variate
from exactprob.engine.libraries.modelling import exact_weights, is_real, shares_of, shuffle_list
from exactprob.engine.libraries.wide_draws import WIDE, wide_draw
from exactprob.markov.weights import ZERO, Ratio

_SEQUENCES = (list, tuple, range, str)


class IdealRandom(random.Random):
    """Stands in for a `random.Random`. The methods that it does not define refuse."""

    def __new__(cls, attempt: Attempt) -> IdealRandom:
        return super().__new__(cls)

    def __init__(self, attempt: Attempt) -> None:
        self._attempt = attempt
        self._walker = attempt.walker
        self._randbelow = attempt.walker.below
        self._real = RealRandom()
        """It is given unusual arguments first, so that their errors are Python's own."""
        families = attempt.part(Families)
        self._fewest = min(families.fewest_values, WIDE)
        self._uniform, self._bits = families.each(Family.uniform), families.first(Family.bits)
        self._choice, self._choices = families.first(Family.choice), families.first(Family.choices)
        self._sample = families.first(Family.sample)

    def random(self) -> Any:
        for offer in self._uniform:
            if (draw := offer(0, 1)) is not None:
                return draw
        return draw_uniform(self._attempt)

    def getstate(self) -> Any:
        return SAVED_STATE

    def uniform(self, a: Any, b: Any) -> Any:
        a, b = real_value(a), real_value(b)
        if is_real([a, b]):
            self._real.uniform(a, b)
        for offer in self._uniform if {type(a), type(b)} <= {int, float} and a < b else ():
            if (draw := offer(a, b)) is not None:
                return draw
        u = self.random()
        if {type(a), type(b)} <= {int, float}:
            return a + (u * b - u * a)  # As a float, b - a would lose what its parts mean.
        return a + (b - a) * u

    def randint(self, a: int, b: int) -> Any:
        if type(a) is not int or type(b) is not int or b < a:
            return super().randint(*self._bounds(a, b))
        if (size := b - a + 1) >= self._fewest and (draw := self._undecided(a, size)) is not None:
            return draw
        return a + self._randbelow(size)

    def randrange(self, start: int, stop: int | None = None, step: int = 1) -> Any:
        low, high = (0, start) if stop is None else (start, stop)
        if type(low) is not int or type(high) is not int or type(step) is not int or step != 1:
            return super().randrange(*self._bounds(start, stop, step))
        if high <= low:
            return super().randrange(start, stop)
        size = high - low
        if size >= self._fewest and (draw := self._undecided(low, size)) is not None:
            return draw
        return low + self._randbelow(size)

    def _undecided(self, low: int, size: int) -> object:
        """A stand-in for one of so many integers, if a shortcut offers one."""
        seed = wide_draw(self._attempt, low, size) if size >= WIDE else None
        return self._choice(range(low, low + size)) if seed is None else seed

    def _bounds(self, *bounds: Any) -> list[Any]:
        if any(is_sympy(bound) and bound.free_symbols for bound in bounds):
            reason = "The simulator needs the value of a symbol, as a bound of a draw."
            self._walker.refuse(reason, "Give the symbol a value.")
        return list(map(real_value, bounds))

    def getrandbits(self, k: int, /) -> Any:
        if index(k) < 0:
            raise ValueError("number of bits must be non-negative")
        if (word := self._bits(index(k))) is not None:
            return word
        size = 1 << index(k)
        if size >= self._fewest and (draw := self._undecided(0, size)) is not None:
            return draw
        return self._randbelow(size)

    def choice(self, seq: Any) -> Any:
        if type(self._walker) is Tape:
            seq = self._walker.arranged(seq)
        seq = in_any_order(seq)
        if not (size := len(seq)):
            raise IndexError("Cannot choose from an empty sequence")
        if size >= self._fewest:
            is_run = type(seq) is range and seq.step == 1
            draw = self._undecided(seq.start, size) if is_run else self._choice(seq)
            if draw is not None:
                return draw
        return seq[self._randbelow(size)]

    def choices(
        self, population: Any, weights: Any = None, *, cum_weights: Any = None, k: int = 1
    ) -> Any:
        is_offered = type(k) is int and k > 1 and type(population) in _SEQUENCES
        is_offered = is_offered and len(population) <= MAX_GROUPED
        if weights is None and cum_weights is None:
            if is_offered and (pool := self._choices(population, None, k)) is not None:
                return pool
            size = self._fair_size(population)
            if not size:
                return self._real.choices(population, k=k)
            self._walker.afford(size ** max(0, min(index(k), 64)))
            with self._walker.as_one_draw():
                return [population[self._randbelow(size)] for _ in range(k)]
        places, shares, total = self._shares(population, weights, cum_weights)
        if type(k) is int and k == 1:  # The usual call is spared the cost of what follows.
            return [population[places[self._walker.pick(shares, total)]]]
        if is_offered and Ratio not in map(type, shares):
            values = [population[place] for place in places]
            if (pool := self._choices(values, shares, k)) is not None:
                return pool
        with self._walker.as_one_draw():
            return [population[places[self._walker.pick(shares, total)]] for _ in range(k)]

    def sample(self, population: Any, k: int, *, counts: Any = None) -> list[Any]:
        population, k = self._to_sample(population, k, counts), index(k)
        offered = self._sample(population, k)
        return deal(self._walker, population, k) if offered is None else offered

    def shuffle(self, x: Any) -> None:
        if type(x) is list:
            shuffle_list(self._attempt, x)
        elif type(x) is deque:
            shuffle_list(self._attempt, cards := list(x))
            x.clear()
            x.extend(cards)
        else:
            self._walker.afford(perm(min(len(x := real_value(x)), 30)))
            super().shuffle(x)

    if sys.version_info >= (3, 12):

        def binomialvariate(self, n: int = 1, p: float = 0.5) -> int:
            return binomial_variate(self._attempt, self._real, n, p)

    def _fair_size(self, population: Any) -> int:
        if len(population) > MAX_SCALED:
            self._walker.refuse(
                f"choices() scales one 53-bit float to {len(population):,} items and favours "
                "some, so an ideal generator is not a fair model of this draw.",
                "Use choice() or randrange(), which work in integers.",
            )
        return len(population)

    def _shares(self, population: Any, weights: Any, cum_weights: Any) -> WeightedValues:
        # Python takes any iterable of weights, and only a sequence of cumulative ones.
        if cum_weights is None and hasattr(weights, "__iter__"):
            weights = list(map(real_value, weights))
        given = cum_weights if weights is None else weights
        has_both = weights is not None and cum_weights is not None
        if has_both or not hasattr(given, "__iter__") or is_real(given):
            self._real.choices(population, weights, cum_weights=cum_weights, k=0)
        if weights is None and type(given).__name__ not in ("list", "tuple", "range", "ndarray"):
            self._walker.refuse("The cumulative weights are not a list.", "Make them one.")
        exact = exact_weights(self._attempt, given)
        if weights is None:
            exact = [b - a for a, b in pairwise([ZERO, *exact])]
        if len(exact) != len(population):
            raise ValueError("The number of weights does not match the population")
        return shares_of(self._attempt, exact)

    def _to_sample(self, population: object, k: int, counts: Any) -> Sequence[object]:
        """The population with each member repeated by its count, once the call is known good."""
        if type(population) not in _SEQUENCES:
            population = real_value(population)  # The real method would read a stand-in at random.
        population, k = in_any_order(population), real_value(k)
        counts = None if counts is None else list(map(real_value, counts))
        is_usual = type(population) in _SEQUENCES and type(k) is int
        if counts is not None or not is_usual or not 0 <= k <= len(population):
            self._real.sample(population, k, counts=counts)
        if counts is None:
            return population
        if any(type(count) is not int or count < 0 for count in counts):
            self._walker.refuse("A count is not a whole number of zero or more.", "Make it one.")
        return [x for x, count in zip(population, counts, strict=True) for _ in range(count)]


block_other_methods(IdealRandom, random.Random)
