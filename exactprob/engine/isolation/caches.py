"""`functools.cache` and `lru_cache`, whose entries cannot be read or put back.

A cache is harmless if it always gives what its function would, the function never draws, and
nobody changes what it returns. That is checked as it is called.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from exactprob.core.outcomes import PLAIN
from exactprob.engine.isolation.reflection import Origin, equals_only_itself
from exactprob.engine.replay.attempt import Attempt
from exactprob.engine.shortcuts import Shortcut
from exactprob.engine.values.stand_ins import concrete

_REMOVE_IT = "Remove the cache."


def checked_cache(
    cached: Any,
    origin: Origin,
    attempt: Attempt,
    shared: dict[int, Any],
    adopt: Callable[[Any, Origin], None],
    may_be_stale: bool,
) -> Callable[..., Any]:
    """`adopt` is given each result, which from then on outlives the trial.

    `may_be_stale` says that trials change shared state, which the function may read.
    """
    walker, tried = attempt.walker, set[object]()
    depth = 0

    def progress() -> tuple[int, int]:
        return walker.depth, len(walker.polytope.box) if walker.polytope else 0

    def call(*args: Any, **kwargs: Any) -> Any:
        nonlocal depth
        args = tuple(map(concrete, args))
        kwargs = {name: concrete(value) for name, value in kwargs.items()}
        given = (*args, *kwargs.values())
        if any(_is_of_this_trial(value, shared) for value in given):
            # Its entry is state of this trial's, which a copy of the object would not find.
            if attempt.shortcuts.allows(Shortcut.MERGING):
                attempt.retry(Shortcut.MERGING, f"{origin.name} is cached by an object's identity")
            return cached(*args, **kwargs)
        key = (args, *kwargs.items(), *map(type, given))
        if key in tried and not (may_be_stale and not depth):
            return cached(*args, **kwargs)
        # A full cache would hide a draw, and an empty one would keep what the walker chose.
        before, depth = progress(), depth + 1
        try:
            fresh = cached.__wrapped__(*args, **kwargs)
        finally:
            depth -= 1
        if progress() != before:
            reason = f"{origin.name} draws and is cached, so it keeps state between trials."
            walker.refuse(reason, _REMOVE_IT)
        result = cached(*args, **kwargs)
        if _is_plain(fresh) and repr(fresh) != repr(result):
            walker.refuse(
                f"The cache of {origin.name} holds {result!r:.40} where the function now gives "
                f"{fresh!r:.40}, so it keeps state between trials.",
                _REMOVE_IT,
            )
        if may_be_stale and not _is_plain(fresh) and not _alike(fresh, result):
            walker.refuse(f"The cache of {origin.name} may keep state between trials.", _REMOVE_IT)
        tried.add(key)
        if not _is_plain(result):
            adopt(result, Origin(f"the cached result of {origin.name}", origin.place))
        return result

    for name in ("cache_clear", "cache_info", "cache_parameters", "__wrapped__"):
        setattr(call, name, getattr(cached, name))
    return call


def _is_plain(value: Any) -> bool:
    kind = type(value)
    return kind in PLAIN or kind is float or (kind is tuple and all(map(_is_plain, value)))


def _alike(a: Any, b: Any) -> bool:
    """As far as their own equality can tell. An object that equals only itself tells nothing."""
    equal: Any = equals_only_itself(a) or a == b
    return bool(equal.all() if hasattr(equal, "all") else equal)


def _is_of_this_trial(value: Any, shared: dict[int, Any]) -> bool:
    if isinstance(value, tuple | frozenset):
        return any(_is_of_this_trial(item, shared) for item in value)
    return equals_only_itself(value) and value is not None and id(value) not in shared
