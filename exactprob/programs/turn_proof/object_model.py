"""Attributes, operators and calls, as Python finds them."""

import ast
import dataclasses
import enum
import functools
from collections import defaultdict
from collections.abc import Callable, Iterator
from types import FunctionType, MemberDescriptorType, ModuleType
from typing import Any

import numpy as np

from exactprob.programs.lifting.belongings import is_users, own_tree
from exactprob.programs.turn_proof.library_effects import LibraryEffects
from exactprob.programs.turn_proof.things import (
    NO_THING,
    SOME,
    ArrayView,
    Given,
    Lasting,
    NativeMethod,
    NewObject,
    OwnMethod,
    ParentOf,
    Routine,
    Thing,
    Things,
    Unchanging,
    either,
    known,
)
from exactprob.programs.turn_proof.turn_memory import (
    HOLDS_ITEMS,
    Aspect,
    TurnMemory,
    attributes_of,
    has_own_attributes,
)
from exactprob.source.reflection import MISSING

ITERATING = frozenset({"__iter__", "__next__", "__getitem__", "__len__"})
_NO_OPERATORS = {"__init__", "__new__", "__post_init__", "__call__", "__init_subclass__"}
_SHOWING = {"__str__", "__repr__", "__format__"}
_HOOKS = ("__getattr__", "__getattribute__", "__setattr__", "__new__", "__del__", "__missing__")
_REFLECTION = {"globals", "locals", "vars", "eval", "exec", "__import__"}
_SHAPE = {"shape", "size", "ndim", "dtype"}


