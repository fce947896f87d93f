"""States as values: equal only where no later code could tell them apart.

An encoding records the exact type of everything, the order of dicts, and which references are to
the same object. What it does not understand, it declines, and the path carries on unmerged.
"""

from __future__ import annotations

import enum
import functools
import itertools
import pickle
import random
import re
import sys
import types
from collections import Counter, OrderedDict, defaultdict, deque
from collections.abc import Iterable
from decimal import Decimal
from fractions import Fraction
from typing import Any

from exactprob.core.numerals import is_sympy
from exactprob.engine.kernel.operations.program import FixedRunner, Runner
from exactprob.engine.kernel.registry import Families, Family
from exactprob.engine.kernel.replay.attempt import Attempt
from exactprob.engine.kernel.replay.recording import RealRandom
from exactprob.engine.kernel.replay.stand_ins import (
    Contents,
    Freezable,
    Unmergeable,
    is_stand_in,
    real_type,
)
from exactprob.engine.kernel.states.rebuilding import Builder, Code, Frozen
from exactprob.engine.kernel.uniforms.lazy import Polytopes
from exactprob.source.reflection import MISSING, native_base, read_cell, read_slot, slots_of

_SIMPLE = frozenset({int, str, type(None)})
_IMMUTABLE = frozenset({tuple, range, float, int, str, bytes, Fraction, Decimal, complex})
_WRAPPERS = frozenset({enumerate, zip, map, filter})
_ITERATORS = frozenset(
    {
        *map(type, map(iter, ([], (), "", "é", b"", range(0), range(1 << 70)))),
        *(type(reversed([])), reversed, *_WRAPPERS),
    }
)
_ONLY_RETURNS = (lambda self: self).__code__.co_code
_PLAIN_CLASSES = (Counter, OrderedDict, defaultdict, deque, random.Random, random.SystemRandom)
_STATELESS = (
    *(types.ModuleType, types.CodeType, types.MethodDescriptorType, types.WrapperDescriptorType),
    *(FixedRunner, enum.Enum, re.Pattern),
)


