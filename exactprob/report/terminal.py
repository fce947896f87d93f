"""One result in words, as a failing test shows it."""

from __future__ import annotations

from exactprob.claims.selection import display_for
from exactprob.core.numerals import counted
from exactprob.plots.text import aligned, visible
from exactprob.results.figures import exact_figure, figures
from exactprob.results.record import Record, Verdict

_WIDTH = 40


def message(record: Record) -> str:
    """What was claimed, what was seen, how sure that is, and what to do next."""
    undecided = record.verdict is Verdict.INCONCLUSIVE
    verb = "is inconclusive against" if undecided else f"{record.verdict} with"
    source = "recorded" if record.seed is None else "simulated"
    pairs = [] if record.exact_value is None else [("exact", exact_figure(record, _WIDTH))]
    if not record.is_enumerated:
        estimate, interval, _ = figures(record)
        seen = f"{estimate}, within {interval}, after {counted(record.trials, 'trial')}"
        pairs.append((display_for(record).gap_name or source, seen))
    if record.enumerated is not None:
        pairs.append(("engine", record.enumerated))
    lines = [f"{label:<10} {text}" for label, text in pairs]
    if not record:
        lines += _worst_rows(record, "engine" if record.is_enumerated else source)
    lines += [record.meaning, *record.notes, *(f"Assumed: {text}" for text in record.assumptions)]
    if record.replay and not record:
        lines.append(f"Replay: {record.replay}")
    exact = exact_figure(record, _WIDTH, with_decimal=False)
    return "\n  ".join([f"{record.name} {verb} {exact}", *lines])


def _worst_rows(record: Record, source: str) -> list[str]:
    display = display_for(record)
    rows = [
        (visible(row.label, 60), f"{row.exact:.6g}", f"{row.observed:.6g}")
        for row in display.worst_rows(record)[: display.rows_shown]
    ]
    return aligned([(display.row_name, "exact", source), *rows]) if rows else []
