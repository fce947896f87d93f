"""The result of one check. Each field is declared here alone, for Python and for the JSON."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, ClassVar, NamedTuple

from exactprob.results.explanation import Explanation

Interval = tuple[float, float]


class Verdict(StrEnum):
    """What a check concluded. Each member equals its text, and only *agrees* is true.

    Attributes:
        AGREES: A gap of the tolerance or more is ruled out.
        DISAGREES: Equality, or a gap within the slack, is ruled out.
        INCONCLUSIVE: Neither is ruled out. It fails a test.

    Examples:
        >>> Verdict.AGREES == "agrees"
        True
    """

    AGREES = "agrees"
    DISAGREES = "disagrees"
    INCONCLUSIVE = "inconclusive"

    def __bool__(self) -> bool:
        return self is Verdict.AGREES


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
class Record:
    """All that a report stores of one check. It is true only when it agrees.

    For a probability or a mean, `estimate` and `interval` are about that number. For a vector
    they hold one item an entry. For a law or a CDF they are about the distance from the exact one.
    """

    __pydantic_config__: ClassVar[dict[str, bool]] = {"strict": True, "allow_inf_nan": True}

    name: str
    """The simulator with its parameters, unless the check was given a name."""
    verdict: Verdict
    """What the check concluded."""
    estimate: float | tuple[float, ...]
    """What the trials suggest."""
    interval: Interval | tuple[Interval, ...]
    """Where the truth lies, at the check's error rates."""
    trials: int
    """How many trials were played until the verdict. It is 0 when the engine decided the claim."""
    seed: int | None
    """What replays the trials. None when the check played none."""
    tol: float
    """The gap, beyond the slack, that agreement rules out."""
    slack: float
    """How far the exact answer itself may be off."""
    alpha: float
    """The chance that a correct simulator disagrees, at most."""
    beta: float
    """The chance that a simulator that is off by the tolerance agrees, at most."""
    method: str
    """The rule that gave the verdict."""
    parameters: Mapping[str, Any] = field(default_factory=dict, hash=False)
    """The simulator's bound parameters."""
    assumptions: tuple[str, ...] = ()
    """What the verdict takes for granted."""

    kind: str
    """The kind of claim, such as "probability", "mean", "vector", "law" or "cdf"."""
    exact_text: str
    """The exact answer as text: the whole number, or a few words for a vector, a law or a CDF."""
    exact_value: float | None = None
    """The exact answer as a float, for a probability or a mean."""
    formula: str | None = None
    """LaTeX for the exact answer, where it is short enough to typeset."""
    meaning: str
    """What the verdict rules out, in one sentence."""
    ruled_out: float | None = None
    """The smallest gap that the trials rule out at `beta`; None when they rule out none."""
    trials_needed: int | None = None
    """When inconclusive: about how many trials in all would settle it."""
    p_value: float | None = None
    """The least alpha at which these trials would disagree. None if no trials are evidence."""
    seconds: float | None = field(default=None, compare=False)
    """The CPU time that the check took, its workers' too. None for a part of one."""
    quick_tol: float | None = field(default=None, compare=False)
    """Where it agreed and took longer: about the `tol` whose trials would take one CPU second."""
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
    """Whether that is within `slack` of the claim; None if unknown. False forces disagrees."""
    test: str | None = None
    """In a report of pytest: the id of the test that made the check."""
    expected: bool = False
    """In a report of pytest: whether it failed as its test intends, as inside `pytest.raises`."""
    limits: tuple[float | None, float | None] | None = None
    """Where the claim puts the estimate, if that is no `exact_value`. None is an open end."""
    kept: int | None = None
    """With `given`: in how many of the trials the condition held."""
    parts: tuple[Record, ...] = ()
    """The result of each claim, if there were several. `estimate` then has one item a part."""
    explanation: Explanation | None = field(default=None, compare=False)
    """What edits of the simulator showed, where `--explain` or `--blind-spots` asked for that."""

    def __bool__(self) -> bool:
        return self.verdict is Verdict.AGREES

    @property
    def is_enumerated(self) -> bool:
        """Whether the engine alone gave the verdict, with no trial."""
        return not self.trials and self.enumerated is not None
