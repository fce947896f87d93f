"""All that a turn can reach: the user's functions, and each place that could keep a value."""

import ast
import builtins
import functools
import io
import random
import sys
from collections import ChainMap, deque
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from decimal import Decimal
from enum import Enum
from fractions import Fraction
from importlib.util import find_spec
from types import BuiltinFunctionType, FunctionType, MethodType, ModuleType, SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

from exactprob.programs.confining.write_guard import TrialGuard
from exactprob.programs.lifting.carried_names import free_reads
from exactprob.programs.lifting.expression_paths import Values, walk_all
from exactprob.source.bytecode import names_in_code, own_variables
from exactprob.source.definitions import find_definition
from exactprob.source.name_resolution import closure_of
from exactprob.source.normal_forms import as_def
from exactprob.source.ownership import Author, author_of_file, author_of_module
from exactprob.source.reflection import MISSING, Slot, name_slot, read_cell, read_slot, slots_of
from exactprob.source.syntax_trees import load

GENERATORS = (random.Random, np.random.Generator, np.random.RandomState)
PLAIN = (int, float, complex, str, bytes, range, Fraction, Decimal, Enum, np.generic, type(None))
CONTAINERS = (list, dict, set, deque, bytearray, np.ndarray)
TreeOf = Callable[[FunctionType], ast.FunctionDef | None]
_NOT_IN_A_TURN = {"__init__", "__post_init__", "__repr__", "__str__", "__dict__", "__weakref__"}


class Holder(NamedTuple):
    """A variable or an attribute."""

    label: str
    word: str
    """`wins` for a variable, and `.wins` for an attribute."""
    slot: Slot
    owner: object


def values_in_sight(function: FunctionType) -> Values:
    """Its own variables have no value yet."""
    own = dict.fromkeys(own_variables(function.__code__), MISSING)
    return ChainMap(own, closure_of(function), function.__globals__, vars(builtins))


def is_users(value: FunctionType | type | ModuleType) -> bool:
    if isinstance(value, FunctionType):
        return author_of_file(value.__code__.co_filename) is Author.USER
    name = value.__name__ if isinstance(value, ModuleType) else str(value.__module__)
    return author_of_module(name) is Author.USER


def own_import(code: Iterable[ast.AST]) -> str | None:
    """A module of the user's that this code imports. A copy would get it anew from the disk."""
    for node in walk_all(code):
        if isinstance(node, ast.ImportFrom) and node.level:
            return "." * node.level + (node.module or "")
        if isinstance(node, ast.Import | ast.ImportFrom):
            for name in (getattr(node, "module", x.name) for x in node.names):
                if _is_users_package(name.partition(".")[0]):
                    return name
    return None


def _is_users_package(name: str) -> bool:
    if name in sys.modules and getattr(sys.modules[name], "__spec__", None) is None:
        return author_of_module(name) is Author.USER
    if (spec := find_spec(name)) is None:
        return False
    places = [spec.origin] if spec.has_location else spec.submodule_search_locations or []
    return any(author_of_file(str(x)) is Author.USER for x in places)


