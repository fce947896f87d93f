"""What each expression of one call may stand for, and what it reads and sets."""

import ast
import builtins
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

from exactprob.programs.turn_proof.object_model import ITERATING, ObjectModel
from exactprob.programs.turn_proof.things import (
    NO_THING,
    SOME,
    ArrayView,
    Given,
    Lasting,
    NewObject,
    ParentOf,
    Routine,
    Things,
    Unchanging,
    either,
    known,
)
from exactprob.programs.turn_proof.turn_memory import UNREACHED, Aspect, TurnMemory
from exactprob.source.reflection import MISSING, read_cell
from exactprob.source.syntax_trees import COMPREHENSIONS, Definition

_UNSET = Unchanging(NameError)
_NO_OPERATORS = ITERATING | {"__setitem__", "__delitem__", "__enter__", "__exit__"}


@dataclass
class TurnTools:
    """What all the calls of a turn share."""

    memory: TurnMemory
    objects: ObjectModel
    spend: Callable[[], None]
    """Called for each statement."""
    may_write_out: Callable[[int], bool]
    """Whether a loop of so many turns is to be read turn by turn."""
    inner: dict[ast.AST, Routine] = field(default_factory=dict)


class BranchState(NamedTuple):
    """How things stand at one point of a call."""

    variables: dict[str, Things]
    sure: int


