"""Exact numbers from what people write, and short text for exact numbers."""

from __future__ import annotations

import ast
import math
import numbers
import re
import sys
from collections.abc import Iterable, Mapping
from decimal import Decimal, localcontext
from fractions import Fraction
from typing import Any, TypeAlias

from exactprob.core.float_reading import read_float, read_probability
from exactprob.core.foreign.tensors import scalar_in
from exactprob.errors import InputError

Exact: TypeAlias = Any
"""A `Fraction`, or a SymPy expression where the value is not rational."""

MAX_DIGITS = 4000
_MAX_BITS = int(MAX_DIGITS * math.log2(10))
_MAX_ROOT = 1000
_MAX_COUNT = 1000
_MAX_ROUGH_DIGITS = 400
"""SymPy tests what is under a root or in a function for primes, which takes minutes at 4,000."""
_SMALL_FACTORS = math.factorial(_MAX_COUNT)
_NUMBER = re.compile(r"(?<![\w.])(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?(?:\s*%)?", re.ASCII)
_CONSTANTS = {"pi": "pi", "e": "E", "E": "E"}
_SPELT_OUT = {"pi": "acos(-1)", "E": "exp(1)"}
_REAL_FUNCTIONS = {"sqrt", "exp", "log", "ln", "sin", "cos", "tan", "asin", "acos", "atan", "erf"}
_COUNTING_FUNCTIONS = {"factorial": 1, "harmonic": 1, "binomial": 2}
FUNCTIONS = frozenset({*_REAL_FUNCTIONS, *_COUNTING_FUNCTIONS})
_FORMS = "Write a number such as 11/21, 0.59, 59% or (sqrt(5)-1)/2."


class NamedValues(dict[str, Any]):
    """The values that text may name, with a remedy for each parameter that has none."""

    def __init__(self, values: Mapping[str, Any], unbound: Mapping[str, str]) -> None:
        super().__init__(values)
        self.unbound = unbound


def is_sympy(value: object) -> bool:
    """Whether this is a SymPy object, without importing SymPy to find out."""
    sympy = sys.modules.get("sympy")
    return sympy is not None and isinstance(value, sympy.Basic)


def exact_number(value: Any, what: str = "the value") -> Exact:
    """Read any kind of number exactly. A float means the decimal that was written.

    A SymPy expression may keep free symbols; the caller decides whether that is allowed.
    """
    if isinstance(value, str):
        return parse_number(value)
    if is_sympy(value):
        return _from_sympy(value, what)
    value = scalar_in(value)
    if getattr(getattr(value, "dtype", None), "kind", "") == "b" and value.ndim == 0:
        return Fraction(bool(value))
    if isinstance(value, numbers.Rational):
        return Fraction(int(value.numerator), int(value.denominator))
    if isinstance(value, numbers.Real | Decimal):
        decimal = Decimal(str(value))
        if not decimal.is_finite():
            raise InputError(f"{what} is {value}, but it must be a finite number.")
        return _from_decimal(decimal)
    raise InputError(f"{what} is {value!r:.80}, which is not a number. {_FORMS}")


def intended_number(value: Any, what: str = "the value") -> Exact:
    """Like `exact_number`, but a float such as `1 / 3` is the simple fraction that rounds to it."""
    if isinstance(value := scalar_in(value), float) and math.isfinite(value):
        return read_float(float(value)) or exact_number(value, what)
    return exact_number(value, what)


def intended_chance(value: Any, what: str) -> Exact:
    """Like `intended_number`, and a float that was worked out, as `1 - 0.95` was, may be near."""
    if isinstance(value := scalar_in(value), float) and math.isfinite(value):
        return read_probability(float(value)) or exact_number(value, what)
    return exact_number(value, what)


def has_symbols(value: Exact) -> bool:
    return bool(getattr(value, "free_symbols", None))


