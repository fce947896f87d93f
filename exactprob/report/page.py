"""A report as one HTML file, with no script and nothing to fetch."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from exactprob.claims.selection import display_for
from exactprob.plots.charts import Chart, Table
from exactprob.plots.markup import UNDRAWABLE, chart_svg
from exactprob.plots.mathml import mathml
from exactprob.plots.sketch import chart_sketch
from exactprob.plots.text import visible
from exactprob.report.facts import facts, remarks, table_line, verdict_words
from exactprob.report.summary import failures_first, headline, is_failure, overview, provenance
from exactprob.results.record import Record
from exactprob.results.schema import Document

_LEADING_CLAIMS = 20
"""These are unfolded if they failed, and always get plots with axes."""
_LARGE_SUITE = 120
"""In a larger one the other claims get sketches, so that it is quick to write and to open."""


class _Figure(NamedTuple):
    title: str
    caption: str
    svg: Markup


class _Panel(NamedTuple):
    anchor: str
    record: Record
    pictures: list[_Figure | Table]
    open: bool


def render_page(document: Document) -> str:
    environment = Environment(
        loader=PackageLoader("exactprob.report"),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_shown,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.globals.update(
        table_line=table_line,
        verdict_words=verdict_words,
        facts=facts,
        remarks=remarks,
        mathml=mathml,
    )
    exhibits = [
        [_picture(one, f"problem-{i}-{j}", full=True) for j, one in enumerate(section.exhibits)]
        for i, section in enumerate(document.sections)
    ]
    return environment.get_template("index.html").render(
        document=document,
        headline=headline(document),
        overview=overview(document),
        provenance=provenance(document),
        claims=list(_claims(document)),
        exhibits=exhibits,
    )


def _claims(document: Document) -> Iterator[_Panel]:
    total = len(document.agreements)
    for index, record in enumerate(failures_first(document)):
        anchor = f"claim-{index + 1}"
        leading = index < _LEADING_CLAIMS
        full = leading or total <= _LARGE_SUITE
        drawn = display_for(record).pictures(record)
        pictures = [_picture(one, anchor, full=full) for one in drawn]
        unfolded = total <= _LEADING_CLAIMS or (leading and is_failure(record))
        yield _Panel(anchor, record, pictures, unfolded)


def _picture(picture: Chart | Table, key: str, *, full: bool) -> _Figure | Table:
    if isinstance(picture, Table):
        return picture
    try:
        svg, axes = (chart_svg(picture, key), "") if full else chart_sketch(picture)
    except UNDRAWABLE:
        svg, axes = "", "Its numbers do not fit on an axis, so it is not drawn."
    return _Figure(picture.title, f"{picture.caption} {axes}".strip(), Markup(svg))


def _shown(value: Any) -> Any:
    return visible(value) if isinstance(value, str) and not isinstance(value, Markup) else value
