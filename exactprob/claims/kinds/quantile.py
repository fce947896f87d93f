"""The claim that a number is a quantile of the outcomes."""

from __future__ import annotations

from dataclasses import dataclass
from fractions import Fraction
from typing import Any, NamedTuple, Unpack

import numpy as np

from exactprob.claims.base import Allowed, Claim, Decision, ExactAnswers
from exactprob.claims.display import Display
from exactprob.claims.exact_tables import as_float, shown
from exactprob.claims.kinds.probability import default_tolerance
from exactprob.claims.pictures import convergence
from exactprob.claims.stating import ClaimOptions, Statement
from exactprob.claims.tallying.counting import as_floats, as_list
from exactprob.claims.terms import Terms
from exactprob.core.arguments import rational
from exactprob.core.equality import all_hold, is_at_most
from exactprob.core.expected import Expected
from exactprob.core.expected.forms import NumberReader
from exactprob.core.matching import NEAR
from exactprob.core.numerals import decimal_text, short_text
from exactprob.core.outcomes import number_in
from exactprob.core.tally import Locate, Outcomes
from exactprob.errors import InputError
from exactprob.plots.charts import Chart, Table
from exactprob.results.record import Record, Verdict
from exactprob.stats.quantiles import QuantileRule, Ranks

_FEWEST_PLACES = 2


def quantile(level: Any, value: Any, **options: Unpack[ClaimOptions]) -> Statement:
    """The claim that P(outcome < value) ≤ level ≤ P(outcome ≤ value). Its `tol` is in probability.

    Args:
        level: Between 0 and 1. The median's is 1/2.
        value: The quantile.
        **options: As for `claim`. `rel_tol` is a share of the smaller tail.

    Examples:
        >>> from exactprob import verify
        >>> print(verify(lambda rng: rng.expovariate(1), quantile(0.5, "log(2)"), tol=0.02).verdict)
        agrees
    """
    return Statement(options, _read, (level, value))


@dataclass(frozen=True, kw_only=True)
class ExpectedQuantile(Expected):
    level: Fraction


def _read(read: NumberReader, is_mean: bool, level: Any, value: Any) -> ExpectedQuantile:
    p, x = rational(read(level, "The level"), "The level"), read(value, "The quantile")
    if not 0 < p < 1:
        raise InputError(
            f"The level is {level}, but it must lie between 0 and 1. It comes first, as in "
            "quantile(0.5, 12)."
        )
    name = "median" if 2 * p == 1 else f"{decimal_text(p)} quantile"
    shown_value = f"{value:.9g}" if isinstance(value, float) else short_text(x)
    return ExpectedQuantile(value=x, text=f"a {name} of {shown_value}", level=p)


class QuantileDisplay(Display):
    measure = "share of outcomes up to the value"
    gap_name = "level"
    claim_label = "claimed"
    scope = " in the share of outcomes on either side"
    noun = "quantile"
    per_entry = False

    def pictures(self, record: Record) -> list[Chart | Table]:
        return convergence(record, self.measure, limits=(0.0, 1.0))


