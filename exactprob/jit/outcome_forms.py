"""Finds the compiled outcomes of which a function in `of` or `given` needs Python's own types.

Where compiled code gives `0.0`, Python may give `0`, `False` or `np.float64(0)`. Most functions
make the same of all these forms, and then it does not matter which is right.
"""

from __future__ import annotations

import copy
import math
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import product, repeat
from typing import Any

import numpy as np

from exactprob.core.fields.column_rows import values_in
from exactprob.core.measure import Measure
from exactprob.core.outcomes import can_change, read_outcome
from exactprob.jit.safeguards.mixed_types import Mixed

_FORMS_PER_TRIAL = 16
"""To try more takes longer than to play the trial in Python."""
_MOST_REMEMBERED = 2**12
_CONTAINERS = tuple, list, set, dict
_EITHER = Mixed.PYTHONS | Mixed.NUMPYS
_AS_NUMPYS: dict[type, type] = {float: np.float64, int: np.int64, bool: np.bool_}


class _TooManyForms(Exception):
    """Python is to play the trials that have this outcome."""


class OutcomeForms:
    """Of one simulator's outcomes, under the measures that call a function."""

    def __init__(self, measures: Sequence[Measure], mixed: Mixed, places: Sequence[Mixed]) -> None:
        """`places` has the `Mixed` of each item of the outcome, if those are known."""
        self._measures, self._mixed, self._places = measures, mixed, places
        self._harmless: set[Any] = set()
        self.are_plain = not mixed & (Mixed.WHOLES | Mixed.TRUTHS | Mixed.NUMPYS)
        """Whether each outcome is as Python's, as it stands."""

    def usual(self, outcomes: Any) -> list[Any]:
        """Each outcome in the first of its forms."""
        is_flat = getattr(outcomes, "ndim", 0) == 1
        if any(Mixed.PYTHONS not in mixed for mixed in self._places):
            return [tuple(map(_usual, row, self._places)) for row in outcomes]
        if Mixed.PYTHONS not in self._mixed:
            return list(outcomes) if is_flat else [_usual(x, self._mixed) for x in outcomes]
        return list(values_in(outcomes) if is_flat else outcomes)

    def in_doubt(self, outcomes: Any) -> list[int]:
        """The places of those whose forms are not all known to measure alike."""
        if Mixed.NARROW in self._mixed:
            return list(range(len(outcomes)))
        is_flat = getattr(outcomes, "ndim", None) == 1
        if any(_EITHER in mixed for mixed in self._places or [self._mixed]):
            places = list(range(len(outcomes)))
            outcomes = outcomes.tolist() if is_flat else outcomes
        elif is_flat:
            places = np.flatnonzero(outcomes == np.floor(outcomes)).tolist()
            outcomes = outcomes[places].tolist()
        else:
            places = [i for i, outcome in enumerate(outcomes) if self._may_vary((outcome,))]
            outcomes = [outcomes[i] for i in places]
        keys = list(map(_key, outcomes)) if places and can_change(outcomes[0]) else outcomes
        try:
            counts = Counter(keys)
        except TypeError:  # The first was None.
            counts = Counter(keys := list(map(_key, outcomes)))
        examples = dict(zip(keys, outcomes, strict=True))
        new = counts.keys() - self._harmless
        doubts = {key for key in new if not self._measure_alike(examples[key], counts[key])}
        if len(self._harmless) < _MOST_REMEMBERED:
            self._harmless = self._harmless | new - doubts
        return [i for i, key in zip(places, keys, strict=True) if key in doubts] if doubts else []

    def _may_vary(self, values: Any) -> bool:
        """A quick look, which passes over most outcomes that have one form."""
        for value in values:
            if type(value) is float:
                if value.is_integer():
                    return True
            elif type(value) is int:
                if 0 <= value <= 1 and Mixed.TRUTHS in self._mixed:
                    return True
            elif type(value) is str:
                if Mixed.NUMPYS in self._mixed:
                    return True
            elif isinstance(value, _CONTAINERS) and self._may_vary(_items(value)):
                return True
        return False

    def _measure_alike(self, outcome: Any, trials: int) -> bool:
        """A function may raise for a form that never occurs, so only Python's may show an error."""
        try:
            forms = _forms(outcome, _FORMS_PER_TRIAL * trials, self._mixed, self._places)
            if len(forms) == 1:
                return True
            is_fragile = can_change(outcome)
            for measure in self._measures:
                given = map(copy.deepcopy, forms) if is_fragile else forms
                with np.errstate(all="raise", under="ignore"):
                    first, *rest = map(read_outcome, map(measure, given))
                if not all(is_same(first, other) for other in rest):
                    return False
        except Exception:
            return False
        return True


def _forms(value: Any, most: int, mixed: Mixed, places: Sequence[Mixed] = ()) -> list[Any]:
    kind = type(value)
    if kind in _AS_NUMPYS:
        forms = [value]
        if kind is float and Mixed.WHOLES in mixed and value.is_integer():
            # Both zeros have one key, so they must have the same forms.
            forms += [int(value)] if value else [0, -value]
        if kind is not bool and Mixed.TRUTHS in mixed and value in (0, 1):
            forms.append(bool(value))
        numpys = [_AS_NUMPYS[type(x)](x) for x in forms] if Mixed.NUMPYS in mixed else []
        return forms + numpys if Mixed.PYTHONS in mixed else numpys
    if kind is str and Mixed.NUMPYS in mixed:
        return [value, np.str_(value)]
    if not isinstance(value, _CONTAINERS):
        return [value]
    pairs = zip(_items(value), places or repeat(mixed), strict=False)
    parts = [_forms(item, most, its) for item, its in pairs]
    if math.prod(map(len, parts)) > most:
        raise _TooManyForms
    return list(map(getattr(kind, "_make", kind), product(*parts)))


def _usual(value: Any, mixed: Mixed) -> Any:
    kind = type(value)
    if Mixed.PYTHONS in mixed:
        return value
    if isinstance(value, _CONTAINERS):
        return getattr(kind, "_make", kind)(_usual(item, mixed) for item in _items(value))
    return _AS_NUMPYS[kind](value) if kind in _AS_NUMPYS else value


def with_plain_dicts(outcome: Any) -> Any:
    """Numba hands over a mapping of its own."""
    if isinstance(outcome, Mapping):
        return {key: with_plain_dicts(value) for key, value in outcome.items()}
    if isinstance(outcome, tuple | list):
        return getattr(type(outcome), "_make", type(outcome))(map(with_plain_dicts, outcome))
    return outcome


def is_same(one: Any, other: Any) -> bool:
    """Of two outcomes that have been read. A NaN is the same as another."""
    if isinstance(one, tuple) and isinstance(other, tuple):
        return len(one) == len(other) and all(map(is_same, one, other))
    if isinstance(one, dict) and isinstance(other, dict) and one.keys() == other.keys():
        return all(is_same(value, other[key]) for key, value in one.items())
    return bool(one == other) or all(isinstance(x, float) and math.isnan(x) for x in (one, other))


def _items(container: Any) -> Any:
    return container.items() if isinstance(container, dict) else container


def _key(value: Any) -> Any:
    """It keeps the order of a dict, which a function can read."""
    if isinstance(value, np.ndarray):
        return value.shape, value.tobytes()
    if isinstance(value, _CONTAINERS):
        return tuple(map(_key, _items(value)))
    return value
