"""From a function's statements to its control-flow graph."""

from __future__ import annotations

import ast
import itertools

from exactprob.engine.lowering.basic_blocks import BasicBlock, Jump, Opaque, Return
from exactprob.engine.lowering.expressions import Expressions
from exactprob.engine.lowering.scope import Scope
from exactprob.engine.lowering.syntax import assign, clone, constant, load, names_bound, own_nodes
from exactprob.engine.shortcuts import Shortcuts


def lower(scope: Scope, body: list[ast.stmt], shortcuts: Shortcuts) -> BasicBlock:
    """The entry of the graph."""
    builder = _Statements(scope, shortcuts)
    entry = builder.block
    builder.run(body)
    builder.close(Return(constant(None)))
    return entry


class _Statements(Expressions):
    """Builds the basic blocks for a function's statements."""

    loop: tuple[BasicBlock, BasicBlock] | None = None

    def run(self, statements: list[ast.stmt]) -> None:
        for statement in statements:
            self.at = statement
            self._statement(statement)

    def _statement(self, node: ast.stmt) -> None:
        match node:
            case ast.Assign() | ast.Expr():
                node.value = self.value(node.value)
                self.emit(node)
            case ast.Return(ast.IfExp(test, one, other)) if self.scope.has(node, "helper"):
                first, second = ([ast.copy_location(ast.Return(arm), node)] for arm in (one, other))
                self._statement(ast.If(test, [*first], [*second]))
            case ast.Return(ast.BoolOp(op, [head, *rest])) if self.scope.has(node, "helper"):
                kept = self.keep(self.value(head))
                tail = rest[0] if len(rest) == 1 else ast.BoolOp(op, rest)
                arms = (tail, clone(kept)) if isinstance(op, ast.And) else (clone(kept), tail)
                self._statement(ast.copy_location(ast.Return(ast.IfExp(kept, *arms)), node))
            case ast.Return():
                self.close(Return(self._placed(self.value(node.value or constant(None)))))
            case ast.If():
                yes, no, after = BasicBlock(), BasicBlock(), BasicBlock()
                self.branch(self.value(node.test), yes, no, yes)
                for arm, following in ((node.body, no), (node.orelse, after)):
                    self.run(arm)
                    self.close(Jump(after), following)
            case ast.While():
                self._while(node)
            case ast.For():
                self._for(node)
            case ast.Break() | ast.Continue():
                assert self.loop is not None
                self.close(Jump(self.loop[isinstance(node, ast.Break)]))
            case ast.Raise():
                self.emit(node)
                self.close(None)
            case ast.Try() | ast.TryStar() | ast.With() | ast.Match():
                if self.scope.may_draw(node):
                    self.pause()
                after = BasicBlock()
                self.close(Opaque(node, after, self.loop), after)
            case ast.Global() | ast.Nonlocal() | ast.Pass():
                pass
            case ast.AnnAssign(ast.Name()):
                pass
            case _:
                self.emit(node)

    def _while(self, node: ast.While) -> None:
        head, body, done = BasicBlock(), BasicBlock(), BasicBlock()
        self.close(Jump(head), head)
        self.pause(is_loop=True)
        if isinstance(node.test, ast.Constant) and node.test.value:
            self.close(Jump(body), body)
        else:
            self.branch(self._flatten(node.test), body, done, body)
        self._finish_loop(node, head, done)

    def _for(self, node: ast.For) -> None:
        if (counting := self._counting(node)) is not None:
            # As a plain variable, the count can be a counter instead of part of the state.
            name, start = counting
            self.emit(assign(name, constant(start - 1)))
            self.close(Jump(head := BasicBlock()), head)
            self.pause(is_loop=True)
            self.emit(assign(name, ast.BinOp(load(name), ast.Add(), constant(1))))
            self._finish_loop(node, head, BasicBlock())
            return
        pauses = any(map(self.scope.may_draw, node.body))
        item, head, done = self.begin_loop(self.value(node.iter), pauses)
        self.emit(ast.Assign([node.target], item))
        self._finish_loop(node, head, done)

    def _counting(self, node: ast.For) -> tuple[str, int] | None:
        """The variable and its first value, in `for n in itertools.count(1)`."""
        if not self.scope.calls(node.iter, itertools.count):
            return None
        match node:
            case ast.For(ast.Name(name), ast.Call(_, [], [])):
                start = 0
            case ast.For(ast.Name(name), ast.Call(_, [ast.Constant(int(start))], [])):
                pass
            case _:
                return None
        rebound = any(name in names_bound(statement) for statement in node.body)
        plain = name in self.scope.locals - self.scope.cells and type(start) is int
        return (name, start) if plain and not rebound else None

    def _finish_loop(self, node: ast.While | ast.For, head: BasicBlock, done: BasicBlock) -> None:
        after, outer = BasicBlock(), self.loop
        self.loop = head, after
        self.run(node.body)
        self.loop = outer
        self.close(Jump(head), done)
        self.run(node.orelse)
        self.close(Jump(after), after)


def can_pause(body: list[ast.stmt]) -> bool:
    """Generators keep their position where it cannot be copied."""
    nodes = (node for statement in body for node in own_nodes(statement))
    return not any(isinstance(node, ast.Yield | ast.YieldFrom) for node in nodes)
