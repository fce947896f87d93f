"""`of` and `given`: what is measured of an outcome, and in which trials."""

from __future__ import annotations

import dis
import enum
import numbers
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from operator import itemgetter
from typing import Any, NoReturn, Protocol, runtime_checkable

from exactprob.core.fields import FieldBesideOptions, ShapeError, field_of, getter_of
from exactprob.core.fields.column_rows import (
    Columns,
    TensorBatch,
    as_columns,
    values_in,
    with_numpy_truths,
)
from exactprob.core.fields.entry_order import EntryAt
from exactprob.core.outcomes import OutcomeKeeper, read_outcome, truth_of, unshared
from exactprob.errors import InputError, SimulatorError


class Skipped(enum.Enum):
    """What is measured in a trial for which `given` is false."""

    LEFT_OUT = "left out"


LEFT_OUT = Skipped.LEFT_OUT


@runtime_checkable
class TakesColumns(Protocol):
    """A step of ours that can measure many outcomes at once."""

    def of_rows(self, outcomes: Any) -> Any: ...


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
        return any(_is_a_function(step) for _, step in self.steps)

    @property
    def inverts(self) -> bool:
        """Whether one of its functions is written with `~`."""
        codes = (getattr(step, "__code__", None) for _, step in self.steps)
        return any(code and dis.opmap["UNARY_INVERT"] in code.co_code[::2] for code in codes)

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
        return unshared(value)

    def for_many(self) -> Callable[[Any], Any]:
        """A function that measures one outcome as this does, and is quick on many of a type."""
        keeper = OutcomeKeeper()
        rest: Callable[[Any], Any] | None = None
        for kind, step in reversed(self.steps):
            link = (
                _keeping_if if kind == "given" else _calling if _is_a_function(step) else _picking
            )
            rest = link(step, rest, keeper)
        return rest or keeper.keep

    def of_rows(self, outcomes: Any) -> Any:
        """What is measured of each of many outcomes. A column of an array is taken at once."""
        if isinstance(outcomes, TensorBatch):
            if any(_is_the_users(step) for _, step in self.steps):
                return list(map(self.for_many(), outcomes.own_rows(self.inverts)))
            outcomes = outcomes.plain
        if not self.steps:
            return list(outcomes) if isinstance(outcomes, Columns) else outcomes
        (kind, step), *rest = self.steps
        if kind == "of" and issubclass(type(step), TakesColumns):
            return Measure(tuple(rest)).of_rows(step.of_rows(outcomes))
        names = getattr(getattr(outcomes, "dtype", None), "names", None)
        is_pick = kind == "of" and not callable(step)
        if is_pick and isinstance(outcomes, Columns) and outcomes.array(step) is not None:
            return Measure(tuple(rest)).of_rows(outcomes.array(step))
        if is_pick and hasattr(outcomes, "dtype"):
            if names and step in names and type(step) is not FieldBesideOptions:
                return Measure(tuple(rest)).of_rows(outcomes[step])
            width = outcomes.shape[1] if outcomes.ndim > 1 else 0
            if not isinstance(step, str) and -width <= step < width:
                return Measure(tuple(rest)).of_rows(outcomes[:, step])
        if isinstance(step, EntryAt) and step.order.fits(getattr(outcomes, "shape", ())[1:]):
            return Measure(tuple(rest)).of_rows(outcomes.reshape(len(outcomes), -1)[:, step.place])
        outcomes = as_columns(outcomes)
        outcomes = with_numpy_truths(outcomes) if self.inverts else outcomes
        if getattr(outcomes, "ndim", None) == 1:
            outcomes = values_in(outcomes)
        if kind == "given":
            return _each_if(step, Measure(tuple(rest))._for_rows_of(outcomes), outcomes)
        measure = self.for_many()
        return [measure(outcome) for outcome in outcomes]

    def _for_rows_of(self, outcomes: Any) -> Callable[[Any], Any]:
        """A cell of an array of single values needs no look at what it is."""
        if len(self.steps) == 1 and isinstance(outcomes, Columns):
            ((kind, step),) = self.steps
            if kind == "of" and not callable(step) and outcomes.array(step) is not None:
                return itemgetter(step)
        return self.for_many()


WHOLE_OUTCOME = Measure()

Link = Callable[[Any], Any]
"""Takes one step, and hands what is left to the next link. The last one keeps it."""


def _is_a_function(step: Any) -> bool:
    return callable(step) and not isinstance(step, EntryAt)


