"""A column of NumPy, pandas, Polars or Arrow as an array. None of the last three is imported."""

from __future__ import annotations

import math
from typing import Any, NoReturn

import numpy as np

from exactprob.core.foreign.tensors import untensored
from exactprob.core.outcomes import PLAIN
from exactprob.errors import InputError


class MissingValue(float):
    """A null or a NaN, which no function may take for a loss by comparing it with something.

    It can be asked whether it is NaN, and it does no harm in a column that nobody reads.
    """

    def __new__(cls, trial: int) -> MissingValue:
        missing = super().__new__(cls, math.nan)
        missing.trial = trial
        return missing

    trial: int

    def __repr__(self) -> str:
        return "a missing value"

    def __hash__(self) -> int:
        return id(self)

    def __eq__(self, other: object) -> bool:
        return False if other is self else self._refuse()

    def __ne__(self, other: object) -> bool:
        return not self == other

    def _refuse(self, *_: Any) -> NoReturn:
        raise InputError(
            f"Trial {self.trial:,} has a missing value, which cannot be judged. Give it one, or "
            "drop the rows of trials that never ran."
        )

    __bool__ = __lt__ = __le__ = __gt__ = __ge__ = __int__ = __round__ = __getitem__ = _refuse
    __add__ = __radd__ = __sub__ = __rsub__ = __mul__ = __rmul__ = __neg__ = __abs__ = _refuse
    __truediv__ = __rtruediv__ = __floordiv__ = __mod__ = __pow__ = __rpow__ = __iter__ = _refuse


def as_array(column: Any) -> Any:
    """NumPy's own conversion makes a null some other value, in several of these libraries."""
    if (values := _listed(column)) is None:
        array = np.asarray(untensored(column))
        if array.dtype.names:
            return _with_fields(column if np.ma.isMaskedArray(column) else array)
        if np.ma.is_masked(column):
            raise InputError("The data has masked values. Give every trial an outcome.")
        if array.dtype.kind in "mM" and array.ndim == 1:
            return _with_nulls_marked(_as_times(array), np.isnat(array))
        if array.dtype == object and hasattr(column, "isna") and array.ndim == 1:
            return _with_nulls_marked(array, np.asarray(column.isna()))
        # A sum is NaN if any term is, and takes no memory.
        with np.errstate(all="ignore"):
            if not (array.ndim and array.dtype.kind == "f" and np.isnan(array.sum(dtype=float))):
                return array
        marked = array.astype(object)
        for place in map(tuple, np.argwhere(np.isnan(array))):
            marked[place] = MissingValue(int(place[0]) + 1)
        return marked
    rows = (_marked(value, trial) for trial, value in enumerate(values, 1))
    return np.fromiter(rows, dtype=object, count=len(values))


def column_names(data: Any) -> list[Any]:
    """Those of a frame. Other data has none."""
    return list(getattr(data, "column_names", getattr(data, "columns", ())))


def as_item(item: Any, trial: int) -> Any:
    """One that was taken from a column, as by `tolist` or by iterating over it."""
    if type(item) in PLAIN:
        return item
    if hasattr(type(item), "as_py"):
        return _marked(item.as_py(), trial)
    is_null = type(item).__name__ in ("NAType", "NaTType", "MaskedConstant")
    return MissingValue(trial) if is_null or (isinstance(item, float) and item != item) else item


def as_records(columns: dict[Any, Any]) -> Any:
    arrays = [as_array(column) for column in columns.values()]
    kinds = [(str(name), x.dtype, x.shape[1:]) for name, x in zip(columns, arrays, strict=True)]
    return np.asarray(np.rec.fromarrays(arrays, dtype=kinds))


def _with_fields(array: Any) -> Any:
    """It is copied only if a field has a missing value."""
    fields = {name: as_array(array[name]) for name in array.dtype.names}
    is_whole = all(field.dtype == array[name].dtype for name, field in fields.items())
    return np.asarray(array) if is_whole else as_records(fields)


def _listed(column: Any) -> list[Any] | None:
    """With None for each null. It is None itself if NumPy can be trusted with the column."""
    if hasattr(column, "to_pylist"):  # Arrow
        is_flat = not column.type.num_fields and not hasattr(column.type, "index_type")
        is_plain = is_flat and not (column.null_count or hasattr(column.type, "storage_type"))
        return None if is_plain else column.to_pylist()
    if hasattr(column, "null_count") and hasattr(column, "to_list"):  # Polars
        is_plain = (column.dtype.is_numeric() or column.dtype == bool) and not column.null_count()
        return None if is_plain else column.to_list()
    if hasattr(getattr(column, "dtype", None), "pyarrow_dtype"):  # pandas, on Arrow
        return _listed(getattr(column, "array", column).__arrow_array__())
    return None


def _as_times(array: Any) -> Any:
    """NumPy gives a bare count for a unit that Python's own types do not have."""
    times = array.astype(f"{array.dtype.kind}8[us]").astype(object)
    times[np.isnat(array)] = math.nan
    return times


def _with_nulls_marked(array: Any, is_null: Any) -> Any:
    """pandas keeps None as it was given, so that may be an outcome."""
    places = [place for place in np.flatnonzero(is_null).tolist() if array[place] is not None]
    array = array.copy() if places else array
    for place in places:
        array[place] = MissingValue(place + 1)
    return array


def _marked(value: Any, trial: int) -> Any:
    if value is None or (type(value) is float and math.isnan(value)):
        return MissingValue(trial)
    if isinstance(value, list | tuple):
        return tuple(_marked(entry, trial) for entry in value)
    if isinstance(value, dict):
        return {name: _marked(entry, trial) for name, entry in value.items()}
    return value
