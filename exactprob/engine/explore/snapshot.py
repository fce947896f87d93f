"""States as values: equal only where no later code could tell them apart.

An encoding records the exact type of everything, the order of dicts, and which references are to
the same object. What it does not understand, it declines, and the path carries on unmerged.
"""

from __future__ import annotations

import enum
import functools
import itertools
import math
import pickle
import random
import re
import sys
import types
from collections import Counter, OrderedDict, defaultdict, deque
from decimal import Decimal
from fractions import Fraction
from typing import Any

from exactprob.core.numerals import is_sympy
from exactprob.engine.explore.paused import PausedGenerator
from exactprob.engine.explore.rebuilding import Builder, Frozen
from exactprob.engine.isolation.survey import Survey
from exactprob.engine.libraries.modelling import SAVED_STATE
from exactprob.engine.lowering.program import FixedRunner, Runner
from exactprob.engine.reflection import (
    MISSING,
    equals_only_itself,
    native_base,
    read_cell,
    read_slot,
    slots_of,
)
from exactprob.engine.replay.attempt import Attempt
from exactprob.engine.replay.recording import RealRandom
from exactprob.engine.shortcuts import LocalShortcut, Shortcut
from exactprob.engine.values.abridged import ABRIDGED
from exactprob.engine.values.domains import Marking, frozen_domains, regroup_domains
from exactprob.engine.values.drift import Drifting
from exactprob.engine.values.face_down import (
    FaceDown,
    is_decided,
    part_of_card,
    turned_over,
    underside,
)
from exactprob.engine.values.faces import Faces
from exactprob.engine.values.handfuls import Handful
from exactprob.engine.values.integers import LazyInteger
from exactprob.engine.values.path_bound import PathBound
from exactprob.engine.values.piles import ANY, Pile, Underside
from exactprob.engine.values.ranks import Ranked
from exactprob.engine.values.running_totals import RunningTotal
from exactprob.engine.values.stand_ins import is_stand_in, real_type
from exactprob.engine.values.tails import Tail
from exactprob.engine.values.uniform import LazyUniform
from exactprob.engine.values.unordered import Unordered, UnorderedMethod, members_of
from exactprob.engine.values.volume import LinearForm
from exactprob.engine.values.wide_draws import WideDraw

_SIMPLE = frozenset({int, str, type(None)})
_ITERATORS = frozenset(
    {
        *map(type, map(iter, ([], (), "", "é", b"", range(0), range(1 << 70)))),
        *(type(reversed([])), reversed, enumerate, zip),
    }
)
_PLAIN_CLASSES = (Counter, OrderedDict, defaultdict, deque, random.Random, random.SystemRandom)
_STATELESS = (
    *(types.ModuleType, types.CodeType, types.MethodDescriptorType, types.WrapperDescriptorType),
    *(FixedRunner, enum.Enum, re.Pattern),
)


class Unmergeable(Exception):
    """The state holds something that cannot be copied faithfully."""


class Entangled(Exception):
    """The state holds a lazy integer that is no longer a plain range, or a counted array."""

    def __init__(
        self, shortcut: LocalShortcut, why: str = "its ranges outnumber its values"
    ) -> None:
        self.shortcut, self.why = shortcut, why


