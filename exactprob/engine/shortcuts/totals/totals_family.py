"""Guesses which places hold only bookkeeping, and takes those out of each state."""

from __future__ import annotations

import functools
from collections import Counter, defaultdict
from collections.abc import Hashable

from exactprob.engine.kernel.basics.shortcut import Hazard
from exactprob.engine.kernel.executing.tracing import Tracer
from exactprob.engine.kernel.operations.program import Frame
from exactprob.engine.kernel.registry import Crowd, Family
from exactprob.engine.kernel.replay.attempt import Attempt
from exactprob.engine.kernel.replay.stand_ins import contents_of, text_of
from exactprob.engine.kernel.states.places import GuessedPlaces, Places
from exactprob.engine.shortcuts.cards.face_down import FaceDown
from exactprob.engine.shortcuts.totals import BOOKKEEPING
from exactprob.engine.shortcuts.totals.histories import (
    ListHistory,
    TextHistory,
    UnreadDict,
    UnreadSet,
    is_unseen,
)
from exactprob.engine.shortcuts.totals.running_totals import Bookkeeping, RunningTotal, is_countable

_COLLECTIONS = (list, dict, set)
_SAMPLE = 48
_VARIED = 3


class TotalsFamily(Family):
    """Puts a stand-in at each place that is guessed, if it holds a real value."""

    shortcuts = (BOOKKEEPING,)

    def __init__(self, attempt: Attempt) -> None:
        super().__init__(attempt)
        self._guesses = set(attempt.shortcuts.guessed(Bookkeeping))
        names = (guess.place.rpartition(" ")[2] for guess in self._guesses)
        self._places = GuessedPlaces(attempt.sandbox.lasting, names)
        if self._guesses and attempt.sandbox.habits.compares_identity:
            attempt.part(Tracer).watch_for_is(lambda: attempt.retry(BOOKKEEPING, Hazard.IS.value))

    @property
    def is_wanted(self) -> bool:
        return bool(self._guesses)

    def abridge(self, stack: Frame, substitutes: dict[int, object]) -> Frame:
        return self._places.in_stack(stack, functools.partial(self._stand_in, substitutes))

    def _stand_in(self, substitutes: dict[int, object], place: str, value: object) -> object:
        attempt, kind = self.attempt, type(contents_of(value))
        if (guess := _guess_for(place, value)) not in self._guesses:
            return value
        if kind is str:
            return TextHistory(attempt, guess, value)
        if kind is list and sum(map(is_unseen, contents_of(value))) > 1:
            return None
        if kind is list:
            substitutes[id(value)] = ListHistory(attempt, guess, value)
        elif kind in _COLLECTIONS:
            substitutes[id(value)] = (UnreadSet if kind is set else UnreadDict)(attempt, guess)
        elif is_countable(value):
            return RunningTotal._of(attempt, guess, value)
        return None

    def guess(self, crowd: Crowd) -> list[Bookkeeping] | None:
        """The places that vary. Items of a growing collection wait until it is known to be read."""
        shortcuts, states = self.attempt.shortcuts, crowd.states
        if not shortcuts.allows(BOOKKEEPING):
            return None
        seen: dict[Bookkeeping, set[Hashable]] = defaultdict(set)
        held: dict[Bookkeeping, list[Hashable]] = defaultdict(list)
        names: dict[Bookkeeping, str] = {}

        def note(place: str, value: object) -> object:
            real, guess = contents_of(value), _guess_for(place, value)
            if type(real) is list and FaceDown in map(type, real):
                held[guess].append(text_of(real))  # A hand varies long before its length does.
                names[guess] = place
            elif type(real) not in (Counter, defaultdict, frozenset):
                held[guess].append(len(real) if type(real) in _COLLECTIONS else real)
                names[guess] = place
            return value

        # The first few show what has changed since, and the rest are spread over all.
        for state in [*states[:8], *states[:: -(len(states) // _SAMPLE + 1)]]:
            held.clear()
            Places(self.attempt.sandbox.lasting, note).in_stack(crowd.stack_of(state))
            for guess, values in held.items():
                seen[guess].add(frozenset(values))
        new = [guess for guess in seen if len(seen[guess]) >= _VARIED and shortcuts.is_new(guess)]
        growing = tuple(f"{names[guess]}[" for guess in new)
        return [guess for guess in new if not names[guess].startswith(growing)] or None


def _guess_for(place: str, value: object) -> Bookkeeping:
    """A place may hold a number at one time and a list at another, and each is its own guess."""
    kind = type(contents_of(value))
    return Bookkeeping(f"{kind.__name__} {place}" if kind in (*_COLLECTIONS, str) else place)
