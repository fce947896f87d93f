"""The claim that a probability or a mean is at most, or at least, a multiple of another's."""

from __future__ import annotations

import random
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from fractions import Fraction
from functools import partial
from typing import Any

import numpy as np

from exactprob.claims.base import Decision, ExactAnswers
from exactprob.claims.default_tolerance import ClaimOfMeans
from exactprob.claims.display import Display
from exactprob.claims.exact_tables import as_float, shown
from exactprob.claims.kinds.probability import SuccessTally
from exactprob.claims.kinds.rivals import ExpectedOther, RivalClaim, bound_and_named
from exactprob.claims.stating import Statement
from exactprob.claims.tallying.centring import Centring
from exactprob.claims.tallying.sums import (
    MomentTally,
    bounds_assumption,
    refuse_too_fine,
    unit_for,
    variance_assumption,
)
from exactprob.claims.terms import Terms, one_percent_of_root
from exactprob.core.arguments import positive
from exactprob.core.equality import is_at_most
from exactprob.core.expected import Expected
from exactprob.core.expected.forms import NumberReader
from exactprob.core.foreign.torch_generators import state_mark, torch_generators
from exactprob.core.generators import is_generator, kind_of, named_values
from exactprob.core.numerals import Exact, decimal_text, short_text
from exactprob.core.outcomes import read_outcome
from exactprob.core.reachable import Reachable
from exactprob.core.simulator import unwrap
from exactprob.errors import InputError
from exactprob.plots.text import aligned
from exactprob.results.record import Record, Verdict
from exactprob.source.written_function import WrittenFunction, signature_of
from exactprob.stats.moments import Moments
from exactprob.stats.proportions import Successes
from exactprob.stats.ranges import VarianceWatch
from exactprob.stats.relations.excess import ExcessRule, Spread, excess_within
from exactprob.stats.rule import Bounds
from exactprob.wording import BOUNDS_OR_VARIANCE

_TRUTHS = Fraction(0), Fraction(1)
_MOST_TIMES = 10**12
_PROBES, _PROBE_SECONDS = 64, 0.05
_WHOSE = "The simulator's", "The other simulator's"


@dataclass(frozen=True, kw_only=True)
class AgainstAFunction(Statement):
    """Where the parameters vary, the function may instead give a limit from them."""

    function: Callable[..., Any]
    as_a_limit: Statement | None
    """The claim that it then is. None if the function can only be a simulator."""

    def with_values(self, value_of: Callable[[Any], Any], values: Mapping[str, Any]) -> Statement:
        if self.as_a_limit is not None and _only_reckons(self.function, value_of, values):
            return self.as_a_limit.with_values(value_of, values)
        return super().with_values(value_of, values)


def against(
    other: Callable[..., Any], sign: int, times: Any, rng: str | None, as_a_limit: Statement
) -> Statement:
    """The sign is 1 for at most, and -1 for at least."""
    is_plain = type(times) is int and times == 1 and rng is None
    return AgainstAFunction(
        as_a_limit.options,
        partial(_read, other, sign, rng),
        (times,),
        function=other,
        as_a_limit=as_a_limit if is_plain else None,
    )


def _only_reckons(
    function: Callable[..., Any], value_of: Callable[[Any], Any], values: Mapping[str, Any]
) -> bool:
    """Whether the parameters alone give its value: it takes no generator, and shows no draw."""
    inner, _, _, is_batch = unwrap(function)
    others = [p for p in signature_of(function).parameters.values() if p.name not in values]
    others = [p for p in others if p.kind is not p.VAR_KEYWORD]
    written = WrittenFunction(inner)
    if is_batch or any(p.default is p.empty or is_generator(written, p) for p in others):
        return False
    if any(map(_is_a_generator, (*named_values(written), *_held_by(function)))):
        return False
    before, end = _global_states(), time.process_time() + _PROBE_SECONDS
    first = read_outcome(value_of(function))
    for _ in range(_PROBES):
        if isinstance(first, bool) or repr(read_outcome(value_of(function))) != repr(first):
            return False
        if time.process_time() > end:
            break
    return _global_states() == before


def _is_a_generator(value: Any) -> bool:
    return bool(kind_of(value)) or value is random.Random or isinstance(value, random.Random)


