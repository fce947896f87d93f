"""From a file's columns to its outcomes."""

from __future__ import annotations

import os
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import Any

import numpy as np

from exactprob.core.fields import named_rows
from exactprob.core.numerals import ordinal
from exactprob.errors import InputError
from exactprob.recorded.cells import Cells
from exactprob.recorded.columns import choose, is_position
from exactprob.recorded.request import WHOLE_ROW, CellError, Chunk, Request, Rows, Sheet
from exactprob.recorded.totals import RunningSum

_NEIGHBOURING_ROWS = 50
_FEW_ROWS = 20
_HEADER = {True: True, False: False, "yes": True, "no": False, None: None}


def read_outcomes(
    source: str | os.PathLike[str],
    *,
    column: str | int | None = None,
    fields: Sequence[str] | None = None,
    counts: str | int | None = None,
    out_of: str | int | None = None,
    header: bool | str | None = None,
    decimal: str | None = None,
    numeric: bool = True,
    labels: Collection[str] = (),
    note: Callable[[str], None] = lambda sentence: None,
    doubt: Callable[[str], None] = lambda sentence: None,
) -> Iterator[Chunk]:
    """The outcomes in a file, or on standard input for "-".

    `column`, `counts` and `out_of` are headers, or positions from 1. In place of `column`, `fields`
    asks for rows with these columns, or if it is empty, with all that have names.

    With `numeric`, every cell must be a number or a truth word. Otherwise text stays text, and so
    does any of `labels`. `note` is told what was read and what was skipped. `doubt` is told of a
    first row that was read as an outcome, and may be a header.

    A fault may be found as late as the last line, so judge nothing until the iterator ends.
    """
    if decimal not in {None, ".", ","}:
        raise InputError(f"decimal is {decimal!r}, but a decimal mark is '.' or ','.")
    if not isinstance(header, bool | str | None) or header not in _HEADER:
        raise InputError(f"header is {header!r:.60}, but it must be 'yes' or 'no'.")
    plain_rows = counts is False or str(counts).lower() == "none"
    if out_of is not None and not (plain_rows and fields is None):
        raise InputError("out_of makes each row some successes and failures. Give no counts or of.")
    tally = out_of if plain_rows else counts
    request = Request(
        name="standard input" if source == "-" else os.fspath(source),
        columns=tuple(fields or ()) if column is None else (str(column),),
        counts=None if tally is None else str(tally),
        is_out_of=out_of is not None,
        plain_rows=plain_rows and counts is not None,
        has_header=_HEADER[header],
        decimal=decimal,
        numeric=numeric,
        labels=frozenset(() if numeric else labels),
        note=note,
        doubt=doubt,
    )
    return _chunks(source, request, wants_rows=fields is not None and column is None)


def _chunks(source: str | os.PathLike[str], request: Request, wants_rows: bool) -> Iterator[Chunk]:
    from exactprob.recorded.opening import opened  # PyArrow is slow to import.

    found = False
    with opened(source, request) as sheet:
        reader = _SheetReader(sheet, request, wants_rows)
        for rows in sheet.read(reader.columns):
            if len((chunk := reader.chunk(rows)).values):
                found = True
                yield chunk
    if not found:
        raise request.empty()
    reader.refuse_a_total()


class _SheetReader:
    def __init__(self, sheet: Sheet, request: Request, wants_rows: bool) -> None:
        self._sheet, self._request = sheet, request
        try:
            outcomes, counts = choose(sheet, request, wants_rows)
        except CellError as cause:
            raise InputError(f"{sheet.place}: {cause}") from None
        self.columns = outcomes if counts is None else [*outcomes, counts]
        self._cells = [self._cells_of(column) for column in self.columns]
        self._sums = [RunningSum() for _ in self.columns]
        self._last_place = sheet.place
        self._fields = None
        if wants_rows and (request.columns or len(outcomes) > 1):
            self._fields = request.columns or [sheet.names[i].strip() for i in outcomes]
        elif request.column and is_position(request.column):
            name = sheet.names[outcomes[0]].strip()
            request.note(
                f"Read the {ordinal(outcomes[0] + 1)} column of {request.name}"
                f"{f', {name!r:.60}' if name else ''}. In a file, positions count from 1."
            )

    def _cells_of(self, column: int) -> Cells:
        sample, place = self._sheet.sample, 0 if column == WHOLE_ROW else column
        own = [row[place] for row in sample if place < len(row)]
        rows = sample[:_NEIGHBOURING_ROWS]
        others = (cell for row in rows for i, cell in enumerate(row) if i != place)
        return Cells(self._request, own, others, semicolons=self._sheet.has_semicolons)

    def refuse_a_total(self) -> None:
        are_sums = [one.ends_in_its_sum() for one in self._sums]
        is_long = self._request.counts is None and self._sums[0].rows > _FEW_ROWS
        if all(are_sums) if self._request.is_out_of else is_long and any(are_sums):
            raise InputError(
                f"{self._last_place}: this last row is the sum of the others, so it looks like a "
                "total. Remove it, or if it is no total, move it up."
            )

    def _add_up(self, columns: list[Any], rows: Rows) -> None:
        for running, column in zip(self._sums, columns, strict=False):
            running.add(column)
        if count := len(columns[0]):
            self._last_place = rows.where(count - 1)

    def chunk(self, rows: Rows) -> Chunk:
        if self._request.counts is None:
            return Chunk(self._outcomes(rows), None, rows.where)
        counts = _located(self._cells[-1].counts, rows.columns[-1], rows.where)
        if self._request.is_out_of:
            return self._successes(rows, counts)
        # An outcome with a count of 0 did not occur, and may well be an impossible one.
        kept = np.flatnonzero(counts)
        columns = [_taken(column, kept) for column in rows.columns[:-1]]
        occurred = Rows(columns, lambda index: rows.where(kept[index]))
        values = self._outcomes(occurred) if len(kept) else []
        return Chunk(values, counts[kept].tolist(), occurred.where)

    def _outcomes(self, rows: Rows) -> Any:
        pairs = zip(self._cells, rows.columns, strict=False)
        columns = [_located(cells.outcomes, column, rows.where) for cells, column in pairs]
        self._add_up(columns, rows)
        if self._fields is None:
            return columns[0]
        return named_rows(dict(zip(self._fields, columns, strict=True)), "Row")

    def _successes(self, rows: Rows, trials: Any) -> Chunk:
        successes = _located(self._cells[0].counts, rows.columns[0], rows.where)
        if (is_over := successes > trials).any():
            row = int(is_over.argmax())
            raise InputError(
                f"{rows.where(row)}: {successes[row]:,} successes out of {trials[row]:,} trials is "
                "too many. Give the successes as the column, and the trials as --out-of."
            )
        self._add_up([successes, trials], rows)
        counts = np.column_stack([successes, trials - successes]).ravel()
        kept = np.flatnonzero(counts)
        return Chunk(kept % 2 == 0, counts[kept].tolist(), lambda i: rows.where(kept[i] // 2))


def _located(read: Callable[[Any], Any], column: Any, where: Callable[[int], str]) -> Any:
    try:
        return read(column)
    except CellError as cause:
        raise InputError(f"{where(cause.row)}: {cause}") from None


def _taken(column: Any, rows: Any) -> Any:
    if isinstance(column, list):
        return [column[row] for row in rows]
    return column[rows] if isinstance(column, np.ndarray) else column.take(rows)
