"""Rules for a probability: sequential likelihood ratios, and exact tails for a single look."""

from __future__ import annotations

import bisect
import math
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from exactprob.results.record import Verdict
from exactprob.stats.intervals import clopper_pearson
from exactprob.stats.rule import (
    LOG_ODDS_LIMIT,
    MOST_TRIALS,
    Bounds,
    Floats,
    Promise,
    Rule,
    Scatter,
    last_refuted,
    verdict_of,
)

_POINT_WEIGHT = 0.45


class Successes(NamedTuple):
    trials: int
    successes: int


class _Point(NamedTuple):
    """A probability as the logs of itself and its complement, so that both ends keep precision."""

    yes: float
    no: float

    @classmethod
    def at(cls, q: Fraction) -> _Point:
        return cls(_log(q), _log(1 - q))

    def log_likelihood(self, successes: float, failures: float) -> float:
        return (successes and successes * self.yes) + (failures and failures * self.no)


class _Side:
    """Refutes q ≥ far by the ratio L(near) / L(far), where near < far (Sobel and Wald)."""

    def __init__(self, near: Fraction, far: Fraction, needed: float) -> None:
        self.refuted = far > 1
        self.far = far
        self._possible, self._interior = far <= 1, far < 1
        self.limit = 1.0
        self.needed = needed
        self.rate = math.inf
        if not self.refuted:
            self.ratio = _Point(_log(near / far), -_log((1 - far) / (1 - near)))
            self.rate = self.ratio.log_likelihood(float(near), float(1 - near))

    def look(self, successes: int, failures: int) -> None:
        if not self._possible:
            return
        self.refuted |= self.ratio.log_likelihood(successes, failures) >= self.needed
        if self._interior:
            # The same bet refutes every q from this one up.
            a = self.ratio.no - self.ratio.yes
            exponent = ((successes and a * successes) + self.needed) / (successes + failures)
            if a > 0:
                self.limit = min(self.limit, math.expm1(-exponent) / math.expm1(-a))


class ProbabilityRule(Rule[Successes]):
    """Sobel and Wald's two tests to agree; a three-part mixture to disagree."""

    method = "sequential likelihood ratios"

    def __init__(self, p: Fraction, promise: Promise) -> None:
        super().__init__(promise)
        self.p = p
        self.successes = 0
        slack, gap = promise.slack, promise.gap
        self._null = (max(p - slack, Fraction(0)), min(p + slack, Fraction(1)))
        self._null_points = [_Point.at(q) for q in self._null]
        self._rivals = [_Point.at(q) for q in (p - gap, p + gap) if 0 < q < 1]
        self._above = _Side(p + slack, p + gap, promise.to_agree)
        self._below = _Side(1 - p + slack, 1 - p + gap, promise.to_agree)

    def add(self, summary: Successes) -> None:
        self.trials += summary.trials
        self.successes += summary.successes

    def look(self) -> Verdict:
        n, s = self.trials, self.successes
        self._above.look(s, n - s)
        self._below.look(n - s, s)
        return verdict_of(self._disagrees(), self._above.refuted and self._below.refuted)

    def _disagrees(self) -> bool:
        n, s = self.trials, self.successes
        low, high = self._null
        if s * low.denominator < n * low.numerator:
            nearest = self._null_points[0]
        elif s * high.denominator > n * high.numerator:
            nearest = self._null_points[1]
        else:
            return False
        evidence = self._log_mixture(n, s) - nearest.log_likelihood(s, n - s)
        return self.refutes(evidence, self.promise.to_disagree)

    def _log_mixture(self, n: int, s: int) -> float:
        parts = [math.log(_POINT_WEIGHT) + q.log_likelihood(s, n - s) for q in self._rivals]
        parts.append(math.log(1 - _POINT_WEIGHT * len(parts)) + log_beta_mixture(n, s))
        top = max(parts)
        return top + math.log(sum(math.exp(part - top) for part in parts))

    def state(self) -> tuple[Any, ...]:
        return self.trials, self.successes, 1 - self._below.limit, self._above.limit

    def bounds(self, states: list[tuple[Any, ...]], verdict: Verdict) -> Bounds:
        n, s, low, high = (np.array(c, dtype=float)[:, None] for c in zip(*states, strict=True))
        if verdict is not Verdict.AGREES:
            low, high = self._invert_mixture(states, self.promise.to_disagree)
        return Bounds(s / n, low, high)

    def _invert_mixture(self, states: list[tuple[Any, ...]], needed: float) -> tuple[Floats, ...]:
        rows = np.array([(n, s, self._log_mixture(n, s)) for n, s, *_ in states], dtype=float)
        return likely_range(rows[:, :1], rows[:, 1:2], rows[:, 2:] - needed)

    def ruled_out(self) -> float | None:
        if self._above.refuted and self._below.refuted:
            low, high = self.state()[2:]
        else:
            low, high = (x.item() for x in self._invert_mixture([self.state()], self._needed))
        return self._gap(low, high)

    @property
    def _needed(self) -> float:
        return self.promise.to_agree

    def _gap(self, low: float, high: float) -> float | None:
        gap = max(high - float(self.p), float(self.p) - low)
        return gap if gap < max(self.p, 1 - self.p) else None

    def scatter(self) -> Scatter:
        share, (low, high) = self.successes / self.trials, map(float, self._null)
        variance, miss = share * (1 - share), max(low - share, share - high, 0)
        return Scatter.of_one(math.sqrt(variance), miss, 0, variance, reach=1)

    def rules_out(self, tols: Floats) -> bool:
        low, high = (x.item() for x in self._invert_mixture([self.state()], self._needed))
        return low >= self._null[0] - tols.item() and high <= self._null[1] + tols.item()

    def floor(self) -> float:
        """Wald's lower bound on the mean number of trials of any test with this beta."""
        costs = [1.0]
        for side in (self._above, self._below):
            if side.far == 1:  # refuted by one failure
                costs.append(1 / float(self.promise.tol))
            else:
                costs.append(self._needed / side.rate if side.rate > 0 else MOST_TRIALS)
        return min(max(costs), MOST_TRIALS)

    def cost(self) -> float:
        # Waiting for the slower of two sides costs about a quarter more than the floor.
        return self.floor() * (1 + 1.2 / math.sqrt(self._needed))


