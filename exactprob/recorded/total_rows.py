"""A row of totals, or a closing remark, would pass for more trials."""

from __future__ import annotations

import functools
import math
import re
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from typing import Any

import numpy as np

from exactprob.errors import InputError
from exactprob.recorded.cells import is_number, value_spelled
from exactprob.recorded.doubts import Doubt
from exactprob.recorded.request import Line, Request, Rows

LAST_ROWS = 8
_SUMMARY = re.compile(
    r"\s*((grand|sub) ?)?(totals?|sum|summe|gesamt|all|overall|mean|average|avg|median|count|min"
    r"|max|std|sd)\s*:?\s*",
    re.IGNORECASE,
)
_TOTAL = re.compile(r"(.* )?((sub-?)?totals?|sum|(zwischen|gesamt)?summe|gesamt)\s*:?\s*")
_STEMS = (b"total", b"sum", b"gesamt")
_ANY_SUMMARY = re.compile(f"{_SUMMARY.pattern}|{_TOTAL.pattern}|(sub-?)?total .*")
_ALL_TRIALS = re.compile(
    r"n|total[\W_].*|.*[\W_]total|((n|num|number)[ _]?(of[ _])?)?"
    r"(trial|game|round|hand|run|sim|simulation|iteration|sample|flip|roll|attempt|experiment)s"
    r"([ _](played|run|count))?:?"
)
"""The label of a count of all trials, which is at least the sum of the others."""
_RARE = 4
_LEAST_BATCH = 5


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


def refuse_margins(
    cells: Sequence[Any], sizes: Sequence[int], labels: Collection[str], where: Callable[[int], str]
) -> None:
    """`cells` are one column of a table of counts. Those that are tuples are several."""
    kinds = set(map(type, cells))
    if kinds == {tuple}:
        for column in zip(*cells, strict=False):
            refuse_margins(column, sizes, labels, where)
    if not any(issubclass(kind, str) for kind in kinds):
        return
    shares, total = Counter[str](), sum(sizes)
    for cell, size in zip(cells, sizes, strict=True):
        is_half = 2 * size == total and len(cells) > 2  # Else the letter n stands for no.
        if isinstance(cell, str) and (value_spelled(cell) is None or (is_half and cell in "nN")):
            shares[cell] += size
    is_alone = len(shares) == 1 and len(set(map(repr, cells))) > 2
    for text in (text for text in shares if text not in labels):
        is_the_sum = 2 * shares[text] == total
        pattern = _ANY_SUMMARY if is_alone or is_the_sum else _TOTAL
        is_the_whole = 2 * shares[text] >= total and len(shares) > 1
        if is_the_whole and _ALL_TRIALS.fullmatch(text.casefold()):
            raise _summary(where(list(cells).index(text)), text)
        if pattern.fullmatch(text.casefold()) or (is_alone and is_the_sum and text == cells[-1]):
            raise _summary(where(list(cells).index(text)), text)


def _summary(place: str, label: str) -> InputError:
    return InputError(
        f"{place}: {label!r:.60} looks like a summary of other rows, not a trial. Remove every "
        "such row, or relabel it and move it up."
    )


