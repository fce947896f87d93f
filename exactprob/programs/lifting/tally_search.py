"""Finds a loop's tallies: what its turns, and the functions that they call, only ever add to."""

import ast
import dataclasses
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from itertools import combinations
from numbers import Number
from types import FunctionType
from typing import Any, NamedTuple, cast

import numpy as np

from exactprob.programs.lifting.belongings import Belongings, Holder
from exactprob.programs.lifting.carried_names import free_reads
from exactprob.programs.lifting.expression_paths import (
    Values,
    block,
    last_word,
    root_of,
    value_at,
    walk_all,
)
from exactprob.programs.lifting.loop_shapes import jumps_in
from exactprob.programs.lifting.tally_forms import LoopTally, TallyForm
from exactprob.programs.lifting.tally_updates import Action, TallyUpdate, split_updates, word_of
from exactprob.source.bytecode import own_variables
from exactprob.source.reflection import MISSING
from exactprob.source.syntax_trees import names_bound

_MANY = 2
_BY_NAME = ("getattr", "setattr", "attrgetter", "asdict", "astuple")


class FoundTally(NamedTuple):
    """A tally, with the statements that add to it."""

    tally: LoopTally
    word: str
    updates: list[TallyUpdate]
    is_held: bool
    """Whether a function that the turn calls adds to it, so that it must stay where it is."""


