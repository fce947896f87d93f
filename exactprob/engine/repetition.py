"""One expression evaluated many times, where only the total or the multiset of results is used.

If the expression changes nothing, its results are independent with one law. That law is found
once, and the total or the multiset is then a single draw.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from math import lcm
from typing import Any

from exactprob.engine.context import LAZY_INTEGERS
from exactprob.engine.limits import Overdue
from exactprob.engine.multisets import Table, multisets, sortable, totals
from exactprob.engine.sandbox import Sandbox
from exactprob.engine.signals import Signal
from exactprob.engine.snapshot import Entangled, Snapshots, Unmergeable

_MAX_PATHS = 20_000
_MAX_DEPTH = 12


class Repetitions:
    def __init__(self, sandbox: Sandbox, snapshots: Snapshots) -> None:
        self._context, self._watch, self._snapshots = sandbox.context, sandbox.watch, snapshots
        self._tables: dict[object, Table] = {}

    def repeat(self, site: object, once: Callable[[], Any], times: range, summed: bool) -> Any:
        if not times:
            return 0 if summed else []
        context = self._context
        try:
            before = self._snapshots.freeze((once,))
        except (Unmergeable, Entangled):
            context.retry(site)
        key = before, len(times)
        if key not in self._tables:
            paths = None if before.region else self._paths(once, before)
            table = paths and self._table(paths, len(times), summed)
            if not table:
                context.retry(site)
            self._tables[key] = table
        results, ways, total = self._tables[key]
        result = results[context.walker.pick(ways, total)]
        return result if summed else list(result)

    def _paths(self, once: Callable[[], Any], before: object) -> list[tuple[Any, int, int]] | None:
        """Each result with its chance, or None if the expression is not simple enough."""
        walker, dropped = self._context.walker, self._context.dropped
        added = {LAZY_INTEGERS} - dropped
        dropped |= added
        paths = []
        try:
            with walker.aside():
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
        finally:
            dropped -= added

    def _table(self, paths: list[tuple[Any, int, int]], size: int, summed: bool) -> Table | None:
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
            return multisets(self._context.walker, weights, size, replace=True)
        table = totals(weights, size)
        kind = type(0 + results[0])
        if table is None or (kind is not int and max(map(abs, table[0])) >= 2**62):
            return None
        return list(map(kind, table[0])), table[1], table[2]
