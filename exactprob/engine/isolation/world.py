"""The child process as a simulator finds it: surveyed, guarded, and able to be put back.

A survey costs too much to make for each attempt, so it is made again only when a trial imports a
module or a package compiles a function.
"""

from __future__ import annotations

import contextvars
import copyreg
import decimal
import importlib
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from exactprob.engine.isolation.guards import Guards
from exactprob.engine.isolation.keeping_state import KeepsState, cannot_restore
from exactprob.engine.isolation.memos import Memo
from exactprob.engine.kernel.basics.signals import USE_VERIFY
from exactprob.errors import OutOfReachError
from exactprob.surveying.baseline import Baseline
from exactprob.surveying.stores import OpaqueStore, Origin, Store
from exactprob.surveying.survey import CACHED, Survey
from exactprob.wording import VERIFY

Roots = list[tuple[Any, Origin]]
"""The simulator, and whatever else a trial is given."""


def survey_of(roots: Roots) -> Survey:
    survey = Survey()
    for value, origin in roots:
        survey.include(value, origin)
    return survey


class World:
    """What the attempts of one calculation share, and what they have learned of the stores."""

    def __init__(self, roots: Roots) -> None:
        self._roots = roots
        self.imported: set[str] = set()
        """The modules whose import has been tried on a trial's behalf."""
        self.recompiled = 0
        self.guards = Guards()
        self.look_around()

    def look_around(self) -> None:
        self.survey = survey_of(self._roots)
        # Python itself writes these on first use, which would look like state that is kept.
        for cls in self.survey.classes:
            with suppress(Exception):
                copyreg._slotnames(cls)  # type: ignore[attr-defined]
        for namespace in self.survey.namespaces.values():
            namespace.setdefault("__warningregistry__", {})
        self.survey.stores += [
            OpaqueStore(None, Origin("the context of decimal", None), _decimal_settings),
            OpaqueStore(None, Origin("a context variable", None), _context_variables),
        ]
        self.changing: list[Store] = []
        """The stores that trials change, other than memos."""
        self.memos: dict[Store, Memo] = {}
        self.pristine = Baseline((), cannot_restore)
        self._guarded = 0
        self.guard_new_holdings()

    def guard_new_holdings(self) -> None:
        if self.survey.is_cut_short:
            raise OutOfReachError(
                "The simulator uses PyTorch, which is compiled code, and may hold randomness or "
                f"state that cannot be seen.\nCheck it by sampling with {VERIFY}."
            )
        self.guards.protect(self.survey.holdings[self._guarded :], self.survey)
        self._guarded = len(self.survey.holdings)
        self.pristine.add(self.survey.stores)

    def load(self, module: str) -> None:
        self.imported.add(module)
        with suppress(Exception):  # The trial will meet the same error, and may expect it.
            self._roots.append((importlib.import_module(module), Origin(module, None)))
        self.look_around()

    def distrust_memos(self, stores: Iterable[Store]) -> None:
        for store in list(stores):
            if self.memos.pop(store, None):
                self.changing.append(store)

    def clear_caches(self) -> None:
        """Real runs must owe nothing to the paths, nor the paths to them."""
        for value, _, _ in self.survey.holdings:
            if type(value) is CACHED:
                value.cache_clear()

    def after_real_runs(self, is_cut_off: bool) -> None:
        """Put all back. What real runs changed and no path did, the answer has not allowed for."""
        changed = self.pristine.changed()
        missed = [s for s in changed if s not in self.changing and s not in self.memos]
        if missed and not is_cut_off:
            raise KeepsState(
                f"Real runs change {missed[0].origin.name}, which no path that the engine followed "
                "does, so the simulator may keep state between trials.",
                USE_VERIFY,
                missed[0],
            )
        self.pristine.restore()


def _decimal_settings(_: None) -> Any:
    context = decimal.getcontext()
    return context.prec, context.rounding, context.Emin, context.Emax, dict(context.traps)


def _context_variables(_: None) -> Any:
    return {(variable, id(value)) for variable, value in contextvars.copy_context().items()}
