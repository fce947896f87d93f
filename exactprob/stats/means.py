"""Rules for means. They see y = (outcome - exact) / unit, so the exact value is 0 throughout."""

from __future__ import annotations

import math
from abc import abstractmethod
from collections.abc import Sequence
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from exactprob.results.record import Verdict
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
    with_smaller,
)

_SIGNS = np.array([1.0, -1.0])[:, None]
"""Each test is written for one side. The other side is the same test on -y."""
_ROUNDING = 1e-13
_PERSISTENT = 12


class Setback:
    """How far huge outcomes have set a run back. A correct lottery needs that much longer."""

    def __init__(self, moment: float) -> None:
        self._moment = moment
        self._trials, self._squares, self._in_a_row = 0, 0.0, 0

    def added_to(self, cost: float, trials: int, squares: float, share: float) -> float:
        """Each surplus square costs a `share` of its size in trials.

        None is counted once they have come so steadily that the variance must be wrong.
        """
        if trials >= 1.2 * self._trials and self._in_a_row < _PERSISTENT:
            is_over = squares - self._squares > 2 * (trials - self._trials) * self._moment
            self._in_a_row = self._in_a_row + 1 if is_over else 0
            self._trials, self._squares = trials, squares
        if trials < cost or self._in_a_row >= _PERSISTENT:
            return cost
        return min(cost + share * max(squares / self._moment - trials, 0), MOST_TRIALS)


class Sums(NamedTuple):
    trials: int
    powers: Floats
    """Σy, Σy² and, for the rule with a variance, Σy⁴: one row each, one column an entry."""


class _MeanRule(Rule[Sums]):
    def __init__(self, means: Sequence[Fraction], unit: Fraction, promise: Promise) -> None:
        super().__init__(promise)
        self.means = np.array([float(mean) for mean in means])
        self.unit = float(unit)
        self._tol = float(promise.tol / unit)
        self._slack = float(promise.slack / unit)
        self._gap = float(promise.gap / unit)
        self._powers: Any = 0.0
        self._refuted = np.zeros((2, len(means)), dtype=bool)
        # To disagree, one side of one entry is enough, so alpha is split over all of them.
        self._to_disagree = promise.to_disagree + math.log(self._refuted.size)

    def add(self, summary: Sums) -> None:
        self.trials += summary.trials
        self._powers = self._powers + summary.powers

    def state(self) -> tuple[Any, ...]:
        return self.trials, self._powers, self._refuted

    @abstractmethod
    def _lower(self, n: Floats, first: Floats, second: Floats, verdict: Verdict) -> Floats:
        """Lower bounds on the means of y and -y, with axes look, side and entry."""

    def _limits(self, states: list[tuple[Any, ...]], verdict: Verdict) -> tuple[Floats, Floats]:
        n, powers, refuted = (np.array(column) for column in zip(*states, strict=True))
        n = n.astype(float)[:, None, None]
        first = _SIGNS * powers[:, :1]
        with np.errstate(all="ignore"):
            lower = self._lower(n, first, powers[:, 1:2], verdict)
        if verdict is Verdict.AGREES:
            lower = np.where(refuted, np.maximum(lower, -self._gap), lower)
        return (first / n)[:, 0], lower

    def bounds(self, states: list[tuple[Any, ...]], verdict: Verdict) -> Bounds:
        estimate, lower = self._limits(states, verdict)
        return Bounds(*(self.means + self.unit * y for y in (estimate, lower[:, 0], -lower[:, 1])))

    def ruled_out(self) -> float | None:
        gap = -float(self._limits([self.state()], Verdict.AGREES)[1].min()) * self.unit
        return gap if math.isfinite(gap) else None

    def _scatter(self, assumed: Floats | None) -> Scatter:
        mean, second = self._powers[0] / self.trials, self._seen_second_moment()
        seen = np.where(second - mean**2 > _ROUNDING * second, second - mean**2, 0)
        return Scatter(
            spreads=self.unit * np.sqrt(seen if assumed is None else np.minimum(seen, assumed)),
            misses=self.unit * np.maximum(np.abs(mean) - self._slack, 0),
            sizes=np.abs(self.means + self.unit * mean),
            variances=self.unit**2 * (seen if assumed is None else assumed),
            reach=self.unit if assumed is None else 0.0,
        )

    def _seen_second_moment(self) -> Floats:
        return self._powers[1] / self.trials

    def _both_sides(self, needed: float) -> float:
        """Waiting for the slowest of several sides costs more than waiting for one."""
        return needed + 1.2 * math.sqrt(needed * math.log2(self._refuted.size))


