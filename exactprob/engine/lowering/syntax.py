"""Small tools for building and reading syntax trees."""

import ast
from collections.abc import Iterator
from typing import Any

RUNTIME = "\0runtime"
"""A constant that is swapped for the runtime once the code is compiled."""
SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda, ast.ClassDef)
COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)


class Thunk(ast.Lambda):
    """A lambda of ours, whose body is the function's own code."""


def load(name: str) -> ast.Name:
    return ast.Name(name, ast.Load())


def store(name: str) -> ast.Name:
    return ast.Name(name, ast.Store())


def assign(name: str, value: ast.expr) -> ast.stmt:
    return ast.Assign([store(name)], value)


def constant(value: Any) -> ast.expr:
    return ast.Constant(value)


def runtime(name: str) -> ast.expr:
    return ast.Attribute(ast.Constant(RUNTIME), name, ast.Load())


def helper(name: str, *arguments: ast.expr) -> ast.Call:
    return ast.Call(runtime(name), list(arguments), [])


def is_helper(call: ast.Call) -> bool:
    owner = getattr(call.func, "value", None)
    return isinstance(owner, ast.Constant) and owner.value == RUNTIME


def is_(left: ast.expr, right: ast.expr) -> ast.expr:
    return ast.Compare(left, [ast.Is()], [right])


def parameters(*names: str) -> ast.arguments:
    return ast.arguments([], [ast.arg(name) for name in names], None, [], [], None, [])


def own_nodes(node: ast.AST) -> Iterator[ast.AST]:
    """The node and all below it, without the insides of nested functions and classes."""
    waiting = [node]
    while waiting:
        yield (node := waiting.pop())
        if not isinstance(node, SCOPES):
            waiting.extend(ast.iter_child_nodes(node))


def names_read(node: ast.AST) -> set[str]:
    nodes = ast.walk(node)
    return {n.id for n in nodes if isinstance(n, ast.Name) and not isinstance(n.ctx, ast.Store)} | {
        n.target.id
        for n in ast.walk(node)
        if isinstance(n, ast.AugAssign) and isinstance(n.target, ast.Name)
    }


def names_bound(node: ast.AST) -> set[str]:
    """At least every name that this may bind, apart from the variables of comprehensions."""
    bound = set()
    private: set[ast.AST] = set()
    for part in ast.walk(node):
        if isinstance(part, ast.comprehension):
            private.update(ast.walk(part.target))
        if isinstance(part, ast.Name) and type(part.ctx) is not ast.Load and part not in private:
            bound.add(part.id)
        for field in ("name", "asname", "rest"):
            if isinstance(name := getattr(part, field, None), str):
                bound.add(name.partition(".")[0])
    return bound


def is_repetition(node: Any) -> bool:
    """Whether this comprehension only evaluates one expression, once for each item."""
    loop, *others = node.generators
    return (
        not others
        and not loop.ifs
        and isinstance(loop.target, ast.Name)
        and loop.target.id not in names_read(node.elt)
        and not any(isinstance(part, ast.NamedExpr) for part in ast.walk(node.elt))
    )
