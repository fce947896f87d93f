"""What rewritten code calls in place of the built-ins that a stand-in has to hear of."""

from __future__ import annotations

import functools
import heapq
import math
import operator
import statistics
from collections import Counter, defaultdict
from collections.abc import Callable
from typing import Any

from exactprob.engine.explore.sweeps import hand_of
from exactprob.engine.reflection import MISSING
from exactprob.engine.replay.attempt import Attempt
from exactprob.engine.replay.multisets import sortable
from exactprob.engine.shortcuts import Shortcut
from exactprob.engine.values.abridged import ABRIDGED
from exactprob.engine.values.bags import bag_for, set_of_all
from exactprob.engine.values.dice_pools import DicePool
from exactprob.engine.values.face_down import FaceDown, suggest_ranking, turned_over
from exactprob.engine.values.order_statistics import presorted
from exactprob.engine.values.path_bound import PathBound
from exactprob.engine.values.ranks import Ranked, best_of
from exactprob.engine.values.running_totals import RunningTotal
from exactprob.engine.values.stand_ins import real_type
from exactprob.engine.values.uniform import LazyUniform
from exactprob.engine.values.unordered import Unordered
from exactprob.engine.values.wide_draws import WideDraw

_BLIND_TO_LAZINESS = (abs, bool, divmod, enumerate, range, reversed, tuple)
"""These use an integer only through its operators, as do the built-ins that are replaced."""


_BLIND_TO_ORDER = (sum, min, max, sorted, set, any, all, Counter)


class BuiltIns:
    """`table` has what to call for each, by its id."""

    def __init__(self, attempt: Attempt, unread: Callable[[Any], Any]) -> None:
        """`unread` makes it safe to call a function that is not rewritten."""
        self._attempt = attempt
        plain: dict[Any, Any] = {f: f for f in (len, any, all, list, zip)}
        plain[sum] = self._sum
        for builtin in (sorted, min, max, set, frozenset):
            plain[builtin] = functools.partial(self._without_order, builtin)
        for function in (Counter, statistics.mean, statistics.fmean):
            plain[function] = _unread_each_time(unread, function)
        plain[heapq.nlargest] = functools.partial(_extremes, unread, heapq.nlargest)
        plain[heapq.nsmallest] = functools.partial(_extremes, unread, heapq.nsmallest)
        self.table: dict[int, Any] = {id(f): f for f in _BLIND_TO_LAZINESS}
        self.table |= {id(f): self._asking(f, otherwise) for f, otherwise in plain.items()}
        self.table |= {id(float): _float, id(math.fabs): _fabs}
        self.table |= {id(int): _int, id(isinstance): _isinstance}
        if attempt.shortcuts.has_guessed(Shortcut.SYMMETRY):
            for kind in (set, dict, Counter, defaultdict):
                make = self.table.get(id(kind)) or _unread_each_time(unread, kind)
                self.table[id(kind)] = functools.partial(self._for_labels, kind, make)

    def _for_labels(self, kind: type, make: Any, /, *args: Any, **kwargs: Any) -> Any:
        is_copy = kind is set and len(args) == 1 and not kwargs
        if is_copy and (everything := set_of_all(self._attempt, args[0])) is not None:
            return everything
        return bag_for(self._attempt, make(*args, **kwargs))

    def _asking(self, builtin: Any, otherwise: Any) -> Callable[..., Any]:
        """A stand-in for a collection may know the result without its items."""

        attempt, takes_hands = self._attempt, builtin in _BLIND_TO_ORDER

        def call(*args: Any, **kwargs: Any) -> Any:
            result = NotImplemented
            if args and type(args[0]) in ABRIDGED:
                result = args[0]._given_to(builtin, *args[1:], **kwargs)
            elif takes_hands and attempt.has_lazy_draws and len(args) == 1 and "key" not in kwargs:
                result = self._of_cards(builtin, args[0], kwargs)
            return otherwise(*args, **kwargs) if result is NotImplemented else result

        return call

    def _of_cards(self, builtin: Any, cards: Any, options: dict[str, Any]) -> Any:
        if (
            type(cards) not in (list, tuple)
            or not cards
            or type(cards[0]) not in (FaceDown, Ranked)
        ):
            return NotImplemented
        kinds = {*map(type, cards)}
        if (builtin is min or builtin is max) and options.keys() <= {"default"}:
            if kinds == {Ranked}:
                return best_of(builtin, cards)
            if kinds == {FaceDown}:
                suggest_ranking(cards)
        hand = hand_of(self._attempt, cards)
        return NotImplemented if hand is None else hand._given_to(builtin, **options)

    def _without_order(self, builtin: Any, *args: Any, **kwargs: Any) -> Any:
        if len(args) == 1 and not kwargs and issubclass(type(args[0]), PathBound):
            return args[0].given_to(builtin)
        if args and type(args[0]) is Unordered:
            members = args[0].members
            if builtin is set or builtin is frozenset:
                return Unordered(self._attempt, builtin(members, *args[1:], **kwargs))
            if len(args) == 1 and "key" not in kwargs and (sortable(members) or not members):
                return builtin(members, **kwargs)
        if len(args) == 1 and "key" not in kwargs and builtin in (sorted, min, max):
            return builtin(presorted(args[0]), **kwargs)
        return builtin(*args, **kwargs)

    def _sum(self, items: Any, /, start: Any = 0) -> Any:
        if issubclass(type(items), PathBound) and type(start) is int and not start:
            return items.given_to(sum)
        if type(items) is Unordered and type(start) is int and {*map(type, items.members)} <= {int}:
            return sum(items.members, start)
        if type(items) not in (list, tuple):
            # A generator may give the same list again and again, changing it in between.
            seen: list[Any] = []
            total = sum(map(functools.partial(_noting, seen), items), start)
            items = seen
        else:
            total = sum(items, start)
        if type(total) is not float or not math.isfinite(total):
            return total
        floats, running = self._attempt.floats, start
        for item in items:
            before, running = running, running + item
            if type(running) is float:
                running = floats.result(operator.add, before, item, running)
        return running if running == total else floats.alike(total, running)