class Snapshots:
    """Encodes states as hashable values, so that equal states can be found and rebuilt.

    An encoding is an int, a str or None, or else a tuple of a builder and its arguments.
    """

    def __init__(self, attempt: Attempt, survey: Survey) -> None:
        self._attempt, self._shared = attempt, survey.shared
        self._sees_dicts = not {"__dict__", "vars"}.isdisjoint(survey.habits.names)
        self._by_identity = bool(survey.habits.compares_identity)
        self.has_undecided = False
        """Whether the last state held a draw that is not yet decided, such as a face-down card."""
        self._simple = frozenset({type(None)}) if self._by_identity else _SIMPLE
        self.atoms: dict[int, Any] = {}
        self._numbers: dict[int, int] = {}
        self._kept: list[Any] = []
        self._variables: dict[int, int] = {}
        self._substitutes: dict[int, Any] = {}
        self._markings: dict[Marking, int] = {}
        self.forms: list[LinearForm] = []
        """What each running total of the last state holds, in the order of their slots."""
        self._ranges: dict[LocalShortcut, set[tuple[int, ...]]] = {}

    def freeze(self, values: tuple[Any, ...], substitutes: dict[int, Any] | None = None) -> Frozen:
        """`substitutes` has what to encode in place of some collections, by their ids."""
        self._numbers, self._kept, self._variables = {}, [], {}
        self._substitutes, self.forms, self._markings = substitutes or {}, [], {}
        self.has_undecided = False
        try:
            encoded = self._each(values)
        except RecursionError:
            raise Unmergeable("a structure that is nested too deeply") from None
        polytope, domains = self._freeze_polytope() if self._variables else None, None
        if self._markings:
            domains = frozen_domains(self._markings)
        return Frozen(encoded, polytope, domains)

    def regroup(self, values: tuple[Any, ...]) -> None:
        """Leave the path's labels as a copy of this state would have them."""
        self.freeze(values)
        regroup_domains(self._attempt, self._markings)

    def objects(self) -> list[Any]:
        """The objects of the last state that could change, in the order in which they were met."""
        return self._kept

    def _each(self, values: Any) -> tuple[Any, ...]:
        simple, encode = self._simple, self._encode
        return tuple([value if type(value) in simple else encode(value) for value in values])

    def _atom(self, value: Any) -> tuple[Any, ...]:
        self.atoms[id(value)] = value
        return Builder.atom, id(value)

    def _encode(self, value: Any) -> Any:
        kind, identity = type(value), id(value)
        if kind is int and -5 <= value <= 256:
            return value  # CPython keeps one object for each of these.
        if kind is FixedRunner or kind is bool or value is MISSING or value is SAVED_STATE:
            self.atoms[identity] = value
            return Builder.atom, identity
        if kind is FaceDown:
            return self._encode_card(value)
        if identity in self._numbers:
            return Builder.again, self._numbers[identity]
        if identity in self._substitutes:
            return self._encode(self._substitutes[identity])
        if kind is Faces:
            return self._atom(value) if value.is_interned else (Builder.faces, self._each(value))
        if kind is RunningTotal:
            self.forms.append(value._form)
            return Builder.total, value._origins, value._kinds, len(self.forms) - 1
        if not self._by_identity and (code := self._immutable(value, kind)) is not None:
            return code
        if identity in self._shared:
            return self._atom(value)
        self._numbers[identity] = len(self._numbers)
        self._kept.append(value)
        if kind is list:
            return Builder.new_list, self._each(value)
        if kind is dict:
            return Builder.new_dict, self._each(value), self._each(value.values())
        if kind is types.FunctionType:
            return self._encode_function(value)
        if kind in _ITERATORS:
            maker, arguments, *position = value.__reduce__()
            # Rebuilding would move a position that the list has shrunk past back within it.
            if (
                position
                and type(arguments[0]) is list
                and _is_past_the_end(value, *arguments, *position)
            ):
                raise Unmergeable("a loop over a list that has shrunk")
            return Builder.iterator, maker, self._each(arguments), *position
        if self._by_identity and (code := self._immutable(value, kind)) is not None:
            return Builder.numbered, code
        return self._encode_rarer(value, kind)

    def _immutable(self, value: Any, kind: type) -> Any:
        if kind is tuple:
            return Builder.new_tuple, self._each(value)
        if kind is range:
            return Builder.call, range, value.start, value.stop, value.step
        if kind is float:
            # A container finds NaN by its identity alone.
            if id(value) in self._attempt.floats.meanings or value != value:
                return self._atom(value)
            return Builder.call, float.fromhex, value.hex()
        if kind in (int, str, bytes, Fraction):
            return Builder.value, kind, value
        if kind is Decimal or kind is complex:
            return Builder.call, kind, str(value)
        return None

    def _encode_rarer(self, value: Any, kind: Any) -> Any:
        numpy = sys.modules.get("numpy")
        if kind is Marking:
            self._markings[value] = len(self._markings)
            self.has_undecided = True
            return Builder.marking, self._markings[value]
        if kind in ABRIDGED:
            value._before_copy()
            self.has_undecided |= issubclass(kind, Handful | Ranked)
            fixed = tuple(getattr(value, name) for name in ("_shortcut", *kind._fixed))
            held = self._each([getattr(value, name) for name in kind._held])
            return Builder.abridged, kind, fixed, held
        if kind is LazyInteger:
            return Builder.lazy, kind, self._freeze_form(value, kind)
        if kind is LazyUniform:
            form = self._freeze_form(value, kind)
            return Builder.lazy, kind, form, None, _rounded_up(value.reach), value.is_numpy
        if kind is Pile:
            masks = tuple(sorted(mask & value.left for mask in value.masks))
            return Builder.pile, self._each([value.faces]), value.left, masks, value.spent_by
        if kind is Underside:
            mask = ANY if value.mask == ANY else value.mask & value.pile.left
            return Builder.underside, mask, self._each([value.pile, value.hand])
        if kind is WideDraw:
            self.has_undecided = True
            fields = self._atom(value._attempt), (Builder.value, None, value._shortcut)
            return Builder.numbered, (Builder.call, WideDraw, *fields, value._is_spent)
        if kind is Tail:
            fields = self._atom(value.attempt), (Builder.value, None, value.key)
            return Builder.numbered, (Builder.call, Tail, *fields, value.least)
        if issubclass(kind, PathBound):
            raise Entangled(value.shortcut, "the array is kept across a loop that draws")
        if kind is RealRandom:
            return Builder.stream, value.getstate()
        if str(kind.__module__).startswith("numpy.random"):
            if sum(str(type(x).__module__).startswith("numpy.random") for x in self._kept) > 1:
                raise Unmergeable("two seeded generators, which may share their source")
            return Builder.unpickled, pickle.dumps(value)
        if kind is Drifting:
            home = self._atom(value.attempt), self._atom(value.drift), self._encode(value.excess)
            return Builder.numbered, (Builder.call, Drifting, *home, value.base, value.slope)
        if kind in (set, frozenset, Unordered):
            return self._encode_set(members_of(value))
        if kind is PausedGenerator:
            return Builder.generator, self._each([value.frame])
        if kind is Runner:
            return Builder.runner, value.program, self._encode(value.function)
        if kind is types.MethodType:
            function = value.__func__
            ours = type(value.__self__).__module__.startswith("exactprob.")
            parts = (
                self._atom(function) if ours else self._encode(function),
                self._encode(value.__self__),
            )
            return Builder.numbered, (Builder.call, types.MethodType, *parts)
        if kind is types.BuiltinFunctionType or kind is UnorderedMethod:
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
        if is_stand_in(value) and id(kind) not in self._shared:
            raise Unmergeable(f"a {real_type(value).__name__} that holds a draw")
        if isinstance(value, _STATELESS) or (
            isinstance(value, type) and native_base(value) is value
        ):
            return Builder.numbered, self._atom(value)
        if is_sympy(value):
            return Builder.numbered, (Builder.value, kind, value)
        if numpy and isinstance(value, numpy.number | numpy.bool_ | numpy.str_):
            return Builder.numbered, (Builder.value, (kind, value.tobytes()), value)
        if numpy and kind is numpy.ndarray:
            flags = value.flags
            if (
                value.base is None
                and flags.c_contiguous
                and flags.writeable
                and not value.dtype.hasobject
            ):
                return Builder.array, value.dtype, value.shape, value.tobytes()
            raise Unmergeable("a view of an array, or an array of objects")
        return self._encode_instance(value, kind)

    def _encode_card(self, card: FaceDown) -> Any:
        """A decided card stays a stand-in, as it does in a replay, to make the same choices."""
        if is_decided(card):
            return Builder.turned, self._each([turned_over(card)])
        self.has_undecided = True
        return Builder.card, self._each([underside(card), part_of_card(card)])

    def _encode_function(self, function: Any) -> Any:
        cells, contents = [], []
        for cell in function.__closure__ or ():
            if id(cell) in self._shared or id(cell) in self._numbers:
                cells.append(self._encode(cell))
            else:
                self._numbers[id(cell)] = len(self._numbers)
                cells.append((Builder.cell,))
                contents.append(read_cell(cell))
        self._kept.append(held := tuple(contents))
        rest = self._each((held, function.__defaults__, function.__kwdefaults__, vars(function)))
        home = self._atom(function.__code__), self._atom(function.__globals__)
        return Builder.function, home, function.__name__, tuple(cells), rest

    def _encode_set(self, members: Any) -> Any:
        if not self._attempt.shortcuts.allows(Shortcut.UNORDERED_SETS):
            raise Unmergeable("a set whose order the code looks at (sort it, or use a list)")
        if set(map(type, members)) <= _SIMPLE and not self._by_identity:
            return Builder.new_set, type(members), frozenset(members)
        if not all(self._is_plain(member) for member in members):
            raise Unmergeable("a set of objects")
        # A member can only be got at by iterating, so its identity never matters.
        typed = frozenset((member, self._text(member), type(member)) for member in members)
        return Builder.new_set, type(members), frozenset(members), typed

    def _text(self, member: Any) -> object:
        """What tells equal members apart, such as (1,) from (True,)."""
        return None if self._is_marker(member) else repr(member)

    def _is_marker(self, value: Any) -> bool:
        return id(value) in self._shared and equals_only_itself(value)

    def _is_plain(self, value: Any) -> bool:
        if type(value) is tuple:
            return all(map(self._is_plain, value))
        numpy = sys.modules.get("numpy")
        return (
            type(value) in (*_SIMPLE, bool, Fraction)
            or issubclass(type(value), enum.Enum)
            or self._is_marker(value)
            or bool(numpy and issubclass(type(value), numpy.integer | numpy.str_))
        )

    def _encode_instance(self, value: Any, kind: type) -> Any:
        native = native_base(kind)
        known = id(kind) in self._shared or kind in _PLAIN_CLASSES
        if not known or hasattr(kind, "__del__"):
            raise Unmergeable(f"a {kind.__name__}")
        extra: Any = None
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

    def _freeze_form(self, value: Any, kind: type) -> Any:
        form = value.form
        if kind is LazyInteger and len(form.terms) > 1:
            raise Entangled(value.polytope.origins[max(form.terms)][0])
        for variable in form.terms:
            self._variables.setdefault(variable, len(self._variables))
        return _renumbered(form, self._variables)

    def _freeze_polytope(self) -> Any:
        polytope, numbers = self._attempt.walker.polytope, self._variables
        box, constraints = polytope.seen_from(numbers)
        for variable in numbers.keys() & polytope.origins.keys():
            shortcut, size = polytope.origins[variable]
            ranges = self._ranges.setdefault(shortcut, set())
            ranges.add(tuple(map(int, box[variable])))
            linked = polytope.part([variable])[0].keys()
            # Ranges are a saving only while there are fewer of them than of values.
            if not (linked & box.keys()) <= numbers.keys() or len(ranges) > size:
                raise Entangled(shortcut)
        for variable in sorted(box):
            numbers.setdefault(variable, len(numbers))
        return (
            tuple((*box[v], polytope.origins.get(v)) for v in numbers),
            frozenset(_renumbered(constraint, numbers) for constraint in constraints),
        )


def _is_past_the_end(iterator: Any, items: list[Any], position: int) -> bool:
    is_forward = type(iterator) is type(iter([]))
    return position > len(items) - (not is_forward)


def _rounded_up(reach: float) -> float:
    """To a power of 16, so that few states differ by it alone."""
    return 16.0 ** math.ceil(math.log2(reach) / 4) if 0 < reach < 1e300 else reach


def _renumbered(form: LinearForm, numbers: dict[int, int]) -> Any:
    return tuple(sorted((numbers[v], c) for v, c in form.terms.items())), form.constant