class ObjectModel:
    """`follow` reads the body of one of the user's functions, and gives what it may return."""

    def __init__(self, memory: TurnMemory, follow: Callable[[Routine, Given], Things]) -> None:
        self._memory, self._follow = memory, follow
        self._library = LibraryEffects(memory, self._call_back, self._use_in_library)
        self._routines: dict[FunctionType, Routine | None] = {}
        self._calling_back: set[tuple[object, Thing]] = set()
        self.operators = functools.cache(self._operators)
        self._set_at_birth = functools.cache(self._first_stores)

    def routine(self, function: object) -> Routine | None:
        if type(function) is not FunctionType or not is_users(function):
            return None
        if function not in self._routines:
            tree = own_tree(function)
            self._routines[function] = Routine(tree, function, None) if tree else None
        return self._routines[function]

    def attribute(self, owners: Things, name: str, is_called: bool = False) -> Things:
        with self._memory.perhaps():
            return either(self._attribute(owner, name, is_called) for owner in owners)

    def _attribute(self, owner: Thing, name: str, is_called: bool) -> Things:
        memory, native = self._memory, frozenset({NativeMethod(owner, name)})
        match owner:
            case Unchanging():
                return native if is_called else SOME | {NativeMethod(Unchanging(), name)}
            case ParentOf(kind, inner):
                bases = (_class_of(inner) or kind).__mro__
                return self._inherited(
                    inner, bases[bases.index(kind) + 1 :] if kind in bases else (), name
                )
            case NewObject(_, None):
                own = memory.held(owner, name)
                return own | native if is_called else own | native | memory.held(owner) | {owner}
            case NewObject(_, kind) if kind is not None:
                own = memory.held(owner, name) | memory.held(owner)
                is_own = name in self._set_at_birth(kind)
                return own if is_own else own | self._inherited(owner, kind.__mro__, name)
            case ArrayView(array) | (Lasting(np.ndarray()) as array):
                return (
                    SOME
                    if name in _SHAPE
                    else native
                    if is_called
                    else native | {ArrayView(array, 32)}
                )
            case Lasting(ModuleType() as module):
                value = (
                    vars(module).get(name, MISSING)
                    if is_users(module)
                    else getattr(module, name, MISSING)
                )
                return memory.variable(memory.lasting(vars(module)), name, value)
            case Lasting(type() as kind) if is_users(kind):
                return self._inherited(owner, kind.__mro__, name)
            case Lasting(type() as kind):
                return memory.things(getattr(kind, name, MISSING))
            case Lasting(value) if has_own_attributes(value) or type(value) is FunctionType:
                at_entry = attributes_of(value).get(name, MISSING)
                own = memory.variable(owner, name, at_entry)
                if at_entry is not MISSING or memory.is_sure(owner, name):
                    return own
                return own | self._inherited(owner, type(value).__mro__, name)
            case Lasting(value) if isinstance(value, HOLDS_ITEMS) and not is_called:
                return native | memory.contents(frozenset({owner}))
            case Lasting():
                return native if is_called else native | SOME | {owner}
        return SOME | memory.held(owner, name)

    def _inherited(self, owner: Thing, bases: tuple[type, ...], name: str) -> Things:
        memory, found = self._memory, NO_THING
        if name == "__class__":
            return memory.things(bases[0])
        for base in bases:
            member = vars(base).get(name, MISSING)
            if is_users(base):
                self._require_no_hooks(base)
                things = memory.variable(memory.lasting(base), name, member)
                found |= either(self._bound(x, owner, name) for x in things)
            elif member is not MISSING and base is not object:
                found |= {NativeMethod(owner, name)}
                found |= NO_THING if callable(member) else self._data_of(owner)
            if member is not MISSING:
                break
        return found

    def _data_of(self, owner: Thing) -> Things:
        memory = self._memory
        return memory.contents(frozenset({owner})) | memory.attributes(owner) | SOME

    def _bound(self, member: Thing, owner: Thing, name: str) -> Things:
        memory, value = self._memory, getattr(member, "value", None)
        kind, is_class = _class_of(owner), isinstance(getattr(owner, "value", None), type)
        if isinstance(value, staticmethod):
            return memory.things(value.__func__)
        if isinstance(value, classmethod):
            return frozenset({OwnMethod(memory.lasting(value.__func__), memory.lasting(kind))})
        if is_class or isinstance(value, MemberDescriptorType):
            return frozenset({member}) if is_class else NO_THING
        if isinstance(value, property):
            return self.call(memory.things(value.fget), Given(name, [frozenset({owner})]))
        if isinstance(value, functools.cached_property):
            function = memory.things(value.func)
            given = Given(name, [frozenset({owner})])
            return (
                self._cached(function, given)
                if isinstance(owner, Lasting)
                else self.call(function, given)
            )
        if isinstance(member, Routine) or (callable(value) and hasattr(type(value), "__get__")):
            return frozenset({OwnMethod(member, owner)})
        if hasattr(type(value), "__get__"):
            if is_users(type(value)):
                memory.doubt(name)
            return self._data_of(owner) | (
                frozenset({member}) if isinstance(value, enum.Enum) else NO_THING
            )
        return frozenset({member})

    def _require_no_hooks(self, kind: type) -> None:
        for name in _HOOKS:
            member = vars(kind).get(name)
            if self.routine(getattr(member, "__func__", member)):
                self._memory.doubt(f"what {kind.__name__}.{name} keeps")

    def _first_stores(self, kind: type) -> set[str]:
        """The attributes that `__init__` sets before it mentions them, which hide the class's."""
        routine, found, seen = self.routine(getattr(kind, "__init__", None)), set(), set()
        for statement in routine.body if routine else ():
            match statement:
                case ast.Assign([ast.Attribute(ast.Name("self"), name)], value):
                    seen |= {x.attr for x in ast.walk(value) if isinstance(x, ast.Attribute)}
                    found |= {name} - seen
                case ast.Expr(ast.Constant()):
                    pass
                case _:
                    break
        return {x for x in found if not isinstance(getattr(kind, x, None), property)}

    def set_attribute(self, owners: Things, name: str, things: Things) -> None:
        memory = self._memory
        owners = frozenset(x for x in owners if not isinstance(x, Unchanging))
        for owner in owners:
            value, kind = getattr(owner, "value", None), _class_of(owner)
            member = getattr(kind, name, None) if not isinstance(value, type) else None
            for base in filter(is_users, kind.__mro__ if kind else ()):
                self._require_no_hooks(base)
            if isinstance(member, property):
                sure = memory.sure
                self.call(memory.things(member.fset), Given(name, [frozenset({owner}), things]))
                memory.sure = memory.sure if len(owners) == 1 else sure
            elif isinstance(value, ModuleType):
                memory.set_variable(memory.lasting(vars(value)), name, things, len(owners) == 1)
            elif isinstance(owner, ArrayView) or isinstance(value, np.ndarray):
                memory.change(owner, Aspect.WHOLE, things)
            elif isinstance(owner, Lasting) and kind is None and type(value) is not FunctionType:
                memory.doubt(memory.label(owner))
            else:
                memory.set_variable(owner, name, things, len(owners) == 1)
                memory.hold(owner, things, Aspect.WHOLE)

    def _operators(self, kind: type) -> list[tuple[str, FunctionType]]:
        members = (pair for base in kind.__mro__ for pair in vars(base).items())
        special = ((x, y) for x, y in members if x[:2] == "__" and x not in _NO_OPERATORS)
        return [(name, function) for name, function in special if self.routine(function)]

    def use(self, things: Things, given: Given, wanted: Callable[[str], bool]) -> Things:
        """What the user's own special methods give, of those that may be called."""
        owners: dict[FunctionType, set[Thing]] = defaultdict(set)
        for thing in things:
            if (kind := _class_of(thing)) and not isinstance(getattr(thing, "value", None), type):
                for function in (y for x, y in self.operators(kind) if wanted(x)):
                    owners[function].add(thing)
        found = NO_THING
        for function, group in owners.items():
            with self._memory.perhaps():
                found |= self.call(self._memory.things(function), given.after(frozenset(group)))
        return found

    def iterate(self, things: Things) -> Things:
        given = Given("iter", anywhere=SOME)
        items = self._memory.items(things)
        if made := self.use(things, given, ITERATING.__contains__):
            items |= made | self._memory.items(made) | self.use(made, given, "__next__".__eq__)
        return items

    def _use_in_library(self, things: Things, given: Given) -> Things:
        if given.site == "len":
            return self.use(things, given, "__len__".__eq__)
        skipped = _SHOWING | (set() if given.site == "shuffle" else {"__setitem__", "__delitem__"})
        found = self.use(things, given, lambda name: name not in skipped)
        return found | self._memory.items(found)

    def call(self, callees: Things, given: Given) -> Things:
        """What is sure afterwards is what each of them makes sure."""
        memory, found = self._memory, NO_THING
        before, after = memory.sure, -1
        calls = list(self._calls(callees, given))
        for callee, arguments in calls:
            memory.sure = before
            found |= self._call(callee, arguments, len(calls) == 1)
            after &= memory.sure
        memory.sure = after if calls else before
        return found

    def _calls(self, callees: Things, given: Given) -> Iterator[tuple[Thing, Given]]:
        """One method of many objects is followed once."""
        owners: dict[Thing, set[Thing]] = defaultdict(set)
        for callee in callees:
            if isinstance(callee, OwnMethod):
                owners[callee.function].add(callee.owner)
            elif _may_be_called(callee):
                yield callee, given
        yield from ((x, given.after(frozenset(group))) for x, group in owners.items())

    def _call(self, callee: Thing, given: Given, is_sure: bool) -> Things:
        memory, value = self._memory, getattr(callee, "value", None)
        if isinstance(callee, NativeMethod):
            return self._library.method(callee, given, is_sure)
        if routine := (callee if isinstance(callee, Routine) else self.routine(value)):
            return self._follow(routine, given)
        if isinstance(value, type) and is_users(value):
            return self._instance(value, given)
        if (kind := _class_of(callee)) is not None:
            return self.call(self._inherited(callee, kind.__mro__, "__call__"), given)
        if isinstance(callee, NewObject):
            parts = memory.held(callee)
            data = frozenset(x for x in parts if not self.routine(getattr(x, "value", None)))
            found = self._call_back(parts, Given(given.site, anywhere=given.all | data))
            return found | self._library.function(functools.reduce, given)
        if isinstance(value, functools.partial):
            named = {key: memory.things(x) for key, x in value.keywords.items()} | dict(given.named)
            positional = [*map(memory.things, value.args), *given.positional]
            return self.call(
                memory.things(value.func), Given(given.site, positional, named, given.anywhere)
            )
        if self.routine(inner := getattr(value, "__wrapped__", getattr(value, "pyfunc", None))):
            if hasattr(value, "cache_info"):
                return self._cached(memory.things(inner), given)
            with memory.perhaps():
                found = self.call(memory.things(inner), given)
            return found | memory.new(given.site, found | memory.items(found))
        return self._built_in(value, given)

    def _built_in(self, function: Any, given: Given) -> Things:
        memory, name = self._memory, getattr(function, "__name__", "")
        word = known(given.positional[1]) if len(given.positional) > 1 else MISSING
        if function in (getattr, hasattr) and isinstance(word, str):
            return self.attribute(given.first, word) | either(given.positional[2:]) | SOME
        if function is setattr and isinstance(word, str):
            self.set_attribute(given.first, word, either(given.positional[2:]))
            return SOME
        if function in (getattr, hasattr):
            names = {x for owner in given.first for x in dir(_class_of(owner)) if x[:2] != "__"}
            found = either(self.attribute(given.first, x) for x in names)
            return found | either(map(memory.attributes, given.first)) | given.all
        if function is type and len(given.positional) == 1:
            return either(memory.things(_class_of(x) or list) for x in given.first)
        if name in _REFLECTION or (type(function) is FunctionType and is_users(function)):
            memory.doubt(f"what {name} reads")
        if name in ("str", "repr", "format"):
            self.use(memory.everything_in(given.all), Given(name), _SHOWING.__contains__)
        return self._library.function(function, given)

    def _cached(self, function: Things, given: Given) -> Things:
        """A later turn may get this result, so it must owe nothing to this one."""
        memory = self._memory
        sure, draws, memory.sure = memory.sure, memory.draws, 0
        found = self.call(function, given)
        if memory.draws != draws:
            memory.doubt("a draw in a cache")
        memory.sure = sure
        made = (x for x in memory.everything_in(found) if isinstance(x, NewObject))
        memory.cached |= dict.fromkeys(made, "what a cache holds")
        return found

    def _instance(self, kind: type, given: Given) -> Things:
        memory = self._memory
        if isinstance(kind, enum.EnumType):
            return memory.items(memory.things(kind))
        made = memory.new(given.site, NO_THING, kind)
        if self.routine(getattr(kind, "__init__", None)):
            self.call(self.attribute(made, "__init__", True), given)
            return made
        items = given.all | SOME
        if issubclass(kind, HOLDS_ITEMS) and not hasattr(kind, "_fields"):
            items |= memory.contents(given.all)
        for field in dataclasses.fields(kind) if dataclasses.is_dataclass(kind) else ():
            if callable(factory := field.default_factory):
                items |= self._call_back(memory.things(factory), Given((given.site, field.name)))
        memory.new(given.site, items, kind)
        if hasattr(kind, "__post_init__"):
            self.call(
                self.attribute(made, "__post_init__", True), Given(given.site, anywhere=items)
            )
        return made

    def _call_back(self, things: Things, given: Given) -> Things:
        """A library may call what it is given any number of times, or never."""
        found = NO_THING
        for thing in things:
            is_data = isinstance(thing, NewObject) and not (
                thing.kind and "__call__" in dir(thing.kind)
            )
            key = given.site, thing
            if _may_be_called(thing) and not is_data and key not in self._calling_back:
                self._calling_back.add(key)
                with self._memory.perhaps():
                    found |= self.call(frozenset({thing}), given)
                self._calling_back.remove(key)
        return found


def _class_of(thing: Thing) -> type | None:
    """The user's class that it has, or that it is."""
    if isinstance(thing, NewObject):
        return thing.kind
    if not isinstance(thing, Lasting):
        return None
    if isinstance(thing.value, type):
        return thing.value if is_users(thing.value) else None
    return type(thing.value) if has_own_attributes(thing.value) else None


def _may_be_called(thing: Thing) -> bool:
    if isinstance(thing, Lasting):
        return callable(thing.value)
    return not isinstance(thing, Unchanging | ArrayView | ParentOf)
