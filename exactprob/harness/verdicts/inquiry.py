"""A check as it was asked for, so that it can be made again on an edited simulator."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from concurrent.futures import Executor
from dataclasses import dataclass
from typing import Any

from exactprob.claims.stating import ClaimOptions
from exactprob.claims.terms import Terms
from exactprob.core.simulator import RngChoice


class CheckOptions(ClaimOptions, total=False):
    """Those of `assert_agrees`, for type checkers, but for `over` and `max_seconds`."""

    examples: int
    seed: int | None
    rng: RngChoice | None
    max_trials: int | None
    budget: float | None
    jit: bool
    workers: int | None
    executor: Executor | None


@dataclass(frozen=True)
class CheckInquiry:
    """The simulator, the claim and its terms."""

    simulator: Callable[..., Any]
    exact: Any
    terms: Terms
    of: Any = None
    given: Any = None
    rng: RngChoice | None = None
    seed: int | None = None
    cases: tuple[Mapping[str, Any], ...] = ()
    """The values of the parameters, if they were searched."""