class Belongings:
    """A method, or a module's variable, counts only if some code in reach names it.

    What is held under a word in `unread` is listed, and not looked into.
    """

    def __init__(
        self, code: ast.AST, values: Values, tree_of: TreeOf, unread: Collection[str] = ()
    ) -> None:
        self.trees: dict[FunctionType, ast.FunctionDef] = {}
        self.holders: list[Holder] = []
        self.objects: dict[int, tuple[str, Any]] = {}
        """Each by its `id`, with the shortest way to name it."""
        self.opaque: list[tuple[str, object]] = []
        """The objects of libraries, which are not looked into."""
        self.words: set[str] = set()
        self.enums: list[Any] = []
        self._tree_of, self._unread = tree_of, unread
        self._waiting: deque[tuple[str, Any]] = deque()
        self._unnamed: list[Holder] = []
        self._held: set[tuple[int, str]] = set()
        self._read(code)
        self._waiting += [(x, values[x]) for x in sorted(free_reads(code)) if x in values]
        self._waiting = deque(pair for pair in self._waiting if pair[0] not in unread)
        while self._waiting:
            while self._waiting:
                self._visit(*self._waiting.popleft())
            unnamed, self._unnamed = self._unnamed, []
            for holder in unnamed:
                self._hold(holder, holder.word[1:] in self.words)

    def of_type(self, *kinds: type) -> list[tuple[str, Any]]:
        return [(label, x) for label, x in self.objects.values() if isinstance(x, kinds)]

    @property
    def own_generators(self) -> list[tuple[str, Any]]:
        shared = (random.random.__self__, np.random.random.__self__)  # type: ignore[attr-defined]
        found = self.of_type(*GENERATORS)
        return [x for x in found if not any(x[1] is y for y in shared) and _has_state(x[1])]

    @property
    def streams(self) -> list[str]:
        """Iterators and open files, each of which is somewhere else after a turn has used it."""
        return [label for label, _ in self.of_type(Iterator, io.IOBase)]

    def _read(self, code: ast.AST) -> None:
        for node in ast.walk(code):
            word = getattr(node, "attr", None) or getattr(node, "id", None)
            word = node.value if isinstance(node, ast.Constant) else word
            word = node.name if isinstance(node, ast.alias) else word
            self.words |= {word} if isinstance(word, str) else set()

    def _hold(self, holder: Holder, is_named: bool = True) -> None:
        if not is_named:
            self._unnamed.append(holder)
        elif (key := (id(holder.owner), holder.word)) not in self._held:
            self._held.add(key)
            self.holders.append(holder)
            if holder.word not in self._unread:
                self._waiting.append((holder.label, holder.slot[0]()))

    def _visit(self, label: str, value: Any) -> None:
        if isinstance(value, Enum) and type(value) not in self.enums:
            self.enums.append(type(value))
        if isinstance(value, PLAIN) or value is MISSING or id(value) in self.objects:
            return
        self.objects[id(value)] = label, value
        kind = type(value)
        if kind is FunctionType:
            self._visit_function(label, value)
        elif isinstance(value, type):
            self._visit_class(value, is_called=True)
        elif isinstance(value, ModuleType):
            for name in list(vars(value)) if is_users(value) else ():
                holder = Holder(f"{label}.{name}", f".{name}", name_slot(value, name), value)
                self._hold(holder, is_named=False)
        elif not isinstance(value, GENERATORS):
            self._waiting += parts_of(label, value)
            if is_users(kind) or kind is SimpleNamespace:
                self._visit_instance(label, value)
            elif not isinstance(value, (*CONTAINERS, *_WRAPPERS)) and not _is_routine(value):
                self.opaque.append((label, value))

    def _visit_function(self, label: str, function: FunctionType) -> None:
        if not is_users(function):
            self._waiting.append((label, vars(function).get("__wrapped__")))
            return
        names = names_in_code(function.__code__)
        if (tree := self._tree_of(function)) is None:
            self.words |= names
        else:
            self.trees[function] = tree
            self._read(tree)
            names &= {x.id for x in ast.walk(tree) if isinstance(x, ast.Name)}
        namespace = function.__globals__
        for name in sorted(names - (vars(builtins).keys() - namespace.keys())):
            self._hold(Holder(name, name, name_slot(namespace, name), namespace))
        for name, cell in zip(
            function.__code__.co_freevars, function.__closure__ or (), strict=True
        ):
            if name != "__class__":
                self._hold(Holder(name, name, _cell_slot(cell), cell))
        given = [*(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values()]
        self._waiting += [(f"a default of {label}", value) for value in given]
        self._hold_attributes(label, function)

    def _visit_class(self, kind: type, is_called: bool) -> None:
        for base in filter(is_users, kind.__mro__):
            for name, member in list(vars(base).items()):
                is_special = name.startswith("__") and name.endswith("__")
                if is_special and type(member) is not FunctionType:
                    continue
                is_used = is_special and (
                    name not in _NOT_IN_A_TURN or (is_called and "init" in name)
                )
                holder = Holder(f"{base.__name__}.{name}", f".{name}", name_slot(base, name), base)
                self._hold(holder, is_used)

    def _visit_instance(self, label: str, value: object) -> None:
        self._visit_class(type(value), is_called=False)
        self._hold_attributes(label, value)
        for member in slots_of(type(value)):
            slot = functools.partial(read_slot, member, value), _slot_writer(member, value)
            self._hold(Holder(f"{label}.{member.__name__}", f".{member.__name__}", slot, value))

    def _hold_attributes(self, label: str, value: object) -> None:
        attributes = getattr(value, "__dict__", {})
        for name in [x for x in attributes if not isinstance(attributes[x], TrialGuard)]:
            self._hold(Holder(f"{label}.{name}", f".{name}", name_slot(attributes, name), value))


def belongings_of(function: object, tree_of: TreeOf | None = None) -> Belongings:
    return Belongings(
        load(name := getattr(function, "__name__", "trial")), {name: function}, tree_of or own_tree
    )


def own_tree(function: FunctionType) -> ast.FunctionDef | None:
    return as_def(written) if (written := find_definition(function)) else None


_WRAPPERS = (tuple, frozenset, functools.partial, MethodType, staticmethod, classmethod, property)


def parts_of(label: str, value: Any) -> Iterable[tuple[str, object]]:
    if isinstance(value, Mapping):
        pairs = [(key, x) for key, x in value.items() if not isinstance(x, PLAIN)]
        keys = [(f"a key of {label}", key) for key in value if not isinstance(key, PLAIN)]
        return [*((f"{label}[{key!r}]", x) for key, x in pairs), *keys]
    if isinstance(value, np.ndarray):
        value = value.ravel().tolist() if value.dtype == object else []
    if isinstance(value, list | tuple | deque | set | frozenset):
        return [(f"{label}[{i}]", x) for i, x in enumerate(value) if not isinstance(x, PLAIN)]
    if isinstance(value, functools.partial):
        return [(label, x) for x in (value.func, *value.args, *value.keywords.values())]
    if isinstance(value, _WRAPPERS) or _is_routine(value):
        names = ("__self__", "__func__", "__wrapped__", "fget", "fset")
        return [(label, getattr(value, name, None)) for name in names]
    return []


def _is_routine(value: object) -> bool:
    """A compiled function, or a cache round one of the user's."""
    is_compiled = isinstance(value, BuiltinFunctionType | np.ufunc)
    return is_compiled or (callable(value) and hasattr(value, "__name__"))


def _has_state(generator: object) -> bool:
    return not isinstance(generator, random.SystemRandom)


def _cell_slot(cell: Any) -> Slot:
    return functools.partial(read_cell, cell), functools.partial(setattr, cell, "cell_contents")


def _slot_writer(member: Any, owner: object) -> Callable[[Any], Any]:
    return lambda new: member.__delete__(owner) if new is MISSING else member.__set__(owner, new)
