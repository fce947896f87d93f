"""What the reachable code could do that a stand-in would not notice.

Nothing is refused for it. It only decides which shortcuts are safe to try, and what to watch.
"""

from __future__ import annotations

import builtins
import dis
from itertools import pairwise
from types import CodeType
from typing import Any

from exactprob.core.source import Place
from exactprob.engine.isolation.trust import is_installed

_ASSIGNING = frozenset({"STORE_GLOBAL", "DELETE_GLOBAL", "STORE_ATTR", "DELETE_ATTR"})
_CELL_ASSIGNING = frozenset({"STORE_DEREF", "DELETE_DEREF"})
_MATCHING = frozenset({"MATCH_SEQUENCE", "MATCH_MAPPING", "MATCH_CLASS"})


class Habits:
    """Facts about all the code that has been read."""

    def __init__(self) -> None:
        self.names: set[str] = set()
        """Every name and string in it."""
        self.assigned: set[str] = set()
        """At least every attribute that it assigns."""
        self.assigns_names = self.assigns_cells = False
        self.compares_identity: Place | None = None
        """A line that uses `is` on something other than None, True or False."""
        self.users_compare_identity = False
        """Whether any such line is outside the installed packages."""
        self.compares_truth: Place | None = None
        """A line with `is True` or `is False`."""
        self.matches_shapes: Place | None = None
        """A function with a pattern that goes by an object's real type."""
        self._catches_errors = False

    @property
    def catches_errors(self) -> bool:
        """Whether the code may catch a TypeError or an AttributeError."""
        return self._catches_errors or "suppress" in self.names

    def looks_up_in(self, holder: Any, functions: frozenset[str]) -> bool:
        """Whether code may reach this module's or class's names without mentioning them.

        An installed package is taken to do so only in its classes, since most do so somewhere.
        """
        if functions.isdisjoint(self.names):
            return False
        return isinstance(holder, type) or not is_installed(holder.__name__)

    def read(self, code: CodeType) -> list[str]:
        """Note what this code does, and give the modules that it imports."""
        self.names.update(code.co_names, (c for c in code.co_consts if type(c) is str))
        operations = {dis.opname[number] for number in set(code.co_code[::2])}
        if not _ASSIGNING.isdisjoint(operations):
            self.assigns_names = True
            self.assigned.update(code.co_names)
        self.assigns_cells |= bool(code.co_freevars) and bool(operations & _CELL_ASSIGNING)
        if not _MATCHING.isdisjoint(operations):
            self.matches_shapes = Place(code.co_filename, code.co_firstlineno)
        self._catches_errors |= code.co_name == "__exit__"
        # Methods that dataclasses write compare classes harmlessly.
        is_generated = code.co_filename == "<string>" and code.co_name.startswith("__")
        is_users = "-packages" not in code.co_filename
        if "IS_OP" in operations and not is_generated:
            self._note_identity_tests(code, is_users)
        if code.co_exceptiontable and not self._catches_errors:
            self._catches_errors = _may_catch_type_errors(code)
        return _imports(code) if "IMPORT_NAME" in operations else []

    def _note_identity_tests(self, code: CodeType, is_users: bool) -> None:
        for before, step in pairwise(dis.get_instructions(code)):
            is_constant = before.opname == "LOAD_CONST"
            if step.opname != "IS_OP" or (is_constant and before.argval is None):
                continue
            line = step.positions and step.positions.lineno
            place = Place(code.co_filename, line or code.co_firstlineno)
            if is_constant and type(before.argval) is bool:
                self.compares_truth = place
            elif is_users or not self.compares_identity:
                self.compares_identity, self.users_compare_identity = place, is_users


def _imports(code: CodeType) -> list[str]:
    steps = [step for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG"]
    return [
        "." * steps[place - 2].argval + step.argval
        for place, step in enumerate(steps)
        if step.opname == "IMPORT_NAME"
    ]


def _may_catch_type_errors(code: CodeType) -> bool:
    """Any handler counts, except `except Name:` for a built-in error that is of another kind."""
    for before, step in pairwise(dis.get_instructions(code)):
        if before.opname == "PUSH_EXC_INFO" and step.opname == "POP_TOP":
            return True
        if step.opname in ("CHECK_EXC_MATCH", "CHECK_EG_MATCH"):
            kind = vars(builtins).get(before.argval) if before.opname == "LOAD_GLOBAL" else None
            if kind is None or kind in (TypeError, AttributeError, Exception, BaseException):
                return True
    return False
