"""Tables of counts, as pandas, Polars, Arrow, NumPy and `Counter` give them."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

from exactprob.core.fields import field_of, names_in
from exactprob.core.fields.column_rows import require_one_index, values_in
from exactprob.errors import InputError
from exactprob.recorded.memory.held_columns import as_array, column_names
from exactprob.recorded.request import SAMPLE_ROWS
from exactprob.recorded.tallies import (
    FEW_GROUPS,
    FEWEST_TRIALS,
    LARGE_GROUP,
    SHARES,
    FirstRows,
    fall,
    names_counts,
    names_trials,
)

Columns = dict[Any, Any]
_MOST_FACES = 60
_NUMBERED = re.compile(r"[^\d-]*(\d{1,18})")


def columns_of(data: Any) -> Columns:
    """Those of a frame, an array or a mapping. Other data has none that can be taken at once."""
    if hasattr(data, "collect_schema") and hasattr(data, "collect"):
        raise InputError("The data is a lazy frame. Give its collect().")
    if names := column_names(data) or getattr(getattr(data, "dtype", None), "names", None):
        return {name: data[name] for name in names} if len(set(names)) == len(names) else {}
    if isinstance(data, np.ndarray) and data.ndim == 2:
        return dict(enumerate(data.T))
    if isinstance(data, Mapping) and all(map(_has_cells, data.values())):
        require_one_index(data)
        return dict(data) if len(set(map(len, data.values()))) == 1 else {}
    return {}


def _has_cells(value: Any) -> bool:
    return hasattr(value, "__len__") and getattr(value, "ndim", 1) > 0


def cells_of(row: Any) -> Columns:
    if (names := names_in(row)) is not None:
        return {name: field_of(row, name) for name in names}
    return dict(enumerate(row)) if isinstance(row, list | tuple) else {}


def columns_in_rows(rows: Iterable[Columns]) -> Columns:
    rows = list(rows)
    return {name: [row.get(name) for row in rows] for name in (rows[0] if rows else ())}


def first_rows(columns: Columns) -> FirstRows:
    names = list(columns)

    def cells(place: int) -> list[Any]:
        column = columns[names[place]]
        head = (column.iloc if hasattr(column, "iloc") else column)[:SAMPLE_ROWS]
        return list(map(_as_written, values_in(as_array(head)) if _is_array(head) else head))

    def remedy(place: int, are_shares: bool) -> str:
        if are_shares:
            return f"The column {names[place]!r:.60} {SHARES} counts='none'."
        return (
            f"The column {names[place]!r:.60} may say how often each outcome occurred. If it does, "
            f"pass counts={names[place]!r}. If each row is one trial, pass counts='none'."
        )

    return FirstRows(names, cells, remedy)


def _is_array(column: Any) -> bool:
    return hasattr(column, "__array__")


def _as_written(cell: Any) -> Any:
    """`csv` leaves a count as text."""
    cell = cell.item() if isinstance(cell, np.generic) else cell
    return int(cell) if type(cell) is str and cell.isdecimal() and len(cell) < 19 else cell


def value_counts_in(data: Any, is_whole: bool, note: Callable[[str], None]) -> Columns | None:
    """What a library's `value_counts` gave, with the counts last. `is_whole` says that no column is
    looked up, so that a frame's last may be taken for them."""
    found, names = None, column_names(data)
    if hasattr(data, "to_pylist") and hasattr(data, "type"):
        if [data.type.field(i).name for i in range(data.type.num_fields)] == ["values", "counts"]:
            found = dict(zip(("values", "counts"), data.flatten(), strict=True))
    elif len(names) == 1 and hasattr(data, "index"):
        found = _series(data[names[0]])
    elif len(names) > 1 and is_whole and names_counts(names[-1]):
        found = _frame(columns_of(data))
        found = found and with_index(data, found, names[-1], None, None)
    elif not names and hasattr(getattr(data, "index", None), "nlevels"):
        found = _series(data)
    elif type(data) is tuple and [type(x) for x in data] == [np.ndarray] * 2 and _are_unique(*data):
        raise InputError(
            "The data is two arrays, as from np.unique(..., return_counts=True). For a table of "
            "counts, give dict(zip(*data))."
        )
    if found:
        note("Read as a table of how often each outcome occurred.")
    return found


def with_index(data: Any, table: Columns, counts: Any, column: Any, fields: Any) -> Columns:
    """pandas keeps the outcomes of a table of counts in its index."""
    index: Any = getattr(data, "index", None)
    others = [name for name in table if name != counts]
    if not hasattr(index, "nlevels"):
        if not others:
            raise InputError(f"There is no column of outcomes beside {counts!r:.60}. Add one.")
        return table
    keys = [i if name is None else name for i, name in enumerate(index.names)]
    levels = {key: index.get_level_values(i) for i, key in enumerate(keys)}
    if not others:
        return levels | table
    if column is not None or fields:
        return table | {x: levels[x] for x in index.names if x is not None and x not in table}
    is_named = not all(name is None or names_trials(name) for name in index.names)
    sizes = as_array(table[counts])
    derived = [_follows_from(as_array(table[name]), sizes) for name in others]
    # A function may leave such columns unread.
    if is_named or index.dtype.kind not in "iu" or (any if fields is None else all)(derived):
        raise InputError(
            f"The outcomes may be in the frame's index, or in {others!r:.80}. For the index, give "
            f"data[[{counts!r}]]. Otherwise name their column in column."
        )
    return table


