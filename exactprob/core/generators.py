"""Which parameter of a simulator is its generator, and which kind its own source shows."""

from __future__ import annotations

import ast
import enum
import inspect
import random
import re
import sys
import typing
from collections.abc import Iterator
from contextlib import suppress
from types import FunctionType, ModuleType
from typing import Any, Literal, get_args

from exactprob.core.foreign.tensors import loaded_torch
from exactprob.core.foreign.torch_generators import is_torch_generator, torch_class
from exactprob.source.draw_table import GeneratorKind as GeneratorKind
from exactprob.source.written_function import WrittenFunction

GENERATOR_KINDS: tuple[GeneratorKind, ...] = get_args(GeneratorKind)
WantedKind = GeneratorKind | Literal["torch"]
"""Only sampling knows a `torch.Generator`, whose draws are not in the table."""
GLOBAL_RANDOM: Any = random.shuffle.__self__  # type: ignore[attr-defined]
"""The generator behind the functions of `random`."""

_SURE_NAMES = {"rng", "random_state"}
_NAMES = _SURE_NAMES | {"random", "rand", "rnd", "gen", "generator"}
_ANNOTATIONS: dict[str, WantedKind] = {
    "torch.Generator": "torch",
    "Generator": "numpy",
    "RandomState": "legacy",
    "Random": "python",
}
_VALUE_ANNOTATION = re.compile(r"(<class ')?(typing\.)?(bool|int|float|str|Literal)\b")
_NOT_NUMPYS = re.compile(
    r"<random\.Random|'(random\.)?Random'|Cannot cast (scalar|array data) from dtype\('O'\)"
    r"|Random\.\w+\(\) (takes no|got an unexpected keyword argument '(size|p|replace|low|high)')"
)
_NOT_TORCHS = re.compile(
    r"must be torch\.Generator, not"
    r"|generator=[\w.]*(Random|RandomState|(?<!torch\._C\.)Generator)\b"
    r"(?s:.*)torch\.Generator generator"
)
_TESTS = (ast.Compare, ast.BoolOp, ast.UnaryOp, ast.If, ast.IfExp)
_VALUE_CONTEXTS = (
    *(ast.Compare, ast.BinOp, ast.UnaryOp, ast.Subscript, ast.FormattedValue),
    *(ast.If, ast.While, ast.Match, ast.For, ast.comprehension),
)


class Use(enum.Enum):
    """What a function does with a parameter, as far as its own source shows."""

    GENERATOR = "draws from it, or ignores it"
    VALUE = "only compares, indexes, calls or computes with it"
    UNKNOWN = "passes it on"


def is_generator(function: WrittenFunction, parameter: inspect.Parameter) -> bool:
    """Whether its annotation or its name says so. `gen=3` or `random=False` is something else."""
    if _is_surely_one(function, parameter):
        return True
    default = parameter.default
    may_be_one = default is None or default is parameter.empty or hasattr(default, "random")
    if (may_be_one and _goes_to_torch(function, parameter)) or is_torch_generator(default):
        return True
    return parameter.name in _NAMES and may_be_one and use_of(function, parameter) is not Use.VALUE


def is_bound_generator(name: str, value: Any) -> bool:
    return name in _NAMES and hasattr(value, "random") and not isinstance(value, ModuleType)


def use_of(function: WrittenFunction, parameter: inspect.Parameter) -> Use:
    if _is_surely_one(function, parameter) or _goes_to_torch(function, parameter):
        return Use.GENERATOR
    uses = {_use(*mention) for mention in function.mentions(parameter.name)}
    if Use.GENERATOR in uses or (function.nodes and not uses):
        return Use.GENERATOR
    namesakes = sum(isinstance(n, ast.arg) and n.arg == parameter.name for n in function.nodes)
    is_plain = _VALUE_ANNOTATION.match(str(parameter.annotation))
    return Use.VALUE if is_plain or (uses == {Use.VALUE} and namesakes == 1) else Use.UNKNOWN


def is_named_like_one(name: str) -> bool:
    return name in _NAMES or any(word in name for word in ("rng", "random", "seed"))


def kind_shown(function: WrittenFunction, parameter: inspect.Parameter) -> WantedKind | None:
    """From the annotation or the default; or else from what a library is asked to do with it."""
    if kind := annotated_kind(function, parameter.annotation) or kind_of(parameter.default):
        return kind
    if _goes_to_torch(function, parameter):
        return "torch"
    for hint in (*_fallbacks(function, parameter), *_conversions(function, parameter)):
        if hint and has_every_method(hint, function, parameter):
            return hint
    return None


def has_every_method(kind: Any, function: WrittenFunction, parameter: inspect.Parameter) -> bool:
    """Whether this kind of generator has all that the function asks of the parameter."""
    mentions = function.mentions(parameter.name)
    methods = {parent.attr for _, parent in mentions if isinstance(parent, ast.Attribute)}
    return all(hasattr(class_of(kind), method) for method in methods)


def wanted_numpy(error: BaseException) -> bool:
    """Whether this is what NumPy, or code written for it, raises when given a `random.Random`."""
    if isinstance(error, AttributeError):
        return isinstance(error.obj, random.Random)
    return isinstance(error, TypeError | ValueError) and bool(_NOT_NUMPYS.search(str(error)))


