"""The default tolerance of a claim about means, which must be small beside the outcomes' spread."""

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
from exactprob.results.record import Verdict
from exactprob.stats.means import BoundedMeanRule, VarianceMeanRule
from exactprob.stats.ranges import RangeRule
from exactprob.stats.rule import MOST_TRIALS, Floats

_PILOT = 1024
_FINEST = Fraction(1, 10**12)
_TOO_COSTLY, _TOO_COSTLY_AFTER = 1e9, 2**20


class ClaimOfMeans(Claim):
    """Bounds or a variance may be far looser than the outcomes, and so may a default from them."""

    def __init__(self, expected: Any, terms: Terms, one_look: bool) -> None:
        super().__init__(expected, terms, one_look)
        self._is_default = terms.tol is None and terms.rel_tol is None
        self._is_withheld = False

    @classmethod
    def pilot_trials(cls, expected: Any, terms: Terms, is_limited: bool) -> int:
        is_default = terms.tol is None and terms.rel_tol is None and terms.variance is None
        if is_default and terms.bounds is not None and not is_limited:
            return _PILOT
        return super().pilot_trials(expected, terms, is_limited)

    @classmethod
    def after_pilot(
        cls, expected: Any, terms: Terms, pilots: list[list[Any]]
    ) -> tuple[Expected, Terms]:
        if terms.estimates_variance:
            return super().after_pilot(expected, terms, pilots)
        samples = [cls.spread_of(expected, outcomes) for outcomes in pilots if outcomes]
        with np.errstate(all="ignore"):
            seen = np.array([(rows - rows[0]).var(axis=0) for rows in samples]).ravel()
        # One jackpot in a pilot can show far more spread than a correct simulator could have.
        caps = [_most_variance(*means, terms) for means in cls.claimed_ranges(expected)]
        variances = [
            Fraction(min(variance, cap))
            for variance, cap in zip_longest(seen.tolist(), caps, fillvalue=np.inf)
            if 0 < variance < np.inf
        ]
        if samples and not seen.any():
            pairs = cls.claimed_and_usual(expected, samples[0][0])
            variances = [_variance_if_rare(*pair, terms) for pair in pairs]
        if not (variances := list(filter(None, variances))):
            return expected, terms
        # One tolerance serves all the entries of a vector, so the steadiest has a say.
        tol = min(one_percent_of_root(max(variances)), 10 * one_percent_of_root(min(variances)))
        low, high = terms.read_bounds()
        return expected, replace(terms, pilot_tol=max(tol, (high - low) * _FINEST))

    @classmethod
    def claimed_ranges(cls, expected: Any) -> list[tuple[Any, Any]]:
        """The least and the greatest mean that is claimed for each entry. None is no limit."""
        return []

    @classmethod
    def claimed_and_usual(cls, expected: Any, usual: Floats) -> list[tuple[Any, float]]:
        """Each mean or limit that is claimed, with what all of a pilot gave for it."""
        return []

    def look(self) -> Verdict:
        verdict = super().look()
        self._is_withheld = verdict is Verdict.AGREES and bool(self._too_steady().any())
        return Verdict.INCONCLUSIVE if self._is_withheld else verdict

    def violated_assumption(self) -> str | None:
        if not self._is_withheld:
            return super().violated_assumption()
        spread = self._seen()[1][self._too_steady()].min()
        return (
            f"The default tolerance {float(self.promise.tol):g} is wider than the outcomes' "
            f"standard deviation, {spread:.2g}, so agreement would mean little. Give a tol."
        )

    def cost(self) -> float:
        if not self._is_withheld:
            return super().cost()
        # If the claim is true, then what is missing from the mean lies in outcomes yet to be seen.
        assert isinstance(self.rule, BoundedMeanRule | VarianceMeanRule | RangeRule)
        missing = float(self._misses()[self._too_steady()].max()) / self.rule.unit
        chance = missing if isinstance(self.rule, BoundedMeanRule) else missing**2
        return max(super().cost(), min(3 / chance, MOST_TRIALS) if chance else 0)

    def reason_to_stop(self) -> str | None:
        is_sampled = self._is_default and self.rule.trials >= _TOO_COSTLY_AFTER
        if not is_sampled or self.cost() < _TOO_COSTLY or not len(spreads := self._seen()[1]):
            return None
        return (
            "Stopped, since the default tolerance would take over 1e9 trials for outcomes whose "
            f"standard deviation is {spreads.max():.2g}. Give tighter bounds or a tighter "
            "variance, or give a tol."
        )

    def _seen(self) -> tuple[Floats, Floats]:
        """Each entry's mean and standard deviation. A rule for a probability shows none."""
        if isinstance(self.rule, BoundedMeanRule | VarianceMeanRule | RangeRule):
            return self.rule.seen()
        return np.zeros(0), np.zeros(0)

    def _misses(self) -> Floats:
        """How far each entry's mean is from what is claimed."""
        low, high = self.limits or (self.targets, self.targets)
        means = self._seen()[0]
        return np.maximum(np.abs(means - np.clip(means, low, high)) - float(self.promise.slack), 0)

    def _too_steady(self) -> Any:
        """Which entries vary by less than a default. One that is always as claimed is excused."""
        (means, spreads), tol = self._seen(), float(self.promise.tol)
        if not (self._is_default and len(means)):
            return np.zeros(len(means), dtype=bool)
        is_exact = (spreads == 0) & (self._misses() <= 1e-12 * (np.abs(means) + tol))
        return (spreads < tol) & ~is_exact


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
