"""Recognises the statements that only add to something, append to it, or count in it."""

import ast
import enum
from collections.abc import Iterator
from dataclasses import dataclass, replace

from exactprob.programs.lifting.expression_paths import last_word, root_of
from exactprob.source.syntax_trees import names_read

_MISSING_KEY = ("KeyError", "LookupError", "Exception")


class Action(enum.Enum):
    """What a statement does to its target."""

    ADD = "target += amount"
    APPEND = "target.append(amount)"
    EXTEND = "target.extend(amount)"
    FILL = "target[the loop's variable] = amount"
    PREPARE = "gives a key that is missing the count 0"


@dataclass(frozen=True)
class TallyUpdate:
    """One statement, which reads its target for no other purpose."""

    statement: ast.stmt
    action: Action
    target: ast.expr
    amount: ast.expr

    @property
    def base(self) -> ast.expr:
        """The variable or the attribute that holds the target."""
        node = self.target
        while isinstance(node, ast.Subscript):
            node = node.value
        return node

    @property
    def word(self) -> str:
        """`wins` for a variable, and `.wins` for an attribute."""
        return word_of(self.base) or ""

    @property
    def keys(self) -> list[ast.expr]:
        node, keys = self.target, list[ast.expr]()
        while isinstance(node, ast.Subscript):
            keys.insert(0, node.slice)
            node = node.value
        return keys

    @property
    def makes_key(self) -> bool:
        """Whether it provides for a key that is missing."""
        if self.action is Action.PREPARE or isinstance(self.statement, ast.If | ast.Try):
            return True
        calls = (x for x in ast.walk(self.statement) if isinstance(x, ast.Call))
        return any(_is_old_value(x, self.target) for x in calls)

    @property
    def reads(self) -> list[ast.expr]:
        """All that it evaluates, apart from the tally itself."""
        owner = [self.base.value] if isinstance(self.base, ast.Attribute) else []
        return [*owner, *self.keys, self.amount]


def word_of(node: ast.AST) -> str | None:
    if isinstance(node, ast.Attribute):
        return f".{node.attr}"
    return node.id if isinstance(node, ast.Name) else None


def split_updates(node: ast.AST, index: str | None = None) -> Iterator[TallyUpdate | ast.AST]:
    """Each update, and each node that is not the mention of an update's own tally."""
    update = read_update(node, index) if isinstance(node, ast.stmt) else None
    yield update or node
    for child in update.reads if update else ast.iter_child_nodes(node):
        yield from split_updates(child, index)


def read_update(statement: ast.stmt, index: str | None = None) -> TallyUpdate | None:
    """`index` is the loop's variable."""
    found = _read(statement, index)
    if found is None or root_of(found[1]) is None:
        return None
    update = TallyUpdate(statement, *found)
    if any(isinstance(key, ast.Slice) for key in update.keys):
        return None
    match update.action, update.amount:
        case Action.ADD | Action.EXTEND, ast.List([item]) if not isinstance(item, ast.Starred):
            return replace(update, action=Action.APPEND, amount=item)
    return update


def _read(statement: ast.stmt, index: str | None) -> tuple[Action, ast.expr, ast.expr] | None:
    match statement:
        case ast.AugAssign(target, ast.Add(), amount):
            return Action.ADD, target, amount
        case ast.AugAssign(target, ast.Sub(), amount):
            return Action.ADD, target, _negated(amount)
        case ast.Assign([ast.Subscript(target, ast.Name(name))], amount) if name == index:
            return Action.FILL, target, amount
        case ast.Assign([target], ast.Call(callee, [old, amount], [])) if _same(old, target):
            is_numpys = last_word(callee) == "append" and root_of(callee) in ("np", "numpy")
            return (Action.APPEND, target, amount) if is_numpys else None
        case ast.Assign([target], ast.BinOp() as total) if has_no_call(target):
            rest = _without(total, target)
            return None if rest is None else (Action.ADD, target, rest)
        case ast.Expr(ast.Call(ast.Attribute(target, "append" | "extend" as name), [amount], [])):
            return Action[name.upper()], target, amount
        case ast.Expr(ast.Call(ast.Attribute(owner, "update"), [ast.List([key])], [])):
            if isinstance(key, ast.Starred):
                return None
            return Action.ADD, ast.Subscript(owner, key, ast.Store()), ast.Constant(1)
        case ast.Expr(ast.Call(ast.Attribute(owner, "setdefault"), [key, ast.Constant(0)], [])):
            return Action.PREPARE, ast.Subscript(owner, key, ast.Store()), ast.Constant(0)
        case ast.If(ast.Compare(key, [ast.In() | ast.NotIn() as test], [owner]), yes, no):
            present, absent = (yes, no) if isinstance(test, ast.In) else (no, yes)
            return _counting(key, owner, present, absent)
        case ast.Try([step], [ast.ExceptHandler(kind, None, absent)], [], []):
            if kind is not None and last_word(kind) not in _MISSING_KEY:
                return None
            match _read(step, None):
                case Action.ADD, ast.Subscript(owner, key), _:
                    return _counting(key, owner, [step], absent)
    return None


def _counting(
    key: ast.expr, owner: ast.expr, present: list[ast.stmt], absent: list[ast.stmt]
) -> tuple[Action, ast.expr, ast.expr] | None:
    """A count whose first time is a case of its own."""
    match owner:
        case ast.Call(ast.Attribute(inner, "keys"), [], []):
            owner = inner
    target = ast.Subscript(owner, key, ast.Store())
    match absent:
        case [ast.Assign([first], start)] if _same(first, target) and has_no_call(target):
            if not present:
                return (Action.PREPARE, target, start) if _same(start, ast.Constant(0)) else None
            match [_read(statement, None) for statement in present]:
                case [(Action.ADD, later, amount)] if _same(later, target) and _same(amount, start):
                    return Action.ADD, target, amount
    return None


def _without(total: ast.expr, target: ast.expr) -> ast.expr | None:
    """What a sum adds to the target, which is one of its terms."""
    if not isinstance(total, ast.BinOp) or not isinstance(total.op, ast.Add | ast.Sub):
        return None
    if _is_old_value(total.left, target):
        return total.right if isinstance(total.op, ast.Add) else _negated(total.right)
    if _is_old_value(total.right, target) and isinstance(total.op, ast.Add):
        return None if isinstance(total.left, ast.List) else total.left
    rest = _without(total.left, target)
    return rest and ast.copy_location(ast.BinOp(rest, total.op, total.right), total)


def _is_old_value(node: ast.expr, target: ast.expr) -> bool:
    match node:
        case ast.Call(ast.Attribute(owner, "get" | "setdefault"), [key, ast.Constant(0)], []):
            node = ast.Subscript(owner, key, ast.Load())
    return _same(node, target)


def has_no_call(node: ast.expr) -> bool:
    """It is evaluated twice, and must be the same both times."""
    calls = (x.func for x in ast.walk(node) if isinstance(x, ast.Call))
    return all(names_read(x) <= {"str", "int", "len", "sum", "tuple", "max", "min"} for x in calls)


def _negated(amount: ast.expr) -> ast.expr:
    return ast.copy_location(ast.UnaryOp(ast.USub(), amount), amount)


def _same(one: ast.expr, other: ast.expr) -> bool:
    return ast.unparse(one) == ast.unparse(other)
