"""Runs a simulator from one state to the next, along the walker's current path."""

from __future__ import annotations

import math
from collections.abc import Callable
from fractions import Fraction
from typing import Any, NamedTuple

from exactprob.engine.context import COUNTERS, LAZY_INTEGERS, REWARDS, UNORDERED_SETS
from exactprob.engine.draws import IdealRandom
from exactprob.engine.drift import Drifting, active_drifts, widen
from exactprob.engine.integers import LazyInteger
from exactprob.engine.program import Entry, FixedRunner, Frame, Position
from exactprob.engine.rebuilding import Builder, Frozen
from exactprob.engine.runtime import Runtime
from exactprob.engine.sandbox import Sandbox
from exactprob.engine.signals import Place
from exactprob.engine.snapshot import Entangled, Snapshots, Unmergeable
from exactprob.engine.uniform import LazyUniform

_PLAIN = frozenset({int, bool, str, type(None), FixedRunner, IdealRandom})
_MAX_STACK = 3000
_ARITHMETIC = frozenset(
    f"__{prefix}{name}__" for prefix in ("", "r", "i") for name in ("add", "sub")
) | {"__array_ufunc__"}
_DTYPE_READERS = frozenset({"dtype", "zeros_like", "ones_like", "full_like"})


class Start(NamedTuple):
    function: Callable[..., Any]
    arguments: tuple[Any, ...]


class Finished(NamedTuple):
    outcome: Any


State = Start | Frozen | Frame
"""A frame that holds only plain values is its own snapshot. Callers' frames follow the callee's."""


