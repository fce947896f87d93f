"""What each face of a die, or each card of a pile, stands for.

Faces are numbered, and a set of them is a mask with one bit for each.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Iterator
from typing import Any

from exactprob.engine.reflection import MISSING
from exactprob.engine.replay.dealing import likeness
from exactprob.engine.values.inert import is_discrete

Faces = tuple[tuple[int, Any], ...]
"""Each value with the mask of the faces that have it. A face in no mask is left out."""
LEFT = object()
"""What a function gives for a face that it leaves out."""


def faces_of(values: Iterable[Any]) -> Faces:
    return _merged((1 << number, value) for number, value in enumerate(values))


def _merged(pairs: Iterable[tuple[int, Any]]) -> Faces:
    found: dict[Hashable, tuple[int, Any]] = {}
    for mask, value in pairs:
        key = likeness(value)
        found[key] = (found[key][0] | mask, value) if key in found else (mask, value)
    return tuple(found.values())


def mapped(faces: Faces, function: Callable[[Any], Any]) -> Faces | None:
    """None if the function fails on any face, or gives a value that is not discrete."""
    try:
        pairs = [(mask, function(value)) for mask, value in faces]
    except Exception:
        return None
    pairs = [pair for pair in pairs if pair[1] is not LEFT]
    is_fit = all(value is not MISSING and is_discrete(value) for _, value in pairs)
    return _merged(pairs) if is_fit else None


def mask_of(faces: Iterable[tuple[int, Any]]) -> int:
    """The masks have no bit in common."""
    return sum(mask for mask, _ in faces)


def bits_of(mask: int) -> Iterator[int]:
    while mask:
        lowest = mask & -mask
        yield lowest.bit_length() - 1
        mask ^= lowest
