"""From a file's columns to its outcomes."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import islice, repeat
from typing import Any

import numpy as np

from exactprob.core.fields import Fields
from exactprob.core.fields.column_rows import named_rows, values_in
from exactprob.core.numerals import ordinal
from exactprob.errors import InputError
from exactprob.recorded.cells import Cells
from exactprob.recorded.column_types import ColumnType, UnreadCell
from exactprob.recorded.columns import choose, first_rows, is_index, is_position
from exactprob.recorded.doubts import Doubt
from exactprob.recorded.request import WHOLE_ROW, CellError, Chunk, Request, Rows, Sheet
from exactprob.recorded.row_selection import EmptyCells, Settings, only
from exactprob.recorded.total_rows import (
    ClosingRemark,
    RunningSum,
    RunningTotals,
    SummaryLabels,
    refuse_margins,
)

_NEIGHBOURING_ROWS, _NEIGHBOURING_CELLS = 50, 500
_FEW_ROWS = 20


class SheetReader:
    """Chooses the columns of a sheet, and makes outcomes of their cells."""

    def __init__(self, sheet: Sheet, request: Request, wants_rows: bool) -> None:
        self._sheet, self._request = sheet, request
        try:
            self._settings = Settings(sheet, request)
            outcomes, counts = choose(sheet, request, wants_rows, self._settings.columns)
        except CellError as cause:
            raise InputError(f"{sheet.place}: {cause}") from None
        is_row = wants_rows and not request.columns and len(outcomes) > 1
        if is_row and not any(sheet.names) and request.counts is None:
            outcomes = _without_row_numbers(outcomes, sheet, request)
        self.columns = outcomes if counts is None else [*outcomes, counts]
        self.wanted = [*self.columns, *self._settings.columns]
        self._empty, self._unread = EmptyCells(sheet, request), dict[Any, UnreadCell]()
        self._sums = [RunningSum() for _ in self.columns]
        self._labels = SummaryLabels(sheet.sample, request)
        self._remark, self._running = ClosingRemark(request), RunningTotals()
        self._last_place, self._largest_batch = sheet.place, 0
        self._fields: Sequence[Any] = [None]
        if is_row or (wants_rows and request.columns):
            names = request.columns or [sheet.names[i].strip() for i in outcomes]
            # pandas numbers the columns of an array.
            is_array = not request.columns and names == [str(i) for i in range(len(names))]
            self._fields = names if any(names) and not is_array else range(len(names))
            if isinstance(self._fields, range):
                request.note(f"Read each row of {request.name} as a tuple of {len(names)} cells.")
        elif request.column and is_position(request.column):
            name = sheet.names[outcomes[0]].strip()
            request.note(
                f"Read the {ordinal(outcomes[0] + 1)} column of {request.name}"
                f"{f', {name!r:.60}' if name else ''}. In a file, positions count from 1."
            )
        self._cells = [self._cells_of(*pair) for pair in enumerate(self.columns)]
        self._first_rows = first_rows(sheet)
        # A function may never read some cells of a row. Those need no value until it does.
        is_lazy = is_row and request.calls_a_function and not isinstance(self._fields, range)
        self._spare = [
            i for i, x in enumerate(self._fields) if is_lazy and not request.types[x].is_read
        ]
        if self._fields == [None] and outcomes != [WHOLE_ROW]:
            self._review(None)

    def _review(self, read: Any) -> None:
        for name, cell in self._unread.items():
            if read is None or name in read:
                cell.read()
        if self._request.counts is not None or self._request.plain_rows:
            return
        if self._fields == [None]:
            places = None if self.columns == [WHOLE_ROW] else self.columns
        elif read is None:
            places = self.columns if self._request.columns else None
        else:
            places = [i for x, i in zip(self._fields, self.columns, strict=True) if x in read]
        self._first_rows.refuse_counts(places)

    def _cells_of(self, position: int, column: int) -> Cells:
        sample, place = self._sheet.sample, 0 if column == WHOLE_ROW else column
        own = [row[place] for row in sample if place < len(row)]
        rows = sample[:_NEIGHBOURING_ROWS]
        beside = (cell for row in rows for i, cell in enumerate(row) if i != place)
        others = list(islice(beside, _NEIGHBOURING_CELLS))
        kind = ColumnType()
        for name in self._fields[position : position + 1]:
            kind = self._request.types.setdefault(name, kind)
        semicolons, quoted = self._sheet.has_semicolons, self._sheet.has_quoted_text
        return Cells(self._request, kind, own, others, semicolons=semicolons, quoted=quoted)

    def finish(self) -> None:
        self._settings.finish()
        self._empty.finish()
        self._labels.refuse()
        self._refuse_a_sum()
        self._remark.refuse()
        self._running.finish(self._request)
        if self._request.counts is not None:
            # A row of successes is a batch. A table of counts has no row for any one trial.
            self._request.doubts.lost *= self._largest_batch

    def _refuse_a_sum(self) -> None:
        is_tally = self._request.counts is not None and not self._request.is_out_of
        if not is_tally and (
            place := next(filter(None, (x.first_subtotal for x in self._sums)), "")
        ):
            raise InputError(
                f"{place}: this row is the sum of those before it, and so are others, so they look "
                "like subtotals. Remove them."
            )
        are_sums = [one.ends_in_its_sum() for one in self._sums]
        is_long = self._request.counts is None and self._sums[0].rows > _FEW_ROWS
        if all(are_sums) if self._request.is_out_of else is_long and any(are_sums):
            raise InputError(
                f"{self._last_place}: this last row is the sum of the others, so it looks like a "
                "total. Remove it, or if it is no total, move it up."
            )
        if is_long and any(one.ends_in_its_mean() for one in self._sums):
            raise InputError(
                f"{self._last_place}: this last row is the mean of the others. Remove it, or if it "
                "is a trial, move it up."
            )

    def _add_up(self, columns: list[Any], rows: Rows) -> None:
        for running, column in zip(self._sums, columns, strict=False):
            running.add(column, rows.where)
        if count := len(columns[0]):
            self._last_place = rows.where(count - 1)

    def chunk(self, rows: Rows) -> Chunk:
        self._labels.see(rows := self._settings.kept(rows))
        if self._request.wary and rows.doubtful is not None:
            rows = only(rows, np.flatnonzero(~rows.doubtful))
        if not (self._request.skip_empty or self._empty.first):
            with suppress(InputError):  # Only then is it worth looking for empty cells.
                return self._chunk(rows)
        needed = [i for i in range(len(self.columns)) if i not in self._spare]
        return self._chunk(self._empty.without(rows, needed))

    def _chunk(self, rows: Rows) -> Chunk:
        if not len(rows.columns[0]):
            return Chunk([], None, rows.where)
        if self._request.counts is None:
            return self._outcomes(rows)
        counts = _located(self._cells[-1].counts, rows.columns[-1], rows.where)
        if self._request.is_out_of:
            return self._successes(rows, counts)
        # An outcome with a count of 0 did not occur, and may well be an impossible one.
        kept = np.flatnonzero(counts)
        occurred = only(Rows(rows.columns[:-1], rows.where), kept)
        if not len(kept):
            return Chunk([], None, rows.where)
        chunk, sizes = self._outcomes(occurred), counts[kept].tolist()
        for column, _ in chunk.cells.values():
            refuse_margins(values_in(column), sizes, self._request.labels, chunk.where)
        return chunk._replace(counts=sizes)

    def _outcomes(self, rows: Rows) -> Chunk:
        columns = [self._column(i, rows) for i in range(len(rows.columns))]
        self._add_up(columns, rows)
        cells = dict(zip(self._fields, zip(columns, rows.columns, strict=True), strict=True))
        if self._fields != [None]:
            return Chunk(self._joined(columns), None, rows.where, cells, self._review)
        self._remark.see(columns[0], rows.where)
        return Chunk(columns[0], None, rows.where, cells, self._review)

    def _column(self, place: int, rows: Rows) -> Any:
        try:
            return _located(self._cells[place].outcomes, rows.columns[place], rows.where)
        except InputError as error:
            if place not in self._spare:
                raise
            cell = UnreadCell(self._request.types[name := self._fields[place]], str(error))
            return [self._unread.setdefault(name, cell)] * len(rows.columns[place])

    def _joined(self, columns: list[Any]) -> Any:
        if any(getattr(column, "ndim", 1) > 1 for column in columns):
            return named_rows(dict(zip(self._fields, columns, strict=True)), "Row")
        request = self._request
        if request.columns and not request.calls_a_function and request.counts is None:
            # Its fields are only looked up, which is done a column at a time.
            arrays = [np.fromiter(x, object, len(x)) if type(x) is list else x for x in columns]
            kinds = [(name, x.dtype) for name, x in zip(self._fields, arrays, strict=True)]
            return np.asarray(np.rec.fromarrays(arrays, dtype=kinds))
        cells = zip(*map(values_in, columns), strict=True)
        if isinstance(self._fields, range):
            return list(cells)
        return list(map(Fields, map(zip, repeat(self._fields), cells), repeat("Row")))

    def _successes(self, rows: Rows, trials: Any) -> Chunk:
        successes = _located(self._cells[0].counts, rows.columns[0], rows.where)
        if (is_over := successes > trials).any():
            row = int(is_over.argmax())
            raise InputError(
                f"{rows.where(row)}: {successes[row]:,} successes out of {trials[row]:,} trials is "
                "too many. Give the successes as the column, and the trials as --out-of."
            )
        self._add_up([successes, trials], rows)
        self._running.see(successes, trials)
        self._largest_batch = max(self._largest_batch, int(trials.max()))
        counts = np.column_stack([successes, trials - successes]).ravel()
        kept = np.flatnonzero(counts)
        return Chunk(kept % 2 == 0, counts[kept].tolist(), lambda i: rows.where(kept[i] // 2))


def _without_row_numbers(columns: list[int], sheet: Sheet, request: Request) -> list[int]:
    """With no header, nothing shows whether a function reckons with a saved index."""
    if request.is_indexed:
        return columns[1:]
    if len(sheet.sample) > 2 and is_index([row[0] for row in sheet.sample]):
        request.doubts.readings["index"] = Doubt(
            f"The first column of {request.name} numbers its rows, so it may be an index, and no "
            "part of the outcome. Save the file without it, or with a header.",
            {"is_indexed": True},
            may_fail=True,
        )
    return columns


def _located(read: Callable[[Any], Any], column: Any, where: Callable[[int], str]) -> Any:
    try:
        return read(column)
    except CellError as cause:
        raise InputError(f"{where(cause.row)}: {cause}") from None
