"""The places in a state at which a value may be kept, each with a lasting name."""

from __future__ import annotations

import enum
import operator
import types
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from fractions import Fraction
from typing import Any

from exactprob.engine.kernel.lowering.basic_blocks import GENERATOR
from exactprob.engine.kernel.operations.paused import PausedGenerator
from exactprob.engine.kernel.operations.program import (
    POSITION,
    RUNNER,
    VARIABLES,
    Frame,
    Position,
    Program,
    Runner,
    frames_of,
    position_of,
)
from exactprob.engine.kernel.replay.stand_ins import StandIn, contents_of, is_stand_in
from exactprob.source.ownership import home, is_library
from exactprob.source.reflection import (
    MISSING,
    is_numpy,
    native_base,
    read_cell,
    read_slot,
    slots_of,
)

Visit = Callable[[str, object], object]
"""From a place's name and its value, to what it should hold. None keeps the value, unopened."""
_Variable = tuple[int, str, bool]
"""Its index in a frame, its place's name, and whether a number there is already accounted for."""
INSIDE = "[:]"
"""Ends the name of the list that a stand-in keeps its items in."""
_FEW_ITEMS = 4
"""The items of a longer sequence share one name."""
_DEEPEST = 30
_COLLECTIONS = (list, dict, set, Counter, defaultdict)


class Places:
    """One walk over a state. A place that it misses only keeps its value as it is."""

    def __init__(self, lasting: dict[int, object], visit: Visit, goes_inside: bool = False) -> None:
        """With `goes_inside`, it also visits the lists that stand-ins keep their items in."""
        self._lasting, self._visit, self._goes_inside = lasting, visit, goes_inside
        self._seen: set[int] = set()
        self._depth = 0

    def in_stack(self, stack: Frame) -> Frame:
        """Callers go first, since they name an object alike wherever their callees pause."""
        frames, stack = frames_of(stack), ()
        for frame in reversed(frames):
            stack = self._in_frame(frame) + stack
        return stack

    def _in_frame(self, frame: Frame) -> Frame:
        runner, values = frame[RUNNER], list(frame)
        for index, name, is_known in _variables(runner.program, position_of(frame)):
            if not (is_known and type(values[index]) in (int, float)):
                values[index] = self.at(name, values[index])
        if type(runner) is Runner:
            self._in_closure(runner.function)
        return tuple(values)

    def _in_closure(self, function: types.FunctionType) -> None:
        names, cells = function.__code__.co_freevars, function.__closure__ or ()
        for name, cell in zip(names, cells, strict=True):
            if self._is_new(cell) and (held := read_cell(cell)) is not MISSING:
                cell.cell_contents = self.at(f"closure.{name}", held)

    def _is_new(self, value: object) -> bool:
        if id(value) in self._seen or id(value) in self._lasting:
            return False
        self._seen.add(id(value))
        return True

    def at(self, name: str, value: object) -> object:
        """What the place of this name should hold in place of the value."""
        kind = type(value)
        if kind in (int, float, str, Fraction) or is_numpy(kind, "int64", "float64"):
            return value if (new := self._visit(name, value)) is None else new
        if self._depth > _DEEPEST or not (issubclass(kind, tuple) or self._is_new(value)):
            return value
        if type(contents_of(value)) in _COLLECTIONS and self._visit(name, value) is None:
            return value
        self._depth += 1
        value = self._opened(name, value, kind)
        self._depth -= 1
        return value

    def _opened(self, name: str, value: Any, kind: Any) -> object:
        if kind is PausedGenerator:
            value.frame = value.frame and self._in_frame(value.frame)
        elif kind is types.FunctionType:
            self._in_closure(value)
        elif self._goes_inside and (kind is enumerate or kind is zip):
            for inner in value.__reduce__()[1]:
                self.at(name, inner)
        elif kind is types.MethodType:
            self.at(name, value.__self__)
        elif issubclass(kind, StandIn):
            items = kind._kept_items(value) if self._goes_inside else None
            if items is not None and self._is_new(items):
                self._visit(name + INSIDE, items)
        elif not (is_stand_in(value) or issubclass(kind, type | enum.Enum)):
            return self._in_object(name, value, kind)
        return value

    def _in_object(self, name: str, value: Any, kind: Any) -> Any:
        native: Any = native_base(kind)
        if native is tuple:
            items = self._items(name, list(tuple.__iter__(value)))
            is_same = all(map(operator.is_, items, tuple.__iter__(value)))
            return value if is_same or kind.__dictoffset__ else tuple.__new__(kind, items)
        if native is list:
            list.__setitem__(value, slice(None), self._items(name, list.copy(value)))
        elif issubclass(native, dict):
            for key, item in list(native.items(value)):
                part = f"{name}[{key}]" if type(key) is str else f"{name}[]"
                # Setting an entry hashes its key, which may run the user's code.
                if type(key) in (int, str, bool):
                    native.__setitem__(value, key, self.at(part, item))
        is_users = id(kind) in self._lasting and not is_library(home(kind))
        if kind is types.SimpleNamespace or (is_users and native is object):
            self._in_attributes(value, kind)
        return value

    def _items(self, name: str, items: list[object]) -> list[object]:
        is_short = len(items) <= _FEW_ITEMS
        return [self.at(f"{name}[{i if is_short else ''}]", x) for i, x in enumerate(items)]

    def _in_attributes(self, value: object, kind: type) -> None:
        attributes = object.__getattribute__(value, "__dict__") if kind.__dictoffset__ else {}
        for name, item in attributes.items():
            attributes[name] = self.at(f"{kind.__qualname__}.{name}", item)
        for member in slots_of(kind):
            if (item := read_slot(member, value)) is not MISSING:
                member.__set__(value, self.at(f"{kind.__qualname__}.{member.__name__}", item))


