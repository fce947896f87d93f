"""Detects trials that repeat or share a draw. They would be counted as fresh evidence.

Independent trials give one particular sequence with probability at most 1 / (the number of its
rearrangements), whatever their law. So a repeat is weighed in bits, and a run of zeros from an
honest rare event weighs nothing.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from exactprob.errors import SimulatorError

_CONVINCING_BITS = 100
_CONVINCING_IMBALANCE = 40
_MARKS_KEPT = 4096
_HISTORY = 2**17
_BITS_A_CHANGE = 4
"""A batch may come sorted, and then its order says little."""


class RepeatGuard:
    """Watches the blocks of one run, in order."""

    def __init__(self, label: str, cause: Callable[[], object]) -> None:
        """`cause` gives the fixed seed that has been seen, if one has."""
        self._label, self._cause = label, cause
        self._marks: set[int] = set()
        self._bits = self._uneven = 0.0

    def watch(self, marks: Sequence[int], repeated_bits: float | None) -> None:
        if repeated_bits is not None:
            self._bits = self._bits + repeated_bits if repeated_bits >= 0 else 0.0
        if self._bits >= _CONVINCING_BITS or not self._marks.isdisjoint(marks):
            raise repeats_error(self._label, self._cause())
        if len(self._marks) < _MARKS_KEPT:
            self._marks.update(marks)

    def weigh(self, imbalance: float | None) -> None:
        if imbalance is None:
            return
        # For a sum of signs z, E exp(0.3 z²) ≤ 1/√0.4, so this is evidence against independence.
        self._uneven = max(self._uneven + 0.3 * imbalance + math.log(0.4) / 2, 0.0)
        if self._uneven >= _CONVINCING_IMBALANCE:
            raise SimulatorError(
                f"The trials of {self._label} are not independent: one call differs from the next "
                "by far more than chance allows. Give `size` to every draw in a batch."
            )


def repeats_error(label: str, fixed_seed: object) -> SimulatorError:
    guess = "it seems to reseed its generator, or to make one from a fixed seed"
    return SimulatorError(
        f"{label} repeats its trials: {f'each uses {fixed_seed}' if fixed_seed else guess}. "
        "Repeated trials are no evidence. Draw only from the generator that is passed in, and "
        "give seed= to the check instead."
    )


def imbalance(first: Any, second: Any) -> float | None:
    """Independent trials fall in either call alike, so high outcomes split like coin tosses."""
    if not (isinstance(first, np.ndarray) and isinstance(second, np.ndarray)):
        return None
    a, b = (x.reshape(len(x), -1)[:, :1] for x in (first, second))
    if not {a.dtype.kind, b.dtype.kind} <= set("biuf"):
        return None
    if a.dtype != bool or b.dtype != bool:
        with np.errstate(all="ignore"):
            middle = (a.mean(dtype=float) + b.mean(dtype=float)) / 2
        a, b = a > middle, b > middle
    high = int(np.count_nonzero(a)), int(np.count_nonzero(b))
    rarer = min(sum(high), 2 * len(a) - sum(high))
    return (high[0] - high[1]) ** 2 / rarer if rarer else None


def identical_bits(first: Any, second: Any) -> float:
    """The surprise of two runs of outcomes being the same; negative when they are not."""
    if isinstance(first, np.ndarray) and first.dtype != object:
        if not (np.array_equal(first[:64], second[:64]) and np.array_equal(first, second)):
            return -1.0
        if (first == first[0]).all():
            return 0.0
        first = first.tolist()
    elif any(_texts(first[:end]) != _texts(second[:end]) for end in (8, 128, None)):
        return -1.0
    return _bits(_texts(first))


class History:
    """The first outcomes of a simulator that ignores our generator, and so may run in a cycle."""

    def __init__(self) -> None:
        self._outcomes: list[str] = []
        self._searched = 0
        self.has_varied = False

    def add(self, outcomes: list[Any]) -> float | None:
        """The surprise of the earliest outcomes coming again, once that alone is convincing."""
        if self._searched >= _HISTORY:
            return None
        self._outcomes += (texts := _texts(outcomes))
        self.has_varied |= texts.count(self._outcomes[0]) < len(texts)
        if len(self._outcomes) < 1.25 * self._searched:
            return None
        self._searched = len(self._outcomes)
        codes: dict[str, int] = {}
        text = "".join(chr(codes.setdefault(outcome, len(codes))) for outcome in self._outcomes)
        window = text[: len(text) // 8]
        if text.find(window, len(window)) < 0:
            return None
        bits = _bits(window) - math.log2(len(text))  # it could have come again at any position
        return bits if bits >= _CONVINCING_BITS else None


def _texts(outcomes: Any) -> list[str]:
    return list(map(repr, outcomes))


def _bits(outcomes: Sequence[str]) -> float:
    orders = math.lgamma(len(outcomes) + 1)
    orders -= sum(math.lgamma(count + 1) for count in Counter(outcomes).values())
    changes = sum(a != b for a, b in pairwise(outcomes))
    return max(min(orders / math.log(2), _BITS_A_CHANGE * changes), 0.0)
