"""What a tally's container does to a key or a value, which the trial must do too.

A trial keeps a turn's outcome in a variable of its own. So it looks each key up, and converts each
value, as the container would. Where that depends on the total so far, the loop is refused.
"""

import ast
import re
from collections import Counter, OrderedDict, defaultdict
from collections.abc import Iterator, Sequence
from decimal import Decimal
from fractions import Fraction
from types import FunctionType
from typing import Any

import numpy as np

from exactprob.programs.lifting.belongings import Belongings
from exactprob.programs.lifting.expression_paths import Values, block, last_word, value_at, walk_all
from exactprob.programs.lifting.storing.small_counts import SmallCounts
from exactprob.programs.lifting.tally_forms import TallyForm
from exactprob.programs.lifting.tally_search import FoundTally, start_value
from exactprob.programs.lifting.tally_updates import (
    Action,
    TallyUpdate,
    has_no_call,
    read_update,
)
from exactprob.source.syntax_trees import assign, load, names_bound, names_read, store

KEYS_ENDING, TYPE_ENDING = "_keys_", "_type_"
"""They end the names under which a trial has the keys of a tally, and the type of its items."""
_CONTAINERS = (list, dict, Counter, defaultdict, OrderedDict, np.ndarray)
_NUMBERS = (int, float, complex, bool, Fraction, Decimal)
_WIDE = (np.dtype(np.int64), np.dtype(np.float64))
_NARROW = re.compile(r"(u?int|float)(8|16|32)|u?(byte|short|intc)|half|single|[iuf][124]")
_MAKERS = {"collections", "defaultdict", "Counter", "dict", "int", "float", "np", "numpy", "zeros"}
_OF_LOOKUPS = {"KeyError", "IndexError", "LookupError", "ZeroDivisionError"}
_LONGEST_LISTED = 1000


class UnfollowedStoreError(Exception):
    """The message ends a sentence that begins with the loop."""


