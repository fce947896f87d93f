"""Several draws at once, where the code never sees their order.

Drawing one sorted hand, weighted by its number of orders, is then sound: every order of a hand
leads to the same future. It needs equal values to be alike in every way, which `sortable` checks.
"""

import random
from collections.abc import Callable, Sequence
from functools import reduce
from math import comb
from operator import or_
from typing import Any

from flint import fmpz_poly

from exactprob.engine.replay.walker import Walker

WeightedValues = tuple[list[Any], list[int], int]
"""Results, their weights, and the sum of the weights."""

_MAX_MULTISETS = 3_000_000
_MAX_SPAN = 2_000_000
_MAX_BITS = 8_000_000_000


def sortable(values: Sequence[Any]) -> bool:
    """Whether equal values among these are alike in every way, so sorting loses only the order."""
    kinds = set(map(type, values))
    return kinds in ({int}, {str}, {bool}) or (
        kinds == {tuple}
        and len(set(map(len, values))) == 1
        and all(map(sortable, zip(*values, strict=True)))
    )


def multisets(walker: Walker, weights: dict[Any, int], size: int, replace: bool) -> WeightedValues:
    """Each sorted hand of `size` draws. Without replacement, a weight is a number of copies."""
    limits = {value: size if replace else min(size, weight) for value, weight in weights.items()}
    count = fmpz_poly([1])
    for limit in limits.values():
        count = count.mul_low(fmpz_poly([1] * (limit + 1)), size + 1)
    walker.afford(int(count[size]))
    if count[size] > _MAX_MULTISETS:
        walker.refuse(f"This draw has {int(count[size]):,} results, even ignoring their order.")
    hands: list[tuple[Any, ...]] = []
    ways: list[int] = []
    unfinished: list[tuple[tuple[Any, ...], int]] = [((), 1)]
    later = sum(limits.values())
    for value in sorted(weights):
        weight, limit = weights[value], limits[value]
        later -= limit
        growing, unfinished = unfinished, []
        for hand, way in growing:
            room = size - len(hand)
            for copies in range(max(0, room - later), min(room, limit) + 1):
                factor = comb(room, copies) * weight**copies if replace else comb(weight, copies)
                if copies == room:
                    hands.append(hand + (value,) * copies)
                    ways.append(way * factor)
                else:
                    unfinished.append((hand + (value,) * copies, way * factor))
    return hands, ways, sum(ways)


def totals(weights: dict[int, int], size: int) -> WeightedValues | None:
    """The sum of `size` independent draws, by convolution. None if the table would be too large."""
    least = min(weights)
    span, bits = (max(weights) - least) * size, size * sum(weights.values()).bit_length()
    # FLINT cannot be interrupted, and aborts the process when it runs out of memory.
    if span > _MAX_SPAN or span * bits > _MAX_BITS:
        return None
    one = fmpz_poly([weights.get(value, 0) for value in range(least, max(weights) + 1)])
    ways = {least * size + k: int(way) for k, way in enumerate((one**size).coeffs()) if way}
    return list(ways), list(ways.values()), sum(weights.values()) ** size


def splitter(values: list[int], size: int, total: int) -> Callable[[random.Random], list[int]]:
    """What picks `size` of these values that add up to the total, in any way."""
    least = min(values)
    # Bit t of entry k says that k values, each less the least, can add up to t.
    reachable = [1]
    for _ in range(size - 1):
        reachable.append(reduce(or_, (reachable[-1] << (x - least) for x in values)))

    def split(chance: random.Random) -> list[int]:
        left, parts = total - least * size, []
        for sums in reversed(reachable):
            fitting = [x for x in values if x - least <= left and sums >> (left - x + least) & 1]
            parts.append(chance.choice(fitting))
            left -= parts[-1] - least
        return parts

    return split
