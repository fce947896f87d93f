"""What each face of a die, or each card of a pile, stands for.

Faces are numbered, and a set of them is a mask with one bit for each.
"""

from __future__ import annotations

import marshal
from collections.abc import Callable, Hashable, Iterable
from functools import cached_property
from typing import Any

from exactprob.engine.kernel.replay.attempt import Attempt
from exactprob.engine.kernel.replay.dealing import likeness
from exactprob.engine.kernel.replay.stand_ins import Contents, Freezable, Parts
from exactprob.engine.shortcuts.inert import as_tuple, is_discrete

LEFT = object()
"""What a function gives for a face that it leaves out."""
_MOST_INTERNED = 10_000


class Faces(tuple[tuple[int, Any], ...], Freezable):
    """Each value with the mask of the faces that have it. A face in no mask is left out.

    Equal tables of built-in values are one object, so that what is worked out from one serves
    every path.
    """

    _has_identity = False
    key: bytes | None = None
    """What it is interned under, if it is."""

    def _freeze(self, contents: Contents) -> Parts:
        return (self.key, ()) if self.key else (None, self)

    def _thaw(self, attempt: Attempt, fixed: Any, held: list[Any]) -> object:
        return _interned[fixed] if fixed else Faces(held)

    def __hash__(self) -> int:
        return self._hash

    @cached_property
    def _hash(self) -> int:
        """A large table is a key on every path."""
        return tuple.__hash__(self)

    @cached_property
    def masks(self) -> tuple[int, ...]:
        return tuple(mask for mask, _ in self)

    @cached_property
    def is_discrete(self) -> bool:
        return all(is_discrete(value) for _, value in self)

    @cached_property
    def derived(self) -> dict[Hashable, Faces | None] | None:
        """The results of `mapped`. None if a value could change."""
        is_fixed = all(is_discrete(as_tuple(x)) and not type(x).__dictoffset__ for _, x in self)
        return {} if self.is_discrete or is_fixed else None


_interned: dict[bytes, Faces] = {}


def faces_of(values: Iterable[object]) -> Faces:
    values = list(values)
    return _once(values, lambda: _merged((1 << number, x) for number, x in enumerate(values)))


def _once(contents: Any, make: Callable[[], Faces]) -> Faces:
    """`marshal` is a quick key that tells 1 from True. It takes only the built-in types."""
    try:
        key = marshal.dumps(contents, 0)
    except ValueError:
        return make()
    if (faces := _interned.get(key)) is None:
        faces = make()
        if faces.is_discrete and len(_interned) < _MOST_INTERNED:
            _interned[key], faces.key = faces, key
    return faces


def _merged(pairs: Iterable[tuple[int, object]]) -> Faces:
    found: dict[Hashable, tuple[int, object]] = {}
    for mask, value in pairs:
        key = likeness(value)
        found[key] = (found[key][0] | mask, value) if key in found else (mask, value)
    return Faces(found.values())


def mapped(faces: Faces, function: Callable[[object], Any], name: Hashable = None) -> Faces | None:
    """None if the function fails on any face, or gives a value that is not discrete.

    Functions with the same `name` must be the same.
    """
    if name is not None and faces.derived is not None:
        if name not in faces.derived:
            faces.derived[name] = mapped(faces, function)
        return faces.derived[name]
    try:
        pairs = [(mask, result) for mask, x in faces if (result := function(x)) is not LEFT]
    except Exception:
        return None
    if not all(is_discrete(value) for _, value in pairs):
        return None
    merged = _merged(pairs)
    return _once(tuple(merged), lambda: merged)


def are_same(faces: Faces, others: Faces) -> bool:
    return likeness(tuple(faces)) == likeness(tuple(others))


def mask_of(faces: Iterable[tuple[int, Any]]) -> int:
    """The masks have no bit in common."""
    return sum(mask for mask, _ in faces)
