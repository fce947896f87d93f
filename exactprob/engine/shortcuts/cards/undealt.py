"""A deck that is only dealt from, kept as its size. Its cards are made as they are taken."""

from __future__ import annotations

from collections import defaultdict
from typing import Any, NamedTuple

from exactprob.engine.kernel.basics.shortcut import Shortcut
from exactprob.engine.kernel.operations.program import Frame
from exactprob.engine.kernel.registry import Crowd, Family
from exactprob.engine.kernel.replay.abridged import Abridged
from exactprob.engine.kernel.replay.attempt import Attempt
from exactprob.engine.kernel.states.places import GuessedPlaces, Places
from exactprob.engine.shortcuts.cards import FACE_DOWN
from exactprob.engine.shortcuts.cards.face_down import FaceDown, part_of_card, underside
from exactprob.engine.shortcuts.cards.piles import ANY, CardTable, Pile, Underside
from exactprob.engine.shortcuts.cards.shuffling import Reshuffled

_FEWEST_UNDEALT = 8


class OnlyDealt(NamedTuple):
    """The guess that cards are only popped from the list at one place."""

    place: str
    shortcut: Shortcut = FACE_DOWN


def is_untouched(deck: Any) -> bool:
    """Whether it is a list of different places of one pile, of which nothing is known."""
    if type(deck) is not list or {*map(type, deck)} != {FaceDown} or any(map(part_of_card, deck)):
        return False
    sides = set(map(underside, deck))
    pile = underside(deck[0]).pile
    is_unknown = all(x.pile is pile and x.mask == ANY and x.hand is None for x in sides)
    return pile is not None and is_unknown and len(sides) == len(deck)


class UndealtDeck(Abridged, real=(list,)):
    """Stands in for an untouched list, all of whose places are alike."""

    __slots__ = ("_pile", "_size")
    _fixed, _held, _is_undecided = ("_size",), ("_pile",), True
    _why = "the deck is not only dealt from"

    def __init__(self, attempt: Attempt, guess: OnlyDealt, deck: list[FaceDown]) -> None:
        super().__init__(attempt, guess)
        self._pile: Pile | None = underside(deck[0]).pile
        self._size, mark = len(deck), Reshuffled(attempt, guess)
        for card in deck:
            underside(card).hand = mark  # No other reference to it may be looked at.

    def __len__(self) -> int:
        return self._size

    def pop(self, index: object = -1, /) -> FaceDown:
        if type(index) is not int or not -self._size <= index < self._size:
            self._give_up()
        self._size -= 1
        return FaceDown(Underside(self._pile))


class UndealtFamily(Family):
    """It saves no path. It saves the copying of every card of a deck on each."""

    shortcuts, priority = (FACE_DOWN,), -1

    def __init__(self, attempt: Attempt) -> None:
        super().__init__(attempt)
        self._dealt = {guess.place for guess in attempt.shortcuts.guessed(OnlyDealt)}
        self._places = GuessedPlaces(attempt.sandbox.lasting, self._dealt)

    @property
    def is_wanted(self) -> bool:
        return bool(self._dealt)

    def guess(self, crowd: Crowd) -> list[OnlyDealt] | None:
        """The long lists of untouched cards that have become shorter, perhaps under a new name."""
        if not self.attempt.part(CardTable).is_laid or self.attempt.sandbox.stores.is_moving:
            return None
        sizes: dict[str, set[int]] = defaultdict(set)

        def note(place: str, value: Any) -> object:
            if is_untouched(value) and len(value) >= _FEWEST_UNDEALT:
                sizes[place].add(len(value))
            return value

        for state in (*crowd.states[:3], *crowd.states[-3:]):
            Places(self.attempt.sandbox.lasting, note).in_stack(crowd.stack_of(state))
        likely = map(OnlyDealt, sizes if len(set[int]().union(*sizes.values())) > 1 else ())
        return list(filter(self.attempt.shortcuts.is_new, likely)) or None

    def abridge(self, stack: Frame, substitutes: dict[int, object]) -> Frame:
        def shorten(place: str, value: Any) -> object:
            if place not in self._dealt or id(value) in substitutes or not is_untouched(value):
                return value
            substitutes[id(value)] = UndealtDeck(self.attempt, OnlyDealt(place), value)
            return None

        is_shared = self.attempt.sandbox.stores.is_moving  # The next trial might be left the deck.
        return stack if is_shared else self._places.in_stack(stack, shorten)
