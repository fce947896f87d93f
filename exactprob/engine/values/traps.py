"""For stand-ins that must hear of every use that Python can make of them."""

from collections.abc import Callable
from typing import Any

ARITHMETIC = (
    *("add", "sub", "mul", "matmul", "truediv", "floordiv", "mod", "divmod", "pow"),
    *("lshift", "rshift", "and", "or", "xor"),
)
COMPARISONS = ("lt", "le", "eq", "ne", "gt", "ge")
_OTHERS = (
    *("neg", "pos", "abs", "invert", "bool", "int", "float", "complex", "index", "hash"),
    *("round", "floor", "ceil", "trunc", "repr", "str", "format", "bytes", "call"),
    *("len", "iter", "next", "reversed", "contains", "getitem", "setitem", "delitem"),
    *("enter", "exit", "getattr", "setattr", "delattr", "reduce_ex"),
)


def trap_every_use(cls: type, trap: Callable[..., Any], but: tuple[str, ...] = ()) -> None:
    """Give the class `trap` as each special method that it does not define itself."""
    reflected = (f"r{name}" for name in ARITHMETIC)
    for name in (*ARITHMETIC, *reflected, *COMPARISONS, *_OTHERS):
        if vars(cls).get(f"__{name}__") is None and name not in but:
            setattr(cls, f"__{name}__", trap)


def set_fields(stand_in: Any, **fields: Any) -> None:
    """Past its trap for setting attributes."""
    for name, value in fields.items():
        object.__setattr__(stand_in, name, value)
