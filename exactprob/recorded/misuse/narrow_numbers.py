"""Finds arithmetic that an array's type spoils: True + True is True, and a uint8 wraps."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from exactprob.core.fields import Fields
from exactprob.core.measure import Measure
from exactprob.errors import InputError
from exactprob.recorded.misuse.readings import FAILED, attempt, differ

_ARITHMETIC = (np.add, np.subtract, np.multiply, np.negative, np.power, np.square, np.matmul)
_FIRST_ROWS = 200
"""If no narrow arithmetic is done in so many rows, the others are not tried."""


class _Widening:
    """Calls a function on rows whose arithmetic is done in 64 bits."""

    def __init__(self) -> None:
        self.was_needed = self.mattered = False

    def of(self, value: Any) -> Any:
        if type(value) in (dict, Fields):
            return Fields(((name, self.of(x)) for name, x in dict.items(value)), "Row")
        if type(value) in (tuple, list):
            return type(value)(map(self.of, value))
        if not _is_narrow(value):
            return value
        array = np.asarray(value).view(_Wide)
        array.widening = self
        return array


class _Wide(np.ndarray[Any, Any]):
    """One entry is such an array too, since NumPy's scalars cannot be watched."""

    widening: _Widening

    def __array_finalize__(self, source: Any) -> None:
        self.widening = getattr(source, "widening", None) or _Widening()

    def __getitem__(self, place: Any) -> Any:
        return self.widening.of(np.asarray(self)[_plain(place)])

    def __iter__(self) -> Iterator[Any]:
        return map(self.widening.of, np.asarray(self))

    def __hash__(self) -> int:  # type: ignore[override]
        return hash(self.item())

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **options: Any) -> Any:
        options.pop("out", None)
        result = getattr(ufunc, method)(*map(_plain, inputs), **options)
        if ufunc in _ARITHMETIC and method == "__call__" and _is_narrow(result):
            wide = ufunc(*(np.asarray(x, dtype=np.int64) for x in inputs))
            self.widening.was_needed = True
            if np.any(wide != result):
                self.widening.mattered = True
                return wide
        return self.widening.of(result)


def _plain(value: Any) -> Any:
    return np.asarray(value)[()] if isinstance(value, _Wide) else value


def _is_narrow(value: Any) -> bool:
    if not isinstance(value, np.ndarray | np.generic):
        return False
    return value.dtype.kind in "bu" or (value.dtype.kind == "i" and value.dtype.itemsize < 8)


def _holds_narrow(value: Any) -> bool:
    if type(value) in (dict, Fields):
        return any(map(_holds_narrow, dict.values(value)))
    return any(map(_is_narrow, value)) if type(value) in (tuple, list) else _is_narrow(value)


def refuse_narrow_arithmetic(measure: Measure, outcomes: Any) -> None:
    if not _holds_narrow(outcomes[0]):
        return
    widening, seen = _Widening(), set()
    for outcome in outcomes:
        key = outcome.tobytes() if _is_narrow(outcome) else repr(outcome)
        if key in seen:
            continue
        seen.add(key)
        with np.errstate(all="ignore"):
            widening.mattered = False
            meant = _plain(attempt(measure, widening.of(outcome)))
            is_spoilt = widening.mattered and meant is not FAILED
            if is_spoilt and differ(meant, attempt(measure, outcome)):
                raise InputError(
                    f"For {outcome!r:.80}, of or given does arithmetic that the array's type "
                    "spoils: in NumPy, True + True is True, and small whole numbers wrap around. "
                    "Write int(x[0]) or x.astype(int); for either of two truth values, write |."
                )
        if not widening.was_needed and len(seen) >= _FIRST_ROWS:
            return
