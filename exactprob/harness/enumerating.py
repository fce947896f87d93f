"""`assert_exact`: a simulator's exact answer against an expected one."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import replace
from fractions import Fraction
from typing import Any, NamedTuple

from exactprob.claims.base import Claim, Decision
from exactprob.claims.parts import urgency
from exactprob.claims.planning import Part, plan_for
from exactprob.claims.selection import kind_for
from exactprob.claims.terms import Terms
from exactprob.core.arguments import positive
from exactprob.core.expected import Expected, ExpectedLaw
from exactprob.core.simulator import RngChoice, Simulator, read_simulator
from exactprob.engine.enumeration import Enumeration
from exactprob.engine.isolation.keeping_state import KeepsStateError
from exactprob.engine.kernel.basics.limits import MAX_PATHS, MAX_SECONDS, MAX_STATES, Budget
from exactprob.engine.solutions import SimulatorRaised
from exactprob.errors import InputError, OutOfReachError, SimulatorError
from exactprob.harness.by_bounds import UnboundedClaimError, decide_by_bounds
from exactprob.harness.looking_into import looked_into, with_where_to_look
from exactprob.harness.verdicts.combining import combined_fields
from exactprob.harness.verdicts.concluding import Provenance
from exactprob.harness.verdicts.host import tell_host
from exactprob.harness.verdicts.inquiry import CheckInquiry
from exactprob.harness.verdicts.warning import warn
from exactprob.plots.text import visible, visible_lines
from exactprob.process.supervising import all_cpu_seconds, cpu_seconds, seconds_since
from exactprob.results.record import Record, Verdict
from exactprob.wording import Option

_FAILURES_SHOWN = 5
_SHARE_FOR_BOUNDS = 1 / 5


class SimulatorFailed(SimulatorError, AssertionError):
    """An exception in the simulator, which fails the assertion too."""


class EqualButForRoundingError(OutOfReachError, AssertionError):
    """The answers differ by no more than floats may have moved them, so neither verdict is due."""


def assert_exact(
    simulator: Callable[..., Any],
    expected: Any,
    *,
    of: Any = None,
    given: Callable[[Any], Any] | None = None,
    bounds: Any = None,
    tol: Any = None,
    rng: RngChoice | None = None,
    max_states: int = MAX_STATES,
    max_paths: int = MAX_PATHS,
    max_seconds: float = MAX_SECONDS,
) -> None:
    """Fail unless the simulator's exact answer is the expected one, or is within `tol` of it.

    Args:
        simulator: `f(rng)`, or `f()` on the global generators, with its parameters bound.
        expected: A number, a vector of means or a discrete law, in any form that `verify` takes,
            or a claim that an exact law can decide. A number is a mean, and the mean of True and
            False is a probability.
        of: What is measured: a function of the outcome, or the name or index of one of its fields.
        given: A predicate on the whole outcome. Trials in which it is false are left out.
        bounds: `(low, high)`, which every outcome is shown to lie within. As in `verify`, it makes
            a mapping a vector of means. No other answer needs it.
        tol: How far from the claim the answer may be, as a total variation distance for a law.
            Proved bounds can then pass it. Without `tol`, they can only fail it.
        rng: What it draws from: `"python"`, `"numpy"`, `"legacy"`, or `"seed"` for a fresh 32-bit
            integer in each call. By default its signature decides.
        max_states: The most states to keep.
        max_paths: The most paths to follow.
        max_seconds: The most CPU time to spend. After a refusal, bounds may take a fifth more.

    Raises:
        AssertionError: The answers differ, or the simulator raises on some draws.
        OutOfReachError: It cannot be known whether they are equal. That never passes.

    Examples:
        >>> assert_exact(lambda rng: rng.randint(1, 6) > 4, "1/3")
        >>> assert_exact(lambda rng: sorted([rng.random(), rng.random()]), ["1/3", "2/3"])
        >>> assert_exact(lambda rng: rng.randint(1, 6) > 4, 0.333, tol=1e-3)
    """
    __tracebackhide__ = True
    began = all_cpu_seconds()
    read = read_simulator(simulator, rng)
    plan = plan_for(expected, Terms(bounds=bounds), read.names, of, given)
    leeway = Fraction(0) if tol is None else positive(tol, "tol")
    budget = Budget(max_states, max_paths, max_seconds)
    source = Provenance(read.label, plan.name, None, None, read.parameters)
    found = [_decide(part, read, budget, leeway, source.name_of(plan, part)) for part in plan.parts]
    records = [one.record for one in found]
    record = records[0]
    if plan.whole is not None:
        record = Record(**combined_fields(plan.whole, records, source.name or source.label))
    failures = [one.failure for one in sorted(found, key=_urgency) if one.failure is not None]
    if len(failures) > 1:
        failures[0].args = ("\n".join(map(str, failures[:_FAILURES_SHOWN])),)
    inquiry = CheckInquiry(
        simulator, expected, Terms(bounds=bounds, slack=tol or 0), of, given, rng
    )
    record = looked_into(replace(record, seconds=seconds_since(began)), inquiry)
    if failures and record.verdict is Verdict.DISAGREES:
        more = "" if record.explanation is None else f"\n{record.explanation}"
        failures[0].args = (with_where_to_look(f"{failures[0]}{more}", record, inquiry),)
    tell_host(record, failures[0] if failures else None)
    if failures:
        raise failures[0]
    for warning in dict.fromkeys(warning for one in found for warning in one.warnings):
        warn(warning)


class _Decided(NamedTuple):
    record: Record
    failure: Exception | None
    warnings: list[str]


def _urgency(decided: _Decided) -> int:
    return urgency(decided.record)


def _decide(part: Part, simulator: Simulator, budget: Budget, tol: Fraction, name: str) -> _Decided:
    answer, terms = part.expected, part.terms
    slack = terms.read_slack() + tol
    kind = kind_for(answer, None)
    if terms.bounds is not None and isinstance(answer, ExpectedLaw):
        raise InputError("expected is a whole law, so bounds do not apply. Leave them out.")
    limits = None if terms.bounds is None or terms.is_per_entry else terms.read_bounds()
    engine = Enumeration(simulator, budget, limits, part.measure)
    failure: Exception | None
    try:
        if tol:
            decision = _within_tol(kind, answer, engine, slack, budget)
        else:
            decision = _with_no_tol(kind, answer, engine, slack, budget)
        if slack:
            decision = replace(decision, is_equality=False)
        subject = engine.name if name == simulator.label else name
        failure = _failure(decision, answer, engine, subject)
    except SimulatorRaised as error:
        raise SimulatorFailed(str(error)) from error.__cause__
    except OutOfReachError as refusal:
        unknown = (math.nan,) * len(answer.value) if kind.display.per_entry else math.nan
        notes = (" ".join(str(refusal).split()),)
        decision = Decision(matches=None, found="out of reach", estimate=unknown, notes=notes)
        failure = refusal
    record = _record(simulator, answer, kind.kind, decision, engine)
    return _Decided(replace(record, name=name, slack=float(slack)), failure, engine.warnings)


def _within_tol(
    kind: type[Claim], expected: Expected, engine: Enumeration, slack: Fraction, budget: Budget
) -> Decision:
    """Bounds come first, since they are exact where the game is small."""
    began = cpu_seconds()
    try:
        return decide_by_bounds(kind, expected, engine, slack)
    except OutOfReachError as refusal:
        if (seconds := budget.max_seconds - (cpu_seconds() - began)) <= 0:
            raise
        engine.allow(float(f"{seconds:.2g}"))
        try:
            return kind.decide(expected, engine, slack)
        except OutOfReachError:
            if isinstance(refusal, UnboundedClaimError):
                raise
            raise refusal from None


def _with_no_tol(
    kind: type[Claim], expected: Expected, engine: Enumeration, slack: Fraction, budget: Budget
) -> Decision:
    """Where no exact answer is found, bounds may still show that the claim is false."""
    try:
        return kind.decide(expected, engine, slack)
    except KeepsStateError:
        raise
    except OutOfReachError as refusal:
        engine.allow(budget.max_seconds * _SHARE_FOR_BOUNDS)
        try:
            decision = decide_by_bounds(kind, expected, engine, slack)
        except (OutOfReachError, InputError):
            raise refusal from None
        if decision.matches is False or not decision.radius:
            return decision
        advice = f"It has {decision.found}. To pass on bounds, give {Option('tol')}."
        raise type(refusal)(f"{refusal.message.marked} {advice}") from None


def _failure(
    decision: Decision, expected: Expected, engine: Enumeration, subject: str
) -> Exception | None:
    if decision.matches:
        return None
    first, *rest = decision.explanation
    notes = (f"  {note}" for note in (*expected.assumptions, *engine.assumptions))
    text = visible_lines("\n".join([f"{visible(subject)} {first}", *rest, *notes]))
    if decision.matches is False:
        return AssertionError(text)
    if decision.radius:
        return OutOfReachError(f"{text}\nGive a wider tol, or raise max_seconds.")
    if decision.is_partial:
        return OutOfReachError(f"{text}\nCompare the means, or check it by sampling with verify().")
    if expected.rounding or engine.rounding:
        return EqualButForRoundingError(
            f"{text}\nThe rounding of a float may explain so small a gap. Give each number "
            'exactly, as Fraction(1, 3) or "1/3", or check it by sampling with verify().'
        )
    return OutOfReachError(
        f"{text}\nThey can be neither proved equal nor told apart. Simplify the expected value."
    )


def _outward(decision: Decision) -> float:
    """Its radius, with room for the rounding of the estimate."""
    if not decision.radius or isinstance(decision.estimate, tuple):
        return 0.0
    return float(decision.radius) + 2 * math.ulp(abs(decision.estimate) + float(decision.radius))


def _record(
    simulator: Simulator, expected: Expected, kind: str, decision: Decision, engine: Enumeration
) -> Record:
    estimate, radius = decision.estimate, _outward(decision)
    return Record(
        name=simulator.label,
        verdict=decision.verdict,
        estimate=estimate,
        interval=tuple((x, x) for x in estimate)
        if isinstance(estimate, tuple)
        else (estimate - radius, estimate + radius),
        trials=0,
        seed=None,
        tol=0.0,
        slack=0.0,
        alpha=0.0,
        beta=0.0,
        method="exact enumeration",
        parameters=dict(simulator.parameters),
        assumptions=(*expected.assumptions, *engine.assumptions),
        kind=kind,
        exact_text=expected.text,
        exact_value=decision.exact_value,
        meaning=decision.meaning,
        notes=(*decision.notes, *filter(None, [engine.checked])),
        rows=decision.rows,
        enumerated=decision.found,
        enumerated_matches=decision.matches,
    )
