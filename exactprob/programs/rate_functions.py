"""Tells whether a function has a loop of trials of its own, and returns their rate."""

import ast
from collections.abc import Callable, Iterator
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
_LOOPS = (ast.For, ast.While, *COMPREHENSIONS)
_CURVES = {"abs", "fabs", "max", "min", "sqrt", "hypot"}
_FEW_TURNS, _SECONDS = 20, 1


def results_of(function: ast.FunctionDef) -> list[ast.expr] | None:
    """What it returns. None for a generator."""
    nodes = _nodes_of(function)
    if any(isinstance(node, ast.Yield | ast.YieldFrom) for node in nodes):
        return None
    return [x.value for x in nodes if isinstance(x, ast.Return) and x.value is not None]


def _nodes_of(function: ast.FunctionDef) -> list[ast.AST]:
    return [node for statement in function.body for node in own_nodes(statement)]


def returns_a_rate(function: ast.FunctionDef) -> bool:
    """Whether it returns a quotient or an average, whose mean one turn can tell."""
    if any(map(_branches_on_a_size, _after_the_loop(function))):
        return False
    parts = [x for result in results_of(function) or () for x in _linear_parts(result)]
    names = {x.id for x in parts if isinstance(x, ast.Name)}
    for node in _nodes_of(function):
        if isinstance(node, ast.Assign) and last_word(node.targets[0]) in names:
            parts += _linear_parts(node.value)
    return any(isinstance(x, ast.Div) or last_word(x) in _AVERAGES for x in parts)


def _after_the_loop(function: ast.FunctionDef) -> Iterator[ast.AST]:
    """All that follows the last statement with a loop in it, and is in no loop itself."""
    for statement in reversed(function.body):
        nodes = list(ast.walk(statement))
        loops = [x for x in nodes if isinstance(x, _LOOPS)]
        within = {inner for loop in loops for inner in ast.walk(loop)}
        yield from (x for x in nodes if x not in within)
        if loops:
            return


def _branches_on_a_size(node: ast.AST) -> bool:
    """As `if share < 0.5: share = 1 - share` does. A test against 0 only guards a division."""
    if not isinstance(node, ast.If | ast.IfExp):
        return False
    decides = (ast.Return, ast.Assign, ast.AugAssign, ast.IfExp)
    tests = (x for x in ast.walk(node.test) if isinstance(x, ast.Compare))
    is_sized = any(ast.unparse(x.comparators[0]) not in ("0", "None") for x in tests)
    return is_sized and any(isinstance(x, decides) for x in ast.walk(node))


def _linear_parts(node: ast.AST) -> Iterator[ast.AST]:
    if not _is_curved(node):
        yield node
        for child in ast.iter_child_nodes(node):
            yield from _linear_parts(child)


def _is_curved(node: ast.AST) -> bool:
    """As `x * x / n` and `wins / n > 0.5` are, which depend on how the whole total falls."""
    match node:
        case ast.Compare() | ast.BinOp(ast.Name() | ast.BinOp(), ast.Pow()):
            return True
        case ast.BinOp(left, ast.Mult(), right):
            return ast.dump(left) == ast.dump(right)
        case ast.BinOp(left, ast.Div()):
            return _is_curved(left)
        case ast.Call(callee):
            return last_word(callee) in _CURVES
    return False


def own_loop_note(simulator: Callable[..., object]) -> str:
    """Empty unless it returns a rate, and a run shows a long loop of independent turns."""
    function = unwrap(simulator)[0]
    if type(function) is not FunctionType or function.__globals__.get("__name__") == LIFTED:
        return ""
    if (tree := own_tree(function)) is None or not returns_a_rate(tree):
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
