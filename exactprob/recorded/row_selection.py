"""Which of a table's rows are trials of the outcome: those of one setting, and those with a value.

It works on the cells as the file has them, so a row that is left out is never read.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from exactprob.core.fields.column_rows import values_in
from exactprob.core.numerals import counted
from exactprob.errors import InputError
from exactprob.recorded.arrow_cells import as_bytes, each_distinct
from exactprob.recorded.cells import is_absent, is_truth_letter, value_spelled
from exactprob.recorded.column_types import is_padded
from exactprob.recorded.columns import find, is_index
from exactprob.recorded.request import CellError, Request, Rows, Sheet

_LISTED = 8


class Settings:
    """Keeps the rows that `where` asks for. Its columns are read after all the others."""

    def __init__(self, sheet: Sheet, request: Request) -> None:
        self._request, self._kept = request, 0
        self.columns = [find(name, sheet.names) for name in request.where]
        self._spellings: dict[str, str] = {}
        self._seen: dict[str, dict[str, None]] = {name: {} for name in request.where}

    def kept(self, rows: Rows) -> Rows:
        if not self.columns:
            return rows
        own = len(rows.columns) - len(self.columns)
        is_kept = np.ones(len(rows.columns[0]), dtype=bool)
        for name, column in zip(self._request.where, rows.columns[own:], strict=True):
            try:
                is_kept &= _marked(partial(self._matches, name), column)
            except CellError as cause:
                raise InputError(f"{rows.where(cause.row)}: {cause}") from None
        self._kept += int(is_kept.sum())
        return only(rows._replace(columns=rows.columns[:own]), np.flatnonzero(is_kept))

    def _matches(self, name: str, cell: str) -> bool:
        wanted, seen = self._request.where[name], self._seen[name]
        if len(seen) <= _LISTED:
            seen[cell] = None
        is_quoted = len(wanted) > 1 and wanted[0] == wanted[-1] == '"'
        if cell == wanted or (is_quoted and cell == wanted[1:-1]):
            return self._is_the_one_spelling(name, cell)
        # A merged cell is saved in the first of its rows alone.
        if not cell:
            raise CellError(
                f"{name!r} is empty, so this row may be of any setting. Fill it in, or remove the "
                "row. In pandas, reset_index() keeps cells from being merged."
            )
        value = value_spelled(wanted)
        is_text = value is None or is_truth_letter(wanted) or is_padded(wanted) or is_padded(cell)
        is_equal = not (is_text or is_quoted) and value == value_spelled(cell)
        return is_equal and self._is_the_one_spelling(name, cell)

    def _is_the_one_spelling(self, name: str, cell: str) -> bool:
        """1.1 and 1.10 are one number, but may be two versions."""
        if (first := self._spellings.setdefault(name, cell)) != cell:
            raise CellError(
                f"{name!r} has both {first} and {cell}, which may be one value or two labels. "
                f"Spell it one way, or put the label in quotation marks, as in '\"{cell}\"'."
            )
        return True

    def finish(self) -> None:
        request = self._request
        asked = " and ".join(f"{name}={value}" for name, value in request.where.items())
        if self._kept:
            request.note(f"Read the {counted(self._kept, 'row')} of {request.name} with {asked}.")
        elif asked:
            found = (
                f"{name!r} has {', '.join([*list(seen)[:_LISTED], *'…' * (len(seen) > _LISTED)])}"
                for name, seen in self._seen.items()
            )
            raise InputError(f"No row of {request.name} has {asked}. {'; '.join(found):.300}.")


class EmptyCells:
    """Leaves out the rows with no value: all of them if asked, and else only those at the end.

    Columns of unequal lengths end so. But so does a table that was sorted, with its missing values
    last, and there they are lost trials.
    """

    def __init__(self, sheet: Sheet, request: Request) -> None:
        self._sheet, self._request = sheet, request
        self.first = ""
        """The place of the first that was left out."""
        self._skipped = 0

    def without(self, rows: Rows, places: Sequence[int]) -> Rows:
        """`places` are those of the columns that need a value."""
        request, is_empty = self._request, np.zeros(len(rows.columns[0]), dtype=bool)
        for place in places:
            is_empty |= self.in_column(rows.columns[place])
        start = 0 if self.first else int(np.append(is_empty, True).argmax())
        if request.skip_empty and request.calls_a_function and is_empty.any():
            where = rows.where(int(is_empty.argmax()))
            raise InputError(f"{where}: a cell is empty, or says so. {request.if_empty}")
        if not request.skip_empty and not (is_empty[start:].all() and self._may_end_early()):
            if self.first:
                raise InputError(f"{self.first}: the outcome is empty. {request.if_empty}")
            return rows
        if is_empty.any():
            for place in () if request.numeric or request.labels else places:
                _refuse_none_among_words(rows.columns[place], rows)
            self.first = self.first or rows.where(start)
            self._skipped += int(is_empty.sum())
        return only(rows, np.flatnonzero(~is_empty))

    def in_column(self, column: Any) -> Any:
        return _marked(lambda x: is_absent(x) and x not in self._request.labels, column)

    def _may_end_early(self) -> bool:
        width, sample = len(self._sheet.names), self._sheet.sample
        columns = ([row[i].strip() for row in sample if i < len(row)] for i in range(width))
        # A function of the whole row may ask whether a cell is empty.
        is_asked = self._request.calls_a_function and not self._request.columns
        is_plain = width > 1 and self._request.counts is None and not is_asked
        return is_plain and not any(_is_sorted(x) and not is_index(x) for x in columns)

    def finish(self) -> None:
        request, rows = self._request, counted(self._skipped, "row")
        if request.skip_empty:
            request.doubts.lost = 0
        if self._skipped and request.skip_empty:
            request.note(f"Skipped {rows} with an empty cell, from {self.first}.")
        elif self._skipped:
            request.note(
                f"The column ends early: it is empty in the last {rows}, from {self.first}."
            )


def _refuse_none_among_words(column: Any, rows: Rows) -> None:
    is_none = _marked(lambda x: x.casefold() == "none", column)
    is_word = _marked(lambda x: not is_absent(x) and value_spelled(x) is None, column)
    if is_none.any() and is_word.any():
        raise InputError(
            f"{rows.where(int(is_none.argmax()))}: among other words, None may be an outcome. If "
            "so, give it another name. If not, leave those cells empty."
        )


def _is_sorted(cells: list[str]) -> bool:
    texts = [cell for cell in cells if not is_absent(cell)]
    numbers = [value for value in map(value_spelled, texts) if value is not None]
    values: list[Any] = numbers if len(numbers) == len(texts) else texts
    return sorted(values) in (values, values[::-1])


def _marked(is_marked: Callable[[str], bool], column: Any) -> Any:
    """It is asked once about each cell's text."""
    if isinstance(column, list | np.ndarray):
        column = as_bytes(map(str, values_in(column)))
    return np.asarray(each_distinct(lambda cell: is_marked(cell.strip()), column), dtype=bool)


def only(rows: Rows, kept: Any) -> Rows:
    return Rows(
        [_taken(column, kept) for column in rows.columns],
        lambda i: rows.where(kept[i]),
        {i: column.take(kept) for i, column in rows.others.items()},
        None if rows.doubtful is None else rows.doubtful[kept],
    )


def _taken(column: Any, rows: Any) -> Any:
    if isinstance(column, list):
        return [column[row] for row in rows]
    return column[rows] if isinstance(column, np.ndarray) else column.take(rows)
