"""Counting the combinations of some fields' values, with numbers that have many put in cells."""

from __future__ import annotations

import math
from bisect import bisect_right
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from exactprob.claims.tallying.frequencies import OutcomeTally
from exactprob.core.fields import Fields, ShapeError, field_of
from exactprob.core.matching import OutcomeIndex
from exactprob.core.measure import Measure
from exactprob.core.outcomes import read_outcome
from exactprob.core.tally import Locate, Outcomes
from exactprob.errors import InputError

_MOST_VALUES = 64
"""A field with more different numbers is put in cells."""
_CELLS_IN_ALL, _TRIALS_A_CELL = 256, 4
_ENOUGH = 400
"""Among fewer outcomes, that no label repeats says little."""
_NUMBERS = (int, float, Fraction, Decimal)


@dataclass(frozen=True)
class FieldPicker:
    """Takes some fields of an outcome, as a tuple."""

    keys: tuple[str | int, ...]

    def __call__(self, outcome: Any) -> tuple[Any, ...]:
        return tuple([_field(outcome, key) for key in self.keys])

    def of_rows(self, outcomes: Outcomes) -> Outcomes:
        """Of many at once. Columns of single values become a structured array."""
        columns = [Measure().then(of=key).of_rows(outcomes) for key in self.keys]
        if all(type(x) is np.ndarray and x.ndim == 1 and x.dtype != object for x in columns):
            return np.asarray(np.rec.fromarrays(columns))
        return list(zip(*(map(read_outcome, column) for column in columns), strict=True))

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(key if isinstance(key, str) else f"entry {key}" for key in self.keys)

    def __str__(self) -> str:
        return f"{', '.join(self.names[:-1])} and {self.names[-1]}"


def _field(outcome: Any, key: str | int) -> Any:
    """A table's row is not gone through for its names, which would look like a misuse of it."""
    is_row = isinstance(outcome, Fields) and outcome.is_dataclass
    if is_row and not (dict.__contains__(outcome, key) or str(key) in outcome):
        raise ShapeError(f"it has no field {key!r}. Give the name of each field, or column.")
    return field_of(outcome, key)


class NumberCell(NamedTuple):
    """The numbers from `low`, and under `high`."""

    low: Any
    high: Any

    def __repr__(self) -> str:
        low, high = (str(x) if isinstance(x, int) else f"{float(x):.6g}" for x in self)
        if self.high == math.inf:
            return "any number" if self.low == -math.inf else f"{low} or more"
        return f"under {high}" if self.low == -math.inf else f"{low} to {high}"


@dataclass(frozen=True)
class FieldCells:
    """For each field, where its cells meet. None for one that is counted value by value."""

    edges: tuple[tuple[Any, ...] | None, ...]

    @classmethod
    def chosen_by(cls, pilot: Counter[tuple[Any, ...]], names: Sequence[str]) -> FieldCells:
        margins: list[Counter[Any]] = [Counter() for _ in names]
        for combination, count in pilot.items():
            for margin, value in zip(margins, combination, strict=True):
                margin[value] += count
        in_all = min(_CELLS_IN_ALL, pilot.total() // _TRIALS_A_CELL)
        cells = max(2, int(in_all ** (1 / len(names)) + 1e-9))
        return cls(tuple(_edges(x, name, cells) for x, name in zip(margins, names, strict=True)))

    @property
    def are_needed(self) -> bool:
        return any(edges is not None for edges in self.edges)

    @cached_property
    def _cells(self) -> list[list[NumberCell]]:
        cuts = (edges or () for edges in self.edges)
        return [list(map(NumberCell, (-math.inf, *x), (*x, math.inf))) for x in cuts]

    def counted(self, combinations: Counter[tuple[Any, ...]]) -> Counter[tuple[Any, ...]]:
        """What is no number, such as None, stays a value of its own."""
        if not (self.are_needed and combinations):
            return combinations
        columns = (
            column
            if edges is None
            else [cells[bisect_right(edges, x)] if isinstance(x, _NUMBERS) else x for x in column]
            for column, edges, cells in zip(
                zip(*combinations, strict=True), self.edges, self._cells, strict=True
            )
        )
        found: Counter[tuple[Any, ...]] = Counter()
        for cell, count in zip(zip(*columns, strict=True), combinations.values(), strict=True):
            found[cell] += count
        return found

    def counted_in(self, columns: Sequence[Any]) -> Counter[tuple[Any, ...]]:
        """The same, from an array for each field."""
        combined, places, values = np.zeros(len(columns[0]), dtype=np.int64), [], []
        for column, edges, cells in zip(columns, self.edges, self._cells, strict=True):
            if edges is None:
                distinct, place = np.unique(column, return_inverse=True)
                values.append(distinct.tolist())
            else:
                place = np.searchsorted(np.array(edges), column, side="right")
                values.append(cells)
            if combined.max() >= 2**31:
                combined = np.unique(combined, return_inverse=True)[1]
            combined = combined * len(values[-1]) + place
            places.append(place)
        _, firsts, counts = np.unique(combined, return_index=True, return_counts=True)
        keys = ([x[i] for i in at[firsts].tolist()] for x, at in zip(values, places, strict=True))
        return Counter(dict(zip(zip(*keys, strict=True), counts.tolist(), strict=True)))


def _is_plain(column: Any, edges: tuple[Any, ...] | None) -> bool:
    if column.ndim != 1 or column.dtype.kind not in ("biufU" if edges is None else "iuf"):
        return False
    return column.dtype.kind != "f" or bool(np.isfinite(column).all())


def _edges(margin: Counter[Any], name: str, cells: int) -> tuple[Any, ...] | None:
    """A number that is common has a cell to itself, and the others share about so many evenly."""
    lone = [value for value, count in margin.items() if count == 1]
    labels, total = [value for value in lone if not isinstance(value, _NUMBERS)], margin.total()
    if total >= _ENOUGH and len(labels) > total / 2:
        raise InputError(
            f"The values of {name}, such as {labels[0]!r:.60}, hardly ever repeat and are not "
            "single numbers, so they cannot be counted. Make them coarser, with of=."
        )
    numbers = sorted(value for value in margin if isinstance(value, _NUMBERS))
    broken = sum(isinstance(value, float) and not value.is_integer() for value in lone)
    if len(numbers) <= _MOST_VALUES and broken < 2:
        return None
    common = {value for value in numbers if margin[value] * cells >= total}
    rest = sum(margin[value] for value in numbers if value not in common)
    edges, before, last = [], 0, None
    for value in numbers:
        cell = (value,) if value in common else before * cells // rest
        before += 0 if value in common else margin[value]
        if cell != last:
            edges.append(value)
        last = cell
    return tuple(edges[1:])


class CombinationTally:
    """Each outcome is the tuple that a `FieldPicker` gave, or the row of a structured array."""

    def __init__(self, cells: FieldCells) -> None:
        self._cells, self._count = cells, OutcomeTally(OutcomeIndex(()))

    def __call__(
        self, outcomes: Outcomes, locate: Locate, counts: Any = None
    ) -> Counter[tuple[Any, ...]]:
        if names := getattr(getattr(outcomes, "dtype", None), "names", None):
            columns = [outcomes[name] for name in names]
            if counts is None and all(map(_is_plain, columns, self._cells.edges)):
                return self._cells.counted_in(columns)
            outcomes = outcomes.tolist()
        return self._cells.counted(self._count(outcomes, locate, counts).others)

    def merge(
        self, first: Counter[tuple[Any, ...]], second: Counter[tuple[Any, ...]]
    ) -> Counter[tuple[Any, ...]]:
        first.update(second)
        return first
