"""The stand-in for `random.Random`: each draw is a choice of the walker."""

from __future__ import annotations

import random
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from itertools import pairwise
from math import lcm, perm
from operator import index
from typing import Any, NoReturn

from flint import fmpq

from exactprob.engine.context import LAZY_INTEGERS, Context
from exactprob.engine.integers import LazyInteger, draw_integers
from exactprob.engine.multisets import Table, multisets, sortable
from exactprob.engine.region import Region
from exactprob.engine.signals import ENGINE_FOLDER
from exactprob.engine.uniform import MAX_SCALED, LazyUniform, draw_uniform
from exactprob.engine.walker import Walker
from exactprob.markov.weights import ZERO, Ratio, Weight

_LAZY_FROM = 40
"""Narrower ranges are quicker to walk value by value."""
_MAX_LAZY_SAMPLE = 4
_MAX_GROUPED = 10_000


class IdealRandom(random.Random):
    """Methods that are not defined here are blocked below, so none can reach the real state."""

    def __new__(cls, context: Context) -> IdealRandom:
        return super().__new__(cls)

    def __init__(self, context: Context) -> None:
        self._context = context
        self._walker = context.walker
        self._randbelow = context.walker.below
        self._tables: dict[object, Table] = {}

    def random(self) -> Any:
        return draw_uniform(Region.of(self._context))

    def uniform(self, a: Any, b: Any) -> Any:
        u = self.random()
        if type(a) is LazyUniform and type(b) is LazyUniform:
            return a + u * (b - a)  # This is linear if the width is fixed.
        return a + (u * b - u * a)

    def randint(self, a: int, b: int) -> Any:
        if type(a) is not int or type(b) is not int or b < a:
            return super().randint(_settled(a), _settled(b))
        if b - a >= _LAZY_FROM and (lazy := self._lazy(range(a, b + 1))):
            return lazy[0]
        return a + self._randbelow(b - a + 1)

    def randrange(self, start: int, stop: int | None = None, step: int = 1) -> Any:
        low, high = (0, start) if stop is None else (start, stop)
        if type(low) is not int or type(high) is not int or type(step) is not int or step != 1:
            return super().randrange(_settled(start), _settled(stop), _settled(step))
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
        return deal(self._context, population, k)

    def shuffle(self, x: Any) -> None:
        if type(x) is not list:
            self._walker.afford(perm(min(len(x), 30)))
            super().shuffle(x)
        else:
            x[:] = deal(self._context, x, len(x))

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
        context = self._context
        if LAZY_INTEGERS in context.dropped:
            return None
        caller = sys._getframe(2)
        while caller.f_back and caller.f_code.co_filename.startswith(ENGINE_FOLDER):
            caller = caller.f_back
        if (site := (caller.f_code.co_filename, caller.f_lineno)) in context.dropped:
            return None
        return draw_integers(Region.of(context), values, count, site)

    def _fair_size(self, population: Any) -> int:
        if len(population) > MAX_SCALED:
            self._walker.refuse(
                f"choices() scales one 53-bit float to {len(population):,} items and favours "
                "some, so an ideal generator is not a fair model of this draw.",
                "Use choice() or randrange(), which work in integers.",
            )
        return len(population)

    def _shares(self, population: Any, weights: Any, cum_weights: Any) -> Table:
        if weights is not None and cum_weights is not None:
            raise TypeError("Cannot specify both weights and cumulative weights")
        exact = exact_weights(self._context, cum_weights if weights is None else weights)
        if weights is None:
            exact = [b - a for a, b in pairwise([ZERO, *exact])]
        if len(exact) != len(population):
            raise ValueError("The number of weights does not match the population")
        return shares_of(self._context, exact)


def exact_weights(context: Context, weights: Iterable[Any]) -> list[Weight]:
    exact = []
    for weight in weights:
        if type(weight) is LazyUniform:
            context.walker.refuse("A uniform draw is used as a weight.")
        if (number := context.number(_settled(weight))) is None:
            raise ValueError(f"A weight must be a finite number, not {weight!r}")
        exact.append(number)
    return exact


def shares_of(context: Context, weights: list[Weight]) -> Table:
    """The places of the weights that are not zero, and those weights as the walker takes them."""
    places = [place for place, weight in enumerate(weights) if weight]
    kept = [weights[place] for place in places]
    for weight in kept:
        sign = weight.sign() if type(weight) is Ratio else 1 if weight > 0 else -1
        if sign is None:
            context.assume_positive(weight)
        elif sign < 0:
            context.walker.refuse(
                "A weight is negative, so the draw has no defined law.",
                "Make every weight zero or more.",
            )
    if not kept:
        raise ValueError("Total of weights must be greater than zero")
    if Ratio in map(type, kept):
        total = sum(kept, ZERO)
        return places, [weight / total for weight in kept], 1
    scale = lcm(*(int(weight.q) for weight in kept))
    whole = [int(weight * scale) for weight in kept]
    context.check_fair(fmpq(min(whole), sum(whole)))
    return places, whole, sum(whole)


def deal(context: Context, population: Sequence[Any], count: int) -> list[Any]:
    """Draws without replacement. Copies of one object are one branch, with their joint weight."""
    walker, size = context.walker, len(population)
    if size > _MAX_GROUPED:
        walker.afford(perm(size, min(count, 30)))
        moved: dict[int, int] = {}
        hand = []
        for last in range(size - 1, size - 1 - count, -1):
            place = walker.below(last + 1)
            hand.append(population[moved.get(place, place)])
            moved[place] = moved.get(last, last)
        return hand
    items = list(population)
    copies = Counter(map(id, items))
    walker.afford(perm(len(copies), min(count, len(copies), 30)))
    if len(copies) == size:
        return [items.pop(walker.below(left)) for left in range(size, size - count, -1)]
    kinds, weights = list({id(item): item for item in items}.values()), list(copies.values())
    hand = []
    for left in range(size, size - count, -1):
        place = walker.pick(weights, left)
        hand.append(kinds[place])
        weights[place] -= 1
        if not weights[place]:
            del kinds[place], weights[place]
    return hand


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


def _settled(value: Any) -> Any:
    return value.value() if type(value) is LazyInteger else value


def _is_wide(values: Any) -> bool:
    return type(values) is range and values.step == 1 and len(values) > _LAZY_FROM


def _can_group(population: Any) -> bool:
    return (
        type(population) in (list, tuple, range, str)
        and len(population) <= _MAX_GROUPED
        and sortable(population)
    )


def blocked(name: str) -> Callable[..., NoReturn]:
    def refuse(self: Any, *_: Any, **__: Any) -> NoReturn:
        walker: Walker = self._walker
        if name.startswith("__") or name in {"seed", "getstate", "setstate", "spawn"}:
            walker.refuse(
                "The simulator seeds, saves or copies its generator, so its draws are not "
                "independent.",
                "Seed outside the simulator, and draw everything from the one generator.",
            )
        walker.refuse(f"{name}() is not a draw that can be followed exactly.")

    return refuse


for _name in [*dir(random.Random), "__reduce_ex__"]:
    if _name not in vars(IdealRandom) and (_name[0].islower() or _name.startswith("__reduce")):
        setattr(IdealRandom, _name, blocked(_name))
