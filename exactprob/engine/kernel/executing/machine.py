"""Runs a simulator from one state to the next, along the walker's current path."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from exactprob.core.outcomes import PLAIN
from exactprob.engine.kernel.basics.shortcut import ANALOGY, COUNTERS
from exactprob.engine.kernel.basics.signals import starts_trial
from exactprob.engine.kernel.executing.calls import Callees
from exactprob.engine.kernel.executing.counters import Counters
from exactprob.engine.kernel.operations.program import (
    POSITION,
    RUNNER,
    VARIABLES,
    Entry,
    FixedRunner,
    Frame,
    OpenCalls,
    Position,
    place_of,
    pop_frame,
    position_of,
    resume,
)
from exactprob.engine.kernel.registry import Families, Family, Whereabouts
from exactprob.engine.kernel.replay.attempt import Attempt
from exactprob.engine.kernel.replay.hidden_urns import Kin
from exactprob.engine.kernel.replay.stand_ins import Entangled, Unmergeable
from exactprob.engine.kernel.states.rebuilding import Builder, Frozen
from exactprob.engine.kernel.states.snapshot import Snapshots
from exactprob.engine.kernel.uniforms.lazy import Span
from exactprob.markov.linear_forms import LinearForm
from exactprob.markov.weights import Weight
from exactprob.source.place import Place

_MANY_OF_A_KIN = 8


class Start(NamedTuple):
    """The state before a trial begins: the call that plays it."""

    function: Callable[..., Any]
    arguments: tuple[Any, ...]
    given: tuple[Any, ...]
    """The arguments other than the generator."""
    place: Place | None
    """Where the function is defined."""
    left: Frozen | None = None
    """What earlier trials have left in the shared state."""


class Finished(NamedTuple):
    """The end of a trial, with what it returned."""

    outcome: Any


State = Start | Frozen | Frame
"""A frame that holds only plain values is its own snapshot. Callers' frames follow the callee's."""
Reached = tuple[int | Finished, Weight, Sequence[LinearForm]]
"""Where a path led, what the counters gained on it, and what each carried total then held."""


class Machine:
    """Makes the moves of the chain.

    It resumes a state, runs the simulator along the walker's path to the next pause, takes out the
    counters, and looks the result up among the states already seen.
    """

    def __init__(self, attempt: Attempt, number: Callable[[State], int], for_mean: bool) -> None:
        """`number` is called with each new state, and gives it a number."""
        sandbox = attempt.sandbox
        self._attempt, self._number, self._stores = attempt, number, sandbox.stores
        self._addresses, self._enter = sandbox.made_up_addresses, attempt.part(Callees).enter
        self._snapshots = attempt.part(Snapshots)
        self._builder = Builder(attempt, self._snapshots.atoms)
        needs_freezing = sandbox.habits.compares_identity or self._stores.changing
        plain = PLAIN | {FixedRunner, type(sandbox.generator("python"))}
        self._plain = frozenset() if needs_freezing else plain
        self.counters = Counters(attempt, for_mean)
        self._counts = attempt.shortcuts.allows(COUNTERS)
        self._abridgers = attempt.part(Families).each(Family.abridge)
        self._merged_at = 0
        self._tables: dict[tuple[type, ...], dict[object, int] | None] = {}
        self._frozen: dict[object, int] = {}
        self._kins: dict[Frozen, Kin] = {}
        self.crowded: list[int] = []
        """The first state of each kin that has grown large. The explorer takes them away."""
        self._takes_urn = attempt.shortcuts.allows(ANALOGY)
        self.obstacle: tuple[str, Place] | None = None
        """What last kept a loop from merging."""

    @starts_trial
    def run_path(
        self, state: Any, spans: list[Span] | None = None, calls: OpenCalls | None = None
    ) -> Reached:
        """Run from a state to the next, or to the end of the trial.

        With `spans`, the lazy numbers that counters gain go there, and not into the reward. With
        `calls`, the path does not stop at a pause, and that list is kept up.
        """
        callers: Frame = ()
        if self._addresses:
            self._addresses.clear()
        if type(state) is Start:
            self._merged_at = 0
            if self._stores.is_moving:
                self._stores.begin_path(state.left and self._builder.thaw(state.left)[0])
            out = self._enter(state.function)(*state.arguments)
            if type(out) is not Entry:
                return Finished(out), 0, ()
            if calls is not None:
                calls.append((out.site, True))
            state = out.frame
        else:
            if type(state) is Frozen:
                state = self._builder.thaw(state)
            if self._stores.changing:
                self._stores.begin_path(state[-1])
                state = state[:-1]
            elif self._stores.is_moving:
                self._stores.begin_path(())
            if state[RUNNER].program.positions[state[POSITION]].width < len(state):
                state, callers = pop_frame(state)
        while True:
            state, callers = resume(state, callers, calls)
            if type(state) is list:
                return Finished(state[0]), 0, ()
            if calls is not None:
                state, callers = self._pass_through(state, callers)
            elif (reached := self._merge(state, callers, spans)) is not None:
                return reached

    def _pass_through(self, frame: Frame, callers: Frame) -> tuple[Frame, Frame]:
        """A counter that was left to grow would join lazy draws, and so make other choices."""
        # Nobody needs the chance of a recorded path, whose digits would grow with its length.
        walker = self._attempt.walker
        walker.top = walker.bottom = 1
        if self._counts and (callers or position_of(frame).counters):
            frame, callers = pop_frame(self.counters.take_out(frame + callers, len(frame), None)[0])
        # An annex forgot things wherever the path once merged, and its choices went by that.
        if not walker.annexes:
            self._merged_at = walker.depth
        elif walker.depth > self._merged_at:
            with suppress(Unmergeable, Entangled):
                mentions = self._snapshots.freeze(frame + callers)[1].mentions
                for annex in walker.annexes.values():
                    annex.forget_all_but(mentions.get(annex, []))
                self._merged_at = walker.depth
        return frame, callers

    def _merge(self, frame: Frame, callers: Frame, spans: list[Span] | None) -> Reached | None:
        position, stores = frame[RUNNER].program.positions[frame[POSITION]], self._stores
        if stores.is_moving and stores.is_filling_a_memo():
            return None
        state: Any = frame + callers
        forms: Sequence[LinearForm] = ()
        substitutes: dict[int, object] | None = None
        reward = 0
        if self._counts and (position.counters or callers):
            state, reward = self.counters.take_out(state, len(frame), spans)
        elif position.counters:
            self._attempt.shortcuts.misses(COUNTERS)
        if self._abridgers:
            substitutes = {}
            for abridge in self._abridgers:
                state = abridge(state, substitutes)
        kinds = tuple(map(type, state))
        try:
            table = self._tables[kinds]
        except KeyError:
            table = self._tables[kinds] = {} if self._plain.issuperset(kinds) else None
        if table is None:
            table, values = self._frozen, (*state, stores.changes()) if stores.changing else state
            try:
                state, contents = self._snapshots.freeze(values, substitutes, self._takes_urn)
            except Unmergeable as obstacle:
                if position.is_loop:
                    self.obstacle = str(obstacle), place_of(frame)
                return None
            except Entangled as entangled:
                if position.is_loop:
                    self._attempt.retry(entangled.shortcut, entangled.why)
                return None
            forms = contents.forms
            if contents.urn is not None:
                self.counters.has_rewards |= bool(reward)
                if (kin := self._kins.get(state)) is None:
                    kin = self._kins[state] = Kin(state)
                number = kin.nodes.get(left := contents.urn.leave_in(kin), kin.common)
                return self.add_to(kin, left) if number is None else number, reward, forms
        if reward:
            self.counters.has_rewards = True
        if (number := table.get(state)) is None:
            number = table[state] = self._number(state)
        return number, reward, forms

    def add_to(self, kin: Kin, left: int) -> int:
        """The number of a new state, whose urn has these contents."""
        values, polytope, annexes = kin.code[:3]
        number = kin.nodes[left] = self._number(Frozen(values, polytope, annexes, kin, left))
        if len(kin.nodes) == _MANY_OF_A_KIN:
            self.crowded.append(next(iter(kin.nodes.values())))
        return number

    def pause_of(self, state: State) -> Position | None:
        """The point of the code at which a state waits. A start has none."""
        if type(state) is Start:
            return None
        return position_of(self._head(state))

    def whereabouts(self, state: State) -> Whereabouts | None:
        if type(state) is Start:
            return None
        codes = state.values if type(state) is Frozen else state
        position = position_of(frame := self._head(state))
        variables = dict(zip(position.names, codes[VARIABLES:], strict=False))
        return Whereabouts(place_of(frame), position.is_loop, variables)

    def _head(self, state: Frozen | Frame) -> Frame:
        return self._builder.frame_head(state.values) if type(state) is Frozen else state

    def stack_of(self, state: State) -> Frame:
        """A copy of a state's frames, the innermost first. The current path is left as it is."""
        if type(state) is Start:
            return ()
        with self._attempt.walker.aside():
            stack = self._builder.thaw(state) if type(state) is Frozen else state
        return stack[: len(stack) - bool(self._stores.changing)]
