"""A target that is a function of one trial, taken out of its file without a change to any other."""

import ast
import pickle
import random
import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from exactprob.cli.loading import load_function
from exactprob.cli.spelling import flag
from exactprob.core.reachable import Reachable
from exactprob.errors import InputError
from exactprob.harness.verdicts.warning import warn
from exactprob.programs.confining.write_guard import WouldWrite, guard_module, stopped_at_a_write
from exactprob.programs.hosting.hosted_run import UserProgram, run_program
from exactprob.programs.hosting.loop_entries import RunPlan
from exactprob.programs.hosting.unseen_calls import HEARD_PACKAGES
from exactprob.programs.lifting.carried_names import free_reads
from exactprob.programs.lifting.expression_paths import block, last_word, walk_all
from exactprob.source.ownership import names_a_standard_module
from exactprob.source.syntax_trees import own_nodes

_JUST_SEEDED = 624
_ONE_CALL = RunPlan(least_turns=sys.maxsize, max_seconds=10)
_SETTING_UP = frozenset(
    {"seed", "insert", "append", "shuffle", "print", "filterwarnings", "setrecursionlimit"}
)


def whole_function(program: UserProgram) -> Callable[..., Any]:
    """A file that does more than define things is run apart. Its arguments are not bound."""
    function = _imported(program) or _copied(program)
    for own in Reachable(function).functions:
        if own.__code__.co_filename == str(program.path):
            guard_module(own.__globals__)
    _require_no_unheard_writes(program)
    return function


def _imported(program: UserProgram) -> Callable[..., Any] | None:
    assert program.path is not None
    if program.path.suffix != ".py" or _is_script(program.cells[0].tree):
        return None
    if program.inputs:
        raise InputError(f"{program.path.name} asks for nothing. Leave out {flag('inputs')}.")
    before = _twister_states()
    with suppress(WouldWrite), stopped_at_a_write():
        function = load_function(f"{program.path}:{program.function}")
        has_drawn = any(x[-1] != _JUST_SEEDED for x in _twister_states() - before)
        if has_drawn and _may_read_a_draw(program):
            _warn_of_draws(program)
        return function
    return None


def _twister_states() -> set[tuple[int, ...]]:
    """Those of the two global generators. Each ends in its place among its words."""
    legacy: Any = np.random.get_state()
    return {random.getstate()[1], (*legacy[1].tolist(), legacy[2])}


def _copied(program: UserProgram) -> Callable[..., Any]:
    assert program.path is not None
    record = run_program(replace(program, arguments=None), RunPlan())
    if record.function is None:
        raise InputError(f"{program.path.name} did not reach its end: {record.ending}.")
    if record.drew_earlier and _may_read_a_draw(program):
        _warn_of_draws(program)
    return pickle.loads(record.function)


def _may_read_a_draw(program: UserProgram) -> bool:
    """Whether a function names a variable that one of the file's statements with a call names."""
    statements = [x for cell in program.cells for x in cell.tree.body if not _is_main_guard(x)]
    definitions = [x for x in statements if isinstance(x, ast.FunctionDef | ast.ClassDef)]
    rest = [x for x in statements if x not in definitions]
    with_calls = [x for x in rest if any(isinstance(y, ast.Call) for y in ast.walk(x))]
    named = {x.id for x in walk_all(with_calls) if isinstance(x, ast.Name)}
    names = (x for x in walk_all(rest) if isinstance(x, ast.Name))
    variables = {x.id for x in names if isinstance(x.ctx, ast.Store)}
    return not (named & variables).isdisjoint(free_reads(block([*definitions])))


def _warn_of_draws(program: UserProgram) -> None:
    assert program.path is not None
    warn(
        f"{program.path.name} draws as it is run. If {program.name} reads what was drawn, the "
        "answer is for what came in one run, and is no average over those draws."
    )


def _require_no_unheard_writes(program: UserProgram) -> None:
    """No guard hears a compiled library open a file, so one call is made over a scratch folder."""
    nodes = walk_all(cell.tree for cell in program.cells)
    imports = (x for x in nodes if isinstance(x, ast.Import | ast.ImportFrom))
    modules = (getattr(x, "module", None) or y.name for x in imports for y in x.names)
    if all(names_a_standard_module(x) or x.partition(".")[0] in HEARD_PACKAGES for x in modules):
        return
    record = run_program(program, _ONE_CALL)
    if record.unheard or "Permission denied" in (record.ending or ""):
        raise InputError(
            f"Each call of {program.name} would write {min(record.unheard, default='a file')}. If "
            f"it has a loop of trials, name that with {flag('line')}. To let each call write, "
            "check it from Python."
        )


def _is_main_guard(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.If) and "__name__" in ast.unparse(statement.test)


def _is_script(tree: ast.Module) -> bool:
    """Whether importing it would loop, ask, write, or make a call for its effect alone."""
    own = {x.name for x in tree.body if isinstance(x, ast.FunctionDef)}
    for node in (y for x in tree.body if not _is_main_guard(x) for y in own_nodes(x)):
        match node:
            case ast.For() | ast.While() | ast.With():
                return True
            case ast.Expr(ast.Call(callee)) if last_word(callee) not in _SETTING_UP:
                return True
            case ast.Call(callee) if last_word(callee) in own | {"input", "open"}:
                return True
    return False
