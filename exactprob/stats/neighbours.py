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


def as_levels(outcomes: Outcomes) -> list[float]:
    """One number for each of the first outcomes. Equal outcomes get equal numbers."""
    if isinstance(outcomes, np.ndarray) and outcomes.dtype.kind in "biuf" and outcomes.size:
        return outcomes.reshape(len(outcomes), -1)[:WATCHED, 0].astype(float).tolist()
    return list(map(_level, outcomes[:WATCHED]))


def correlation_note(levels: list[float]) -> str | None:
    """It splits the outcomes at their median, so no tail can pass for a pattern."""
    x = np.array(levels[:WATCHED])
    if len(x) < 2 * _FEWEST or (x[1:] >= x[:-1]).all() or (x[1:] <= x[:-1]).all():
        return None  # Sorted outcomes say nothing of the order in which they came.
    middle = np.sort(x)[len(x) // 2]
    is_high = max(x > middle, x >= middle, key=np.var)
    # Two rare outcomes side by side would be many standard errors.
    if min(is_high.sum(), (~is_high).sum()) < _FEWEST:
        return None
    signs = is_high - is_high.mean()
    together = float(signs[1:] @ signs[:-1])
    correlation = together / float(signs @ signs)
    if abs(together) < _FEWEST / 2 or abs(correlation) * math.sqrt(len(x)) < _STANDARD_ERRORS:
        return None
    return (
        f"Neighbouring outcomes are correlated ({correlation:.2f} over the first {len(x):,}), as "
        "in an MCMC trace. The error rates hold only for independent trials. Take one outcome "
        "from each of many fresh runs, or test the kernel with assert_invariant."
    )


def _level(outcome: Any) -> float:
    while isinstance(outcome, tuple | list) and outcome:
        outcome = outcome[0]
    if isinstance(outcome, int | float | Real) and abs(outcome) < 1e300:  # type: ignore[operator]
        return float(outcome)
    return zlib.crc32(ascii(outcome).encode())
