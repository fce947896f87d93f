"""The syntax tree of a function, only if it is surely the one that the function was built from."""

import __future__

import ast
import functools
import linecache
import sys
import warnings
from collections.abc import Iterator
from types import CodeType
from typing import Any

from exactprob.engine.reflection import codes_in

Definition = ast.FunctionDef | ast.Lambda
FUTURE_FLAGS = __future__.annotations.compiler_flag


class Sources:
    def __init__(self) -> None:
        self._found: dict[int, tuple[CodeType, Definition | None]] = {}

    def definition(self, function: Any) -> Definition | None:
        code = function.__code__
        if id(code) not in self._found:
            self._found[id(code)] = code, _find(code, function.__globals__)
        return self._found[id(code)][1]

    def adopt(self, compiled: CodeType, definition: Definition) -> None:
        """The functions nested in what we compiled from a definition are its nested functions."""
        for code in codes_in(compiled):
            if code is not compiled:
                self._found[id(code)] = code, _only_match(code, _definitions(definition))


def _find(code: CodeType, namespace: dict[str, Any]) -> Definition | None:
    text = "".join(linecache.getlines(code.co_filename, namespace))
    flags = code.co_flags & FUTURE_FLAGS
    try:
        with warnings.catch_warnings(action="ignore"):
            # The file may have been edited since it was imported.
            ways = _compilations(text, code, flags, "@pytest_ar" in namespace)
            if text and any(code in codes_in(module) for module in ways):
                return _only_match(code, _parse(text)[1])
    except (SyntaxError, ValueError, RecursionError):
        pass
    return None


def _compilations(text: str, code: CodeType, flags: int, by_pytest: bool) -> Iterator[CodeType]:
    yield _compile(text, code.co_filename, flags, by_pytest)
    # A notebook compiles each statement alone, and the bytecode depends on the imports in sight.
    for statement in _parse(text)[0].body:
        if code.co_firstlineno <= (statement.end_lineno or 0):
            yield compile(ast.Module([statement], []), code.co_filename, "exec", flags, True)
            return


@functools.lru_cache(maxsize=32)
def _parse(text: str) -> tuple[ast.Module, list[Definition]]:
    tree = ast.parse(text)
    return tree, _definitions(tree)


@functools.lru_cache(maxsize=32)
def _compile(text: str, file: str, flags: int, by_pytest: bool) -> CodeType:
    rewrite = getattr(sys.modules.get("_pytest.assertion.rewrite"), "rewrite_asserts", None)
    if not by_pytest or rewrite is None:
        return compile(_parse(text)[0], file, "exec", flags, True)
    tree = ast.parse(text)
    rewrite(tree, text.encode(), file)
    return compile(tree, file, "exec", flags, True)


def _definitions(tree: ast.AST) -> list[Definition]:
    return [node for node in ast.walk(tree) if isinstance(node, Definition)]


def _only_match(code: CodeType, definitions: list[Definition]) -> Definition | None:
    matches = [node for node in definitions if _matches(code, node)]
    if code.co_name == "<lambda>":
        # A lambda's code also lies within the body of each lambda around it.
        matches = [m for m in matches if not any(n in matches for n in _definitions(m)[1:])]
    return matches[0] if len(matches) == 1 else None


def _matches(code: CodeType, node: Definition) -> bool:
    if isinstance(node, ast.FunctionDef):
        first = min([node.lineno, *(decorator.lineno for decorator in node.decorator_list)])
        return (node.name, first) == (code.co_name, code.co_firstlineno)
    if (code.co_name, code.co_firstlineno) != ("<lambda>", node.lineno):
        return False
    body = node.body
    start, end = (body.lineno, body.col_offset), (body.end_lineno, body.end_col_offset)
    return any(
        None not in span and start <= (span[0], span[2]) < (span[1], span[3]) <= end
        for span in code.co_positions()
    )
