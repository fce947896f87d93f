"""Puts a hook on each loop of the user's code, and remembers that code as it was written.

A loop keeps its own body. The hook only decides how many turns it gets, and afterwards may give
new values to its variables.
"""

import ast
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise
from types import CodeType, FunctionType
from typing import Any

from exactprob.programs.lifting.belongings import is_users
from exactprob.programs.lifting.expression_paths import last_word, root_of, walk_all
from exactprob.programs.lifting.loop_shapes import (
    ElseMover,
    Loop,
    LoopShape,
    shape_of,
    with_one_term,
)
from exactprob.programs.lifting.storing.tally_stores import parsed_expression
from exactprob.source.bytecode import compile_function
from exactprob.source.definitions import definition_within, find_definition, is_derived
from exactprob.source.normal_forms import as_def
from exactprob.source.syntax_trees import (
    clone,
    constant,
    load,
    located,
    name_bound_by,
    names_bound,
    parameters,
)

HOOK = "exactprob_hook_"
"""The built-in name under which hooked code finds its `LoopWatch`."""
_TAKE_ALL_AT_ONCE = frozenset(
    {"sum", "fsum", "mean", "fmean", "median", "stdev", "pstdev", "variance", "pvariance", "max"}
    | {"min", "Counter", "list", "tuple", "sorted", "fromiter", "Series", "average", "mode"}
)
_SUMS = "(__import__('builtins').sum, __import__('math').fsum)"


class HookedCode:
    """The loops that have hooks, by number."""

    def __init__(self) -> None:
        self.loops: list[LoopShape] = []
        self.later: list[ast.Module] = []
        """The cells of a notebook that have yet to run."""
        self._written: dict[str, list[ast.AST]] = defaultdict(list)
        self._definitions: dict[tuple[str, CodeType], ast.FunctionDef | None] = {}
        self._hooked: set[FunctionType] = set()
        self._modules = set(sys.modules)

    def compiled(self, tree: ast.Module, file: str) -> CodeType:
        self._written[file].append(tree)
        hooked = _Hooker(self.loops, file, [*self._trees(), *self.later]).visit(clone(tree))
        return compile(located(hooked), file, "exec", dont_inherit=True)

    def _trees(self) -> Iterator[ast.AST]:
        return (tree for trees in self._written.values() for tree in trees)

    def hook_function(self, function: FunctionType) -> None:
        code = function.__code__
        if function in self._hooked or HOOK in code.co_names or not is_users(function):
            return
        self._hooked.add(function)
        if (written := find_definition(function)) is not None:
            self._written[code.co_filename].append(written := ElseMover().visit(clone(written)))
            tree = _mangled(as_def(written), code)
            _Hooker(self.loops, code.co_filename, [tree]).generic_visit(tree)
            new = compile_function(located(tree), code, code.co_freevars)
            if new.co_freevars == code.co_freevars:
                function.__code__ = new
                self._definitions[code.co_filename, new] = _mangled(as_def(written), code)

    def hook_new_modules(self) -> None:
        """Those of the user's that have been imported since the last call."""
        new, self._modules = sys.modules.keys() - self._modules, set(sys.modules)
        for module in (sys.modules[name] for name in sorted(new)):
            if str(getattr(module, "__dict__", {}).get("__file__")).endswith(".py") and is_users(
                module
            ):
                for function in _functions_in(vars(module)):
                    self.hook_function(function)

    def tried_in(self, body: list[ast.stmt]) -> set[str]:
        """The names of the functions whose errors these statements, or their helpers, may catch."""
        written = walk_all(self._trees())
        functions = [x for x in written if isinstance(x, ast.FunctionDef)]

        def reached(nodes: Sequence[ast.AST]) -> list[ast.FunctionDef]:
            found: list[ast.FunctionDef] = []
            while nodes:
                words = set(map(last_word, walk_all(nodes)))
                found += (nodes := [x for x in functions if x.name in words and x not in found])
            return found

        tries = [x for x in walk_all([*body, *reached(body)]) if isinstance(x, ast.Try)]
        return {x.name for x in reached([y for x in tries if x.handlers for y in x.body])}

    def body_of(self, code: CodeType) -> list[ast.stmt] | None:
        """As it was written, if it is the user's."""
        trees = self._written.get(code.co_filename, [])
        if code.co_name == "<module>":
            return next((x.body for x in reversed(trees) if isinstance(x, ast.Module)), None)
        written = next(filter(None, (definition_within(tree, code) for tree in trees)), None)
        return written.body if isinstance(written, ast.FunctionDef) else None

    def definition(self, function: FunctionType) -> ast.FunctionDef | None:
        """As it was written, without hooks."""
        code = function.__code__
        if (key := (code.co_filename, code)) not in self._definitions:
            trees = () if is_derived(code) else self._written[code.co_filename]
            found = (definition_within(tree, code) for tree in trees)
            written = next(filter(None, found), None) or find_definition(function)
            self._definitions[key] = _mangled(as_def(written), code) if written else None
        return self._definitions[key]


def _functions_in(namespace: Any, is_class: bool = False) -> Iterator[FunctionType]:
    for value in list(namespace.values()):
        if isinstance(value, staticmethod | classmethod):
            value = value.__func__
        if type(value) is FunctionType:
            yield value
        elif isinstance(value, type) and not is_class and is_users(value):
            yield from _functions_in(vars(value), is_class=True)


