"""Finds a call that could write a file unheard, and that no checked turn has made.

Compiled libraries, such as Arrow and HDF5, open files with no audit event. In the checked turns the
scratch folder shows that. Elsewhere nothing would stop it, so a call must be known to be harmless.
"""

import ast
import re
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType, FunctionType, ModuleType
from typing import Any

import numpy as np

from exactprob.core.reachable import traced
from exactprob.programs.lifting.belongings import GENERATORS, Belongings, values_in_sight
from exactprob.programs.lifting.expression_paths import last_word, package_of, root_of, value_at
from exactprob.source.ownership import is_installed_module
from exactprob.source.reflection import MISSING

HEARD_PACKAGES = frozenset({"numpy", "scipy", "numba", "sympy", "mpmath"})
"""Packages that open files only through Python."""
_METHODS = frozenset(
    name for x in (list, dict, set, str, deque, np.ndarray, *GENERATORS) for name in dir(x)
)


class UnseenCalls:
    """For one copy of a trial."""

    def __init__(self, reach: Belongings) -> None:
        self._trees = reach.trees
        nodes = [node for tree in reach.trees.values() for node in ast.walk(tree)]
        self._own = {x.name: x for x in nodes if isinstance(x, ast.FunctionDef)}
        imports = [x for x in nodes if isinstance(x, ast.Import | ast.ImportFrom)]
        modules = [getattr(x, "module", None) or y.name for x in imports for y in x.names]
        modules += [_package(x) for _, x in reach.objects.values()]
        self._has_others = any(map(_is_unheard, modules))
        self._run: set[tuple[str, int]] = set()

    @contextmanager
    def watching(self) -> Iterator[None]:
        files = {function.__code__.co_filename for function in self._trees}

        def note(frame: FrameType, *_: Any) -> Any:
            self._run.add((frame.f_code.co_filename, frame.f_lineno))
            return note if frame.f_code.co_filename in files else None

        with traced(note if self._has_others else None):
            yield

    def first(self) -> str | None:
        """The name that it calls."""
        if "__del__" in self._own and re.search("open|write", ast.unparse(self._own["__del__"])):
            return "__del__"  # A copy may live on until Python has taken its audit hooks away.
        for function, tree in self._trees.items() if self._has_others else ():
            skippable = {x for node in ast.walk(tree) for x in _skippable_in(node)}
            for call in (x for x in ast.walk(tree) if isinstance(x, ast.Call)):
                was_made = (function.__code__.co_filename, call.lineno) in self._run
                if (call in skippable or not was_made) and not self._is_harmless(call, function):
                    return last_word(call.func) or "a library"
        return None

    def _is_harmless(self, call: ast.Call, function: FunctionType) -> bool:
        values = values_in_sight(function)
        if (callee := value_at(call.func, values)) is not MISSING:
            root = values.get(root_of(call.func) or "")
            return not (_is_unheard(_package(callee)) or _is_unheard(_package(root)))
        return (word := last_word(call.func)) in self._own or (
            isinstance(call.func, ast.Attribute) and word in _METHODS
        )


def _package(value: object) -> str:
    return value.__name__ if isinstance(value, ModuleType) else package_of(value)


def _is_unheard(module: str) -> bool:
    return module.partition(".")[0] not in HEARD_PACKAGES and is_installed_module(module)


def _skippable_in(node: ast.AST) -> Iterator[ast.AST]:
    """What may not run though its line does."""
    match node:
        case ast.BoolOp(_, [_, *rest]):
            parts: list[ast.AST] = [*rest]
        case ast.IfExp(_, one, other):
            parts = [one, other]
        case ast.If(test, body) | ast.While(test, body) | ast.For(_, test, body):
            parts = [x for x in body if x.lineno == test.end_lineno]
        case _:
            parts = []
    return (inner for part in parts for inner in ast.walk(part))
