"""Values that are whole numbers by their source, and grow only by small steps.

An array of 64 bits holds one as it is. A trial that need not convert it keeps the engine's exact
mean for a count that has no bound.
"""

import ast
import random
from collections.abc import Mapping
from types import FunctionType

from exactprob.programs.lifting.carried_names import read_before_set
from exactprob.programs.lifting.expression_paths import Values, value_at, walk_all
from exactprob.source.syntax_trees import names_bound

_LARGEST_STEP = 10**6


class SmallCounts:
    """`trees` are the functions that the turn reaches."""

    def __init__(self, values: Values, trees: Mapping[FunctionType, ast.FunctionDef]) -> None:
        self._values, self._trees = values, trees

    def is_one(self, node: ast.AST, body: list[ast.stmt], within: tuple[object, ...] = ()) -> bool:
        """`within` is what the question is being asked for, which the answer may not rest on."""
        match node:
            case ast.Constant(int(number)):
                return abs(number) <= _LARGEST_STEP
            case ast.BinOp(left, ast.Add() | ast.Sub(), right):
                return self.is_one(left, body, within) and self.is_one(right, body, within)
            case ast.Name(name) if (id(body), name) not in within:
                return self._holds_one(name, body, (*within, (id(body), name)))
            case ast.Call(callee, arguments, []):
                function = value_at(callee, self._values)
                if function is random.randint or function is random.randrange:
                    return all(self.is_one(x, body, within) for x in arguments)
                if type(function) is FunctionType and function not in within:
                    return self._returns_one(function, (*within, function))
                return function is len
        return False

    def _holds_one(self, name: str, body: list[ast.stmt], within: tuple[object, ...]) -> bool:
        nodes = list(walk_all(body))
        declared = (x for x in walk_all(self._trees.values()) if isinstance(x, ast.Global))
        if name in read_before_set(body) or any(name in x.names for x in declared):
            return False
        given: dict[ast.AST, ast.expr] = {}
        for node in nodes:
            match node:
                case ast.Assign(targets, value):
                    given |= dict.fromkeys(targets, value)
                case ast.AugAssign(target, ast.Add() | ast.Sub(), value):
                    given[target] = value
        stores = [x for x in nodes if isinstance(x, ast.Name) and name in names_bound(x)]
        return bool(stores) and all(
            x in given and self.is_one(given[x], body, within) for x in stores
        )

    def _returns_one(self, function: FunctionType, within: tuple[object, ...]) -> bool:
        if (tree := self._trees.get(function)) is None:
            return False
        nodes, last = list(walk_all(tree.body)), tree.body[-1]
        is_endless = isinstance(last, ast.While) and ast.unparse(last.test) == "True"
        if not (isinstance(last, ast.Return) or (is_endless and ast.Break not in map(type, nodes))):
            return False
        unknown = tuple((id(tree.body), x.arg) for x in ast.walk(tree) if isinstance(x, ast.arg))
        results = (x.value or x for x in nodes if isinstance(x, ast.Return))
        return all(self.is_one(x, tree.body, (*within, *unknown)) for x in results)
