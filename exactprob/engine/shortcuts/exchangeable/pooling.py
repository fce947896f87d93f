"""Finds in the source the like draws that may be summed at once or kept as a pool, and the
comprehensions that may go over a pool without seeing its order.

The source only suggests. Each rewriting leaves a call that looks at the real values, and that goes
back to the code as written, or drops its shortcut, if they do not suit.
"""

from __future__ import annotations

import ast
import statistics
from collections import Counter
from collections.abc import Callable
from itertools import pairwise
from typing import Any

from exactprob.engine.kernel.lowering.scope import Scope
from exactprob.engine.kernel.lowering.syntax import Shallow, Thunk, helper, link
from exactprob.engine.shortcuts.exchangeable import LATE_DRAWS, POOLS, REPETITION
from exactprob.engine.shortcuts.exchangeable.late_lists import is_long_list
from exactprob.engine.shortcuts.exchangeable.repetition import Repetitions
from exactprob.engine.shortcuts.exchangeable.sweeps import SweepSource, swept
from exactprob.source.syntax_trees import (
    Comprehension,
    assign,
    clone,
    load,
    names_bound,
    names_read,
    parameters,
)

_BLIND_TO_ORDER = (sum, min, max, any, all, sorted, set, list, Counter)
_FOLDED = (sum, min, max)
"""A comprehension that is given straight to one of these is quicker as a loop."""
_PURE_CALLS = (abs, min, max, len, int, bool)
_PURE_NODES = (
    *(ast.Name, ast.Constant, ast.Compare, ast.BoolOp, ast.BinOp, ast.UnaryOp, ast.IfExp),
    *(ast.Tuple, ast.List, ast.Set, ast.Subscript, ast.Slice),
    *(ast.expr_context, ast.boolop, ast.operator, ast.unaryop),
    *(ast.Eq, ast.NotEq, ast.Lt, ast.LtE, ast.Gt, ast.GtE, ast.In, ast.NotIn),
)
_YIELDS = (ast.Yield, ast.YieldFrom, ast.Await)
_UNMOVABLE = (*_YIELDS, ast.NamedExpr, ast.Lambda, ast.Starred)
_ITEMS = "items."


class Sweeping(Shallow):
    """Sends each comprehension that may go over a pool to `swept`."""

    def __init__(self, scope: Scope) -> None:
        self._scope = scope

    def visit_ListComp(self, node: Comprehension) -> ast.expr:
        sweep = _sweep_of(self._scope, node)
        self.generic_visit(node)
        if sweep is None:
            return node
        items, node.generators[0].iter = node.generators[0].iter, load(_ITEMS)
        run = Thunk(parameters(_ITEMS), node)
        return helper(swept, link(self._scope.attempt), items, run, link(sweep))

    visit_SetComp = visit_GeneratorExp = visit_ListComp


class Summing(Shallow):
    """Sends the sum or the mean of one expression, repeated, to `Repetitions`."""

    def __init__(self, scope: Scope) -> None:
        self._scope = scope

    def visit_Thunk(self, node: Thunk) -> Thunk:
        return node

    def visit_Call(self, node: ast.Call) -> ast.expr:
        scope, source = self._scope, node.args[0] if len(node.args) == 1 else None
        is_total = scope.calls(node, sum, statistics.mean, statistics.fmean) and not node.keywords
        if is_total and isinstance(source, ast.ListComp | ast.GeneratorExp):
            times, shortcut = source.generators[0].iter, scope.use_of(REPETITION, source)
            parts = [part for child in ast.iter_child_nodes(source) for part in ast.walk(child)]
            is_movable = not any(scope.escapes(part) or type(part) in _YIELDS for part in parts)
            is_repeated = is_repetition(source) and scope.calls(times, range)
            if shortcut and is_movable and is_repeated and scope.may_draw(source.elt):
                given = link(shortcut), Thunk(parameters(), source.elt), self.visit(times)
                repetitions = scope.attempt.part(Repetitions)
                if scope.calls(node, sum):
                    return helper(repetitions.total, *given)
                return helper(repetitions.mean, *given, node.func)
        self.generic_visit(node)
        return node


