"""The table of verdicts that `exactprob verify` prints."""

import shutil
import sys
from collections import Counter
from collections.abc import Sequence

from termcolor import colored
from wcwidth import wcswidth

from exactprob.claims.selection import display_for
from exactprob.plots.text import visible
from exactprob.report.terminal import message
from exactprob.results.figures import exact_figure, figures
from exactprob.results.record import Record, Verdict

_COLOURS = {Verdict.AGREES: "green", Verdict.DISAGREES: "red", Verdict.INCONCLUSIVE: "yellow"}
_HEADINGS = ("claim", "exact", "engine", "estimate", "interval", "trials", "verdict")
_SHORT = 13
_UNLIMITED = 1000


def print_table(records: Sequence[Record], planned: int, seed: int) -> None:
    if records:
        colours = [_COLOURS[record.verdict] for record in records]
        _print_rows([_HEADINGS, *map(_cells, records)], [None, *colours])
    for record in records:
        if not record or record.notes:
            print(f"\n{message(record)}")
    print("", *_legend(records), _summary(records, planned, seed), sep="\n")


def _print_rows(rows: list[tuple[str, ...]], colours: list[str | None]) -> None:
    """Numbers are never folded. A name that leaves them no room gets a line of its own."""
    widths = [max(map(wcswidth, column)) for column in zip(*rows, strict=True)]
    room = shutil.get_terminal_size().columns if sys.stdout.isatty() else _UNLIMITED
    room -= sum(widths[1:])
    gap = 2 if room >= 2 * len(widths) + _SHORT else 1
    room -= gap * (len(widths) - 1)
    widths[0] = max((wcswidth(row[0]) for row in rows if wcswidth(row[0]) <= room), default=0)
    for (name, *cells, verdict), colour in zip(rows, colours, strict=True):
        if wcswidth(name) > widths[0]:
            print(name)
            name = ""
        padded = (
            cell.rjust(width) if heading == "trials" else cell + " " * (width - wcswidth(cell))
            for heading, cell, width in zip(_HEADINGS, [name, *cells], widths, strict=False)
        )
        print(*padded, colored(verdict, colour) if colour else verdict, sep=" " * gap)


def _cells(record: Record) -> tuple[str, ...]:
    estimate, interval, trials = figures(record)
    display = display_for(record)
    exact = display.short_claim(record) or exact_figure(record, _SHORT, with_decimal=False)
    estimate = f"gap {estimate}" if _is_a_gap(record) else estimate
    engine = {True: "equal", False: "DIFFERS", None: "close"}[record.enumerated_matches]
    engine = "holds" if engine == "equal" and display.claim_label != "exact" else engine
    cells = (
        visible(record.name),
        exact,
        engine if record.enumerated else "-",
        estimate,
        interval,
        trials,
    )
    verdict = f"{record.verdict} (weak)" if record and record.weak else str(record.verdict)
    return (*cells, verdict)


def _is_a_gap(record: Record) -> bool:
    return bool(display_for(record).gap_name) and record.limits is None


def _legend(records: Sequence[Record]) -> list[str]:
    lines = []
    if any(record.enumerated for record in records):
        lines.append("engine: the answer from the simulator's code, or - when out of reach.")
    if any(record.enumerated_matches and record.slack for record in records):
        lines.append("equal: for a claim that declares a slack, at least within that slack.")
    if any(record.enumerated and record.enumerated_matches is None for record in records):
        lines.append("close: equal as far as the two can be compared, which is 12 digits or more.")
    if any(map(_is_a_gap, records)):
        lines.append("gap: the largest difference from the exact law or means.")
    if any(record and record.weak for record in records):
        lines.append("weak: a fair coin would also be within this tolerance.")
    return lines


def _summary(records: Sequence[Record], planned: int, seed: int) -> str:
    counts = Counter(record.verdict for record in records)
    text = (
        f"{counts[Verdict.AGREES]} agree, {counts[Verdict.DISAGREES]} disagree, "
        f"{counts[Verdict.INCONCLUSIVE]} inconclusive, with --seed {seed}."
    )
    if len(records) < planned:
        text = f"Stopped after {len(records)} of {planned} claims.\n{text}"
    if not records:
        return text
    alpha, beta = max(record.alpha for record in records), max(record.beta for record in records)
    return (
        f"{text}\n"
        f"In each claim, a correct simulator disagrees with probability at most {alpha:g},\n"
        f"and one that is off by the tolerance agrees with probability at most {beta:g}."
    )