class TallySearch:
    """A word is a tally's only if no code in reach mentions it for anything but an update."""

    def __init__(
        self, body: list[ast.stmt], index: str | None, values: Values, reach: Belongings
    ) -> None:
        self._body, self._values, self._reach = body, values, reach
        self._bound = names_bound(block(body))
        self._updates: dict[str, list[TallyUpdate]] = defaultdict(list)
        self._in_helpers: set[str] = set()
        self.mentioned: set[str] = set()
        self._reads_any_attribute = False
        self._passed: set[ast.AST] = set()
        for name, updates in self._passed_tallies():
            self._passed.add(name)
            self._updates[name.id] += updates
            self._in_helpers.add(name.id)
        self._scan(block(body), index, set())
        for function, tree in reach.trees.items():
            self._in_helpers |= self._scan(tree, None, own_variables(function.__code__))

    def _passed_tallies(self) -> Iterator[tuple[ast.Name, list[TallyUpdate]]]:
        """Each list or dict that is given to a function which only adds to it, at its one call."""
        words = Counter(map(word_of, walk_all([*self._body, *self._reach.trees.values()])))
        for call in walk_all(self._body):
            if not isinstance(call, ast.Call) or words[word_of(call.func)] != 1:
                continue
            function = value_at(call.func, self._values)
            if type(function) is not FunctionType or function not in self._reach.trees:
                continue
            tree = self._reach.trees[function]
            parts = list(split_updates(tree))
            for given, parameter in zip(call.args, tree.args.args, strict=False):
                if isinstance(given, ast.Starred) or tree.args.posonlyargs:
                    break
                updates = [
                    x for x in parts if isinstance(x, TallyUpdate) and x.word == parameter.arg
                ]
                is_read = any(isinstance(x, ast.Name) and x.id == parameter.arg for x in parts)
                is_rebound = parameter.arg in names_bound(tree)
                if isinstance(given, ast.Name) and updates and not is_read and not is_rebound:
                    yield given, updates

    @property
    def also_read(self) -> set[str]:
        """The variables that would be tallies, if nothing read them."""
        words = self._updates.keys() & self.mentioned
        return {x for x in words if x in self._values and x not in self._set_afresh()}

    @property
    def grouped(self) -> list[TallyUpdate]:
        """Each append to a list that a key chooses, in something that nothing else names."""
        updates = (
            x for word, xs in self._updates.items() if word not in self.mentioned for x in xs
        )
        appends = (x for x in updates if x.action is Action.APPEND)
        return [x for x in appends if self._steady_keys(x) < len(x.keys)]

    def _set_afresh(self) -> set[str]:
        parts = split_updates(block(self._body))
        return {x.id for x in parts if isinstance(x, ast.Name) and isinstance(x.ctx, ast.Store)}

    def _scan(self, code: ast.AST, index: str | None, own: set[str]) -> set[str]:
        updated = set()
        loops = (x for x in ast.walk(code) if isinstance(x, ast.comprehension))
        private = {name for loop in loops for name in names_bound(loop.target)}
        own = own | (private - free_reads(code) - names_bound(code))
        for part in split_updates(code, index):
            if isinstance(part, TallyUpdate):
                if part.word not in own:
                    self._updates[part.word].append(part)
                    updated.add(part.word)
            elif (word := word_of(part)) and word not in own and part not in self._passed:
                self.mentioned.add(word)
            elif isinstance(part, ast.Call) and last_word(part.func) in _BY_NAME:
                names = part.args if last_word(part.func) == "attrgetter" else part.args[1:2]
                texts = [str(x.value) for x in names if isinstance(x, ast.Constant)]
                self.mentioned |= {f".{x}" for text in texts for x in text.split(".")}
                self._reads_any_attribute |= not texts or len(texts) < len(names)
        return updated

    def tallies(self) -> Iterator[FoundTally]:
        for word, updates in self._updates.items():
            if word not in self.mentioned and not self._may_be_read_unnamed(word):
                found = list(self._tallies_of(word, updates))
                if None not in found:
                    yield from filter(None, found)

    def _may_be_read_unnamed(self, word: str) -> bool:
        """Dataclasses are compared by all their fields, unless a name tells them apart first."""
        if not word.startswith("."):
            return False
        owners: list[Any] = [x.owner for x in self._reach.holders if x.word == word]
        for one, other in combinations(filter(dataclasses.is_dataclass, owners), 2):
            options: Any = vars(type(one)).get("__dataclass_params__")
            if type(one) is type(other) and options and options.eq:
                fields = [x.name for x in dataclasses.fields(one) if x.compare]
                texts = [x for x in fields if isinstance(getattr(one, x, None), str)]
                texts = [x for x in texts if x == fields[0] or not options.order]
                if word[1:] in fields and all(getattr(one, x) == getattr(other, x) for x in texts):
                    return True
        return self._reads_any_attribute

    def _tallies_of(self, word: str, updates: list[TallyUpdate]) -> Iterator[FoundTally | None]:
        if word in self._in_helpers or not all(map(self._has_steady_owner, updates)):
            holders = [x for x in self._reach.holders if x.word == word]
            paths = {x.label: x.slot[0]() for x in holders}
            for default in (x for x in holders if self._is_a_default(x, updates)):
                value, kind = paths.pop(default.label), cast(type, default.owner)
                for label, instance in self._reach.of_type(kind):
                    paths.setdefault(label + word, getattr(instance, word[1:], value))
            for path, value in (
                paths.items() if word[0] == "." else [(word, self._values.get(word))]
            ):
                is_one = all(x.slot[0]() is value for x in holders if x.label == path)
                is_there = is_one and value_named(path, self._values) is value
                yield self._found(path, word, updates, is_held=True) if is_there else None
            return
        groups: dict[str, list[TallyUpdate]] = defaultdict(list)
        depth = min(map(self._steady_keys, updates))
        for update in updates:
            target = update.target
            for _ in update.keys[depth:]:
                assert isinstance(target, ast.Subscript)
                target = target.value
            groups[ast.unparse(target)].append(update)
        if len({self._identity(path) for path in groups}) < len(groups):
            yield None
        for path, group in groups.items():
            yield self._found(path, word, group, is_held=False, depth=depth)

    def _is_a_default(self, holder: Holder, updates: list[TallyUpdate]) -> bool:
        """With a number in the class's body, `self.wins += 1` still counts in the instance."""
        if not (isinstance(holder.owner, type) and isinstance(holder.slot[0](), Number)):
            return False
        classes = {"cls", "type", "__class__", *(x.__name__ for _, x in self._reach.of_type(type))}
        named = {last_word(x) for update in updates for x in ast.walk(update.base)}
        return named.isdisjoint({*classes, holder.owner.__name__})

    def _identity(self, path: str) -> object:
        """Two paths may lead to one place."""
        node = ast.parse(path, mode="eval").body
        if isinstance(value := value_at(node, self._values), list | dict | np.ndarray):
            return id(value)
        key = value_at(node.slice, self._values) if isinstance(node, ast.Subscript) else None
        owner = value_at(getattr(node, "value", node), self._values)
        if isinstance(node, ast.Subscript) and _fixed_in_line(node.slice):
            return path  # `Turn` tells whether views overlap.
        if isinstance(owner, list | np.ndarray) and isinstance(key, int | np.integer) and key < 0:
            key = key + len(owner)
        return id(owner), word_of(node), key

    def _has_steady_owner(self, update: TallyUpdate) -> bool:
        base = update.base
        return isinstance(base, ast.Name) or not free_reads(base) & self._bound

    def _steady_keys(self, update: TallyUpdate) -> int:
        """How many of its keys are the same in every turn, as in `score["home"]`."""
        steady = 0
        for key in update.keys:
            parts = _fixed_in_line(key) or [key]
            if update.action is Action.PREPARE or not all(map(self._is_steady, parts)):
                break
            steady += 1
        return steady

    def _is_steady(self, key: ast.expr) -> bool:
        is_name = isinstance(key, ast.Name) and key.id not in self._bound | self._set_by_helpers()
        return is_name or isinstance(key, ast.Constant)

    def _set_by_helpers(self) -> set[str]:
        nodes = walk_all(self._reach.trees.values())
        return {name for x in nodes if isinstance(x, ast.Global | ast.Nonlocal) for name in x.names}

    def _found(
        self, path: str, word: str, updates: list[TallyUpdate], is_held: bool, depth: int = 0
    ) -> FoundTally | None:
        value = start_value(path, self._values)
        real = [x for x in updates if x.action is not Action.PREPARE]
        actions, keys = {x.action for x in real}, {len(x.keys) - depth for x in real}
        least, most = _Counting(real, self._reach).of(self._body)
        is_once = most < _MANY
        form, levels = None, 1
        if keys == {0} and actions == {Action.ADD} and isinstance(value, Number):
            form = TallyForm.AMOUNT
        elif keys == {0} and actions == {Action.ADD} and type(value) is str:
            form = TallyForm.ITEM if is_once and not is_held else None
        elif keys == {0} and actions == {Action.FILL} and isinstance(value, list | np.ndarray):
            form = TallyForm.ENTRY if is_once and (least or _has_one_filler(value)) else None
        elif keys == {0} and actions == {Action.FILL} and isinstance(value, dict):
            form = TallyForm.ENTRY if is_once and least else None
        elif keys == {0} and actions == {Action.APPEND} and is_once:
            form = TallyForm.ITEM if isinstance(value, list | np.ndarray) else None
        elif keys == {0} and Action.FILL not in actions and isinstance(value, list):
            form = TallyForm.ITEMS
        elif keys <= {0, 1} and actions == {Action.ADD} and _holds_numbers(value):
            by_one = all(ast.unparse(x.amount) == "1" for x in real)
            is_key = is_once and by_one and keys == {1} and not is_held
            form = TallyForm.KEY if is_key else TallyForm.AMOUNTS
        elif actions == {Action.ADD} and is_once and not is_held and real == updates:
            paths = {len(key_parts(x.keys[depth:], value)) for x in real}
            by_one = all(ast.unparse(x.amount) == "1" for x in real)
            if by_one and len(paths) == 1 and _holds_numbers(value, levels := min(paths)):
                form = TallyForm.KEY
        if form is None:
            return None
        may_skip = not least and form in (TallyForm.KEY, TallyForm.ITEM)
        bounds = _ends(real) if form is TallyForm.AMOUNT and is_once else None
        return FoundTally(
            LoopTally(path, form, path, may_skip, bounds, depth=levels), word, updates, is_held
        )


