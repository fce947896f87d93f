"""Tells whether a function has a loop of trials of its own, and returns their rate."""

import ast
from collections.abc import Callable
from contextlib import suppress
from types import FunctionType

from exactprob.core.simulator import unwrap
from exactprob.errors import ExactProbError
from exactprob.process.sending import UnsendableError
from exactprob.programs.confining.write_guard import LIFTED
from exactprob.programs.hosting.hosted_run import UserProgram, run_program
from exactprob.programs.hosting.loop_entries import MANY_TURNS, RunPlan
from exactprob.programs.lifting.belongings import own_tree
from exactprob.programs.lifting.expression_paths import last_word, walk_all
from exactprob.source.syntax_trees import COMPREHENSIONS, own_nodes
from exactprob.wording import ONE_TURN

_AVERAGES = {"mean", "fmean", "average"}
_LOOPS = (ast.For, ast.While, *COMPREHENSIONS)
_FEW_TURNS, _SECONDS = 20, 1


def results_of(function: ast.FunctionDef) -> list[ast.expr] | None:
    """What it returns. None for a generator."""
    nodes = _nodes_of(function)
    if any(isinstance(node, ast.Yield | ast.YieldFrom) for node in nodes):
        return None
    return [x.value for x in nodes if isinstance(x, ast.Return) and x.value is not None]


def _nodes_of(function: ast.FunctionDef) -> list[ast.AST]:
    return [node for statement in function.body for node in own_nodes(statement)]


def may_return_a_rate(function: ast.FunctionDef) -> bool:
    """Whether its result has a quotient or an average in it, and so is worth a run to find out."""
    parts = list(walk_all(results_of(function) or ()))
    names = {x.id for x in parts if isinstance(x, ast.Name)}
    for node in _nodes_of(function):
        if isinstance(node, ast.Assign) and last_word(node.targets[0]) in names:
            parts += ast.walk(node.value)
    return any(isinstance(x, ast.Div) or last_word(x) in _AVERAGES for x in parts)


def own_loop_note(simulator: Callable[..., object]) -> str:
    """Empty unless it may return a rate, and a run shows a long loop of independent turns."""
    function = unwrap(simulator)[0]
    if type(function) is not FunctionType or function.__globals__.get("__name__") == LIFTED:
        return ""
    if (tree := own_tree(function)) is None or not may_return_a_rate(tree):
        return ""
    if not any(isinstance(x, _LOOPS) for x in ast.walk(tree)):
        return ""
    plan = RunPlan(least_turns=MANY_TURNS, checked_turns=_FEW_TURNS, max_seconds=_SECONDS)
    with suppress(ExactProbError, UnsendableError):
        for entry in run_program(UserProgram("trial", function=simulator), plan).entries:
            if not entry.carried:
                return (
                    f"Each call plays {entry.turns:,} turns of the loop at {entry.place.where}. "
                    f"If those are the trials, {ONE_TURN}"
                )
    return ""
