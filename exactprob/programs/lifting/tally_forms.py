"""What a turn's outcome says of each tally, and how outcomes add up to the program's own value."""

import copy
import enum
import functools
import math
import operator
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from numbers import Number
from typing import Any

import numpy as np

from exactprob.programs.lifting.row_numbers import NumberedRow


class TallyForm(enum.Enum):
    """The outcome of a turn, for one tally."""

    AMOUNT = "the number that it adds"
    AMOUNTS = "what it adds to each entry: a tuple, or a dict"
    KEY = "the key that it counts once, or None"
    ITEM = "the item that it appends, or None"
    ITEMS = "a tuple of the items that it appends"
    ENTRY = "the item that it puts at the loop's own index"


@dataclass(frozen=True)
class LoopTally:
    """Something that the turns only add to."""

    name: str
    form: TallyForm
    path: str
    """An expression for it, in the scope of the loop."""
    may_skip: bool = False
    """Whether an outcome of None means that nothing was counted or appended."""
    bounds: tuple[int, int] | None = None
    """Of an amount that is one of some whole numbers in the source."""
    keys: Sequence[Any] = ()
    """For several amounts: the entries that were there, or that a turn was seen to add to."""
    depth: int = 1
    """With more, a key is a tuple, as `(a, b)` is for `counts[a][b]`."""
    row: NumberedRow | None = None
    may_gain_keys: bool = False
    """For several amounts: whether a rare turn may add to an entry that is not in `keys`."""

    @property
    def counts_turns(self) -> bool:
        """Whether a turn makes it, or its length, larger by 1 at most."""
        return self.bounds == (0, 1) or self.form is TallyForm.ITEM


def with_outcomes(
    tally: LoopTally, start: Any, outcomes: Iterable[tuple[Any, Any]], indices: Sequence[Any] = ()
) -> Any:
    """The tally's value, after each outcome has come so many times. An array becomes a list."""
    value = start.tolist() if isinstance(start, np.ndarray) else copy_of(tally, start)
    items: list[Any] = []
    turn = 0
    for outcome, times in outcomes:
        turn += times
        if outcome is None and tally.may_skip:
            continue
        if tally.form is TallyForm.AMOUNT:
            value = value + outcome * times
        elif tally.form is TallyForm.KEY:
            *outer, key = outcome if tally.depth > 1 else [outcome]
            _count(functools.reduce(operator.getitem, outer, value), key, times)
        elif tally.row is not None:
            at = (indices[min(i, len(indices) - 1)] for i in range(turn - times, turn))
            items += [tally.row.made(index, outcome) for index in at]
        elif tally.form is TallyForm.AMOUNTS:
            for key, amount in amounts_in(outcome).items():
                _count(value, key, amount * times)
        else:
            items += (list(outcome) if tally.form is TallyForm.ITEMS else [outcome]) * times
    if tally.form is TallyForm.ENTRY:
        for index, item in zip(indices, items, strict=False):
            value[index] = item
    elif items:
        value += "".join(items) if isinstance(value, str) else items
    return value


def copy_of(tally: LoopTally, value: Any) -> Any:
    return copy.deepcopy(value) if tally.depth > 1 else copy.copy(value)


def amounts_in(outcome: Any) -> Mapping[Any, Any]:
    return outcome if isinstance(outcome, Mapping) else dict(enumerate(outcome))


def _count(counts: Any, key: Any, amount: Any) -> None:
    if isinstance(counts, dict):
        if amount or key in counts:
            counts[key] = counts.get(key, 0) + amount
    else:
        counts[key] += amount


def are_alike(one: Any, other: Any) -> bool:
    """Whether two values are equal, apart from the order in which floats were added."""
    one, other = (x.tolist() if isinstance(x, np.ndarray | np.generic) else x for x in (one, other))
    if isinstance(one, Mapping) and isinstance(other, Mapping):
        return all(are_alike(one.get(key, 0), other.get(key, 0)) for key in {*one, *other})
    if isinstance(one, list | tuple) and isinstance(other, list | tuple):
        return len(one) == len(other) and all(map(are_alike, one, other))
    if isinstance(one, float) and isinstance(other, Number) and not isinstance(other, complex):
        near = math.isclose(one, float(other), rel_tol=1e-9, abs_tol=1e-9)  # type: ignore[arg-type]
        return near or (math.isnan(one) and other != other)
    if type(one) is not type(other) and type(one).__qualname__ == type(other).__qualname__:
        # The lifted trial has its own copy of each of the program's classes.
        if isinstance(one, enum.Enum):
            return bool(one.name == other.name)
        return are_alike(getattr(one, "__dict__", None), getattr(other, "__dict__", None))
    return bool(one == other)
