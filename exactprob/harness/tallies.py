"""Checks each outcome, and reduces outcomes to the sums or counts that a rule takes.

Nothing is clipped or dropped: an outcome that does not fit the claim is an error.
"""

from __future__ import annotations

import math
import numbers
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from functools import cached_property
from typing import Any, NamedTuple, NoReturn

import numpy as np

from exactprob.errors import InputError, SimulatorError
from exactprob.numerals import is_sympy, short_text
from exactprob.sampling.job import Blame
from exactprob.sampling.sources import Outcomes, frozen
from exactprob.stats.distances import Integers
from exactprob.stats.means import Sums
from exactprob.stats.probability import Successes
from exactprob.stats.rule import Floats

_EXACT_IN_FLOAT = 2**53


class SuccessTally:
    def __call__(self, outcomes: Outcomes, blame: Blame, counts: Any = None) -> Successes:
        flags = _flags(outcomes)
        if flags is None:
            flags = np.array([self._flag(x, i, blame) for i, x in enumerate(_listed(outcomes))])
        if counts is None:
            return Successes(len(flags), int(np.count_nonzero(flags)))
        return Successes(int(counts.sum()), int(counts[flags != 0].sum()))

    def merge(self, first: Successes, second: Successes) -> Successes:
        return Successes(first.trials + second.trials, first.successes + second.successes)

    @staticmethod
    def _flag(outcome: Any, index: int, blame: Blame) -> bool:
        number = _number(outcome)
        if number not in (0, 1):
            hint = "To check a mean, pass bounds=(low, high) or variance=..."
            if number is None:
                hint = "Return one of them on every path, or give a mapping to check a whole law."
            _refuse(blame, index, outcome, f"a probability needs True or False.\n{hint}")
        return number == 1


@dataclass(frozen=True)
class SumTally:
    """Sums of powers of (outcome - mean) / unit, centred first so that no precision is lost."""

    means: tuple[Fraction, ...]
    unit: Fraction
    bounds: tuple[Fraction, Fraction] | None
    vector: bool

    def __call__(self, outcomes: Outcomes, blame: Blame, counts: Any = None) -> Sums:
        y = self._quickly(outcomes)
        if y is None:
            y = np.array([self._exactly(x, i, blame) for i, x in enumerate(_listed(outcomes))])
        with np.errstate(over="ignore", invalid="ignore"):
            weighted = y if counts is None else y * counts[:, None]
            powers = [np.einsum("ij->j", weighted), np.einsum("ij,ij->j", weighted, y)]
            if self.bounds is None:
                powers.append(np.einsum("ij,ij->j", weighted * y, y * y))
        if not np.isfinite(powers[1]).all():
            index = int(np.abs(y).max(axis=1).argmax())
            _refuse(blame, index, _listed(outcomes)[index], "its square overflows. Rescale it.")
        return Sums(len(y) if counts is None else int(counts.sum()), np.array(powers))

    def merge(self, first: Sums, second: Sums) -> Sums:
        return Sums(first.trials + second.trials, first.powers + second.powers)

    @cached_property
    def _centre(self) -> tuple[Floats, Floats | None]:
        """The means as floats, and what that rounding left over, where it matters."""
        near = [float(mean) for mean in self.means]
        # An outcome that equals a bound as a float is at that bound, with nothing left over.
        left = [
            0.0 if mean in (self.bounds or ()) else float(mean - Fraction(x))
            for mean, x in zip(self.means, near, strict=True)
        ]
        matters = max(map(abs, left)) > self.unit * 1e-15
        return np.array(near), np.array(left) if matters else None

    @cached_property
    def _floats(self) -> tuple[float, float, float]:
        low, high = self.bounds or (-math.inf, math.inf)
        return float(low), float(high), float(1 / self.unit)

    def _quickly(self, outcomes: Outcomes) -> Floats | None:
        """None unless floats hold every outcome exactly, and all is well."""
        array = _numeric(outcomes)
        if array is None or array.shape[1:] != ((len(self.means),) if self.vector else ()):
            return None
        low, high, scale = self._floats
        least, most = float(array.min()), float(array.max())
        if not (low <= least and most <= high and max(-least, most) < _EXACT_IN_FLOAT):
            return None
        near, left = self._centre
        y = np.subtract(array.reshape(len(array), -1), near, dtype=np.float64)
        if left is not None:
            y -= left
        if scale != 1:
            y *= scale
        return y

    def _exactly(self, outcome: Any, index: int, blame: Blame) -> list[float]:
        entries = frozen(outcome) if self.vector else (outcome,)
        if not isinstance(entries, tuple) or len(entries) != len(self.means):
            _refuse(
                blame,
                index,
                outcome,
                f"exact has {len(self.means)} entries. Return a tuple of as many.",
            )
        centred = []
        for entry, mean in zip(entries, self.means, strict=True):
            number = _number(entry)
            if number is None:
                _refuse(blame, index, outcome, "a mean needs a finite number from every trial.")
            if self.bounds:
                if isinstance(entry, float) and abs(entry) < _EXACT_IN_FLOAT:
                    number = next((end for end in self.bounds if float(end) == entry), number)
                if not self.bounds[0] <= number <= self.bounds[1]:
                    low, high = map(_bound_text, self.bounds)
                    reason = f"the bounds are ({low}, {high}). Correct the outcome or the bounds."
                    _refuse(blame, index, outcome, reason)
            y = (number - mean) / self.unit
            centred.append(float(y) if abs(y) < 1e200 else math.inf)
        return centred


