"""Whether a column says how often the other columns' outcomes occurred, in a file or in memory.

Trials of a discrete outcome repeat, and the rows of a grouped table do not. So a table is taken for
grouped if its leading columns tell all rows apart, only thanks to a measured one and not by luck.
A header is no more than a further hint, for tables of counts that were joined.
"""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from itertools import pairwise
from typing import Any

import numpy as np

from exactprob.errors import InputError

FEW_GROUPS, LARGE_GROUP = 200, 10
FEWEST_TRIALS = 13
"""A table with no more rows than this is hardly a list of trials."""
_MANY_REPEATS, _MOST_COLUMNS = 12, 20
SHARES = (
    "may be each outcome's share of the trials, which does not show how many there were. Give "
    "counts, as value_counts does without normalize. If each row is one trial, pass"
)
_COUNTS = re.compile(
    r"counts?|count[ _]all|cnt|freq|frequency|frequencies|occurrences?|tally|anzahl|häufigkeit"
)
_PERHAPS_COUNTS = re.compile(r"n|num|number|times|trials|observed|weights?|(\w+[ _])+counts?")
_ROW_NUMBERS = re.compile(
    r"(trial|run|game|rep|iter|iteration|sim|seed|row|id|i)([ _]?(id|no|num|number))?"
)


def names_counts(name: Any) -> bool:
    return bool(_COUNTS.fullmatch(str(name).casefold()))


def names_trials(name: Any) -> bool:
    return bool(_ROW_NUMBERS.fullmatch(str(name).casefold()))


class FirstRows:
    """Those of a table that is read as one trial a row."""

    def __init__(
        self,
        names: Sequence[Any],
        column: Callable[[int], Sequence[Any]],
        remedy: Callable[[int, bool], str],
    ) -> None:
        """`column` gives the cells at a place, and `remedy` the message if they may be counts, or
        shares."""
        self._names, self._column, self._remedy = list(names), column, remedy
        self._passed: list[set[int]] = []

    def refuse_counts(self, read: Collection[int] | None) -> None:
        """`read` are the places of the columns that are measured, or None for all."""
        every = range(len(self._names))
        measured = set(every if read is None else read)
        if measured in self._passed or len(every) < 2:
            return
        places = sorted({*every[:_MOST_COLUMNS], *sorted(measured)[:_MOST_COLUMNS], every[-1]})
        columns = {i: list(map(_comparable, self._column(i))) for i in places}
        lone = {i for i in places if _are_distinct(columns[i])}
        asked = set(measured)
        if read is None:
            measured = _outcome_columns(columns, lone)
        numbering = {i for i in lone if names_trials(self._names[i])}
        # Nobody measures row numbers alone. That is the trial of a success, or a run's length.
        if not numbering or (asked and asked <= numbering):
            for i in sorted(places, key=lambda i: (not names_counts(self._names[i]), -i)):
                is_setting = _is_setting(self._names[i], columns[i])
                if measured - {i} and _are_sizes(columns[i]) and not is_setting:
                    rest = {j: cells for j, cells in columns.items() if j != i}
                    is_named = _are_called_counts(self._names[i], columns[i], rest, lone)
                    # A function that asks for a step and its value by name has a log in mind.
                    is_log = read is not None and i in measured and measured & lone - {i}
                    sources = _sources(rest, columns[i], measured, lone)
                    keys = measured | {j for j in sources if not names_trials(self._names[j])}
                    if is_named or (not is_log and _are_groups(rest, columns[i], keys, lone)):
                        raise InputError(self._remedy(i, False))
            for i in places:
                rows = list(zip(*(columns[j] for j in places if j != i), strict=False))
                is_beside = read is None or asked - {i}
                if is_beside and _are_shares(self._names[i], columns[i]) and _are_distinct(rows):
                    raise InputError(self._remedy(i, True))
        self._passed.append(asked)


def _outcome_columns(columns: dict[int, list[Any]], lone: set[int]) -> set[int]:
    """Of a whole row: all but those that only tell trials apart, if two others are left."""
    kept = {i for i, cells in columns.items() if not (i in lone and float in map(type, cells))}
    kept = kept if len(kept) > 1 else set(columns)
    *_, last = columns.values()
    is_small = _are_sizes(last) and sum(last) < LARGE_GROUP * len(last)
    return kept - {0} if is_numbering(columns[0]) and (len(kept) > 2 or is_small) else kept


def is_numbering(cells: list[Any]) -> bool:
    return any(cells == list(range(first, first + len(cells))) for first in (0, 1))


def _comparable(cell: Any) -> Any:
    if type(cell) is float and math.isfinite(cell):
        return int(cell) if cell.is_integer() else cell
    return cell if type(cell) in (int, bool, str) else repr(cell)


def _are_distinct(cells: Sequence[Any]) -> bool:
    return len(set(cells)) == len(cells) > 1


def _are_sizes(cells: list[Any]) -> bool:
    if not all(type(cell) is int and cell >= 0 for cell in cells) or max(cells, default=0) < 2:
        return False
    is_counter = len(cells) > FEW_GROUPS and _rise(cells)
    return not (is_counter or is_numbering(cells))