class SummaryLabels:
    """Finds a label such as Total in a column that is not read, anywhere in the file.

    In a table of single trials, a word that is common or comes twice in a row is only a category.
    """

    def __init__(self, sample: Sequence[Sequence[str]], request: Request) -> None:
        self._sample, self._request, self._rows = sample, request, 0
        self._counts: Counter[tuple[int, str]] = Counter()
        self._places: dict[tuple[int, str], str] = {}
        self._categories: set[tuple[int, str]] = set()
        self._has_words = functools.cache(self._is_wordy)

    def see(self, rows: Rows) -> None:
        from exactprob.recorded.arrow_cells import cells_that_match, has_any

        self._rows += len(rows.columns[0])
        for index, column in rows.others.items():
            pattern = _TOTAL if self._has_words(index) else _ANY_SUMMARY
            if pattern is _TOTAL and not has_any(column, _STEMS):
                continue
            for text, places in cells_that_match(column, pattern.pattern):
                self._counts[key := (index, text.strip())] += len(places)
                self._places.setdefault(key, rows.where(int(places[0])))
                if (np.diff(places) == 1).any():
                    self._categories.add(key)

    def refuse(self) -> None:
        for key, count in self._counts.items():
            is_usual = key in self._categories or (count > 1 and count * _RARE >= self._rows)
            is_plain = self._request.counts is None and self._has_words(key[0])
            if count < self._rows and not (is_usual and is_plain and "sub" not in key[1].lower()):
                raise _summary(self._places[key], key[1])

    def _is_wordy(self, index: int) -> bool:
        """Among numbers or empty cells any summary's name stands out. Among words, Max does not."""
        cells = [row[index] for row in self._sample if index < len(row)]
        return 2 * sum(bool(x.strip()) and not is_number(x) for x in cells) > len(cells)


class RunningSum:
    """Shows totals that have no label, in one column: at its foot, or after each batch."""

    def __init__(self) -> None:
        self.rows = 0
        self._sum = self._last = self._largest = 0.0
        self._batches, self._fractions = _Subtotals(), 0

    def add(self, column: Any, where: Callable[[int], str]) -> None:
        if not len(column):
            return
        self.rows += len(column)
        if isinstance(column, list) and type(column[0]) is not str:
            column = np.array(column) if set(map(type, column)) <= {bool, int, float} else column
        if not isinstance(column, np.ndarray) or column.ndim > 1 or column.dtype.kind not in "biuf":
            self._sum = math.nan
            return
        ends = (self._last, column[:-1].min(initial=0), column[:-1].max(initial=0))
        self._largest = max(self._largest, *(abs(float(end)) for end in ends))
        self._last = float(column[-1])
        with np.errstate(all="ignore"):
            is_truth = column.dtype == bool
            if self._fractions < 2 and column.dtype.kind == "f":
                self._fractions += int(np.count_nonzero(column != np.rint(column)))
            total = float(np.count_nonzero(column) if is_truth else column.sum(dtype=float))
            self._batches.add(column, total, max(self._largest, abs(self._last)), where)
        self._sum += total

    def ends_in_its_sum(self) -> bool:
        """Small numbers often do by chance, so the last must stand out too."""
        return math.isclose(self._sum, 2 * self._last) and abs(self._last) > 2 * self._largest

    def ends_in_its_mean(self) -> bool:
        """As a lone fraction below whole numbers, which no law of those would allow."""
        mean = (self._sum - self._last) / max(self.rows - 1, 1)
        is_lone = self._fractions == 1 and not self._last.is_integer()
        return is_lone and abs(mean - self._last) <= 0.05

    @property
    def first_subtotal(self) -> str | None:
        """Its place. A lottery may pay the sum so far once or twice, but hardly to the end."""
        places = self._batches.places
        is_sure = len(places) > 2 or (len(places) == 2 and not self._batches.rows)
        return places[0] if is_sure else None


class _Subtotals:
    """Numbers that stand out, and that are each the sum of the rows since the last of them."""

    def __init__(self) -> None:
        self.places: list[str] = []
        self.rows, self._sum, self._largest = 0, 0.0, 0.0

    def add(self, column: Any, total: float, top: float, where: Callable[[int], str]) -> None:
        """`total` is the column's sum, and nothing in it is larger than `top`."""
        start = 0
        while top > 2 * self._largest and start < len(column) and len(self.places) < 3:
            sizes = np.abs(column[start:], dtype=float)
            before = np.maximum.accumulate(np.concatenate([[self._largest], sizes]))
            if not (stands_out := sizes > 2 * before[:-1]).any():
                self._largest = float(before[-1])
                break
            rows = int(stands_out.argmax())
            self._sum += float(column[start : start + rows].sum(dtype=float))
            value, start = float(column[start + rows]), start + rows + 1
            if self.rows + rows >= _LEAST_BATCH and math.isclose(self._sum, value):
                self.places.append(where(start - 1))
                self.rows, self._sum, self._largest = 0, 0.0, float(before[rows])
            else:
                self.places.clear()
                self.rows, self._sum = self.rows + rows + 1, self._sum + value
                self._largest = abs(value)
        self.rows += len(column) - start
        self._sum += float(column[start:].sum(dtype=float)) if start else total


