"""The table in a sheet of an Excel workbook. Cells keep their types."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from itertools import islice
from typing import Any

import numpy as np

from exactprob.errors import InputError
from exactprob.recorded.columns import folded, is_position
from exactprob.recorded.doubts import Doubt
from exactprob.recorded.request import (
    IF_NO_TRIAL,
    SAMPLE_ROWS,
    CellError,
    Line,
    Request,
    Rows,
    Sheet,
)
from exactprob.recorded.text_files.ambiguities import refuse_numbers_as_names
from exactprob.recorded.text_files.layout import MAX_TITLE_ROWS, Layout, layout_of_rows
from exactprob.recorded.text_files.sieve import Sieve
from exactprob.recorded.typed_files.workbook_cells import (
    SheetRow,
    Uncalculated,
    Workbook,
    open_workbook,
)

_CHUNK_ROWS = 8192
_FEW_NUMBERS = 0.1


def workbook_sheet(path: str, request: Request) -> Sheet:
    with open_workbook(path, request) as book:
        place = _only_page(book, request)
        top = list(islice(filter(_has_data, book.rows(book.pages[place])), SAMPLE_ROWS))
    layout, table = _find_table(top, request)
    refuse_numbers_as_names(layout, request)
    sieve = Sieve(layout, request)

    def read(columns: list[int]) -> Iterator[Rows]:
        with open_workbook(path, request) as book:
            body = _SheetBody(layout, table, columns, sieve, request)
            page = book.pages[place]
            yield from body.read(book.rows(page), book.end_of_table(page))

    return Sheet(sieve.names, sieve.sample, sieve.place, read)


def _only_page(book: Workbook, request: Request) -> int:
    """The one that has cells, or the one that has the named columns."""
    tops = []
    for page in book.pages:
        rows = islice(filter(_has_data, book.rows(page)), MAX_TITLE_ROWS)
        tops.append({folded(str(x)) for row in rows for x in row.cells.values()})
    filled = [place for place, top in enumerate(tops) if top]
    if not filled:
        raise request.empty()
    names = {folded(name) for name in request.columns if not is_position(name)}
    found = [place for place in filled if names <= tops[place]] or filled
    if len(found) > 1:
        titles = ", ".join(repr(book.pages[place].title) for place in found[:6])
        raise InputError(
            f"{request.name} has {len(found)} sheets that may hold the outcomes: {titles}. Name a "
            "column that only one has, or save that one alone."
        )
    if len(filled) > 1:
        request.note(f"Read the sheet {book.pages[found[0]].title!r} of {request.name}.")
    return found[0]


def _find_table(top: list[SheetRow], request: Request) -> tuple[Layout, set[int]]:
    """With its columns. One that has a few cells and no header holds remarks, and is left out."""
    cells = [(i, x) for row in top for i, x in row.cells.items() if not _is_blank(x)]
    sizes = Counter(i for i, _ in cells)
    values = Counter(i for i, x in cells if not isinstance(x, str))
    most = max(sizes.values())
    table = {i for i in sizes if 2 * sizes[i] > most or values[i] > max(_FEW_NUMBERS * most, 1)}
    for name in filter(None, (*request.columns, request.counts)):
        if is_position(name):
            table |= {int(name) - 1} & sizes.keys()
        else:
            table |= {i for i, x in cells if isinstance(x, str) and folded(x) == folded(name)}

    def lines_of(columns: set[int]) -> list[Line]:
        lines = (Line(row.line, _texts(row, columns, max(columns) + 1)) for row in top)
        return [line for line in lines if any(line.cells)]

    layout = layout_of_rows({"\t": lines_of(table)}, request)
    if header := layout.header:
        named = next(row for row in top if row.line == header.line)
        below = {i for row in top if row.line > header.line for i in row.cells}
        if more := {i for i in below - table if isinstance(named.cells.get(i), str)}:
            table |= more
            rows = [row for row in lines_of(table) if row.line >= header.line]
            layout = layout._replace(header=rows[0], rows=rows[1:])
    return layout, table


class _SheetBody:
    """The rows below the header."""

    def __init__(
        self, layout: Layout, table: set[int], columns: list[int], sieve: Sieve, request: Request
    ) -> None:
        self._table, self._columns, self._sieve, self._request = table, columns, sieve, request
        self._next = layout.header.line + 1 if layout.header else layout.rows[0].line
        self._width = max(table) + 1

    def read(self, rows: Iterator[SheetRow], end: int) -> Iterator[Rows]:
        self._sieve.start(self._columns)
        trials = self._trials(rows, end)
        while some := list(islice(trials, _CHUNK_ROWS)):
            columns = [[row.cells.get(i, "") for row, _ in some] for i in self._columns]
            found = self._sieve.rows([line for _, line in some], columns)
            if (is_hidden := np.array([row.is_hidden for row, _ in some])).any():
                self._doubt(some[int(is_hidden.argmax())][0].line)
                is_alike = False if found.doubtful is None else found.doubtful
                found = found._replace(doubtful=is_hidden | is_alike)
            yield found
        self._sieve.finish()

    def _trials(self, rows: Iterator[SheetRow], end: int) -> Iterator[tuple[SheetRow, Line]]:
        first = self._next
        for row in (row for row in rows if row.line >= first):
            if _is_a_comment(row):
                self._skip_to(row.line)
                self._sieve.skipped["comment"] += 1
                continue
            outside = (x for i, x in row.cells.items() if i not in self._table)
            self._sieve.skipped["stray cell"] += sum(not _is_blank(x) for x in outside)
            if not any(texts := _texts(row, self._table, self._width)):
                # pandas writes a missing value as empty text, also in the last rows.
                end = max(end, row.line) if self._columns[0] in row.cells else end
                continue
            self._skip_to(row.line)
            try:
                if self._sieve.is_a_trial(row.line, texts):
                    self._require_values(row)
                    yield row, Line(row.line, texts)
            except CellError as cause:
                raise self._request.error(row.line, cause) from None
        self._skip_to(end + 1)

    def _skip_to(self, line: int) -> None:
        if line > self._next:
            if len(self._table) == 1 and not self._request.skip_empty:
                raise self._request.error(
                    self._next,
                    f"the outcome is empty, which cannot be judged. {IF_NO_TRIAL}",
                )
            self._sieve.skip_empty(self._next, line - self._next)
        self._next = line + 1

    def _require_values(self, row: SheetRow) -> None:
        if any(isinstance(row.cells.get(i), Uncalculated) for i in self._columns):
            raise CellError(
                "this formula has no saved value. Open the workbook in a spreadsheet, have it "
                "recalculated and save it, or write values in place of formulas."
            )

    def _doubt(self, line: int) -> None:
        sentence = (
            f"{self._request.name} has hidden rows, from line {line}. Show them if they are "
            "trials, or else remove them."
        )
        self._request.doubts.readings.setdefault("hidden", Doubt(sentence, {"wary": True}))


def _is_blank(value: Any) -> bool:
    return isinstance(value, str) and not value.strip()


def _is_a_comment(row: SheetRow) -> bool:
    return len(row.cells) == 1 and str(row.cells.get(0)).startswith("# ")


def _has_data(row: SheetRow) -> bool:
    return not (all(map(_is_blank, row.cells.values())) or _is_a_comment(row))


def _texts(row: SheetRow, columns: set[int], width: int) -> list[str]:
    """For telling headers and labels from trials. No outcome is read from them."""
    texts = [""] * width
    for index in columns & row.cells.keys():
        value = row.cells[index]
        # With all its digits, 1.234 gives no hint of points between thousands.
        texts[index] = f"{value:.16e}" if isinstance(value, float) else str(value).strip()
    return texts
