"""The shape of a text table, from its first lines: the separator, the header and the first row."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

from exactprob.errors import InputError
from exactprob.recorded.cells import is_missing, is_number, is_outcome, is_truth_letter
from exactprob.recorded.column_types import TRUTH_WORDS
from exactprob.recorded.columns import folded, is_index, is_position, no_such_column
from exactprob.recorded.request import Line, Request, option
from exactprob.recorded.text_files.comments import Comments
from exactprob.recorded.text_files.separators import (
    SEPARATORS,
    WHOLE_LINE,
    filled,
    likeliest_separator,
    rows_of,
    usual_width,
)

_HINT = re.compile(r'"?sep=([^"\n])"?\s*', re.IGNORECASE)
MAX_TITLE_ROWS = 100
_TITLES_ABOVE_A_COMMENT = 5
_FAR_RARER = 10
_NAME = re.compile(r"[^\W\d][\w.]*")
_HOLDS_A_NUMBER = re.compile(r"(?<![\w])\d")


class Layout(NamedTuple):
    separator: str
    header: Line | None
    rows: list[Line]
    """The first rows of data, without the empty ones."""
    titles: list[Line]
    is_declared: bool = False
    """Excel lets a first line such as `sep=;` name the separator."""


def find_layout(head: Sequence[str], comments: Comments, request: Request) -> Layout:
    hint = _HINT.fullmatch(head[0]) if head else None
    declared = hint[1] if hint else None
    is_skipped = [comments.includes(line, False) for line in head]
    plain = ["\n" if skip else line for line, skip in zip(head, is_skipped, strict=True)]
    plain[:1] = ["\n"] if hint else plain[:1]
    layout = _headed_by_a_comment(head, plain, declared, request)
    return (layout or _layout(plain, declared, request))._replace(is_declared=bool(hint))


def _headed_by_a_comment(
    head: Sequence[str], plain: list[str], declared: str | None, request: Request
) -> Layout | None:
    """`numpy.savetxt` puts # before its header."""
    rows = [i for i, line in enumerate(plain) if line.strip()][: _TITLES_ABOVE_A_COMMENT + 1]
    comments = [i for i in range(max(rows, default=0)) if head[i] != plain[i] and "#" in head[i]]
    wanted = {folded(name) for name in _names(request)}
    naming = [i for i in comments if wanted and all(name in folded(head[i]) for name in wanted)]
    # Of each run of comments, the last.
    last = {next(row for row in rows if row > place): place for place in naming or comments}
    for top, place in () if request.has_header is False else last.items():
        # The # may also be the name of a column of row numbers.
        for text in (head[place].lstrip().lstrip("#").lstrip(" "), head[place]):
            with suppress(InputError):
                lines = [*plain[:place], text, *plain[place + 1 :]]
                layout = _layout(lines, declared, replace(request, has_header=None))
                if _is_headed_at(place + 1, top + 1, layout, request):
                    return layout
    return None


def _is_headed_at(line: int, first_row: int, layout: Layout, request: Request) -> bool:
    header, first = layout.header, layout.rows[0]
    if header is None or (header.line, first.line) != (line, first_row):
        return False
    ids = [row.cells[0] for row in layout.rows]
    if header.cells[0] == "#" and not (len(set(ids)) == len(ids) and all(map(_is_an_id, ids))):
        return False
    # A row above it that is as wide may be the true header.
    wanted = {folded(name) for name in _names(request)}
    rivals = [x for x in layout.titles if wanted <= set(map(folded, x.cells))]
    if len(first.cells) > 1 and any(filled(x.cells) >= filled(header.cells) for x in rivals):
        return False
    is_as_wide = filled(first.cells) <= len(header.cells) <= len(first.cells)
    return is_as_wide and any(_is_a_value(cell, request) for cell in first.cells)


def _is_an_id(cell: str) -> bool:
    return cell.isdigit() or not is_number(cell)


def _is_a_value(cell: str, request: Request) -> bool:
    is_any_text = not (request.numeric or request.labels)
    return is_any_text or is_outcome(cell, request) or is_truth_letter(cell)


def _names(request: Request) -> list[str]:
    return [name for name in (*request.columns, request.counts) if name and not is_position(name)]


def _layout(head: Sequence[str], declared: str | None, request: Request) -> Layout:
    separators = [declared] if declared else [WHOLE_LINE, *SEPARATORS]
    tables = {separator: list(rows_of(head, separator)) for separator in separators}
    if not any(tables.values()):
        _refuse_unreadable(head, request)
    layout = None if request.has_header is False else _with_row_names(head, tables, request)
    return layout_of_rows(tables, request, layout)


