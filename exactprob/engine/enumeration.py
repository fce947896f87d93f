"""The exact answers of one simulator, each with what it assumes.

A condition needs no method of its own. The trials that fail it have the outcome `LEFT_OUT`, and the
answer is divided by the chance of the others.
"""

from __future__ import annotations

import importlib
import inspect
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from functools import partial
from typing import Any, NamedTuple

from exactprob.core.fields.entry_order import EntryOrder
from exactprob.core.float_reading import ROUNDING
from exactprob.core.law import LOWER_BOUNDS, Law, tidy
from exactprob.core.measure import LEFT_OUT, WHOLE_OUTCOME, Measure
from exactprob.core.numerals import Exact, exact_number, is_sympy
from exactprob.core.simulator import Simulator, read_rival, unwrap
from exactprob.engine.attempts import calculate
from exactprob.engine.bounded_questions import BoundedQuestion, Proved
from exactprob.engine.checking.checker import MismatchError
from exactprob.engine.game import Game
from exactprob.engine.kernel.basics.limits import MAX_UNEXPLORED, Budget
from exactprob.engine.kernel.exploring.measuring import Means
from exactprob.engine.kernel.exploring.outcome_labels import ContinuousOutcomeError
from exactprob.engine.long_runs.question import LongRunQuestion
from exactprob.engine.long_runs.share_moments import moments_within
from exactprob.engine.questions import (
    FoundLaw,
    LawQuestion,
    MeanQuestion,
    Question,
    RouteQuestion,
    Value,
)
from exactprob.errors import InputError, OutOfReachError
from exactprob.markov.weights import Enclosure, Weight, to_exact
from exactprob.process.supervising import cpu_seconds

_ROUTE_SECONDS = 10
_DEEPEST = 4


class Bounded(NamedTuple):
    """What is proved of an outcome."""

    law: Law | None
    """Each chance is a lower bound, and all that is rounded away or not followed is unexplored."""
    mean: tuple[Fraction, Fraction] | None
    second_moment: tuple[Fraction, Fraction] | None
    is_exact: bool


