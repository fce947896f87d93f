"""The Markov chain of a simulator's states, found breadth first."""

from __future__ import annotations

import math
import sys
import traceback
from collections import Counter
from collections.abc import Callable
from fractions import Fraction
from types import FrameType
from typing import Any, NoReturn

from flint import fmpq

from exactprob.core.source import Place
from exactprob.engine.explore.labels import Labels
from exactprob.engine.explore.machine import (
    Finished,
    Machine,
    Start,
    State,
    is_numpy_float,
    is_numpy_integer,
)
from exactprob.engine.explore.measuring import Means
from exactprob.engine.explore.rebuilding import Frozen
from exactprob.engine.isolation.sandbox import Sandbox
from exactprob.engine.limits import Overdue, raise_limit
from exactprob.engine.shortcuts import Droppable, Shortcut
from exactprob.engine.signals import (
    ENGINE_FOLDER,
    Cut,
    Guess,
    Refusal,
    Retry,
    Signal,
    is_users,
    place_of_error,
)
from exactprob.engine.values.drift import guess_drift
from exactprob.engine.values.integers import LazyInteger
from exactprob.engine.values.uniform import LazyUniform
from exactprob.errors import ExactProbError
from exactprob.markov.structure import SparseRow

END, CUT, REWARD = -1, -2, -3
"""Exits: the end of a trial whose mean is wanted, the paths that were cut short, and that mean.

The means of a vector's further entries follow it: entry i is the exit `REWARD - i`.
"""
_DRIFT_CHECKS = (256, 1024, 4096)
_MAX_BITS = 20_000
_NEEDS_A_VALUE = ("truth value of Relational", "convert expression to float", "symbols to int")
Move = tuple[int, tuple[int, ...], tuple[int, ...]]
"""A state, and the choices taken from it with their sizes."""


class Crash(Exception):
    """The simulator raised the exception that is this one's cause."""

    def __init__(self, step: Move) -> None:
        self.step = step


class Full(Refusal):
    """A limit was reached while states were still waiting."""


