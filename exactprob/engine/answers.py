"""The exact law and the exact mean of a simulator."""

from __future__ import annotations

import warnings
from collections.abc import Callable
from fractions import Fraction
from typing import Any

from exactprob.engine import solving
from exactprob.engine.calculation import Calculation
from exactprob.engine.graph import Full, Graph
from exactprob.engine.limits import MAX_PATHS, MAX_SECONDS, MAX_STATES, MAX_UNEXPLORED, Budget
from exactprob.engine.machine import Start
from exactprob.engine.signals import Refusal
from exactprob.errors import ExactProbWarning, InputError
from exactprob.law import Law
from exactprob.markov.weights import to_exact
from exactprob.numerals import Exact, decimal_text, exact_number

LOWER_BOUNDS = "Each probability may be short of the truth by up to the unexplored mass."


def exact_law(
    simulator: Callable[..., Any],
    *,
    rng: str | None = None,
    max_states: int = MAX_STATES,
    max_paths: int = MAX_PATHS,
    max_seconds: float = MAX_SECONDS,
    max_unexplored: float | Fraction = MAX_UNEXPLORED,
) -> Law:
    """The law of what the simulator returns, when its generator is ideal.

    Where there is no end to the outcomes, the law is partial, and leaves at most `max_unexplored`
    of the mass unexplored. Whatever cannot be known exactly raises `OutOfReachError`.

    >>> exact_law(lambda rng: rng.randint(1, 6) + rng.randint(1, 6))[7]
    Fraction(1, 6)
    """
    calculation = Calculation(simulator, Budget(max_states, max_paths, max_seconds), rng)
    return find_law(calculation, max_unexplored)


def exact_mean(
    simulator: Callable[..., Any],
    *,
    rng: str | None = None,
    max_states: int = MAX_STATES,
    max_paths: int = MAX_PATHS,
    max_seconds: float = MAX_SECONDS,
) -> Exact:
    """The mean of what the simulator returns: a `Fraction`, or a formula in its symbols.

    It warns when the answer rests on a float that has no simple reading, or on a condition.

    >>> exact_mean(lambda rng: max(rng.random(), rng.random()))
    Fraction(2, 3)
    """
    calculation = Calculation(simulator, Budget(max_states, max_paths, max_seconds), rng)
    value, _, doubts = find_mean(calculation)
    for doubt in doubts:
        warnings.warn(doubt, ExactProbWarning, stacklevel=2)
    return value


def mean_with_assumptions(
    simulator: Any, rng: str | None, **limits: Any
) -> tuple[Exact, list[str]]:
    return find_mean(Calculation(simulator, Budget(**limits), rng))[:2]


def find_mean(calculation: Calculation) -> tuple[Exact, list[str], list[str]]:
    """The mean, all its assumptions, and those among them that deserve a warning."""

    def work(graph: Graph, start: Callable[..., Start]) -> tuple[Exact, list[str], list[str]]:
        root = graph.add_start(start())
        graph.explore()
        value = to_exact(solving.mean(graph, root))
        return value, graph.context.assumptions(), graph.context.doubts()

    return calculation.run(work, lambda answer: answer[0], for_mean=True)


def find_law(calculation: Calculation, max_unexplored: Any = MAX_UNEXPLORED) -> Law:
    tolerance = exact_number(max_unexplored, "max_unexplored")
    if not (isinstance(tolerance, Fraction) and 0 < tolerance < 1):
        raise InputError(f"max_unexplored is {max_unexplored!r}, but it must be between 0 and 1.")

    def work(graph: Graph, start: Callable[..., Start]) -> Law:
        root = graph.add_start(start())
        found = _explore(graph, root, tolerance)
        inexact = found is not None or graph.cut is not None
        masses, left = found or solving.law(graph, root, tolerance)
        unexplored = to_exact(left)
        if graph.cut is not None and not (type(unexplored) is Fraction and unexplored <= tolerance):
            raise Refusal(
                f"{graph.cut.reason} A mass of {decimal_text(unexplored, 3)} is left unexplored.",
                graph.cut.remedy,
                graph.cut.place,
            )
        return Law(
            {outcome: to_exact(mass) for outcome, mass in masses.items()},
            unexplored=unexplored,
            assumptions=graph.context.assumptions() + ([LOWER_BOUNDS] if inexact else []),
            values={x: to_exact(value) for x, value in graph.values.items() if value is not None},
        )

    return calculation.run(work, dict, for_mean=False, cuts_below=tolerance)


def _explore(graph: Graph, root: int, tolerance: Fraction) -> Any:
    """None once every state is known. Where they seem endless, a partial law if there is one."""
    budget = graph.context.budget
    try:
        states, paths = max(budget.max_states, MAX_STATES), max(budget.max_paths, MAX_PATHS)
        if graph.explore(states / 5, paths / 10):
            return None
        if (found := solving.partial_law(graph, root, tolerance)) is None:
            graph.explore()
    except Full:
        if (found := solving.partial_law(graph, root, tolerance)) is None:
            raise
    graph.sandbox.watch.check_closely()
    return found
