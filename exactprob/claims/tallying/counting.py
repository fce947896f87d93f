"""What the tallies share."""

from __future__ import annotations

from collections.abc import Sequence
from decimal import Decimal
from fractions import Fraction
from typing import Any, NoReturn

import numpy as np

from exactprob.core.outcomes import number_in, outcome_label, read_outcome
from exactprob.core.tally import Locate, Outcomes
from exactprob.errors import SimulatorError
from exactprob.results.record import Row
from exactprob.stats.rule import Floats

MOST_ROWS = 200
_EXACT = (Fraction, Decimal)


def as_numbers(outcomes: Outcomes) -> Any:
    """The outcomes as an array of machine numbers, or None if they need a closer look."""
    if isinstance(outcomes, list) and outcomes and type(outcomes[0]) in _EXACT:
        return None  # NumPy is slow to find that out.
    try:
        array = np.asarray(outcomes)
    except (ValueError, TypeError, RuntimeError):  # A tensor may refuse to be converted.
        return None
    return array if array.dtype.kind in "biuf" and array.dtype.itemsize <= 8 else None


def as_list(outcomes: Outcomes) -> list[Any]:
    return outcomes.tolist() if isinstance(outcomes, np.ndarray) else outcomes


def refuse(locate: Locate, index: int, outcome: Any, reason: str) -> NoReturn:
    raise SimulatorError(f"{locate(index, read_outcome(outcome))}, but {reason}")


def in_the_pilot(index: int, value: Any) -> str:
    return f"A trial of the pilot gave {value!r:.80}"


def as_floats(outcomes: Outcomes, locate: Locate, what: str) -> Any:
    """One finite number for each trial. `what` needs them."""
    array = as_numbers(outcomes)
    if array is not None and array.ndim == 1 and np.isfinite(array).all():
        return array.astype(np.float64, copy=False)
    numbers = []
    for index, outcome in enumerate(as_list(outcomes)):
        if (number := number_in(outcome)) is None or abs(number) > 1e308:
            refuse(locate, index, outcome, f"{what} needs a finite number from every trial.")
        numbers.append(float(number))
    return np.array(numbers)


def chosen_rows(outcomes: Sequence[Any], exact: Floats, observed: Floats) -> tuple[Row, ...]:
    """The worst quarter and the likeliest of the rest, in their own order."""
    badness = np.abs(observed - exact) + ((exact == 0) & (observed != 0))
    worst = np.argsort(-badness, kind="stable")[: MOST_ROWS // 4].tolist()
    likeliest = np.argsort(-exact, kind="stable")[:MOST_ROWS].tolist()
    chosen = sorted(list(dict.fromkeys(worst + likeliest))[:MOST_ROWS])
    return tuple(
        Row(outcome_label(outcomes[i]), float(exact[i]), float(observed[i])) for i in chosen
    )
