"""What every kind of claim provides. docs/design.md shows how to add one."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, ClassVar, Protocol

import numpy as np

from exactprob.claims.display import Display
from exactprob.claims.terms import Terms
from exactprob.core.expected import Expected
from exactprob.core.law import Law
from exactprob.core.numerals import Exact
from exactprob.core.tally import Tally
from exactprob.errors import InputError
from exactprob.results.figures import gap_figure
from exactprob.results.record import Look, Row, Verdict
from exactprob.stats.rule import Bounds, Floats, Rule

KINDS: dict[str, type[Claim]] = {}
"""Each subclass of `Claim` that names a `kind`, by that name."""
_VERDICTS = {True: Verdict.AGREES, False: Verdict.DISAGREES, None: Verdict.INCONCLUSIVE}
_MEANINGS = {
    True: "Enumerating the simulator's code gives exactly this answer, for an ideal generator.",
    False: "Enumerating the simulator's code gives another answer, so equality is ruled out.",
    None: "The exact engine can neither show that the simulator has this answer, nor rule it out.",
}


class UndecidableError(InputError):
    """No exact answer could settle a claim of this kind."""


class ExactAnswers(Protocol):
    """Where a claim asks for the simulator's exact answers. Each may raise `OutOfReachError`."""

    @property
    def rounding(self) -> Fraction:
        """How far floats may have moved the answer last given."""

    @property
    def has_symbols(self) -> bool:
        """Whether the simulator drew with a symbol for a chance."""

    def mean(self) -> Exact: ...

    def means(self, size: int) -> Sequence[Exact]: ...

    def law(self) -> Law: ...

    def draws_to(self, outcome: Any) -> list[str]:
        """Draws that lead to this outcome, where they can be found."""


@dataclass(frozen=True, kw_only=True)
class Decision:
    """A claim against the simulator's exact answer."""

    matches: bool | None
    """None where the two can be neither shown equal nor told apart."""
    found: str
    """The simulator's answer, in a few words."""
    estimate: float | tuple[float, ...]
    is_partial: bool = False
    """Whether some of the simulator's mass could not be explored."""
    exact_value: float | None = None
    rows: tuple[Row, ...] = ()
    notes: tuple[str, ...] = ()
    explanation: tuple[str, ...] = ()
    """Unless it matches: the words that follow the simulator's name, and then whole lines."""

    @property
    def verdict(self) -> Verdict:
        return _VERDICTS[self.matches]

    @property
    def meaning(self) -> str:
        return _MEANINGS[self.matches]


class Claim(ABC):
    """One kind of claim. An instance gathers the evidence of one check.

    `__init__` refuses what it can before any trial, and sets `rule`, `tally` and `targets`.
    """

    kind: ClassVar[str]
    """Its name in a report's JSON."""
    display: ClassVar[Display]
    rule: Rule[Any]
    tally: Tally
    targets: Floats
    """What the estimate should be: the exact numbers, or 0 for a distance."""

    def __init_subclass__(cls) -> None:
        if "kind" in vars(cls):
            KINDS[cls.kind] = cls

    def __init__(self, expected: Any, terms: Terms, one_look: bool) -> None:
        """With `one_look` the trials are judged once, at their final number."""
        self.expected: Expected = expected
        self.exact_value: float | None = None
        self.formula: str | None = None
        self.is_weak = False
        self.assumptions = list(expected.assumptions)
        self.warnings: list[str] = []
        self.notes: list[str] = []
        self.labels: Sequence[str] | None = None
        """The outcomes that are text, for reading a file. None when all must be numbers."""

    @classmethod
    @abstractmethod
    def accepts(cls, expected: Expected, terms: Terms | None) -> bool:
        """Whether this kind is meant. There are no terms when nothing will be sampled."""

    @classmethod
    def decide(cls, expected: Any, answers: ExactAnswers, slack: Fraction) -> Decision:
        """Settle the claim with no trial."""
        raise UndecidableError(
            f"{expected.text} cannot be compared exactly. Give a number, a vector of means or a "
            "discrete law, or check it by sampling with verify()."
        )

    def add(self, summary: Any) -> None:
        """Take in the tally's summary of more trials."""
        self.rule.add(summary)

    def review(self, verdict: Verdict) -> None:  # noqa: B027
        """A last chance to add notes and warnings, once the trials are over."""

    def intervals(self, looks: list[tuple[Any, ...]], verdict: Verdict) -> Bounds:
        """The rule's intervals at these looks."""
        _, low, high = bounds = Bounds(*map(np.array, self.rule.bounds(looks, verdict)))
        if verdict is Verdict.AGREES:
            # Widening an interval is always valid, and the verdict itself bounds each end.
            gap = float(self.rule.promise.gap)
            low[-1] = np.clip(low[-1], self.targets - gap, self.targets)
            high[-1] = np.clip(high[-1], self.targets, self.targets + gap)
        return bounds

    def trace(self, trials: list[int], bounds: Bounds) -> tuple[Look, ...]:
        """One estimate and interval for each look, to be drawn."""
        looks = map(Look, trials, *(column.max(axis=1).tolist() for column in bounds))
        return tuple(look for look in looks if math.isfinite(look.high - look.low))

    def rows(self, estimates: Floats) -> tuple[Row, ...]:
        return ()

    def meaning(
        self, verdict: Verdict, ruled_out: float | None, needed: int | None, recorded: bool
    ) -> str:
        """What a verdict rules out, in one sentence."""
        promise, scope = self.rule.promise, self.display.scope
        gap, slack = float(promise.gap), float(promise.slack)
        if verdict is Verdict.DISAGREES:
            near = f"A simulator within {slack:g} of the exact answer"
            who = near if slack else "A correct simulator"
            return f"{who} fails this check with probability below {promise.alpha:g}."
        if verdict is Verdict.AGREES:
            also = ""
            if recorded and ruled_out and ruled_out < 0.99 * gap:
                also = f"; these data rule out {gap_figure(ruled_out)} or more"
            return (
                f"A gap of {gap:g} or more{scope} is ruled out: a simulator that far off passes "
                f"with probability below {promise.beta:g}{also}."
            )
        unit = "rows" if recorded else "trials"
        known = (
            "no gap" if ruled_out is None else f"a gap of {gap_figure(ruled_out)} or more{scope}"
        )
        more = f"; about {needed:,} {unit} would settle it" if needed else ""
        return f"These {unit} rule out {known}, where {gap:g} was asked for{more}."
