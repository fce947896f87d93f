"""The CPU time and the memory that one question about a chain may take.

FLINT and Python's long arithmetic cannot be interrupted. So the time is looked at between their
calls, and a call that would far outlast it is not begun.
"""

from __future__ import annotations

import math
import time
from collections.abc import Iterable, Iterator
from numbers import Real
from typing import TypeVar

import psutil

from exactprob.errors import InputError, OutOfReachError

MAX_SECONDS = 10
_MOST_BYTES = 10**9
"""Memory may grow by this much, or in proportion when more time is allowed."""
_BETWEEN_WEIGHINGS = 0.05
Item = TypeVar("Item")


class Stopwatch:
    """It counts CPU time, so that a busy machine does not change what is answered."""

    def __init__(self, max_seconds: float = math.inf, remedy: str = "") -> None:
        """`remedy` is a further sentence for a refusal."""
        if not (isinstance(max_seconds, Real) and max_seconds > 0):
            raise InputError(f"max_seconds is {max_seconds!r}, but it must be more than 0.")
        self._seconds: float = float(max_seconds)
        self._remedy: str = remedy
        self._deadline: float = time.process_time() + self._seconds
        self._room: float = _MOST_BYTES * max(self._seconds / MAX_SECONDS, 1)
        self._most_bytes: float | None = None
        self._next_weighing: float = time.process_time() + _BETWEEN_WEIGHINGS

    def require(self, seconds: float = 0) -> None:
        """Raise unless there is time left for a step of about this length."""
        if self._deadline == math.inf:
            return
        if (now := time.process_time()) + seconds > self._deadline:
            raise self._too_much(f"{self._seconds:g} seconds of CPU time (max_seconds)")
        if now > self._next_weighing:
            self._next_weighing, used = now + _BETWEEN_WEIGHINGS, psutil.Process().memory_info().rss
            self._most_bytes = self._most_bytes or used + self._room
            if used > self._most_bytes:
                raise self._too_much(
                    f"{self._room / 1e9:g} GB of memory, which rises with max_seconds"
                )

    def over(self, items: Iterable[Item]) -> Iterator[Item]:
        """The items, for as long as there is time."""
        for item in items:
            self.require()
            yield item

    def _too_much(self, what: str) -> OutOfReachError:
        return OutOfReachError(
            f"The answer needs more than {what}. Raise max_seconds, or use fewer states or "
            f"shorter fractions. {self._remedy}".rstrip()
        )


UNLIMITED = Stopwatch()
"""For a caller that has a limit of its own."""
