"""Calls a user's function on the outcomes of a law.

A law holds a list or an array as a tuple, and a dataclass as its fields. A function that was
written for what the simulator returns must get the same answer, or an error.
"""

from __future__ import annotations

import dis
import math
import warnings
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import fields, is_dataclass
from functools import cached_property
from numbers import Number
from typing import Any

from exactprob.core.fields import Fields
from exactprob.core.outcomes import PLAIN, read_outcome
from exactprob.core.reachable import Reachable
from exactprob.errors import InputError
from exactprob.source.bytecode import nested_codes

_OF_CLASSES = frozenset({"isinstance", "type", "__class__"})
_WORDS_OF_STEPS = {"MATCH_CLASS": "type", "UNARY_INVERT": "~"}
_Path = tuple[Any, ...]
"""The keys that lead to a part of an outcome. None stands for any position."""


class OnOutcomes:
    """A function, which is given stand-ins for the tuples and the fields among these outcomes."""

    def __init__(self, function: Callable[[Any], Any], outcomes: Collection[Any]) -> None:
        self._function, self._outcomes = function, outcomes
        self.has_operator = False
        """Whether a tuple met one in this call. An array would apply it to each entry."""
        self._has_loose_keys = False

    def __call__(self, outcome: Any) -> Any:
        self.has_operator = self._has_loose_keys = False
        result = _unwatched(self._function(self.watched(outcome, ())))
        is_inverted = type(result) is int and result in (-1, -2) and "~" in self._words
        if is_inverted and any(type(x) is bool for _, x in _parts(outcome, ())):
            raise _not_kept("~ of a truth value that was NumPy's")
        if self.has_operator:
            self._require_the_same(result, _as_arrays, outcome, "are NumPy arrays")
        if self._has_loose_keys:
            self._require_the_same(
                result, self._turned, outcome, "have their keys in another order"
            )
        return result

    def _require_the_same(
        self, result: Any, change: Callable[[Any], Any], outcome: Any, how: str
    ) -> None:
        """An array's `x == (6, 6)` is no answer of the tuple's kind, and so no rival to it."""
        try:
            with warnings.catch_warnings(action="ignore"):
                theirs = read_outcome(_unwatched(self._function(change(outcome))))
        except Exception:  # Then it was not written for that form.
            return
        ours = read_outcome(result)
        is_near = type(ours) is type(theirs) is float and math.isclose(ours, theirs)
        if isinstance(ours, tuple) is isinstance(theirs, tuple) and ours != theirs and not is_near:
            raise InputError(
                f"For {outcome!r:.60} the function gives {ours!r:.40}, but {theirs!r:.40} if the "
                f"outcomes {how}, and a law does not keep that. Give the function as of=, where it "
                "sees what the simulator returns; or write tuple(x), np.array(x) or sorted(x)."
            )

    def _turned(self, part: Any, path: _Path = ()) -> Any:
        if type(part) is Fields:
            pairs = [(key, self._turned(x, (*path, key))) for key, x in part.items()]
            return _WatchedFields(pairs[::-1] if self._is_loose(part, path) else pairs, part._kind)
        return tuple(self._turned(x, (*path, None)) for x in part) if type(part) is tuple else part

    def _is_loose(self, part: Fields, path: _Path) -> bool:
        """Whether its keys came in the order of the draws. Equal dicts are one outcome."""
        return part._kind == "Counter" or (not part._kind and len(self._key_orders[path]) > 1)

    @cached_property
    def _key_orders(self) -> Mapping[_Path, set[tuple[Any, ...]]]:
        orders = defaultdict(set)
        for path, part in (x for outcome in self._outcomes for x in _parts(outcome, ())):
            if isinstance(part, Fields):
                orders[path].add(tuple(part))
        return orders

    @cached_property
    def _words(self) -> set[str]:
        """The names in its code, and in its helpers'. Two kinds of step count as words."""
        found = (x for x in Reachable(self._function).functions if x.__name__[:2] != "__")
        codes = [code for function in found for code in nested_codes(function.__code__)]
        steps = {step.opname for code in codes for step in dis.get_instructions(code)}
        names = {name for code in codes for name in code.co_names}
        return names | {word for step, word in _WORDS_OF_STEPS.items() if step in steps}

    def _require_kept(self, part: Any) -> None:
        """A dataclass that can change is held as its fields, and equal ones are one outcome."""
        if type(part) is Fields:
            if part.is_dataclass and not self._words.isdisjoint(_OF_CLASSES):
                raise _not_kept(f"the class of {part!r:.60}")
        elif is_dataclass(part):
            for name in (x.name for x in fields(part) if not x.compare and x.name in self._words):
                raise _not_kept(f"the field {name}, by which its dataclass does not compare")

    def watched(self, part: Any, path: _Path) -> Any:
        self._require_kept(part)
        if type(part) is Fields:
            self._has_loose_keys |= self._is_loose(part, path)
            pairs = ((key, self.watched(x, (*path, key))) for key, x in part.items())
            return _WatchedFields(pairs, part._kind)
        if not isinstance(part, tuple):
            return part
        inner = (*path, None)
        items = [x if type(x) in PLAIN else self.watched(x, inner) for x in part]
        if type(part) is not tuple:
            return tuple.__new__(type(part), items)
        watched = _WatchedTuple(items)
        watched.caller, watched.path = self, path
        return watched

    @cached_property
    def numbers_at(self) -> set[_Path]:
        parts = (x for outcome in self._outcomes for x in _parts(outcome, ()))
        return {path for path, part in parts if isinstance(part, Number)}


