"""What the page and the Markdown both say about a run as a whole."""

from __future__ import annotations

from collections import Counter
from decimal import ROUND_CEILING, Context, Decimal

from exactprob.results import Verdict
from exactprob.results.schema import Document, Record

_URGENCY = {Verdict.DISAGREES: 0, Verdict.INCONCLUSIVE: 1, Verdict.AGREES: 2}
_VERBS = {
    Verdict.DISAGREES: ("disagrees", "disagree"),
    Verdict.INCONCLUSIVE: ("is inconclusive", "are inconclusive"),
    Verdict.AGREES: ("agrees", "agree"),
}


def failures_first(document: Document) -> list[Record]:
    return sorted(document.agreements, key=lambda record: _URGENCY[record.verdict])


def headline(document: Document) -> str:
    counts = Counter(record.verdict for record in document.agreements)
    total = counts.total()
    claims = f"{total:,} claim{'' if total == 1 else 's'}"
    if wrong := counts[Verdict.DISAGREES]:
        return f"{wrong:,} of {claims} {_VERBS[Verdict.DISAGREES][wrong > 1]}"
    if document.interrupted:
        return f"Incomplete after {claims}"
    if undecided := counts[Verdict.INCONCLUSIVE]:
        return f"{undecided:,} of {claims} {_VERBS[Verdict.INCONCLUSIVE][undecided > 1]}"
    return {0: "No claim was checked", 1: "The claim agrees"}.get(total, f"All {claims} agree")


def overview(document: Document) -> str:
    records = document.agreements
    sentences = []
    if document.interrupted:
        sentences.append("The run stopped early, or a test failed without a verdict.")
    if not records:
        return " ".join([*sentences, "This report is evidence of nothing."])
    counts = Counter(record.verdict for record in records)
    if len(counts) > 1:
        tally = (f"{counts[v]:,} {_VERBS[v][counts[v] > 1]}" for v in _URGENCY if counts[v])
        sentences.append(", ".join(tally) + ".")
    sentences.append(f"The checks took {sum(record.trials for record in records):,} trials.")
    alphas = sum(Decimal(repr(record.alpha)) for record in records)
    luck = min(1.0, float(Context(prec=3, rounding=ROUND_CEILING).plus(alphas)))
    sentences.append(
        f"If every simulator is correct, the chance that any disagrees is at most {luck:.3g}."
    )
    if weak := sum(record.weak for record in records):
        sentences.append(f"A fair coin is also within the tolerance of the {weak:,} marked weak.")
    return " ".join(sentences)


def provenance(document: Document) -> list[tuple[str, str]]:
    """The command, the seed and the versions."""
    listed = {
        "Command": document.command,
        "Seed": None if document.seed is None else str(document.seed),
        "Versions": ", ".join(f"{name} {number}" for name, number in document.versions.items()),
    }
    return [(term, value) for term, value in listed.items() if value]
