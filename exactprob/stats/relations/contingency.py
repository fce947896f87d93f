"""The rule for independence, from the counts of each combination of some fields' values."""

from __future__ import annotations

import math
from collections.abc import Hashable, Mapping
from functools import reduce
from typing import Any

import numpy as np

from exactprob.errors import InputError
from exactprob.results.record import Verdict
from exactprob.stats.rule import MOST_TRIALS, Bounds, Floats, Promise, Rule, Scatter, verdict_of

Combinations = Mapping[tuple[Hashable, ...], int]
"""How often each came up."""

MOST_COMBINATIONS = 250_000
_FOR_THE_SUM = 0.9
"""Of a look's alpha. The rest is for the largest term."""
_SPREAD_OF_A_CONSTANT = 0.005
"""It narrows a default to 1e-4, as for an event that is claimed never to happen."""


class IndependenceRule(Rule[Combinations]):
    """The gap is the total variation between the joint law and the product of its margins.

    Look j has the share 1/(j(j+1)) of alpha and of beta.
    """

    method = "total variation and conditional exact tests"
    fits_any_gap = True

    def __init__(self, fields: int, promise: Promise, one_look: bool) -> None:
        super().__init__(promise)
        self._tol, self._slack = float(promise.tol), float(promise.slack)
        if self._slack:
            self.method = "total variation"
        self._fields, self._one_look, self._looks = fields, one_look, 0
        self._places: list[dict[Hashable, int]] = [{} for _ in range(fields)]
        self.counts: Floats = np.zeros((0,) * fields)
        self._distance, self._low, self._high, self._variance = 0.0, 0.0, 1.0, 1.0

    @property
    def values(self) -> list[list[Hashable]]:
        """Each field's, in the order of its axis of `counts`."""
        return [list(places) for places in self._places]

    def add(self, summary: Combinations) -> None:
        cells = tuple(
            [places.setdefault(value, len(places)) for value in column]
            for places, column in zip(self._places, zip(*summary, strict=True), strict=True)
        )
        if (shape := tuple(map(len, self._places))) != self.counts.shape:
            if math.prod(shape) > MOST_COMBINATIONS:
                raise InputError(
                    f"The fields have {' by '.join(f'{size:,}' for size in shape)} different "
                    f"values, which is over {MOST_COMBINATIONS:,} combinations. Name fewer fields, "
                    "or make them coarser, with of=."
                )
            more = np.subtract(shape, self.counts.shape)
            self.counts = np.pad(self.counts, [(0, size) for size in more])
        self.counts[cells] += list(summary.values())
        self.trials += sum(summary.values())

    def margins(self) -> list[Floats]:
        """Each field's shares."""
        axes = set(range(self._fields))
        return [self.counts.sum(axis=tuple(axes - {axis})) / self.trials for axis in sorted(axes)]

    def product(self) -> Floats:
        """Each combination's share, were the fields independent."""
        return reduce(np.multiply.outer, self.margins())

    def look(self) -> Verdict:
        self._looks += 1
        n, k = self.trials, self._fields
        share = 0.0 if self._one_look else math.log(self._looks * (self._looks + 1))
        self._distance = float((self.counts / n - self.product()).clip(0).sum())
        self._high = min(self._high, self._upper(self.promise.to_agree + share + math.log(2)))
        roots = sum(float(np.sqrt(x).sum()) for x in (self.counts / n, *self.margins()))
        beyond, level = self._distance - roots / math.sqrt(n), self.promise.to_disagree + share
        self._low = max(beyond - (k + 1) * math.sqrt(2 * level / n), 0.0)
        if self._slack:
            evidence = n * (max(beyond - self._slack, 0) / (k + 1)) ** 2 / 2
        else:
            evidence = evidence_of_dependence(self._in_fixed_order())
        return verdict_of(self.refutes(evidence, level), self._high <= self._slack + self._tol)

    def _upper(self, level: float) -> float:
        """Bernstein's bound over groups of k trials, whose variance it bounds first."""
        n, k = self.trials, self._fields
        if n < k:
            return 1.0
        pairs, step = math.comb(k, 2), level / (n // 2)
        unlike = (math.sqrt(step / 2) + math.sqrt(step / 2 + self._share_unlike())) ** 2
        self._variance, step = min(pairs * unlike, 1.0), level / (n // k)
        error = min(math.sqrt(2 * self._variance * step) + 2 * step / 3, math.sqrt(2 * step))
        return self._distance + pairs / n + error

    def _share_unlike(self) -> float:
        """Of all pairs of trials, those that differ in two fields or more."""

        def alike(counts: Floats) -> float:
            return float((counts * (counts - 1)).sum()) / (self.trials * (self.trials - 1))

        but_for_one = sum(alike(self.counts.sum(axis=axis)) for axis in range(self._fields))
        return max(1 - but_for_one + (self._fields - 1) * alike(self.counts), 0.0)

    def _in_fixed_order(self) -> Floats:
        """The order in which values first came would tell which of them came together."""
        orders = (
            np.lexsort((np.array(list(map(repr, places))), margin))
            for places, margin in zip(self._places, self.margins(), strict=True)
        )
        return self.counts[np.ix_(*orders)]

    def state(self) -> tuple[Any, ...]:
        return self.trials, self._distance, self._low, self._high

    def bounds(self, states: list[tuple[Any, ...]], verdict: Verdict) -> Bounds:
        _, distance, low, high = np.array(states, dtype=float).T[..., None]
        low = np.zeros_like(low) if verdict is Verdict.AGREES else low
        return Bounds(distance, low, np.maximum(high, low))

    def ruled_out(self) -> float | None:
        return self._high if self._high < 1 else None

    def scatter(self) -> Scatter:
        """The spread is that of the steadiest field that varied, and is capped as for a law."""
        rare = [1 - float(margin.max()) for margin in self.margins() if len(margin) > 1]
        spread = _SPREAD_OF_A_CONSTANT
        if len(rare) > 1:
            q = min(rare)
            spread = 0.5 if q >= 1 / 3 else min(math.sqrt(q * (1 - q)), 25 * q)
        miss, k = max(self._distance - self._slack, 0), self._fields
        return Scatter.of_one(spread, miss, 0, 2 * k * self._variance, reach=4 * k)

    def rules_out(self, tols: Floats) -> bool:
        return self._high <= self._slack + tols.item()

    def cost(self) -> float:
        k, noise = self._fields, 0.0
        if self.trials:
            spreads = (float(np.sqrt(x * (1 - x)).sum()) for x in self.margins())
            roots = (float(np.sqrt(x).sum()) for x in self.margins())
            noise = math.prod(spreads if k == 2 else roots) / math.sqrt(2 * math.pi)
        level = self.promise.to_agree + (1 if self._one_look else 13)
        root = (noise + math.sqrt(2 * k * self._variance * level)) / self._tol
        return min(min(root, MOST_TRIALS) ** 2 + 2 * k * level / self._tol, MOST_TRIALS)


def evidence_of_dependence(counts: Floats) -> float:
    """-ln of a p-value that holds given the margins, by which alone the axes may be ordered."""
    from scipy.special import chdtrc, log_ndtr

    tables = (
        counts.sum(axis=tuple(range(axis + 1, counts.ndim))).reshape(-1, counts.shape[axis])
        for axis in range(1, counts.ndim)
    )
    scores = np.concatenate([_scores(table) for table in tables])
    if not len(scores):
        return 0.0
    largest = -float(log_ndtr(-scores.max())) - math.log(2 * len(scores))
    if len(scores) == 1:
        return largest
    tail = max(float(chdtrc(len(scores), scores @ scores)), math.ulp(0))
    return max(math.log(_FOR_THE_SUM) - math.log(tail), math.log(1 - _FOR_THE_SUM) + largest)


def _scores(table: Floats) -> Floats:
    """Given the margins and the cells before it, a cell is hypergeometric. Its score is no more
    likely to pass any mark than the size of a standard normal variable is."""
    from scipy.special import gammaln, ndtri_exp

    rightward = table[:, ::-1].cumsum(axis=1)[:, ::-1]
    downward, both = (x[::-1].cumsum(axis=0)[::-1] for x in (table, rightward))
    # The cell, the rest of its row, the rest of its column, and all that is beyond both.
    a, b, c, d = (
        x.ravel() for x in (table[:-1, :-1], rightward[:-1, 1:], downward[1:, :-1], both[1:, 1:])
    )
    log_chance = sum(gammaln(x + 1) for x in (a + b, c + d, a + c, b + d))
    log_chance -= sum(gammaln(x + 1) for x in (a, b, c, d, a + b + c + d))
    # Each step outwards multiplies the chance by this or less, so a geometric series bounds a tail.
    ratio = np.minimum(b * c / ((a + 1) * (d + 1)), a * d / ((b + 1) * (c + 1)))
    rounding = 1e-13 * (a + b + c + d)
    return -ndtri_exp(np.minimum(log_chance + rounding - np.log1p(-ratio), -math.log(2)))