def _mangled(tree: ast.FunctionDef, code: CodeType) -> ast.FunctionDef:
    """Outside its class, `self.__x` must be spelled as Python stores it."""
    for node in ast.walk(tree):
        for part in ("attr", "id", "arg"):
            name = getattr(node, part, None)
            if isinstance(name, str) and name.startswith("__") and not name.endswith("__"):
                outer = code.co_qualname.split(".")
                classes = [x for x, y in pairwise(outer) if "<" not in x + y]
                setattr(node, part, f"_{classes[-1].lstrip('_')}{name}" if classes else name)
    return tree


def _call(method: str, *arguments: ast.expr) -> ast.Call:
    return ast.Call(ast.Attribute(load(HOOK), method, ast.Load()), list(arguments), [])


def _pauses(node: ast.AST) -> bool:
    return any(isinstance(x, ast.Yield | ast.YieldFrom | ast.Await) for x in ast.walk(node))


def _mentions(code: Sequence[ast.AST]) -> Counter[object]:
    nodes = list(walk_all(code))
    declared = [y for x in nodes if isinstance(x, ast.Global | ast.Nonlocal) for y in x.names]
    return Counter([*declared, *(getattr(x, "id", None) or name_bound_by(x) for x in nodes)])


class _Hooker(ast.NodeTransformer):
    """`sight` is all the code that may read the variables of what is hooked."""

    def __init__(self, loops: list[LoopShape], file: str, sight: Sequence[ast.AST]) -> None:
        self._loops, self._file, self._mentions = loops, file, _mentions(sight)
        self._titles: dict[ast.AST, str] = {}

    def _number(self, node: Loop) -> ast.expr:
        self._loops.append(shape_of(clone(node), self._file, self._titles.get(node, "")))
        return constant(len(self._loops) - 1)

    def visit_Lambda(self, node: ast.AST) -> ast.AST:
        return node

    visit_AsyncFunctionDef = visit_Lambda

    def visit_Import(self, node: ast.Import | ast.ImportFrom) -> list[ast.stmt]:
        if getattr(node, "module", None) == "__future__":
            return [node]
        return [node, ast.copy_location(ast.Expr(_call("imported")), node)]

    visit_ImportFrom = visit_Import

    def visit_For(self, node: ast.For | ast.While) -> ast.AST | list[ast.stmt]:
        if _pauses(node):
            return self.generic_visit(node)
        number, names = self._number(node), sorted(names_bound(node))
        self.generic_visit(node)
        if isinstance(node, ast.For):
            node.iter = _call("turns", node.iter)
        else:
            node.test = ast.BoolOp(ast.And(), [_call("goes_on"), node.test])
        after: list[ast.stmt] = [
            ast.If(
                _call("has_value", constant(name)),
                [ast.Assign([ast.Name(name, ast.Store())], _call("value", constant(name)))],
                [],
            )
            for name in names
        ]
        visit = ast.With([ast.withitem(_call("visit", number))], [node])
        return [ast.copy_location(statement, node) for statement in (visit, *after)]

    visit_While = visit_For

    def visit_Assign(self, node: ast.Assign) -> ast.AST:
        if isinstance(node.targets[0], ast.Name):
            parts = [node.value, *(node.value.args[:1] if isinstance(node.value, ast.Call) else [])]
            self._titles |= dict.fromkeys(parts, node.targets[0].id)
        return self.generic_visit(node)

    def visit_Call(self, node: ast.Call) -> ast.AST:
        """In a sum, a turn that gives no item adds 0. Only a run tells what `sum` stands for."""
        match node:
            case ast.Call(callee, [ast.ListComp(_, loops) | ast.GeneratorExp(_, loops) as x], []):
                is_uneven = loops[0].ifs or loops[1:]
                if is_uneven and root_of(callee) and last_word(callee) in ("sum", "fsum"):
                    self._titles[filled := with_one_term(x, callee)] = self._titles.get(x, "")
                    whole = ast.copy_location(ast.Call(clone(callee), [filled], []), node)
                    is_sum = parsed_expression(f"{ast.unparse(callee)} in {_SUMS}")
                    either = ast.IfExp(is_sum, self._hooked_call(whole), self._hooked_call(node))
                    return ast.copy_location(either, node)
        return self._hooked_call(node)

    def _hooked_call(self, node: ast.Call) -> Any:
        """Any other generator expression may be paused while its variables change."""
        first = node.args[0] if node.args and last_word(node.func) in _TAKE_ALL_AT_ONCE else None
        if not isinstance(first, ast.GeneratorExp):
            return self.generic_visit(node)
        node.args[0] = constant(None)
        self.generic_visit(node)
        node.args[0] = self.visit_ListComp(first)
        return node

    def visit_ListComp(self, node: ast.ListComp | ast.GeneratorExp) -> Any:
        """The hook keeps what a `:=` sets to itself, so no other code may name that."""
        named = [x.target.id for x in ast.walk(node) if isinstance(x, ast.NamedExpr)]
        if _pauses(node) or any(self._mentions[x] > _mentions([node])[x] for x in named):
            return node
        number = self._number(node)
        self.generic_visit(node)
        iterable, node.generators[0].iter = node.generators[0].iter, load("turns_")
        made = ast.Lambda(parameters("turns_"), node)
        return ast.copy_location(_call("items", number, made, iterable), node)
