"""The claim that the outcomes have a given CDF, which may jump."""

from __future__ import annotations

import math
from collections.abc import Callable
from fractions import Fraction
from typing import Any, Unpack

import numpy as np

from exactprob.claims.base import Claim
from exactprob.claims.display import Display, known_rows
from exactprob.claims.pictures import cdf_gaps, gap_convergence
from exactprob.claims.stating import ClaimOptions, Statement
from exactprob.claims.tallying.cdf_cells import (
    DEPTH,
    ROUNDING_STEPS,
    TAILS,
    CellTally,
    Levels,
    in_each_tail,
)
from exactprob.claims.tallying.cdf_checks import (
    WRITE_IT,
    own_draws,
    quantiles,
    require_a_cdf,
    require_a_sound_law,
)
from exactprob.claims.tallying.counting import MOST_ROWS, in_the_pilot
from exactprob.claims.tallying.faults import due_figure, excess_note, fault_note, with_fault
from exactprob.claims.tallying.last_digits import LastDigits
from exactprob.claims.tallying.projections import ProjectedTally
from exactprob.claims.terms import Terms
from exactprob.core.expected import Expected, ExpectedCdf, ExpectedLaw
from exactprob.core.expected.joint_laws import NormalCdf
from exactprob.errors import InputError
from exactprob.plots.charts import Chart, Table
from exactprob.results.record import Record, Row, Verdict
from exactprob.stats.collisions import Collisions, Excess
from exactprob.stats.distances import CdfRule
from exactprob.stats.monitors import Fault, Monitors
from exactprob.stats.rule import Bounds, Floats, Refuter

FINEST_TOLERANCE = Fraction(1, 10**5)
_LEAST_OWN_DRAWS, _MOST_OWN_DRAWS = 1000, 2 * 10**6


def cdf(function: Callable[[Any], Any], **options: Unpack[ClaimOptions]) -> Statement:
    """The claim that the outcomes have this CDF. The gap is the largest difference at any point.

    Args:
        function: From an array of x to the array of P(outcome ≤ x). It may jump, so it serves laws
            with atoms, and laws of whole numbers that are too wide to list.
        **options: As for `claim`.

    Examples:
        >>> from exactprob import verify
        >>> often_zero = lambda rng: max(rng.uniform(-1, 1), 0)
        >>> print(verify(often_zero, cdf(lambda x: (x >= 0) * (1 + x.clip(0, 1)) / 2)).verdict)
        agrees
    """
    if not callable(function):
        raise InputError(f"cdf needs a function of an array, not {function!r:.60}.")
    remedy = "Give P(outcome ≤ x) for every x, with 0 below the outcomes and 1 above them."
    require_a_cdf(function, "The function", remedy)
    name = getattr(function, "__name__", "<lambda>")
    text = "the given CDF" if name in ("<lambda>", "cdf") else f"the CDF {name}"
    return Statement(options, lambda *_: ExpectedCdf(value=function, text=text, cdf=function))


class CdfDisplay(Display):
    measure = "largest gap from the exact CDF"
    gap_name = "distance"
    scope = " at any point of the CDF"
    noun = "CDF"
    row_name = "CDF at"
    rows_shown = 1
    per_entry = False

    def pictures(self, record: Record) -> list[Chart | Table]:
        gaps = cdf_gaps(record, known_rows(record), "exact")
        return [*gaps, *gap_convergence(record, self.measure)]


