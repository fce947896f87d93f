"""CSV, TSV and one value a line."""

from __future__ import annotations

import csv
import re
from collections import Counter, deque
from collections.abc import Iterator
from functools import reduce
from itertools import pairwise
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from exactprob.core.numerals import counted
from exactprob.recorded.request import CellError, Line, Request, Rows, Sheet
from exactprob.recorded.text_files.ambiguities import (
    refuse_gaps,
    refuse_numbers_as_names,
    refuse_split_brackets,
    refuse_split_decimals,
    refuse_split_names,
    refuse_split_thousands,
)
from exactprob.recorded.text_files.comments import Comments
from exactprob.recorded.text_files.layout import Layout, find_layout
from exactprob.recorded.text_files.lines import Lines, split_lines
from exactprob.recorded.text_files.separators import WHOLE_LINE, csv_reader, filled
from exactprob.recorded.text_files.sieve import Sieve
from exactprob.recorded.total_rows import LAST_ROWS


def delimited_sheet(lines: Lines, request: Request) -> Sheet:
    head = lines.head()
    comments = Comments(head, request)
    layout = find_layout(head, comments, request)
    refuse_gaps(head, layout, request)
    refuse_numbers_as_names(layout, request)
    refuse_split_decimals(layout, request)
    refuse_split_thousands(layout, request)
    refuse_split_brackets(layout, request)
    refuse_split_names(head, layout, request)
    sieve = Sieve(layout, request)
    body = _Body(lines, layout, comments, sieve, request)
    is_european = layout.separator == ";"
    return Sheet(sieve.names, sieve.sample, sieve.place, body.read, has_semicolons=is_european)


class _Body:
    """The rows below the header. Each is a trial, or holds nothing, or is refused."""

    def __init__(
        self, lines: Lines, layout: Layout, comments: Comments, sieve: Sieve, request: Request
    ) -> None:
        self._lines, self._layout, self._comments, self._request = lines, layout, comments, request
        self._sieve, self.width = sieve, sieve.width
        ends = Counter(map(filled, sieve.sample))
        self._usual_ends = {length for length, rows in ends.items() if rows > 1}
        self._columns: list[int] = []
        # A file whose lines end in "\r\r\n" has an empty line after each.
        self._is_double_spaced = len(layout.rows) > 2 and all(
            b.line - a.line > 1 for a, b in pairwise(layout.rows)
        )
        self._last_filled = self._last_blank = 0

    def read(self, columns: list[int]) -> Iterator[Rows]:
        self._columns, layout = columns, self._layout
        self._sieve.start(columns)
        # Reading starts at the header, as a row between it and the first outcome may be a fault.
        if layout.header:
            self._lines.skip(layout.header.line + "".join(layout.header.cells).count("\n"))
        elif layout.titles or layout.is_declared:
            self._lines.skip(layout.titles[-1].line if layout.titles else 1)
        self._last_filled = self._lines.line - 1
        while block := self._lines.block():
            table = self._as_a_grid(block)
            yield self._sifted(block) if table is None else self._all_of(table)
        # One empty line at the very end is what printing a whole text leaves.
        self._sieve.finish(spare=self._last_blank == self._lines.line - 1)

    def _as_a_grid(self, block: str) -> Any:
        """The block as an Arrow table, if each of its lines is plainly one trial."""
        separator = self._layout.separator
        content = block.encode(errors="surrogateescape")
        if self._sieve.is_after_a_gap or ("#" in block and re.search(r"(?m)^\s*#", block)):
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
        if self._has_a_header(table):
            return None
        is_spaced = (separator != " " and " " in block) or (separator != "\t" and "\t" in block)
        return None if is_spaced and _has_a_blank(own) else table

    def _has_a_header(self, table: Any) -> bool:
        """Its names may be in another order, but then the telling one has moved or is replaced."""
        if (telling := self._sieve.telling_column) is None:
            return False
        column = table[telling]
        if not self._sieve.header[telling].strip():
            return not pc.min(pc.binary_length(column)).as_py()
        names = (_bytes(name.strip()) for name in self._sieve.header if name.strip())
        text = column.chunk(0).buffers()[2].to_pybytes()
        # A search for one byte is many times faster than one for a word.
        names = (name for name in names if all(byte in text for byte in name) and name in text)
        return any(pc.any(pc.match_substring(column, name)).as_py() for name in names)

    def _all_of(self, table: Any) -> Rows:
        first = self._lines.line
        self._lines.line += len(table)
        self._last_filled = self._lines.line - 1
        for row in range(max(len(table) - LAST_ROWS, 0), len(table)):
            cells = [column[row].as_py().decode(errors="replace") for column in table.columns]
            self._sieve.last.append(Line(first + row, cells))
        arrays, is_alike = [column.chunk(0) for column in table.columns], None
        if recurring := self._sieve.recurring:
            matches = map(pc.equal, arrays, map(_bytes, recurring.cells))
            recurring.see(is_alike := reduce(pc.and_, matches).to_numpy(zero_copy_only=False))
        return Rows(
            [arrays[index] for index in self._columns],
            lambda row: self._request.place(first + row),
            {i: array for i, array in enumerate(arrays) if i not in self._columns},
            is_alike,
        )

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
                    self._last_filled = line
                    self._sieve.skipped["comment"] += 1
                elif self._is_a_trial(line, cells := next(reader)):
                    kept.append(Line(line, cells))
        except CellError as cause:
            raise self._request.error(line, cause) from None
        except csv.Error as cause:
            remedy = "Check that each quotation mark is closed."
            raise self._request.error(
                line, f"this row is not valid CSV ({cause}). {remedy}"
            ) from None
        self._request.refuse_padding(lines.line, self._sieve.skipped.total())
        columns = [[_bytes(row.cells[index]) for row in kept] for index in self._columns]
        return self._sieve.rows(kept, [pa.array(column, pa.binary()) for column in columns])

    def _is_a_trial(self, line: int, cells: list[str]) -> bool:
        if (lines := self._lines.line - line) > 1:
            self._refuse_swallowed_rows(cells, lines)
        if self._sieve.telling_column and ["", *cells] == self._sieve.header:
            cells = self._sieve.header  # R gives its row names no header.
        is_odd = len(cells) != self.width or not cells[self._columns[0]].strip()
        if not (is_odd and self._is_empty(cells)):
            self._last_filled = self._lines.line - 1
            return self._sieve.is_a_trial(line, cells)
        if len(cells) < 2 and self._is_double_spaced and line == self._last_filled + 1:
            self._sieve.skipped["empty row"] += 1
            return False
        # Programs write a lost trial with all its separators, of which a lone column has none.
        is_lone = len(cells) < 2 and (self.width == 1 or self._layout.separator == " ")
        self._last_blank = line if is_lone else 0
        self._sieve.skip_empty(line, 1, may_be_lost=is_lone or len(cells) > 1)
        return False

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
