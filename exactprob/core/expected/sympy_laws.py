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
from exactprob.process.interrupting import OutOfTime, within_cpu

_MOST_LISTED = 2000
_MOST_VALUES = 100_000
_SYMPYS_SECONDS = 30


@dataclass(frozen=True, kw_only=True)
class FormulaLaw(ExpectedLaw):
    """A law of whole numbers, by a `Lambda` for the chance of each within a set."""

    formula: Any
    support: Any
    slope: int = 1
    shift: int = 0
    """The outcome is `slope * k + shift`, where k has that law."""

    def table(self) -> LawTable:
        refuse_symbols(self.formula, "exact")
        listed, total, last = {}, 0.0, 2 * _MOST_LISTED
        for tried, outcome in enumerate(self.slope * k + self.shift for k in _outwards()):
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
        if number is None or (number - self.shift) % self.slope:
            return 0
        k = int((number - self.shift) // self.slope)
        return _worked_out(self.formula(k)) if self.support.contains(k) == True else 0  # noqa: E712


def is_sympy_law(given: Any) -> bool:
    import sympy

    return isinstance(given, sympy.Lambda) or bool(_variables_in(given))


def from_sympy(given: Any, read: NumberReader) -> Expected | None:
    """None for an expression that is not random."""
    if not is_sympy_law(given):
        return None
    try:
        with within_cpu(_SYMPYS_SECONDS):
            return _read(given, read)
    except InputError:
        raise
    except (AttributeError, NotImplementedError, ValueError, OutOfTime) as error:
        cause = (
            f"in {_SYMPYS_SECONDS} seconds of CPU time"
            if type(error) is OutOfTime
            else f"({error!s:.80})"
        )
        raise InputError(
            f"SymPy cannot work out the law of {given} {cause}. Give it from SciPy, or "
            "write its CDF and give that as exactprob.claims.cdf(function)."
        ) from error


def _read(given: Any, read: NumberReader) -> Expected:
    import sympy

    if isinstance(given, sympy.Lambda):
        text = "a law with infinite support"
        return FormulaLaw(value=given, text=text, formula=given, support=sympy.S.Integers)
    from sympy import stats

    if isinstance(given, stats.Probability | stats.Expectation | stats.Variance):
        raise InputError(f"exact is the unevaluated {given}. Call .doit() on it first.")
    if not isinstance(given, sympy.Expr):
        raise InputError(f"exact is the event {given}. Give its chance: sympy.stats.P({given}).")
    x = sympy.Dummy("x", real=True)
    if all(stats.pspace(variable).is_Finite for variable in _variables_in(given)):
        table = _table_of(_without_floats(given, read))
        listed = from_mapping({_outcome(value): p for value, p in table.items()}, read)
        return replace(listed, value=given)
    space = stats.pspace(given) if given.is_symbol else None
    text = str(given if space is None else space.distribution)
    if (law := _of_whole_numbers(given, _without_floats(given, read), text)) is not None:
        return law
    function = sympy.Lambda(x, _cdf_at(_without_floats(given, read), x, given))
    refuse_symbols(function, "exact")
    return ExpectedCdf(value=given, text=text, cdf=_SymbolicCdf(function))


def _table_of(variable: Any) -> dict[Any, Any]:
    """The chance of each value. Some of SymPy's families list Python's ints."""
    import sympy
    from sympy import stats

    laws = (getattr(x.pspace, "distribution", None) for x in _variables_in(variable))
    sizes = (getattr(law, name, 0) for law in laws for name in ("sides", "n", "k"))
    if any(sympy.S(size).is_number and size > _MOST_VALUES for size in sizes):
        raise InputError(
            f"{variable} may have more than {_MOST_VALUES:,} values, which is the most that SymPy "
            "is asked to list. Give it from SciPy."
        )
    density = stats.density(variable)
    return {sympy.S(x): _worked_out(p) for x, p in getattr(density, "dict", density).items()}


def _worked_out(chance: Any) -> Any:
    """SymPy leaves beta(2, 6) as it is, though that is a fraction."""
    import sympy

    chance = sympy.S(chance)
    return chance.rewrite(sympy.gamma) if chance.has(sympy.beta, sympy.catalan) else chance


def _of_whole_numbers(given: Any, variable: Any, text: str) -> FormulaLaw | None:
    """For one discrete variable, perhaps times a whole number and plus another."""
    import sympy
    from sympy import stats

    x, (symbol, *others) = sympy.Dummy("x", real=True), _variables_in(variable)
    if not (variable.is_symbol or not others) or not stats.pspace(symbol).is_Discrete:
        return None
    plain = variable.xreplace({symbol: x})
    slope, shift = plain.diff(x), plain.subs(x, 0)
    if not (slope.is_Integer and slope != 0 and shift.is_Integer):
        return None
    formula = sympy.Lambda(x, stats.density(symbol)(x))
    support = stats.pspace(symbol).domain.set
    return FormulaLaw(
        value=given, text=text, formula=formula, support=support, slope=int(slope), shift=int(shift)
    )


def _cdf_at(variable: Any, x: Any, given: Any) -> Any:
    """A mixture is split by each finite variable in it, and its parts are weighed."""
    import sympy
    from sympy import stats

    symbols = _variables_in(variable)
    if not symbols:
        return sympy.Piecewise((1, x >= variable), (0, True))
    for switch in symbols:
        if len(_variables_in(switch)) == 1 and stats.pspace(switch).is_Finite:
            cases = _table_of(switch).items()
            return sum(p * _cdf_at(_fixed(variable, switch, case), x, given) for case, p in cases)
    if not stats.pspace(variable).is_Continuous:
        raise InputError(f"Cannot work out the law of {given}. Give one variable, or a mapping.")
    # SymPy's own CDF of a shifted or mirrored variable can be wrong.
    plain = variable.xreplace({symbols[0]: x})
    if len(symbols) == 1 and (slope := plain.diff(x)).is_number and slope != 0:
        below = stats.cdf(symbols[0])((x - plain.subs(x, 0)) / slope)
        return below if slope > 0 else 1 - below
    return stats.cdf(variable)(x)


def _variables_in(expression: Any) -> list[Any]:
    """The random variables in it, those among another's parameters too."""
    import sympy

    parts = sympy.preorder_traversal(expression)
    return list(dict.fromkeys(part for part in parts if type(part).__name__ == "RandomSymbol"))


def _fixed(expression: Any, switch: Any, case: Any) -> Any:
    """The expression with a value for one variable, which may be a parameter of others."""
    from sympy.stats.crv import SingleContinuousPSpace

    new = {switch: case}
    for variable in _variables_in(expression):
        if variable != switch and switch in _variables_in(variable):
            law = variable.pspace.distribution
            law = law.args[0] if type(law).__name__ == "CompoundDistribution" else law
            new[variable] = SingleContinuousPSpace(variable.symbol, law.xreplace(new)).value
    return expression.xreplace(new)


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
