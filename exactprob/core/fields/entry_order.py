"""The order in which a vector takes the parts of an outcome."""

from __future__ import annotations

import dataclasses
import re
from collections.abc import Callable, Mapping, Sequence
from itertools import chain
from numbers import Integral
from typing import Any, NamedTuple

from exactprob.core.fields import (
    Fields,
    ShapeError,
    by_labels,
    field_of,
    getter_of,
    names_in,
)


class EntryOrder(NamedTuple):
    """Where each entry of a vector of means is found in an outcome."""

    shape: tuple[int, ...]
    keys: tuple[Any, ...] | None = None
    """The keys of the answer, if it is a mapping."""

    def entries(self, outcome: Any) -> list[Any]:
        names = names_in(outcome := by_labels(outcome))
        if names is not None and self._goes_by_name(outcome, names):
            return [field_of(outcome, key) for key in self.keys or ()]
        if names is not None and not isinstance(outcome, tuple):
            is_mapping = isinstance(outcome, Mapping)
            outcome = [outcome[name] if is_mapping else getattr(outcome, name) for name in names]
        items = outcome.tolist() if hasattr(type(outcome), "tolist") else outcome
        if (numbers := self._numbers) and issubclass(type(items), list | tuple):
            if min(numbers) >= 0 and max(numbers) < len(items):
                return [items[number] for number in numbers]
            if numbers != sorted(numbers) and len(numbers) == len(items):
                raise ShapeError(
                    "the keys of exact are numbers that are neither its indices nor in rising "
                    f"order. Number them from 0 to {len(items) - 1}."
                )
        return self._flat(items, self.shape)

    def columns(self, outcomes: Sequence[Any]) -> list[list[Any]] | None:
        """Each entry of many outcomes, if they are all of one form. Otherwise None."""
        if (getters := self.getters(outcomes)) is None:
            return None
        try:
            return [list(map(getter, outcomes)) for getter in getters]
        except (ShapeError, LookupError, AttributeError):
            return None

    def getters(self, outcomes: Sequence[Any]) -> list[Callable[[Any], Any]] | None:
        """`entries` is asked once, of a model of the outcomes whose every part is its own key."""
        if (model := _model_of(outcomes)) is None:
            return None
        try:
            return [getter_of(type(outcomes[0]), part.key) for part in self.entries(model)]
        except (ShapeError, AttributeError):
            return None

    def fits(self, shape: tuple[int, ...]) -> bool:
        """Whether an array of this shape holds just the entries, in their order."""
        return shape == self.shape and self._numbers == sorted(self._numbers)

    @property
    def _numbers(self) -> list[int]:
        """The keys, if all are whole numbers, perhaps as the text that JSON makes of them."""
        keys = self.keys or ()
        is_whole = (isinstance(key, Integral) or str(key).isdecimal() for key in keys)
        return [int(key) for key in keys] if all(is_whole) else []

    def _goes_by_name(self, outcome: Any, names: list[Any]) -> bool:
        is_dict = isinstance(outcome, Mapping) and not getattr(outcome, "is_dataclass", False)
        if self.keys is None and is_dict:
            raise ShapeError(
                "its entries have names. Return a tuple, or give means as a mapping with those "
                "names."
            )
        if self.keys is None or is_dict:
            return is_dict
        if all(key in names for key in self.keys):
            return True
        # Labels that are no names of the outcome's go in order, unless one would then be misplaced.
        own, keys = (
            [re.sub(r"[\W_]", "", str(x)).casefold() for x in some] for some in (names, self.keys)
        )
        return any(key in own and own[i : i + 1] != [key] for i, key in enumerate(keys))

    def _flat(self, outcome: Any, shape: tuple[int, ...]) -> list[Any]:
        items = outcome.tolist() if hasattr(type(outcome), "tolist") else outcome
        if not issubclass(type(items), list | tuple) or len(items) != shape[0]:
            size = " by ".join(map(str, self.shape))
            raise ShapeError(f"exact has {size} entries. Return a tuple of as many.")
        if len(shape) == 1:
            return list(items)
        return [entry for item in items for entry in self._flat(item, shape[1:])]


@dataclasses.dataclass
class _PartAt:
    key: Any


def _model_of(outcomes: Sequence[Any]) -> Any:
    first = outcomes[0]
    if set(map(type, outcomes)) != {kind := type(first)}:
        return None
    if kind is dict:  # Its entries go by name, so a row that lacks one is noticed.
        return {key: _PartAt(key) for key in first}
    if kind is Fields:
        is_alike = {row._kind for row in outcomes} == {first._kind} != {"Counter"}
        is_alike &= list(chain.from_iterable(outcomes)) == list(first) * len(outcomes)
        return Fields(((key, _PartAt(key)) for key in first), first._kind) if is_alike else None
    if issubclass(kind, tuple | list):
        parts = map(_PartAt, range(len(first)))
        if len(set(map(len, outcomes))) > 1:
            return None
        return tuple.__new__(kind, parts) if issubclass(kind, tuple) else list(parts)
    if dataclasses.is_dataclass(kind) and not issubclass(kind, Mapping):
        return Fields(((name, _PartAt(name)) for name in names_in(first) or ()), kind.__name__)
    return None


@dataclasses.dataclass(frozen=True)
class EntryAt:
    """Takes one entry of a vector outcome, once it has the vector's shape."""

    order: EntryOrder
    place: int

    def __call__(self, outcome: Any) -> Any:
        return self.order.entries(outcome)[self.place]

    def for_likes_of(self, outcome: Any) -> Callable[[Any], Any]:
        """For outcomes of its type. That a dict lacks another entry is left to that entry."""
        if isinstance(outcome, Fields) or (getters := self.order.getters([outcome])) is None:
            return self
        getter = getters[self.place]
        if not isinstance(outcome, tuple | list):
            return getter
        size = len(outcome)
        return lambda other: getter(other) if len(other) == size else self(other)
