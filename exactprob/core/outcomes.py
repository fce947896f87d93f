"""What a simulator returns, as a value that can be counted and matched with a law's outcome."""

from __future__ import annotations

import copy
import dataclasses
import enum
import math
import numbers
import re
import struct
import sys
from collections import Counter
from collections.abc import Callable, Iterable
from decimal import Decimal
from fractions import Fraction
from types import FunctionType
from typing import Any, cast

from exactprob.core.fields import Fields, FieldsOf
from exactprob.core.foreign.tensors import is_array, is_tensor, items_of, scalar_in
from exactprob.core.numerals import is_sympy, short_text
from exactprob.errors import InputError, SimulatorError

PLAIN: frozenset[type] = frozenset({int, bool, str, type(None)})
_UNCHANGED = PLAIN | {float}
_NEAR = 1e-9
_MOST_WATCHED = 1000


def is_plain(value: Any) -> bool:
    """Whether it is a simple value, or a tuple of such, and so holds no object that can change."""
    return type(value) in _UNCHANGED or (type(value) is tuple and all(map(is_plain, value)))


def read_outcome(value: Any, resolve: Callable[[Any], Any] | None = None) -> Any:
    """Lists and arrays become tuples, sets frozensets, and an array library's scalars Python's.
    Dicts, and dataclasses that can change, become `Fields`.

    `resolve` is shown each part that is not plain first. The engine replaces its stand-ins by it.
    """
    unchanged = _UNCHANGED if resolve is None else PLAIN
    if type(value) in unchanged:
        return value
    if resolve is not None:
        value = resolve(value)
    if isinstance(value, list | tuple):
        parts = [x if type(x) in unchanged else read_outcome(x, resolve) for x in value]
        is_named = hasattr(value, "_fields")
        return tuple.__new__(type(value), parts) if is_named else tuple(parts)  # type: ignore[type-var]
    if isinstance(value, set | frozenset):
        return frozenset(read_outcome(member, resolve) for member in value)
    if isinstance(value, Fields):
        return value._original if type(value) is FieldsOf else value
    if isinstance(value, dict):
        pairs = [(read_outcome(key, resolve), read_outcome(x, resolve)) for key, x in value.items()]
        if isinstance(value, Counter):
            return Fields(((key, count) for key, count in pairs if count), "Counter")
        return Fields(pairs)
    if is_changeable_dataclass(type(value)):
        return _dataclass_reader(type(value), resolve)(value)
    numpy = sys.modules.get("numpy")
    if numpy and isinstance(value, numpy.generic):
        return value.item()
    if numpy and isinstance(value, numpy.ndarray):
        if resolve is None and value.ndim == 1 and value.dtype != object:
            return tuple(value.tolist())
        return read_outcome(value.tolist(), resolve)
    if is_array(type(value)):
        return read_outcome(items_of(value), resolve)
    if tensors := _tensors_in(value):
        value = copy.copy(value)
        for name, tensor in tensors.items():
            object.__setattr__(value, name, read_outcome(tensor, resolve))
    return value


def _dataclass_reader(
    kind: type, resolve: Callable[[Any], Any] | None = None
) -> Callable[[Any], Fields]:
    names = [field.name for field in dataclasses.fields(kind) if field.compare]
    unchanged = _UNCHANGED if resolve is None else PLAIN
    blank, label = dict.__new__, kind.__name__

    def read(value: Any) -> Fields:
        fields = blank(Fields)
        fields._kind = label
        for name in names:
            part = getattr(value, name)
            fields[name] = part if type(part) in unchanged else read_outcome(part, resolve)
        return fields

    return read


