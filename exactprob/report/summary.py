"""What the page and the Markdown both say about a run as a whole."""

from __future__ import annotations

from collections import Counter

from exactprob.core.numerals import counted
from exactprob.results.figures import luck_figure
from exactprob.results.record import Record, Verdict
from exactprob.results.schema import Document

_URGENCY = {Verdict.DISAGREES: 0, Verdict.INCONCLUSIVE: 1, Verdict.AGREES: 3}
_URGENCY_WHEN_EXPECTED = 2
_TESTS_NAMED = 5
_VERBS = {
    Verdict.DISAGREES: ("disagrees", "disagree"),
    Verdict.INCONCLUSIVE: ("is inconclusive", "are inconclusive"),
    Verdict.AGREES: ("agrees", "agree"),
}


def is_failure(record: Record) -> bool:
    return not record and not record.expected


def failures_first(document: Document) -> list[Record]:
    return sorted(
        document.agreements,
        key=lambda record: _URGENCY_WHEN_EXPECTED if record.expected else _URGENCY[record.verdict],
    )


def headline(document: Document) -> str:
    counts, expected = _counts(document)
    claims = counted(len(document.agreements), "claim")
    if wrong := counts[Verdict.DISAGREES]:
        return f"{wrong:,} of {claims} {_VERBS[Verdict.DISAGREES][wrong > 1]}"
    if document.failed_tests and not document.stopped_early:
        return f"{counted(len(document.failed_tests), 'test')} failed without a verdict"
    if document.interrupted:
        return f"Incomplete after {claims}"
    if undecided := counts[Verdict.INCONCLUSIVE]:
        return f"{undecided:,} of {claims} {_VERBS[Verdict.INCONCLUSIVE][undecided > 1]}"
    if expected:
        return (
            f"All {claims} are as expected"
            if counts or expected > 1
            else "The claim fails, as expected"
        )
    return {0: "No claim was checked", 1: "The claim agrees"}.get(
        counts.total(), f"All {claims} agree"
    )


def overview(document: Document) -> str:
    records = document.agreements
    if not records:
        return " ".join([*_why_incomplete(document), "This report is evidence of nothing."])
    counts, expected = _counts(document)
    parts = [f"{counts[v]:,} {_VERBS[v][counts[v] > 1]}" for v in _URGENCY if counts[v]]
    if expected:
        parts.append(f"{expected:,} {'fail' if expected > 1 else 'fails'} as the tests expect")
    sentences = [", ".join(parts) + "."] if len(parts) > 1 else []
    sentences += _why_incomplete(document)
    if enumerated := sum(record.is_enumerated for record in records):
        sentences.append(
            f"The exact engine was given {counted(enumerated, 'claim')}, with no trial."
        )
    if enumerated < len(records):
        luck = luck_figure(record.alpha for record in records)
        sentences += [
            f"The checks took {sum(record.trials for record in records):,} trials.",
            f"If every simulator is correct, the chance that any disagrees is at most {luck}.",
        ]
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


def _counts(document: Document) -> tuple[Counter[Verdict], int]:
    """The verdicts but for the expected failures, and the number of those."""
    counts = Counter(record.verdict for record in document.agreements if not record.expected)
    return counts, len(document.agreements) - counts.total()


def _why_incomplete(document: Document) -> list[str]:
    sentences = ["The run stopped early."] if document.stopped_early else []
    if tests := document.failed_tests:
        more = f", and {len(tests) - _TESTS_NAMED:,} more" if len(tests) > _TESTS_NAMED else ""
        sentences.append(f"Failed without a verdict: {', '.join(tests[:_TESTS_NAMED])}{more}.")
    if document.interrupted and not sentences:  # Some stored reports do not say which.
        sentences.append("The run stopped early, or a test failed without a verdict.")
    return sentences
