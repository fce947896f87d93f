"""Builds the function that plays one turn of a loop, and returns what it adds to the tallies."""

import ast
import builtins
import decimal
import io
from collections import ChainMap, Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import combinations
from types import CodeType, FrameType, FunctionType, GeneratorType
from typing import Any, NamedTuple

import numpy as np

from exactprob.core.generators import kind_of
from exactprob.programs.lifting.belongings import (
    CONTAINERS,
    GENERATORS,
    Belongings,
    TreeOf,
    own_import,
    parts_of,
)
from exactprob.programs.lifting.carried_names import free_reads, read_before_set, without_records
from exactprob.programs.lifting.expression_paths import Values, block, last_word, value_at, walk_all
from exactprob.programs.lifting.loop_shapes import ITEMS, LoopShape, jumps_in
from exactprob.programs.lifting.plain_turns import (
    COUNTER,
    drop_unread_arguments,
    spell_out_columns,
    spell_out_counts,
    with_resets_first,
)
from exactprob.programs.lifting.quieting import quiet
from exactprob.programs.lifting.row_numbers import NumberedRow, take_out_numbers
from exactprob.programs.lifting.storing.tally_stores import (
    TallyStore,
    UnfollowedStoreError,
    parsed,
    parsed_expression,
)
from exactprob.programs.lifting.tally_forms import LoopTally, TallyForm
from exactprob.programs.lifting.tally_search import (
    FoundTally,
    TallySearch,
    key_parts,
    start_value,
    value_named,
)
from exactprob.programs.lifting.tally_updates import Action, TallyUpdate
from exactprob.source.derived import derived_function
from exactprob.source.draw_table import DRAW_TABLE
from exactprob.source.reflection import MISSING
from exactprob.source.syntax_trees import (
    clone,
    function_def,
    names_bound,
    parameters,
)

_USUAL_CONTEXT = repr(decimal.Context())
_DRAWS = {"rvs", "randbelow"}.union(*DRAW_TABLE.values())
_MAKERS = {"zeros_": np.zeros, COUNTER: Counter}
_SHOWING = {"print", "write", "writerow", "writerows"}
_REFLECTION = {
    "globals",
    "locals",
    "vars",
    "eval",
    "exec",
    ".__dict__",
    "__import__",
    ".import_module",
}


class UnliftableError(Exception):
    """The loop's turns are no trials. The message ends a sentence that begins with the loop."""


class NoDrawError(Exception):
    """Nothing in the loop's reach draws."""


class LoopScope(NamedTuple):
    """Where a loop is, when it is entered."""

    code: CodeType
    namespace: dict[str, Any]
    variables: Mapping[str, Any]
    """Those that are not globals."""

    @classmethod
    def of(cls, frame: FrameType) -> "LoopScope":
        own = {} if frame.f_locals is frame.f_globals else dict(frame.f_locals)
        return cls(frame.f_code, frame.f_globals, own)

    @property
    def values(self) -> Values:
        own = {*self.code.co_varnames, *self.code.co_cellvars}
        unset = {} if self.code.co_name == "<module>" else dict.fromkeys(own, MISSING)
        return ChainMap(dict(self.variables), unset, self.namespace, vars(builtins))


