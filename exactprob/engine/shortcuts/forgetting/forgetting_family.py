"""Guesses which lists are read only near a cursor, and shortens those in each state."""

from __future__ import annotations

import functools
from collections import defaultdict
from collections.abc import Callable, Hashable

from exactprob.engine.kernel.operations.program import POSITION, RUNNER, Frame, position_of
from exactprob.engine.kernel.registry import Crowd, Family
from exactprob.engine.kernel.replay.abridged import CarriedTotal
from exactprob.engine.kernel.replay.attempt import Attempt
from exactprob.engine.kernel.replay.forgotten import Forgotten, stand_in_for
from exactprob.engine.kernel.replay.stand_ins import StandIn, is_stand_in
from exactprob.engine.kernel.states.places import INSIDE, GuessedPlaces, Places
from exactprob.engine.shortcuts.forgetting import FORGETTING
from exactprob.engine.shortcuts.forgetting.cuts import (
    END,
    Cursors,
    Cuts,
    Forgetful,
    NeededItem,
    cursors_in,
)
from exactprob.engine.shortcuts.forgetting.shortened import Outline, Shortened
from exactprob.engine.shortcuts.inert import is_constant

_FEWEST_STATES = 1024
_LONG_LIST = 12
_SAMPLED_STATES = 48


class ForgettingFamily(Family):
    """It guesses last, since the other families may leave a whole list out, with its length."""

    shortcuts, priority = (FORGETTING,), 7

    def __init__(self, attempt: Attempt) -> None:
        super().__init__(attempt)
        readings = attempt.shortcuts.guessed(NeededItem)
        self._cuts = {
            guess.place: Cuts(reading for reading in readings if reading.of == guess)
            for guess in attempt.shortcuts.guessed(Forgetful)
        }
        self._places = GuessedPlaces(attempt.sandbox.lasting, self._cuts, goes_inside=True)
        self._outlines: dict[Hashable, Outline] = {}
        """Each serves every path that pauses at one point with the same cursors."""
        self._can_forget: Callable[[type], bool] = functools.cache(self._is_forgettable)

    @property
    def is_wanted(self) -> bool:
        return bool(self._cuts)

    def guess(self, crowd: Crowd) -> list[Forgetful] | None:
        """The lists that grow, those that are long and vary, and those inside stand-ins."""
        shortcuts, states = self.attempt.shortcuts, crowd.states
        if len(states) < _FEWEST_STATES or not shortcuts.allows(FORGETTING):
            return None
        seen: dict[str, list[tuple[Hashable, ...]]] = defaultdict(list)

        def note(place: str, value: object) -> object:
            if type(value) is list:
                seen[place].append(tuple(map(_sketch, value)))
            return value

        for state in [*states[:8], *states[:: -(len(states) // _SAMPLED_STATES + 1)][::-1]]:
            Places(self.attempt.sandbox.lasting, note, True).in_stack(crowd.stack_of(state))
        likely = (Forgetful(place) for place, lists in seen.items() if _is_a_log(place, lists))
        return list(filter(shortcuts.is_new, likely)) or None

    def abridge(self, stack: Frame, substitutes: dict[int, object]) -> Frame:
        # A replay has the whole list, whose labels it would tell apart for longer.
        if self.attempt.walker.annexes:
            return stack
        return self._places.in_stack(stack, functools.partial(self._shorten, stack, substitutes))

    def _shorten(
        self, stack: Frame, substitutes: dict[int, object], place: str, value: object
    ) -> object:
        if type(value) is not list or place not in self._cuts or id(value) in substitutes:
            return value
        cursors = ((END, len(value)),) + (() if place.endswith(INSIDE) else cursors_in(stack))
        key = place, len(substitutes), stack[RUNNER].program, stack[POSITION], cursors
        if (outline := self._outlines.get(key)) is None:
            outline = self._outlines[key] = self._outline(place, len(substitutes), stack, cursors)
        if outline.cut:
            if (spared := self._spared(value[: outline.cut], outline.spared)) is not outline.spared:
                outline = outline._replace(spared=spared)
            substitutes[id(value)] = Shortened._of(value, outline)
        return None

    def _outline(self, place: str, number: int, stack: Frame, cursors: Cursors) -> Outline:
        position, cuts = position_of(stack), self._cuts[place]
        pause = stack[RUNNER].program.code.co_name, position.line, position.is_loop
        cut = min(cuts.at(pause, cursors), dict(cursors)[END])
        return Outline(place, number, cut, (0,) if cuts.keeps_first else (), pause, cursors)

    def _spared(self, items: list[object], first: tuple[int, ...]) -> tuple[int, ...]:
        """The indexes of those that must be kept after all."""
        can_forget = self._can_forget
        if all(map(can_forget, set(map(type, items)))):
            return first
        return tuple(i for i, x in enumerate(items) if i in first or not can_forget(type(x)))

    def _is_forgettable(self, kind: type) -> bool:
        """A state does not say which items could be called, so those are kept."""
        if issubclass(kind, StandIn):
            return kind is Forgotten or issubclass(kind, CarriedTotal)
        return stand_in_for(kind, self.attempt.sandbox.habits) is Forgotten


def _sketch(item: object) -> Hashable:
    """Enough of it to tell that lists vary. An object of the simulator's is taken to be new."""
    return item if is_constant(item) else None if is_stand_in(item) else object()


def _is_a_log(place: str, lists: list[tuple[Hashable, ...]]) -> bool:
    """From its contents in some states, the oldest first. One that shrinks is being used up."""
    lengths = set(map(len, lists))
    if len(set(lists)) == len(lengths) or len(lists[-1]) < len(lists[0]):
        return False
    return len(lengths) > 2 or max(lengths) >= _LONG_LIST or place.endswith(INSIDE)
