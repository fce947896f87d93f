"""A trial of a kernel: draw a state exactly from its target, and take some steps."""

from __future__ import annotations

import random
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import partial
from statistics import NormalDist
from typing import Any

import numpy as np

from exactprob.claims.tallying.cdf_checks import quantiles
from exactprob.core.expected import Expected, ExpectedCdf, ExpectedJoint, ExpectedLaw
from exactprob.core.foreign.awaiting import awaited
from exactprob.core.foreign.tensors import untensored
from exactprob.core.outcomes import read_outcome
from exactprob.core.simulator import Simulator
from exactprob.errors import CompileError, InputError, SimulatorError
from exactprob.sampling.seeded.global_generators import seeded_globals

Draw = Callable[[np.random.Generator, int], Any]
"""So many states, as a list or with one a row."""
_Walked = tuple[Any, bool, Any]


def trials_of(step: Simulator, target: Expected, steps: int, jit: bool) -> Simulator:
    """A simulator whose outcome is the last state, whether any step moved, and the second state."""
    plain = replace(step, suspect=None, asked=None)
    if jit:
        return replace(plain, function=_compilable(step, target, steps), keywords=(None,))
    function = _Steps(step, _draw_from(target), steps)
    return replace(
        plain, function=function, generator="numpy", is_batch=True, keywords=(None, None)
    )


@dataclass(frozen=True)
class _Steps:
    step: Simulator
    draw: Draw
    steps: int

    def __call__(self, generator: np.random.Generator, size: int) -> list[_Walked]:
        starts, kind = self.draw(generator, size), self.step.generator
        number, words = int.from_bytes(generator.bytes(16)), generator.integers(2**32, size=4)
        call = self.step.caller()
        if kind is not None:
            legacy = np.random.RandomState(words)
            call = partial(
                call, {"python": random.Random(number), "legacy": legacy}.get(kind, generator)
            )
        with seeded_globals(number, words) if kind is None else nullcontext():
            if self.step.is_batch:
                return self._all_at_once(call, np.asarray(starts))
            states = starts.tolist() if getattr(starts, "ndim", 0) == 1 else starts
            return [self._one(call, state) for state in states]

    def _one(self, call: Callable[[Any], Any], state: Any) -> _Walked:
        # The step may change the state in place, so each is kept as a value.
        start, has_moved = read_outcome(state), False
        for step in range(self.steps):
            if (state := awaited(call(state))) is None:
                raise SimulatorError(f"{self.step.label} returned None. Return the next state.")
            if not step:
                second = read_outcome(state)
            has_moved = has_moved or bool(read_outcome(state) != start)
        return read_outcome(state), has_moved, second

    def _all_at_once(self, call: Callable[[Any], Any], states: Any) -> list[_Walked]:
        starts, has_moved = states.copy(), np.zeros(len(states), dtype=bool)
        for step in range(self.steps):
            if (states := np.asarray(untensored(awaited(call(states))))).shape != starts.shape:
                raise SimulatorError(
                    f"{self.step.label} was given states of the shape {starts.shape}, but returned "
                    f"{states.shape}. Return the next state of each."
                )
            if not step:
                seconds = read_outcome(states)
            has_moved |= (states != starts).reshape(len(states), -1).any(axis=1)
        return list(zip(read_outcome(states), has_moved.tolist(), seconds, strict=True))


def _draw_from(target: Expected) -> Draw:
    value = target.value
    if isinstance(target, ExpectedLaw | ExpectedCdf | ExpectedJoint):
        if hasattr(value, "rvs"):
            return partial(_by_rvs, value, isinstance(target, ExpectedJoint))
        if isinstance(value, NormalDist):
            return lambda generator, size: generator.normal(value.mean, value.stdev, size)
        if hasattr(value, "sample") and hasattr(value, "icdf"):
            return lambda generator, size: value.sample(size, rng=generator)
    if isinstance(target, ExpectedCdf):
        function = target.cdf
        return lambda generator, size: quantiles(function, 1 - generator.random(size))
    states, chances = _listed(target)
    return lambda generator, size: [
        states[i] for i in generator.choice(len(states), size, p=chances)
    ]


def _by_rvs(frozen: Any, is_joint: bool, generator: np.random.Generator, size: int) -> Any:
    return np.reshape(
        frozen.rvs(size=size, random_state=generator), (size, -1) if is_joint else size
    )


def _listed(target: Expected) -> tuple[list[Any], Any]:
    if not isinstance(target, ExpectedLaw) or not target.is_finite or target.unexplored:
        raise InputError(
            f"The target is {target.text}, from which no state can be drawn exactly. Give a finite "
            "law, a SciPy distribution or a CDF."
        )
    listed = target.table().listed
    chances = np.array(list(listed.values()))
    return list(listed), chances / chances.sum()


def _compilable(step: Simulator, target: Expected, steps: int) -> Callable[..., Any]:
    if not (isinstance(target, ExpectedLaw) and target.is_finite) or step.keywords != (None, None):
        raise CompileError(
            "jit=True takes step(rng, state) with a finite law as its target. Leave out jit=True, "
            "or step many states at once with batch."
        )
    states, chances = _listed(target)
    totals, call = np.cumsum(chances)[:-1], step.function

    def trial(rng: random.Random) -> _Walked:
        start = states[np.searchsorted(totals, rng.random(), "right")]
        state = second = call(rng, start)
        has_moved = state != start
        for _ in range(steps - 1):
            state = call(rng, state)
            has_moved = has_moved or state != start
        return state, has_moved, second

    return trial
