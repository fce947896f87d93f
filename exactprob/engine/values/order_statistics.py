"""Sorting uniform draws that are exchangeable, in one order instead of all n! of them."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from itertools import chain
from types import GeneratorType
from typing import Any

from exactprob.engine.shortcuts import Shortcut
from exactprob.engine.signals import shortcut_here
from exactprob.engine.values.uniform import LazyUniform

_FEWEST = 3
"""Two draws have only two orders."""


def presorted(items: Any) -> Any:
    """What may take the place of `items` in `sorted`, `min` or `max` with no key.

    Draws that are exchangeable give way to their order statistics, so that comparing them does not
    branch. An iterator is read ahead only while it gives draws, whose comparisons run no code.
    """
    if type(items) is GeneratorType or type(items) is map:
        items = _read_ahead(items)
    if type(items) not in (list, tuple) or len(items) < _FEWEST:
        return items
    if LazyUniform not in map(type, items) or not all(map(_is_ordered, items)):
        return items
    result = list(items)
    for places in _exchangeable(result):
        for place, draw in zip(places, _in_order([result[i] for i in places]), strict=True):
            result[place] = draw
    return result


def presorting(sort: Any) -> Callable[..., None]:
    """The same for a list's own `sort`."""

    def call(*args: Any, **options: Any) -> None:
        items = sort.__self__
        if not args and "key" not in options and (new := presorted(items)) is not items:
            items[:] = new
        sort(*args, **options)

    return call


def _read_ahead(items: Iterator[Any]) -> Any:
    draws = []
    for item in items:
        draws.append(item)
        if type(item) is not LazyUniform:
            return chain(draws, items)
    return draws


def _is_ordered(item: Any) -> bool:
    """With NaN or an object among them, the result could depend on where each item stands."""
    return type(item) in (LazyUniform, int) or (type(item) is float and item == item)


def can_wait(draws: list[Any], item: Any) -> bool:
    """Whether a running `min` or `max` should keep this item too, and compare them all at last."""
    if type(item) is not LazyUniform or not draws:
        return False
    return (kind := _kind(item)) is not None and kind == _kind(draws[0])


def _kind(item: Any) -> object:
    """Equal for draws that are one function of variables which the path knows alike, or None."""
    if type(item) is not LazyUniform or not item.is_one_draw():
        return None
    ((variable, factor),) = item.form.terms.items()
    known = item.polytope.likeness(variable)
    return None if known is None else (known, factor, item.form.constant, item.is_numpy)


def _exchangeable(items: list[Any]) -> list[list[int]]:
    """The places of each group of one kind."""
    groups: dict[object, list[int]] = {}
    for place, kind in enumerate(map(_kind, items)):
        if kind is not None:
            groups.setdefault(kind, []).append(place)
    return [places for places in groups.values() if len(places) >= _FEWEST]


def _in_order(draws: list[LazyUniform]) -> list[LazyUniform]:
    """Their order statistics, or the draws as they are where the shortcut does not apply."""
    first, variables = draws[0], [min(draw.form.terms) for draw in draws]
    polytope, attempt = first.polytope, first.polytope.attempt
    here = shortcut_here(attempt.shortcuts, Shortcut.ORDER_STATISTICS)
    if here is None or attempt.walker.sees_identity or len(set(variables)) < len(variables):
        return draws
    if (rising := polytope.sort(variables, here)) is None:
        return draws
    attempt.shortcuts.note_stand_in(here)
    factor, reach = first.form.terms[variables[0]], max(draw.reach for draw in draws)
    forms = [form.times(factor).shifted(first.form.constant) for form in rising]
    ordered = [LazyUniform(polytope, form, None, reach, first.is_numpy) for form in forms]
    return ordered if factor > 0 else ordered[::-1]
