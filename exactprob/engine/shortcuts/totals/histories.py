"""A list or a string that only grows, kept as the few facts that the code asks of it.

Nothing is kept at first. Each new question, such as its sum or its last two items, starts the work
again with that fact kept up as items are added.
"""

from __future__ import annotations

import statistics
from collections.abc import Callable
from itertools import repeat
from typing import Any, ClassVar, NamedTuple

from exactprob.engine.kernel.basics.shortcut import Shortcut
from exactprob.engine.kernel.basics.signals import Guess
from exactprob.engine.kernel.replay.abridged import Abridged
from exactprob.engine.kernel.replay.attempt import Attempt
from exactprob.engine.kernel.replay.dealing import sortable
from exactprob.engine.kernel.uniforms.lazy import is_lazy
from exactprob.engine.shortcuts.cards.face_down import FaceDown, is_decided, turned_over
from exactprob.engine.shortcuts.inert import is_constant
from exactprob.engine.shortcuts.sets import UNORDERED_SETS
from exactprob.engine.shortcuts.sets.unordered import Unordered
from exactprob.engine.shortcuts.totals import BOOKKEEPING
from exactprob.engine.shortcuts.totals.running_totals import Bookkeeping, RunningTotal, is_addend

_MOST_FACTS = 10
_LONGEST_TAIL = 16
_TOTALS = ("len", "sum", "count")
_BLIND = ("len", "tail")
"""These facts do not look at the items."""


class Inquiry(NamedTuple):
    """Something that the code asks of a history, such as its "sum", or its "tail" of 2 items."""

    of: Bookkeeping
    name: str
    argument: Any
    shortcut: Shortcut = BOOKKEEPING


class _Growing(Abridged):
    """What lists and strings share. `_kept` has the value of each of the `_facts`."""

    __slots__ = ("_facts", "_kept")
    _fixed = ("_facts",)
    _held: ClassVar[tuple[str, ...]] = ("_kept",)
    _why = "more than a summary of the history is needed"
    _shortcut: Bookkeeping

    def __init__(self, attempt: Attempt, guess: Bookkeeping, items: object) -> None:
        super().__init__(attempt, guess)
        facts = attempt.shortcuts.guessed(Inquiry)
        self._facts = tuple(fact for fact in facts if fact.of == guess)
        self._kept = tuple(self._of_nothing(fact) for fact in self._facts)
        self._kept = self._after(items)

    def _of_nothing(self, fact: Inquiry) -> object:
        if fact.name in _TOTALS:
            guess = Bookkeeping(f"{fact.name}({self._shortcut.place}, {fact.argument!r})")
            is_total = self._attempt.shortcuts.allows(guess)
            return RunningTotal._of(self._attempt, guess, 0) if is_total else 0
        return False if fact.name == "has" else self._real()

    def _after(self, items: Any) -> tuple[object, ...]:
        """What is kept once these are added."""
        for annex in self._attempt.walker.annexes or ():
            # A replay has the real list, whose labels it would tell apart for longer.
            self._attempt.retry(annex.shortcut, "the labels are kept in a list")
        for fact in self._facts:
            if fact.name not in _BLIND:
                for item in items:
                    self._require_plain(item)
                break
        return tuple(map(self._updated, self._facts, self._kept, repeat(items)))

    def _require_plain(self, item: Any) -> None:
        """Using the item now must be the same as using it later."""
        if is_lazy(item) and not item._is_continuous:
            self._attempt.retry(item._owner().shortcut, "it is kept in a history")
        if not (type(item) is RunningTotal or is_constant(item)):
            self._give_up()

    def _updated(self, fact: Inquiry, kept: Any, items: Any) -> object:
        match fact.name:
            case "len":
                return kept + len(items)
            case "count":
                return kept + items.count(fact.argument)
            case "has":
                return kept or fact.argument in self._tail()[0] + items
            case "tail":
                return (kept + items)[-fact.argument :]
            case "sum":
                return self._sum(kept, items)
        if not sortable(kept + items) and kept + items:
            self._give_up()
        distinct = sorted({*kept, *items})
        return {"min": distinct[:1], "max": distinct[-1:], "set": distinct}[fact.name]

    def _sum(self, total: object, items: list[Any]) -> object:
        for item in items:
            if not (type(item) is RunningTotal or is_addend(item)):
                self._give_up()
            # `sum` adds floats in a way of its own, which matters once the result is looked at.
            if issubclass(type(total := total + item), float):
                self._give_up()
        return total

    def _fact(self, name: str, argument: object = None) -> Any:
        if (fact := Inquiry(self._shortcut, name, argument)) in self._facts:
            return self._kept[self._facts.index(fact)]
        if len(self._facts) >= _MOST_FACTS:
            self._give_up()
        self._attempt.walker.stop(Guess(fact))

    def _tail(self, size: int = 0) -> tuple[Any, int]:
        """At least so many of the last items, unless there are fewer; and how many are kept."""
        tail, longest = self._real(), 0
        for fact, kept in zip(self._facts, self._kept, strict=True):
            if fact.name == "tail" and fact.argument > longest:
                tail, longest = kept, fact.argument
        if size > _LONGEST_TAIL:
            self._give_up()
        return (tail, longest) if size <= longest else (self._fact("tail", size), size)

    def _length(self) -> Any:
        tail, size = self._tail()
        if len(tail) < size:
            return len(tail)
        if type(total := self._fact("len")) is not RunningTotal:
            return total
        length = total + 0

        def exceeds(number: int) -> bool:
            if size <= number < _LONGEST_TAIL // 2:
                self._tail(number + 1)
            return number < size

        length._exceeds = exceeds
        return length

    def __len__(self) -> int:
        return self._length().__index__()

    def __bool__(self) -> bool:
        return bool(self._tail(1)[0])

    def __getitem__(self, place: object) -> Any:
        if type(place) is int and place < 0:
            return self._tail(-place)[0][place]
        if type(place) is not slice or place.step is not None:
            self._give_up()
        ends = [place.start] if place.stop is None else [place.start, place.stop]
        if not all(type(end) is int and end < 0 for end in ends):
            self._give_up()
        return self._tail(-ends[0])[0][place]

    def _given_to(
        self, builtin: Callable[..., object], /, *args: object, **kwargs: object
    ) -> object:
        return self._length() if builtin is len and not args and not kwargs else NotImplemented


