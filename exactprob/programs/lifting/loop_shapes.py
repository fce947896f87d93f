"""The kinds of loop that may repeat a trial, each read as a body and the variables that count."""

import ast
from collections.abc import Iterator
from dataclasses import dataclass, replace

from exactprob.programs.lifting.carried_names import free_reads
from exactprob.programs.lifting.tally_updates import Action, read_update
from exactprob.source.place import Place
from exactprob.source.syntax_trees import SCOPES, clone, constant, load, located, names_bound

ITEMS = "items_"
"""The list that a comprehension is taken to append to."""
_OPPOSITES: dict[type, type[ast.cmpop]] = {
    ast.Eq: ast.NotEq,
    ast.GtE: ast.Lt,
    ast.Gt: ast.LtE,
    ast.LtE: ast.Gt,
    ast.Lt: ast.GtE,
}
Items = ast.ListComp | ast.GeneratorExp
Loop = ast.For | ast.While | Items


@dataclass(frozen=True)
class LoopShape:
    """One loop, as it was written."""

    place: Place
    node: Loop
    body: list[ast.stmt]
    variables: frozenset[str]
    """Those that say which turn it is."""
    step: int = 0
    """What a counting `while` adds to its variable. That statement is not in `body`."""
    title: str = ""
    """What a comprehension's items are called."""
    goal: str = ""
    """The variable of a `while` that counts only some of its turns, up to a limit."""
    has_break: bool = False
    """Whether `node` was written as `while True`, with a `break` for its test."""

    @property
    def set_by_the_loop(self) -> frozenset[str]:
        """With a variable that the body overwrites, and that a helper may read before that."""
        node = self.node
        return frozenset(names_bound(node.target)) if isinstance(node, ast.For) else self.variables

    @property
    def index(self) -> str | None:
        return next(iter(self.variables)) if len(self.variables) == 1 else None


def shape_of(node: Loop, file: str, title: str = "") -> LoopShape:
    place = Place(file, node.lineno)
    if isinstance(node, ast.For):
        own = names_bound(node.target) - _overwritten_first(node.body)
        return LoopShape(place, node, node.body, frozenset(own))
    if isinstance(node, ast.While):
        if (tested := _with_its_break_as_test(node)) is not None:
            shape = _counting_while(tested, place)
            if shape.step:
                return replace(shape, has_break=True)
        return _counting_while(node, place)
    append = ast.Call(ast.Attribute(load(ITEMS), "append", ast.Load()), [node.elt], [])
    body: list[ast.stmt] = [ast.copy_location(ast.Expr(append), node.elt)]
    for loop in reversed(node.generators):
        for test in reversed(loop.ifs):
            body = [ast.copy_location(ast.If(test, body, []), test)]
        if loop is not node.generators[0]:
            body = [ast.copy_location(ast.For(loop.target, loop.iter, body, []), loop.iter)]
    variables = frozenset(names_bound(node.generators[0].target))
    return LoopShape(place, node, body, variables, title=title or ast.unparse(node.elt))


def _overwritten_first(body: list[ast.stmt]) -> set[str]:
    """The name that the first statement sets without naming it otherwise."""
    match body[0]:
        case ast.Assign([ast.Name(name)], value) if name not in free_reads(value):
            return {name}
    return set()


def _with_its_break_as_test(node: ast.While) -> ast.While | None:
    """For a `while True` that begins or ends with `if n == limit: break`.

    With the test at its end, the two differ only where this one has no turn.
    """
    if node.orelse or not (isinstance(node.test, ast.Constant) and node.test.value):
        return None
    for at, rest in ((0, node.body[1:]), (-1, node.body[:-1])):
        match node.body[at]:
            case ast.If(ast.Compare(left, [test], [right]), [ast.Break()], []):
                is_skipped = at and any(jump for x in rest for jump in jumps_in(x))
                if type(test) in _OPPOSITES and not is_skipped:
                    goes_on = ast.Compare(left, [_OPPOSITES[type(test)]()], [right])
                    return located(ast.copy_location(ast.While(goes_on, rest, []), node))
    return None


def _counting_while(node: ast.While, place: Place) -> LoopShape:
    """Its counter moves once in every turn, whatever is drawn."""
    for i, statement in enumerate(node.body):
        update = read_update(statement)
        if update and update.action is Action.ADD and update.word in free_reads(node.test):
            step = {"1": 1, "-1": -1}.get(ast.unparse(update.amount))
            if step and isinstance(update.target, ast.Name):
                rest = [*node.body[:i], *node.body[i + 1 :]]
                if not any(update.word in names_bound(other) for other in rest):
                    return LoopShape(place, node, rest, frozenset([update.word]), step)
        if any(isinstance(jump, ast.Continue) for jump in jumps_in(statement)):
            break
    match node.test:
        case ast.Compare(
            ast.Name(goal) | ast.Call(ast.Name("len"), [ast.Name(goal)]),
            [ast.Lt() | ast.LtE() | ast.NotEq()],
            [_],
        ):
            return LoopShape(place, node, node.body, frozenset(), goal=goal)
    return LoopShape(place, node, node.body, frozenset())


def with_one_term(node: Items, adder: ast.expr) -> Items:
    """A copy with the same sum, in which each turn gives one item: the sum of those it gave."""
    loop, *inner = (copy := clone(node)).generators
    term = copy.elt
    if inner:
        term = ast.Call(clone(adder), [ast.copy_location(ast.GeneratorExp(term, inner), term)], [])
    if loop.ifs:
        test = loop.ifs[0] if len(loop.ifs) == 1 else ast.BoolOp(ast.And(), loop.ifs)
        term = ast.IfExp(test, term, constant(0))
    copy.elt, copy.generators, loop.ifs = ast.copy_location(term, copy.elt), [loop], []
    return located(copy)


class ElseMover(ast.NodeTransformer):
    """Puts a loop's `else` after it, where no `break` could skip that."""

    def visit_For(self, node: ast.For | ast.While) -> list[ast.stmt]:
        self.generic_visit(node)
        if any(isinstance(x, ast.Break) for part in node.body for x in jumps_in(part)):
            return [node]
        rest, node.orelse = node.orelse, []
        node.end_lineno = node.body[-1].end_lineno
        return [node, *rest]

    visit_While = visit_For


def jumps_in(node: ast.AST, is_nested: bool = False) -> Iterator[ast.stmt | ast.expr]:
    """What leaves a turn, of a loop that has this in its body."""
    if isinstance(node, ast.Break | ast.Continue):
        yield from [] if is_nested else [node]
    elif isinstance(node, ast.Return | ast.Yield | ast.YieldFrom | ast.Await):
        yield node
    elif not isinstance(node, SCOPES):
        inner = node.body if isinstance(node, ast.For | ast.While) else []
        for child in ast.iter_child_nodes(node):
            yield from jumps_in(child, is_nested or child in inner)