class OutcomeKeeper:
    """Keeps outcomes as they are now, since a simulator may change one and return it again.

    It learns what each type needs, and leaves the rest of the reading to the tallies.
    """

    def __init__(self) -> None:
        self.lasting: set[type] = set(_UNCHANGED)
        """The types so far whose values need no copy. Whoever is in a hurry looks here first."""
        self._copiers: dict[type, Callable[[Any], Any]] = {}
        self._hashes: dict[int, tuple[Any, int]] = {}

    def keep(self, value: Any) -> Any:
        kind, lasting = type(value), self.lasting
        if kind is dict:
            parts, kept = value.values(), value.copy()
        elif kind is tuple or kind is list:
            parts = kept = tuple(value)
        elif kind in self._copiers:
            return self._copiers[kind](value)
        elif issubclass(kind, tuple):
            parts = kept = value
        else:
            return self._learn(kind)(value)
        for part in parts:
            if type(part) not in lasting:
                return self._keep_parts(value, parts)
        return kept

    def _keep_parts(self, value: Any, parts: Iterable[Any]) -> Any:
        for part in parts:
            if type(part) not in self._copiers and not isinstance(part, tuple):
                self._learn(type(part))
            if self._copiers.get(type(part)) == self._unchanged:
                self._unchanged(part)
        return unshared(value)

    def _unchanged(self, value: Any) -> Any:
        """For a class with an equality of its own, of which no copy is known to be faithful."""
        if len(self._hashes) > _MOST_WATCHED:
            self._hashes.clear()
        if self._hashes.setdefault(id(value), (value, now := hash(value)))[1] != now:
            raise SimulatorError(
                f"One {type(value).__name__} is changed and returned again, which changes the "
                "earlier outcomes too. Return a new one each time, or a tuple of its values."
            )
        return value

    def _learn(self, kind: type) -> Callable[[Any], Any]:
        copier: Callable[[Any], Any] = unshared
        options = getattr(kind, "__dataclass_params__", None)
        if options is None or issubclass(kind, list | set | dict | enum.Enum):
            if _has_own_equality(kind):
                copier = self._unchanged
            elif kind.__hash__ is not None and not is_array(kind):
                self.lasting.add(kind)
        elif is_changeable_dataclass(kind):
            copier = _dataclass_reader(kind)
        elif not options.frozen:
            copier = FieldsOf if cast(object, kind.__eq__) is object.__eq__ else _copy_of
        elif "torch" not in sys.modules:
            self.lasting.add(kind)
        self._copiers[kind] = copier
        return copier


def _has_own_equality(kind: type) -> bool:
    is_by_value = kind.__hash__ is not None and isinstance(kind.__eq__, FunctionType)
    return is_by_value and not (issubclass(kind, Fraction | dict | enum.Enum) or is_array(kind))


def _copy_of(value: Any) -> Any:
    return unshared(copy.copy(value))


def unshared(value: Any) -> Any:
    """The value itself, unless a later trial could alter it."""
    return kept_outcome(value) if can_change(value) else value


def kept_outcome(value: Any) -> Any:
    """In a form that no later trial can alter. A lone float32 stays one, since a CDF allows for
    its rounding."""
    if is_tensor(value) and value.ndim == 0 and value.is_floating_point() and value.itemsize < 8:
        return scalar_in(value)
    return read_outcome(value)


def _tensors_in(value: Any) -> dict[str, Any]:
    """Those of a frozen dataclass, which would be hashed by their addresses."""
    if "torch" not in sys.modules or not hasattr(type(value), "__dataclass_fields__"):
        return {}
    fields = ((field.name, getattr(value, field.name, None)) for field in dataclasses.fields(value))
    return {name: part for name, part in fields if is_tensor(part)}


def is_changeable_dataclass(kind: type) -> bool:
    return kind.__hash__ is None and hasattr(kind, "__dataclass_fields__")


def can_change(value: Any) -> bool:
    """Whether it holds a list, a set or an array, which a later trial might alter."""
    if isinstance(value, tuple):
        return any(map(can_change, value))
    return type(value).__hash__ is None or is_array(type(value)) or bool(_tensors_in(value))


