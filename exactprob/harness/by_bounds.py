"""A claim against proved bounds, for `assert_exact` where there may be no fraction."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from typing import Any, NoReturn

from exactprob.claims.base import Claim, Decision
from exactprob.core.expected import Expected, ExpectedLaw
from exactprob.core.fields.entry_order import EntryOrder
from exactprob.core.law import Law
from exactprob.core.numerals import counted, decimal_text
from exactprob.engine.enumeration import Bounded, Enumeration
from exactprob.errors import OutOfReachError
from exactprob.results.figures import plus_or_minus, rounded_up
from exactprob.wording import BOUNDS

_FINEST = Fraction(1, 10**9)
"""Bounds are asked to be at least this close, so that a claim near the edge of tol is settled."""


class UnboundedClaimError(OutOfReachError):
    """No bounds give what this kind of claim is about, though an exact answer might."""


def decide_by_bounds(
    kind: type[Claim], expected: Expected, engine: Enumeration, slack: Fraction
) -> Decision:
    """The truth is within a radius of the middle of its bounds.

    So a claim holds if the middle meets it with that much less slack, and fails if the middle
    misses it with that much more.
    """
    middle = _Middle(
        engine, min(slack / 100 or _FINEST, _FINEST), isinstance(expected, ExpectedLaw)
    )
    decision = kind.decide(expected, middle, slack)
    if not (radius := middle.radius):
        return decision
    matches = None
    if radius <= slack and kind.decide(expected, middle, slack - radius).matches:
        matches = True
    elif (decision := kind.decide(expected, middle, slack + radius)).matches is False:
        matches = False
    within = f", to within {decimal_text(slack, 3)}" if slack else ""
    verb = "cannot be shown to meet" if matches is None else "does not meet"
    lines: tuple[str, ...] = (
        f"{verb} the claim{within}",
        f"  expected   {expected.text:.200}",
        f"  simulator  {middle.words}",
    )
    if matches is False and isinstance(expected, ExpectedLaw):
        lines = (*lines, *decision.explanation[1:])
    return replace(
        decision,
        matches=matches,
        found=middle.words,
        is_equality=False,
        radius=radius,
        explanation=() if matches else lines,
    )


@dataclass
class _Middle:
    """Answers for the simulator. It has only what a claim's slack is a distance between."""

    engine: Enumeration
    tol: Fraction
    is_for_a_law: bool
    radius: Fraction = Fraction(0)
    words: str = ""

    @cached_property
    def _bounded(self) -> Bounded:
        return self.engine.bounded(self.tol)

    @property
    def rounding(self) -> Fraction:
        return self.engine.rounding

    @property
    def has_symbols(self) -> bool:
        return self.engine.has_symbols

    def mean(self) -> Fraction:
        if self._bounded.mean is None:
            raise OutOfReachError(
                f"{self.engine.name} has no proved bounds on its mean, since what is unexplored "
                f"may hold an outcome of any size. If the outcomes have limits, give {BOUNDS}."
            )
        low, high = self._bounded.mean
        if low != high:
            self.radius, self.words = (high - low) / 2, f"{plus_or_minus(low, high)}, proved"
        return (low + high) / 2

    def law(self) -> Law:
        """Scaled up to a whole law, it is within the unexplored mass of the true one."""
        if not self.is_for_a_law:
            self._refuse()
        if (law := self._bounded.law) is None:
            raise OutOfReachError(
                f"Only the mean of {self.engine.name} is bounded, and not its law."
            )
        if not law.unexplored:
            return law
        self.radius = law.unexplored
        self.words = f"{counted(len(law), 'outcome')}, proved to within {rounded_up(self.radius)}"
        return Law({outcome: p / (1 - law.unexplored) for outcome, p in law.items()})

    def draws_to(self, outcome: Any) -> list[str]:
        return self.engine.draws_to(outcome)

    def means(self, order: EntryOrder) -> Sequence[Fraction]:
        self._refuse()

    def of_another(self, simulator: Any, rng: str | None) -> NoReturn:
        self._refuse()

    def _refuse(self) -> NoReturn:
        raise UnboundedClaimError("Bounds can settle only a claim about one mean, or about a law.")