class CellTally:
    """Counts of F(outcome) in equal cells, each closed on the left."""

    def __init__(self, cdf: Callable[[Floats], Floats], cells: int) -> None:
        self._cdf, self._cells = cdf, cells

    def __call__(self, outcomes: Outcomes, blame: Blame, counts: Any = None) -> Integers:
        array = _numeric(outcomes)
        if array is None or array.ndim != 1 or not np.isfinite(array).all():
            array = np.array([self._point(x, i, blame) for i, x in enumerate(_listed(outcomes))])
        levels = np.asarray(self._cdf(array.astype(np.float64)))
        valid = (levels >= -1e-9) & (levels <= 1 + 1e-9)
        if not valid.all():
            index = int(valid.argmin())
            raise InputError(f"The CDF is {levels[index]} at {array[index]}. Check its parameters.")
        cells = np.minimum((levels * self._cells).astype(np.int64), self._cells - 1)
        return np.bincount(cells, counts, self._cells).astype(np.int64, copy=False)

    def merge(self, first: Integers, second: Integers) -> Integers:
        return first + second

    @staticmethod
    def _point(outcome: Any, index: int, blame: Blame) -> float:
        number = _number(outcome)
        if number is None or abs(number) > 1e308:
            _refuse(blame, index, outcome, "a CDF needs a finite number from every trial.")
        return float(number)


class Seen(NamedTuple):
    listed: Counter[int]
    """Counts by position in the law."""
    others: Counter[Any]
    first_other: dict[Any, str]
    """Where the first few outcomes that are not listed came from."""


class OutcomeTally:
    """Counts each outcome. With `positions`, those of a law are named by their place in it."""

    def __init__(self, positions: dict[Any, int]) -> None:
        self._positions = positions

    def __call__(self, outcomes: Outcomes, blame: Blame, counts: Any = None) -> Seen:
        seen = Seen(Counter(), Counter(), {})
        for outcome, count in _count(outcomes, blame, counts).items():
            if (position := self._positions.get(outcome)) is not None:
                seen.listed[position] += count
                continue
            if _is_missing(outcome):
                index = _index(outcomes, outcome)
                _refuse(blame, index, outcome, "that is no outcome. Give every trial a value.")
            seen.others[outcome] += count
            if self._positions and len(seen.first_other) < 3:
                seen.first_other[outcome] = blame(_index(outcomes, outcome), outcome)
        return seen

    def merge(self, first: Seen, second: Seen) -> Seen:
        first.listed.update(second.listed)
        first.others.update(second.others)
        for outcome, where in second.first_other.items():
            if len(first.first_other) < 10:
                first.first_other.setdefault(outcome, where)
        return first


