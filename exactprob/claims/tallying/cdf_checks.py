"""Whether a function is a CDF, before any trial. Libraries' formulas can be as wrong as users'."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from exactprob.core.expected import ExpectedCdf
from exactprob.errors import InputError
from exactprob.stats.rule import Floats, Integers

_NEAR = np.sinh(np.linspace(-40, 40, 321))
_FAR = 10.0 ** np.arange(20, 301, 20)
_ROUNDING = 1e-7
_UNREACHED = 1e-3
_FEW_DRAWS = 32
WRITE_IT = "Write the CDF yourself, and give it as exactprob.claims.cdf(function)."


def require_a_cdf(function: Callable[[Any], Any], name: str, remedy: str) -> None:
    """It must rise from 0 to 1. It need not be defined where no outcome can be."""
    levels = _levels_at(function, np.concatenate([_NEAR, _FAR, -_FAR]))
    known = levels[~np.isnan(levels)]
    low, high = quantiles(function, np.array([0.01, 0.99]))
    share = np.linspace(0, 1, 201)
    for points in (_NEAR, np.sort(low * (1 - share) + high * share)):
        _require_rising(function, points, name, remedy)
    if not len(known) or known.min() > _UNREACHED or known.max() < 1 - _UNREACHED:
        span = f"runs from {known.min():.3g} to {known.max():.3g}" if len(known) else "is undefined"
        raise InputError(f"{name} {span}, where a CDF runs from 0 to 1. {remedy}")


def require_a_sound_law(law: ExpectedCdf) -> None:
    """SciPy's numerical integrals fail far out, so it is asked only where its own draws fall."""
    name = f"The library's CDF of {law.text}"
    if (draws := own_draws(law, _FEW_DRAWS)) is None:
        require_a_cdf(law.cdf, name, WRITE_IT)
    else:
        _require_rising(law.cdf, np.sort(draws), name, WRITE_IT)


def own_draws(law: ExpectedCdf, size: int) -> Floats | None:
    """From the library's own sampler, if it has one that works. They are no part of a verdict."""
    if law.sampler is None:
        return None
    try:
        with np.errstate(all="ignore"):
            draws = np.asarray(law.sampler(size, np.random.default_rng(0)), dtype=float)
    except (ArithmeticError, RuntimeError, TypeError, ValueError):
        return None
    # A few may overflow, and a sample that can be judged has none of those.
    is_finite = np.isfinite(draws)
    return draws[is_finite] if is_finite.mean() > 0.5 else None


def _require_rising(function: Callable[[Any], Any], points: Floats, name: str, remedy: str) -> None:
    levels = _levels_at(function, points)
    is_valid = (levels >= -_ROUNDING) & (levels <= 1 + _ROUNDING)
    with np.errstate(invalid="ignore"):
        falls = np.flatnonzero(is_valid[1:] & is_valid[:-1] & (np.diff(levels) < -_ROUNDING))
    if len(falls):
        a, b = points[falls[0] : falls[0] + 2]
        raise InputError(f"{name} falls between {a:.3g} and {b:.3g}, so it is no CDF. {remedy}")


def _levels_at(function: Callable[[Any], Any], points: Floats) -> Floats:
    try:
        with np.errstate(all="ignore"):
            levels = np.asarray(function(points.copy()), dtype=float)
        if levels.shape != points.shape:
            raise ValueError("it does not give one number for each")
    except (TypeError, ValueError) as error:
        raise InputError(
            f"The CDF must take an array of numbers, but {error}. Write it with NumPy, or wrap it "
            "in numpy.vectorize."
        ) from error
    return levels


def quantiles(function: Callable[[Floats], Floats], levels: Floats) -> Floats:
    """For each level, the least float at which the CDF reaches it. It bisects their ranks."""
    largest = np.array(1e308).view(np.int64)
    below, reached = np.full(len(levels), -largest), np.full(len(levels), largest)

    def floats(ranks: Integers) -> Floats:
        return np.sign(ranks) * np.abs(ranks).view(np.float64)

    with np.errstate(all="ignore"):
        for _ in range(64):
            middle = (below >> 1) + (reached >> 1) + (below & reached & 1)
            found = np.asarray(function(floats(middle)), dtype=float)
            # A formula may overflow far out, where the CDF is as good as 0 or 1.
            is_reached = np.where(np.isnan(found), middle > 0, found >= levels)
            below, reached = (
                np.where(is_reached, below, middle),
                np.where(is_reached, middle, reached),
            )
    return floats(reached)
