"""Pickles a trial with its own copy of all that it reaches, as that is when the loop is entered."""

import ast
import io
import marshal
import random
import threading
from collections.abc import Collection
from contextlib import suppress
from enum import EnumType
from types import CodeType, FunctionType, ModuleType
from typing import Any

from exactprob.process.by_value import ValuePickler, is_by_value, user_code_by_value
from exactprob.programs.confining.write_guard import LIFTED
from exactprob.programs.lifting.belongings import Belongings, TreeOf, is_users, own_import
from exactprob.programs.lifting.cell_files import stale_file_in_reach
from exactprob.source.derived import derived_function

_TRACKING_ID = -2
_LOCKS = type(threading.Lock()), type(threading.RLock())


class UncopiedError(Exception):
    """Names the object that could not be pickled."""


def duplicate(
    trial: object,
    namespace: dict[str, Any],
    reach: Belongings,
    tree_of: TreeOf,
    shared_modules: Collection[str],
) -> bytes:
    """Each function goes with its quiet source. The Enums of `shared_modules` are not copied."""
    if module := own_import(reach.trees.values()):
        raise UncopiedError(f"an import of {module} within a function (move it to the top)")
    if name := stale_file_in_reach(reach.words):
        raise UncopiedError(f"files, and so perhaps the {name} of a cell (read that beforehand)")
    file = io.BytesIO()
    pickler = _Duplicator(file, namespace, reach, tree_of, shared_modules)
    try:
        with user_code_by_value():
            pickler.dump(trial)
    except Exception as error:
        label, value = reach.objects.get(id(pickler.last), ("an object", pickler.last))
        raise UncopiedError(f"{label} ({type(value).__name__})") from error
    return file.getvalue()


def _new_lock(kind: int) -> object:
    """The copy shares nothing that the original guards."""
    return (threading.Lock, threading.RLock)[kind]()


class _Globals:
    """Is unpickled as the namespace of a module's copy."""

    def __init__(self, module: ModuleType) -> None:
        self._module = module

    def __reduce__(self) -> tuple[object, ...]:
        return vars, (self._module,)


class _Duplicator(ValuePickler):
    def __init__(
        self,
        file: io.BytesIO,
        namespace: dict[str, Any],
        reach: Belongings,
        tree_of: TreeOf,
        shared_modules: Collection[str],
    ) -> None:
        super().__init__(file)
        self._reach, self._tree_of = reach, tree_of
        self.last: object = None
        self._shared_modules, self._kept = shared_modules, list[object]()
        for _, module in reach.of_type(ModuleType):
            if is_users(module):
                self.globals_ref[id(vars(module))] = _Globals(module)
        self.globals_ref[id(namespace)] = {"__name__": LIFTED}

    def reducer_override(self, value: Any) -> object:
        self.last = value
        if type(value) is FunctionType and is_users(value):
            if (tree := self._tree_of(value)) is not None:
                value = self._quiet_copy(value, tree)
        elif type(value) is ModuleType and is_by_value(value.__name__):
            named = {key: x for key, x in vars(value).items() if key in self._reach.words}
            return ModuleType, (value.__name__,), named
        elif isinstance(value, EnumType) and value.__module__ in self._shared_modules:
            return NotImplemented
        elif type(value) is CodeType:  # cloudpickle would leave out the name of its file.
            return marshal.loads, (marshal.dumps(value),)
        elif type(value) is random.SystemRandom:
            return random.SystemRandom, ()
        elif type(value) in _LOCKS:
            return _new_lock, (_LOCKS.index(type(value)),)
        reduced = super().reducer_override(value)
        if isinstance(value, type) and isinstance(reduced, tuple) and len(reduced) > 2:
            # cloudpickle would make one class of all its copies, with the methods of the last.
            arguments = list(reduced[1])
            arguments[_TRACKING_ID] = None
            return reduced[0], tuple(arguments), *reduced[2:]
        return reduced

    def _quiet_copy(self, function: FunctionType, tree: ast.FunctionDef) -> FunctionType:
        copy = derived_function(tree, function)
        copy.__module__ = "__main__"
        with suppress(NameError):  # From Python 3.14 they are lazy, and may name what is not there.
            copy.__annotations__ = function.__annotations__
        vars(copy).update(vars(function))
        self._kept.append(copy)
        return copy
