"""A simulator as the engine follows it, with its seed, `of` and `given` folded in.

Each of those is a small function around the simulator that counts as the user's code. So one method
serves for all: paths merge inside them, and stand-ins pass through them.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from random import Random
from typing import NoReturn

from exactprob.core.measure import LEFT_OUT, WHOLE_OUTCOME, Measure, holds, part_of
from exactprob.core.simulator import Simulator, unwrap
from exactprob.engine.kernel.basics.limits import Budget
from exactprob.engine.kernel.basics.trust import as_users
from exactprob.engine.kernel.exploring.outcome_labels import refuse_a_coroutine
from exactprob.errors import InputError, OutOfReachError
from exactprob.process.line_coverage import is_measuring
from exactprob.source.place import Place
from exactprob.wording import VERIFY

Play = Callable[..., object]
GENERATOR_NAME = "its_generator"
its_generator: list[Iterable[object]] = []
"""Each copy of `_next_item` has its own, which is shared state like any other."""


class NotEnumerableError(InputError):
    """The simulator has a form that only sampling takes."""


class Game:
    """A simulator, how messages refer to it, and what may be spent on it."""

    def __init__(
        self,
        simulator: Simulator,
        budget: Budget,
        measure: Measure = WHOLE_OUTCOME,
        yields: bool = False,
    ) -> None:
        """With `yields`, the simulator gives a generator, and a trial is that one's next item."""
        if simulator.is_batch:
            raise NotEnumerableError(
                f"{simulator.label} is a batch, but the engine follows one trial at a time. "
                f"Give it a function that plays one, or check the batch by sampling with {VERIFY}."
            )
        self.simulator, self.budget = _measured(simulator, measure, yields), budget
        self.name = "The simulator" if simulator.label == "<lambda>" else simulator.label
        code = getattr(unwrap(simulator.function)[0], "__code__", None)
        self.place = code and Place(code.co_filename, code.co_firstlineno)
        self.notes_lines = is_measuring()
        """Whether a coverage tool is running in the caller."""


def _measured(simulator: Simulator, measure: Measure, yields: bool) -> Simulator:
    if not (measure or simulator.takes_seed or yields):
        return simulator
    function, keywords = simulator.function, simulator.keywords
    if any(keywords):
        function = partial(_as_users(_by_keyword), function, keywords)
    if simulator.takes_seed:
        function = partial(_as_users(_seeded), function)
    if yields:
        names = {GENERATOR_NAME: [], "_refuse_an_end": _refuse_an_end}
        function = partial(as_users(_next_item, **names), function)
    for kind, step in measure.steps:
        template = _given if kind == "given" else _of if callable(step) else _field
        function = partial(_as_users(template), function, step)
    return replace(simulator, function=function, keywords=(None,) * len(keywords), asked=None)


def _as_users(template: Play) -> Play:
    names = {"LEFT_OUT": LEFT_OUT, "part_of": part_of, "holds": holds}
    return as_users(template, _is_left_out=_is_left_out, **names)


def _by_keyword(play: Play, keywords: tuple[str | None, ...], *values: object) -> object:
    pairs = list(zip(keywords, values, strict=True))
    positional = [value for key, value in pairs if not key]
    return play(*positional, **{key: value for key, value in pairs if key})


def _seeded(play: Play, rng: Random, *state: object) -> object:
    return play(rng.getrandbits(32), *state)


def _next_item(play: Callable[..., Iterable[object]], *rng: object) -> object:
    if not its_generator:
        its_generator.append(play(*rng))
    for item in its_generator[0]:
        return item
    return _refuse_an_end()


def _refuse_an_end() -> NoReturn:
    raise OutOfReachError(
        "The generator can come to an end, so it has no long run.\n"
        "Yield its outcomes in a `while True` loop."
    )


def _given(play: Play, condition: Play, *rng: object) -> object:
    outcome = play(*rng)
    return outcome if _is_left_out(outcome) or holds(condition(outcome)) else LEFT_OUT


def _of(play: Play, function: Play, *rng: object) -> object:
    outcome = play(*rng)
    return outcome if _is_left_out(outcome) else function(outcome)


def _field(play: Play, key: object, *rng: object) -> object:
    outcome = play(*rng)
    return outcome if _is_left_out(outcome) else part_of(outcome, key)


def _is_left_out(outcome: object) -> bool:
    """An `is` in the user's code would rule out most stand-ins, so it is asked here."""
    refuse_a_coroutine(outcome)
    return outcome is LEFT_OUT
