"""What an expected answer can be, once it has been read."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, NamedTuple

from exactprob.core.fields.entry_order import EntryOrder
from exactprob.core.float_reading import (
    ROUNDING,
    as_single,
    read_float,
    read_probability,
    read_single,
)
from exactprob.core.foreign.tensors import precision_of, scalar_in
from exactprob.core.numerals import Exact, exact_number, is_sympy, parse_number, short_text
from exactprob.core.outcomes import number_in
from exactprob.core.simulator import with_parameters
from exactprob.errors import InputError

TAIL = 1e-6
"""An infinite law is listed until this much is left. The rest is looked up when it is seen."""
SUM_ERROR = 1e-9
"""How far from 1 probabilities may sum, if they were rounded as ordinary floats."""
_SINGLE = 2.0**-23
_READINGS_SHOWN = 6


@dataclass(frozen=True, kw_only=True)
class Expected:
    """An answer that a simulator is claimed to have. Each kind of claim accepts some subclass."""

    value: Any
    """What a result holds as its `exact`."""
    text: str
    assumptions: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    """What the result must say of how it is checked."""
    rounding: Fraction = Fraction(0)
    """How far floats may have moved it from what its author meant."""
    slack: Fraction = Fraction(0)
    """How far from its value it is only proved to lie. A check adds this to its own slack."""


class Yardstick(NamedTuple):
    """A number or a law, and how far from it the truth may lie."""

    value: Any
    slack: Fraction
    assumptions: tuple[str, ...]


class Solved(ABC):
    """What was found for one simulator, and may be claimed of another."""

    @abstractmethod
    def _as_yardstick(self) -> Yardstick:
        """It refuses what is only estimated."""


class ExpectedNumber(Expected):
    """A probability or a mean. Its value may hold symbols."""


@dataclass(frozen=True, kw_only=True)
class ExpectedMeans(Expected):
    """The mean of each entry of a vector, in order."""

    labels: tuple[str, ...]
    order: EntryOrder


@dataclass(frozen=True, kw_only=True)
class ExpectedCdf(Expected):
    """A law of numbers, by its CDF on an array."""

    cdf: Callable[[Any], Any]
    is_smooth: bool = False
    """Whether it is known not to jump, even between neighbouring floats."""
    resolution: float = 1e-300
    """How far rounding may move an outcome, beyond its own last digits."""
    support: tuple[float, float] = (-math.inf, math.inf)
    is_whole: bool = False
    """Whether every outcome is a whole number."""
    sampler: Callable[[int, Any], Any] | None = None
    """The library's own, from a size and a generator."""
    central_angle: float | None = None
    """For a law on a circle: outcomes are moved by whole turns to within π of this."""
    projection: Any = None
    """For one part of a joint law: from rows of outcomes to numbers, with NaN for one left out."""


@dataclass(frozen=True, kw_only=True)
class ExpectedJoint(Expected):
    """A law of several numbers, by the CDFs of some named functions of them."""

    parts: Mapping[str, ExpectedCdf]


class LawTable(NamedTuple):
    """The outcomes of a law that are worth listing, with their chances, and the mass left over."""

    listed: dict[Any, float]
    rest: float = 0.0


@dataclass(frozen=True, kw_only=True)
class ExpectedLaw(Expected, ABC):
    """A discrete law, in floats for sampling and exactly for the engine."""

    unexplored: Fraction = Fraction(0)

    @property
    def is_finite(self) -> bool:
        """Whether `table` lists every outcome that can come."""
        return False

    def as_cdf(self) -> ExpectedCdf | None:
        """Its CDF, if it has too many likely outcomes for sampling to check each."""
        return None

    @abstractmethod
    def table(self) -> LawTable:
        """In floats. It refuses a law that holds symbols."""

    def unlisted_chance(self, outcome: Any) -> float:
        """The chance of an outcome that the table leaves out: 0 only if it is impossible."""
        return 0.0

    @abstractmethod
    def exactly(self, outcomes: Iterable[Any]) -> Mapping[Any, Exact]:
        """Exact chances that cover these outcomes. One that matches none of them is impossible."""


