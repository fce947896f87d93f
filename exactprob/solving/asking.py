"""`solve`: its arguments, and its stages for each value of the parameters."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any, TypedDict, Unpack, overload

from exactprob.claims.terms import Terms
from exactprob.core.arguments import positive
from exactprob.core.measure import Measure
from exactprob.core.simulator import RngChoice, assignments, name_and_parameters, read_simulator
from exactprob.errors import InputError, OutOfReachError
from exactprob.harness.streams.options import RunOptions
from exactprob.harness.streams.seeding import choose_seed
from exactprob.harness.streams.under_hypothesis import off_the_clock
from exactprob.programs.rate_functions import own_loop_note
from exactprob.solving.answer import Answer
from exactprob.solving.stages import Stages, Wanted
from exactprob.solving.sweep import Sweep

TOL, MAX_SECONDS, CONFIDENCE = 1e-9, 20, 0.99
MOST_CASES = 10_000
_LEAST_SAMPLING_SHARE = 0.05


class SolveOptions(TypedDict, total=False):
    """The arguments of `solve` that do not change the type of its result."""

    of: Any
    given: Callable[[Any], Any] | None
    bounds: Any
    long_run: bool
    tol: Any
    max_seconds: Any
    confidence: Any
    seed: int | None
    rng: RngChoice | None


@overload
def solve(
    simulator: Callable[..., Any], *, over: None = None, **options: Unpack[SolveOptions]
) -> Answer: ...


@overload
def solve(
    simulator: Callable[..., Any],
    *,
    over: Mapping[str, Iterable[Any]],
    **options: Unpack[SolveOptions],
) -> Sweep: ...


def solve(
    simulator: Callable[..., Any],
    *,
    of: Any = None,
    given: Callable[[Any], Any] | None = None,
    over: Mapping[str, Iterable[Any]] | None = None,
    bounds: Any = None,
    long_run: bool = False,
    tol: Any = TOL,
    max_seconds: Any = MAX_SECONDS,
    confidence: Any = CONFIDENCE,
    seed: int | None = None,
    rng: RngChoice | None = None,
) -> Answer | Sweep:
    """The best answer that can be had in the time: exact, proved within bounds, or estimated.

    Args:
        simulator: `f(rng)`, or `f()` on the global generators, with its parameters bound.
        of: What is measured: a function of the outcome, or the name or index of one of its fields.
        given: A predicate on the whole outcome. Trials in which it is false are left out.
        over: Values for parameters, such as `{"d": range(2, 21)}`. Every combination is solved.
        bounds: `(low, high)` that hold every outcome. A mean then needs no other assumption.
        long_run: For a simulator that keeps state, or yields its outcomes: give their shares over
            an endless run.
        tol: How close proved bounds should be.
        max_seconds: About the most CPU time to spend on each answer.
        confidence: For what must be estimated, such as `0.95` or `"99.9%"`. The intervals of a
            sweep hold together with it.
        seed: A whole number that replays the trials.
        rng: What it draws from: `"python"`, `"numpy"`, `"legacy"`, or `"seed"` for a fresh 32-bit
            integer in each call. By default its signature decides.

    Returns:
        An `Answer`, or with `over`, a `Sweep` of them.

    Raises:
        SimulatorError: The simulator raises, or its trials depend on each other.
        OutOfReachError: Nothing is proved, and no trial ended in time.

    Examples:
        >>> solve(lambda rng: rng.randint(1, 6) + rng.randint(1, 6) > 8)
        <lambda>: the chance of True is 5/18 ≈ 0.277778, exact
        ...
    """
    terms = Terms(bounds=bounds).with_confidence(confidence)
    if not (closeness := positive(tol, "tol")) < 1:
        raise InputError(f"tol is {tol}, but it also limits a chance, so it must be under 1.")
    options = RunOptions(seed=seed, max_seconds=positive(max_seconds, "max_seconds"))
    wanted = Wanted(
        measure=Measure().then(of, given),
        bounds=None if bounds is None else terms.read_bounds(),
        long_run=bool(long_run),
        tol=closeness,
        max_seconds=options.max_seconds,
        alpha=float(terms.alpha),
    )
    name, bound = name_and_parameters(simulator)
    seed = choose_seed(options.seed, name, bound, "an answer").seed
    with off_the_clock():
        if over is None:
            return _answer(simulator, wanted, seed, rng)
        return _swept(simulator, _cases(over), wanted, seed, rng)


def _answer(simulator: Callable[..., Any], wanted: Wanted, seed: int, rng: str | None) -> Answer:
    stages = Stages(read_simulator(simulator, rng), wanted, seed)
    note = own_loop_note(simulator)
    try:
        return Answer(stages.findings().noting(note))
    except OutOfReachError as error:
        if not note:
            raise
        raise OutOfReachError(f"{error.message.marked}\n{note}") from None


def _swept(
    simulator: Callable[..., Any],
    cases: list[dict[str, Any]],
    wanted: Wanted,
    seed: int,
    rng: RngChoice | None,
) -> Sweep:
    """The same seed serves every row, so that a curve of estimates is smooth where it can be."""
    share = max(1 / len(cases), _LEAST_SAMPLING_SHARE)
    wanted = replace(wanted, alpha=wanted.alpha / len(cases), sampling_share=share)
    answers = {}
    for case in cases:
        key = tuple(case.values()) if len(case) > 1 else next(iter(case.values()))
        read = read_simulator(partial(simulator, **case), rng)
        try:
            answers[key] = Answer(Stages(read, wanted, seed).findings())
        except Exception as error:
            error.add_note(f"This was at {assignments(case)}.")
            raise
    name, bound = name_and_parameters(simulator)
    fixed = assignments({key: value for key, value in bound.items() if key not in cases[0]})
    label = f"{name}({fixed})" if fixed else name
    label = ", ".join(
        filter(None, [label, wanted.measure.words, "in the long run" * wanted.long_run])
    )
    return Sweep(label, list(cases[0]), answers)


def _cases(over: Any) -> list[dict[str, Any]]:
    example = 'as in over={"d": range(2, 21)}'
    if not isinstance(over, Mapping) or not over or not all(isinstance(x, str) for x in over):
        raise InputError(f"over must map the name of a parameter to its values, {example}.")
    columns = []
    for name, values in over.items():
        is_listed = isinstance(values, Iterable) and not isinstance(values, str | bytes)
        values = values.tolist() if is_listed and hasattr(values, "tolist") else values
        if not (column := list(itertools.islice(values, MOST_CASES + 1)) if is_listed else []):
            raise InputError(f"over[{name!r}] is {values!r:.60}. Give it some values, {example}.")
        try:
            columns.append(list(dict.fromkeys(column)))
        except TypeError:
            raise InputError(
                f"The values in over[{name!r}] become keys, so they must be hashable. Give tuples "
                "in place of lists."
            ) from None
    if math.prod(map(len, columns)) > MOST_CASES:
        raise InputError(f"A sweep may have {MOST_CASES:,} cases, and this has more. Give fewer.")
    return [dict(zip(over, case, strict=True)) for case in itertools.product(*columns)]
