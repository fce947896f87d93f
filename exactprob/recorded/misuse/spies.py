"""Stand-ins that answer as a cell does, and note each question that is meant for its twin.

The twin of the number 6 is the text "6", and that of the text "no" is False.
"""

from __future__ import annotations

import operator
import re
import sys
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from exactprob.core.fields import Fields
from exactprob.recorded.cells import value_spelled
from exactprob.recorded.column_types import ColumnType
from exactprob.source.ownership import Author, author_of_file

_FRACTION = re.compile(r"-?[0-9]{1,30}/[1-9][0-9]{0,30}")
_PRINTED = re.compile(r"(\w+\(|[(\[{])[^\w]*\w.*[)\]}]", re.DOTALL)


class Suspicion(NamedTuple):
    message: str
    spies: tuple[Spy, ...] = ()
    """Reading the column of one of these the other way would mend it."""
    needs_effect: bool = True
    """Whether it only counts if the answer that was meant would change the function's result."""
    is_typo: bool = False
    """Whether text is compared with other text, which no other reading would mend."""


TILDE = Suspicion(
    "applies ~ to a truth value, of which Python makes -1 or -2. To negate one, write not in place "
    "of ~, as in not row.won."
)


class Transcript:
    """What one call asked of the spies, and how they are to answer."""

    def __init__(self) -> None:
        self.is_open = False
        """Between calls a spy equals nothing, in case a function has kept one."""
        self.is_generous = False
        """Whether to give the answer that was meant."""
        self.flipped: Collection[int] = ()
        """The lookups, by their order, in which a spy has its twin's hash."""
        self.lookups: list[Spy | None] = []
        """None for one that found the cell."""
        self.matched: set[int] = set()
        self.suspicions: list[Suspicion] = []
        self.has_arrays = False
        """Whether a tuple of numbers is given as a NumPy array."""
        self.has_operator = False
        """Whether a tuple met an operator, which an array would apply to each entry."""
        self.whole_array: str | None = None
        """An array was compared with a number. That is right if some outcomes are numbers."""


class Spy:
    value: Any
    twins: tuple[Any, ...]
    columns: tuple[tuple[Any, ColumnType], ...]
    """Those of a file's text that it came from, with their names."""
    notes: Transcript

    def answer(self, real: Any, meant: Any, message: str) -> Any:
        self.notes.suspicions.append(Suspicion(message, (self,)))
        return meant if self.notes.is_generous else real

    def swapped(self) -> Any:
        return _made(self.twins[0], (self.value,), self.columns, self.notes)

    def __hash__(self) -> int:
        notes = self.notes
        notes.lookups.append(self)
        return hash(self.twins[0] if len(notes.lookups) - 1 in notes.flipped else self.value)

    def __eq__(self, other: object) -> Any:
        notes, theirs = self.notes, other.value if isinstance(other, Spy) else other
        if not (notes.is_open and (theirs is other or other.notes is notes)):  # type: ignore[attr-defined]
            return False
        if (answer := self.value == theirs) is True:
            if theirs is other:
                notes.matched.add(id(self))
            if notes.lookups and notes.lookups[-1] is self:
                notes.lookups[-1] = None
        elif isinstance(theirs, str | int | float | Fraction) and theirs in self.twins:
            if self.value in ("T", "F", "Y", "N") and type(theirs) is not bool:
                return False  # The card T is no 1.
            message = (
                f"looks for {theirs!r}, but the data is read as {self.value!r}, which is not equal "
                f"to it. Compare with {self.value!r} itself, or convert the outcome first."
            )
            spies = (self, other) if isinstance(other, Spy) else (self,)
            is_typo = type(theirs) is type(self.value)
            notes.suspicions.append(Suspicion(message, spies, needs_effect=False, is_typo=is_typo))
            return notes.is_generous
        elif type(theirs) is tuple and ",".join(map(str, theirs)) in self.twins:
            message = f"looks for {theirs!r}, but the cell {self.twins[0]!r} is read as {self!r}."
            notes.suspicions.append(
                Suspicion(f"{message} Write it in brackets.", needs_effect=False)
            )
        return answer

    def __ne__(self, other: object) -> Any:
        equal = self == other
        return not equal if type(equal) is bool else ~equal

    def __add__(self, other: Any) -> Any:
        """Numbers add up where their text would be joined."""
        if not isinstance(other, Spy):
            return self.value + other
        total, twin = self.value + other.value, self.twins[0] + other.twins[0]
        return _made(total, (twin,), self.columns + other.columns, self.notes)

    def __repr__(self) -> str:
        return repr(self.value)

    def __str__(self) -> str:
        text, written = str(self.value), self.twins[0]
        if not self.columns or type(self.value) is str or text == written:
            return text
        return self.answer(text, written, f"makes {text!r} of {written!r}. Leave out str().")

    def __format__(self, spec: str) -> str:
        return format(self.value, spec) if spec else str(self)


