"""The claim that the outcomes have a given mean."""

from __future__ import annotations

from exactprob.claims.display import Display
from exactprob.claims.one_number import NumberClaim
from exactprob.claims.sums import SumTally, bounded, loose_bounds_warnings, refuse_too_fine
from exactprob.claims.terms import Terms, one_percent_of_root
from exactprob.core.expected import Expected, ExpectedNumber
from exactprob.core.numerals import decimal_text
from exactprob.results.record import Verdict
from exactprob.stats.means import BoundedMeanRule, VarianceMeanRule


class MeanDisplay(Display):
    measure = "mean"
    per_entry = False


class MeanClaim(NumberClaim):
    """Sampling needs bounds or a variance, since a rare huge outcome could carry any mean."""

    kind = "mean"
    display = MeanDisplay()

    @classmethod
    def accepts(cls, expected: Expected, terms: Terms | None) -> bool:
        meant = terms is None or terms.bounds is not None or terms.variance is not None
        return meant and isinstance(expected, ExpectedNumber)

    def __init__(self, expected: ExpectedNumber, terms: Terms, one_look: bool) -> None:
        super().__init__(expected, terms, one_look)
        self._terms = terms
        mean, variance = self.value, terms.read_variance()
        if terms.bounds is not None:
            self.rule, self.tally = bounded([mean], terms, vector=False)
            for end in terms.read_bounds():
                self.warn_of_constant(abs(mean - end), decimal_text(end))
            return
        assert variance is not None
        promise = terms.promise(one_percent_of_root(variance), abs(mean))
        unit = max(100 * one_percent_of_root(variance), promise.gap)
        refuse_too_fine(promise, unit)
        self.rule = VarianceMeanRule(mean, variance, unit, promise)
        self.tally = SumTally((mean,), unit, None, vector=False)
        self.assumptions.append(
            f"The simulator's variance about the exact value is at most {decimal_text(variance)}. "
            "No test can exclude a huge outcome that is rare enough."
        )

    def review(self, verdict: Verdict) -> None:
        if verdict is Verdict.AGREES and isinstance(self.rule, BoundedMeanRule):
            self.warnings += loose_bounds_warnings(self.rule, self._terms)
