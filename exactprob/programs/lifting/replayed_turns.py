"""Plays some trials, sees what they change, and plays each again from the values at entry.

A difference shows that turns depend on each other. That none shows proves nothing: `turn_proof/`
does that, and this is its check against real runs.
"""

import copy
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from time import process_time
from typing import Any

import numpy as np

from exactprob.programs.lifting.belongings import CONTAINERS, Belongings
from exactprob.programs.lifting.fingerprints import steady_pickle
from exactprob.programs.lifting.tally_forms import are_alike

_REPLAYED = 100


class ReplayedTurns:
    """For one copy of a trial. `rewind` gives a function that sets every generator back to now."""

    def __init__(
        self,
        play: Callable[[], object],
        reach: Belongings,
        rewind: Callable[[], Callable[[], None]],
    ) -> None:
        self._play, self._rewind = play, rewind
        self._holders = [(x, x.slot[0]()) for x in reach.holders]
        self._containers = [
            (x, y, copy.copy(y), _contents(y)) for x, y in reach.of_type(*CONTAINERS)
        ]
        self._opaque = [(label, x, steady_pickle(x)) for label, x in reach.opaque]
        self._starts: list[tuple[Callable[[], None], dict[int, Any]]] = []
        """For each turn: its draws, and the order of each list that has only been reordered."""
        self.changed: set[str] = set()
        self.outcomes: list[Any] = []

    def play(self, turns: int, seconds: float) -> None:
        end, orders = process_time() + seconds, dict[int, Any]()
        while len(self.outcomes) < turns and (len(self.outcomes) < 2 or process_time() < end):
            is_kept = len(self.outcomes) < _REPLAYED
            self._starts += [(self._rewind(), orders)] if is_kept else []
            self.outcomes.append(copy.deepcopy(self._play()))
            orders = self._note_changes() if is_kept else {}
        self._note_changes()

    def _note_changes(self) -> dict[int, Any]:
        self.changed |= {x.label for x, old in self._holders if not _is_same(x.slot[0](), old)}
        orders = {}
        for label, container, _, old in self._containers:
            new = _contents(container)
            if len(new) != len(old) or not all(map(_is_same, new, old)):
                self.changed.add(label)
                if not isinstance(container, dict | set) and _bag(new) == _bag(old):
                    orders[id(container)] = copy.copy(container)
        return orders

    def changed_in_libraries(self) -> list[str]:
        return [label for label, value, old in self._opaque if steady_pickle(value) != old]

    def repeat(self) -> bool:
        """Whether each gives its outcome again. A shuffled deck keeps the order that it had."""
        for (rewind, orders), outcome in zip(self._starts, self.outcomes, strict=False):
            self._restore(orders)
            rewind()
            try:
                if not are_alike(self._play(), outcome):
                    return False
            except Exception:
                return False
        return True

    def _restore(self, orders: dict[int, Any]) -> None:
        for holder, old in self._holders:
            if holder.slot[0]() is not old:
                with suppress(KeyError, AttributeError):
                    holder.slot[1](old)
        for label, container, start, _ in self._containers:
            if label in self.changed:
                _refill(container, orders.get(id(container), start))


def _contents(container: Any) -> list[Any]:
    if isinstance(container, np.ndarray):
        return container.ravel().tolist()
    return [*container, *container.values()] if isinstance(container, dict) else list(container)


def _is_same(one: Any, other: Any) -> bool:
    is_plain = type(one) is type(other) and isinstance(one, int | float | str)
    return one is other or (is_plain and (one == other or one != one))


def _bag(items: list[Any]) -> Counter[object]:
    return Counter((type(x), x) if isinstance(x, int | float | str) else id(x) for x in items)


def _refill(container: Any, contents: Any) -> None:
    if isinstance(container, np.ndarray | list | bytearray):
        container[:] = contents
        return
    container.clear()
    if isinstance(container, dict):
        dict.update(container, contents)
    else:
        (container.update if isinstance(container, set) else container.extend)(contents)
