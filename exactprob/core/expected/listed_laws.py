"""A law that lists its outcomes: a mapping, or an exact `Law`."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from exactprob.core.arguments import rational
from exactprob.core.equality import equal
from exactprob.core.expected.forms import (
    ExpectedLaw,
    LawTable,
    NumberReader,
    as_float_chance,
)
from exactprob.core.law import Law, exact_sum
from exactprob.core.numerals import Exact, counted, decimal_text, has_symbols, short_text
from exactprob.core.outcomes import read_outcome
from exactprob.errors import InputError
from exactprob.wording import BOUNDS


@dataclass(frozen=True, kw_only=True)
class ListedLaw(ExpectedLaw):
    """A law with finitely many outcomes."""

    chances: dict[Any, Exact]

    @property
    def is_finite(self) -> bool:
        return True

    def table(self) -> LawTable:
        exact = list(map(_as_fraction, self.chances.values(), self.chances))
        total = float(exact_sum(exact) + self.unexplored)
        floats = (as_float_chance(p) / total for p in exact)
        return LawTable(dict(zip(self.chances, floats, strict=True)))

    def exactly(self, outcomes: Iterable[Any]) -> Mapping[Any, Exact]:
        return self.chances


def from_mapping(given: Mapping[Any, Any], read: NumberReader) -> ListedLaw:
    law = given if isinstance(given, Law) else None
    if law is not None and law.trials is not None:
        raise InputError(
            f"exact is the observed frequencies of {law.trials:,} trials, and noise is not "
            "truth. Give an exact law, from exact_law or derive."
        )
    chances: dict[Any, Exact] = {}
    for key, p in given.items():
        outcome = read_outcome(key)
        chance = p if type(p) is Fraction else read(p, f"P({outcome!r:.60})")
        if not has_symbols(chance) and _as_fraction(chance, outcome).numerator < 0:
            raise InputError(f"P({outcome!r:.60}) is {p}, but it must be 0 or more.")
        chances[outcome] = chances[outcome] + chance if outcome in chances else chance
    unexplored = Fraction(0) if law is None else rational(law.unexplored, "unexplored")
    is_exact = all(map(_is_exact, given.values()))
    rounding = _check_total(chances, unexplored, is_exact, read.sum_error)
    return ListedLaw(
        value=Law(chances) if law is None else law,
        text=f"a law of {counted(len(chances), 'outcome')}",
        assumptions=() if law is None else law.assumptions,
        rounding=rounding,
        unexplored=unexplored,
        chances=chances,
    )


def _as_fraction(p: Exact, outcome: Any) -> Fraction:
    return p if type(p) is Fraction else rational(p, f"P({outcome!r:.60})")


def _is_exact(p: Any) -> bool:
    return isinstance(p, int | Fraction | str) or bool(getattr(p, "is_Rational", False))


def _check_total(
    chances: dict[Any, Exact], unexplored: Fraction, is_exact: bool, error: float
) -> Fraction:
    """How far from 1 the chances sum, if rounding can explain that."""
    if any(map(has_symbols, chances.values())):
        if equal(total := sum(chances.values(), unexplored), 1) is False:
            raise InputError(f"The probabilities in exact add up to {total}, not 1. List them all.")
        return Fraction(0)
    total = exact_sum(map(_as_fraction, chances.values(), chances)) + unexplored
    is_rational = all(type(p) is Fraction for p in chances.values())
    if abs(gap := total - 1) > (0 if is_exact and is_rational else error):
        raise InputError(
            f"The probabilities in exact sum to {decimal_text(total, 10)}, which is "
            f"{decimal_text(abs(gap), 3)} {'over' if gap > 0 else 'under'} 1. List every outcome, "
            f"with fractions where decimals would round: as read, they add up to "
            f"{short_text(total)}. If they are the means of a vector, give {BOUNDS}."
        )
    return abs(gap) if is_rational else Fraction(0)
