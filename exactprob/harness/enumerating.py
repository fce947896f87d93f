"""`assert_exact`: a simulator's exact answer against an expected one."""

from __future__ import annotations

import math
from collections.abc import Callable
from fractions import Fraction
from typing import Any

from exactprob.claims.base import Decision
from exactprob.claims.selection import kind_for
from exactprob.claims.terms import Terms
from exactprob.core.expected import Expected, ExpectedLaw, read_expected
from exactprob.core.simulator import Simulator, read_simulator
from exactprob.engine.attempts import SimulatorRaised
from exactprob.engine.enumeration import Enumeration
from exactprob.engine.limits import MAX_PATHS, MAX_SECONDS, MAX_STATES, Budget
from exactprob.errors import InputError, OutOfReachError, SimulatorError
from exactprob.harness.host import tell_host
from exactprob.harness.warning import warn
from exactprob.results.record import Record


class SimulatorFailed(SimulatorError, AssertionError):
    """An exception in the simulator, which fails the assertion too."""


class EqualButForRoundingError(OutOfReachError, AssertionError):
    """The answers differ by no more than floats may have moved them, so neither verdict is due."""


def assert_exact(
    simulator: Callable[..., Any],
    expected: Any,
    *,
    bounds: tuple[Any, Any] | None = None,
    rng: str | None = None,
    max_states: int = MAX_STATES,
    max_paths: int = MAX_PATHS,
    max_seconds: float = MAX_SECONDS,
) -> None:
    """Fail unless the simulator's exact answer is the expected one. There is no tolerance.

    Args:
        simulator: `f(rng)`, or `f()` on the global generators, with its parameters bound.
        expected: A number, a vector of means or a discrete law, in any form that `verify` takes.
            A number is a mean, and the mean of True and False is a probability.
        bounds: `(low, high)`, which every outcome is shown to lie within. As in `verify`, it makes
            a mapping a vector of means. No other answer needs it.
        rng: The generator that it takes: `"python"`, `"numpy"` or `"legacy"`. By default its
            signature decides.
        max_states: The most states to keep.
        max_paths: The most paths to follow.
        max_seconds: The most time to spend.

    Raises:
        AssertionError: The answers differ, or the simulator raises on some draws.
        OutOfReachError: It cannot be known whether they are equal. That never passes.

    Examples:
        >>> assert_exact(lambda rng: rng.randint(1, 6) > 4, "1/3")
        >>> assert_exact(lambda rng: sorted([rng.random(), rng.random()]), ["1/3", "2/3"])
    """
    __tracebackhide__ = True
    read = read_simulator(simulator, rng)
    answer = read_expected(expected, read.parameters, has_bounds=bounds is not None)
    kind = kind_for(answer, None)
    if bounds is not None and isinstance(answer, ExpectedLaw):
        raise InputError("expected is a whole law, so bounds do not apply. Leave them out.")
    limits = None if bounds is None else Terms(bounds=bounds).read_bounds()
    engine = Enumeration(read, Budget(max_states, max_paths, max_seconds), limits)
    failure: Exception | None
    try:
        decision = kind.decide(answer, engine, Fraction(0))
        failure = _failure(decision, answer, engine)
    except SimulatorRaised as error:
        raise SimulatorFailed(str(error)) from error.__cause__
    except OutOfReachError as refusal:
        unknown = (math.nan,) * len(answer.value) if kind.display.per_entry else math.nan
        notes = (" ".join(str(refusal).split()),)
        decision = Decision(matches=None, found="out of reach", estimate=unknown, notes=notes)
        failure = refusal
    tell_host(_record(read, answer, kind.kind, decision, engine), failure)
    if failure is not None:
        raise failure
    for warning in engine.warnings:
        warn(warning)


def _failure(decision: Decision, expected: Expected, engine: Enumeration) -> Exception | None:
    if decision.matches:
        return None
    first, *rest = decision.explanation
    notes = (f"  {note}" for note in (*expected.assumptions, *engine.assumptions))
    text = "\n".join([f"{engine.name} {first}", *rest, *notes])
    if decision.matches is False:
        return AssertionError(text)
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


def _record(
    simulator: Simulator, expected: Expected, kind: str, decision: Decision, engine: Enumeration
) -> Record:
    estimate = decision.estimate
    return Record(
        name=simulator.label,
        verdict=decision.verdict,
        estimate=estimate,
        interval=tuple((x, x) for x in estimate)
        if isinstance(estimate, tuple)
        else (estimate, estimate),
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
