"""An estimate with no claim: it is judged like one, and "agrees" once its interval is narrow."""

from __future__ import annotations

import math
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from exactprob.claims.base import Claim
from exactprob.claims.display import Display
from exactprob.claims.kinds.probability import SuccessTally
from exactprob.claims.tallying.centring import Centring
from exactprob.claims.tallying.sums import (
    MomentTally,
    SumTally,
    bounds_assumption,
    variance_assumption,
)
from exactprob.claims.terms import Terms, one_percent_of_root
from exactprob.core.arguments import positive
from exactprob.core.expected import Expected
from exactprob.errors import InputError
from exactprob.results.record import Verdict
from exactprob.stats.means import BoundedMeanRule
from exactprob.stats.planned_look import PlannedLook
from exactprob.stats.proportions import ProbabilityRule, RecordedProbabilityRule, Successes
from exactprob.stats.ranges import RangeRule
from exactprob.stats.rule import MOST_TRIALS, Promise

_FINEST_SHARE = Fraction(1, 10**5)
"""With `rel_tol` the width is not known, so the bets go down to this share of the scale."""
_NEAR_ZERO_AFTER = 10**7
_FOR_THE_PLAN = 0.9
"""Of alpha, for a live probability. The rest is for an interval that holds at any time."""


@dataclass(frozen=True, kw_only=True)
class NothingExpected(Expected):
    """What an estimate has in place of an answer."""

    value: None = None
    text: str = "an estimate"
    max_trials: int | None = None


class Estimation(Claim):
    """The interval is the one that a check gives when it is inconclusive, at `terms.alpha`.

    A live probability also has one planned look, which is far narrower.
    """

    display = Display()
    is_cost_known = False

    @classmethod
    def accepts(cls, expected: Expected, terms: Terms | None) -> bool:
        return False

    def __init__(self, expected: Expected, terms: Terms, one_look: bool) -> None:
        super().__init__(expected, terms, one_look)
        variance = terms.read_variance()
        low, high = terms.read_bounds() if terms.bounds is not None else (Fraction(0), Fraction(1))
        scale = 200 * one_percent_of_root(variance) if variance else high - low
        if not scale or variance == 0:
            raise InputError(
                "The outcomes are said never to vary, so there is nothing to estimate."
            )
        asked = terms.promise(scale / 200, Fraction(1))
        self._is_relative, self._tol = terms.rel_tol is not None, float(asked.tol)
        tol = scale * _FINEST_SHARE if self._is_relative else min(asked.tol, scale / 4)
        promise = Promise(tol, Fraction(0), asked.alpha, asked.alpha)
        self._plan: PlannedLook | None = None
        if terms.bounds is not None:
            middle = (low + high) / 2
            self.rule = BoundedMeanRule([middle], (low, high), promise)
            self.tally = SumTally(Centring((middle,), high - low, ((low, high),)))
            self.assumptions.append(bounds_assumption([(low, high)]))
        elif variance is not None:
            unit, origin = positive(scale / 2, "variance"), Fraction(0)
            self.rule = RangeRule((-math.inf, math.inf), origin, variance, unit, promise)
            self.tally = MomentTally(Centring((origin,), unit, None), 2)
            self.assumptions.append(variance_assumption("The simulator's variance", variance))
        else:
            alpha = asked.alpha
            if not one_look:
                share, alpha = _FOR_THE_PLAN * alpha, (1 - _FOR_THE_PLAN) * alpha
                most = expected.max_trials if isinstance(expected, NothingExpected) else None
                self._plan = PlannedLook(share, self._tol, self._is_relative, most)
            # With no point within the tolerance, the mixture is Jeffreys' alone.
            wide = Promise(Fraction(1), Fraction(0), alpha, alpha)
            rule = RecordedProbabilityRule if one_look else ProbabilityRule
            self.rule, self.tally = rule(Fraction(1, 2), wide), SuccessTally()
        self.targets = np.zeros(1)
        self._cost, self._next_look = 1.0, 0.0

    def figures(self) -> tuple[float, float, float]:
        """The estimate and the ends of its interval."""
        value, low, high = self.rule.bounds([self.rule.state()], Verdict.INCONCLUSIVE)
        found = [(value.item(), low.item(), high.item())]
        found += [self._plan.figures] if self._plan and self._plan.figures else []
        return min(found, key=lambda one: (not self._is_narrow(*one), one[2] - one[1]))

    def _is_narrow(self, value: float, low: float, high: float) -> bool:
        """With `rel_tol`, the truth is then within that share of itself from the estimate."""
        wanted = self._tol * (max(low, -high, 0) if self._is_relative else 1)
        return max(high - value, value - low) <= wanted

    def end_at_the_limit(self) -> bool:
        """For trials that `max_trials` alone has ended. It says whether they were enough."""
        if self._plan and not self._plan.figures:
            self._cost = self.cost()
            self._plan.take(self._successes())
        return self._is_narrow(*self.figures())

    def _successes(self) -> Successes:
        assert isinstance(self.rule, ProbabilityRule)
        return Successes(self.rule.trials, self.rule.successes)

    def look(self) -> Verdict:
        if self._plan and not self._plan.figures:
            self._plan.see(self._successes())
            if self._plan.figures and self._is_narrow(*self._plan.figures):
                return Verdict.AGREES
        # An interval costs a search, so none is made while it is sure to be far too wide.
        if (trials := self.rule.trials) < self._next_look:
            return Verdict.INCONCLUSIVE
        self.rule.look()
        if self.violated_assumption():
            return Verdict.DISAGREES
        value, low, high = self.figures()
        width = max(high - value, value - low)
        aim = self._tol * (max(abs(value), width) if self._is_relative else 1)
        is_open = not math.isfinite(width) or (self._is_relative and not value)
        cost = trials * 1e6 if is_open else trials * (width / aim) ** 2
        self._cost = min(max(cost, trials), MOST_TRIALS)
        self._next_look = min(trials * math.sqrt(self._cost / trials) * 0.9, 2 * trials)
        return Verdict.AGREES if self._is_narrow(value, low, high) else Verdict.INCONCLUSIVE

    def cost(self) -> float:
        if self._plan and not self._plan.figures:
            return min(self._cost, self._plan.cost)
        return self._cost

    def narrowing_ahead(self) -> None:
        """Its default is a width, and is never narrowed."""

    def reason_to_stop(self) -> str | None:
        if not self._is_relative or self.rule.trials < _NEAR_ZERO_AFTER:
            return None
        _, low, high = self.figures()
        if low > 0 or high < 0:
            return None
        return "Stopped, since the truth may be 0, of which rel_tol can be no share. Give tol."
