"""Numba's pipeline, with checked lowering and a working `:=`."""

import dis
from typing import Any

from numba.core import compiler, interpreter, typed_passes, untyped_passes
from numba.core.compiler_machinery import FunctionPass, register_pass

from exactprob.jit.checked import CheckedLower


@register_pass(mutates_CFG=True, analysis_only=False)
class _CheckedLowering(typed_passes.BaseNativeLowering):
    """The pass that makes machine code, with our checks in it."""

    _name = "exactprob_checked_lowering"

    @property
    def lowering_class(self) -> type:
        return CheckedLower


class _WalrusInterpreter(interpreter.Interpreter):
    """Numba's reader of bytecode, without a simplification that breaks `:=`."""

    def _var_used_in_binop(self, varname: str, expr: Any) -> bool:
        # Answering yes stops Numba from dropping a temporary that `(x := f()) != 1` reads twice.
        return True


@register_pass(mutates_CFG=True, analysis_only=False)
class _Translate(FunctionPass):
    """The pass that reads bytecode, with the reader that suits the function."""

    _name = "exactprob_translate_bytecode"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        copies = any(step.opname == "COPY" for step in dis.get_instructions(state.func_id.code))
        reader = _WalrusInterpreter if copies else interpreter.Interpreter
        state["func_ir"] = reader(state.func_id).interpret(state.bc)
        return True


class CheckedCompiler(compiler.CompilerBase):
    """Numba's usual passes, with two replaced by ours."""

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
