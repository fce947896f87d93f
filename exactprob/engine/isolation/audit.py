"""Everything that a simulator can reach from outside a trial.

The walk finds the objects that trials share, the names bound to the global generator's methods,
and any way to get randomness or state from elsewhere. What it cannot vouch for, it refuses.
"""

from __future__ import annotations

import builtins
import copyreg
import dis
import functools
import importlib
import logging
import random
import re
import sys
import types
from collections import defaultdict, deque
from collections.abc import Callable
from contextlib import suppress
from decimal import Decimal
from fractions import Fraction
from itertools import pairwise
from typing import Any, NoReturn

from exactprob.core.numerals import is_sympy
from exactprob.core.source import Place, nested_codes
from exactprob.engine.isolation.reflection import (
    MISSING,
    Slot,
    attribute_slot,
    entry_slot,
    fingerprint,
    is_code,
    item_slot,
    native_base,
    numpy_state,
    read_cell,
    read_slot,
    slots_of,
)
from exactprob.engine.isolation.trust import (
    IMPURE_BUILTINS,
    home,
    is_impure,
    is_library,
    is_trusted,
)
from exactprob.engine.isolation.watch import Origin, Watch
from exactprob.engine.signals import Refusal

_CONSTANT = (
    *(type(None), bool, int, float, complex, str, bytes, range, slice, Fraction, Decimal, object),
    *(type(...), type(NotImplemented), re.Pattern, types.GenericAlias, types.UnionType),
    *(types.MemberDescriptorType, types.GetSetDescriptorType, type(sys.float_info)),
)
_CONTAINERS = (list, dict, set, deque)
_CACHED = type(functools.cache(len))
_LAZY_SUBMODULES = {"random", "linalg", "special", "stats"}
_REMOVERS = {"pop", "popitem", "clear", "delitem", "__delitem__"}
_BY_NAME = {"getattr", "setattr", "attrgetter", "methodcaller", "__dict__", "__getattribute__"}


