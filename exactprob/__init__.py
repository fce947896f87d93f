"""Test probability simulators against exact answers, with proved error rates.

pytest imports this module in every run, so each name loads on first use.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from exactprob.conjecture import closed_form
    from exactprob.engine import assert_exact, exact_chain, exact_law, exact_mean
    from exactprob.errors import ExactProbError
    from exactprob.formulas import derive
    from exactprob.harness import assert_agrees, simulate, verify, verify_samples
    from exactprob.law import Law
    from exactprob.markov import Chain
    from exactprob.problems import Problem
    from exactprob.results import Agreement, Verdict
    from exactprob.simulator import batch
    from exactprob.stats import binomial_interval
    from exactprob.symbolic import Derivation

__version__ = "0.1.0"

_HOMES = {
    "Agreement": "results",
    "Chain": "markov",
    "Derivation": "symbolic",
    "ExactProbError": "errors",
    "Law": "law",
    "Problem": "problems",
    "Verdict": "results",
    "assert_agrees": "harness",
    "assert_exact": "engine",
    "batch": "simulator",
    "binomial_interval": "stats",
    "closed_form": "conjecture",
    "derive": "formulas",
    "exact_chain": "engine",
    "exact_law": "engine",
    "exact_mean": "engine",
    "simulate": "harness",
    "verify": "harness",
    "verify_samples": "harness",
}

__all__ = [
    "Agreement",
    "Chain",
    "Derivation",
    "ExactProbError",
    "Law",
    "Problem",
    "Verdict",
    "assert_agrees",
    "assert_exact",
    "batch",
    "binomial_interval",
    "closed_form",
    "derive",
    "exact_chain",
    "exact_law",
    "exact_mean",
    "simulate",
    "verify",
    "verify_samples",
]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'exactprob' has no attribute {name!r}")
    value = globals()[name] = getattr(import_module(f"exactprob.{_HOMES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
