"""The CPU time that one question about a chain may take.

FLINT and Python's long arithmetic cannot be interrupted. So the time is looked at between their
calls, and a call that would far outlast it is not begun.
"""

from __future__ import annotations

import math
import time
from collections.abc import Iterable, Iterator
from numbers import Real
from typing import TypeVar

from exactprob.errors import InputError, OutOfReachError

MAX_SECONDS = 5
Item = TypeVar("Item")


class Stopwatch:
    """It counts CPU time, so that a busy machine does not change what is answered."""

    def __init__(self, max_seconds: float = math.inf) -> None:
        if not (isinstance(max_seconds, Real) and max_seconds > 0):
            raise InputError(f"max_seconds is {max_seconds!r}, but it must be more than 0.")
        self._seconds: float = float(max_seconds)
        self._deadline: float = time.process_time() + self._seconds

    def require(self, seconds: float = 0) -> None:
        """Raise unless there is time left for a step of about this length."""
        if self._deadline < math.inf and time.process_time() + seconds > self._deadline:
            raise OutOfReachError(
                f"The exact answer needs more than {self._seconds:g} seconds of CPU time "
                "(max_seconds). Raise max_seconds, or use fewer states or shorter fractions."
            )

    def over(self, items: Iterable[Item]) -> Iterator[Item]:
        """The items, for as long as there is time."""
        for item in items:
            self.require()
            yield item


UNLIMITED = Stopwatch()
"""For a caller that has a limit of its own."""
