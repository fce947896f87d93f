"""Refuses a function that draws, where its one result would pass for an exact one."""

import pickle
import random
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from exactprob.core.reachable import Reachable
from exactprob.errors import InputError
from exactprob.source.bytecode import names_in_code

_FRESH = frozenset({"default_rng", "Random", "RandomState", "SystemRandom", "secrets", "urandom"})
"""Names by which a function makes a generator that cannot be watched."""


@contextmanager
def drawing_nothing(function: object) -> Iterator[None]:
    reach = Reachable(function)
    numpy: Any = sys.modules.get("numpy.random")
    kinds = (random.Random, *((numpy.Generator, numpy.RandomState) if numpy else ()))
    generators = [x for x in reach.values if issubclass(type(x), kinds)]
    generators = [x for x in generators if not isinstance(x, random.SystemRandom)]

    def states() -> list[object]:
        return [random.getstate(), *map(_state_of, [*generators, *filter(None, [numpy])])]

    before = states()
    yield
    # Every method of a class in sight is listed, though few may be called.
    methods = {id(x) for kind in reach.classes for x in vars(kind).values()}
    called = (x for x in reach.functions if id(x) not in methods)
    is_fresh = any(_FRESH & names_in_code(x.__code__) for x in called)
    if is_fresh or states() != before:
        raise InputError(
            "The function draws, so its result is one sample, and nothing exact. Make that draw "
            "a part of the simulator, or give the function as of= or given=."
        )


def _state_of(generator: Any) -> object:
    if isinstance(generator, random.Random):
        return generator.getstate()
    if hasattr(generator, "get_state"):
        return pickle.dumps(generator.get_state(legacy=False))
    return pickle.dumps(generator.bit_generator.state)
