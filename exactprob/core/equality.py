"""Whether two exact numbers are equal. Equality is only ever proved, so it may be unknown."""

from contextlib import suppress
from fractions import Fraction
from typing import Any

from exactprob.core.arguments import rational
from exactprob.core.numerals import Exact, has_symbols, is_sympy

IRRATIONAL_ERROR = Fraction(1, 10**45)
"""More than the relative error of `rational` on an irrational number."""


def equal(a: Exact, b: Exact) -> bool | None:
    """None where the two can be neither proved equal nor told apart."""
    if not is_sympy(a) and not is_sympy(b):
        return bool(a == b)
    import sympy

    gap = sympy.sympify(a - b)
    # A symbol is known by its name, whatever has been assumed about it.
    gap = gap.xreplace({symbol: sympy.Symbol(symbol.name) for symbol in gap.free_symbols})
    if gap.free_symbols or gap.has(sympy.Sum):
        gap = gap.doit()
    if gap.free_symbols and gap.is_rational_function() and not gap.has(sympy.Function):
        gap = sympy.cancel(gap)
    if gap == 0:
        return True
    if _is_not_zero(gap):
        return False
    return True if sympy.simplify(gap.doit()) == 0 else None


def within(found: Exact, expected: Exact, slack: Fraction, rounding: Fraction) -> bool | None:
    """Whether two numbers are at most `slack` apart.

    `rounding` is how far floats may have moved them. A gap within that settles nothing.
    """
    same = equal(found, expected)
    if same or not (slack or rounding) or has_symbols(found) or has_symbols(expected):
        return same
    a, b = rational(found, "The simulator's answer"), rational(expected, "exact")
    error = IRRATIONAL_ERROR * (1 + abs(b)) if is_sympy(found) or is_sympy(expected) else 0
    if abs(a - b) <= slack - error:
        return True
    return None if abs(a - b) <= slack + error + rounding * (1 + abs(b)) else False


def is_at_most(a: Exact, b: Exact, rounding: Fraction) -> bool | None:
    """None where they hold symbols, or differ by no more than floats may have moved them."""
    if equal(a, b):
        return True
    if has_symbols(a) or has_symbols(b):
        return None
    low, high = rational(a, "A number"), rational(b, "A number")
    error = rounding + (IRRATIONAL_ERROR if is_sympy(a) or is_sympy(b) else 0)
    return None if abs(low - high) <= error * (1 + abs(high)) else low < high


def all_hold(findings: list[bool | None]) -> bool | None:
    return False if False in findings else None if None in findings else True


def _is_not_zero(gap: Any) -> bool:
    """Whether it has a value that is surely not zero, at one of a few values of its symbols."""
    import sympy

    symbols = sorted(gap.free_symbols, key=str)
    for base in (3, 7, 11) if symbols else (3,):
        point = {
            s: sympy.Rational(base - 1, base * (len(symbols) + i) + 1)
            for i, s in enumerate(symbols)
        }
        with suppress(sympy.core.evalf.PrecisionExhausted):
            if gap.subs(point).evalf(30, strict=True, maxn=1000).is_nonzero:
                return True
    return False
