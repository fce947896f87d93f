"""The claim that some fields of an outcome are independent."""

from __future__ import annotations

import itertools
import math
from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import partial
from numbers import Integral
from typing import Any, Unpack

import numpy as np

from exactprob.claims.base import Claim, Decision, ExactAnswers
from exactprob.claims.display import Display, known_rows
from exactprob.claims.law_comparison import LawComparison
from exactprob.claims.pictures import comparison, gap_convergence, worst_table
from exactprob.claims.stating import ClaimOptions, Statement
from exactprob.claims.tallying.combinations import CombinationTally, FieldCells, FieldPicker
from exactprob.claims.tallying.counting import MOST_ROWS, chosen_rows
from exactprob.claims.terms import Terms
from exactprob.core.expected import Expected, ExpectedLaw, read_expected
from exactprob.core.expected.forms import NumberReader
from exactprob.core.law import Law
from exactprob.core.numerals import Exact, decimal_text
from exactprob.errors import InputError, OutOfReachError
from exactprob.plots.charts import Chart, Table
from exactprob.results.record import Record, Row, Verdict
from exactprob.stats.relations.contingency import MOST_COMBINATIONS, IndependenceRule
from exactprob.stats.rule import Floats, Promise

_PILOT, _LEAST_PILOT = 10_000, 1024
_RECORDED_PILOT_SHARE = 0.1
_MOST_FIELDS = 16


def independent(*fields: str | int, **options: Unpack[ClaimOptions]) -> Statement:
    """The claim that these fields of the outcome are independent, all together.

    *Agrees* rules out a gap of `tol` in the chance of any event, from what the fields' own laws
    would give it. Numbers with many values are first put in cells, and the result says so.

    Args:
        *fields: Two or more, each by its name or its index.
        **options: As for `claim`. With `of`, the fields are those of what it gives.

    Examples:
        >>> from exactprob import verify
        >>> def roll(rng):
        ...     first = rng.randint(1, 6)
        ...     return {"first": first, "total": first + rng.randint(1, 6)}
        >>> print(verify(roll, independent("first", "total")).verdict)
        disagrees
    """
    for field in fields:
        if not isinstance(field, str | Integral):
            raise InputError(
                f"independent was given {field!r:.60}, but a field is a name or an index, as in "
                'independent("colour", "price"). For functions of the outcome, give '
                "independent(0, 1, of=lambda outcome: (f(outcome), g(outcome)))."
            )
    if not 2 <= len(fields) <= _MOST_FIELDS or len(set(fields)) < len(fields):
        raise InputError(
            f"independent needs from 2 to {_MOST_FIELDS} different fields, each by its name or "
            'its index, as in independent("colour", "price") or independent(0, 1).'
        )
    picker = FieldPicker(tuple(x if isinstance(x, str) else int(x) for x in fields))
    stated = Statement({"name": str(picker)}, partial(_read, picker))
    return Statement(options, members=((picker, stated),))


@dataclass(frozen=True, kw_only=True)
class ExpectedIndependence(Expected):
    """Its value is the fields. The claim sees only those, as a tuple."""

    names: tuple[str, ...]
    cells: FieldCells


def _read(picker: FieldPicker, read: NumberReader, is_mean: bool) -> ExpectedIndependence:
    cells = FieldCells((None,) * len(picker.keys))
    return ExpectedIndependence(
        value=picker.keys, text="independence", names=picker.names, cells=cells
    )


class IndependenceDisplay(Display):
    measure = "distance from independence"
    gap_name = "distance"
    claim_label = "claimed"
    scope = " in the chance of any event"
    noun = "independent"
    row_name = "combination"
    row_reference = "if independent"
    per_entry = False

    def pictures(self, record: Record) -> list[Chart | Table]:
        worst, against = self.worst_rows(record), "independence"
        return [
            *comparison(record, known_rows(record), worst, self.row_name, "probability", against),
            *gap_convergence(record, self.measure),
            *worst_table(record, worst, self.row_name, "combinations", self.row_reference),
        ]


