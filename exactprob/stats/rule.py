"""What every rule shares."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from exactprob.results.record import Verdict

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]
Summary = TypeVar("Summary")

LOG_ODDS_LIMIT = 745.0  # exp(-745) is the smallest float
MOST_TRIALS = 1e30
"""Estimates of cost stop here, so that they stay finite."""


@dataclass(frozen=True)
class Promise:
    """Disagrees rules out a gap up to `slack`; agrees rules out `slack + tol` or more."""

    tol: Fraction
    slack: Fraction
    alpha: float
    beta: float

    @property
    def gap(self) -> Fraction:
        return self.slack + self.tol

    def with_half_of_alpha(self) -> Promise:
        return replace(self, alpha=self.alpha / 2)

    @property
    def to_agree(self) -> float:
        """The log evidence that agreement needs."""
        return -math.log(self.beta)

    @property
    def to_disagree(self) -> float:
        """The log evidence that disagreement needs."""
        return -math.log(self.alpha)


class Bounds(NamedTuple):
    """Estimates with their intervals: one row a look, and one column an entry."""

    estimate: Floats
    low: Floats
    high: Floats


class Scatter(NamedTuple):
    """How each entry's trials lie, in the units of the tolerance."""

    spreads: Floats
    """The standard deviation that was seen."""
    misses: Floats
    """How far the estimate is from what is claimed, beyond the slack."""
    sizes: Floats
    """Of the outcomes, which says how much of the other two may be a float's rounding."""
    variances: Floats
    """What `rules_out` pays for, be it seen or assumed."""
    reach: float
    """The width of the bounds, where it pays for those too."""

    @classmethod
    def of_one(
        cls, spread: float, miss: float, size: float, variance: float, reach: float
    ) -> Scatter:
        return cls(
            np.array([spread]), np.array([miss]), np.array([size]), np.array([variance]), reach
        )


class Refuter:
    """A test that can disagree. It keeps how near it came, which gives the p-value."""

    margin = -math.inf
    """The most by which its log evidence has passed what alpha asks. Below 0, it fell short."""

    def refutes(self, evidence: Any, needed: float) -> bool:
        """`needed` must be ln(1/alpha) and a term that does not hang on alpha."""
        self.margin = max(self.margin, float(evidence) - needed)
        return bool(evidence >= needed)

    def refutes_by_tail(self, tail: float, allowed: float) -> bool:
        evidence = -math.log(tail) if tail else math.inf
        return self.refutes(evidence, -math.log(max(allowed, math.ulp(0))))


class Rule(Refuter, ABC, Generic[Summary]):
    """A test that takes summaries of trials in order, and may be asked at any time."""

    method: str
    fits_any_gap = False
    """Whether it weighs many bets, and so is not tuned to a simulator at the edge of the slack."""

    def __init__(self, promise: Promise) -> None:
        self.promise = promise
        self.trials = 0

    @abstractmethod
    def add(self, summary: Summary) -> None:
        """Take in more trials."""

    @abstractmethod
    def look(self) -> Verdict:
        """Judge the trials so far. Disagreement is tested first."""

    @abstractmethod
    def state(self) -> tuple[Any, ...]:
        """The few numbers from which `bounds` can rebuild this look."""

    @abstractmethod
    def bounds(self, states: list[tuple[Any, ...]], verdict: Verdict) -> Bounds:
        """Intervals that hold after stopping, by inverting the test that gave the verdict."""

    @abstractmethod
    def ruled_out(self) -> float | None:
        """The smallest gap that the trials rule out at beta, or None if they rule out none."""

    @abstractmethod
    def cost(self) -> float:
        """About how many trials a correct simulator needs, given what has been seen."""

    def violated_assumption(self) -> str | None:
        """Why the trials contradict an assumption of this rule, if they do."""
        return None

    def scatter(self) -> Scatter | None:
        """None unless the rule has `rules_out`."""
        return None

    def rules_out(self, tols: Floats) -> bool:
        """Whether each entry's gap is under the slack and this much, at beta.

        It holds for all tolerances at once, so the trials themselves may choose them.
        """
        raise NotImplementedError


def with_smaller(bets: Floats) -> Floats:
    """Rising bets, after 40 halvings of the first. Those suit outcomes that are far too large."""
    return np.concatenate([bets[0] * 0.5 ** np.arange(40, 0, -1), bets])


def verdict_of(disagrees: bool, agrees: bool) -> Verdict:
    if disagrees:
        return Verdict.DISAGREES
    return Verdict.AGREES if agrees else Verdict.INCONCLUSIVE


def last_refuted(
    refuted: Callable[[Floats], NDArray[np.bool_]], outer: Floats, inner: Floats, steps: int = 48
) -> Floats:
    """Bisect from `outer` towards `inner`. The result is `outer` or a point that was refuted."""
    for _ in range(steps):
        middle = (outer + inner) / 2
        out = refuted(middle)
        outer, inner = np.where(out, middle, outer), np.where(out, inner, middle)
    return outer


def log_mean_exp(terms: Floats) -> Floats:
    """The log of the average of exp(terms) along the last axis."""
    top = terms.max(axis=-1)
    # exp is slow where it underflows, and exp(-50) is lost in the rounding of a sum with 1.
    shares = np.exp(np.maximum(terms - top[..., None], -50))
    return top + np.log(shares.sum(axis=-1) / terms.shape[-1])
