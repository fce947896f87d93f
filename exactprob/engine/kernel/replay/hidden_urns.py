"""What is left of things that are drawn without replacement, kept apart from the rest of a state.

While an urn is only drawn from, its contents set the chances of paths and nothing else. So states
that differ only there have the same paths, which need be run for just one of them.
"""

from __future__ import annotations

from typing import Any, NamedTuple

from exactprob.engine.kernel.replay.walker import Walker


class Taking(NamedTuple):
    """One draw from an urn."""

    depth: int
    """How many choices the path had made before it."""
    kind: int
    before: int
    """What the urn held."""


class Kin:
    """The states that are equal but for the contents of their urn."""

    __slots__ = ("code", "common", "nodes")

    def __init__(self, code: tuple[Any, ...]) -> None:
        self.code = code
        """The encoding of all the rest."""
        self.nodes: dict[int, int] = {}
        """The number of each, by those contents."""
        self.common: int | None = None
        """Once no path from here is seen to need the urn: the state that stands for any new one."""


class HiddenUrn:
    """Numbered balls, as a mask with a bit for each. A kind is the mask of balls that are alike."""

    __slots__ = ("_left", "kin", "kinds", "takings")

    def __init__(self, left: int) -> None:
        self._left = left
        self.kinds: tuple[int, ...] = ()
        self.takings: list[Taking] | None = []
        """This path's draws. None once the contents have had any other bearing on it."""
        self.kin: Kin | None = None
        """That of the state in which the path has left it."""

    def look(self) -> int:
        """The contents, for any use at all."""
        self.takings = None
        return self._left

    def remove(self, ball: int) -> None:
        self._left = self.look() ^ ball

    def draw(self, walker: Walker, kinds: tuple[int, ...]) -> tuple[int, int]:
        """Take one at random, and give the index of its kind and its own bit. The caller records
        the draw, and may let only the kind be seen. `kinds` must be the same each time.
        """
        left, depth = self._left, walker.depth
        index = walker.pick_unlogged([(kind & left).bit_count() for kind in kinds])
        held = kinds[index] & left
        if held == left:
            self.takings = None  # It was no choice, so the path may pause elsewhere than others.
        elif self.takings is not None:
            self.takings.append(Taking(depth, kinds[index], left))
        self.kinds, self._left = kinds, left ^ (ball := held & -held)
        return index, ball

    def leave_in(self, kin: Kin) -> int:
        """The path has paused in one of these states. Gives the contents, which say in which."""
        self.kin = kin
        return self._left