class QuantileClaim(Claim):
    """The estimate is the level nearest to the claimed one at which the value is a quantile."""

    kind = "quantile"
    display = QuantileDisplay()
    expected: ExpectedQuantile

    @classmethod
    def accepts(cls, expected: Expected, terms: Terms | None) -> bool:
        return isinstance(expected, ExpectedQuantile)

    def __init__(self, expected: ExpectedQuantile, terms: Terms, one_look: bool) -> None:
        super().__init__(expected, terms, one_look)
        level = expected.level
        room = min(level, 1 - level)
        promise = terms.promise(default_tolerance(level), room, room / 2)
        if promise.gap > min(level, 1 - level):
            raise InputError(
                f"The tolerance is more than the tail beyond {expected.text}, so a value past "
                "every outcome would agree. Give a smaller tol."
            )
        self._seen, self._is_recorded = Ranks(0, 0, 0), one_look
        self.rule = QuantileRule(level, promise, one_look)
        self.tally = RankTally(rational(expected.value, "The quantile"))
        self.targets, self.limits = np.array([float(level)]), (float(level), float(level))

    def add(self, summary: Ranks) -> None:
        super().add(summary)
        self._seen = self.tally.merge(self._seen, summary)

    def review(self, verdict: Verdict) -> None:
        trials, below, up_to, near = self._seen
        due = float(self.expected.level) * trials
        if verdict is Verdict.DISAGREES and 2 * near > max(below - due, due - up_to):
            cause = (
                f"Of the outcomes, {near:,} miss the value only by a rounding, and the verdict "
                "hangs on them. Round both alike, or count in whole numbers."
            )
            if self._is_recorded:
                raise InputError(cause)
            self.notes.append(cause)

    def allowed(self) -> list[Allowed]:
        assert isinstance(self.rule, QuantileRule)
        sides = ((side, float(side.p), float(side.promise.slack)) for side in self.rule.sides)
        return [Allowed(side, centre - slack, centre + slack) for side, centre, slack in sides]

    @classmethod
    def pilot_trials(cls, expected: Any, terms: Terms) -> int:
        return 0

    @classmethod
    def decide(cls, expected: ExpectedQuantile, answers: ExactAnswers, slack: Fraction) -> Decision:
        law, level = answers.law(), expected.level
        ranks = RankTally(rational(expected.value, "The quantile"))
        sides = ranks.sides(list(law), lambda _, x: f"The simulator can return {x!r:.60}")
        below, up_to = (sum(p for p, b in zip(law.values(), x, strict=True) if b) for x in sides)
        rounding, left = max(expected.rounding, answers.rounding), law.unexplored

        def holds(more_below: Any, more_up_to: Any) -> bool | None:
            low = is_at_most(below + more_below, level + slack, rounding)
            return all_hold([low, is_at_most(level - slack, up_to + more_up_to, rounding)])

        # What is unexplored may lie on either side.
        matches = True if holds(left, 0) else False if holds(0, left) is False else None
        verb = "cannot be shown to have" if matches is None else "does not have"
        shares = [" ".join(shown(share + Fraction(0))).strip() for share in (below, up_to)]
        found = f"{shares[0]} below it, and {shares[1]} up to it"
        return Decision(
            matches=matches,
            found=found,
            estimate=float(np.clip(float(level), as_float(below), as_float(up_to))),
            is_partial=bool(left),
            is_equality=False,
            explanation=() if matches else (f"{verb} {expected.text}: it has {found}",),
        )


class RankTally(NamedTuple):
    """Counts the outcomes below a value, and those up to it."""

    value: Fraction

    def __call__(self, outcomes: Outcomes, locate: Locate, counts: Any = None) -> Ranks:
        sides = (*self.sides(outcomes, locate), self._are_near(outcomes, locate))
        if counts is None:
            return Ranks(len(outcomes), *(int(side.sum()) for side in sides))
        return Ranks(int(counts.sum()), *(int(counts[side].sum()) for side in sides))

    def _are_near(self, outcomes: Outcomes, locate: Locate) -> Any:
        x, value = as_floats(outcomes, locate, "a quantile"), float(self.value)
        is_near = np.abs(x - value) <= NEAR * abs(value)
        if round(value, _FEWEST_PLACES) != value:
            is_near |= np.isin(x, [round(value, places) for places in range(_FEWEST_PLACES, 10)])
        return is_near & (x != value) & (x % 1 != 0)

    def merge(self, first: Ranks, second: Ranks) -> Ranks:
        return Ranks(*(a + b for a, b in zip(first, second, strict=True)))

    def sides(self, outcomes: Outcomes, locate: Locate) -> tuple[Any, Any]:
        """A float that the value rounds to is the value. Any other number is compared exactly."""
        x, value = as_floats(outcomes, locate, "a quantile"), float(self.value)
        if len(outcomes) and isinstance(outcomes[0], np.float16 | np.float32):
            with np.errstate(over="ignore"):
                value = float(type(outcomes[0])(value))
        below, up_to = x < value, x <= value
        if abs(value) >= 2**53:
            for index in np.flatnonzero(x == value):
                if not isinstance(outcome := as_list(outcomes[index : index + 1])[0], float):
                    number = number_in(outcome) or 0
                    below[index], up_to[index] = number < self.value, number <= self.value
        return below, up_to
