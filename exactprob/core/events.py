"""The part of a law that lies in an event."""

from __future__ import annotations

from collections.abc import Hashable, KeysView, Mapping
from fractions import Fraction
from numbers import Number
from typing import Any

from exactprob.core.calling.on_outcomes import OnOutcomes
from exactprob.core.calling.undrawn import drawing_nothing
from exactprob.core.fields import Fields
from exactprob.core.numerals import Exact
from exactprob.core.outcomes import read_outcome, truth_of
from exactprob.errors import InputError


def outcomes_in(chances: Mapping[Any, Exact], event: Any) -> dict[Any, Exact]:
    """The part of a law in an event: a predicate; a set, list or range; or one outcome."""
    if callable(event):
        holds = OnOutcomes(event, chances)
        with drawing_nothing(event):
            return {x: p for x, p in chances.items() if truth_of(holds(x), "The event")}
    if isinstance(event, range):
        return {x: p for x, p in chances.items() if x in event}
    is_several = isinstance(event, set | list | KeysView) or (
        isinstance(event, frozenset) and event not in chances
    )
    members = [read_outcome(x) for x in event] if is_several else []
    whole = [read_outcome(event)] if not isinstance(event, KeysView) else []
    if found := _matching(chances, members) or _matching(chances, whole):
        return found
    forms, is_meant = set(map(_form, chances)), bool(members) if is_several else event is not None
    is_unlike = is_meant and forms.isdisjoint(map(_form, members + whole))
    if chances and (is_unlike or _holds_outcomes(event, chances)):
        raise InputError(
            f"The event {event!r:.60} is unlike every outcome, such as {next(iter(chances))!r:.60}."
            " Give one outcome, a list of outcomes, or a function of the outcome."
        )
    return {}


def _holds_outcomes(event: Any, chances: Mapping[Any, Exact]) -> bool:
    """Whether it is a tuple of pairs or the like, each of which is an outcome."""
    parts = read_outcome(event) if type(event) is tuple else ()
    return bool(parts) and all(type(x) is tuple and x and x in chances for x in parts)


def _matching(chances: Mapping[Any, Exact], wanted: list[Any]) -> dict[Any, Exact]:
    """A float is one outcome with the fraction that rounds to it."""
    listed = {x for x in wanted if isinstance(x, Hashable)}
    floats = {x for x in listed if isinstance(x, float)}
    rounded = {float(x) for x in listed if isinstance(x, Fraction)}
    if not (floats or rounded) and len(listed) < 2:
        return {x: chances[x] for x in listed if x in chances}
    return {
        x: p
        for x, p in chances.items()
        if x in listed
        or (isinstance(x, float) and x in rounded)
        or (isinstance(x, Fraction) and bool(floats) and float(x) in floats)
    }


def _form(outcome: Any) -> type:
    return next((x for x in (Number, str, tuple, Fields) if isinstance(outcome, x)), type(outcome))