class ExpressionReader:
    """Where no run comes, `memory.sure` is `UNREACHED`."""

    def __init__(self, routine: Routine, variables: dict[str, Things], tools: TurnTools) -> None:
        self._routine, self._tools = routine, tools
        self._memory, self._objects = tools.memory, tools.objects
        self._variables: dict[str, Things] = {x: frozenset({_UNSET}) for x in routine.own if x}
        self._seen: list[dict[str, Things]] = []
        """For each `try` round this point, all that its variables have been."""
        self._forgives = self._is_late = False
        for name, things in variables.items():
            self._set(name, things)

    def _way(self) -> BranchState:
        return BranchState(dict(self._variables), self._memory.sure)

    def _join(self, ways: Sequence[BranchState]) -> None:
        self._memory.sure = UNREACHED
        if ways := [way for way in ways if way.sure != UNREACHED]:
            self._variables = dict(ways[0].variables)
        for way in ways:
            self._memory.sure &= way.sure
            for name, things in way.variables.items():
                if things is not (old := self._variables.get(name, NO_THING)):
                    self._variables[name] = old | things

    def _branches(self, *branches: Callable[[], object]) -> None:
        start, ends = self._way(), []
        for branch in branches:
            self._join([start])
            branch()
            ends.append(self._way())
        self._join(ends)

    def _add_to(
        self, found: list[Things], read: Callable[[ast.expr], Things], node: ast.expr
    ) -> None:
        found.append(read(node))

    def _define(self, node: Definition) -> Things:
        if node not in self._tools.inner:
            self._tools.inner[node] = Routine(node, self._routine.function, self._routine)
        defaults = filter(None, [*node.args.defaults, *node.args.kw_defaults])
        self._memory.hold(routine := self._tools.inner[node], either(map(self._value, defaults)))
        return frozenset({routine})

    def _set(self, name: str, things: Things, is_private: bool = False) -> None:
        if name not in self._routine.own and not is_private:
            owner, part, _ = self._outer(name)
            self._memory.set_variable(owner, part, things, is_sure=True)
            return
        self._variables[name] = things
        if name in self._routine.captured:
            self._memory.hold(self._routine, things, name)
        for seen in self._seen:
            seen[name] = seen.get(name, NO_THING) | things

    def _outer(self, name: str) -> tuple[Routine | Lasting, str, object]:
        """Where a variable lives that is not this call's own, and its value at entry."""
        routine, function = self._routine, self._routine.function
        while name not in routine.globals and routine.outer is not None:
            if name in (routine := routine.outer).own:
                return routine, name, MISSING
        if name not in routine.globals and name in function.__code__.co_freevars:
            cell = (function.__closure__ or ())[function.__code__.co_freevars.index(name)]
            return self._memory.lasting(cell), "", read_cell(cell)
        value = function.__globals__.get(name, vars(builtins).get(name, MISSING))
        return self._memory.lasting(function.__globals__), name, value

    def _get(self, name: str) -> Things:
        memory, routine = self._memory, self._routine
        if name in self._variables:
            things = self._variables[name]
            if _UNSET in things and self._forgives and routine.outer is None:
                memory.doubt(name)
            is_shared = self._is_late or name in routine.rebound
            return things - {_UNSET} | (memory.held(routine, name) if is_shared else NO_THING)
        owner, part, value = self._outer(name)
        things = memory.variable(owner, part, value) if isinstance(owner, Lasting) else NO_THING
        outer = routine.outer
        while outer is not None:
            things, outer = things | memory.held(outer, name), outer.outer
        return things

    def _assign(
        self, target: ast.expr, things: Things, is_there: bool = False, is_private: bool = False
    ) -> None:
        memory = self._memory
        match target:
            case ast.Name(name):
                self._set(name, things, is_private)
            case ast.Tuple(parts) | ast.List(parts):
                items = self._objects.iterate(things)
                for part in parts:
                    self._assign(part, items, is_private=is_private)
            case ast.Starred(inner):
                self._assign(inner, memory.new(target, things), is_private=is_private)
            case ast.Attribute(owner, name):
                self._objects.set_attribute(self._value(owner), name, things)
            case ast.Subscript(owner, index):
                owners, keys = self._value(owner), self._value(index)
                self._objects.use(owners, Given(target, [keys, things]), "__setitem__".__eq__)
                if _is_whole(index) or isinstance(index, ast.Slice):
                    items = self._objects.iterate(things)
                    for thing in owners:
                        memory.change(
                            thing, Aspect.WHOLE, items, _is_whole(index) and len(owners) == 1
                        )
                else:
                    if any(
                        isinstance(x, ArrayView) or hasattr(getattr(x, "value", 0), "ndim")
                        for x in owners
                    ):
                        memory.everything_in(things, opens_objects=False)
                    memory.set_item(owners, keys, things, is_there)

    def _delete(self, target: ast.expr) -> None:
        if not isinstance(target, ast.Subscript):
            self._value(target)
            self._assign(target, NO_THING)
            return
        owners, is_whole = self._value(target.value), _is_whole(target.slice)
        self._objects.use(owners, Given(target, [self._value(target.slice)]), "__delitem__".__eq__)
        for owner in owners:
            self._memory.change(owner, Aspect.WHOLE, NO_THING, is_whole and len(owners) == 1)

    def _test(self, node: ast.expr) -> Things:
        things = self._value(node)
        self._objects.use(things, Given(node), {"__bool__", "__len__"}.__contains__)
        self._memory.contents(things, in_any_order=True)
        return things

    def _operate(self, site: ast.AST, operands: Things) -> Things:
        if all(isinstance(x, Unchanging) for x in operands):
            return SOME
        within = self._memory.everything_in(operands, opens_objects=False)
        is_text = isinstance(site, ast.JoinedStr) or isinstance(getattr(site, "op", 0), ast.Mod)

        def is_wanted(name: str) -> bool:
            return name not in _NO_OPERATORS and (is_text or name not in ("__str__", "__repr__"))

        found = self._objects.use(within, Given(site, anywhere=within), is_wanted)
        items = frozenset(
            x for x in self._memory.contents(operands) if not isinstance(x, ArrayView)
        )
        return SOME | found | self._memory.new(site, items | SOME)

    def _value(self, node: ast.expr) -> Things:
        memory = self._memory
        match node:
            case ast.Constant(value):
                return frozenset({Unchanging(value)})
            case ast.Name(name):
                return self._get(name)
            case ast.Attribute(owner, name):
                return self._objects.attribute(self._value(owner), name)
            case ast.Subscript(owner, index):
                return self._item(node, self._value(owner), self._value(index))
            case ast.Call():
                return self._call(node)
            case ast.Lambda():
                return self._define(node)
            case ast.NamedExpr(target, value):
                self._assign(target, things := self._value(value))
                return things
            case ast.IfExp(test, yes, no):
                self._test(test)
                found: list[Things] = []
                self._branches(*(partial(self._add_to, found, self._value, x) for x in (yes, no)))
                return either(found)
            case ast.BoolOp(_, [first, *rest]):
                found = [self._test(first)]
                for part in rest:
                    self._branches(lambda: None, partial(self._add_to, found, self._test, part))
                return either(found)
            case ast.UnaryOp(ast.Not(), operand):
                self._test(operand)
                return SOME
            case ast.UnaryOp(ast.USub(), ast.Constant(int(number))):
                return memory.things(-number)
            case ast.BinOp(left, ast.Add() | ast.Sub() as sign, right):
                one, other = self._value(left), self._value(right)
                if type(a := known(one)) is type(b := known(other)) is int:
                    return memory.things(a + b if isinstance(sign, ast.Add) else a - b)
                return self._operate(node, one | other)
            case ast.Compare(left, tests, [right, *rest]):
                operands = self._value(left) | self._value(right)
                with memory.perhaps():
                    operands |= either(map(self._value, rest))
                if any(isinstance(x, ast.In | ast.NotIn) for x in tests):
                    operands |= self._objects.iterate(operands)
                is_identity = all(isinstance(x, ast.Is | ast.IsNot) for x in tests)
                return SOME if is_identity else self._operate(node, operands)
            case ast.Starred(inner):
                return self._objects.iterate(self._value(inner))
            case ast.List(parts) | ast.Tuple(parts) | ast.Set(parts):
                return memory.new(node, either(map(self._value, parts)))
            case ast.Dict(keys, values):
                items = [
                    self._value(y) if x else memory.contents(self._value(y))
                    for x, y in zip(keys, values, strict=True)
                ]
                memory.hold(
                    NewObject(node), either(map(self._value, filter(None, keys))), Aspect.KEYS
                )
                return memory.new(node, either(items))
            case ast.Yield() | ast.YieldFrom():
                things = self._value(node.value) if node.value else SOME
                is_one = isinstance(node, ast.Yield)
                made = memory.new(
                    self._routine, things if is_one else self._objects.iterate(things)
                )
                return memory.items(made)
            case ast.FormattedValue(value, _, form):
                return self._value(value) | (self._value(form) if form else NO_THING)
            case _ if isinstance(node, COMPREHENSIONS):
                return self._comprehension(node, is_late=isinstance(node, ast.GeneratorExp))
        inner_nodes = (x for x in ast.iter_child_nodes(node) if isinstance(x, ast.expr))
        return self._operate(node, either(map(self._value, inner_nodes)))

    def _item(self, node: ast.Subscript, owners: Things, keys: Things) -> Things:
        memory, index = self._memory, node.slice
        memory.everything_in(keys, opens_objects=False)
        found = self._objects.use(owners, Given(node, [keys]), "__getitem__".__eq__)
        items = memory.items(owners, keys)
        parts = index.elts if isinstance(index, ast.Tuple) else [index]
        if any(isinstance(x, ast.Slice) or _is_whole(x) for x in parts):
            arrays = (x.array if isinstance(x, ArrayView) else x for x in owners)
            views = {
                ArrayView(x, x.value.ndim)
                for x in arrays
                if isinstance(x, Lasting) and hasattr(x.value, "strides")
            }
            return found | views | memory.new(node, items) | SOME
        for _ in parts[1:]:
            rows = frozenset(x for x in items if isinstance(x, ArrayView))
            items = items - rows | memory.items(rows)
        return found | items

    def _call(self, node: ast.Call) -> Things:
        match node.func:
            case ast.Name("super"):
                given = [self._value(x) for x in node.args]
                kinds = given[0] if given else self._get("__class__")
                owners = given[-1] if given else self._get(self._routine.node.args.args[0].arg)
                return frozenset(
                    ParentOf(x.value, y) for x in kinds for y in owners if isinstance(x, Lasting)
                )
            case ast.Attribute(owner, name):
                callees = self._objects.attribute(self._value(owner), name, is_called=True)
            case other:
                callees = self._value(other)
        positional, anywhere, named = list[Things](), list[Things](), {}
        for part in node.args:
            things = (
                self._comprehension(part, False)
                if isinstance(part, ast.GeneratorExp)
                else self._value(part)
            )
            (anywhere if anywhere or isinstance(part, ast.Starred) else positional).append(things)
        for keyword in node.keywords:
            if keyword.arg is None:
                anywhere.append(self._memory.contents(self._value(keyword.value)))
            else:
                named[keyword.arg] = self._value(keyword.value)
        here = self._memory.here
        found = self._objects.call(callees, Given(node, positional, named, either(anywhere)))
        self._memory.here = here
        return found

    def _comprehension(
        self, node: ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp, is_late: bool
    ) -> Things:
        """`is_late`: it may run after its variables have been set anew."""
        before, was_late = dict(self._variables), self._is_late
        self._is_late |= is_late
        with self._memory.perhaps():
            for loop in node.generators:
                items = self._objects.iterate(self._value(loop.iter))
                self._assign(loop.target, items, is_private=True)
                for test in loop.ifs:
                    self._test(test)
            parts = [node.key, node.value] if isinstance(node, ast.DictComp) else [node.elt]
            made = self._memory.new(node, either(map(self._value, parts)))
        named = {x.target.id for x in ast.walk(node) if isinstance(x, ast.NamedExpr)}
        set_here = {x: before[x] | self._variables[x] for x in named & before.keys()}
        self._variables, self._is_late = before | set_here, was_late
        return made


def _is_whole(index: ast.expr) -> bool:
    parts = index.elts if isinstance(index, ast.Tuple) else [index]
    return all(
        isinstance(x, ast.Slice | ast.Constant) and ast.unparse(x) in (":", "...") for x in parts
    )
