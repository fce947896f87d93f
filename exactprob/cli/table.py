"""The table of verdicts that `exactprob verify` prints."""

from collections import Counter
from collections.abc import Sequence

from rich.console import Console
from rich.text import Text

from exactprob.results import Agreement, Verdict
from exactprob.results.message import figures

_COLOURS = {Verdict.AGREES: "green", Verdict.DISAGREES: "bold red", Verdict.INCONCLUSIVE: "yellow"}
_HEADINGS = ("claim", "exact", "engine", "estimate", "interval", "trials", "verdict")
_SHORT = 13
_UNLIMITED = 1000


def print_table(agreements: Sequence[Agreement], planned: int, seed: int) -> None:
    if agreements:
        _print_rows([list(map(Text, _HEADINGS)), *map(_cells, agreements)])
    for agreement in agreements:
        if not agreement or agreement.notes:
            print(f"\n{agreement}")
    print("", *_legend(agreements), _summary(agreements, planned, seed), sep="\n")


def _print_rows(rows: list[list[Text]]) -> None:
    """Numbers are never folded. A name that leaves them no room gets a line of its own."""
    console = Console(highlight=False, soft_wrap=True)
    widths = [max(cell.cell_len for cell in column) for column in zip(*rows, strict=True)]
    room = (console.width if console.file.isatty() else _UNLIMITED) - sum(widths[1:])
    gap = 2 if room >= 2 * len(widths) + _SHORT else 1
    room -= gap * (len(widths) - 1)
    widths[0] = max((row[0].cell_len for row in rows if row[0].cell_len <= room), default=0)
    for name, *cells in rows:
        if name.cell_len > widths[0]:
            console.print(name)
            name = Text()
        for heading, cell, width in zip(_HEADINGS[:-1], [name, *cells], widths, strict=False):
            cell.align("right" if heading == "trials" else "left", width)
        console.print(Text(" " * gap).join([name, *cells]))


def _cells(a: Agreement) -> list[Text]:
    exact, estimate, interval = figures(a)
    if a.exact_value is None:
        exact, estimate = {"law": "law", "cdf": "CDF"}.get(a.kind, "means"), f"gap {estimate}"
    elif len(a.exact_text) <= _SHORT:
        exact = a.exact_text
    else:
        exact = f"≈{a.exact_value:.7g}"
    engine = {True: "equal", False: "DIFFERS", None: "close"}[a.enumerated_matches]
    cells = a.name, exact, engine if a.enumerated else "-", estimate, interval, f"{a.trials:,}"
    verdict = f"{a.verdict} (weak)" if a and a.weak else str(a.verdict)
    return [*map(Text, cells), Text(verdict, style=_COLOURS[a.verdict])]


def _legend(agreements: Sequence[Agreement]) -> list[str]:
    lines = []
    if any(a.enumerated for a in agreements):
        lines.append("engine: the answer from the simulator's code, or - when out of reach.")
    if any(a.enumerated_matches and a.slack for a in agreements):
        lines.append("equal: for a claim that declares a slack, at least within that slack.")
    if any(a.enumerated and a.enumerated_matches is None for a in agreements):
        lines.append("close: equal as far as the two can be compared, which is 12 digits or more.")
    if any(a.exact_value is None for a in agreements):
        lines.append("gap: the largest difference from the exact law or means.")
    if any(a and a.weak for a in agreements):
        lines.append("weak: a fair coin would also be within this tolerance.")
    return lines


def _summary(agreements: Sequence[Agreement], planned: int, seed: int) -> str:
    counts = Counter(a.verdict for a in agreements)
    text = (
        f"{counts[Verdict.AGREES]} agree, {counts[Verdict.DISAGREES]} disagree, "
        f"{counts[Verdict.INCONCLUSIVE]} inconclusive, with --seed {seed}."
    )
    if len(agreements) < planned:
        text = f"Stopped after {len(agreements)} of {planned} claims.\n{text}"
    if not agreements:
        return text
    alpha, beta = max(a.alpha for a in agreements), max(a.beta for a in agreements)
    return (
        f"{text}\n"
        f"In each claim, a correct simulator disagrees with probability at most {alpha:g},\n"
        f"and one that is off by the tolerance agrees with probability at most {beta:g}."
    )
