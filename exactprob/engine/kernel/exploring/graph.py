"""The Markov chain of a simulator's states, as far as it has been found."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import Any, NamedTuple, TypeVar

from exactprob.core.numerals import short_text
from exactprob.engine.kernel.basics.limits import exhausted
from exactprob.engine.kernel.basics.shortcut import REWARDS
from exactprob.engine.kernel.basics.signals import Cut, Guess, Refusal
from exactprob.engine.kernel.basics.surroundings import Move
from exactprob.engine.kernel.executing.machine import Finished, Machine, Start, State
from exactprob.engine.kernel.exploring.measuring import Ends, Means
from exactprob.engine.kernel.exploring.specimens import Specimens
from exactprob.engine.kernel.operations.branches import Branches
from exactprob.engine.kernel.registry import Crowd, Families, Family
from exactprob.engine.kernel.replay.attempt import Attempt
from exactprob.engine.kernel.states.rebuilding import Frozen
from exactprob.engine.kernel.uniforms.lazy import Span
from exactprob.markov.linear_forms import LinearForm
from exactprob.markov.network import CUT, END, Carry, Network, Trapped, Unsolvable
from exactprob.markov.weights import Weight, to_exact
from exactprob.wording import Option

CHECKPOINTS = (256, 1024, 4096)
"""The numbers of states at which the families are asked why there are so many."""
_MAX_BITS = 20_000
_T = TypeVar("_T")


class Rerun(NamedTuple):
    """A path out of a state, when it is run again."""

    target: int
    reward: Weight
    spans: list[Span]
    """What the counters gained beyond `reward`, from draws that are not decided."""
    forms: Sequence[LinearForm]
    """The target's carried totals, or what they add to each entry of an outcome."""
    entries: Sequence[Any]
    """At the end of a trial whose means are wanted: the numbers that it gave."""