def _is_the_users(step: Any) -> bool:
    return _is_a_function(step) and not issubclass(type(step), TakesColumns)


def _keeping_if(condition: Link, rest: Link | None, keeper: OutcomeKeeper) -> Link:
    then = rest or keeper.keep

    def link(value: Any) -> Any:
        try:
            answer = condition(value)
        except Exception as error:
            _fail(error, value)
        return (
            then(value) if answer is True or (answer is not False and holds(answer)) else LEFT_OUT
        )

    return link


def _each_if(condition: Link, then: Link, rows: Iterable[Any]) -> list[Any]:
    """`_keeping_if` for rows that are at hand, without the cost of a call for each."""
    found = []
    for row in rows:
        try:
            answer = condition(row)
        except Exception as error:
            _fail(error, row)
        is_kept = answer is True or (answer is not False and holds(answer))
        found.append(then(row) if is_kept else LEFT_OUT)
    return found


def _calling(function: Link, rest: Link | None, keeper: OutcomeKeeper) -> Link:
    then, finished = (rest, set()) if rest else (keeper.keep, keeper.lasting)

    def link(value: Any) -> Any:
        try:
            part = function(value)
        except Exception as error:
            _fail(error, value)
        return part if type(part) in finished else then(part)

    return link


def _picking(key: Any, rest: Link | None, keeper: OutcomeKeeper) -> Link:
    then, finished = (rest, set()) if rest else (keeper.keep, keeper.lasting)
    getters: dict[type, Link] = {}

    def link(value: Any) -> Any:
        try:
            part = getters[type(value)](value)
        except Exception:
            kind = type(value)
            getters[kind] = key.for_likes_of(value) if callable(key) else getter_of(kind, key)
        else:
            return part if type(part) in finished else then(part)
        return then(part_of(value, key))

    return link


@dataclass(frozen=True)
class OfTheWhole:
    """The `of` of a claim that stands under a field's name. It could be meant for either."""

    function: Link
    field: Any

    def __call__(self, outcome: Any) -> Any:
        whole = self.function(outcome)
        try:
            of_the_field = self.function(field_of(outcome, self.field))
        except Exception:
            return whole
        if read_outcome(whole) != read_outcome(of_the_field):
            raise InputError(
                f"The claim for {self.field!r:.60} has an of, which sees the whole outcome, and "
                "gives something else for that field alone. Let it take the field itself, as in "
                f"lambda outcome: len(outcome[{self.field!r:.60}]), or give the claim another name."
            )
        return whole


class Readings(tuple[Any, ...]):
    """What each of several measures gave for one outcome."""

    __slots__ = ()


@dataclass(frozen=True)
class Reader:
    """Takes several measures of an outcome at once, before a later trial can change it."""

    measures: Sequence[Measure]

    def __call__(self, outcome: Any) -> Readings:
        return Readings([measure(outcome) for measure in self.measures])

    def for_many(self) -> Link:
        """What it gives for each outcome belongs in a `ReadOutcomes`."""
        links = [measure.for_many() for measure in self.measures]
        return links[0] if len(links) == 1 else lambda value: tuple([x(value) for x in links])


class ReadOutcomes(list[Any]):
    """For each outcome, what the one measure gave, or a tuple of what each of several gave."""


def distinct(measures: Sequence[Measure]) -> list[Measure]:
    return [measure for i, measure in enumerate(measures) if measure not in measures[:i]]


def reader_for(measures: Sequence[Measure]) -> Reader | None:
    return Reader(distinct(measures)) if any(measures) else None


def holds(answer: Any) -> bool:
    return truth_of(answer, "The condition in given")


def part_of(value: Any, step: Any) -> Any:
    try:
        return step(value) if callable(step) else field_of(value, step)
    except Exception as error:
        _fail(error, value)


def _fail(error: Exception, value: Any) -> NoReturn:
    if isinstance(error, ShapeError):
        raise SimulatorError(f"An outcome is {read_outcome(value)!r:.80}, but {error}") from None
    if isinstance(error, TypeError | AttributeError | LookupError):
        error.add_note(f"The function in of or given was called with {value!r:.200}.")
    raise error


def _words(kind: str, step: Any) -> str:
    name = str(getattr(step, "__name__", "<lambda>") if callable(step) else step)
    if kind == "given":
        return "given a condition" if name == "<lambda>" else f"given {name}"
    return "" if name == "<lambda>" else f"entry {name}" if isinstance(step, int) else name
