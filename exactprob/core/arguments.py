"""Numbers that are given as arguments, read exactly or refused."""

from fractions import Fraction
from typing import Any

from exactprob.core.numerals import intended_number, is_sympy
from exactprob.errors import InputError

FLOAT_RANGE = 10**300


def rational(value: Any, what: str) -> Fraction:
    """A number as a fraction. An irrational one is taken to 50 digits, far past any sampling."""
    number = intended_number(getattr(value, "formula", value), what)
    if is_sympy(number):
        refuse_symbols(number, what)
        number = Fraction(str(number.evalf(50)))
    if abs(number) > FLOAT_RANGE:
        raise InputError(f"{what} is beyond 1e300, too large for a float. Rescale the outcomes.")
    return number


def refuse_symbols(expression: Any, what: str) -> None:
    if names := sorted(map(str, expression.free_symbols)):
        raise InputError(
            f"{what} still holds the symbol {', '.join(names)}. Give it a value, as in "
            f"derive(name, {names[0]}=...), or search over it with assert_agrees(..., over=...)."
        )


def positive(value: Any, what: str) -> Fraction:
    number = rational(value, what)
    if number <= 0:
        raise InputError(f"{what} is {value}, but it must be more than 0.")
    return number


def whole(value: Any, what: str, low: int, high: int) -> int:
    number = rational(value, what)
    if number.denominator != 1 or not low <= number <= high:
        raise InputError(
            f"{what} is {value}, but it must be a whole number from {low} to {high:,}."
        )
    return number.numerator
