"""Pickles the user's code by value, so that another process never runs a stale copy of it."""

from __future__ import annotations

import functools
import importlib
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from types import FunctionType, GetSetDescriptorType, ModuleType
from typing import Any

import cloudpickle

from exactprob.source.ownership import Author, author_of_module, is_plumbing

_CACHED: Any = type(functools.cache(len))
_GLOBAL_METHODS = {"random": "getstate", "numpy.random": "get_state"}


class ValuePickler(cloudpickle.Pickler):
    """Within `user_code_by_value`, it sends the user's functions, classes and caches whole."""

    def reducer_override(self, value: Any) -> object:
        # `from random import randint` holds the global generator, and must get the worker's own.
        if (module := module_of_generator(value)) is not None:
            return _global_generator, (module,)
        if type(value) is GetSetDescriptorType and not hasattr(value.__objclass__, value.__name__):
            # From Python 3.15 a class's `__weakref__` names `object`. Lazy annotations hold it.
            return type(None), ()
        if isinstance(value, _CACHED) and is_by_value(value.__module__):
            # By name it would be the worker's own, older copy. It is filled in after it is
            # made, since it may call itself.
            return _cache, (), value.__wrapped__, None, None, _fill_cache
        if sys.version_info >= (3, 14) and type(value) is FunctionType and value.__annotate__:
            # cloudpickle would evaluate the annotations, which may name what is not there.
            lazy = value.__annotate__
            with suppress(Exception):
                return super().reducer_override(value)
            try:
                value.__annotations__ = {}
                return super().reducer_override(value)
            finally:
                value.__annotate__ = lazy
        return super().reducer_override(value)


def module_of_generator(value: object) -> str | None:
    """The module whose global generator this is, if it is one."""
    for module in _GLOBAL_METHODS:
        if module in sys.modules and value is _global_generator(module):
            return module
    return None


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
    return [
        module
        for name, module in list(sys.modules.items())
        if (space := getattr(module, "__dict__", {})).get("__name__") == name
        and str(space.get("__file__")).endswith(".py")
        and author_of_module(name) is Author.USER
        and not is_plumbing(name)
    ]


def _global_generator(module: str) -> object:
    return getattr(importlib.import_module(module), _GLOBAL_METHODS[module]).__self__


def _cache() -> Any:
    @functools.lru_cache(maxsize=2**16)
    def cached(*args: Any, **kwargs: Any) -> Any:
        return cached.__wrapped__(*args, **kwargs)

    return cached


def _fill_cache(cached: Any, function: Any) -> None:
    cached.__wrapped__ = function
