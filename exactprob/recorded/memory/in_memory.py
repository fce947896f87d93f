"""Outcomes that Python holds: arrays, iterables, data frames and tables of counts."""

from __future__ import annotations

import io
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sized
from functools import cache, partial
from itertools import chain, islice
from typing import Any

import numpy as np

from exactprob.core.arguments import whole
from exactprob.core.fields import Fields, record_type
from exactprob.core.fields.column_rows import named_rows, tensor_rows, tensors_among, values_in
from exactprob.core.foreign.tensors import is_tensor, untensored
from exactprob.core.law import Law
from exactprob.core.measure import Readings
from exactprob.core.numerals import ordinal
from exactprob.core.outcomes import read_outcome
from exactprob.errors import InputError
from exactprob.recorded.columns import is_pandas_index
from exactprob.recorded.memory.held_columns import as_array, as_item, as_records, column_names
from exactprob.recorded.memory.held_counts import (
    Columns,
    cells_of,
    columns_in_rows,
    columns_of,
    first_rows,
    refuse_numbered_trials,
    value_counts_in,
    with_index,
)
from exactprob.recorded.request import SAMPLE_ROWS, Chunk
from exactprob.recorded.total_rows import refuse_margins

MOST_TRIALS = 10**12
"""Beyond this, rounding in the evidence for a law would start to matter."""
_CHUNK = 2**14
Note = Callable[[str], None]


def held_outcomes(
    data: Any,
    column: str | int | None,
    counts: Any,
    fields: list[str] | None,
    read: Callable[[Any], Any],
    note: Note,
    labels: Collection[str],
    is_listed: Callable[[Any], bool],
    calls_a_function: bool,
) -> Iterator[Chunk]:
    """`fields` and `labels` are as for a file. `read` takes each item as it comes, since the next
    may change it."""
    if isinstance(data, io.IOBase):
        raise InputError("The data is an open file. Give its path, or a list of its outcomes.")
    given, data = data, untensored(data)
    wants_tensors = calls_a_function and bool(tensors_among(given))
    is_plain = counts is False or (isinstance(counts, str) and counts.lower() == "none")
    if getattr(getattr(data, "index", None), "inferred_type", None) == "mixed-integer":
        refuse_margins(list(data.index), [1] * len(data), labels, lambda _: "The index")
    if counts is not None and not is_plain:
        if wants_tensors:
            raise InputError(
                "A function in of or given is given a tensor's own rows, which a table of counts "
                "does not have. Repeat each row with repeat_interleave, or give NumPy arrays."
            )
        table = dict(columns_of(data) or columns_in_rows(map(cells_of, data)))
        if counts not in table:
            raise InputError(f"There is no column {counts!r} of counts in {list(table)!r:.200}.")
        table = with_index(data, table, counts, column, fields)
        table[counts] = table.pop(counts)
        wants_names = bool(fields) or (fields == [] and len(table) > 2)
        return iter([_counted(table, column, wants_names, labels, calls_a_function)])
    if not is_plain and (found := value_counts_in(data, column is None and fields is None, note)):
        return iter([_counted(found, column, bool(fields), labels, calls_a_function)])
    columns, rows = columns_of(data), list[Columns]()
    if not (columns or is_plain or isinstance(data, Mapping | set | frozenset)):
        is_lazy = isinstance(data, Iterable) and not hasattr(data, "__array__")
        data = _watched(data, rows) if is_lazy else data
    head = cache(lambda: columns or columns_in_rows(rows))
    top = cache(lambda: first_rows(head()))

    def refuse_counts(read: Any) -> None:
        if not is_plain:
            read, names = read if column is None else [column], list(head())
            places = [i for i, x in enumerate(names) if _is_among(i, x, read or ())]
            top().refuse_counts(None if read is None else places)

    if wants_tensors and (columns or is_tensor(given)):
        data = _own_rows(given if column is None else _column(given, column, note))
        read = partial(_read_with_no_tensors, read)
    elif column is not None:
        data = _column(data, column, note)
    elif hasattr(data, "columns"):
        data = _from_a_frame(data, fields, note)
    elif fields is not None and isinstance(data, Mapping) and columns:
        data = named_rows({name: _as_column(x) for name, x in data.items()}, "Row")
    if isinstance(data, Mapping):
        return iter([_table(data, labels, is_listed)])
    return (chunk._replace(review=refuse_counts) for chunk in _chunks(data, read))