def layout_of_rows(
    tables: dict[str, list[Line]], request: Request, layout: Layout | None = None
) -> Layout:
    """`tables` has the first rows as each separator splits them. `layout` is one to check."""
    names = _names(request)
    if layout is None and names and request.has_header is not False:
        layout = _by_name(tables, names, request)
    if layout is None:
        separator = likeliest_separator(tables, request)
        if request.has_header is not None:
            layout = _as_told(separator, tables[separator], request.has_header)
        elif names:
            raise _name_not_found(tables[separator], names, request)
        else:
            layout = _by_content(separator, tables[separator], request)
    if not layout.rows:
        raise request.empty()
    _refuse_data_among_titles(layout, request)
    if layout.separator == WHOLE_LINE and request.decimal is None:
        _refuse_row_numbers(layout.rows, request)
    return layout


def _as_told(separator: str, rows: list[Line], has_header: bool) -> Layout:
    """A header is the first row that is as wide as the table."""
    if not (has_header and rows):
        return Layout(separator, None, rows, [])
    width = usual_width(rows)
    place = next(i for i, row in enumerate(rows) if len(row.cells) >= width)
    return Layout(separator, rows[place], rows[place + 1 :], rows[:place])


def _with_row_names(
    head: Sequence[str], tables: dict[str, list[Line]], request: Request
) -> Layout | None:
    """R's `write.table` gives each row a name, and that column no header."""
    for separator, table in tables.items():
        if len(table) < 2 or separator == WHOLE_LINE:
            continue
        header = table[0]
        rows = [row for row in table[1:] if row.cells != header.cells]
        width, firsts = len(header.cells), [row.cells[0] for row in rows]
        if {len(row.cells) for row in rows} != {width + 1} or not any(x.cells[-1] for x in rows):
            continue
        quoted = re.compile(rf'"[^"]*"[{re.escape(separator)}\n]')
        is_quoted = all(quoted.match(head[row.line - 1]) for row in table)
        are_distinct = len(set(firsts)) == len(firsts) and not any(map(is_number, firsts))
        # A title has several words, and seldom just one cell fewer than the table.
        is_no_title = width > 1 and separator != " " and all(map(_NAME.fullmatch, header.cells))
        is_named = is_index(firsts) or is_quoted or (are_distinct and width > 1) or is_no_title
        has_names = not any(is_outcome(cell, request) for cell in header.cells)
        has_values = any(_is_a_value(cell, request) for cell in rows[0].cells[1:])
        if not (is_named and has_names and has_values):
            continue
        if not is_quoted and separator in ", " and width == 1:
            continue  # Each line may be one number.
        if not is_quoted and separator == "," and request.decimal != "." and _may_be_split(rows):
            raise request.error(
                header.line,
                "the header has one cell fewer than the rows. If they begin with row names, pass "
                f"{option('decimal', '.')}. If a number has a decimal comma, save the file with "
                "semicolons.",
            )
        return Layout(separator, Line(header.line, ["", *header.cells]), rows, [])
    return None


def _may_be_split(rows: list[Line]) -> bool:
    """Whether two columns may be the halves of a number. Many decimals would have a 0 somewhere."""
    columns = zip(*(row.cells for row in rows), strict=True)
    return any(
        all(x.lstrip("-").isdigit() for x in wholes)
        and all(map(str.isdigit, parts))
        and (len(rows) < MAX_TITLE_ROWS or "0" in "".join(parts))
        for wholes, parts in pairwise(columns)
    )


def _refuse_unreadable(head: Sequence[str], request: Request) -> None:
    line = next((i for i, text in enumerate(head, 1) if text.strip(' \t\n",;')), None)
    if line is None:
        raise request.empty()
    raise request.error(line, "this is too long to be a row of a table. Write one trial a line.")


