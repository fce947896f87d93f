"""The claim that two simulators have the same law, the same CDF or the same mean."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import partial
from typing import Any, Unpack

import numpy as np

from exactprob.claims.base import Decision, ExactAnswers
from exactprob.claims.default_tolerance import ClaimOfMeans
from exactprob.claims.display import Display, known_rows
from exactprob.claims.kinds.cdf import FINEST_TOLERANCE
from exactprob.claims.kinds.rivals import ExpectedOther, RivalClaim, bound_and_named
from exactprob.claims.law_comparison import LawComparison
from exactprob.claims.one_number import decide_number
from exactprob.claims.pictures import cdf_gaps, comparison, gap_convergence, worst_table
from exactprob.claims.stating import ClaimOptions, Statement
from exactprob.claims.tallying.centring import Centring
from exactprob.claims.tallying.counting import MOST_ROWS, chosen_rows
from exactprob.claims.tallying.faults import excess_note
from exactprob.claims.tallying.frequencies import Frequencies, OutcomeTally
from exactprob.claims.tallying.shared_cells import (
    SpanTally,
    are_whole,
    edges_of,
    is_continuous,
    spans_between,
)
from exactprob.claims.tallying.sums import (
    MomentTally,
    bounds_assumption,
    refuse_too_fine,
    unit_for,
    variance_assumption,
)
from exactprob.claims.terms import Terms, one_percent_of_root
from exactprob.core.expected import Expected, ExpectedLaw, read_expected
from exactprob.core.expected.forms import NumberReader
from exactprob.core.fields import Fields, field_of, names_in, require_one_order
from exactprob.core.matching import OutcomeIndex, as_float_outcome
from exactprob.core.numerals import decimal_text
from exactprob.core.simulator import RngChoice
from exactprob.errors import InputError, OutOfReachError
from exactprob.plots.charts import Chart, Table
from exactprob.results.record import Record, Row, Verdict
from exactprob.stats.collisions import RivalCollisions
from exactprob.stats.means import BoundedMeanRule, VarianceMeanRule
from exactprob.stats.moments import difference_sums
from exactprob.stats.relations.two_samples import Tables, TwoSampleRule
from exactprob.stats.rule import Floats, Refuter

_PILOT_PER_TOLERANCE = 100
_ROUNDING = 1e-6
_MOST_OUTCOMES = 2_000_000


def same_as(
    simulator: Any, *, rng: RngChoice | None = None, **options: Unpack[ClaimOptions]
) -> Statement:
    """The claim that the outcomes have the law of another simulator's, on an independent stream.

    Numbers that seldom repeat are compared by their CDFs. With `bounds` or `variance`, which then
    hold for both, only the means are compared.

    Args:
        simulator: A simulator of any form, with its parameters bound. Under `over=` or in a
            `Problem`, it gets the parameters that it takes. For `verify_samples`, it may be other
            recorded outcomes.
        rng: Its kind of generator. By default that is the check's, unless it shows its own.
        **options: As for `claim`. `of` and `given` apply to both.

    Examples:
        >>> from exactprob import verify
        >>> best_of_two = lambda rng: max(rng.randint(1, 6), rng.randint(1, 6))
        >>> one_draw = lambda rng: int(6 * rng.random() ** 0.5) + 1
        >>> print(verify(one_draw, same_as(best_of_two), tol=0.03).verdict)
        agrees
    """
    return Statement(options, partial(_read, simulator, rng))


@dataclass(frozen=True, kw_only=True)
class ExpectedRival(ExpectedOther):
    """The other has the same law, or the same mean."""

    is_mean: bool
    edges: Any = None
    """From a pilot, for outcomes that are compared by their CDFs."""
    is_whole: bool = False
    """Whether that pilot gave only whole numbers."""


def _read(rival: Any, rng: str | None, read: NumberReader, is_mean: bool) -> ExpectedRival:
    rival, name = bound_and_named(rival, read)
    text = f"the {'mean' if is_mean else 'law'} of {name}"
    return ExpectedRival(value=rival, text=text, rng=rng, is_mean=is_mean)


class SameLawDisplay(Display):
    measure = "distance between the two"
    gap_name = "distance"
    claim_label = "claimed"
    noun = "same law"
    row_name = "outcome"
    row_reference = "the other"
    per_entry = False

    def pictures(self, record: Record) -> list[Chart | Table]:
        rows, worst = known_rows(record), self.worst_rows(record)
        trend = gap_convergence(record, self.measure)
        if "CDF" in record.method:
            return [*cdf_gaps(record, rows, "other"), *trend]
        bars = comparison(record, rows, worst, self.row_name, "probability", "the other")
        return [*bars, *trend, *worst_table(record, worst, self.row_name, "outcomes", "the other")]

    def for_record(self, record: Record) -> Display:
        return _SAME_CDF if "CDF" in record.method else self


class _SameCdfDisplay(SameLawDisplay):
    scope = " at any point of the two CDFs"
    row_name = "CDF at"
    rows_shown = 1


class _SameChancesDisplay(SameLawDisplay):
    scope = " in the chance of any event"


_SAME_CDF = _SameCdfDisplay()


class SameLawClaim(RivalClaim):
    """The gap is the total variation distance, or the largest gap between the two CDFs."""

    kind = "same_law"
    display: Display = _SameChancesDisplay()
    is_cost_known = False
    rule: TwoSampleRule

    @classmethod
    def accepts(cls, expected: Expected, terms: Terms | None) -> bool:
        return isinstance(expected, ExpectedRival) and not expected.is_mean

    @classmethod
    def pilot_trials(cls, expected: Any, terms: Terms) -> int:
        tol = terms.distance_promise().tol
        return int(_PILOT_PER_TOLERANCE / min(max(tol, 10 * FINEST_TOLERANCE), Fraction(1, 2)))

    @classmethod
    def after_pilot(
        cls, expected: ExpectedRival, terms: Terms, pilots: list[list[Any]]
    ) -> tuple[Expected, Terms]:
        pooled = [outcome for outcomes in pilots for outcome in outcomes]
        try:
            counts = Counter(map(as_float_outcome, pooled))
        except TypeError:  # The tally will say which outcome cannot be counted.
            return expected, terms
        if not is_continuous(counts):
            return expected, terms
        edges = edges_of(pooled, terms.distance_promise().tol)
        return replace(expected, edges=edges, is_whole=are_whole(counts)), terms

    def __init__(self, expected: ExpectedRival, terms: Terms, one_look: bool) -> None:
        super().__init__(expected, terms, one_look)
        self._promise, self._one_look = terms.distance_promise(), one_look
        self._cells: dict[Any, int] = {}
        self.tally = OutcomeTally(OutcomeIndex(()))
        self.labels = ()
        self.unmatched: list[str] = []
        """In recorded outcomes, the text that only one side gave."""
        # Recorded outcomes have no pilot, so they choose between two rules, which share alpha.
        self._shared = self._promise.with_half_of_alpha() if one_look else self._promise
        self.rule = TwoSampleRule(self._shared, one_look)
        self._points = expected.edges
        self._collisions: RivalCollisions | None = None
        if expected.edges is not None:
            self._by_cdfs(spans_between(expected.edges), expected.is_whole)
            self.tally = SpanTally(expected.edges, keeps_values=self._collisions is not None)

    def _by_cdfs(self, spans: Any, is_whole: bool) -> None:
        is_watched = is_whole and not self._shared.slack
        share = self._shared.with_half_of_alpha() if is_watched or self._one_look else self._shared
        self.rule, self.display = TwoSampleRule(share, self._one_look, spans), _SAME_CDF
        self._collisions = (
            RivalCollisions(share.to_disagree, self._one_look) if is_watched else None
        )
        self.notes.append("The outcomes seldom repeat, so the two CDFs were compared.")

    def look(self) -> Verdict:
        verdict, monitor = super().look(), self._collisions
        if not (found := monitor and monitor.look(is_last=verdict is not Verdict.INCONCLUSIVE)):
            return verdict
        side, excess = found
        beside = f"while the other side gave one of those values {excess.due:,.0f} times"
        self.notes.append(
            excess_note(excess, ("Its outcomes", "The other's outcomes")[side], beside)
        )
        return Verdict.DISAGREES

    def refuters(self) -> list[Refuter | None]:
        return [self.rule, self._collisions]

    def _watch(self, tables: Iterable[Any]) -> None:
        """Each side's values, and their counts."""
        if self._collisions is not None:
            for sample, table in zip(self._collisions.samples, tables, strict=True):
                sample.add(np.array(table, dtype=float))

    def _joined(self, ours: Any, theirs: Any) -> Tables:
        if not isinstance(ours, Frequencies):
            self._watch((side.values, np.ones(len(side.values))) for side in (ours, theirs))
            return Tables(ours.counts, theirs.counts)
        # Against a dict, a row with names is one too.
        by_name = any(type(next(iter(side.others))) is Fields for side in (ours, theirs))
        require_one_order(ours.positions, theirs.positions)
        sides: list[Counter[Any]] = [Counter(), Counter()]
        for side, found in zip(sides, (ours, theirs), strict=True):
            for outcome, count in found.others.items():
                named = _as_dict(outcome, found.positions) if by_name else outcome
                side[as_float_outcome(named)] += count
        pooled = sides[0] + sides[1]
        if self._one_look and is_continuous(pooled):
            self._points = sorted(pooled)
            self._by_cdfs(np.zeros(len(pooled), dtype=bool), are_whole(pooled))
            self._watch((list(side), list(side.values())) for side in sides)
        for outcome in pooled if self._points is None else self._points:
            self._cells.setdefault(outcome, len(self._cells))
        if len(self._cells) > _MOST_OUTCOMES and not self._one_look:
            raise InputError(
                f"The two simulators have over {_MOST_OUTCOMES:,} different outcomes. Compare "
                "something coarser, with of=."
            )
        tables = np.zeros((2, len(self._cells)), dtype=np.int64)
        for table, side in zip(tables, sides, strict=True):
            table[[self._cells[outcome] for outcome in side]] = list(side.values())
        if self._one_look:
            self.labels = [outcome for outcome in pooled if isinstance(outcome, str)]
            self.unmatched = [x for x in self.labels if not (sides[0][x] and sides[1][x])]
        return Tables(*tables)

    def review(self, verdict: Verdict) -> None:
        super().review(verdict)
        if verdict is Verdict.DISAGREES and self._points is not None:
            self._refuse_a_rounding()
        if verdict is Verdict.DISAGREES and self._points is None:
            shares = list(zip(self._cells, *self.rule.shares(), strict=True))
            ours = [outcome for outcome, _, other in shares if not other]
            theirs = [outcome for outcome, own, _ in shares if not own]
            hints = _near_misses(ours, theirs, len(ours) + len(theirs) == len(shares))
            if hints and self._one_look:
                raise InputError(f"The two have outcomes that differ only in form. {hints[0]}")
            self.notes += hints

    def _cdfs(self) -> tuple[Floats, Floats]:
        """Each side's, at the points."""
        ours, theirs = self.rule.shares()
        at_points = slice(None) if self._cells else slice(1, None, 2)
        return np.cumsum(ours)[at_points], np.cumsum(theirs)[at_points]

    def _refuse_a_rounding(self) -> None:
        """One frequent value that each side stores in its own way opens a gap, and closes it."""
        gaps = np.abs(np.subtract(*self._cdfs()))
        if (worst := int(gaps.argmax())) + 1 < len(gaps) and 2 * gaps[worst + 1] < gaps[worst]:
            one, other = map(float, self._points[worst : worst + 2])
            is_whole = one.is_integer() and other.is_integer()
            if math.isclose(one, other, rel_tol=_ROUNDING) and not is_whole:
                raise InputError(
                    f"The two have outcomes that differ only in form: one often gives {one!r}, and "
                    f"the other {other!r}. Round both, as with of=lambda x: round(float(x), 5)."
                )

    def rows(self, estimates: Floats) -> tuple[Row, ...]:
        ours, theirs = self.rule.shares()
        if self._points is None:
            outcomes = list(self._cells)
            if all(isinstance(outcome, int | float) for outcome in outcomes):
                order = np.argsort(outcomes)
                outcomes, ours, theirs = sorted(outcomes), ours[order], theirs[order]
            return chosen_rows(outcomes, theirs, ours)
        ours, theirs = self._cdfs()
        spaced = np.linspace(0, len(ours) - 1, MOST_ROWS // 2).astype(int)
        chosen = np.unique([*spaced, np.abs(ours - theirs).argmax()])
        labels = (repr(float(f"{self._points[i]:.10g}")) for i in chosen)
        return tuple(map(Row, labels, theirs[chosen].tolist(), ours[chosen].tolist()))

    @classmethod
    def decide(cls, expected: ExpectedRival, answers: ExactAnswers, slack: Fraction) -> Decision:
        other = answers.of_another(expected.value, expected.rng)
        if (law := other.law()).unexplored:
            raise OutOfReachError(
                f"The other law leaves a mass of {decimal_text(law.unexplored, 3)} unexplored, so "
                "nothing can be shown to equal it. Compare the means, or use verify()."
            )
        wanted = replace(read_expected(law, {}, has_bounds=False), rounding=other.rounding)
        assert isinstance(wanted, ExpectedLaw)
        return LawComparison(wanted, answers, slack).decision()


def _near_misses(ours: list[Any], theirs: list[Any], share_none: bool) -> list[str]:
    """From the outcomes that only one side gave."""
    if not (ours and theirs):
        return []
    hint = OutcomeIndex(theirs).near_miss(ours[0], "The other")
    hint = hint or OutcomeIndex(ours).near_miss(theirs[0], "The first")
    if not hint and share_none and isinstance(ours[0], str) != isinstance(theirs[0], str):
        hint = f"One gives {ours[0]!r:.60}, and the other {theirs[0]!r:.60}. Convert one of them."
    return [hint] if hint else []


def _as_dict(outcome: Any, positions: tuple[Any, ...]) -> Any:
    if type(outcome) is Fields and not outcome.is_dataclass:
        return outcome
    if positions and isinstance(outcome, tuple):
        return Fields(zip(positions, outcome, strict=False))
    names = names_in(outcome)
    return outcome if names is None else Fields((x, field_of(outcome, x)) for x in names)


class SameMeanDisplay(Display):
    measure = "difference of the means"
    gap_name = "difference"
    claim_label = "claimed"
    scope = " between the two means"
    noun = "same mean"
    per_entry = False


class SameMeanClaim(ClaimOfMeans, RivalClaim):
    """It is the claim that X - Y has the mean 0."""

    kind = "same_mean"
    display = SameMeanDisplay()
    limits = (0.0, 0.0)

    @classmethod
    def accepts(cls, expected: Expected, terms: Terms | None) -> bool:
        return isinstance(expected, ExpectedRival) and expected.is_mean

    def __init__(self, expected: ExpectedRival, terms: Terms, one_look: bool) -> None:
        super().__init__(expected, terms, one_look)
        variance, zero = terms.read_variance(), Fraction(0)
        if terms.bounds is not None:
            low, high = bounds = terms.read_bounds()
            width = high - low
            promise = terms.promise(terms.default_within(width))
            if promise.gap > width:
                raise InputError(
                    "No two means within the bounds are tol apart. Give a smaller one."
                )
            refuse_too_fine(promise, width)
            self.assumptions.append(bounds_assumption([bounds]))
            self.rule = BoundedMeanRule([zero], (-width, width), promise)
            self.tally = MomentTally(Centring((low,), 2 * width, (bounds,)), 2)
            return
        assert variance is not None
        promise = terms.promise(one_percent_of_root(variance))
        unit = unit_for(2 * variance, promise)
        self.rule = VarianceMeanRule([zero], 2 * variance, unit, promise)
        self.tally = MomentTally(Centring((zero,), unit, None), 4)
        self.assumptions.append(variance_assumption("Each simulator's variance", variance))

    def _joined(self, ours: Any, theirs: Any) -> Any:
        return difference_sums(ours, theirs)

    def violated_assumption(self) -> str | None:
        if not self.rule.violated_assumption():
            return super().violated_assumption()
        return (
            "The two outcomes differ more widely than equal means and that variance allow. Correct "
            "a simulator or the variance."
        )

    @classmethod
    def decide(cls, expected: ExpectedRival, answers: ExactAnswers, slack: Fraction) -> Decision:
        other = answers.of_another(expected.value, expected.rng)
        wanted = Expected(value=other.mean(), text="", rounding=other.rounding)
        return decide_number(wanted, answers.mean(), answers, slack, "other simulator's mean")
