"""Evidence that trials are not independent, from the order of their outcomes. It needs no law."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from exactprob.stats.proportions import log_against_a_fair_coin, log_beta_mixture

LEVEL = 1e-9
"""The chance, at most, that independent trials are called dependent."""
_CHOOSING = 16
"""So many trials choose the events that are watched in the rest."""
_FEW_CHANGES = 10
_HALFWAY = 10


class Strand(NamedTuple):
    """One part of each outcome, in the order of the trials."""

    values: Any
    is_numeric: bool
    """Otherwise they are codes, of which only equality means anything."""


class Dependence(NamedTuple):
    """The strongest evidence in some series."""

    evidence: float
    """Its log, less that of the number of tests."""
    is_sticky: bool
    """Whether neighbours are too alike, and not too unlike."""
    has_few_changes: bool = False

    @property
    def is_dependent(self) -> bool:
        return self.evidence >= -math.log(LEVEL / 2)

    def is_doubtful(self, has_strayed: bool) -> bool:
        """Whether more trials might show dependence, which is likelier once they have disagreed.

        A slow chain starts as a constant does.
        """
        is_suspect = self.evidence > 0 or self.has_few_changes
        return not self.is_dependent and (is_suspect if has_strayed else self.evidence > _HALFWAY)


def dependence_in(series: list[Strand], calls: list[int]) -> Dependence:
    """`calls` has the lengths of the stretches that may each have been sorted."""
    found = _strongest(series)
    if found.evidence > 0 and _is_sorted(series[0].values, calls):
        # Shuffled by coins that owe nothing to them, sorted trials are independent again.
        coins, starts = np.random.default_rng(0), np.cumsum([0, *calls[:-1]])
        order = np.concatenate(
            [x + coins.permutation(n) for x, n in zip(starts, calls, strict=True)]
        )
        found = _strongest([one._replace(values=one.values[order]) for one in series])
    changes = min(np.count_nonzero(one.values[1:] != one.values[:-1]) for one in series)
    return found._replace(has_few_changes=bool(changes < _FEW_CHANGES))


def _strongest(series: list[Strand]) -> Dependence:
    findings = [_in_threes(one.values, by_distance=False) for one in series]
    findings += [_in_threes(one.values, by_distance=True) for one in series if one.is_numeric]
    findings += [_in_steps(event) for one in series for event in _events(one)]
    best = max(findings)
    return best._replace(evidence=best.evidence - math.log(len(findings)))


def _in_threes(values: Any, by_distance: bool) -> Dependence:
    """The second of three trials is as likely as the third to equal the first, or to be nearer."""
    first, second, third = values[: len(values) // 3 * 3].reshape(-1, 3).T
    if by_distance:
        with np.errstate(all="ignore"):
            near, far = np.abs(second - first), np.abs(third - first)
    else:
        near, far = second != first, third != first
    heads, tails = int(np.count_nonzero(near < far)), int(np.count_nonzero(near > far))
    return Dependence(log_against_a_fair_coin(heads + tails, heads), heads > tails)


def _events(series: Strand) -> list[Any]:
    """Being the commonest of the first few outcomes, and being above their median."""
    first, rest = series.values[:_CHOOSING], series.values[_CHOOSING:]
    if len(rest) < 2:
        return []
    values, counts = np.unique(first, return_counts=True)
    events = [rest == values[counts.argmax()]]
    if series.is_numeric and len(values) > 2:
        events.append(rest > np.sort(first)[_CHOOSING // 2 - 1])
    return events


def _in_steps(event: Any) -> Dependence:
    """Whether the event's chance hangs on the last trial (Ramdas, Ruf, Larsson and Koolen).

    Three trials in a row tell little of a chain that seldom moves. This uses every step.
    """
    before, after = event[:-1], event[1:]
    n, hits = len(after), int(np.count_nonzero(after))
    held, stayed = int(np.count_nonzero(before)), int(np.count_nonzero(before & after))
    chain = log_beta_mixture(held, stayed) + log_beta_mixture(n - held, hits - stayed)
    best = sum(count * math.log(count / n) for count in (hits, n - hits) if count)
    return Dependence(chain - best, stayed * n > held * hits)


def _is_sorted(values: Any, calls: list[int]) -> bool:
    """Whether each stretch rises or falls, or else has its equal values together."""
    for stretch in np.split(values, np.cumsum(calls[:-1], dtype=int)):
        steps = np.sign(np.diff(stretch))
        if (steps > 0).any() and (steps < 0).any():
            runs = np.count_nonzero(steps) + 1
            if runs > max(len(stretch) / 4, 16) or runs > len(np.unique(stretch)):
                return False
    return True
