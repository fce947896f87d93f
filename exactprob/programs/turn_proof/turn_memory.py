"""The places that outlive a turn: which any turn may write, and which this one has surely set."""

import dataclasses
import enum
from collections import defaultdict, deque
from collections.abc import Hashable, Iterator, Mapping
from contextlib import contextmanager
from types import BuiltinMethodType, FunctionType, MethodType, ModuleType, SimpleNamespace
from typing import Any

import numpy as np

from exactprob.programs.lifting.belongings import CONTAINERS, PLAIN, Belongings, is_users
from exactprob.programs.turn_proof.things import (
    NO_THING,
    SOME,
    ArrayView,
    Lasting,
    NativeMethod,
    NewObject,
    OwnMethod,
    Thing,
    Things,
    Unchanging,
    either,
    known,
    vague,
)
from exactprob.source.place import Place
from exactprob.source.reflection import MISSING, native_base, read_slot, slots_of

HOLDS_ITEMS = (*CONTAINERS, tuple, frozenset)
UNREACHED = -1
"""Where no run comes, every place counts as set."""


class Aspect(enum.Enum):
    """What of a container is written. One item at a known key is an `Unchanging`."""

    ITEMS = "some items, in their places"
    KEYS = "which keys a dict has"
    ORDER = "the order of its items"
    WHOLE = "anything"


def is_unchanging(value: object) -> bool:
    if type(value) in (tuple, frozenset):
        return all(map(is_unchanging, value))  # type: ignore[call-overload]
    return isinstance(value, PLAIN) and not isinstance(value, enum.Enum)


def has_own_attributes(value: object) -> bool:
    return type(value) is SimpleNamespace or is_users(type(value))


def attributes_of(value: Any) -> dict[str, Any]:
    slots = {x.__name__: read_slot(x, value) for x in slots_of(type(value))}
    return {**getattr(value, "__dict__", {}), **slots}


