"""Refuses code that would compile to another game, and puts a gate on each edge of the rest."""

from __future__ import annotations

import operator
from collections.abc import Iterator
from typing import Any

from llvmlite import ir as llvm
from numba import types
from numba.core import cgutils, errors, ir, lowering

from exactprob.jit import vetted
from exactprob.jit.edges import MOST_EDGES, AtEdge, edges_of

_BYTE = llvm.IntType(8)
_TAKE_AN_ITEM = {"append", "count", "index", "remove", "add", "discard"}
_TAKE_ITEMS = {"extend", "update", "union", "difference", "intersection", "issubset"}


class GatedLower(lowering.Lower):
    """Numba's translation to LLVM, for vetted code only."""

    def lower_inst(self, inst: Any) -> None:
        if fault := next(filter(None, self._faults(inst)), None):
            raise errors.UnsupportedError(fault, loc=self.loc)
        if isinstance(inst, ir.Branch):
            test = self.loadvar(inst.cond.name)
            holds = self.context.cast(
                self.builder, test, self.typeof(inst.cond.name), types.boolean
            )
            self._gate(holds)
        elif isinstance(inst, ir.Jump) and self._only_jumps_back(inst):
            self._gate(cgutils.true_bit)
        super().lower_inst(inst)

    def _gate(self, holds: Any) -> None:
        """It comes before the test and does not branch on it, so the test may need no branch."""
        builder, edges = self.builder, edges_of(self.func_ir.func_id.func.__module__)
        first, edges.used = edges.used, edges.used + 2
        if edges.used > MOST_EDGES:
            message = f"it has over {MOST_EDGES // 2:,} tests"
            raise errors.UnsupportedError(message, loc=self.loc)
        table = self.module.globals.get(edges.symbol) or llvm.GlobalVariable(
            self.module, llvm.ArrayType(_BYTE, MOST_EDGES), edges.symbol
        )
        index = cgutils.intp_t
        edge = builder.add(index(first), builder.zext(holds, index))
        gate = builder.load_atomic(builder.gep(table, [index(0), edge]), "monotonic", 1)
        with cgutils.if_unlikely(builder, cgutils.is_not_null(builder, gate)):
            place = self.loc.filename, self.loc.line
            with builder.if_then(holds):
                self.return_exception(AtEdge, (first + 1, *place), loc=self.loc)
            self.return_exception(AtEdge, (first, *place), loc=self.loc)

    def _only_jumps_back(self, jump: Any) -> bool:
        """Whether it closes a loop that has no test."""
        step = jump
        for _ in self.blocks:
            if not isinstance(step := self.blocks[step.target].terminator, ir.Jump):
                return False
            if step is jump:
                return True
        return False

    def _faults(self, inst: Any) -> Iterator[str | None]:
        if isinstance(inst, ir.SetItem | ir.StaticSetItem):
            owner = self._kind(inst.target)
            index = inst.index if isinstance(inst, ir.SetItem) else inst.index_var
            yield from _in_store(owner, index and self._kind(index), self._kind(inst.value))
        elif isinstance(inst, ir.DelItem):
            yield _in_key(self._kind(inst.target), self._kind(inst.index))
        elif isinstance(inst, ir.Assign) and isinstance(inst.value, ir.Expr):
            yield from self._in_expression(inst.value, self._kind(inst.target))

    def _in_expression(self, expr: Any, result: Any) -> Iterator[str | None]:
        if expr.op in ("binop", "inplace_binop", "unary", "arrayexpr"):
            sides = [expr.lhs, expr.rhs] if "binop" in expr.op else expr.list_vars()
            uses_numpy = self.func_ir.func_id.func.__globals__[vetted.USES_NUMPY]
            operands = list(map(self._kind, sides))
            operation = None if expr.op == "arrayexpr" else expr.fn
            yield vetted.fault_in_arithmetic(operation, operands, uses_numpy)
        if expr.op == "getattr" and isinstance(result, types.BoundFunction):
            yield vetted.fault_in_method(self._kind(expr.value), expr.attr)
        elif expr.op in ("getiter", "exhaust_iter"):
            yield vetted.fault_in_loop(self._kind(expr.value))
        elif expr.op == "getitem":
            yield _in_key(self._kind(expr.value), self._kind(expr.index))
        elif expr.op == "build_map":
            for key, value in expr.items:
                yield from _in_store(result, self._kind(key), self._kind(value))
        elif expr.op in ("binop", "inplace_binop"):
            owner, other = self._kind(expr.lhs), self._kind(expr.rhs)
            if expr.fn is operator.contains and isinstance(owner, types.List | types.Set):
                yield vetted.fault_in_cast(other, owner.dtype)
            elif expr.fn is operator.contains:
                yield _in_key(owner, other)
            elif expr.op == "inplace_binop" and isinstance(owner, types.List | types.Set):
                yield vetted.fault_in_cast(getattr(other, "dtype", None), owner.dtype)
        elif expr.op == "call":
            yield from self._in_call(expr)

    def _in_call(self, call: Any) -> Iterator[str | None]:
        callee, given = self._kind(call.func), [self._kind(x) for x in call.args]
        yield vetted.fault_in_call(callee, given, [name for name, _ in call.kws])
        signature = self.fndesc.calltypes.get(call)
        if isinstance(callee, types.Function | types.BoundFunction) and signature is not None:
            yield from map(vetted.fault_in_cast, given, signature.args)
        name = getattr(self.func_ir.get_definition(call.func), "attr", None) if given else None
        owner = getattr(callee, "this", None)
        if getattr(callee, "typing_key", None) in vetted.PUSHES:
            yield vetted.fault_in_cast(given[1], given[0].dtype)
        elif isinstance(owner, types.DictType) and name:
            default = given[1] if name == "setdefault" and len(given) > 1 else None
            yield from _in_store(owner, given[0], default)
        elif isinstance(owner, types.List | types.Set | types.Array):
            if name in _TAKE_ITEMS:
                yield vetted.fault_in_cast(getattr(given[0], "dtype", None), owner.dtype)
            elif name in (*_TAKE_AN_ITEM, "insert", "fill"):
                yield vetted.fault_in_cast(given[name == "insert"], owner.dtype)

    def _kind(self, variable: Any) -> Any:
        kind = self.typeof(variable.name)
        return kind.type if isinstance(kind, types.Optional) else kind


def _in_key(owner: Any, key: Any) -> str | None:
    return vetted.fault_in_cast(key, owner.key_type) if isinstance(owner, types.DictType) else None


def _in_store(owner: Any, index: Any, value: Any) -> Iterator[str | None]:
    yield _in_key(owner, index)
    if isinstance(owner, types.DictType):
        yield vetted.fault_in_cast(value, owner.value_type)
    elif isinstance(owner, types.List | types.Array):
        is_slice = isinstance(owner, types.Array) or isinstance(index, types.SliceType)
        item = getattr(value, "dtype", value) if is_slice else value
        yield vetted.fault_in_cast(item, owner.dtype)
