"""The named and numbered parts of one outcome."""

from __future__ import annotations

import dataclasses
import sys
from collections import Counter, namedtuple
from collections.abc import Callable, Iterable, Mapping
from functools import cache, partial
from operator import attrgetter, itemgetter
from typing import Any, Self, cast

from exactprob.errors import InputError


class Fields(dict[Any, Any]):
    """A dict or a dataclass that was an outcome, in a form that can be counted."""

    __slots__ = ("_kind",)

    def __init__(self, pairs: Iterable[tuple[Any, Any]], kind: str = "") -> None:
        """`kind` is the name of the dataclass, or "Counter", in which a missing key counts 0."""
        super().__init__(pairs)
        self._kind = kind

    def __hash__(self) -> int:  # type: ignore[override]
        return hash(frozenset(self.items()))

    def __eq__(self, other: object) -> bool:
        return dict.__eq__(self, other) is True and getattr(other, "_kind", "") == self._kind

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __missing__(self, key: Any) -> int:
        if self._kind != "Counter":
            raise KeyError(key)
        return 0

    def __getattr__(self, name: str) -> Any:
        if name[0] == "_" or name not in self:
            raise AttributeError(name)
        return self[name]

    def __reduce__(self) -> tuple[Any, ...]:
        return Fields, (tuple(self.items()), self._kind)

    def __repr__(self) -> str:
        if not self.is_dataclass:
            return dict.__repr__(self)
        return f"{self._kind}({', '.join(f'{name}={x!r}' for name, x in self.items())})"

    @property
    def is_dataclass(self) -> bool:
        return self._kind not in ("", "Counter")


class FieldsOf(Fields):
    """The fields that a dataclass with `eq=False` once had. As an outcome it is that object."""

    __slots__ = ("_original",)

    def __init__(self, original: Any) -> None:
        kind, self._original = type(original), original
        names = _declared_names(kind) or ()
        super().__init__(((name, getattr(original, name, None)) for name in names), kind.__name__)

    def __hash__(self) -> int:  # type: ignore[override]
        return hash(self._original)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, FieldsOf) and bool(self._original == other._original)


class ShapeError(Exception):
    """Why an outcome does not have the parts that are asked for. The catcher says which outcome."""


class FieldBesideOptions(str):
    """A field that `all_of` names, beside keywords that it took for options, such as `alpha`."""

    options: tuple[str, ...]

    def __new__(cls, name: str, options: tuple[str, ...] = ()) -> Self:
        (field := super().__new__(cls, name)).options = options
        return field

    def require_options(self, names: Iterable[Any] | None) -> None:
        """`names` are those of the outcome's fields."""
        for name in (x for x in self.options if x in (names or ())):
            raise InputError(
                f"In all_of, {name} could be an option or the outcome's field of that name. For "
                f"the field, write {name}=claim(...). For the option, give it to the check."
            )


def names_in(outcome: Any) -> list[Any] | None:
    """None for an outcome whose parts have only positions."""
    kind = type(outcome := by_labels(outcome))
    return list(outcome) if issubclass(kind, Mapping) else _declared_names(kind)


def _declared_names(kind: Any) -> list[Any] | None:
    if dataclasses.is_dataclass(kind):
        return [field.name for field in dataclasses.fields(kind)]
    return list(kind._fields) if hasattr(kind, "_fields") else None


def by_labels(outcome: Any) -> Any:
    """A pandas series is a row whose fields are its index."""
    is_series = type(outcome).__name__ == "Series" and hasattr(outcome, "index")
    return Fields(outcome.items(), "Row") if is_series else outcome


def positions_of(outcomes: Any) -> tuple[Any, ...]:
    """The names by position, if these are named tuples or the rows of a structured array."""
    names = getattr(getattr(outcomes, "dtype", None), "names", None)
    return tuple(names or getattr(type(next(iter(outcomes), None)), "_fields", ()))


def require_one_order(ours: tuple[Any, ...], theirs: tuple[Any, ...]) -> None:
    """Tuples are equal by position, whatever their names are."""
    if any(name in theirs and theirs.index(name) != place for place, name in enumerate(ours)):
        raise InputError(
            f"The outcomes have the fields {ours!r:.80}, but those that they are compared with "
            f"have {theirs!r:.80}. Put the fields, or the columns, in one order."
        )


def field_of(outcome: Any, key: Any) -> Any:
    """By its key, its name or its position."""
    outcome = by_labels(outcome) if isinstance(key, str) else outcome
    if type(key) is FieldBesideOptions:
        key.require_options(names_in(outcome) or getattr(outcome, "__dict__", None))
    if isinstance(outcome, Mapping) and key in outcome:
        return outcome[key]
    names = names_in(outcome)
    if isinstance(outcome, Mapping):
        if isinstance(outcome, Counter) or getattr(outcome, "_kind", "") == "Counter":
            return outcome[key]
    elif isinstance(key, str):
        if (key in names) if names and isinstance(outcome, tuple) else hasattr(outcome, key):
            return getattr(outcome, key)
    elif names is not None:
        if -len(names) <= key < len(names):
            return getattr(outcome, names[key])
    elif hasattr(outcome, "__len__") and -len(outcome) <= key < len(outcome):
        return outcome[key]
    known = f"Its fields are {', '.join(map(repr, names[:12]))}." if names else ""
    raise ShapeError(f"it has no field {key!r}. {known or 'Check what the simulator returns.'}")


def getter_of(kind: type, key: Any) -> Callable[[Any], Any]:
    """What `field_of` does for outcomes of one type. If it fails, `field_of` has the last word."""
    if kind in (dict, Fields) or (kind in (tuple, list) and not isinstance(key, str)):
        return itemgetter(key)
    if not issubclass(kind, Mapping) and (names := _declared_names(kind)):
        if not isinstance(key, str) and -len(names) <= key < len(names):
            return attrgetter(names[key])
        if key in names:
            return attrgetter(key)
    return partial(field_of, key=key)


def is_record(kind: type) -> bool:
    """One row of a structured array, which is a view of it."""
    return issubclass(kind, getattr(sys.modules.get("numpy"), "void", ()))


def named_tuple_of(record: Any) -> Any:
    values = record.item()
    return record_type(record.dtype.names)(*values) if record.dtype.names else values


@cache
def record_type(names: tuple[str, ...]) -> Any:
    """A named tuple that also keeps names such as `Die 1`."""
    kind = cast(Any, namedtuple)("Row", names, rename=True)
    for place, name in enumerate(names):
        if name not in kind._fields and not hasattr(kind, name):
            setattr(kind, name, property(itemgetter(place)))
    kind._fields = names
    return kind
