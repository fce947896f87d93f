"""Many outcomes that came as columns, and the rows that are made of them."""

from __future__ import annotations

import dataclasses
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, pairwise, repeat
from typing import Any

from exactprob.core.fields import (
    FieldBesideOptions,
    Fields,
)
from exactprob.core.foreign.tensors import is_array, is_tensor, rows_in
from exactprob.errors import InputError

_ROWS_AT_ONCE = 512
"""Under 700 new objects wake no garbage collector."""
_KEPT_AS_THEY_ARE = ("float16", "float32", "datetime64[ns]", "timedelta64[ns]")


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
