"""The rule for one simulator's mean against a multiple of another's, from above or from below."""

from __future__ import annotations

import math
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from exactprob.results.record import Verdict
from exactprob.stats.means import bernstein_evidence
from exactprob.stats.rule import (
    MOST_TRIALS,
    Bounds,
    Floats,
    Promise,
    Rule,
    Scatter,
    last_refuted,
    log_mean_exp,
    verdict_of,
)

_BETS = 0.9 * 0.5 ** np.arange(24)
_MARGIN = 2.0**-16
"""The bounds are widened by this share, so that rounding cannot refute a mean at one of them."""
_SPREAD_OF_CONSTANTS = 0.005
"""As a share of the bounds. It narrows a default to 1e-4 of them, as for an impossible event."""
_FARTHEST = 2.0**26
"""With a variance, an interval's end is sought within so many units of the estimate."""


class Spread(NamedTuple):
    """Some trials, by their mean and their variance about it."""

    trials: int = 0
    mean: float = 0.0
    variance: float = 0.0

    def plus(self, other: Spread) -> Spread:
        trials, step = self.trials + other.trials, other.mean - self.mean
        share = other.trials / trials
        variance = (1 - share) * (self.variance + share * step**2) + share * other.variance
        return Spread(trials, self.mean + share * step, variance)


class ExcessRule(Rule[tuple[Spread, Spread]]):
    """Tests that z = sign × (x - times × y) has a mean of at most 0.

    A block's sums are averaged over all ways to pair its x with its y.
    """

    fits_any_gap = True

    def __init__(
        self,
        promise: Promise,
        sign: int,
        times: Fraction,
        bounds: tuple[Fraction, Fraction] | None,
        variance: Fraction | None,
    ) -> None:
        """`bounds`, or else `variance`, holds for x and for y. With bounds, a summary is measured
        from the lower one."""
        super().__init__(promise)
        self.method = "Delyon's inequality" if bounds is None else "empirical Bernstein"
        self._sign, self._times = sign, float(times)
        self._slack, self._gap = float(promise.slack), float(promise.gap)
        self._variance = float((1 + times**2) * (variance or 0))
        self._unit = max(math.sqrt(self._variance), self._gap)
        self._origin, self._offset, self._ends = 0.0, 0.0, (-math.inf, math.inf)
        if bounds is not None:
            low, high = excess_within(bounds, sign, times)
            self._origin, self._offset = float(bounds[0]), float((1 - times) * bounds[0])
            self._unit, self._ends = float(high - low), (float(low), float(high))
        self._least_spread = _SPREAD_OF_CONSTANTS * float(bounds[1] - bounds[0]) if bounds else 0.0
        self._is_bounded = bounds is not None
        self._excess, self._sides = Spread(), (Spread(), Spread())

    def add(self, summary: tuple[Spread, Spread]) -> None:
        (x, y), times = summary, self._times
        mean = self._sign * (x.mean - times * y.mean + self._offset)
        block = Spread(min(x.trials, y.trials), mean, x.variance + times**2 * y.variance)
        self._excess = self._excess.plus(block)
        self._sides = self._sides[0].plus(x), self._sides[1].plus(y)
        self.trials = self._excess.trials

    def means(self) -> list[float]:
        """Of the two simulators."""
        return [self._origin + side.mean for side in self._sides]

    def state(self) -> tuple[Any, ...]:
        return self._excess

    def look(self) -> Verdict:
        against = self._evidence(self._excess, 1, np.array([self._slack])).item()
        disagrees = self.refutes(against, self.promise.to_disagree)
        return verdict_of(disagrees, self._rules_out(self._gap))

    def _rules_out(self, gap: float) -> bool:
        return self._evidence(self._excess, -1, np.array([-gap])).item() >= self.promise.to_agree

    def _evidence(self, seen: tuple[Any, ...], side: int, m: Floats) -> Floats:
        """Log evidence against a mean of side × z that is m or less."""
        n, mean, variance = (np.asarray(column, dtype=float) for column in seen)
        over, variance = (side * mean - m) / self._unit, variance / self._unit**2
        if self._is_bounded:
            room = (m - min(side * end for end in self._ends)) / self._unit + _MARGIN
            with np.errstate(all="ignore"):
                return bernstein_evidence(n, n * over, n * (variance + over**2), 0.0, room, _BETS)
        spread = variance + 2 * np.maximum(self._variance / self._unit**2, variance)
        u = np.minimum(over[..., None] * _BETS, 3)
        return log_mean_exp(n[..., None] * (u - u * u / 6 - spread[..., None] * _BETS**2 / 6))

    def _lower(self, states: list[tuple[Any, ...]], side: int, needed: float) -> Floats:
        """A bound on the mean of side × z at each of these looks."""
        seen = tuple(np.array(states, dtype=float).T)
        inner, end = side * seen[1], min(side * end for end in self._ends)
        outer = np.maximum(inner - _FARTHEST * self._unit, end)
        found = last_refuted(lambda m: self._evidence(seen, side, m) >= needed, outer, inner, 72)
        return np.where(found == outer, end, found)

    def bounds(self, states: list[tuple[Any, ...]], verdict: Verdict) -> Bounds:
        """Of x - times × y."""
        promise = self.promise
        needed = promise.to_agree if verdict is Verdict.AGREES else promise.to_disagree
        low, high = (side * self._lower(states, side, needed) for side in (1, -1))
        mean = np.array([state[1] for state in states])
        ordered = (mean, low, high) if self._sign > 0 else (-mean, -high, -low)
        return Bounds(*(column[:, None] + 0.0 for column in ordered))

    def ruled_out(self) -> float | None:
        gap = -self._lower([self._excess], -1, self.promise.to_agree).item()
        return gap if gap < self._ends[1] else None

    def scatter(self) -> Scatter:
        """The spread is the larger of the two simulators' own, which `times` cannot widen."""
        ours, theirs = (math.sqrt(side.variance) for side in self._sides)
        spread = max(ours, min(self._times, 1) * theirs) or self._least_spread
        miss, size = max(self._excess.mean - self._slack, 0), max(map(abs, self.means()))
        variance = self._excess.variance if self._is_bounded else self._variance
        return Scatter.of_one(spread, miss, size, variance, self._unit * self._is_bounded)

    def rules_out(self, tols: Floats) -> bool:
        return self._rules_out(self._slack + tols.item())

    def cost(self) -> float:
        """For two means at the edge of the claim."""
        variance, tol = max(self._excess.variance, self._variance), float(self.promise.tol)
        if self._is_bounded and not self.trials:
            variance = (1 + self._times**2) * (self._unit / (1 + self._times)) ** 2 / 4
        reach = self._ends[1] - self._gap if self._is_bounded else 0
        needed = 1.1 * (self.promise.to_agree + math.log(len(_BETS)))
        return min(needed * (2 * variance / tol + tol + reach) / tol, MOST_TRIALS)


def excess_within(
    bounds: tuple[Fraction, Fraction], sign: int, times: Fraction
) -> tuple[Fraction, Fraction]:
    """The least and the most that z can be."""
    low, high = sorted(sign * (x - times * y) for x, y in (bounds, bounds[::-1]))
    return low, high