class _WholeSpy(Spy, int):
    def __invert__(self) -> Any:
        if self.value not in (0, 1):
            return -1 - self.value
        self.notes.suspicions.append(TILDE)
        return not self.value if self.notes.is_generous else -1 - self.value


class _FloatSpy(Spy, float):
    pass


def _ordering(compare: Callable[[Any, Any], Any]) -> Callable[[Spy, Any], Any]:
    def method(self: Spy, other: Any) -> Any:
        real = compare(self.value, theirs := _plain(other))
        number = value_spelled(theirs) if isinstance(theirs, str) else None
        if number is None and self.columns and self.notes.is_generous:
            raise TypeError("A stray word among numbers is no reason to order them as text.")
        if bool in (type(number), type(self.twins[0])) or number is None:
            return real
        if (meant := compare(self.twins[0], number)) == real:
            return real
        message = f"orders {self.value!r} and {theirs!r} as text. Convert them, as with int()."
        return self.answer(real, meant, message)

    return method


class _TextSpy(Spy, str):
    """Its parts are spies too."""

    __lt__, __le__ = _ordering(operator.lt), _ordering(operator.le)
    __gt__, __ge__ = _ordering(operator.gt), _ordering(operator.ge)

    def __bool__(self) -> bool:
        message = (
            f"tests the text {self.value!r} for truth, and Python takes any text as true. Compare "
            f"it, as in != {self.value!r}."
        )
        return bool(self.twins[0]) or self.answer(True, False, message)

    def __mul__(self, times: Any) -> Any:
        message = (
            f"multiplies the text {self.value!r}, which repeats it. Convert it, as with int()."
        )
        return self.answer(self.value * times, self.twins[0] * times, message)

    __rmul__ = __mul__

    def __getitem__(self, place: Any) -> Any:
        return spy_on(self.value[place], self.notes)

    def __iter__(self) -> Iterator[Any]:
        return (spy_on(letter, self.notes) for letter in self.value)

    def strip(self, *letters: Any) -> Any:
        return spy_on(self.value.strip(*letters), self.notes)


class _PrintedSpy(str):
    """A list whose items are no literals, such as `[8H, 2S]`. It stays text, of so many letters."""

    notes: Transcript

    def _note(self, use: str) -> None:
        """A parser, such as that of JSON, may well count its letters."""
        if author_of_file(sys._getframe(2).f_code.co_filename) in (Author.USER, Author.EXACTPROB):
            message = (
                f"{use} the letters of the text {self!r:.40}, which is no list. Save plain numbers "
                "or strings, or split it, as with x[1:-1].split(', ')."
            )
            self.notes.suspicions.append(Suspicion(message, needs_effect=False))

    def __len__(self) -> int:
        self._note("counts")
        return super().__len__()

    def __iter__(self) -> Iterator[str]:
        self._note("goes through")
        return super().__iter__()

    def __bool__(self) -> bool:
        return True


def _noted(name: str) -> Callable[[ArraySpy, Any], Any]:
    def method(self: ArraySpy, other: Any) -> Any:
        self.notes.has_operator = True
        if name == "__radd__":
            return other + tuple(self)
        return getattr(operator, name.replace("rmul", "mul"))(tuple(self), other)

    return method


def as_numbers(items: tuple[Any, ...]) -> Any:
    """An array, if they are all numbers, all text, or rows of numbers that have one length."""
    with suppress(ValueError):
        if (array := np.array(items)).dtype.kind in "biuf" or set(map(type, items)) == {str}:
            return array
    return items


def is_in_the_line(item: object, cells: Iterable[Any]) -> bool:
    """Whether it is some whole words of a line of a log, which was split into these cells."""
    if type(item) is not str or not item.strip():
        return False
    line = " ".join(str(_plain(cell)) for cell in cells)
    line, item = (" ".join(re.split(r"[\s,;|]+", x.strip())) for x in (line, item))
    return bool(re.search(rf"(?<![^\s=:]){re.escape(item)}(?![^\s=:,.!])", line))


