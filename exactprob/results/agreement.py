"""The result of one check."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, Literal, NamedTuple

Kind = Literal["probability", "mean", "vector", "law", "cdf"]
Interval = tuple[float, float]


class Verdict(StrEnum):
    """What a check concluded."""

    AGREES = "agrees"
    DISAGREES = "disagrees"
    INCONCLUSIVE = "inconclusive"


class Look(NamedTuple):
    """The estimate and its interval after some number of trials."""

    trials: int
    estimate: float
    low: float
    high: float


class Row(NamedTuple):
    """One outcome of a law, one entry of a vector, or one point x of a CDF (label is repr(x))."""

    label: str
    exact: float
    observed: float


@dataclass(frozen=True, kw_only=True, repr=False)
class Agreement:
    """The verdict of one check, with its inputs and its evidence. True only when it agrees.

    For a probability or a mean, `estimate` and `interval` are about that number. For a vector
    they hold one item an entry. For a law or a CDF they are about the distance from `exact`.
    """

    name: str
    verdict: Verdict
    exact: Any = field(compare=False)
    """A Fraction or SymPy constant, a tuple of them, a Law, or a distribution as it was given."""
    estimate: float | tuple[float, ...]
    interval: Interval | tuple[Interval, ...]
    trials: int
    seed: int | None
    """None for recorded samples."""
    tol: float
    slack: float
    alpha: float
    beta: float
    method: str
    parameters: Mapping[str, Any] = field(default_factory=dict, hash=False)
    assumptions: tuple[str, ...] = ()

    kind: Kind
    exact_text: str
    """`exact` as text: the whole number, or a few words for a vector, a law or a CDF."""
    exact_value: float | None = None
    """`exact` as a float, for a probability or a mean."""
    formula: str | None = None
    """LaTeX for `exact`, where it is short enough to typeset."""
    meaning: str
    """What the verdict rules out, in one sentence."""
    ruled_out: float | None = None
    """The smallest gap that the trials rule out at `beta`; None when they rule out none."""
    trials_needed: int | None = None
    """When inconclusive: about how many trials in all would settle it."""
    notes: tuple[str, ...] = ()
    """Warnings and findings, such as an impossible outcome."""
    weak: bool = False
    """Whether a fair coin would also be within the tolerance of this probability."""
    replay: str | None = field(default=None, compare=False)
    """The command, or the argument, that repeats this check exactly."""
    trace: tuple[Look, ...] = ()
    """At most about 40 looks. For a vector: the largest gap of any entry, and its bounds."""
    rows: tuple[Row, ...] = ()
    """At most 200 outcomes, entries or points, always with the worst among them."""
    problem: str | None = None
    """The name of the `Problem` that made this claim."""
    enumerated: str | None = None
    """What the exact engine computed from the simulator's code, where it was run."""
    enumerated_matches: bool | None = None
    """Whether that is within `slack` of `exact`; None if unknown. False forces disagrees."""

    def __bool__(self) -> bool:
        return self.verdict is Verdict.AGREES

    def __str__(self) -> str:
        from exactprob.results.message import message

        return message(self)

    __repr__ = __str__

    def _repr_html_(self) -> str:
        from exactprob.results.notebook import agreement_html

        return agreement_html(self)
