"""SciPy's distributions as expected answers."""

from __future__ import annotations

import math
import sys
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import partial
from statistics import NormalDist
from typing import Any

from exactprob.core.expected.forms import (
    TAIL,
    Expected,
    ExpectedCdf,
    ExpectedLaw,
    LawTable,
    NumberReader,
    infinite_table,
    with_neighbours,
)
from exactprob.core.expected.listed_laws import from_mapping
from exactprob.core.expected.rational_laws import LARGEST, RATIONAL_LAWS
from exactprob.core.float_reading import ROUNDING, read_probability
from exactprob.core.numerals import Exact
from exactprob.core.outcomes import number_in
from exactprob.errors import InputError

_MOST_LISTED = 2**20
_WIDE = 2**15
"""With most of its mass further than this from its mean, a law needs about 1e9 trials."""


@dataclass(frozen=True, kw_only=True)
class ScipyLaw(ExpectedLaw):
    """A discrete SciPy distribution. SciPy rounds, so exact chances come from its formula."""

    formula: Callable[[int], Fraction] | None
    """The chance of a whole number within the support, where that is a fraction."""

    @property
    def is_finite(self) -> bool:
        low, high = self.value.support()
        return high - low < _MOST_LISTED

    def as_cdf(self) -> ExpectedCdf | None:
        frozen = self.value
        spread = frozen.std() if hasattr(frozen, "std") else frozen.standard_deviation()
        if not _WIDE < spread < math.inf:
            return None
        middle = float(frozen.mean())
        if frozen.cdf(round(middle) + _WIDE) - frozen.cdf(round(middle) - _WIDE) > 0.5:
            return None
        low, high = map(float, frozen.support())
        note = (
            f"{self.text} has too many likely outcomes to check each, so it was checked by its "
            "CDF. That cannot see a fault in the last digits, such as only even numbers."
        )
        return ExpectedCdf(
            value=frozen,
            text=self.text,
            assumptions=self.assumptions,
            cdf=frozen.cdf,
            support=(low, high),
            is_whole=not math.isfinite(low) or low.is_integer(),
            notes=(note,),
        )

    def table(self) -> LawTable:
        import numpy as np

        # Quantiles of a heavy tail can take SciPy for ever, so grow a window from the median.
        (low, high), middle, reach = self.value.support(), float(self.value.median()), 16
        while True:
            points = np.arange(max(low, middle - reach), min(high, middle + reach) + 1)
            chances = self.value.pmf(points)
            is_whole = len(points) > high - low or not self.is_finite
            if (is_whole and chances.sum() >= 1 - TAIL) or len(points) >= _MOST_LISTED:
                break
            reach *= 2
        keys = [int(x) if x.is_integer() else x for x in points.astype(float).tolist()]
        return infinite_table({x: p for x, p in zip(keys, chances.tolist(), strict=True) if p > 0})

    def unlisted_chance(self, outcome: Any) -> float:
        number = number_in(outcome)
        if number is None or abs(number) > 1e300:
            return 0.0
        log = float(self.value.logpmf(float(number)))
        return max(math.exp(log), 1e-300) if log > -math.inf else 0.0

    def exactly(self, outcomes: Iterable[Any]) -> Mapping[Any, Exact]:
        low, high = map(_scalar, self.value.support())
        chances = {
            x: self._chance(x, is_far=math.isinf(high) and x - low > LARGEST)
            for x in with_neighbours(outcomes)
            if low <= x <= high
        }
        return {outcome: p for outcome, p in chances.items() if p}

    def _chance(self, outcome: Any, is_far: bool) -> Fraction:
        if self.formula is not None and not is_far:
            return self.formula(outcome) if type(outcome) is int else Fraction(0)
        if not self.unlisted_chance(outcome):
            return Fraction(0)
        rounded = max(float(self.value.pmf(float(outcome))), 1e-300)
        return read_probability(rounded) or Fraction(rounded)


def from_scipy(frozen: Any, read: NumberReader) -> Expected:
    try:
        return _read(frozen, read)
    except TypeError as error:
        raise InputError(
            f"Cannot use this distribution as exact: {error}. Give it all of its parameters, "
            "as in scipy.stats.binom(10, 0.5)."
        ) from None


