"""The protocol of stand-ins: objects of ours that the simulator holds in place of real values.

The kernel knows a stand-in by this protocol alone. Each name in it begins with an underscore, so
that no attribute of the real type is hidden. A stand-in may hear of every attribute that is looked
up on it, and `isinstance` would ask it for its class. So it is recognised by `issubclass` on its
`type`, and its methods are called through that type.
"""

from __future__ import annotations

import operator
import types
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, NoReturn

from exactprob.engine.kernel.basics.shortcut import Droppable, Shortcut
from exactprob.engine.kernel.basics.trust import ENGINE
from exactprob.engine.kernel.replay.attempt import Attempt
from exactprob.engine.kernel.replay.hidden_urns import HiddenUrn
from exactprob.markov.linear_forms import LinearForm

Parts = tuple[object, Sequence[object]]
"""What a state keeps of an object: hashable data as it is, and values that are copied in turn."""


class Unmergeable(Exception):
    """The state holds something that cannot be copied faithfully. The path goes on unmerged."""


class Entangled(Exception):
    """The state holds a stand-in that cannot be copied. If a loop needs that, it is dropped."""

    def __init__(self, shortcut: Droppable, why: str) -> None:
        self.shortcut, self.why = shortcut, why


class Annex(ABC):
    """What a path knows beside its values and its polytope. A state keeps what it refers to.

    It is kept in `Walker.annexes`. A stand-in says which parts it refers to in
    `Contents.mentions`, when it is frozen.
    """

    shortcut: ClassVar[Shortcut]

    @abstractmethod
    def freeze(self, mentions: list[Any]) -> Hashable: ...

    @classmethod
    @abstractmethod
    def thaw(cls, attempt: Attempt, code: Any) -> Annex: ...

    @abstractmethod
    def forget_all_but(self, mentions: list[Any]) -> None:
        """Become what `thaw` would give, in a path that is replayed without a break."""


@dataclass(slots=True)
class Contents:
    """What is found in a state while it is frozen, beside the encodings of its values."""

    has_undecided: bool = False
    """Whether it holds a draw that is not yet decided, other than a variable of the polytope."""
    objects: list[object] = field(default_factory=list)
    """Those that could change, in the order in which they were met."""
    variables: dict[int, int] = field(default_factory=dict)
    """The new number of each variable of the polytope."""
    forms: list[LinearForm] = field(default_factory=list)
    """What each carried total holds, in the order of their slots."""
    mentions: dict[Annex, list[Any]] = field(default_factory=dict)
    """The parts of each annex that the values refer to."""
    takes_urn: bool = False
    """Whether an object may put its urn in `urn`, and leave the contents out of its parts."""
    urn: HiddenUrn | None = None


class Freezable:
    """An object of ours that a state can hold: a stand-in, or a part that several share."""

    __slots__ = ()
    _has_identity: ClassVar[bool] = True
    """Whether two references to one differ from references to two that are alike."""

    def _freeze(self, contents: Contents) -> Parts:
        """States whose parts are equal are merged, so they must hold all that later uses see."""
        raise Unmergeable(f"a {real_type(self).__name__} that holds a draw")

    def _thaw(self, attempt: Attempt, fixed: Any, held: list[Any]) -> object:
        """Fill in this blank object from the parts, and return it."""
        raise NotImplementedError


class StandIn(Freezable):
    """Takes the place of a value that is not yet decided, or of which only a part is kept.

    One that makes a draw must give the walker a witness of it, by `Walker.record`.
    """

    __slots__ = ()
    _is_continuous: ClassVar[bool] = False
    """Whether it holds uniform draws, and so has no real value to fall back on."""
    _is_term: ClassVar[bool] = False
    """Whether it is a number that has a mean as it is: a `Lazy` or a `CarriedTotal` one."""
    _takes_stand_ins: ClassVar[bool] = False
    """Whether its methods are to be given other stand-ins as they are, as a real list's are."""

    def _owner(self) -> Droppable | None:
        """The use of a shortcut that made it."""
        return None

    def _give_up(self, *_: object, **__: object) -> NoReturn:
        """Start again without it. It takes any arguments, so that it can be any method."""
        raise NotImplementedError

    def _real_value(self) -> Any:
        """Decide it in full, or else give up. Only a continuous one stays as it is."""
        type(self)._give_up(self)

    def _real_type(self) -> type:
        return self.__class__

    def _contents(self) -> object:
        """The real value if that is known but for its order, for our own eyes. Else itself."""
        return self

    def _kept_items(self) -> list[Any] | None:
        """For a list: the real one in which it keeps items, if it only hands those on as they are.

        A state may then forget some of them, as it may those of the simulator's own lists.
        """
        return None

    def _given_to(self, builtin: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        """What the built-in gives with this as its first argument. NotImplemented calls it."""
        return NotImplemented

    def _is_instance(self, kinds: Any) -> bool:
        """An abstract class such as `Iterable` would go by the stand-in's own methods."""
        return issubclass(type(self)._real_type(self), kinds)

    def _before_is(self) -> None:
        """It is about to be an operand of `is`. That is harmless where it keeps an identity."""

    def _text(self) -> str:
        """What the path has learned of it, for a message. This may decide nothing."""
        return "any value"


def is_stand_in(value: object) -> bool:
    """Whether it is any object of ours, be it a generator or a guard."""
    return issubclass(kind := type(value), StandIn) or str(kind.__module__).startswith(ENGINE)


def real_type(value: Any) -> type:
    if issubclass(kind := type(value), StandIn):
        return kind._real_type(value)
    if not is_stand_in(value):
        return kind
    return next(k for k in value.__class__.__mro__ if not k.__module__.startswith(ENGINE))


def real_value(value: Any) -> Any:
    """The value with no stand-in for it, or in its tuples. A uniform draw has none, and stays."""
    if issubclass(kind := type(value), StandIn):
        return kind._real_value(value)
    if kind is tuple and not all(map(operator.is_, items := tuple(map(real_value, value)), value)):
        return items
    return value


def as_term(value: Any) -> Any:
    """The real value, unless this is a stand-in that has a mean as it is."""
    is_other = issubclass(kind := type(value), StandIn) and not kind._is_term
    return kind._real_value(value) if is_other else value


def contents_of(value: Any) -> Any:
    return kind._contents(value) if issubclass(kind := type(value), StandIn) else value


def is_data(value: object) -> bool:
    """Whether it is the simulator's own, and may hold stand-ins. Code leads to everything."""
    is_code = issubclass(
        type(value), type | types.FunctionType | types.ModuleType | types.FrameType
    )
    return not is_code and not is_stand_in(value)


def text_of(value: object) -> str:
    """A stand-in is shown by what the path has learned of it."""
    if type(value := contents_of(value)) is list:
        return f"[{', '.join(map(text_of, value))}]"
    if issubclass(kind := type(value), StandIn):
        return kind._text(value)
    return text_of(value.tolist()) if hasattr(kind, "tolist") else repr(value)
