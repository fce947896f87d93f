"""Counting each distinct outcome, for a law and for `simulate`."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from fractions import Fraction
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np

from exactprob.claims.tallying.counting import as_list, refuse
from exactprob.core.fields import Fields, positions_of, require_one_order
from exactprob.core.matching import OutcomeIndex
from exactprob.core.outcomes import is_missing, read_outcome
from exactprob.core.tally import Locate, Outcomes
from exactprob.stats.distances import Counts
from exactprob.stats.rule import Integers

_SPARSEST = 16
"""A table by value may have so many entries for each outcome of a law."""
_FEW_VALUES = 2**16


class Frequencies(NamedTuple):
    """How often each outcome came up."""

    listed: Counts
    """Counts by position in the law, in rising order."""
    others: Counter[Any]
    first_other: dict[Any, str]
    """Where the first few outcomes that are not listed came from."""
    positions: tuple[Any, ...]
    """The names of the outcomes' parts, where those are compared by position."""


class OutcomeTally:
    """Counts each outcome. Those of a law are named by their place in it."""

    def __init__(self, law: OutcomeIndex) -> None:
        self._law = law
        self._by_value = _places_by_value(law.outcomes)

    def __call__(self, outcomes: Outcomes, locate: Locate, counts: Any = None) -> Frequencies:
        positions = positions_of(outcomes)
        require_one_order(positions, positions_of(self._law.outcomes))
        if (places := self._places_of(outcomes)) is not None:
            return Frequencies(summed(places, counts), Counter(), {}, positions)
        listed: dict[int, int] = {}
        others: Counter[Any] = Counter()
        first_other: dict[Any, str] = {}
        for outcome, count in _count(outcomes, locate, counts).items():
            if (place := self._law.find(outcome)) is not None:
                listed[place] = listed.get(place, 0) + count
                continue
            if is_missing(outcome):
                index = _index(outcomes, outcome)
                refuse(locate, index, outcome, "that is no outcome. Give every trial a value.")
            others[outcome] += count
            if self._law.outcomes and len(first_other) < 3:
                first_other[outcome] = locate(_index(outcomes, outcome), outcome)
        return Frequencies(counts_in(listed), others, first_other, positions)

    def _places_of(self, outcomes: Outcomes) -> Integers | None:
        """None unless these are whole numbers that the law lists, every one."""
        if self._by_value is None:
            return None
        if isinstance(outcomes, list) and set(map(type, outcomes)) == {int}:
            outcomes = np.array(outcomes)
        is_whole = isinstance(outcomes, np.ndarray) and outcomes.dtype.kind in "iu"
        least, table = self._by_value
        if not (is_whole and outcomes.ndim == 1):
            return None
        if int(outcomes.min()) < least or int(outcomes.max()) >= least + len(table):
            return None
        places = table.take(np.asarray(outcomes, np.int64) - least)
        return places if places.min() >= 0 else None

    def merge(self, first: Frequencies, second: Frequencies) -> Frequencies:
        first.others.update(second.others)
        for outcome, where in second.first_other.items():
            if len(first.first_other) < 10:
                first.first_other.setdefault(outcome, where)
        return first._replace(listed=joined(first.listed, second.listed))


def counts_in(by_cell: dict[int, int]) -> Counts:
    cells = sorted(by_cell)
    return Counts(np.array(cells, np.int64), np.array([by_cell[x] for x in cells], np.int64))


def joined(first: Counts, second: Counts) -> Counts:
    return summed(*map(np.concatenate, zip(first, second, strict=True)))


def summed(cells: Integers, counts: Integers | None) -> Counts:
    """Each cell once, in rising order. Without `counts`, each mention counts for one."""
    if not len(cells):
        return Counts(cells, cells)
    if counts is None:
        totals = np.bincount(cells)
    else:
        totals = np.zeros(cells.max() + 1, np.int64)
        np.add.at(totals, cells, counts.astype(np.int64))  # `bincount` would add floats.
    (present,) = (totals > 0).nonzero()
    return Counts(present, totals[present])


def _places_by_value(outcomes: list[Any]) -> tuple[int, Integers] | None:
    """For a law of whole numbers that lie close: the least, and each one's place from there on."""
    if set(map(type, outcomes)) != {int}:
        return None
    least, most = min(outcomes), max(outcomes)
    if most - least > _SPARSEST * len(outcomes) or max(-least, most) > 2**62:
        return None
    table = np.full(most - least + 1, -1)
    table[np.array(outcomes) - least] = np.arange(len(outcomes))
    return least, table


def _count(outcomes: Outcomes, locate: Locate, counts: Any) -> dict[Any, int]:
    if counts is None and isinstance(outcomes, np.ndarray):
        if (quick := _count_array(outcomes)) is not None:
            return quick
        outcomes = outcomes.tolist()
    totals: Counter[Any] = Counter()
    if counts is None:
        with suppress(TypeError):  # An outcome that cannot be hashed is read one by one, below.
            for outcome, count in _distinct(outcomes):
                totals[read_outcome(outcome)] += count
            return totals
    for index, outcome in enumerate(as_list(outcomes)):
        try:
            totals[read_outcome(outcome)] += 1 if counts is None else int(counts[index])
        except TypeError:
            refuse(locate, index, outcome, "a law needs numbers, strings or tuples of them.")
    return totals


def _distinct(outcomes: list[Any]) -> Iterable[tuple[Any, int]]:
    """With their counts. One may come twice, as a dict whose keys are in two orders does."""
    kind = type(outcomes[0])
    if kind not in (Fraction, dict, Fields) or set(map(type, outcomes)) != {kind}:
        return Counter(outcomes).items()
    # These are slow to hash, or have no hash, so they are counted by what they are made of.
    keys: list[Any]
    if kind is Fraction:
        keys = list(map(Fraction.as_integer_ratio, outcomes))
    else:
        keys = list(map(tuple, map(dict.items, outcomes)))
    if kind is Fields:
        keys = list(zip(keys, map(attrgetter("_kind"), outcomes), strict=True))
    firsts = dict(zip(reversed(keys), reversed(outcomes), strict=True))
    return [(firsts[key], count) for key, count in Counter(keys).items()]


def _count_array(array: Any) -> dict[Any, int] | None:
    if array.ndim == 1 and array.dtype.kind == "i":
        least = int(array.min())
        if int(array.max()) - least < _FEW_VALUES:
            totals = np.bincount(array.astype(np.int64, copy=False) - least if least else array)
            (present,) = totals.nonzero()
            return dict(zip((present + least).tolist(), totals[present].tolist(), strict=True))
    if array.ndim == 1 and array.dtype.kind in "biufUS":
        values, totals = np.unique(array, return_counts=True)
        return dict(zip(values.tolist(), totals.tolist(), strict=True))
    if array.ndim == 2 and array.dtype.kind in "biufUS" and array.shape[1]:
        return Counter(zip(*array.T.tolist(), strict=True))
    return None


def _index(outcomes: Outcomes, outcome: Any) -> int:
    text = repr(outcome)
    return next((i for i, x in enumerate(as_list(outcomes)) if repr(read_outcome(x)) == text), 0)