class IndependenceClaim(Claim):
    """The gap is the total variation between the joint law and the product of its margins."""

    kind = "independence"
    display = IndependenceDisplay()
    is_cost_known = False
    is_one_sided = True
    expected: ExpectedIndependence
    rule: IndependenceRule

    @classmethod
    def accepts(cls, expected: Expected, terms: Terms | None) -> bool:
        return isinstance(expected, ExpectedIndependence)

    @classmethod
    def pilot_trials(cls, expected: Any, terms: Terms) -> int:
        return min(max(math.ceil(100 / _promise_in(terms).tol), _LEAST_PILOT), _PILOT)

    @classmethod
    def after_pilot(
        cls, expected: ExpectedIndependence, terms: Terms, pilots: list[list[Any]]
    ) -> tuple[Expected, Terms]:
        cells = FieldCells.chosen_by(Counter(pilots[0]), expected.names)
        return replace(expected, cells=cells), terms

    def __init__(self, expected: ExpectedIndependence, terms: Terms, one_look: bool) -> None:
        super().__init__(expected, terms, one_look)
        self._promise = share = _promise_in(terms)
        if one_look:  # Recorded outcomes choose between two rules: with cells, and without.
            share = replace(
                share.with_half_of_alpha() if share.slack else share, beta=share.beta / 2
            )
        self.rule = IndependenceRule(len(expected.names), share, one_look)
        self.tally, self.targets, self.labels = CombinationTally(expected.cells), np.zeros(1), ()
        self._cells, self._one_look = expected.cells, one_look
        self._recorded: Counter[tuple[Any, ...]] = Counter()

    def add(self, summary: Counter[tuple[Any, ...]]) -> None:
        if self._one_look:
            self._recorded.update(summary)
        else:
            self.rule.add(summary)

    def look(self) -> Verdict:
        if self._recorded:
            rows, self._recorded = self._recorded, Counter()
            if FieldCells.chosen_by(rows, self.expected.names).are_needed:
                pilot = _dealt_from(rows)
                self._cells = FieldCells.chosen_by(pilot, self.expected.names)
                rows = self._cells.counted(rows - pilot)
            if rows:
                self.rule.add(rows)
        return super().look()

    def review(self, verdict: Verdict) -> None:
        fields = zip(self.expected.names, self._cells.edges, self.rule.values, strict=True)
        source = "rows that were set aside" if self._one_look else "a discarded pilot"
        for name, edges, values in fields:
            if edges is not None:
                self.notes.append(
                    f"The numbers in {name} were put in {len(edges) + 1} cells, chosen from "
                    f"{source}. Dependence within a cell was not checked."
                )
            if len(values) == 1:
                self.notes.append(
                    f"In every trial {name} was {values[0]!r:.60}. A field that never varies is "
                    "independent of any other."
                )

    def rows(self, estimates: Floats) -> tuple[Row, ...]:
        rule = self.rule
        due, seen = rule.product().ravel(), rule.counts.ravel() / rule.trials
        shown = np.union1d(*(np.argsort(-x)[:MOST_ROWS] for x in (np.abs(seen - due), due)))
        places = zip(rule.values, np.unravel_index(shown, rule.counts.shape), strict=True)
        combinations = list(zip(*([values[i] for i in at] for values, at in places), strict=True))
        try:
            order = sorted(range(len(shown)), key=combinations.__getitem__)
        except TypeError:
            order = list(range(len(shown)))
        return chosen_rows([combinations[i] for i in order], due[shown[order]], seen[shown[order]])

    def meaning(
        self, verdict: Verdict, ruled_out: float | None, needed: int | None, recorded: bool
    ) -> str:
        if verdict is not Verdict.DISAGREES or self.promise.slack:
            return super().meaning(verdict, ruled_out, needed, recorded)
        return f"Independent fields fail this check with probability below {self.promise.alpha:g}."

    @classmethod
    def decide(cls, expected: Any, answers: ExactAnswers, slack: Fraction) -> Decision:
        if (law := answers.law()).unexplored:
            raise OutOfReachError(
                f"The law leaves a mass of {decimal_text(law.unexplored, 3)} unexplored, so its "
                "fields cannot be shown to be independent. Check them by sampling with verify()."
            )
        wanted = read_expected(_product_of_margins(law), {}, has_bounds=False)
        assert isinstance(wanted, ExpectedLaw)
        decision = LawComparison(wanted, answers, slack).decision()
        verb = "cannot be shown to have" if decision.matches is None else "does not have"
        head = f"{verb} independent fields. If it had, these chances would be expected:"
        lines = () if decision.matches else (head, *decision.explanation[1:])
        return replace(decision, explanation=lines)


def _promise_in(terms: Terms) -> Promise:
    if terms.is_mean:
        raise InputError(
            "independent is about whole laws, so bounds and variance do not apply. Leave them "
            "out, or give them to the claims that need them."
        )
    return terms.distance_promise()


def _dealt_from(rows: Counter[tuple[Any, ...]]) -> Counter[tuple[Any, ...]]:
    """A file may be sorted, so coins that owe nothing to the data choose its pilot."""
    share = min(_RECORDED_PILOT_SHARE, _PILOT / rows.total())
    # Rows that are sorted by their text get the same coins, however the file was ordered.
    ordered = sorted(rows, key=repr)
    dealt = np.random.default_rng(0).binomial([rows[row] for row in ordered], share)
    return Counter({row: n for row, n in zip(ordered, dealt.tolist(), strict=True) if n})


def _product_of_margins(law: Law) -> Law:
    margins: list[dict[Any, Exact]] = [defaultdict(Fraction) for _ in next(iter(law))]
    for combination, chance in law.items():
        for margin, value in zip(margins, combination, strict=True):
            margin[value] += chance
    if math.prod(map(len, margins)) > MOST_COMBINATIONS:
        raise OutOfReachError(
            f"The fields have over {MOST_COMBINATIONS:,} combinations of values. Name fewer "
            "fields, or make them coarser, with of=."
        )
    return Law(
        {
            combination: math.prod(x[value] for x, value in zip(margins, combination, strict=True))
            for combination in itertools.product(*margins)
        }
    )