class Graph:
    """Numbers the states and the outcomes that paths reach, and knows a way to each.

    The chances go into `network`, which is all that the solvers see.
    """

    def __init__(self, attempt: Attempt, means: Means | None) -> None:
        """It is for `means`, or else for each outcome's chance."""
        self.attempt, self.network, self.specimens = attempt, Network(), Specimens()
        self.machine = Machine(attempt, self._add_state, means is not None)
        self.means, self.ends = means, Ends(attempt, means)
        self.states: dict[int, Any] = {}
        self.queue: list[int] = []
        """The states, in the order in which they were found."""
        self.arrivals: list[Move] = []
        """How each node was first reached."""
        self.visits: list[float] = []
        """For each node, a lower bound on how often a trial comes to it."""
        self.current = -1
        """The state whose paths are being walked."""
        self.cut: Cut | None = None
        """Why a path was left unexplored, if one was."""
        self._nodes: dict[Hashable, int] = {}

    @property
    def is_explored(self) -> bool:
        return len(self.network.rows) == len(self.queue)

    @property
    def is_whole(self) -> bool:
        return self.is_explored and self.cut is None

    @property
    def has_sums(self) -> bool:
        """Whether an outcome has more to it than what its last path gives."""
        return self.machine.counters.has_rewards or bool(self.ends.returned)

    @property
    def is_constant(self) -> bool:
        """Whether every trial from one start is known to have the same outcome."""
        entries = self.ends.seen.values()
        if any(type(x) is Span for entry in entries for x in entry) or not self.is_explored:
            return False
        if self.attempt.budget.paths == len(self.queue) and not self.attempt.has_lazy_draws:
            return True
        return not self.has_sums and max(map(len, [self.network.outcomes, *entries])) == 1

    def step(self) -> Move:
        """The move that the walker has just made."""
        walker = self.attempt.walker
        return self.current, tuple(walker.taken), tuple(walker.sizes)

    def route(self, last: Move) -> list[Move]:
        """A shortest way from a start to the end of this move."""
        moves = [last]
        while self.arrivals[moves[-1][0]][0] >= 0:
            moves.append(self.arrivals[moves[-1][0]])
        return moves[::-1]

    def start_of(self, move: Move) -> Start:
        return self.states[self.route(move)[0][0]]

    def add_start(self, start: Start) -> int:
        node = self._add_state(start)
        self.arrivals[node], self.visits[node] = (-1, (), ()), float(start.left is None)
        return node

    def _add_node(self) -> int:
        self.arrivals.append(self.step())
        self.visits.append(0.0)
        return len(self.arrivals) - 1

    def _add_state(self, state: State) -> int:
        node, budget = self._add_node(), self.attempt.budget
        self.states[node] = state
        self.queue.append(node)
        budget.states = count = len(self.queue)
        if count > budget.max_states:
            reason = f"There are over {budget.max_states:,} states ({Option('max_states')})."
            raise exhausted(reason, "max_states")
        if count in CHECKPOINTS and budget.paths < 100_000:
            self._guess()
        if count % 1024 == 0 and _is_huge(state):
            raise exhausted(f"A number in the state has over {_MAX_BITS:,} bits.", None)
        return node

    def _guess(self) -> None:
        widest = max((size for *_, sizes in self.arrivals for size in sizes), default=0)
        states, machine = list(self.states.values()), self.machine
        crowd = Crowd(states, machine.stack_of, machine.whereabouts, widest)
        if guesses := self.attempt.part(Families).first(Family.guess)(crowd):
            self.attempt.walker.stop(Guess(*guesses))

    def outcome_node(self, label: object) -> int:
        outcomes = self.network.outcomes
        if (node := self._nodes.get((label,))) is None:
            node = self._nodes[label,] = self._add_node()
            outcomes[node] = label
            self.specimens.keep_ending(self.arrivals[node])
            if len(outcomes) > 4 * self.attempt.budget.max_states:
                raise exhausted(f"There are over {len(outcomes) - 1:,} outcomes.", "max_states")
        return node

    def shift_node(self, target: int, amount: int) -> int:
        if (node := self._nodes.get((target, amount))) is None:
            node = self._nodes[target, amount] = self._add_node()
            self.network.shifts[node] = target, amount
        return node

    def carry_node(self, target: int, forms: Sequence[LinearForm]) -> int:
        key = target, None, *((form.constant, *form.terms.items()) for form in forms)
        if (node := self._nodes.get(key)) is None:
            node = self._nodes[key] = self._add_node()
            self.network.carries[node] = Carry(target, forms)
        return node

    def moves_again(self, move: Move) -> Iterator[Rerun]:
        """Each path that begins with this move. While it is given, the walker holds its chance."""
        (node, taken, sizes), walker = move, self.attempt.walker
        walker.begin(taken, sizes, rarest=0 if self.cut is None else 2**16)
        while True:
            spans: list[Span] = []
            entries: Sequence[object] = ()
            try:
                target, reward, forms = self.machine.run_path(self.states[node], spans)
            except Cut:
                walker.abandon()
                target, reward, forms = CUT, 0, ()
            finally:
                self.attempt.part(Branches).reached.clear()
            if isinstance(target, Finished):
                label, entries, _, forms = self.ends.read(target.outcome)
                target = END if self.means else self.outcome_node(label)
            yield Rerun(target, reward, spans, forms if self.ends.returned else (), entries)
            if not walker.advance():
                return

    def solve(self, solver: Callable[..., _T], *arguments: object) -> _T:
        """What a solver of `markov` gives for the network, with its objections as our signals."""
        network, returned = self.network, self.ends.returned
        network.size, network.has_symbols = len(self.arrivals), bool(self.attempt.symbols.seen)
        network.is_cut, network.is_explored = self.cut is not None, self.is_explored
        network.returns_totals, network.returns_floats = bool(returned), self.ends.returns_floats
        try:
            return solver(network, *arguments)
        except Unsolvable as why:
            self.attempt.retry(min(returned, key=str, default=REWARDS), str(why))
        except Trapped as trap:
            chance = f"with probability {short_text(to_exact(trap.chance))} " if trap.chance else ""
            inside = (
                self.machine.whereabouts(self.states[n]) for n in trap.members if n in self.states
            )
            raise Refusal(
                f"The game may never end: {chance}it enters a loop that it cannot leave.",
                "Give the loop a way out, or a bound.",
                next((at.place for at in inside if at), None),
            ) from None


def _is_huge(state: State) -> bool:
    values = state.values if type(state) is Frozen else state
    return any(type(value) is int and value.bit_length() > _MAX_BITS for value in values)
