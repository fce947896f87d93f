"""Layouts that read well as a table, and may mean something else."""

from __future__ import annotations

import re
from collections.abc import Sequence
from itertools import groupby, pairwise

from exactprob.recorded.columns import is_position
from exactprob.recorded.doubts import Doubt
from exactprob.recorded.request import IF_NO_TRIAL, Request, option
from exactprob.recorded.text_files.layout import Layout
from exactprob.recorded.text_files.separators import WHOLE_LINE

_FEW_GAPS = 3
_SETTING = re.compile(r"\d{1,9}(\.\d{1,3})?")
_MAY_NAME = (
    f"this row may name the columns. Say so with {option('header', 'yes')}, or else pass "
    f"{option('header', 'no')}."
)
_GROUPED = re.compile(r"-?\d{1,3}(,\d{3})+(\.\d+)?")
_LABELLED = re.compile(r"([:=]\s+|[^\W\d][:=]|[$€£])-?\d+,\d")


def refuse_gaps(head: Sequence[str], layout: Layout, request: Request) -> None:
    """Polars writes a null in a lone column as an empty line. Batches are longer than one row."""
    if request.skip_empty:
        return
    first, last = layout.rows[0].line, layout.rows[-1].line
    body = head[first - 1 : last]
    runs = [len(list(lines)) for is_empty, lines in groupby(body, str.isspace) if not is_empty]
    inner = runs[1:-1]
    if layout.separator == WHOLE_LINE and len(runs) > _FEW_GAPS and 1 == min(inner) < max(inner):
        raise request.error(
            first + runs[0],
            "empty lines are scattered among the outcomes, as missing ones would be. "
            + IF_NO_TRIAL,
        )


def refuse_split_decimals(layout: Layout, request: Request) -> None:
    """A column of numbers has no 05, so 0,05 is one number."""
    if layout.separator != "," or layout.header or request.decimal:
        return
    texts = [",".join(row.cells) for row in layout.rows]
    if all(re.fullmatch(r"-?\d+(,\d+([eE][-+]?\d+)?)?", text) for text in texts):
        for row, text in zip(layout.rows, texts, strict=True):
            if re.search(r",0\d|^-0,", text):
                raise request.error(
                    row.line,
                    f"{text!r} is one number with {option('decimal', ',')}, but two with "
                    f"{option('decimal', '.')}. Say which is meant.",
                )


def refuse_split_thousands(layout: Layout, request: Request) -> None:
    """`Heads: 50,194` is no row of `Heads: 50` and 194, and nor is `49,056.5` one of two."""
    rows = [*filter(None, [layout.header]), *layout.rows]
    texts = [",".join(row.cells) for row in rows] if layout.separator == "," else [""]
    are_grouped = all(map(_GROUPED.fullmatch, texts)) and any(",0" in text for text in texts)
    are_labelled = 2 * sum(bool(_LABELLED.search(text)) for text in texts) > len(texts)
    if are_grouped or (are_labelled and (not layout.header or _LABELLED.search(texts[0]))):
        raise request.error(
            rows[-1].line,
            f"the comma in {texts[-1]!r:.60} may lie within a number. Write numbers with no "
            "commas; or, if it separates cells, give the columns a header.",
        )


def refuse_numbers_as_names(layout: Layout, request: Request) -> None:
    """A sweep's header may be `2,3,4`, and then the column 3 is not the third."""
    if layout.header or request.has_header is not None:
        return
    first, *rest = ([cell.strip() for cell in row.cells] for row in layout.rows)
    are_settings = len(first) > 1 and all(map(_SETTING.fullmatch, first)) and first not in rest
    if are_settings and all(0 < float(a) < float(b) for a, b in pairwise(first)):
        cause = f"{request.place(layout.rows[0].line)}: {_MAY_NAME}"
        doubt = Doubt(cause, {"header": True}, spares_agreement=True, may_fail=True, is_slight=True)
        request.doubts.readings["names"] = doubt
    if not all(map(is_position, first)):
        return
    is_elsewhere = any(x in first and first.index(x) + 1 != int(x) for x in request.columns)
    # One that starts at 0 is pandas' own, and is read both ways.
    rises = all(int(a) < int(b) for a, b in pairwise(["0", *first]))
    if is_elsewhere and rises and first not in rest:
        raise request.error(layout.rows[0].line, _MAY_NAME)


def refuse_split_names(head: Sequence[str], layout: Layout, request: Request) -> None:
    """Between spaces, the heading `Die 1` is two names, and moves the others off their columns."""
    asked = [*request.columns, *request.where, *filter(None, [request.counts])]
    if layout.separator != " " or not layout.header or (asked and all(map(is_position, asked))):
        return
    is_longer = all(len(row.cells) < len(layout.header.cells) for row in layout.rows)
    if is_longer or _is_off_its_columns(head, layout.header.line, [x.line for x in layout.rows]):
        raise request.error(
            layout.header.line,
            "these names do not line up with the cells below, as when one has two words. Give "
            "each column a name of one word, or save the table with commas.",
        )


def _is_off_its_columns(head: Sequence[str], header: int, rows: list[int]) -> bool:
    """In an aligned table, whether a name stands over another column than its own."""
    names, *cells = ([x.span() for x in re.finditer(r"\S+", head[i - 1])] for i in (header, *rows))
    if "  " not in head[header - 1] or set(map(len, cells)) != {len(names)}:
        return False
    columns = [(min(x)[0], max(end for _, end in x)) for x in zip(*cells, strict=True)]
    if any(left[1] >= right[0] for left, right in pairwise(columns)):
        return False
    below = (
        [i for i, (a, b) in enumerate(columns) if a < end and start < b] for start, end in names
    )
    return any(places and own not in places for own, places in enumerate(below))


def refuse_split_brackets(layout: Layout, request: Request) -> None:
    """`[H, T]` is one value that was printed, and no row of `[H` and `T]`."""

    def is_split(cells: list[str]) -> bool:
        depths = [sum(map(x.count, "([{")) - sum(map(x.count, ")]}")) for x in cells]
        return any(depths) and not sum(depths)

    if not request.numeric and 2 * sum(is_split(x.cells) for x in layout.rows) > len(layout.rows):
        first = next(row for row in layout.rows if is_split(row.cells))
        raise request.error(
            first.line,
            f"brackets run across the cells {first.cells!r:.60}. Write the cells with no brackets, "
            "or the row as JSON; if the brackets hold one label, put it in quotation marks.",
        )
