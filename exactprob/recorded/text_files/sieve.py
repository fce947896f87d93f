"""Which rows below a header are trials, in a text table or in a workbook's sheet."""

from __future__ import annotations

from collections import Counter, deque
from typing import Any

import numpy as np

from exactprob.core.numerals import counted
from exactprob.recorded.arrow_cells import as_bytes
from exactprob.recorded.cells import is_number, is_outcome
from exactprob.recorded.doubts import Doubt
from exactprob.recorded.request import CellError, Line, Request, Rows, option
from exactprob.recorded.text_files.layout import Layout
from exactprob.recorded.text_files.recurring_headers import RecurringHeader
from exactprob.recorded.text_files.separators import filled
from exactprob.recorded.total_rows import LAST_ROWS, refuse_totals

_FEW_ROWS, _LONG_RUN = 4, 20


class Sieve:
    """It is shown the rows in order, and keeps count of those that are skipped."""

    def __init__(self, layout: Layout, request: Request) -> None:
        self._layout, self._request = layout, request
        self.header = layout.header.cells if layout.header else []
        self.sample = [row.cells for row in layout.rows if row.cells != self.header]
        self.width = filled(self.header) or len(layout.rows[0].cells)
        self.names = self.header[: self.width] or [""] * self.width
        self.place = request.place((layout.header or layout.rows[0]).line)
        self.recurring = RecurringHeader.of(layout, request)
        self.skipped: Counter[str] = Counter()
        self.last: deque[Line] = deque(maxlen=LAST_ROWS)
        self.is_after_a_gap = False
        self.telling_column: int | None = None
        """One whose header could be no cell of a trial, and so shows that the header is back."""
        self._columns: list[int] = []
        self._names = sorted(name.strip() for name in self.header)
        self._lost = self._first_lost = 0
        self._start_of_run = layout.rows[0].line
        self._stray: Line | None = None

    def start(self, columns: list[int]) -> None:
        self._columns, request = columns, self._request

        def tells(index: int) -> bool:
            cells = (row[index] for row in self.sample if index < len(row))
            return not is_outcome(self.header[index], request) and (
                index == columns[0] or all(map(is_number, cells))
            )

        places = [columns[0], *range(self.width)] if self.header else []
        self.telling_column = next(filter(tells, places), None)

    def skip_empty(self, line: int, rows: int, may_be_lost: bool = True) -> None:
        """A program may have written them for trials that it lost."""
        self.skipped["empty row"] += rows
        self.is_after_a_gap = bool(self.last)
        if may_be_lost:
            self._lost, self._first_lost = self._lost + rows, self._first_lost or line

    def is_a_trial(self, line: int, cells: list[str]) -> bool:
        if (telling := self.telling_column) is not None and self._is_the_header(cells, telling):
            self.skipped["repeated header"] += 1
            self._doubt_the_header(line)
            return False
        if self.is_after_a_gap:
            self._stray = Line(line, cells) if self._may_be_a_stray(cells) else self._stray
            self._start_of_run, self.is_after_a_gap = line, False
        self.last.append(Line(line, cells))
        return True

    def _doubt_the_header(self, line: int) -> None:
        """Where any text may be an outcome, a first line that comes again may be a rare one."""
        request = self._request
        is_guessed = request.has_header is None and not request.columns and self.width == 1
        if is_guessed and request.calls_a_function:
            sentence = (
                f"The first row of {request.name}, {self.header[0]!r:.60}, comes again in line "
                f"{line}, so it may be an outcome. Say which, with {option('header', 'yes')} or "
                f"{option('header', 'no')}."
            )
            doubt = Doubt(sentence, {"header": False}, may_fail=True)
            request.doubts.readings.setdefault("first row", doubt)

    def _doubt_a_leading_count(self) -> None:
        """Programs in C often write how many trials follow."""
        request, first = self._request, self._layout.rows[0]
        rows = self.last[-1].line - first.line if self.last else 0
        is_guessed = request.has_header is None and not self.header
        if is_guessed and rows > _LONG_RUN and first.cells == [str(rows)]:
            sentence = (
                f"Line {first.line} of {request.name} may be the number of trials. Say whether it "
                f"is, with {option('header', 'yes')} or {option('header', 'no')}."
            )
            request.doubts.readings["count"] = Doubt(sentence, {"header": "yes"}, is_slight=True)

    def _is_the_header(self, cells: list[str], telling: int) -> bool:
        if telling >= len(cells) or cells[telling].strip() not in self._names:
            return False
        names = [cell.strip() for cell in cells]
        if names == [name.strip() for name in self.header]:
            return True
        if sorted(names) == self._names and not any(is_outcome(x, self._request) for x in names):
            raise CellError(
                "the header comes again, with its columns in another order. Write every batch "
                "with the columns in one order."
            )
        return False

    def _may_be_a_stray(self, cells: list[str]) -> bool:
        """The other columns tell, by going on as before. With none, a long unbroken run does."""

        def kind(row: list[str], index: int) -> tuple[bool, bool]:
            cell = row[index].strip() if index < len(row) else ""
            return bool(cell), is_number(cell)

        changes = []
        for index in set(range(self.width)).difference(self._columns):
            kinds = {kind(row.cells, index) for row in self.last}
            if len(kinds) == 1 and (False, False) not in kinds:
                changes.append(kind(cells, index) not in kinds)
        return any(changes) if changes else self.last[-1].line - self._start_of_run > _LONG_RUN

    def rows(self, kept: list[Line], columns: list[Any]) -> Rows:
        """`columns` has the cells that are wanted, from the rows that were kept."""
        is_alike = None
        if recurring := self.recurring:
            recurring.see(is_alike := np.array([x.cells == recurring.cells for x in kept], bool))
        others = {
            i: as_bytes(row.cells[i] if i < len(row.cells) else "" for row in kept)
            for i in range(self.width)
            if i not in self._columns
        }
        return Rows(columns, lambda row: self._request.place(kept[row].line), others, is_alike)

    def finish(self, spare: int = 0) -> None:
        """`spare` of the empty rows are known to be no trials."""
        layout, request = self._layout, self._request
        is_needed = request.skip_empty and 0 in self._columns  # So a row without it is left out.
        last = [row for row in self.last if row.cells[0].strip() or not is_needed]
        refuse_totals(last, layout.rows, self.width, request)
        if self._stray and self._stray in list(self.last)[-_FEW_ROWS:]:
            raise request.error(
                self._stray.line,
                "this row stands apart from the table, so it may be no trial. Remove it, or if it "
                "is one, remove the empty rows above it.",
            )
        if self.recurring:
            self.recurring.refuse_even_steps()
        self._doubt_a_leading_count()
        request.doubts.lost = lost = self._lost - spare
        request.doubts.empty_rows = (
            f"{request.name} has {counted(lost, 'empty row')}, from line {self._first_lost}"
        )
        if layout.titles:
            self.skipped["title row"] = len(layout.titles)
        parts = [counted(n, kind) for kind, n in sorted(self.skipped.items()) if n]
        if layout.header and request.column is None and request.counts is None:
            names = ", ".join(repr(self.header[column].strip()) for column in self._columns)
            parts.insert(0, f"the header {names:.60}")
        if parts:
            request.note(f"Skipped in {request.name}: {', '.join(parts)}.")