def wanted_torch(error: BaseException) -> bool:
    """Whether this is what PyTorch raises when it is given another library's generator."""
    return isinstance(error, TypeError) and bool(_NOT_TORCHS.search(str(error)))


def _goes_to_torch(function: WrittenFunction, parameter: inspect.Parameter) -> bool:
    """As in `torch.rand(3, generator=g)` or `x.normal_(generator=g)`, if `g` is never rebound."""
    torch = loaded_torch()
    mentions = list(function.mentions(parameter.name)) if torch else []
    if not all(isinstance(mention.ctx, ast.Load) for mention, _ in mentions):
        return False
    for _, parent in mentions:
        if isinstance(parent, ast.keyword) and parent.arg == "generator":
            callee = getattr(function.parents[parent], "func", parent)
            module = getattr(function.resolve(callee), "__module__", None)
            method = getattr(callee, "attr", "")
            is_in_place = method.endswith("_") and hasattr(torch.Tensor, method)
            if is_in_place or str(module).partition(".")[0] == "torch":
                return True
    return False


def _is_surely_one(function: WrittenFunction, parameter: inspect.Parameter) -> bool:
    return parameter.name in _SURE_NAMES or bool(annotated_kind(function, parameter.annotation))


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
    return any(hasattr(class_of(kind), name) for kind in GENERATOR_KINDS)


def class_of(kind: WantedKind) -> type:
    if kind == "torch":
        return torch_class()
    if kind == "python":
        return random.Random
    from numpy.random import Generator, RandomState

    return Generator if kind == "numpy" else RandomState


def new_generator(kind: GeneratorKind) -> Any:
    from numpy.random import default_rng

    return default_rng() if kind == "numpy" else class_of(kind)()


def annotated_kind(function: WrittenFunction, annotation: Any) -> WantedKind | None:
    words = set(_words(function, annotation))
    return next((kind for word, kind in _ANNOTATIONS.items() if word in words), None)


def _words(function: WrittenFunction, annotation: Any, depth: int = 0) -> Iterator[str]:
    """The names in an annotation, and in each alias, bound and base class that it refers to."""
    if annotation is None or depth > 6:
        return
    parts = [*get_args(annotation)]
    if isinstance(annotation, typing.ForwardRef):
        annotation = annotation.__forward_arg__
    if isinstance(annotation, str):
        yield from re.findall(r"\btorch\.Generator\b|\w+", annotation)
        with suppress(SyntaxError, ValueError):
            nodes = list(ast.walk(ast.parse(annotation, mode="eval")))
            parts += [node.value for node in nodes[1:2] if isinstance(node, ast.Constant)]
            parts += map(function.resolve, nodes)
    elif isinstance(annotation, type):
        for base in annotation.__mro__:
            yield f"torch.{base.__name__}" if base.__module__ == "torch._C" else base.__name__
    elif type(annotation).__module__.startswith("typing"):
        parts += [getattr(annotation, x, None) for x in ("__bound__", "__supertype__", "__value__")]
    for part in parts:
        yield from _words(function, part, depth + 1)


def kind_of(value: Any) -> WantedKind | None:
    """The kind of a library's generator, or of the one that a module or function gives or uses."""
    if is_torch_generator(value) or value is getattr(loaded_torch(), "Generator", kind_of):
        return "torch"
    module = sys.modules.get("numpy.random")
    if module is None:
        return None
    if isinstance(value, module.Generator) or value is module.default_rng:
        return "numpy"
    is_legacy = isinstance(_owner(value), module.RandomState) or value is module.RandomState
    # SciPy and scikit-learn each have a function of this name, which turns None into np.random.
    is_checker = isinstance(value, FunctionType) and value.__name__ == "check_random_state"
    return "legacy" if is_legacy or is_checker or value is module else None


def _fallbacks(function: WrittenFunction, parameter: inspect.Parameter) -> list[WantedKind | None]:
    """The generators that a function names, if it has a way to do without the one it is given."""
    uses = [parent for _, parent in function.mentions(parameter.name)]
    is_tested = any(isinstance(use, _TESTS) for use in uses)
    if parameter.default is not None or not is_tested:
        return []
    named = named_values(function)
    return [] if any(map(is_pythons, named)) else list(map(kind_of, named))


def named_values(function: WrittenFunction) -> list[Any]:
    """What its names stand for, each read to its last attribute."""
    return [
        function.resolve(node)
        for node in function.nodes
        if isinstance(node, ast.Name | ast.Attribute)
        and not isinstance(function.parents[node], ast.Attribute)
    ]


def is_pythons(value: Any) -> bool:
    return value is random or value is random.Random or isinstance(_owner(value), random.Random)


def _owner(value: Any) -> Any:
    """The generator behind a function such as `random.randint`, or else the value itself."""
    return getattr(value, "__self__", None) if inspect.isroutine(value) else value


def _conversions(
    function: WrittenFunction, parameter: inspect.Parameter
) -> Iterator[WantedKind | None]:
    """As in `default_rng(rng)`."""
    for mention, parent in function.mentions(parameter.name):
        call = function.parents[parent] if isinstance(parent, ast.keyword) else parent
        if isinstance(call, ast.Call) and call.func is not mention and len(call.args) == 1:
            callee = function.resolve(call.func)
            yield None if inspect.ismethod(callee) else kind_of(callee)