class Turn:
    """One loop's body, made quiet and sorted into tallies, records and carried variables."""

    def __init__(self, shape: LoopShape, scope: LoopScope, tree_of: TreeOf, turns: int) -> None:
        self._shape, self._scope, self._tree_of = shape, scope, tree_of
        self.values = ChainMap[str, object]({ITEMS: [], COUNTER: Counter}, dict(scope.values))
        self._outer = ChainMap(dict.fromkeys(names_bound(block(shape.body)), MISSING), self.values)
        self._body = with_resets_first(quiet(shape.body, self._outer), self.values)
        spell_out_counts(self._body, self._outer)
        self._rows: dict[str, NumberedRow] = {}
        if shape.index is not None and shape.index not in names_bound(block(self._body)):
            drop_unread_arguments(self._body, shape.index, self._outer, tree_of)
            self._rows = {} if shape.step else take_out_numbers(self._body, shape.index)
            written = self._survey()
            if not (written.also_read or any(written.tallies())):  # Else columns are records.
                spell_out_columns(self._body, shape.index, self._outer)
        self.records: set[str] = set()
        """The variables that only keep a record of the turns so far. The trial has none of them."""
        search = self._survey()
        if module := own_import([block(self._body), *self.reach.trees.values()]):
            raise UnliftableError(
                f"imports {module} within a turn, where a trial would not get the program's own "
                "copy. Import it at the top of the file"
            )
        if not (self.reach.words & _DRAWS or self.reach.of_type(*GENERATORS, GeneratorType)):
            raise NoDrawError
        self._require_whole_turns()
        varying = shape.variables | search.also_read | self._carried(search)
        rest = without_records(self._body, varying, self._outer, shape.index)
        if rest is not None and rest[1] and not rest[1] & self._helpers_names():
            whole, self._body = self._body, rest[0]
            if any((pruned := self._survey()).tallies()):
                search, self.records = pruned, rest[1]
            else:
                self._body = whole
                search = self._survey()
        self._found = self._unshared(list(search.tallies()))
        self.carried = self._carried(search) - {x.word for x in self._found}
        self._require_tallies(search)
        self.held = [found.tally.path for found in self._found if found.is_held]
        self._changes: dict[ast.stmt, list[ast.stmt]] = {}
        self._constants: dict[str, Any] = {}
        try:
            most = 0 if shape.goal else turns
            self.tallies = [self._stored(i, found, most) for i, found in enumerate(self._found)]
        except UnfollowedStoreError as error:
            raise UnliftableError(str(error)) from None

    def _stored(self, number: int, found: FoundTally, turns: int) -> LoopTally:
        """Notes the statements that stand for its updates. `turns` is 0 if it is not known."""
        own = _own_name(number, found)
        kept = TallyStore(found, own, self.values, self._body, self.reach, turns)
        value = start_value(found.tally.path, self.values)
        for update in [] if found.is_held else found.updates:
            keys = key_parts(update.keys, value) if found.tally.depth > 1 else update.keys
            self._changes[update.statement] = kept.statements(update, keys[-found.tally.depth :])
        self._constants |= kept.constants
        may_gain_keys = found.tally.form is TallyForm.AMOUNTS and kept.may_gain_keys
        return replace(self._named(found.tally), may_gain_keys=may_gain_keys)

    def unfinished(self) -> set[str]:
        """The variables whose last value may depend on how many turns there were."""
        always = (x for x in self._body if not isinstance(x, ast.If | ast.Try | ast.Match))
        afresh = names_bound(block(list(always)))
        names = (x.id for x in ast.walk(block(self._shape.body)) if isinstance(x, ast.Name))
        logs = {x for x in names if isinstance(self.values.get(x), io.StringIO)}
        return logs | names_bound(block(self._body)) - afresh - {x.word for x in self._found}

    def _survey(self, unread: frozenset[str] = frozenset()) -> TallySearch:
        code = block(self._body)
        own = names_bound(code) - read_before_set(self._body) - _added_to(code)
        values = ChainMap(dict.fromkeys(own | self._shape.variables, MISSING), self.values)
        self.reach = Belongings(code, values, self._tree_of, unread)
        return TallySearch(self._body, self._shape.index, self.values, self.reach)

    def _carried(self, search: TallySearch) -> set[str]:
        return read_before_set(self._body) & search.mentioned

    def _helpers_names(self) -> set[str]:
        return {holder.word for holder in self.reach.holders}

    def _require_whole_turns(self) -> None:
        for jump in (x for statement in self._body for x in jumps_in(statement)):
            if not isinstance(jump, ast.Continue):
                word = type(jump).__name__.lower().replace("from", " from")
                raise UnliftableError(
                    f"may be left by the {word} at line {jump.lineno}, so how many turns it has "
                    "depends on how they went"
                )

    def _unshared(self, found: list[FoundTally]) -> list[FoundTally]:
        """A list that is a tally, or a record, must have no second name that the turn reads."""
        self._survey(frozenset(x.word for x in found))
        paths = [*(x.tally.path for x in found), *self.records]
        for path in paths + [ast.unparse(x.updates[0].base) for x in found if not x.is_held]:
            depth = max((x.tally.depth for x in found if x.tally.path == path), default=1)
            if other := self._other_name(start_value(path, self.values), depth):
                raise UnliftableError(f"adds to {path}, and also reads it as {other}")
        names: dict[int, FoundTally] = {}
        for one in found:
            node = ast.parse(one.tally.path, mode="eval").body
            held = [node, *([node.value] if isinstance(node, ast.Subscript) else [])]
            for value in (value_at(x, self.values) for x in held):
                first = names.setdefault(id(value), one)
                if isinstance(value, CONTAINERS) and first.word != one.word:
                    raise UnliftableError(
                        f"adds to {first.tally.path} and to {one.tally.path}, which are in one "
                        f"{type(value).__name__}"
                    )
        starts = [(x.tally.path, start_value(x.tally.path, self.values)) for x in found]
        arrays = [(path, x) for path, x in starts if isinstance(x, np.ndarray)]
        for (first_path, a), (second_path, b) in combinations(arrays, 2):
            if np.shares_memory(a, b):
                raise UnliftableError(f"adds to {first_path} and to {second_path}, which overlap")
        return found

    def _other_name(self, value: object, depth: int) -> str | None:
        """Under which the turn reaches it, or one of its rows, or a view of it."""
        if isinstance(value, np.ndarray):
            arrays = self.reach.of_type(np.ndarray)
            return next((label for label, x in arrays if np.may_share_memory(x, value)), None)
        if isinstance(value, CONTAINERS) and id(value) in self.reach.objects:
            return self.reach.objects[id(value)][0]
        rows = (self._other_name(x, depth - 1) for _, x in parts_of("", value) if depth > 1)
        return next(filter(None, rows), None)

    def _require_tallies(self, search: TallySearch) -> None:
        own = self._shape.variables & self._reads_outside_fills()
        own |= self._shape.set_by_the_loop & self._helpers_names()
        lists = {
            x.tally.path for x in self._found if x.tally.form is TallyForm.ITEM and not x.is_held
        }
        if own := own or (
            self._shape.variables if self._rows.keys() - lists - self.records else own
        ):
            raise UnliftableError(f"reads its own variable {min(own)}, so its turns differ")
        if hidden := _REFLECTION & (search.mentioned - self._scope.namespace.keys()):
            raise UnliftableError(f"uses {min(hidden)}, which hides what its turns read")
        if read := search.also_read - self.records if not self._found else set():
            raise UnliftableError(
                f"reads {_listed(read)}, which earlier turns have added to, and has no other tally"
            )
        if not self._found and search.grouped:
            target, keys = search.grouped[0].target, search.grouped[0].keys
            raise UnliftableError(
                f"appends to {ast.unparse(target)}, which is another list from turn to turn. "
                f"Append ({', '.join(map(ast.unparse, keys))}, item) to one list, and group those "
                "after the loop"
            )
        if not self._found:
            kept = f" It carries {_listed(self.carried)} from turn to turn" if self.carried else ""
            if not kept and ".update" in search.mentioned and self.reach.of_type(Counter):
                kept = " A Counter's update counts only in the loop itself, outside any try or with"
            if not kept and _SHOWING & set(map(last_word, walk_all(self._shape.body))):
                kept = " What it prints or writes is none, so append that to a list too"
            raise UnliftableError(
                "has no tally: a variable that is only added to, appended to, or counted in"
                + (f".{kept}" if kept else "")
            )
        if streams := self.reach.streams:
            raise UnliftableError(f"takes from {streams[0]}, where the last turn left off")
        cells = [x for x in self.reach.holders if type(x.owner).__name__ == "cell"]
        nodes = walk_all([*self.reach.trees.values()])
        rebound = {name for x in nodes if isinstance(x, ast.Nonlocal) for name in x.names}
        for name in {x.word for x in cells} & (rebound | names_bound(block(self._body))):
            if name in rebound or name in self._scope.code.co_cellvars:
                raise UnliftableError(
                    f"shares {name} with an inner function, which outlives a turn"
                )

    def _reads_outside_fills(self) -> set[str]:
        body = _BodyCopier({x.statement: [ast.Expr(x.amount)] for x in self._fills()})
        return free_reads(block(body.rewritten(self._body)))

    def _fills(self) -> list[TallyUpdate]:
        return [x for found in self._found for x in found.updates if x.action is Action.FILL]

    def _named(self, tally: LoopTally) -> LoopTally:
        name = self._shape.title if tally.path == ITEMS else tally.path.removeprefix("self.")
        return replace(tally, name=name, row=self._rows.get(tally.path))

    def function(
        self, name: str, more_carried: set[str], decks: Sequence[str] = ()
    ) -> FunctionType:
        """The carried variables stay outside it, so that it keeps state as the loop does.

        It starts with each of `decks` in the order that it had at entry.
        """
        starts: list[ast.stmt] = []
        results: list[ast.expr] = []
        values = {x: y for x, y in self._scope.variables.items() if y is not MISSING}
        for i, path in enumerate(decks):
            if isinstance(deck := value_named(path, self.values), list | np.ndarray) and type(
                deck
            ) in (list, np.ndarray):
                values[order := f"order_{i}_"] = deck.copy()
                is_own = self.has_to_itself(path)
                starts.append(
                    parsed(f"{path} = {order}.copy()" if is_own else f"{path}[:] = {order}")
                )
        for i, found in enumerate(self._found):
            own = _own_name(i, found)
            value = start_value(found.tally.path, self.values)
            start, result = _start_and_result(found, own, value)
            is_set = found.tally.form in (TallyForm.KEY, TallyForm.ITEM) and not found.is_held
            starts += [] if is_set and not found.tally.may_skip else [start]
            results.append(result)
        names: list[ast.expr | None] = [ast.Constant(tally.name) for tally in self.tallies]
        outcome = results[0] if len(results) == 1 else ast.Dict(names, results)
        body = _BodyCopier(self._changes, ast.Return(outcome)).rewritten(self._body)
        body = [*starts, *_without_declarations(body), ast.Return(outcome)]
        if context := own_decimal_context():
            values["decimals_"] = partial(decimal.localcontext, context)
            call = ast.Call(ast.Name("decimals_", ast.Load()), [], [])
            body = [ast.With([ast.withitem(call)], body)]
        bound = names_bound(block(body))
        declared = {y for x in walk_all(body) if isinstance(x, ast.Global) for y in x.names}
        shared = bound & (self.carried | more_carried | self._helpers_names() | declared)
        for variable in sorted(shared):
            is_local = variable in values or variable in self._scope.code.co_varnames
            if is_local and variable in self.carried | more_carried:
                values.setdefault(variable, None)
                body.insert(0, ast.Nonlocal([variable]))
            elif not is_local:
                body.insert(0, ast.Global([variable]))
        signature = parameters()
        if generator := self.passed_generator():
            signature = parameters(generator[0])
        tree = ast.copy_location(function_def(name, signature, body), self._shape.node)
        code = compile("", self._scope.code.co_filename, "exec")
        like = FunctionType(code.replace(co_name=name, co_qualname=name), self._scope.namespace)
        function = derived_function(tree, like, values | self._constants | _MAKERS)
        function.__module__ = "__main__"
        if generator:
            function.__annotations__ = {generator[0]: type(generator[1])}
        return function

    def has_to_itself(self, path: str) -> bool:
        """Whether it is a variable, whose object the turn reaches in no other way."""
        deck = value_named(path, self.values)
        return path.isidentifier() and id(deck) not in self._reach_without(path).objects

    def _reach_without(self, name: str) -> Belongings:
        others = ChainMap({name: MISSING}, self.values)
        words = frozenset(x.word for x in self._found)
        return Belongings(block(self._body), others, self._tree_of, words)

    def passed_generator(self) -> tuple[str, Any] | None:
        """The program's one generator, if the trial can take it as its argument."""
        match self.reach.own_generators:
            case [(label, generator)] if type(generator) in GENERATORS:
                rest = self._reach_without(label)
                is_alone = not rest.own_generators and not any(map(_is_global_source, _all(rest)))
                if (
                    is_alone
                    and label.isidentifier()
                    and label not in names_bound(block(self._body))
                ):
                    return label, generator
        return None


