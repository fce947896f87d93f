"""The steps of a comprehension that is run as a loop, so that paths can merge inside it."""

from __future__ import annotations

import enum
import sys
from contextlib import suppress
from fractions import Fraction
from numbers import Number
from typing import Any

from exactprob.engine.replay.attempt import Attempt
from exactprob.engine.replay.multisets import sortable
from exactprob.engine.shortcuts import LocalKey, LocalShortcut
from exactprob.engine.values.face_down import turned_over
from exactprob.engine.values.integers import LazyInteger
from exactprob.engine.values.order_statistics import can_wait
from exactprob.engine.values.running_totals import RunningTotal
from exactprob.engine.values.tails import Tail
from exactprob.engine.values.uniform import LazyUniform


class Folds:
    """A base of the runtime, through which rewritten code calls these."""

    _attempt: Attempt

    @staticmethod
    def tidy(items: Any) -> None:
        if type(items) is list and sortable(items):
            items.sort()

    def append_unseen(self, items: list[Any], item: Any) -> None:
        items.append(item)
        self.tidy(items)

    @staticmethod
    def append(items: Any, item: Any) -> None:
        items.append(item)

    @staticmethod
    def insert(items: Any, item: Any) -> None:
        items.add(item)

    @staticmethod
    def min(best: list[Any], item: Any) -> list[Any]:
        return [*best, item] if can_wait(best, item) else [min([*best, item])]

    @staticmethod
    def max(best: list[Any], item: Any) -> list[Any]:
        return [*best, item] if can_wait(best, item) else [max([*best, item])]

    def summand(self, key: LocalKey, item: Any) -> Any:
        """`sum` is repeated addition only for numbers, and from Python 3.12 not for floats."""
        kind = type(item := turned_over(item))
        plain = kind in (int, bool, Fraction, LazyInteger, LazyUniform, RunningTotal, Tail)
        if not (plain or (kind is float and sys.version_info < (3, 12))):
            if not (kind.__module__ == "numpy" and kind.__hash__ is not None):
                why = f"`sum` does not add a {kind.__name__} as a loop would"
                self._attempt.retry(LocalShortcut.from_key(key), why)
        return item

    def compare_early(self, key: LocalKey, step: Any, best: list[Any], item: Any) -> list[Any]:
        """`max([...])` compares only once all are made. One may change by then, or raise first."""
        if _is_fixed(item):
            with suppress(Exception):
                return step(best, item)
        self._attempt.retry(LocalShortcut.from_key(key), "its items must all be made first")


def _is_fixed(item: Any) -> bool:
    kind = type(item := turned_over(item))
    if issubclass(kind, tuple):
        return all(map(_is_fixed, item))
    return kind in (LazyInteger, LazyUniform) or issubclass(kind, Number | str | enum.Enum)