class RecordedProbabilityRule(ProbabilityRule):
    """Exact binomial tails. Valid for one look only."""

    method = "exact binomial tails"
    fits_any_gap = True

    def look(self) -> Verdict:
        # Mirrored, both sides compare small numbers, which floats hold well.
        n = self.trials
        s, p = (self.successes, self.p) if 2 * self.p <= 1 else (n - self.successes, 1 - self.p)
        slack, gap = self.promise.slack, self.promise.gap
        tail = binomial_tail(n, s, float(p - slack), float(p + slack))
        disagrees = self.refutes_by_tail(float(tail), self.promise.alpha / 2)
        low, high = clopper_pearson(s, n, self.promise.beta)
        above = p + gap > 1 or (high <= p + gap and s < n)
        below = p - gap < 0 or (low >= p - gap and s > 0)
        return verdict_of(disagrees, above and below)

    def bounds(self, states: list[tuple[Any, ...]], verdict: Verdict) -> Bounds:
        tail = self.promise.beta if verdict is Verdict.AGREES else self.promise.alpha / 2
        rows = np.array([(s / n, *clopper_pearson(s, n, tail)) for n, s, *_ in states])
        return Bounds(rows[:, :1], rows[:, 1:2], rows[:, 2:])

    def ruled_out(self) -> float | None:
        return self._gap(*clopper_pearson(self.successes, self.trials, self.promise.beta))

    def cost(self) -> float:
        # Enough for about 19 in 20 correct files to agree: z(beta) + 2 standard errors fit in tol.
        if self.p in (0, 1):
            return self.floor()
        from scipy.special import ndtri

        return self.floor() * (2 - float(ndtri(self.promise.beta))) ** 2 / (2 * self._needed)


def binomial_tail(n: int, s: Any, low: Floats | float, high: Floats | float) -> Floats:
    """The less of the chances of s or more successes at `high`, and of s or fewer at `low`."""
    from scipy.special import betainc, betaincc

    s = np.asarray(s, dtype=float)
    more = np.where(s > 0, betainc(np.maximum(s, 1), n - s + 1, np.clip(high, 0, 1)), 1)
    fewer = np.where(s < n, betaincc(s + 1, np.maximum(n - s, 1), np.clip(low, 0, 1)), 1)
    return np.minimum(more, fewer)


def log_beta_mixture(n: int, s: int) -> float:
    """The log likelihood of s successes in n, averaged over Jeffreys' prior."""
    beta = math.lgamma(s + 0.5) + math.lgamma(n - s + 0.5) - math.lgamma(n + 1)
    return beta - math.log(math.pi)


def log_against_a_fair_coin(n: int, s: int) -> float:
    return log_beta_mixture(n, s) + n * math.log(2)


def likely_proportions(n: int, s: int, alpha: float) -> tuple[float, float]:
    """The chances that Jeffreys' mixture does not refute. It holds however n was chosen."""
    level = log_beta_mixture(n, s) + math.log(alpha)
    low, high = likely_range(np.array(float(n)), np.array(float(s)), np.array(level))
    return float(low), 1.0 if s == n else float(high)


def likely_counts(n: int, p: float, alpha: float) -> tuple[int, int]:
    """The least and the most successes in n with which that mixture does not refute p."""
    if p in (0, 1):
        return round(n * p), round(n * p)

    def is_refuted(s: int) -> bool:
        log_likelihood = s * math.log(p) + (n - s) * math.log1p(-p)
        return log_likelihood <= log_beta_mixture(n, s) + math.log(alpha)

    # The log of the ratio is convex in s, and least here.
    middle = min(n, max(0, math.ceil(n * p - 0.5)))
    least = bisect.bisect_left(range(middle), True, key=lambda s: not is_refuted(s))
    return least, middle + bisect.bisect_left(range(middle + 1, n + 1), True, key=is_refuted)


def likely_range(n: Floats, s: Floats, level: Floats) -> tuple[Floats, Floats]:
    """The probabilities whose log likelihood is above `level`: an interval, by concavity."""

    def refuted(log_odds: Floats) -> Any:
        return -s * np.logaddexp(0, -log_odds) - (n - s) * np.logaddexp(0, log_odds) <= level

    with np.errstate(divide="ignore"):
        best = np.clip(np.log(s) - np.log(n - s), -LOG_ODDS_LIMIT, LOG_ODDS_LIMIT)
    ends = np.stack([np.full_like(best, end) for end in (-LOG_ODDS_LIMIT, LOG_ODDS_LIMIT)])
    low, high = np.exp(-np.logaddexp(0, -last_refuted(refuted, ends, best, steps=56)))
    return np.where(s == 0, 0.0, low), high


def _log(q: Fraction) -> float:
    if q == 0:
        return -math.inf
    if Fraction(1, 2) < q < 2:
        return math.log1p(q - 1)
    return math.log(q.numerator) - math.log(q.denominator)
