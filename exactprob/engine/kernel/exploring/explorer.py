"""Walks every path out of each state of a graph, breadth first, and sums their chances."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from fractions import Fraction
from random import Random
from time import process_time
from typing import Any

from flint import fmpq

from exactprob.engine.kernel.basics.limits import exhausted
from exactprob.engine.kernel.basics.shortcut import REWARDS, Droppable
from exactprob.engine.kernel.basics.signals import Cut, Refusal, Sign
from exactprob.engine.kernel.basics.surroundings import Move
from exactprob.engine.kernel.executing.blame import blame_stand_ins
from exactprob.engine.kernel.executing.tracing import Tracer
from exactprob.engine.kernel.exploring.analogies import Analogies, Precedent, Sums
from exactprob.engine.kernel.exploring.graph import Graph
from exactprob.engine.kernel.operations.branches import Branches, chance_of
from exactprob.engine.kernel.replay.walker import TooWide
from exactprob.engine.kernel.states.rebuilding import Frozen
from exactprob.errors import ExactProbError
from exactprob.markov.linear_forms import LinearForm
from exactprob.markov.network import CUT, END, REWARD
from exactprob.markov.structure import SparseRow
from exactprob.markov.weights import ONE, Weight
from exactprob.process.interrupting import Overdue, Signal
from exactprob.wording import Option

_BUSHY_PATHS = 2048
_NARROW, _GRACE = 64, 0.1
"""A state with no more paths than this is finished when time is up, within this share more."""
_STRIDE = 64
"""The limits are looked at after each so many paths. It divides `_RARELY`."""
_RARELY = 2048


class Crash(Exception):
    """The simulator raised the exception that is this one's cause."""

    def __init__(self, move: Move) -> None:
        self.move = move


