"""Excel's workbooks. A sheet is read as the CSV that it would be saved as."""

from __future__ import annotations

import csv
import tempfile
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from itertools import islice
from typing import Any, TextIO

from exactprob.errors import InputError
from exactprob.recorded.columns import folded, is_position
from exactprob.recorded.delimited import delimited_sheet
from exactprob.recorded.layout import MAX_TITLE_ROWS
from exactprob.recorded.lines import Lines
from exactprob.recorded.request import Request, Rows, Sheet


def workbook_sheet(path: str, request: Request) -> Sheet:
    import openpyxl

    text = tempfile.TemporaryFile("w+", encoding="utf-8")  # noqa: SIM115 - `read` closes it.
    try:
        with open(path, "rb") as file, warnings.catch_warnings(action="ignore"):
            book = openpyxl.load_workbook(file, read_only=True, data_only=True)
            with closing(book):
                _write(_only_page(book.worksheets, request), text)
    except (KeyError, OSError, SyntaxError, zipfile.BadZipFile):
        raise InputError(
            f"{request.name} is an archive, or a damaged workbook. Unpack it, or save it as xlsx."
        ) from None
    text.seek(0)
    sheet = delimited_sheet(Lines(text, request), request)

    def read(columns: list[int]) -> Iterator[Rows]:
        with text:
            yield from sheet.read(columns)

    return replace(sheet, read=read)


def _only_page(pages: list[Any], request: Request) -> Any:
    """The one that has cells, or the one that has the named columns."""
    tops = {}
    for page in pages:
        page.reset_dimensions()  # Some programs record too few.
        rows = islice(filter(_is_filled, page.values), MAX_TITLE_ROWS)
        tops[page] = {folded(str(x)) for row in rows for x in row if x is not None}
    filled = [page for page in pages if tops[page]]
    if not filled:
        raise request.empty()
    names = {folded(name) for name in request.columns if not is_position(name)}
    found = [page for page in filled if names <= tops[page]] or filled
    if len(found) > 1:
        titles = ", ".join(repr(page.title) for page in found[:6])
        raise InputError(
            f"{request.name} has {len(found)} sheets that may hold the outcomes: {titles}. Name a "
            "column that only one has, or save that one alone."
        )
    if len(filled) > 1:
        request.note(f"Read the sheet {found[0].title!r} of {request.name}.")
    return found[0]


def _write(page: Any, text: TextIO) -> None:
    writer, gap = csv.writer(text, delimiter="\t", lineterminator="\n"), 0
    width = max(map(_width, islice(filter(_is_filled, page.values), MAX_TITLE_ROWS + 1)))
    for row in page.values:
        if not _is_filled(row):
            gap += 1
            continue
        # In a lone column, an empty cell between outcomes is a missing one.
        text.write(('""\n' if width == 1 else "\n") * gap)
        cells = list(map(_cell_text, row[: _width(row)]))
        writer.writerow(cells + [""] * (width - len(cells)))
        gap = 0


def _width(row: tuple[Any, ...]) -> int:
    return max(place + 1 for place, cell in enumerate(row) if cell is not None)


def _is_filled(row: tuple[Any, ...]) -> bool:
    return any(cell is not None for cell in row)


def _cell_text(value: Any) -> str:
    """With all its digits, 1.234 cannot pass for a thousand. A row stays on its line."""
    if isinstance(value, float):
        return f"{value:.16e}"
    return "" if value is None else " ".join(str(value).splitlines())
