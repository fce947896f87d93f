"""How many trials a correct simulator needs, as far as the trials so far can tell.

A rule's own cost is for a simulator at the very edge of the slack or the limits. One that lies well
inside agrees far sooner, and early trials leave open which it is. No verdict rests on a forecast.
"""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from exactprob.claims.base import Allowed, Claim
from exactprob.results.record import Verdict
from exactprob.stats.rule import Bounds, Floats, last_refuted

_LIKELY = 1 / 3
"""Of an interval at the usual alpha, this much is a little over two standard errors."""


class Forecast(NamedTuple):
    """In trials that count."""

    fewest: float
    most: float


def forecast(claim: Claim) -> Forecast:
    tol, narrowing = float(claim.rule.promise.tol), claim.narrowing_ahead()
    tests: list[tuple[float, Floats]] = []  # Each one's cost at the edge, and what depth saves.
    for allowed in claim.allowed():
        rule, depths = allowed.rule, np.array(_depths(allowed))
        tests.append((rule.cost(), _saving(depths / tol, rule.fits_any_gap)))
        if narrowing:
            tests.append((narrowing.cost(), _saving(depths / float(narrowing.tol), True)))
    at_the_edge = max(1, *(cost for cost, _ in tests))
    inside = np.max([cost / saving for cost, saving in tests], axis=0)
    whole = max(claim.cost(), narrowing.cost() if narrowing else 0)
    return Forecast(*(inside * whole / at_the_edge).tolist())


def tolerance_for(claim: Claim, early: tuple[Any, ...], share: float) -> float | None:
    """The tolerance that needs this share of the trials. `early` is the rule's state by then."""
    tol = float(claim.promise.tol)
    _, low, high = claim.rule.bounds([early, claim.rule.state()], Verdict.INCONCLUSIVE)
    then, now = (high - low).max(axis=1)
    if not math.isfinite(then):
        return None
    # Widths fall as the root of the trials, or faster where loose bounds or a rare event rule.
    power = 1 / np.clip(math.log(max(then / now, 1) if now else 1) / -math.log(share), 0.5, 1)
    depth = min(float(np.mean(_depths(one))) for one in claim.allowed())

    def cost(t: Any) -> Any:
        return t**-power / _saving(depth / t, claim.rule.fits_any_gap)

    ends = np.array([tol]), np.array([(tol + 2 * depth) / share])
    return float(f"{last_refuted(lambda t: cost(t) > share * cost(tol), *ends)[0]:.1g}")


def _saving(depth: Any, fits_any_gap: bool) -> Any:
    """At a depth of so many tolerances. A bet that was made for the edge gains less from it."""
    return (1 + depth) ** 2 if fits_any_gap else 1 + 2 * depth


def _depths(allowed: Allowed) -> tuple[float, float]:
    """The most and the least by which the truth is likely to lie inside what is allowed."""
    rule, low, high = allowed
    if not rule.trials or np.all(low == high):
        return 0.0, 0.0
    seen = Bounds(*(x[-1] for x in rule.bounds([rule.state()], Verdict.INCONCLUSIVE)))
    with np.errstate(invalid="ignore"):
        least, most = (seen.estimate + _LIKELY * (end - seen.estimate) for end in seen[1:])
        least = np.where(seen.low == 0, 0, least)  # Noise alone makes a distance's estimate large.
        deepest = np.fmin(np.fmin(most - low, high - least), (high - low) / 2)
        shallowest = np.fmin(least - low, high - most)
    return float(np.fmax(deepest.min(), 0)), float(np.fmax(shallowest.min(), 0))