def _follows_from(column: Any, sizes: Any) -> bool:
    """Whether it looks like shares, expected counts or more counts."""
    if column.dtype.kind not in "iuf" or sizes.dtype.kind not in "iuf":
        return False
    totals = (1, 100, sizes.sum()) if column.dtype.kind == "f" and (column > 0).all() else ()
    # In a handful of trials, the outcomes can equal their counts by luck.
    is_copy = sizes.sum() > FEWEST_TRIALS and np.array_equal(column, sizes)
    return bool(is_copy or np.isclose(column.sum(), totals, rtol=0.01).any())


def refuse_numbered_trials(table: Mapping[Any, Any], is_listed: Callable[[Any], bool]) -> None:
    """`Series.to_dict()` gives a mapping from each trial's number to its outcome. `is_listed`
    says whether a key is an outcome that the claim lists."""
    sizes = list(table.values())
    is_long = len(sizes) > (
        _MOST_FACES if sum(sizes) >= LARGE_GROUP * len(sizes) else FEWEST_TRIALS
    )
    if not is_long or isinstance(table, Counter | defaultdict):
        return
    keys = [_NUMBERED.fullmatch(str(key)) for key in table]
    if not all(keys) or all(map(is_listed, table)):
        return
    numbers = [int(key[1]) for key in keys if key]
    # Trials are numbered from near 0, or else with no gaps.
    if min(numbers) <= LARGE_GROUP * len(keys) or max(numbers) - min(numbers) < len(keys):
        raise InputError(
            "This mapping may give each trial's outcome by its number. If so, give data.values(). "
            "If it says how often each outcome occurred, give Counter(data)."
        )


def _are_unique(keys: Any, sizes: Any) -> bool:
    return sizes.dtype.kind in "iu" and len(set(map(repr, keys.tolist()))) == len(keys) == len(
        sizes
    )


def _frame(columns: Columns) -> Columns | None:
    """None if its rows may be trials, which one column or a measured number tells apart."""
    if not columns or any(map(names_trials, columns)):
        return None
    *keys, sizes = (as_array(column) for column in columns.values())
    texts = [list(map(repr, key.tolist())) for key in keys]
    is_measured = len(sizes) > FEW_GROUPS and any(key.dtype.kind == "f" for key in keys)
    if is_measured or (len(keys) > 1 and any(len(set(key)) == len(sizes) for key in texts)):
        return None
    is_keyed = len(set(zip(*texts, strict=True))) == len(sizes)
    return columns if is_keyed and sizes.dtype.kind in "iu" and (sizes >= 0).all() else None


def _series(series: Any) -> Columns | None:
    """pandas' `value_counts` gives a series like any other, but for its name and its index."""
    index, is_named = series.index, names_counts(series.name)
    is_numbered = type(index).__name__ == "RangeIndex" and index.name is None
    if series.name == "proportion" and not is_numbered and index.is_unique:
        raise InputError(
            "This series may be from value_counts(normalize=True). For a table of counts, leave "
            "out normalize. If its values are outcomes, give its to_numpy()."
        )
    # A Counter of the outcomes 0 to k gets the index that a list would.
    may_be_faces = series.name is None and 1 < len(series) <= _MOST_FACES
    is_plain = is_numbered and not (is_named or index.start)
    # An index named `run` may number the trials, or hold the lengths of runs.
    is_by_trial = names_trials(index.name)
    may_be_sizes = is_named or (series.name is None and len(series) <= FEW_GROUPS)
    if (is_by_trial and not may_be_sizes) or (is_plain and not may_be_faces):
        return None
    array = np.asarray(series)
    if array.dtype.kind not in "iuf" or not len(array) or not (array >= 0).all():
        return None
    if is_plain and array.mean() < LARGE_GROUP:
        return None
    if array.dtype.kind == "f" and (array != array.round()).any():
        return None
    # The rows that a filter or a sort leaves of a column have whole numbers for an index.
    are_rows = index.names == [None] and index.dtype.kind in "iu"
    is_few, is_large = len(array) <= FEW_GROUPS, array.mean() >= LARGE_GROUP
    has_gaps = are_rows and index.max() - index.min() >= len(array)
    is_sorted_column = are_rows and not has_gaps and index.min() == 0 and index.is_unique
    falls = bool(series.is_monotonic_decreasing) and not is_sorted_column and fall(array)
    is_sure = falls or (is_few and index.is_unique and not has_gaps)
    is_sure = not is_by_trial and (is_sure or (is_few and is_large and not has_gaps))
    if is_named and not is_numbered and is_sure:
        names = [i if name is None else name for i, name in enumerate(index.names)]
        return {**{x: index.get_level_values(i) for i, x in enumerate(names)}, None: array}
    is_keyed = index.is_unique and array.max() > 1
    is_like_sizes = not are_rows or (is_large and (is_few or series.name is None))
    # A column has a name, and a Counter that was made a series has none.
    if series.name is None and index.is_monotonic_increasing:
        is_like_sizes |= array.min() > 0 and (is_few or not is_numbered)
    elif series.name is None:
        is_like_sizes |= not is_sorted_column
    if (is_named and not is_numbered) or falls or (is_keyed and is_like_sizes):
        summed = "" if index.is_unique else f"groupby(level={list(range(index.nlevels))}).sum()."
        raise InputError(
            f"This series may hold the sizes of groups. For a table of counts, give Counter(data."
            f"{summed}to_dict()). If its values are outcomes, give its to_numpy(), or pass "
            "counts='none'."
        )
    return None
