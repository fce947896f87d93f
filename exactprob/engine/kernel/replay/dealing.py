"""Draws without replacement. Cards that are alike are one branch, with their joint weight."""

from __future__ import annotations

import random
from collections.abc import Hashable, Iterator, Sequence
from functools import partial
from math import perm
from typing import Any, TypeVar

from exactprob.engine.kernel.replay.recording import Point, Positions
from exactprob.engine.kernel.replay.tape import Tape
from exactprob.engine.kernel.replay.walker import Walker

MAX_GROUPED = 10_000
"""The largest population whose equal members are sought, so that they can share a branch."""
_AFFORDED = 30
_T = TypeVar("_T")


def deal(walker: Walker, population: Sequence[_T], count: int) -> list[_T]:
    if type(walker) is Tape:
        return walker.deal(population, count)
    size, mark = len(population), walker.mark()
    if size > MAX_GROUPED:
        dealing = _from_many(walker, size, count)
    else:
        population = list(population)
        groups = groups_of(population, walker.sees_identity)
        walker.afford(perm(len(groups), min(count, len(groups), _AFFORDED)))
        dealing = _from_groups(walker, groups, size, count)
    places: list[int] = []
    try:
        places.extend(dealing)
    finally:  # A recorded path may stop short, between two cards.
        if walker.log is not None:
            walker.record(partial(_dealt_on, Positions(size, places), count), mark)
    return [population[place] for place in places]


def _dealt_on(dealt: Positions, count: int, _: Point, chance: random.Random) -> list[Positions]:
    places = dict.fromkeys(dealt.places)
    while len(places) < count:
        places[chance.randrange(dealt.size)] = None
    return [Positions(dealt.size, list(places))]


def deal_one(walker: Walker, cards: Sequence[object]) -> int:
    """The index of a card. The caller records it."""
    mark = walker.mark()
    (place,) = _from_groups(walker, groups_of(cards, walker.sees_identity), len(cards), 1)
    if walker.log is not None:
        del walker.log[mark:]
    return place


def groups_of(cards: Sequence[object], by_identity: bool) -> list[list[int]]:
    """The places of the cards, with those together that no code could tell apart."""
    groups: dict[Hashable, list[int]] = {}
    for place, key in enumerate(map(id if by_identity else likeness, cards)):
        groups.setdefault(key, []).append(place)
    return list(groups.values())


def likeness(card: Any) -> Hashable:
    """The value of a number or a tuple, which a rebuilt state copies. Else its identity."""
    kind = type(card)
    if kind is int or kind is str:
        return card
    if kind is float and card == card:
        return "float", card.hex()
    return ("tuple", *map(likeness, card)) if kind is tuple else (id(card),)


def _from_many(walker: Walker, size: int, count: int) -> Iterator[int]:
    walker.afford(perm(size, min(count, _AFFORDED)))
    moved: dict[int, int] = {}
    for last in range(size - 1, size - 1 - count, -1):
        place = walker.below(last + 1)
        yield moved.get(place, place)
        moved[place] = moved.get(last, last)


def _from_groups(walker: Walker, groups: list[list[int]], size: int, count: int) -> Iterator[int]:
    are_distinct = len(groups) == size
    for left in range(size, size - count, -1):
        chosen = walker.below(left) if are_distinct else walker.pick(list(map(len, groups)), left)
        yield groups[chosen].pop(0)
        if not groups[chosen]:
            del groups[chosen]


def sortable(values: Sequence[Any]) -> bool:
    """Whether equal values among these are alike in every way, so sorting loses only the order."""
    kinds = set(map(type, values))
    return kinds in ({int}, {str}, {bool}) or (
        kinds == {tuple}
        and len(set(map(len, values))) == 1
        and all(map(sortable, zip(*values, strict=True)))
    )
