"""Lays the cards of a shuffle or a sample face down, where their orders are too many to follow."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from math import comb, perm
from typing import Any

from exactprob.combinatorics.masks import bits_of
from exactprob.engine.kernel.replay.abridged import Abridged
from exactprob.engine.kernel.replay.attempt import Attempt
from exactprob.engine.kernel.replay.dealing import groups_of, likeness, sortable
from exactprob.engine.kernel.replay.hidden_urns import HiddenUrn
from exactprob.engine.kernel.replay.recording import Point, Positions
from exactprob.engine.shortcuts.cards import FACE_DOWN
from exactprob.engine.shortcuts.cards.face_down import (
    FaceDown,
    can_hide,
    is_decided,
    part_of_card,
    turned_over,
    underside,
)
from exactprob.engine.shortcuts.cards.piles import CardTable, Pile, PileOrder, Underside
from exactprob.engine.shortcuts.faces import faces_of
from exactprob.engine.shortcuts.ranks.ranked import ranked_cards

MOST_ORDERS = 50_000
"""A shuffle with more results than this leaves its cards face down."""
_MOST_SAMPLED = 2000
"""Each look at a card costs as much as its pile has cards."""
Source = Callable[[Point, int], int]


def shuffled(attempt: Attempt, deck: list[object]) -> list[object] | None:
    """None if its orders are few, and so are best followed one by one."""
    if FaceDown in map(type, deck) and _shuffle_again(attempt, deck):
        return deck
    if not _has_many_orders(attempt, deck) or attempt.shortcuts.misses(FACE_DOWN):
        return None
    if not all(map(can_hide, deck)):
        attempt.retry(FACE_DOWN, "no stand-in can pass for a card such as None")
    return _laid(attempt, deck, len(deck))


def sampled(attempt: Attempt, population: Sequence[object], count: int) -> list[object] | None:
    """None if its results are few, or its population is too large for a pile."""
    size = len(population)
    is_large = size <= _MOST_SAMPLED and perm(size, count) > MOST_ORDERS
    if is_large and not attempt.shortcuts.misses(FACE_DOWN):
        cards = list(map(_shown, population))
        kinds = len(groups_of(cards, attempt.walker.sees_identity))
        if kinds**count > MOST_ORDERS and all(map(can_hide, cards)):
            return _laid(attempt, cards, count)
    return None


def _has_many_orders(attempt: Attempt, deck: list[object]) -> bool:
    orders, left = 1, len(deck)
    for group in groups_of(deck, attempt.walker.sees_identity):
        orders, left = orders * comb(left, len(group)), left - len(group)
        if orders > MOST_ORDERS:
            return True
    return False


def _laid(attempt: Attempt, cards: list[object], count: int) -> list[Any]:
    """As ranks, where it has been guessed that only the order of the cards matters."""
    ranked = ranked_cards(attempt, cards, count)
    return _face_down(attempt, cards, count, lambda _, place: place) if ranked is None else ranked


def _face_down(attempt: Attempt, cards: list[Any], count: int, source: Source) -> list[object]:
    """A pile is sorted where it can be, so that equal decks in any order are one state."""
    attempt.shortcuts.note_stand_in(FACE_DOWN, FaceDown)
    attempt.part(CardTable).is_laid = attempt.has_lazy_draws = True
    order = list(range(len(cards)))
    if sortable(cards):
        order.sort(key=cards.__getitem__)
    pile = Pile(
        attempt, faces_of(cards[place] for place in order), HiddenUrn((1 << len(cards)) - 1)
    )
    if attempt.walker.log is not None:
        pile.order = PileOrder(len(cards), count, lambda point, n: source(point, order[n]))
        attempt.walker.record(pile.order)
    return [FaceDown(Underside(pile, place=place)) for place in range(count)]


def _shuffle_again(attempt: Attempt, deck: list[object]) -> bool:
    """Whether the deck's face-down cards are such that it can be shuffled without looking."""
    hidden = _hidden(deck)
    if not hidden:
        deck[:] = [_shown(card) for card in deck]
        return False
    pile = next(iter(hidden.values())).pile
    assert pile is not None
    if (found := uncovered(deck)) is not None and all(can_hide(card) for _, card in found):
        # The old stand-ins go on with the old pile, since the new order is independent of it.
        order, places = pile.order, {side.place: position for position, side in hidden.items()}

        def source(point: Point, index: int) -> int:
            known = found[index][0]
            return known if known >= 0 else places[point[order].index(~known)]

        deck[:] = _face_down(attempt, [card for _, card in found], len(deck), source)
        return True
    sides = set(hidden.values())
    knowledge = {(side.pile, side.mask) for side in sides}
    is_unseen = len(sides) == len(deck) and len(knowledge) == 1
    is_unseen = is_unseen and all(side.hand is None for side in sides)
    if not is_unseen or (here := attempt.here(FACE_DOWN)) is None:
        return False
    # They are in a uniform order already, unless some other reference tells one from the rest.
    for position, side in hidden.items():
        deck[position] = FaceDown(Underside(pile, side.mask, side.place))
        side.hand = Reshuffled(attempt, here)
    attempt.walker.record(Positions(len(deck), list(range(len(deck)))))
    return True


class Reshuffled(Abridged):
    """Marks a place whose card has gone back into the deck, and so may not be looked at."""

    __slots__ = ()
    _real = object


def uncovered(deck: list[object]) -> list[tuple[int, object]] | None:
    """The real cards, if the list holds all that are still face down in one pile.

    Each comes with its position, or else with the complement of its number in that pile. They are
    in the pile's order, so that a deck which is shuffled again and again repeats its states.
    """
    hidden = _hidden(deck)
    found = [(i, _shown(card)) for i, card in enumerate(deck) if i not in hidden]
    piles = {side.pile for side in hidden.values()}
    if not piles:
        return found
    pile = piles.pop()
    assert pile is not None
    if piles or not len(hidden) == len(set(hidden.values())) == pile.left.bit_count():
        return None
    if any(type(side.hand) is Reshuffled for side in hidden.values()):
        return None
    found += [(~n, card) for mask, card in pile.faces for n in bits_of(mask & pile.left)]
    ranks = {likeness(card): rank for rank, (_, card) in enumerate(pile.faces)}
    return sorted(found, key=lambda pair: ranks.get(likeness(pair[1]), len(ranks)))


def _hidden(deck: list[object]) -> dict[int, Underside]:
    """By position, the whole cards that are still face down."""
    return {
        position: underside(card)
        for position, card in enumerate(deck)
        if type(card) is FaceDown and part_of_card(card) is None and underside(card).pile
    }


def _shown(card: object) -> object:
    return turned_over(card) if type(card) is FaceDown and is_decided(card) else card
