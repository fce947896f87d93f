"""The places where a trial can leave something behind, each read and written as a flat list.

With one form for all, the same code compares any store, puts it back and keeps it in a state.
Each goes past the methods of the user's subclass, which could draw or change something themselves.
"""

from __future__ import annotations

import operator
import sys
import types
from collections import OrderedDict
from collections.abc import Callable, Iterable
from contextlib import suppress
from itertools import chain
from typing import Any, NamedTuple

from exactprob.source.place import Place
from exactprob.source.reflection import (
    MISSING,
    native_base,
    read_cell,
    read_slot,
    set_on_class,
    slots_of,
)

_CODE = operator.attrgetter("__code__")


class Origin(NamedTuple):
    """How the simulator reaches an object: by what name, in the function on which line."""

    name: str
    place: Place | None


class IrreversibleError(Exception):
    """A store has changed, and cannot be put back."""


class Store:
    """Part of an object that outlives a trial."""

    has_keys = False
    """Whether the contents are keys and values in turn."""
    is_namespace = False
    """Whether each entry is a variable of its own, and not one item of a collection."""
    is_bytes = False
    """Whether the contents are made anew at each reading, and so are compared by value."""
    is_referenced = False
    """Whether the garbage collector lists the contents, which it does for many objects at once."""
    takes_any_value = False
    """Whether a stand-in could be put in place of a value in it, without being hashed or read."""
    package: str | None = None
    """For the names of a module, a class or a function: the package that defines it."""

    def __init__(self, owner: Any, origin: Origin) -> None:
        self.owner, self.origin = owner, origin

    def read(self) -> list[Any]:
        raise NotImplementedError

    def write(self, contents: list[object]) -> None:
        raise NotImplementedError

    def is_same(self, contents: list[object], others: list[object]) -> bool:
        if self.is_bytes:
            return contents == others
        return len(contents) == len(others) and all(map(operator.is_, contents, others))

    def views(self) -> list[Iterable[object]] | None:
        """Live views of the contents, where there are some, which are quicker than `read`."""
        return None

    def value_places(self, contents: list[object]) -> range:
        if not self.takes_any_value:
            return range(0)
        return range(1, len(contents), 2) if self.has_keys else range(len(contents))

    def name_at(self, place: int, contents: list[object]) -> str:
        """What the simulator calls the entry at this place."""
        return self.origin.name


class ItemStore(Store):
    """A list or a deque."""

    is_referenced = takes_any_value = True

    def read(self) -> list[Any]:
        return list(native_base(type(self.owner)).__iter__(self.owner))  # type: ignore[attr-defined]

    def write(self, contents: list[Any]) -> None:
        native: Any = native_base(type(self.owner))
        native.clear(self.owner)
        native.extend(self.owner, contents)


class MemberStore(ItemStore):
    """A set."""

    takes_any_value = False

    def write(self, contents: list[Any]) -> None:
        set.clear(self.owner)
        set.update(self.owner, contents)


class EntryStore(Store):
    """A dict that holds data."""

    has_keys = takes_any_value = True

    def _native(self) -> Any:
        return OrderedDict if isinstance(self.owner, OrderedDict) else dict

    def read(self) -> list[Any]:
        return list(chain.from_iterable(self._native().items(self.owner)))

    def write(self, contents: list[object]) -> None:
        native = self._native()
        native.clear(self.owner)
        for key, value in zip(contents[::2], contents[1::2], strict=True):
            native.__setitem__(self.owner, key, value)

    def views(self) -> list[Iterable[object]] | None:
        return [self._native().keys(self.owner), self._native().values(self.owner)]


class CacheStore(EntryStore):
    """A cache of `cachetools`. Its counts of use only decide what it forgets, so they are left."""

    def read(self) -> list[Any]:
        get = sys.modules["cachetools"].Cache.__getitem__
        return [part for key in list(self.owner) for part in (key, get(self.owner, key))]

    def write(self, contents: list[Any]) -> None:
        self.owner.clear()
        self.owner.update(zip(contents[::2], contents[1::2], strict=True))

    def views(self) -> list[Iterable[object]] | None:
        return None


