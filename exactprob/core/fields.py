"""The named and numbered parts of an outcome, and the order in which a vector takes them."""

from __future__ import annotations

import dataclasses
import re
import sys
from collections import Counter, namedtuple
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cache, partial
from itertools import chain, pairwise, repeat
from numbers import Integral
from operator import attrgetter, itemgetter
from typing import Any, NamedTuple, Self, cast

from exactprob.core.foreign.tensors import is_array, is_tensor, rows_in
from exactprob.errors import InputError

_ROWS_AT_ONCE = 512
"""Under 700 new objects wake no garbage collector."""
_KEPT_AS_THEY_ARE = ("float16", "float32", "datetime64[ns]", "timedelta64[ns]")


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
    kind = type(outcome := _by_labels(outcome))
    return list(outcome) if issubclass(kind, Mapping) else _declared_names(kind)


def _declared_names(kind: Any) -> list[Any] | None:
    if dataclasses.is_dataclass(kind):
        return [field.name for field in dataclasses.fields(kind)]
    return list(kind._fields) if hasattr(kind, "_fields") else None


def _by_labels(outcome: Any) -> Any:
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
    outcome = _by_labels(outcome) if isinstance(key, str) else outcome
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


def values_in(column: Any) -> Any:
    """As Python's own values, but for a float32, which would no longer equal 0.1, and a time in
    nanoseconds, which would become a whole number."""
    if getattr(column, "ndim", None) == 1 and str(column.dtype) in _KEPT_AS_THEY_ARE:
        return list(column)
    return column.tolist() if hasattr(column, "tolist") else column


class Columns(Sequence[Any]):
    """Outcomes that came as arrays or lists of one length. Each row is made when it is wanted."""

    def __init__(self, columns: Mapping[Any, Any], kind: str = "") -> None:
        """`kind` is that of each row's `Fields`."""
        self._kind = kind
        self._columns = {
            name: column if _is_flat_array(column) else _cells_in(column)
            for name, column in columns.items()
        }

    def __len__(self) -> int:
        return max(map(len, self._columns.values()), default=0)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return Columns({name: x[index] for name, x in self._columns.items()}, self._kind)
        start = range(len(self))[index]
        return next(iter(self[start : start + 1]))

    def __iter__(self) -> Iterator[Fields]:
        columns = {name: values_in(column) for name, column in self._columns.items()}
        starts = range(0, size := len(self), _ROWS_AT_ONCE)
        pieces = (self._rows(columns, i, min(_ROWS_AT_ONCE, size - i)) for i in starts)
        return chain.from_iterable(pieces)

    def copy(self) -> Columns:
        return Columns({name: x.copy() for name, x in self._columns.items()}, self._kind)

    def array(self, name: Any) -> Any:
        """The column of that name if it is an array of single values, and otherwise None."""
        if type(name) is FieldBesideOptions:
            name.require_options(self._columns)
        return column if _is_flat_array(column := self._columns.get(name)) else None

    def _rows(self, columns: dict[Any, list[Any]], start: int, count: int) -> list[Fields]:
        """Filled a column at a time, which is several times quicker than to make each in turn."""
        rows, kind = list(map(dict.__new__, repeat(Fields, count))), self._kind
        for row in rows:
            row._kind = kind
        for name, column in columns.items():
            for row, cell in zip(rows, column[start : start + count], strict=True):
                row[name] = cell
        return rows


class _OpenRow(dict[Any, Any]):
    """A batch's row whose cells are still lists or arrays."""

    def __getattr__(self, name: str) -> Any:
        if name[0] == "_" or name not in self:
            raise AttributeError(name)
        return self[name]


def rows_of_batch(columns: Mapping[Any, Any]) -> Sequence[Any]:
    """A cell with parts stays as the batch made it: `+` and `==` mean other things to a tuple."""

    def has_parts(column: Any) -> bool:
        return getattr(column, "ndim", 1) > 1 or (
            not _is_flat_array(column)
            and any(kind.__hash__ is None or is_array(kind) for kind in set(map(type, column)))
        )

    require_one_index(columns)
    return list(_open_rows(columns)) if any(map(has_parts, columns.values())) else Columns(columns)


