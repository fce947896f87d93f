"""Takes out the statements that only show or log something: prints, bars, plots and writes.

It also parts an assignment to several names, so that each update has a statement of its own.
"""

import ast
import io
from collections import ChainMap

from exactprob.programs.lifting.expression_paths import (
    Values,
    effects,
    is_pure,
    package_of,
    root_of,
    value_at,
)
from exactprob.source.reflection import MISSING
from exactprob.source.syntax_trees import clone, names_read

_SHOWING_PACKAGES = {"matplotlib", "seaborn", "tqdm", "logging", "IPython", "progressbar", "_csv"}
_SHOWING = {("builtins", "print"), ("pprint", "pprint"), ("time", "sleep")}
_CSV = ("_csv", "csv")
_WRITING = {"write", "writelines", "writerow", "writerows", "flush"}


def quiet(body: list[ast.stmt], values: Values, is_tried: bool = False) -> list[ast.stmt]:
    """A copy. Whatever such a statement draws is still drawn.

    Where the turn may catch an error, all that it would show is still worked out. `is_tried` says
    that of the whole body.
    """
    holder = ast.Module(clone(body), [])
    _Quieter(values, is_tried).visit(holder)
    return holder.body


def is_idle(body: list[ast.stmt]) -> bool:
    return all(isinstance(statement, ast.Pass) for statement in body)


class _Quieter(ast.NodeTransformer):
    def __init__(self, values: Values, is_tried: bool) -> None:
        self._values, self._is_tried = values, is_tried

    def visit_Try(self, node: ast.Try) -> ast.AST:
        if node.handlers:
            tried, node.body = quiet(node.body, self._values, is_tried=True) or [ast.Pass()], []
            self.generic_visit(node)
            node.body = tried
            return node
        return self.generic_visit(node)

    def generic_visit(self, node: ast.AST) -> ast.AST:
        blocks = [x for x in ("body", "finalbody") if getattr(node, x, None)]
        super().generic_visit(node)
        for name in blocks:
            if getattr(node, name) == []:
                setattr(node, name, [ast.Pass()])
        return node

    def visit_Expr(self, node: ast.Expr) -> list[ast.Expr]:
        if not (isinstance(node.value, ast.Call) and self._only_shows(node.value.func)):
            return [node]
        given = [*node.value.args, *node.value.keywords]
        parts = [part for argument in given for part in effects(argument, self._values)]
        if self._is_tried:
            shown = [x.value if isinstance(x, ast.Starred) else x for x in node.value.args]
            shown += [x.value for x in node.value.keywords]
            parts = [x for x in shown if value_at(x, self._values) is MISSING]
        return [ast.copy_location(ast.Expr(part), node) for part in parts]

    def visit_Assign(self, node: ast.Assign) -> ast.AST | list[ast.AST]:
        match node:
            case ast.Assign([ast.Tuple(targets)], ast.Tuple(values)) if len(targets) == len(values):
                if self._may_be_parted(targets, values):
                    pairs = zip(targets, values, strict=True)
                    parted = [
                        ast.Assign([x], y) for x, y in pairs if ast.unparse(x) != ast.unparse(y)
                    ]
                    return [ast.copy_location(x, node) for x in parted]
        return node

    def _may_be_parted(self, targets: list[ast.expr], values: list[ast.expr]) -> bool:
        """No value may see a name that an earlier part has set."""
        if not all(isinstance(x, ast.Name) for x in targets) or ast.Starred in map(type, values):
            return False
        names = list(map(ast.unparse, targets))
        return len(set(names)) == len(names) and all(
            self._is_pure(value) and not names_read(value) & set(names[:i])
            for i, value in enumerate(values[1:], 1)
        )

    def visit_If(self, node: ast.If) -> ast.AST | None:
        self.generic_visit(node)
        is_needless = is_idle(node.body + node.orelse) and self._is_pure(node.test)
        return None if is_needless and not self._is_tried else node

    def visit_With(self, node: ast.With) -> ast.AST | list[ast.stmt]:
        match node.items:
            case [
                ast.withitem(
                    ast.Call(ast.Name("open"), [path, ast.Constant("w" | "a" | "a+" | "w+")]),
                    ast.Name(name),
                )
            ] if self._is_pure(path):
                files, body = dict[str, object]({name: io.StringIO()}), node.body
                values = ChainMap[str, object](files, dict(self._values))
                match body[0]:
                    case ast.Assign([ast.Name(writer)], made) if _wraps_a_file(made, values):
                        files[writer], body = files[name], body[1:]
                if is_idle(quiet(body, values, self._is_tried)):
                    return []
        return self.generic_visit(node)

    def _is_pure(self, node: ast.expr) -> bool:
        return is_pure(node, self._values)

    def _only_shows(self, callee: ast.expr) -> bool:
        function = value_at(callee, self._values)
        if isinstance(callee, ast.Attribute):
            owner = value_at(callee.value, self._values)
            if callee.attr in _WRITING and isinstance(owner, io.IOBase):
                return True
            is_csv = package_of(owner) in _CSV or _wraps_a_file(callee.value, self._values)
            if callee.attr in _WRITING and is_csv:
                return True
            if package_of(self._values.get(root_of(callee) or "")) in _SHOWING_PACKAGES:
                return True
        if function is MISSING:
            return False
        package = package_of(function)
        return package in _SHOWING_PACKAGES or (package, _name(function)) in _SHOWING


def _wraps_a_file(node: ast.expr, values: Values) -> bool:
    """As `csv.writer(file)` does."""
    match node:
        case ast.Call(callee, [file, *rest], named):
            return (
                package_of(value_at(callee, values)) in _CSV
                and isinstance(value_at(file, values), io.IOBase)
                and all(is_pure(x, values) for x in (*rest, *named))
            )
    return False


def _name(function: object) -> object:
    return getattr(function, "__name__", None)