def _own_rows(data: Any) -> Any:
    """Tensors, for a function that may be written for them. No NaN in one can be marked."""
    if not (tensors := tensors_among(data)):
        return data
    for tensor in tensors:
        if len(places := np.argwhere(np.isnan(np.atleast_1d(untensored(tensor))))):
            raise InputError(
                f"Trial {places[0][0] + 1:,} has a NaN, which of or given could take for a loss. "
                "Give it a value, as with nan_to_num, or drop the rows of trials that never ran."
            )
    if not isinstance(data, Mapping):
        return tensor_rows(data)
    columns = {name: x if is_tensor(x) else _as_column(x) for name, x in data.items()}
    return (Fields(row.items(), "Row") for row in tensor_rows(columns))


def _read_with_no_tensors(read: Callable[[Any], Readings], row: Any) -> Readings:
    """A reading may be the row itself or hold it, and `Fields` pass for being read already."""

    def resolve(part: Any) -> Any:
        if type(part) is not Fields:
            return part
        return Fields(((key, read_outcome(x, resolve)) for key, x in part.items()), part._kind)

    parts = read(row)
    return Readings(read_outcome(x, resolve) if isinstance(x, tuple | Fields) else x for x in parts)


def _as_column(cells: Any) -> Any:
    return as_array(cells) if hasattr(cells, "__array__") else cells


def _is_among(place: int, name: Any, read: Collection[Any]) -> bool:
    return name in read or str(name) in read or (type(name) is not int and place in read)


def _watched(items: Iterable[Any], rows: list[Columns]) -> Iterator[Any]:
    """The first rows are copied as they pass, since the next may change them."""

    def noted(item: Any) -> Any:
        rows.append(cells_of(item))
        return item

    rest = iter(items)
    return chain(map(noted, islice(rest, SAMPLE_ROWS)), rest)


def _counted(
    table: Columns,
    column: str | int | None,
    wants_names: bool,
    labels: Collection[str],
    calls_a_function: bool,
) -> Chunk:
    """The last column has the counts. An outcome may be listed twice, as 0.0 and -0.0 are."""
    *names, last = table
    cells = {
        name: values_in(as_array(x)) if hasattr(x, "__array__") else x for name, x in table.items()
    }
    sizes = [int(n) if type(n) is str and n.isdecimal() else n for n in cells.pop(last)]
    sizes = _whole(cells[names[0]] if names else sizes, sizes)
    for keys in cells.values():
        refuse_margins(keys, sizes, labels, _in_the_table)
    if column is not None:
        chosen = [name for i, name in enumerate(names) if _is_among(i, name, [column])]
        if not (names := chosen):
            raise InputError(f"There is no column {column!r} in {list(cells)!r:.200}.")
    if len(names) == 1 and not (wants_names and column is None):
        return Chunk(list(map(read_outcome, cells[names[0]])), sizes, _in_the_table)
    if wants_names and names != list(range(len(names))):
        return Chunk(named_rows(cells, "Row"), sizes, _in_the_table)
    rows = list(map(read_outcome, zip(*cells.values(), strict=True)))
    if not calls_a_function and all(type(name) is str for name in cells):
        rows = list(map(record_type(tuple(cells))._make, rows))
    return Chunk(rows, sizes, _in_the_table)


def has_no_columns(data: Any) -> bool:
    """Whether it is plainly one outcome an entry, or a table of their counts."""
    if hasattr(data, "columns") or getattr(getattr(data, "dtype", None), "names", None):
        return False
    if not isinstance(data, Collection):
        return False
    first = next(iter(data.values() if isinstance(data, Mapping) else data), None)
    return isinstance(first, str) or not isinstance(first, Sized)