class ArraySpy(tuple[Any, ...]):
    """A tuple that notes being compared with a list, text or a number. So does a slice of it."""

    notes: Transcript

    def __new__(cls, items: Any, notes: Transcript) -> ArraySpy:
        spy = super().__new__(cls, items)
        spy.notes = notes
        return spy

    def __eq__(self, other: object) -> bool:
        self.notes.has_operator = True
        if isinstance(other, list) or (type(other) is str and other.startswith(("(", "["))):
            shown = tuple(other) if isinstance(other, list) else "a tuple"
            message = (
                f"looks for {other!r:.60}, but the data's arrays are read as tuples, which equal "
                f"no {'list' if isinstance(other, list) else 'text'}. Compare with {shown!s:.60}."
            )
            self.notes.suspicions.append(Suspicion(message, needs_effect=False))
        elif isinstance(other, int | float):
            self.notes.whole_array = (
                f"compares a whole array with {other!r}, but the data's arrays are read as "
                f"tuples. Write {other!r} in x, or np.array(x) == {other!r}."
            )
        return tuple(self) == other

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __contains__(self, item: object) -> bool:
        is_found = super().__contains__(item)
        if not is_found and not self.notes.suspicions and is_in_the_line(item, self):
            message = (
                f"looks for the words {item!r:.40} in a row of cells, {tuple(self)!r:.60}. "
                "Test one cell; or, if each line is one label, put it in quotation marks."
            )
            self.notes.suspicions.append(Suspicion(message, needs_effect=False))
        return is_found

    def __getitem__(self, place: Any) -> Any:
        part = super().__getitem__(place)
        return ArraySpy(part, self.notes) if isinstance(place, slice) else part

    __hash__ = tuple.__hash__
    __lt__, __le__, __gt__, __ge__ = map(_noted, ("__lt__", "__le__", "__gt__", "__ge__"))
    __add__, __radd__, __mul__, __rmul__ = map(
        _noted, ("__add__", "__radd__", "__mul__", "__rmul__")
    )


def spy_on(
    value: Any, notes: Transcript, written: str = "", column: tuple[Any, ColumnType] | None = None
) -> Any:
    """`written` is the value's text in a file's `column`. A value with no twin is left as it is."""
    value = str(value) if isinstance(value, np.str_) else value
    kind, columns = type(value), (column,) if column and written else ()
    if kind is str:
        if _FRACTION.fullmatch(value):  # No column is ever read as fractions.
            return _made(value, (Fraction(value),), (), notes)
        if _PRINTED.fullmatch(value):
            printed = _PrintedSpy(value)
            printed.notes = notes
            return printed
        # Beside 0, roulette's 00 is no way to write it.
        is_pocket = column and value == "00" and column[1].fewest_digits == 1
        if is_pocket or (twin := value_spelled(value)) is None:
            return value
        twins = (twin, *_spellings(twin)) if type(twin) is bool and columns else (twin,)
    elif kind in (bool, int, float):
        twins = (written or str(value), *_spellings(value))
    elif kind is tuple and notes.has_arrays and (array := as_numbers(value)) is not value:
        return array
    elif kind in (tuple, list):
        items = [spy_on(item, notes) for item in value]
        return ArraySpy(items, notes) if kind is tuple else items
    elif isinstance(value, tuple) and hasattr(value, "_fields"):
        return tuple.__new__(kind, [spy_on(item, notes) for item in value])
    elif kind is np.ndarray and value.ndim == 1 and value.dtype.kind in "UO":
        return np.fromiter((spy_on(item, notes) for item in value), object)
    elif kind is dict:
        return {name: spy_on(item, notes) for name, item in value.items()}
    else:
        return value
    return _made(value, twins, columns, notes)


def _spellings(value: float) -> tuple[Any, ...]:
    text = str(value)
    return text, text.lower(), text.upper(), text.removesuffix(".0")


def _made(value: Any, twins: tuple[Any, ...], columns: Any, notes: Transcript) -> Spy:
    spy = {str: _TextSpy, float: _FloatSpy}.get(type(value), _WholeSpy)(value)
    spy.value, spy.twins, spy.columns, spy.notes = value, twins, columns, notes
    return spy


def _plain(value: Any) -> Any:
    return value.value if isinstance(value, Spy) else value


def without_spies(result: Any) -> Any:
    if isinstance(result, tuple):
        return tuple(map(without_spies, result))
    if isinstance(result, Fields):
        return {name: without_spies(item) for name, item in dict.items(result)}
    return _plain(result)
