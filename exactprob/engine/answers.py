"""The exact law and the exact mean of a simulator."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from fractions import Fraction
from typing import Any

from exactprob.core.law import Law
from exactprob.core.measure import Measure
from exactprob.core.numerals import Exact
from exactprob.core.simulator import RngChoice, read_simulator
from exactprob.engine.enumeration import Enumeration
from exactprob.engine.kernel.basics.limits import (
    MAX_PATHS,
    MAX_SECONDS,
    MAX_STATES,
    MAX_UNEXPLORED,
    Budget,
)
from exactprob.errors import ExactProbWarning, InputError, OutOfReachError
from exactprob.wording import ONE_TURN, SOLVE


def exact_law(
    simulator: Callable[..., Any],
    *,
    of: Any = None,
    given: Callable[[Any], Any] | None = None,
    rng: RngChoice | None = None,
    max_states: int = MAX_STATES,
    max_paths: int = MAX_PATHS,
    max_seconds: float = MAX_SECONDS,
    max_unexplored: float | Fraction = MAX_UNEXPLORED,
) -> Law:
    """The law of what a simulator returns, when its generator is ideal.

    Args:
        simulator: `f(rng)`, or `f()` on the global generators, with its parameters bound.
        of: What is measured: a function of the outcome, or the name or index of one of its fields.
        given: A predicate on the whole outcome. Trials in which it is false are left out.
        rng: What it draws from: `"python"`, `"numpy"`, `"legacy"`, or `"seed"` for a fresh 32-bit
            integer in each call. By default its signature decides.
        max_states: The most states to keep.
        max_paths: The most paths to follow.
        max_seconds: The most CPU time to spend.
        max_unexplored: Where there is no end to the outcomes, the law is partial, and leaves at
            most this much of the mass unexplored.

    Returns:
        The law, whose `assumptions` say how each float was read.

    Raises:
        OutOfReachError: The law cannot be known exactly.
        SimulatorError: The simulator raises on some draws, which the message shows.

    Examples:
        >>> exact_law(lambda rng: rng.randint(1, 6) + rng.randint(1, 6))[7]
        Fraction(1, 6)
    """
    budget = Budget(max_states, max_paths, max_seconds)
    engine = Enumeration(read_simulator(simulator, rng), budget, None, Measure().then(of, given))
    law = engine.law(max_unexplored)
    if list(law) == [None] and not law.unexplored and of is None and given is None:
        raise InputError(
            f"{engine.name} gives None in every trial. Return the trial's outcome. If it prints "
            f"the results of a loop of its own, {ONE_TURN}"
        )
    return law


def exact_mean(
    simulator: Callable[..., Any],
    *,
    of: Any = None,
    given: Callable[[Any], Any] | None = None,
    rng: RngChoice | None = None,
    max_states: int = MAX_STATES,
    max_paths: int = MAX_PATHS,
    max_seconds: float = MAX_SECONDS,
) -> Exact:
    """The mean of what a simulator returns, when its generator is ideal.

    It warns when the answer rests on a float that has no simple reading, or on a condition.

    Args:
        simulator: `f(rng)`, or `f()` on the global generators, with its parameters bound.
        of: What is measured: a function of the outcome, or the name or index of one of its fields.
        given: A predicate on the whole outcome. Trials in which it is false are left out.
        rng: What it draws from: `"python"`, `"numpy"`, `"legacy"`, or `"seed"` for a fresh 32-bit
            integer in each call. By default its signature decides.
        max_states: The most states to keep.
        max_paths: The most paths to follow.
        max_seconds: The most CPU time to spend.

    Returns:
        A `Fraction`, or a SymPy formula in the simulator's symbols.

    Raises:
        OutOfReachError: The mean cannot be known exactly, or is infinite.
        SimulatorError: The simulator raises on some draws, which the message shows.

    Examples:
        >>> exact_mean(lambda rng: max(rng.random(), rng.random()))
        Fraction(2, 3)
    """
    budget = Budget(max_states, max_paths, max_seconds)
    engine = Enumeration(read_simulator(simulator, rng), budget, None, Measure().then(of, given))
    with pointing_to_solve():
        mean = engine.mean()
    for warning in engine.warnings:
        warnings.warn(warning, ExactProbWarning, stacklevel=2)
    return mean


@contextmanager
def pointing_to_solve() -> Iterator[None]:
    """For a refusal to someone who wants a number, and may not need it to be a fraction."""
    try:
        yield
    except OutOfReachError as refusal:
        if SOLVE in refusal.message.parts:
            raise
        pointer = f"For proved bounds or an estimate, use {SOLVE}."
        raise type(refusal)(f"{refusal.message.marked} {pointer}") from None
