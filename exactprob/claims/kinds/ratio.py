"""The claim that outcomes (a, b) have a given E[a] / E[b], as a long-run average over cycles."""

from __future__ import annotations

import itertools
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, Unpack

import numpy as np

from exactprob.claims.base import Claim, Decision, ExactAnswers
from exactprob.claims.display import Display
from exactprob.claims.one_number import decide_number
from exactprob.claims.stating import ClaimOptions, Statement
from exactprob.claims.tallying.centring import Centring
from exactprob.claims.tallying.counting import as_list, in_the_pilot, refuse
from exactprob.claims.tallying.sums import bounds_assumption, variance_assumption
from exactprob.claims.terms import Terms, one_percent_of_root
from exactprob.core.arguments import positive, rational
from exactprob.core.expected import Expected
from exactprob.core.expected.forms import NumberReader
from exactprob.core.fields.entry_order import EntryOrder
from exactprob.core.numerals import exact_number, is_sympy, short_text
from exactprob.core.tally import Locate, Outcomes
from exactprob.errors import InputError, SimulatorError
from exactprob.results.record import Look
from exactprob.stats.moments import Moments
from exactprob.stats.ratios import RatioRule
from exactprob.stats.rule import Bounds, Floats

_PAIR = EntryOrder((2,))
_ROOM = Fraction(5, 4)
"""The variance is given at the claimed ratio, and is needed at every one within the gap."""


def ratio(value: Any, **options: Unpack[ClaimOptions]) -> Statement:
    """The claim that E[a] / E[b] is this, for outcomes (a, b) in which b is never negative.

    With a trial that plays one regenerative cycle, and returns its total and its length, that is
    the long-run average. The default `tol` is 1% of the value.

    Args:
        value: The ratio.
        **options: As for `claim`. It needs `bounds`, as one pair or one each for a and b; or
            `variance`, which is that of a - value × b, and may be `"estimate"`.

    Examples:
        >>> from exactprob import verify
        >>> family = lambda rng: (0, 1) if rng.random() < 0.5 else (1 + rng.getrandbits(1), 2)
        >>> print(verify(family, ratio("1/2", bounds=(0, 2), tol=0.02)).verdict)
        agrees
    """
    return Statement(options, _read, (value,))


class ExpectedRatio(Expected):
    """Its value is the ratio."""


def _read(read: NumberReader, is_mean: bool, value: Any) -> ExpectedRatio:
    number = read(value, "The ratio")
    shown = f"{value:.9g}" if isinstance(value, float) else short_text(number)
    return ExpectedRatio(value=number, text=f"a ratio of {shown}")


class RatioDisplay(Display):
    measure = "ratio of the means"
    claim_label = "claimed"
    scope = " in the ratio"
    noun = "ratio"
    per_entry = False


class RatioClaim(Claim):
    """One rare long cycle can carry the average, so it needs bounds or a variance."""

    kind = "ratio"
    display = RatioDisplay()
    is_cost_known, takes_vectors = False, True

    @classmethod
    def accepts(cls, expected: Expected, terms: Terms | None) -> bool:
        return isinstance(expected, ExpectedRatio)

    @classmethod
    def spread_of(cls, expected: ExpectedRatio, outcomes: list[Any]) -> Floats:
        tally = CycleTally(float(rational(expected.value, "The ratio")), None)
        return tally.excess_and_length(outcomes, in_the_pilot)[:, :1]

    def __init__(self, expected: ExpectedRatio, terms: Terms, one_look: bool) -> None:
        super().__init__(expected, terms, one_look)
        value = rational(expected.value, "The ratio")
        self.targets, self.limits = np.array([float(value)]), (float(value), float(value))
        promise = terms.promise(one_percent_of_root(value**2), abs(value))
        if terms.bounds is not None:
            pairs = tuple(each.read_bounds() for each in terms.for_each_entry(_PAIR))
            corners = np.array([(a - value * b, b) for a, b in itertools.product(*pairs)], float)
            self.rule = RatioRule(value, promise, corners.T, None)
            self.tally = CycleTally(float(value), pairs)
            self.assumptions.append(bounds_assumption(pairs))
        elif terms.variance is not None and not terms.is_per_entry:
            variance = _ROOM * positive(terms.read_variance(), "variance")
            self.rule = RatioRule(value, promise, None, float(variance))
            self.tally = CycleTally(float(value), None)
            what = "For each m within the tolerance of the ratio, the variance of a - m × b"
            self.assumptions.append(variance_assumption(what, variance))
        else:
            raise InputError(
                "A rare long cycle could carry any ratio. Give bounds=(low, high), or one number "
                'as variance=, that of a - ratio × b. variance="estimate" takes it from a pilot.'
            )

    def trace(self, trials: list[int], bounds: Bounds) -> tuple[Look, ...]:
        """Early intervals have no ends, and their estimates are still worth drawing."""
        looks = map(Look, trials, *(column[:, 0].tolist() for column in bounds))
        return tuple(look for look in looks if np.isfinite(look.estimate))

    @classmethod
    def decide(cls, expected: ExpectedRatio, answers: ExactAnswers, slack: Fraction) -> Decision:
        total, length = answers.means(_PAIR)
        if length == 0:
            raise SimulatorError("The second entry of the outcome has the mean 0, so no ratio.")
        found = total / length
        found = exact_number(found.factor() if is_sympy(found) else found)
        return decide_number(expected, found, answers, slack, "ratio")


@dataclass(frozen=True)
class CycleTally:
    """Sums of powers of a - rb and of b."""

    ratio: float
    bounds: Any

    def __call__(self, outcomes: Outcomes, locate: Locate, counts: Any = None) -> Moments:
        return Moments.of(self.excess_and_length(outcomes, locate), counts, 2)

    def merge(self, first: Moments, second: Moments) -> Moments:
        return first.plus(second)

    def excess_and_length(self, outcomes: Outcomes, locate: Locate) -> Floats:
        rows = Centring((Fraction(0),) * 2, Fraction(1), self.bounds, _PAIR)(outcomes, locate)
        if (is_bad := (rows[:, 1] < 0) | (np.abs(rows).max(axis=1) > 1e60)).any():
            index = int(is_bad.argmax())
            reason = "a ratio needs (a, b) with b of 0 or more, and neither beyond 1e60."
            refuse(locate, index, as_list(outcomes)[index], reason)
        rows[:, 0] -= self.ratio * rows[:, 1]
        return rows