def _open_rows(columns: Mapping[Any, Any]) -> Iterator[_OpenRow]:
    def cells_in(column: Any) -> Any:
        if is_tensor(column):
            return rows_in(column)
        return column.copy() if getattr(column, "ndim", 1) > 1 else values_in(column)

    rows = zip(*map(cells_in, columns.values()), strict=True)
    return (_OpenRow(zip(columns, row, strict=True)) for row in rows)


def tensors_among(outcomes: Any) -> list[Any]:
    """The outcomes themselves if they are one tensor, or those of their columns that are."""
    return list(
        filter(is_tensor, outcomes.values() if isinstance(outcomes, Mapping) else [outcomes])
    )


def tensor_rows(outcomes: Any) -> Iterator[Any]:
    """As PyTorch has them. The outcomes are a tensor, a list of tensors, or named columns."""
    if isinstance(outcomes, Mapping):
        return _open_rows(outcomes)
    return rows_in(outcomes) if is_tensor(outcomes) else iter(outcomes)


@dataclasses.dataclass(frozen=True)
class TensorBatch(Sequence[Any]):
    """Outcomes that PyTorch made. Only a user's function needs their rows as tensors."""

    made: Any
    """What `tensor_rows` takes."""
    plain: Any
    """The same outcomes, with no tensor among them."""
    places: Sequence[int] | None = None
    """Which of those that were made they are, if not all."""

    def __len__(self) -> int:
        return len(self.plain)

    def __getitem__(self, index: Any) -> Any:
        return self.plain[index]

    def __iter__(self) -> Iterator[Any]:
        return iter(self.plain)

    def own_rows(self, has_numpy_truths: bool) -> Iterable[Any]:
        """`has_numpy_truths` is for the columns that are no tensors, as in `with_numpy_truths`."""
        made = self.made
        if has_numpy_truths and isinstance(made, Mapping):
            made = {name: with_numpy_truths(column) for name, column in made.items()}
        rows = tensor_rows(made)
        return rows if self.places is None else map(list(rows).__getitem__, self.places)


def require_one_index(columns: Mapping[Any, Any]) -> None:
    """pandas pairs the cells of two series by their labels, and we by their places."""
    indices = {
        name: x.index for name, x in columns.items() if hasattr(getattr(x, "index", None), "isin")
    }
    for (one, a), (other, b) in pairwise(indices.items()):
        if not a.equals(b) and a.isin(b).all():
            raise InputError(
                f"The series {one!r:.60} and {other!r:.60} have one index in different orders. To "
                "pair them by label, make a DataFrame of them. By place, give each to_numpy()."
            )


def with_numpy_truths(outcomes: Any) -> Any:
    """For a function that applies `~`, which makes -2 of Python's True."""
    if isinstance(outcomes, Columns):
        columns = {name: with_numpy_truths(x) for name, x in outcomes._columns.items()}
        return Columns(columns, outcomes._kind)
    return list(outcomes) if _is_flat_array(outcomes) and outcomes.dtype == bool else outcomes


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


def _is_flat_array(column: Any) -> bool:
    is_numpys = type(column) is getattr(sys.modules.get("numpy"), "ndarray", None)
    return is_numpys and column.ndim == 1 and column.dtype.kind in "biufU"


def _cells_in(column: Any) -> list[Any]:
    cells = list(values_in(column))
    return list(map(_frozen, cells)) if list in set(map(type, cells)) else cells


def named_rows(columns: Mapping[Any, Any], kind: str = "") -> list[Fields]:
    """One outcome a row, from arrays or lists of one length."""
    return list(Columns(columns, kind))


def as_columns(outcomes: Any) -> Any:
    """A structured array as `Columns`. Anything else is left as it is."""
    names = getattr(getattr(outcomes, "dtype", None), "names", None)
    return Columns({name: outcomes[name] for name in names}, "Row") if names else outcomes


def with_names(outcomes: Any) -> Any:
    """The rows of a structured array as outcomes with fields. Anything else is left as it is."""
    return list(rows) if isinstance(rows := as_columns(outcomes), Columns) else outcomes


def _frozen(cell: Any) -> Any:
    return tuple(map(_frozen, cell)) if type(cell) is list else cell


class EntryOrder(NamedTuple):
    """Where each entry of a vector of means is found in an outcome."""

    shape: tuple[int, ...]
    keys: tuple[Any, ...] | None = None
    """The keys of the answer, if it is a mapping."""

    def entries(self, outcome: Any) -> list[Any]:
        names = names_in(outcome := _by_labels(outcome))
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
