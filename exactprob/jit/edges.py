"""The ways out of each test in compiled code. Code stops at one that Python has yet to confirm.

A kernel has one byte for each such edge, and leaves by an exception when it meets one that is not
0. Every loop has an edge, so setting them all is also how an endless loop is ended.
"""

from __future__ import annotations

import functools
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import llvmlite.binding
import numpy as np

MOST_EDGES = 2**14
_UNCONFIRMED, _HALTED = 1, 2


class AtEdge(Exception):
    """Compiled code has stopped before an edge. Its arguments are the number, file and line."""


class Edges:
    """The table of one kernel, which all its threads share."""

    def __init__(self, kernel: str) -> None:
        self.symbol = f"{kernel}_edges"
        self.used = 0
        self._table = np.full(MOST_EDGES, _UNCONFIRMED, dtype=np.uint8)
        self._writing, self._confirming = threading.Lock(), threading.Lock()
        self._retractions = 0
        llvmlite.binding.add_symbol(self.symbol, self._table.ctypes.data)

    def is_unconfirmed(self, edge: int) -> bool:
        return bool(self._table[edge] & _UNCONFIRMED)

    def halt(self) -> None:
        with self._writing:
            self._table |= _HALTED

    def resume(self) -> None:
        with self._writing:
            self._table &= _UNCONFIRMED

    @contextmanager
    def on_trial(self) -> Iterator[Callable[[int], None]]:
        """It gives a way to open edges. They stay open only if the block does not raise."""
        opened: list[int] = []

        def open_edge(edge: int) -> None:
            opened.append(edge)
            with self._writing:
                self._table[edge] &= _HALTED

        with self._confirming:
            try:
                yield open_edge
            except BaseException:
                self._retractions += 1
                with self._writing:
                    self._table[opened] |= _UNCONFIRMED
                raise

    def retractions(self) -> int:
        """If this changes during a call, the call may have passed an edge that then failed."""
        with self._confirming:
            return self._retractions


@functools.cache
def edges_of(kernel: str) -> Edges:
    """It is kept for ever, since machine code holds its address."""
    return Edges(kernel)
