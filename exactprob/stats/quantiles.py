"""The rule for a quantile: two one-sided claims about a probability."""

from __future__ import annotations

from dataclasses import replace
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from exactprob.results.record import Verdict
from exactprob.stats.proportions import ProbabilityRule, RecordedProbabilityRule, Successes
from exactprob.stats.rule import Bounds, Promise, Rule, verdict_of


class Ranks(NamedTuple):
    trials: int
    below: int
    up_to: int
    near: int = 0
    """Those that the value could have been rounded to."""


class QuantileRule(Rule[Ranks]):
    """P(X < x) lies from 0 to the level, and P(X ≤ x) from the level to 1. They share alpha."""

    def __init__(self, level: Fraction, promise: Promise, one_look: bool) -> None:
        super().__init__(promise)
        rule, half = RecordedProbabilityRule if one_look else ProbabilityRule, level / 2
        shared = promise.with_half_of_alpha()
        self._level, self.method = float(level), rule.method
        self.sides = [
            rule(centre, replace(shared, slack=promise.slack + width))
            for centre, width in ((half, half), (half + Fraction(1, 2), Fraction(1, 2) - half))
        ]

    def add(self, summary: Ranks) -> None:
        self.trials += summary.trials
        for side, count in zip(self.sides, summary[1:3], strict=True):
            side.add(Successes(summary.trials, count))

    def look(self) -> Verdict:
        verdicts = {side.look() for side in self.sides}
        self.margin = max(side.margin for side in self.sides)
        return verdict_of(Verdict.DISAGREES in verdicts, verdicts == {Verdict.AGREES})

    def state(self) -> tuple[Any, ...]:
        return tuple(side.state() for side in self.sides)

    def bounds(self, states: list[tuple[Any, ...]], verdict: Verdict) -> Bounds:
        below, up_to = (
            side.bounds([state[i] for state in states], verdict)
            for i, side in enumerate(self.sides)
        )
        return Bounds(*(np.clip(self._level, a, b) for a, b in zip(below, up_to, strict=True)))

    def ruled_out(self) -> float | None:
        _, low, high = self.bounds([self.state()], Verdict.AGREES)
        gap = max(high.item() - self._level, self._level - low.item())
        return gap if 0 < gap < max(self._level, 1 - self._level) else None

    def cost(self) -> float:
        return max(side.cost() for side in self.sides)