def parse_number(
    text: str, names: Mapping[str, Any] | None = None, parts: list[Exact] | None = None
) -> Exact:
    """Read text as mathematics. It is never run as Python, and absurd sizes are refused.

    SymPy makes `p` of `p^2/p`. A caller that must know where the text has a value gives `parts`,
    to which each divisor's inverse, each power and each call is added, if it has symbols.
    """
    if len(text) > 3 * MAX_DIGITS:
        raise _too_large(text)
    used = set(re.findall(r"\w+", text))
    unbound = names.unbound if isinstance(names, NamedValues) else {}
    for name in sorted(used & unbound.keys() & _CONSTANTS.keys()):
        raise InputError(
            f"In {text!r:.80}, {name} is both a constant and a parameter. For the parameter, bind "
            f"it, {unbound[name]}. For the constant, write {_SPELT_OUT[_CONSTANTS[name]]}."
        )
    literals = {name: intended_number(x, name) for name, x in (names or {}).items() if name in used}

    def set_aside(match: re.Match[str]) -> str:
        digits = match.group().rstrip("%").strip()
        if len(digits.lower().partition("e")[2]) > 9:
            raise _too_large(text)
        name = f"_{len(literals)}"
        literals[name] = _from_decimal(Decimal(digits)) / (100 if "%" in match.group() else 1)
        return f" {name} "

    if re.search(r"(?<![A-Za-z])_\d", text):
        raise _unreadable(text)
    source = _NUMBER.sub(set_aside, text.replace("−", "-")).replace("^", "**").strip()
    try:
        return _evaluate(ast.parse(source, mode="eval").body, literals, text, parts)
    except InputError:
        raise
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        raise _unreadable(text) from None
    except ZeroDivisionError:
        raise InputError(f"{text!r:.80} divides by zero. {_FORMS}") from None


def to_float(value: Exact) -> float:
    """The nearest float, evaluated with digits to spare where the value is not rational."""
    return float(value.evalf(30)) if is_sympy(value) else float(value)


def exact_text(value: Exact) -> str:
    """The whole value as text, past Python's limit on the digits of an integer too."""
    if not isinstance(value, int | Fraction):
        return str(value)
    top, bottom = (format(Decimal(part), "f") for part in value.as_integer_ratio())
    return top if bottom == "1" else f"{top}/{bottom}"


def decimal_text(value: Exact, digits: int = 6) -> str:
    """The value rounded to significant digits, however small or large it is."""
    if is_sympy(value):
        if value.free_symbols:
            return str(value)
        value = Fraction(str(value.evalf(digits + 15)))
    top, bottom = value.as_integer_ratio()
    with localcontext(prec=digits):
        return format(Decimal(top) / Decimal(bottom), "g")


def short_text(value: Exact, width: int = 30) -> str:
    """The exact text if it fits the width, and otherwise a decimal marked as rounded."""
    text = exact_text(value)
    if len(text) <= width or has_symbols(value):
        return text
    return f"≈{decimal_text(value, 10)}"


def ordinal(number: int) -> str:
    is_teen = number % 100 in (11, 12, 13)
    return f"{number}{'th' if is_teen else {1: 'st', 2: 'nd', 3: 'rd'}.get(number % 10, 'th')}"


def counted(number: int, noun: str) -> str:
    """Such as `1 trial` or `2,000 trials`."""
    return f"{number:,} {noun}" if number == 1 else f"{number:,} {noun}s"


def _from_decimal(decimal: Decimal) -> Fraction:
    _, digits, exponent = decimal.as_tuple()
    if len(digits) > MAX_DIGITS or abs(int(exponent)) > MAX_DIGITS:
        raise _too_large(str(decimal))
    return Fraction(decimal)


def _from_sympy(value: Any, what: str) -> Exact:
    import sympy

    if not isinstance(value, sympy.Expr) or isinstance(value, sympy.Lambda):
        raise InputError(f"{what} is {value!s:.80}, which is not a number. {_FORMS}")
    value = value.xreplace({f: sympy.Rational(str(f)) for f in value.atoms(sympy.Float)})
    if value.is_Rational:
        return Fraction(int(value.p), int(value.q))
    if not value.free_symbols:
        approximation = value.evalf(15)
        if not (approximation.is_Number and approximation.is_finite):
            raise InputError(f"{what} is {value!s:.80}, but it must be a finite real number.")
    return value


def _evaluate(
    node: ast.expr, literals: dict[str, Fraction], text: str, parts: list[Exact] | None
) -> Exact:
    match node:
        case ast.Name(id=name) if name in literals:
            return literals[name]
        case ast.Name(id=name) if name in _CONSTANTS:
            import sympy

            return getattr(sympy, _CONSTANTS[name])
        case ast.UnaryOp(op=ast.USub() | ast.UAdd() as sign, operand=operand):
            value = _evaluate(operand, literals, text, parts)
            return -value if isinstance(sign, ast.USub) else value
        case ast.BinOp(left=left, op=op, right=right):
            a, b = (_evaluate(side, literals, text, parts) for side in (left, right))
            if isinstance(op, ast.Div | ast.Pow):
                _note(parts, "Pow", [b, -1] if isinstance(op, ast.Div) else [a, b])
            return _within_limits(_combine(op, a, b, text), text)
        case ast.Call(func=ast.Name(id=name), args=args, keywords=[]):
            values = [_evaluate(arg, literals, text, parts) for arg in args]
            result = _within_limits(_call(name, values, text), text)
            _note(parts, name, values)
            return result
    raise _unreadable(text)