def _not_kept(what: str) -> InputError:
    return InputError(
        f"The function may ask for {what}, which a law does not keep. Give the function as of=, "
        "where it sees what the simulator returns."
    )


def _parts(part: Any, path: _Path) -> Iterator[tuple[_Path, Any]]:
    yield path, part
    if isinstance(part, tuple | Fields):
        for key, inner in part.items() if isinstance(part, Fields) else ((None, x) for x in part):
            yield from _parts(inner, (*path, key))


def _as_arrays(part: Any) -> Any:
    """With an array for each tuple of numbers, or of rows of them."""
    import numpy as np

    if type(part) is Fields:
        return _WatchedFields(((key, _as_arrays(x)) for key, x in part.items()), part._kind)
    if not isinstance(part, tuple):
        return part
    with suppress(ValueError):
        is_even = (array := np.array(part)).dtype.kind in "biuf" or set(map(type, part)) == {str}
        if is_even and type(part) is tuple:
            return array
    return tuple.__new__(type(part), map(_as_arrays, part))


def _noting(name: str) -> Callable[[_WatchedTuple, Any], Any]:
    def method(own: _WatchedTuple, other: Any) -> Any:
        own.caller.has_operator = True
        return getattr(tuple, name)(own, other)

    return method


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
        self.caller.has_operator = True
        return super().__eq__(other)

    def __ne__(self, other: object) -> Any:
        return equal if (equal := self.__eq__(other)) is NotImplemented else not equal

    def __getitem__(self, place: Any) -> Any:
        part = super().__getitem__(place)
        return self.caller.watched(part, self.path) if isinstance(place, slice) else part

    __hash__ = tuple.__hash__
    __lt__, __le__, __gt__, __ge__ = map(_noting, ("__lt__", "__le__", "__gt__", "__ge__"))
    __add__, __mul__, __rmul__ = map(_noting, ("__add__", "__mul__", "__rmul__"))


class _WatchedFields(Fields):
    """It equals the dataclass, the dict or the Counter that it was made from."""

    __slots__ = ()

    def __eq__(self, other: object) -> bool:
        theirs = read_outcome(other) if is_dataclass(other) or isinstance(other, dict) else other
        if isinstance(theirs, Fields) and not (self.is_dataclass or theirs.is_dataclass):
            return dict.__eq__(self, theirs)
        return super().__eq__(theirs)

    def __getattr__(self, name: str) -> Any:
        if name[0] != "_" and name not in self:
            raise AttributeError(str(_not_kept(f"the attribute {name} of {self!r:.60}")))
        return super().__getattr__(name)

    def __bool__(self) -> bool:
        if self.is_dataclass:
            raise _not_kept(f"the truth of {self!r:.60}")
        return len(self) > 0

    def __str__(self) -> str:
        if self.is_dataclass:
            raise _not_kept(f"the text of {self!r:.60}")
        return repr(self)

    __hash__ = Fields.__hash__


def _unwatched(result: Any) -> Any:
    if type(result) is _WatchedFields:
        return Fields(((key, _unwatched(x)) for key, x in result.items()), result._kind)
    if type(result) in (_WatchedTuple, tuple, list):
        return (list if type(result) is list else tuple)(map(_unwatched, result))
    return result