class TallyStore:
    """One tally's container. `own` is the trial's variable for it, and `turns` is 0 if unknown."""

    def __init__(
        self,
        found: FoundTally,
        own: str,
        values: Values,
        body: list[ast.stmt],
        reach: Belongings,
        turns: int,
    ) -> None:
        code: list[ast.AST] = [block(body), *reach.trees.values()]
        self._body, self._counts = body, SmallCounts(values, reach.trees)
        self._sees_narrow_types = _has_narrow_types(reach, values)
        self._found, self._own, self._code, self._turns = found, own, code, turns
        self._tally, self._value = found.tally, start_value(found.tally.path, values)
        self._updates = [x for x in found.updates if x.action is not Action.PREPARE]
        self._prepared = {x for node in code for x in _prepared(getattr(node, "body", []), set())}
        self.constants: dict[str, Any] = {}
        """What the statements read, by name."""
        self._levels: list[Any] = []
        """For each key of an update that the trial looks up: a container like the tally's."""
        node, self._holder = ast.parse(self._tally.path, mode="eval").body, self._value
        self._require_plain_path(node, values)
        if isinstance(node, ast.Subscript) and self._tally.form is TallyForm.AMOUNT:
            self._holder = value_at(node.value, values)
            if isinstance(self._holder, dict) and value_at(node.slice, values) not in self._holder:
                self._levels = [self._holder]
        elif self._tally.form in (TallyForm.KEY, TallyForm.AMOUNTS):
            self._levels = list(self._rows())
            self._holder = self._levels[-1]
        self._require_known_updates()
        if self._tally.form in (TallyForm.AMOUNT, TallyForm.AMOUNTS, TallyForm.KEY):
            self._require_room()

    def _refusal(self, reason: str) -> UnfollowedStoreError:
        return UnfollowedStoreError(f"adds to {self._tally.path}, {reason}")

    def _require_plain(self, value: object) -> None:
        if type(value) not in (*_CONTAINERS, *_NUMBERS, str) and not isinstance(value, np.number):
            raise self._refusal(
                f"and a trial cannot follow what a {type(value).__name__} does with that. Use a "
                "plain number, list, dict or array"
            )
        if not _only_makes(getattr(value, "default_factory", None)):
            raise self._refusal("which runs code of the program's own for a key that it lacks")

    def _require_plain_path(self, node: ast.expr, values: Values) -> None:
        self._require_plain(self._value)
        while isinstance(node, ast.Subscript | ast.Attribute):
            owner = value_at(node.value, values)
            if isinstance(node, ast.Attribute):
                for name in ("__setattr__", "__getattribute__"):
                    is_own = type(getattr(type(owner), name)) is FunctionType
                    if is_own and (name != "__setattr__" or self._tally.form is TallyForm.AMOUNT):
                        raise self._refusal(f"through {type(owner).__name__}.{name}")
                return
            if isinstance(owner, list | dict | np.ndarray):
                self._require_plain(owner)
            node = node.value

    def _rows(self) -> Iterator[Any]:
        """One container of each depth, which stands for all of that depth."""
        rows: list[Any] = [self._value]
        for _ in range(self._tally.depth):
            for row in rows:
                self._require_plain(row)
            if not rows or any(_layout(x) != _layout(rows[0]) for x in rows):
                raise self._refusal("whose rows differ in their keys. Count in a Counter of pairs")
            if len(set(map(id, rows))) < len(rows):
                raise self._refusal("which has one row in several places")
            yield rows[0]
            made = [x.default_factory() for x in rows[:1] if getattr(x, "default_factory", None)]
            rows = made + [y for x in rows for y in (x.values() if isinstance(x, dict) else x)]

    def _require_known_updates(self) -> None:
        """`in`, `+` and `append` mean other things to other containers."""
        makers = [x for x in self._found.updates if x.makes_key]
        if makers and not isinstance(self._holder, dict):
            raise self._refusal("and asks it for a key, though it is no dict")
        if self._tally.form is TallyForm.ITEM and isinstance(self._value, np.ndarray):
            sources = (getattr(x.statement, "value", None) for x in self._updates)
            if not all(isinstance(x, ast.Call) for x in sources) or self._value.dtype not in _WIDE:
                raise self._refusal("an array that may convert what it gets. Use a list")
        for update in self._updates:
            is_call = isinstance(update.statement, ast.Expr) and update.action is Action.ADD
            if is_call and type(self._holder) is not Counter:
                raise self._refusal("by update, which counts only in a Counter. Use a Counter")
        if any(map(self._adds_a_counter, self._updates)) and not self._stays_positive():
            raise self._refusal(
                "by an operator that drops each count that is not positive, whatever earlier turns "
                "added. Use update, in the loop itself"
            )
        if makers and not _is_open(self._holder):
            strict = [x for x in self._updates if not self._finds_key(x)]
            if any(self._may_be_caught(x, set()) for x in strict):
                raise self._refusal("and what it does for a missing key depends on earlier turns")

    def _adds_a_counter(self, update: TallyUpdate) -> bool:
        return type(self._value) is Counter and ast.unparse(update.target) == self._tally.path

    def _stays_positive(self) -> bool:
        """The trial itself looks at the counts of each Counter that is added."""
        assert isinstance(self._value, Counter)
        return (
            not self._found.is_held
            and all(x >= 0 for x in self._value.values())
            and all(
                not isinstance(x.amount, ast.UnaryOp | ast.BinOp)
                if self._adds_a_counter(x)
                else (_whole_literal(x.amount) or 0) > 0
                for x in self._updates
            )
        )

    def _counted(self, update: TallyUpdate) -> list[ast.stmt]:
        message = f"{self._tally.path} drops a count that falls below 0. Use update in place of +"
        if self._may_be_caught(update, _OF_LOOKUPS):
            raise self._refusal("by +, where the program may catch any error. Use update")
        loop = parsed(
            "for key_, amount_ in counts_.items():\n"
            f"    if not amount_ >= 0: raise ValueError({message!r})\n"
            f"    {self._own}[key_] = {self._own}.get(key_, 0) + amount_"
        )
        return [assign("counts_", update.amount), loop]

    def _require_room(self) -> None:
        """A total that wraps round, or stops growing, depends on the earlier turns."""
        dtype = getattr(self._holder, "dtype", None)
        if dtype is None:
            return
        amounts = [_whole_literal(x.amount) for x in self._updates]
        if dtype not in _WIDE:
            whole = [x for x in amounts if x is not None]
            is_once = self._tally.form is TallyForm.KEY or self._tally.bounds is not None
            low, high = _exact_range(dtype)
            starts = np.asarray(self._value)
            if not (
                is_once
                and self._turns
                and len(whole) == len(amounts)
                and low <= float(starts.min()) + self._turns * min(0, *whole)
                and float(starts.max()) + self._turns * max(0, *whole) <= high
            ):
                raise self._refusal(f"whose {dtype} may not hold the total. Use int64 or float64")
        elif self._truncates and None in amounts and self._found.is_held:
            raise self._refusal("an array that drops any fraction, in a helper. Give it floats")

    @property
    def _truncates(self) -> bool:
        return isinstance(self._holder, np.ndarray) and self._holder.dtype.kind in "iu"

    @property
    def may_gain_keys(self) -> bool:
        return _is_open(self._holder) or any(x.makes_key for x in self._found.updates)

    def _finds_key(self, update: TallyUpdate) -> bool:
        return update.makes_key or update.statement in self._prepared

    def _may_be_caught(self, update: TallyUpdate, harmless: set[str]) -> bool:
        """Whether the program may catch an error there, other than by a name in `harmless`."""
        for node in walk_all(self._code):
            if isinstance(node, ast.Try | ast.With) and not read_update(node):
                kinds = [x.type for x in node.handlers] if isinstance(node, ast.Try) else [None]
                names = {
                    x and last_word(x) for kind in kinds for x in getattr(kind, "elts", [kind])
                }
                is_within = self._found.is_held or update.statement in walk_all(node.body)
                if is_within and not names <= harmless:
                    return True
        return False

    def _guard(self, update: TallyUpdate, test: str, message: str) -> ast.stmt:
        if self._may_be_caught(update, _OF_LOOKUPS):
            raise self._refusal("with NumPy, where the program may catch any error")
        return parsed(f"if {test}: raise ValueError({message!r})")

    def statements(self, update: TallyUpdate, keys: Sequence[ast.expr]) -> list[ast.stmt]:
        """The same update, of the trial's own variable. `keys` are those that lead to a count."""
        own, form = self._own, self._tally.form
        if update.action is Action.PREPARE:
            return [ast.Expr(update.keys[-1])]
        if form is TallyForm.KEY:
            names = [f"key_{i}_" for i in range(len(keys))]
            steps = [x for i, key in enumerate(keys) for x in self._key(update, i, key, names[i])]
            steps.append(parsed(f"{own} = {', '.join(names)}"))
            return [*steps, *(self._not_none() if isinstance(self._value, dict) else [])]
        if form is TallyForm.ENTRY and self._keeps(update.amount):
            return [assign(own, update.amount)]
        if form is TallyForm.ENTRY and self._converts:
            shape, dtype = (1, *self._value.shape[1:]), self._value.dtype  # type: ignore[attr-defined]
            self.constants[cell := f"{own}{TYPE_ENDING}"] = (
                dtype.str if dtype.names is None else dtype
            )
            return [
                assign("amount_", update.amount),
                parsed(f"cell_ = zeros_({shape if shape[1:] else 1}, {cell})"),
                parsed("cell_[0] = amount_"),
                parsed(f"{own} = cell_.tolist()[0]"),
            ]
        if form is TallyForm.ENTRY and getattr(self._value, "dtype", None) == np.float64:
            return [assign("amount_", update.amount), parsed(f"{own} = float(amount_)")]
        if isinstance(self._value, str):
            return [assign(own, ast.BinOp(ast.Constant(""), ast.Add(), update.amount))]
        if self._adds_a_counter(update):
            return self._counted(update)
        if form in (TallyForm.ITEM, TallyForm.ENTRY):
            return [assign(own, update.amount), *self._not_none()]
        if form is TallyForm.ITEMS and update.action is Action.APPEND:
            return [ast.AugAssign(store(own), ast.Add(), ast.List([update.amount], ast.Load()))]
        if form is TallyForm.ITEMS or ast.unparse(update.target) == self._tally.path:
            is_missing = form is TallyForm.AMOUNT and self._levels
            steps = self._key(update, 0, update.keys[-1], "key_") if is_missing else []
            checks, amount = self._amount(update) if form is TallyForm.AMOUNT else ([], None)
            steps += [*checks, ast.AugAssign(store(own), ast.Add(), amount or update.amount)]
            return [*steps, *(self._still_wide(update) if form is TallyForm.AMOUNT else [])]
        is_dict = isinstance(self._value, dict)
        steps = self._key(update, 0, keys[-1], "key_") if is_dict else [assign("key_", keys[-1])]
        checks, amount = self._amount(update)
        old = parsed_expression(f"{own}.get(key_, 0)" if is_dict else f"{own}[key_]")
        target = ast.Subscript(load(own), load("key_"), ast.Store())
        first = [ast.Expr(old)] if checks else []
        return [*steps, *first, *checks, ast.Assign([target], ast.BinOp(old, ast.Add(), amount))]

    def _still_wide(self, update: TallyUpdate) -> list[ast.stmt]:
        """A Python number takes the type of a NumPy number that is added to it."""
        is_typed = hasattr(self._holder, "dtype") or _whole_literal(update.amount) is not None
        if is_typed or not self._sees_narrow_types:
            return []
        message = (
            f"{self._tally.path} becomes a NumPy number of under 64 bits, which may not hold the "
            "total. Convert what is added with int() or float()"
        )
        return [self._guard(update, f"getattr({self._own}, 'itemsize', 8) < 8", message)]

    def _not_none(self) -> list[ast.stmt]:
        """None is the outcome of a turn that gives the tally nothing."""
        message = f"{self._tally.path} gets None, which stands for no item. Give it another value"
        check = parsed(f"if {self._own} is None: raise ValueError({message!r})")
        return [check] if self._tally.may_skip else []

    def _keeps(self, item: ast.expr) -> bool:
        value = self._value
        is_wide = isinstance(value, np.ndarray) and value.ndim == 1 and value.dtype in _WIDE
        return is_wide and self._counts.is_one(item, self._body)

    @property
    def _converts(self) -> bool:
        value = self._value
        return isinstance(value, np.ndarray) and (
            value.ndim > 1 or value.dtype not in (float, object)
        )

    def _key(self, update: TallyUpdate, level: int, key: ast.expr, name: str) -> list[ast.stmt]:
        """Sets `name` to the key, or to its place from the start. It raises as the tally would."""
        row, table = self._levels[level], f"{self._own}_{level}{KEYS_ENDING}"
        is_last = level == len(self._levels) - 1
        if _is_open(row) or (isinstance(row, dict) and is_last and self._finds_key(update)):
            return [assign(name, key)]
        found = assign(name, ast.Subscript(load(table), key, ast.Load()))
        if isinstance(row, dict):
            self.constants[table] = {x: x for x in row}
        elif isinstance(row, list):
            places = range(len(row))
            self.constants[table] = places if len(row) > _LONGEST_LISTED else list(places)
        else:
            self.constants[table] = np.arange(len(row))
            message = f"{self._tally.path} is indexed by an array or a mask, not by one number"
            guard = self._guard(update, f"{name}.ndim", message)
            return [found, guard, parsed(f"{name} = int({name})")]
        return [found]

    def _amount(self, update: TallyUpdate) -> tuple[list[ast.stmt], ast.expr]:
        if not self._truncates or _whole_literal(update.amount) is not None:
            return [], update.amount
        most = _exact_range(self._holder.dtype)[1] // max(self._turns, 1)  # type: ignore[attr-defined]
        message = (
            f"{self._tally.path} holds int64, and what it makes of a fraction or of so large an "
            "amount depends on its total. Give it floats"
        )
        guard = self._guard(update, f"amount_ % 1 or abs(amount_) > {most}", message)
        return [assign("amount_", update.amount), guard], load("amount_")


