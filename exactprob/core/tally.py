"""How outcomes are handed over to be counted, wherever they come from."""

import operator
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Sequence
from functools import partial
from itertools import compress, count, islice, repeat
from typing import Any, NamedTuple, Protocol, Self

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


class TallyGroup(Protocol):
    """Does the work of several tallies on the same outcomes, where that is quicker at once."""

    def __call__(self, outcomes: Outcomes, locate: Locate, counts: Any = None) -> list[Any]:
        """What each of them would give."""


class GroupedTally(ABC):
    """A tally that can share its work with others of its class, measure and `group`."""

    group: Hashable

    @classmethod
    @abstractmethod
    def together(cls, tallies: Sequence[Self]) -> TallyGroup: ...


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
        self._groups = _groups_of(tallies, list(map(self.measures.index, measures)))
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
        summary = [Measured(0, None)] * len(self._tallies)
        for column, places, group in self._groups:
            values, _, weights = kept[column]
            if len(values):
                trials = len(values) if weights is None else int(weights.sum())
                for place, found in zip(places, group(*kept[column]), strict=True):
                    summary[place] = Measured(trials, found)
        if show is not None:
            show([column for column, *_ in kept])
        return tuple(summary)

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


def _groups_of(
    tallies: Sequence[Tally], columns: list[int]
) -> list[tuple[int, list[int], TallyGroup]]:
    """Each with its measure's column, and the places of its tallies."""
    members: dict[tuple[int, Hashable], list[int]] = {}
    for place, (tally, column) in enumerate(zip(tallies, columns, strict=True)):
        key = (type(tally), tally.group) if isinstance(tally, GroupedTally) else place
        members.setdefault((column, key), []).append(place)
    return [
        (column, places, _as_group([tallies[place] for place in places]))
        for (column, _), places in members.items()
    ]


def _as_group(tallies: list[Any]) -> TallyGroup:
    first = tallies[0]
    return first.together(tallies) if isinstance(first, GroupedTally) else partial(_alone, first)


def _alone(tally: Tally, outcomes: Outcomes, locate: Locate, counts: Any = None) -> list[Any]:
    return [tally(outcomes, locate, counts)]
