"""SymPy's random variables, and formulas for a law, as expected answers."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from fractions import Fraction
from itertools import count
from typing import Any

from exactprob.core.arguments import rational, refuse_symbols
from exactprob.core.expected.forms import (
    SUM_ERROR,
    TAIL,
    Expected,
    ExpectedCdf,
    ExpectedLaw,
    LawTable,
    NumberReader,
    as_float_chance,
    infinite_table,
    with_neighbours,
)
from exactprob.core.expected.listed_laws import from_mapping
from exactprob.core.numerals import Exact, decimal_text, exact_number
from exactprob.core.outcomes import number_in
from exactprob.errors import InputError

_MOST_LISTED = 2000


@dataclass(frozen=True, kw_only=True)
class FormulaLaw(ExpectedLaw):
    """A law of whole numbers, by a `Lambda` for the chance of each within a set."""

    formula: Any
    support: Any

    def table(self) -> LawTable:
        refuse_symbols(self.formula, "exact")
        listed, total, last = {}, 0.0, 2 * _MOST_LISTED
        for tried, outcome in enumerate(_outwards()):
            if (p := self.unlisted_chance(outcome)) > 0:
                listed[outcome] = p
                total += p
            if total >= 1 - SUM_ERROR:
                last = min(last, tried + 16)  # a little further, in case the sum goes on past 1
            if tried >= last:
                break
        if total < 1 - TAIL:
            raise InputError(
                f"The probabilities of the whole numbers within ±{_MOST_LISTED:,} sum to "
                f"{total:.9g}, not 1. Correct the law, or give it as a SciPy distribution."
            )
        return infinite_table(dict(sorted(listed.items())))

    def unlisted_chance(self, outcome: Any) -> float:
        p = rational(self._chance(outcome), f"P({outcome})")
        if p < 0:
            raise InputError(f"P({outcome}) is {decimal_text(p)}, but it must be 0 or more.")
        return as_float_chance(p)

    def exactly(self, outcomes: Iterable[Any]) -> Mapping[Any, Exact]:
        chances = {x: self._chance(x) for x in with_neighbours(outcomes)}
        return {x: exact_number(p.doit()) for x, p in chances.items() if p != 0}

    def _chance(self, outcome: Any) -> Any:
        number = number_in(outcome)
        if number is None or number.denominator != 1 or self.support.contains(int(number)) != True:  # noqa: E712
            return 0
        return self.formula(int(number))


def from_sympy(given: Any, read: NumberReader) -> Expected | None:
    """None for an expression that is not random."""
    import sympy

    if isinstance(given, sympy.Lambda):
        text = "a law with infinite support"
        return FormulaLaw(value=given, text=text, formula=given, support=sympy.S.Integers)
    if not any(type(part).__name__ == "RandomSymbol" for part in sympy.preorder_traversal(given)):
        return None
    from sympy import stats

    if isinstance(given, stats.Probability | stats.Expectation | stats.Variance):
        raise InputError(f"exact is the unevaluated {given}. Call .doit() on it first.")
    if not isinstance(given, sympy.Expr):
        raise InputError(f"exact is the event {given}. Give its chance: sympy.stats.P({given}).")
    space, x = stats.pspace(given), sympy.Dummy("x", real=True)
    if space.is_Finite:
        density = stats.density(_without_floats(given, read))
        table = getattr(density, "dict", density)
        listed = from_mapping({_outcome(value): p for value, p in table.items()}, read)
        return replace(listed, value=given)
    text = str(space.distribution) if given.is_symbol else str(given)
    if space.is_Discrete and given.is_symbol:
        formula = sympy.Lambda(x, stats.density(_without_floats(given, read))(x))
        return FormulaLaw(value=given, text=text, formula=formula, support=space.domain.set)
    if not space.is_Continuous:
        raise InputError(f"Cannot work out the law of {given}. Give one variable, or a mapping.")
    function = sympy.Lambda(x, stats.cdf(given)(x))
    refuse_symbols(function, "exact")
    return ExpectedCdf(value=given, text=text, cdf=_SymbolicCdf(function))


def _without_floats(variable: Any, read: NumberReader) -> Any:
    """The variable with fractions for its parameters, so that SymPy rounds none of its chances."""
    import sympy

    floats = sorted(variable.atoms(sympy.Float))
    return variable.xreplace({f: sympy.S(read(f, "A parameter of exact")) for f in floats})


def _outcome(value: Any) -> Any:
    """As the Python value that a simulator would return. A coin's sides are symbols in SymPy."""
    if value.is_Boolean and not value.is_Symbol:
        return bool(value)
    if value.is_Rational:
        return int(value) if value.is_Integer else Fraction(value.p, value.q)
    return value if value.is_number else str(value)


def _outwards() -> Iterator[int]:
    yield 0
    for k in count(1):
        yield from (k, -k)


class _SymbolicCdf:
    """A SymPy CDF on arrays. It travels to workers as SymPy, and is made numeric there."""

    def __init__(self, function: Any) -> None:
        import numpy as np
        import sympy

        self._function = function
        self._numeric = sympy.lambdify(function.variables, function.expr, ["scipy", "numpy"])
        try:
            self(np.array([-1.0, 0.5, 2.0]))
        except (NameError, TypeError, ValueError):
            raise InputError(
                f"SymPy has no CDF here that can be evaluated on arrays: {function.expr!s:.80}. "
                "Give the distribution from SciPy."
            ) from None

    def __reduce__(self) -> tuple[Any, ...]:
        return _SymbolicCdf, (self._function,)

    def __call__(self, points: Any) -> Any:
        import numpy as np

        with np.errstate(all="ignore"):  # each branch of a Piecewise is evaluated everywhere
            return np.real(self._numeric(points)).astype(float)
