"""Applies an event, or a user's function, to the outcomes of a law.

A law holds a list or an array as a tuple, and a dataclass as its fields. A function that was
written for what the simulator returns must get the same answer, or an error.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import is_dataclass
from functools import cached_property
from numbers import Number
from typing import Any

from exactprob.core.fields import Fields
from exactprob.core.numerals import Exact
from exactprob.core.outcomes import can_change, read_outcome, truth_of
from exactprob.errors import InputError

_Path = tuple[Any, ...]
"""The keys that lead to a part of an outcome. None stands for any position."""


def outcomes_in(chances: Mapping[Any, Exact], event: Any) -> dict[Any, Exact]:
    """The part of a law in an event: a predicate; a set, list or range; or one outcome."""
    if callable(event):
        holds = OnOutcomes(event, chances)
        return {x: p for x, p in chances.items() if truth_of(holds(x), "The event")}
    if isinstance(event, set | list | range) or (
        isinstance(event, frozenset) and event not in chances
    ):
        members = event if isinstance(event, range) else set(map(read_outcome, event))
        found = {x: p for x, p in chances.items() if x in members}
        if found or not event or isinstance(event, range):
            return found
    outcome = read_outcome(event) if can_change(event) else event
    return {read_outcome(event): chances[outcome]} if outcome in chances else {}


class OnOutcomes:
    """A function, which is given stand-ins for the tuples and the fields among these outcomes."""

    def __init__(self, function: Callable[[Any], Any], outcomes: Collection[Any]) -> None:
        self._function, self._outcomes = function, outcomes

    def __call__(self, outcome: Any) -> Any:
        return _unwatched(self._function(self.watched(outcome, ())))

    def watched(self, part: Any, path: _Path) -> Any:
        if type(part) is Fields:
            pairs = ((key, self.watched(x, (*path, key))) for key, x in part.items())
            return _WatchedFields(pairs, part._kind)
        if not isinstance(part, tuple):
            return part
        inner = (*path, None)
        items = [self.watched(x, inner) if isinstance(x, tuple | Fields) else x for x in part]
        if type(part) is not tuple:
            return tuple.__new__(type(part), items)
        watched = _WatchedTuple(items)
        watched.caller, watched.path = self, path
        return watched

    @cached_property
    def numbers_at(self) -> set[_Path]:
        return {path for outcome in self._outcomes for path in _paths_to_numbers(outcome, ())}


def _paths_to_numbers(part: Any, path: _Path) -> Iterator[_Path]:
    if isinstance(part, Number):
        yield path
    elif isinstance(part, tuple | Fields):
        for key, inner in part.items() if isinstance(part, Fields) else ((None, x) for x in part):
            yield from _paths_to_numbers(inner, (*path, key))


class _WatchedTuple(tuple[Any, ...]):
    """It may have been a list or an array, which compare in different ways."""

    caller: OnOutcomes
    path: _Path

    def __eq__(self, other: object) -> bool:
        is_entrywise = isinstance(other, Number) and self.path not in self.caller.numbers_at
        if isinstance(other, list) or is_entrywise:
            raise InputError(
                f"The function compares {self!r:.60} with {other!r:.60}, but a law holds a list or "
                "an array as a tuple, which never equals that. Write list(x) or np.array(x), or "
                "give the function as of=, where it sees what the simulator returns."
            )
        return super().__eq__(other)

    def __ne__(self, other: object) -> Any:
        return equal if (equal := self.__eq__(other)) is NotImplemented else not equal

    def __getitem__(self, place: Any) -> Any:
        part = super().__getitem__(place)
        return self.caller.watched(part, self.path) if isinstance(place, slice) else part

    __hash__ = tuple.__hash__


class _WatchedFields(Fields):
    """It equals the dataclass, the dict or the Counter that it was made from."""

    __slots__ = ()

    def __eq__(self, other: object) -> bool:
        theirs = read_outcome(other) if is_dataclass(other) or isinstance(other, dict) else other
        if isinstance(theirs, Fields) and not (self.is_dataclass or theirs.is_dataclass):
            return dict.__eq__(self, theirs)
        return super().__eq__(theirs)

    __hash__ = Fields.__hash__


def _unwatched(result: Any) -> Any:
    if type(result) is _WatchedFields:
        return Fields(((key, _unwatched(x)) for key, x in result.items()), result._kind)
    if type(result) in (_WatchedTuple, tuple, list):
        return (list if type(result) is list else tuple)(map(_unwatched, result))
    return result
