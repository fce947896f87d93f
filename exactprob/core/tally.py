"""How outcomes are handed over to be counted, wherever they come from."""

from collections.abc import Callable, Sequence
from typing import Any, Protocol

Outcomes = Any
"""A list of outcomes, or an array whose first axis runs over trials."""
Locate = Callable[[int, Any], str]
"""Says where an outcome came from, given its index and value: "f returned 3 in trial 17"."""


class Tally(Protocol):
    """Checks outcomes, and reduces them to a sufficient statistic: a summary of sums or counts.

    It runs in the workers, so it holds no state. An outcome that does not fit is an error: nothing
    is clipped or dropped.
    """

    def __call__(self, outcomes: Outcomes, locate: Locate, counts: Any = None) -> Any:
        """`counts`, where given, is an array of how often each outcome occurred."""

    def merge(self, first: Any, second: Any) -> Any: ...


class JointTally:
    """Several tallies of the same outcomes. Its summary is a tuple of theirs."""

    def __init__(self, tallies: Sequence[Tally]) -> None:
        self._tallies = tallies

    def __call__(self, outcomes: Outcomes, locate: Locate, counts: Any = None) -> tuple[Any, ...]:
        return tuple(tally(outcomes, locate, counts) for tally in self._tallies)

    def merge(self, first: tuple[Any, ...], second: tuple[Any, ...]) -> tuple[Any, ...]:
        parts = zip(self._tallies, first, second, strict=True)
        return tuple(tally.merge(a, b) for tally, a, b in parts)