def _ends(updates: list[TallyUpdate]) -> tuple[int, int] | None:
    try:
        amounts = [0, *(int(ast.unparse(update.amount)) for update in updates)]
    except ValueError:
        return None
    return (min(amounts), max(amounts)) if any(amounts) else None


def start_value(path: str, values: Values) -> object:
    """A `Counter` or a `defaultdict` has a value for a key that it lacks."""
    node = ast.parse(path, mode="eval").body
    value = value_at(node, values)
    if value is MISSING and isinstance(node, ast.Subscript):
        owner, key = value_at(node.value, values), value_at(node.slice, values)
        if isinstance(owner, np.ndarray) and isinstance(key, int | np.integer):
            return owner[key] if -len(owner) <= key < len(owner) else MISSING
        if isinstance(owner, np.ndarray) and (fixed := _fixed_in_line(node.slice)):
            if all(type(value_at(x, values)) in (int, np.int64) for x in fixed):
                with suppress(IndexError):
                    return eval(path, {}, values)
        elif isinstance(owner, dict) and key is not MISSING:
            return (getattr(owner, "default_factory", None) or int)()
    return value


def _fixed_in_line(key: ast.expr) -> list[ast.expr]:
    """The other parts of a key with one `:`, such as `[:, 0]`."""
    parts = key.elts if isinstance(key, ast.Tuple) else []
    fixed = [x for x in parts if ast.unparse(x) != ":"]
    return fixed if len(fixed) == len(parts) - 1 else []


