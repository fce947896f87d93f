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
from exactprob.programs.lifting.expression_paths import last_word
from exactprob.source.syntax_trees import COMPREHENSIONS, own_nodes
from exactprob.wording import ONE_TURN

_AVERAGES = {"mean", "fmean", "average"}
_FEW_TURNS, _SECONDS = 20, 1


def results_of(function: ast.FunctionDef) -> list[ast.expr] | None:
    """What it returns, and what it assigns to the names in that. None for a generator."""
    nodes = [node for statement in function.body for node in own_nodes(statement)]
    if any(isinstance(node, ast.Yield | ast.YieldFrom) for node in nodes):
        return None
    results = [x.value for x in nodes if isinstance(x, ast.Return) and x.value is not None]
    names = {x.id for result in results for x in ast.walk(result) if isinstance(x, ast.Name)}
    assigned = (x for x in nodes if isinstance(x, ast.Assign))
    return results + [x.value for x in assigned if last_word(x.targets[0]) in names]


def returns_a_rate(function: ast.FunctionDef) -> bool:
    """Whether it returns a quotient or an average."""
    parts = (part for result in results_of(function) or () for part in ast.walk(result))
    return any(isinstance(x, ast.Div) or last_word(x) in _AVERAGES for x in parts)


def own_loop_note(simulator: Callable[..., object]) -> str:
    """Empty unless it returns a rate, and a run shows a long loop of independent turns."""
    function = unwrap(simulator)[0]
    if type(function) is not FunctionType or function.__globals__.get("__name__") == LIFTED:
        return ""
    if (tree := own_tree(function)) is None or not returns_a_rate(tree):
        return ""
    if not any(isinstance(x, (ast.For, ast.While, *COMPREHENSIONS)) for x in ast.walk(tree)):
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
