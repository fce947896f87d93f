"""A uniform draw, kept as a linear form until a comparison needs to know more.

Two equal forms may be floats that were rounded differently, like `u + 0.1 - u` and `0.1`. So each
has a mark: a hash of the operations that made it, which keeps only the laws that floats obey.
"""

from __future__ import annotations

import math
import sys
from collections.abc import Callable
from types import FrameType
from typing import Any, NoReturn

from flint import fmpq

from exactprob.engine.replay.attempt import FINEST_CHANCE
from exactprob.engine.values.integers import LazyInteger
from exactprob.engine.values.polytope import Polytope
from exactprob.engine.values.volume import LinearForm
from exactprob.markov.weights import ONE, ZERO, Ratio, to_exact

_DEFERRING = {"fractions", "sympy", "numpy", "exactprob"}
_PRIME = 2**61 - 1
_ADDEND, _DIVISOR = 0x1E3779B97F4A7C15, 0x1F58476D1CE4E5B9
MAX_SCALED = 2**32
"""Scaling one float to more values than this favours some by over one part in two million."""


class LazyUniform:
    """Stands in for a float that is linear in uniform draws. A comparison branches by volume.

    That is sound for an ideal generator, whose draws are real numbers, wherever a float's rounding
    could not decide the result. Whatever it cannot do exactly, it refuses.
    """

    __slots__ = ("_mark", "form", "polytope")

    def __init__(self, polytope: Polytope, form: LinearForm, mark: int | None = None) -> None:
        self.polytope, self.form, self._mark = polytope, form, mark

    @property
    def mark(self) -> int:
        """Made on demand, since most draws are only compared with a constant."""
        if self._mark is None:
            self._mark = (next(self.polytope.attempt.marks) + _DIVISOR) ** 9 % _PRIME
        return self._mark

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """A float to `isinstance`, except in libraries that then defer to our operators."""
        frame: FrameType | None = sys._getframe(1)
        while frame is not None and frame.f_globals.get("__name__") == "abc":
            frame = frame.f_back
        package = str(frame and frame.f_globals.get("__name__")).partition(".")[0]
        return LazyUniform if package in _DEFERRING else float

    def _operand(self, other: Any, is_chance: bool = False) -> LinearForm | None:
        if type(other) is LazyUniform:
            return other.form
        if type(other) is LazyInteger:
            other = other.value()
        elif type(other) is not float and type(other).__module__ == "numpy":
            self.polytope.attempt.meet_numpy()
        number = self.polytope.attempt.number(other, is_chance)
        if number is None and isinstance(other, float | complex):
            self._refuse(f"arithmetic with {other}")
        return None if number is None else LinearForm({}, number)

    def _refuse(self, use: str) -> NoReturn:
        self.polytope.attempt.walker.refuse(
            f"A uniform draw is used in {use}. Only linear arithmetic, comparisons and "
            "rounding have exact answers."
        )

    def _new(self, form: LinearForm, mark: int | None = None) -> LazyUniform:
        return LazyUniform(self.polytope, form, mark)

    def _check_tie(self, other: Any) -> None:
        if self.mark != _mark(other):
            self.polytope.attempt.walker.refuse(
                "Two numbers made from a uniform draw are equal in exact arithmetic, so rounding "
                "decides how they compare, and an ideal generator is not a fair model.",
                "Compare them with a tolerance, or count in integers.",
            )

    def _scalar(self, value: bool | float) -> Any:
        """NumPy's truth values differ from Python's: there, True + True is True."""
        if not self.polytope.attempt.numpy_scalars:
            return value
        return sys.modules["numpy"].array(value)[()]

    def _sum(self, form: LinearForm, left: int, right: int) -> Any:
        if not left or not right:
            return self._new(form, (left + right) % _PRIME)
        if not ((left + right) % _PRIME or form.terms or form.constant):
            return self._scalar(0.0)
        numbers = [form.constant, *form.terms.values()]
        if form.terms and Ratio not in map(type, numbers):
            sizes = list(map(abs, numbers))
            if min(sizes[1:]) < FINEST_CHANCE * max(sizes):
                self.polytope.attempt.walker.refuse(
                    "A uniform draw is added to a number so much larger that a float would round "
                    "it away, so exact arithmetic is not a fair model of this sum."
                )
        return self._new(form, (left + right) ** 3 % _PRIME)

    def __add__(self, other: Any) -> Any:
        form = self._operand(other)
        if form is None:
            return NotImplemented
        return self._sum(self.form.plus(form), self.mark, _mark(other))

    def __sub__(self, other: Any) -> Any:
        form = self._operand(other)
        if form is None:
            return NotImplemented
        return self._sum(self.form.plus(form, -1), self.mark, -_mark(other))

    def __rsub__(self, other: Any) -> Any:
        form = self._operand(other)
        if form is None:
            return NotImplemented
        return self._sum(form.plus(self.form, -1), -self.mark, _mark(other))

    def __mul__(self, other: Any) -> Any:
        form = self._operand(other)
        if form is None:
            return NotImplemented
        if form.terms and self.form.terms:
            self._refuse("a product with another")
        varying, factor = (form, self.form) if form.terms else (self.form, form)
        if not (mark := _mark(other)) and not (form.terms or form.constant):
            return self._scalar(0.0)
        return self._scaled(varying.times(factor.constant), mark, 1)

    def _scaled(self, form: LinearForm, mark: int, salt: int) -> LazyUniform:
        if mark == _ADDEND:  # The number 1
            return self._new(form, self.mark)
        return self._new(form, (self.mark * mark * salt) ** 3 % _PRIME)

    def __truediv__(self, other: Any) -> Any:
        form = self._operand(other)
        if form is None:
            return NotImplemented
        if form.terms:
            self._refuse("a divisor")
        if not form.constant:
            raise ZeroDivisionError("float division by zero")
        return self._scaled(self.form.times(ONE / form.constant), _mark(other), _DIVISOR)

    __radd__ = __add__
    __rmul__ = __mul__

    def __floordiv__(self, other: Any) -> Any:
        return self._scalar(float(math.floor(self / other)))

    def __mod__(self, other: Any) -> Any:
        return self.__divmod__(other)[1]

    def __divmod__(self, other: Any) -> tuple[float, Any]:
        times, divisor = math.floor(self / other), self._operand(other)
        assert divisor is not None
        mark = hash((self.mark, _mark(other))) % _PRIME if times else self.mark
        return self._scalar(float(times)), self._new(self.form.plus(divisor, -times), mark)

    def __neg__(self) -> LazyUniform:
        return self._new(self.form.times(-1), -self.mark % _PRIME)

    def __pos__(self) -> LazyUniform:
        return self

    def __abs__(self) -> LazyUniform:
        if not (self.form.terms or self.form.constant):
            return self._new(self.form)
        return self if self >= 0 else -self

    def _compare(self, other: Any, sign: int, strict: bool) -> Any:
        """Whether `sign * (self - other)` is positive. A tie has no chance unless it is certain."""
        if issubclass(type(other), float) and not math.isfinite(other):
            return self._scalar(bool(sign * other < 0))
        form = self._operand(other, is_chance=True)
        if form is None:
            return NotImplemented
        gap = self.form.plus(form, -1) if sign > 0 else form.plus(self.form, -1)
        if not gap.terms and not gap.constant:
            self._check_tie(other)
            return self._scalar(not strict)
        return self._scalar(self.polytope.holds(gap, whole=False))

    def __lt__(self, other: Any) -> Any:
        return self._compare(other, -1, strict=True)

    def __le__(self, other: Any) -> Any:
        return self._compare(other, -1, strict=False)

    def __gt__(self, other: Any) -> Any:
        return self._compare(other, 1, strict=True)

    def __ge__(self, other: Any) -> Any:
        return self._compare(other, 1, strict=False)

    def __eq__(self, other: Any) -> Any:
        if issubclass(type(other), float) and not math.isfinite(other):
            return self._scalar(False)
        form = self._operand(other)
        if form is None:
            return NotImplemented
        gap = self.form.plus(form, -1)
        if tied := not gap.terms and not gap.constant:
            self._check_tie(other)
        return self._scalar(tied)

    def __ne__(self, other: Any) -> Any:
        equal = self.__eq__(other)
        return equal if equal is NotImplemented else self._scalar(not equal)

    def __bool__(self) -> bool:
        if self.polytope.attempt.numpy_contacts:
            self._refuse("a test of truth beside NumPy")
        return bool(self != 0)

    def __floor__(self) -> int:
        least, greatest = self.polytope.span(self.form)
        if least == greatest == least.floor():
            self._check_tie(int(least))
        low, high = int(least.floor()), int(greatest.ceil()) - 1
        if high - low >= MAX_SCALED:
            self.polytope.attempt.walker.refuse(
                f"One float is scaled to {high - low + 1:,} values. It has only 53 bits, so an "
                "ideal generator is not a fair model of this draw.",
                "Draw it in integers, with randrange.",
            )
        self.polytope.attempt.walker.afford(high - low)
        while low < high:
            middle = (low + high + 1) // 2
            low, high = (middle, high) if self >= middle else (low, middle - 1)
        return low

    def __ceil__(self) -> int:
        return -math.floor(-self)

    def __trunc__(self) -> int:
        return math.floor(self) if self >= 0 else math.ceil(self)

    __int__ = __trunc__

    def __round__(self, digits: int | None = None) -> Any:
        scale = fmpq(10) ** (digits or 0)
        nearest = math.floor(self._new(self.form.times(scale).shifted(fmpq(1, 2))))
        return nearest if digits is None else self._scalar(float(to_exact(nearest / scale)))

    def __float__(self) -> float:
        if self.form.terms or type(self.form.constant) is Ratio:
            self._refuse("a function that needs its value")
        return float(to_exact(self.form.constant))

    def _sympy_(self) -> NoReturn:
        """SymPy then leaves the operation to our reflected method."""
        from sympy import SympifyError

        raise SympifyError("a uniform draw")

    def __copy__(self) -> LazyUniform:
        return self

    def __deepcopy__(self, memo: object) -> LazyUniform:
        return self

    def rint(self) -> Any:
        """What `numpy.round` calls."""
        return round(self, 0)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__array"):
            self.polytope.attempt.meet_numpy()  # It asks for these before it stores any object.
        if name.startswith(("_", "is_")) and name != "is_integer":
            raise AttributeError(name)
        by_numpy = str(sys._getframe(1).f_globals.get("__name__")).startswith("numpy.")
        if by_numpy and hasattr(sys.modules["numpy"].ndarray, name):
            raise AttributeError(name)  # NumPy then puts the draw in an array, and goes on.
        self._refuse(f"{name}()")


def _mark(number: Any) -> int:
    if type(number) is LazyUniform:
        return number.mark
    if (code := hash(number)) == -2 and number == -1:
        code = -1  # Python never gives this hash.
    return (code * _ADDEND % _PRIME) or int(bool(number))


def _refusing(use: str) -> Callable[..., NoReturn]:
    return lambda self, *_: self._refuse(use)


for _use, _names in {
    "a power": ("pow", "rpow"),
    "a divisor": ("rtruediv", "rfloordiv", "rmod", "rdivmod"),
    "a set, a key or an outcome": ("hash",),
    "text": ("repr", "str", "format", "reduce_ex"),
}.items():
    for _name in _names:
        setattr(LazyUniform, f"__{_name}__", _refusing(_use))


def draw_uniform(polytope: Polytope) -> LazyUniform:
    if polytope.attempt.sees_types:
        polytope.attempt.walker.refuse(
            "The simulator calls type() or isscalar(), which would tell a uniform draw from a "
            "real float.",
            "Use isinstance instead, or check it by sampling with verify().",
        )
    return LazyUniform(polytope, polytope.variable(ZERO, ONE))
