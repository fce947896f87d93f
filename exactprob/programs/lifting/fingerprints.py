"""Says what a trial's values are, so that two entries of a loop can be told apart."""

import hashlib
import io
import pickle
import re
from collections.abc import Collection, Mapping
from contextlib import suppress
from types import FunctionType, ModuleType
from typing import Any, NamedTuple

import numpy as np

from exactprob.core.simulator import assignments
from exactprob.programs.lifting.belongings import (
    CONTAINERS,
    GENERATORS,
    PLAIN,
    Belongings,
    parts_of,
)


class Setting(NamedTuple):
    """One of the values that a loop was entered with."""

    shown: str
    fingerprint: str


def settings_of(reach: Belongings, scratch: Collection[str] = ()) -> dict[str, Setting]:
    """By label. What each turn overwrites, or shuffles, is in `scratch`."""
    found: dict[str, Setting] = {}
    values = [(x.label, x.slot[0]()) for x in reach.holders] + list(reach.objects.values())
    opaque = {id(value) for _, value in reach.opaque}
    for label, value in values:
        if isinstance(value, (ModuleType, *GENERATORS)):
            continue
        if label in scratch and not isinstance(value, list | np.ndarray):
            continue
        text = repr(steady_pickle(value)) if id(value) in opaque else _text(value, label in scratch)
        earlier = found[label].fingerprint if label in found else ""
        digest = hashlib.sha256((earlier + text).encode(errors="replace")).hexdigest()
        found[label] = Setting(found[label].shown if label in found else _shown(value), digest)
    return found


def _text(value: Any, is_unordered: bool = False) -> str:
    """What it holds that is not plain has a label of its own."""
    if isinstance(value, np.ndarray):
        value = [value.shape, *value.ravel().tolist()]
    if isinstance(value, Mapping):
        return repr([(_item(key), _item(x)) for key, x in value.items()])
    if isinstance(value, (*CONTAINERS, tuple, frozenset)):
        items = [_item(x) for x in value]
        return repr(sorted(items) if is_unordered or isinstance(value, set | frozenset) else items)
    defaults = getattr(value, "__kwdefaults__", None) or getattr(value, "keywords", None)
    parts = [_item(part) for _, part in parts_of("", value)] if callable(value) else []
    return repr([_item(value), parts, _text(defaults) if isinstance(defaults, dict) else ""])


def _item(value: Any) -> str:
    if isinstance(value, FunctionType):
        return (
            f"{value.__qualname__} {value.__code__.co_firstlineno} {_text(value.__defaults__)}"
            + str(list(value.__code__.co_positions())[-1:])
        )
    if isinstance(value, tuple):
        return _text(value)
    return repr(value) if isinstance(value, PLAIN) else str(getattr(value, "__name__", type(value)))


def _shown(value: object) -> str:
    with suppress(Exception):
        return re.sub(r"^=", "", assignments({"": value}))
    return type(value).__name__


class _Steady(pickle.Pickler):
    """Leaves out generators, which are meant to move."""

    def persistent_id(self, value: object) -> int | None:
        return 0 if isinstance(value, GENERATORS) else None


def steady_pickle(value: object) -> bytes:
    with suppress(Exception):
        _Steady(file := io.BytesIO()).dump(value)
        return file.getvalue()
    return b""