def from_normal_dist(given: NormalDist) -> ExpectedCdf:
    from scipy import stats

    if not given.stdev > 0:
        raise InputError(
            f"{given} has no spread. Give a law of one outcome, as {{{given.mean}: 1}}."
        )
    return replace(continuous(stats.norm(given.mean, given.stdev), str(given)), value=given)


def continuous(frozen: Any, text: str) -> ExpectedCdf:
    """A CDF with a density can be too steep for floats only at an end or a pole of its support."""
    import numpy as np

    low, high = map(float, frozen.support())
    names = [*(getattr(getattr(frozen, "dist", None), "shapes", None) or "").split(), "loc"]
    given = dict(zip(names, getattr(frozen, "args", ()), strict=False))
    shift = float((given | getattr(frozen, "kwds", {})).get("loc", 0))
    resolution = max(4 * math.ulp(shift), 1e-300)
    # SciPy's newer classes do not show their shift, and a mixture has several.
    suspects = np.array([x for x in (low, high, shift) if math.isfinite(x)])
    step = np.maximum(4 * np.spacing(np.abs(suspects)), resolution)
    with np.errstate(all="ignore"):
        jumps = frozen.cdf(suspects + step) - frozen.cdf(suspects - step)
    return ExpectedCdf(
        value=frozen,
        text=text,
        cdf=frozen.cdf,
        is_smooth=hasattr(frozen, "dist") and bool((jumps < 1e-13).all()),
        resolution=resolution,
        support=(low, high),
    )


def _read(frozen: Any, read: NumberReader) -> Expected:
    import numpy as np

    family = getattr(frozen, "dist", frozen)
    kinds = {kind.__name__ for kind in type(family).__mro__}
    if not hasattr(frozen, "support"):
        raise InputError(
            "exact must be a distribution of one variable, a multivariate normal or a Dirichlet. "
            "Check one variable at a time, with of=."
        )
    text = _text(frozen, family)
    low, _ = frozen.support()
    if np.ndim(low) or np.isnan(low):
        raise InputError(f"{text} is not one valid distribution. Check its parameters.")
    if not kinds & {"rv_discrete", "DiscreteDistribution"}:
        return continuous(frozen, text)
    if hasattr(family, "xk"):
        points = family.xk + (low - family.xk.min())
        listed = from_mapping(dict(zip(points.tolist(), family.pk.tolist(), strict=True)), read)
        return replace(listed, value=frozen)
    formula = _formula(frozen, family, read)
    rounding = Fraction(0) if formula else ROUNDING
    return ScipyLaw(value=frozen, text=text, rounding=rounding, formula=formula)


def _formula(frozen: Any, family: Any, read: NumberReader) -> Callable[[int], Fraction] | None:
    """None unless this is one of SciPy's own families, with fractions for its chances."""
    stats, name = sys.modules.get("scipy.stats"), getattr(family, "name", "")
    if type(frozen) is getattr(stats, "Binomial", None):
        name, given = "binom", {"n": frozen.n, "p": frozen.p}
    elif name in RATIONAL_LAWS and type(family) is type(getattr(stats, name, None)):
        names = [*frozen.dist.shapes.split(", "), "loc"]
        given = dict(zip(names, frozen.args, strict=False)) | frozen.kwds
    else:
        return None
    values = {key: read(_scalar(value), key) for key, value in given.items()}
    shift = values.pop("loc", Fraction(0))
    chance = RATIONAL_LAWS[name](**values)
    if chance is None or shift.denominator != 1:
        return None
    return partial(_shifted, chance, int(shift))


def _scalar(value: Any) -> Any:
    return value.item() if hasattr(value, "item") else value


def _shifted(chance: Callable[[int], Fraction], shift: int, outcome: int) -> Fraction:
    return chance(outcome - shift)


def _text(frozen: Any, family: Any) -> str:
    if not hasattr(family, "name"):
        return " ".join(str(frozen).split())
    given = [str(value) for value in getattr(frozen, "args", ())]
    given += [f"{name}={value}" for name, value in getattr(frozen, "kwds", {}).items()]
    return f"{family.name}({', '.join(given)})"