class NameStore(Store):
    """The globals of a module, or the attributes of an object. `prefix` comes before each name."""

    has_keys = is_namespace = takes_any_value = True

    def __init__(self, owner: object, origin: Origin, prefix: str, module: str = "") -> None:
        super().__init__(owner, origin)
        self.package = module.partition(".")[0] or None
        self._names: Any = vars(owner) if isinstance(owner, type) else owner
        self._prefix, self.is_referenced = prefix, not isinstance(owner, type)

    def read(self) -> list[Any]:
        return list(chain.from_iterable(self._names.items()))

    def write(self, contents: list[Any]) -> None:
        wanted = dict(zip(contents[::2], contents[1::2], strict=True))
        if not isinstance(self.owner, type):
            self._names.clear()
            self._names.update(wanted)
            return
        for name in [*self._names, *wanted]:
            if self._names.get(name, MISSING) is not wanted.get(name, MISSING):
                set_on_class(self.owner, name, wanted.get(name, MISSING))

    def views(self) -> list[Iterable[object]] | None:
        return [self._names.values()]

    def name_at(self, place: int, contents: list[object]) -> str:
        return f"{self._prefix}{contents[place - place % 2]}"


class CellStore(Store):
    """A variable of a closure."""

    is_namespace = is_referenced = takes_any_value = True

    def read(self) -> list[Any]:
        return [read_cell(self.owner)]

    def write(self, contents: list[Any]) -> None:
        if contents[0] is not MISSING:
            self.owner.cell_contents = contents[0]
        elif read_cell(self.owner) is not MISSING:
            del self.owner.cell_contents


class SlotStore(Store):
    """The attributes of an object that has `__slots__`."""

    is_namespace = is_referenced = takes_any_value = True

    def __init__(self, owner: object, origin: Origin) -> None:
        super().__init__(owner, origin)
        self._members: list[types.MemberDescriptorType] = slots_of(type(owner))

    def read(self) -> list[Any]:
        return [read_slot(member, self.owner) for member in self._members]

    def write(self, contents: list[object]) -> None:
        for member, value in zip(self._members, contents, strict=True):
            if value is not MISSING:
                member.__set__(self.owner, value)
            else:
                with suppress(AttributeError):
                    member.__delete__(self.owner)

    def name_at(self, place: int, contents: list[object]) -> str:
        return f"{self.origin.name}.{self._members[place].__name__}"


class LevelStore(Store):
    """The level of a logger, which is all of it that code may act on."""

    def read(self) -> list[Any]:
        return [self.owner.level]

    def write(self, contents: list[Any]) -> None:
        self.owner.setLevel(contents[0])


class ShellStore(Store):
    """An object's class, and the dict that holds its attributes. Either can be replaced whole."""

    is_referenced = True

    def read(self) -> list[Any]:
        return [type(self.owner), object.__getattribute__(self.owner, "__dict__")]

    def write(self, contents: list[object]) -> None:
        if type(self.owner) is not contents[0]:
            object.__setattr__(self.owner, "__class__", contents[0])
        object.__setattr__(self.owner, "__dict__", contents[1])


class CodeStore(Store):
    """The code of some functions. A package may compile a function's code on its first call."""

    takes_any_value = True

    def read(self) -> list[Any]:
        return list(map(_CODE, self.owner))

    def write(self, contents: list[Any]) -> None:
        for function, code in zip(self.owner, contents, strict=True):
            function.__code__ = code


class ByteStore(Store):
    """An array of numbers, or another buffer."""

    is_bytes = True

    def read(self) -> list[Any]:
        owner = self.owner
        is_array = hasattr(owner, "dtype")  # A masked one fills its gaps in its own `tobytes`.
        data = sys.modules["numpy"].asarray(owner).tobytes() if is_array else bytes(owner)
        return [data, repr(getattr(owner, "shape", None)).encode()]

    def write(self, contents: list[Any]) -> None:
        owner, now = self.owner, self.read()
        if (len(now[0]), now[1]) != (len(contents[0]), contents[1]):
            raise IrreversibleError
        if hasattr(owner, "dtype"):
            flat = sys.modules["numpy"].frombuffer(contents[0], owner.dtype)
            owner[...] = flat.reshape(owner.shape)
        else:
            memoryview(owner).cast("B")[:] = contents[0]


class ObjectArrayStore(Store):
    """A NumPy array of objects."""

    takes_any_value = True

    def read(self) -> list[Any]:
        return list(self.owner.flat)

    def write(self, contents: list[Any]) -> None:
        places = sys.modules["numpy"].ndindex(self.owner.shape)
        for place, item in zip(places, contents, strict=True):
            self.owner[place] = item


class OpaqueStore(Store):
    """An object whose state can be seen, by the function `look`, but not put back."""

    is_bytes = True

    def __init__(self, owner: object, origin: Origin, look: Callable[[Any], object]) -> None:
        super().__init__(owner, origin)
        self._look = look

    def read(self) -> list[Any]:
        return [self._look(self.owner)]

    def write(self, contents: list[object]) -> None:
        raise IrreversibleError
