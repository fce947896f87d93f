"""Finds a loop around the trial loop that counts how its totals fall, as of seasons won."""

from __future__ import annotations

import ast
from collections.abc import Iterator, Sequence
from pathlib import Path

from exactprob.programs.hosting.script_files import read_cells
from exactprob.source.place import Place

_LOOPS = (ast.For, ast.While, ast.ListComp, ast.GeneratorExp)


def counting_loop(inner: Place, around: Sequence[Place]) -> Place | None:
    """The innermost that adds or appends under a condition, or takes a comparison as an item."""
    for place in reversed(around):
        cells = read_cells(Path(place.file.partition(", cell ")[0]))
        nodes = (node for cell in cells if cell.file == place.file for node in ast.walk(cell.tree))
        for loop in (x for x in nodes if isinstance(x, _LOOPS) and x.lineno == place.line):
            skipped = inner.line if inner.file == place.file and inner != place else 0
            if any(map(_counts, _outside(loop, skipped))):
                return place
    return None


def _outside(node: ast.AST, line: int) -> Iterator[ast.AST]:
    """All within the node, but for the loop at that line."""
    yield node
    for child in ast.iter_child_nodes(node):
        if not (isinstance(child, _LOOPS) and child.lineno == line):
            yield from _outside(child, line)


def _counts(node: ast.AST) -> bool:
    if isinstance(node, ast.If):
        return any(map(_adds, _outside_loops(node)))
    if isinstance(node, ast.ListComp | ast.GeneratorExp):
        return isinstance(node.elt, ast.Compare) or any(x.ifs for x in node.generators)
    return _adds(node) and any(isinstance(x, ast.Compare) for x in ast.walk(node))


def _outside_loops(node: ast.AST) -> Iterator[ast.AST]:
    for child in ast.iter_child_nodes(node):
        if not isinstance(child, _LOOPS):
            yield from (child, *_outside_loops(child))


def _adds(node: ast.AST) -> bool:
    match node:
        case ast.AugAssign() | ast.Call(ast.Attribute(attr="append")):
            return True
        case ast.Assign([ast.Name(name)], ast.BinOp(ast.Name(same))):
            return name == same
    return False
