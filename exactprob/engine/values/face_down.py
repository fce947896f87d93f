"""A shuffled list whose cards are decided only when each is first used.

The cards of a uniform order, looked at in any order, are uniform draws without replacement.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from typing import Any

from exactprob.engine.replay.attempt import Attempt
from exactprob.engine.replay.dealing import deal_one
from exactprob.engine.replay.recording import PartialOrder
from exactprob.engine.shortcuts import Shortcut
from exactprob.engine.values.traps import ARITHMETIC, COMPARISONS, set_fields, trap_every_use


class Pile:
    """The cards of one shuffle that have not been looked at."""

    __slots__ = ("attempt", "cards", "order")

    def __init__(self, attempt: Attempt, cards: list[Any]) -> None:
        self.attempt, self.cards = attempt, cards
        self.order: PartialOrder | None = None
        """While a path is recorded: which card turned out to lie where."""


class FaceDown:
    """Stands in for one card. Any use turns it over, and goes to the card.

    Its own names are private, so that they hide none of the card's.
    """

    __slots__ = ("_card", "_pile", "_place")
    __array_ufunc__ = None

    def __init__(self, pile: Pile | None, place: int = 0) -> None:
        set_fields(self, _pile=pile, _place=place, _card=None)

    def _value(self) -> Any:
        if (pile := self._pile) is not None:
            index = deal_one(pile.attempt.walker, pile.cards)
            if pile.order is not None:
                pile.order.settle(self._place, index)
            set_fields(self, _pile=None, _card=turned_over(pile.cards.pop(index)))
        return self._card

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return self._value().__class__

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__array") and self._pile is not None:
            self._pile.attempt.retry(Shortcut.FACE_DOWN, "NumPy is given the cards")
        return getattr(self._value(), name)

    def __copy__(self) -> Any:
        import copy

        return copy.copy(self._value())

    def __deepcopy__(self, memo: Any) -> Any:
        import copy

        return copy.deepcopy(self._value(), memo)


def turned_over(value: Any) -> Any:
    return value._value() if type(value) is FaceDown else value


def lay_face_down(attempt: Attempt, deck: list[Any]) -> None:
    attempt.shortcuts.note_stand_in(Shortcut.FACE_DOWN)
    pile = Pile(attempt, deck.copy())
    if attempt.walker.log is not None:
        attempt.walker.log.append(order := PartialOrder(len(deck)))
        pile.order = order
    deck[:] = [FaceDown(pile, place) for place in range(len(deck))]


def _forward(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda *operands, **named: function(*map(turned_over, operands), **named)


def _reflected(function: Callable[[Any, Any], Any]) -> Callable[..., Any]:
    def apply(self: FaceDown, other: Any) -> Any:
        # Python also comes here for `other += self`, which may have to change `other` in place.
        if type(other).__hash__ is None:
            raise TypeError("a card that is face down is added to something that can change")
        return function(other, self._value())

    return apply


def _unsupported(*_: Any, **__: Any) -> Any:
    """A TypeError makes the engine start again without its stand-ins."""
    raise TypeError("a card that is face down cannot be used in this way")


_BUILTINS: dict[str, Callable[..., Any]] = {"pow": pow, "divmod": divmod}
for _name in ARITHMETIC:
    _function = _BUILTINS.get(_name) or getattr(operator, f"__{_name}__")
    setattr(FaceDown, f"__{_name}__", _forward(_function))
    setattr(FaceDown, f"__r{_name}__", _reflected(_function))
for _name in (*COMPARISONS, "neg", "pos", "abs", "invert", "index", "contains", "getitem"):
    setattr(FaceDown, f"__{_name}__", _forward(getattr(operator, _name)))
_UNARY: list[Callable[..., Any]] = [
    *(bool, int, float, hash, repr, str, format, round, len, iter, reversed, setattr),
    *(math.floor, math.ceil, math.trunc),
]
for _function in _UNARY:
    setattr(FaceDown, f"__{_function.__name__}__", _forward(_function))
for _name in ("iadd", "isub", "imul", "ior", "iand", "ixor", "setitem"):
    setattr(FaceDown, f"__{_name}__", _forward(getattr(operator, _name)))
trap_every_use(FaceDown, _unsupported)
