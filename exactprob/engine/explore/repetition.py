"""One expression evaluated many times, where only the total or the multiset of results is used.

If the expression changes nothing, its results are independent with one law. That law is found
once, and the total or the multiset is then a single draw.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from math import lcm
from typing import Any

from exactprob.engine.explore.snapshot import Entangled, Snapshots, Unmergeable
from exactprob.engine.isolation.sandbox import Sandbox
from exactprob.engine.limits import Overdue
from exactprob.engine.replay.multisets import WeightedValues, multisets, sortable, totals
from exactprob.engine.shortcuts import LocalKey, LocalShortcut, Shortcut
from exactprob.engine.signals import Signal

_MAX_PATHS = 20_000
_MAX_DEPTH = 12


class Repetitions:
    """Draws the total, or the multiset, of a repeated expression in one step."""

    def __init__(self, sandbox: Sandbox, snapshots: Snapshots) -> None:
        self._attempt, self._watch, self._snapshots = sandbox.attempt, sandbox.watch, snapshots
        self._tables: dict[object, WeightedValues] = {}

    def repeat(self, key: LocalKey, once: Callable[[], Any], times: range, summed: bool) -> Any:
        if not times:
            return 0 if summed else []
        attempt = self._attempt
        try:
            before = self._snapshots.freeze((once,))
        except (Unmergeable, Entangled):
            attempt.retry(LocalShortcut.from_key(key))
        known = before, len(times)
        if known not in self._tables:
            paths = None if before.polytope else self._paths(once, before)
            table = paths and self._table(paths, len(times), summed)
            if not table:
                attempt.retry(LocalShortcut.from_key(key))
            self._tables[known] = table
        results, ways, total = self._tables[known]
        result = results[attempt.walker.pick(ways, total)]
        return result if summed else list(result)

    def _paths(self, once: Callable[[], Any], before: object) -> list[tuple[Any, int, int]] | None:
        """Each result with its chance, or None if the expression is not simple enough."""
        walker, shortcuts = self._attempt.walker, self._attempt.shortcuts
        paths = []
        try:
            with shortcuts.without(Shortcut.LAZY_INTEGERS), walker.aside():
                while True:
                    paths.append((once(), walker.top, walker.bottom))
                    self._watch.check()
                    small = len(paths) < _MAX_PATHS and walker.depth <= _MAX_DEPTH
                    plain = small and type(walker.top) is int and walker.signal is None
                    if not plain or self._snapshots.freeze((once,)) != before:
                        return None
                    if not walker.advance():
                        return paths
        except Overdue:
            raise
        except (Exception, Signal):
            return None  # The plain loop will meet the same trouble, and report it in its place.

    def _table(
        self, paths: list[tuple[Any, int, int]], size: int, summed: bool
    ) -> WeightedValues | None:
        results = [result for result, _, _ in paths]
        names = {f"{kind.__module__}.{kind.__name__}" for kind in map(type, results)}
        whole = names <= {"builtins.int", "builtins.bool"} or names <= {"numpy.int64", "numpy.bool"}
        if not (whole if summed else sortable(results)):
            return None
        scale = lcm(*{bottom for _, _, bottom in paths})
        weights: Counter[Any] = Counter()
        for result, top, bottom in paths:
            weights[int(result) if summed else result] += top * (scale // bottom)
        if not summed:
            return multisets(self._attempt.walker, weights, size, replace=True)
        table = totals(weights, size)
        kind = type(0 + results[0])
        if table is None or (kind is not int and max(map(abs, table[0])) >= 2**62):
            return None
        return list(map(kind, table[0])), table[1], table[2]
