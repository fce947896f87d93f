"""A labelled Markov chain from a step function."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from typing import Any

from exactprob.core.outcomes import PLAIN
from exactprob.core.simulator import read_simulator
from exactprob.engine.calculation import Calculation
from exactprob.engine.explore import solving
from exactprob.engine.explore.graph import Graph
from exactprob.engine.explore.machine import Start
from exactprob.engine.isolation.watch import Origin
from exactprob.engine.limits import MAX_PATHS, MAX_SECONDS, MAX_STATES, Budget
from exactprob.engine.shortcuts import Shortcut
from exactprob.engine.signals import Refusal
from exactprob.errors import InputError
from exactprob.markov import Chain
from exactprob.markov.elimination import absorb
from exactprob.markov.weights import ONE, Ratio


def exact_chain(
    step: Callable[..., Any],
    start: Hashable,
    *,
    rng: str | None = None,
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
        max_seconds: The most time to spend.

    Returns:
        The chain, with exact probabilities.

    Raises:
        OutOfReachError: The step cannot be followed exactly, or there are too many states.

    Examples:
        >>> walk = exact_chain(lambda rng, x: (x + rng.choice([-1, 1])) % 6, 0)
        >>> walk.hitting_time(3)
        Fraction(9, 1)
    """
    try:
        hash(start)
    except TypeError:
        raise InputError(
            f"The start is {start!r:.60}, which can change, so it cannot label a state. "
            "Use a number, a string, a tuple or a frozen dataclass."
        ) from None
    calculation = Calculation(
        read_simulator(step, rng, is_step=True), Budget(max_states, max_paths, max_seconds)
    )
    # What a step returns is passed to the next one, so it must be the real thing.
    calculation.shortcuts.drop(Shortcut.REWARDS, Shortcut.LAZY_INTEGERS, Shortcut.UNORDERED_SETS)

    def work(graph: Graph, begin: Callable[..., Start]) -> Chain:
        audit = graph.sandbox.audit
        first = graph.label(start)
        # Equal states may differ, in a type or in a set's order. Each form is followed.
        forms = {first: [(start, graph.add_start(begin(start)))]}

        def meet(node: int, state: Any) -> None:
            known = forms.setdefault(graph.outcomes[node], [])
            if not any(_alike(state, other) for other, _ in known):
                _check_fixed(state)
                if not _is_plain(state):
                    audit.include(state, Origin("the state that it was given", None))
                known.append((state, graph.add_start(begin(state))))

        def row(root: int) -> dict[Any, Any]:
            return {
                graph.outcomes[node]: p.expression() if type(p) is Ratio else p
                for node, p in absorb(graph.rows, {root: ONE}).items()
            }

        audit.include(start, Origin("the state that it was given", None))
        graph.on_outcome = meet
        graph.machine.may_drift = False
        graph.explore()
        solving.ordered(graph, graph.rows, [root for known in forms.values() for _, root in known])
        transitions = {}
        for name, ((state, root), *others) in forms.items():
            transitions[name] = row(root)
            for other, other_root in others:
                if row(other_root) != transitions[name]:
                    raise Refusal(
                        f"The states {state!r:.60} and {other!r:.60} are equal, but the step "
                        "tells them apart.",
                        "Use one type for each part of the state, in the start too, and sort a "
                        "set before looking at its order.",
                    )
        return Chain(transitions, first, assumptions=graph.attempt.assumptions())

    return calculation.run(work, _rows)[0]


def _rows(chain: Chain) -> dict[Any, dict[Any, Any]]:
    return {state: dict(chain.transitions(state)) for state in chain.states}


def _is_plain(state: Any) -> bool:
    return type(state) in PLAIN or (type(state) is tuple and all(map(_is_plain, state)))


def _check_fixed(state: Any) -> None:
    try:
        hash(state)
    except TypeError:
        raise InputError(
            f"The step returned {state!r:.60}, which can change, so it cannot label a state. "
            "Return a number, a string, a tuple or a frozen dataclass."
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
