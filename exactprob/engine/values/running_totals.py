"""A number that is kept up during a game, and that nothing looks at until the game is over.

The state holds a slot in its place. On each path it is then a linear form in the slots of the
state that the path began from, so its mean follows from linear equations.
"""

from __future__ import annotations

import functools
import math
import operator
import sys
from collections.abc import Callable
from fractions import Fraction
from typing import Any, NoReturn

from exactprob.engine.replay.attempt import Attempt
from exactprob.engine.shortcuts import Bookkeeping, Shortcut
from exactprob.engine.values.abridged import Abridged
from exactprob.engine.values.face_down import turned_over
from exactprob.engine.values.integers import LazyInteger
from exactprob.engine.values.traps import COMPARISONS
from exactprob.engine.values.volume import LinearForm

_WIDE_NUMPY = ("int64", "float64")
_LARGEST_FOR_NUMPY = 2**32


def is_countable(value: Any) -> bool:
    """Whether it is a finite number whose sums neither wrap nor round early."""
    kind = type(value)
    if kind is int or kind is Fraction:
        return True
    if kind is float:
        return math.isfinite(value)
    is_wide = kind.__module__ == "numpy" and kind.__name__ in _WIDE_NUMPY
    return is_wide and bool(abs(value) < _LARGEST_FOR_NUMPY)


def is_addend(value: Any) -> bool:
    numpy = sys.modules.get("numpy")
    is_truth = type(value) is bool or (numpy is not None and type(value) is numpy.bool_)
    return is_truth or is_countable(value)


class RunningTotal(Abridged, real=(int, float, Fraction)):
    """Stands in for a number while it is only added to others, or scaled by one."""

    __slots__ = ("_exceeds", "_form", "_kinds", "_origins")
    _why = "a running total is looked at"

    def __init__(
        self,
        attempt: Attempt,
        origins: frozenset[Bookkeeping],
        kinds: frozenset[type],
        form: LinearForm,
    ) -> None:
        """`origins` are the places that it came from. The real number has one of the `kinds`."""
        self._attempt, self._origins, self._kinds, self._form = attempt, origins, kinds, form
        self._exceeds: Callable[[Any], bool] | None = None
        """For a length: says whether it is sure to be above a number."""

    @classmethod
    def _of(cls, attempt: Attempt, origin: Bookkeeping, number: Any) -> RunningTotal:
        attempt.shortcuts.note_stand_in(origin)
        attempt.note_addend(number)
        form = LinearForm({}, attempt.number(number))
        return cls(attempt, frozenset([origin]), frozenset([type(number)]), form)

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        if len(self._kinds) > 1:
            self._give_up()
        return next(iter(self._kinds))

    def _give_up(self) -> NoReturn:
        self._attempt.retry(min(self._origins), self._why)

    _before_is = _give_up

    def _is_whole(self) -> bool:
        return all(kind is int or kind.__name__ == "int64" for kind in self._kinds)

    def _plain(self, other: Any) -> Any:
        """The other operand, as a real number."""
        if type(other) is LazyInteger:
            # Real runs are steered by a replay with real totals, where this would not branch.
            origins = (other.polytope.origins[variable][0] for variable in other.form.terms)
            self._attempt.retry(next(origins, Shortcut.LAZY_INTEGERS), "it is added to a total")
        if type(other) is RunningTotal:
            other._give_up()
        if not is_addend(other := turned_over(other)):
            self._give_up()
        return other

    def _result(self, operation: Any, other: Any, form: LinearForm) -> RunningTotal:
        is_total = type(other) is RunningTotal
        kinds = other._kinds if is_total else frozenset([type(other)])
        origins = self._origins | other._origins if is_total else self._origins
        if (found := _kinds_of(operation, self._kinds, kinds)) is None:
            self._give_up()
        return RunningTotal(self._attempt, origins, found, form)

    def _plus(self, other: Any, sign: int) -> RunningTotal:
        if type(other) is RunningTotal:
            return self._result(operator.add, other, self._form.plus(other._form, sign))
        other = self._plain(other)
        amount = LinearForm({}, self._attempt.number(other))
        total = self._result(operator.add, other, self._form.plus(amount, sign))
        if not total._is_whole():
            self._attempt.note_addend(other)
        return total

    def __add__(self, other: Any) -> RunningTotal:
        return self._plus(other, 1)

    def __sub__(self, other: Any) -> RunningTotal:
        return self._plus(other, -1)

    def __rsub__(self, other: Any) -> RunningTotal:
        return -self._plus(other, -1)

    def __neg__(self) -> RunningTotal:
        return self * -1

    def __mul__(self, other: Any) -> RunningTotal:
        other = self._plain(other)
        return self._result(operator.mul, other, self._form.times(self._factor(other)))

    def __truediv__(self, other: Any) -> RunningTotal:
        other = self._plain(other)
        return self._result(operator.truediv, other, self._form.times(1 / self._factor(other)))

    def _factor(self, other: Any) -> Any:
        """A real total could overflow or underflow beyond these, and 0 cannot divide."""
        if not 1 / _LARGEST_FOR_NUMPY < abs(other) < _LARGEST_FOR_NUMPY:
            self._give_up()
        return self._attempt.number(other)

    def __bool__(self) -> bool:
        return bool(operator.ne(self, 0))

    def __copy__(self, *_: Any) -> RunningTotal:
        return self

    __radd__, __rmul__, __deepcopy__ = __add__, __mul__, __copy__


@functools.cache
def _kinds_of(operation: Any, lefts: frozenset[type], rights: frozenset[type]) -> Any:
    """The types that Python's own operator gives, or None unless all can be counted."""
    try:
        results = [operation(left(1), right(1)) for left in lefts for right in rights]
    except TypeError:
        return None
    return frozenset(map(type, results)) if all(map(is_countable, results)) else None


def _comparison(test: Callable[[int, int], bool]) -> Callable[[RunningTotal, Any], bool]:
    def compare(self: RunningTotal, other: Any) -> bool:
        if self._exceeds is None or type(other) is not int or not self._exceeds(other):
            self._give_up()
        return test(1, 0)

    return compare


for _name in COMPARISONS:
    setattr(RunningTotal, f"__{_name}__", _comparison(getattr(operator, _name)))
