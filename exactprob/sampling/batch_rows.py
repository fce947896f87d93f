"""What a batch returned, as rows that can be measured and counted.

Making rows changes their types, and `of` and `given` may have been written for the library's own.
So on some of the first rows they are also called with those, and must give the same.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence, Sized
from contextlib import suppress
from types import CodeType, FunctionType
from typing import Any

import numpy as np

from exactprob.core.fields import rows_of_batch
from exactprob.core.foreign.tensors import is_tensor, untensored
from exactprob.core.measure import LEFT_OUT, Measure
from exactprob.core.outcomes import kept_outcome, read_outcome
from exactprob.errors import InputError
from exactprob.source.bytecode import names_in_code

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
    if is_tensor(made) and made.ndim == 1 and "bfloat" in str(made.dtype):
        # Such a tensor equals 0.1, which its float32 does not, and that value may be rare.
        for measure in functions:
            numbers = made.new_tensor(_floats_in(measure))
            for place, own in enumerate(numbers):
                _require_the_same(measure, own, untensored(numbers)[place : place + 1])
    for own_rows in _own_rows(made) if functions else ():
        for place, own in zip(range(len(rows)), own_rows, strict=False):
            for measure in functions:
                _require_the_same(measure, own, rows[place : place + 1])


def _codes_of(measure: Measure) -> list[CodeType]:
    return [step.__code__ for _, step in measure.steps if isinstance(step, FunctionType)]


def _floats_in(measure: Measure) -> list[float]:
    return [x for code in _codes_of(measure) for x in code.co_consts if type(x) is float]


def _require_the_same(measure: Measure, own: Any, one_row: Any) -> None:
    if spread := _spread_in(measure, own):
        raise InputError(
            f"of or given calls {spread}, which divides by n - 1 for a tensor, but by n for the "
            "NumPy row that it is given. Work the value out in the batch, and return it."
        )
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


def _spread_in(measure: Measure, own: Any) -> str | None:
    """Behind a rare threshold, the first rows would not show that these methods differ."""
    if not any(map(is_tensor, own.values() if isinstance(own, dict) else [own])):
        return None
    named = {x for code in _codes_of(measure) for x in names_in_code(code)}
    for name in sorted({"std", "var"} & named):
        with suppress(Exception):  # NumPy's own arguments, such as ddof, make a tensor raise.
            measure(_in_floats(own))
            return name
    return None


def _in_floats(own: Any) -> Any:
    if isinstance(own, dict):
        return {name: _in_floats(cell) for name, cell in own.items()}
    return own.double() if is_tensor(own) else own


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
    elif isinstance(made, Mapping) and any(map(_has_tensor_rows, made.values())):
        cells = (x if _has_tensor_rows(x) else read_outcome(x) for x in made.values())
        yield (dict(zip(made, row, strict=True)) for row in zip(*cells, strict=True))
    elif _has_tensor_rows(made):
        yield made


def _has_tensor_rows(made: Any) -> bool:
    """A lone number is the same in NumPy, unless its type is one that NumPy lacks."""
    first: Any = made[0] if is_tensor(made) or isinstance(made, list | tuple) else None
    return is_tensor(first) and (first.ndim > 0 or "bfloat" in str(first.dtype))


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
