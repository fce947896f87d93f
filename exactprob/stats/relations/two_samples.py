"""The rule for two simulators' laws, or CDFs, from their counts in shared cells."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from exactprob.stats.distances import DistanceRule
from exactprob.stats.rule import Floats, Integers, Promise, log_mean_exp

_PIECES = 14
"""Recorded samples are dealt into so many blocks, each about twice as large as the last."""
_RARE = 8


class Tables(NamedTuple):
    """The two simulators' counts. Neither is all 0. Later tables may have more cells."""

    first: Integers
    second: Integers


class TwoSampleRule(DistanceRule[Tables]):
    """Agrees by the distance between the tables, and disagrees by betting on the worst event.

    Its `trials` is 1 / (1/n + 1/n′), for which Hoeffding's bound is that of one sample.
    """

    def __init__(self, promise: Promise, one_look: bool, spans: Any = None) -> None:
        """With `spans` the cells are in order, and it marks those that hold more than one point."""
        super().__init__(promise, 0.0, one_look)
        self.method = f"two samples' {'laws' if spans is None else 'CDFs'}, with bets on an event"
        self._spans = spans
        self._weighted: Floats = np.zeros((2, 0))
        self._gain = self._weight = self._spread = 0.0
        self._bets = 4 * 0.5 ** np.arange(math.floor(math.log2(4 / self._tol)) + 1)

    def add(self, summary: Tables) -> None:
        tables = np.array(summary)
        more = tables.shape[1] - self._weighted.shape[1]
        self._weighted = np.pad(self._weighted, ((0, 0), (0, more)))
        if self._one_look:
            self._bet_in_random_order(tables)
        else:
            self._bet(tables, self._weighted)
        weight, shares = _weight_and_shares(tables)
        self._weighted += weight * shares
        self.trials += weight  # type: ignore[assignment]

    def shares(self) -> Floats:
        """Of each cell, one row a simulator."""
        return self._weighted / self.trials

    def _bet(self, tables: Integers, earlier: Floats) -> None:
        weight, shares = _weight_and_shares(tables)
        before, now = earlier[0] - earlier[1], shares[0] - shares[1]
        event, sign = before > 0, 1
        if self._spans is not None:
            gaps = np.cumsum(before)
            worst = np.abs(gaps).argmax()
            event, sign = np.arange(len(gaps)) <= worst, np.sign(gaps[worst])
        self._gain += weight * float(sign * now[event].sum())
        self._weight += weight
        # How the few trials of a rare event fall between the sides has a spread of its own.
        rare = event if 2 * earlier[:, event].sum() < earlier.sum() else ~event
        is_rare = not self._slack and _RARE * earlier[:, rare].sum() < earlier.sum()
        self._spread += float(tables[:, rare].sum()) if is_rare else weight

    def _bet_in_random_order(self, tables: Integers) -> None:
        """A file may be sorted. Coins that owe nothing to the data deal it into fair blocks."""
        coins, earlier = np.random.default_rng(0), np.zeros(tables.shape)
        for piece in range(_PIECES):
            block = coins.binomial(tables, 2**piece / (2**_PIECES - 2**piece))
            tables = tables - block
            if block.any(axis=1).all():
                self._bet(block, earlier)
                weight, shares = _weight_and_shares(block)
                earlier += weight * shares

    def _measure(self) -> bool:
        shares = self.shares()
        gaps = shares[0] - shares[1]
        if self._spans is None:
            self.distance = float(gaps.clip(0).sum())
        else:
            hidden = shares[:, self._spans].max(initial=0)
            self.distance = min(float(np.abs(np.cumsum(gaps)).max() + hidden), 1.0)
        if not self._weight:
            return False
        bets, weight, needed = self._bets, self._weight, self.promise.to_disagree
        gain = self._gain - weight * self._slack
        evidence = log_mean_exp(bets * gain - self._spread * bets**2 / 8)
        level = needed + math.log(len(bets))
        self._low = max(float(((self._gain - level / bets) / weight - bets / 8).max()), 0.0)
        if disagrees := self.refutes(evidence, needed):
            self._low = max(self._low, self._slack)
        return disagrees

    def _upper(self, n: Any, distance: Any) -> Any:
        """Here n grows by at least ½ a look, so the shares 1/(3n(n+1)) sum to under 1."""
        needed = self.promise.to_agree + (0 if self._one_look else np.log(3 * n * (n + 1.0)))
        return np.minimum(distance + np.sqrt(needed / (2 * n)), 1.0)

    def _rare_share(self) -> float:
        weighted = self._weighted
        return float(((weighted.sum(axis=1) - weighted.max(axis=1)) / self.trials).max())

    def _noise(self) -> float:
        if self._spans is not None or not self.trials:
            return 1.5  # Kolmogorov's mean, and what the largest cell adds
        pooled = self.shares().mean(axis=0)
        return float(np.sqrt(pooled * (1 - pooled).clip(0)).sum()) / math.sqrt(2 * math.pi)

    def cost(self) -> float:
        """In trials of each simulator."""
        return 2 * super().cost()


def _weight_and_shares(tables: Integers) -> tuple[float, Floats]:
    totals = tables.sum(axis=1)
    return 1 / float((1 / totals).sum()), tables / totals[:, None]
