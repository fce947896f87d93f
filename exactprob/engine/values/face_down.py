"""A shuffled list whose cards are decided only when each is first used.

The cards of a uniform order, looked at in any order, are uniform draws without replacement.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from dataclasses import dataclass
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


@dataclass(slots=True)
class Underside:
    """What is known of one place in the deck: the pile that its card is in, or else the card."""

    pile: Pile | None
    place: int
    card: Any = None


class FaceDown:
    """Stands in for one card. Any use turns it over, and goes to the card."""

    __slots__ = ("underside",)
    __array_ufunc__ = None

    def __init__(self, pile: Pile | None, place: int = 0) -> None:
        set_fields(self, underside=Underside(pile, place))

    def __getattribute__(self, name: str) -> Any:
        if name.startswith(("__array", "__deepcopy__")):
            _unsupported()
        return getattr(turned_over(self), name)


def underside(card: FaceDown) -> Underside:
    return object.__getattribute__(card, "underside")


def turned_over(value: Any) -> Any:
    if type(value) is not FaceDown:
        return value
    side = underside(value)
    if (pile := side.pile) is not None:
        index = deal_one(pile.attempt.walker, pile.cards)
        if pile.order is not None:
            pile.order.settle(side.place, index)
        side.pile, side.card = None, turned_over(pile.cards.pop(index))
    return side.card


def can_hide(card: Any) -> bool:
    """Python tells these from a stand-in without asking it: by `is`, `in`, `callable` and `%`."""
    is_nan = issubclass(type(card), float) and math.isnan(card)
    is_single = issubclass(type(card), tuple) and len(card) == 1
    return not (card is None or is_nan or is_single or callable(card))


def lay_face_down(attempt: Attempt, deck: list[Any]) -> None:
    attempt.shortcuts.note_stand_in(Shortcut.FACE_DOWN)
    attempt.has_face_down = True
    pile = Pile(attempt, deck.copy())
    if attempt.walker.log is not None:
        attempt.walker.log.append(order := PartialOrder(len(deck)))
        pile.order = order
    deck[:] = [FaceDown(pile, place) for place in range(len(deck))]


def face_up(function: Callable[..., Any]) -> Callable[..., Any]:
    """The function, given the real card for each argument that is a stand-in."""
    return lambda *operands, **named: function(*map(turned_over, operands), **named)


def _reflected(function: Callable[[Any, Any], Any]) -> Callable[..., Any]:
    def apply(self: FaceDown, other: Any) -> Any:
        # Python also comes here for `other += self`, which may have to change `other` in place.
        if type(other).__hash__ is None:
            _unsupported()
        return function(other, turned_over(self))

    return apply


def _unsupported(*_: Any, **__: Any) -> Any:
    """A TypeError makes the engine start again without its stand-ins."""
    raise TypeError("a card that is face down cannot be used in this way")


_BUILTINS: dict[str, Callable[..., Any]] = {"pow": pow, "divmod": divmod}
for _name in ARITHMETIC:
    _function = _BUILTINS.get(_name) or getattr(operator, f"__{_name}__")
    setattr(FaceDown, f"__{_name}__", face_up(_function))
    setattr(FaceDown, f"__r{_name}__", _reflected(_function))
for _name in (
    *(*COMPARISONS, "neg", "pos", "abs", "invert", "index", "contains", "getitem", "setitem"),
    *(f"i{name}" for name in ARITHMETIC if name != "divmod"),
):
    setattr(FaceDown, f"__{_name}__", face_up(getattr(operator, _name)))
_UNARY: list[Callable[..., Any]] = [
    *(bool, int, float, hash, repr, str, format, round, len, iter, reversed, setattr),
    *(math.floor, math.ceil, math.trunc),
]
for _function in _UNARY:
    setattr(FaceDown, f"__{_function.__name__}__", face_up(_function))
trap_every_use(FaceDown, _unsupported, but=("call", "next", "getattr"))
