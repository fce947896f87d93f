"""Offers lazy integers for wide draws, and order statistics for uniform draws that are sorted."""

from __future__ import annotations

import math
import sys
from collections.abc import Sequence
from types import CodeType
from typing import Any, NamedTuple

from exactprob.engine.kernel.basics.shortcut import LocalShortcut, Shortcut
from exactprob.engine.kernel.basics.signals import Sign, is_our_file
from exactprob.engine.kernel.lowering.scope import Scope
from exactprob.engine.kernel.registry import BuiltInHook, Crowd
from exactprob.engine.kernel.replay.attempt import Attempt
from exactprob.engine.kernel.uniforms.polytope import Polytope
from exactprob.engine.libraries.numpy_hooks import NumpyHooks
from exactprob.engine.shortcuts.linear import LAZY_INTEGERS, ORDER_STATISTICS
from exactprob.engine.shortcuts.linear.compared import compared_draws
from exactprob.engine.shortcuts.linear.integers import LazyInteger, draw_integers
from exactprob.engine.shortcuts.linear.order_statistics import presorted

_MOST_SAMPLED = 4
_FEWEST_STATES, _FEWEST_COMPARED, _VALUES_A_TEST = 1024, 8, 4


class OnlyCompared(NamedTuple):
    """The guess that draws which are only compared, as in `randint(1, 20) > 12`, are quicker as
    ranges although they are narrow.
    """

    shortcut: Shortcut = LAZY_INTEGERS


class LinearFamily(NumpyHooks):
    """Both keep draws as variables of the path's polytope."""

    shortcuts, priority = (LAZY_INTEGERS, ORDER_STATISTICS), 2
    fewest_values = 41
    """Narrower ranges are quicker to walk value by value."""

    def __init__(self, attempt: Attempt) -> None:
        super().__init__(attempt)
        self._eager: dict[tuple[int, int], CodeType] = {}
        """The instructions whose draws are no longer lazy, with the code that each id is of.

        Every wide draw looks here, and the number of its line would be slower to find.
        """
        self._compared: dict[tuple[str, int], float] = {}
        """For each line that draws integers, `compared_draws` of it."""
        if attempt.shortcuts.has_guessed(OnlyCompared()):
            self.fewest_values = _FEWEST_COMPARED

    def rewrite(self, scope: Scope) -> None:
        for line, tests in compared_draws(scope).items():
            self._compared[scope.file, line] = tests

    def guess(self, crowd: Crowd) -> list[OnlyCompared] | None:
        fewest = _VALUES_A_TEST * min(self._compared.values(), default=math.inf)
        suits = max(fewest, _FEWEST_COMPARED) <= crowd.widest < self.fewest_values
        is_due = len(crowd.states) >= _FEWEST_STATES and self.attempt.shortcuts.is_new(
            OnlyCompared()
        )
        return [OnlyCompared()] if suits and is_due else None

    def choice(self, values: Sequence[object]) -> LazyInteger | None:
        if type(values) is not range or (here := self._use_for(values)) is None:
            return None
        return draw_integers(Polytope.of(self.attempt), values, 1, here, is_dealt=False)[0]

    def sample(self, values: Sequence[object], count: int) -> list[LazyInteger] | None:
        is_few = 0 < count <= _MOST_SAMPLED
        if type(values) is not range or not is_few or (here := self._use_for(values)) is None:
            return None
        return draw_integers(Polytope.of(self.attempt), values, count, here, is_dealt=True)

    def _use_for(self, values: range) -> LocalShortcut | None:
        """The shortcut at the line that draws from this range, if it applies there."""
        shortcuts = self.attempt.shortcuts
        size = values.stop - values.start
        if values.step != 1 or size < self.fewest_values or shortcuts.misses(LAZY_INTEGERS):
            return None
        caller = sys._getframe(3)
        while is_our_file((code := caller.f_code).co_filename) and (outer := caller.f_back):
            caller = outer
        if (step := (id(code), caller.f_lasti)) in self._eager:
            return None
        line = code.co_filename, caller.f_lineno
        if size < min(type(self).fewest_values, _VALUES_A_TEST * self._compared.get(line, size)):
            return None
        if shortcuts.allows(
            here := LocalShortcut(LAZY_INTEGERS, code.co_filename, caller.f_lineno)
        ):
            return here
        self._eager[step] = code
        return None

    def unread(self, function: object) -> object:
        walker = self.attempt.walker
        # A path that is retold never pauses, so it keeps ranges that no variable holds any more.
        if walker.polytope is not None and walker.polytope.origins and walker.log is None:
            self.attempt.retry(
                LAZY_INTEGERS, "code that is not read could tell a range from an int"
            )
        return function

    def notice(self, sign: Sign) -> None:
        if sign is Sign.ENDLESS and self.attempt.shortcuts.has_stand_ins(LAZY_INTEGERS):
            self.attempt.retry(LAZY_INTEGERS, "the paths had no end")

    def built_ins(self) -> dict[object, BuiltInHook]:
        return dict.fromkeys((sorted, min, max, list.sort), _presorting)

    def for_sorting(self, line: list[object]) -> list[object]:
        return presorted(line)


def _presorting(builtin: Any, args: tuple[Any, ...], options: dict[str, object]) -> object:
    if len(args) != 1 or "key" in options or (items := presorted(args[0])) is args[0]:
        return NotImplemented
    if builtin is not list.sort:
        return builtin(items, **options)
    args[0][:] = items
    return NotImplemented