def _has_narrow_types(reach: Belongings, values: Values) -> bool:
    held = [*map(values.get, reach.words), *(x.slot[0]() for x in reach.holders)]
    held += [x for _, x in reach.of_type(np.ndarray)]
    types = [x.dtype for x in held if isinstance(x, np.ndarray | np.number)]
    return any(_NARROW.fullmatch(x) for x in [*reach.words, *map(str, types)])


def _is_open(row: object) -> bool:
    """Whether it has a value for every key."""
    return type(row) is Counter or getattr(row, "default_factory", None) is not None


def _layout(row: Any) -> object:
    if _is_open(row):
        return None
    return set(row) if isinstance(row, dict) else (type(row), getattr(row, "dtype", 0), len(row))


def _only_makes(factory: object) -> bool:
    """Whether a `defaultdict` gets from it a number or an empty row, and nothing else happens."""
    if type(factory) is not FunctionType:
        return factory in (None, *_CONTAINERS, *_NUMBERS)
    names = [x for x in factory.__code__.co_names if x not in _MAKERS]
    given = [
        *map(factory.__globals__.get, names),
        *(x.cell_contents for x in factory.__closure__ or ()),
    ]
    return factory.__name__ == "<lambda>" and all(type(x) in _NUMBERS for x in given)


def _exact_range(dtype: Any) -> tuple[int, int]:
    if dtype.kind in "iu":
        return int(np.iinfo(dtype).min), int(np.iinfo(dtype).max)
    most = 2 ** int(np.finfo(dtype).nmant + 1) if dtype.kind in "fc" else 0
    return -most, most


def _whole_literal(amount: ast.expr) -> int | None:
    try:
        return int(ast.unparse(amount))
    except ValueError:
        return None


def _prepared(body: Sequence[ast.AST], ready: set[str]) -> Iterator[ast.AST]:
    """The updates whose key the same turn has put there."""
    for node in body:
        bound = names_bound(node)
        ready = {x for x in ready if bound.isdisjoint(_names_in(x))}
        if isinstance(node, ast.stmt) and (update := read_update(node)):
            yield from [node] if ast.unparse(update.target) in ready else []
            if update.makes_key and has_no_call(update.target):
                ready = ready | {ast.unparse(update.target)}
        else:
            for part in ("body", "orelse", "handlers", "finalbody", "cases"):
                yield from _prepared(getattr(node, part, []), ready)


def _names_in(text: str) -> set[str]:
    return set(names_read(ast.parse(text)))


def parsed(text: str) -> ast.stmt:
    """It has no position, and so gets the loop's."""
    statement = ast.parse(text).body[0]
    for node in ast.walk(statement):
        for name in node._attributes:
            delattr(node, name)
    return statement


def parsed_expression(text: str) -> ast.expr:
    statement = parsed(text)
    assert isinstance(statement, ast.Expr)
    return statement.value
