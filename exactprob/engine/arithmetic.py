"""Python's operators, with the meaning of each float result noted on the side."""

import operator
from collections.abc import Callable
from numbers import Number
from typing import Any

from exactprob.engine.context import COUNTERS, Context


def operators(context: Context) -> dict[str, Callable[..., Any]]:
    """Each uses the real operator, so that results and errors are Python's own."""
    track = context.floats.result

    def add(a: Any, b: Any) -> Any:
        c = a + b
        return track(operator.add, a, b, c) if type(c) is float else c

    def sub(a: Any, b: Any) -> Any:
        c = a - b
        return track(operator.sub, a, b, c) if type(c) is float else c

    def neg(a: Any) -> Any:
        c = -a
        return track(operator.mul, a, -1, c) if type(c) is float else c

    def tracked(apply: Any, meant: Any) -> Callable[[Any, Any], Any]:
        def operate(a: Any, b: Any) -> Any:
            c = apply(a, b)
            return track(meant, a, b, c) if type(c) is float else c

        return operate

    def guarded(apply: Any, meant: Any) -> Callable[[Any, Any], Any]:
        def operate(a: Any, b: Any) -> Any:
            c = apply(a, b)
            if type(c) is float:
                return track(meant, a, b, c)
            # A number added to an array in place has a use beyond the sum: the array's aliases.
            in_place = c is a and type(a).__hash__ is None and isinstance(b, Number)
            if in_place and COUNTERS not in context.dropped:
                context.retry(COUNTERS)
            return c

        return operate

    table: dict[str, Callable[..., Any]] = {"neg": neg}
    for name in ("add", "sub", "mul", "truediv", "pow"):
        plain, in_place = getattr(operator, name), getattr(operator, f"i{name}")
        table[name], table[f"i{name}"] = tracked(plain, plain), tracked(in_place, plain)
        table[f"i{name}_term"] = guarded(in_place, plain)
    return table | {"add": add, "sub": sub}