def _count(outcomes: Outcomes, blame: Blame, counts: Any) -> dict[Any, int]:
    if counts is None and isinstance(outcomes, np.ndarray):
        if (quick := _count_array(outcomes)) is not None:
            return quick
        outcomes = outcomes.tolist()
    totals: Counter[Any] = Counter()
    if counts is None:
        try:
            totals.update(outcomes)
            return {_plain(outcome): count for outcome, count in totals.items()}
        except TypeError:
            totals.clear()
    for index, outcome in enumerate(_listed(outcomes)):
        try:
            totals[_plain(frozen(outcome))] += 1 if counts is None else int(counts[index])
        except TypeError:
            _refuse(blame, index, outcome, "a law needs numbers, strings or tuples of them.")
    return totals


def _count_array(array: Any) -> dict[Any, int] | None:
    if array.ndim == 1 and array.dtype.kind == "i":
        least = int(array.min())
        if int(array.max()) - least < 2**16:
            totals = np.bincount(array.astype(np.int64, copy=False) - least if least else array)
            (present,) = totals.nonzero()
            return dict(zip((present + least).tolist(), totals[present].tolist(), strict=True))
    if array.ndim == 1 and array.dtype.kind in "biufUS":
        values, totals = np.unique(array, return_counts=True)
        return dict(zip(values.tolist(), totals.tolist(), strict=True))
    if array.ndim == 2 and array.dtype.kind in "biufUS" and array.shape[1]:
        return Counter(zip(*array.T.tolist(), strict=True))
    return None


def _plain(outcome: Any) -> Any:
    """NumPy's scalars as Python's, so that they print and compare as people expect."""
    if type(outcome) is tuple:
        return tuple(map(_plain, outcome))
    return outcome.item() if isinstance(outcome, np.generic) else outcome


def _index(outcomes: Outcomes, outcome: Any) -> int:
    text = repr(outcome)
    return next((i for i, x in enumerate(_listed(outcomes)) if repr(_plain(frozen(x))) == text), 0)


def _is_missing(outcome: Any, inside: bool = False) -> bool:
    if isinstance(outcome, tuple):
        return any(_is_missing(item, True) for item in outcome)
    if isinstance(outcome, float | Decimal):
        return not math.isfinite(outcome)
    return outcome is None and not inside


def _flags(outcomes: Outcomes) -> Any:
    """The outcomes as an array of 0 and 1, or None if they need a closer look."""
    if isinstance(outcomes, list):
        try:
            flags = np.frombuffer(bytes(outcomes), dtype=np.uint8)
            return flags if flags.max() <= 1 else None
        except (TypeError, ValueError):
            pass
    array = _numeric(outcomes)
    if array is None or array.ndim != 1:
        return None
    return array if array.dtype == bool or ((array == 0) | (array == 1)).all() else None


def _numeric(outcomes: Outcomes) -> Any:
    try:
        array = np.asarray(outcomes)
    except ValueError:
        return None
    return array if array.dtype.kind in "biuf" and array.dtype.itemsize <= 8 else None


def _number(outcome: Any) -> Fraction | None:
    """The exact value of a finite number, or None for anything else."""
    if isinstance(outcome, np.generic | np.ndarray) and outcome.ndim == 0:
        outcome = outcome.item()
    if isinstance(outcome, numbers.Rational):
        return Fraction(int(outcome.numerator), int(outcome.denominator))
    if is_sympy(outcome) and outcome.is_number and outcome.is_real:
        outcome = float(outcome)
    if isinstance(outcome, float | Decimal | np.floating) and math.isfinite(outcome):
        return Fraction(*outcome.as_integer_ratio())
    return None


def _listed(outcomes: Outcomes) -> list[Any]:
    return outcomes.tolist() if isinstance(outcomes, np.ndarray) else outcomes


def _bound_text(bound: Fraction) -> str:
    return repr(float(bound)) if bound.denominator > 1 else short_text(bound)


def _refuse(blame: Blame, index: int, outcome: Any, reason: str) -> NoReturn:
    raise SimulatorError(f"{blame(index, _plain(outcome))}, but {reason}")
