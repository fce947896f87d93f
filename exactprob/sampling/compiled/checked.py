"""A Numba pipeline in which integer arithmetic raises where it would wrap, and `:=` works."""

import dis
import operator
from typing import Any

from numba import types
from numba.core import cgutils, compiler, interpreter, lowering, typed_passes, untyped_passes
from numba.core.compiler_machinery import FunctionPass, register_pass

_WITH_OVERFLOW = {
    operator.add: "sadd_with_overflow",
    operator.iadd: "sadd_with_overflow",
    operator.sub: "ssub_with_overflow",
    operator.isub: "ssub_with_overflow",
    operator.mul: "smul_with_overflow",
    operator.imul: "smul_with_overflow",
}
_LEFT = (operator.lshift, operator.ilshift)
_RIGHT = (operator.rshift, operator.irshift)
_POWER = (operator.pow, operator.ipow)
_MESSAGE = "an integer operation does not fit in 64 bits"


class _CheckedLower(lowering.Lower):
    def lower_binop(self, resty: Any, expr: Any, op: Any) -> Any:
        result = super().lower_binop(resty, expr, op)
        kinds = [self.typeof(side.name) for side in (expr.lhs, expr.rhs)]
        if types.unliteral(resty) == types.int64 and all(map(_is_whole, kinds)):
            a, b = (
                self.context.cast(self.builder, self.loadvar(side.name), kind, types.int64)
                for side, kind in zip((expr.lhs, expr.rhs), kinds, strict=True)
            )
            if (wrong := self._is_wrong(op, a, b, result)) is not None:
                with cgutils.if_unlikely(self.builder, wrong):
                    self.return_exception(OverflowError, (_MESSAGE,), loc=self.loc)
        return result

    def _is_wrong(self, op: Any, a: Any, b: Any, result: Any) -> Any:
        builder = self.builder
        if op in _WITH_OVERFLOW:
            return builder.extract_value(getattr(builder, _WITH_OVERFLOW[op])(a, b), 1)
        if op in _LEFT or op in _RIGHT:
            too_far = builder.icmp_unsigned(">", b, b.type(63))
            if op in _RIGHT:
                return too_far
            lost = builder.icmp_signed("!=", builder.ashr(result, b), a)
            return builder.select(too_far, too_far, lost)
        if op in _POWER:
            signature = types.boolean(types.int64, types.int64)
            return self.context.compile_internal(builder, _power_is_wrong, signature, (a, b))
        return None


def _is_whole(kind: Any) -> bool:
    return isinstance(getattr(kind, "type", kind), types.Integer | types.Boolean)


def _power_is_wrong(base: int, exponent: int) -> bool:
    """Numba gives 0 for a negative power, where Python gives a float."""
    return exponent < 0 or abs(float(base)) ** exponent >= 9.2e18


@register_pass(mutates_CFG=True, analysis_only=False)
class _CheckedLowering(typed_passes.BaseNativeLowering):
    _name = "exactprob_checked_lowering"

    @property
    def lowering_class(self) -> type:
        return _CheckedLower


class _WalrusInterpreter(interpreter.Interpreter):
    def _var_used_in_binop(self, varname: str, expr: Any) -> bool:
        # Answering yes stops Numba from dropping a temporary that `(x := f()) != 1` reads twice.
        return True


@register_pass(mutates_CFG=True, analysis_only=False)
class _Translate(FunctionPass):
    _name = "exactprob_translate_bytecode"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        copies = any(step.opname == "COPY" for step in dis.get_instructions(state.func_id.code))
        reader = _WalrusInterpreter if copies else interpreter.Interpreter
        state["func_ir"] = reader(state.func_id).interpret(state.bc)
        return True


class CheckedCompiler(compiler.CompilerBase):
    def define_pipelines(self) -> list[Any]:
        pipeline = compiler.DefaultPassBuilder.define_nopython_pipeline(self.state)
        steps = [step for step, _ in pipeline.passes]
        for theirs, ours in (
            (untyped_passes.TranslateByteCode, _Translate),
            (typed_passes.NativeLowering, _CheckedLowering),
        ):
            pipeline.passes[steps.index(theirs)] = (ours, ours._name)
        pipeline.finalize()
        return [pipeline]