class Cycle:
    """`itertools.cycle`, with a position that can be read."""

    def __init__(self, iterable: Any, /) -> None:
        self.source: Any = iter(iterable)
        self.saved: list[Any] = []

    def __iter__(self) -> Cycle:
        return self

    def __next__(self) -> Any:
        item = MISSING if self.source is None else next(self.source, MISSING)
        if item is MISSING:
            self.source = None
            if not self.saved:
                raise StopIteration
            item = self.saved.pop(0)
        self.saved.append(item)
        return item


def _unread_each_time(unread: Callable[[Any], Any], function: Any) -> Callable[..., Any]:
    return lambda *args, **kwargs: unread(function)(*args, **kwargs)


def _extremes(unread: Callable[[Any], Any], function: Any, /, *args: Any, **kwargs: Any) -> Any:
    if len(args) != 2 or kwargs or type(args[0]) is not int or type(args[1]) is not DicePool:
        return unread(function)(*args, **kwargs)
    return args[1]._given_to(sorted, reverse=function is heapq.nlargest)[: max(args[0], 0)]


def _float(*args: Any) -> Any:
    if len(args) == 1 and type(args[0]) is RunningTotal and args[0]._kinds <= {int, float}:
        return args[0] * 1.0
    is_lazy = len(args) == 1 and type(args[0]) is LazyUniform
    return args[0].as_kind(is_numpy=False) if is_lazy else float(*args)


def _isinstance(value: Any, kinds: Any, /) -> bool:
    """An abstract class such as `Iterable` would go by the stand-in's own methods."""
    if type(value) is LazyUniform or type(value) in ABRIDGED:
        return issubclass(real_type(value), kinds)
    return isinstance(turned_over(value), kinds)


def _int(*args: Any, **kwargs: Any) -> Any:
    return args[0] if len(args) == 1 and type(args[0]) is WideDraw else int(*args, **kwargs)


def _fabs(x: Any, /) -> Any:
    return abs(x).as_kind(is_numpy=False) if type(x) is LazyUniform else math.fabs(x)


def _noting(seen: list[Any], item: Any) -> Any:
    seen.append(item)
    return item
