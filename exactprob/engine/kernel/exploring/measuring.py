"""What the end of a path adds to an answer, read from an outcome that may hold stand-ins."""

from __future__ import annotations

import dataclasses
import functools
import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from exactprob.core.fields import ShapeError
from exactprob.core.fields.entry_order import EntryOrder
from exactprob.core.measure import LEFT_OUT
from exactprob.core.numerals import counted
from exactprob.core.outcomes import bounds_text
from exactprob.engine.kernel.basics.shortcut import Droppable
from exactprob.engine.kernel.executing.counters import amount_of
from exactprob.engine.kernel.exploring.outcome_labels import Labels
from exactprob.engine.kernel.replay.abridged import CarriedTotal
from exactprob.engine.kernel.replay.attempt import Attempt
from exactprob.engine.kernel.replay.stand_ins import as_term
from exactprob.engine.kernel.uniforms.lazy import Lazy, Span, is_lazy
from exactprob.errors import InputError, SimulatorError
from exactprob.markov.linear_forms import LinearForm
from exactprob.markov.weights import ZERO, Weight
from exactprob.source.reflection import is_numpy


@dataclass(frozen=True)
class Means:
    """A request for the mean of a number, or with `order`, of each entry of a vector."""

    order: EntryOrder | None = None
    bounds: tuple[Fraction, Fraction] | None = None
    """Where given, an entry that can lie outside them is an error."""
    is_conditional: bool = False
    """Trials may be left out. They count as 0, and a last entry is 1 for each of the others."""

    @property
    def size(self) -> int:
        return (math.prod(self.order.shape) if self.order else 1) + self.is_conditional

    def amounts(self, entries: list[Any], amount: Callable[[object], Weight]) -> list[Weight]:
        """What this path adds to each mean. `amount` gives a number's value, or None."""
        # A comparison may teach the path more about a draw, so all come before any mean.
        own = (entries[:-1] if entries[-1] else []) if self.is_conditional else entries
        for entry in own if self.bounds else ():
            if amount(entry) is not None:
                self._check_bounds(entry)
        amounts = [x if type(x) in (int, bool) else amount(x) for x in entries]
        for entry, found in zip(entries, amounts, strict=True):
            if found is None:
                raise InputError(
                    f"The simulator returned {_described(entry)}, but a mean needs a finite "
                    "number.\nReturn a number, or ask exact_law for the law."
                )
        return amounts

    def entries(self, outcome: Any) -> list[Any]:
        if outcome is LEFT_OUT:
            return [0] * self.size
        if type(outcome) is bool or type(outcome) is int:
            if self.order is None and not self.is_conditional:
                return [outcome]
        elif self.order and issubclass(type(outcome), CarriedTotal):
            outcome._give_up()
        outcome = as_term(outcome)
        try:
            entries = [outcome] if self.order is None else self.order.entries(outcome)
        except ShapeError as cause:
            shown = outcome.tolist() if hasattr(type(outcome), "tolist") else outcome
            raise SimulatorError(
                f"The simulator returned {_described(shown)}, but {cause}"
            ) from None
        return [*map(as_term, entries), *([1] if self.is_conditional else [])]

    def _check_bounds(self, entry: Any) -> None:
        assert self.bounds is not None
        # A float that a bound rounds to is at that bound.
        low, high = map(float, self.bounds) if issubclass(type(entry), float) else self.bounds
        if entry < low or entry > high:
            shown = "a number outside them" if is_lazy(entry) else entry
            raise SimulatorError(
                f"The simulator can return {shown}, but {bounds_text(self.bounds)}"
            )


Ending = tuple[object, Sequence[Any], Sequence[Weight], Sequence[LinearForm]]
"""An outcome's label; or its entries and what they add to the means. Then what totals add."""


class Ends:
    """Reads the outcomes of one attempt, and keeps what they have in common."""

    def __init__(self, attempt: Attempt, means: Means | None) -> None:
        self._attempt, self.means = attempt, means
        self.label = Labels(attempt.sandbox.lasting).label
        self.amount = functools.partial(amount_of, attempt)
        self.seen: dict[int, set[Weight | Span]] = defaultdict(set)
        """For each entry, every number or span of numbers with which a path has ended."""
        self.values: dict[float, Weight | None] = {}
        """The rational that each float outcome stands for, or None if it stands for several."""
        self.returned: set[Droppable] = set()
        """The guesses whose carried totals reach the outcome."""
        self.returns_floats = self.has_unsummable = self.has_ended = False

    def read(self, outcome: Any) -> Ending:
        kind, self.has_ended = type(outcome), True
        if kind is not int and kind is not bool and not self._is_summable(outcome):
            self.has_unsummable = True
        if self.means is not None:
            entries = self.means.entries(outcome)
            return None, entries, self.means.amounts(entries, self.amount), self._totals(entries)
        if issubclass(kind, CarriedTotal) and outcome._is_whole():
            return int(outcome._form.constant), (), (), self._totals([outcome])
        if type(label := self.label(outcome)) is float and label - label == 0:
            meant = self._attempt.floats.exact(label)
            if self.values.setdefault(label, meant) != meant:
                self.values[label] = None
        return label, (), (), ()

    def is_new(self, entries: Sequence[Any], amounts: Sequence[Weight]) -> bool:
        """Note these, and say whether any of them had not been seen."""
        is_new = False
        for place, entry in enumerate(entries):
            size = len(known := self.seen[place])
            known.add(Span.of(entry) if issubclass(type(entry), Lazy) else amounts[place])
            is_new |= len(known) > size
        return is_new

    def _totals(self, entries: Sequence[Any]) -> Sequence[LinearForm]:
        totals = {place: x for place, x in enumerate(entries) if issubclass(type(x), CarriedTotal)}
        if not totals:
            return ()
        for total in totals.values():
            self.returned |= total._origins
            self.returns_floats |= any(issubclass(kind, float) for kind in total._kinds)
        places = range(len(entries))
        return [LinearForm(totals[i]._form.terms if i in totals else {}, ZERO) for i in places]

    def _is_summable(self, outcome: Any) -> bool:
        """Whether adding to this afterwards is the same as adding to it all along."""
        kind, for_mean = type(outcome), self.means is not None
        if issubclass(kind, CarriedTotal):
            return for_mean or outcome._is_whole()
        if issubclass(kind, Lazy):
            return for_mean or not kind._is_continuous
        is_inexact = kind is float or kind is Fraction or is_numpy(kind, "float64")
        return (for_mean and is_inexact) or is_numpy(kind, "int64")


def _described(value: Any) -> str:
    """A stand-in refuses to be shown, so nothing that may hold one is."""
    if issubclass(type(value), list | tuple):
        return f"a {type(value).__name__} of {counted(len(value), 'item')}"
    if issubclass(type(value), dict) or dataclasses.is_dataclass(type(value)):
        return f"a {type(value).__name__}"
    return "a single number" if is_lazy(value) else f"{value!r:.60}"