class Audit:
    """A walk over all that a simulator can reach, which finds shared objects and impure calls."""

    def __init__(self, watch: Watch, replace: Callable[[Any, Slot | None, Origin], bool]) -> None:
        """`replace` is offered each callable, and says whether it has dealt with it."""
        self.shared: dict[int, Any] = {}
        self.names: set[str] = set()
        """Every name in the user's code."""
        self.function_names: set[str] = set()
        """The attributes under which user code may be found."""
        self.compares_identity = False
        self.sees_types = False
        self.catches_errors = False
        """Whether the code may catch a TypeError or an AttributeError."""
        self._watch, self._replace = watch, replace
        self._stored: set[str] = set()
        self._deletes = False
        self._uses: dict[str, Place] = {}
        self._holders: list[tuple[Any, set[str], Origin]] = []
        self._containers: list[tuple[Any, Origin]] = []
        self._probes: list[tuple[Callable[[], Any], Origin]] = []
        self._queue: list[tuple[Any, Slot | None, Origin]] = []

    def include(self, value: Any, origin: Origin) -> None:
        """Walk from this value, and then watch all that was found."""
        self._queue.append((value, None, origin))
        while self._queue:
            while self._queue:
                self._visit(*self._queue.pop())
            for holder, seen, found in self._holders:
                self._visit_attributes(holder, seen, found)
        self.sees_types |= "isscalar" in self.names
        self.catches_errors |= "suppress" in self.names or "__exit__" in self.function_names
        reorders = self._deletes or not _REMOVERS.isdisjoint(self.names)
        # Copies are taken last, after every replacement has been made.
        for container, found in self._containers:
            self._watch.container(container, found)
            if reorders and type(container) in (dict, defaultdict) and len(container) > 1:
                self._watch.order(container)
        for read, found in self._probes:
            self._watch.probe(read, found)
        self._containers.clear()
        self._probes.clear()

    def _visit(self, value: Any, slot: Slot | None, origin: Origin) -> None:
        if callable(value):
            if self._replace(value, slot, origin):
                return
            if is_impure(value):
                self._refuse(origin)
        if id(value) in self.shared:
            return
        self.shared[id(value)] = value
        kind = type(value)
        if kind in _CONSTANT or value is sys.stdout or value is sys.stderr:
            return
        if isinstance(value, types.ModuleType):
            self._holders.append((value, set(), origin))
        elif isinstance(value, type):
            self._visit_class(value, origin)
        elif kind is types.FunctionType:
            self._visit_function(value, origin)
        elif kind is types.CellType:
            self._visit_cell(value, origin)
        elif kind is functools.partial:
            self._visit_partial(value, origin)
        elif kind in (types.MethodType, staticmethod, classmethod, property, _CACHED):
            self._follow(value, origin, "__func__", "__self__", "fget", "fset", "__wrapped__")
        elif kind is functools.cached_property:
            self._follow(value, origin, "func")
        elif kind in (types.BuiltinFunctionType, types.MethodWrapperType):
            self._visit_builtin(value, origin)
        elif kind is types.MappingProxyType:
            self._queue += [(item, None, origin) for pair in value.items() for item in pair]
            self._containers.append((value, origin))
        elif not self._visit_library_object(value, origin):
            self._visit_instance(value, slot, origin)

    def _follow(self, value: Any, origin: Origin, *attributes: str) -> None:
        self._queue += [(getattr(value, name, None), None, origin) for name in attributes]

    def _refuse(self, origin: Origin) -> NoReturn:
        raise Refusal(
            f"The simulator uses {origin.name}, which may bring in randomness or state.",
            "Move it out of the simulator, or check the simulator by sampling with verify().",
            origin.place,
        )

    def _visit_builtin(self, value: Any, origin: Origin) -> None:
        owner = value.__self__
        if owner is not None and not isinstance(owner, types.ModuleType):
            self._queue.append((owner, None, origin))
        elif (owner is builtins and value.__name__ in IMPURE_BUILTINS) or (
            value is not sys.exit and not is_trusted(owner.__name__ if owner else home(value))
        ):
            self._refuse(origin)

    def _visit_class(self, cls: type, origin: Origin) -> None:
        module = home(cls)
        if cls is type:
            self.sees_types = True
        if is_library(module):
            annotation = cls.__name__ == "Generator" and module.startswith("numpy.random")
            if not (is_trusted(module) or annotation):
                self._refuse(origin)
            return
        if native_base(cls) is cls:
            self._refuse(origin)
        with suppress(Exception):
            # `copy` stores this on the class the first time, which would look like kept state.
            copyreg._slotnames(cls)  # type: ignore[attr-defined]
        named = Origin(f"the class {cls.__name__}", origin.place)
        self._holders.append((cls, set(), named))
        self._containers.append((vars(cls), named))
        self._queue += [(base, None, origin) for base in cls.__bases__]
        if type(cls) is not type:
            self._queue.append((type(cls), None, origin))

    def _visit_attributes(self, holder: Any, seen: set[str], origin: Origin) -> None:
        """Only the attributes that the code names, so that an unused `plot` method is no bar."""
        is_class, namespace = isinstance(holder, type), vars(holder)
        wanted = set(self.names)
        if is_class:
            wanted |= {name for name, item in namespace.items() if name[0] == "_" and is_code(item)}
        if not _BY_NAME.isdisjoint(self.names) and (is_class or not is_trusted(holder.__name__)):
            wanted |= {name for name in namespace if not name.startswith(("__", "@", "_abc"))}
        for name in sorted(wanted - seen):
            seen.add(name)
            if not is_class and name in _LAZY_SUBMODULES and name not in namespace:
                getattr(holder, name, None)
            if name in namespace and name != "__builtins__":
                found = Origin(f"{holder.__name__}.{name}", self._uses.get(name, origin.place))
                slot = (
                    functools.partial(namespace.get, name),
                    functools.partial(setattr, holder, name),
                )
                self._queue.append((namespace[name], slot, found))
                if is_code(namespace[name]) and (is_class or not is_library(holder.__name__)):
                    self.function_names.add(name)
        if not is_class:
            changeable = namespace if "setattr" in self.names else self._stored
            for name in [name for name in changeable if f"={name}" not in seen]:
                seen.add(f"={name}")
                found = Origin(f"{holder.__name__}.{name}", self._uses.get(name, origin.place))
                self._probes.append((functools.partial(namespace.get, name, MISSING), found))

    def _visit_function(self, function: Any, origin: Origin) -> None:
        module, code = home(function), function.__code__
        if is_library(module) and code.co_filename != "<string>":
            if not is_trusted(module):
                self._refuse(origin)
            self._follow(function, origin, "__wrapped__", "registry")
            return
        here = Origin(origin.name, Place(code.co_filename, code.co_firstlineno))
        self._queue.append((vars(function), None, Origin(function.__name__, here.place)))
        default = Origin(f"a default argument of {function.__name__}", here.place)
        self._queue.append(
            (function.__defaults__, attribute_slot(function, "__defaults__"), default)
        )
        self._queue.append((function.__kwdefaults__, None, default))
        for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
            self._queue.append((cell, None, Origin(name, here.place)))
        for inner in nested_codes(code):
            self._read_code(inner, function)

    def _read_code(self, code: types.CodeType, function: Any) -> None:
        # Methods written by dataclasses call hash() and type() harmlessly.
        generated = code.co_filename == "<string>" and code.co_name.startswith("__")
        namespace, previous = function.__globals__, ""
        self.names.update(code.co_names, (c for c in code.co_consts if type(c) is str))
        self.catches_errors |= _may_catch_type_errors(code)
        for step in dis.get_instructions(code):
            operation, name = step.opname, step.argval
            line = step.positions and step.positions.lineno
            place = Place(code.co_filename, line or code.co_firstlineno)
            if operation in ("LOAD_GLOBAL", "LOAD_NAME") and name[0] != "@":
                if name in namespace:
                    self._queue.append(
                        (namespace[name], item_slot(namespace, name), Origin(name, place))
                    )
                elif not generated and (name, code.co_name) != ("hash", "__hash__"):
                    self._queue.append((getattr(builtins, name, None), None, Origin(name, place)))
            elif operation in ("STORE_GLOBAL", "DELETE_GLOBAL"):
                read = functools.partial(namespace.get, name, MISSING)
                self._probes.append((read, Origin(name, place)))
            elif operation in ("STORE_DEREF", "DELETE_DEREF"):
                if name in function.__code__.co_freevars:
                    cell = function.__closure__[function.__code__.co_freevars.index(name)]
                    self._probes.append((functools.partial(read_cell, cell), Origin(name, place)))
            elif operation in ("STORE_ATTR", "DELETE_ATTR"):
                self._stored.add(name)
                self._uses[name] = place
            elif operation in ("LOAD_ATTR", "LOAD_METHOD", "IMPORT_FROM"):
                self._uses.setdefault(name, place)
            elif operation == "DELETE_SUBSCR":
                self._deletes = True
            elif operation == "IMPORT_NAME":
                self._import(name, namespace, Origin(name or "a relative import", place))
            elif operation == "IS_OP" and previous != "LOAD_CONST" and not generated:
                self.compares_identity = True
            previous = operation

    def _import(self, name: str, namespace: dict[str, Any], origin: Origin) -> None:
        """An import inside a function. Names taken from it cannot be replaced, only checked."""
        package = namespace.get("__package__")
        for candidate in (
            name,
            name.partition(".")[0],
            *([f"{package}.{name}"] if package else []),
        ):
            with suppress(ImportError, ValueError):
                self._queue.append((importlib.import_module(candidate.rstrip(".")), None, origin))
                if candidate == name.partition(".")[0]:
                    return

    def _visit_cell(self, cell: Any, origin: Origin) -> None:
        with suppress(ValueError):
            self._queue.append((cell.cell_contents, attribute_slot(cell, "cell_contents"), origin))

    def _visit_partial(self, bound: Any, origin: Origin) -> None:
        def read() -> Any:
            return bound.func, bound.args, bound.keywords, vars(bound)

        whole: Slot = (read, bound.__setstate__)
        argument = Origin("an argument bound by partial", origin.place)
        self._queue.append((bound.func, entry_slot(whole, 0), origin))
        self._queue.append((bound.args, entry_slot(whole, 1), argument))
        for name, item in bound.keywords.items():
            found = Origin(f"the argument {name}", origin.place)
            self._queue.append((item, item_slot(bound.keywords, name), found))

    def _visit_library_object(self, value: Any, origin: Origin) -> bool:
        kind, numpy = type(value), sys.modules.get("numpy")
        module = home(kind)
        if isinstance(value, random.Random):
            # A subclass may keep its state anywhere.
            if kind is not random.Random:
                self._refuse(origin)
            self._watch.generator(value.getstate, origin)
        elif module.startswith("numpy.random") and kind.__name__ in ("Generator", "RandomState"):
            self._watch.generator(functools.partial(numpy_state, value), origin)
        elif numpy and kind is numpy.ndarray:
            self._watch.probe(lambda: repr(value.shape).encode() + value.tobytes(), origin)
            if value.dtype.hasobject:
                self._queue += [(item, None, origin) for item in value.flat]
        elif kind is bytearray or module == "array":
            self._watch.probe(functools.partial(bytes, value), origin)
        elif callable(value) and is_library(module) and not is_sympy(value):
            if not is_trusted(home(value)):
                self._refuse(origin)
            self._follow(value, origin, "pyfunc", "func", "__wrapped__")
        else:
            return bool(
                isinstance(value, logging.Logger)
                or (is_sympy(value) and is_trusted(module))
                or (
                    numpy
                    and isinstance(value, numpy.number | numpy.bool_ | numpy.str_ | numpy.dtype)
                )
                or module in ("typing", "dataclasses", "exactprob.core.law")
                or kind.__name__ == "_tuplegetter"
            )
        return True

    def _visit_instance(self, value: Any, slot: Slot | None, origin: Origin) -> None:
        kind = type(value)
        native = native_base(kind)
        if (
            not issubclass(native, (*_CONTAINERS, tuple, frozenset, types.SimpleNamespace))
            and native not in _CONSTANT
        ):
            self._refuse(origin)
        self._queue.append((kind, None, origin))
        if isinstance(value, dict):
            self._queue += [(key, None, origin) for key in value]
            self._queue += [
                (item, item_slot(value, key), origin) for key, item in dict.items(value)
            ]
            self.function_names.update(
                key for key, item in dict.items(value) if type(key) is str and is_code(item)
            )
            if isinstance(value, defaultdict):
                self._follow(value, origin, "default_factory")
        elif isinstance(value, list | deque):
            self._queue += [(item, item_slot(value, i), origin) for i, item in enumerate(value)]
        elif isinstance(value, tuple | set | frozenset):
            outer = slot if kind is tuple else None
            self._queue += [
                (x, outer and entry_slot(outer, i), origin) for i, x in enumerate(value)
            ]
        if isinstance(value, _CONTAINERS):
            if kind is native:
                self._containers.append((value, origin))
            else:
                self._probes.append((functools.partial(fingerprint, value, []), origin))
        if type(getattr(value, "__dict__", None)) is dict:
            self._queue.append((vars(value), None, origin))
            self._watch.probe(functools.partial(vars, value), origin)
        for member in slots_of(kind):
            read = functools.partial(read_slot, member, value)
            self._queue.append((read(), None, origin))
            self._watch.probe(read, origin)


def _may_catch_type_errors(code: types.CodeType) -> bool:
    """Any handler counts, except `except Name:` for a built-in error that is of another kind."""
    if not code.co_exceptiontable:
        return False
    steps = list(dis.get_instructions(code))
    for before, step in pairwise(steps):
        if before.opname == "PUSH_EXC_INFO" and step.opname == "POP_TOP":
            return True
        if step.opname in ("CHECK_EXC_MATCH", "CHECK_EG_MATCH"):
            kind = vars(builtins).get(before.argval) if before.opname == "LOAD_GLOBAL" else None
            if kind is None or kind in (TypeError, AttributeError, Exception, BaseException):
                return True
    return False