def value_named(path: str, values: Values) -> object:
    try:
        node = ast.parse(path, mode="eval").body
    except SyntaxError:
        return MISSING
    return value_at(node, values) if root_of(node) else MISSING


def key_parts(keys: list[ast.expr], tally: object) -> list[ast.expr]:
    """In an array, `[a, b]` is `[a][b]`."""
    if not isinstance(tally, np.ndarray):
        return keys
    return [part for key in keys for part in (key.elts if isinstance(key, ast.Tuple) else [key])]


def _holds_numbers(value: object, depth: int = 1) -> bool:
    if isinstance(value, np.ndarray):
        return value.ndim == depth and value.dtype.kind in "iuf"
    if not depth or not isinstance(value, dict | list):
        return not depth and isinstance(value, Number)
    items = value.values() if isinstance(value, dict) else value
    return all(_holds_numbers(x, depth - 1) for x in items)


def _has_one_filler(value: list[object] | np.ndarray) -> bool:
    return all(isinstance(x, int | float | np.number) and x == 0 for x in value)


class _Counting:
    """The least and the most times that a turn may run one of some statements."""

    def __init__(self, updates: list[TallyUpdate], reach: Belongings) -> None:
        self._statements = {update.statement for update in updates}
        trees = reach.trees.items()
        self._helpers = {
            function.__name__: tree
            for function, tree in trees
            if not self._statements.isdisjoint(ast.walk(tree))
        }
        calls = walk_all(tree for _, tree in trees)
        self._is_indirect = any((word_of(x) or "").lstrip(".") in self._helpers for x in calls)

    def of(self, body: list[ast.stmt]) -> tuple[int, int]:
        if self._is_indirect:
            return 0, _MANY
        least, most, may_have_left = 0, 0, False
        for statement in body:
            low, high = self._of_statement(statement)
            least, most = least + (0 if may_have_left else low), most + high
            may_have_left |= any(jumps_in(statement))
        return least, most

    def _of_statement(self, node: ast.stmt) -> tuple[int, int]:
        if node in self._statements:
            return 1, 1 + self._uses(node)
        match node:
            case ast.If(test, yes, no) if not self._uses(test):
                (a, b), (c, d) = self.of(yes), self.of(no)
                return min(a, c), max(b, d)
            case ast.Expr(ast.Call(callee)) if self._uses(node) == self._uses(callee) == 1:
                name = (word_of(callee) or "").lstrip(".")
                return self.of(self._helpers[name].body) if name in self._helpers else (0, _MANY)
        is_used = self._uses(node) or not self._statements.isdisjoint(ast.walk(node))
        return 0, _MANY if is_used else 0

    def _uses(self, node: ast.AST) -> int:
        return sum((word_of(x) or "").lstrip(".") in self._helpers for x in ast.walk(node))
