"""Python's operators, with the meaning of each float result noted on the side."""

import operator
from collections.abc import Callable
from numbers import Number
from typing import Any

from exactprob.engine.replay.attempt import Attempt
from exactprob.engine.shortcuts import Shortcut
from exactprob.engine.values.integers import LazyInteger
from exactprob.engine.values.stand_ins import concrete

_NARROW = {"int8", "int16", "int32", "uint8", "uint16", "uint32", "uint64", "float16", "float32"}
_SUMS = (operator.add, operator.sub)


def operators(attempt: Attempt) -> dict[str, Callable[..., Any]]:
    """Each uses the real operator, so that results and errors are Python's own."""
    track, note_addend = attempt.floats.result, attempt.note_addend

    def finish(operation: Any, a: Any, b: Any, c: Any) -> Any:
        if type(c) is float:
            # A lazy integer or a card has been settled by now, since it gave a float.
            a, b = concrete(a), concrete(b)
            if operation in _SUMS:
                note_addend(a)
                note_addend(b)
            return track(operation, a, b, c)
        if operation in _SUMS and type(c).__name__ == "float64":
            note_addend(a)
            note_addend(b)
        # A counter that meets a narrow NumPy type wraps or rounds by its whole value.
        if (
            type(c).__name__ in _NARROW
            and operation in _SUMS
            and attempt.shortcuts.allows(Shortcut.COUNTERS)
            and not {type(a), type(b)}.isdisjoint((int, float, LazyInteger))
        ):
            attempt.retry(Shortcut.COUNTERS, "a sum is of a narrow NumPy type")
        return c

    def add(a: Any, b: Any) -> Any:
        c = a + b
        return c if type(c) is int else finish(operator.add, a, b, c)

    def sub(a: Any, b: Any) -> Any:
        c = a - b
        return c if type(c) is int else finish(operator.sub, a, b, c)

    def neg(a: Any) -> Any:
        c = -a
        return track(operator.mul, a, -1, c) if type(c) is float else c

    def tracked(apply: Any, meant: Any) -> Callable[[Any, Any], Any]:
        def operate(a: Any, b: Any) -> Any:
            c = apply(a, b)
            return c if type(c) is int else finish(meant, a, b, c)

        return operate

    def guarded(apply: Any, meant: Any) -> Callable[[Any, Any], Any]:
        def operate(a: Any, b: Any) -> Any:
            c = apply(a, b)
            if type(c) is int:
                return c
            # A number added to an array in place has a use beyond the sum: the array's aliases.
            is_numeric = isinstance(b, Number) or hasattr(type(b), "dtype")
            in_place = c is a and type(a).__hash__ is None and is_numeric
            if in_place and attempt.shortcuts.allows(Shortcut.COUNTERS):
                attempt.retry(Shortcut.COUNTERS, "an array is added to in place")
            return finish(meant, a, b, c)

        return operate

    table: dict[str, Callable[..., Any]] = {"neg": neg}
    for name in ("add", "sub", "mul", "truediv", "pow"):
        plain, in_place = getattr(operator, name), getattr(operator, f"i{name}")
        table[name], table[f"i{name}"] = tracked(plain, plain), tracked(in_place, plain)
        table[f"i{name}_term"] = guarded(in_place, plain)
    return table | {"add": add, "sub": sub}
