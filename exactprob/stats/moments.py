"""Sums of powers of outcomes, and the sums over pairs of trials that follow from them.

A rule for pairs is valid however the trials are paired. Its log evidence is linear in its sums, so
by Jensen's inequality it stays valid with their averages over all pairings. Those do not depend on
the order of the outcomes, which may come sorted.
"""

from __future__ import annotations

from math import comb
from typing import Any, NamedTuple

import numpy as np

from exactprob.stats.means import Sums
from exactprob.stats.rule import Floats


class Moments(NamedTuple):
    """`table[a, i, b, j]` is the sum of xᵢᵃ xⱼᵇ, with x measured from `centre`."""

    trials: int
    centre: Floats
    table: Floats

    @classmethod
    def of(cls, x: Floats, counts: Any, degree: int) -> Moments:
        """From one row a trial. The centre is an outcome, so a constant has no spread at all."""
        nearest = np.abs(x - np.average(x, axis=0, weights=counts)).argmin(axis=0)
        centre = x[nearest, np.arange(x.shape[1])]
        powers = np.ones((degree + 1, *x.shape[::-1]))
        powers[1] = (x - centre).T
        for power in range(2, degree + 1):
            powers[power] = powers[power - 1] * powers[1]
        flat = powers.reshape(-1, len(x))
        table = (flat if counts is None else flat * counts) @ flat.T
        trials = len(x) if counts is None else int(counts.sum())
        return cls(trials, centre, table.reshape(powers.shape[:2] * 2))

    @property
    def mean(self) -> Floats:
        return self.centre + self.table[1, :, 0, 0] / self.trials

    def about(self, centre: Floats) -> Moments:
        size = len(self.table)
        ways = np.array([[comb(a, k) for k in range(size)] for a in range(size)], dtype=float)
        gaps = np.subtract.outer(np.arange(size), np.arange(size)).clip(0)
        shift = ways * (self.centre - centre)[:, None, None] ** gaps
        half = np.einsum("iak,kilj->ailj", shift, self.table)
        return Moments(self.trials, centre, np.einsum("jbl,ailj->aibj", shift, half))

    def plus(self, other: Moments | None) -> Moments:
        if other is None:
            return self
        centre = max(self, other, key=lambda moments: moments.trials).centre
        table = self.about(centre).table + other.about(centre).table
        return Moments(self.trials + other.trials, centre, table)

    def over_pairs(self, power: int) -> Floats:
        """The mean of hᵖᵒʷᵉʳ over pairs of trials, where h[i, j] = (xᵢ - x′ᵢ)(xⱼ - x′ⱼ) / 2."""
        signed = np.array([(-1) ** a * comb(power, a) for a in range(power + 1)], dtype=float)
        table = self.table[: power + 1, :, : power + 1]
        total = np.einsum("a,b,aibj,aibj->ij", signed, signed, table, table[::-1, :, ::-1])
        return total / (2**power * self.trials * (self.trials - 1.0))


def pair_sums(moments: Moments, entries: tuple[Any, Any], targets: Floats) -> Sums:
    """The sums for y = h - target over disjoint pairs, at these rows and columns of h."""
    means = [moments.over_pairs(power)[entries] for power in range(1, len(moments.table))]
    return _sums(moments.trials // 2, [np.ones_like(targets), *means], -targets)


def difference_sums(first: Moments, second: Moments) -> Sums:
    """The sums for y = x - x′, with x from one simulator and x′ from the other."""
    ours, theirs = (one.table[:, :1, 0, 0] / one.trials for one in (first, second))
    means = [_binomial(ours, theirs, power, -1) for power in range(len(ours))]
    return _sums(min(first.trials, second.trials), means, first.centre - second.centre)


def _sums(count: int, means: list[Floats], shift: Floats) -> Sums:
    """From the means of the powers of some z, to the sums of those of z + shift."""
    shifts = [shift**power for power in range(len(means))]
    powers = [_binomial(means, shifts, power, 1) for power in (1, 2, 4) if power < len(means)]
    return Sums(count, count * np.array([powers[0], *(even.clip(0) for even in powers[1:])]))


def _binomial(first: Any, second: Any, power: int, sign: int) -> Any:
    """The mean of (a + sign × b)ᵖᵒʷᵉʳ for independent a and b, from the means of their powers."""
    return sum(comb(power, k) * sign**k * first[power - k] * second[k] for k in range(power + 1))
