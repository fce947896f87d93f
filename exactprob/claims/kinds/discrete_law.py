"""The claim that the outcomes have a given discrete law."""

from __future__ import annotations

from collections import Counter
from dataclasses import replace
from fractions import Fraction
from typing import Any

import numpy as np

from exactprob.claims.base import Claim, Decision, ExactAnswers
from exactprob.claims.display import Display, known_rows
from exactprob.claims.law_comparison import LawComparison
from exactprob.claims.pictures import comparison, gap_convergence, worst_table
from exactprob.claims.tallying.counting import chosen_rows
from exactprob.claims.tallying.faults import fault_note, with_fault
from exactprob.claims.tallying.frequencies import Frequencies, OutcomeTally, counts_in, joined
from exactprob.claims.terms import Terms
from exactprob.core.arguments import positive
from exactprob.core.expected import Expected, ExpectedLaw
from exactprob.core.matching import OutcomeIndex
from exactprob.core.numerals import decimal_text
from exactprob.errors import InputError, OutOfReachError
from exactprob.plots.charts import Chart, Table
from exactprob.results.record import Record, Row, Verdict
from exactprob.stats.distances import LawRule, RankedTable
from exactprob.stats.monitors import ExactTails, Fault, Monitors, RelativeGaps
from exactprob.stats.rule import Bounds, Floats, Refuter, verdict_of

_IMPOSSIBLE_LISTED = 10
_FOR_THE_RANK, _FOR_THE_TAILS, _FOR_THE_MIXTURE = 0.95, 0.04, 0.01
"""The shares of alpha, for recorded outcomes with no slack."""

