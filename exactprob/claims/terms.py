"""What a check claims beyond its exact answer, read exactly and refused before any trial."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any

from exactprob.core.arguments import FLOAT_RANGE, positive, rational
from exactprob.core.fields.entry_order import EntryOrder
from exactprob.errors import InputError
from exactprob.stats.rule import Promise

ESTIMATE = "estimate"
"""As the variance, it asks for one from a pilot."""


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
    tol_factor: Fraction = Fraction(1)
    """What a suite multiplies each default tolerance by."""
    pilot_tol: Fraction | None = None
    """The default tolerance that a pilot suggests."""
    pilot_variances: tuple[Fraction, ...] = ()
    """Each entry's own, where a pilot has chosen the variance."""

    @property
    def is_mean(self) -> bool:
        return self.bounds is not None or self.variance is not None

    @property
    def is_default(self) -> bool:
        """Whether the tolerance is left to us."""
        return self.tol is None and self.rel_tol is None

    @property
    def estimates_variance(self) -> bool:
        return isinstance(self.variance, str) and self.variance == ESTIMATE

    @property
    def is_per_entry(self) -> bool:
        return _is_listed(self.variance) or _has_pairs(self.bounds)

    def for_each_entry(self, order: EntryOrder) -> list[Terms]:
        """Bounds may be one pair for all entries, or a pair for each; and likewise a variance."""
        size = math.prod(order.shape)
        bounds, variances = [self.bounds] * size, [self.variance] * size
        if _has_pairs(self.bounds):
            bounds = _in_order(self.bounds, order, "bounds")
        if _is_listed(self.variance):
            variances = _in_order(self.variance, order, "variance")
        return [replace(self, bounds=b, variance=v) for b, v in zip(bounds, variances, strict=True)]

    def with_share_of_alpha(self, claims: int) -> Terms:
        return self if claims == 1 else replace(self, alpha=_rate(self.alpha, "alpha") / claims)

    def with_confidence(self, confidence: Any) -> Terms:
        level = rational(confidence, "confidence")
        if not 0 < level < 1:
            raise InputError(
                f"confidence is {confidence}, but it must lie between 0 and 1, such as 0.99."
            )
        return replace(self, alpha=1 - level)

    def promise(
        self, default_tol: Fraction, size: Fraction | None = None, widest: Fraction | None = None
    ) -> Promise:
        """`size` is what `rel_tol` is a share of; a CDF has none. No factor passes `widest`."""
        factored = default_tol * self.tol_factor
        default_tol = factored if widest is None else min(factored, max(widest, default_tol))
        if self.rel_tol is None:
            tol = default_tol if self.tol is None else positive(self.tol, "tol")
        elif self.tol is not None:
            raise InputError("Both tol and rel_tol are given. Give one of them.")
        elif not size:
            what = "This claim has no one value" if size is None else "The exact value is 0"
            raise InputError(f"{what}, so rel_tol has nothing to be a share of. Give tol instead.")
        else:
            tol = positive(self.rel_tol, "rel_tol") * size
        if tol * FLOAT_RANGE < 1:
            raise InputError("The tolerance is 0, or too small for a float. Give a larger tol.")
        return Promise(tol, self.read_slack(), _rate(self.alpha, "alpha"), _rate(self.beta, "beta"))

    def default_within(self, width: Fraction) -> Fraction:
        """For a mean within bounds. Half their width is the most a standard deviation can be."""
        if variance := self.read_variance():
            return one_percent_of_root(variance)
        return min(self.pilot_tol or width, width / 200)

    def distance_promise(self) -> Promise:
        """For a whole distribution, whose gap is a difference of two chances."""
        if self.is_mean:
            raise InputError(
                "exact is a whole distribution, so bounds and variance do not apply. "
                "Leave them out, or give its mean as exact."
            )
        promise = self.promise(Fraction(1, 100), widest=Fraction(1, 4))
        if promise.gap > 1:
            raise InputError("No two laws are more than 1 apart. Make slack + tol 1 or less.")
        return promise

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
        return low, high

    def read_variance(self) -> Fraction | None:
        if self.variance is None:
            return None
        if self.estimates_variance:
            raise InputError(
                'variance="estimate" needs a pilot of fresh trials, which recorded outcomes cannot '
                "give. Give the variance, or bounds."
            )
        variance = rational(self.variance, "variance")
        if variance < 0:
            raise InputError(f"variance is {self.variance}, but it must be 0 or more.")
        return variance


def one_percent_of_root(variance: Fraction) -> Fraction:
    """The default tolerance. It is rounded down to three digits, so that it reads well."""
    if variance < 1e-300:
        return Fraction(0)
    root = math.sqrt(variance) / 100
    step = Fraction(10) ** (math.floor(math.log10(root)) - 2)
    return math.floor(Fraction(root) / step + Fraction(1, 10**9)) * step


def _is_listed(value: Any) -> bool:
    return isinstance(value, Mapping | list | tuple) or getattr(value, "ndim", 0) > 0


def _has_pairs(bounds: Any) -> bool:
    return isinstance(bounds, Mapping) or (_is_listed(bounds) and any(map(_is_listed, bounds)))


def _in_order(given: Any, order: EntryOrder, what: str) -> list[Any]:
    if isinstance(given, Mapping):
        if set(given) != set(order.keys or ()):
            raise InputError(f"{what} and exact are mappings with different keys. Use the same.")
        return [given[key] for key in order.keys or ()]
    items = list(given)
    for _ in order.shape[1:]:
        items = [item for row in items for item in (row if _is_listed(row) else [])]
    if len(items) != (size := math.prod(order.shape)):
        each = "(low, high) pair" if what == "bounds" else "number"
        raise InputError(
            f"{what} has {len(items)} entries, but exact has {size}. Give one {each} for all of "
            "them, or one for each."
        )
    return items


def _rate(value: Any, what: str) -> float:
    number = rational(value, what)
    if not Fraction(1, FLOAT_RANGE) <= number < 1:
        raise InputError(f"{what} is {value}, but an error rate must lie between 1e-300 and 1.")
    return float(number)
