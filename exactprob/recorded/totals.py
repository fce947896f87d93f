"""A row of totals would pass for more trials."""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from exactprob.recorded.request import Request
from exactprob.recorded.separators import Line

LAST_ROWS = 8
_SUMMARY = re.compile(
    r"\s*((grand|sub) ?)?(totals?|sum|summe|gesamt|all|overall|mean|average|avg|median|count|min"
    r"|max|std|sd)\s*:?\s*",
    re.IGNORECASE,
)
_TOTAL = re.compile(r"(.+ )?((sub-?)?totals?|summe|gesamt)\s*:?", re.IGNORECASE)


def refuse_totals(last: list[Line], first: list[Line], width: int, request: Request) -> None:
    """The last rows are compared with the first."""
    if not last:
        return
    above = [row.cells for row in first if row.line < last[0].line] or [last[0].cells]
    for line, cells in last[1:]:
        for i, cell in enumerate(cells[:width]):
            peers = [row[i].strip() for row in above if i < len(row)]
            labelled = _SUMMARY.fullmatch(cell) and cell.strip() not in request.labels
            if labelled and not any(map(_SUMMARY.fullmatch, peers)):
                cause = f"{cell.strip()!r} looks like a summary of the rows above, not a trial."
            elif i == 0 and not cell.strip() and line == last[-1].line and _are_ids(peers):
                cause = "this last row has no first cell, so it looks like a row of totals."
            else:
                continue
            raise request.error(line, f"{cause} Remove the row, or relabel it.")


def refuse_subtotals(first: list[Line], columns: list[int], request: Request) -> None:
    """Among the first rows. In a table of single trials, a word that recurs is only a category."""
    cells = Counter(cell.strip() for row in first for cell in row.cells)
    for line, row in first if len(first) > 1 else ():
        for i, cell in enumerate(map(str.strip, row)):
            is_label = i not in columns and _TOTAL.fullmatch(cell) and cells[cell] < len(first)
            if is_label and (request.counts is not None or cells[cell] == 1):
                raise request.error(
                    line,
                    f"{cell!r} looks like a summary of other rows, not a trial. Remove every such "
                    "row, or relabel it.",
                )


class RunningSum:
    """Shows a total that has no label, at the foot of one column."""

    def __init__(self) -> None:
        self.rows = 0
        self._sum = self._last = self._largest = 0.0

    def add(self, column: Any) -> None:
        if not len(column):
            return
        self.rows += len(column)
        if not isinstance(column, np.ndarray) or column.ndim > 1 or column.dtype.kind not in "iuf":
            self._sum = math.nan
            return
        ends = (self._last, column[:-1].min(initial=0), column[:-1].max(initial=0))
        self._largest = max(self._largest, *(abs(float(end)) for end in ends))
        with np.errstate(all="ignore"):
            self._sum += float(column.sum(dtype=float))
        self._last = float(column[-1])

    def ends_in_its_sum(self) -> bool:
        """Small numbers often do by chance, so the last must stand out too."""
        return math.isclose(self._sum, 2 * self._last) and abs(self._last) > 2 * self._largest


def _are_ids(cells: Sequence[str]) -> bool:
    return len(set(cells)) == len(cells) and all(re.search(r"\d", cell) for cell in cells)
