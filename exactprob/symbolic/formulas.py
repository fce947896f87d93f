"""The shapes that a formula can have: one expression, a pair, or a mapping of them."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

import sympy

from exactprob.core.numerals import short_text
from exactprob.errors import InputError
from exactprob.symbolic.balls import Expr


class FrozenMapping(Mapping[Any, Any]):
    """An immutable mapping that keeps its order."""

    def __init__(self, items: Mapping[Any, Any] | Iterable[tuple[Any, Any]] = ()) -> None:
        self._items = dict(items)

    def __getitem__(self, key: Any) -> Any:
        return self._items[key]

    def __iter__(self) -> Iterator[Any]:
        return iter(self._items)

    def __len__(self) -> int:
        return len(self._items)

    def __hash__(self) -> int:
        return hash(frozenset(self._items.items()))

    def __repr__(self) -> str:
        return repr(self._items)


def as_expression(value: Any) -> Expr:
    """A SymPy object. A float means the decimal that was written, and text is never parsed."""
    try:
        expr = sympy.sympify(value, strict=True)
    except sympy.SympifyError:
        raise InputError(f"Expected a number or a SymPy expression, not {value!r:.60}.") from None
    if isinstance(value, float) and expr.is_Float:
        return sympy.Rational(str(value))
    return expr.xreplace({f: sympy.Rational(str(f)) for f in expr.atoms(sympy.Float)})


def map_formula(function: Callable[[Expr], Expr], formula: Any) -> Any:
    """Apply a function to each expression of a formula, keeping its shape."""
    if isinstance(formula, Mapping):
        return FrozenMapping((key, function(value)) for key, value in formula.items())
    if isinstance(formula, tuple | list):
        return tuple(map(function, formula))
    return function(formula)


def parts_of(formula: Any) -> list[Expr]:
    """The expressions of a formula."""
    if isinstance(formula, Mapping):
        return list(formula.values())
    return list(formula) if isinstance(formula, tuple | list) else [formula]


def symbols_of(formula: Any) -> set[Expr]:
    return {symbol for part in parts_of(formula) for symbol in part.free_symbols}


def assignments(values: Mapping[str, Any]) -> str:
    """Such as `d=6, p=1/2`."""
    return ", ".join(
        f"{name}={value if isinstance(value, str | bool) else short_text(value)}"
        for name, value in values.items()
    )
