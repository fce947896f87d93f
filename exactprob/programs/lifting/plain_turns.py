"""Other spellings of a turn, which do the same and show more plainly what it keeps."""

import ast
from collections import Counter
from collections.abc import Iterator
from types import FunctionType

import numpy as np

from exactprob.programs.lifting.belongings import TreeOf, is_users
from exactprob.programs.lifting.expression_paths import Values, block, is_pure, value_at, walk_all
from exactprob.programs.lifting.loop_shapes import jumps_in
from exactprob.programs.lifting.storing.tally_stores import parsed
from exactprob.programs.lifting.tally_updates import read_update
from exactprob.source.syntax_trees import clone, located, names_bound, names_read

_LITERALS = (int, float, str, bool, type(None))
COUNTER = "counter_"
"""The name under which a trial has `Counter`."""


def with_resets_first(body: list[ast.stmt], values: Values) -> list[ast.stmt]:
    """What every turn ends by setting to its value at entry may as well be set at the start."""
    if any(jump for statement in body for jump in jumps_in(statement)):
        return body
    resets: list[ast.stmt] = []
    counted, bound = set[str](), names_bound(block(body))
    for statement in reversed(body):
        update = read_update(statement)
        if update and isinstance(update.target, ast.Name) and is_pure(update.amount, values):
            counted.add(update.word)
        elif names_bound(statement).union(names_read(statement)) & counted:
            break
        elif _restores(statement, values, bound):
            resets.insert(0, clone(statement))
        else:
            break
    return [*resets, *body]


def _restores(statement: ast.stmt, values: Values, bound: set[str]) -> bool:
    match statement:
        case ast.Expr(ast.Call(ast.Attribute(owner, "clear"), [], [])):
            old = value_at(owner, values)
            return type(old) in (list, set, dict) and not old
        case ast.Assign(targets, ast.List([])):
            return all(type(old := value_at(x, values)) is list and not old for x in targets)
        case ast.Assign(targets, ast.Constant() | ast.Name() as source):
            new, olds = value_at(source, values), [value_at(x, values) for x in targets]
            is_fixed = type(new) in _LITERALS and not names_read(source) & bound
            return is_fixed and all(type(old) is type(new) and old == new for old in olds)
    return False


def spell_out_counts(body: list[ast.stmt], values: Values) -> None:
    """A Counter's `update` adds to one key after another. In a `try` it might stop halfway."""
    for i, node in enumerate(body):
        match node:
            case ast.Expr(ast.Call(ast.Attribute(owner, "update"), [given], [])):
                if type(value_at(owner, values)) is Counter and not read_update(node):
                    loop = parsed(
                        f"for counted_, times_ in {COUNTER}({ast.unparse(given)}).items():"
                        f" {ast.unparse(owner)}[counted_] += times_"
                    )
                    body[i] = located(ast.copy_location(loop, node))
            case ast.If() | ast.For() | ast.While():
                spell_out_counts(node.body, values)
                spell_out_counts(node.orelse, values)


def spell_out_columns(body: list[ast.stmt], index: str, values: Values) -> None:
    """In an array, `r[i, 0] = x` and `r[i][0] = x` fill a column, as `r[:, 0][i] = x` does."""
    for node in walk_all(body):
        match node:
            case ast.Assign([ast.Subscript(ast.Subscript(owner, row), column) as target]):
                keys = [row, column]
            case ast.Assign([ast.Subscript(owner, ast.Tuple(keys)) as target]):
                pass
            case _:
                continue
        fixed = [value_at(x, values) for x in keys if ast.unparse(x) != index]
        is_line = len(fixed) == len(keys) - 1 and all(type(x) in (int, np.int64) for x in fixed)
        if is_line and type(value_at(owner, values)) is np.ndarray:
            parts = [ast.Slice() if ast.unparse(x) == index else x for x in keys]
            line = ast.Subscript(owner, ast.Tuple(parts, ast.Load()), ast.Load())
            target.value, target.slice = line, next(x for x in keys if ast.unparse(x) == index)
            located(node)


def drop_unread_arguments(body: list[ast.stmt], name: str, values: Values, tree_of: TreeOf) -> None:
    """A helper that only printed this variable gets None in its place."""
    for call in [x for x in walk_all(body) if isinstance(x, ast.Call)]:
        function = value_at(call.func, values)
        if type(function) is FunctionType and is_users(function) and (tree := tree_of(function)):
            for i in _unread_places(call, tree):
                if name in names_read(call.args[i]) and is_pure(call.args[i], values):
                    call.args[i] = ast.copy_location(ast.Constant(None), call.args[i])


def _unread_places(call: ast.Call, tree: ast.FunctionDef) -> Iterator[int]:
    read, parameters = names_read(block(tree.body)), [*tree.args.posonlyargs, *tree.args.args]
    for i, (given, parameter) in enumerate(zip(call.args, parameters, strict=False)):
        if isinstance(given, ast.Starred):
            break
        if parameter.arg not in read:
            yield i
