"""SciPy's distributions as expected answers."""

from __future__ import annotations

import math
import sys
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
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
from exactprob.core.expected.scipy_sizes import OTHER_WAYS, require_a_usable_size
from exactprob.core.float_reading import ROUNDING, read_probability
from exactprob.core.numerals import Exact
from exactprob.core.outcomes import number_in
from exactprob.errors import InputError

_MOST_LISTED = 2**20
_LEAST_LISTED = 0.5
_WIDE = 2**15
"""With most of its mass further than this from its mean, a law needs about 1e9 trials."""
_WIDE_FOR_FLOATS = 2**12
"""From about here, SciPy's chances of single outcomes are too rounded to be tested."""
_PMF_ERROR = 1e-6


@dataclass(frozen=True, kw_only=True)
class ScipyLaw(ExpectedLaw):
    """A discrete SciPy distribution. SciPy rounds, so exact chances come from its formula."""

    formula: Callable[[int], Fraction] | None
    """The chance of a whole number within the support, where that is a fraction."""
    whole: Any
    """The distribution without `shift`. SciPy would lose outcomes in taking it off again."""
    shift: float = 0
    """A `loc` that is no whole number."""

    @property
    def is_finite(self) -> bool:
        low, high = self.value.support()
        return high - low < _MOST_LISTED

    def as_cdf(self) -> ExpectedCdf | None:
        import numpy as np

        frozen = self.value
        wide = _WIDE if self.formula else _WIDE_FOR_FLOATS
        low, high = map(float, frozen.support())
        with np.errstate(all="ignore"):
            spread = frozen.std() if hasattr(frozen, "std") else frozen.standard_deviation()
            middle = float(frozen.mean())
        # SciPy's variance of a wide range overflows, to any value.
        if not (wide < spread < math.inf or 2**31 < high - low < math.inf):
            return None
        cdf = self._summed_cdf() if _is_summed(frozen) else frozen.cdf
        if cdf is None or cdf(np.rint(middle) + wide) - cdf(np.rint(middle) - wide) > 0.5:
            return None
        note = (
            f"{self.text} has too many likely outcomes to check each, so it was checked by its "
            "CDF, its repeats and its last digits."
        )
        return ExpectedCdf(
            value=frozen,
            text=self.text,
            assumptions=self.assumptions,
            cdf=cdf,
            sampler=partial(_draw, frozen),
            support=(low, high),
            is_whole=not self.shift,
            notes=(note,),
        )

    def _summed_cdf(self) -> Callable[[Any], Any] | None:
        """From one pass over the outcomes. None if they are too many to list."""
        if not self.is_finite:
            return None
        points, chances = self._window()
        levels = chances.cumsum()
        return partial(_stepped, points + self.shift, levels / levels[-1])

    def _window(self) -> tuple[Any, Any]:
        """Quantiles of a heavy tail can take SciPy for ever, so it grows from one point."""
        import numpy as np

        (low, high), middle, reach = self.whole.support(), math.nan, 16
        with suppress(RuntimeError):
            middle = float(low if _is_summed(self.whole) else self.whole.median())
        if not abs(middle) < 2**53:
            raise InputError(f"SciPy cannot list the outcomes of {self.text}. {OTHER_WAYS}")
        while True:
            points = np.arange(max(low, middle - reach), min(high, middle + reach) + 1)
            chances = self.whole.pmf(points)
            is_enough = not self.is_finite and chances.sum() >= 1 - TAIL
            if is_enough or len(points) > high - low or len(points) >= _MOST_LISTED:
                break
            reach *= 2
        if len(points) > high - low and not chances.sum() >= 1 - TAIL:
            raise InputError(
                f"SciPy's chances for {self.text} add up to {chances.sum():.9g}, not 1. Give the "
                "law as a mapping."
            )
        if _is_summed(self.whole) and not chances.sum() >= _LEAST_LISTED:
            raise InputError(
                f"{self.text} is too widely spread: its first {_MOST_LISTED:,} outcomes must have "
                f"half of the chance, and they have {chances.sum():.2g}. {OTHER_WAYS}"
            )
        return points, chances

    def table(self) -> LawTable:
        points, chances = self._window()
        if 1 < (total := chances.sum()) < 1 + _PMF_ERROR:
            chances = chances / total
        keys = [int(x) + self.shift for x in points.tolist()]
        return infinite_table({x: p for x, p in zip(keys, chances.tolist(), strict=True) if p > 0})

    def unlisted_chance(self, outcome: Any) -> float:
        number = number_in(outcome)
        if number is None or abs(number) > 1e300:
            return 0.0
        if self.shift and number.denominator == 1:
            raise InputError(
                f"An outcome is the whole number {number}, which {self.text} never gives. SciPy's "
                "rvs drops the fraction of loc: draw without loc, and add it afterwards."
            )
        if self.shift and round(float(number) - self.shift) + self.shift != float(number):
            return 0.0
        log = float(self.whole.logpmf(self._unshifted(number)))
        return max(math.exp(log), 1e-300) if log > -math.inf else 0.0

    def exactly(self, outcomes: Iterable[Any]) -> Mapping[Any, Exact]:
        low, high = map(_scalar, self.whole.support())
        chances = {
            x: self._chance(x, is_far=math.isinf(high) and x - low > LARGEST)
            for x in with_neighbours(outcomes)
            if low <= self._unshifted(x) <= high and not (self.shift and type(x) is int)
        }
        return {outcome: p for outcome, p in chances.items() if p}

    def _unshifted(self, number: Any) -> float:
        return float(round(float(number) - self.shift) if self.shift else number)

    def _chance(self, outcome: Any, is_far: bool) -> Fraction:
        if self.formula is not None and not is_far:
            return self.formula(outcome) if type(outcome) is int else Fraction(0)
        if not self.unlisted_chance(outcome):
            return Fraction(0)
        rounded = max(float(self.whole.pmf(self._unshifted(outcome))), 1e-300)
        return read_probability(rounded) or Fraction(rounded)


