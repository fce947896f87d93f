"""Reads and sets the state of any of the three kinds of generator."""

import pickle
import random
from typing import Any

import numpy as np


def state_of(generator: Any) -> bytes:
    if isinstance(generator, np.random.Generator):
        return pickle.dumps(generator.bit_generator.state)
    is_pythons = isinstance(generator, random.Random)
    return pickle.dumps(generator.getstate() if is_pythons else generator.get_state(legacy=False))


def set_state(generator: Any, state: bytes) -> None:
    if isinstance(generator, np.random.Generator):
        generator.bit_generator.state = pickle.loads(state)
    else:
        is_pythons = isinstance(generator, random.Random)
        (generator.setstate if is_pythons else generator.set_state)(pickle.loads(state))


def seed_afresh(generator: Any) -> None:
    if isinstance(generator, np.random.Generator):
        generator.bit_generator.state = type(generator.bit_generator)().state
    else:
        generator.seed()