def _note(parts: list[Exact] | None, function: str, values: list[Exact]) -> None:
    if parts is not None and any(map(has_symbols, values)):
        import sympy

        parts.append(getattr(sympy, function)(*map(sympy.sympify, values), evaluate=False))


def _combine(op: ast.operator, a: Exact, b: Exact, text: str) -> Exact:
    match op:
        case ast.Add():
            return a + b
        case ast.Sub():
            return a - b
        case ast.Mult():
            return a * b
        case ast.Div():
            return a / b
        case ast.Pow():
            size = 1 if has_symbols(b) else abs(b)
            if size * _bits(a) > _MAX_BITS or getattr(b, "denominator", 1) > _MAX_ROOT:
                raise _too_large(text)
            if isinstance(b, Fraction) and b.denominator == 1:
                return a**b.numerator
            import sympy

            # A root of order q may raise a factor of its base to the power q - 1 on the way.
            _require_easy_factors([a], text, getattr(b, "denominator", 2) - 1)
            return sympy.Pow(a, b)
    raise _unreadable(text)


def _call(name: str, values: list[Exact], text: str) -> Exact:
    import sympy

    if name in _REAL_FUNCTIONS and len(values) == 1:
        if name in {"exp", "erf"} and not has_symbols(values[0]) and abs(values[0]) > MAX_DIGITS:
            raise _too_large(text)
    elif _COUNTING_FUNCTIONS.get(name) == len(values):
        if any(not has_symbols(value) and abs(value) > _MAX_COUNT for value in values):
            raise _too_large(text)
        fixed = (value for value in values if not has_symbols(value))
        if not all(isinstance(value, Fraction) and value.denominator == 1 for value in fixed):
            raise InputError(f"In {text!r:.80}, {name} needs whole numbers.")
    else:
        raise _unreadable(text)
    _require_easy_factors(values, text)
    return getattr(sympy, name)(*map(sympy.sympify, values))


def _require_easy_factors(values: Iterable[Exact], text: str, power: int = 1) -> None:
    """The small factors of a number, as in `log(factorial(1000))`, cost nothing."""
    import sympy

    for number in sympy.Tuple(*values).atoms(sympy.Rational):
        for part in filter(None, (abs(number.p), number.q)):
            rough = part // math.gcd(part, pow(_SMALL_FACTORS, part.bit_length(), part))
            digits = math.log10(rough)
            if digits > _MAX_ROUGH_DIGITS or digits * power > 2 * MAX_DIGITS:
                raise InputError(
                    f"{text[:60]!r} has too long a number in a root or a function: the limit is "
                    f"{_MAX_ROUGH_DIGITS} digits, and fewer for a high root. Give the value as a "
                    "decimal."
                )


def _bits(value: Exact) -> int:
    """About how many bits each further power of this value adds."""
    if isinstance(value, Fraction):
        return max(1, max(abs(value.numerator), value.denominator).bit_length() - 1)
    import sympy

    size = 0 if value.free_symbols else abs(value.evalf(5))
    magnitude = int(abs(sympy.log(size))) * 2 if size else 0
    parts = sum(_bits(Fraction(r.p, r.q)) for r in value.atoms(sympy.Rational))
    return max(1, magnitude, parts)


def _within_limits(value: Exact, text: str) -> Exact:
    if is_sympy(value):
        import sympy

        # A product of roots is one root, of a longer number.
        _require_easy_factors(
            (x.base for x in value.atoms(sympy.Pow) if not x.exp.is_Integer), text
        )
        value = _from_sympy(value, repr(text[:80]))
    if _bits(value) > _MAX_BITS:
        raise _too_large(text)
    return value


def _too_large(text: str) -> InputError:
    return InputError(
        f"{text[:60]!r} is too large to hold exactly: the limit is {MAX_DIGITS:,} digits. "
        "Give the value as a decimal."
    )


def _unreadable(text: str) -> InputError:
    names = ", ".join(sorted({*FUNCTIONS, "pi", "e"}))
    return InputError(f"Cannot read {text[:60]!r} as a number. {_FORMS}\nKnown names: {names}.")
