"""Reads the laws and CDFs that can be given as `exact`: mappings, SciPy's and SymPy's."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from fractions import Fraction
from functools import partial
from itertools import count
from typing import Any

import numpy as np

from exactprob.errors import InputError
from exactprob.harness.options import rational, refuse_symbols
from exactprob.law import Law
from exactprob.numerals import decimal_text, is_sympy
from exactprob.stats.rule import Floats

_TAIL = 1e-6
"""An infinite law is listed until this much is left. The rest is looked up when it is seen."""
_MOST_LISTED = 2**20
_MOST_LISTED_SYMBOLIC = 2000
_ROUNDING = 1e-9


@dataclass(frozen=True)
class Discrete:
    text: str
    listed: dict[Any, float]
    chance: Callable[[Any], float] | None = None
    """The probability of an outcome that is not listed. None when all are."""
    rest: float = 0.0
    assumptions: tuple[str, ...] = ()


@dataclass(frozen=True)
class Continuous:
    text: str
    cdf: Callable[[Floats], Floats]


def distribution(exact: Any, slack: Fraction) -> Discrete | Continuous | None:
    """The law or CDF that `exact` stands for, or None if it is something else."""
    if isinstance(exact, Mapping):
        return _from_mapping(exact, slack)
    if is_sympy(exact):
        return _from_sympy(exact, slack)
    if callable(getattr(exact, "cdf", None)):
        try:
            return _from_scipy(exact, slack)
        except TypeError as error:
            raise InputError(
                f"Cannot use this distribution as exact: {error}. Give it all of its parameters, "
                "as in scipy.stats.binom(10, 0.5)."
            ) from None
    return None


def _from_mapping(law: Mapping[Any, Any], slack: Fraction) -> Discrete:
    unexplored = Fraction(0)
    if isinstance(law, Law):
        if law.trials is not None:
            raise InputError(
                f"exact is the observed frequencies of {law.trials:,} trials, and noise is not "
                "truth. Give an exact law, from exact_law or derive."
            )
        if (unexplored := rational(law.unexplored, "unexplored")) > slack:
            raise InputError(
                f"exact is a partial law, with {decimal_text(unexplored, 3)} unexplored. "
                "Explore further, or allow for that much with slack=."
            )
    listed, rounded = {}, False
    exact_total = unexplored
    for outcome, given in law.items():
        p = given if type(given) is Fraction else rational(given, f"P({outcome!r:.60})")
        if p < 0:
            raise InputError(f"P({outcome!r:.60}) is {given}, but it must be 0 or more.")
        rounded |= not (
            isinstance(given, int | Fraction | str) or getattr(given, "is_Rational", False)
        )
        listed[outcome] = max(float(p), 1e-300) if p else 0.0
        exact_total += p
    if abs(exact_total - 1) > (_ROUNDING if rounded else 0):
        gap = exact_total - 1
        raise InputError(
            f"The probabilities in exact sum to {decimal_text(exact_total, 10)}, which is "
            f"{decimal_text(abs(gap), 3)} {'over' if gap > 0 else 'under'} 1. List every outcome, "
            "with fractions where decimals would round."
        )
    if exact_total != 1:
        listed = {outcome: p / float(exact_total) for outcome, p in listed.items()}
    text = f"a law of {len(listed):,} outcome{'s' * (len(listed) != 1)}"
    return Discrete(text, listed, assumptions=law.assumptions if isinstance(law, Law) else ())


def _from_scipy(frozen: Any, slack: Fraction) -> Discrete | Continuous:
    family = getattr(frozen, "dist", frozen)
    kinds = {kind.__name__ for kind in type(family).__mro__}
    if not hasattr(frozen, "support"):
        raise InputError("exact must be a distribution of one variable. Check one at a time.")
    text = _scipy_text(frozen, family)
    low, high = frozen.support()
    if np.ndim(low) or np.isnan(low):
        raise InputError(f"{text} is not one valid distribution. Check its parameters.")
    if not kinds & {"rv_discrete", "DiscreteDistribution"}:
        return Continuous(text, frozen.cdf)
    if hasattr(family, "xk"):
        points = family.xk + (low - family.xk.min())
        return _from_mapping(dict(zip(points.tolist(), family.pk.tolist(), strict=True)), slack)
    # Quantiles of a heavy tail can take SciPy for ever, so grow a window from the median.
    middle, reach = float(frozen.median()), 16
    while True:
        points = np.arange(max(low, middle - reach), min(high, middle + reach) + 1)
        chances = frozen.pmf(points)
        if chances.sum() >= 1 - _TAIL or len(points) >= _MOST_LISTED:
            break
        reach *= 2
    keys = [int(x) if x.is_integer() else x for x in points.astype(float).tolist()]
    listed = {key: p for key, p in zip(keys, chances.tolist(), strict=True) if p > 0}
    return _infinite(text, listed, partial(_scipy_chance, frozen))


def _scipy_chance(frozen: Any, outcome: Any) -> float:
    log = float(frozen.logpmf(float(outcome)))
    return max(math.exp(log), 1e-300) if log > -math.inf else 0.0


def _scipy_text(frozen: Any, family: Any) -> str:
    if not hasattr(family, "name"):
        return " ".join(str(frozen).split())
    given = [str(value) for value in getattr(frozen, "args", ())]
    given += [f"{name}={value}" for name, value in getattr(frozen, "kwds", {}).items()]
    return f"{family.name}({', '.join(given)})"


def _from_sympy(exact: Any, slack: Fraction) -> Discrete | Continuous | None:
    import sympy

    if isinstance(exact, sympy.Lambda):
        refuse_symbols(exact, "exact")
        return _from_function("a law with infinite support", exact, sympy.S.Integers)
    if not any(type(part).__name__ == "RandomSymbol" for part in sympy.preorder_traversal(exact)):
        return None
    from sympy import stats

    if isinstance(exact, stats.Probability | stats.Expectation | stats.Variance):
        raise InputError(f"exact is the unevaluated {exact}. Call .doit() on it first.")
    if not isinstance(exact, sympy.Expr):
        raise InputError(f"exact is the event {exact}. Give its chance: sympy.stats.P({exact}).")
    space = stats.pspace(exact)
    if space.is_Finite:
        density = stats.density(exact)
        table = getattr(density, "dict", density)
        return _from_mapping({_plain(x): p for x, p in table.items()}, slack)
    text = str(space.distribution) if exact.is_symbol else str(exact)
    x = sympy.Dummy("x", real=True)
    if space.is_Discrete and exact.is_symbol:
        function = sympy.Lambda(x, stats.density(exact)(x))
        refuse_symbols(function, "exact")
        return _from_function(text, function, space.domain.set)
    if not space.is_Continuous:
        raise InputError(f"Cannot work out the law of {exact}. Give one variable, or a mapping.")
    function = sympy.Lambda(x, stats.cdf(exact)(x))
    refuse_symbols(function, "exact")
    return Continuous(text, _SymbolicCdf(function))


def _plain(outcome: Any) -> Any:
    """A SymPy outcome as the Python value that a simulator would return."""
    if outcome.is_Boolean and not outcome.is_Symbol:
        return bool(outcome)
    if outcome.is_Rational:
        return int(outcome) if outcome.is_Integer else Fraction(outcome.p, outcome.q)
    return float(outcome) if outcome.is_number else str(outcome)


def _from_function(text: str, function: Any, support: Any) -> Discrete:
    def chance(outcome: Any) -> float:
        if outcome != int(outcome) or support.contains(int(outcome)) != True:  # noqa: E712
            return 0.0
        p = rational(function(int(outcome)), f"P({outcome})")
        if p < 0:
            raise InputError(f"P({outcome}) is {decimal_text(p)}, but it must be 0 or more.")
        return max(float(p), 1e-300) if p else 0.0

    listed, total = {}, 0.0
    last = 2 * _MOST_LISTED_SYMBOLIC
    for tried, outcome in enumerate(_outwards()):
        if (p := chance(outcome)) > 0:
            listed[outcome] = p
            total += p
        if total >= 1 - _ROUNDING:
            last = min(last, tried + 16)  # a little further, in case the sum goes on past 1
        if tried >= last:
            break
    if total < 1 - _TAIL:
        raise InputError(
            f"The probabilities of the whole numbers within ±{_MOST_LISTED_SYMBOLIC:,} sum to "
            f"{total:.9g}, not 1. Correct the law, or give it as a SciPy distribution."
        )
    return _infinite(text, dict(sorted(listed.items())), chance)


def _outwards() -> Iterator[int]:
    yield 0
    for k in count(1):
        yield from (k, -k)


def _infinite(text: str, listed: dict[Any, float], chance: Callable[[Any], float]) -> Discrete:
    total = math.fsum(listed.values())
    if total > 1 + _ROUNDING:
        raise InputError(f"The probabilities in exact sum to {total:.9g} or more. Correct the law.")
    return Discrete(text, listed, chance, max(1 - total, 0.0))


class _SymbolicCdf:
    """A SymPy CDF on arrays. It travels to workers as SymPy, and is made numeric there."""

    def __init__(self, function: Any) -> None:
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

    def __call__(self, points: Floats) -> Floats:
        with np.errstate(all="ignore"):  # each branch of a Piecewise is evaluated everywhere
            return np.real(self._numeric(points)).astype(float)
