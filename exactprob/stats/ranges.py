"""The rule for a mean that lies in a range, when only the variance about that mean is bounded."""

from __future__ import annotations

import math
from fractions import Fraction
from typing import Any

import numpy as np

from exactprob.results.record import Verdict
from exactprob.stats.means import Setback, refutes_moment
from exactprob.stats.moments import Moments, pair_sums
from exactprob.stats.rule import (
    MOST_TRIALS,
    Bounds,
    Floats,
    Promise,
    Rule,
    Scatter,
    verdict_of,
    with_smaller,
)

_FIRST_ENTRY = np.zeros(1, dtype=int), np.zeros(1, dtype=int)


class VarianceWatch:
    """Tests that the first entry's variance is at most a given one, through pairs of trials."""

    def __init__(self, variance: float, promise: Promise) -> None:
        self._variance, self._needed = variance, promise.to_disagree
        self._waiting: Moments | None = None
        self._pairs, self._powers = 0, np.zeros((2, 1))

    def add(self, moments: Moments) -> None:
        self._waiting = moments.plus(self._waiting)

    def look(self) -> None:
        """The trials since the last look are paired among themselves."""
        if self._waiting is not None and self._waiting.trials > 1:
            pairs, powers = pair_sums(self._waiting, _FIRST_ENTRY, np.zeros(1))
            self._waiting = None
            self._pairs, self._powers = self._pairs + pairs, self._powers + powers

    def excess(self) -> float | None:
        """The variance that was seen, if it refutes the one given."""
        first, second = self._powers
        if self._pairs and refutes_moment(self._pairs, first, second, self._variance, self._needed):
            return float(first[0]) / self._pairs
        return None


class RangeRule(Rule[Moments]):
    """A confidence sequence from Delyon's inequality. It sees (outcome - origin) / unit."""

    method = "Delyon's inequality"
    fits_any_gap = True

    def __init__(
        self,
        limits: tuple[float, float],
        origin: Fraction,
        variance: Fraction,
        unit: Fraction,
        promise: Promise,
    ) -> None:
        """`limits` are in the rule's own units, and one of them may be infinite."""
        super().__init__(promise)
        self._limits, self._origin, self.unit = limits, float(origin), float(unit)
        self._variance = float(variance / unit**2)
        self._tol, self._slack = float(promise.tol / unit), float(promise.slack / unit)
        smallest = self._tol / (self._variance + self._tol**2)
        self._bets = smallest * 2.0 ** np.arange(max(0, math.ceil(-math.log2(smallest))) + 1)
        self._all_bets = with_smaller(self._bets)
        self._moments: Moments | None = None
        self._watch = VarianceWatch(self._variance, promise)
        self._ends = [-math.inf, math.inf]
        self._setback = Setback(self._variance + self._tol**2)

    def add(self, summary: Moments) -> None:
        self.trials += summary.trials
        self._moments = summary.plus(self._moments)
        self._watch.add(summary)

    def look(self) -> Verdict:
        self._watch.look()
        n, mean, spread = self.state()[:3]
        (low, high), slack, gap = self._limits, self._slack, self._slack + self._tol
        width = float(self._width(n, spread, self.promise.to_agree, self._bets))
        self._ends = [max(self._ends[0], mean - width), min(self._ends[1], mean + width)]
        beyond, bets = max(mean - (high + slack), low - slack - mean, 0), self._all_bets
        u = np.minimum(bets * beyond, 3)
        evidence = n * (u - u * u / 6 - self._penalty(spread, bets)).max() - math.log(len(bets))
        return verdict_of(
            self.refutes(evidence, self._to_disagree),
            self._ends[0] >= low - gap and self._ends[1] <= high + gap,
        )

    @property
    def _to_disagree(self) -> float:
        return self.promise.to_disagree + math.log(2)

    def _penalty(self, spread: Any, bets: Floats) -> Floats:
        """More than the variance only raises it, so a variance set too low adds no evidence."""
        return bets**2 * (spread + 2 * np.maximum(self._variance, spread)) / 6

    def _width(self, n: Any, spread: Any, needed: float, bets: Floats) -> Floats:
        """With u = bet × width, the evidence a trial is u - u²/6 - bet²(spread + 2V)/6."""
        n, spread = np.asarray(n)[..., None], np.asarray(spread)[..., None]
        level = (needed + math.log(len(bets))) / n + self._penalty(spread, bets)
        roots = 2 * level / (1 + np.sqrt(np.abs(1 - 2 * level / 3)))
        return (np.where(level <= 1.5, roots, np.inf) / bets).min(axis=-1)

    def state(self) -> tuple[Any, ...]:
        assert self._moments is not None
        n, _, table = self._moments
        spread = max(table[2, 0, 0, 0] / n - (table[1, 0, 0, 0] / n) ** 2, 0.0)
        return n, float(self._moments.mean[0]), float(spread), *self._ends

    def scatter(self) -> Scatter:
        (_, mean, spread), (low, high) = self.state()[:3], self._limits
        miss = max(low - mean, mean - high, self._slack) - self._slack
        size = abs(self._origin + self.unit * mean)
        seen, assumed = self.unit * math.sqrt(spread), self.unit**2 * self._variance
        return Scatter.of_one(seen, self.unit * miss, size, assumed, reach=0)

    def rules_out(self, tols: Floats) -> bool:
        (n, mean, spread), (low, high) = self.state()[:3], self._limits
        width = float(self._width(n, spread, self.promise.to_agree, self._all_bets))
        gap = self._slack + tols.item() / self.unit
        return mean - width >= low - gap and mean + width <= high + gap

    def bounds(self, states: list[tuple[Any, ...]], verdict: Verdict) -> Bounds:
        n, mean, spread, low, high = np.array(states, dtype=float).T[..., None]
        if verdict is not Verdict.AGREES:
            width = self._width(n, spread, self._to_disagree, self._all_bets)
            low, high = mean - width, mean + width
        return Bounds(*(self._origin + self.unit * y for y in (mean, low, high)))

    def ruled_out(self) -> float | None:
        pairs = zip(self._limits, self._ends, (-1, 1), strict=True)
        gap = max(sign * (end - limit) for limit, end, sign in pairs if math.isfinite(limit))
        return gap * self.unit if math.isfinite(gap) and not self.violated_assumption() else None

    def violated_assumption(self) -> str | None:
        if (seen := self._watch.excess()) is None:
            return None
        return (
            f"The outcomes' variance is {seen * self.unit**2:.4g}, more than the variance given, "
            f"{self._variance * self.unit**2:.4g}. Correct the simulator or the variance."
        )

    def cost(self) -> float:
        needed = self.promise.to_agree + math.log(len(self._bets))
        cost = min(2 * needed / self._bets[0] / self._tol, MOST_TRIALS)
        if not self.trials:
            return cost
        return self._setback.added_to(cost, self.trials, self.trials * self.state()[2], 1)
