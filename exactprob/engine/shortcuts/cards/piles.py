"""What a path has learned of a shuffled deck: for each place, the cards that may still lie there.

Every order that fits is as likely, so the chance of any answer is a ratio of two counts of orders.
A card that is turned over leaves the pile. Any other answer narrows the mask of its place, and so
bears on all later counts.
"""

from __future__ import annotations

import random
from collections.abc import Callable, Iterable
from math import comb
from typing import Any

from exactprob.combinatorics.permanents import assignments, some_assignment
from exactprob.engine.kernel.basics.shortcut import Droppable
from exactprob.engine.kernel.replay.attempt import Attempt
from exactprob.engine.kernel.replay.hidden_urns import HiddenUrn
from exactprob.engine.kernel.replay.recording import Point, Positions
from exactprob.engine.kernel.replay.stand_ins import Contents, Freezable, Parts
from exactprob.engine.shortcuts.faces import Faces

ANY = -1
"""The mask of a place about which nothing is known."""


class Underside(Freezable):
    """What is known of one place: the pile that its card is in, or else the card and its number."""

    __slots__ = ("card", "hand", "mask", "number", "pile", "place")

    def __init__(
        self, pile: Pile | None, mask: int = ANY, place: int = 0, card: object = None
    ) -> None:
        self.pile, self.mask, self.place, self.card, self.number = pile, mask, place, card, 0
        self.hand: Any = None
        """The hand that it is in, if it may only be looked at together with that hand's others."""

    def _freeze(self, contents: Contents) -> Parts:
        mask = ANY if self.mask == ANY or self.pile is None else self.mask & self.pile.left
        return mask, [self.pile, self.hand]

    def _thaw(self, attempt: Attempt, fixed: Any, held: list[Any]) -> object:
        Underside.__init__(self, held[0], fixed)
        self.hand = held[1]
        return self


class CardTable:
    """Whether any path of an attempt has laid cards face down. Until then no call need look."""

    def __init__(self, attempt: Attempt) -> None:
        self.is_laid = False


class Pile(Freezable):
    """The cards of one shuffle. Those that have not been turned over are in its urn."""

    __slots__ = ("attempt", "faces", "masks", "order", "spent_by", "urn")

    def __init__(
        self, attempt: Attempt, faces: Faces, urn: HiddenUrn, masks: Iterable[int] = ()
    ) -> None:
        self.attempt, self.faces, self.urn = attempt, faces, urn
        self.masks = list(masks)
        """Of each place that is partly known, even if the simulator can no longer reach it."""
        self.spent_by: Droppable | None = None
        """A shortcut after which nothing more may be asked."""
        self.order: PileOrder | None = None
        """While a path is recorded: what turned out to lie where."""

    @property
    def left(self) -> int:
        """The mask of the cards that have not been turned over."""
        return self.urn.look()

    def _freeze(self, contents: Contents) -> Parts:
        if contents.takes_urn and contents.urn is None and not self.masks:
            contents.urn = self.urn
            return (None, (), self.spent_by), [self.faces]
        left = self.left
        masks = tuple(sorted(mask & left for mask in self.masks))
        return (left, masks, self.spent_by), [self.faces]

    def _thaw(self, attempt: Attempt, fixed: Any, held: list[Any]) -> object:
        urn = attempt.walker.urn if fixed[0] is None else HiddenUrn(fixed[0])
        Pile.__init__(self, attempt, held[0], urn, fixed[1])
        self.spent_by = fixed[2]
        return self

    def ask(self, side: Underside, faces: Faces) -> tuple[int, Any]:
        """Which of these parts of the pile the card is in."""
        self._require_askable(side)
        allowed = side.mask & self.left
        options = [(mask & allowed, value) for mask, value in faces if mask & allowed]
        if len(options) == 1:
            return options[0]
        others = self._others([side])
        weights = [self._ways(others, [mask]) for mask, _ in options]
        mask, value = options[self.attempt.walker.pick_unlogged(weights)]
        self.narrow(side, mask)
        return mask, value

    def turn_over(self, side: Underside) -> None:
        """Equal cards are alike, so once its value is known, it is the first that has it."""
        if self.masks or side.mask != ANY:
            mask, side.card = self.ask(side, self.faces)
            self.urn.remove(ball := mask & -mask)
        else:
            self._require_askable(side)
            index, ball = self.urn.draw(self.attempt.walker, self.faces.masks)
            side.card = self.faces[index][1]
        self.narrow(side, ball)
        self.masks.remove(ball)
        side.pile, side.number = None, ball.bit_length() - 1

    def count(self, sides: list[Underside], mask: int) -> int:
        """How many of these places have one of these cards. Those are taken to be the first.

        The places have one mask, so any others would be as likely.
        """
        allowed, size = sides[0].mask & self.left, len(sides)
        inside, outside = allowed & mask, allowed & ~mask
        if not (inside and outside):
            return size if inside else 0
        others = self._others(sides)
        weights = [
            comb(size, k) * self._ways(others, [inside] * k + [outside] * (size - k))
            for k in range(size + 1)
        ]
        found = self.attempt.walker.pick_unlogged(weights)
        for place, side in enumerate(sides):
            self.narrow(side, inside if place < found else outside)
        return found

    def narrow(self, side: Underside, mask: int) -> None:
        """Note that the card at this place is one of these."""
        if side.mask != ANY:
            self.masks.remove(side.mask)
        self.masks.append(mask)
        side.mask = mask
        if self.order is not None:
            self.order.masks[side.place] = mask

    def require_unspent(self) -> None:
        if self.spent_by is not None:
            self.attempt.retry(self.spent_by, "more than one count of the hand is looked at")

    def _require_askable(self, side: Underside) -> None:
        self.require_unspent()
        if side.hand is not None:
            self.attempt.retry(side.hand._shortcut, "a card is also looked at by itself")

    def _others(self, sides: list[Underside]) -> list[int]:
        """The masks of all the places that are partly known, other than these."""
        others = self.masks.copy()
        for side in sides:
            if side.mask != ANY:
                others.remove(side.mask)
        left = self.left
        return [mask & left for mask in others]

    def _ways(self, others: list[int], masks: list[int]) -> int:
        """The ways to fill those places and these. The rest add a factor that all share."""
        if not others and len(masks) == 1:
            return masks[0].bit_count()
        return assignments(self.left, tuple(sorted(others + masks)))


class PileOrder:
    """The witness of a shuffle. It deals the cards in any way that fits what was learned."""

    def __init__(self, size: int, dealt: int, source: Callable[[Point, int], int]) -> None:
        """`source` gives where a card of this number lay before the shuffle."""
        self.size, self._dealt, self._source = size, dealt, source
        self.masks: dict[int, int] = {}

    def __call__(self, point: Point, chance: random.Random) -> list[Positions]:
        """It leaves the number of the card at each place in the point, for a later shuffle."""
        known = some_assignment(self.size, self.masks, chance)
        rest = list(set(range(self.size)) - set(known.values()))
        chance.shuffle(rest)
        numbers = [known[p] if p in known else rest.pop() for p in range(self._dealt)]
        point[self] = numbers
        return [Positions(self.size, [self._source(point, number) for number in numbers])]