class BoundedMeanRule(_MeanRule):
    """Empirical Bernstein bets (Howard, Ramdas, McAuliffe and Sekhon), for each entry."""

    method = "empirical Bernstein"
    fits_any_gap = True

    def __init__(
        self,
        means: Sequence[Fraction],
        bounds: tuple[Fraction, Fraction],
        promise: Promise,
    ) -> None:
        low, high = bounds
        unit = high - low
        super().__init__(means, unit, promise)
        room = [[mean - low for mean in means], [high - mean for mean in means]]

        def distances(shift: Fraction) -> Floats:
            # Subtracted exactly: whether a side lies outside the range must not hang on rounding.
            return np.array([[float((r + shift) / unit) for r in side] for side in room])

        self._room = distances(Fraction(0))
        self._points = np.array([self._slack, -self._gap])[:, None, None]
        self._distances = np.stack([distances(promise.slack), distances(-promise.gap)])
        # The nearer a refuted point is to its bound, the smaller the best bet against it.
        self._bets = _bets(self._distances[self._distances > 0].min(initial=self._tol))
        self._steps = 20 + len(_bets(self._tol))
        self._refuted = self._distances[1] < 0

    def look(self) -> Verdict:
        first, second = _SIGNS * self._powers[0], self._powers[1]
        with np.errstate(all="ignore"):
            against_exact, against_gap = bernstein_evidence(
                self.trials, first, second, self._points, self._distances, self._bets
            )
        self._refuted = self._refuted | (against_gap >= self.promise.to_agree)
        disagrees = self.refutes(against_exact.max(), self._to_disagree)
        return verdict_of(disagrees, bool(self._refuted.all()))

    def _lower(self, n: Floats, first: Floats, second: Floats, verdict: Verdict) -> Floats:
        needed = self.promise.to_agree if verdict is Verdict.AGREES else self._to_disagree

        def refuted(m: Floats) -> Any:
            return bernstein_evidence(n, first, second, m, m + self._room, self._bets) >= needed

        # Starting from the point that was tested keeps the interval in step with the verdict.
        tested = np.full_like(first, self._slack)
        outer = np.where(refuted(tested), tested, -self._room)
        return last_refuted(refuted, outer, np.maximum(first / n, outer), self._steps)

    def ruled_out(self) -> float | None:
        gap = super().ruled_out()
        return gap if gap is not None and gap < self._room.max() * self.unit else None

    def scatter(self) -> Scatter:
        return self._scatter(None)

    def rules_out(self, tols: Floats) -> bool:
        first, second = _SIGNS * self._powers[0], self._powers[1]
        m = -(self._slack + tols / self.unit)
        with np.errstate(all="ignore"):
            evidence = bernstein_evidence(self.trials, first, second, m, m + self._room, _DEEP_BETS)
        return bool(((evidence >= self.promise.to_agree) | (m + self._room < 0)).all())

    def cost(self) -> float:
        # Before any trial, take the largest variance that the bounds allow.
        variance = self._seen_second_moment() if self.trials else self._room[0] * self._room[1]
        distance = self._distances[1][..., None]
        with np.errstate(all="ignore"):
            spread = np.asarray(variance + self._tol**2)[..., None] / distance**2
            rates = (self._bets * self._tol / distance + _penalty(self._bets) * spread).max(-1)
            needed = self._both_sides(self.promise.to_agree + math.log(len(self._bets)))
            costs = np.where(rates > 0, needed / rates, needed / self._tol)
        return min(float(np.where(distance[..., 0] < 0, 1, costs).max()), MOST_TRIALS)


