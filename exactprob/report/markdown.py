"""A report as Markdown, for a CI job's summary."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence

from exactprob.plots.text import visible
from exactprob.report.facts import full_name, remarks, table_line, verdict_words
from exactprob.report.summary import failures_first, headline, is_failure, overview, provenance
from exactprob.report.terminal import message
from exactprob.results.record import Record, Verdict
from exactprob.results.schema import Document

# GitHub drops a job summary of more than 1 MiB.
_TABLE_BYTES, _DETAIL_BYTES = 600_000, 300_000
_MAX_TEXT = 1000
_PARTS_LISTED = 10
_MARKS = {Verdict.AGREES: "✅", Verdict.DISAGREES: "❌", Verdict.INCONCLUSIVE: "⚠️"}
_EXPECTED_MARK = "☑️"
_ENTITIES = {"<": "&lt;", ">": "&gt;", "&": "&amp;"}
_SYNTAX = re.compile(
    r"""[\\`*\[\]<>&|$~\#@]
    | (?<![^\W_])_ | _(?![^\W_])    # an underscore within a word is only itself
    | :(?=\S) | (?<=www)\.          # emoji codes and bare links
    | ^[-+=]                        # a list or a rule
    """,
    re.VERBOSE | re.IGNORECASE,
)


def render_markdown(document: Document) -> str:
    records = failures_first(document)
    blocks = [
        "<!-- exactprob report -->",
        f"# {_MARKS[document.verdict]} {headline(document)}",
        _text(overview(document)),
    ]
    if records:
        rows, note = _within([_row(record) for record in records], _TABLE_BYTES)
        head = ["| Verdict | Claim | Exact | Estimate | Interval | Trials | p-value | Seconds |"]
        blocks += ["\n".join([*head, "|---|---|--:|--:|--:|--:|--:|--:|", *rows]), note]
    if failures := [record for record in records if is_failure(record)]:
        details, note = _within([_details(record) for record in failures], _DETAIL_BYTES)
        blocks += ["## What failed", *details, note]
    if caveats := _caveats(record for record in records if record.verdict is Verdict.AGREES):
        lines, note = _within(caveats, _DETAIL_BYTES // 3)
        blocks += ["## Notes on claims that agree", "\n".join(lines), note]
    if searched := [x for x in records if x and x.explanation is not None and x.explanation.edits]:
        spots, note = _within([_fenced(str(x.explanation)) for x in searched], _DETAIL_BYTES // 3)
        blocks += ["## Blind spots", *spots, note]
    run = "\n".join(f"- {term}: {_text(value)}" for term, value in provenance(document))
    return "\n\n".join(block for block in [*blocks, "## This run", run] if block) + "\n"


def _row(record: Record) -> str:
    mark = _EXPECTED_MARK if record.expected else _MARKS[record.verdict]
    verdict = f"{mark} {verdict_words(record)}{' (weak)' if record.weak else ''}"
    exact, estimate, *figures = table_line(record)
    cells = [verdict, _text(full_name(record)), _text(exact), _text(estimate), *figures]
    return f"| {' | '.join(cells)} |"


def _details(record: Record) -> str:
    blocks = [f"### {_MARKS[record.verdict]} {_text(full_name(record))}", _text(record.meaning)]
    failing = [part for part in record.parts if not part][:_PARTS_LISTED]
    blocks.append("\n".join(f"- {_text(message(part).partition(chr(10))[0])}" for part in failing))
    if record.enumerated_matches is False:
        blocks.append(f"Enumerating the simulator's code gives {_text(record.enumerated or '')}.")
    blocks.append("\n".join(f"- {_text(remark)}" for remark in remarks(record)))
    if record.explanation is not None:
        blocks.append(_fenced(str(record.explanation)))
    if record.replay:
        blocks.append(_fenced(visible(record.replay)))
    return "\n\n".join(block for block in blocks if block)


def _fenced(text: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}\n{text}\n{fence}"


def _caveats(records: Iterable[Record]) -> list[str]:
    """Each remark once, with the claims that it is about."""
    claims: dict[str, list[str]] = {}
    for record in records:
        for remark in remarks(record):
            claims.setdefault(remark, []).append(full_name(record))
    lines = []
    for remark, (first, *others) in claims.items():
        more = f" and {len(others):,} more" if others else ""
        lines.append(f"- {_text(first)}{more}: {_text(remark)}")
    return lines


def _within(items: Sequence[str], budget: int) -> tuple[Sequence[str], str]:
    """As many items as fit, and a sentence about the rest."""
    for count, item in enumerate(items):
        budget -= len(item.encode()) + 2
        if budget < 0:
            return items[:count], f"{len(items) - count:,} more are in index.html and report.json."
    return items, ""


def _text(text: str) -> str:
    """Text that no Markdown renderer takes for anything else."""
    line = visible(text, _MAX_TEXT).strip()
    line = _SYNTAX.sub(lambda match: _ENTITIES.get(match[0], "\\" + match[0]), line)
    return re.sub(r"^(\d+)(?=[.)](\s|$))", r"\1\\", line)
