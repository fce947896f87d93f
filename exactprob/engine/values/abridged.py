"""The base of the stand-ins that keep only part of a value, and start again if more is needed."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, ClassVar, NoReturn

from exactprob.engine.replay.attempt import Attempt
from exactprob.engine.shortcuts import Droppable

ABRIDGED: set[type] = set()
"""Every such class. `isinstance` would ask a stand-in for its class, which is a use."""
_UNTRAPPED = frozenset(
    {"__new__", "__init__", "__getattribute__", "__setattr__", "__delattr__", "__class__"}
    | {"__init_subclass__", "__subclasshook__", "__class_getitem__"}
)


class Abridged:
    """A subclass defines the uses that it can answer. Each other use of the real type is trapped.

    A state copies the slots in `_held` as it does the simulator's own values, and takes those in
    `_fixed` as they are. All names begin with an underscore, so that no attribute of the real
    type is hidden.
    """

    __slots__ = ("_attempt", "_shortcut")
    __array_ufunc__ = None
    _real: ClassVar[type]
    _fixed: ClassVar[tuple[str, ...]] = ()
    _held: ClassVar[tuple[str, ...]] = ()
    _why: ClassVar[str]

    def __init_subclass__(cls, real: tuple[type, ...] = ()) -> None:
        ABRIDGED.add(cls)
        own = {name for base in cls.__mro__[:-1] for name, x in vars(base).items() if x is not None}
        for kind in real:
            cls._real = kind
            for name in set(dir(kind)) - own - _UNTRAPPED:
                if name.startswith("__") and callable(getattr(kind, name)):
                    setattr(cls, name, _trap)
            if kind.__hash__ is None:
                cls.__hash__ = None

    def __init__(self, attempt: Attempt, shortcut: Droppable) -> None:
        self._attempt, self._shortcut = attempt, shortcut
        attempt.shortcuts.note_stand_in(shortcut)

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return self._real

    def __getattr__(self, name: str) -> Any:
        self._give_up()

    def _give_up(self) -> NoReturn:
        self._attempt.retry(self._shortcut, self._why)

    def _given_to(self, builtin: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        """What the built-in gives with this as its first argument. NotImplemented calls it."""
        return NotImplemented

    def _before_copy(self) -> None:
        """A state is about to hold it, so it may forget what no later use needs."""

    def _after_copy(self) -> None:
        """It has been rebuilt, with only the slots in `_fixed` and `_held`."""

    def _before_is(self) -> None:
        """It is about to be an operand of `is`. That is harmless where it keeps an identity."""


def _trap(self: Abridged, /, *_: Any, **__: Any) -> NoReturn:
    self._give_up()
