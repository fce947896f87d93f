"""Which of a law's outcomes an outcome is, and why one that is none may have been meant as one."""

from __future__ import annotations

import dataclasses
import enum
import re
import struct
from collections.abc import Iterable
from decimal import Decimal
from fractions import Fraction
from typing import Any

from exactprob.core.fields import Fields, names_in
from exactprob.core.outcomes import PLAIN, can_change, is_sympy_number, number_in
from exactprob.errors import InputError

_UNCHANGED = PLAIN | {float}
NEAR = 1e-9
"""Numbers within this share of each other may differ only by a float's rounding."""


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

    def require_outcomes(self, outcome: Any) -> None:
        """For one that matches nothing. Chances of its fields pass for a law if they sum to 1."""
        if (names := names_in(outcome)) and all(x in names for x in self.outcomes):
            raise InputError(
                f"exact was read as a law, but its keys are fields of the outcome {outcome!r:.60}. "
                "For the chance or the mean of each, give bounds=(low, high)."
            )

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
    exact = isinstance(outcome, Fraction | Decimal) or is_sympy_number(outcome)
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
        if isinstance(member, Fields) and _without_names(member) == other:
            return "one has named fields, and the other has none. Take what is meant, with of=."
    if isinstance(outcome, str) and outcome.strip().casefold() == str(listed).strip().casefold():
        return "they differ in case or in white space. Spell them alike."
    return None


def _without_names(fields: Fields) -> Any:
    values = tuple(dict.values(fields))
    return values[0] if len(values) == 1 else values


def _spells(text: str, value: Any) -> bool:
    if isinstance(value, float) and re.fullmatch(r"-?[0-9]{1,30}/[1-9][0-9]{0,30}", text):
        return float(Fraction(text)) == value
    if isinstance(value, int | float) and (money := re.fullmatch(r"[$€£¥]?([0-9.]+) ?€?", text)):
        return money[1] in (str(value), f"{value:.2f}")
    if isinstance(value, tuple) and re.split(r"[\s,;|]+", text) == list(map(str, value)):
        return True
    if isinstance(value, frozenset):
        return text[:1] == "{" and set(text[1:-1].split(", ")) == set(map(repr, value))
    return text == (value.decode(errors="replace") if isinstance(value, bytes) else str(value))


def _differ(a: Any, b: Any) -> bool:
    return bool(as_float_outcome(a) != as_float_outcome(b)) or not _alike(a, b)


def _rounding_between(a: Fraction, b: Fraction) -> str | None:
    if a == b or max(abs(a), abs(b)) > 1e38 or (a.denominator == b.denominator == 1):
        return None
    if a == _single(b) or b == _single(a):
        return "one was rounded to a float32. Compute in float64, or round the outcome."
    if abs(a - b) <= NEAR * max(abs(a), abs(b)) or (not a * b and abs(a - b) < 1e-14):
        return "they differ by a float's rounding. Round the outcome, or count in whole numbers."
    for short, long in ((a, b), (b, a)):
        places = next((n for n in range(16) if round(float(short), n) == float(short)), 0)
        if places > 1 and abs(float(short) - round(long, places)) < 1e-15:
            return f"one was rounded to {places} places. Keep every digit, or round both."
    return None


def _single(number: Fraction) -> Fraction:
    return Fraction(struct.unpack("f", struct.pack("f", float(number)))[0])
