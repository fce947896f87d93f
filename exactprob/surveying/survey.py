"""Finds the objects that a simulator can reach, and that so outlive a trial.

It judges nothing: code that never runs is no bar to an answer. It lists where each object is held,
so that a stand-in or a guard can take its place, and each store that a trial could change. From a
module or a class it follows only the names that the code mentions.
"""

from __future__ import annotations

import builtins
import functools
import gc
import importlib.util
import logging
import re
import sys
import types
import weakref
from collections import defaultdict, deque
from collections.abc import Iterable
from contextlib import suppress
from decimal import Decimal
from fractions import Fraction
from typing import Any, NamedTuple

from exactprob.core.generators import GLOBAL_RANDOM
from exactprob.source.bytecode import nested_codes
from exactprob.source.ownership import home, is_installed_module, is_library, is_mock
from exactprob.source.place import Place
from exactprob.source.reflection import (
    Slot,
    attribute_slot,
    entry_slot,
    function_slot,
    is_code,
    item_slot,
    name_slot,
    native_base,
    read_slot,
    slots_of,
)
from exactprob.surveying import library_objects, opaque, stores
from exactprob.surveying.habits import Habits
from exactprob.surveying.opaque import ATOMIC
from exactprob.surveying.stores import Origin

_CONSTANT = frozenset(
    {range, slice, Fraction, Decimal, object, type(...), type(NotImplemented), re.Pattern}
    | {types.GenericAlias, types.UnionType, types.CodeType, type(sys.float_info)}
    | {types.MemberDescriptorType, types.GetSetDescriptorType, types.MethodDescriptorType}
    | {types.WrapperDescriptorType, types.ClassMethodDescriptorType}
)
CACHED = type(functools.cache(len))
_WRAPPED = {
    types.MethodType: ("__func__", "__self__"),
    types.BuiltinFunctionType: ("__self__",),
    types.MethodWrapperType: ("__self__",),
    staticmethod: ("__func__",),
    classmethod: ("__func__",),
    property: ("fget", "fset", "fdel"),
    functools.cached_property: ("func",),
    CACHED: ("__wrapped__",),
}
_BY_NAME = frozenset(
    {"getattr", "setattr", "attrgetter", "methodcaller", "__dict__", "__getattribute__"}
    | {"globals", "vars", "eval", "exec"}
)
_WEAK = frozenset(id(getattr(weakref, name)) for name in weakref.__all__)
_MAX_KEY_SHOWN = 20
_MOST_OF_TORCH = 200
"""Its functions lead to thousands more, and all that they do is done in compiled code."""


class Holding(NamedTuple):
    """One reference to an object. Without a slot, nothing can be put in its place."""

    value: Any
    slot: Slot | None
    origin: Origin


