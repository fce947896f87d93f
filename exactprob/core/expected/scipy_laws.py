"""SciPy's distributions as expected answers."""

from __future__ import annotations

import math
import sys
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import partial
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


@dataclass(frozen=True, kw_only=True)
class ScipyLaw(ExpectedLaw):
    """A discrete SciPy distribution. SciPy rounds, so exact chances come from its formula."""

    formula: Callable[[int], Fraction] | None
    """The chance of a whole number within the support, where that is a fraction."""

    def table(self) -> LawTable:
        import numpy as np

        # Quantiles of a heavy tail can take SciPy for ever, so grow a window from the median.
        (low, high), middle, reach = self.value.support(), float(self.value.median()), 16
        while True:
            points = np.arange(max(low, middle - reach), min(high, middle + reach) + 1)
            chances = self.value.pmf(points)
            if chances.sum() >= 1 - TAIL or len(points) >= _MOST_LISTED:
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


def _read(frozen: Any, read: NumberReader) -> Expected:
    import numpy as np

    family = getattr(frozen, "dist", frozen)
    kinds = {kind.__name__ for kind in type(family).__mro__}
    if not hasattr(frozen, "support"):
        raise InputError("exact must be a distribution of one variable. Check one at a time.")
    text = _text(frozen, family)
    low, _ = frozen.support()
    if np.ndim(low) or np.isnan(low):
        raise InputError(f"{text} is not one valid distribution. Check its parameters.")
    if not kinds & {"rv_discrete", "DiscreteDistribution"}:
        return ExpectedCdf(value=frozen, text=text, cdf=frozen.cdf)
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
