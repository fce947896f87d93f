"""One expression evaluated many times, where only the total or the multiset of results is used.

If the expression changes nothing, its results are independent with one law. That law is found
once, and the total or the multiset is then a single draw.
"""

from __future__ import annotations

import random
import statistics
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from math import lcm
from operator import is_, truediv
from typing import Any, NamedTuple

from exactprob.engine.explore.branches import Branches
from exactprob.engine.explore.rebuilding import Frozen
from exactprob.engine.explore.snapshot import Entangled, Snapshots, Unmergeable
from exactprob.engine.isolation.sandbox import Sandbox
from exactprob.engine.limits import Overdue
from exactprob.engine.replay.multisets import WeightedValues, multisets, sortable, splitter, totals
from exactprob.engine.replay.recording import Deferred
from exactprob.engine.shortcuts import LocalKey, LocalShortcut, Shortcut
from exactprob.engine.signals import Restart, Signal
from exactprob.engine.values.dice_pools import DicePool, can_pool, is_large_pool
from exactprob.engine.values.faces import Faces, faces_of
from exactprob.engine.values.handfuls import Dice, Die, die_with
from exactprob.engine.values.points import Recording

_MAX_PATHS = 20_000
_MAX_DEPTH = 12
_FEWEST_DICE = 3
_RARE = 1e-3
"""A branch inside the one draw can have no witness, so real runs must be sure to take it."""


class _Path(NamedTuple):
    """One way through the expression."""

    result: Any
    top: int
    bottom: int
    taken: tuple[int, ...]
    sizes: tuple[int, ...]