class CdfClaim(Claim):
    """The gap is the Kolmogorov distance: the largest difference of the CDFs at any point."""

    kind = "cdf"
    display = CdfDisplay()
    rule: CdfRule

    @classmethod
    def accepts(cls, expected: Expected, terms: Terms | None) -> bool:
        if isinstance(expected, ExpectedLaw):
            return terms is not None and expected.as_cdf() is not None
        return isinstance(expected, ExpectedCdf)

    def __init__(self, expected: Any, terms: Terms, one_look: bool) -> None:
        self._law: ExpectedCdf = expected if hasattr(expected, "cdf") else expected.as_cdf()
        super().__init__(self._law, terms, one_look)
        self._promise = promise = terms.distance_promise()
        if promise.tol < FINEST_TOLERANCE:
            raise InputError("tol for a CDF must be at least 1e-5, which takes about 2e11 trials.")
        if self._law.cdf is not self._law.value and self._law.projection is None:
            require_a_sound_law(self._law)
        self.targets, self._one_look = np.zeros(1), one_look
        self.takes_vectors = self._law.projection is not None
        self.is_cost_known = not self.takes_vectors
        self.rule = CdfRule(promise.with_half_of_alpha(), one_look)
        # A gap within the slack could be made of any number of repeats.
        has_atoms = not promise.slack and _is_of_whole_numbers(self._law)
        tally = ProjectedTally if self.takes_vectors else CellTally
        self.tally = tally(self._law, self.rule.cells, has_atoms)
        ends = max(sum(map(math.isfinite, self._law.support)), 1)
        half_lines = np.append(np.ones(2 * DEPTH), ends)
        chances = np.concatenate([TAILS, TAILS, [0]])
        self._monitors = Monitors(chances, promise, half_lines, others=2 * has_atoms)
        self._digits, self._digits_note = None, ""
        if has_atoms and self._law.is_whole:
            self._digits = LastDigits(self._law.cdf, promise, 1 / (len(chances) + 2))
        self._collisions = Collisions(self._monitors.needed, one_look)
        self._excess: Excess | None = None
        self._tails: Any = 0
        self._resolution, self._blur = self._law.resolution, 0.0
        self._fault: Fault | None = None

    def add(self, summary: Levels) -> None:
        self.rule.add(summary.cells)
        self._tails = self._tails + summary.tails
        self._resolution = max(self._resolution, summary.resolution)
        self._blur = max(self._blur, summary.blur)
        self._collisions.sample.add(summary.atoms)
        if self._digits is not None:
            self._digits.counts += summary.remainders

    def look(self) -> Verdict:
        verdict = super().look()
        is_last = self._one_look or verdict is not Verdict.INCONCLUSIVE
        if is_last or self._monitors.is_due(self.rule.trials):
            tails = np.sort(list(map(in_each_tail, self._tails)), axis=0)
            self._fault = self._monitors.look(self.rule.trials, tails[0], tails[-1])
        self._excess = self._collisions.look(is_last)
        self._digits_note = (self._digits and self._digits.look(is_last)) or ""
        return Verdict.DISAGREES if self._fault or self._excess or self._digits_note else verdict

    def refuters(self) -> list[Refuter | None]:
        return [self.rule, self._monitors, self._collisions, self._digits]

    def review(self, verdict: Verdict) -> None:
        if verdict is Verdict.DISAGREES and self._refutes_its_own_sampler():
            raise InputError(
                f"SciPy's own sampler does not fit SciPy's CDF of {self._law.text}, so one of the "
                f"two is wrong at these parameters, and there is no verdict. {WRITE_IT}"
            )
        if self._fault is not None:
            self.notes.append(fault_note(self._event(self._fault.event), self._fault))
        self.notes += filter(None, [self._digits_note])
        gap = np.abs(self.rule.observed() - self.rule.edges).max() if self._blur else 0
        if verdict is Verdict.DISAGREES and self._law.is_smooth and 0 < gap <= 3 * self._blur:
            self.notes.append(
                "The outcomes have few digits. If they were rounded, that alone moves their CDF by "
                f"about {self._blur:.2g}. Keep more digits, or allow for it with slack."
            )
        if self._excess is not None:
            beside = f"where {due_figure(self._excess.due)} were due"
            self.notes.append(excess_note(self._excess, "Outcomes", beside))
        if self.rule.has_met_a_jump:
            self.assumptions.append(
                f"Where the CDF is steep, an outcome may be off by {ROUNDING_STEPS} units in its "
                f"last place, or by {self._resolution:.2g}."
            )

    def _refutes_its_own_sampler(self) -> bool:
        size = min(max(4 * self.rule.trials, _LEAST_OWN_DRAWS), _MOST_OWN_DRAWS)
        if self._law.projection is not None or (draws := own_draws(self._law, size)) is None:
            return False
        twin = CdfClaim(self._law, Terms(tol=self.promise.tol, slack=self.promise.slack), True)
        twin.add(twin.tally(draws, in_the_pilot))
        return twin.look() is Verdict.DISAGREES

    def _event(self, event: int) -> str:
        if event == 2 * DEPTH:
            low, high = self._law.support
            whole = ", or not whole" if self._law.is_whole else ""
            return f"Outcomes outside the support [{low:g}, {high:g}]{whole}"
        is_upper, tail = event >= DEPTH, TAILS[event % DEPTH]
        point, middle = self._quantiles(np.array([1 - tail if is_upper else tail, 0.6]))
        # Enough digits to tell it from the bulk of the law.
        apart = abs(point - middle) or 1.0
        digits = 2 + min(max(0, math.ceil(math.log10((abs(point) or apart) / apart / 3))), 14)
        shown = f"{float(f'{point:.{digits}g}'):.15g}" if abs(point) > 1e-299 else "0"
        # At a jump, the tail may take in outcomes at the point itself.
        also = "at or " if self.rule.has_met_a_jump else ""
        return f"Outcomes {also}{'above' if is_upper else 'below'} {shown}"

    def intervals(self, looks: list[tuple[Any, ...]], verdict: Verdict) -> Bounds:
        return with_fault(super().intervals(looks, verdict), self._fault)

    def rows(self, estimates: Floats) -> tuple[Row, ...]:
        edges, observed = self.rule.edges[:-1], self.rule.observed()[:-1]
        chosen = np.linspace(0, len(edges) - 1, MOST_ROWS // 2).astype(int)
        chosen = np.unique([*chosen, np.abs(observed - edges).argmax()])
        points = self._quantiles(levels := edges[chosen])
        labels = [repr(float(f"{x:.10g}") if abs(x) > 1e-15 else 0.0) for x in points]
        return tuple(map(Row, labels, levels.tolist(), observed[chosen].tolist()))

    def _quantiles(self, levels: Floats) -> Floats:
        cdf = self._law.cdf
        found: Floats = cdf.quantiles(levels) if type(cdf) is NormalCdf else quantiles(cdf, levels)
        return found


def _is_of_whole_numbers(law: ExpectedCdf) -> bool:
    """A function that the user gave is taken as such if it steps at its quartiles, and no more."""
    if law.is_smooth or law.projection is not None or law.is_whole:
        return law.is_whole and not law.is_smooth
    points = np.rint(quantiles(law.cdf, np.array([0.25, 0.5, 0.75])))
    before, after, later = (np.asarray(law.cdf(points + step)) for step in (-0.25, 0.25, 0.75))
    return bool(((before < after) & (after == later)).all())
