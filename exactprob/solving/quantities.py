"""One figure of an answer, with the certainty that it has, and how it is worded."""

from __future__ import annotations

import math
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, Literal

from exactprob.core.float_reading import AsWritten
from exactprob.core.numerals import Exact, decimal_text, exact_text, has_symbols, is_sympy, to_float
from exactprob.errors import InputError
from exactprob.results.figures import interval_figures, plus_or_minus
from exactprob.results.record import Look

Grade = Literal["exact", "bounded", "estimated"]
Ends = tuple[Exact, Exact]
NO_INTERVAL = (-math.inf, math.inf)
_SHORT, _LONG = 17, 60
"""The most characters of an exact form that is shown before its decimal, and after it."""
_LARGEST = 10**300


@dataclass(frozen=True, repr=False)
class Quantity:
    """A number. Its interval is a point, is proved, or is a confidence interval, by its grade."""

    grade: Grade
    value: Exact
    interval: Ends
    form: str = ""
    """The exact value as text, where `value` is only the nearest float."""
    is_outcome: bool = False
    """Whether it is one of the outcomes, as a quantile is, and so is shown as one."""

    def __float__(self) -> float:
        return to_float(self.value)

    def __eq__(self, other: object) -> bool:
        if isinstance(other, Quantity):
            return vars(self) == vars(other)
        if other is None:
            return False
        if self.grade != "exact":
            raise InputError(f"This figure is {self.grade}. Compare its value, or its interval.")
        value = AsWritten(self.value) if type(self.value) is Fraction else self.value
        return bool(value == other)

    def __hash__(self) -> int:
        return hash(self.value)

    @classmethod
    def exactly(cls, value: Exact) -> Quantity:
        return cls("exact", value, (value, value))

    @classmethod
    def between(cls, low: Fraction, high: Fraction) -> Quantity:
        """From proved ends, which become floats that are rounded outward."""
        if low == high:
            return cls.exactly(low)
        if max(-low, high) > _LARGEST:
            return cls("bounded", (low + high) / 2, (low, high))
        return cls("bounded", float((low + high) / 2), (_float_below(low), -_float_below(-high)))

    @classmethod
    def root_of(cls, variance: Quantity) -> Quantity:
        """A standard deviation, from a variance that is exact or bounded."""
        if is_sympy(variance.value):
            return cls.exactly(variance.value ** Fraction(1, 2))
        low, high = (max(Fraction(end), Fraction(0)) for end in variance.interval)
        root = cls.between(_roots(low)[0], _roots(high)[1])
        if low != high or root.grade == "exact":
            return root
        return cls("exact", root.value, root.interval, form=f"sqrt({exact_text(low)})")

    @property
    def width(self) -> float:
        return 0.0 if self.grade == "exact" else float(self.interval[1] - self.interval[0])

    @property
    def figure(self) -> str:
        """The number alone, with no more digits than are known."""
        if self.grade == "estimated":
            return self._estimate()[0]
        if self.is_outcome:
            low, high = map(outcome_text, self.interval)
            return low if self.grade == "exact" else f"from {low} to {high}"
        if self.grade == "bounded":
            return plus_or_minus(*map(Fraction, self.interval))
        return _exact_figure(self.value, self.form or exact_text(self.value))

    @property
    def certainty(self) -> str:
        """What follows the figure."""
        if self.grade != "estimated":
            return "exact" if self.grade == "exact" else "proved"
        if self.interval == NO_INTERVAL:
            return "estimated, with no interval"
        return f"estimated, within {self._estimate()[1]}"

    def __repr__(self) -> str:
        return f"{self.figure}, {self.certainty}"

    def as_json(self) -> dict[str, Any]:
        exact = self.form or exact_text(self.value) if self.grade == "exact" else None
        ends = self.interval
        if not self.is_outcome and all(type(x) is Fraction and abs(x) < _LARGEST for x in ends):
            ends = _float_below(ends[0]), -_float_below(-ends[1])
        return {
            "grade": self.grade,
            "decimal": finite_float(self.value),
            "exact": exact,
            "interval": list(map(finite_float, ends)),
        }

    def _estimate(self) -> tuple[str, str]:
        if self.is_outcome and not isinstance(self.value, float):
            return outcome_text(self.value), f"[{', '.join(map(outcome_text, self.interval))}]"
        value, low, high = map(float, (self.value, *self.interval))
        if self.interval == NO_INTERVAL:
            return f"{value:.4g}" if abs(value) < 1000 else f"{value:,.0f}", ""
        # The value stands in for an exact answer, which would ask for four digits of itself.
        return interval_figures(Look(1, value, low, high), value)


class EventChance(Quantity):
    """One that a user holds. It is true as its number is, if that is known."""

    def __bool__(self) -> bool:
        return (self.grade != "exact" and self.interval[0] > 0) or not self.__eq__(0)

    def __format__(self, spec: str) -> str:
        return format(float(self), spec) if spec else str(self)


def finite_float(value: Exact) -> float | None:
    """For JSON and for pictures, which have no place for a formula or for infinity."""
    return None if has_symbols(value) or not abs(value) < _LARGEST else to_float(value)


def _float_below(value: Fraction) -> float:
    nearest = float(value)
    return nearest if nearest <= value else math.nextafter(nearest, -math.inf)


def _roots(square: Fraction) -> tuple[Fraction, Fraction]:
    """Fractions on either side of the root, which are equal if it is rational."""
    bottom = square.denominator << 64
    top = math.isqrt(scaled := square.numerator * square.denominator << 128)
    return Fraction(top, bottom), Fraction(top + (top * top != scaled), bottom)


def outcome_text(outcome: Any) -> str:
    """The float 56.99999999999999 is 57 but for the noise of its arithmetic, and is shown so."""
    if not isinstance(outcome, float):
        return str(outcome)
    if math.isinf(outcome):
        return "∞" if outcome > 0 else "-∞"
    short = f"{outcome:.14g}"
    return short if short == f"{outcome:.9g}" and abs(outcome) < 10**9 else repr(outcome)


def _exact_figure(value: Exact, form: str) -> str:
    if has_symbols(value) or (form.lstrip("-").isdigit() and len(form) <= _LONG):
        return form
    if len(form) <= _SHORT:
        is_decimal = type(value) is Fraction and Fraction(decimal_text(value)) == value
        return f"{form} {'=' if is_decimal else '≈'} {decimal_text(value)}"
    if len(form) <= _LONG:
        return f"≈ {decimal_text(value)} ({form})"
    if type(value) is Fraction and value.denominator > 1:
        return f"≈ {decimal_text(value, 12)} (a fraction of {len(form.strip('-')) - 1:,} digits)"
    return f"≈ {decimal_text(value, 12)}"
