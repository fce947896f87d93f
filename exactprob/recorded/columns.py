"""Which column holds the outcomes, and whether another holds their counts."""

from __future__ import annotations

import difflib
import re
import unicodedata
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

from exactprob.recorded.cells import value_spelled
from exactprob.recorded.request import WHOLE_ROW, CellError, Request, Sheet, option
from exactprob.recorded.tallies import SHARES, FirstRows, is_numbering, names_counts

_GROUPED = re.compile(r"[1-9]\d{0,2}([,. \u00a0\u202f'’]\d{3}){1,5}")
_WIDEST_ROW = 1000
_LISTED = 12
_LONG_RUN = 20


def folded(name: str) -> str:
    """A header without its case, its spacing, or the # that numpy.savetxt puts before it."""
    text = unicodedata.normalize("NFKC", name).casefold()
    return " ".join(text.replace("_", " ").split()).removeprefix("#").strip() or text.strip()


def is_position(wanted: str) -> bool:
    return wanted.isascii() and wanted.isdigit() and len(wanted) < 10


def choose(
    sheet: Sheet, request: Request, wants_rows: bool, settings: Sequence[int]
) -> tuple[list[int], int | None]:
    """The indices of the outcomes' columns, and that of the counts. `settings` are those of
    the columns that select rows, which are no outcomes unless they are named."""
    header = sheet.names
    if sheet.has_whole_rows and not request.columns and request.counts is None:
        return [WHOLE_ROW], None
    columns = [[row[i].strip() for row in sheet.sample if i < len(row)] for i in range(len(header))]
    counts = None if request.counts is None else find(request.counts, header)
    named = [name.strip() for i, name in enumerate(header) if name.strip() and i != counts]
    if wants_rows and not any(header):
        named = [str(i + 1) for i, cells in enumerate(columns) if any(cells) and i != counts]
    if wanted := request.columns or (named if wants_rows and len(named) > 1 else ()):
        if len(wanted) > _WIDEST_ROW:
            raise CellError(
                f"there are {len(wanted):,} columns, and a row that is read whole may have "
                f"{_WIDEST_ROW:,}. Write one trial a line, or give of= a column's name."
            )
        outcomes = [find(name, header) for name in wanted]
    else:
        outcomes = [_only_column(header, columns, [counts, *settings])]
    if counts in outcomes:
        raise CellError("the outcomes and the counts are the same column. Name two columns.")
    return outcomes, counts


def find(wanted: str, header: Sequence[str]) -> int:
    """A header matches as written, then in any case or spacing; a number is a position from 1."""
    matches = [i for i, name in enumerate(header) if name.strip() == wanted.strip()] or [
        i for i, name in enumerate(header) if folded(name) == folded(wanted)
    ]
    if len(matches) > 1:
        raise CellError(
            f"columns {matches[0] + 1} and {matches[1] + 1} are both called {wanted!r}. "
            f"Choose one by its position, as with {option('column', str(matches[0] + 1))}."
        )
    if matches:
        return matches[0]
    if is_position(wanted) and 1 <= int(wanted) <= len(header):
        return int(wanted) - 1
    raise CellError(no_such_column(wanted, header))


def no_such_column(wanted: str, header: Sequence[str]) -> str:
    names = {folded(name): name.strip() for name in header if name.strip()}
    if not names or is_position(wanted):
        remedy = f"Give a position from 1 to {len(header)}."
    elif nearest := difflib.get_close_matches(folded(wanted), names, n=1):
        remedy = f"Did you mean {names[nearest[0]]!r:.60}?"
    else:
        remedy = f"The columns are {_listing(header)}."
    return f"there is no column {wanted!r:.60}{'' if names else ', and no header'}. {remedy}"


def is_index(cells: Sequence[str]) -> bool:
    """Whether a column numbers its rows. A filter leaves gaps, and each batch starts again."""
    if not all(is_position(cell.strip()) for cell in cells):
        return False
    numbers = list(map(int, cells))
    falls = sum(a >= b for a, b in pairwise(numbers))
    return is_numbering(numbers) or _LONG_RUN * (falls + 1) <= len(numbers)


def _only_column(
    header: Sequence[str], columns: Sequence[list[str]], taken: Sequence[int | None]
) -> int:
    used = [
        i for i, name in enumerate(header) if i not in taken and (name.strip() or any(columns[i]))
    ]
    # pandas and R write row numbers under an empty header.
    if len(used) > 1 and any(header) and not header[used[0]].strip() and is_index(columns[used[0]]):
        used = used[1:]
    if len(used) == 1:
        return used[0]
    if not used:
        raise CellError("there is no column of outcomes. Add one beside the counts.")
    remedy = "Name the one that holds the outcomes with --column (column=...)."
    tallies = [i for i in used if names_counts(folded(header[i]))]
    if len(used) == 2 and len(tallies) == 1:
        remedy = f"For a table of counts, pass {option('counts', header[tallies[0]].strip())}."
    elif not any(header):
        remedy = f"Choose one by its position, as with {option('column', str(used[-1] + 1))}."
        if len(header) == 2:
            remedy += (
                " For a table of counts, give theirs with --counts. For numbers with a decimal "
                f"comma, pass {option('decimal', ',')}."
            )
    listing = f": {_listing(header)}" if any(header) else " and no header"
    raise CellError(f"there are {len(header)} columns{listing}. {remedy}")


def first_rows(sheet: Sheet) -> FirstRows:
    """A table of counts that was read as one trial a row would be judged on the wrong data."""

    def cells(place: int) -> list[Any]:
        texts = [row[place].strip() if place < len(row) else "?" for row in sheet.sample]
        for i in range(1, len(texts)):  # An empty cell may be merged with the one above it.
            texts[i] = texts[i] or texts[i - 1]
        if all(x.isdigit() or _GROUPED.fullmatch(x) for x in texts):
            texts = [re.sub(r"\D", "", text) for text in texts]
        values = {text: value_spelled(text) for text in set(texts)}
        return [text if values[text] is None else values[text] for text in texts]

    def remedy(place: int, are_shares: bool) -> str:
        called = sheet.names[place].strip() or str(place + 1)
        if are_shares:
            return f"{sheet.place}: column {called!r:.60} {SHARES} {option('counts', 'none')}."
        return (
            f"{sheet.place}: column {called!r:.60} may say how often each outcome occurred. If it "
            f"does, pass {option('counts', called)}, and the outcome is the rest of the row. If it "
            f"gives the trials behind each number of successes, pass {option('out_of', called)}. "
            f"If each row is one trial, pass {option('counts', 'none')}."
        )

    return FirstRows([folded(name) for name in sheet.names], cells, remedy)


def _listing(header: Sequence[str]) -> str:
    names = ", ".join(f"{name.strip()!r:.40}" for name in header[:_LISTED])
    return names + (", …" if len(header) > _LISTED else "")


def is_pandas_index(name: object) -> bool:
    """In Arrow, pandas stores an index that has no name as a column."""
    return str(name).startswith("__index_level_")
