"""What a batch returned, as rows that can be measured and counted.

Making rows changes their types, and `of` and `given` may have been written for the library's own.
So on some of the first rows they are also called with those, and must give the same.
A tensor differs from an array in too many ways for that, so they are always given its own rows.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence, Sized
from contextlib import suppress
from typing import Any

import numpy as np

from exactprob.core.fields.column_rows import TensorBatch, rows_of_batch, tensors_among
from exactprob.core.foreign.tensors import is_tensor, untensored
from exactprob.core.measure import LEFT_OUT, Measure
from exactprob.core.outcomes import kept_outcome, read_outcome
from exactprob.errors import InputError

_REPEATS = 40
_SINGLE_ROUNDING = 1e-2
"""Libraries may round a narrow float's arithmetic differently, by this share at most."""


def as_rows(made: Any, size: int) -> Any:
    if is_tensor(made):
        return untensored(made)
    # NumPy would make a NaN of a null of Polars or Arrow.
    if hasattr(made, "iter_rows") or hasattr(made, "to_pydict"):
        made = made.to_pydict() if hasattr(made, "to_pydict") else made.to_dict(as_series=False)
    made = _with_nulls(made)
    if hasattr(made, "to_records"):
        names = list(made.columns)
        if all(isinstance(name, str) for name in names):
            return np.asarray(made.to_records(index=False))
        if names == list(range(len(names))):  # It was made of an array.
            return list(made.itertuples(index=False, name=None))
        made = {name: made[name].to_numpy() for name in names}
    if isinstance(made, Mapping):
        columns = {name: _with_nulls(untensored(column)) for name, column in made.items()}
        are_whole = bool(columns) and all(_has_length(x, size) for x in columns.values())
        return rows_of_batch(columns) if are_whole else made
    if isinstance(made, list | tuple):
        return list(map(kept_outcome, made) if made and is_tensor(made[0]) else made)
    return made if isinstance(made, set | str) else np.asarray(made)


def with_tensors(made: Any, rows: Any, places: Sequence[int] | None) -> Any:
    """The rows, together with any tensors that they were made of. `places` are theirs in those."""
    is_listed = isinstance(made, list | tuple) and is_tensor(made[0])
    if not (is_listed or tensors_among(made)):
        return rows
    if isinstance(made, Mapping):
        made = {name: _with_nulls(column) for name, column in made.items()}
    return TensorBatch(made, rows, places)


def _with_nulls(column: Any) -> Any:
    if hasattr(column, "to_pylist"):
        return column.to_pylist()
    return column.to_list() if hasattr(column, "null_count") and column.null_count() else column


def _has_length(column: Any, size: int) -> bool:
    is_column = isinstance(column, Sized) and not isinstance(column, str | Mapping | set)
    return is_column and getattr(column, "ndim", 1) > 0 and len(column) == size


def require_one_meaning(measures: Sequence[Measure], made: Any, rows: Any) -> None:
    functions = [
        measure for measure in measures if measure.calls_a_function and not measure.inverts
    ]
    for own_rows in _own_rows(made) if functions else ():
        for place, own in zip(range(len(rows)), own_rows, strict=False):
            for measure in functions:
                _require_the_same(measure, own, rows[place : place + 1])


def _require_the_same(measure: Measure, own: Any, one_row: Any) -> None:
    # It is asked again, in case the function draws.
    if all(_differs(measure, own, one_row) for _ in range(_REPEATS)):
        shown = Measure().then(of=repr).of_rows(one_row)[0]
        names = " A row with names is like a dict: for its cells, write row.values()."
        raise InputError(
            f"of or given answers otherwise for the batch's own {type(own).__name__} than for the "
            f"row that it is given, {shown:.80}. Work the value out in the batch, and return it."
            + names
            * shown.startswith(("Row", "{"))
        )


def _own_rows(made: Any) -> Iterator[Iterable[Any]]:
    """Each way that its library gives them. Cells are Python's, whose True + True is 2."""
    if hasattr(made, "iter_rows"):
        yield made.iter_rows()
    elif hasattr(made, "iloc") and hasattr(made, "columns"):
        yield (row for _, row in made.astype(object).iterrows())
        if all(isinstance(name, str) for name in made.columns):
            yield made.itertuples(index=False, name=None)
    elif names := getattr(getattr(made, "dtype", None), "names", None):
        kinds = [(name, made.dtype[name] if made.dtype[name].shape else object) for name in names]
        yield np.asarray(made).astype(kinds).view(np.recarray)
        yield made.tolist()


def _differs(measure: Measure, own: Any, one_row: Any) -> bool:
    with suppress(Exception):  # Then it was not written for that row.
        theirs, ours = read_outcome(measure(own)), read_outcome(measure.of_rows(one_row)[0])
        if isinstance(theirs, int | float | str) and isinstance(ours, int | float | str):
            return theirs != ours and not (
                float in (type(theirs), type(ours))
                and math.isclose(theirs, ours, rel_tol=_SINGLE_ROUNDING, abs_tol=1e-5)  # type: ignore[arg-type]
            )
        return (theirs is LEFT_OUT) != (ours is LEFT_OUT)
    return False
