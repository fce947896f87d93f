"""Numba's pipeline, with checked lowering, a working `:=`, and the global `random`."""

import dis
from types import FunctionType
from typing import Any

import numba
from numba.core import compiler, interpreter, ir, typed_passes, untyped_passes
from numba.core.compiler_machinery import FunctionPass, register_pass

from exactprob.jit import global_random
from exactprob.jit.checked import CheckedLower

_INLINED_BYTES = 2000


def checked(function: FunctionType, is_on_global: bool) -> Any:
    """The function, to be compiled with our checks when compiled code first calls it."""
    if is_on_global:
        global_random.add_parameter(function)
    return numba.njit(
        function,
        pipeline_class=CheckedCompiler,
        boundscheck=True,
        forceinline=len(function.__code__.co_code) < _INLINED_BYTES,
        no_cpython_wrapper=True,
        no_cfunc_wrapper=True,
    )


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


@register_pass(mutates_CFG=True, analysis_only=False)
class _LinkFunctions(untyped_passes.MakeFunctionToJitFunction):
    """The pass that compiles an inner function that is passed on, such as a lambda.

    Numba would leave our checks out of it. After this pass every callee is known.
    """

    _name = "exactprob_link_functions"

    def run_pass(self, state: Any) -> bool:
        code = state.func_ir
        steps = (step for block in code.blocks.values() for step in block.find_insts(ir.Assign))
        inner = [step for step in steps if getattr(step.value, "op", None) == "make_function"]
        super().run_pass(state)
        for step in inner:
            if isinstance(step.value, ir.Global):
                is_on_global = global_random.PARAMETER in code.arg_names
                step.value.value = checked(step.value.value.py_func, is_on_global)
        global_random.pass_generator(code)
        return True


class CheckedCompiler(compiler.CompilerBase):
    """Numba's usual passes, with some replaced by ours."""

    def define_pipelines(self) -> list[Any]:
        pipeline = compiler.DefaultPassBuilder.define_nopython_pipeline(self.state)
        steps = [step for step, _ in pipeline.passes]
        for theirs, ours in (
            (untyped_passes.TranslateByteCode, _Translate),
            (untyped_passes.MakeFunctionToJitFunction, _LinkFunctions),
            (typed_passes.NativeLowering, _CheckedLowering),
        ):
            pipeline.passes[steps.index(theirs)] = (ours, ours._name)
        pipeline.finalize()
        return [pipeline]
