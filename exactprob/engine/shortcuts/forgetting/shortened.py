"""A list without the items that are left behind, and the stand-ins that it has for them."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any, NamedTuple, NoReturn

from exactprob.engine.kernel.basics.signals import Guess
from exactprob.engine.kernel.replay.attempt import Attempt
from exactprob.engine.kernel.replay.forgotten import Forgotten, Oblivion
from exactprob.engine.kernel.replay.stand_ins import Contents, Freezable, Parts
from exactprob.engine.shortcuts.forgetting.cuts import Cursors, Cuts, Forgetful, NeededItem

_MOST_READINGS = 60


class Blanks(Oblivion):
    """The stand-ins for one list of a state. They serve every path, so thawing makes none.

    Each item has its own, since Python takes a list's item to be equal to the same object unasked.
    """

    guess: Forgetful

    def __init__(self, attempt: Attempt, place: str) -> None:
        self.attempt, self.guess = attempt, Forgetful(place)
        self.items: list[Forgotten] = []
        self.origin: Outline | None = None
        """The list as the current path found it."""
        attempt.shortcuts.note_stand_in(self.guess, Forgotten)

    def first(self, count: int) -> list[Forgotten]:
        while len(self.items) < count:
            self.items.append(Forgotten(self, len(self.items)))
        return self.items[:count]

    def refute(self, item: int) -> NoReturn:
        """Start again, with a cut that keeps this item or else with none."""
        assert self.origin is not None
        reading = NeededItem(self.guess, self.origin.pause, item, self.origin.cursors)
        earlier = [x for x in self.attempt.shortcuts.guessed(NeededItem) if x.of == self.guess]
        is_stuck = reading in earlier or len(earlier) >= _MOST_READINGS
        if is_stuck or Cuts([*earlier, reading]).is_hopeless:
            self.attempt.retry(self.guess, "items that were forgotten are read")
        self.attempt.walker.stop(Guess(reading))


class Outline(NamedTuple):
    """What a state says of a shortened list, beside the items that it keeps."""

    place: str
    number: int
    """It differs from that of each other shortened list of the state."""
    cut: int
    spared: tuple[int, ...]
    """The indexes before the cut whose items are kept."""
    pause: Hashable
    cursors: Cursors
    """The rest of the state settles these, so they tell no two states apart."""


class Shortened(Freezable):
    """What is frozen in place of a list. It thaws to a real list."""

    __slots__ = ("_items", "_outline")
    _items: list[object]
    _outline: Outline

    def __new__(cls) -> Any:
        """The blank that is thawed into, which the list's own items may refer to."""
        return []

    @classmethod
    def _of(cls, items: list[object], outline: Outline) -> Shortened:
        shortened = object.__new__(cls)
        shortened._items, shortened._outline = items, outline
        return shortened

    def _freeze(self, contents: Contents) -> Parts:
        items, outline = self._items, self._outline
        return outline, [*map(items.__getitem__, outline.spared), *items[outline.cut :]]

    def _thaw(self: Any, attempt: Attempt, fixed: Outline, held: list[Any]) -> object:
        place = fixed.place
        blanks = attempt.remembered((Blanks, place, fixed.number), lambda: Blanks(attempt, place))
        blanks.origin = fixed
        self += blanks.first(fixed.cut)
        for index, item in zip(fixed.spared, held, strict=False):
            self[index] = item
        self += held[len(fixed.spared) :]
        return self
