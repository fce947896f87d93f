"""Whether a program goes on to read what a loop that was cut short has left unfinished."""

import ast
from collections.abc import Collection, Iterator, Sequence
from types import FrameType

from exactprob.programs.hosting.hooking import HookedCode
from exactprob.programs.lifting.belongings import Belongings, TreeOf
from exactprob.programs.lifting.carried_names import free_reads, read_before_set
from exactprob.programs.lifting.expression_paths import Values, block, last_word, walk_all
from exactprob.programs.lifting.loop_shapes import Loop
from exactprob.programs.lifting.turn_function import LoopScope
from exactprob.source.syntax_trees import clone, names_bound


def read_later(
    labels: Collection[str],
    values: Values,
    loop: Loop,
    frame: FrameType | None,
    code: HookedCode,
    tree_of: TreeOf,
) -> list[str]:
    """Those of `labels` that the rest of any running function, or of the file, may reach."""
    roots = {label: label.partition(".")[0].partition("[")[0] for label in labels}
    found, inner = set[str](), ""
    while frame is not None:
        if (body := code.body_of(frame.f_code)) is not None:
            rest = list(_from_line(body, frame.f_lineno if inner else loop.lineno))
            _Without(loop, inner).visit(whole := block(clone(rest)))
            rest = whole.body
            is_file = frame.f_code.co_name == "<module>"
            rest += [x for tree in code.later if is_file for x in tree.body]
            sight = LoopScope.of(frame).values
            reach = Belongings(block(rest), sight, tree_of)
            names = free_reads(block(rest)) - (names_bound(block(rest)) - read_before_set(rest))
            names = {x for x in names if not inner or sight.get(x) is values.get(x)}
            names |= {x.word for x in reach.holders}
            for label, root in roots.items():
                is_reached = root in names or id(values.get(root)) in reach.objects
                _, dot, attribute = label.rpartition(".")
                is_named = attribute.partition("[")[0] in reach.words or not dot
                if is_reached and (is_named or _is_taken_whole(root, rest)):
                    found.add(label)
            inner = frame.f_code.co_name
        frame = frame.f_back
    return sorted(found)


def _is_taken_whole(name: str, body: list[ast.stmt]) -> bool:
    """As by `print(game)`, which may read any attribute."""
    owners = {x.value for x in walk_all(body) if isinstance(x, ast.Attribute)}
    return any(isinstance(x, ast.Name) and x.id == name for x in set(walk_all(body)) - owners)


def _from_line(body: Sequence[ast.stmt], line: int) -> Iterator[ast.stmt]:
    """What may run once that line is done, in order. A loop round it begins again."""
    for node in body:
        if node.lineno > line:
            yield node
        elif line <= (node.end_lineno or line):
            parts = [x for x in ast.iter_child_nodes(node) if isinstance(x, ast.stmt)]
            parts += [x for handler in getattr(node, "handlers", []) for x in handler.body]
            if parts and line > node.lineno:
                yield from _from_line(parts, line)
            if not parts or line == node.lineno or isinstance(node, ast.For | ast.While):
                yield node


class _Without(ast.NodeTransformer):
    """Takes out the loop, and the name of the function that is now running."""

    def __init__(self, loop: Loop, running: str) -> None:
        self._place, self._running = (type(loop), loop.lineno, loop.col_offset), running

    def visit(self, node: ast.AST) -> ast.AST:
        place = type(node), getattr(node, "lineno", 0), getattr(node, "col_offset", 0)
        if not self._running and place == self._place:
            return ast.Pass() if isinstance(node, ast.stmt) else ast.Constant(None)
        if isinstance(node, ast.Call) and last_word(node.func) == self._running:
            node.func = ast.Constant(None)
        return self.generic_visit(node)
