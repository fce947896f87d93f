"""A value that an earlier trial left behind, whatever it was.

If no path ever uses it, then the trial sets that place before it reads it, and the answer is the
same for every value that could have been left there.
"""

from __future__ import annotations

from typing import Any, NoReturn

from exactprob.engine.replay.attempt import Attempt
from exactprob.engine.shortcuts import Overwritten
from exactprob.engine.values.traps import set_fields, trap_every_use


class Stale:
    """Stands in for any value that may have been left in one place. Any use starts again.

    In a deck that was only reordered, each holds one of the `_size` cards for the next shuffle.
    """

    __slots__ = ("_attempt", "_card", "_guess", "_size")
    __array_ufunc__ = None
    _attempt: Attempt
    _guess: Overwritten
    _card: Any
    _size: int

    def __init__(
        self, attempt: Attempt, guess: Overwritten, card: Any = None, size: int = 0
    ) -> None:
        set_fields(self, _attempt=attempt, _guess=guess, _card=card, _size=size)

    def _use(self, *_: Any, **__: Any) -> NoReturn:
        self._attempt.retry(self._guess, "it is read before it is set")

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        self._use()


trap_every_use(Stale, Stale._use)


def in_any_order(population: Any) -> Any:
    """For a draw that ignores order: the real cards, if these are all of a reordered deck."""
    if type(population) is not list or not population or type(first := population[0]) is not Stale:
        return population
    cards = {id(x): x._card for x in population if type(x) is Stale and x._guess is first._guess}
    return list(cards.values()) if len(cards) == len(population) == first._size else population
