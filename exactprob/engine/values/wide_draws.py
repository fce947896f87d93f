"""A draw from so many integers that it may be meant as the seed of another generator."""

from __future__ import annotations

from typing import Any, NoReturn

from exactprob.engine.replay.attempt import Attempt
from exactprob.engine.replay.recording import AnyChoice
from exactprob.engine.shortcuts import LocalShortcut, Shortcut
from exactprob.engine.signals import current_place
from exactprob.engine.values.traps import set_fields, trap_every_use
from exactprob.engine.values.uniform import LazyUniform

WIDE = 10**9
"""A generator whose seed is one of at least so many is taken as ideal."""


class WideDraw:
    """Stands in for such an integer. It can seed one generator, and any other use starts again."""

    __slots__ = ("_attempt", "_is_spent", "_shortcut")
    __array_ufunc__ = None
    _attempt: Attempt
    _shortcut: LocalShortcut | None
    _is_spent: bool

    def __init__(self, attempt: Attempt, shortcut: LocalShortcut | None, is_spent: bool) -> None:
        """With no shortcut it is the system's entropy, which has no other form to fall back on."""
        set_fields(self, _attempt=attempt, _shortcut=shortcut, _is_spent=is_spent)

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return int

    def __ge__(self, other: Any) -> bool:
        """Libraries check that a seed is not negative, and no such draw is."""
        return True if type(other) is int and other <= 0 else self._use()

    def __lt__(self, other: Any) -> bool:
        return not self >= other

    def _use(self, *_: Any, **__: Any) -> NoReturn:
        if self._shortcut is None:
            self._attempt.walker.refuse("The simulator uses the entropy that seeded a generator.")
        self._attempt.retry(self._shortcut, "the draw is not only used as a seed")


trap_every_use(WideDraw, WideDraw._use)


def wide_draw(attempt: Attempt, low: int, size: int) -> WideDraw | None:
    if low < 0 or not attempt.shortcuts.allows(Shortcut.SEEDS):
        return None
    # With rng="seed" the draw is made before any line of the user's runs.
    here = LocalShortcut(Shortcut.SEEDS, *(current_place() or ("the seed", 0)))
    if not attempt.shortcuts.allows(here):
        return None
    attempt.shortcuts.note_stand_in(here)
    attempt.has_lazy_draws = True
    if attempt.walker.log is not None:
        attempt.walker.log.append(AnyChoice(low, size))
    return WideDraw(attempt, here, False)


def is_fresh_seed(attempt: Attempt, seed: Any) -> bool:
    """Whether a generator with this seed is independent of all else. The seed is then used up."""
    if type(seed) is WideDraw:
        if seed._is_spent:
            attempt.walker.refuse(
                "Two generators are given the same seed, so their draws are not independent."
            )
        set_fields(seed, _is_spent=True)
        return True
    if type(seed) is LazyUniform:
        seed.spend()
        return True
    return seed is None or attempt.walker.is_seed(seed)