def _all(reach: Belongings) -> list[object]:
    return [value for _, value in reach.objects.values()]


def _is_global_source(value: object) -> bool:
    return value is np or kind_of(value) == "legacy" or _name(value) == "random"


def _name(value: object) -> object:
    return getattr(value, "__name__", None) or type(value).__name__.lower()


def _added_to(code: ast.AST) -> set[str]:
    targets = (x.target for x in ast.walk(code) if isinstance(x, ast.AugAssign))
    return {x.id for x in targets if isinstance(x, ast.Name)}


def _listed(names: set[str]) -> str:
    return " and ".join(sorted(names))


def _own_name(number: int, found: FoundTally) -> str:
    return found.word if found.tally.path == found.word else f"tally_{number}_"


def _start_and_result(found: FoundTally, own: str, value: Any) -> tuple[ast.stmt, ast.expr]:
    form, name = found.tally.form, found.tally.path if found.is_held else own
    start, result = "0", name
    if form is TallyForm.ITEMS:
        start, result = "[]", f"(*{name},)"
    elif form is TallyForm.ITEM and found.is_held:
        start, result = "[]", f"{name}[0] if {name} else None"
    elif found.tally.may_skip:
        start = "None"
    elif form is TallyForm.AMOUNTS and isinstance(value, np.ndarray):
        start, result = f"zeros_({len(value)}, {value.dtype.name!r})", f"(*{name}.tolist(),)"
    elif form is TallyForm.AMOUNTS and isinstance(value, list):
        start, result = f"[0] * {len(value)}", f"(*{name},)"
    elif form is TallyForm.AMOUNTS and found.is_held:
        reset = f"for key_ in {name}: {name}[key_] = 0"
        return parsed(reset), parsed_expression(f"{{k_: v_ for k_, v_ in {name}.items() if v_}}")
    elif form is TallyForm.AMOUNTS:
        start = "{}"
    return parsed(f"{name} = {start}"), parsed_expression(result)


