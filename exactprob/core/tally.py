"""How outcomes are handed over to be counted, wherever they come from."""

import operator
from collections.abc import Callable, Sequence
from itertools import compress, count, islice, repeat
from typing import Any, NamedTuple, Protocol

from exactprob.core.measure import LEFT_OUT, Measure, Readings, ReadOutcomes, distinct, reader_for
from exactprob.core.outcomes import read_outcome

Outcomes = Any
"""A list of outcomes, or an array whose first axis runs over trials."""
Locate = Callable[[int, Any], str]
"""Says where an outcome came from, given its index and value: "f returned 3 in trial 17"."""


class Tally(Protocol):
    """Checks outcomes, and reduces them to a sufficient statistic: a summary of sums or counts.

    It runs in the workers, so it holds no state. An outcome that does not fit is an error: nothing
    is clipped or dropped.
    """

    def __call__(self, outcomes: Outcomes, locate: Locate, counts: Any = None) -> Any:
        """`counts`, where given, is an array of how often each outcome occurred."""

    def merge(self, first: Any, second: Any) -> Any: ...


class Measured(NamedTuple):
    """One claim's share of some trials."""

    kept: int
    summary: Any
    """None if no trial was kept."""


class JointTally:
    """Several tallies, each of one measure of the same outcomes. Its summary is a tuple."""

    def __init__(self, tallies: Sequence[Tally], measures: Sequence[Measure]) -> None:
        self._tallies = tallies
        self.measures = distinct(measures)
        self._columns = [self.measures.index(measure) for measure in measures]
        self.reader = reader_for(measures)
        """Whoever has the outcomes one at a time passes each through this, where there is one."""

    def __call__(
        self,
        outcomes: Outcomes,
        locate: Locate,
        counts: Any = None,
        show: Callable[[list[Outcomes]], None] | None = None,
    ) -> tuple[Measured, ...]:
        """`show` is given what each of `measures` kept, once the tallies have accepted it."""
        is_read = isinstance(outcomes, ReadOutcomes)
        if is_read and len(self.measures) == 1:
            columns = [outcomes]
        elif is_read or type(outcomes[0]) is Readings:
            columns = list(map(list, zip(*outcomes, strict=True)))
        else:
            columns = [measure.of_rows(outcomes) for measure in self.measures]
        kept = [
            _kept(column, locate, counts) if measure.is_conditional else (column, locate, counts)
            for measure, column in zip(self.measures, columns, strict=True)
        ]
        pairs = zip(self._tallies, self._columns, strict=True)
        summary = tuple(_measured(tally, *kept[column]) for tally, column in pairs)
        if show is not None:
            show([column for column, *_ in kept])
        return summary

    def merge(
        self, first: tuple[Measured, ...], second: tuple[Measured, ...]
    ) -> tuple[Measured, ...]:
        return tuple(
            Measured(a.kept + b.kept, merged(tally, a.summary, b.summary))
            for tally, a, b in zip(self._tallies, first, second, strict=True)
        )


class KeepingTally:
    """Keeps the outcomes themselves, for a pilot."""

    def __init__(self, guard: Tally | None) -> None:
        """`guard` refuses outcomes that do not fit, which must not be lost with the pilot."""
        self._guard = guard

    def __call__(self, outcomes: Outcomes, locate: Locate, counts: Any = None) -> list[Any]:
        if self._guard is not None:
            self._guard(outcomes, locate, counts)
        return list(map(read_outcome, outcomes))

    def merge(self, first: list[Any], second: list[Any]) -> list[Any]:
        return first + second


def merged(tally: Tally, first: Any, second: Any) -> Any:
    """Either summary may be None."""
    if first is None or second is None:
        return second if first is None else first
    return tally.merge(first, second)


def _kept(column: list[Any], locate: Locate, counts: Any) -> tuple[list[Any], Locate, Any]:
    is_kept = list(map(operator.is_not, column, repeat(LEFT_OUT)))

    def locate_kept(index: int, value: Any) -> str:
        return locate(next(islice(compress(count(), is_kept), index, None)), value)

    return list(compress(column, is_kept)), locate_kept, None if counts is None else counts[is_kept]


def _measured(tally: Tally, values: Outcomes, locate: Locate, counts: Any) -> Measured:
    if not len(values):
        return Measured(0, None)
    kept = len(values) if counts is None else int(counts.sum())
    return Measured(kept, tally(values, locate, counts))
