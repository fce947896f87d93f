"""Paths, such as `game.scores`, and what can be known of code without running any of it."""

import ast
import inspect
from collections.abc import Iterable, Iterator, Mapping
from types import FunctionType, MemberDescriptorType, MethodType

import numpy as np

from exactprob.source.reflection import MISSING, read_slot

Values = Mapping[str, object]
"""What each name in sight stands for."""

_PURE = frozenset(
    {"abs", "all", "any", "bool", "dict", "divmod", "enumerate", "float", "format", "int", "len"}
    | {"list", "max", "min", "pow", "range", "repr", "round", "set", "sorted", "str", "sum"}
    | {"tuple", "zip"}
)
_PURE_METHODS = frozenset(
    {"format", "join", "count", "get", "keys", "values", "items", "rjust", "ljust", "center"}
    | {"upper", "lower", "title", "zfill", "mean", "sum", "std", "var", "max", "min", "copy"}
)
CHANGING_ARGUMENTS = frozenset(
    {"put", "putmask", "put_along_axis", "place", "copyto", "fill_diagonal", "at", "nan_to_num"}
    | {"setattr", "delattr"}
)
"""The functions of NumPy, and Python's own, that change an argument without being asked to."""
_SETTINGS_AND_FILES = ("set", "save", "load", "from", "gen")
_CLOCKS = frozenset({"time", "perf_counter", "process_time", "monotonic"})


def root_of(node: ast.AST) -> str | None:
    """The name that a chain of attributes and subscripts starts from."""
    while isinstance(node, ast.Attribute | ast.Subscript):
        node = node.value
    return node.id if isinstance(node, ast.Name) else None


def last_word(node: ast.AST) -> str | None:
    """`wins` for `wins`, `self.wins` and `self.wins[3]`."""
    while isinstance(node, ast.Subscript):
        node = node.value
    return node.id if isinstance(node, ast.Name) else getattr(node, "attr", None)


def value_at(node: ast.AST, values: Values) -> object:
    """`MISSING` unless it is a path that can be followed without running code."""
    match node:
        case ast.Constant(value):
            return value
        case ast.Name(name):
            return values.get(name, MISSING)
        case ast.Attribute(inner, name) if (owner := value_at(inner, values)) is not MISSING:
            found = inspect.getattr_static(owner, name, MISSING)
            if type(found) is MemberDescriptorType:
                return read_slot(found, owner)
            is_method = type(found) is FunctionType and found is getattr(type(owner), name, None)
            return MethodType(found, owner) if is_method else found
        case ast.Subscript(inner, index):
            owner, key = value_at(inner, values), value_at(index, values)
            if isinstance(owner, dict) and type(key).__hash__ is not None:
                return dict.get(owner, key, MISSING)
            if isinstance(owner, list | tuple) and isinstance(key, int):
                return owner[key] if -len(owner) <= key < len(owner) else MISSING
    return MISSING


def package_of(value: object) -> str:
    """That of a function, or of a method's object."""
    owner = value.__self__ if isinstance(value, MethodType) else value
    name = getattr(owner, "__module__", None) or type(owner).__module__
    return str(name).partition(".")[0]


def effects(node: ast.AST, values: Values) -> Iterator[ast.expr]:
    """The parts of an expression that may draw or change something, in order."""
    if not _has_effect(node, values):
        parts = [x for child in ast.iter_child_nodes(node) for x in effects(child, values)]
        is_plain = isinstance(node, ast.Call | ast.BinOp | ast.JoinedStr | ast.FormattedValue)
        if not parts or is_plain or not isinstance(node, ast.expr) or isinstance(node, ast.Starred):
            yield from parts
            return
    assert isinstance(node, ast.expr)
    yield node


def is_pure(node: ast.AST, values: Values) -> bool:
    return not any(_has_effect(part, values) for part in ast.walk(node))


def _has_effect(node: ast.AST, values: Values) -> bool:
    if not isinstance(node, ast.Call):
        return isinstance(node, ast.NamedExpr | ast.Yield | ast.YieldFrom | ast.Await)
    callee, word = value_at(node.func, values), last_word(node.func)
    given = [*node.args, *(x.value for x in node.keywords)]
    if any(x.arg == "out" for x in node.keywords) or any(_may_run(x, values) for x in given):
        return True
    if callee is MISSING or (inspect.ismethoddescriptor(callee) and package_of(callee) != "numpy"):
        return not (isinstance(node.func, ast.Attribute) and word in _PURE_METHODS)
    name, package = str(getattr(callee, "__name__", None)), package_of(callee)
    if isinstance(callee, np.ufunc):
        return len(node.args) > callee.nin
    if package == "numpy" and vars(np).get(name) is callee:
        return name in CHANGING_ARGUMENTS or name.startswith(_SETTINGS_AND_FILES)
    if package in ("numpy", "time"):
        return name not in _PURE_METHODS | _CLOCKS
    return not (package in ("math", "statistics") or (package == "builtins" and name in _PURE))


def _may_run(argument: ast.expr, values: Values) -> bool:
    """A function that is handed over may be called."""
    value = value_at(argument, values)
    return callable(value) and not isinstance(value, type) and package_of(value) != "builtins"


def walk_all(nodes: Iterable[ast.AST]) -> Iterator[ast.AST]:
    return (part for node in nodes for part in ast.walk(node))


def block(statements: list[ast.stmt]) -> ast.Module:
    """One node for several statements."""
    return ast.Module(statements, [])