class Graph:
    """The Markov chain of a simulator's states, with a row of exact chances out of each.

    Its nodes are states, outcomes and shifts. A shift adds to the outcome and leads to a node.
    """

    def __init__(
        self, sandbox: Sandbox, means: Means | None = None, cuts_below: Fraction | None = None
    ) -> None:
        """It finds `means`, or else each outcome's chance.

        With `cuts_below`, a state may leave up to that much of its mass unexplored.
        """
        self.sandbox, self.attempt, self.for_mean = sandbox, sandbox.attempt, means is not None
        self._means = means
        self._amounts: list[Any] = []
        """What the last path that ended adds to each mean."""
        self.label = Labels(sandbox.audit.shared).label
        self._walker, self._budget = self.attempt.walker, self.attempt.budget
        self._cuts_below = cuts_below
        self.machine = Machine(sandbox, self._add_state, self.for_mean)
        self.rows: dict[int, SparseRow] = {}
        self.states: dict[int, Any] = {}
        self.outcomes: dict[int, Any] = {}
        self.values: dict[Any, Any] = {}
        """The rational that each float outcome stands for."""
        self.shifts: dict[int, tuple[int, int]] = {}
        self.arrivals: list[Move] = []
        """How each node was first reached."""
        self.queue: list[int] = []
        self.cut: Cut | None = None
        self._outcome_nodes: dict[Any, int] = {}
        self._shift_nodes: dict[tuple[int, int], int] = {}
        self._current = -1
        self._unsummable = False
        self.on_outcome: Callable[[int, Any], None] | None = None

    def add_start(self, start: Start) -> int:
        node = self._add_state(start)
        self.arrivals[node] = -1, (), ()
        return node

    def _add_node(self) -> int:
        self.arrivals.append(self._step())
        return len(self.arrivals) - 1

    def _step(self) -> Move:
        return self._current, tuple(self._walker.taken), tuple(self._walker.sizes)

    def _add_state(self, state: State) -> int:
        node = self._add_node()
        self.states[node] = state
        self.queue.append(node)
        self._budget.states = count = len(self.queue)
        if count > self._budget.max_states:
            self._full(f"There are over {self._budget.max_states:,} states.", "max_states")
        if count in _DRIFT_CHECKS and self.machine.may_drift and self._budget.paths < 100_000:
            self._look_for_drift()
        if count % 1024 == 0 and _is_huge(state):
            self._full("A number in the state keeps growing.", None)
        return node

    def explore(self, states: float = math.inf, paths: float = math.inf) -> bool:
        """Expand states until none wait, and say so, or until so many states or paths are met."""
        while len(self.rows) < len(self.queue):
            if self._budget.paths > paths or len(self.queue) > states:
                return False
            self.expand_next()
        self.sandbox.watch.check_closely()
        return True

    def expand_next(self) -> None:
        node = self._current = self.queue[len(self.rows)]
        row = self._expand(node, 0)
        rarest = 2**8
        while row is None:
            # The tree has no end, so it is walked again, ever further into its rarer paths.
            row = self._expand(node, rarest)
            assert row is not None
            assert self._cuts_below is not None
            left = row.get(CUT, 0)
            if (
                rarest < 2**64
                and type(left) is fmpq
                and left > fmpq(*self._cuts_below.as_integer_ratio())
            ):
                row, rarest = None, rarest * 16
        self.rows[node] = row
        if self._unsummable and self.machine.has_rewards:
            self.attempt.retry(Shortcut.REWARDS)

    def _expand(self, node: int, rarest: int) -> SparseRow | None:
        """Walk every path out of a state. None if one was cut, and `rarest` is needed."""
        state, walker, budget, machine = self.states[node], self._walker, self._budget, self.machine
        run, check = machine.run, self.sandbox.watch.check
        if self.sandbox.audit.catches_errors:
            run = self._run_traced
        tops: dict[int, dict[int, Any]] = {}
        walker.begin(rarest=rarest)
        while True:
            try:
                target = run(state)
                if walker.signal is not None:
                    raise walker.signal
                if type(target) is Finished:
                    target = self._finish(target.outcome)
            except BaseException as error:
                target = self._interrupted(error)
                if not rarest and walker.depth > 8:
                    return None
            check()
            assert type(target) is int
            if (sums := tops.get(walker.bottom)) is None:
                sums = tops[walker.bottom] = {}
            if machine.reward and target != CUT:
                if self.for_mean:
                    sums[REWARD] = sums.get(REWARD, 0) + walker.top * machine.reward
                else:
                    target = self._shift(target, machine.reward)
            elif target == END:
                for entry, amount in enumerate(self._amounts):
                    if amount:
                        sums[REWARD - entry] = sums.get(REWARD - entry, 0) + walker.top * amount
            sums[target] = sums.get(target, 0) + walker.top
            budget.paths += 1
            if not budget.paths % 4096 or budget.paths > budget.max_paths:
                self._check_rarely()
            if not walker.advance():
                return _row(tops)

    def _run_traced(self, state: Any) -> int | Finished:
        """Run a simulator that could catch an error which only our stand-ins have caused."""
        caught: list[Exception] = []

        def trace(frame: FrameType, event: str, argument: Any) -> Any:
            if event == "call":
                frame.f_trace_lines = False
                return trace if frame.f_code.co_exceptiontable else None
            if event == "exception" and isinstance(argument[1], TypeError | AttributeError):
                caught.extend([argument[1]] if is_users(frame) else [])
            return trace

        previous = sys.gettrace()
        sys.settrace(trace)
        try:
            target = self.machine.run(state)
        finally:
            sys.settrace(previous)
        for error in caught:
            self._blame_stand_ins(error, self.attempt.shortcuts.with_stand_ins())
            if self._walker.polytope is not None:
                raise Refusal(
                    f"The simulator catches an error that a uniform draw may have caused: {error}",
                    "Catch a narrower kind of error, or check it by sampling with verify().",
                    place_of_error(error),
                )
        return target

    def _check_rarely(self) -> None:
        if self._budget.paths > self._budget.max_paths:
            self._full(f"There are over {self._budget.max_paths:,} paths.", "max_paths")
        if self._budget.paths.bit_count() == 1:
            self.sandbox.watch.check_closely()

    def _interrupted(self, error: BaseException) -> int:
        """CUT if the path may be left unexplored. Everything else ends the exploration."""
        if isinstance(error, KeyboardInterrupt | Overdue | ExactProbError):
            raise error
        signal = self._walker.signal or error
        if isinstance(signal, RecursionError):
            signal = Cut("The recursion is too deep to follow, and may never end.")
        if isinstance(signal, Signal) and not isinstance(signal, Cut):
            raise signal
        self.sandbox.watch.check()
        self.sandbox.watch.check_closely()
        in_use = self.attempt.shortcuts.with_stand_ins()
        if isinstance(signal, Cut):
            if Shortcut.LAZY_INTEGERS in in_use:
                raise Retry(Shortcut.LAZY_INTEGERS)
            self.cut = self._explained(signal)
            if self._cuts_below is None:
                raise self.cut
            self._walker.signal = None
            del self._walker.taken[self._walker.depth :], self._walker.sizes[self._walker.depth :]
            return CUT
        if isinstance(error, TypeError | AttributeError):
            self._blame_stand_ins(error, in_use)
        raise Crash(self._step()) from error

    def _blame_stand_ins(self, error: Exception, in_use: set[Droppable]) -> None:
        if in_use:
            raise Retry(min(in_use, key=str))
        text = str(error)
        if any(hint in text for hint in _NEEDS_A_VALUE):
            reason = (
                "The simulator needs the value of a symbol, and not just a draw compared to it."
            )
            raise Refusal(reason, "Give the symbol a value.", place_of_error(error))
        hints = (LazyUniform.__name__, "ufunc", "dtype('O')")
        if any(hint in text for hint in hints) or _library_held_a_uniform(error):
            reason = f"A uniform draw is used where only a real float will do: {text}"
            raise Refusal(reason, place=place_of_error(error))

    def _explained(self, cut: Cut) -> Cut:
        if self.machine.obstacle is not None:
            obstacle, place = self.machine.obstacle
            return Cut(
                f"{cut.reason} This loop cannot be solved: it holds {obstacle}.", cut.remedy, place
            )
        if unread := self.machine.runtime.compiler.unread:
            reason = (
                f"{cut.reason} The source of {unread[0]} cannot be read, so paths cannot merge."
            )
            return Cut(
                reason, "Put it in a file, or check it by sampling with verify().", cut.place
            )
        return cut

    def _finish(self, outcome: Any) -> int:
        kind = type(outcome)
        if kind is not int and kind is not bool and not self._is_summable(outcome):
            self._unsummable = True
        if self._means is not None:
            self._amounts = self._means.amounts(outcome, self.machine.amount)
            return END
        key = self.label(outcome)
        if (node := self._outcome_nodes.get(key)) is None:
            node = self._outcome_nodes[key] = self._add_node()
            self.outcomes[node] = key
            if len(self.outcomes) > 4 * self._budget.max_states:
                self._full(f"There are over {len(self.outcomes) - 1:,} outcomes.", "max_states")
        if type(key) is float and key - key == 0:
            meant = self.attempt.floats.exact(key)
            if self.values.setdefault(key, meant) != meant:
                self.values[key] = None
        if self.on_outcome is not None:
            self.on_outcome(node, outcome)
        return node

    def _is_summable(self, outcome: Any) -> bool:
        """Whether adding to this afterwards is the same as adding to it all along."""
        if self.for_mean and is_numpy_float(outcome):
            return True
        inexact = (float, Fraction, LazyUniform) if self.for_mean else ()
        return type(outcome) in (LazyInteger, *inexact) or is_numpy_integer(outcome)

    def _shift(self, target: int, amount: int) -> int:
        if (node := self._shift_nodes.get((target, amount))) is None:
            node = self._shift_nodes[target, amount] = self._add_node()
            self.shifts[node] = target, amount
        return node

    def _busiest(self, nodes: list[int]) -> tuple[Place | None, list[dict[str, Any]]]:
        """The place of most of these states, a loop if possible, and their variables there."""
        found = [at for node in nodes if (at := self.machine.live_variables(self.states[node]))]
        counts = Counter((is_loop, place) for place, is_loop, _ in found)
        best = max(counts, key=lambda key: (key[0], counts[key]), default=(False, None))
        return best[1], [live for place, is_loop, live in found if (is_loop, place) == best]

    def _look_for_drift(self) -> None:
        place, seen = self._busiest(self.queue)
        drift = place and guess_drift(place, seen)
        if drift and not self.attempt.shortcuts.has_guessed(drift):
            self._walker.stop(Guess(drift))

    def _full(self, reason: str, limit: str | None) -> NoReturn:
        """Refuse, naming the variable that takes the most values where most states are."""
        place, seen = self._busiest(self.queue[-2000:])
        if place is not None:
            values = {pair for live in seen for pair in live.items()}
            busiest = Counter(name for name, _ in values if name[0] != ".").most_common(1)
            if busiest and busiest[0][1] > 10:
                reason += f" The variable {busiest[0][0]} takes the most values."
            reason += " If there is no end to them, the game may never end"
            reason += ", or its mean may be infinite." if self.for_mean else "."
        remedy = raise_limit(limit) if limit else "Bound the game, or check it with verify()."
        cut = self._explained(Cut(reason, remedy, place))
        raise Full(cut.reason, remedy, cut.place)

    def place(self, node: int) -> Place | None:
        found = self.machine.live_variables(self.states[node]) if node in self.states else None
        return found[0] if found else None


def _library_held_a_uniform(error: Exception) -> bool:
    *_, (frame, _) = traceback.walk_tb(error.__traceback__)
    ours = frame.f_code.co_filename.startswith(ENGINE_FOLDER)
    return not (ours or is_users(frame)) and LazyUniform in map(type, frame.f_locals.values())


def _row(tops: dict[int, dict[int, Any]]) -> SparseRow:
    row: SparseRow = {}
    for bottom, sums in tops.items():
        unit = fmpq(1, bottom)
        for target, top in sums.items():
            weight = unit if type(top) is int and top == 1 else top * unit
            row[target] = row[target] + weight if target in row else weight
    return row


def _is_huge(state: Any) -> bool:
    values = state.values if type(state) is Frozen else state
    return any(type(value) is int and value.bit_length() > _MAX_BITS for value in values)
