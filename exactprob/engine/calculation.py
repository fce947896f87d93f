"""One calculation from start to end: attempts with fewer shortcuts, and errors for people."""

from __future__ import annotations

import functools
import gc
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from fractions import Fraction
from typing import Any, TypeVar

from exactprob.core.simulator import Simulator, unwrap
from exactprob.core.source import Place
from exactprob.engine.explore.graph import Crash, Graph
from exactprob.engine.explore.machine import Start
from exactprob.engine.explore.measuring import Means
from exactprob.engine.explore.witness import draws_to
from exactprob.engine.isolation.sandbox import Sandbox
from exactprob.engine.isolation.watch import Origin
from exactprob.engine.libraries.python_random import IdealRandom
from exactprob.engine.limits import Budget
from exactprob.engine.replay.attempt import Attempt
from exactprob.engine.shortcuts import Shortcuts
from exactprob.engine.signals import Drawn, Guess, Refusal, Retry, place_of_error
from exactprob.errors import InputError, SimulatorError

T = TypeVar("T")
Work = Callable[[Graph, Callable[..., Start]], T]
"""Takes an empty graph, and a function from a step's state, if any, to where a trial starts."""
_ONE_AT_A_TIME = threading.RLock()
"""The global `random` is redirected during a calculation."""


class SimulatorRaised(SimulatorError):
    """The simulator raised an exception on draws that can really happen."""


class Calculation:
    """One simulator's way to an exact answer: attempts, each with fewer shortcuts than the last."""

    def __init__(self, simulator: Simulator, budget: Budget) -> None:
        if simulator.is_batch:
            raise InputError(
                f"{simulator.label} is a batch, but the engine follows one trial at a time. "
                "Give it a function that plays one, or check the batch by sampling with verify()."
            )
        self.simulator, self.budget = simulator, budget
        is_nameless = simulator.label == "<lambda>"
        self.name = "The simulator" if is_nameless else simulator.label
        self.shortcuts = Shortcuts()
        code = getattr(unwrap(simulator.function)[0], "__code__", None)
        self._place = code and Place(code.co_filename, code.co_firstlineno)

    def run(
        self,
        work: Work[T],
        numbers: Callable[[T], object] = lambda answer: answer,
        *,
        means: Means | None = None,
        cuts_below: Fraction | None = None,
    ) -> tuple[T, Attempt]:
        """What `work` gives, and the attempt in which it succeeded.

        `numbers` gives what must be equal in two answers for them to agree. The other arguments
        are the graph's.
        """
        with _ONE_AT_A_TIME, _without_collections(), ExitStack() as undo:
            make_graph = functools.partial(Graph, means=means, cuts_below=cuts_below)
            attempts = functools.partial(self._attempts, work, make_graph, undo)
            try:
                return self.budget.spend(lambda: self._answer(attempts, numbers))
            except Refusal as refusal:
                raise refusal.error(self._place) from None

    def _answer(
        self, attempts: Callable[..., tuple[T, Attempt]], numbers: Callable[[T], object]
    ) -> tuple[T, Attempt]:
        if self.simulator.suspect:
            self._require_a_draw(attempts)
        answer, attempt = attempts()
        if not attempt.numpy_contacts:
            return answer, attempt
        # A uniform that has met NumPy may be Python's float or NumPy's, so both are tried.
        with suppress(SimulatorRaised):
            if numbers(attempts(numpy_scalars=True)[0]) == numbers(answer):
                return answer, attempt
        raise Refusal(
            "A uniform draw meets NumPy, and the answer depends on whether comparing it gives "
            "Python's truth values or NumPy's, for which True + True is True and ~True is False.",
            "Wrap each comparison in int() or bool(), or check it by sampling with verify().",
            attempt.numpy_contacts[0],
        )

    def _require_a_draw(self, attempts: Callable[..., tuple[Any, Attempt]]) -> None:
        """A simulator that draws, but never from its argument, took that for a parameter.

        It is an error unless the parameter has a default.
        """
        shortcuts = self.shortcuts.for_an_attempt()
        try:
            _, attempt = attempts(tripwire=True)
        except Drawn:
            return
        except Refusal as refusal:
            refusal.remedy += f"\n{self.simulator.unbound_hint()}"
            raise
        finally:
            self.shortcuts = shortcuts
        if self.budget.paths > 1 or attempt.has_lazy_draws:
            self.simulator = self.simulator.without_generator()

    def _attempts(
        self,
        work: Work[T],
        make_graph: Callable[[Sandbox], Graph],
        undo: ExitStack,
        *,
        numpy_scalars: bool = False,
        tripwire: bool = False,
    ) -> tuple[T, Attempt]:
        while True:
            undo.close()
            self.budget.paths = 0
            attempt = Attempt(self.budget, self.shortcuts.for_an_attempt(), numpy_scalars)
            sandbox = Sandbox(attempt, undo)
            kind = self.simulator.generator
            given = [(sandbox.tripwire if tripwire else sandbox.generator)(kind)] if kind else []
            held = [self.simulator.function]
            with sandbox.suspended():
                sandbox.audit.include(held, Origin(self.name, self._place))
            graph = make_graph(sandbox)
            try:
                return work(graph, functools.partial(self._start, held[0], *given)), attempt
            except (Retry, Guess, Drawn) as signal:
                # The next attempt would take whatever this one has changed for granted.
                sandbox.watch.check()
                sandbox.watch.check_closely()
                self._learn_from(signal)
            except Crash as crash:
                raise self._report(graph, crash) from crash.__cause__

    def _learn_from(self, signal: Retry | Guess | Drawn) -> None:
        if isinstance(signal, Drawn):
            raise signal
        if isinstance(signal, Guess):
            self.shortcuts.guess(signal.drift)
        elif self.shortcuts.allows(signal.shortcut):
            self.shortcuts.drop(signal.shortcut)
        else:
            raise Refusal("The simulator does something that cannot be followed.") from None

    def _start(self, function: Any, *values: Any) -> Start:
        positional, named = self.simulator.arguments(*values)
        return Start(functools.partial(function, **named) if named else function, positional)

    def _report(self, graph: Graph, crash: Crash) -> SimulatorRaised:
        error = crash.__cause__
        assert error is not None
        place = place_of_error(error)
        draws = draws_to(graph, crash.step)
        lines = [f"{self.name} raised {type(error).__name__}: {error}".removesuffix(": ")]
        lines += [f"  {place}"] if place else []
        if isinstance(error, AttributeError) and type(error.obj) is IdealRandom:
            lines += ['It was given a random.Random. For a NumPy Generator, pass rng="numpy".']
        lines += [self.simulator.unbound_hint()] if self.simulator.suspect else []
        lines += ["These draws lead there:", *(f"  {d}" for d in draws)] if draws else []
        return SimulatorRaised("\n".join(lines))


@contextmanager
def _without_collections() -> Iterator[None]:
    """States are many long-lived tuples, which the collector would scan again and again."""
    thresholds = gc.get_threshold()
    gc.set_threshold(100_000, 50, 100)
    try:
        yield
    finally:
        gc.set_threshold(*thresholds)
