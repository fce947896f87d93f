"""What one block draws from, and the marks that show the guards what it did with that."""

from __future__ import annotations

import random
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from exactprob.core.foreign.torch_generators import state_mark, torch_generators
from exactprob.core.simulator import Simulator
from exactprob.sampling.seeded.global_generators import seeded_globals, seeded_torch
from exactprob.source.draw_table import GeneratorKind

Marks = tuple[int, ...]


class BlockGenerators:
    """The generators of a block, once they are seeded."""

    def __init__(
        self, given: Any, unused: Marks, mark: Callable[[], Marks], counts_torch: bool
    ) -> None:
        self.given = given
        """What the simulator is called with, or None."""
        self._unused, self._mark = unused, mark
        self._torch = torch_generators() if counts_torch else []
        self._torch_unused = tuple(map(state_mark, self._torch))

    def marks(self) -> tuple[Marks, bool]:
        """Where the streams have got to, and whether nothing was drawn. It may be asked once.

        PyTorch's count only if nothing else was drawn: a simulator may well seed them itself,
        to build the same model for each random input.
        """
        if (marks := self._mark()) != self._unused:
            return marks, False
        theirs = tuple(map(state_mark, self._torch))
        return marks + theirs, theirs == self._torch_unused


@contextmanager
def generators_for(
    simulator: Simulator, stream: np.random.SeedSequence
) -> Iterator[BlockGenerators]:
    words = stream.generate_state(8)
    number, kind = int.from_bytes(words[:4].astype("<u4").tobytes()), simulator.generator
    if kind is None:
        with seeded_globals(number, words[4:]) as reseed:
            unused = _global_marks()
            reseed()
            yield BlockGenerators(None, unused, _global_marks, counts_torch=True)
        return
    given, twin = (_generator(kind, number, stream) for _ in range(2))
    # A draw from PyTorch does not show that a suspect parameter was meant for a generator.
    with seeded_torch(number):
        yield BlockGenerators(given, _marks(twin), lambda: _marks(given), not simulator.suspect)


def _generator(kind: GeneratorKind, number: int, stream: np.random.SeedSequence) -> Any:
    if kind == "python":
        return random.Random(number)
    if kind == "legacy":
        return np.random.RandomState(np.random.MT19937(stream))
    return np.random.default_rng(stream)


def _marks(generator: Any) -> Marks:
    if isinstance(generator, random.Random):
        return (generator.getrandbits(96),)
    return (hash(tuple(generator._bit_generator.random_raw(4).tolist())),)


def _global_marks() -> Marks:
    return random.getrandbits(96), int.from_bytes(np.random.bytes(12))