class Snapshots:
    """Encodes states as hashable values, so that equal states can be found and rebuilt.

    An encoding is an int, a str or None, or else a tuple of a builder and its arguments.
    """

    def __init__(self, attempt: Attempt) -> None:
        self._attempt, self._lasting = attempt, attempt.sandbox.lasting
        habits = attempt.sandbox.habits
        self._sees_dicts = not {"__dict__", "vars"}.isdisjoint(habits.names)
        self._by_identity = bool(habits.compares_identity)
        self._simple = frozenset({type(None)}) if self._by_identity else _SIMPLE
        self._for_set = attempt.part(Families).first(Family.for_set)
        self._for_iterator = attempt.part(Families).first(Family.for_iterator)
        self._polytopes = attempt.part(Polytopes)
        self.atoms: dict[int, object] = {}
        """The objects that states hold as they are, by their ids."""
        self._numbers: dict[int, int] = {}
        self._substitutes: dict[int, object] = {}
        self._contents = Contents()

    def freeze(
        self,
        values: tuple[object, ...],
        substitutes: dict[int, object] | None = None,
        takes_urn: bool = False,
    ) -> tuple[Frozen, Contents]:
        """`substitutes` has what to encode in place of some collections, by their ids.

        With `takes_urn`, the encoding leaves out the contents of `Contents.urn`.
        """
        self._numbers, self._substitutes = {}, substitutes or {}
        contents = self._contents = Contents(False, [], {}, [], {}, takes_urn)
        try:
            encoded = self._each(values)
        except RecursionError:
            raise Unmergeable("a structure that is nested too deeply") from None
        polytope = self._polytopes.freeze(contents.variables) if contents.variables else None
        mentions = contents.mentions
        annexes = tuple((type(x), x.freeze(mentions[x])) for x in mentions) if mentions else ()
        return Frozen(encoded, polytope, annexes), contents

    def _each(self, values: Iterable[object]) -> Code:
        simple, encode = self._simple, self._encode
        return tuple([value if type(value) in simple else encode(value) for value in values])

    def _atom(self, value: object) -> Code:
        self.atoms[id(value)] = value
        return Builder.atom, id(value)

    def _encode(self, value: Any) -> object:
        kind, identity = type(value), id(value)
        if kind is int and -5 <= value <= 256:
            return value  # CPython keeps one object for each of these.
        if kind is FixedRunner or kind is bool or value is MISSING:
            self.atoms[identity] = value
            return Builder.atom, identity
        if identity in self._numbers:
            return Builder.again, self._numbers[identity]
        if identity in self._substitutes:
            return self._encode(self._substitutes[identity])
        if issubclass(kind, Freezable) and identity not in self._lasting:
            if kind._has_identity:
                self._numbers[identity] = len(self._numbers)
                self._contents.objects.append(value)
            return self._encode_ours(value, kind)
        if kind in _IMMUTABLE and not self._by_identity:
            return self._immutable(value, kind)
        if identity in self._lasting:
            return self._atom(value)
        self._numbers[identity] = len(self._numbers)
        self._contents.objects.append(value)
        if kind is list:
            return Builder.new_list, self._each(value)
        if kind is dict:
            return Builder.new_dict, self._each(value), self._each(value.values())
        if kind is types.FunctionType:
            return self._encode_function(value)
        if kind in _ITERATORS:
            maker, arguments, *position = value.__reduce__()
            # Rebuilding would move a position that the list has shrunk past back within it.
            if position and _is_past_the_end(value, arguments[0], *position):
                raise Unmergeable("a loop over a list that has shrunk")
            if kind in _WRAPPERS and any(map(_may_restart, arguments)):
                raise Unmergeable("an iterator whose __iter__ does more than return it")
            return Builder.iterator, maker, self._each(arguments), *position
        if kind in _IMMUTABLE:
            return Builder.numbered, self._immutable(value, kind)
        return self._encode_rarer(value, kind)

    def _encode_ours(self, value: Freezable, kind: type[Freezable]) -> Code:
        fixed, held = kind._freeze(value, self._contents)
        return Builder.ours, kind, fixed, self._each(held) if held else ()

    def _immutable(self, value: Any, kind: type) -> Code:
        if kind is tuple:
            return Builder.new_tuple, self._each(value)
        if kind is range:
            return Builder.call, range, value.start, value.stop, value.step
        if kind is float:
            # A container finds NaN by its identity alone.
            if id(value) in self._attempt.floats.meanings or value != value:
                return self._atom(value)
            return Builder.call, float.fromhex, value.hex()
        if kind is Decimal or kind is complex:
            return Builder.call, kind, str(value)
        return Builder.value, kind, value

    def _encode_rarer(self, value: Any, kind: Any) -> Code:
        numpy = sys.modules.get("numpy")
        if kind is RealRandom:
            return Builder.stream, value.getstate()
        if _is_numpy_generator(value):
            if sum(map(_is_numpy_generator, self._contents.objects)) > 1:
                raise Unmergeable("two seeded generators, which may share their source")
            return Builder.numbered, (Builder.call, pickle.loads, pickle.dumps(value))
        if kind is set or kind is frozenset:
            if (stand_in := self._for_set(value)) is None:
                raise Unmergeable("a set whose order the code looks at (sort it, or use a list)")
            return self._encode_ours(stand_in, type(stand_in))
        if kind is Runner:
            return Builder.runner, value.program, self._encode(value.function)
        if kind is types.MethodType:
            is_ours = type(value.__self__).__module__.startswith("exactprob.")
            function = self._atom(value.__func__) if is_ours else self._encode(value.__func__)
            parts = function, self._encode(value.__self__)
            return Builder.numbered, (Builder.call, types.MethodType, *parts)
        if kind is types.BuiltinFunctionType:
            owner = value.__self__
            if owner is None or type(owner) is types.ModuleType:
                return Builder.numbered, self._atom(value)
            return Builder.numbered, (Builder.call, getattr, *self._each([owner]), value.__name__)
        if kind is functools.partial and not vars(value):
            return Builder.partial, self._each((value.func, value.args, value.keywords))
        if kind is types.SimpleNamespace and not self._sees_dicts:
            return Builder.namespace, self._each(vars(value)), self._each(vars(value).values())
        if kind is itertools.count and "." not in (text := repr(value)) and "," not in text:
            return Builder.numbered, (Builder.call, itertools.count, int(text[6:-1]))
        if is_stand_in(value) and id(kind) not in self._lasting:
            raise Unmergeable(f"a {real_type(value).__name__} that holds a draw")
        is_native_class = isinstance(value, type) and native_base(value) is value
        if is_native_class or isinstance(value, _STATELESS):
            return Builder.numbered, self._atom(value)
        if is_sympy(value):
            return Builder.numbered, (Builder.value, kind, value)
        if numpy and isinstance(value, numpy.number | numpy.bool_ | numpy.str_):
            return Builder.numbered, (Builder.value, (kind, value.tobytes()), value)
        if numpy and kind is numpy.ndarray:
            flags = value.flags
            owns_its_memory = value.base is None and flags.c_contiguous and flags.writeable
            if owns_its_memory and not value.dtype.hasobject:
                return Builder.array, value.dtype, value.shape, value.tobytes()
            raise Unmergeable("a view of an array, or an array of objects")
        if (iterator := self._for_iterator(value)) is not None:
            return self._encode_ours(iterator, type(iterator))
        return self._encode_instance(value, kind)

    def _encode_function(self, function: types.FunctionType) -> Code:
        cells, contents = [], []
        for cell in function.__closure__ or ():
            if id(cell) in self._lasting or id(cell) in self._numbers:
                cells.append(self._encode(cell))
            else:
                self._numbers[id(cell)] = len(self._numbers)
                cells.append((Builder.cell,))
                contents.append(read_cell(cell))
        self._contents.objects.append(held := tuple(contents))
        rest = self._each((held, function.__defaults__, function.__kwdefaults__, vars(function)))
        home = self._atom(function.__code__), self._atom(function.__globals__)
        return Builder.function, home, function.__name__, tuple(cells), rest

    def _encode_instance(self, value: Any, kind: type) -> Code:
        native = native_base(kind)
        known = id(kind) in self._lasting or kind in _PLAIN_CLASSES
        if not known or hasattr(kind, "__del__"):
            raise Unmergeable(f"a {kind.__name__}")
        extra: object = None
        if native in (dict, defaultdict, OrderedDict):
            items = [part for pair in native.items(value) for part in pair]
            extra = value.default_factory if native is defaultdict else None
        elif native in (list, deque, tuple):
            items = list(native.__iter__(value))
            extra = value.maxlen if native is deque else None
        elif native is object or issubclass(kind, random.Random):
            items = []
        else:
            raise Unmergeable(f"a {kind.__name__}")
        contents = self._each([extra, *items])
        attributes = object.__getattribute__(value, "__dict__") if kind.__dictoffset__ else None
        slots = [read_slot(member, value) for member in slots_of(kind)]
        return Builder.instance, kind, contents, self._each([attributes, *slots])


def _is_numpy_generator(value: object) -> bool:
    return str(type(value).__module__).startswith("numpy.random")


def _may_restart(source: object) -> bool:
    """Rebuilding a `zip` or the like calls the `__iter__` of its sources once more."""
    method: Any = getattr(type(source), "__iter__", None)
    is_own = type(method) is types.FunctionType and not is_stand_in(source)
    return is_own and method.__code__.co_code != _ONLY_RETURNS


def _is_past_the_end(iterator: object, items: object, position: int) -> bool:
    is_forward = type(iterator) is type(iter([]))
    return type(items) is list and position > len(items) - (not is_forward)
