"""Finds a column of text, such as `$5.00`, that a function takes for numbers or truth values.

No text equals 0, and all of it is true. That is refused if it left the function with one result.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from exactprob.core.measure import LEFT_OUT, Measure
from exactprob.errors import InputError
from exactprob.recorded.misuse.readings import FAILED, attempt, differ

_MOST_ROWS = 2000


class _WatchedText(str):
    column: Any
    uses: dict[Any, str]

    def __eq__(self, other: object) -> Any:
        is_misspelt = type(other) is str and str(self) != other == self.strip(" \t\r\n'")
        if not (other is None or isinstance(other, str)) or is_misspelt:
            self.uses.setdefault(self.column, f"compares the text {self!r:.40} with {other!r:.40}")
        return super().__eq__(other)

    def __ne__(self, other: object) -> Any:
        return (self == other) is not True

    def __bool__(self) -> bool:
        self.uses.setdefault(self.column, f"tests the text {self!r:.40} for truth")
        return True

    def __getitem__(self, place: Any) -> str:
        part = super().__getitem__(place)
        if isinstance(place, int) and (self.endswith((")", "]")) or part in " ,;|"):
            self.uses.setdefault(self.column, f"takes one letter of the text {self!r:.40}")
        return part

    def __iter__(self) -> Iterator[str]:
        if self.endswith((")", "]")):
            self.uses.setdefault(self.column, f"goes through the letters of the text {self!r:.40}")
        return super().__iter__()

    __hash__ = str.__hash__


class WordUses:
    """For one measure. It is shown the distinct rows, until its result varies."""

    def __init__(self, measure: Measure) -> None:
        self._measure = measure
        self._uses: dict[Any, str] = {}
        self._not_only_words: set[Any] = set()
        self._first: list[Any] = []
        self._rows = 0
        self._has_varied = False

    def see(self, names: list[Any], columns: list[list[Any]], build: Any) -> None:
        for name, column in zip(names, columns, strict=True):
            if set(map(type, column)) - {str} or "" in column:
                self._not_only_words.add(name)
        for cells in zip(*columns, strict=True) if set(names) - self._not_only_words else ():
            if self._has_varied:
                return
            self._rows += 1
            watched = tuple(map(self._watched, names, cells)) if self._rows <= _MOST_ROWS else cells
            result = attempt(self._measure, build(watched))
            if result is not LEFT_OUT:
                self._first = self._first or [result]
                self._has_varied = result is FAILED or differ(result, self._first[0])

    def _watched(self, name: Any, cell: Any) -> Any:
        if name in self._not_only_words:
            return cell
        word = _WatchedText(cell)
        word.column, word.uses = name, self._uses
        return word

    def finish(self) -> None:
        for name in () if self._has_varied else self._uses.keys() - self._not_only_words:
            raise InputError(
                f"of or given {self._uses[name]}, and so answers alike for every row. That column "
                "holds only text: compare it with just that text, or convert it first."
            )
