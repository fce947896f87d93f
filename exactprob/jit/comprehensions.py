"""Keeps a comprehension's variables apart from the function's own.

From Python 3.12 on they share a frame: a name is saved before the comprehension and put back after
it, whether it was set or not. Compiled code would take that for a read and an assignment.
"""

from __future__ import annotations

import ast
from types import FunctionType

from exactprob.jit.compile_errors import refuse
from exactprob.jit.constructs import steps_of

_COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp)


def name_apart(function: ast.FunctionDef) -> None:
    """Gives each comprehension's variables names of their own."""
    found = [node for node in ast.walk(function) if isinstance(node, _COMPREHENSIONS)]
    for number, node in enumerate(reversed(found)):  # The inner ones first.
        targets = (part for clause in node.generators for part in ast.walk(clause.target))
        own = {x.id for x in targets if isinstance(x, ast.Name) and isinstance(x.ctx, ast.Store)}
        # The first iterable is worked out in the scope round the comprehension.
        for part in set(ast.walk(node)) - set(ast.walk(node.generators[0].iter)):
            if isinstance(part, ast.Name) and part.id in own:
                part.id += f"_exactprob_{number}"
            elif isinstance(part, ast.arg) and part.arg in own:
                part.arg += f"_exactprob_{number}"


def require_names_apart(function: FunctionType) -> None:
    """With no source to rewrite, a name that was put back unset would be read as 0."""
    steps = list(steps_of(function))
    saved = {step.argval for step, _ in steps if step.opname == "LOAD_FAST_AND_CLEAR"}
    for step, place in steps:
        if step.opname == "LOAD_FAST_CHECK" and step.argval in saved:
            reason = "it may be unset here, and a comprehension has a variable of that name"
            refuse(place, reason, "Rename one of them")