def _is_summed(frozen: Any) -> bool:
    """Whether SciPy finds its CDF by adding up all the chances below, in one array each time."""
    from scipy import stats

    family = getattr(frozen, "dist", frozen)
    is_generic = getattr(type(family), "_cdf", None) is stats.rv_discrete._cdf
    return is_generic and math.isfinite(frozen.support()[0])


def _stepped(points: Any, levels: Any, x: Any) -> Any:
    below = points.searchsorted(x, side="right")
    return levels[below - 1] * (below > 0)


def from_scipy(frozen: Any, read: NumberReader) -> Expected:
    try:
        return _read(frozen, read)
    except TypeError as error:
        raise InputError(
            f"Cannot use this distribution as exact: {error}. Give it all of its parameters, "
            "as in scipy.stats.binom(10, 0.5)."
        ) from None
    except ArithmeticError as error:
        raise InputError(f"SciPy fails on this distribution: {error}. {OTHER_WAYS}") from None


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
    shift = float(_parameters(frozen).get("loc", 0))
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
        sampler=partial(_draw, frozen),
        is_smooth=hasattr(frozen, "dist") and bool((jumps < 1e-13).all()),
        resolution=resolution,
        support=(low, high),
    )


def _on_a_circle(frozen: Any, text: str) -> ExpectedCdf:
    """SciPy's CDF of a von Mises law counts whole turns, and its `rvs` wraps at ±π."""
    from scipy import stats

    given = _parameters(frozen)
    if given.get("scale", 1) > 1:
        raise InputError(f"{text} is wider than a circle. Leave out scale, or use vonmises_line.")
    return replace(
        continuous(stats.vonmises_line(**given), text),
        value=frozen,
        sampler=partial(_draw, frozen),
        central_angle=float(given.get("loc", 0)),
        notes=("The outcomes are read as angles, so whole turns of 2π do not count.",),
    )


def _draw(frozen: Any, size: int, generator: Any) -> Any:
    if hasattr(frozen, "rvs"):
        return frozen.rvs(size=size, random_state=generator)
    return frozen.sample(size, rng=generator)


def _parameters(frozen: Any) -> dict[str, Any]:
    shapes = getattr(getattr(frozen, "dist", None), "shapes", None) or ""
    names = [*shapes.replace(",", " ").split(), "loc", "scale"]
    return dict(zip(names, getattr(frozen, "args", ()), strict=False)) | getattr(frozen, "kwds", {})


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
    require_a_usable_size(family, _parameters(frozen), text)
    low, _ = frozen.support()
    if np.ndim(low) or np.isnan(low):
        raise InputError(f"{text} is not one valid distribution. Check its parameters.")
    if getattr(family, "name", None) == "vonmises":
        return _on_a_circle(frozen, text)
    if not kinds & {"rv_discrete", "DiscreteDistribution"}:
        return continuous(frozen, text)
    if hasattr(family, "xk"):
        points = family.xk + (low - family.xk.min())
        listed = from_mapping(dict(zip(points.tolist(), family.pk.tolist(), strict=True)), read)
        return replace(listed, value=frozen)
    formula = _formula(frozen, family, read)
    rounding = Fraction(0) if formula else ROUNDING
    law = ScipyLaw(value=frozen, text=text, rounding=rounding, formula=formula, whole=frozen)
    given = _parameters(frozen)
    if (shift := float(given.pop("loc", 0))).is_integer():
        return law
    return replace(law, whole=family(**given), shift=shift)


def _formula(frozen: Any, family: Any, read: NumberReader) -> Callable[[int], Fraction] | None:
    """None unless this is one of SciPy's own families, with fractions for its chances."""
    stats, name = sys.modules.get("scipy.stats"), getattr(family, "name", "")
    if type(frozen) is getattr(stats, "Binomial", None):
        name, given = "binom", {"n": frozen.n, "p": frozen.p}
    elif name in RATIONAL_LAWS and type(family) is type(getattr(stats, name, None)):
        given = _parameters(frozen)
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
