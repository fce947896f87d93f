"""What the exhibits share. Every figure in them is computed, and so is every one in a caption."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import sympy

from exactprob.context import derived_seed
from exactprob.formulas import derive
from exactprob.harness import simulate
from exactprob.law import Law
from exactprob.plots.charts import Role, Series
from exactprob.results import Agreement


@dataclass(frozen=True)
class Studio:
    """The run that a problem's pictures belong to."""

    agreements: Sequence[Agreement]
    seed: int
    workers: int | None

    def observe(self, simulator: Callable[..., Any], trials: int, **parameters: Any) -> Law:
        """Observed frequencies, from a stream that no other picture or claim uses."""
        seed = derived_seed("exhibit", self.seed, simulator.__name__, sorted(parameters.items()))
        bound = partial(simulator, **parameters)
        return simulate(bound, trials, seed=seed, jit=True, workers=self.workers)

    def each_trial(self, simulator: Callable[..., Any], trials: int, **parameters: Any) -> Any:
        """The outcomes of a simulator that returns an array, with one row a trial."""
        seen = self.observe(simulator, trials, **parameters)
        return np.repeat(list(seen), [int(p * trials) for p in seen.values()], axis=0)

    def win_rate(self, simulator: Callable[..., Any], trials: int, **parameters: Any) -> float:
        return float(self.observe(simulator, trials, **parameters).probability(True))


def exact(name: str, /, **parameters: Any) -> Any:
    return derive(name, **parameters).formula


def as_function(formula: Any, *names: str) -> Callable[..., float]:
    """A formula in floats, for the many points of a curve."""
    symbols = {symbol.name: symbol for symbol in formula.free_symbols}
    return sympy.lambdify([symbols[name] for name in names], formula, "math")


def series(label: str, style: Any, role: Role, points: Iterable[tuple[Any, Any]]) -> Series:
    x, y = zip(*((rounded(a), rounded(b)) for a, b in points), strict=True)
    return Series(label, style, role, x, y)


def rounded(value: Any) -> float:
    """More digits than any picture can show, and few enough to keep the JSON short."""
    return float(f"{float(value):.7g}")
