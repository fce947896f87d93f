"""The tallies and the rules that claims about means share."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np

from exactprob.claims.tallying.centring import Centring
from exactprob.claims.tallying.counting import as_list, refuse
from exactprob.claims.terms import Terms, one_percent_of_root
from exactprob.core.fields.entry_order import EntryOrder
from exactprob.core.numerals import decimal_text, short_text
from exactprob.core.tally import Locate, Outcomes
from exactprob.errors import InputError
from exactprob.stats.means import BoundedMeanRule, Sums, VarianceMeanRule
from exactprob.stats.moments import Moments
from exactprob.stats.rule import Promise

_FAR = 1e12
"""Further than so many units from its origin, an outcome's spread is lost in rounding."""


@dataclass(frozen=True)
class SumTally:
    """Sums of powers of (outcome - mean) / unit."""

    centring: Centring

    def __call__(self, outcomes: Outcomes, locate: Locate, counts: Any = None) -> Sums:
        quick = self.centring.power_sums(outcomes) if counts is None else None
        if quick is not None and np.isfinite(quick).all():
            return Sums(len(outcomes), quick if self.centring.bounds is None else quick[:2])
        y = self.centring(outcomes, locate)
        with np.errstate(over="ignore", invalid="ignore"):
            weighted = y if counts is None else y * counts[:, None]
            powers = [np.einsum("ij->j", weighted), np.einsum("ij,ij->j", weighted, y)]
            if self.centring.bounds is None:
                powers.append(np.einsum("ij,ij->j", weighted * y, y * y))
        if not np.isfinite(powers[1]).all():
            index = int(np.abs(y).max(axis=1).argmax())
            refuse(locate, index, as_list(outcomes)[index], "its square overflows. Rescale it.")
        return Sums(len(y) if counts is None else int(counts.sum()), np.array(powers))

    def merge(self, first: Sums, second: Sums) -> Sums:
        return Sums(first.trials + second.trials, first.powers + second.powers)


@dataclass(frozen=True)
class MomentTally:
    """For rules that pair trials, or that need the spread about the outcomes' own mean."""

    centring: Centring
    degree: int

    def __call__(self, outcomes: Outcomes, locate: Locate, counts: Any = None) -> Moments:
        y = self.centring(outcomes, locate)
        if not np.abs(y).max() < _FAR:
            index = int(np.abs(y).max(axis=1).argmax())
            reason = "that is over 1e12 times the spread that is claimed. Shift it, or rescale it."
            refuse(locate, index, as_list(outcomes)[index], reason)
        return Moments.of(y, counts, self.degree)

    def merge(self, first: Moments, second: Moments) -> Moments:
        return first.plus(second)


def with_variance(
    means: list[Fraction], terms: Terms, order: EntryOrder | None
) -> tuple[VarianceMeanRule, SumTally]:
    variance = terms.read_variance()
    assert variance is not None
    promise = terms.promise(one_percent_of_root(variance), smallest(means))
    unit = unit_for(variance, promise)
    tally = SumTally(Centring(tuple(means), unit, None, order))
    return VarianceMeanRule(means, variance, unit, promise, terms.pilot_variances), tally


def unit_for(variance: Fraction, promise: Promise) -> Fraction:
    """About a standard deviation, in which sums are kept."""
    refuse_too_fine(promise, unit := max(100 * one_percent_of_root(variance), promise.gap))
    return unit


def smallest(values: Iterable[Fraction]) -> Fraction:
    """What `rel_tol` is a share of."""
    return min((abs(value) for value in values if value), default=Fraction(0))


def variance_assumption(what: str, variance: Any) -> str:
    return (
        f"{what} is at most {decimal_text(variance)}. "
        "No test can exclude a huge outcome that is rare enough."
    )


def bounds_assumption(pairs: Sequence[tuple[Fraction, Fraction]]) -> str:
    low, high = map(short_text, pairs[0])
    where = f"between {low} and {high}" if len(set(pairs)) == 1 else "within its bounds"
    return (
        f"Every possible outcome lies {where}. "
        "Those seen do, but no test can exclude one that is rare enough."
    )


def bounded(
    means: list[Fraction], terms: Terms, order: EntryOrder | None
) -> tuple[BoundedMeanRule, SumTally]:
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
    promise = terms.promise(terms.default_within(high - low), smallest(means))
    if promise.gap > max(max(means) - low, high - min(means)):
        raise InputError(
            f"No mean within the bounds is {decimal_text(promise.gap, 3)} from the exact value, "
            "so every simulator would agree. Give a smaller tol."
        )
    refuse_too_fine(promise, high - low)
    rule = BoundedMeanRule(means, bounds, promise)
    return rule, SumTally(Centring(tuple(means), high - low, (bounds,) * len(means), order))


def refuse_too_fine(promise: Promise, unit: Fraction) -> None:
    if promise.tol * 10**30 < unit:
        raise InputError("tol is below 1e-30 of the outcomes' spread. No run could settle that.")
