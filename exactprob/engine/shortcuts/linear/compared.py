"""Which draws of an integer the source only compares. This bears on the cost alone."""

from __future__ import annotations

import ast
import math
from collections import defaultdict

from exactprob.engine.kernel.lowering.scope import Scope
from exactprob.source.draw_table import DrawLaw, draws_with

_NAMES = draws_with(DrawLaw.INTEGERS)
_ORDERS = (ast.Lt, ast.LtE, ast.Gt, ast.GtE, ast.Eq, ast.NotEq)


def compared_draws(scope: Scope) -> dict[int, float]:
    """For each line that draws integers, how many tests those meet. Any other use is infinite."""
    lines: dict[int, float] = defaultdict(int)
    for node in scope.nodes:
        match node:
            case ast.Call(ast.Name(name) | ast.Attribute(_, name)) if name in _NAMES:
                lines[node.lineno] += sum(_tests_at(scope, use) for use in _uses_of(scope, node))
    return lines


def _uses_of(scope: Scope, draw: ast.Call) -> list[ast.expr]:
    """Each mention of the variable that it goes into, or else the call itself."""
    match scope.parents.get(draw):
        case ast.Assign([ast.Name(name) as target]):
            names = (node for node in scope.nodes if isinstance(node, ast.Name))
            return [node for node in names if node.id == name and node is not target]
    return [draw]


def _tests_at(scope: Scope, use: ast.expr) -> float:
    test = scope.parents.get(use)
    is_order = isinstance(test, ast.Compare) and all(isinstance(op, _ORDERS) for op in test.ops)
    return 1 if is_order else math.inf
