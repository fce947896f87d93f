"""A uniform draw, kept as a linear form until a comparison needs to know more."""

from __future__ import annotations

import math
import sys
from collections.abc import Callable
from types import FrameType
from typing import Any, NoReturn

from flint import fmpq

from exactprob.engine.context import FINEST_CHANCE
from exactprob.engine.integers import LazyInteger
from exactprob.engine.region import Region
from exactprob.engine.volume import Form
from exactprob.markov.weights import ONE, ZERO, Ratio, to_exact

_DEFERRING = {"fractions", "sympy", "numpy", "exactprob"}
MAX_SCALED = 2**32
"""Scaling one float to more values than this favours some by over one part in two million."""


class LazyUniform:
    """Stands in for a float. Whatever it cannot do exactly, it refuses."""

    __slots__ = ("form", "region")

    def __init__(self, region: Region, form: Form) -> None:
        self.region, self.form = region, form

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """A float to `isinstance`, except in libraries that then defer to our operators."""
        frame: FrameType | None = sys._getframe(1)
        while frame is not None and frame.f_globals.get("__name__") == "abc":
            frame = frame.f_back
        package = str(frame and frame.f_globals.get("__name__")).partition(".")[0]
        return LazyUniform if package in _DEFERRING else float

    def _operand(self, other: Any) -> Form | None:
        if type(other) is LazyUniform:
            return other.form
        if type(other) is LazyInteger:
            other = other.value()
        number = self.region.context.number(other)
        if number is None and isinstance(other, float | complex):
            self._refuse(f"arithmetic with {other}")
        return None if number is None else Form({}, number)

    def _refuse(self, use: str) -> NoReturn:
        self.region.context.walker.refuse(
            f"A uniform draw is used in {use}. Only linear arithmetic, comparisons and "
            "rounding have exact answers."
        )

    def _new(self, form: Form) -> LazyUniform:
        return LazyUniform(self.region, form)

    def _sum(self, form: Form) -> LazyUniform:
        numbers = [form.constant, *form.terms.values()]
        if form.terms and Ratio not in map(type, numbers):
            sizes = list(map(abs, numbers))
            if min(sizes[1:]) < FINEST_CHANCE * max(sizes):
                self.region.context.walker.refuse(
                    "A uniform draw is added to a number so much larger that a float would round "
                    "it away, so exact arithmetic is not a fair model of this sum."
                )
        return self._new(form)

    def __add__(self, other: Any) -> Any:
        form = self._operand(other)
        return NotImplemented if form is None else self._sum(self.form.plus(form))

    def __sub__(self, other: Any) -> Any:
        form = self._operand(other)
        return NotImplemented if form is None else self._sum(self.form.plus(form, -1))

    def __rsub__(self, other: Any) -> Any:
        form = self._operand(other)
        return NotImplemented if form is None else self._sum(form.plus(self.form, -1))

    def __mul__(self, other: Any) -> Any:
        form = self._operand(other)
        if form is None:
            return NotImplemented
        if form.terms and self.form.terms:
            self._refuse("a product with another")
        varying, factor = (form, self.form) if form.terms else (self.form, form)
        return self._new(varying.times(factor.constant))

    def __truediv__(self, other: Any) -> Any:
        form = self._operand(other)
        if form is None:
            return NotImplemented
        if form.terms:
            self._refuse("a divisor")
        if not form.constant:
            raise ZeroDivisionError("float division by zero")
        return self._new(self.form.times(ONE / form.constant))

    __radd__ = __add__
    __rmul__ = __mul__

    def __floordiv__(self, other: Any) -> float:
        return float(math.floor(self / other))

    def __mod__(self, other: Any) -> Any:
        return self.__divmod__(other)[1]

    def __divmod__(self, other: Any) -> tuple[float, Any]:
        times, divisor = math.floor(self / other), self._operand(other)
        assert divisor is not None
        return float(times), self._new(self.form.plus(divisor, -times))

    def __neg__(self) -> LazyUniform:
        return self._new(self.form.times(-1))

    def __pos__(self) -> LazyUniform:
        return self

    def __abs__(self) -> LazyUniform:
        return self if self >= 0 else -self

    def _compare(self, other: Any, sign: int, strict: bool) -> Any:
        """Whether `sign * (self - other)` is positive. A tie has no chance unless it is certain."""
        if issubclass(type(other), float) and not math.isfinite(other):
            return bool(sign * other < 0)
        form = self._operand(other)
        if form is None:
            return NotImplemented
        gap = self.form.plus(form, -1) if sign > 0 else form.plus(self.form, -1)
        if not gap.terms and not gap.constant:
            return not strict
        return self.region.holds(gap, whole=False)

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
            return False
        form = self._operand(other)
        if form is None:
            return NotImplemented
        gap = self.form.plus(form, -1)
        return not gap.terms and not gap.constant

    def __bool__(self) -> bool:
        return bool(self.form.terms or self.form.constant)

    def __floor__(self) -> int:
        least, greatest = self.region.span(self.form)
        low, high = int(least.floor()), int(greatest.ceil()) - 1
        if high - low >= MAX_SCALED:
            self.region.context.walker.refuse(
                f"One float is scaled to {high - low + 1:,} values. It has only 53 bits, so an "
                "ideal generator is not a fair model of this draw.",
                "Draw it in integers, with randrange.",
            )
        self.region.context.walker.afford(high - low)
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
        if not self.form.terms:
            return round(float(self), digits)
        scale = fmpq(10) ** (digits or 0)
        nearest = math.floor(self._new(self.form.times(scale).shifted(fmpq(1, 2))))
        return nearest if digits is None else float(to_exact(nearest / scale))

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

    def __getattr__(self, name: str) -> Any:
        if name.startswith(("_", "is_")) and name != "is_integer":
            raise AttributeError(name)
        self._refuse(f"{name}()")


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


def draw_uniform(region: Region) -> LazyUniform:
    if region.context.sees_types:
        region.context.walker.refuse(
            "The simulator calls type(), which would tell a uniform draw from a real float.",
            "Use isinstance instead, or check it by sampling with verify().",
        )
    return LazyUniform(region, region.variable(ZERO, ONE))
