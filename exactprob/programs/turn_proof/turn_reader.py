"""Follows the statements of one call, along every branch."""

import ast
import sys
from collections.abc import Sequence
from functools import partial

from exactprob.programs.turn_proof.expression_reader import (
    BranchState,
    ExpressionReader,
    TurnTools,
)
from exactprob.programs.turn_proof.things import (
    NO_THING,
    SOME,
    ArrayView,
    Given,
    Lasting,
    NewObject,
    Routine,
    Things,
    either,
    known,
)
from exactprob.programs.turn_proof.turn_memory import UNREACHED, Aspect
from exactprob.source.place import Place
from exactprob.source.reflection import MISSING
from exactprob.source.syntax_trees import name_bound_by

_Item = Things | tuple["_Item", ...]
_LISTING = {"enumerate": enumerate, "zip": zip, "list": list}
_LONGEST = 20_000
_CATCH_ALL = ("None", "Exception", "BaseException", "NameError", "UnboundLocalError")


class TurnReader(ExpressionReader):
    """Reads one call's body once."""

    def __init__(self, routine: Routine, variables: dict[str, Things], tools: TurnTools) -> None:
        super().__init__(routine, variables, tools)
        self._jumps: dict[type, list[BranchState]] = {
            ast.Return: [],
            ast.Break: [],
            ast.Continue: [],
        }
        self._result = NO_THING

    def result(self) -> Things:
        self._block([*self._routine.body, ast.Return(None)])
        self._join(self._jumps[ast.Return])
        return self._result

    def _block(self, statements: Sequence[ast.stmt]) -> None:
        for node in statements:
            if self._memory.sure != UNREACHED:
                self._tools.spend()
                if line := getattr(node, "lineno", 0):
                    self._memory.here = Place(self._routine.function.__code__.co_filename, line)
                self._statement(node)

    def _statement(self, node: ast.stmt) -> None:
        memory = self._memory
        match node:
            case ast.Assign([ast.Tuple(targets)], ast.Tuple(values)) if _pair_up(targets, values):
                for target, things in list(zip(targets, map(self._value, values), strict=True)):
                    self._assign(target, things)
            case ast.Assign(targets, value):
                things = self._value(value)
                for target in targets:
                    self._assign(target, things, is_there=_is_read_in(value, target))
            case ast.AnnAssign(target, _, value) if value is not None:
                self._assign(target, self._value(value))
            case ast.AugAssign(target, _, value):
                old, more = self._value(target), self._value(value)
                changing = [x for x in old if isinstance(x, Lasting | NewObject | ArrayView)]
                for thing in changing:
                    memory.change(thing, Aspect.WHOLE, memory.contents(more))
                new = self._operate(node, old | more)
                self._assign(target, new.union(changing), is_there=True)
            case ast.Delete(targets):
                for target in targets:
                    self._delete(target)
            case ast.If(test, yes, no):
                self._test(test)
                self._branches(lambda: self._block(yes), lambda: self._block(no))
            case ast.While() | ast.For():
                self._loop(node)
            case ast.Return() | ast.Break() | ast.Continue():
                if isinstance(node, ast.Return):
                    self._result |= self._value(node.value) if node.value else SOME
                self._jumps[type(node)].append(self._way())
                memory.sure = UNREACHED
            case ast.Raise(error):
                memory.hold(ast.Raise, self._value(error) if error else NO_THING)
                memory.sure = UNREACHED
            case ast.Try() | ast.With():
                self._guarded(node)
            case ast.Match(subject, cases):
                self._match(self._operate(node, things := self._value(subject)) | things, cases)
            case ast.FunctionDef(name):
                things = self._define(node)
                for decorator in reversed(node.decorator_list):
                    things = self._objects.call(self._value(decorator), Given(decorator, [things]))
                self._set(name, things)
            case ast.Import(names) | ast.ImportFrom(_, names):
                for alias in names:
                    self._import(getattr(node, "module", None), alias)
            case ast.Expr(value):
                self._value(value)
            case ast.Assert(test):
                self._test(test)
            case ast.Pass() | ast.Global() | ast.Nonlocal() | ast.AnnAssign():
                pass
            case _:
                memory.doubt(f"what its {type(node).__name__} statement keeps")

    def _loop(self, node: ast.While | ast.For) -> None:
        outer = self._jumps
        self._jumps = outer | {ast.Break: [], ast.Continue: []}

        def turn(item: _Item) -> None:
            if isinstance(node, ast.For):
                self._unpack(node.target, item)
            self._jumps[ast.Continue] = []
            self._block(node.body)
            self._join([self._way(), *self._jumps[ast.Continue]])

        items, listed = self._turns(node.iter) if isinstance(node, ast.For) else (SOME, None)
        for item in listed or ():
            turn(item)
        while listed is None:
            top = self._way()
            if isinstance(node, ast.While):
                self._test(node.test)
            left = self._way()
            turn(items)
            self._join([top, self._way()])
            if self._way() == top or top.sure == UNREACHED:
                is_endless = isinstance(node, ast.While) and getattr(node.test, "value", 0) is True
                self._join([] if is_endless else [left])
                break
        breaks, self._jumps = self._jumps[ast.Break], outer
        self._block(node.orelse)
        self._join([self._way(), *breaks])

    def _unpack(self, target: ast.expr, item: _Item) -> None:
        if isinstance(item, frozenset):
            self._assign(target, item)
        elif isinstance(target, ast.Tuple) and _pair_up(target.elts, item):
            for part, inner in zip(target.elts, item, strict=True):
                self._unpack(part, inner)
        else:
            self._assign(target, self._memory.new(target, _whole(item) | {NewObject(target)}))

    def _turns(self, node: ast.expr) -> tuple[Things, Sequence[_Item] | None]:
        """What an iterable may give, and each item in turn if those are to be read one by one."""
        items = self._objects.iterate(self._value(node))
        listed = self._listed(node) if self._tools.may_write_out(0) else None
        return items, listed if listed and self._tools.may_write_out(len(listed)) else None

    def _listed(self, node: ast.expr) -> Sequence[_Item] | None:
        """It reads parts of the expression a second time, which can only add to what may be."""
        memory = self._memory
        match node:
            case ast.List(parts) | ast.Tuple(parts) if _pair_up(parts, parts):
                return list(map(self._value, parts))
            case ast.Call(ast.Name(name), [first, *_] as parts, []) if name in _LISTING:
                if self._get(name) == memory.things(_LISTING[name]):
                    columns = [self._listed(x) or () for x in (parts if name == "zip" else [first])]
                    if name == "enumerate":
                        numbers = map(memory.things, range(len(columns[0])))
                        columns.insert(0, [x if len(parts) == 1 else SOME for x in numbers])
                    return columns[0] if name == "list" else list(zip(*columns, strict=False))
            case ast.Call(ast.Attribute(owner, "keys" | "values" | "items" as name), [], []):
                match list(things := self._value(owner)):
                    case [Lasting(dict()) as table] if keys := memory.in_order(table):
                        values = [memory.items(things, key) for key in keys]
                        pairs: Sequence[_Item] = list(zip(keys, values, strict=True))
                        return {"keys": keys, "values": values, "items": pairs}[name]
                return None
        if isinstance(value := known(things := self._value(node)), range | tuple | str):
            return None if value[_LONGEST:] else list(map(memory.things, value))
        match list(things):
            case [Lasting() as table]:
                return memory.in_order(table)
        return None

    def _guarded(self, node: ast.Try | ast.With) -> None:
        """A handler, or the code after a `with`, may be reached from any point of the body."""
        handlers = node.handlers if isinstance(node, ast.Try) else []
        for item in node.items if isinstance(node, ast.With) else ():
            things = self._value(item.context_expr)
            things |= self._objects.use(things, Given(node, anywhere=SOME), lambda _: True)
            if item.optional_vars:
                self._assign(item.optional_vars, things | self._memory.items(things))
        start, forgave = self._way(), self._forgives
        self._seen.append(dict(start.variables))
        caught = [ast.unparse(x.type) if x.type else "None" for x in handlers]
        self._forgives |= not handlers or any(x in y for x in _CATCH_ALL for y in caught)
        self._block(node.body)
        self._forgives, ends = forgave, []
        self._block(getattr(node, "orelse", []))
        ends.append(self._way())
        for handler in handlers:
            self._join([BranchState(self._seen[-1], start.sure)])
            if handler.name:
                self._set(handler.name, self._memory.held(ast.Raise) | SOME)
            self._block(handler.body)
            ends.append(self._way())
        midway = BranchState(self._seen.pop(), start.sure)
        if last := getattr(node, "finalbody", None):
            self._join([midway])
            self._block(last)
            for way in (x for ways in self._jumps.values() for x in ways):
                for name, things in self._variables.items():
                    way.variables[name] = way.variables.get(name, NO_THING) | things
        self._join(ends if isinstance(node, ast.Try) else [*ends, midway])
        self._block(last or [])

    def _match(self, subject: Things, cases: list[ast.match_case]) -> None:
        parts = self._memory.everything_in(subject)
        parts |= self._memory.new(cases[0], parts)

        def take(case: ast.match_case) -> None:
            for name in filter(None, map(name_bound_by, ast.walk(case.pattern))):
                self._set(name, parts)
            if case.guard:
                self._test(case.guard)
            self._block(case.body)

        self._branches(lambda: None, *(partial(take, x) for x in cases))

    def _import(self, module: str | None, alias: ast.alias) -> None:
        path = module or (alias.name if alias.asname else alias.name.partition(".")[0])
        if path not in sys.modules:
            self._memory.doubt(f"what {path} keeps")
        things = self._memory.things(sys.modules.get(path, MISSING))
        things = self._objects.attribute(things, alias.name) if module else things
        self._set(name_bound_by(alias) or "", things)


def _pair_up(targets: Sequence[ast.expr], values: Sequence[object]) -> bool:
    has_star = any(isinstance(x, ast.Starred) for x in (*targets, *values))
    return len(targets) == len(values) and not has_star


def _whole(item: _Item) -> Things:
    return item if isinstance(item, frozenset) else either(map(_whole, item))


def _is_read_in(value: ast.expr, target: ast.expr) -> bool:
    """As in `points[team] = points[team] + 3`."""
    if isinstance(value, ast.BinOp):
        return _is_read_in(value.left, target) or _is_read_in(value.right, target)
    has_call = any(isinstance(x, ast.Call) for x in ast.walk(target))
    return (
        isinstance(value, ast.Subscript)
        and not has_call
        and ast.unparse(value) == ast.unparse(target)
    )