def _sweep_of(scope: Scope, node: Comprehension) -> SweepSource | None:
    """For a comprehension whose items depend on nothing but the item that each comes from."""
    loop, *others = node.generators
    targets = loop.target.elts if isinstance(loop.target, ast.Tuple) else [loop.target]
    if others or loop.is_async or not all(isinstance(each, ast.Name) for each in targets):
        return None
    if (result := _result_of(scope, node)) is None or scope.may_be_generator(loop.iter):
        return None
    nodes = [part for root in (node.elt, *loop.ifs) for part in ast.walk(root)]
    called = {part.func for part in nodes if isinstance(part, ast.Call)}
    item = loop.target.id if isinstance(loop.target, ast.Name) else None
    names = [part for part in nodes if isinstance(part, ast.Name) and part not in called]
    reads = [part for part in nodes if isinstance(part, ast.Attribute) and part not in called]
    if not all(part in reads or part in called or _is_pure(scope, part) for part in nodes):
        return None
    fields = [read for read in reads if isinstance(read.value, ast.Name) and read.value.id == item]
    if not all(x in fields or (x.value in fields and x.attr in ("name", "value")) for x in reads):
        return None
    if fields and len(fields) != sum(name.id == item for name in names):
        return None
    outer = {name.id for name in names} - names_bound(loop.target)
    return SweepSource(
        result, tuple(sorted(outer)), tuple(sorted({field.attr for field in fields}))
    )


def _is_append(method: ast.expr, name: str) -> bool:
    match method:
        case ast.Attribute(ast.Name(owner), "append"):
            return owner == name
    return False


def _is_pure(scope: Scope, node: ast.AST) -> bool:
    """Whether this node runs none of the user's code, when its operands are inert."""
    if not isinstance(node, ast.Call):
        return isinstance(node, _PURE_NODES)
    is_count = isinstance(node.func, ast.Attribute) and node.func.attr == "count"
    is_builtin = isinstance(node.func, ast.Name) and scope.calls(node, *_PURE_CALLS)
    return is_count or is_builtin


def _result_of(scope: Scope, node: ast.AST) -> Callable[..., object] | None:
    """A generator is lazy, so it qualifies only where a built-in takes it at once."""
    if not isinstance(node, ast.GeneratorExp):
        return set if isinstance(node, ast.SetComp) else list
    if (call := _taken_by(scope, node, *_BLIND_TO_ORDER)) is None:
        return None
    return sum if scope.calls(call, sum) else list


def _taken_by(scope: Scope, node: ast.AST, *functions: object) -> ast.Call | None:
    """The call of one of these that is given the node, and otherwise only constants."""
    call = scope.parents.get(node)
    if not (isinstance(call, ast.Call) and call.args == [node] and scope.calls(call, *functions)):
        return None
    return call if all(isinstance(each.value, ast.Constant) for each in call.keywords) else None


