"""The exact number that a float stands for."""

import math
import struct
from collections.abc import Callable
from decimal import Decimal
from fractions import Fraction
from functools import lru_cache
from typing import Any

ROUNDING = Fraction(1, 10**12)
"""How far an answer may be off when it rests on a float that has no simple reading."""

_SIMPLE = 10**12
_SIMPLER = 10**10
"""Bounds on a fraction's numerator times its denominator."""
_SIMPLE_SINGLE = 10**4
"""That bound for a float32, of which about one in a thousand has a reading by accident."""
_LARGEST_SINGLE = 10**38
_LAST_PLACES = 8
_LARGEST_NEAR = 10**6


@lru_cache(maxsize=4096)
def read_float(value: float) -> Fraction | None:
    """The short decimal or simple fraction that rounds to this finite float, if there is one.

    Both are short enough that about one float in ten thousand has one by accident.
    """
    decimal = Decimal(repr(value)).normalize()
    digits = len(decimal.as_tuple().digits)
    if digits > 9 and float(simple := _closest(value, _SIMPLE)) == value:
        return simple
    return Fraction(decimal) if digits <= 12 else None


@lru_cache(maxsize=4096)
def read_probability(value: float) -> Fraction | None:
    """Like `read_float`, but a simple fraction within 8 units in the last place also counts.

    Probabilities are often computed, as in `w / w.sum()`, which rounds more than once. These
    fractions are simpler still, so only one float in a hundred thousand is near one by accident.
    """
    if (exact := read_float(value)) is not None or abs(value) > _LARGEST_NEAR:
        return exact
    simple = _closest(value, _SIMPLER)
    near = simple and abs(simple - Fraction(value)) <= _LAST_PLACES * Fraction(math.ulp(value))
    return simple if near else None


def read_single(value: float) -> Fraction | None:
    """The short decimal or simple fraction that rounds to this finite float32, if there is one."""
    if not value:
        return Fraction(0)
    readings = Fraction(f"{value:.3e}"), _closest(value, _SIMPLE_SINGLE)
    return next(
        (x for x in readings if abs(x) < _LARGEST_SINGLE and as_single(float(x)) == value), None
    )


def as_single(value: float) -> float:
    """Rounded to a float32."""
    return struct.unpack("f", struct.pack("f", value))[0]


def _closest(value: float, simplicity: int) -> Fraction:
    denominator = math.isqrt(int(simplicity / Fraction(abs(value))))
    return Fraction(value).limit_denominator(denominator or 1)


class AsWritten(Fraction):
    """A fraction that reads each float it meets, so that 3/10 is no more than 0.3."""

    __slots__ = ()


def _reading(name: str) -> Callable[..., Any]:
    def method(own: Fraction, *others: Any) -> Any:
        are_floats = [isinstance(x, float) and math.isfinite(x) for x in others]
        if are_floats == [True]:
            others = (read_probability(float(others[0])) or others[0],)
        result = getattr(Fraction, name)(own, *others)
        return AsWritten(result) if type(result) is Fraction else result

    return method


_COMPARISONS, _ARITHMETIC = ("eq", "lt", "le", "gt", "ge"), ("add", "sub", "mul", "truediv", "pow")
for _name in (*_COMPARISONS, *_ARITHMETIC, *(f"r{x}" for x in _ARITHMETIC), "neg", "abs", "round"):
    setattr(AsWritten, f"__{_name}__", _reading(f"__{_name}__"))
