"""The model of Python's `random`: each draw is a choice of the walker."""

from __future__ import annotations

import random
import sys
from collections import Counter, deque
from collections.abc import Sequence
from itertools import pairwise
from math import comb, perm
from operator import index
from typing import Any

from exactprob.core.numerals import is_sympy
from exactprob.engine.libraries.counts import binomial_variate
from exactprob.engine.libraries.modelling import (
    SAVED_STATE,
    block_other_methods,
    exact_weights,
    is_real,
    shares_of,
)
from exactprob.engine.replay.attempt import Attempt
from exactprob.engine.replay.dealing import MAX_GROUPED
from exactprob.engine.replay.multisets import WeightedValues, multisets, sortable
from exactprob.engine.replay.recording import Choice, Deferred, Positions, RealRandom
from exactprob.engine.replay.tape import Tape
from exactprob.engine.shortcuts import LocalShortcut, Shortcut
from exactprob.engine.signals import is_ours, shortcut_here
from exactprob.engine.values.dice_pools import DicePool, can_pool, is_large_pool
from exactprob.engine.values.faces import faces_of
from exactprob.engine.values.handfuls import Dice, die_with
from exactprob.engine.values.integers import draw_integers
from exactprob.engine.values.polytope import Polytope
from exactprob.engine.values.ranks import ranked_uniform, ranking_in
from exactprob.engine.values.shuffling import MOST_ORDERS, sample_cards, shuffle_list
from exactprob.engine.values.stale import in_any_order
from exactprob.engine.values.stand_ins import concrete
from exactprob.engine.values.tokens import FEWEST_LABELS, draw_token, draw_word
from exactprob.engine.values.uniform import MAX_SCALED, draw_uniform
from exactprob.engine.values.wide_draws import WIDE, wide_draw
from exactprob.markov.weights import ZERO, Ratio

