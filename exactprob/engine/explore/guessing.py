"""Guesses at why a game has so many states. A guess that is wrong is found out, and dropped."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Hashable
from typing import Any

from exactprob.engine.explore.bookkeeping import guess_for
from exactprob.engine.explore.machine import Machine
from exactprob.engine.explore.places import Places
from exactprob.engine.isolation.sandbox import Sandbox
from exactprob.engine.shortcuts import Bookkeeping, Droppable, Shortcut
from exactprob.engine.values.drift import guess_drift
from exactprob.engine.values.unordered import members_of

CHECKPOINTS = (256, 1024, 4096)
"""The numbers of states at which to guess."""
_SAMPLE = 48
_VARIED = 3


def guesses(sandbox: Sandbox, machine: Machine, states: list[Any]) -> list[Droppable]:
    """Those of the first kind that has any new ones."""
    shortcuts = sandbox.attempt.shortcuts
    if not sandbox.shared.is_moving and shortcuts.allows(Shortcut.BOOKKEEPING):
        varied = _varied_places(sandbox, machine, states)
        if new := [guess for guess in varied if shortcuts.is_new(guess)]:
            return [*new]
    drift = _drift(machine, states) if machine.may_drift else None
    return [drift] if drift and shortcuts.is_new(drift) else []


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
        is_collection = type(real) in (list, dict, set, frozenset)
        held[guess].append(len(real) if is_collection else real)
        names[guess] = place
        return value

    with sandbox.attempt.walker.aside():
        for state in sample:
            held.clear()
            stack = tuple(value for frame in machine.frames(state) for value in frame)
            Places(sandbox.survey.shared, note).in_stack(stack)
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
