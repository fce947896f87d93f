"""The claim that each entry of a vector outcome has a given mean."""

from __future__ import annotations

from fractions import Fraction

import numpy as np

from exactprob.claims.base import Claim, Decision, ExactAnswers
from exactprob.claims.counting import chosen_rows
from exactprob.claims.display import Display, known_rows
from exactprob.claims.exact_tables import as_float, differences, finding, require_values
from exactprob.claims.pictures import comparison, gap_convergence, worst_table
from exactprob.claims.sums import bounded, loose_bounds_warnings
from exactprob.claims.terms import Terms
from exactprob.core.arguments import rational
from exactprob.core.equality import all_hold, within
from exactprob.core.expected import Expected, ExpectedMeans
from exactprob.core.numerals import counted
from exactprob.errors import InputError
from exactprob.plots.charts import Chart, Table
from exactprob.results.record import Look, Record, Row, Verdict
from exactprob.stats.means import BoundedMeanRule
from exactprob.stats.rule import Bounds, Floats


class VectorDisplay(Display):
    measure = "largest gap of any entry"
    gap_name = "largest gap"
    scope = " in any entry"
    noun = "means"
    row_name = "entry"
    per_entry = True

    def pictures(self, record: Record) -> list[Chart | Table]:
        worst = self.worst_rows(record)
        return [
            *comparison(record, known_rows(record), worst, self.row_name, "mean"),
            *gap_convergence(record, self.measure),
            *worst_table(record, worst, self.row_name, "entries"),
        ]


class VectorClaim(Claim):
    """The outcomes are tuples of one length, and the entries are matched in order."""

    kind = "vector"
    display = VectorDisplay()
    rule: BoundedMeanRule

    @classmethod
    def accepts(cls, expected: Expected, terms: Terms | None) -> bool:
        return isinstance(expected, ExpectedMeans)

    def __init__(self, expected: ExpectedMeans, terms: Terms, one_look: bool) -> None:
        super().__init__(expected, terms, one_look)
        if terms.bounds is None:
            raise InputError(
                "A sequence as exact gives the mean of each entry, and needs bounds=(low, high). "
                "For a law, give a mapping from outcome to probability."
            )
        means = [rational(mean, f"exact[{i}]") for i, mean in enumerate(expected.value)]
        self.targets = np.array([float(mean) for mean in means])
        self.rule, self.tally = bounded(means, terms, vector=True)
        self._terms, self._names = terms, expected.labels

    @classmethod
    def decide(cls, expected: ExpectedMeans, answers: ExactAnswers, slack: Fraction) -> Decision:
        found = answers.means(len(expected.value))
        rounding = max(expected.rounding, answers.rounding)
        entries = list(zip(expected.labels, expected.value, found, strict=True))
        findings = [within(got, want, slack, rounding) for _, want, got in entries]
        matches = all_hold(findings)
        explanation: list[str] = []
        if not matches:
            require_values(expected.value, answers)
            apart = [
                entry for entry, same in zip(entries, findings, strict=True) if same is matches
            ]
            verb = "cannot be shown to have" if matches is None else "does not have"
            explanation = [
                f"{verb} the expected means, in {len(apart):,} of {len(entries):,} entries",
                *differences("entry", apart),
            ]
        exact, estimates = (np.array(list(map(as_float, x))) for x in (expected.value, found))
        return Decision(
            matches=matches,
            found=f"{counted(len(entries), 'mean')}, {finding(matches, slack)}",
            estimate=tuple(estimates.tolist()),
            rows=chosen_rows(expected.labels, exact, estimates),
            explanation=tuple(explanation),
        )

    def review(self, verdict: Verdict) -> None:
        if verdict is Verdict.AGREES:
            self.warnings += loose_bounds_warnings(self.rule, self._terms)

    def trace(self, trials: list[int], bounds: Bounds) -> tuple[Look, ...]:
        """The largest gap of any entry, with its bounds."""
        estimate, low, high = (column - self.targets for column in bounds)
        gaps = Bounds(np.abs(estimate), np.maximum(low, -high).clip(0), np.maximum(high, -low))
        return super().trace(trials, gaps)

    def rows(self, estimates: Floats) -> tuple[Row, ...]:
        # Centring leaves a rounding error, which would show in an entry that is always 0.
        noise = np.abs(estimates) < 1e-12 * np.abs(self.targets)
        return chosen_rows(self._names, self.targets, np.where(noise, 0.0, estimates))
