"""Forgetting, for shared state: the guess that a trial sets a place before it reads it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple, NoReturn

from exactprob.engine.kernel.basics.shortcut import Shortcut
from exactprob.engine.kernel.replay.attempt import Attempt
from exactprob.engine.kernel.replay.forgotten import Forgotten, Oblivion

OVERWRITTEN = Shortcut("overwritten state")
"""What an earlier trial left in shared state is forgotten, whatever its value was.

Sound when no path uses the stand-in. It is dropped for a place that is read before it is set.
"""


class Overwritten(NamedTuple):
    """The guess for one place."""

    store: object
    key: object
    shortcut: Shortcut = OVERWRITTEN


class LeftBehind(Oblivion):
    """The value at that place, or the order of a deck that is there."""

    def __init__(self, attempt: Attempt, guess: Overwritten, deck: Sequence[object] = ()) -> None:
        self._attempt, self.guess, self.deck = attempt, guess, deck
        attempt.shortcuts.note_stand_in(OVERWRITTEN, Forgotten)

    def stand_in(self, kind: type[Forgotten], item: int = 0) -> Forgotten:
        """It outlasts each path, so states hold it as it is."""
        made = kind(self, item)
        self._attempt.sandbox.lasting[id(made)] = made
        return made

    def refute(self, item: int) -> NoReturn:
        self._attempt.retry(self.guess, "it is read before it is set")