class VarianceMeanRule(_MeanRule):
    """Delyon's inequality, for each entry. It assumes that no entry has a larger variance."""

    method = "Delyon's inequality"

    def __init__(
        self,
        means: Sequence[Fraction],
        variance: Fraction,
        unit: Fraction,
        promise: Promise,
        each: Sequence[Any] = (),
    ) -> None:
        """`each` is an entry's own variance, where more is assumed. It serves `rules_out`."""
        super().__init__(means, unit, promise)
        self._variance = float(variance / unit**2)
        own = [float(min(x or variance, variance) / unit**2) for x in each]
        self._each = np.array(own or [self._variance] * len(means))
        # Room for a simulator that has this variance about a mean at the edge of the tolerance.
        self._moment = self._variance + self._gap**2
        self._bet = self._tol / self._moment
        self._setback = Setback(self._moment)
        doublings = np.arange(-2, max(0, math.ceil(-math.log2(self._bet))) + 2)
        self._bets = with_smaller(self._bet * 2.0**doublings)

    def look(self) -> Verdict:
        n = np.float64(self.trials)
        first, second = _SIGNS * self._powers[0], self._powers[1]
        with np.errstate(all="ignore"):
            against = self._against(n, first, second, self._slack).max()
            disagrees = self.refutes(against, self._to_disagree)
            self._refuted = self._refuted | (self._agreed(n, first, second) >= -self._gap)
        return verdict_of(disagrees, bool(self._refuted.all()))

    def _against(self, n: Any, first: Floats, second: Floats, m: Any) -> Floats:
        """Log evidence against mean ≤ m."""
        squares = np.maximum(second - 2 * m * first + n * m * m, 0)
        # More than the variance only lowers the evidence: a variance set too low cannot raise it.
        spread = squares + 2 * np.maximum(n * (self._variance + 4 * self._slack**2), squares)
        terms = (first - n * m)[..., None] * self._bets - spread[..., None] * self._bets**2 / 6
        return log_mean_exp(terms)

    def _agreed(self, n: Any, first: Floats, second: Floats) -> Floats:
        """The largest m for which the bet that leads to agreement refutes mean ≤ m."""
        spread = self._bet * (second + 2 * n * self._moment) / 6
        return (first - spread - self.promise.to_agree / self._bet) / n

    def _lower(self, n: Floats, first: Floats, second: Floats, verdict: Verdict) -> Floats:
        if verdict is Verdict.AGREES:
            return self._agreed(n, first, second)
        return self._mixture_lower(n, first, second, self._to_disagree)

    def _mixture_lower(self, n: Floats, first: Floats, second: Floats, needed: float) -> Floats:
        """Each bet's evidence is a parabola in m. Take the best upper root."""
        n, mean = n[..., None], (first / n)[..., None]
        seen = np.maximum(second[..., None] / n - mean**2, 0)
        spread = seen + 2 * np.maximum(self._variance + 4 * self._slack**2, seen)
        level = (needed + math.log(len(self._bets))) / n + self._bets**2 * spread / 6
        # With u = bet × (estimate - m), the evidence per trial is at least u - u²/2 - level.
        width = np.where(2 * level <= 1, 1 - np.sqrt(np.abs(1 - 2 * level)), np.inf) / self._bets
        lower = (mean - width).max(axis=-1)
        tested = self._against(n[..., 0], first, second, self._slack) >= needed
        return np.where(tested, np.maximum(lower, self._slack), lower)

    def ruled_out(self) -> float | None:
        if self.violated_assumption():
            return None
        if self._refuted.all():
            return super().ruled_out()
        first, second = _SIGNS * self._powers[0], self._powers[1]
        n = np.full_like(first, self.trials)
        with np.errstate(all="ignore"):
            gap = -float(self._mixture_lower(n, first, second, self.promise.to_agree).min())
        return gap * self.unit if math.isfinite(gap) else None

    def scatter(self) -> Scatter:
        return self._scatter(self._each)

    def rules_out(self, tols: Floats) -> bool:
        first, second = _SIGNS * self._powers[0], self._powers[1]
        m = -(self._slack + tols / self.unit)
        # Each entry is measured in a unit that makes its variance that of the largest.
        scale = np.sqrt(self._variance / self._each) if self._variance else 1
        evidence = self._against(
            np.float64(self.trials), first * scale, second * scale**2, m * scale
        )
        return bool((evidence >= self.promise.to_agree).all())

    def violated_assumption(self) -> str | None:
        _, second, fourth = self._powers
        needed = self.promise.to_disagree + math.log(len(second))
        if not refutes_moment(self.trials, second, fourth, self._moment, needed):
            return None
        seen = float(self._seen_second_moment().max())
        return (
            f"The outcomes' mean square about the exact value is {seen * self.unit**2:.4g}, more "
            f"than the variance given, {self._variance * self.unit**2:.4g}. "
            "Correct the simulator or the variance."
        )

    def cost(self) -> float:
        needed = self._both_sides(self.promise.to_agree)
        cost = min(2 * needed / self._bet / self._tol, MOST_TRIALS)
        if not self.trials:
            return cost
        return self._setback.added_to(cost, self.trials, float(self._powers[1].max()), 1 / 3)


def refutes_moment(n: int, first: Floats, second: Floats, most: float, needed: float) -> bool:
    """Whether some entry, which is never negative, is shown to have a mean above `most`."""
    moment = np.array([most])
    with np.errstate(all="ignore"):
        evidence = bernstein_evidence(n, first, second, moment, moment, _BETS_ON_SQUARES)
    return bool(((evidence >= needed) & (first > n * most)).any())


def _bets(smallest: float) -> Floats:
    """0.9, 0.45, … down to about a quarter of `smallest`."""
    return 0.9 * 0.5 ** np.arange(max(0, math.ceil(-math.log2(max(smallest, 1e-100)))) + 3)


_DEEP_BETS = _bets(2.0**-20)
_BETS_ON_SQUARES = _bets(2.0**-80)


def _penalty(bets: Floats) -> Floats:
    return bets + np.log1p(-bets)


def bernstein_evidence(
    n: Any, first: Floats, second: Floats, m: Any, distance: Any, bets: Floats
) -> Floats:
    """Log evidence against mean ≤ m, where no outcome is more than `distance` below m."""
    excess = first - n * m
    squares = np.maximum(second - m * (first + excess), 0)
    terms = (excess / distance)[..., None] * bets
    terms += (squares / distance / distance)[..., None] * _penalty(bets)
    # An average is no more than its largest term, and evidence below 0 settles nothing.
    evidence = terms.max(axis=-1)
    if (promising := evidence > 0).any():
        evidence[promising] = log_mean_exp(terms[promising])
    # At the very end of the range, a single outcome above m refutes it. The margin is for rounding.
    at_end = np.where(excess > 1e-9 * n * np.abs(m), np.inf, -np.inf)
    return np.where(distance > 0, np.where(np.isnan(evidence), -np.inf, evidence), at_end)
