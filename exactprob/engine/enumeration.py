"""The exact answers of one simulator, each with what it assumes."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from fractions import Fraction
from typing import Any

from exactprob.core.float_reading import ROUNDING
from exactprob.core.law import Law
from exactprob.core.numerals import Exact, decimal_text, exact_number
from exactprob.core.simulator import Simulator
from exactprob.engine.calculation import Calculation
from exactprob.engine.explore import solving
from exactprob.engine.explore.graph import Full, Graph
from exactprob.engine.explore.machine import Start
from exactprob.engine.explore.measuring import Means
from exactprob.engine.explore.witness import draws_to
from exactprob.engine.limits import MAX_PATHS, MAX_STATES, MAX_UNEXPLORED, Budget
from exactprob.engine.replay.attempt import Attempt
from exactprob.engine.shortcuts import Shortcut
from exactprob.engine.signals import Refusal
from exactprob.errors import InputError, OutOfReachError
from exactprob.markov.weights import to_exact

_LOWER_BOUNDS = "Each probability may be short of the truth by up to the unexplored mass."
_WITNESS_SECONDS = 10
_DEEPEST = 4


class Enumeration:
    """Asks the engine about one simulator. The attributes describe the answer last given."""

    def __init__(
        self, simulator: Simulator, budget: Budget, bounds: tuple[Fraction, Fraction] | None = None
    ) -> None:
        """With `bounds`, a mean is given only if every outcome lies within them."""
        self._calculation, self._bounds = Calculation(simulator, budget), bounds
        self.name = self._calculation.name
        self.assumptions: list[str] = []
        self.warnings: list[str] = []
        """The assumptions that nobody would take for granted, which a bare number cannot carry."""
        self.has_symbols = False
        self.rounding = Fraction(0)

    def mean(self) -> Exact:
        return self._means(None)[0]

    def means(self, size: int) -> list[Exact]:
        """The mean of each entry of a vector outcome."""
        return self._means(size)

    def law(self, max_unexplored: Any = MAX_UNEXPLORED) -> Law:
        tolerance = exact_number(max_unexplored, "max_unexplored")
        if not (isinstance(tolerance, Fraction) and 0 < tolerance < 1):
            raise InputError(
                f"max_unexplored is {max_unexplored!r}, but it must be between 0 and 1."
            )
        law, attempt = self._calculation.run(
            lambda graph, start: _law(graph, graph.add_start(start()), tolerance),
            dict,
            cuts_below=tolerance,
        )
        self._note(attempt)
        self.assumptions = list(law.assumptions)
        return law

    def draws_to(self, outcome: Any) -> list[str]:
        """One line for each draw on a shortest way to this outcome, if one is found soon."""
        budget = Budget(max_seconds=_WITNESS_SECONDS)
        calculation = Calculation(self._calculation.simulator, budget)
        calculation.shortcuts.drop(Shortcut.REWARDS)

        def work(graph: Graph, start: Callable[..., Start]) -> list[str]:
            found: list[int] = []

            def note(node: int, _: Any) -> None:
                if graph.outcomes[node] == outcome:
                    found.append(node)

            graph.on_outcome = note
            graph.add_start(start())
            while not found and len(graph.rows) < len(graph.queue):
                graph.expand_next()
            return draws_to(graph, graph.arrivals[found[0]]) if found else []

        try:
            return calculation.run(work, cuts_below=Fraction(1, 1000))[0]
        except OutOfReachError:
            return []

    def _means(self, size: int | None) -> list[Exact]:
        def work(graph: Graph, start: Callable[..., Start]) -> list[Exact]:
            root = graph.add_start(start())
            graph.explore()
            return list(map(to_exact, solving.means(graph, root, size or 1)))

        if self._bounds is not None:
            # The bounds are on the whole outcome, so no part of it may be added afterwards.
            self._calculation.shortcuts.drop(Shortcut.REWARDS)
        means, attempt = self._calculation.run(work, means=Means(size, self._bounds))
        self._note(attempt)
        self.warnings = attempt.caveats()
        return means

    def _note(self, attempt: Attempt) -> None:
        self.assumptions, self.has_symbols = attempt.assumptions(), bool(attempt.symbols.seen)
        # The engine reads a parameter 1 / 3 as a third, where a formula may have used its digits.
        rounded = attempt.floats.caveats() or _has_long_float(
            self._calculation.simulator.parameters
        )
        self.rounding = ROUNDING if rounded else Fraction(0)


def _law(graph: Graph, root: int, tolerance: Fraction) -> Law:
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
        assumptions=graph.attempt.assumptions() + ([_LOWER_BOUNDS] if inexact else []),
        values={x: to_exact(value) for x, value in graph.values.items() if value is not None},
    )


def _explore(graph: Graph, root: int, tolerance: Fraction) -> Any:
    """None once every state is known. Where they seem endless, a partial law if there is one."""
    budget = graph.attempt.budget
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


def _has_long_float(value: Any, depth: int = 0) -> bool:
    if isinstance(value, Mapping):
        value = list(value.values())
    if hasattr(type(value), "tolist"):
        value = value.tolist()
    if isinstance(value, list | tuple):
        return depth < _DEEPEST and any(_has_long_float(item, depth + 1) for item in value)
    return isinstance(value, float) and float(f"{value:.12g}") != value
