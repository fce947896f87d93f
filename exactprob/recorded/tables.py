"""CSV, TSV and one value a line."""

from __future__ import annotations

import csv
import re
from collections import Counter, deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import Any

from exactprob.core.numerals import counted
from exactprob.recorded.cells import Cells, is_outcome
from exactprob.recorded.columns import choose
from exactprob.recorded.layout import (
    WHOLE_LINE,
    Layout,
    csv_reader,
    declared_separator,
    filled,
    find_layout,
)
from exactprob.recorded.request import CellError, Chunk, Request, in_chunks

_SUMMARY = re.compile(
    r"\s*((grand|sub) ?)?(totals?|sum|summe|gesamt|all|overall|mean|average|avg|median|count|min"
    r"|max|std|sd)\s*:?\s*",
    re.IGNORECASE,
)
_LAST_ROWS = 8


def read_table(head: Sequence[str], rest: Iterable[str], request: Request) -> Iterator[Chunk]:
    if declared := declared_separator(head):
        head = ["\n", *head[1:]]
    layout = find_layout(head, declared, request)
    return in_chunks(_TableReader(layout, request).rows(head, rest), request)


class _TableReader:
    def __init__(self, layout: Layout, request: Request) -> None:
        self.layout, self.request = layout, request
        self.sample = sample = [row.cells for row in layout.rows if row.cells != self.header]
        self.width = filled(self.header) if self.header else len(layout.rows[0].cells)
        names = self.header[: self.width] or [""] * self.width
        try:
            self.column, self.counts = choose(names, sample, request)
        except CellError as cause:
            raise request.error((layout.header or layout.rows[0]).line, cause) from None
        self.outcome = self._cells(self.column).outcome
        self.count = None if self.counts is None else self._cells(self.counts).count
        self.skipped: Counter[str] = Counter()
        ends = Counter(map(filled, sample))
        self._usual_ends = {length for length, rows in ends.items() if rows > 1}

    @property
    def header(self) -> list[str]:
        return self.layout.header.cells if self.layout.header else []

    def rows(self, head: Sequence[str], rest: Iterable[str]) -> Iterator[tuple[int, Any, int]]:
        """The line, outcome and count of each row."""
        # Reading starts at the header, as a row between it and the first outcome may be a fault.
        line = (self.layout.header or self.layout.rows[0]).line
        offset = line - 1 if self.layout.header or self.layout.titles else 0
        reader = csv_reader(chain(head[offset:], rest), self.layout.separator, strict=True)
        header, width, column, outcome = self.header, self.width, self.column, self.outcome
        repeats = bool(header) and not is_outcome(header[column], self.request)
        last: deque[tuple[int, list[str]]] = deque(maxlen=_LAST_ROWS)
        line = following = offset + 1
        try:
            if header:
                next(reader)
                following = offset + reader.line_num + 1
            for cells in reader:
                line, following = following, offset + reader.line_num + 1
                if following - line > 1:
                    self._refuse_swallowed_rows(cells, following - line)
                if (len(cells) != width or not cells[column].strip()) and self._is_empty(cells):
                    self.skipped["empty row"] += 1
                elif repeats and cells == header:
                    self.skipped["repeated header"] += 1
                else:
                    last.append((line, cells))
                    yield line, outcome(cells[column]), self._count(cells) if self.count else 1
        except CellError as cause:
            raise self.request.error(line, cause) from None
        except csv.Error as cause:
            raise self.request.error(
                following,
                f"this row is not valid CSV ({cause}). Check that each quotation mark is closed.",
            ) from None
        self._refuse_summaries(last)
        self._report_skipped()

    def _cells(self, index: int) -> Cells:
        own = [row[index] for row in self.sample if index < len(row)]
        others = (cell for row in self.sample[:50] for i, cell in enumerate(row) if i != index)
        return Cells(self.request, own, others, semicolons=self.layout.separator == ";")

    def _count(self, cells: list[str]) -> int:
        assert self.count is not None
        assert self.counts is not None
        return self.count(cells[self.counts])

    def _is_empty(self, cells: list[str]) -> bool:
        """Whether an odd row holds nothing. Raises if its cells may have slid to other columns."""
        used = filled(cells)
        if not used:
            # pandas writes a missing value in a lone column as "", and that was a trial.
            return cells != [""] or self.layout.separator != WHOLE_LINE
        if used > self.width or (len(cells) < self.width and not self._may_be_short(len(cells))):
            found = used if used > self.width else len(cells)
            raise CellError(
                f"this row has {counted(found, 'cell')}, but the table has "
                f"{counted(self.width, 'column')}. Correct or remove it; a cell that holds the "
                "separator needs quotation marks."
            )
        return False

    def _may_be_short(self, length: int) -> bool:
        """Whether a row may end here: after all that is used, and where other rows end too."""
        return length > max(self.column, self.counts or 0) and length in self._usual_ends

    def _refuse_swallowed_rows(self, cells: list[str], lines: int) -> None:
        """Two stray quotation marks make one cell of all the rows between them."""
        separator = self.layout.separator
        pieces = separator.join(cells).split("\n")
        if self.width == 1 and not self.request.numeric and cells[0] in self.request.labels:
            return
        if all(piece.count(separator) >= self.width - 1 for piece in pieces if piece):
            raise CellError(
                f"a quoted cell runs over {lines:,} lines that look like rows. Check that each "
                "quotation mark is closed."
            )

    def _refuse_summaries(self, last: Sequence[tuple[int, list[str]]]) -> None:
        """A row of totals under the data would pass for one more trial."""
        if not last:
            return
        start = last[0][0]
        above = [row.cells for row in self.layout.rows if row.line < start] or [last[0][1]]
        for line, cells in list(last)[1:]:
            for i, cell in enumerate(cells[: self.width]):
                peers = [row[i].strip() for row in above if i < len(row)]
                labelled = _SUMMARY.fullmatch(cell) and cell.strip() not in self.request.labels
                if labelled and not any(map(_SUMMARY.fullmatch, peers)):
                    cause = f"{cell.strip()!r} looks like a summary of the rows above, not a trial."
                elif i == 0 and not cell.strip() and line == last[-1][0] and _are_ids(peers):
                    cause = "this last row has no first cell, so it looks like a row of totals."
                else:
                    continue
                raise self.request.error(line, f"{cause} Remove the row, or relabel it.")

    def _report_skipped(self) -> None:
        layout, request = self.layout, self.request
        if layout.titles:
            self.skipped["title row"] = len(layout.titles)
        parts = [counted(n, kind) for kind, n in sorted(self.skipped.items())]
        if layout.header and request.column is None and request.counts is None:
            parts.insert(0, f"the header {self.header[self.column].strip()!r:.60}")
        if parts:
            request.note(f"Skipped in {request.name}: {', '.join(parts)}.")


def _are_ids(cells: Sequence[str]) -> bool:
    return len(set(cells)) == len(cells) and all(re.search(r"\d", cell) for cell in cells)