def _by_name(tables: dict[str, list[Line]], names: list[str], request: Request) -> Layout | None:
    """The row that holds the names, preferring one that is as wide as the rows below it."""
    wanted = {folded(name) for name in names}
    found: list[tuple[tuple[bool, ...], Layout]] = []
    for separator, rows in tables.items():
        for i, row in enumerate(rows[:MAX_TITLE_ROWS]):
            if wanted <= {folded(cell) for cell in row.cells}:
                below = rows[i + 1 :]
                usual = usual_width(below)
                is_data = bool(below) and any(is_outcome(x, request) for x in below[0].cells)
                rank = (is_data, filled(row.cells) <= usual <= len(row.cells), usual > 1)
                if WHOLE_LINE in tables and separator != WHOLE_LINE and len(row.cells) == 1:
                    continue
                found.append((rank, Layout(separator, row, below, rows[:i])))
    if not found:
        return None
    layout = max(found, key=lambda candidate: candidate[0])[1]
    assert layout.header is not None
    if all(is_outcome(cell, request) for cell in layout.header.cells) and any(
        row.cells == layout.header.cells for row in layout.rows
    ):
        raise request.error(
            layout.header.line,
            f"{names[0]!r} is an outcome here, not a header. --column names a column; leave it "
            "out for a file with one value a line.",
        )
    return layout


def _name_not_found(rows: list[Line], names: list[str], request: Request) -> InputError:
    width = usual_width(rows)
    first = next((row for row in rows if filled(row.cells) == width), rows[0])
    header = [""] * width if all(is_outcome(x, request) for x in first.cells) else first.cells
    present = {folded(cell) for cell in header}
    missing = next((name for name in names if folded(name) not in present), names[0])
    return request.error(first.line, no_such_column(missing, header))


def _by_content(separator: str, rows: list[Line], request: Request) -> Layout:
    """Without a name to look for, the header is the row just above the first outcome."""
    width = usual_width(rows)
    wanted = request.column or request.counts
    position = int(wanted) - 1 if wanted and is_position(wanted) else -1
    letters = request.numeric or not request.labels

    def is_data(index: int) -> bool:
        cells = rows[index].cells
        below = rows[index + 1].cells if index + 1 < len(rows) else []
        pairs = list(zip(cells, below, strict=False))
        if 0 <= position < min(width, len(cells)):
            cells = [cells[position]]
        elif len(cells) < width and filled(cells) < filled(rows[-1].cells):
            return False
        if index and all((i, cell.strip()) in texts for i, cell in enumerate(rows[index].cells)):
            return True
        # T or y is a truth letter only where the column goes on that way: y is a common header.
        goes_on = any(is_truth_letter(a) and is_truth_letter(b) for a, b in pairs if a in cells)
        heads_numbers = any(is_number(b) and not is_missing(a) for a, b in pairs)
        return any(is_outcome(cell, request) for cell in cells) or (
            letters and goes_on and not (heads_numbers and not any(is_number(a) for a, _ in pairs))
        )

    texts = set() if request.numeric else _text_outcomes(rows)
    top = [(i, cell.strip()) for i, cell in enumerate(rows[0].cells)]
    is_like_the_rest = len(top) == width and all(x in texts or is_number(x[1]) for x in top)
    if is_like_the_rest and texts & set(top) and (request.calls_a_function or not request.labels):
        return Layout(separator, None, rows, [])
    first = next((i for i in range(min(len(rows), MAX_TITLE_ROWS + 1)) if is_data(i)), None)
    if first is None:
        return _all_text(separator, rows, request)
    if _is_numbered_header(rows[first:]):
        first += 1
    if first == 0:
        return Layout(separator, None, rows, [])
    header = rows[first - 1]
    if len(header.cells) < width and all(_is_remark(row, request) for row in rows[:first]):
        return Layout(separator, None, rows[first:], rows[:first])
    if width == 1 and all(row.cells[0].startswith("# ") for row in rows[:first]):
        return Layout(separator, None, rows[first:], rows[:first])
    layout = Layout(separator, header, rows[first:], rows[: first - 1])
    _refuse_outcome_as_header(layout, position, request)
    return layout


def _text_outcomes(rows: list[Line]) -> set[tuple[int, str]]:
    """With their columns. Text that comes about as often as other text there is no header."""
    counts = Counter((i, cell.strip()) for row in rows for i, cell in enumerate(row.cells))
    columns: defaultdict[int, list[tuple[int, str]]] = defaultdict(list)
    for (i, text), count in counts.most_common():
        if count > 1 and text and not is_number(text) and text.casefold() not in TRUTH_WORDS:
            columns[i].append((count, text))
    return {
        (i, text)
        for i, texts in columns.items()
        for count, text in texts
        if len(texts) > 1 and _FAR_RARER * count >= texts[0][0]
    }