class ListHistory(_Growing, real=(list,)):
    """Stands in for a list that is only appended to.

    A hand that is only summed may have one card that is still face down, which waits in `_unseen`.
    A replay turns it over at the next `sum`, and would take two or more together.
    """

    __slots__ = ("_unseen",)
    _held, _takes_stand_ins = ("_kept", "_unseen"), True

    def __init__(self, attempt: Attempt, guess: Bookkeeping, items: object) -> None:
        self._unseen: FaceDown | None = None
        super().__init__(attempt, guess, items)

    def _after(self, items: Any) -> tuple[object, ...]:
        if FaceDown not in map(type, items) or {fact.name for fact in self._facts} != {"sum"}:
            return super()._after(items)
        for card in filter(is_unseen, items):
            self._unseen = card if self._unseen is None else self._give_up()
        return super()._after([turned_over(item) for item in items if not is_unseen(item)])

    def _kept_items(self) -> list[Any] | None:
        return self._tail()[0] or None

    def append(self, item: object, /) -> None:
        """A card that is face down is turned over only if a fact needs it at once."""
        if type(item) is FaceDown:
            asked = {fact.name for fact in self._facts}
            item = item if asked == {"sum"} or asked.issubset(_BLIND) else turned_over(item)
        self._kept = self._after([item])

    def extend(self, items: Any, /) -> None:
        if type(items) not in (list, tuple):
            self._give_up()
        self._kept = self._after(list(items))

    def __iadd__(self, items: object) -> ListHistory:
        self.extend(items)
        return self

    def clear(self) -> None:
        self._kept, self._unseen = tuple(self._of_nothing(fact) for fact in self._facts), None

    def count(self, item: object, /) -> Any:
        item = turned_over(item)
        return self._fact("count", item) if is_constant(item) else self._give_up()

    def __contains__(self, item: object) -> bool:
        return self._fact("has", item) if is_constant(item) else self._give_up()

    def _given_to(self, builtin: Callable[..., object], /, *args: object, **kwargs: Any) -> Any:
        if args or kwargs.keys() - {"default"}:
            return NotImplemented
        if builtin is min or builtin is max:
            return builtin(self._fact(builtin.__name__), **kwargs)
        if builtin is sum and not kwargs:
            return self._total()
        if builtin is set and not kwargs and self._attempt.shortcuts.allows(UNORDERED_SETS):
            return Unordered(self._attempt, set(self._fact("set")))
        if (builtin is statistics.mean or builtin is statistics.fmean) and not kwargs:
            return self._mean(builtin)
        return super()._given_to(builtin, **kwargs)

    def _total(self) -> Any:
        if (card := self._unseen) is not None:
            self._kept, self._unseen = self._after([turned_over(card)]), None
        return self._fact("sum")

    def _mean(self, builtin: object) -> object:
        """`mean` gives an int where whole numbers have a whole mean."""
        total, size = self._total(), len(self)
        if type(total) is not RunningTotal or not total._kinds <= {int, float} or not size:
            self._give_up()
        mean = total / size
        if builtin is statistics.mean:
            mean._kinds |= total._kinds
        return mean


def is_unseen(item: Any) -> bool:
    return type(item) is FaceDown and not is_decided(item)


class TextHistory(_Growing, real=(str,)):
    """Stands in for a string that is only added to at its end."""

    __slots__ = ()

    def _before_is(self) -> None:
        self._give_up()

    def __add__(self, text: object) -> TextHistory:
        longer = object.__new__(TextHistory)
        longer._attempt, longer._shortcut = self._attempt, self._shortcut
        longer._facts, longer._kept = self._facts, self._after(self._as_text(text))
        return longer

    __radd__ = Abridged._give_up

    def _as_text(self, text: object) -> str:
        return text if type(text) is str else self._give_up()

    def endswith(self, ending: object, /) -> bool:
        endings = ending if type(ending) is tuple else (ending,)
        longest = max((len(self._as_text(each)) for each in endings), default=0)
        return self._tail(longest)[0].endswith(ending)

    def count(self, letter: object, /) -> Any:
        return self._fact("count", letter) if len(self._as_text(letter)) == 1 else self._give_up()

    def __contains__(self, pattern: object) -> bool:
        self._tail(len(self._as_text(pattern)) - 1)
        return self._fact("has", pattern)


class UnreadSet(Abridged, real=(set,)):
    """Stands in for a set that is only added to."""

    __slots__ = ()
    _why = "the set is read"

    def add(self, member: object, /) -> None:
        _require_key(self, member)


class UnreadDict(Abridged, real=(dict,)):
    """Stands in for a dict whose entries are only set."""

    __slots__ = ()
    _why = "the dict is read"

    def __setitem__(self, key: object, value: object) -> None:
        _require_key(self, key)


def _require_key(container: Abridged, key: object) -> None:
    """A running total will do, since any number can be hashed."""
    if container._attempt.walker.annexes or not (type(key) is RunningTotal or is_constant(key)):
        container._give_up()
