"""The numbers whose means are wanted, read from an outcome that may hold stand-ins."""

from __future__ import annotations

import dataclasses
import math
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, NamedTuple

from exactprob.core.fields import EntryOrder, ShapeError
from exactprob.core.measure import LEFT_OUT
from exactprob.core.numerals import counted
from exactprob.core.outcomes import bounds_text
from exactprob.engine.values.abridged import ABRIDGED
from exactprob.engine.values.face_down import turned_over
from exactprob.engine.values.integers import LazyInteger
from exactprob.engine.values.running_totals import RunningTotal
from exactprob.engine.values.uniform import LazyUniform
from exactprob.errors import InputError, SimulatorError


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

    def amounts(self, entries: list[Any], amount: Callable[[Any], Any]) -> list[Any]:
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
        outcome = turned_over(outcome)
        if type(outcome) in ABRIDGED and (self.order or type(outcome) is not RunningTotal):
            outcome._give_up()
        try:
            entries = [outcome] if self.order is None else self.order.entries(outcome)
        except ShapeError as cause:
            shown = outcome.tolist() if hasattr(type(outcome), "tolist") else outcome
            raise SimulatorError(
                f"The simulator returned {_described(shown)}, but {cause}"
            ) from None
        return [*map(turned_over, entries), *([1] if self.is_conditional else [])]

    def _check_bounds(self, entry: Any) -> None:
        assert self.bounds is not None
        # A float that a bound rounds to is at that bound.
        low, high = map(float, self.bounds) if issubclass(type(entry), float) else self.bounds
        if entry < low or entry > high:
            shown = "a number outside them" if is_lazy(entry) else entry
            raise SimulatorError(
                f"The simulator can return {shown}, but {bounds_text(self.bounds)}"
            )


class Span(NamedTuple):
    """The values that a lazy number may take: a constant, and each variable's factor and ends."""

    constant: Any
    terms: tuple[tuple[Any, Any, Any], ...]

    @classmethod
    def of(cls, lazy: Any, weight: int = 1) -> Span:
        box, form = lazy.polytope.box, lazy.form.times(weight)
        return cls(form.constant, tuple((c, *box[v]) for v, c in form.terms.items()))

    def ends(self, number: Callable[[Any], float]) -> tuple[float, float]:
        parts = [sorted(number(c) * number(end) for end in ends) for c, *ends in self.terms]
        low, high = (number(self.constant) + sum(part[i] for part in parts) for i in (0, 1))
        return low, high


class Endings:
    """For each entry, every number or span of numbers with which a path has ended."""

    def __init__(self) -> None:
        self.entries: dict[int, set[Any]] = defaultdict(set)

    def note(self, entries: list[Any], amounts: list[Any]) -> bool:
        """Whether any of them is new."""
        is_new = False
        for place, entry in enumerate(entries):
            size = len(known := self.entries[place])
            known.add(Span.of(entry) if is_lazy(entry) else amounts[place])
            is_new |= len(known) > size
        return is_new


def is_lazy(value: Any) -> bool:
    return type(value) in (LazyUniform, LazyInteger)


def _described(value: Any) -> str:
    """A stand-in refuses to be shown, so nothing that may hold one is."""
    if issubclass(type(value), list | tuple):
        return f"a {type(value).__name__} of {counted(len(value), 'item')}"
    if issubclass(type(value), dict) or dataclasses.is_dataclass(type(value)):
        return f"a {type(value).__name__}"
    return "a single number" if is_lazy(value) else f"{value!r:.60}"