def _is_remark(row: Line, request: Request) -> bool:
    """Whether a short row is words, and not a row of data that was cut off."""
    return not any(is_outcome(cell, request) or is_missing(cell) for cell in row.cells)


def _is_numbered_header(rows: list[Line]) -> bool:
    """pandas heads its row numbers with nothing, and columns without names with 0, 1, 2."""
    corner, *names = rows[0].cells
    ids = [row.cells[0] for row in rows[1:]]
    # The numbers start again with each batch, and have gaps where rows were filtered out.
    are_places = names == [str(place) for place in range(len(names))] and any(map(str.isdigit, ids))
    return not corner.strip() and bool(names) and (are_places or is_index(ids))


def _all_text(separator: str, rows: list[Line], request: Request) -> Layout:
    """No cell is a known outcome. For a number that is a fault, which the first row will show."""
    first, below = rows[0], rows[1:]
    if any(row.cells == first.cells for row in below):
        return Layout(separator, None, rows, [])
    lone = filled(first.cells) == 1 and not _is_plain_header(first.cells[0])
    is_odd = any(not cell.strip() or is_number(cell) for cell in first.cells)
    if not request.numeric and (lone or is_odd):
        raise _unclear_header(first.line, first.cells[0].strip(), request)
    return Layout(separator, first, below, [])


def _refuse_outcome_as_header(layout: Layout, position: int, request: Request) -> None:
    """A bad first outcome must not vanish by passing for the header."""
    assert layout.header is not None
    line, cells = layout.header
    if _is_numbered_header([layout.header, *layout.rows]):
        return
    named = [cell.strip() for cell in cells if cell.strip()]
    chosen = [cells[position].strip()] if 0 <= position < len(cells) else named
    words = [cell for cell in chosen if not is_outcome(cell, request)] or chosen
    # In a lone column, a header under a title cannot be told from a bad outcome under a header.
    above = [row for row in layout.titles[-1:] if row.line == line - 1]
    stacked = len(named) == 1 and any(not row.cells[0].startswith("#") for row in above)
    for cell in words:
        if is_missing(cell) or _HOLDS_A_NUMBER.search(cell) or stacked:
            raise _unclear_header(line, cell, request)
    unknown_label = len(named) == 1 and request.labels and not _is_plain_header(named[0])
    recurs = not request.numeric and any(row.cells == cells for row in layout.rows)
    if unknown_label or recurs or any(is_outcome(cell, request) for cell in named):
        raise _unclear_header(line, words[0], request)


def _is_plain_header(cell: str) -> bool:
    return bool(re.fullmatch(r"(outcome|result|value|sample)s?", folded(cell)))


def _unclear_header(line: int, cell: str, request: Request) -> InputError:
    if not cell:
        return request.error(line, "the header, or the first outcome, is empty. Fill it in.")
    other = "cannot be read. If it is" if request.numeric else "the law does not have. If it is"
    remedy = "correct it" if request.numeric else f"pass {option('header', 'no')}"
    return request.error(
        line,
        f"{cell!r:.60} is a header, or an outcome that {other} the header, pass "
        f"{option('header', 'yes')} or {option('column', cell[:60])}; if not, {remedy}.",
    )


def _refuse_row_numbers(rows: list[Line], request: Request) -> None:
    """R gives its row numbers no header, so that 1,0 and 2,1 would pass for decimals."""
    parts = [re.split("[, ]", row.cells[0].strip()) for row in rows]
    if len(rows) > 2 and min(map(len, parts)) > 1 and is_index([cells[0] for cells in parts]):
        raise request.error(
            rows[0].line,
            "each row seems to begin with its number, in a column that has no header. Give it "
            f"one, or if each line is one number, pass {option('decimal', ',')}.",
        )


def _refuse_data_among_titles(layout: Layout, request: Request) -> None:
    """A title has words where the rows have outcomes."""
    model = layout.rows[0].cells
    pattern = [is_outcome(cell, request) for cell in model[: filled(model)]]
    words = {cell for row in layout.rows for cell in row.cells}
    for row in layout.titles:
        cells = row.cells[: filled(row.cells)]
        alike = [is_outcome(cell, request) for cell in cells] == pattern and any(pattern)
        texts = [cell for cell in cells if not is_outcome(cell, request)]
        if alike and (not texts or any(cell in words or re.search(r"\d", cell) for cell in texts)):
            raise request.error(
                row.line,
                "this looks like a row of outcomes, but it is above the header. Move it below "
                "the header, or remove it.",
            )
