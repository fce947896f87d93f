"""The rule for r = E[a] / E[b], where b is never negative. It sees u = a - rb, and b."""

from __future__ import annotations

import math
from fractions import Fraction
from typing import Any

import numpy as np

from exactprob.results.record import Verdict
from exactprob.stats.means import bernstein_evidence
from exactprob.stats.moments import Moments
from exactprob.stats.ranges import VarianceWatch
from exactprob.stats.rule import (
    MOST_TRIALS,
    Bounds,
    Floats,
    Promise,
    Rule,
    Scatter,
    log_mean_exp,
    verdict_of,
)

_SIGNS = np.array([1.0, -1.0])[:, None]
_BETS = 0.9 * 0.5 ** np.arange(24)


class RatioRule(Rule[Moments]):
    """A ratio of at most r + δ is a mean of at most 0 for z = u - δb. The other side uses -z."""

    fits_any_gap = True

    def __init__(
        self, ratio: Fraction, promise: Promise, corners: Floats | None, variance: float | None
    ) -> None:
        """Either `corners` has u and b at each corner of their bounds, or z has this `variance`."""
        super().__init__(promise)
        self.method = "Delyon's inequality" if corners is None else "empirical Bernstein"
        self._ratio, self._corners, self._variance = float(ratio), corners, variance or 0.0
        self._slack, self._gap = float(promise.slack), float(promise.gap)
        self._moments: Moments | None = None
        self._refuted = np.zeros(2, dtype=bool)
        self._watch = VarianceWatch(self._variance, promise)
        # The variance is assumed only within the gap, so no point beyond it can be tested.
        beyond = self._gap * 1.1 ** np.arange(1, 200 if corners is not None else 1)
        half = np.unique([*np.linspace(0, self._gap, 41), self._slack, *beyond])
        self._grid = np.concatenate([-half[:0:-1], half])

    def add(self, summary: Moments) -> None:
        self.trials += summary.trials
        self._moments = summary.plus(self._moments)
        self._watch.add(summary)

    def look(self) -> Verdict:
        self._watch.look()
        exact, far = self._evidence(self.state(), np.array([self._slack, -self._gap])).T
        self._refuted = self._refuted | (far >= self.promise.to_agree)
        return verdict_of(self.refutes(exact.max(), self._to_disagree), bool(self._refuted.all()))

    @property
    def _to_disagree(self) -> float:
        return self.promise.to_disagree + math.log(2)

    def state(self) -> tuple[Any, ...]:
        assert self._moments is not None
        table = self._moments.about(np.zeros(2)).table
        return self.trials, table[1, :, 0, 0], table[1, :, 1, :], self._refuted

    def _evidence(self, state: tuple[Any, ...], shifts: Floats) -> Floats:
        """Against ratio ≤ r + shift in the first row, and against ratio ≥ r - shift below it."""
        n, sums, products, _ = state
        first = _SIGNS * sums[0] - shifts * sums[1]
        cross = 2 * _SIGNS * shifts * products[0, 1]
        second = np.maximum(products[0, 0] - cross + shifts**2 * products[1, 1], 0)
        if self._corners is None:
            bets = _BETS / math.sqrt(self._variance)
            spread = second + 2 * np.maximum(n * self._variance, second - first**2 / n)
            return log_mean_exp(first[..., None] * bets - spread[..., None] * bets**2 / 6)
        z = _SIGNS[..., None] * self._corners[0] - shifts[:, None] * self._corners[1]
        # Any larger distance is valid. The floor keeps the best bet on the grid, and keeps rounding
        # from refuting a ratio that holds in every single trial.
        distance = np.maximum(-z.min(axis=-1), np.abs(z).max(axis=-1) / 2**16) + 1e-100
        with np.errstate(all="ignore"):
            return bernstein_evidence(n, first, second, 0.0, distance, _BETS)

    def _ends(self, state: tuple[Any, ...], needed: float, is_agreed: bool) -> Floats:
        """From the outside in, the last shift of an unbroken run of refuted ones, on each side."""
        refuted = self._evidence(state, self._grid) >= needed
        runs = np.logical_and.accumulate(refuted, axis=1).sum(axis=1)
        ends = np.where(runs > 0, self._grid[runs - 1], -np.inf)
        if is_agreed:
            return np.where(state[3], np.maximum(ends, -self._gap), ends)
        is_beyond = refuted[:, np.searchsorted(self._grid, self._slack)]
        return np.where(is_beyond, np.maximum(ends, self._slack), ends)

    def bounds(self, states: list[tuple[Any, ...]], verdict: Verdict) -> Bounds:
        is_agreed = verdict is Verdict.AGREES
        needed = self.promise.to_agree if is_agreed else self._to_disagree
        ends = np.array([self._ends(state, needed, is_agreed) for state in states])
        seen = np.array([[u / b if b else math.nan] for _, (u, b), *_ in states])
        return Bounds(self._ratio + seen, self._ratio + ends[:, :1], self._ratio - ends[:, 1:])

    def ruled_out(self) -> float | None:
        gap = -float(self._ends(self.state(), self.promise.to_agree, True).min())
        return gap if math.isfinite(gap) and not self.violated_assumption() else None

    def scatter(self) -> Scatter | None:
        """The spread is that of a - rb at the ratio that was seen, over the mean of b."""
        assert self._moments is not None
        moments, (excess, length) = self._moments, self._moments.mean
        if not length:
            return None
        shift, products = excess / length, moments.about(moments.mean).table[1, :, 1, :]
        weights = np.array([1, -shift])
        seen = float(weights @ products @ weights)
        seen = seen / self.trials if seen > 1e-13 * np.trace(products * weights**2) else 0.0
        miss, size = max(abs(shift) - self._slack, 0), abs(self._ratio + shift)
        figures = math.sqrt(seen) / length, miss, size, max(seen, self._variance) / length**2
        reach = 0.0 if self._corners is None else float(np.abs(self._corners[0]).max()) / length
        return Scatter.of_one(*figures, reach)

    def rules_out(self, tols: Floats) -> bool:
        evidence = self._evidence(self.state(), -(self._slack + tols))
        return bool((evidence >= self.promise.to_agree).all())

    def violated_assumption(self) -> str | None:
        if self._corners is not None or (seen := self._watch.excess()) is None:
            return None
        return (
            f"The variance of a - ratio × b is {seen:.4g}, more than the {self._variance:.4g} that "
            "was assumed. Correct the simulator or the variance."
        )

    def cost(self) -> float:
        if not self.trials:
            return 1.0
        n, sums, products, _ = self.state()
        if not (drift := float(self.promise.tol) * sums[1] / n):
            return MOST_TRIALS
        needed = 1.25 * (self.promise.to_agree + math.log(len(_BETS)))
        variance = max(self._variance, (products[0, 0] + self._gap**2 * products[1, 1]) / n)
        reach = 0.0 if self._corners is None else float(np.abs(self._corners[0]).max())
        return min(needed * (2 * variance / drift + 1.2 * reach) / drift, MOST_TRIALS)
