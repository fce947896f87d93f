"""CSV, TSV and one value a line."""

from __future__ import annotations

import csv
import re
from collections import Counter, deque
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from exactprob.core.numerals import counted
from exactprob.recorded.ambiguities import (
    refuse_appended_headers,
    refuse_gaps,
    refuse_split_decimals,
)
from exactprob.recorded.cells import is_outcome
from exactprob.recorded.comments import Comments
from exactprob.recorded.layout import Layout, find_layout
from exactprob.recorded.lines import Lines, split_lines
from exactprob.recorded.request import CellError, Request, Rows, Sheet, option
from exactprob.recorded.separators import WHOLE_LINE, Line, csv_reader, filled
from exactprob.recorded.totals import LAST_ROWS, refuse_subtotals, refuse_totals


def delimited_sheet(lines: Lines, request: Request) -> Sheet:
    head = lines.head()
    comments = Comments(head, request)
    layout = find_layout(head, comments, request)
    refuse_gaps(head, layout, request)
    refuse_split_decimals(layout, request)
    refuse_appended_headers(layout, request)
    body = _Body(lines, layout, comments, request)
    names = body.header[: body.width] or [""] * body.width
    place = request.place((layout.header or layout.rows[0]).line)
    return Sheet(names, body.sample, place, body.read, has_semicolons=layout.separator == ";")


