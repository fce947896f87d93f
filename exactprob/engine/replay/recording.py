"""A path's draws, in a form that can be fed to code which takes no shortcut.

While a path is recorded, the walker's log gets one item for each draw. A shortcut leaves some of
a draw undecided, such as the value of a uniform or the order of a hand. Its item then fills that in
afresh for each real run.
"""

from __future__ import annotations

import _random
import random
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple


class Choice(NamedTuple):
    """One of the walker's choices."""

    size: int
    chosen: int


class Positions(NamedTuple):
    """Where in a population the cards that are dealt lie."""

    size: int
    places: list[int]


class Arrangement(NamedTuple):
    """The order in which to take a set's members, for the draw that follows."""

    members: list[Any]


class SeedChoice(NamedTuple):
    """A choice whose result will seed a generator, once `low` is added."""

    low: int
    size: int
    chosen: int


Draw = Choice | SeedChoice | Positions | Arrangement | float
Point = dict[Any, Any]
"""A value for each variable of the path's polytope, and what earlier items have decided."""


class Deferred(NamedTuple):
    """An item that stands for many ways to make a draw. `decide` gives the draws of one."""

    decide: Callable[[Point, random.Random], Iterable[Any]]


class AnyChoice(NamedTuple):
    """A choice whose result no path has looked at."""

    low: int
    size: int

    def decide(self, point: Point, chance: random.Random) -> Iterable[Any]:
        return [SeedChoice(self.low, self.size, chance.randrange(self.size))]


class PartialOrder:
    """A shuffle of which only some places have been decided."""

    def __init__(self, size: int) -> None:
        self.size = size
        self._unseen = list(range(size))
        """Where each card that has not been looked at lay before the shuffle."""
        self._seen: dict[int, int] = {}

    def settle(self, place: int, index: int) -> None:
        """The card at this place of the shuffled deck is the one with this index among the rest."""
        self._seen[place] = self._unseen.pop(index)

    def settle_end(self, from_front: bool, index: int) -> None:
        free = [place for place in range(self.size) if place not in self._seen]
        self.settle(free[0 if from_front else -1], index)

    def decide(self, point: Point, chance: random.Random) -> Iterable[Any]:
        rest = chance.sample(self._unseen, len(self._unseen))
        order = [self._seen[p] if p in self._seen else rest.pop() for p in range(self.size)]
        return [Positions(self.size, order)]


def decided(log: Iterable[Any], point: Point, chance: random.Random) -> list[Draw]:
    draws: list[Draw] = []
    for item in log:
        if hasattr(item, "decide"):
            draws += decided(item.decide(point, chance), point, chance)
        elif type(item) is not Choice or item.size > 1:
            draws.append(item)
    return draws


_OWN_METHODS = {name: value for name, value in vars(random.Random).items() if callable(value)}


class RealRandom(random.Random):
    """A generator for the engine's own use, which stays real while `random.Random` is patched."""

    vars().update({name: value for name, value in _OWN_METHODS.items() if name[:2] != "__"})
    random = _random.Random.random
    getrandbits = _random.Random.getrandbits
