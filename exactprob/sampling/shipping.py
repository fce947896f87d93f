"""Sends a job to another process, with the user's code by value so that it is never stale."""

from __future__ import annotations

import functools
import io
import pickle
import random
import site
import sys
import sysconfig
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import cloudpickle
import numpy as np

from exactprob.errors import InputError
from exactprob.sampling.blocks import Block
from exactprob.sampling.job import Job

_GENERATORS = (random.Random, np.random.Generator, np.random.RandomState, np.random.BitGenerator)
_CACHED: Any = type(functools.cache(len))


class OwnGeneratorError(Exception):
    """The simulator holds a generator. Every worker would replay a copy of the same stream."""


def pack(job: Job) -> bytes:
    try:
        with _user_code_by_value():
            return dumps(job)
    except OwnGeneratorError:
        raise
    except Exception as error:
        raise InputError(
            f"{job.simulator.label} cannot be sent to a worker process: {error}. "
            "Keep open files and locks out of its reach, or leave out workers and executor."
        ) from error


def play_packed(packed: bytes, blocks: Sequence[Block]) -> bytes:
    """The task that runs in a worker process."""
    return dumps(_unpack(packed).play_all(blocks))


def dumps(value: object) -> bytes:
    file = io.BytesIO()
    _Pickler(file).dump(value)
    return file.getvalue()


@functools.lru_cache(maxsize=4)
def _unpack(packed: bytes) -> Job:
    return pickle.loads(packed)


def _global_generator(index: int) -> Any:
    return (random.random, np.random.random)[index].__self__  # type: ignore[attr-defined]


def _is_by_value(function: Any) -> bool:
    home = function.__module__
    return home == "__main__" or home in cloudpickle.list_registry_pickle_by_value()


def _cache() -> Any:
    @functools.lru_cache(maxsize=2**16)
    def cached(*args: Any, **kwargs: Any) -> Any:
        return cached.__wrapped__(*args, **kwargs)

    return cached


def _fill_cache(cached: Any, function: Any) -> None:
    cached.__wrapped__ = function


class _Pickler(cloudpickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, _GENERATORS):
            # `from random import randint` holds the global generator: use the worker's own.
            for index in (0, 1):
                if value is _global_generator(index):
                    return _global_generator, (index,)
            raise OwnGeneratorError
        if isinstance(value, _CACHED) and _is_by_value(value):
            # By name it would be the worker's own, older copy. It is filled in after it is
            # made, since it may call itself.
            return _cache, (), value.__wrapped__, None, None, _fill_cache
        return super().reducer_override(value)


@contextmanager
def _user_code_by_value() -> Iterator[None]:
    paths = sysconfig.get_paths()
    installed = (
        *(paths[key] for key in ("stdlib", "platstdlib", "purelib", "platlib")),
        *site.getsitepackages(),
        site.getusersitepackages(),
    )
    registered = cloudpickle.list_registry_pickle_by_value()
    modules = [
        module
        for name, module in list(sys.modules.items())
        if name.partition(".")[0] != "exactprob"
        and name not in registered
        and (space := getattr(module, "__dict__", {})).get("__name__") == name
        and str(file := space.get("__file__")).endswith(".py")
        and not str(file).startswith(installed)
    ]
    for module in modules:
        cloudpickle.register_pickle_by_value(module)
    try:
        yield
    finally:
        for module in modules:
            cloudpickle.unregister_pickle_by_value(module)