class GuessedPlaces:
    """Walks the states of one attempt for the sake of a few places, as must be done on each path.

    Those are most often plain variables. Once that is known, nothing else is opened.
    """

    def __init__(
        self, lasting: dict[int, object], names: Iterable[str], goes_inside: bool = False
    ) -> None:
        self._lasting, self._goes_inside = lasting, goes_inside
        self._names = {name.removesuffix(INSIDE) for name in names}
        self._unplaced = set(self._names)
        """Those that have not been met as a variable of a plain function."""
        self._wanted: dict[tuple[Program, int], tuple[list[_Variable], int]] = {}

    def in_stack(self, stack: Frame, visit: Visit) -> Frame:
        start, found = 0, list[_Variable]()
        while start < len(stack):
            key = stack[start + RUNNER].program, stack[start + POSITION]
            variables, width = self._wanted.get(key) or self._plan(*key)
            found[:0] = [(start + i, x, known) for i, x, known in variables] if start else variables
            start += width
        if self._unplaced:
            return Places(self._lasting, visit, self._goes_inside).in_stack(stack)
        for index, name, is_known in found:
            if issubclass(kind := type(value := stack[index]), StandIn):
                if self._goes_inside and (items := kind._kept_items(value)) is not None:
                    visit(name + INSIDE, items)
                elif kind._contents(value) is not value:
                    visit(name, value)
            elif not (is_known and kind in (int, float)):
                new = Places(self._lasting, visit, self._goes_inside).at(name, value)
                stack = stack if new is value else (*stack[:index], new, *stack[index + 1 :])
        return stack

    def _plan(self, program: Program, number: int) -> tuple[list[_Variable], int]:
        position = program.positions[number]
        variables = [each for each in _variables(program, position) if each[1] in self._names]
        if GENERATOR not in position.names:
            self._unplaced -= {name for _, name, _ in variables}
        return self._wanted.setdefault((program, number), (variables, position.width))


def _variables(program: Program, position: Position) -> list[_Variable]:
    counters = {index for index, _ in position.counters}
    return [
        (index, f"{program.code.co_qualname}.{name}", index in counters or name in program.tested)
        for index, name in enumerate(position.names, VARIABLES)
    ]