def _are_ids(cells: Sequence[str]) -> bool:
    return len(set(cells)) == len(cells) and all(re.search(r"\d", cell) for cell in cells)


class ClosingRemark:
    """A few lines of text, such as `Done`, below a column that has no other unknown text."""

    _MOST_LINES, _FEWEST_ABOVE = 5, 20

    def __init__(self, request: Request) -> None:
        self._is_open, self._labels = request.counts is None, request.labels
        self._above, self._lines, self._first = 0, 0, ""

    def see(self, outcomes: Any, where: Callable[[int], str]) -> None:
        if not self._is_open:
            return
        distinct = set(outcomes) if isinstance(outcomes, list) else set()
        texts = {x for x in distinct - self._labels if type(x) is str and value_spelled(x) is None}
        lines = sum(x in texts for x in outcomes) if texts else 0
        above = len(outcomes) - lines
        self._is_open = not (self._lines and above) and (
            not texts or texts.isdisjoint(outcomes[:above])
        )
        if lines and not self._lines:
            self._first = f"{where(above)}: {outcomes[above]!r:.60}"
        self._above, self._lines = self._above + above, self._lines + lines

    def refuse(self) -> None:
        is_few = 0 < self._lines <= self._MOST_LINES and self._above >= self._FEWEST_ABOVE
        if self._is_open and is_few:
            raise InputError(
                f"{self._first} is unlike all the outcomes above it, so it may be no trial. "
                "Remove it, or if it is one, move it up."
            )


class RunningTotals:
    """Rows of successes and trials that include earlier rows, as in a log of progress.

    The runs of such a log may follow each other, or take turns.
    """

    _FEWEST_ROWS, _MOST_ROWS, _MOST_RUNS = 4, 10_000, 100

    def __init__(self) -> None:
        self._rows = np.zeros((2, 0))

    def see(self, successes: Any, trials: Any) -> None:
        if self._rows.shape[1] < self._MOST_ROWS:
            self._rows = np.hstack([self._rows, [successes, trials]])[:, : self._MOST_ROWS]

    def finish(self, request: Request) -> None:
        """Two or three rows are as likely to be runs of several sizes, so they leave a doubt."""
        cause = (
            f"Rows of {request.name} could include each other, as running totals do. If so, keep "
            "only the largest of each run. If they are separate, add them up into one row."
        )
        if self._rise(self._rows) or self._rise(self._rows[:, ::-1]):
            raise InputError(cause)
        rows = self._rows[:, np.argsort(self._rows[1])]
        if 1 < rows.shape[1] < self._FEWEST_ROWS and _include_earlier(rows, 1).all():
            largest = {**request.where, str(request.counts): int(rows[1, -1])}
            request.doubts.readings["running totals"] = Doubt(cause, {"where": largest})

    def _rise(self, rows: Any) -> bool:
        most = min(rows.shape[1] // self._FEWEST_ROWS, self._MOST_RUNS)
        found = (_include_earlier(rows, runs) for runs in range(1, most + 1))
        return any((~x).sum() < (len(x) + 1) // self._FEWEST_ROWS for x in found)


def _include_earlier(rows: Any, step: int) -> Any:
    """For each row, whether it could include the one that is `step` before it."""
    won, played = rows[:, step:] - rows[:, :-step]
    return (played > 0) & (won >= 0) & (won <= played)
