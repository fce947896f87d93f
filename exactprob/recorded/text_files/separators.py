"""Lines as rows of cells, and which separator splits them best."""

from __future__ import annotations

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from exactprob.recorded.cells import is_number, is_outcome
from exactprob.recorded.columns import is_index
from exactprob.recorded.request import Line, Request

WHOLE_LINE = "\x1f"
"""The separator of a table with one column."""
_TOP = 10
_CSV_HEADER = re.compile(r"[^\W\d][\w .]*(,[^\W\d][\w .]*)+\s*")
SEPARATORS = ("\t", ";", "|", ",", " ")


def csv_reader(lines: Iterable[str], separator: str, *, strict: bool) -> Any:
    if separator == " ":
        lines = (line.strip() + "\n" for line in lines)
    elif separator == WHOLE_LINE:
        lines = ("\n" if line.isspace() else line for line in lines)
    if separator not in {"\t", " "}:
        # Space that pads a quoted cell out to its column is not a stray character.
        padding = re.compile(rf'(?<=[^"]") +(?=[{re.escape(separator)}\n]|$)')
        lines = (padding.sub("", line) if '" ' in line else line for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def filled(cells: Sequence[str]) -> int:
    """The number of cells, up to the last that is not empty."""
    return max((i + 1 for i, cell in enumerate(cells) if cell.strip()), default=0)


def rows_of(head: Sequence[str], separator: str) -> Iterator[Line]:
    reader, line = csv_reader(head, separator, strict=False), 1
    try:
        for cells in reader:
            if filled(cells):
                yield Line(line, cells)
            line = reader.line_num + 1
    except csv.Error:
        # If this is the right separator, the strict reading meets the same fault and reports it.
        return


def usual_width(rows: Sequence[Line]) -> int:
    """The commonest number of cells. A tie goes to the last rows, as titles come first."""
    widths = Counter(len(row.cells) for row in reversed(rows))
    return widths.most_common(1)[0][0] if rows else 0


def likeliest_separator(tables: dict[str, list[Line]], request: Request) -> str:
    if WHOLE_LINE not in tables:
        return next(iter(tables))
    lines = [row.cells[0] for row in tables[WHOLE_LINE]]
    one_column = request.counts is None and request.column in {None, "1"}
    others = [line for line in lines if not is_outcome(line, request)]
    if one_column and 2 * len(others) <= len(lines) and is_outcome(lines[-1], request):
        # 0,5 on each line is one number or two, and "1 250" likewise.
        marked = [line for line in lines if is_number(line) and re.search("[, ]", line.strip())]
        if not marked or request.decimal or _is_one_number_a_line(tables, others, request):
            return WHOLE_LINE
    if _CSV_HEADER.fullmatch(lines[0]) and len({len(row.cells) for row in tables[","]}) == 1:
        return ","
    for separator in SEPARATORS:
        rows = tables[separator]
        if separator == "," and _has_decimal_commas(tables[" "], rows, request):
            return " "
        if separator == " " and one_column and _are_labels(rows, request):
            break
        if separator == " " and _are_words_alone(rows, request):
            return " " if len(rows[0].cells) > 1 else WHOLE_LINE
        if usual_width(rows) > 1 and (
            separator != " " or any(is_outcome(cell, request) for cell in rows[-1].cells)
        ):
            return separator
    return WHOLE_LINE


def _are_labels(by_spaces: list[Line], request: Request) -> bool:
    """As `Player 1` is: lines that recur, with a word in each, and no header as wide as they."""
    lines, width = [tuple(row.cells) for row in by_spaces], usual_width(by_spaces)
    if request.numeric or request.column or width < 2 or 2 * len(set(lines)) > len(lines):
        return False
    is_mixed = len({is_outcome(cell, request) for cell in lines[-1]}) > 1
    is_mixed |= _are_words_alone(by_spaces, request)
    tops = [line for line in lines[:_TOP] if lines.count(line) == 1]
    if not is_mixed or any(len(x) == width and not any(map(is_number, x)) for x in tops):
        return False
    if lines[0] in tops and len(lines[0]) == 1:
        return True
    raise request.error(
        by_spaces[-1].line,
        f"{' '.join(lines[-1])!r:.60} may be one label, or {len(lines[-1])} cells. Give the file a "
        "header: one word for a label, or one for each cell.",
    )


def _are_words_alone(by_spaces: list[Line], request: Request) -> bool:
    """As `rock paper` is. A function would take its letters for the cells of a row."""
    widths = {len(row.cells) for row in by_spaces[1:]}
    is_table = len(widths) == 1 and min(widths) > 1 and len(by_spaces[0].cells) in (1, *widths)
    is_open = request.calls_a_function and not request.column
    return is_open and is_table and not any(is_outcome(x, request) for x in by_spaces[-1].cells)


def _has_decimal_commas(by_spaces: list[Line], by_commas: list[Line], request: Request) -> bool:
    """As in `5,12 9,5`, which is no row of 5, `12 9` and 5."""
    spaced, split = (
        [x for row in t[len(t) // 2 :] for x in row.cells] for t in (by_spaces, by_commas)
    )
    if usual_width(by_spaces) < 2 or not all(is_number(cell) for cell in spaced if "," in cell):
        return False
    if any(cell.endswith(",") or cell.startswith(",") for cell in spaced):
        return False
    return request.decimal == "," or (
        all(map(is_number, spaced)) and not all(map(is_number, split))
    )


def _is_one_number_a_line(
    tables: dict[str, list[Line]], titles: list[str], request: Request
) -> bool:
    """Whether something shows that the commas and spaces lie within numbers."""
    for separator in (",", " "):
        rows = [row for row in tables[separator] if is_outcome(row.cells[0], request)]
        split = sum(len(row.cells) > 1 for row in rows)
        if split and is_index([row.cells[0] for row in rows]):
            return False
        # One line without the mark may be a row that was cut off.
        if split and split >= len(rows) - 1:
            return bool(titles) and separator not in titles[-1].strip()
    return True
