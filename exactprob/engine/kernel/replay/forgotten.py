"""The stand-in for a value that is guessed never to be read again, wherever it was kept.

If no path uses it, then every value that it may have had has the same future. A use refutes the
guess. Lists forget their old items in this way, and shared state what an earlier trial left in it.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, NoReturn

from exactprob.engine.kernel.basics.shortcut import Droppable
from exactprob.engine.kernel.basics.traps import set_fields, trap_every_use
from exactprob.engine.kernel.replay.stand_ins import Contents, Parts, StandIn
from exactprob.surveying.habits import Habits


class Oblivion(ABC):
    """One guess at what may be forgotten. It hears of any use of its stand-ins."""

    guess: Droppable
    deck: Sequence[object] = ()
    """If only their order is forgotten: the values, one for each stand-in."""

    @abstractmethod
    def refute(self, item: int) -> NoReturn:
        """Start again, since the stand-in with this number was used."""


class Forgotten(StandIn):
    """Stands in for any value. It may be moved or dropped, and every use of it starts again."""

    __slots__ = ("item", "oblivion")

    def __init__(self, oblivion: Oblivion, item: int = 0) -> None:
        set_fields(self, oblivion=oblivion, item=item)

    def _owner(self) -> Droppable:
        return _origin(self)[0].guess

    def _give_up(self, *_: object, **__: object) -> NoReturn:
        oblivion, item = _origin(self)
        oblivion.refute(item)

    def _freeze(self, contents: Contents) -> Parts:
        """The next state wants it, so the last one should have kept it."""
        Forgotten._give_up(self)

    __getattribute__ = __sizeof__ = __dir__ = _give_up


trap_every_use(Forgotten, Forgotten._give_up, but=("call",))


class ForgottenCallable(Forgotten):
    """`callable` goes by the class, so what could be called needs a stand-in that can be."""

    __slots__ = ()
    __call__ = Forgotten._give_up


def _is_forgotten(value: object) -> bool:
    return issubclass(type(value), Forgotten)


def _origin(value: Forgotten) -> tuple[Oblivion, int]:
    return object.__getattribute__(value, "oblivion"), object.__getattribute__(value, "item")


def stand_in_for(kind: type, habits: Habits) -> type[Forgotten] | None:
    """The class that passes for a value of this type. `is` tells None from any, unheard."""
    if kind is type(None) or (kind is bool and habits.compares_truth):
        return None
    return ForgottenCallable if any("__call__" in vars(x) for x in kind.__mro__) else Forgotten


def card_behind(value: Any) -> object:
    """One of a deck's cards, if this stands for a place in it. Otherwise the value itself."""
    if not _is_forgotten(value):
        return value
    oblivion, item = _origin(value)
    return oblivion.deck[item] if oblivion.deck else value


def in_any_order(population: object) -> Any:
    """For a draw that ignores order: the real cards, if these are all of a reordered deck."""
    if type(population) is not list or not population or not _is_forgotten(population[0]):
        return population
    oblivion = _origin(population[0])[0]
    own = {id(x) for x in population if _is_forgotten(x) and _origin(x)[0] is oblivion}
    is_whole = len(own) == len(population) == len(oblivion.deck)
    return list(map(card_behind, population)) if is_whole else population
