"""`of` and `given`: what is measured of an outcome, and in which trials."""

from __future__ import annotations

import enum
import numbers
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from exactprob.core.fields import EntryAt, ShapeError, field_of, values_in, with_names
from exactprob.core.outcomes import can_change, read_outcome, truth_of
from exactprob.errors import InputError, SimulatorError


class Skipped(enum.Enum):
    """What is measured in a trial for which `given` is false."""

    LEFT_OUT = "left out"


LEFT_OUT = Skipped.LEFT_OUT


@dataclass(frozen=True)
class Measure:
    """Steps that each take a part of the value so far, or leave the trial out."""

    steps: tuple[tuple[str, Any], ...] = ()
    """Each is ("given", a predicate) or ("of", a function, a name or an index)."""

    def __bool__(self) -> bool:
        return bool(self.steps)

    def then(self, of: Any = None, given: Any = None) -> Measure:
        """`given` sees the value before `of` does."""
        if given is not None and not callable(given):
            raise InputError(
                f"given is {given!r:.60}, but it must be a function of the outcome, such as "
                "lambda outcome: outcome is not None."
            )
        if not (of is None or callable(of) or isinstance(of, str | numbers.Integral)):
            raise InputError(
                f"of is {of!r:.60}, but it must be a function of the outcome, or the name or the "
                "index of one of its fields."
            )
        more = (("given", given), ("of", of))
        return Measure((*self.steps, *(step for step in more if step[1] is not None)))

    @property
    def is_conditional(self) -> bool:
        return any(kind == "given" for kind, _ in self.steps)

    @property
    def calls_a_function(self) -> bool:
        return any(callable(step) and not isinstance(step, EntryAt) for _, step in self.steps)

    @property
    def words(self) -> str:
        """Such as `won, given is_close`."""
        steps = sorted(self.steps, key=lambda step: step[0] == "given")
        texts = (_words(kind, step) for kind, step in steps)
        return ", ".join(filter(None, texts))

    def __call__(self, outcome: Any) -> Any:
        value = outcome
        for kind, step in self.steps:
            if kind == "given":
                if not holds(part_of(value, step)):
                    return LEFT_OUT
            else:
                value = part_of(value, step)
        return read_outcome(value) if can_change(value) else value

    def of_rows(self, outcomes: Any) -> Any:
        """What is measured of each of many outcomes. A column of an array is taken at once."""
        if not self.steps:
            return outcomes
        (kind, step), *rest = self.steps
        names = getattr(getattr(outcomes, "dtype", None), "names", None)
        if kind == "of" and not callable(step) and hasattr(outcomes, "dtype"):
            if names and step in names:
                return Measure(tuple(rest)).of_rows(outcomes[step])
            width = outcomes.shape[1] if outcomes.ndim > 1 else 0
            if not isinstance(step, str) and -width <= step < width:
                return Measure(tuple(rest)).of_rows(outcomes[:, step])
        if isinstance(step, EntryAt) and step.order.fits(getattr(outcomes, "shape", ())[1:]):
            return Measure(tuple(rest)).of_rows(outcomes.reshape(len(outcomes), -1)[:, step.place])
        outcomes = with_names(outcomes)
        if getattr(outcomes, "ndim", None) == 1:
            outcomes = values_in(outcomes)
        return [self(outcome) for outcome in outcomes]


WHOLE_OUTCOME = Measure()


class Readings(tuple[Any, ...]):
    """What each of several measures gave for one outcome."""

    __slots__ = ()


@dataclass(frozen=True)
class Reader:
    """Takes several measures of an outcome at once, before a later trial can change it."""

    measures: Sequence[Measure]

    def __call__(self, outcome: Any) -> Readings:
        return Readings([measure(outcome) for measure in self.measures])


def distinct(measures: Sequence[Measure]) -> list[Measure]:
    return [measure for i, measure in enumerate(measures) if measure not in measures[:i]]


def reader_for(measures: Sequence[Measure]) -> Reader | None:
    return Reader(distinct(measures)) if any(measures) else None


def holds(answer: Any) -> bool:
    return truth_of(answer, "The condition in given")


def part_of(value: Any, step: Any) -> Any:
    try:
        return step(value) if callable(step) else field_of(value, step)
    except ShapeError as cause:
        raise SimulatorError(f"An outcome is {read_outcome(value)!r:.80}, but {cause}") from None
    except (TypeError, AttributeError, LookupError) as error:
        error.add_note(f"The function in of or given was called with {value!r:.200}.")
        raise


def _words(kind: str, step: Any) -> str:
    name = str(getattr(step, "__name__", "<lambda>") if callable(step) else step)
    if kind == "given":
        return "given a condition" if name == "<lambda>" else f"given {name}"
    return "" if name == "<lambda>" else f"entry {name}" if isinstance(step, int) else name
