"""Counts all the parts of a joint law at once. One of 20 entries has 400."""

from __future__ import annotations

import math
from collections.abc import Sequence
from fractions import Fraction
from functools import lru_cache
from typing import Any, Self

import numpy as np

from exactprob.claims.tallying.cdf_cells import (
    DEPTHS,
    NO_ATOMS,
    CellTally,
    Levels,
    cell_of,
    counts_by_row,
    depth_of,
)
from exactprob.claims.tallying.centring import Centring
from exactprob.claims.tallying.written_digits import has_all_digits
from exactprob.core.expected import ExpectedCdf
from exactprob.core.expected.joint_laws import NormalCdf
from exactprob.core.fields.entry_order import EntryOrder
from exactprob.core.tally import GroupedTally, Locate, Outcomes, TallyGroup
from exactprob.stats.rule import Floats, Integers

_AT_ONCE = 2**15
"""So many numbers stay in a processor's cache."""
_REACH, _BOXES_A_UNIT = 4, 2**14
_DEPTH_BITS = DEPTHS.bit_length()
_SMALL_DIVISOR = 1e-6
"""A share of a smaller sum is mostly rounding. It is independent of the sum, so is left out."""
_HUGE = 1e200
"""An entry counts as this at most, since an infinite one would leave its row out of every sum."""


class ProjectedTally(CellTally, GroupedTally):
    """For one part of a joint law."""

    def __init__(self, law: ExpectedCdf, cells: int, has_atoms: bool) -> None:
        super().__init__(law, cells, has_atoms)
        self.law = law
        is_plain = isinstance(law.cdf, NormalCdf) and law.is_smooth
        self.group = len(law.projection.weights), cells, is_plain, law.projection.divisor is None

    def __call__(self, outcomes: Outcomes, locate: Locate, counts: Any = None) -> Levels | None:
        found: list[Levels | None] = self.together([self])(outcomes, locate, counts)
        return found[0]

    @classmethod
    def together(cls, tallies: Sequence[Self]) -> TallyGroup:
        return _JointParts(tallies)


class _WeightedSums:
    """Weighted sums of a row's entries. Most have one or two terms, so no matrix is multiplied."""

    def __init__(self, weights: Sequence[Sequence[float]]) -> None:
        table = np.array(weights)
        terms = int(np.count_nonzero(table, axis=1).max())
        self._entries = np.argsort(table == 0, axis=1, kind="stable")[:, :terms]
        self._weights = np.take_along_axis(table, self._entries, axis=1)

    def __call__(self, columns: Floats, chosen: slice) -> Floats:
        """A row for each chosen sum, from a row for each entry."""
        terms = zip(self._entries[chosen].T, self._weights[chosen].T, strict=True)
        total, *others = (columns[entries] * weights[:, None] for entries, weights in terms)
        for term in others:
            total += term
        sums: Floats = total
        return sums


class _JointParts:
    """Tallies of one group, a few at a time."""

    def __init__(self, tallies: Sequence[ProjectedTally]) -> None:
        self._tallies, laws = tallies, [tally.law for tally in tallies]
        size = len(laws[0].projection.weights)
        self._centring = Centring((Fraction(0),) * size, Fraction(1), None, EntryOrder((size,)))
        self._tops = _WeightedSums([law.projection.weights for law in laws])
        divisors = [law.projection.divisor for law in laws]
        self._divisors = _WeightedSums(divisors) if divisors[0] else None
        normals = [x.cdf for x in laws if isinstance(x.cdf, NormalCdf) and x.is_smooth]
        self._normals = np.array([[[cdf.centre], [cdf.spread]] for cdf in normals])

    def __call__(self, outcomes: Outcomes, locate: Locate, counts: Any = None) -> list[Any]:
        columns = np.minimum(self._centring(outcomes, locate).T, _HUGE, order="C")
        step, found = max(_AT_ONCE // len(outcomes), 1), []
        with np.errstate(over="ignore"):
            is_single = not len(self._normals) and np.array_equal(columns, np.float32(columns))
        for start in range(0, len(self._tallies), step):
            x = self._tops(columns, chosen := slice(start, start + step))
            if self._divisors is not None:
                divisors = self._divisors(columns, chosen)
                x /= np.where(np.abs(divisors) < _SMALL_DIVISOR, math.nan, divisors)
            if len(self._normals):
                found += self._as_normals(x, chosen, counts)
            else:
                pairs = zip(self._tallies[chosen], x, strict=True)
                found += (_one_part(tally, row, counts, is_single) for tally, row in pairs)
        return found

    def _as_normals(self, x: Floats, chosen: slice, counts: Any) -> list[Levels | None]:
        """Their CDFs never jump and have no ends, so only few written digits need more care."""
        tallies = self._tallies[chosen]
        centres, spreads = self._normals[chosen].swapaxes(0, 1)
        in_cells, at_depths = normal_places((x - centres) / spreads, tallies[0].cells)
        cells = counts_by_row(in_cells, counts, tallies[0].cells)[:, None]
        tails = counts_by_row(at_depths, counts, DEPTHS)[:, None]
        return [
            Levels(cells[i], tails[i], tally.law.resolution, NO_ATOMS, 0, 0.0)
            if any(map(has_all_digits, firsts))
            else tally.of_numbers(x[i], counts)
            for i, (tally, firsts) in enumerate(zip(tallies, x[:, :3].tolist(), strict=True))
        ]


def normal_places(z: Floats, cells: int) -> tuple[Integers, Integers]:
    """The cell and the depth of Φ(z). Most are looked up, which is quicker than Φ."""
    boxes = z.clip(-_REACH, _REACH)
    boxes += _REACH
    boxes *= _BOXES_A_UNIT
    codes = _codes_of_boxes(cells).take(boxes.astype(np.int64))
    unknown = np.flatnonzero(codes < 0)
    codes.put(unknown, _codes_at(z.take(unknown), cells))
    return codes >> _DEPTH_BITS, codes & (2**_DEPTH_BITS - 1)


def _codes_at(z: Floats, cells: int) -> Integers:
    levels = NormalCdf(0, 1)(z)
    return cell_of(levels, cells) << _DEPTH_BITS | depth_of(levels)


@lru_cache(maxsize=4)
def _codes_of_boxes(cells: int) -> Integers:
    """The one code of all z in a box and a little beyond it, or -1 if there may be several."""
    starts = np.arange(2 * _REACH * _BOXES_A_UNIT + 1) / _BOXES_A_UNIT - _REACH
    first, last = (_codes_at(starts + step, cells) for step in (-1e-9, 1 / _BOXES_A_UNIT + 1e-9))
    codes = np.where(first == last, first, -1)
    codes[[0, -1]] = -1
    return codes


def _one_part(tally: CellTally, x: Floats, counts: Any, is_single: bool) -> Levels | None:
    if not (is_kept := ~np.isnan(x)).any():
        return None
    return tally.of_numbers(x[is_kept], None if counts is None else counts[is_kept], is_single)