class Survey:
    """One walk over all that a simulator can reach."""

    def __init__(self) -> None:
        self.lasting: dict[int, object] = {}
        self.holdings: list[Holding] = []
        self.stores: list[stores.Store] = []
        self.classes: list[type] = []
        """The user's."""
        self.namespaces: dict[int, dict[str, Any]] = {}
        """The globals of the user's functions."""
        self.habits = Habits()
        self.is_cut_short = False
        """Whether it led so far into PyTorch that the rest of that was left out."""
        self._of_torch = 0
        self.caching: list[object] = []
        """The objects of pandas, whose caches are not watched."""
        self._holders: list[tuple[Any, set[str], Origin]] = []
        """The modules, classes and globals, each with the names that have been followed in it."""
        self._functions: list[types.FunctionType] = []
        self._followed: dict[int, set[str]] = {}
        """For each module of a library that code names, the names that were looked up in it."""
        self._modules: list[stores.Store] = []
        self._queue: deque[tuple[object, Slot | None, Origin]] = deque()

    def include(self, value: object, origin: Origin) -> None:
        """New code mentions new names, so modules and classes are looked at until none is new."""
        self._queue.append((value, None, origin))
        while self._queue:
            while self._queue:
                self._visit(*self._queue.popleft())
            for holder, seen, found in self._holders.copy():
                self._visit_names(holder, seen, found)
        if self._assigns_names():
            self.stores += self._modules
            self._modules.clear()
            self.stores.append(stores.CodeStore(self._functions, origin))
            self._functions = []

    def _assigns_names(self) -> bool:
        return self.habits.assigns_names or not _BY_NAME.isdisjoint(self.habits.names)

    def is_within_reach(self, store: stores.Store) -> bool:
        """Whether the code has a direct way to change this store, and so to change it back."""
        if isinstance(store, stores.OpaqueStore):
            return False  # Any change in it ends the calculation, whenever that is seen.
        if isinstance(store, stores.CellStore):
            return self.habits.assigns_cells
        is_named = store.is_namespace or isinstance(store, stores.ShellStore)
        return not is_named or self._assigns_names() or "seed" in self.habits.names

    def _add(self, value: object, slot: Slot | None, origin: Origin) -> None:
        if type(value) in ATOMIC:
            self.lasting[id(value)] = value
        else:
            self._queue.append((value, slot, origin))

    def _visit(self, value: Any, slot: Slot | None, origin: Origin) -> None:
        self.holdings.append(Holding(value, slot, origin))
        self.habits.has_weak_references |= id(value) in _WEAK
        if id(value) in self.lasting:
            return
        self.lasting[id(value)] = value
        kind = type(value)
        if kind in _CONSTANT or kind in ATOMIC:
            return
        if issubclass(kind, types.ModuleType):
            self._visit_module(value, origin)
        elif issubclass(kind, type):
            self._visit_class(value, origin)
        elif kind is types.FunctionType:
            self._visit_function(value, origin)
        elif kind in _WRAPPED:
            for name in _WRAPPED[kind]:
                if not isinstance(inner := getattr(value, name, None), types.ModuleType):
                    self._add(inner, slot and function_slot(slot, kind, name), origin)
        elif kind is types.CellType:
            self.stores.append(stores.CellStore(value, origin))
            with suppress(ValueError):  # The cell is empty.
                self._add(value.cell_contents, attribute_slot(value, "cell_contents"), origin)
        elif kind is functools.partial:
            self._visit_partial(value, origin)
        elif is_mock(value):
            # It records each call, which is no part of any game.
            for name in ("_mock_return_value", "_mock_side_effect", "_mock_wraps"):
                self._add(vars(value).get(name), item_slot(vars(value), name), origin)
            for child in vars(value).get("_mock_children", {}).values():
                self._add(child, None, origin)
        elif issubclass(kind, logging.Logger):
            self.stores.append(stores.LevelStore(value, origin))
        elif not opaque.is_stateless(value):
            self._visit_instance(value, slot, origin)

    def _visit_module(self, module: types.ModuleType, origin: Origin) -> None:
        """A library's names are its own affair, apart from settings that the code may assign."""
        if module.__name__.partition(".")[0] == "exactprob":
            return
        if not _is_foreign(module) or id(module) not in self._followed:
            self._holders.append((module, set(), origin))
        named = Origin(f"the module {module.__name__}", origin.place)
        if is_library(module.__name__):
            self._modules.append(stores.OpaqueStore(module, named, opaque.SettingsOf(self.habits)))
        else:
            self._note_globals(vars(module), origin, f"{module.__name__}.")

    def _note_globals(self, namespace: dict[str, object], origin: Origin, prefix: str) -> None:
        if id(namespace) not in self.namespaces:
            self.namespaces[id(namespace)] = self.lasting[id(namespace)] = namespace
            self._modules.append(
                stores.NameStore(namespace, origin, prefix, str(namespace.get("__name__")))
            )

    def _visit_class(self, cls: type, origin: Origin) -> None:
        if is_library(home(cls)) or native_base(cls) is cls or native_base(type(cls)) is not type:
            return
        self.classes.append(cls)
        named = Origin(cls.__name__, origin.place)
        self._holders.append((cls, set(), named))
        self.stores.append(stores.NameStore(cls, named, f"{cls.__name__}.", home(cls)))
        for base in (*cls.__bases__, type(cls)):
            self._add(base, None, origin)

    def _visit_names(self, holder: Any, seen: set[str], origin: Origin) -> None:
        """Only those that the code mentions, so that a package is not walked whole."""
        namespace = holder if type(holder) is dict else vars(holder)
        is_class = isinstance(holder, type)
        is_users = is_class or holder is namespace or not is_library(holder.__name__)
        wanted = set() if holder is namespace else namespace.keys() & self.habits.names
        if is_class:
            wanted |= {n for n, item in namespace.items() if n[0] == "_" or not is_code(item)}
        if holder is namespace or (is_users and self.habits.looks_up_in(holder, _BY_NAME)):
            wanted |= {name for name in namespace if not name.startswith(("__", "@"))}
        for name in sorted(wanted - seen - {"__builtins__", "__annotations__"}):
            seen.add(name)
            title = name if holder is namespace else f"{holder.__name__}.{name}"
            self._add(namespace[name], name_slot(holder, name), Origin(title, origin.place))
            if is_users and is_code(namespace[name]):
                self.habits.function_names.add(name)
            if is_class:
                self.habits.read_attribute(name, namespace[name])

    def _visit_function(self, function: types.FunctionType, origin: Origin) -> None:
        code, namespace = function.__code__, function.__globals__
        place = origin.place
        if home(function).partition(".")[0] == "torch":
            self._of_torch += 1
            if self._of_torch > _MOST_OF_TORCH:
                self.is_cut_short = True
                return
        if is_library(home(function)) and code.co_filename != "<string>":
            # A library's decorator may hold the user's function, and its cache.
            wrapped = vars(function).get("__wrapped__")
            if wrapped is None or is_library(home(wrapped)):
                return
        else:
            place = Place(code.co_filename, code.co_firstlineno)
            self._functions.append(function)
            self._note_globals(namespace, Origin("a global", place), "")
            self._read_code(code, namespace, place)
        self._visit_attributes(function, Origin(function.__name__, place), home(function))
        default = Origin(f"a default argument of {function.__name__}", place)
        self._add(function.__defaults__, attribute_slot(function, "__defaults__"), default)
        self._add(function.__kwdefaults__, None, default)
        for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
            self._add(cell, None, Origin(name, place))

    def _read_code(self, code: types.CodeType, namespace: dict[str, Any], place: Place) -> None:
        """Note the code's habits, and follow the globals and the imports that it names."""
        codes = list(nested_codes(code))
        imports = [name for inner in codes for name in self.habits.read(inner)]
        names = dict.fromkeys(name for inner in codes for name in inner.co_names)
        for name in names:
            if name in namespace and not name.startswith(("@", "__")):
                slot = name_slot(namespace, name)
                self._add_named(namespace[name], slot, Origin(name, place), names)
            elif isinstance(builtin := vars(builtins).get(name), type):
                self.lasting[id(builtin)] = builtin
            elif builtin is not None:
                self._add(builtin, None, Origin(name, place))
        is_users = not is_installed_module(str(namespace.get("__name__")))
        if is_users and names.keys() & {"globals", "eval", "exec"}:
            self._holders.append((namespace, set(), Origin("a global", place)))
        # A module that is not yet loaded is met when the trial imports it.
        for name in imports:
            with suppress(ImportError, ValueError):
                name = importlib.util.resolve_name(name, namespace.get("__package__"))
            for loaded in (name, name.partition(".")[0]):
                self._add_named(sys.modules.get(loaded), None, Origin(loaded, place), names)

    def _add_named(
        self, value: Any, slot: Slot | None, origin: Origin, names: Iterable[str]
    ) -> None:
        """In a library's module, only the names of the function that uses it are followed."""
        self._add(value, slot, origin)
        if issubclass(type(value), types.ModuleType) and _is_foreign(value):
            followed, namespace = self._followed.setdefault(id(value), set()), vars(value)
            for name in filter(namespace.__contains__, names):
                item = namespace[name]
                is_package = issubclass(type(item), types.ModuleType)
                if name[:2] == "__" or (name in followed and not is_package) or item is value:
                    continue
                followed.add(name)
                if is_code(item) and not is_library(value.__name__):
                    self.habits.function_names.add(name)
                found = Origin(f"{value.__name__}.{name}", origin.place)
                others = [other for other in names if other != name]
                self._add_named(item, name_slot(value, name), found, others)

    def _visit_partial(self, bound: Any, origin: Origin) -> None:
        def read() -> Any:
            return bound.func, bound.args, bound.keywords, vars(bound)

        whole: Slot = (read, bound.__setstate__)
        argument = Origin("an argument bound by partial", origin.place)
        self._add(bound.func, entry_slot(whole, 0), origin)
        self._add(bound.args, entry_slot(whole, 1), argument)
        for name, item in bound.keywords.items():
            found = Origin(f"the argument {name}", origin.place)
            self._add(item, item_slot(bound.keywords, name), found)

    def _visit_instance(self, value: object, slot: Slot | None, origin: Origin) -> None:
        kind = type(value)
        if not is_library(home(native_base(kind))):
            return  # It is unknown compiled code, so a guard will take its place.
        self._add(kind, None, origin)
        if value is GLOBAL_RANDOM:
            origin = Origin("the global random", origin.place)
        cachetools = sys.modules.get("cachetools")
        if cachetools is not None and issubclass(kind, cachetools.Cache):
            self.stores.append(cache := stores.CacheStore(value, origin))
            for item in cache.read():
                self._add(item, None, origin)
            return
        if (derived := library_objects.pandas_cache(value)) is not None:
            self.lasting[id(derived)] = derived
            self.caching.append(value)
        self._visit_contents(value, slot, origin)
        if kind.__dictoffset__:
            with suppress(AttributeError, TypeError):  # Its dict is not where objects keep one.
                self._visit_attributes(value, origin)
                self.stores.append(stores.ShellStore(value, origin))
        if members := slots_of(kind):
            self.stores.append(stores.SlotStore(value, origin))
        for member in members:
            held = functools.partial(read_slot, member, value)
            found = Origin(f"{origin.name}.{member.__name__}", origin.place)
            self._add(held(), (held, functools.partial(member.__set__, value)), found)

    def _visit_attributes(self, value: object, origin: Origin, module: str = "") -> None:
        attributes = object.__getattribute__(value, "__dict__")
        if id(attributes) not in self.lasting:
            self.lasting[id(attributes)] = attributes
            self.stores.append(stores.NameStore(attributes, origin, f"{origin.name}.", module))
            for name, item in attributes.items():
                found = Origin(f"{origin.name}.{name}", origin.place)
                self._add(item, item_slot(attributes, name), found)

    def _visit_contents(self, value: Any, slot: Slot | None, origin: Origin) -> None:
        """What an object holds as a container, apart from its attributes."""
        kind, numpy = type(value), sys.modules.get("numpy")
        native: object = native_base(kind)
        if issubclass(kind, dict):
            self._visit_dict(value, origin)
        elif native in (list, deque):
            self.stores.append(stores.ItemStore(value, origin))
            for place, item in enumerate(native.__iter__(value)):
                if type(item) not in ATOMIC:
                    self._add(item, item_slot(value, place), _within(origin, place))
        elif native in (tuple, set, frozenset):
            if native is set:
                self.stores.append(stores.MemberStore(value, origin))
            outer = slot if kind is tuple else None
            for place, item in enumerate(native.__iter__(value)):
                self._add(item, outer and entry_slot(outer, place), origin)
        elif numpy and native is numpy.ndarray and value.dtype.hasobject:
            self.stores.append(stores.ObjectArrayStore(value, origin))
            for item in value.flat:
                self._add(item, None, origin)
        elif (numpy and native is numpy.ndarray) or opaque.is_buffer(value):
            self.stores.append(stores.ByteStore(value, origin))
        elif native not in ATOMIC and native is not object and not opaque.is_generator(value):
            self._visit_compiled(value, origin)

    def _visit_dict(self, value: Any, origin: Origin) -> None:
        self.stores.append(stores.EntryStore(value, origin))
        for key, item in dict.items(value):
            self._add(key, None, origin)
            if type(item) not in ATOMIC:
                self._add(item, item_slot(value, key), _within(origin, key))
                if type(key) is str and is_code(item):
                    self.habits.function_names.add(key)
        if isinstance(value, defaultdict):
            self._add(value.default_factory, attribute_slot(value, "default_factory"), origin)

    def _visit_compiled(self, value: object, origin: Origin) -> None:
        """An object of a type that is written in C. It shows only what it refers to."""
        if hasattr(type(value), "__next__"):
            self.stores.append(stores.OpaqueStore(value, origin, opaque.position))
            return
        self.stores.append(stores.OpaqueStore(value, origin, opaque.referents))
        for inner in gc.get_referents(value):
            if inner is not getattr(value, "__dict__", None):
                self._add(inner, None, origin)


def _is_foreign(module: types.ModuleType) -> bool:
    return is_library(module.__name__) or is_installed_module(module.__name__)


def _within(origin: Origin, key: object) -> Origin:
    text = repr(key) if type(key) in ATOMIC else "…"
    return Origin(f"{origin.name}[{text:.{_MAX_KEY_SHOWN}}]", origin.place)
