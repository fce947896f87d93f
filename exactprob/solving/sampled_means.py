"""The mean of observed outcomes, with an interval under an assumption that it names."""

from __future__ import annotations

import math
from collections import Counter
from dataclasses import replace
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from exactprob.claims.estimating import Estimation
from exactprob.claims.terms import Terms
from exactprob.core.expected import Expected
from exactprob.errors import InputError
from exactprob.solving.distributions import Distribution, ObservedCounts
from exactprob.solving.quantities import NO_INTERVAL, Quantity
from exactprob.wording import BOUNDS

TRUTH_VALUES = "Every outcome is True or False, as all that were seen are."
_ZERO_OR_ONE = "Every outcome is 0 or 1, as all that were seen are."
_NOTHING = Expected(value=None, text="an estimate")
_FINEST = 2000
"""The rule's bets suit an interval as narrow as the outcomes' scale over this."""
_ONE_TRIALS_SHARE, _FEW = 0.1, 20
"""One trial may make up this share of the variance, and as much as a few usual ones do."""


class SampledMean(NamedTuple):
    mean: Quantity
    assumptions: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()


def sampled_mean(
    observed: ObservedCounts,
    pilot: Counter[Any],
    known: Distribution | None,
    bounds: tuple[Fraction, Fraction] | None,
    name: str,
) -> SampledMean:
    """Where there are no bounds, a variance is assumed. Other trials, in `pilot`, choose it.

    `known` is the part of the law that is proved. Nothing is assumed that it refutes.
    """
    bare = SampledMean(Quantity("estimated", observed.moments()[0], NO_INTERVAL))
    if observed.alpha is None or (bounds is not None and bounds[0] == bounds[1]):
        return bare
    outcomes = observed.weights.keys() | (known.weights if known else ())
    if outcomes <= {0, 1} and (observed.is_of_truths or (bounds is None and len(outcomes) == 2)):
        assumed = TRUTH_VALUES if observed.is_of_truths else _ZERO_OR_ONE
        return SampledMean(observed.chance(True), (assumed,))
    if bounds is not None:
        terms = Terms(bounds=bounds, tol=(bounds[1] - bounds[0]) / _FINEST, alpha=observed.alpha)
        return _by_the_rule(observed, _NOTHING, terms, name) or bare
    if (chosen := _assumed_variance(pilot, Terms(alpha=observed.alpha))) is None:
        why = "the first trials were too few, or too alike, to suggest a variance"
    elif _is_settled(observed, known, chosen[1].variance) and (
        found := _by_the_rule(observed, *chosen, name)
    ):
        return found
    else:
        why = "rare outcomes are so large that the variance did not settle. It may be infinite"
    note = f"The mean has no interval, since {why}. If the outcomes have limits, give {BOUNDS}."
    return bare._replace(notes=(note,))


def _assumed_variance(pilot: Counter[Any], terms: Terms) -> tuple[Expected, Terms] | None:
    if not ObservedCounts(pilot, None).fits_floats:
        return None
    try:
        source, terms = Estimation.after_pilot(_NOTHING, terms, [list(pilot.elements())])
    except InputError:
        return None
    return source, replace(terms, tol=Fraction(float(terms.variance) ** 0.5) / _FINEST)


def _is_settled(observed: ObservedCounts, known: Distribution | None, assumed: Fraction) -> bool:
    if known is not None and known.weights:
        least = known.moments()[1] * (1 - known.unexplored) if known.fits_floats else math.inf
        if least > assumed:
            return False
    mean, variance = observed.moments()
    farthest = max(mean - min(observed.weights), max(observed.weights) - mean)
    most = (_ONE_TRIALS_SHARE * observed.total + _FEW) * variance
    return variance <= assumed and farthest**2 <= most


def _by_the_rule(
    observed: ObservedCounts, source: Expected, terms: Terms, name: str
) -> SampledMean | None:
    """None if the trials refute the variance."""
    claim = Estimation(source, terms, False)
    counts = np.fromiter(observed.weights.values(), np.int64)
    claim.add(
        claim.tally(list(observed.weights), lambda _, x: f"{name} returned {x!r:.80}", counts)
    )
    claim.rule.look()
    if claim.violated_assumption():
        return None
    value, low, high = claim.figures()
    return SampledMean(Quantity("estimated", value, (low, high)), tuple(claim.assumptions))
