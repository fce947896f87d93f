"""What lies inside the objects of NumPy, SciPy, pandas and the like.

Their compiled code takes the types of their own parts on trust. It would read a stand-in there as
if it were the real thing, unheard, and perhaps crash.
"""

from __future__ import annotations

import gc
import sys
from collections.abc import Iterable, Mapping
from contextlib import suppress
from types import FunctionType, ModuleType
from typing import Any

from exactprob.source.ownership import Author, author_of_module, home, is_plumbing


def inside_libraries(lasting: Mapping[int, object]) -> set[int]:
    """The ids of the objects of such libraries among these, and of their parts."""
    kinds = {id(type(value)): type(value) for value in lasting.values()}
    theirs = {key for key, kind in kinds.items() if _is_numerical(kind)}
    return parts_of((value for value in lasting.values() if id(type(value)) in theirs), lasting)


def _is_numerical(kind: type) -> bool:
    """Whether it is a class of such a library, or derives from one."""
    modules = filter(is_plumbing, map(home, kind.__mro__))
    return any(author_of_module(x) not in (Author.PYTHON, Author.EXACTPROB) for x in modules)


def parts_of(objects: Iterable[object], lasting: Mapping[int, object]) -> set[int]:
    """The ids of these, and of all that they hold, short of code and the user's own objects."""
    queue = list(objects)
    found = set(map(id, queue))
    while queue:
        parts = gc.get_referents(value := queue.pop())
        with suppress(AttributeError, TypeError):
            parts.append(object.__getattribute__(value, "__dict__"))
        for part in parts:
            if id(part) in lasting and id(part) not in found and _is_a_part(type(part)):
                found.add(id(part))
                queue.append(part)
    return found


def _is_a_part(kind: type) -> bool:
    if issubclass(kind, type | ModuleType | FunctionType):
        return False
    return author_of_module(home(kind)) is Author.PYTHON or _is_numerical(kind)


def pandas_cache(value: Any) -> dict[str, object] | None:
    """The dict in which one of pandas' objects keeps what it has worked out from its data.

    pandas makes it on first use, which would look like state that is kept. So it is made now.
    """
    kind = type(value)
    cached = getattr(sys.modules.get("pandas._libs.properties"), "CachedProperty", None)
    if cached is None or home(kind).partition(".")[0] != "pandas":
        return None
    if not any(type(x) is cached for base in kind.__mro__ for x in vars(base).values()):
        return None
    with suppress(AttributeError):
        if getattr(value, "_cache", None) is None:
            object.__setattr__(value, "_cache", {})
        return value._cache if type(value._cache) is dict else None
    return None
