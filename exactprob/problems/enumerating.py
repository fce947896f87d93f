"""The third way to an answer: the exact engine, run on a claim's own simulator."""

from __future__ import annotations

import warnings
from collections.abc import Mapping
from fractions import Fraction
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from exactprob.engine import exact_law, exact_mean
from exactprob.errors import ExactProbWarning, OutOfReachError
from exactprob.harness.claims import in_floats
from exactprob.harness.options import rational
from exactprob.numerals import decimal_text, exact_number, exact_text, is_sympy, short_text
from exactprob.problems.problem import Claim
from exactprob.results import Agreement
from exactprob.simulator import describe

_LIMITS: dict[str, Any] = {"max_states": 5_000, "max_paths": 100_000, "max_seconds": 20}
"""The counts decide what is in reach, so that it does not depend on the machine's speed."""
_DIGITS = Fraction(1, 10**45)
_FLOAT_DIGITS = Fraction(1, 10**12)


class Enumerated(NamedTuple):
    text: str
    matches: bool | None
    """None where the two cannot be told apart, but are not shown to be equal."""


def enumerate_claim(claim: Claim, exact: Any, agreement: Agreement) -> Enumerated | None:
    """None where the engine is out of reach, or the claim is not about rational numbers."""
    irrational = any(is_sympy(x) and not x.is_Rational for x in claim.parameters.values())
    if claim.engine is False or irrational:
        return None
    try:
        with warnings.catch_warnings():
            # It warns when its answer rests on a float's own value, which is then no test.
            warnings.simplefilter("error", ExactProbWarning)
            found = _ask(claim, agreement)
    except (OutOfReachError, ExactProbWarning):
        return None
    if found is None:
        return None
    slack = Fraction(0) if callable(claim.engine) else rational(agreement.slack, "slack")
    compared = _compare(found, agreement, slack)
    if compared.matches is False and _has_floats([exact, claim.parameters]):
        # The engine reads the float 1/3 as a third, and arithmetic on floats is rounded.
        rounding = _FLOAT_DIGITS * (1 + abs(Fraction(agreement.exact_value or 0)))
        if _compare(found, agreement, slack + rounding).matches is not False:
            return Enumerated(compared.text.replace("not equal", "equal but for rounding"), None)
    return compared


def _has_floats(value: Any) -> bool:
    """Whether it holds a float that is not a short decimal."""
    if isinstance(value, Mapping):
        value = list(value.values())
    if isinstance(value, list | tuple | np.ndarray):
        return any(map(_has_floats, value))
    return isinstance(value, float) and float(f"{value:.12g}") != value


def _compare(found: Any, agreement: Agreement, slack: Fraction) -> Enumerated:
    if agreement.kind == "law":
        return _compare_laws(found, agreement.exact, slack)
    if agreement.kind == "vector":
        entries = found.values() if isinstance(found, Mapping) else found
        pairs = list(zip(entries, agreement.exact, strict=True))
        matches = _all([_within(a, b, slack) for a, b in pairs])
        return Enumerated(f"{len(pairs)} means, {_word(matches, slack)}", matches)
    return Enumerated(short_text(found, 200), _within(found, agreement.exact, slack))


def _ask(claim: Claim, agreement: Agreement) -> Any:
    if callable(claim.engine):
        return claim.engine(**claim.parameters)
    numbers = {name: exact_number(x) if is_sympy(x) else x for name, x in claim.parameters.items()}
    simulator = partial(claim.simulator, **numbers)
    if agreement.kind == "cdf" or describe(simulator, claim.effort.rng).form == "batch":
        return None
    if agreement.kind in ("probability", "mean"):
        return exact_mean(simulator, rng=claim.effort.rng, **_LIMITS)
    if agreement.kind == "law" and not (
        isinstance(agreement.exact, Mapping) or _is_function(agreement.exact)
    ):
        return None  # SciPy's probabilities are rounded
    law = exact_law(simulator, rng=claim.effort.rng, **_LIMITS)
    if agreement.kind == "law":
        return law
    if law.unexplored:
        return None
    return [
        sum(exact_number(x[i]) * p for x, p in law.items()) for i in range(len(agreement.exact))
    ]


def _compare_laws(found: Mapping[Any, Any], exact: Any, slack: Fraction) -> Enumerated:
    """The engine's probabilities are lower bounds, so none may exceed the formula's."""
    unexplored = getattr(found, "unexplored", 0)
    if isinstance(exact, Mapping):
        exact = {in_floats(x): p for x, p in exact.items()} | dict(exact)
    expected = {x: exact(x) if _is_function(exact) else exact.get(x, 0) for x in found}
    gaps = [rational(p, "p") - rational(expected[x], "p") for x, p in found.items()]
    excess = sum(gap for gap in gaps if gap > 0)
    rounded = any(is_sympy(exact_number(p)) for p in (*found.values(), *expected.values()))
    matches: bool | None = excess <= slack + rounded * _DIGITS
    word = _word(matches, slack)
    if matches and (unexplored or rounded):
        matches, word = None, f"equal to within {decimal_text(unexplored or _DIGITS, 1)}"
    return Enumerated(f"{len(found):,} outcomes, {word}", matches)


def _within(found: Any, exact: Any, slack: Fraction) -> bool | None:
    if is_sympy(exact):
        # An unevaluated sum of fractions is a fraction.
        exact = exact_number(exact.doit()) if _is_rational_sum(exact) else exact
    if exact_text(found) == exact_text(exact):
        return True
    gap = abs(rational(found, "the engine's answer") - rational(exact, "exact"))
    if not (is_sympy(found) or is_sympy(exact)):
        return gap <= slack
    return False if gap > slack + _DIGITS * (1 + abs(rational(exact, "exact"))) else None


def _is_rational_sum(exact: Any) -> bool:
    import sympy

    sums = exact.atoms(sympy.Sum)
    return len(sums) == 1 and all(end.is_Integer for end in sums.pop().limits[0][1:])


def _is_function(exact: Any) -> bool:
    return is_sympy(exact) and hasattr(exact, "variables") and callable(exact)


def _all(matches: list[bool | None]) -> bool | None:
    return False if False in matches else None if None in matches else True


def _word(matches: bool | None, slack: Fraction) -> str:
    if matches is None:
        return "equal to 45 digits"
    return "not equal" if not matches else "within the slack" if slack else "all equal"
