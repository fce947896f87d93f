"""Comparisons in `of` and `given` that can never hold, such as that of a file's 6 with "6".

Python answers False to them, and the trial would count as a loss. To find them, the function is
called again on a few outcomes, with a stand-in that notes what it is asked.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from copy import copy
from typing import Any

from exactprob.core.fields import Fields, with_names
from exactprob.core.measure import Measure, Readings
from exactprob.errors import InputError
from exactprob.recorded.cells import stands_for_false

_MOST_KEPT, _FROM_A_CHUNK = 1024, 256
_TRIES_FOR_A_VALUE, _MOST_TRIES, _MOST_QUESTIONS = 4, 400, 1000
_WHOLE = re.compile(r"0|-?[1-9][0-9]{0,17}")


class _StandIn:
    """It equals what `fits`, and has no arithmetic. After its one call it equals nothing."""

    def __init__(self, key: Any, fits: Callable[[Any], bool]) -> None:
        self._key, self._fits, self._asked = key, fits, 0
        self._is_live, self.was_matched, self.was_tested = True, False, False

    def _count(self) -> bool:
        self._asked += 1
        if self._is_live and self._asked > _MOST_QUESTIONS:
            raise TypeError("a loop is waiting for a real outcome")
        return self._is_live

    def __hash__(self) -> int:
        self._count()
        return hash(self._key)

    def __eq__(self, other: object) -> bool:
        is_match = self._count() and self._fits(other)
        self.was_matched |= is_match
        return is_match

    def __bool__(self) -> bool:
        self.was_tested |= self._count()
        return True

    def given_to(self, function: Callable[[Any], Any]) -> _StandIn:
        with suppress(Exception):
            function(self)
        self._is_live = False
        return self


def _like(value: Any) -> _StandIn:
    return _StandIn(value, lambda other: isinstance(other, str | int | float) and other == value)


class Mismatches:
    """It keeps a few outcomes as they pass, and tries them once all have been measured."""

    def __init__(self, measures: Sequence[Measure], is_file: bool) -> None:
        self._measures = [measure for measure in measures if measure.calls_a_function]
        self._is_file, self._are_rows = is_file, False
        self._kept: list[Any] = []

    def watching(self, read: Callable[[Any], Any]) -> Callable[[Any], Any]:
        def keep_and_read(outcome: Any) -> Any:
            if len(self._kept) < _MOST_KEPT:
                self._kept.append(outcome)
            return read(outcome)

        return keep_and_read if self._measures else read

    def see(self, outcomes: Any) -> None:
        if self._measures and len(self._kept) < _MOST_KEPT and type(outcomes[0]) is not Readings:
            few = with_names(outcomes[:: len(outcomes) // _FROM_A_CHUNK | 1])
            self._kept += few.tolist() if hasattr(few, "tolist") else few
            self._are_rows = type(few[0]) is Fields and few[0].is_dataclass

    def refuse(self) -> None:
        for measure in self._measures:
            if self._are_rows:
                self._refuse_a_whole_row(measure)
            tries: dict[Any, int] = {}
            for outcome in self._kept:
                for place, value, put in _cells(outcome):
                    is_suspect = self._twin(value) is not None or stands_for_false(value)
                    if is_suspect and tries.get((place, value), 0) < _TRIES_FOR_A_VALUE:
                        tries[place, value] = tries.get((place, value), 0) + 1
                        self._refuse_a_cell(value, lambda x, m=measure, put=put: m(put(x)))  # type: ignore[misc]
                if sum(tries.values()) >= _MOST_TRIES:
                    break

    def _twin(self, value: Any) -> Any:
        """What the user may believe it to be. Only a file's numbers were text before."""
        if isinstance(value, str):
            whole = int(value) if _WHOLE.fullmatch(value) else None
            return {"True": True, "False": False}.get(value, whole)
        return str(value) if self._is_file else None

    def _refuse_a_cell(self, value: Any, measured: Callable[[Any], Any]) -> None:
        own, twin = _like(value).given_to(measured), self._twin(value)
        if own.was_tested and stands_for_false(value):
            raise InputError(
                f"of or given tests the text {value!r} for truth, and Python takes any text as "
                f"true. Compare it, as in != {value!r}."
            )
        if twin is not None and not own.was_matched and _like(twin).given_to(measured).was_matched:
            raise InputError(
                f"of or given looks for {twin!r}, but the data is read as {value!r}, which is not "
                f"equal to it. Compare with {value!r} itself, or convert the outcome first."
            )

    def _refuse_a_whole_row(self, measure: Measure) -> None:
        stand_in = _StandIn(None, lambda other: isinstance(other, str | int | float))
        if callable(measure.steps[0][1]) and stand_in.given_to(measure.steps[0][1]).was_matched:
            raise InputError(
                f"of or given compares an outcome with one value, but an outcome is a whole row: "
                f"{self._kept[0]!r:.80}. Take one of its fields, or give column=."
            )


def _cells(outcome: Any) -> Iterator[tuple[Any, Any, Callable[[Any], Any]]]:
    """Each number or text in it: its place, itself, and what puts another value there."""
    if isinstance(outcome, str | int | float):
        yield None, outcome, lambda x: x
    elif isinstance(outcome, dict) or type(outcome) in (list, tuple):
        for place, value in outcome.items() if isinstance(outcome, dict) else enumerate(outcome):
            if isinstance(value, str | int | float):
                yield place, value, lambda x, place=place: _with(outcome, place, x)  # type: ignore[misc]


def _with(outcome: Any, place: Any, value: Any) -> Any:
    changed = list(outcome) if type(outcome) is tuple else copy(outcome)
    changed[place] = value
    return tuple(changed) if type(outcome) is tuple else changed