def truth_of(answer: Any, what: str) -> bool:
    """What a predicate gave. Python would also take a generator, or `[False]`, as true."""
    if answer is True or answer is False:
        return answer
    value = answer if isinstance(answer, list | tuple | set | dict) else read_outcome(answer)
    if is_sympy(value) and value in (True, False):
        return bool(value == True)  # noqa: E712
    if isinstance(value, int | float) and value in (0, 1):
        return bool(value)
    remedy = "Compare it with something, or put bool(...) round it."
    if isinstance(value, Iterable) and not isinstance(value, str):
        remedy = "Put any(...) or all(...) round it, or bool(...) to ask whether it is not empty."
    elif isinstance(value, int) and value in (-1, -2):
        remedy = "To negate a truth value, write not in place of ~."
    elif value is None:
        remedy = "Return one of them on every path."
    shown = (
        repr(value) if is_plain(value) and len(repr(value)) < 30 else f"a {type(answer).__name__}"
    )
    raise InputError(f"{what} gave {shown}, but it must give True or False. {remedy}")


def is_missing(outcome: Any, inside: bool = False) -> bool:
    """None, NaN and infinity, which usually stand for a trial that went wrong."""
    if isinstance(outcome, tuple):
        return any(is_missing(item, True) for item in outcome)
    if isinstance(outcome, float | Decimal):
        return not math.isfinite(outcome)
    return outcome is None and not inside


def number_in(value: Any) -> Fraction | None:
    """The value of an outcome that is a finite number, and None for any other."""
    outcome = read_outcome(value)
    if isinstance(outcome, numbers.Rational):
        return Fraction(int(outcome.numerator), int(outcome.denominator))
    if _is_sympy_number(outcome):
        outcome = float(outcome)
    if hasattr(outcome, "as_integer_ratio") and math.isfinite(outcome):
        return Fraction(*outcome.as_integer_ratio())
    return None


def bounds_text(bounds: tuple[Fraction, Fraction]) -> str:
    """The end of the message for an outcome outside its bounds."""
    low, high = (repr(float(end)) if end.denominator > 1 else short_text(end) for end in bounds)
    return f"the bounds are ({low}, {high}). Correct the outcome or the bounds."


def outcome_label(outcome: Any) -> str:
    return (outcome if isinstance(outcome, str) else repr(outcome))[:200]


def jsonable(outcome: Any) -> Any:
    if isinstance(outcome, tuple):
        return [jsonable(part) for part in outcome]
    finite = isinstance(outcome, float) and outcome - outcome == 0
    return outcome if finite or isinstance(outcome, int | str | None) else repr(outcome)


class OutcomeIndex:
    """Finds a simulator's outcome among the outcomes of a law.

    They match when they are equal, or when one is a float and the other rounds to it. So 0.1,
    `Fraction(1, 10)` and `Decimal("0.1")` are one outcome, on either side and inside tuples
    and dataclasses too.
    """

    def __init__(self, outcomes: Iterable[Any]) -> None:
        self.outcomes = list(outcomes)
        self._places = {outcome: place for place, outcome in enumerate(self.outcomes)}
        self._in_floats: dict[Any, list[int]] | None = None

    def find(self, outcome: Any) -> int | None:
        """Its place among the law's outcomes. None if it matches none, or several alike."""
        if (place := self._places.get(outcome)) is not None:
            return place
        if not self.outcomes:
            return None
        if self._in_floats is None:
            in_floats: dict[Any, list[int]] = {}
            for place, listed in enumerate(self.outcomes):
                in_floats.setdefault(as_float_outcome(listed), []).append(place)
            self._in_floats = in_floats
        candidates = self._in_floats.get(as_float_outcome(outcome), ())
        matches = [place for place in candidates if _alike(outcome, self.outcomes[place])]
        return matches[0] if len(matches) == 1 else None

    def near_miss(self, outcome: Any, owner: str = "The law") -> str | None:
        """Why an outcome that matches nothing was probably meant as one of the law's."""
        for listed in self.outcomes[:10_000]:
            if cause := _cause_of_miss(outcome, listed):
                return f"{owner} has {listed!r:.60}, which is not {outcome!r:.60}: {cause}"
        if isinstance(outcome, tuple) and outcome and all(x in self._places for x in outcome):
            return (
                f"{owner} has each entry of {outcome!r:.60}, but a row is one outcome. Take one "
                "entry, with of=0, or make each entry a trial, as with ravel()."
            )
        return None