class Enumeration:
    """Asks the engine about one simulator. The attributes describe the answer last given."""

    def __init__(
        self,
        simulator: Simulator,
        budget: Budget,
        bounds: tuple[Fraction, Fraction] | None = None,
        measure: Measure = WHOLE_OUTCOME,
    ) -> None:
        """With `bounds`, a mean is given only if every outcome lies within them."""
        self._simulator, self._measure, self._bounds = simulator, measure, bounds
        self._game = Game(simulator, budget, measure)
        self.name = self._game.name
        self.assumptions: list[str] = []
        self.warnings: list[str] = []
        """The assumptions that nobody would take for granted, which a bare number cannot carry."""
        self.checked = ""
        """What the answer was checked against."""
        self.has_symbols = False
        self.rounding = Fraction(0)
        """How far a formula may differ from the answer, by the rounding of floats alone."""

    def allow(self, seconds: float) -> None:
        """Each later question may take so long."""
        self._game.budget = replace(self._game.budget, max_seconds=seconds)

    def mean(self) -> Exact:
        return self._means(None)[0]

    def means(self, order: EntryOrder) -> list[Exact]:
        """The mean of each entry of a vector outcome."""
        return self._means(order)

    def law(self, max_unexplored: object = MAX_UNEXPLORED) -> Law:
        tolerance = exact_number(max_unexplored, "max_unexplored")
        if not (isinstance(tolerance, Fraction) and 0 < tolerance < 1):
            raise InputError(
                f"max_unexplored is {max_unexplored!r}, but it must be between 0 and 1."
            )
        law = self._law(tolerance)
        if not self._measure.is_conditional:
            return law
        share = sum(p for outcome, p in law.items() if outcome is not LEFT_OUT)
        if not share:
            raise _never_holds(is_sure=not law.unexplored)
        # All that is unexplored might meet the condition, however rare that is.
        if law.unexplored and law.unexplored > tolerance * share:
            law = self._law(tolerance * share)
        return law.given(lambda outcome: outcome is not LEFT_OUT)

    def _law(self, tolerance: Fraction) -> Law:
        return self._as_law(self._ask(LawQuestion(tolerance)))

    def _as_law(self, found: FoundLaw) -> Law:
        self.warnings = []
        is_rescaled = self._measure.is_conditional and found.unexplored != 0
        self.assumptions += [LOWER_BOUNDS] if found.has_lower_bounds or is_rescaled else []
        return Law(
            {outcome: _exact(mass) for outcome, mass in found.masses.items()},
            unexplored=_exact(found.unexplored),
            assumptions=self.assumptions,
            values={x: _exact(value) for x, value in found.values.items()},
            checked=self.checked,
        )

    def bounded(self, tol: Fraction) -> Bounded:
        """The best that is proved in the time, which may be wider than `tol`.

        The law comes first. The mean gets an exploration of its own only where that can be smaller.
        """
        importlib.import_module("exactprob.markov.pushing")  # Once, for each child that is forked.
        began, is_conditional = cpu_seconds(), self._measure.is_conditional
        ask = partial(BoundedQuestion, tol, self._bounds, is_conditional)
        try:
            proved = self._ask(ask())
        except MismatchError:
            raise
        except OutOfReachError as refusal:
            # If the mean fails too, the first cause is told, unless it holds for a law alone.
            others = () if isinstance(refusal, ContinuousOutcomeError) else (OutOfReachError,)
            with suppress(InputError, *others):
                if alone := self._mean_alone(ask, cpu_seconds() - began):
                    return Bounded(None, _ends(alone), None, alone.width == 0)
            raise refusal from None
        law, mean = self._law_of(proved), proved.mean
        if mean is None and proved.has_simpler_mean:
            assumptions, checked = self.assumptions, self.checked
            try:
                mean = self._mean_alone(ask, cpu_seconds() - began)
            except MismatchError:
                raise
            except (OutOfReachError, InputError):
                mean = None
            self.assumptions = list(dict.fromkeys([*assumptions, *self.assumptions]))
            self.checked = checked
        is_exact = mean.width == 0 if mean else law is not None and not law.unexplored
        return Bounded(law, _ends(mean), _ends(proved.second_moment), is_exact)

    def _law_of(self, proved: Proved) -> Law | None:
        assert proved.law is not None
        law = self._as_law(proved.law)
        self._note_range(proved)
        if not self._measure.is_conditional:
            return law if law else None
        if all(outcome is LEFT_OUT for outcome in law):
            if law.unexplored:
                raise OutOfReachError("The condition in given holds on no path that was explored.")
            raise _never_holds(is_sure=True)
        return law.given(lambda outcome: outcome is not LEFT_OUT)

    def _mean_alone(self, ask: Callable[..., BoundedQuestion], spent: float) -> Enclosure | None:
        """None if too little time is left."""
        budget = self._game.budget
        if (seconds := budget.max_seconds - spent) < budget.max_seconds / 10:
            return None
        game = Game(self._simulator, replace(budget, max_seconds=seconds), self._measure)
        proved = self._ask(ask(Means(None, self._bounds, self._measure.is_conditional)), game)
        self._note_range(proved)
        return proved.mean

    def _note_range(self, proved: Proved) -> None:
        if proved.assumed_range is not None:
            what = "within the bounds" if self._bounds else "with a truth value, as the others do"
            note = f"The paths that were not followed are taken to end {what}."
            self.assumptions = [*self.assumptions, note]

    def long_run(self, tol: Fraction) -> Bounded:
        """The limit of each outcome's share of the trials, when they leave state to each other.

        A generator function's trials are the items that it yields.
        """
        yields = inspect.isgeneratorfunction(unwrap(self._simulator.function)[0])
        game = Game(self._simulator, self._game.budget, self._measure, yields)
        found = self._ask(LongRunQuestion(tol, yields), game)
        law = self._as_law(found)
        mean, second_moment = moments_within(found, self._bounds)
        return Bounded(law, mean, second_moment, not law.unexplored)

    def of_another(self, simulator: object, rng: str | None) -> Enumeration:
        if not callable(simulator):
            raise InputError("Recorded outcomes have no exact law. Give same_as a simulator.")
        other = read_rival(simulator, rng, self._simulator)
        return Enumeration(other, self._game.budget, self._bounds, self._measure)

    def draws_to(self, outcome: object) -> list[str]:
        """One line for each draw on a shortest way to this outcome, if one is found soon."""
        game = Game(self._simulator, Budget(max_seconds=_ROUTE_SECONDS), self._measure)
        try:
            return calculate(game, RouteQuestion(outcome)).value
        except OutOfReachError:
            return []

    def _means(self, order: EntryOrder | None) -> list[Exact]:
        wanted = Means(order, self._bounds, self._measure.is_conditional)
        means = list(map(_exact, self._ask(MeanQuestion(wanted))))
        if not wanted.is_conditional:
            return means
        if (share := means.pop()) == 0:  # The last mean is the chance of the condition.
            raise _never_holds(is_sure=True)
        return [tidy(mean / share) for mean in means]

    def _ask(self, question: Question[Value], game: Game | None = None) -> Value:
        answer = calculate(game or self._game, question)
        self.assumptions, self.warnings = answer.assumptions, answer.caveats
        self.has_symbols, self.checked = answer.has_symbols, answer.checked
        # The engine reads a parameter 1 / 3 as a third, where a formula may have used its digits.
        is_rounded = answer.has_unread_floats or _has_long_float(self._game.simulator.parameters)
        self.rounding = ROUNDING if is_rounded else Fraction(0)
        return answer.value


def _never_holds(is_sure: bool) -> Exception:
    if not is_sure:
        return OutOfReachError(
            "The condition in given holds on no path that was explored. Lower max_unexplored."
        )
    return InputError("The condition in given never holds, so nothing is known given it. Check it.")


def _ends(enclosure: Enclosure | None) -> tuple[Fraction, Fraction] | None:
    return enclosure and (to_exact(enclosure.low), to_exact(enclosure.high))


def _exact(number: Weight | Exact) -> Exact:
    return number if is_sympy(number) else to_exact(number)


def _has_long_float(value: Any, depth: int = 0) -> bool:
    """Whether it holds one with over 12 digits, which is likely to be a rounded number."""
    if isinstance(value, Mapping):
        value = list(value.values())
    if hasattr(type(value), "tolist"):
        value = value.tolist()
    if isinstance(value, list | tuple):
        return depth < _DEEPEST and any(_has_long_float(item, depth + 1) for item in value)
    return isinstance(value, float) and float(f"{value:.12g}") != value