class Explorer:
    """Fills in the rows of one graph."""

    def __init__(self, graph: Graph, cuts_below: Fraction | None) -> None:
        """With `cuts_below`, a state may leave up to that much of its mass unexplored."""
        self.graph, self._attempt, self._cuts_below = graph, graph.attempt, cuts_below
        self._tracer = graph.attempt.part(Tracer)
        self._analogies = Analogies(graph)
        self.expanded = 0
        """How many states at the head of the queue have their rows."""
        self.paths_from_starts = 0
        self.refused: tuple[Refusal, Move] | None = None
        """A refusal that a path ran into, and that path."""
        self.on_outcome: Callable[[int, Any], None] | None = None
        self.relabel: Callable[[object], object] | None = None
        """What the graph keeps in place of an outcome's label, once the trial's end is noted."""
        self.on_long: Callable[[bool], bool] | None = None
        """Called between two paths if the exploration is taking long, and again whenever the
        states have doubled, until it returns True. It is told whether an end is in doubt anyway.
        """
        self._next_stock = self._next_look = 0
        self._deadline = self._last_call = math.inf
        self.patience = math.inf
        """A state that takes more CPU time than this, on negligible paths, has those cut."""
        self.on_many_paths: Callable[[], None] | None = None
        """Called once, between two paths, when the game has turned out not to be small."""

    def allow(self, seconds: float) -> None:
        """After this much CPU time no state is begun, and the rest of a wide one is cut."""
        self._deadline = process_time() + seconds
        self._last_call = self._deadline + _GRACE * abs(seconds)

    @property
    def is_late(self) -> bool:
        return self._attempt.budget.clock > self._deadline

    def require_an_end(self) -> None:
        """Ask now whether the game ends at all, unless that is settled."""
        if self.on_long is not None:
            self.on_long(True)

    def explore(self, states: float = math.inf, paths: float = math.inf) -> bool:
        """Expand states until none wait, and say so, or until so many states or paths are met."""
        queue, budget = self.graph.queue, self._attempt.budget
        while self.expanded < len(queue):
            if budget.paths > paths or len(queue) > states or self.is_late:
                return False
            self.expand_next()
        self._attempt.sandbox.check_closely()
        return True

    def expand_next(self) -> None:
        self.expand(self.graph.queue[self.expanded])
        self.expanded += 1

    def expand(self, node: int) -> None:
        """Give it a row, if it has none.

        One state of each large kin goes out of turn, since it may show that the rest are needless.
        """
        rows, crowded = self.graph.network.rows, self.graph.machine.crowded
        if node not in rows:
            self._expand(node)
        while crowded and not self.is_late:
            if (node := crowded.pop()) not in rows:
                self._expand(node)

    def _expand(self, node: int) -> None:
        graph, budget = self.graph, self._attempt.budget
        graph.current, paths, budget.is_walking = node, budget.paths, True
        try:
            has_kin = type(state := graph.states[node]) is Frozen and state.kin is not None
            row = self._by_analogy(node, state) if has_kin else self._walk(node, 0)
            graph.network.rows[node] = self._walk_endless(node) if row is None else row
        finally:
            self._tracer.stop()
            budget.is_walking = False
        if graph.arrivals[node][0] < 0 and graph.visits[node]:
            self.paths_from_starts += budget.paths - paths
        if graph.machine.counters.has_rewards:
            self._check_sums(REWARDS)
        if graph.ends.returned:
            self._check_sums(min(graph.ends.returned, key=str))

    def expand_at_random(self, start: int, chooser: Random) -> None:
        """Give a start one path to the end of its trial, as if no other were possible."""
        graph, walker = self.graph, self._attempt.walker
        graph.current = start
        walker.begin(chooser=chooser)
        try:
            end = graph.machine.run_path(graph.states[start], None, [])[0]
            if walker.signal is not None:
                raise walker.signal
            assert not isinstance(end, int)
            target = self._finish(end.outcome)[0]
        except BaseException as error:
            target = self._interrupted(error)
        self._attempt.part(Branches).reached.clear()
        self._attempt.sandbox.stores.check()
        graph.network.rows[start] = {target: fmpq(1)}

    def _check_sums(self, shortcut: Droppable) -> None:
        ends = self.graph.ends
        if ends.has_unsummable and (shortcut is REWARDS or ends.means is None):
            self._attempt.retry(shortcut, "the outcome is not a number to add them to")
        if self._attempt.floats.may_absorb:
            self._attempt.retry(shortcut, "one float in a sum may absorb another")

    def _by_analogy(self, node: int, state: Frozen) -> SparseRow | None:
        """Like `_walk`, for a state that has an urn."""
        budget, visits = self._attempt.budget, self.graph.visits[node]
        if self.on_outcome or self.relabel or self._attempt.sandbox.stores.is_moving:
            return self._walk(node, 0)  # These must hear of the end of each path.
        before = budget.paths
        if (tops := self._analogies.follow(state, visits)) is None:
            return self._walk(node, 0, self._analogies.begin(state))
        if budget.paths >= self._next_look:
            self._look_around(before)
        return self._row(tops, visits)

    def _walk_endless(self, node: int) -> SparseRow:
        """The tree has no end, so it is walked again and again, further into its rarer paths."""
        assert self._cuts_below is not None
        best: SparseRow = {CUT: ONE}
        for bits in range(8, 65, 4):
            row = self._walk(node, 2**bits)
            assert row is not None
            if type(left := row.get(CUT, 0)) is not fmpq:
                return row
            best = row if left <= best[CUT] else best
            if self.is_late or left <= fmpq(*self._cuts_below.as_integer_ratio()):
                break
        return best

    def _walk(self, node: int, rarest: int, precedent: Precedent | None = None) -> SparseRow | None:
        """Every path out of a state. None if one was cut, and `rarest` is needed."""
        graph, attempt, tracer = self.graph, self._attempt, self._tracer
        walker, budget, branches = attempt.walker, attempt.budget, attempt.part(Branches)
        run, check = graph.machine.run_path, attempt.sandbox.stores.check
        specimens = graph.specimens
        state, visits, for_mean = graph.states[node], graph.visits[node], bool(graph.means)
        tops: Sums = {}
        amounts: Sequence[Weight] = ()
        first, look_at = budget.paths, min(self._deadline, budget.clock + self.patience)
        bushy = first + _BUSHY_PATHS
        walker.begin(rarest=rarest)
        tracer.start(id(graph.machine.pause_of(state)))
        while True:
            try:
                end, reward, forms = run(state)
                for caught in tracer.caught:
                    blame_stand_ins(attempt, caught)
                if walker.signal is not None:
                    raise walker.signal
                if isinstance(end, int):
                    target = end
                else:
                    target, amounts, forms = self._finish(end.outcome)
                    branches.note_end()
            except BaseException as error:
                target, reward, forms = self._interrupted(error), 0, ()
                branches.reached.clear()
                branches.note_end()
                precedent = None
                if not rarest and walker.depth > 8:
                    return None
            if tracer.is_on:
                tracer.end_path()
            check()
            if branches.reached:
                branches.count(node, visits * chance_of(walker.top, walker.bottom, walker.depth))
            if precedent is not None:
                precedent.note(walker, target, reward, forms, amounts)
            if (sums := tops.get(walker.bottom)) is None:
                sums = tops[walker.bottom] = {}
            if target == END:
                for entry, amount in enumerate(amounts):
                    if amount:
                        sums[REWARD - entry] = sums.get(REWARD - entry, 0) + walker.top * amount
            if forms:
                target = graph.carry_node(target, forms)
            if reward and for_mean:
                sums[REWARD] = sums.get(REWARD, 0) + walker.top * reward
            elif reward:
                target = graph.shift_node(target, reward)
            sums[target] = sums.get(target, 0) + walker.top
            if budget.paths >= specimens.due:
                chance = visits * chance_of(walker.top, walker.bottom, walker.depth)
                specimens.keep(budget.paths, chance, graph.step())
            budget.paths += 1
            is_slow, is_due = False, budget.paths >= self._next_look or budget.paths == bushy
            if is_due or budget.is_long or budget.clock > look_at:
                is_slow = self._keep_watch(first, look_at)
                if is_slow and not (rarest or self.is_late) and self._is_negligible():
                    attempt.notice(Sign.UNMERGED)  # A quicker machine would have come to that sign.
                    return None
            if not walker.advance():
                if precedent is not None:
                    self._analogies.keep(state, precedent)
                return self._row(tops, visits)
            if is_slow and self.is_late:
                return self._cut_short(self._row(tops, visits))

    def _keep_watch(self, first: int, look_at: float) -> bool:
        """Whether the state is slow. `first` is the count of paths at which it was begun."""
        budget = self._attempt.budget
        if budget.paths >= self._next_look:
            self._look_around(budget.paths - 1)
        if budget.paths - first == _BUSHY_PATHS:
            self._attempt.notice(Sign.UNMERGED)
        if budget.is_long and self.on_long and len(self.graph.queue) >= self._next_stock:
            self._take_stock(self.on_long)
        is_wide = budget.paths - first > _NARROW
        return budget.clock > look_at and (is_wide or budget.clock > self._last_call)

    def _is_negligible(self) -> bool:
        walker = self._attempt.walker
        return chance_of(walker.top, walker.bottom, 0) < (self._cuts_below or 0)

    def _cut_short(self, row: SparseRow) -> SparseRow:
        self.graph.cut = self.graph.cut or Cut("One state has more paths than there is time for.")
        followed = sum(weight for node, weight in row.items() if node > REWARD and node != CUT)
        return row | {CUT: ONE - followed}

    def _row(self, tops: Sums, visits: float) -> SparseRow:
        row: SparseRow = {}
        network, arriving = self.graph.network, self.graph.visits
        has_detours = bool(network.shifts or network.carries)
        for bottom, sums in tops.items():
            # Most targets are reached by a single path, which saves the arithmetic.
            unit, rough_unit = fmpq(1, bottom), 1 / bottom
            for target, top in sums.items():
                is_unit = type(top) is int and top == 1
                weight = unit if is_unit else top * unit
                row[target] = row[target] + weight if target in row else weight
                node = network.beyond(target) if has_detours else target
                if node >= 0:
                    arriving[node] += visits * (
                        rough_unit if is_unit else chance_of(top, bottom, 1)
                    )
        return row

    def _finish(self, outcome: object) -> tuple[int, Sequence[Weight], Sequence[LinearForm]]:
        graph, sandbox = self.graph, self._attempt.sandbox
        label, entries, amounts, forms = graph.ends.read(outcome)
        if sandbox.stores.changing:
            sandbox.note_end(graph.step())
        if graph.means is None:
            node = graph.outcome_node(label if self.relabel is None else self.relabel(label))
        else:
            node = END
            if graph.ends.is_new(entries, amounts):
                graph.specimens.keep_ending(graph.step())
        if self.on_outcome is not None:
            self.on_outcome(node, outcome)
        return node, amounts, forms

    def _take_stock(self, on_long: Callable[[bool], bool]) -> None:
        self.on_long = None
        with self._between_paths():
            if not on_long(False):
                self.on_long, self._next_stock = on_long, 2 * len(self.graph.queue)

    @contextmanager
    def _between_paths(self) -> Iterator[None]:
        graph, self._attempt.budget.is_walking = self.graph, False
        self._tracer.stop()
        with self._attempt.walker.aside():
            yield
        self._tracer.start(id(graph.machine.pause_of(graph.states[graph.current])))
        self._attempt.budget.is_walking = True

    def _look_around(self, before: int) -> None:
        """`before` is a count of paths from which on no look was due."""
        budget = self._attempt.budget
        budget.read_clock()
        self._next_look = min((budget.paths // _STRIDE + 1) * _STRIDE, budget.max_paths + 1)
        if budget.paths > budget.max_paths:
            raise exhausted(
                f"There are over {budget.max_paths:,} paths ({Option('max_paths')}).", "max_paths"
            )
        if budget.paths // _RARELY == before // _RARELY:
            return
        if (on_many_paths := self.on_many_paths) is not None:
            self.on_many_paths = None
            with self._between_paths():
                on_many_paths()
        if budget.paths.bit_length() > before.bit_length():
            self._attempt.sandbox.check_closely()

    def _interrupted(self, error: BaseException) -> int:
        """CUT if the path may be left unexplored. Everything else ends the exploration."""
        if isinstance(error, Overdue | ExactProbError):
            raise error
        attempt, signal = self._attempt, self._attempt.walker.signal or error
        if isinstance(signal, RecursionError):
            signal = Cut("The recursion is too deep to follow.")
        if isinstance(signal, Signal) and not isinstance(signal, Refusal):
            raise signal
        # A change that was not allowed for may be the whole cause.
        attempt.sandbox.stores.check()
        attempt.sandbox.check_closely()
        if isinstance(signal, Cut | TooWide):
            attempt.walker.signal = None
            attempt.notice(Sign.ENDLESS if isinstance(signal, Cut) else Sign.TOO_WIDE)
        if isinstance(signal, Cut):
            self.graph.cut = signal
            if self._cuts_below is not None:
                attempt.walker.abandon()
                return CUT
        if isinstance(signal, Refusal):
            self.refused = signal, self.graph.step()
            raise signal
        if isinstance(error, TypeError | AttributeError):
            blame_stand_ins(attempt, error)
        raise Crash(self.graph.step()) from error
