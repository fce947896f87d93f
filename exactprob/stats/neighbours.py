"""A hint that trials are not independent: each resembles the one before it."""

from __future__ import annotations

import math
import zlib
from numbers import Real
from typing import Any

import numpy as np

from exactprob.core.tally import Outcomes

WATCHED = 2**14
"""So many of the first trials are looked at."""
_STANDARD_ERRORS = 6
_FEWEST = 10
_SHORT = 256
_SUSPICIOUS_ERRORS = 3
_REMEDY = (
    "The error rates hold only for independent trials. Take one outcome from each of many fresh "
    "runs, or test the kernel with assert_invariant."
)


def as_levels(outcomes: Outcomes) -> list[float]:
    """One number for each of the first outcomes. Equal outcomes get equal numbers."""
    if isinstance(outcomes, np.ndarray) and outcomes.dtype.kind in "biuf" and outcomes.size:
        return outcomes.reshape(len(outcomes), -1)[:WATCHED, 0].astype(float).tolist()
    return list(map(_level, outcomes[:WATCHED]))


def correlation_note(levels: list[float]) -> str | None:
    x = np.array(levels[:WATCHED])
    if len(x) < 2 * _FEWEST or (x[1:] >= x[:-1]).all() or (x[1:] <= x[:-1]).all():
        return None  # Sorted outcomes say nothing of the order in which they came.
    is_high = _is_high(x)
    correlation = _correlation(is_high)
    if correlation is None or abs(correlation) * math.sqrt(len(x)) < _STANDARD_ERRORS:
        return None
    # Two rare outcomes side by side would be many standard errors.
    if abs(correlation) * len(x) * is_high.var() < _FEWEST / 2:
        return None
    return (
        f"Neighbouring outcomes are correlated ({correlation:.2f} over the first {len(x):,}), as "
        f"in an MCMC trace. {_REMEDY}"
    )


def short_run_note(levels: list[float]) -> str | None:
    """A chain that moves slowly disagrees before it has shown that it is one."""
    x = np.array(levels)
    if not 2 * _FEWEST <= len(x) <= _SHORT:
        return None
    is_high = _is_high(x)
    if (correlation := _correlation(is_high)) is None:
        is_sticky = int(np.count_nonzero(np.diff(is_high))) <= _FEWEST / 2
    else:
        is_sticky = correlation * math.sqrt(len(x)) >= _SUSPICIOUS_ERRORS
    if not is_sticky:
        return None
    return (
        "Most outcomes resemble the one before. If a trial starts where the last one ended, as in "
        f"MCMC, they are correlated; {len(x)} trials are too few to tell. {_REMEDY}"
    )


def _is_high(x: np.ndarray) -> np.ndarray:
    """Splits the outcomes at their median, so no tail can pass for a pattern."""
    middle = np.sort(x)[len(x) // 2]
    return max(x > middle, x >= middle, key=np.var)


def _correlation(is_high: np.ndarray) -> float | None:
    """Of each outcome with the next. None where nearly all are alike."""
    if min(is_high.sum(), (~is_high).sum()) < _FEWEST:
        return None
    signs = is_high - is_high.mean()
    return float(signs[1:] @ signs[:-1]) / float(signs @ signs)


def _level(outcome: Any) -> float:
    while isinstance(outcome, tuple | list) and outcome:
        outcome = outcome[0]
    if isinstance(outcome, np.generic):
        outcome = outcome.item()
    if isinstance(outcome, int | float | Real) and abs(outcome) < 1e300:  # type: ignore[operator]
        return float(outcome)
    return zlib.crc32(ascii(outcome).encode())
