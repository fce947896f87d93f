"""A labelled Markov chain from a step function."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from typing import Any

from exactprob.engine import solving
from exactprob.engine.calculation import Calculation
from exactprob.engine.context import LAZY_INTEGERS, REWARDS, UNORDERED_SETS
from exactprob.engine.graph import Graph
from exactprob.engine.limits import MAX_PATHS, MAX_SECONDS, MAX_STATES, Budget
from exactprob.engine.machine import Start
from exactprob.engine.outcomes import PLAIN, label
from exactprob.engine.signals import Refusal
from exactprob.engine.watch import Origin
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
    """The chain of every state that `step(rng, state)` can reach from `start`.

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
    calculation = Calculation(step, Budget(max_states, max_paths, max_seconds), rng, extra=1)
    # What a step returns is passed to the next one, so it must be the real thing.
    calculation.dropped |= {REWARDS, LAZY_INTEGERS, UNORDERED_SETS}

    def work(graph: Graph, begin: Callable[..., Start]) -> Chain:
        audit = graph.sandbox.audit
        first = label(start, graph.context, audit.shared)
        states = {first: start}
        roots = {first: graph.add_start(begin(start))}

        def meet(node: int, state: Any) -> None:
            name = graph.outcomes[node]
            if name not in states:
                _check_fixed(state)
                if not _is_plain(state):
                    audit.include(state, Origin("the state that it was given", None))
                states[name] = state
                roots[name] = graph.add_start(begin(state))
            elif not _alike(state, states[name]):
                raise Refusal(
                    f"The states {states[name]!r:.60} and {state!r:.60} are equal, but a step "
                    "could tell them apart.",
                    "Use one type for each part of the state, in the start too.",
                )

        audit.include(start, Origin("the state that it was given", None))
        graph.on_outcome = meet
        graph.machine.may_drift = False
        graph.explore()
        solving.ordered(graph, graph.rows, list(roots.values()))
        transitions = {
            name: {
                graph.outcomes[node]: p.expression() if type(p) is Ratio else p
                for node, p in absorb(graph.rows, {root: ONE}).items()
            }
            for name, root in roots.items()
        }
        return Chain(transitions, first, assumptions=graph.context.assumptions())

    return calculation.run(work, for_mean=False)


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
        return {type(a).__name__, type(b).__name__} in ({"int", "int64"}, {"str", "str_"})
    if type(a) in PLAIN:
        return bool(a == b)
    if isinstance(a, tuple | frozenset):
        return len(a) == len(b) and all(map(_alike, a, b))
    if hasattr(a, "__dict__"):
        return _alike(tuple(vars(a).items()), tuple(vars(b).items()))
    return repr(a) == repr(b)