def own_decimal_context() -> decimal.Context | None:
    """The one in force, if the program has changed it."""
    (context := decimal.getcontext().copy()).clear_flags()
    return None if repr(context) == _USUAL_CONTEXT else context


def _without_declarations(body: list[ast.stmt]) -> list[ast.stmt]:
    return [x for x in body if not isinstance(x, ast.Global | ast.Nonlocal)]


class _BodyCopier:
    """Copies a body, with other statements for some, and `ending` for the loop's `continue`."""

    def __init__(
        self, changes: Mapping[ast.stmt, list[ast.stmt]], ending: ast.stmt | None = None
    ) -> None:
        self._changes, self._ending = dict(changes), ending

    def rewritten(self, body: list[ast.stmt]) -> list[ast.stmt]:
        if self._ending is not None:
            jumps = (x for statement in body for x in jumps_in(statement))
            self._changes |= {x: [self._ending] for x in jumps if isinstance(x, ast.Continue)}
        return self._copy(body)

    def _copy(self, node: Any) -> Any:
        if isinstance(node, list):
            return [new for old in node for new in self._copies(old)]
        if not isinstance(node, ast.stmt | ast.excepthandler | ast.match_case):
            return clone(node)
        copy = type(node).__new__(type(node))
        vars(copy).update({name: self._copy(value) for name, value in vars(node).items()})
        return copy

    def _copies(self, node: Any) -> list[Any]:
        if isinstance(node, ast.stmt) and node in self._changes:
            return [ast.copy_location(clone(new), node) for new in self._changes[node]]
        return [self._copy(node)]
