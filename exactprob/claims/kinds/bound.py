"""The claim that a probability or a mean lies within limits."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import partial
from typing import Any, Unpack

import numpy as np

from exactprob.claims.base import Decision, ExactAnswers
from exactprob.claims.default_tolerance import ClaimOfMeans
from exactprob.claims.display import Display
from exactprob.claims.exact_tables import as_float, shown
from exactprob.claims.kinds.ordering import against
from exactprob.claims.kinds.probability import SuccessTally, default_tolerance
from exactprob.claims.pictures import convergence
from exactprob.claims.stating import ClaimOptions, Statement
from exactprob.claims.tallying.centring import Centring
from exactprob.claims.tallying.sums import (
    MomentTally,
    bounded,
    bounds_assumption,
    smallest,
    unit_for,
    variance_assumption,
)
from exactprob.claims.terms import Terms, one_percent_of_root
from exactprob.core.arguments import rational
from exactprob.core.equality import all_hold, is_at_most
from exactprob.core.expected import Expected
from exactprob.core.expected.forms import NumberReader
from exactprob.core.numerals import Exact, decimal_text, is_sympy, short_text
from exactprob.core.simulator import RngChoice
from exactprob.errors import InputError
from exactprob.plots.charts import Chart, Table
from exactprob.results.figures import outward
from exactprob.results.record import Record, Verdict
from exactprob.stats.proportions import ProbabilityRule, RecordedProbabilityRule
from exactprob.stats.ranges import RangeRule
from exactprob.stats.rule import Bounds, Floats
from exactprob.wording import BOUNDS_OR_VARIANCE

_FOR_A_MEAN = f"To bound a mean, pass {BOUNDS_OR_VARIANCE}"


def at_most(
    limit: Any, times: Any = 1, *, rng: RngChoice | None = None, **options: Unpack[ClaimOptions]
) -> Statement:
    """The claim that a probability is at most this. With `bounds` or `variance`, a mean.

    *Agrees* rules out `limit + tol` or more.

    Args:
        limit: A number, or one for each entry of a vector. Or another simulator, as for `same_as`,
            whose own probability or mean is the limit.
        times: What the other simulator's is multiplied by.
        rng: The other simulator's kind of generator.
        **options: As for `claim`. `of`, `given`, `bounds` and `variance` apply to both simulators.

    Examples:
        >>> from exactprob import verify
        >>> print(verify(lambda rng: rng.random() < 0.01, at_most(0.05)).verdict)
        agrees
        >>> old = lambda rng: rng.random() < 0.3
        >>> print(verify(lambda rng: rng.random() < 0.2, at_most(old, times=0.5)).verdict)
        disagrees
    """
    return _one_sided(between(None, _given(limit), **options), limit, 1, times, rng)


def at_least(
    limit: Any, times: Any = 1, *, rng: RngChoice | None = None, **options: Unpack[ClaimOptions]
) -> Statement:
    """The claim that a probability is at least this. With `bounds` or `variance`, a mean.

    *Agrees* rules out `limit - tol` or less.

    Args:
        limit: A number, or one for each entry of a vector. Or another simulator, as for `same_as`,
            whose own probability or mean is the limit.
        times: What the other simulator's is multiplied by.
        rng: The other simulator's kind of generator.
        **options: As for `claim`. `of`, `given`, `bounds` and `variance` apply to both simulators.

    Examples:
        >>> from exactprob import verify
        >>> print(verify(lambda rng: rng.randint(1, 6), at_least(4, bounds=(1, 6))).verdict)
        disagrees
    """
    return _one_sided(between(_given(limit), None, **options), limit, -1, times, rng)


def _one_sided(stated: Statement, limit: Any, sign: int, times: Any, rng: str | None) -> Statement:
    if callable(limit) and not (is_sympy(limit) or hasattr(limit, "formula")):
        return against(limit, sign, times, rng, stated)
    if times != 1 or rng is not None:
        raise InputError(
            f"times and rng are for another simulator, but the limit is {limit!r:.60}. Leave them "
            "out, or pass the simulator itself, without calling it."
        )
    return stated


def between(low: Any, high: Any, **options: Unpack[ClaimOptions]) -> Statement:
    """The claim that a probability lies in a range. With `bounds` or `variance`, a mean.

    Args:
        low: A number, or one for each entry of a vector.
        high: The same.
        **options: As for `claim`.

    Examples:
        >>> from exactprob import verify
        >>> print(verify(lambda rng: rng.random() < 0.5, between(0.4, 0.6)).verdict)
        agrees
    """
    _given(high if low is None else low)
    return Statement(options, _read, (low, high), is_per_entry=True)


def _given(limit: Any) -> Any:
    if limit is None:
        raise InputError("The limit is None. Give a number.")
    return limit


@dataclass(frozen=True, kw_only=True)
class ExpectedRange(Expected):
    """Its value is the two limits, of which one may be None."""

    noun: str


def _read(read: NumberReader, is_mean: bool, *limits: Any) -> ExpectedRange:
    low, high = (None if x is None else read(x, "A limit") for x in limits)
    if low is not None and high is not None and is_at_most(low, high, Fraction(0)) is False:
        raise InputError(f"between has {_text(low)} above {_text(high)}. Give the lower one first.")
    noun = "mean" if is_mean else "probability"
    return ExpectedRange(value=(low, high), text=f"a {noun} {_words(low, high)}", noun=noun)


def _words(low: Exact | None, high: Exact | None) -> str:
    if low is None or high is None:
        return f"of at most {_text(high)}" if low is None else f"of at least {_text(low)}"
    return f"between {_text(low)} and {_text(high)}"


def _text(limit: Any) -> str:
    """A limit is mostly written as a decimal."""
    is_broken = type(limit) is Fraction and limit.denominator > 1
    is_decimal = is_broken and Fraction(decimal_text(limit)) == limit
    return decimal_text(limit) if is_decimal else short_text(limit)


class BoundDisplay(Display):
    claim_label = "claimed"
    per_entry = False

    def pictures(self, record: Record) -> list[Chart | Table]:
        if record.exact_text.startswith("a mean"):
            return convergence(record, "mean")
        return convergence(record, "probability", limits=(0.0, 1.0))

    def short_claim(self, record: Record) -> str:
        low, high = record.limits or (None, None)
        if low is None:
            return "a range" if high is None else f"≤ {high:g}"
        return f"≥ {low:g}" if high is None else f"{low:g} to {high:g}"


class BoundClaim(ClaimOfMeans):
    """Within known bounds, a range is its centre with half its width as more slack."""

    kind = "bound"
    display = BoundDisplay()
    is_one_sided = True
    expected: ExpectedRange

    @classmethod
    def accepts(cls, expected: Expected, terms: Terms | None) -> bool:
        return isinstance(expected, ExpectedRange)

    def __init__(self, expected: ExpectedRange, terms: Terms, one_look: bool) -> None:
        super().__init__(expected, terms, one_look)
        low, high = (None if x is None else rational(x, "A limit") for x in expected.value)
        self._low, self._high, self._half = low, high, Fraction(0)
        self._ends = [end for end in (low, high) if end is not None]
        self.limits = None if low is None else float(low), None if high is None else float(high)
        self.targets = np.array([float(self._ends[0])])
        if terms.bounds is not None:
            self._within_bounds(terms)
        elif terms.variance is not None:
            self._with_variance(terms)
        else:
            self._of_a_probability(terms, one_look)

    def _of_a_probability(self, terms: Terms, one_look: bool) -> None:
        for end in self._ends:
            if not 0 <= end <= 1:
                raise InputError(f"The limit {_text(end)} is not a probability. {_FOR_A_MEAN}")
        default = min(map(default_tolerance, self._ends))
        widest = min(min(end, 1 - end) for end in self._ends) / 2
        self._promise = terms.promise(default, smallest(self._ends), widest)
        centre = self._centre(Fraction(0), Fraction(1))
        widened = replace(self._promise, slack=self._promise.slack + self._half)
        rule = RecordedProbabilityRule if one_look else ProbabilityRule
        self.rule, self.tally = rule(centre, widened), SuccessTally()

    def _within_bounds(self, terms: Terms) -> None:
        least, most = terms.read_bounds()
        self.assumptions.append(bounds_assumption([(least, most)]))
        default = terms.default_within(most - least)
        self._promise = promise = terms.promise(default, smallest(self._ends))
        centre = self._centre(least, most)
        widened = replace(terms, tol=promise.tol, rel_tol=None, slack=promise.slack + self._half)
        self.rule, self.tally = bounded([centre], widened, None)

    def _centre(self, least: Fraction, most: Fraction) -> Fraction:
        """Of the part of the range that is possible."""
        low = least if self._low is None else max(self._low, least)
        high = most if self._high is None else min(self._high, most)
        possible = f"every mean from {_text(least)} to {_text(most)}"
        if low > high:
            raise InputError(f"The claim is {self.expected.text}, which rules out {possible}.")
        if low - self.promise.gap < least and high + self.promise.gap > most:
            raise InputError(
                f"With its tolerance, {self.expected.text} allows {possible}, so the check could "
                f"not fail. Give a tighter limit or a smaller tol. {_FOR_A_MEAN}"
            )
        self._half = (high - low) / 2
        return low + self._half

    def _with_variance(self, terms: Terms) -> None:
        variance, origin = terms.read_variance(), self._ends[0]
        assert variance is not None
        promise = terms.promise(one_percent_of_root(variance), smallest(self._ends))
        unit = unit_for(variance, promise)
        low = -math.inf if self._low is None else 0.0
        high = math.inf if self._high is None else float((self._high - origin) / unit)
        self.rule = RangeRule((low, high), origin, variance, unit, promise)
        self.tally = MomentTally(Centring((origin,), unit, None), 2)
        self.assumptions.append(variance_assumption("The simulator's variance", variance))

    @classmethod
    def decide(cls, expected: ExpectedRange, answers: ExactAnswers, slack: Fraction) -> Decision:
        (low, high), got = expected.value, answers.mean()
        holds = partial(is_at_most, rounding=max(expected.rounding, answers.rounding))
        findings = [] if low is None else [holds(low - slack, got)]
        findings += [] if high is None else [holds(got, high + slack)]
        matches = all_hold(findings)
        verb = "cannot be shown to have" if matches is None else "does not have"
        words = f"{verb} a mean {_words(low, high)}: it has {' '.join(shown(got)).strip()}"
        return Decision(
            matches=matches,
            found=short_text(got, 200),
            estimate=as_float(got),
            is_equality=False,
            explanation=() if matches else (words,),
        )

    @classmethod
    def claimed_ranges(cls, expected: Any) -> list[tuple[Any, Any]]:
        return [expected.value]

    @classmethod
    def claimed_and_usual(cls, expected: Any, usual: Floats) -> list[tuple[Any, float]]:
        return [(limit, usual[0]) for limit in expected.value if limit is not None]

    def intervals(self, looks: list[tuple[Any, ...]], verdict: Verdict) -> Bounds:
        _, low, high = bounds = Bounds(*map(np.array, self.rule.bounds(looks, verdict)))
        if verdict is Verdict.AGREES:
            gap = self.promise.gap
            if self._low is not None:
                low[-1] = low[-1].clip(float(self._low - gap))
            if self._high is not None:
                high[-1] = high[-1].clip(None, float(self._high + gap))
        return bounds

    def ruled_out(self) -> float | None:
        gap = self.rule.ruled_out()
        return gap - float(self._half) if gap is not None and gap > self._half else None

    def meaning(
        self, verdict: Verdict, ruled_out: float | None, needed: int | None, recorded: bool
    ) -> str:
        promise, noun = self.promise, self.expected.noun
        if verdict is Verdict.DISAGREES:
            near = f", give or take {float(promise.slack):g}," if promise.slack else ""
            return (
                f"A simulator with {self.expected.text}{near} fails this check with probability "
                f"below {promise.alpha:g}."
            )
        gap = promise.gap
        sides = [] if self._low is None else [f"{outward(self._low - gap, gap, -1)} or less"]
        sides += [] if self._high is None else [f"{outward(self._high + gap, gap, 1)} or more"]
        far = f"{noun} of {', or of '.join(sides)}{',' if len(sides) > 1 else ''}"
        if verdict is Verdict.AGREES:
            return (
                f"A {far} is ruled out: a simulator with one passes with probability below "
                f"{promise.beta:g}."
            )
        unit = "rows" if recorded else "trials"
        more = f"; about {needed:,} {unit} would settle it" if needed else ""
        return f"These {unit} do not rule out a {far.removesuffix(',')}{more}."
