"""Which parameter of a simulator is its generator, and which kind of generator it wants."""

from __future__ import annotations

import ast
import enum
import inspect
import random
import re
import sys
from collections.abc import Iterator
from types import FunctionType, ModuleType
from typing import Any, Literal, get_args

from exactprob.core.source import Definition, find_definition

GeneratorKind = Literal["python", "numpy", "legacy"]
"""A `random.Random`, a `numpy.random.Generator` or a `numpy.random.RandomState`."""
GENERATOR_KINDS: tuple[GeneratorKind, ...] = get_args(GeneratorKind)

_SURE_NAMES = {"rng", "random_state"}
_NAMES = _SURE_NAMES | {"random", "rand", "rnd", "gen", "generator"}
_ANNOTATIONS: dict[str, GeneratorKind] = {
    "Generator": "numpy",
    "RandomState": "legacy",
    "Random": "python",
}
_VALUE_ANNOTATION = re.compile(r"(<class ')?(typing\.)?(bool|int|float|str|Literal)\b")
_VALUE_CONTEXTS = (
    *(ast.Compare, ast.BinOp, ast.UnaryOp, ast.Subscript, ast.FormattedValue),
    *(ast.If, ast.While, ast.Match, ast.For, ast.comprehension),
)


class Use(enum.Enum):
    """What a function does with a parameter, as far as its own source shows."""

    GENERATOR = "draws from it, or ignores it"
    VALUE = "only compares, indexes, calls or computes with it"
    UNKNOWN = "passes it on"


def is_generator(parameter: inspect.Parameter) -> bool:
    """Whether its name or its annotation says so. A name such as `gen=3` may mean a number."""
    if _annotated_kind(parameter) or parameter.name in _SURE_NAMES:
        return True
    default = parameter.default
    may_be_one = default is None or default is parameter.empty or hasattr(default, "random")
    return parameter.name in _NAMES and may_be_one


def is_bound_generator(name: str, value: Any) -> bool:
    return name in _NAMES and hasattr(value, "random") and not isinstance(value, ModuleType)


def kind_wanted(function: Any, parameter: inspect.Parameter) -> GeneratorKind | None:
    """From the annotation, the default, or what the function falls back on when given None."""
    kind = _annotated_kind(parameter) or _kind_of(parameter.default)
    if kind is None and parameter.default is None:
        kind = next(filter(None, map(_kind_of, _fallbacks(function, parameter.name))), None)
    return kind


def use_of(function: Any, parameter: inspect.Parameter) -> Use:
    if is_generator(parameter):
        return Use.GENERATOR
    definition = _definition(function)
    nodes = list(ast.walk(definition)) if definition else []
    parents = {child: node for node in nodes for child in ast.iter_child_nodes(node)}
    mentions = [n for n in nodes if isinstance(n, ast.Name) and n.id == parameter.name]
    uses = {_use(mention, parents[mention]) for mention in mentions}
    if Use.GENERATOR in uses or (definition and not mentions):
        return Use.GENERATOR
    is_shadowed = sum(isinstance(n, ast.arg) and n.arg == parameter.name for n in nodes) > 1
    if (uses == {Use.VALUE} and not is_shadowed) or _VALUE_ANNOTATION.match(
        str(parameter.annotation)
    ):
        return Use.VALUE
    return Use.UNKNOWN


def _use(mention: ast.Name, parent: ast.AST) -> Use:
    if not isinstance(mention.ctx, ast.Load):
        return Use.UNKNOWN
    match parent:
        case ast.Attribute(attr=name):
            return Use.GENERATOR if _is_generator_attribute(name) else Use.VALUE
        case ast.Call(func=callee) if callee is mention:
            return Use.VALUE
        case ast.Call(func=ast.Name("range" | "len" | "int" | "float" | "bool")):
            return Use.VALUE
        case ast.IfExp(test=test) if test is mention:
            return Use.VALUE
    return Use.VALUE if isinstance(parent, _VALUE_CONTEXTS) else Use.UNKNOWN


def _is_generator_attribute(name: str) -> bool:
    if hasattr(random.Random, name):
        return True
    from numpy.random import Generator, RandomState

    return hasattr(Generator, name) or hasattr(RandomState, name)


def _annotated_kind(parameter: inspect.Parameter) -> GeneratorKind | None:
    words = re.findall(r"\w+", str(parameter.annotation))
    return next((kind for word, kind in _ANNOTATIONS.items() if word in words), None)


def _kind_of(value: Any) -> GeneratorKind | None:
    """The kind of a NumPy generator, or of what this module or function gives."""
    module = sys.modules.get("numpy.random")
    if module is None:
        return None
    if isinstance(value, module.Generator) or value is module.default_rng:
        return "numpy"
    is_legacy = isinstance(value, module.RandomState) or value is module.RandomState
    # SciPy and scikit-learn each have a function of this name, which turns None into np.random.
    is_checker = isinstance(value, FunctionType) and value.__name__ == "check_random_state"
    return "legacy" if is_legacy or is_checker or value is module else None


def _fallbacks(function: Any, name: str) -> Iterator[Any]:
    """The x of `rng or x`, `x if rng is None else rng`, `rng = x` and `x(rng)`."""
    definition = _definition(function)
    for node in ast.walk(definition) if definition else ():
        others: list[ast.expr] = []
        match node:
            case ast.BoolOp(ast.Or(), [ast.Name(first), *rest]) if first == name:
                others = rest
            case ast.IfExp(_, ast.Name(kept), other) if kept == name:
                others = [other]
            case ast.IfExp(_, other, ast.Name(kept)) if kept == name:
                others = [other]
            case ast.Assign([ast.Name(target)], other) if target == name:
                others = [other]
            case ast.Call(callee, [ast.Name(argument)]) if argument == name:
                others = [callee]
        for other in others:
            # `default_rng(rng.getrandbits(64))` is seeded from the generator, and no fallback.
            if not any(isinstance(n, ast.Name) and n.id == name for n in ast.walk(other)):
                yield _resolve(other, _plain_function(function).__globals__)


def _resolve(node: ast.expr, namespace: dict[str, Any]) -> Any:
    match node:
        case ast.Call(func=callee):
            return _resolve(callee, namespace)
        case ast.Name(name):
            return namespace.get(name)
        case ast.Attribute(owner, name):
            module = _resolve(owner, namespace)
            return getattr(module, name, None) if isinstance(module, ModuleType) else None
    return None


def _definition(function: Any) -> Definition | None:
    plain = _plain_function(function)
    return find_definition(plain) if isinstance(plain, FunctionType) else None


def _plain_function(function: Any) -> Any:
    """The function behind a decorator, a method or a callable object."""
    function = inspect.unwrap(function)
    if inspect.ismethod(function):
        return inspect.unwrap(function.__func__)
    return function if inspect.isroutine(function) else type(function).__call__