_UNLIKELY = 1e-6
_MOST_COUNTS = 100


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
        return isinstance(expected, ExpectedLaw) and (terms is None or expected.as_cdf() is None)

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
        self._law, self._table = expected, listed
        self._outcomes = [outcome for outcome, p in listed.items() if p > 0]
        self._index = OutcomeIndex(self._outcomes)
        chances = np.array([listed[outcome] for outcome in self._outcomes])
        self._promise = promise = replace(terms, rel_tol=None).distance_promise()
        self._once: tuple[RankedTable, ExactTails] | None = None
        share = promise.with_half_of_alpha()
        if one_look and not promise.slack:
            alpha, cells = promise.alpha, np.append(chances, [rest] * (rest > 0))
            rank, tails = _FOR_THE_RANK * alpha, _FOR_THE_TAILS * alpha
            self._once = RankedTable(cells, rank), ExactTails(chances, tails)
            share = replace(promise, alpha=_FOR_THE_MIXTURE * alpha)
        self.rule = LawRule(chances, rest, share, one_look)
        if self._once:
            self.rule.method = "total variation and a ranked chi-square"
        self._has_a_rest, self._least_distance = rest > 0, 0.0
        self._listed = len(chances)
        self._monitors = Monitors(np.append(chances, 0), promise)
        self._fault: Fault | None = None
        self._relative, self._share = None, 0.0
        if terms.rel_tol is not None:
            if not expected.is_finite:
                raise InputError(
                    "rel_tol holds for every outcome, and this law has no end of them. Cap the "
                    "outcome with of=, and give the law of that."
                )
            self._share = float(positive(terms.rel_tol, "rel_tol"))
            self._relative = RelativeGaps(chances, self._share, promise)
        self.tally = OutcomeTally(self._index)
        self._opened: dict[Any, int] = {}
        self._impossible, self._is_recorded = 0, one_look
        self._near_miss: str | None = None

    @classmethod
    def decide(cls, expected: ExpectedLaw, answers: ExactAnswers, slack: Fraction) -> Decision:
        if expected.unexplored > slack:
            raise OutOfReachError(
                f"The expected law leaves a mass of {decimal_text(expected.unexplored, 3)} "
                "unexplored, so nothing can be shown to equal it. Compare the means instead."
            )
        return LawComparison(expected, answers, slack).decision()

    def lists(self, outcome: Any) -> bool:
        return outcome in self._table

    def add(self, summary: Frequencies) -> None:
        counts: Counter[int] = Counter()
        fresh: list[float] = []
        for outcome, count in summary.others.items():
            if outcome not in self._opened:
                outcome = self._open(outcome, summary.first_other.get(outcome), fresh)
            counts[self._opened[outcome]] += count
        if fresh:
            self.rule.open_cells(fresh)
        self.rule.add(joined(summary.listed, counts_in(counts)) if counts else summary.listed)

    def look(self) -> Verdict:
        rule, listed = self.rule, self._listed
        verdict, counts = super().look(), rule.counts[:listed]
        is_close = self._relative is None or self._relative.look(rule.trials, counts)
        impossible = rule.counts[listed:][rule.probabilities[listed:] == 0].sum()
        if self._once and not impossible:
            rank, tails = self._once
            self._fault = tails.look(rule.trials, counts)
            rest = np.array([rule.trials - counts.sum()] * self._has_a_rest, dtype=np.int64)
            if (distance := rank.look(np.append(counts, rest))) is not None:
                verdict, self._least_distance = Verdict.DISAGREES, distance
        elif verdict is not Verdict.INCONCLUSIVE or self._monitors.is_due(rule.trials):
            counts = np.append(counts, impossible)
            self._fault = self._monitors.look(rule.trials, counts, counts)
        return verdict_of(
            verdict is Verdict.DISAGREES or self._fault is not None,
            verdict is Verdict.AGREES and is_close,
        )

    def refuters(self) -> list[Refuter]:
        return [self.rule, self._monitors, *(self._once or ())]

    def cost(self) -> float:
        return max(super().cost(), self._relative.cost() if self._relative else 0)

    def _refuse_another_form(self) -> None:
        """Data in another form is no evidence against the simulator that made it."""
        rows, known = self.rule.trials, int(self.rule.counts[self.rule.probabilities > 0].sum())
        if self._near_miss:
            cause = (
                "Some outcomes miss the law by their form"
                if known
                else "No outcome is one of the law's"
            )
            raise InputError(f"{cause}. {self._near_miss}")
        far = self.rule.counts[self.rule.probabilities < _UNLIKELY]
        are_counts = 2 * known < rows or (np.count_nonzero(far) > 2 and 4 * far.sum() > rows)
        # np.bincount has a row for each whole number from 0, and a law may have no last one.
        tops = (x for x in self._outcomes[: self._listed] if isinstance(x, int))
        if are_counts and 1 < rows <= min(max(self._listed, *tops, 0), _MOST_COUNTS) + 1:
            raise InputError(
                f"Of {rows} outcomes, {far.sum()} are far from the law's. If they are counts, "
                "as from np.bincount or most_common(), give them as {outcome: count}. If they are "
                "trials, record more of them."
            )

    def review(self, verdict: Verdict) -> None:
        if self._is_recorded:
            self._refuse_another_form()
        if (fault := self._fault) is not None:
            is_listed = fault.event < self._listed
            name = f"{self._outcomes[fault.event]!r:.60}" if is_listed else "that the law excludes"
            self.notes.append(fault_note(f"Outcome{'' if is_listed else 's'} {name}", fault))

    def intervals(self, looks: list[tuple[Any, ...]], verdict: Verdict) -> Bounds:
        return with_fault(super().intervals(looks, verdict), self._fault, self._least_distance)

    def meaning(
        self, verdict: Verdict, ruled_out: float | None, needed: int | None, recorded: bool
    ) -> str:
        text = super().meaning(verdict, ruled_out, needed, recorded)
        if self._relative is None or verdict is Verdict.DISAGREES:
            return text
        gap = f"a gap of {100 * self._share:g}% of any one outcome's chance"
        if verdict is Verdict.AGREES:
            return f"{text} So is {gap}."
        more = f"; about {needed:,} would settle it" if needed else ""
        tol = float(self.promise.gap)
        return f"These trials do not rule out both {gap} and one of {tol:g} in any event's{more}."

    def _open(self, outcome: Any, where: str | None, fresh: list[float]) -> Any:
        """Give a new outcome its cell. Past the first few, impossible outcomes share one."""
        p = self._law.unlisted_chance(outcome)
        if p == 0:
            self._impossible += 1
            if self._impossible == 1:
                self._index.require_outcomes(outcome)
                self.notes.append(f"{where or f'{outcome!r:.80} came up'}, which the law excludes.")
                self._near_miss = self._index.near_miss(outcome)
                self.notes += filter(None, [self._near_miss])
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
