"""How many trials the guards may play again, on top of those that are judged."""

from __future__ import annotations

import math

_SHARE = 10
_LEAST_CALLS = 5


class Allowance:
    """A tenth of the trials or five calls, whichever is more, and never past `most` in all.

    A doubt, or a failure, may be looked into `beyond` the tenth.
    """

    def __init__(self, most: int | None, unit: int) -> None:
        """One call plays `unit` trials."""
        self._most, self._unit = most, unit
        self.spent = 0

    def left(self, judged: int, committed: int) -> int:
        """`committed` counts every trial that has been played for the verdict, or still may be."""
        allowed = max(_LEAST_CALLS * self._unit, judged // _SHARE)
        if self._most is not None:
            allowed = min(allowed, self._most - committed)
        return max(allowed - self.spent, 0)

    def beyond(self, committed: int) -> float:
        """All that `most` still allows."""
        return math.inf if self._most is None else self._most - committed - self.spent

    def reserve(self) -> int | None:
        """What workers need kept back for their audits. None if that would leave too little."""
        if self._most is None:
            return 0
        least = _LEAST_CALLS * self._unit
        return max(least, self._most // (_SHARE + 1)) if self._most >= 4 * least else None
