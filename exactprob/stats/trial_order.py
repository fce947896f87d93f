"""Keeps some of what each measure gave, in the order of the trials, to look for dependence."""

from __future__ import annotations

import itertools
import operator
from collections.abc import Mapping, Sequence, Set
from contextlib import suppress
from numbers import Real
from typing import Any

import numpy as np

from exactprob.core.measure import Measure
from exactprob.core.outcomes import read_outcome
from exactprob.core.tally import Outcomes
from exactprob.errors import InputError
from exactprob.stats.dependence import Dependence, Strand, dependence_in

_WHOLE = 2**16
"""All of so many trials are kept, and about as many again of all the later ones."""
_PARTS = 8
_GOLDEN = (5**0.5 - 1) / 2
"""Its multiples spread evenly between 0 and 1, as a fair choice of blocks needs."""

Excerpt = list[Outcomes]
"""Consecutive outcomes of one call or block, for each measure."""


def excerpt(columns: Sequence[Outcomes], start: int) -> Excerpt:
    """Of trials that follow `start` others. They are kept whole or not at all, in case they
    are sorted, and ever more seldom."""
    return [_kept(column, start) if len(column) else [] for column in columns]


def _kept(column: Outcomes, start: int) -> Outcomes:
    # A long outcome takes as much room as several short ones.
    is_long = isinstance(column, list) and isinstance(column[0], Sequence | Mapping | Set)
    whole = _WHOLE * _PARTS / max(len(column[0]) if is_long else 0, _PARTS)
    if start * _GOLDEN % 1 * start**2 > whole**2:
        return []
    if isinstance(column, np.ndarray) and column.dtype.kind in "biuf":
        return np.array(column.reshape(len(column), -1)[:_WHOLE, :_PARTS])
    return column[:_WHOLE].tolist() if isinstance(column, np.ndarray) else list(column[:_WHOLE])


class TrialOrder:
    """The excerpts of one stream."""

    def __init__(self, measures: Sequence[Measure]) -> None:
        self.measures = list(measures)
        self._kept: list[list[Outcomes]] = [[] for _ in measures]

    def add(self, excerpts: Sequence[Excerpt]) -> None:
        for columns in excerpts:
            for kept, column in zip(self._kept, columns, strict=True):
                kept += [column] if len(column) else []

    def finding(self, measure: Measure, *, is_one_call: bool, most: int = 4 * _WHOLE) -> Dependence:
        """Each call may have come sorted. It looks at about `most` outcomes."""
        kept = self._kept[self.measures.index(measure)]
        totals = itertools.accumulate(map(len, kept), initial=0)
        kept = [column for column, before in zip(kept, totals, strict=False) if before < most]
        if all(isinstance(column, np.ndarray) for column in kept) and kept:
            width = min(column.shape[1] for column in kept)
            table = np.concatenate([column[:, :width].T for column in kept], axis=1)
            is_numeric = table.dtype != bool
            series = [
                Strand(row, is_numeric) for row in table.astype(float if is_numeric else np.int8)
            ]
        else:
            series = _series_in([x for column in kept for x in column]) if kept else []
        if not series:
            return Dependence(0.0, is_sticky=False)
        calls = list(map(len, kept))
        return dependence_in(series, [sum(calls)] if is_one_call else calls)


def dependence_note(finding: Dependence, whose: str) -> str:
    how = "more alike than chance allows, as in an MCMC trace"
    return (
        f"{whose} are not independent: neighbouring outcomes are correlated, and "
        f"{how if finding.is_sticky else 'less alike than chance allows'}. The error rates hold "
        "only for independent trials. Start each trial afresh, or test a kernel with "
        "assert_invariant."
    )


def _series_in(outcomes: list[Any], room: int = _PARTS) -> list[Strand]:
    first = outcomes[0]
    with suppress(Exception):  # They differ in form, so they are taken as labels.
        if isinstance(first, Real | np.bool_):
            return [Strand(np.array(outcomes, dtype=float), is_numeric=True)]
        if isinstance(first, Mapping | tuple | list | np.ndarray) and len(first):
            keys = first if isinstance(first, Mapping) else range(len(first))
            series: list[Strand] = []
            for key in keys:
                if len(series) < room:
                    part = list(map(operator.itemgetter(key), outcomes))
                    series += _series_in(part, room - len(series))
            return series
    codes: dict[Any, int] = {}
    with suppress(TypeError, InputError):  # It is a part that no claim reads.
        labels = outcomes if type(first) is str else map(read_outcome, outcomes)
        return [Strand(np.array([codes.setdefault(x, len(codes)) for x in labels]), False)]
    return []
