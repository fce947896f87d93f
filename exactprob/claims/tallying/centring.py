"""Outcomes as an array of floats, measured from exact numbers so that no precision is lost."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence, Sized
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from functools import cached_property
from itertools import count, repeat
from typing import Any, NoReturn

import numpy as np

from exactprob.claims.tallying.counting import as_list, as_numbers, refuse
from exactprob.core.fields import ShapeError, names_in
from exactprob.core.fields.column_rows import with_names
from exactprob.core.fields.entry_order import EntryOrder
from exactprob.core.outcomes import bounds_text, number_in
from exactprob.core.tally import Locate, Outcomes
from exactprob.stats.rule import Floats

Limits = tuple[Fraction, Fraction]
_EXACT_IN_FLOAT = 2**53
_NO_ENDS = [(-1, 0), (1, 0)]
"""Minus and plus infinity, as ratios."""


class SummableRows(np.ndarray[Any, Any]):
    """An array of outcomes, one row a trial, whose source has a quicker way to sum them."""

    def power_sums(self, frame: Floats, scale: float) -> Floats | None:
        """For each column, the sums of y, y² and y⁴, where y = (entry - near - left) * scale.

        The rows of `frame` are low, high, near and left. None unless low <= entry <= high always.
        """
        raise NotImplementedError

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        """What NumPy works out from these rows is a plain array or a number."""
        return array[()] if array.ndim == 0 else np.asarray(array)


@dataclass(frozen=True)
class Centring:
    """Gives (entry - origin) / unit, one row a trial, and refuses an outcome that does not fit."""

    origins: tuple[Fraction, ...]
    unit: Fraction
    bounds: tuple[Limits, ...] | None
    """A pair for each entry."""
    order: EntryOrder | None = None
    """None where an outcome is one number."""

    def __call__(self, outcomes: Outcomes, locate: Locate) -> Floats:
        rows, shape = outcomes, () if self.order is None else self.order.shape
        if self.order is not None:
            rows = outcomes = with_names(outcomes)
        columns: Sequence[Sequence[Any]] | None = None
        if self.order is not None and (names_in(outcomes[0]) is not None or self._picks(outcomes)):
            if (columns := self.order.columns(outcomes)) is None:
                rows = [self._entries(x, i, locate) for i, x in enumerate(outcomes)]
            else:
                rows = None if (table := as_numbers(columns)) is None else table.swapaxes(0, 1)
            shape = (len(self.origins),)
        if (y := self._quickly(rows, shape)) is not None:
            return y
        outcomes = as_list(outcomes)
        if self.order is None:
            columns = [outcomes]
        elif (columns := columns or self.order.columns(outcomes)) is None:
            columns = list(zip(*map(self._entries, outcomes, count(), repeat(locate)), strict=True))

        def refuse_row(index: int, reason: str) -> NoReturn:
            refuse(locate, index, outcomes[index], reason)

        return np.array(list(map(self._exactly, columns, count(), repeat(refuse_row)))).T

    def _picks(self, outcomes: Outcomes) -> bool:
        """Whether the entries are picked by index, from rows that have others or another order."""
        assert self.order is not None
        has_width = self.order.keys is not None and isinstance(outcomes[0], Sized)
        return has_width and not self.order.fits((len(outcomes[0]),))

    def power_sums(self, outcomes: Outcomes) -> Floats | None:
        """The sums of y, y² and y⁴, if the outcomes offer them and all is well."""
        if not isinstance(outcomes, SummableRows) or self.order is None:
            return None
        if outcomes.ndim != 2 or not self.order.fits(outcomes.shape[1:]):
            return None
        return outcomes.power_sums(self._frame, self._floats[1])

    @cached_property
    def _frame(self) -> Floats:
        near, left = self._centre
        low, high = self._floats[0].T
        frame = np.empty((4, len(near)))
        frame[0] = np.maximum(low, 1 - _EXACT_IN_FLOAT)
        frame[1] = np.minimum(high, _EXACT_IN_FLOAT - 1)
        frame[2], frame[3] = near, 0 if left is None else left
        return frame

    @cached_property
    def _centre(self) -> tuple[Floats, Floats | None]:
        """The origins as floats, and what that rounding left over, where it matters."""
        near = [float(origin) for origin in self.origins]
        # An outcome that equals a bound as a float is at that bound, with nothing left over.
        left = [
            0.0 if self.bounds and origin in self.bounds[i] else float(origin - Fraction(near[i]))
            for i, origin in enumerate(self.origins)
        ]
        matters = max(map(abs, left)) > self.unit * 1e-15
        return np.array(near), np.array(left) if matters else None

    @cached_property
    def _floats(self) -> tuple[Floats, float]:
        """The bounds, as one pair where all entries share it, and the scale."""
        pairs = self.bounds or [(-math.inf, math.inf)]
        return np.array(pairs[:1] if len(set(pairs)) == 1 else pairs, float), float(1 / self.unit)

    def _quickly(self, outcomes: Outcomes, shape: tuple[int, ...]) -> Floats | None:
        """None unless floats hold every outcome exactly, and all is well."""
        array = None if outcomes is None else as_numbers(outcomes)
        if array is None or array.shape[1:] != shape:
            return None
        array, (ends, scale) = array.reshape(len(array), -1), self._floats
        axis = None if len(ends) == 1 else 0
        least, most = np.float64(array.min(axis)), np.float64(array.max(axis))
        is_inside = (ends[:, 0] <= least) & (most <= ends[:, 1])
        if not (is_inside & (np.maximum(-least, most) < _EXACT_IN_FLOAT)).all():
            return None
        near, left = self._centre
        y = np.subtract(array, near, dtype=np.float64)
        if left is not None:
            y -= left
        if scale != 1:
            y *= scale
        return y

    def _entries(self, outcome: Any, index: int, locate: Locate) -> list[Any]:
        try:
            return [outcome] if self.order is None else self.order.entries(outcome)
        except ShapeError as cause:
            refuse(locate, index, outcome, str(cause))

    def _exactly(
        self, column: Sequence[Any], place: int, refuse_row: Callable[[int, str], NoReturn]
    ) -> list[float]:
        """In whole numbers, whose quotient is rounded once, as a fraction's is."""
        origin, ends = self.origins[place], list(self.bounds[place] if self.bounds else ())
        shift, scale = (
            origin.numerator * self.unit.denominator,
            origin.denominator * self.unit.denominator,
        )
        divisor = origin.denominator * self.unit.numerator
        (low, under_low), (high, under_high) = [x.as_integer_ratio() for x in ends] or _NO_ENDS
        centred: list[float] = []
        for entry in column:
            kind = type(entry)
            if kind is Fraction or kind is int or (kind is Decimal and _is_modest(entry)):
                top, bottom = entry.as_integer_ratio()
            elif (number := _number_within(entry, ends)) is not None:
                top, bottom = number.as_integer_ratio()
            else:
                refuse_row(len(centred), "a mean needs a finite number from every trial.")
            if low * bottom > top * under_low or top * under_high > high * bottom:
                refuse_row(len(centred), bounds_text((ends[0], ends[1])))
            try:
                y = (top * scale - bottom * shift) / (bottom * divisor)
            except OverflowError:
                y = math.inf
            centred.append(y if -1e200 < y < 1e200 else math.inf)
        return centred


def _is_modest(number: Decimal) -> bool:
    return number.is_finite() and number.adjusted() < 300


def _number_within(entry: Any, ends: Sequence[Fraction]) -> Fraction | None:
    """A float that is the nearest to a bound stands for that bound."""
    if isinstance(entry, float) and abs(entry) < _EXACT_IN_FLOAT:
        return next((end for end in ends if float(end) == entry), Fraction(entry))
    return number_in(entry)
