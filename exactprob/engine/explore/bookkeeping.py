"""Takes out of each state what has been guessed to be only bookkeeping."""

from __future__ import annotations

from typing import Any

from exactprob.engine.explore.places import Places
from exactprob.engine.lowering.program import Frame
from exactprob.engine.replay.attempt import Attempt
from exactprob.engine.shortcuts import Bookkeeping
from exactprob.engine.values.histories import ListHistory, TextHistory, UnreadDict, UnreadSet
from exactprob.engine.values.running_totals import RunningTotal, is_countable
from exactprob.engine.values.unordered import members_of

_COLLECTIONS = (list, dict, set)


def guess_for(place: str, value: Any) -> Bookkeeping:
    """A place may hold a number at one time and a list at another, and each is its own guess."""
    kind = type(members_of(value))
    return Bookkeeping(f"{kind.__name__} {place}" if kind in (*_COLLECTIONS, str) else place)


class Bookkeeper:
    """Puts a stand-in at each place that is guessed, if it holds a real value."""

    def __init__(self, attempt: Attempt, shared: dict[int, Any]) -> None:
        self._attempt, self._shared = attempt, shared
        self.guesses = set(attempt.shortcuts.guessed(Bookkeeping))
        self._substitutes: dict[int, Any] = {}

    def abridge(self, stack: Frame) -> tuple[Frame, dict[int, Any]]:
        """Also the stand-in for each collection, by its id. That is put in by the snapshot, which
        finds every reference to it.
        """
        self._substitutes = {}
        return Places(self._shared, self._visit).in_stack(stack), self._substitutes

    def _visit(self, place: str, value: Any) -> Any:
        attempt, kind = self._attempt, type(members_of(value))
        if (guess := guess_for(place, value)) not in self.guesses:
            return value
        if kind is str:
            return TextHistory(attempt, guess, value)
        if kind is list:
            self._substitutes[id(value)] = ListHistory(attempt, guess, value)
        elif kind in _COLLECTIONS:
            self._substitutes[id(value)] = (UnreadSet if kind is set else UnreadDict)(
                attempt, guess
            )
        elif is_countable(value):
            return RunningTotal._of(attempt, guess, value)
        return None