class Pooling(Shallow):
    """Lets the runtime choose between a pool and the code as written, which is kept."""

    def __init__(self, scope: Scope) -> None:
        self._scope = scope

    def generic_visit(self, node: Any) -> Any:
        source: Any = node.args[0] if isinstance(node, ast.Call) and node.args else node
        is_whole = _taken_by(self._scope, source, sorted, set, list, Counter) is node
        is_list = isinstance(node, ast.ListComp) and not _taken_by(
            self._scope, node, *_FOLDED, sorted, set, list, Counter
        )
        super().generic_visit(node)
        for field in ("body", "orelse"):
            if isinstance(statements := getattr(node, field, None), list):
                statements[1:] = [self._with_loop(*pair) for pair in pairwise(statements)]
        is_comprehension = isinstance(source, ast.ListComp | ast.GeneratorExp)
        if not (is_comprehension and (is_whole or is_list) and is_repetition(source)):
            return node
        choice = self._choice(source, source.elt, source.generators[0].iter)
        if choice is None:
            return node
        test, pool = choice
        if is_whole:
            pool = ast.copy_location(ast.Call(clone(node.func), [pool], clone(node.keywords)), node)
        return ast.IfExp(test, pool, node)

    def _choice(
        self, at: ast.expr | ast.stmt, item: ast.expr, times: ast.expr
    ) -> tuple[ast.expr, ast.expr] | None:
        """The test, and the pool or else the late list.

        The range is worked out twice, so it may only call `len`.
        """
        scope = self._scope
        shortcut = scope.use_of(POOLS, at) or scope.use_of(LATE_DRAWS, at)
        repetitions = scope.attempt.part(Repetitions)
        calls = (part for part in ast.walk(times) if isinstance(part, ast.Call))
        is_movable = not any(type(n) in _UNMOVABLE for x in (item, times) for n in ast.walk(x))
        is_range = scope.calls(times, range) and all(scope.calls(x, range, len) for x in calls)
        if not (shortcut and is_movable and is_range and scope.may_draw(item)):
            return None
        if shortcut.shortcut is LATE_DRAWS and _is_surely_short(times):
            return None  # Its length would be tested in vain on every path.

        def call(method: Callable[..., object]) -> ast.Call:
            once = Thunk(parameters(), clone(item))
            made = helper(method, link(shortcut), once, clone(times))
            return ast.copy_location(made, at)

        if shortcut.shortcut is LATE_DRAWS:
            return call(repetitions.is_late), call(repetitions.late)
        return call(repetitions.is_pool), call(repetitions.pool)

    def _with_loop(self, first: ast.stmt, loop: ast.stmt) -> ast.stmt:
        """`items = []`, and then a loop that only appends to it, is such a list too."""
        if type(loop) is not ast.For or (found := self._appended(first, loop)) is None:
            return loop
        name, item = found
        if (choice := self._choice(loop, item, loop.iter)) is None:
            return loop
        test, pool = choice
        return ast.If(test, [ast.copy_location(assign(name, pool), loop)], [loop])

    def _appended(self, first: ast.stmt, loop: ast.stmt) -> tuple[str, ast.expr] | None:
        """The list's name, and what is appended."""
        match first, loop:
            case (
                ast.Assign([ast.Name(name)], ast.List([])),
                ast.For(ast.Name(turn), _, [*before, ast.Expr(ast.Call(append, [item], []))], []),
            ) if _is_append(append, name):
                private = [turn]
            case _:
                return None
        match before, item:
            case [ast.Assign([ast.Name(kept)], drawn)], ast.Name(appended) if kept == appended:
                item, private = drawn, [turn, kept]
            case [], _:
                pass
            case _:
                return None
        scope, inside = self._scope, set(ast.walk(loop))
        outside = (
            n for n in scope.nodes if isinstance(n, ast.Name | ast.AugAssign) and n not in inside
        )
        read = {name for node in outside for name in names_read(node)}
        is_apart = {name, *private}.isdisjoint(names_read(item) | names_read(loop.iter))
        is_local = {name, *private} <= scope.locals - scope.cells and read.isdisjoint(private)
        return (name, item) if is_apart and is_local else None


def is_repetition(node: Comprehension) -> bool:
    """Whether this comprehension only evaluates one expression, once for each item."""
    loop, *others = node.generators
    return (
        not others
        and not loop.ifs
        and isinstance(loop.target, ast.Name)
        and loop.target.id not in names_read(node.elt)
        and not any(isinstance(part, ast.NamedExpr) for part in ast.walk(node.elt))
    )


def _is_surely_short(times: ast.expr) -> bool:
    """As is `range(5)`, or `range(5 - len(kept))`, whose calls are known to be of those two."""
    match times:
        case ast.Call(
            _, [ast.Constant(int(n)) | ast.BinOp(ast.Constant(int(n)), ast.Sub(), ast.Call())]
        ):
            return not is_long_list(n)
    return False
