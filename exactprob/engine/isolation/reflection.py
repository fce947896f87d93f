"""Ways to look into Python objects without running their own code."""

import functools
import operator
import types
from collections.abc import Callable
from typing import Any

MISSING = object()
Slot = tuple[Callable[[], Any], Callable[[Any], Any]]
"""How to read an object where it is held, and how to replace it there."""

_IMMUTABLE_TYPE = 1 << 8


def item_slot(container: Any, key: Any) -> Slot:
    return (
        functools.partial(operator.getitem, container, key),
        functools.partial(operator.setitem, container, key),
    )


def attribute_slot(owner: Any, name: str) -> Slot:
    return functools.partial(getattr, owner, name), functools.partial(setattr, owner, name)


def entry_slot(whole: Slot, index: int) -> Slot:
    """An entry of a tuple, which is replaced by replacing the tuple."""
    read, write = whole
    return lambda: read()[index], lambda new: write((*read()[:index], new, *read()[index + 1 :]))


def is_code(value: Any) -> bool:
    """Whether using this attribute may run Python code."""
    wrappers = (staticmethod, classmethod, property, functools.cached_property)
    return isinstance(value, wrappers) or (callable(value) and not isinstance(value, type))


def native_base(cls: type) -> type:
    """The nearest ancestor that is written in C, which may be the class itself."""
    return next(base for base in cls.__mro__ if base.__flags__ & _IMMUTABLE_TYPE)


def slots_of(cls: type) -> list[Any]:
    return [
        member
        for base in cls.__mro__
        if "__slots__" in vars(base)
        for member in vars(base).values()
        if type(member) is types.MemberDescriptorType
    ]


def read_slot(member: Any, owner: Any) -> Any:
    try:
        return member.__get__(owner)
    except AttributeError:
        return MISSING


def read_cell(cell: Any) -> Any:
    try:
        return cell.cell_contents
    except ValueError:
        return MISSING


def fingerprint(container: Any, kept: list[Any]) -> str:
    """The identities of the contents. The first contents are kept, so that no id is used again."""
    contents = list(native_base(type(container)).__iter__(container))  # type: ignore[attr-defined]
    if isinstance(container, dict):
        contents += dict.values(container)
    if not kept:
        kept.append(contents)
    return str(list(map(id, contents)))


def numpy_state(generator: Any) -> bytes:
    import pickle

    if hasattr(generator, "bit_generator"):
        bits = generator.bit_generator
        return pickle.dumps((bits.state, getattr(bits.seed_seq, "n_children_spawned", 0)))
    return pickle.dumps(generator.get_state(legacy=False))