def _held_by(function: Callable[..., Any]) -> list[Any]:
    """But for the global generators, which a limit may reach through a simulator that it solves."""
    shared = [getattr(draw, "__self__", None) for draw in (random.random, np.random.random_sample)]
    values = (x for x in Reachable(function).values if not callable(x))
    return [x for x in values if not any(x is one for one in shared)]


def _global_states() -> tuple[Any, ...]:
    state: Any = np.random.get_state()
    return random.getstate(), state[1].tobytes(), state[2:], *map(state_mark, torch_generators())


@dataclass(frozen=True, kw_only=True)
class ExpectedOrder(ExpectedOther):
    """The claim is that sign × (ours - times × theirs) is at most 0."""

    sign: int
    times: Exact
    noun: str
    theirs: str
    """Such as `2 times that of old`."""


def _read(
    other: Any, sign: int, rng: str | None, read: NumberReader, is_mean: bool, times: Any
) -> ExpectedOrder:
    other, name = bound_and_named(other, read)
    factor, noun = read(times, "times"), "mean" if is_mean else "probability"
    if not 1 / _MOST_TIMES <= (size := positive(factor, "times")) <= _MOST_TIMES:
        raise InputError(f"times is {times}, but it must lie between 1e-12 and 1e12.")
    theirs = f"that of {name}" if size == 1 else f"{decimal_text(size)} times that of {name}"
    text = f"a {noun} of at {'most' if sign > 0 else 'least'} {theirs}"
    return ExpectedOrder(
        value=other, text=text, rng=rng, sign=sign, times=factor, noun=noun, theirs=theirs
    )


class OrderDisplay(Display):
    measure = "difference from the limit"
    gap_name = "difference"
    claim_label = "claimed"
    per_entry = False

    def short_claim(self, record: Record) -> str:
        return "≤ other" if record.exact_text.partition(" of at ")[2][:4] == "most" else "≥ other"


