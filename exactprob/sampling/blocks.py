"""How trials are cut into blocks, and the stream of each."""

from collections.abc import Iterator
from itertools import count
from typing import NamedTuple

from numpy.random import SeedSequence

_FIRST = 16
_SMALL = 128
_LARGEST = 2**18
_GROWTH = 50
"""A block adds 1/50 to the trials so far, so stopping overshoots by about 1%."""


class Block(NamedTuple):
    number: int
    start: int
    size: int

    def stream(self, seed: int) -> SeedSequence:
        return SeedSequence(seed, spawn_key=(self.number,))


def blocks(limit: int | None) -> Iterator[Block]:
    """Every run has the same blocks. Only the last is cut short, at the limit."""
    start = 0
    for number in count():
        size = min(max(start // _GROWTH, min(max(start, _FIRST), _SMALL)), _LARGEST)
        if limit is not None and (size := min(size, limit - start)) <= 0:
            return
        yield Block(number, start, size)
        start += size
