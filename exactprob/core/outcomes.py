"""What a simulator returns, as a value that can be counted."""

from __future__ import annotations

import copy
import dataclasses
import enum
import math
import numbers
import sys
from collections import Counter
from collections.abc import Callable, Iterable
from decimal import Decimal
from fractions import Fraction
from types import FunctionType
from typing import Any, cast

from exactprob.core.fields import Fields, FieldsOf, is_record, named_tuple_of
from exactprob.core.foreign.tensors import is_array, is_tensor, items_of, scalar_in
from exactprob.core.numerals import is_sympy, short_text
from exactprob.errors import InputError, SimulatorError

PLAIN: frozenset[type] = frozenset({int, bool, str, type(None)})
_UNCHANGED = PLAIN | {float}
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
        return read_outcome(named_tuple_of(value)) if is_record(type(value)) else value.item()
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
            elif not _is_changeable(kind):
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
    return _is_changeable(type(value)) or bool(_tensors_in(value))


def _is_changeable(kind: type) -> bool:
    return kind.__hash__ is None or is_array(kind) or is_record(kind)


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
    if is_sympy_number(outcome):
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


def is_sympy_number(value: Any) -> bool:
    return is_sympy(value) and bool(getattr(value, "is_number", False) and value.is_real)
