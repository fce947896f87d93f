"""Calls a function on the other readings of a row, for uses that no spy can see into."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from exactprob.core.fields import Fields
from exactprob.core.fields.column_rows import values_in, with_names
from exactprob.core.measure import Measure
from exactprob.core.outcomes import read_outcome
from exactprob.errors import InputError
from exactprob.recorded.misuse.spies import Spy, as_numbers, without_spies

_MOST_COLUMNS, _MOST_QUESTIONS, _REPEATS = 8, 10_000, 40


class Failure:
    """In place of the result of a function that raised."""


FAILED = Failure()


class _Impatient:
    """A loop that waits for a cell to be found would never end on the cell's twin."""

    asked = 0

    def _count(self) -> None:
        self.asked += 1
        if self.asked > _MOST_QUESTIONS:
            raise RuntimeError

    def __eq__(self, other: object) -> bool:
        self._count()
        return super().__eq__(other)

    def __ne__(self, other: object) -> bool:
        self._count()
        return super().__ne__(other)

    def __hash__(self) -> int:
        self._count()
        return super().__hash__()


_IMPATIENT = {kind: type(kind.__name__, (_Impatient, kind), {}) for kind in (str, int, float)}


def attempt(measure: Measure, outcome: Any) -> Any:
    try:
        return measure(outcome)
    except Exception:
        return FAILED


def choices(cells: Sequence[Any]) -> Iterator[list[int]]:
    """The places of cells to read the other way: each alone, and all together."""
    places = [i for i, cell in enumerate(cells) if isinstance(cell, Spy)]
    yield from ([i] for i in places[:_MOST_COLUMNS])
    yield from [places] * (len(places) > 1)


def swapped(cells: Sequence[Any], places: list[int], prefix: str = "") -> list[Any]:
    """With no spies, and with the twins of those at the places."""
    plain = list(map(without_spies, cells))
    for i in places:
        twin = prefix + cells[i].twins[0] if prefix else cells[i].twins[0]
        plain[i] = _IMPATIENT.get(type(twin), type(twin))(twin)
    return plain


def meant_as_text(call: Callable[[list[Any]], Any], cells: Sequence[Any]) -> tuple[Spy, ...]:
    """Cells whose text the function knows, while their values fare as any strange text does."""

    def is_known(places: list[int]) -> bool:
        if (as_text := call(swapped(cells, places))) is FAILED:
            return False
        if (result := call(swapped(cells, []))) is FAILED or not differ(as_text, result):
            return False
        return not differ(call(swapped(cells, places, "?")), result)

    for places in choices(cells):
        places = [i for i in places if cells[i].columns and type(cells[i].value) is not str]
        # It is asked again, in case the function draws.
        if places and all(is_known(places) for _ in range(_REPEATS)):
            return tuple(cells[i] for i in places)
    return ()


def differ(first: Any, second: Any) -> bool:
    first, second = read_outcome(first), read_outcome(second)
    return bool(first != second) and repr(first) != repr(second)


def with_arrays(outcome: Any) -> Any:
    if type(outcome) is Fields:
        return Fields(((name, with_arrays(x)) for name, x in dict.items(outcome)), "Row")
    return as_numbers(outcome) if type(outcome) is tuple else outcome


def each_outcome(outcomes: Any) -> Any:
    return values_in(with_names(outcomes))


def needs_arrays(measures: Sequence[Measure], outcomes: Any) -> bool:
    """Whether the first failure is for want of what only an array can do."""
    for outcome in each_outcome(outcomes):
        for measure in measures:
            try:
                measure(outcome)
            except Exception as error:
                is_of_type = isinstance(error, TypeError | AttributeError)
                if is_of_type and attempt(measure, with_arrays(outcome)) is not FAILED:
                    _require_one_divisor(measure, with_arrays(outcome))
                    return True
                return False
    return False


class _NoDivisorError(BaseException):
    """A function has asked a row for its spread, and left the divisor to the row's library."""


class _RowWithNoDivisor(np.ndarray[Any, Any]):
    def var(self, *args: Any, **options: Any) -> Any:
        return super().var(*args, **_with_divisor(options))

    def std(self, *args: Any, **options: Any) -> Any:
        return super().std(*args, **_with_divisor(options))


def _with_divisor(options: dict[str, Any]) -> dict[str, Any]:
    if "ddof" not in options:
        raise _NoDivisorError
    return options


def _require_one_divisor(measure: Measure, outcome: Any) -> None:
    """The function may have been written for pandas or Polars, which divide by n - 1."""

    def watched(part: Any) -> Any:
        return part.view(_RowWithNoDivisor) if type(part) is np.ndarray else part

    if type(outcome) is Fields:
        outcome = Fields(((name, watched(x)) for name, x in dict.items(outcome)), "Row")
    try:
        attempt(measure, watched(outcome))
    except _NoDivisorError:
        raise InputError(
            "of or given calls a row's std or var, which divides by n - 1 in pandas and Polars, "
            "but by n in NumPy. Say which is meant, with ddof=1 or ddof=0."
        ) from None


def require_one_result(measure: Measure, outcome: Any) -> None:
    """An array's `x == (6, 6)` is no answer of the tuple's kind, and so no rival to it."""
    with np.errstate(all="ignore"):
        ours, theirs = attempt(measure, outcome), attempt(measure, with_arrays(outcome))
    if FAILED is ours or FAILED is theirs:
        return
    ours, theirs = read_outcome(ours), read_outcome(theirs)
    if isinstance(ours, tuple) is isinstance(theirs, tuple) and differ(ours, theirs):
        raise InputError(
            f"For {outcome!r:.80}, of or given gives {ours!r:.40} if the cells are a tuple, but "
            f"{theirs!r:.40} if they are a NumPy array. Say which is meant: in the function, "
            "write np.array(x) or tuple(x) in place of x."
        )
