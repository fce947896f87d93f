"""Sets whose order has been forgotten.

Two equal sets may iterate in different orders, and no copy is sure to keep a set's order. States
are merged by their sets' members alone, and the sets come back as these stand-ins, which notice
any attempt to see an order. They are not subclasses of `set`, so C code cannot look inside.
"""

from __future__ import annotations

import dis
import sys
from collections.abc import Callable, Set
from typing import Any, NoReturn

from exactprob.engine.replay.attempt import Attempt
from exactprob.engine.shortcuts import Shortcut

_BINARY_OP = dis.opmap["BINARY_OP"]
_FIRST_IN_PLACE = 13
_ORDER_SEEN = "the code could see the order of a set"


class Unordered:
    """Stands in for a set whose order is forgotten, and starts again if code looks for one."""

    __slots__ = ("attempt", "members")

    def __init__(self, attempt: Attempt, members: Any) -> None:
        self.attempt, self.members = attempt, members

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return type(self.members)

    def __len__(self) -> int:
        return len(self.members)

    def __contains__(self, item: object) -> bool:
        return item in self.members

    def __hash__(self) -> int:
        return hash(self.members)

    def __iter__(self) -> Any:
        return iter(self._in_sight())

    def __repr__(self) -> str:
        return repr(self._in_sight())

    def __reduce_ex__(self, protocol: Any) -> NoReturn:
        self.attempt.retry(Shortcut.UNORDERED_SETS, _ORDER_SEEN)

    def __deepcopy__(self, memo: object) -> Unordered:
        return self.__copy__()

    def __copy__(self) -> Unordered:
        return Unordered(self.attempt, self.members.copy())

    def _in_sight(self) -> Any:
        if len(self.members) > 1 or type(self.members) is set:
            self.attempt.retry(Shortcut.UNORDERED_SETS, _ORDER_SEEN)
        return self.members

    def __getattr__(self, name: str) -> Any:
        method = getattr(self.members, name)
        if name == "pop":
            self._in_sight()
        if name in {"add", "discard", "remove"}:
            return UnorderedMethod(self, name, method)
        return UnorderedMethod(
            self, name, lambda *others: self._wrap(method(*map(members_of, others)))
        )

    def _wrap(self, result: Any) -> Any:
        if result is self.members:
            return self
        return Unordered(self.attempt, result) if type(result) in (set, frozenset) else result


class UnorderedMethod:
    """A bound method of such a set, in a form that a snapshot can encode."""

    __slots__ = ("__name__", "__self__", "call")

    def __init__(self, owner: Unordered, name: str, call: Callable[..., Any]) -> None:
        self.__self__, self.__name__, self.call = owner, name, call

    def __call__(self, *arguments: Any) -> Any:
        return self.call(*arguments)


def members_of(value: Any) -> Any:
    return value.members if type(value) is Unordered else value


def _operator(name: str) -> Callable[..., Any]:
    def apply(self: Unordered, other: Any) -> Any:
        if type(members_of(other)) not in (set, frozenset):
            if name not in ("eq", "ne") or isinstance(other, Set):
                self.attempt.retry(Shortcut.UNORDERED_SETS, _ORDER_SEEN)
            return NotImplemented
        if name[0] == "r" and type(other) is set and not is_plain_operator():
            self.attempt.retry(Shortcut.UNORDERED_SETS, _ORDER_SEEN)
        method = getattr(self.members, f"__{name}__", None)
        return NotImplemented if method is None else self._wrap(method(members_of(other)))

    return apply


def is_plain_operator() -> bool:
    """Python also tries a reflected method for `other |= self`, which should change `other`."""
    frame = sys._getframe(2)
    operation, argument = frame.f_code.co_code[frame.f_lasti : frame.f_lasti + 2]
    return operation == _BINARY_OP and argument < _FIRST_IN_PLACE


_ALGEBRA = [prefix + name for prefix in ("", "r", "i") for name in ("or", "and", "sub", "xor")]
for _name in ["eq", "ne", "lt", "le", "gt", "ge", *_ALGEBRA]:
    setattr(Unordered, f"__{_name}__", _operator(_name))
