"""Sends a job to another process, with the user's code by value so that it is never stale."""

from __future__ import annotations

import functools
import io
import os
import pickle
import random
import time
from collections.abc import Sequence

import numpy as np

from exactprob.core.foreign.torch_generators import (
    is_torch_generator,
    torch_generator_at,
    torch_generators,
)
from exactprob.errors import InputError
from exactprob.process.by_value import ValuePickler, module_of_generator, user_code_by_value
from exactprob.sampling.blocks import Block
from exactprob.sampling.job import Job
from exactprob.sampling.watchdog import Watchdog

_GENERATORS = (random.Random, np.random.Generator, np.random.RandomState, np.random.BitGenerator)


class OwnGeneratorError(Exception):
    """The simulator holds a generator. Every worker would replay a copy of the same stream."""


def pack(job: Job) -> bytes:
    try:
        with user_code_by_value():
            return dumps(job)
    except OwnGeneratorError:
        raise
    except Exception as error:
        raise InputError(
            f"{job.simulator.label} cannot be sent to a worker process: {error}. "
            "Keep open files and locks out of its reach, or leave out workers and executor."
        ) from error


def play_packed(packed: bytes, blocks: Sequence[Block], seconds: float | None, flag: str) -> bytes:
    """The task that runs in a worker process. It ends early once the file `flag` exists."""
    deadline = None if seconds is None else time.monotonic() + seconds
    with Watchdog(deadline, functools.partial(os.path.exists, flag)) as watchdog:
        return dumps(_unpack(packed).play_all(blocks, watchdog))


def dumps(value: object) -> bytes:
    file = io.BytesIO()
    _Pickler(file).dump(value)
    return file.getvalue()


@functools.lru_cache(maxsize=4)
def _unpack(packed: bytes) -> Job:
    return pickle.loads(packed)


class _Pickler(ValuePickler):
    """Refuses a generator of the simulator's own."""

    def reducer_override(self, value: object) -> object:
        if is_torch_generator(value):
            places = [place for place, one in enumerate(torch_generators()) if one is value]
            if not places:
                raise OwnGeneratorError
            return torch_generator_at, (places[0],)
        if isinstance(value, _GENERATORS) and module_of_generator(value) is None:
            raise OwnGeneratorError
        return super().reducer_override(value)
