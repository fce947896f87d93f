"""Shuffles that decide only the cards that are popped, or read near the top."""

from __future__ import annotations

import gc
import math
import types
from typing import NamedTuple

from exactprob.engine.kernel.basics.shortcut import LocalShortcut, Shortcut
from exactprob.engine.kernel.basics.signals import drawing
from exactprob.engine.kernel.replay.attempt import Attempt
from exactprob.engine.kernel.replay.dealing import deal_one, groups_of
from exactprob.engine.kernel.replay.forgotten import in_any_order
from exactprob.engine.libraries.modelling import shuffle_list
from exactprob.engine.shortcuts.cards import FACE_DOWN
from exactprob.engine.shortcuts.cards.face_down import FaceDown, can_hide
from exactprob.engine.shortcuts.cards.piles import PileOrder
from exactprob.engine.shortcuts.cards.shuffling import MOST_ORDERS
from exactprob.engine.shortcuts.cards.undealt import UndealtDeck
from exactprob.engine.shortcuts.ranks.ranked import Ranked

_MOST_TOPS = 10**6
_FEW_KINDS = 13
"""A deck of more kinds is laid face down, since much of each card may never be looked at."""


class BetterFaceDown(NamedTuple):
    """The guess that the states are many for the many ways in which this deck is left.

    Face down, a card waits until it is looked at, and such states share their paths.
    """

    use: LocalShortcut
    shortcut: Shortcut = FACE_DOWN


class PartialShuffles:
    """What rewritten code calls in place of such a deck's `shuffle` and `pop`."""

    def __init__(self, attempt: Attempt) -> None:
        self._attempt, self._walker = attempt, attempt.walker
        self.varied: dict[BetterFaceDown, None] = {}
        """A guess for each deck that is only popped, and can be left in very many ways."""
        self._orders: dict[int, tuple[list[object], PileOrder, list[int]]] = {}
        """While a path is recorded: each deck that is shuffled in part, its witness, and where
        each card that is still in it lay before the shuffle.
        """

    @drawing("the shuffle")
    def shuffle_top(
        self, shortcut: LocalShortcut, shuffle: object, deck: object, count: int, built: bool
    ) -> list[object]:
        """Shuffle as far as the first `count` places, which are all that will be seen.

        A deck that a helper has `built` may have other ways to it, which could see more.
        """
        sandbox = self._attempt.sandbox
        if shuffle != sandbox.generator("python").shuffle or type(deck) is not list:
            self._attempt.retry(shortcut, "it is not a list that is given to random's shuffle")
        if built and (sandbox.stores.is_moving or self._has_other_holder(deck)):
            self._attempt.retry(shortcut, "other code may reach the deck")
        deck[:] = in_any_order(deck)
        if not {FaceDown, Ranked}.isdisjoint(map(type, deck)):
            self._attempt.retry(shortcut, "its cards come from another shuffle")
        groups = groups_of(deck, self._walker.sees_identity) if not 0 < count < 3 else []
        kinds = len(groups)
        is_rich = kinds > _FEW_KINDS and (not count or math.perm(kinds, count) > MOST_ORDERS)
        if not count and math.prod(len(group) + 1 for group in groups) > MOST_ORDERS:
            self.varied[guess := BetterFaceDown(shortcut)] = None
            is_rich = is_rich or self._attempt.shortcuts.has_guessed(guess)
        if is_rich and self._attempt.shortcuts.allows(FACE_DOWN) and all(map(can_hide, deck)):
            shuffle_list(self._attempt, deck)
            return []
        if math.perm(kinds, min(count, kinds)) > _MOST_TOPS:
            self._attempt.retry(shortcut, "the deck is read too far down")
        if self._walker.log is not None:
            self._walker.record(order := PileOrder(len(deck), len(deck), lambda _, place: place))
            self._orders[id(deck)] = deck, order, list(range(len(deck)))
        top = [self.pop_any(deck, True) for _ in range(min(count, len(deck)))]
        deck[:0] = top
        return top

    def _has_other_holder(self, deck: list[object]) -> bool:
        """Whether the deck outlives the trial, or one of its own cards leads back to it."""
        lasting, seen, layer = self._attempt.sandbox.lasting, set[int](), [deck]
        while layer := gc.get_referents(*layer):
            fresh = {id(x): x for x in layer if id(x) not in seen and id(x) not in lasting}
            seen.update(fresh)
            layer = [x for x in fresh.values() if not isinstance(x, type)]
            if id(deck) in seen or types.FunctionType in map(type, layer):
                return True
        return id(deck) in lasting

    @drawing("the deck")
    def pop_any(self, deck: list[object], from_front: bool) -> object:
        """The deck has not been shuffled, so the card at either end is any of those left."""
        if not deck:
            return deck.pop()
        if issubclass(type(deck), UndealtDeck) or type(deck[0]) in (FaceDown, Ranked):
            return deck.pop(0 if from_front else -1)
        index = deal_one(self._walker, deck)
        if self._walker.log is not None:
            _, order, unseen = self._orders[id(deck)]
            free = [place for place in range(order.size) if place not in order.masks]
            order.masks[free[0 if from_front else -1]] = 1 << unseen.pop(index)
        return deck.pop(index)