class _Body:
    """The rows below the header. Each is a trial, or holds nothing, or is refused."""

    def __init__(self, lines: Lines, layout: Layout, comments: Comments, request: Request) -> None:
        self._lines, self._layout, self._comments, self._request = lines, layout, comments, request
        self.header = layout.header.cells if layout.header else []
        self.sample = [row.cells for row in layout.rows if row.cells != self.header]
        self.width = filled(self.header) or len(layout.rows[0].cells)
        ends = Counter(map(filled, self.sample))
        self._usual_ends = {length for length, rows in ends.items() if rows > 1}
        self._skipped: Counter[str] = Counter()
        self._last: deque[Line] = deque(maxlen=LAST_ROWS)
        self._columns: list[int] = []

    def read(self, columns: list[int]) -> Iterator[Rows]:
        self._columns, layout = columns, self._layout
        self._doubt_the_first_row()
        refuse_subtotals(layout.rows, columns, self._request)
        # Reading starts at the header, as a row between it and the first outcome may be a fault.
        if layout.header:
            self._lines.skip(layout.header.line + "".join(self.header).count("\n"))
        elif layout.titles or layout.is_declared:
            self._lines.skip(layout.titles[-1].line if layout.titles else 1)
        while block := self._lines.block():
            table = self._as_a_grid(block)
            yield self._sifted(block) if table is None else self._all_of(table)
        refuse_totals(list(self._last), layout.rows, self.width, self._request)
        self._report_skipped()

    def _as_a_grid(self, block: str) -> Any:
        """The block as an Arrow table, if each of its lines is plainly one trial."""
        separator = self._layout.separator
        content = block.encode(errors="surrogateescape")
        if "#" in block and re.search(r"(?m)^\s*#", block):
            return None
        if '"' in block and not _has_plain_quotes(content, separator):
            return None
        names = list(map(str, range(max(self.width, len(self._layout.rows[0].cells)))))
        try:
            table = arrow_csv.read_csv(
                pa.py_buffer(content),
                arrow_csv.ReadOptions(use_threads=False, block_size=2**24, column_names=names),
                arrow_csv.ParseOptions(delimiter=separator, ignore_empty_lines=False),
                arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.binary())),
            ).combine_chunks()
        except pa.ArrowInvalid:
            return None
        own = table[self._columns[0]]
        needed = table.columns if separator == " " else [own]
        if any(not pc.min(pc.binary_length(column)).as_py() for column in needed):
            return None
        if any(pc.max(pc.binary_length(extra)).as_py() for extra in table.columns[self.width :]):
            return None
        name = self._repeatable_name
        if name and name in block and pc.any(pc.match_substring(own, _bytes(name))).as_py():
            return None
        is_spaced = (separator != " " and " " in block) or (separator != "\t" and "\t" in block)
        return None if is_spaced and _has_a_blank(own) else table

    def _all_of(self, table: Any) -> Rows:
        first = self._lines.line
        self._lines.line += len(table)
        for row in range(max(len(table) - LAST_ROWS, 0), len(table)):
            cells = [column[row].as_py().decode(errors="replace") for column in table.columns]
            self._last.append(Line(first + row, cells))
        columns = [table[index].chunk(0) for index in self._columns]
        return Rows(columns, lambda row: self._request.place(first + row))

    def _sifted(self, block: str) -> Rows:
        """Goes through a block that has comments, empty rows, odd rows or cells of many lines."""
        waiting, lines = deque(split_lines(block)), self._lines

        def feed() -> Iterator[str]:
            while waiting:
                lines.line += 1
                yield waiting.popleft()
                if not waiting:  # A quoted cell goes on into the next block.
                    waiting.extend(split_lines(lines.block()))

        reader, kept = csv_reader(feed(), self._layout.separator, strict=True), []
        try:
            while waiting:
                line = lines.line
                if self._comments.includes(waiting[0], line > self._layout.rows[0].line):
                    waiting.popleft()
                    lines.line += 1
                    self._skipped["comment"] += 1
                elif self._is_a_trial(cells := next(reader), lines.line - line):
                    kept.append(Line(line, cells))
        except CellError as cause:
            raise self._request.error(line, cause) from None
        except csv.Error as cause:
            remedy = "Check that each quotation mark is closed."
            raise self._request.error(
                line, f"this row is not valid CSV ({cause}). {remedy}"
            ) from None
        self._last.extend(kept[-LAST_ROWS:])
        columns = [[_bytes(row.cells[index]) for row in kept] for index in self._columns]
        arrays = [pa.array(column, pa.binary()) for column in columns]
        return Rows(arrays, lambda row: self._request.place(kept[row].line))

    def _is_a_trial(self, cells: list[str], lines: int) -> bool:
        if lines > 1:
            self._refuse_swallowed_rows(cells, lines)
        if self._repeatable_name and cells == self.header:
            self._skipped["repeated header"] += 1
            return False
        is_odd = len(cells) != self.width or not cells[self._columns[0]].strip()
        if is_odd and self._is_empty(cells):
            self._skipped["empty row"] += 1
            return False
        return True

    @cached_property
    def _repeatable_name(self) -> str:
        """The outcomes' header, if a row that repeats it could be no trial."""
        name = self.header[self._columns[0]].strip() if self.header else ""
        return "" if is_outcome(name, self._request) else name

    def _is_empty(self, cells: list[str]) -> bool:
        """Whether an odd row holds nothing. Raises if its cells may have slid to other columns."""
        used = filled(cells)
        if not used:
            # pandas writes a missing value in a lone column as "", and that was a trial.
            return cells != [""] or self._layout.separator != WHOLE_LINE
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
        return length > max(self._columns) and length in self._usual_ends

    def _refuse_swallowed_rows(self, cells: list[str], lines: int) -> None:
        """Two stray quotation marks make one cell of all the rows between them."""
        separator = self._layout.separator
        pieces = separator.join(cells).split("\n")
        if self.width == 1 and not self._request.numeric and cells[0] in self._request.labels:
            return
        if all(piece.count(separator) >= self.width - 1 for piece in pieces if piece):
            raise CellError(
                f"a quoted cell runs over {lines:,} lines that look like rows. Check that each "
                "quotation mark is closed."
            )

    def _doubt_the_first_row(self) -> None:
        """pandas heads columns that have no names with 0, 1, 2."""
        request, (first, *others) = self._request, self._layout.rows
        if request.has_header is not None or self.header:
            return
        column = self._columns[0]
        is_numbered = first.cells == [str(place) for place in range(self.width)]
        if is_numbered and str(column) not in ("".join(x.cells[column:][:1]) for x in others):
            request.doubt(
                f"Line {first.line} of {request.name} may be a header, since pandas calls a first "
                f"column 0. Say which, with {option('header', 'yes')} or {option('header', 'no')}."
            )

    def _report_skipped(self) -> None:
        layout, request = self._layout, self._request
        if layout.titles:
            self._skipped["title row"] = len(layout.titles)
        parts = [counted(n, kind) for kind, n in sorted(self._skipped.items())]
        if layout.header and request.column is None and request.counts is None:
            parts.insert(0, f"the header {self.header[self._columns[0]].strip()!r:.60}")
        if parts:
            request.note(f"Skipped in {request.name}: {', '.join(parts)}.")


def _has_plain_quotes(content: bytes, separator: str) -> bool:
    """Arrow would make something of any others, where a stray one must be refused."""
    mark = rf"\x{ord(separator):02x}"
    cell = rf'"(?:[^"\n]|"")*"|[^"{mark}\n]*'
    return pc.match_substring_regex(content, rf"\A(?:(?:{cell})[{mark}\n])*\z").as_py()


def _has_a_blank(column: Any) -> bool:
    trimmed = pc.ascii_trim_whitespace(column.chunk(0).view(pa.string()))
    return not pc.min(pc.binary_length(trimmed)).as_py()


def _bytes(text: str) -> bytes:
    return text.encode(errors="surrogateescape")
