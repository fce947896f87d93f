"""What any of the engine's stand-ins stands in for."""

import sys
from typing import Any

from exactprob.engine.shortcuts import Shortcut
from exactprob.engine.values.abridged import ABRIDGED
from exactprob.engine.values.face_down import FaceDown, turned_over
from exactprob.engine.values.integers import LazyInteger
from exactprob.engine.values.uniform import LazyUniform
from exactprob.engine.values.unordered import Unordered

_ENGINE = __name__.rpartition(".values.")[0]


def is_stand_in(value: Any) -> bool:
    return str(type(value).__module__).startswith(_ENGINE)


def real_type(value: Any) -> type:
    if not is_stand_in(value):
        return type(value)
    if type(value) is LazyUniform:
        return sys.modules["numpy"].float64 if value.is_numpy else float
    return next(k for k in value.__class__.__mro__ if not k.__module__.startswith(_ENGINE))


def concrete(value: Any) -> Any:
    """The real thing, for a place that outlives the path. A uniform draw has none, and stays."""
    kind = type(value)
    if kind is LazyInteger:
        return value._value()
    if kind is FaceDown:
        return turned_over(value)
    if kind in ABRIDGED:
        value._give_up()
    if kind is Unordered:
        value.attempt.retry(Shortcut.UNORDERED_SETS, "the set is kept beyond the trial")
    if kind is tuple and any(type(item) is tuple or is_stand_in(item) for item in value):
        return tuple(map(concrete, value))
    return value
