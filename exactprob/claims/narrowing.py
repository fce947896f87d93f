"""Holds a default tolerance to 2% of the spread that the trials show.

A default comes from what is claimed or assumed: bounds, a variance, a value. Any of them may be far
wider than the outcomes, and agreement would then mean little.
"""

from __future__ import annotations

from fractions import Fraction
from typing import Any

import numpy as np

from exactprob.claims.terms import one_percent_of_root
from exactprob.stats.rule import MOST_TRIALS, Rule, Scatter

_SHARE, _UNSEEN = 0.02, 0.005
_ROUNDED_DOWN = 0.99
"""The tolerance that a result names has three digits, and is never under the one that was met."""
NOISE = 1e-14
"""A float's rounding may move an outcome by this share of it."""


class Narrowing:
    """Each entry's tolerance, at one look."""

    def __init__(self, rule: Rule[Any], scatter: Scatter, factor: float) -> None:
        """A suite's factor on the defaults multiplies the 2% too."""
        self._factor = factor
        self._rule, self._scatter, self._default = rule, scatter, rule.promise.tol
        default = float(self._default)
        noise = NOISE * (scatter.sizes + default)
        self._spreads = np.where(scatter.spreads > noise, factor * scatter.spreads, 0.0)
        # An entry that is always just what was claimed has no spread to be measured by.
        is_exact = (self._spreads == 0) & (scatter.misses <= noise)
        # Within bounds it may still be a lottery, so it is held to 1e-4 of their width.
        self._spreads = np.where(is_exact, factor * _UNSEEN * scatter.reach, self._spreads)
        self._is_exact = is_exact
        self._is_narrowed = (_SHARE * self._spreads < default) & ~(is_exact & (self._spreads == 0))
        self._tols = np.where(self._is_narrowed, _ROUNDED_DOWN * _SHARE * self._spreads, default)

    @classmethod
    def of(cls, rule: Rule[Any], factor: float) -> Narrowing | None:
        """None where the default is narrow enough."""
        scatter = rule.scatter() if rule.trials else None
        narrowing = scatter and cls(rule, scatter, factor)
        return narrowing if narrowing and narrowing._is_narrowed.any() else None

    @property
    def can_be_met(self) -> bool:
        return bool(self._tols.all())

    def is_met(self) -> bool:
        return self.can_be_met and self._rule.rules_out(self._tols)

    @property
    def tol(self) -> Fraction:
        """The widest of any entry."""
        if not (self._is_narrowed.all() and self.can_be_met):
            return self._default
        return _tol_for(self._spreads.max()) or self._default

    def cost(self) -> float:
        scatter, needed = self._scatter, 1.3 * self._rule.promise.to_agree
        with np.errstate(all="ignore"):
            costs = needed * (2 * scatter.variances / self._tols + scatter.reach) / self._tols
            # If the claim is true, what a constant lacks lies in outcomes that are yet to be seen.
            misses = scatter.misses
            waits = 3 * (scatter.reach / misses if scatter.reach else scatter.variances / misses**2)
        costs = np.where(self._tols > 0, costs, waits)[self._is_narrowed]
        return min(float(costs.max()), MOST_TRIALS)

    def note(self, agrees: bool) -> str | None:
        least = self._spreads[self._is_narrowed].min()
        if agrees and self._is_narrowed.all() and len(self._tols) == 1:
            return None
        if agrees:
            return f"Steadier entries were held to less, down to {float(_tol_for(least)):g}."
        wide = f"The default tolerance {float(self._default):g} is wider than"
        if not self.can_be_met:
            return (
                f"{wide} the gap of an outcome that never varied, so it would mean little. {_GIVE}"
            )
        limit = f"{2 * self._factor:g}% of the spread that the trials show"
        if self._is_exact[self._is_narrowed].all():
            limit = "a rare outcome within the bounds may need, as the trials never varied"
        return f"{wide} {limit}, so {float(_tol_for(least)):g} was asked for instead. {_GIVE}"


_GIVE = "Give a tol to choose your own."


def _tol_for(spread: float) -> Fraction:
    return one_percent_of_root((2 * Fraction(spread)) ** 2)
