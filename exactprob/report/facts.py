"""What every rendering says of one result: its line in a table, its facts and its remarks."""

from __future__ import annotations

from typing import NamedTuple

from exactprob.claims.parts import short_name
from exactprob.claims.selection import display_for
from exactprob.results.document import stored_parameter
from exactprob.results.figures import exact_figure, figures
from exactprob.results.record import Record

_EXACT_WIDTH = 28
_FULL_WIDTH = 400
_PARTS_REMARKED = 5


class TableLine(NamedTuple):
    """One result in the table of claims."""

    exact: str
    estimate: str
    interval: str
    trials: str
    p_value: str
    seconds: str


def table_line(record: Record) -> TableLine:
    estimate, interval, trials = figures(record)
    if not record.is_enumerated:
        estimate = f"{display_for(record).gap_name} {estimate}".strip()
    p_value = "" if record.p_value is None else f"{record.p_value:.2g}"
    seconds = "" if record.seconds is None else f"{record.seconds:,.2f}"
    exact = exact_figure(record, _EXACT_WIDTH)
    return TableLine(exact, estimate, interval, trials, p_value, seconds)


def full_name(record: Record) -> str:
    """Many tests may check one simulator."""
    return f"{record.name} in {record.test}" if record.test else record.name


def verdict_words(record: Record) -> str:
    return f"{record.verdict}, as expected" if record.expected else str(record.verdict)


def facts(record: Record) -> list[tuple[str, str]]:
    """Everything that a record states, as terms and their values."""
    line = table_line(record)
    slack = f", beyond a slack of {record.slack:g}" if record.slack else ""
    sampled = {
        "Estimate": line.estimate,
        "Interval": line.interval,
        "Trials": line.trials,
        "Trials kept": "" if record.kept is None else f"{record.kept:,}",
        "Trials needed": f"about {record.trials_needed:,}" if record.trials_needed else "",
        "p-value": line.p_value,
        "Tolerance": "" if record.parts else f"{record.tol:g}{slack}",
        "Error rates": f"alpha = {record.alpha:g}, beta = {record.beta:g}",
    }
    parameters = ((name, stored_parameter(value)) for name, value in record.parameters.items())
    listed = {
        display_for(record).claim_label.capitalize(): exact_figure(record, _FULL_WIDTH),
        "Enumerated": _enumerated(record),
        **({} if record.is_enumerated else sampled),
        "Parameters": ", ".join(f"{name}={value}" for name, value in parameters),
        "Method": record.method,
        "Seed": "" if record.seed is None else str(record.seed),
        "CPU seconds": line.seconds,
        "Test": record.test or "",
    }
    return [(term, value) for term, value in listed.items() if value]


def remarks(record: Record) -> list[str]:
    """What a reader must know before trusting the verdict."""
    weak = ["Weak: a fair coin would also be within this tolerance."] if record.weak else []
    failing = [part for part in record.parts if not part][:_PARTS_REMARKED]
    of_parts = [f"{short_name(record, part)}: {note}" for part in failing for note in part.notes]
    return [
        *record.notes,
        *of_parts,
        *weak,
        *(f"Assumption: {text}" for text in record.assumptions),
    ]


def _enumerated(record: Record) -> str:
    if record.enumerated is None:
        return ""
    finding = {True: " (matches)", False: " (DOES NOT MATCH)", None: ""}
    cut = "…" if len(record.enumerated) > _FULL_WIDTH else ""
    return record.enumerated[:_FULL_WIDTH] + cut + finding[record.enumerated_matches]
