"""What a probability and a mean share: the exact answer is one number."""

from __future__ import annotations

import math
from dataclasses import replace
from fractions import Fraction

import numpy as np

from exactprob.claims.base import Claim, Decision, ExactAnswers
from exactprob.claims.exact_tables import as_float, require_values, shown
from exactprob.claims.terms import Terms
from exactprob.core.arguments import rational
from exactprob.core.equality import within
from exactprob.core.expected import Expected, ExpectedNumber
from exactprob.core.numerals import Exact, decimal_text, is_sympy, short_text
from exactprob.plots.text import aligned

_LONGEST_FORMULA = 120


class NumberClaim(Claim):
    """The mean of the outcomes is a number. The mean of True and False is a probability."""

    def __init__(self, expected: ExpectedNumber, terms: Terms, one_look: bool) -> None:
        super().__init__(expected, terms, one_look)
        self.value = rational(expected.value, "exact")
        self.exact_value = float(self.value)
        self.targets = np.array([self.exact_value])
        self.formula = _latex(expected.value) if len(expected.text) <= _LONGEST_FORMULA else None

    @classmethod
    def decide(cls, expected: ExpectedNumber, answers: ExactAnswers, slack: Fraction) -> Decision:
        decision = decide_number(expected, answers.mean(), answers, slack, "mean")
        value = as_float(expected.value)
        return replace(decision, exact_value=None if math.isnan(value) else value)

    def warn_of_constant(self, room: Fraction, always: str) -> None:
        """`room` is the distance from the exact value to that constant."""
        gap = self.rule.promise.gap
        if 0 < room <= gap:
            self.warnings.append(
                f"The tolerance {decimal_text(gap, 3)} is so wide that a simulator that always "
                f"returns {always} could agree with {short_text(self.expected.value)}. "
                "Give a smaller tol, or rel_tol for a share of the exact value."
            )


def decide_number(
    expected: Expected, got: Exact, answers: ExactAnswers, slack: Fraction, noun: str
) -> Decision:
    want = expected.value
    matches = within(got, want, slack, max(expected.rounding, answers.rounding))
    explanation: list[str] = []
    if not matches:
        require_values([want], answers)
        verb = "cannot be shown to have" if matches is None else "does not have"
        rows = [("expected", want), ("simulator", got), ("difference", got - want)]
        explanation = [
            f"{verb} the {noun} {short_text(want, 60)}",
            *aligned([(name, *shown(value)) for name, value in rows]),
        ]
    return Decision(
        matches=matches,
        found=short_text(got, 200),
        estimate=as_float(got),
        explanation=tuple(explanation),
    )


def _latex(value: Exact) -> str:
    if is_sympy(value):
        import sympy

        return sympy.latex(value)
    top, bottom = value.as_integer_ratio()
    sign = "-" if top < 0 else ""
    return str(top) if bottom == 1 else rf"{sign}\frac{{{abs(top)}}}{{{bottom}}}"
