"""Guesses at why a game has so many states. A guess that is wrong is found out, and dropped."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Hashable
from typing import Any

from exactprob.engine.explore.bookkeeping import guess_for
from exactprob.engine.explore.machine import Machine
from exactprob.engine.explore.places import Places, Visit
from exactprob.engine.isolation.sandbox import Sandbox
from exactprob.engine.shortcuts import Bookkeeping, Droppable, Shortcut
from exactprob.engine.values.drift import guess_drift
from exactprob.engine.values.tokens import FEWEST_LABELS
from exactprob.engine.values.unordered import members_of

CHECKPOINTS = (256, 1024, 4096)
"""The numbers of states at which to guess."""
_SAMPLE = 48
_VARIED = 3


def guesses(sandbox: Sandbox, machine: Machine, states: list[Any], widest: int) -> list[Droppable]:
    """Those of the first kind that has any new ones. `widest` is the size of the largest choice."""
    shortcuts = sandbox.attempt.shortcuts
    if shortcuts.allows(Shortcut.BOOKKEEPING):
        varied = _varied_places(sandbox, machine, states)
        if new := [guess for guess in varied if shortcuts.is_new(guess)]:
            return [*new]
    may_be_labels = widest >= FEWEST_LABELS and shortcuts.is_new(Shortcut.SYMMETRY)
    if may_be_labels and (draws_bits(sandbox) or _holds_a_collection(sandbox, machine, states[-1])):
        return [Shortcut.SYMMETRY]
    drift = _drift(machine, states) if machine.may_drift else None
    return [drift] if drift and shortcuts.is_new(drift) else []


def draws_bits(sandbox: Sandbox) -> bool:
    return "getrandbits" in sandbox.survey.habits.names


def _holds_a_collection(sandbox: Sandbox, machine: Machine, state: Any) -> bool:
    kinds = set()

    def note(_: str, value: Any) -> Any:
        kinds.add(type(members_of(value)))
        return value

    _walk(sandbox, machine, state, note)
    return not kinds.isdisjoint((list, set, dict, Counter, defaultdict))


def _walk(sandbox: Sandbox, machine: Machine, state: Any, visit: Visit) -> None:
    with sandbox.attempt.walker.aside():
        stack = tuple(value for frame in machine.frames(state) for value in frame)
        Places(sandbox.survey.shared, visit).in_stack(stack)


def _varied_places(sandbox: Sandbox, machine: Machine, states: list[Any]) -> list[Bookkeeping]:
    """The items of a collection that grows are left out, until it is known to be read."""
    shortcuts = sandbox.attempt.shortcuts
    # The first few show what has changed since, and the rest are spread over all.
    sample = states[:8] + states[:: -(len(states) // _SAMPLE + 1)]
    seen: dict[Bookkeeping, set[Hashable]] = defaultdict(set)
    held: dict[Bookkeeping, list[Hashable]] = defaultdict(list)
    names: dict[Bookkeeping, str] = {}

    def note(place: str, value: Any) -> Any:
        real, guess = members_of(value), guess_for(place, value)
        if type(real) not in (Counter, defaultdict, frozenset):
            held[guess].append(len(real) if type(real) in (list, dict, set) else real)
            names[guess] = place
        return value

    for state in sample:
        held.clear()
        _walk(sandbox, machine, state, note)
        for guess, values in held.items():
            seen[guess].add(frozenset(values))
    varied = [guess for guess in seen if len(seen[guess]) >= _VARIED]
    growing = tuple(f"{names[guess]}[" for guess in varied if shortcuts.is_new(guess))
    return [guess for guess in varied if not names[guess].startswith(growing)]


def _drift(machine: Machine, states: list[Any]) -> Droppable | None:
    found = [at for state in states if (at := machine.live_variables(state))]
    counts = Counter((is_loop, place) for place, is_loop, _ in found)
    if not counts:
        return None
    best = max(counts, key=lambda key: (key[0], counts[key]))
    return guess_drift(best[1], [live for at, loop, live in found if (loop, at) == best])
