"""The claim that the outcomes have a given discrete law."""

from __future__ import annotations

from fractions import Fraction
from typing import Any

import numpy as np

from exactprob.claims.base import Claim, Decision, ExactAnswers
from exactprob.claims.counting import chosen_rows
from exactprob.claims.display import Display, known_rows
from exactprob.claims.frequencies import Frequencies, OutcomeTally
from exactprob.claims.law_comparison import LawComparison
from exactprob.claims.pictures import comparison, gap_convergence, worst_table
from exactprob.claims.terms import Terms
from exactprob.core.expected import Expected, ExpectedLaw
from exactprob.core.numerals import decimal_text
from exactprob.core.outcomes import OutcomeIndex
from exactprob.errors import InputError, OutOfReachError
from exactprob.plots.charts import Chart, Table
from exactprob.results.record import Record, Row
from exactprob.stats.distances import Counts, LawRule
from exactprob.stats.rule import Floats

_IMPOSSIBLE_LISTED = 10


class LawDisplay(Display):
    measure = "distance from the exact law"
    gap_name = "distance"
    scope = " in the chance of any event"
    noun = "law"
    row_name = "outcome"
    per_entry = False

    def pictures(self, record: Record) -> list[Chart | Table]:
        worst = self.worst_rows(record)
        return [
            *comparison(record, known_rows(record), worst, self.row_name, "probability"),
            *gap_convergence(record, self.measure),
            *worst_table(record, worst, self.row_name, "outcomes"),
        ]

    def badness(self, row: Row) -> tuple[bool, float]:
        """An impossible outcome outranks any gap."""
        return row.exact == 0, abs(row.observed - row.exact)


class LawClaim(Claim):
    """The gap is the total variation distance: the largest difference in any event's chance."""

    kind = "law"
    display = LawDisplay()
    rule: LawRule

    @classmethod
    def accepts(cls, expected: Expected, terms: Terms | None) -> bool:
        return isinstance(expected, ExpectedLaw)

    def __init__(self, expected: ExpectedLaw, terms: Terms, one_look: bool) -> None:
        super().__init__(expected, terms, one_look)
        if expected.unexplored > terms.read_slack():
            raise InputError(
                f"exact is a partial law, with {decimal_text(expected.unexplored, 3)} unexplored. "
                "Explore further, or allow for that much with slack=."
            )
        listed, rest = expected.table()
        self.targets = np.zeros(1)
        self.labels = [outcome for outcome in listed if isinstance(outcome, str)]
        self._law = expected
        self._outcomes = [outcome for outcome, p in listed.items() if p > 0]
        self._index = OutcomeIndex(self._outcomes)
        chances = np.array([listed[outcome] for outcome in self._outcomes])
        self.rule = LawRule(chances, rest, terms.distance_promise(), one_look)
        self.tally = OutcomeTally(self._index)
        self._opened: dict[Any, int] = {}
        self._impossible = 0

    @classmethod
    def decide(cls, expected: ExpectedLaw, answers: ExactAnswers, slack: Fraction) -> Decision:
        if expected.unexplored > slack:
            raise OutOfReachError(
                f"The expected law leaves a mass of {decimal_text(expected.unexplored, 3)} "
                "unexplored, so nothing can be shown to equal it. Compare the means instead."
            )
        return LawComparison(expected, answers, slack).decision()

    def add(self, summary: Frequencies) -> None:
        counts = summary.listed
        fresh: list[float] = []
        for outcome, count in summary.others.items():
            if outcome not in self._opened:
                outcome = self._open(outcome, summary.first_other.get(outcome), fresh)
            counts[self._opened[outcome]] += count
        if fresh:
            self.rule.open_cells(fresh)
        self.rule.add(Counts(*(np.fromiter(x, np.int64) for x in (counts, counts.values()))))

    def _open(self, outcome: Any, where: str | None, fresh: list[float]) -> Any:
        """Give a new outcome its cell. Past the first few, impossible outcomes share one."""
        p = self._law.unlisted_chance(outcome)
        if p == 0:
            self._impossible += 1
            if self._impossible == 1:
                self.notes.append(f"{where or f'{outcome!r:.80} came up'}, which the law excludes.")
                self.notes += filter(None, [self._index.near_miss(outcome)])
            if self._impossible > _IMPOSSIBLE_LISTED:
                outcome = _OTHER
        if outcome not in self._opened:
            self._opened[outcome] = len(self._outcomes)
            self._outcomes.append(outcome)
            fresh.append(p)
        return outcome

    def rows(self, estimates: Floats) -> tuple[Row, ...]:
        observed = self.rule.counts / self.rule.trials
        return chosen_rows(self._outcomes, self.rule.probabilities, observed)


class _Other:
    def __repr__(self) -> str:
        return "other excluded outcomes"


_OTHER = _Other()
