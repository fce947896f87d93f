"""The claim that the outcomes have a given mean."""

from __future__ import annotations

from exactprob.claims.display import Display
from exactprob.claims.one_number import NumberClaim
from exactprob.claims.sums import bounded, loose_bounds_warnings, variance_assumption, with_variance
from exactprob.claims.terms import Terms
from exactprob.core.expected import Expected, ExpectedNumber
from exactprob.core.numerals import decimal_text
from exactprob.results.record import Verdict
from exactprob.stats.means import BoundedMeanRule


class MeanDisplay(Display):
    measure = "mean"
    per_entry = False


class MeanClaim(NumberClaim):
    """Sampling needs bounds or a variance, since a rare huge outcome could carry any mean."""

    kind = "mean"
    display = MeanDisplay()

    @classmethod
    def accepts(cls, expected: Expected, terms: Terms | None) -> bool:
        meant = terms is None or terms.is_mean
        return meant and isinstance(expected, ExpectedNumber)

    def __init__(self, expected: ExpectedNumber, terms: Terms, one_look: bool) -> None:
        super().__init__(expected, terms, one_look)
        self._terms = terms
        if terms.bounds is not None:
            self.rule, self.tally = bounded([self.value], terms, None)
            for end in terms.read_bounds():
                self.warn_of_constant(abs(self.value - end), decimal_text(end))
            return
        self.rule, self.tally = with_variance([self.value], terms, None)
        what = "The simulator's variance about the exact value"
        self.assumptions.append(variance_assumption(what, terms.read_variance()))

    def review(self, verdict: Verdict) -> None:
        if verdict is Verdict.AGREES and isinstance(self.rule, BoundedMeanRule):
            self.warnings += loose_bounds_warnings(self.rule, self._terms)