class TurnMemory:
    """All but `sure` and `doubts` only grows, so a turn is read again until nothing is new."""

    def __init__(self, reach: Belongings) -> None:
        self.sure = 0
        """A bit for each place that this turn has set, on every way to here."""
        self.doubts: dict[str, Place] = {}
        """What may be read as an earlier turn left it, and where."""
        self.here = Place("", 0)
        self.growth = self.draws = 0
        self.cached: dict[Thing, str] = {}
        """What a cache or a `defaultdict` may hand to more than one turn, with its label."""
        self._reach = reach
        self._held: dict[tuple[object, Hashable], Things] = {}
        self._written: dict[Lasting, set[Hashable]] = defaultdict(set)
        self._bits: dict[tuple[Lasting, Hashable], int] = {}
        self._lasting: dict[int, Lasting] = {}
        self._at_entry: dict[tuple[Lasting, bool], Things] = {}

    def lasting(self, value: object) -> Lasting:
        if id(value) not in self._lasting:
            self._lasting[id(value)] = Lasting(value)
        return self._lasting[id(value)]

    def things(self, value: Any) -> Things:
        return NO_THING if value is MISSING else frozenset({self._thing(value)})

    def _thing(self, value: Any) -> Thing:
        if is_unchanging(value):
            return Unchanging(value)
        owner = value.__self__ if isinstance(value, MethodType | BuiltinMethodType) else None
        if owner is None or isinstance(owner, ModuleType):
            return self.lasting(value)
        if type(function := getattr(value, "__func__", None)) is FunctionType and is_users(
            function
        ):
            return OwnMethod(self.lasting(function), self._thing(owner))
        return NativeMethod(self._thing(owner), value.__name__)

    def label(self, owner: Lasting, part: Hashable = None) -> str:
        whole = self._reach.objects.get(id(owner.value), ("", None))[0]
        whole = whole or getattr(owner.value, "__name__", "")
        if not isinstance(part, str):
            return whole or f"a {type(owner.value).__name__}"
        for holder in self._reach.holders:
            if holder.owner is owner.value and (holder.word.lstrip(".") == part or not part):
                return holder.label
        return f"{whole}.{part}" if whole else part

    def doubt(self, label: str) -> None:
        self.doubts.setdefault(label, self.here)

    def written(self) -> set[str]:
        return {self.label(owner, x) for owner, parts in self._written.items() for x in parts}

    def reordered(self) -> list[str]:
        """What only ever changes its order."""
        return [self.label(x) for x, parts in self._written.items() if parts == {Aspect.ORDER}]

    @contextmanager
    def perhaps(self) -> Iterator[None]:
        """For what may not happen, or may happen later."""
        sure = self.sure
        yield
        self.sure = sure

    def is_sure(self, owner: Lasting, part: Hashable) -> bool:
        return bool(self.sure & self._bit(owner, part))

    def _bit(self, owner: Lasting, part: Hashable) -> int:
        return 1 << self._bits.setdefault((owner, part), len(self._bits))

    def held(self, owner: object, part: Hashable = Aspect.ITEMS) -> Things:
        """What turns may put there."""
        return self._held.get((owner, part), NO_THING)

    def hold(self, owner: object, things: Things, part: Hashable = Aspect.ITEMS) -> None:
        if not (things := vague(things)) <= (old := self.held(owner, part)):
            self._held[owner, part] = old | things
            self.growth += 1

    def new(self, site: object, items: Things, kind: type | None = None) -> Things:
        self.hold(made := NewObject(site, kind), items)
        return frozenset({made})

    def _write(self, owner: Thing, part: Hashable, is_sure: bool = False) -> None:
        if owner in self.cached:
            self.doubt(self.cached[owner])
        if isinstance(owner, ArrayView):
            self._write(owner.array, Aspect.ITEMS)
        elif isinstance(owner, Lasting):
            self.growth += part not in self._written[owner]
            self._written[owner].add(part)
            self.sure |= self._bit(owner, part) if is_sure else 0

    def variable(self, owner: Lasting, name: str, at_entry: object) -> Things:
        """An attribute, a global, or with no name the contents of a cell."""
        if name not in self._written[owner]:
            return self.things(at_entry)
        if self.is_sure(owner, name):
            return self.held(owner, name)
        self.doubt(self.label(owner, name))
        return self.held(owner, name) | vague(self.things(at_entry))

    def set_variable(self, owner: Thing, name: str, things: Things, is_sure: bool) -> None:
        self.hold(owner, things, name)
        self._write(owner, name, is_sure)

    def change(self, owner: Thing, aspect: Aspect, items: Things, is_sure: bool = False) -> None:
        """With `is_sure`, nothing is left of that aspect as it was."""
        if isinstance(owner, Lasting) and not isinstance(owner.value, CONTAINERS):
            if not isinstance(owner.value, HOLDS_ITEMS) and not has_own_attributes(owner.value):
                self.doubt(self.label(owner))
            return
        if aspect is Aspect.ORDER:
            self.items(frozenset({owner}), in_any_order=True)
        is_array = isinstance(owner, Lasting) and isinstance(owner.value, np.ndarray)
        if is_array and aspect is Aspect.WHOLE and not is_sure:
            aspect = Aspect.ITEMS
        self.hold(owner, items)
        self._write(owner, aspect, is_sure)

    def set_item(self, owners: Things, keys: Things, items: Things, is_there: bool) -> None:
        """`is_there`: the item has just been read, so a plain dict has its key."""
        for owner in owners:
            value = owner.value if isinstance(owner, Lasting) else None
            is_dict = isinstance(value, dict)
            self.hold(
                owner, keys if is_dict or isinstance(owner, NewObject) else NO_THING, Aspect.KEYS
            )
            if not isinstance(owner, Lasting) or not isinstance(value, CONTAINERS):
                self.change(owner, Aspect.ITEMS, items)
                continue
            key = _key_in(value, known(keys))
            if (
                isinstance(value, dict)
                and key not in value
                and not (is_there and type(value) is dict)
            ):
                self._write(owner, Aspect.KEYS)
            if not is_dict:
                self.length(owner)
            self.hold(owner, items)
            is_sure = key is not MISSING and len(owners) == 1
            self._write(owner, Aspect.ITEMS if key is MISSING else Unchanging(key), is_sure)

    def length(self, owner: Lasting) -> Things:
        parts = self._written[owner]
        is_array = isinstance(owner.value, np.ndarray)
        if is_array or not parts & {Aspect.WHOLE, Aspect.KEYS}:
            return self.things(len(owner.value)) if getattr(owner.value, "ndim", 1) else SOME
        if not self.is_sure(owner, Aspect.WHOLE):
            self.doubt(self.label(owner))
        return SOME

    def in_order(self, owner: Lasting) -> list[Things] | None:
        """What a `for` over it gives, if no turn changes that."""
        value, parts = owner.value, self._written[owner]
        is_fixed = not parts & {Aspect.WHOLE, Aspect.KEYS} if type(value) is dict else not parts
        is_listed = type(value) in (list, tuple, dict, deque)
        return [self.things(x) for x in value] if is_fixed and is_listed else None

    def items(
        self, owners: Things, keys: Things | None = None, in_any_order: bool = False
    ) -> Things:
        """Those at these keys. With no keys it is iterated, and a dict gives its own."""
        return either(self._items(owner, keys, in_any_order) for owner in owners)

    def contents(self, owners: Things, in_any_order: bool = False) -> Things:
        """Both keys and values."""
        return either(
            self._items(x, None, in_any_order) | self._values(x, MISSING, in_any_order)
            for x in owners
        )

    def _items(self, owner: Thing, keys: Things | None, in_any_order: bool) -> Things:
        value = owner.value if isinstance(owner, Lasting) else None
        if keys is None and isinstance(owner, Lasting) and isinstance(value, dict):
            self.length(owner)
            return self._entry_items(owner, are_keys=True) | self.held(owner, Aspect.KEYS)
        key = MISSING if keys is None else _key_in(value, known(keys))
        if isinstance(owner, Lasting) and isinstance(value, defaultdict) and key not in value:
            self._write(owner, Aspect.KEYS)
            self.hold(owner, self.new(owner, frozenset({NewObject(owner)}) | SOME) | SOME)
            self.cached[NewObject(owner)] = self.label(owner)
        found = self._values(owner, key, in_any_order)
        return found if keys is not None else found | self.held(owner, Aspect.KEYS)

    def _values(self, owner: Thing, key: Any, in_any_order: bool) -> Things:
        match owner:
            case Unchanging():
                return SOME
            case NewObject():
                return self.held(owner)
            case ArrayView(array, dimensions):
                return self._values(array, MISSING, False) if dimensions > 1 else self._cells(array)
            case Lasting(value) if isinstance(value, HOLDS_ITEMS):
                if self._is_stale(owner, key, in_any_order):
                    self.doubt(self.label(owner))
                if isinstance(value, np.ndarray):
                    rows = frozenset({ArrayView(owner, value.ndim - 1)})
                    return rows if value.ndim > 1 else self._entry_items(owner) | self.held(owner)
                if key is not MISSING and not self._written[owner]:
                    return self.things(_item_at(value, key))
                if self.is_sure(owner, Aspect.WHOLE):
                    return self.held(owner)
                return self.held(owner) | self._entry_items(owner)
            case Lasting(value) if isinstance(value, enum.EnumType):
                return either(map(self.things, value.__members__.values()))
            case Lasting(value) if not has_own_attributes(value) and not callable(value):
                if isinstance(value, Iterator):
                    self.doubt(self.label(owner))
                return SOME | {owner}
        return NO_THING

    def _cells(self, array: Lasting) -> Things:
        self._values(array, MISSING, False)
        return self._entry_items(array) | self.held(array)

    def _entry_items(self, owner: Lasting, are_keys: bool = False) -> Things:
        if (owner, are_keys) not in self._at_entry:
            items = owner.value
            if isinstance(items, np.ndarray):
                items = items.ravel().tolist() if items.dtype == object else [0]
            elif isinstance(items, dict):
                items = dict.keys(items) if are_keys else dict.values(items)
            others = [x for x in items if not is_unchanging(x)]
            plain = SOME if len(others) < len(items) or not others else NO_THING
            self._at_entry[owner, are_keys] = frozenset(map(self._thing, others)) | plain
        return self._at_entry[owner, are_keys]

    def _is_stale(self, owner: Lasting, key: Any, in_any_order: bool) -> bool:
        value, parts = owner.value, {x for x in self._written[owner] if not isinstance(x, str)}
        if not parts or self.is_sure(owner, Aspect.WHOLE):
            return False
        moves = parts & (
            {Aspect.ORDER} if isinstance(value, np.ndarray) else {Aspect.ORDER, Aspect.WHOLE}
        )
        if key is not MISSING and (isinstance(value, dict) or not moves):
            is_written = parts & {Aspect.ITEMS, Aspect.WHOLE, Unchanging(key)}
            return bool(is_written) and not self.is_sure(owner, Unchanging(key))
        if Aspect.WHOLE in moves or (Aspect.KEYS in parts and isinstance(value, Mapping)):
            return True
        keys = value if isinstance(value, dict) else range(len(value))
        if all(is_unchanging(x) and self.is_sure(owner, Unchanging(x)) for x in keys):
            return False
        if Aspect.ORDER in parts:
            is_shuffled = in_any_order or self.is_sure(owner, Aspect.ORDER)
            return parts != {Aspect.ORDER} or not is_shuffled
        return not all(isinstance(x, Unchanging) and self.is_sure(owner, x) for x in parts)

    def attributes(self, owner: Thing) -> Things:
        """All of them, for code that is not followed."""
        if isinstance(owner, NewObject):
            return self.held(owner, Aspect.WHOLE)
        if not isinstance(owner, Lasting) or not has_own_attributes(owner.value):
            return NO_THING
        own = attributes_of(owner.value)
        names = {*own, *(x for x in self._written[owner] if isinstance(x, str))}
        return either(self.variable(owner, x, own.get(x, MISSING)) for x in names if x[:2] != "__")

    def everything_in(self, things: Things, opens_objects: bool = True) -> Things:
        """Reads them to any depth. An operator opens only those objects that compare by value."""
        found, waiting = set(things), list(things)
        while waiting:
            value = getattr(owner := waiting.pop(), "value", None)
            inner = self.contents(frozenset({owner}))
            kind = owner.kind if isinstance(owner, NewObject) else type(value)
            if opens_objects or kind is SimpleNamespace or dataclasses.is_dataclass(kind):
                inner |= self.attributes(owner)
            waiting += inner - found
            found |= inner
        return frozenset(found)


def _key_in(container: object, key: Any) -> Any:
    """`MISSING` unless it names one place."""
    if isinstance(container, dict):
        return key
    if type(key) is not int or not isinstance(container, list | tuple | deque | np.ndarray):
        return MISSING
    size = len(container) if getattr(container, "ndim", 1) else 0
    return key % size if -size <= key < size else MISSING


def _item_at(container: Any, key: Any) -> object:
    """Past the methods of the user's subclass. A `Counter` has 0 for a key that it lacks."""
    if isinstance(container, dict):
        return dict.get(container, key, 0)
    native: Any = native_base(type(container))
    return native.__getitem__(container, key)