def _is_sympy_number(value: Any) -> bool:
    return is_sympy(value) and bool(getattr(value, "is_number", False) and value.is_real)


def _spelled_out(outcome: Any) -> Any:
    """A dataclass as the tuple of its class and the fields that its equality compares."""
    options = getattr(type(outcome), "__dataclass_params__", None)
    if options is None or not options.eq:
        return outcome
    fields = (
        getattr(outcome, field.name) for field in dataclasses.fields(outcome) if field.compare
    )
    parts = (type(outcome), *fields)
    return outcome if can_change(parts) else parts


def as_float_outcome(outcome: Any) -> Any:
    """The outcome as a simulator that works in floats would return it."""
    if type(outcome) in _UNCHANGED:
        return outcome
    if isinstance(outcome := _spelled_out(outcome), tuple):
        return tuple(map(as_float_outcome, outcome))
    if isinstance(outcome, frozenset):
        return frozenset(map(as_float_outcome, outcome))
    exact = isinstance(outcome, Fraction | Decimal) or _is_sympy_number(outcome)
    return float(outcome) if exact and number_in(outcome) and abs(outcome) < 1e308 else outcome


def _alike(a: Any, b: Any) -> bool:
    """Of two outcomes that round alike: whether a float is the only cause of any difference."""
    a, b = _spelled_out(a), _spelled_out(b)
    if isinstance(a, tuple):
        return all(map(_alike, a, b))
    if isinstance(a, frozenset):
        partners = {as_float_outcome(member): member for member in b}
        return len(a) == len(b) and all(_alike(x, partners[as_float_outcome(x)]) for x in a)
    return isinstance(a, float) or isinstance(b, float) or bool(a == b)


def _cause_of_miss(outcome: Any, listed: Any) -> str | None:
    outcome, listed = _spelled_out(outcome), _spelled_out(listed)
    if isinstance(outcome, tuple) and isinstance(listed, tuple):
        if len(outcome) != len(listed):
            return None
        unequal = [(a, b) for a, b in zip(outcome, listed, strict=True) if _differ(a, b)]
        causes = [_cause_of_miss(a, b) for a, b in unequal]
        return causes[0] if causes and all(causes) else None
    if isinstance(outcome, tuple) and len(outcome) == 1 and not _differ(outcome[0], listed):
        return "it is a row with one entry. Take that entry, with of=0 or its column."
    a, b = number_in(outcome), number_in(listed)
    if a is not None and b is not None:
        return _rounding_between(a, b)
    for member, other in ((outcome, listed), (listed, outcome)):
        if isinstance(member, enum.Enum) and other in (member.name, member.value):
            return "an Enum member is neither its name nor its value. Use the same on both sides."
        if isinstance(member, str) and not isinstance(other, str) and _spells(member, other):
            return "one is text, and the other is not. Use one type on both sides."
    return None


def _spells(text: str, value: Any) -> bool:
    if isinstance(value, float) and re.fullmatch(r"-?[0-9]{1,30}/[1-9][0-9]{0,30}", text):
        return float(Fraction(text)) == value
    return text == str(value)


def _differ(a: Any, b: Any) -> bool:
    return bool(as_float_outcome(a) != as_float_outcome(b)) or not _alike(a, b)


def _rounding_between(a: Fraction, b: Fraction) -> str | None:
    if a == b or max(abs(a), abs(b)) > 1e38 or (a.denominator == b.denominator == 1):
        return None
    if a == _single(b) or b == _single(a):
        return "one was rounded to a float32. Compute in float64, or round the outcome."
    if abs(a - b) <= _NEAR * max(abs(a), abs(b)) or (not a * b and abs(a - b) < 1e-14):
        return "they differ by a float's rounding. Round the outcome, or count in whole numbers."
    places = next((n for n in range(16) if round(float(a), n) == float(a)), 0)
    if places > 1 and abs(float(a) - round(b, places)) < 1e-15:
        return f"it was rounded to {places} places. Keep every digit, or round the law too."
    return None


def _single(number: Fraction) -> Fraction:
    return Fraction(struct.unpack("f", struct.pack("f", float(number)))[0])
