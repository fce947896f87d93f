"""Finding the lists whose order no code ever sees."""

import ast
from collections import Counter
from itertools import pairwise

from exactprob.engine.lowering.scope import Scope


class Order:
    """Finds the lists of one function whose order is never seen, so that they can be kept sorted.

    That is sound when every use of the list ignores order, as `sum`, `sorted`, `len` and `in` do,
    and equal items are alike in every way.
    """

    def __init__(self, scope: Scope) -> None:
        self._scope = scope
        self._following: dict[ast.AST, ast.AST] = {}
        blocks = [getattr(n, part, None) for n in scope.nodes for part in ("body", "orelse")]
        for block in [scope.body, *blocks]:
            if isinstance(block, list):
                self._following.update(pairwise(block))

    def is_unseen(self, node: ast.expr) -> bool:
        """Whether the list that this makes may come in any order, if its items sort exactly."""
        statement = self._scope.parents.get(node)
        name = self._assigned_name(statement)
        if name is None:
            return self._is_blind_use(node)
        assert statement is not None
        return self._sorts(self._following.get(statement), name) or self._only_blind_uses(name)

    def is_unseen_append(self, statement: ast.AST) -> str | None:
        """The name in `name.append(…)`, if it holds a list of its own whose order is never seen."""
        match statement:
            case ast.Expr(ast.Call(ast.Attribute(ast.Name(name), "append"))):
                parents = self._scope.parents
                fresh = all(
                    self._assigned_name(parents[node]) == name
                    and isinstance(getattr(parents[node], "value", None), ast.List | ast.ListComp)
                    for node in self._occurrences(name, ast.Store)
                )
                local = name in self._scope.locals - self._scope.parameters - self._scope.cells
                if fresh and local and self._only_blind_uses(name):
                    return name
        return None

    def _assigned_name(self, statement: ast.AST | None) -> str | None:
        match statement:
            case ast.Assign([ast.Name(name)]) | ast.AnnAssign(ast.Name(name)):
                return name if name in self._scope.locals - self._scope.cells else None
        return None

    def _occurrences(self, name: str, context: type) -> list[ast.Name]:
        return [
            node
            for node in self._scope.nodes
            if isinstance(node, ast.Name) and node.id == name and isinstance(node.ctx, context)
        ]

    def _only_blind_uses(self, name: str) -> bool:
        parents = self._scope.parents
        updated = any(
            isinstance(parents[n], ast.AugAssign) for n in self._occurrences(name, ast.Store)
        )
        return not updated and all(map(self._is_blind_use, self._occurrences(name, ast.Load)))

    def _sorts(self, statement: ast.AST | None, name: str) -> bool:
        match statement:
            case ast.Expr(ast.Call(ast.Attribute(ast.Name(target), "sort"), [], keywords)):
                return target == name and _only_reverse(keywords)
        return False

    def _is_blind_use(self, node: ast.AST) -> bool:
        parent = self._scope.parents.get(node)
        if self._is_argument(node, sorted, sum, min, max, len):
            return True
        if self._is_argument(node, set, frozenset, Counter):
            # These keep the order of first appearance, which the next use must ignore too.
            assert parent is not None
            return self._is_argument(parent, sorted, min, max, len) or self._is_blind_tally(parent)
        match parent:
            case ast.Compare(_, [ast.In() | ast.NotIn()], [container]):
                return container is node
            case ast.Attribute(_, "count" | "append"):
                call = self._scope.parents.get(parent)
                return isinstance(call, ast.Call) and call.func is parent
        return False

    def _is_blind_tally(self, counter: ast.AST) -> bool:
        method = self._scope.parents.get(counter)
        if not (isinstance(method, ast.Attribute) and method.attr == "values"):
            return False
        call = self._scope.parents[method]
        return isinstance(call, ast.Call) and call.func is method and self._is_blind_use(call)

    def _is_argument(self, node: ast.AST, *functions: object) -> bool:
        call = self._scope.parents.get(node)
        return (
            isinstance(call, ast.Call)
            and call.args == [node]
            and _only_reverse(call.keywords)
            and self._scope.calls(call, *functions)
        )


def _only_reverse(keywords: list[ast.keyword]) -> bool:
    return all(k.arg == "reverse" and isinstance(k.value, ast.Constant) for k in keywords)
