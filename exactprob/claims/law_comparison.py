"""An expected law against the exact law of a simulator."""

from __future__ import annotations

import math
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from exactprob.claims.base import Decision, ExactAnswers
from exactprob.claims.exact_tables import as_float, differences, finding, require_values
from exactprob.claims.tallying.counting import chosen_rows
from exactprob.core.arguments import rational
from exactprob.core.equality import IRRATIONAL_ERROR, all_hold, within
from exactprob.core.expected import ExpectedLaw
from exactprob.core.fields import positions_of, require_one_order
from exactprob.core.matching import OutcomeIndex
from exactprob.core.numerals import Exact, counted, decimal_text, has_symbols, is_sympy


class _Chances(NamedTuple):
    outcome: Any
    expected: Exact
    found: Exact


class LawComparison:
    """An expected law beside the engine's, whose chances are lower bounds if it is partial."""

    def __init__(self, expected: ExpectedLaw, answers: ExactAnswers, slack: Fraction) -> None:
        law = answers.law()
        chances = {x: p for x, p in expected.exactly(law).items() if p != 0}
        require_one_order(positions_of(law), positions_of(chances))
        self._answers, self._slack = answers, slack
        self._size, self._unexplored = len(law), law.unexplored
        self._rounding = max(expected.rounding, answers.rounding)
        self._index = OutcomeIndex(chances)
        found: list[Exact] = [Fraction(0)] * len(chances)
        impossible = []
        for outcome, p in law.items():
            if (place := self._index.find(outcome)) is not None:
                found[place] += p
            elif p != 0:
                impossible.append(_Chances(outcome, Fraction(0), p))
        self._pairs = [*map(_Chances, chances, chances.values(), found), *impossible]
        require_values(chances.values(), answers)

    def decision(self) -> Decision:
        findings = [self._is_equal(pair) for pair in self._pairs]
        matches = self._is_within_slack() if self._slack else all_hold(findings)
        words = finding(matches, self._slack)
        if self._unexplored and matches is not False:
            matches, words = None, f"equal to within {decimal_text(self._unexplored, 1)}"
        apart = [pair for pair, same in zip(self._pairs, findings, strict=True) if same is matches]
        notes = self._impossible_notes() if matches is False else []
        outcomes, *columns = zip(*self._pairs, strict=True)
        exact, found = (np.array(list(map(as_float, column))) for column in columns)
        return Decision(
            matches=matches,
            found=f"{counted(self._size, 'outcome')}, {words}",
            estimate=math.fsum(np.maximum(found - exact, 0)),
            is_partial=bool(self._unexplored),
            rows=chosen_rows(outcomes, exact, found),
            notes=tuple(" ".join(note.split()) for note in notes),
            explanation=() if matches else (*self._explanation(matches, apart), *notes),
        )

    def _is_equal(self, pair: _Chances) -> bool | None:
        _, want, got = pair
        if not want and got:
            return False  # Rounding moves a chance, but makes no outcome impossible.
        if not self._unexplored:
            return within(got, want, Fraction(0), self._rounding)
        if any(map(has_symbols, (want, got, self._unexplored))):
            return None
        # The true chance lies between what was found, and that plus all that is unexplored.
        half = self._unexplored / 2
        return within(got + half, want, half, self._rounding)

    def _is_within_slack(self) -> bool | None:
        gaps = [rational(got, "p") - rational(want, "p") for _, want, got in self._pairs]
        excess = sum(gap for gap in gaps if gap > 0)
        is_irrational = any(is_sympy(want) or is_sympy(got) for _, want, got in self._pairs)
        error = self._rounding + (IRRATIONAL_ERROR if is_irrational else 0)
        return excess <= self._slack or (None if excess <= self._slack + error else False)

    def _explanation(self, matches: bool | None, apart: list[_Chances]) -> list[str]:
        if matches is None and self._unexplored:
            return [
                f"has a mass of {decimal_text(self._unexplored, 3)} that cannot be explored, so "
                "its law cannot be shown to be the expected one"
            ]
        head = "does not have the expected law: "
        head += f"{len(apart):,} of {len(self._pairs):,} outcomes differ"
        lines = ["cannot be shown to have the expected law" if matches is None else head]
        lines += differences("outcome", [(repr(x), want, got) for x, want, got in apart])
        if self._unexplored:
            lines.append(f"  Unexplored mass: {decimal_text(self._unexplored, 3)}")
        return lines

    def _impossible_notes(self) -> list[str]:
        impossible = [outcome for outcome, want, _ in self._pairs if want == 0]
        if not impossible:
            return []
        self._index.require_outcomes(impossible[0])
        note = f"The outcome {impossible[0]!r:.60} should be impossible."
        if draws := self._answers.draws_to(impossible[0]):
            note = "\n  ".join([f"{note} These draws lead to it:", *draws])
        return [note, *filter(None, [self._index.near_miss(impossible[0])])]
