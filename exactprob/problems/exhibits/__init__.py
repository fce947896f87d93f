"""A problem's part of the report, as plain data: its rules, its derivations and its pictures."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import asdict
from typing import Any

from exactprob.problems.exhibits import binomial, cutoff, monopoly, roll1, two_slip
from exactprob.problems.exhibits.common import Studio
from exactprob.problems.exhibits.derivations import written_out
from exactprob.problems.problem import Problem, claims_of
from exactprob.results import Agreement

__all__ = ["section"]

_EXHIBITS = {
    "roll1": roll1.exhibits,
    "cutoff": cutoff.exhibits,
    "two_slip": two_slip.exhibits,
    "binomial": binomial.exhibits,
    "monopoly": monopoly.exhibits,
}


def section(
    problem: Problem, agreements: Iterable[Agreement], *, seed: int, workers: int | None = None
) -> dict[str, Any]:
    """One of a document's `sections`. The same seed gives the same section on any workers."""
    exhibits = []
    if _is_shipped(problem):
        own = [agreement for agreement in agreements if agreement.problem in {None, problem.name}]
        exhibits = _EXHIBITS[problem.name](Studio(own, seed, workers))
    return {
        "name": problem.name,
        "rules": problem.rules,
        "derivations": [written_out(derivation) for derivation in problem.shown()],
        "exhibits": [asdict(exhibit) for exhibit in exhibits],
    }


def _is_shipped(problem: Problem) -> bool:
    """A user's variation may keep the name of a shipped problem, but not its pictures."""
    simulators = (getattr(c.simulator, "func", c.simulator) for c in claims_of([problem]))
    homes = {getattr(simulator, "__module__", None) for simulator in simulators}
    return problem.name in _EXHIBITS and homes == {f"exactprob_sims.{problem.name}"}
