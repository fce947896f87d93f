"""A draw with no upper end, of which a path knows only that it is at least so much."""

from __future__ import annotations

import operator
from collections.abc import Callable
from fractions import Fraction
from typing import Any, NoReturn

from exactprob.engine.replay.attempt import Attempt
from exactprob.engine.shortcuts import LocalKey, LocalShortcut
from exactprob.engine.values.traps import COMPARISONS, set_fields, trap_uses_of


class Tail:
    """Stands in for an int of `least` or more. It can be added to, and compared with what is less.

    Nothing is ever learned of it, so paths merge without regard to which draw it came from. The
    column of its shortcut is the level of the draw's horizon, and column 0 stands for all levels.
    """

    __slots__ = ("attempt", "key", "least")
    __array_ufunc__ = None
    attempt: Attempt
    key: LocalKey
    least: int

    def __init__(self, attempt: Attempt, key: LocalKey, least: int) -> None:
        set_fields(self, attempt=attempt, key=key, least=least)

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return int

    def __add__(self, other: Any) -> Tail:
        if type(other) not in (int, bool, Tail):
            self._use()
        added = other.least if type(other) is Tail else other
        return Tail(self.attempt, self.key, self.least + added)

    __radd__ = __add__

    def __sub__(self, other: Any) -> Tail:
        return self + -other if type(other) in (int, bool) else self._use()

    def __bool__(self) -> bool:
        return self._compare(operator.ne, 0)

    def _compare(self, test: Callable[[Any, Any], Any], other: Any) -> Any:
        kind = type(other)
        is_numpy = kind.__module__ == "numpy" and kind.__name__ in ("int64", "float64")
        if not (is_numpy or kind in (int, bool, float, Fraction)):
            self._use()
        if not other < self.least:
            self.attempt.retry(LocalShortcut.from_key(self.key), "a number lay beyond its horizon")
        return test(self.least, other)

    def _use(self, *_: Any, **__: Any) -> NoReturn:
        shortcut = LocalShortcut.from_key(self.key)._replace(column=0)
        self.attempt.retry(shortcut, "the draw is used for more than comparisons with numbers")


def _comparing(test: Callable[[Any, Any], Any]) -> Callable[[Tail, Any], Any]:
    return lambda self, other: self._compare(test, other)


for _name in COMPARISONS:
    setattr(Tail, f"__{_name}__", _comparing(getattr(operator, _name)))
trap_uses_of(int, Tail, Tail._use)
