"""The arguments of a check, read exactly and refused before any trial."""

from __future__ import annotations

from concurrent.futures import Executor
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from exactprob.context import SEED_LIMIT
from exactprob.errors import InputError
from exactprob.numerals import exact_number, is_sympy
from exactprob.stats.rule import Promise

_MOST_WORKERS = 1024
_FLOAT_RANGE = 10**300


@dataclass(frozen=True, kw_only=True)
class Terms:
    """What is claimed, and how sure the verdict must be."""

    tol: Any = None
    rel_tol: Any = None
    bounds: Any = None
    variance: Any = None
    slack: Any = 0
    alpha: Any = 1e-9
    beta: Any = 1e-9

    def promise(self, default_tol: Fraction, size: Fraction | None = None) -> Promise:
        """`size` is what `rel_tol` is a share of; a law and a CDF have none."""
        if self.rel_tol is None:
            tol = default_tol if self.tol is None else positive(self.tol, "tol")
        elif self.tol is not None:
            raise InputError("Both tol and rel_tol are given. Give one of them.")
        elif not size:
            what = "A law or a CDF has no one value" if size is None else "The exact value is 0"
            raise InputError(f"{what}, so rel_tol has nothing to be a share of. Give tol instead.")
        else:
            tol = positive(self.rel_tol, "rel_tol") * size
        if tol * _FLOAT_RANGE < 1:
            raise InputError("The tolerance is 0, or too small for a float. Give a larger tol.")
        return Promise(tol, self.read_slack(), _rate(self.alpha, "alpha"), _rate(self.beta, "beta"))

    def read_slack(self) -> Fraction:
        slack = rational(self.slack, "slack")
        if slack < 0:
            raise InputError(f"slack is {self.slack}, but it must be 0 or more.")
        return slack

    def read_bounds(self) -> tuple[Fraction, Fraction]:
        try:
            low, high = [self.bounds] if isinstance(self.bounds, str) else self.bounds
        except (TypeError, ValueError):
            raise InputError(
                f"bounds is {self.bounds!r:.60}, but it must be (low, high)."
            ) from None
        try:
            low, high = rational(low, "The lower bound"), rational(high, "The upper bound")
        except InputError as error:
            raise InputError(f"{error} For outcomes without a bound, give variance=.") from None
        if low > high:
            raise InputError(f"bounds is ({low}, {high}), but low must not be more than high.")
        # A constant needs some room to be wrong in. Any other outcome then disagrees at once.
        return low, high + (low == high)

    def read_variance(self) -> Fraction | None:
        if self.variance is None:
            return None
        variance = rational(self.variance, "variance")
        if variance < 0:
            raise InputError(f"variance is {self.variance}, but it must be 0 or more.")
        return variance


@dataclass(frozen=True, kw_only=True)
class Effort:
    """How, where and for how long the trials run."""

    seed: Any = None
    max_trials: Any = None
    max_seconds: Any = None
    rng: str | None = None
    jit: bool = False
    workers: Any = None
    executor: Executor | None = None

    @property
    def unlimited(self) -> bool:
        return self.max_trials is None and self.max_seconds is None

    def __post_init__(self) -> None:
        limits = {
            "seed": (0, SEED_LIMIT - 1),
            "max_trials": (1, 10**18),
            "workers": (1, _MOST_WORKERS),
        }
        for name, (low, high) in limits.items():
            if (value := getattr(self, name)) is not None:
                object.__setattr__(self, name, whole(value, name, low, high))
        if self.max_seconds is not None:
            object.__setattr__(
                self, "max_seconds", float(positive(self.max_seconds, "max_seconds"))
            )
        if self.executor is not None and not isinstance(self.executor, Executor):
            raise InputError(
                f"executor is {self.executor!r:.60}, but it must be a concurrent.futures.Executor. "
                "For a Dask client, pass client.get_executor(pure=False)."
            )


def rational(value: Any, what: str) -> Fraction:
    """A number as a fraction. An irrational one is taken to 50 digits, far past any sampling."""
    number = exact_number(getattr(value, "formula", value), what)
    if is_sympy(number):
        refuse_symbols(number, what)
        number = Fraction(str(number.evalf(50)))
    if abs(number) > _FLOAT_RANGE:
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


def _rate(value: Any, what: str) -> float:
    number = rational(value, what)
    if not Fraction(1, _FLOAT_RANGE) <= number < 1:
        raise InputError(f"{what} is {value}, but an error rate must lie between 1e-300 and 1.")
    return float(number)
