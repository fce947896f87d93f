"""The values of the parameters at which a simulator's mean is worked out."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator, Mapping
from fractions import Fraction
from typing import Any

from exactprob.conjecture.fitting import CHECKS, Point
from exactprob.core.numerals import exact_number
from exactprob.errors import InputError

_MAX_VALUES = 200
_MAX_POINTS = 400
_EXAMPLE = "such as over={'d': range(2, 21)}"
# The next few values catch a pattern that held by chance, and the far ones a change of rule.
_NEXT_VALUES = 5
_MULTIPLES = (2, 5, 20, 100)


class Grid:
    """The points that `over` names, each with the arguments that the simulator gets there."""

    def __init__(self, over: Mapping[str, Any]) -> None:
        if not isinstance(over, Mapping) or len(over) not in (1, 2):
            raise InputError(
                f"over needs one parameter or two, {_EXAMPLE}. Fix the others with partial."
            )
        for name in over:
            if not (isinstance(name, str) and name.isidentifier()):
                raise InputError(f"over needs a parameter's name, {_EXAMPLE}, not {name!r}.")
        self.names = tuple(over)
        first, *second = over.values()
        self._first = _axis(self.names[0], first)
        self._second = [x if callable(x) else _axis(self.names[1], x) for x in second]
        self.arguments = dict(item for x in self._first.items() for item in self._line(*x))
        widths = [len({point[i] for point in self.arguments}) for i in range(len(over))]
        if len(over) == 1 and not CHECKS < len(self._first) <= _MAX_VALUES:
            raise InputError(
                f"Give {self.names[0]} from {CHECKS + 1} to {_MAX_VALUES} different values: "
                f"{CHECKS} are kept to check the formula. About twenty are usually enough."
            )
        if len(over) == 2 and (min(widths) < 3 or len(self.arguments) > _MAX_POINTS):
            raise InputError(
                f"Give each parameter at least 3 values, and {_MAX_POINTS} pairs at most. "
                "About seven values of each are usually enough."
            )

    def beyond(self) -> Iterator[tuple[Point, dict[str, Any]]]:
        """Points outside the grid, the nearest first. Only whole-number parameters go on."""
        if len(self.names) == 1:
            yield from (((x,), {self.names[0]: x}) for x in _further(list(self._first), near=True))
            return
        (second,) = self._second
        if callable(second):
            for x in _further(list(self._first)):
                line = list(self._line(x, x))
                yield from line[len(line) // 2 :][:1]
            return
        axes = [self._first, second]
        middles = [list(axis.items())[len(axis) // 2] for axis in axes]
        further = [[(x, x) for x in _further(list(axis))] for axis in axes]
        orders = {(a > b) - (a < b) for a, b in self.arguments}
        for far in itertools.zip_longest(*further):
            for (a, first), (b, other) in (
                (far[0] or middles[0], middles[1]),
                (middles[0], far[1] or middles[1]),
                (far[0] or middles[0], far[1] or middles[1]),
            ):
                # A grid on one side of the diagonal says nothing of the other side.
                is_alike = (a > b) - (a < b) in orders or not all(far)
                if is_alike and (a, b) not in self.arguments:
                    yield (a, b), dict(zip(self.names, (first, other), strict=True))

    def _line(self, x: Any, argument: Any) -> Iterator[tuple[Point, dict[str, Any]]]:
        if not self._second:
            yield (x,), {self.names[0]: argument}
            return
        (second,) = self._second
        axis = _axis(self.names[1], second(argument)) if callable(second) else second
        for y, other in axis.items():
            yield (x, y), dict(zip(self.names, (argument, other), strict=True))


def _axis(name: str, given: Any) -> dict[Any, Any]:
    """A parameter's arguments, by their exact values in increasing order."""
    if not isinstance(given, Iterable) or isinstance(given, str):
        raise InputError(f"over needs the values of {name}, {_EXAMPLE}, not {given!r:.60}.")
    arguments = {}
    for argument in itertools.islice(given, _MAX_POINTS + 1):
        point = exact_number(argument, name)
        if not isinstance(point, Fraction):
            raise InputError(f"{name} is {argument}, but its values must be rational.")
        arguments[point.numerator if point.denominator == 1 else point] = argument
    return dict(sorted(arguments.items()))


def _further(values: list[Any], *, near: bool = False) -> list[int]:
    """Whole numbers after these, in step with the last two."""
    if len(values) < 2 or not all(isinstance(x, int) for x in values):
        return []
    last, stride = values[-1], values[-1] - values[-2]
    span = max(abs(last) // stride, len(values))
    steps = [*range(1, _NEXT_VALUES + 1)] if near else []
    steps += [span * (multiple - 1) + place for place, multiple in enumerate(_MULTIPLES)]
    return [last + stride * step for step in dict.fromkeys(steps)]
