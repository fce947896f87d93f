"""The default tolerance of a claim about means within bounds, from a pilot."""

from __future__ import annotations

from dataclasses import replace
from fractions import Fraction
from itertools import zip_longest
from typing import Any

import numpy as np

from exactprob.claims.base import Claim
from exactprob.claims.terms import Terms, one_percent_of_root
from exactprob.core.arguments import rational
from exactprob.core.expected import Expected
from exactprob.stats.rule import Floats

_PILOT = 1024
_FINEST = Fraction(1, 10**12)


class ClaimOfMeans(Claim):
    """Bounds may be far looser than the outcomes, so a pilot chooses the default."""

    @classmethod
    def pilot_trials(cls, expected: Any, terms: Terms) -> int:
        if terms.is_default and terms.variance is None and terms.bounds is not None:
            return _PILOT
        return super().pilot_trials(expected, terms)

    @classmethod
    def after_pilot(
        cls, expected: Any, terms: Terms, pilots: list[list[Any]]
    ) -> tuple[Expected, Terms]:
        if terms.estimates_variance:
            return super().after_pilot(expected, terms, pilots)
        samples = [outcomes for outcomes in pilots if outcomes]
        with np.errstate(all="ignore"):
            seen = np.array([cls.deviations_in(expected, x).var(axis=0) for x in samples]).ravel()
        # One jackpot in a pilot can show far more spread than a correct simulator could have.
        caps = [_most_variance(*means, terms) for means in cls.claimed_ranges(expected)]
        variances = [
            Fraction(min(variance, cap))
            for variance, cap in zip_longest(seen.tolist(), caps, fillvalue=np.inf)
            if 0 < variance < np.inf
        ]
        if samples and not seen.any():
            pairs = cls.claimed_and_usual(expected, cls.spread_of(expected, samples[0][:1])[0])
            variances = [_variance_if_rare(*pair, terms) for pair in pairs]
        if not (variances := list(filter(None, variances))):
            return expected, terms
        tol, (low, high) = one_percent_of_root(max(variances)), terms.read_bounds()
        return expected, replace(terms, pilot_tol=max(tol, (high - low) * _FINEST))

    @classmethod
    def claimed_ranges(cls, expected: Any) -> list[tuple[Any, Any]]:
        """The least and the greatest mean that is claimed for each entry. None is no limit."""
        return []

    @classmethod
    def claimed_and_usual(cls, expected: Any, usual: Floats) -> list[tuple[Any, float]]:
        """Each mean or limit that is claimed, with what all of a pilot gave for it."""
        return []


def _most_variance(least: Any, greatest: Any, terms: Terms) -> Fraction:
    """That of outcomes at the two bounds, with a mean as claimed (Bhatia and Davis, 2000)."""
    low, high = terms.read_bounds()
    mean = (low + high) / 2
    if least is not None:
        mean = max(mean, rational(least, "exact") - terms.read_slack())
    if greatest is not None:
        mean = min(mean, rational(greatest, "exact") + terms.read_slack())
    return max((mean - low) * (high - mean), ((high - low) * _FINEST) ** 2)


def _variance_if_rare(claimed: Any, usual: float, terms: Terms) -> Fraction:
    """That of a lottery with this mean, whose one other outcome is at a bound."""
    (low, high), mean = terms.read_bounds(), rational(claimed, "exact")
    gap = mean - Fraction(usual)
    if abs(gap) <= terms.read_slack() + abs(mean) / 10**12:
        return Fraction(0)
    return max(gap * ((high if gap > 0 else low) - mean), Fraction(0))