def _is_setting(name: Any, cells: list[Any]) -> bool:
    """The same number in each row. As counts it would change no share."""
    return len(cells) > 2 and len(set(cells)) == 1 and not names_counts(name)


def _are_shares(name: Any, cells: list[Any]) -> bool:
    """They add up to 1 or to 100, but for rounding. pandas names those within groups."""
    kinds = set(map(type, cells))
    if not ({float} <= kinds <= {float, int} and 0 <= min(cells) <= max(cells) <= 100):
        return False
    return name == "proportion" or any(math.isclose(sum(cells), x, rel_tol=0.021) for x in (1, 100))


def _sources(
    columns: dict[int, list[Any]], sizes: list[int], measured: set[int], lone: set[int]
) -> set[int]:
    """The keys from which a measured column may be derived, as `is_even` is from `die`.

    In a lone key's order it then has a pattern, which trials have only if they are very few. Keys
    that tell the rows apart only together, as two scores do, may hide any pattern.
    """
    if len(sizes) > FEW_GROUPS or sum(sizes) < LARGE_GROUP * len(sizes):
        return set()
    keys = {i for i, cells in columns.items() if set(map(type, cells)) in ({int}, {str})}
    found = keys - lone
    for key in keys & lone:
        order = sorted(range(len(sizes)), key=columns[key].__getitem__)
        for cells in ([columns[i][row] for row in order] for i in measured & set(columns) - lone):
            is_stepped = sum(a != b for a, b in pairwise(cells)) < len(set(cells))
            is_periodic = any(cells[i:] == cells[:-i] for i in range(2, len(cells) // 3 + 1))
            if len(set(cells)) > 1 and (is_stepped or is_periodic or len(cells) <= FEWEST_TRIALS):
                found.add(key)
    return found


def _are_called_counts(
    name: Any, sizes: list[int], rest: dict[int, list[Any]], lone: set[int]
) -> bool:
    """But not beside a long column that is different in each row and that has fractions."""
    if len(sizes) > FEW_GROUPS and any(float in map(type, rest[i]) for i in lone & set(rest)):
        return False
    is_varied = len(set(sizes)) > min(len(sizes) / 2, LARGE_GROUP) and sizes != sorted(sizes)
    return names_counts(name) or (
        is_varied and bool(_PERHAPS_COUNTS.fullmatch(str(name).casefold()))
    )


def _are_groups(
    columns: dict[int, list[Any]], sizes: list[int], measured: set[int], lone: set[int]
) -> bool:
    keys: dict[int, list[Any]] = {}
    rows: list[tuple[Any, ...]] = [()] * len(sizes)
    for i, cells in columns.items():
        # The first rows of a long table may all be of its first group.
        is_inner = bool(measured & set(keys)) and len(set(rows)) == 1 and _rise(cells)
        if i in lone - measured and not is_inner:  # Such as pandas' index, or a share of the total
            continue
        keys[i], rows = cells, [(*row, cell) for row, cell in zip(rows, cells, strict=False)]
        if _are_distinct(rows):
            break
    else:
        return False
    others = list(zip(*(cells for i, cells in keys.items() if i not in measured), strict=False))
    if _are_distinct(others) and not (measured & set(keys) and _rise(rows)):
        return False
    is_few = len(rows) <= FEW_GROUPS
    is_whole = not any(float in map(type, cells) for cells in keys.values())
    if (is_few or is_whole) and len(rows) > 2 and (_rise(rows) or fall(sizes)):
        return True
    is_large = sum(sizes) >= LARGE_GROUP * len(sizes)
    if is_few and is_whole and len(keys) == 1 and is_large:
        return True
    # Long decimals at even steps are a clock, unless they are the bins of a full histogram.
    decimals = (x for i in lone & set(keys) for x in keys[i] if type(x) is float)
    if not (is_few or is_large) and any(abs(x - round(x, 4)) > 1e-9 for x in decimals):
        return False
    repeats = len(rows) ** 2 / 2 * math.prod(map(_chance_of_a_match, keys.values()))
    return repeats >= min(_MANY_REPEATS, len(rows) / 20)


def _chance_of_a_match(cells: list[Any]) -> float:
    """Between two trials. Numbers that all differ could only have matched if they lie on a grid."""
    matches = sum(count**2 for count in Counter(cells).values())
    if matches == len(cells) and {int, float} >= set(map(type, cells)):
        with suppress(OverflowError):
            gaps = np.diff(np.sort(np.array(cells, dtype=float)))
            matches = int(np.isclose(gaps, gaps.min(), atol=0).sum()) - (float in map(type, cells))
    return matches / len(cells) ** 2


def _rise(cells: Sequence[Any]) -> bool:
    with suppress(TypeError):
        return all(a < b for a, b in pairwise(cells))
    return False


def fall(sizes: Any) -> bool:
    return len(sizes) > 2 and bool(sizes[0] > sizes[-1]) and all(a >= b for a, b in pairwise(sizes))