class Repetitions:
    """Draws the total, or the multiset, of a repeated expression in one step."""

    def __init__(self, sandbox: Sandbox, snapshots: Snapshots, branches: Branches) -> None:
        self._attempt, self._shared, self._snapshots = sandbox.attempt, sandbox.shared, snapshots
        self._branches = branches
        self._tables: dict[object, WeightedValues] = {}
        self._walked: dict[Frozen, list[_Path]] = {}
        self._recordings: dict[Frozen, list[tuple[Any, Recording]]] = {}
        self._dice: dict[Frozen, tuple[Die, Faces]] = {}

    def repeat(self, key: LocalKey, once: Callable[[], Any], times: range, summed: bool) -> Any:
        if not times:
            return 0 if summed else []
        walker, shortcut = self._attempt.walker, LocalShortcut.from_key(key)
        known = self._copy_of_state(shortcut, once), len(times)
        if known not in self._tables:
            table = self._table(self._paths(shortcut, once), len(times), summed)
            if not table:
                self._attempt.retry(shortcut, "its results are too many, or not whole numbers")
            self._tables[known] = table
        results, ways, total = self._tables[known]
        mark = walker.mark()
        result = results[walker.pick(ways, total)]
        if walker.log is not None:
            recorded = self._all_recorded(shortcut, once)
            walker.log[mark:] = [_one_by_one(recorded, len(times), result, summed)]
        return result if summed else list(result)

    def mean(self, key: LocalKey, average: Any, once: Callable[[], Any], times: range) -> Any:
        """`statistics.mean` or `fmean` of the results. The first gives an int where it can."""
        if not times:
            return average([])
        if type(total := self.repeat(key, once, times, summed=True)) is not int or total > 2**53:
            self._attempt.retry(LocalShortcut.from_key(key), "its results are not Python's ints")
        if average is statistics.mean and not total % len(times):
            return total // len(times)
        return self._attempt.floats.result(truediv, total, len(times), total / len(times))

    def is_pool(
        self, key: LocalKey, once: Callable[[], Any], times: range, is_unseen: bool
    ) -> bool:
        """Whether the list of results is large enough to be kept as a `pool`."""
        if len(times) < _FEWEST_DICE:
            return False
        _, faces = self._die(LocalShortcut.from_key(key), once)
        return is_large_pool(len(faces), len(times), is_unseen)

    def pool(self, key: LocalKey, once: Callable[[], Any], times: range) -> DicePool:
        shortcut = LocalShortcut.from_key(key)
        die, faces = self._die(shortcut, once)
        dice = Dice(self._attempt, shortcut, die, len(times))
        if self._attempt.walker.log is not None:
            ways = defaultdict(list)
            for result, recording in self._all_recorded(shortcut, once):
                ways[result].append(recording)
            dice._record(lambda face, chance: chance.choice(ways[faces[face][1]]).draws(chance))
        return DicePool(dice, faces)

    def _die(self, shortcut: LocalShortcut, once: Callable[[], Any]) -> tuple[Die, Faces]:
        if (known := self._copy_of_state(shortcut, once)) not in self._dice:
            paths = self._paths(shortcut, once)
            if not can_pool(self._attempt, [path.result for path in paths]):
                self._attempt.retry(shortcut, "its results are not whole numbers or labels")
            weights = _weights(paths, lambda result: result)
            self._dice[known] = die_with(tuple(weights.values())), faces_of(weights)
        return self._dice[known]

    def _copy_of_state(self, shortcut: LocalShortcut, once: Callable[[], Any]) -> Frozen:
        try:
            return self._state(once)
        except (Unmergeable, Entangled):
            self._attempt.retry(shortcut, "the state around the expression cannot be copied")

    def _state(self, once: Callable[[], Any]) -> Frozen:
        return self._snapshots.freeze((once, *self._shared.changes()))

    def _paths(self, shortcut: LocalShortcut, once: Callable[[], Any]) -> list[_Path]:
        """Each result with its chance. It starts again if the expression is not simple enough."""
        if (known := self._copy_of_state(shortcut, once)) in self._walked:
            return self._walked[known]
        reached, self._branches.reached = self._branches.reached, {}
        try:
            with self._aside():
                paths, why = self._walk(once)
        except (Overdue, Restart):
            raise
        except (Exception, Signal):
            # The plain loop will meet the same trouble, and report it in its place.
            why = "the expression cannot be followed alone"
        finally:
            self._branches.reached = reached
        if why:
            self._attempt.retry(shortcut, why)
        return self._walked.setdefault(known, paths)

    @contextmanager
    def _aside(self) -> Iterator[None]:
        shortcuts = self._attempt.shortcuts
        with (
            shortcuts.without(Shortcut.LAZY_INTEGERS, Shortcut.SYMMETRY),
            self._attempt.walker.aside(),
        ):
            yield

    def _walk(self, once: Callable[[], Any]) -> tuple[list[_Path], str | None]:
        walker, paths, chances = self._attempt.walker, [], Counter[int]()
        before, objects = self._state(once), self._snapshots.objects()
        totals = self._snapshots.forms
        if before.polytope or self._snapshots.has_undecided:
            return [], "the expression can see an earlier draw that is not yet decided"
        while True:
            result = once()
            paths.append(
                _Path(result, walker.top, walker.bottom, tuple(walker.taken), tuple(walker.sizes))
            )
            self._shared.check()
            if len(paths) >= _MAX_PATHS or walker.depth > _MAX_DEPTH:
                return [], "the expression has too many paths of its own"
            if type(walker.top) is not int or walker.signal is not None:
                return [], "a chance in the expression holds a symbol"
            # Equal objects that have changed places give an equal state, but are not the same.
            is_equal = self._state(once) == before and self._snapshots.forms == totals
            if not is_equal or not _same(self._snapshots.objects(), objects):
                return [], "the expression changes the state"
            chances.update(dict.fromkeys(self._branches.reached, walker.top / walker.bottom))
            self._branches.reached.clear()
            if not walker.advance():
                is_rare = min(chances.values(), default=1) < _RARE
                return paths, "the expression has a rare branch to check" if is_rare else None

    def _all_recorded(
        self, shortcut: LocalShortcut, once: Callable[[], Any]
    ) -> list[tuple[Any, Recording]]:
        if (known := self._copy_of_state(shortcut, once)) not in self._recordings:
            paths = self._paths(shortcut, once)
            self._recordings[known] = [(path.result, self._recorded(once, path)) for path in paths]
        return self._recordings[known]

    def _recorded(self, once: Callable[[], Any], path: _Path) -> Recording:
        walker = self._attempt.walker
        with self._aside():
            walker.begin(path.taken, path.sizes)
            log = walker.log = []
            once()
            return Recording(log, walker.polytope)

    def _table(self, paths: list[_Path], size: int, summed: bool) -> WeightedValues | None:
        results = [path.result for path in paths]
        names = {f"{kind.__module__}.{kind.__name__}" for kind in map(type, results)}
        whole = names <= {"builtins.int", "builtins.bool"} or names <= {"numpy.int64", "numpy.bool"}
        if not (whole if summed else sortable(results)):
            return None
        weights = _weights(paths, int if summed else lambda result: result)
        if not summed:
            return multisets(self._attempt.walker, weights, size, replace=True)
        table = totals(weights, size)
        kind = type(0 + results[0])
        if table is None or (kind is not int and max(map(abs, table[0])) >= 2**62):
            return None
        return list(map(kind, table[0])), table[1], table[2]


def _weights(paths: list[_Path], read: Callable[[Any], Any]) -> Counter[Any]:
    scale = lcm(*{path.bottom for path in paths})
    weights: Counter[Any] = Counter()
    for result, top, bottom, *_ in paths:
        weights[read(result)] += top * (scale // bottom)
    return weights


def _same(objects: list[Any], others: list[Any]) -> bool:
    """Tuples are left out, since encoding a state makes some of its own."""
    kept, other = ([x for x in xs if type(x) is not tuple] for xs in (objects, others))
    return len(kept) == len(other) and all(map(is_, kept, other))


def _one_by_one(
    paths: list[tuple[Any, Recording]], size: int, result: Any, summed: bool
) -> Deferred:
    """The draws of `size` evaluations that give this total or multiset. Any such draws will do."""
    ways: dict[Any, list[Recording]] = {}
    for value, recording in paths:
        ways.setdefault(int(value) if summed else value, []).append(recording)
    split = splitter(list(ways), size, int(result)) if summed else lambda _: list(result)

    def decide(_: Any, chance: random.Random) -> list[Any]:
        values = split(chance)
        chance.shuffle(values)
        return [draw for value in values for draw in chance.choice(ways[value]).draws(chance)]

    return Deferred(decide)