class Machine:
    def __init__(self, sandbox: Sandbox, number: Callable[[State], int], for_mean: bool) -> None:
        """`number` is called with each new state, and gives it a number."""
        context, audit = sandbox.context, sandbox.audit
        context.sees_types = audit.sees_types
        context.sees_dtypes = not _DTYPE_READERS.isdisjoint(audit.names)
        if audit.sees_types or audit.compares_identity:
            context.dropped.add(LAZY_INTEGERS)
        if audit.sees_types:
            context.dropped.add(UNORDERED_SETS)
        if not _ARITHMETIC.isdisjoint(audit.names | audit.function_names):
            context.dropped.add(COUNTERS)
        self._context, self._number, self._for_mean = context, number, for_mean
        self._snapshots = Snapshots(context, audit)
        self._builder = Builder(context, self._snapshots.atoms)
        self.runtime = Runtime(sandbox, self._snapshots)
        self._plain = frozenset() if audit.compares_identity else _PLAIN
        self._counts = COUNTERS not in context.dropped
        self._rewards = self._counts and REWARDS not in context.dropped
        self._drifts = active_drifts(context)
        self.may_drift = not (audit.sees_types or audit.compares_identity or self._drifts)
        self._tables: dict[tuple[type, ...], dict[Any, int] | None] = {}
        self._frozen: dict[Any, int] = {}
        self.reward: Any = 0
        """What the counters gained on the last path."""
        self.has_rewards = False
        self.obstacle: tuple[str, Place] | None = None
        """What last kept a loop from merging."""

    def run(self, state: Any) -> int | Finished:
        """The number of the state at which the path pauses, or how the trial ends."""
        self.reward = 0
        callers: Frame = ()
        if type(state) is Start:
            out = self.runtime.enter(state.function)(*state.arguments)
            if type(out) is not Entry:
                return Finished(out)
        else:
            if type(state) is Frozen:
                state = self._builder.thaw(state)
            size = len(state[0].program.positions[state[1]].names) + 2
            if size < len(state):
                state, callers = state[:size], state[size:]
            out = state[0].function(state, None)
        while True:
            if type(out) is tuple:
                if (number := self._merge(out, callers)) is not None:
                    return number
                out = out[0].function(out, None)
            elif type(out) is Entry:
                frame, callers = out.frame, out.caller + callers
                if len(callers) >= 6 and all(_position(callers, i).only_negates for i in (0, 2, 4)):
                    callers = callers[4:]  # Three negations are one.
                if len(callers) > _MAX_STACK:
                    raise RecursionError
                out = frame[0].function(frame, None)
            elif callers:
                size = len(_position(callers).names) + 2
                frame, callers = callers[:size], callers[size:]
                out = frame[0].function(frame, out[0])
            else:
                return Finished(out[0])

    def _merge(self, frame: Frame, callers: Frame) -> int | None:
        position = frame[0].program.positions[frame[1]]
        if self._drifts and position.is_loop:
            frame = self._widened(frame, position)
        state, reward = frame + callers, 0
        if self._counts and (position.counters or callers):
            state, reward = self._without_counters(state, len(frame))
        kinds = tuple(map(type, state))
        try:
            table = self._tables[kinds]
        except KeyError:
            table = self._tables[kinds] = {} if self._plain.issuperset(kinds) else None
        if table is None:
            table = self._frozen
            try:
                state = self._snapshots.freeze(state)
            except Unmergeable as obstacle:
                if position.is_loop:
                    self.obstacle = str(obstacle), place_of(frame)
                return None
            except Entangled as entangled:
                if position.is_loop:
                    self._context.retry(entangled.site)
                return None
        if reward:
            self.reward, self.has_rewards = reward, True
        if (number := table.get(state)) is None:
            number = table[state] = self._number(state)
        return number

    def _widened(self, frame: Frame, position: Position) -> Frame:
        drift = self._drifts.get(place_of(frame))
        if drift is None or not set(drift.names) <= set(position.names):
            return frame
        values = dict(zip(position.names, frame[2:], strict=True))
        widened = widen(self._context, drift, [values[name] for name in drift.names])
        values.update(zip(drift.names, widened, strict=True))
        return *frame[:2], *values.values()

    def _without_counters(self, state: Frame, size: int) -> tuple[Frame, Any]:
        """Set the counters to zero, and give what they would have added to the outcome.

        `scale` is the coefficient in the outcome of a frame's result, if that is only added up.
        """
        values, reward, starts = list(state), 0, [0]
        while size < len(state):
            starts.append(size)
            size += len(_position(state, size).names) + 2
        scale = 1 if self._rewards else None
        for start in reversed(starts):
            position = _position(state, start)
            for index, coefficient in position.counters:
                if coefficient and scale is None:
                    continue
                value, weight = values[start + index], coefficient * (scale or 0)
                if type(value) is int:
                    values[start + index] = 0
                    reward += weight * value
                elif (zero := self._zero(value, bool(weight))) is not None:
                    values[start + index] = zero
                    reward += weight and weight * self.amount(value)
            if not start:
                break
            end = start + len(position.names) + 2
            if scale and position.only_adds is not None and _are_zeros(values[start + 2 : end]):
                # Nothing is left for this caller to do, so recursion need not deepen the state.
                reward += scale * position.only_adds
                self.has_rewards = True
                del values[start:end]
            elif position.passes_on is None or (scale is None and position.passes_on):
                scale = None
            else:
                scale = position.passes_on * (scale or 0)
        return tuple(values), reward

    def _zero(self, value: Any, counts: bool) -> Any:
        """The zero that may replace a counter's value, or None if it must stay as it is."""
        kind = type(value)
        if is_numpy_integer(value):
            return kind(0) if abs(int(value)) < 2**32 else None
        if counts and not self._for_mean:
            return None
        if kind is LazyUniform:
            return 0.0
        if kind is float or is_numpy_float(value):
            return kind(0) if math.isfinite(value) else None
        return {LazyInteger: 0, Fraction: Fraction(0)}.get(kind)

    def amount(self, value: Any) -> Any:
        """A number's exact value, or its mean given the path so far. None if it is no number."""
        if type(value) is Drifting:
            value.refute()
        if type(value) is LazyUniform or type(value) is LazyInteger:
            return value.region.mean(value.form, whole=type(value) is LazyInteger)
        return int(value) if is_numpy_integer(value) else self._context.number(value)

    def live_variables(self, state: Any) -> tuple[Place, bool, dict[str, Any]] | None:
        """Where a state is, whether at a loop, and the encoding of each innermost variable."""
        if type(state) is Start:
            return None
        codes = state.values if type(state) is Frozen else state
        frame = self._builder.frame_head(codes) if type(state) is Frozen else state
        position = _position(frame)
        return place_of(frame), position.is_loop, dict(zip(position.names, codes[2:], strict=False))


def _are_zeros(values: list[Any]) -> bool:
    return all(type(value) is int and not value for value in values)


def is_numpy_integer(value: Any) -> bool:
    return _is_numpy(value, "int64")


def is_numpy_float(value: Any) -> bool:
    return _is_numpy(value, "float64")


def _is_numpy(value: Any, name: str) -> bool:
    return type(value).__name__ == name and type(value).__module__ == "numpy"


def place_of(frame: Frame) -> Place:
    return Place(frame[0].program.code.co_filename, _position(frame).line)


def _position(state: Frame, start: int = 0) -> Position:
    return state[start].program.positions[state[start + 1]]
