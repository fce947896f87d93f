"""Rows that hold the number of their turn, as in `rows.append([i, total])`.

The number is no outcome. It is taken out of the trial, and put back into the program's own rows.
"""

import ast
from dataclasses import dataclass
from typing import Any

from exactprob.programs.lifting.expression_paths import walk_all
from exactprob.programs.lifting.tally_updates import Action, read_update
from exactprob.source.syntax_trees import names_read


@dataclass(frozen=True)
class NumberedRow:
    """How to make a row again."""

    index: str
    source: str
    """An expression in the loop's variable and in `rest_`, which is the trial's outcome."""

    def made(self, index: object, rest: object) -> Any:
        return eval(self.source, {self.index: index, "rest_": rest})


def take_out_numbers(body: list[ast.stmt], index: str) -> dict[str, NumberedRow]:
    """Changes the body. Gives the rows by the path of their list, which has one such `append`."""
    updates = [
        x for node in walk_all(body) if isinstance(node, ast.Expr) and (x := read_update(node))
    ]
    paths, found = [ast.unparse(x.target) for x in updates], {}
    for path, update in zip(paths, updates, strict=True):
        match update.statement:
            case ast.Expr(ast.Call(_, [ast.List() | ast.Tuple() | ast.Dict() as row]) as call):
                is_alone = update.action is Action.APPEND and update.amount is row
                if is_alone and paths.count(path) == 1 and (split := _split(row, index)):
                    call.args[0], found[path] = split[0], NumberedRow(index, split[1])
    return found


def _split(row: ast.List | ast.Tuple | ast.Dict, index: str) -> tuple[ast.expr, str] | None:
    """The row without its numbers, and the source that makes it whole."""
    parts = row.values if isinstance(row, ast.Dict) else row.elts
    keys = row.keys if isinstance(row, ast.Dict) else [ast.Constant(0)]
    kept = [i for i, part in enumerate(parts) if not _is_number(part, index)]
    is_plain = all(isinstance(x, ast.Constant) for x in keys)
    if not is_plain or len(kept) in (0, len(parts)) or ast.Starred in map(type, parts):
        return None
    names = (
        [getattr(keys[i], "value", None) for i in kept]
        if isinstance(row, ast.Dict)
        else range(len(kept))
    )
    texts = list(map(ast.unparse, parts))
    for i, name in zip(kept, names, strict=True):
        texts[i] = f"rest_[{name!r}]" if len(kept) > 1 else "rest_"
    rest: ast.expr = ast.Tuple([parts[i] for i in kept], ast.Load())
    if isinstance(row, ast.Dict):
        rest = ast.Dict([keys[i] for i in kept], [parts[i] for i in kept])
        texts = [f"{ast.unparse(x)}: {y}" for x, y in zip(filter(None, keys), texts, strict=True)]
    start, end = {ast.List: ("[", "]"), ast.Tuple: ("(", ")"), ast.Dict: ("{", "}")}[type(row)]
    rest = ast.copy_location(rest, row) if len(kept) > 1 else parts[kept[0]]
    return rest, f"{start}{', '.join(texts)}{end}"


def _is_number(part: ast.expr, index: str) -> bool:
    return names_read(part) == {index} and not any(
        isinstance(x, ast.Call | ast.NamedExpr) for x in ast.walk(part)
    )