def _from_a_frame(frame: Any, fields: list[str] | None, note: Note) -> Any:
    names = [name for name in column_names(frame) if not is_pandas_index(name)]
    if len(names) == 1 and not fields:
        note(f"Read the only column, {names[0]!r:.60}.")
        return frame[names[0]]
    if len(set(map(str, names))) < len(names):
        raise InputError("Two columns of the frame have one name. Rename one.")
    if names == list(range(len(names))):  # It was made of an array, whose rows have no names.
        rows = zip(*(values_in(as_array(frame[name])) for name in names), strict=True)
        return np.fromiter(rows, dtype=object)
    if fields == [] and any(type(name) is int for name in names):
        return named_rows({name: as_array(frame[name]) for name in names}, "Row")
    return as_records({name: frame[name] for name in names})


def _chunks(data: Any, read: Callable[[Any], Any]) -> Iterator[Chunk]:
    if not isinstance(data, Iterable) or isinstance(data, set | frozenset):
        raise InputError(
            f"The data is {data!r:.60}. Give every outcome, as an array, an iterable, a mapping to "
            "counts or a path. A simulator goes to verify."
        )
    array = as_array(data) if hasattr(data, "__array__") else None
    items, start = iter(data), 0
    while True:
        if array is None:
            values: Any = [
                read(as_item(x, i)) for i, x in enumerate(islice(items, _CHUNK), start + 1)
            ]
        else:
            values = array[start : start + _CHUNK]
        if not len(values):
            return
        yield Chunk(values, None, lambda i, start=start: f"Trial {start + i + 1:,}")  # type: ignore[misc]
        start += len(values)


def _table(
    table: Mapping[Any, Any], labels: Collection[str], is_listed: Callable[[Any], bool]
) -> Chunk:
    scale = 1
    if any(isinstance(count, bool | np.bool_) for count in table.values()):
        raise InputError(
            "A mapping says how often each outcome occurred, but this one has True or False for a "
            "count. If its values are the outcomes, give list(data.values())."
        )
    if isinstance(table, Law):
        if table.trials is None:
            raise InputError("The data is an exact law, not a sample. Compare it by assert_exact.")
        scale = table.trials
    try:
        sizes = _whole(table, [n * scale for n in table.values()])
    except InputError as error:
        raise InputError(f"{error} For a mapping of columns, give column=.") from None
    if not isinstance(table, Law):
        refuse_numbered_trials(table, is_listed)
        refuse_margins(list(table), sizes, labels, _in_the_table)
    return Chunk(list(table), sizes, _in_the_table)


def _whole(outcomes: Iterable[Any], sizes: list[Any]) -> list[int]:
    pairs = zip(outcomes, sizes, strict=True)
    return [whole(n, f"The count of {x!r:.60}", 0, MOST_TRIALS) for x, n in pairs]


def _in_the_table(row: int) -> str:
    return "The table"


def _column(data: Any, column: str | int, note: Note) -> Any:
    def pick(record: Any) -> Any:
        try:
            return record[column]
        except (LookupError, TypeError, ValueError):
            raise InputError(
                f"There is no column {column!r} in {record!r:.80}. Check its name."
            ) from None

    names = column_names(data)
    if isinstance(column, int) and column in names:
        note(f"Read the {ordinal(names.index(column) + 1)} column, which is called {column}.")
    elif isinstance(column, int) and column >= 0 and not isinstance(data, Mapping):
        note(f"Read the {ordinal(column + 1)} column. In Python, positions count from 0.")
    if isinstance(column, int) and names[column:][:1] and not any(type(x) is int for x in names):
        return data[names[column]]
    if isinstance(data, np.ndarray) and data.ndim == 2:
        return pick(data.T)
    if is_tensor(data) and data.ndim > 1 and isinstance(column, int):
        return pick(data.transpose(0, 1))
    has_columns = hasattr(data, "columns") or getattr(getattr(data, "dtype", None), "names", None)
    return pick(data) if isinstance(data, Mapping) or has_columns else map(pick, data)
