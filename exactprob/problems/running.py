"""Runs one claim of a problem: by sampling, and by the exact engine where that is in reach."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

from exactprob.context import derived_seed
from exactprob.harness.options import Effort
from exactprob.harness.seeds import Seeding
from exactprob.harness.substituting import terms_at, value_at
from exactprob.harness.verifying import Progress, check
from exactprob.numerals import is_sympy
from exactprob.problems.enumerating import enumerate_claim
from exactprob.problems.problem import Claim
from exactprob.results import Agreement, Verdict


def run_claim(
    claim: Claim,
    effort: Effort,
    *,
    replay: str,
    tol: object = None,
    progress: Progress | None = None,
) -> Agreement:
    """`effort` gives the run's seed and workers. A claim's own seed depends on its label alone."""
    exact = value_at(claim.exact, claim.parameters)
    terms = terms_at(claim.terms, claim.parameters)
    if tol is not None:
        terms = replace(terms, tol=tol, rel_tol=None)
    numbers = {name: float(x) if is_sympy(x) else x for name, x in claim.parameters.items()}
    agreement = check(
        partial(claim.simulator, **numbers),
        exact,
        terms,
        replace(
            claim.effort,
            workers=effort.workers,
            executor=effort.executor,
            jit=effort.jit or claim.effort.jit,
        ),
        name=claim.label,
        parameters=claim.parameters,
        seeding=Seeding(derived_seed(effort.seed, claim.label), replay),
        progress=progress,
    )
    agreement = replace(agreement, problem=claim.name.partition(".")[0])
    if (found := enumerate_claim(claim, exact, agreement)) is None:
        return agreement
    agreement = replace(agreement, enumerated=found.text, enumerated_matches=found.matches)
    if found.matches is not False:
        return agreement
    return replace(
        agreement,
        verdict=Verdict.DISAGREES,
        trials_needed=None,
        meaning="Enumerating the simulator's code gives another answer, so equality is ruled out.",
    )
