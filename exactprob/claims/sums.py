"""The tally and the bounded rule that a mean and a vector of means share."""

from __future__ import annotations

import math
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np

from exactprob.claims.counting import as_list, as_numbers, refuse
from exactprob.claims.terms import Terms, one_percent_of_root
from exactprob.core.numerals import decimal_text, short_text
from exactprob.core.outcomes import bounds_text, number_in, read_outcome
from exactprob.core.tally import Locate, Outcomes
from exactprob.errors import InputError
from exactprob.stats.means import BoundedMeanRule, Sums
from exactprob.stats.rule import Floats, Promise

_EXACT_IN_FLOAT = 2**53


@dataclass(frozen=True)
class SumTally:
    """Sums of powers of (outcome - mean) / unit, centred first so that no precision is lost."""

    means: tuple[Fraction, ...]
    unit: Fraction
    bounds: tuple[Fraction, Fraction] | None
    vector: bool

    def __call__(self, outcomes: Outcomes, locate: Locate, counts: Any = None) -> Sums:
        y = self._quickly(outcomes)
        if y is None:
            y = np.array([self._exactly(x, i, locate) for i, x in enumerate(as_list(outcomes))])
        with np.errstate(over="ignore", invalid="ignore"):
            weighted = y if counts is None else y * counts[:, None]
            powers = [np.einsum("ij->j", weighted), np.einsum("ij,ij->j", weighted, y)]
            if self.bounds is None:
                powers.append(np.einsum("ij,ij->j", weighted * y, y * y))
        if not np.isfinite(powers[1]).all():
            index = int(np.abs(y).max(axis=1).argmax())
            refuse(locate, index, as_list(outcomes)[index], "its square overflows. Rescale it.")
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
        array = as_numbers(outcomes)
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

    def _exactly(self, outcome: Any, index: int, locate: Locate) -> list[float]:
        entries = read_outcome(outcome) if self.vector else (outcome,)
        if not isinstance(entries, tuple) or len(entries) != len(self.means):
            refuse(
                locate,
                index,
                outcome,
                f"exact has {len(self.means)} entries. Return a tuple of as many.",
            )
        centred = []
        for entry, mean in zip(entries, self.means, strict=True):
            number = number_in(entry)
            if number is None:
                refuse(locate, index, outcome, "a mean needs a finite number from every trial.")
            if self.bounds:
                if isinstance(entry, float) and abs(entry) < _EXACT_IN_FLOAT:
                    number = next((end for end in self.bounds if float(end) == entry), number)
                if not self.bounds[0] <= number <= self.bounds[1]:
                    refuse(locate, index, outcome, bounds_text(self.bounds))
            y = (number - mean) / self.unit
            centred.append(float(y) if abs(y) < 1e200 else math.inf)
        return centred


def bounded(means: list[Fraction], terms: Terms, vector: bool) -> tuple[BoundedMeanRule, SumTally]:
    low, high = terms.read_bounds()
    if low == high:
        high += 1  # A constant needs room to be wrong in. Any other outcome then disagrees at once.
    bounds = low, high
    for mean in means:
        if not low <= mean <= high:
            raise InputError(
                f"The exact mean {short_text(mean)} is outside the bounds {terms.bounds}. "
                "The bounds must hold every possible outcome."
            )
    variance = terms.read_variance()
    default = one_percent_of_root(variance) if variance else (high - low) / 200
    promise = terms.promise(
        default, min((abs(mean) for mean in means if mean), default=Fraction(0))
    )
    if promise.gap > max(max(means) - low, high - min(means)):
        raise InputError(
            f"No mean within the bounds is {decimal_text(promise.gap, 3)} from the exact value, "
            "so every simulator would agree. Give a smaller tol."
        )
    refuse_too_fine(promise, high - low)
    rule = BoundedMeanRule(means, bounds, promise)
    return rule, SumTally(tuple(means), high - low, bounds, vector)


def refuse_too_fine(promise: Promise, unit: Fraction) -> None:
    if promise.tol * 10**30 < unit:
        raise InputError("tol is below 1e-30 of the outcomes' spread. No run could settle that.")


def loose_bounds_warnings(rule: BoundedMeanRule, terms: Terms) -> list[str]:
    """The default tolerance takes half the range for a standard deviation that may be far less."""
    is_default = terms.tol is None and terms.rel_tol is None
    if not (is_default and 1e-6 < rule.spread() / rule.promise.tol < 5):
        return []
    return [
        f"The default tolerance {float(rule.promise.tol):g} comes from the bounds, and is wide "
        f"for outcomes whose standard deviation is {rule.spread():.2g}. Give a smaller tol."
    ]
