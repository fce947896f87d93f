"""One calculation from start to end: attempts with fewer shortcuts, and errors for people."""

from __future__ import annotations

import functools
import gc
import inspect
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any, TypeVar

from exactprob.engine.context import PYTHON_SCALARS, Context
from exactprob.engine.draws import IdealRandom
from exactprob.engine.graph import Crash, Graph
from exactprob.engine.limits import Budget
from exactprob.engine.machine import Start
from exactprob.engine.sandbox import Sandbox
from exactprob.engine.signals import Place, Refusal, Retry, place_of_error
from exactprob.engine.watch import Origin
from exactprob.engine.witness import draws_to
from exactprob.errors import InputError, SimulatorError
from exactprob.markov.weights import Symbols
from exactprob.simulator import check_rng, unwrap

T = TypeVar("T")
_ONE_AT_A_TIME = threading.RLock()
"""The global `random` is redirected during a calculation."""


class SimulatorRaised(SimulatorError):
    """The simulator raised an exception on draws that can really happen."""


class Calculation:
    def __init__(self, simulator: Any, budget: Budget, rng: str | None, extra: int = 0) -> None:
        """`extra` is the number of arguments that we pass after the generator."""
        if not callable(simulator):
            raise InputError(
                f"The simulator is {simulator!r:.60}, which cannot be called. "
                "Pass the function itself, with its parameters bound by functools.partial."
            )
        check_rng(rng)
        self.simulator, self.budget, self.name = simulator, budget, name_of(simulator)
        self.dropped: set[object] = set()
        self.symbols = Symbols()
        """Those of the latest attempt."""
        self._parameter = _generator_parameter(simulator, self.name, extra)
        annotation = str(self._parameter.annotation) if self._parameter else ""
        self._numpy = rng == "numpy" or (rng is None and "Generator" in annotation)
        code = getattr(unwrap(simulator)[0], "__code__", None)
        self._place = code and Place(code.co_filename, code.co_firstlineno)

    def run(
        self,
        work: Callable[[Graph, Callable[..., Start]], T],
        numbers: Callable[[T], object] = lambda answer: answer,
        **graph_options: Any,
    ) -> T:
        """`work` gets an empty graph, and a function from our arguments to a starting state.

        `numbers` gives what must be equal in two answers for them to agree.
        """
        with _ONE_AT_A_TIME, _without_collections(), ExitStack() as undo:
            try:
                return self.budget.spend(lambda: self._answer(work, numbers, graph_options, undo))
            except Refusal as refusal:
                raise refusal.error(self._place) from None

    def _answer(self, work: Any, numbers: Any, options: dict[str, Any], undo: ExitStack) -> Any:
        """A uniform that has met NumPy may be Python's float or NumPy's, so both are tried."""
        answer, context = self._attempts(work, options, undo)
        if not context.numpy_contacts:
            return answer
        self.dropped.add(PYTHON_SCALARS)
        try:
            with suppress(SimulatorRaised):
                if numbers(self._attempts(work, options, undo)[0]) == numbers(answer):
                    return answer
        finally:
            self.dropped.remove(PYTHON_SCALARS)
        raise Refusal(
            "A uniform draw meets NumPy, and the answer depends on whether comparing it gives "
            "Python's truth values or NumPy's, for which True + True is True and ~True is False.",
            "Wrap each comparison in int() or bool(), or check it by sampling with verify().",
            context.numpy_contacts[0],
        )

    def _attempts(self, work: Any, graph_options: dict[str, Any], undo: ExitStack) -> Any:
        while True:
            undo.close()
            self.budget.paths = 0
            sandbox = Sandbox(Context(self.budget, set(self.dropped)), undo)
            self.symbols = sandbox.context.symbols
            rng = sandbox.numpy if self._numpy else sandbox.python
            held = [self.simulator]
            with sandbox.suspended():
                sandbox.audit.include(held, Origin(self.name, self._place))
            graph = Graph(sandbox, **graph_options)
            try:
                return work(graph, functools.partial(self._start, held[0], rng)), graph.context
            except Retry as retry:
                # The next attempt would take whatever this one has changed for granted.
                sandbox.watch.check()
                sandbox.watch.check_closely()
                if retry.shortcut in self.dropped:
                    raise Refusal("The simulator does something that cannot be followed.") from None
                self.dropped.add(retry.shortcut)
            except Crash as crash:
                raise self._report(graph, crash) from crash.__cause__

    def _start(self, simulator: Any, rng: Any, *arguments: Any) -> Start:
        if self._parameter is None:
            return Start(simulator, arguments)
        if self._parameter.kind is self._parameter.KEYWORD_ONLY:
            return Start(functools.partial(simulator, **{self._parameter.name: rng}), arguments)
        return Start(simulator, (rng, *arguments))

    def _report(self, graph: Graph, crash: Crash) -> SimulatorRaised:
        error = crash.__cause__
        assert error is not None
        place = place_of_error(error)
        draws = draws_to(graph, crash.step)
        lines = [f"{self.name} raised {type(error).__name__}: {error}".removesuffix(": ")]
        lines += [f"  {place}"] if place else []
        if isinstance(error, AttributeError) and type(error.obj) is IdealRandom:
            lines += ['It was given a random.Random. For a NumPy Generator, pass rng="numpy".']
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


def name_of(simulator: Any) -> str:
    function = unwrap(simulator)[0]
    name = getattr(function, "__name__", type(function).__name__)
    if not isinstance(simulator, functools.partial):
        return "The simulator" if name == "<lambda>" else name
    shown = [f"{a!r:.30}" for a in simulator.args]
    shown += [f"{key}={value!r:.30}" for key, value in simulator.keywords.items()]
    return f"{name}({', '.join(shown)})"


def _generator_parameter(simulator: Any, name: str, extra: int) -> inspect.Parameter | None:
    """The parameter that takes the generator, or None if the simulator uses the global one."""
    try:
        signature = inspect.signature(simulator)
    except (TypeError, ValueError):
        return None
    listed = list(signature.parameters.values())
    positional = [p for p in listed if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)]
    required = [p for p in positional if p.default is p.empty]
    named = signature.parameters.get("rng")
    if len(required) > extra or (positional and positional[0] is named):
        parameter, arguments, keywords = positional[0], extra + 1, {}
    elif named is not None and (named.default is None or named.default is named.empty):
        parameter, arguments, keywords = named.replace(kind=named.KEYWORD_ONLY), extra, {"rng": 0}
    else:
        parameter, arguments, keywords = None, extra, {}
    try:
        signature.bind(*range(arguments), **keywords)
    except TypeError as error:
        form = "step(rng, state)" if extra else "simulator(rng)"
        raise InputError(
            f"{name} cannot be called as {form}: {error}. "
            "Bind its other parameters with functools.partial, or give them as NAME=VALUE."
        ) from None
    return parameter
