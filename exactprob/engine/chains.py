"""A labelled Markov chain from a step function.

Each state that a step returns becomes another start in the same graph, so paths merge across the
steps from different states.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import Any

from exactprob.core.outcomes import PLAIN, is_plain
from exactprob.core.simulator import RngChoice, read_simulator
from exactprob.engine.attempts import calculate
from exactprob.engine.game import Game
from exactprob.engine.kernel.basics.limits import MAX_PATHS, MAX_SECONDS, MAX_STATES, Budget
from exactprob.engine.kernel.basics.shortcut import Hazard, Shortcut, exposed_to
from exactprob.engine.kernel.basics.signals import Refusal
from exactprob.engine.kernel.exploring.explorer import Explorer
from exactprob.engine.kernel.exploring.graph import Graph
from exactprob.engine.kernel.operations.branches import Branches
from exactprob.engine.questions import Begin, Question, Results, sendable
from exactprob.errors import InputError
from exactprob.markov import Chain
from exactprob.markov.absorbing import SolvedLaw, ordered
from exactprob.markov.elimination import absorb
from exactprob.markov.weights import ONE, ZERO, Weight
from exactprob.surveying.stores import Origin

Transitions = dict[Hashable, dict[Hashable, Weight]]


def exact_chain(
    step: Callable[..., Any],
    start: Hashable,
    *,
    rng: RngChoice | None = None,
    max_states: int = MAX_STATES,
    max_paths: int = MAX_PATHS,
    max_seconds: float = MAX_SECONDS,
) -> Chain:
    """The Markov chain of every state that a step function can reach.

    Args:
        step: `step(rng, state)`, which returns the next state.
        start: The first state. States must be hashable.
        rng: The generator that it takes: `"python"`, `"numpy"` or `"legacy"`. By default its
            signature decides.
        max_states: The most states to keep.
        max_paths: The most paths to follow.
        max_seconds: The most CPU time to spend.

    Returns:
        The chain, with exact probabilities.

    Raises:
        OutOfReachError: The step cannot be followed exactly, or there are too many states.

    Examples:
        >>> walk = exact_chain(lambda rng, x: (x + rng.choice([-1, 1])) % 6, 0)
        >>> walk.hitting_time(3)
        Fraction(9, 1)
    """
    _require_fixed(start, "The start is", "Use")
    game = Game(read_simulator(step, rng, is_step=True), Budget(max_states, max_paths, max_seconds))
    answer = calculate(game, ChainQuestion(start))
    transitions, first = answer.value
    return Chain(transitions, first, assumptions=answer.assumptions, checked=answer.checked)


@dataclass
class ChainQuestion(Question[tuple[Transitions, Hashable]]):
    """The law of the next state, from each state that can be reached. Each is a start."""

    start: Hashable

    def ruled_out(self) -> Sequence[Shortcut]:
        return exposed_to(Hazard.STEP)

    def states(self) -> list[object]:
        return [self.start]

    def solve(self, explorer: Explorer, begin: Begin) -> Results:
        graph = explorer.graph
        # Equal states may differ, in a type or in a set's order. Each form is followed.
        forms = {graph.ends.label(self.start): [(self.start, graph.add_start(begin(self.start)))]}

        def meet(node: int, state: object) -> None:
            known = forms.setdefault(graph.network.outcomes[node], [])
            if not any(_alike(state, other) for other, _ in known):
                _require_fixed(state, "The step returned", "Return")
                if not is_plain(state):
                    graph.attempt.sandbox.adopt(state, Origin("the state that it was given", None))
                known.append((state, graph.add_start(begin(state))))

        explorer.on_outcome = meet
        graph.attempt.part(Branches).counts_all = True  # Real runs are spread over the starts.
        explorer.explore()
        roots = [root for known in forms.values() for _, root in known]
        graph.solve(lambda network: ordered(network.rows, roots))
        results = {root: self.result_from(graph, root) for root in roots}
        for (state, root), *others in forms.values():
            for other, other_root in others:
                if results[other_root] != results[root]:
                    raise Refusal(
                        f"The states {state!r:.60} and {other!r:.60} are equal, but the step "
                        "tells them apart.",
                        "Use one type for each part of the state, in the start too, and sort a "
                        "set before looking at its order.",
                    )
        return results

    def result_from(self, graph: Graph, root: int) -> SolvedLaw:
        ends = absorb(graph.network.rows, {root: ONE})
        return SolvedLaw(
            {graph.network.outcomes[node]: chance for node, chance in ends.items()}, ZERO
        )

    def answer(self, graph: Graph, results: Results) -> tuple[Transitions, Hashable]:
        transitions: Transitions = {}
        for root, row in results.items():
            name = graph.ends.label(graph.states[root].given[0])
            transitions.setdefault(name, {x: sendable(p) for x, p in row.masses.items()})
        return transitions, graph.ends.label(self.start)


def _require_fixed(state: object, source: str, verb: str) -> None:
    try:
        hash(state)
    except TypeError:
        raise InputError(
            f"{source} {state!r:.60}, which can change, so it cannot label a state. "
            f"{verb} a number, a string, a tuple or a frozen dataclass."
        ) from None


def _alike(a: Any, b: Any) -> bool:
    """Whether two equal states are the same in every way that a step could see."""
    if a is b:
        return True
    if type(a) is not type(b):
        return False
    if type(a) in PLAIN:
        return bool(a == b)
    if isinstance(a, tuple | frozenset):
        return len(a) == len(b) and all(map(_alike, a, b))
    if hasattr(a, "__dict__"):
        return _alike(tuple(vars(a).items()), tuple(vars(b).items()))
    return repr(a) == repr(b)