def as_float_chance(p: Fraction) -> float:
    """A chance too small for a float must not look impossible."""
    return max(float(p), 1e-300) if p else 0.0


def infinite_table(listed: dict[Any, float]) -> LawTable:
    total = math.fsum(listed.values())
    if total > 1 + SUM_ERROR:
        raise InputError(f"The probabilities in exact sum to {total:.9g} or more. Correct the law.")
    return LawTable(listed, max(1 - total, 0.0))


def with_neighbours(outcomes: Iterable[Any]) -> list[Any]:
    """The numbers among the outcomes, and those a step away, where a law may have missed mass."""
    numbers = {number for outcome in outcomes if (number := number_in(outcome)) is not None}
    # An outcome such as 2.9999999999999996 should be shown beside the 3 that was meant.
    numbers |= {Fraction(round(number) + step) for number in numbers for step in (-1, 0, 1)}
    return [int(x) if x.denominator == 1 else x for x in sorted(numbers)]


class NumberReader:
    """Reads the numbers of one expected answer, and remembers what it made of each float."""

    def __init__(self, parameters: Mapping[str, Any], has_bounds: bool = False) -> None:
        self._parameters = parameters
        # A mean that was moved by its last places could end up outside its own bounds.
        self._read_float = read_float if has_bounds else read_probability
        self._readings: dict[float, Fraction] = {}
        self.rounding = Fraction(0)
        self._precision = 0.0
        """That of the coarsest type so far."""
        self._are_singles = True
        """Whether a float32 holds every float so far, as after a tensor's `tolist()`."""
        self._floats = 0

    @property
    def sum_error(self) -> float:
        """How far from 1 the chances that it has read may sum, by their rounding alone.

        Each is rounded to its type, and so was the total that they were divided by. Libraries add
        up even the narrower types as float32, in which errors grow like a random walk.
        """
        precision = self._precision or _SINGLE * (self._are_singles and self._floats > 0)
        return 2 * precision + _SINGLE * (4 + math.sqrt(self._floats)) if precision else SUM_ERROR

    def __call__(self, value: Any, what: str) -> Exact:
        value = getattr(value, "formula", value)
        if isinstance(value, Solved):
            value, slack, _ = value._as_yardstick()
            if slack:
                raise InputError(f"{what} is only bounded. Give one end of its interval.")
        if isinstance(value, str):
            return parse_number(value, self._parameters)
        if is_sympy(value) and value.is_Float and value == float(value):
            value = float(value)
        precision, value = precision_of(value), scalar_in(value)
        written = exact_number(value, what)
        if not (precision or isinstance(value, float)):
            return written
        number = float(value)
        self._floats, self._precision = self._floats + 1, max(self._precision, precision)
        self._are_singles = self._are_singles and abs(number) <= 1 and as_single(number) == number
        if precision > _SINGLE:  # So few digits cannot show what was meant.
            return Fraction(number)
        if (simple := read_single(number) if precision else self._read_float(number)) is None:
            self.rounding = max(self.rounding, Fraction(precision) or ROUNDING)
            return written
        if simple != written:
            self._readings[float(written) if precision else number] = simple
        return simple

    def bound(self, simulator: Callable[..., Any]) -> Callable[..., Any]:
        """Another simulator, with those of the first one's parameters that it takes and lacks."""
        return with_parameters(simulator, self._parameters)

    def notes(self) -> list[str]:
        pairs = [f"{value!r} as {short_text(exact)}" for value, exact in self._readings.items()]
        if len(pairs) > _READINGS_SHOWN:
            pairs[_READINGS_SHOWN:] = [f"and {len(pairs) - _READINGS_SHOWN:,} more"]
        return (
            [f"Floats in the exact answer are read as fractions: {', '.join(pairs)}."]
            if pairs
            else []
        )