_LAZY = Shortcut.LAZY_INTEGERS
_LAZY_FROM = 40
"""Narrower ranges are quicker to walk value by value."""
_MAX_LAZY_SAMPLE = 4
_RELIABLE_WIDTH = 1000
"""Between ends that are much larger than the width, rounding would make ties."""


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
        self._tables: dict[object, WeightedValues] = {}
        self._has_labels = attempt.shortcuts.has_guessed(Shortcut.SYMMETRY)
        self._lazy_from = FEWEST_LABELS - 1 if self._has_labels else _LAZY_FROM
        self._ranks = ranking_in(attempt, "uniforms") is not None
        self._eager_lines: set[tuple[str, int]] = set()
        """Where lazy draws have been dropped. Each wide draw asks, so the keys are plain."""

    def random(self) -> Any:
        return ranked_uniform(self._attempt) if self._ranks else draw_uniform(self._attempt)

    def getstate(self) -> Any:
        return SAVED_STATE

    def uniform(self, a: Any, b: Any) -> Any:
        a, b = concrete(a), concrete(b)
        if is_real([a, b]):
            self._real.uniform(a, b)
        is_rising = {type(a), type(b)} <= {int, float} and a < b
        if self._ranks and is_rising and b - a > max(abs(a), abs(b)) / _RELIABLE_WIDTH:
            return ranked_uniform(self._attempt, a, b)
        u = self.random()
        if {type(a), type(b)} <= {int, float}:
            return a + (u * b - u * a)  # As a float, b - a would lose what its parts mean.
        return a + (b - a) * u

    def randint(self, a: int, b: int) -> Any:
        if type(a) is not int or type(b) is not int or b < a:
            return super().randint(*self._bounds(a, b))
        if b - a >= self._lazy_from and (lazy := self._lazy(range(a, b + 1))):
            return lazy[0]
        return a + self._randbelow(b - a + 1)

    def randrange(self, start: int, stop: int | None = None, step: int = 1) -> Any:
        low, high = (0, start) if stop is None else (start, stop)
        if type(low) is not int or type(high) is not int or type(step) is not int or step != 1:
            return super().randrange(*self._bounds(start, stop, step))
        if high <= low:
            return super().randrange(start, stop)
        if high - low > self._lazy_from and (lazy := self._lazy(range(low, high))):
            return lazy[0]
        return low + self._randbelow(high - low)

    def _bounds(self, *bounds: Any) -> list[Any]:
        if any(is_sympy(bound) and bound.free_symbols for bound in bounds):
            reason = "The simulator needs the value of a symbol, as a bound of a draw."
            self._walker.refuse(reason, "Give the symbol a value.")
        return list(map(concrete, bounds))

    def getrandbits(self, k: int, /) -> Any:
        if index(k) < 0:
            raise ValueError("number of bits must be non-negative")
        if self._has_labels and (word := draw_word(self._attempt, index(k))) is not None:
            return word
        size = 1 << index(k)
        if size > _LAZY_FROM and (lazy := self._lazy(range(size))):
            return lazy[0]
        return self._randbelow(size)

    def choice(self, seq: Any) -> Any:
        if type(self._walker) is Tape:
            seq = self._walker.arranged(seq)
        seq = in_any_order(seq)
        if not len(seq):
            raise IndexError("Cannot choose from an empty sequence")
        if self._has_labels and (token := draw_token(self._attempt, seq)) is not None:
            return token
        if _is_wide(seq) and (lazy := self._lazy(seq)):
            return lazy[0]
        return seq[self._randbelow(len(seq))]

    def choices(
        self, population: Any, weights: Any = None, *, cum_weights: Any = None, k: int = 1
    ) -> list[Any]:
        if (pool := self._pool(population, weights, cum_weights, k)) is not None:
            return pool
        if weights is None and cum_weights is None:
            size = self._fair_size(population)
            if not size:
                return self._real.choices(population, k=k)
            self._walker.afford(size ** max(0, min(index(k), 64)))
            with self._walker.as_one_draw():
                return [population[self._randbelow(size)] for _ in range(k)]
        places, shares, total = self._shares(population, weights, cum_weights)
        if type(k) is int and k == 1:  # The usual call is spared the cost of what follows.
            return [population[places[self._walker.pick(shares, total)]]]
        with self._walker.as_one_draw():
            return [population[places[self._walker.pick(shares, total)]] for _ in range(k)]

    def sample(self, population: Any, k: int, *, counts: Any = None) -> list[Any]:
        population, k = self._to_sample(population, k, counts), index(k)
        if (
            0 < k <= _MAX_LAZY_SAMPLE
            and _is_wide(population)
            and (lazy := self._lazy(population, k, is_dealt=True))
        ):
            return lazy
        return sample_cards(self._attempt, population, k)

    def shuffle(self, x: Any) -> None:
        if type(x) is list:
            shuffle_list(self._attempt, x)
        elif type(x) is deque:
            shuffle_list(self._attempt, cards := list(x))
            x.clear()
            x.extend(cards)
        else:
            self._walker.afford(perm(min(len(x), 30)))
            super().shuffle(x)

    if sys.version_info >= (3, 12):

        def binomialvariate(self, n: int = 1, p: float = 0.5) -> int:
            return binomial_variate(self._attempt, self._real, n, p)

    def _choices_unordered(
        self, population: Any, weights: Any = None, *, cum_weights: Any = None, k: int = 1
    ) -> list[Any]:
        """`choices`, for a caller that never looks at the order."""
        if not _can_group(population) or index(k) < 2:
            return self.choices(population, weights, cum_weights=cum_weights, k=k)
        is_large = is_large_pool(len(set(population)), index(k), is_unseen=True)
        if is_large and (pool := self._pool(population, weights, cum_weights, k)) is not None:
            return pool
        places, shares = list(range(len(population))), [1] * len(population)
        if weights is not None or cum_weights is not None:
            places, shares, total = self._shares(population, weights, cum_weights)
            if Ratio in map(type, shares):
                return [population[places[self._walker.pick(shares, total)]] for _ in range(k)]
        return self._hand([population[place] for place in places], shares, index(k), replace=True)

    def _sample_unordered(self, population: Any, k: int, *, counts: Any = None) -> list[Any]:
        """`sample`, for a caller that never looks at the order."""
        population, k = self._to_sample(population, k, counts), index(k)
        if not _can_group(population) or k < 2 or (_is_wide(population) and k <= _MAX_LAZY_SAMPLE):
            return self.sample(population, k)
        kinds, shortcuts = len(set(population)), self._attempt.shortcuts
        is_large = min(comb(kinds + k - 1, k), comb(len(population), k)) > MOST_ORDERS
        if is_large and all(map(shortcuts.allows, (Shortcut.FACE_DOWN, Shortcut.POOLS))):
            return self.sample(population, k)
        return self._hand(population, None, k, replace=False)

    def _pool(self, population: Any, weights: Any, cum_weights: Any, k: Any) -> Any:
        """`choices`, if it has many results and the code has not yet been seen to need them."""
        if type(k) is not int or type(population) not in (list, tuple, range, str):
            return None
        if len(population) > MAX_GROUPED or not is_large_pool(len(population), k, is_unseen=False):
            return None
        # Weights that are an iterator can be read only once.
        if not {type(weights), type(cum_weights)} <= {list, tuple, type(None)}:
            return None
        if (here := shortcut_here(self._attempt.shortcuts, Shortcut.POOLS)) is None:
            return None
        places, shares = list(range(len(population))), [1] * len(population)
        if weights is not None or cum_weights is not None:
            places, shares, _ = self._shares(population, weights, cum_weights)
        values = [population[place] for place in places]
        if Ratio in map(type, shares) or not can_pool(self._attempt, values):
            return None
        dice = Dice(self._attempt, here, die_with(tuple(shares)), k)
        dice._record(lambda face, _: [Choice(len(places), face)])
        return DicePool(dice, faces_of(values))

    def _hand(self, items: Any, shares: list[int] | None, size: int, replace: bool) -> list[Any]:
        copies = Counter(items if shares is None else ())
        for item, share in zip(items, shares or (), strict=False):
            copies[item] += share
        key = (repr(copies), size, replace)
        if key not in self._tables:
            self._tables[key] = multisets(self._walker, copies, size, replace)
        hands, ways, total = self._tables[key]
        mark = self._walker.mark()
        hand = hands[self._walker.pick(ways, total)]
        if self._walker.log is not None:
            self._walker.log[mark:] = [_in_some_order(list(items), hand, replace)]
        return list(hand)

    def _lazy(self, values: range, count: int = 1, is_dealt: bool = False) -> list[Any] | None:
        shortcuts, size = self._attempt.shortcuts, values.stop - values.start
        if self._has_labels and not is_dealt:
            if (token := draw_token(self._attempt, values)) is not None:
                return [token]
            if size <= _LAZY_FROM:
                return None
        if size >= WIDE and not is_dealt:
            seed = wide_draw(self._attempt, values.start, size)
            if seed is not None:
                return [seed]
        if shortcuts.misses(_LAZY):
            return None
        caller = sys._getframe(2)
        while caller.f_back and is_ours(caller):
            caller = caller.f_back
        if (line := (caller.f_code.co_filename, caller.f_lineno)) in self._eager_lines:
            return None
        here = LocalShortcut(_LAZY, *line)
        if shortcuts.allows(here):
            return draw_integers(Polytope.of(self._attempt), values, count, here, is_dealt)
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
        # Python takes any iterable of weights, and only a sequence of cumulative ones.
        if cum_weights is None and hasattr(weights, "__iter__"):
            weights = list(map(concrete, weights))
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

    def _to_sample(self, population: Any, k: int, counts: Any) -> Sequence[Any]:
        population, k = in_any_order(population), concrete(k)
        counts = None if counts is None else list(map(concrete, counts))
        is_usual = type(population) in (list, tuple, range, str) and type(k) is int
        if counts is not None or not is_usual or not 0 <= k <= len(population):
            self._real.sample(population, k, counts=counts)
        if counts is None:
            return population
        if any(type(count) is not int or count < 0 for count in counts):
            self._walker.refuse("A count is not a whole number of zero or more.", "Make it one.")
        return [x for x, count in zip(population, counts, strict=True) for _ in range(count)]


def _in_some_order(items: list[Any], hand: tuple[Any, ...], replace: bool) -> Deferred:
    def decide(_: Any, chance: random.Random) -> list[Any]:
        free, places = list(range(len(items))), []
        for card in chance.sample(hand, len(hand)):
            places.append(chance.choice([place for place in free if items[place] == card]))
            if not replace:
                free.remove(places[-1])
        if replace:
            return [Choice(len(items), place) for place in places]
        return [Positions(len(items), places)]

    return Deferred(decide)


def _is_wide(values: Any) -> bool:
    return type(values) is range and values.step == 1 and len(values) > _LAZY_FROM


def _can_group(population: Any) -> bool:
    return (
        type(population) in (list, tuple, range, str)
        and len(population) <= MAX_GROUPED
        and sortable(population)
    )


block_other_methods(IdealRandom, random.Random)