class OrderClaim(ClaimOfMeans, RivalClaim):
    """Its estimate is the mean of X - cY."""

    kind = "order"
    display = OrderDisplay()
    is_one_sided = True
    expected: ExpectedOrder
    rule: ExcessRule

    @classmethod
    def accepts(cls, expected: Expected, terms: Terms | None) -> bool:
        return isinstance(expected, ExpectedOrder)

    def __init__(self, expected: ExpectedOrder, terms: Terms, one_look: bool) -> None:
        super().__init__(expected, terms, one_look)
        self.limits = (None, 0.0) if expected.sign > 0 else (0.0, None)
        self._times, self._unit = positive(expected.times, "times"), 1.0
        self._watches: list[VarianceWatch] = []
        if terms.bounds is None and terms.variance is not None:
            self._with_variance(terms)
        else:
            self._within_bounds(terms)

    def _within_bounds(self, terms: Terms) -> None:
        low, high = bounds = _TRUTHS if terms.bounds is None else terms.read_bounds()
        if low == high:
            raise InputError("The bounds say that the outcomes never vary. Give wider ones.")
        promise, sign = terms.promise(terms.default_within(high - low)), self.expected.sign
        least, most = excess_within(bounds, sign, self._times)
        within = f"With outcomes from {short_text(low)} to {short_text(high)}"
        if least > promise.slack:
            raise InputError(f"{within}, no simulator has {self.expected.text}. Check times.")
        if most < promise.gap:
            remedy = "" if terms.is_mean else f" To compare means, pass {BOUNDS_OR_VARIANCE}"
            raise InputError(
                f"{within}, every simulator has {self.expected.text}, or is within the tolerance "
                f"of it, so the check could not fail. Change times, or give a smaller tol.{remedy}"
            )
        refuse_too_fine(promise, most - least)
        self.rule = ExcessRule(promise, sign, self._times, bounds, None)
        self.tally = SuccessTally()
        if terms.is_mean:
            self._unit = float(high - low)
            self.tally = MomentTally(Centring((low,), high - low, (bounds,)), 1)
            self.assumptions.append(bounds_assumption([bounds]))

    def _with_variance(self, terms: Terms) -> None:
        variance = terms.read_variance()
        assert variance is not None
        promise = terms.promise(one_percent_of_root(variance))
        self._unit = float(unit := unit_for(variance, promise))
        self.rule = ExcessRule(promise, self.expected.sign, self._times, None, variance)
        self.tally = MomentTally(Centring((Fraction(0),), unit, None), 2)
        self._variance = variance
        self._watches = [VarianceWatch(float(variance / unit**2), promise) for _ in _WHOSE]
        self.assumptions.append(variance_assumption("Each simulator's variance", variance))

    def _joined(self, ours: Any, theirs: Any) -> tuple[Spread, Spread]:
        for watch, moments in zip(self._watches, (ours, theirs), strict=False):
            watch.add(moments)
            watch.look()
        return self._spread(ours), self._spread(theirs)

    def _spread(self, summary: Successes | Moments) -> Spread:
        n = summary.trials
        if isinstance(summary, Successes):
            share = summary.successes / n
            return Spread(n, share, share * (1 - share))
        first, second = (summary.table[1, 0, power, 0] / n for power in (0, 1))
        variance = max(float(second - first**2), 0.0)
        return Spread(n, self._unit * summary.mean.item(), self._unit**2 * variance)

    def violated_assumption(self) -> str | None:
        for whose, watch in zip(_WHOSE, self._watches, strict=False):
            if (seen := watch.excess()) is not None:
                return (
                    f"{whose} variance is {seen * self._unit**2:.4g}, more than the variance "
                    f"given, {float(self._variance):.4g}. Correct the simulator or the variance."
                )
        return super().violated_assumption()

    def ruled_out(self) -> float | None:
        is_violated = any(watch.excess() is not None for watch in self._watches)
        return None if is_violated else self.rule.ruled_out()

    def review(self, verdict: Verdict) -> None:
        ours, theirs = self.rule.means()
        noun = "share of True" if self.expected.noun == "probability" else "mean"
        self.notes.append(f"Its {noun} was {ours:.6g}, and the other's {theirs:.6g}.")

    def intervals(self, looks: list[tuple[Any, ...]], verdict: Verdict) -> Bounds:
        _, low, high = bounds = self.rule.bounds(looks, verdict)
        if verdict is Verdict.AGREES and self.expected.sign > 0:
            high[-1] = high[-1].clip(None, float(self.promise.gap))
        elif verdict is Verdict.AGREES:
            low[-1] = low[-1].clip(-float(self.promise.gap))
        return bounds

    def meaning(
        self, verdict: Verdict, ruled_out: float | None, needed: int | None, recorded: bool
    ) -> str:
        promise, expected = self.promise, self.expected
        if verdict is Verdict.DISAGREES:
            near = f", give or take {float(promise.slack):g}," if promise.slack else ""
            return (
                f"A simulator with {expected.text}{near} fails this check with probability below "
                f"{promise.alpha:g}."
            )
        side = "above" if expected.sign > 0 else "below"
        far = f"{expected.noun} that is {float(promise.gap):g} or more {side} {expected.theirs}"
        if verdict is Verdict.AGREES:
            return (
                f"A {far} is ruled out: a simulator with one passes with probability below "
                f"{promise.beta:g}."
            )
        unit = "rows" if recorded else "trials"
        more = f"; about {needed:,} {unit} would settle it" if needed else ""
        return f"These {unit} do not rule out a {far}{more}."

    @classmethod
    def decide(cls, expected: ExpectedOrder, answers: ExactAnswers, slack: Fraction) -> Decision:
        other = answers.of_another(expected.value, expected.rng)
        limit, got, sign = expected.times * other.mean(), answers.mean(), expected.sign
        rounding = max(expected.rounding, answers.rounding, other.rounding)
        matches = is_at_most(sign * got, sign * limit + slack, rounding)
        verb = "cannot be shown to have" if matches is None else "does not have"
        rows = [("limit", limit), ("simulator", got), ("difference", got - limit)]
        lines = f"{verb} {expected.text}", *aligned([(name, *shown(x)) for name, x in rows])
        return Decision(
            matches=matches,
            found=f"a difference of {short_text(got - limit, 180)}",
            estimate=as_float(got - limit),
            is_equality=False,
            explanation=() if matches else lines,
        )
