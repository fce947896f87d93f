"""Pickles the user's code by value, so that another process never runs a stale copy of it."""

from __future__ import annotations

import functools
import site
import sys
import sysconfig
from collections.abc import Iterator
from contextlib import contextmanager
from types import ModuleType
from typing import Any

import cloudpickle

_CACHED: Any = type(functools.cache(len))


class ValuePickler(cloudpickle.Pickler):
    """Within `user_code_by_value`, it sends the user's functions, classes and caches whole."""

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, _CACHED) and is_by_value(value.__module__):
            # By name it would be the worker's own, older copy. It is filled in after it is
            # made, since it may call itself.
            return _cache, (), value.__wrapped__, None, None, _fill_cache
        return super().reducer_override(value)


def is_by_value(module: str) -> bool:
    return module == "__main__" or module in cloudpickle.list_registry_pickle_by_value()


@contextmanager
def user_code_by_value() -> Iterator[None]:
    registered = cloudpickle.list_registry_pickle_by_value()
    modules = [module for module in _users_modules() if module.__name__ not in registered]
    for module in modules:
        cloudpickle.register_pickle_by_value(module)
    try:
        yield
    finally:
        for module in modules:
            cloudpickle.unregister_pickle_by_value(module)


def _users_modules() -> list[ModuleType]:
    paths = sysconfig.get_paths()
    installed = (
        *(paths[key] for key in ("stdlib", "platstdlib", "purelib", "platlib")),
        *site.getsitepackages(),
        site.getusersitepackages(),
    )
    return [
        module
        for name, module in list(sys.modules.items())
        if name.partition(".")[0] != "exactprob"
        and (space := getattr(module, "__dict__", {})).get("__name__") == name
        and str(file := space.get("__file__")).endswith(".py")
        and not str(file).startswith(installed)
    ]


def _cache() -> Any:
    @functools.lru_cache(maxsize=2**16)
    def cached(*args: Any, **kwargs: Any) -> Any:
        return cached.__wrapped__(*args, **kwargs)

    return cached


def _fill_cache(cached: Any, function: Any) -> None:
    cached.__wrapped__ = function
