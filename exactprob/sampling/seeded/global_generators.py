"""Seeds the generators that a simulator can reach without being given them, and puts them back."""

from __future__ import annotations

import random
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from exactprob.core.foreign.torch_generators import seed_torch, torch_generators, torch_put_back

GLOBAL_LOCK = threading.RLock()


@contextmanager
def seeded_globals(number: int, words: Any) -> Iterator[Callable[[], None]]:
    """Those of `random`, NumPy and PyTorch. It gives a way to seed the first two again."""

    def reseed() -> None:
        # Both are Mersenne Twisters: from one seed they would give the same numbers.
        random.seed(number)
        np.random.seed(words)

    with GLOBAL_LOCK, seeded_torch(number):
        saved = random.getstate(), np.random.get_state(legacy=False)
        try:
            reseed()
            yield reseed
        finally:
            random.setstate(saved[0])
            np.random.set_state(saved[1])


@contextmanager
def seeded_torch(number: int) -> Iterator[None]:
    """Also for a simulator that takes a generator, since dropout and distributions take none."""
    if not torch_generators():
        yield
        return
    with GLOBAL_LOCK, torch_put_back():
        seed_torch(number)
        yield


def global_states() -> tuple[Any, ...]:
    """Those that a simulator may move although it takes a generator."""
    state: Any = np.random.get_state(legacy=False)["state"]
    return random.getstate(), *(np.asarray(part).tobytes() for part in state.values())
