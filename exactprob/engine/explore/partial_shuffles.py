"""Shuffles that decide only the cards that are popped, or read near the top."""

from __future__ import annotations

import gc
import math
import types
from collections.abc import Callable
from typing import Any

from exactprob.engine.isolation.sandbox import Sandbox
from exactprob.engine.replay.dealing import deal_one, groups_of
from exactprob.engine.replay.recording import PartialOrder
from exactprob.engine.shortcuts import LocalKey, LocalShortcut, Shortcut
from exactprob.engine.values.face_down import FaceDown, can_hide
from exactprob.engine.values.ranks import Ranked
from exactprob.engine.values.shuffling import MOST_ORDERS, shuffle_list
from exactprob.engine.values.stale import in_any_order

_MOST_TOPS = 10**6
_FEW_KINDS = 13
"""A deck of more kinds is laid face down, since much of each card may never be looked at."""


class PartialShuffles:
    """What rewritten code calls in place of such a deck's `shuffle` and `pop`."""

    def __init__(self, sandbox: Sandbox, callee: Callable[[Any], Any]) -> None:
        self._attempt, self._walker, self._callee = sandbox.attempt, sandbox.attempt.walker, callee
        self._shared, self._state = sandbox.survey.shared, sandbox.shared
        self._rng = sandbox.generator("python")
        self._orders: dict[int, tuple[list[Any], PartialOrder]] = {}
        """While a path is recorded: each deck that is shuffled in part, and its order."""

    def shuffle_top(
        self, key: LocalKey, shuffle: Any, deck: Any, count: int, built: bool
    ) -> list[Any]:
        """Shuffle as far as the first `count` places, which are all that will be seen.

        A deck that a helper has `built` may have other ways to it, which could see more.
        """
        shortcut = LocalShortcut.from_key(key)
        if self._callee(shuffle) != self._rng.shuffle or type(deck) is not list:
            self._attempt.retry(shortcut, "it is not a list that is given to random's shuffle")
        if built and (self._state.is_moving or self._has_other_holder(deck)):
            self._attempt.retry(shortcut, "other code may reach the deck")
        deck[:] = in_any_order(deck)
        if not {FaceDown, Ranked}.isdisjoint(map(type, deck)):
            self._attempt.retry(shortcut, "its cards come from another shuffle")
        kinds = len(groups_of(deck, self._walker.sees_identity)) if not 0 < count < 3 else 0
        is_rich = kinds > _FEW_KINDS and (not count or math.perm(kinds, count) > MOST_ORDERS)
        if (
            is_rich
            and self._attempt.shortcuts.allows(Shortcut.FACE_DOWN)
            and all(map(can_hide, deck))
        ):
            shuffle_list(self._attempt, deck)
            return []
        if math.perm(kinds, min(count, kinds)) > _MOST_TOPS:
            self._attempt.retry(shortcut, "the deck is read too far down")
        if self._walker.log is not None:
            self._walker.log.append(order := PartialOrder(len(deck)))
            self._orders[id(deck)] = deck, order
        top = [self.pop_any(deck, True) for _ in range(min(count, len(deck)))]
        deck[:0] = top
        return top

    def _has_other_holder(self, deck: list[Any]) -> bool:
        """Whether the deck outlives the trial, or one of its own cards leads back to it."""
        seen: set[int] = set()
        layer = [deck]
        while layer := gc.get_referents(*layer):
            fresh = {id(x): x for x in layer if id(x) not in seen and id(x) not in self._shared}
            seen.update(fresh)
            layer = [x for x in fresh.values() if not isinstance(x, type)]
            if id(deck) in seen or types.FunctionType in map(type, layer):
                return True
        return id(deck) in self._shared

    def pop_any(self, deck: list[Any], from_front: bool) -> Any:
        if not deck:
            return deck.pop()
        if type(deck[0]) in (FaceDown, Ranked):
            return deck.pop(0 if from_front else -1)
        index = deal_one(self._walker, deck)
        if self._walker.log is not None:
            self._orders[id(deck)][1].settle_end(from_front, index)
        return deck.pop(index)
