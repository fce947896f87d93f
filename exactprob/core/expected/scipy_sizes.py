"""The sizes at which SciPy's families can still be used.

For some, one call takes time or memory in proportion to a parameter, and cannot be interrupted.
So each is refused by its parameters, before SciPy is asked anything.
"""

from __future__ import annotations

from collections.abc import Mapping
from numbers import Integral, Real
from typing import Any

from exactprob.errors import InputError

LARGEST_PARAMETERS = {
    "betabinom": {"n": 10**6},
    "hypergeom": {"M": 10**9},
    "irwinhall": {"n": 300},
    "ksone": {"n": 1000},
    "kstwo": {"n": 10**4},
    "nbinom": {"n": 10**15},
    "ncf": {"nc": 10**6},
    "nchypergeom_fisher": {"M": 10**9, "N": 10**4},
    "nchypergeom_wallenius": {"M": 10**9, "N": 10**4},
    "nct": {"nc": 1000},
    "ncx2": {"df": 10**9, "nc": 10**6},
    "nhypergeom": {"n": 10**6},
    "rice": {"b": 1000},
    "skellam": {"mu1": 10**6, "mu2": 10**6},
    "studentized_range": {"k": 1000},
    "zipfian": {"n": 10**6},
}
OTHER_WAYS = (
    "Check a mean or one chance in its place, or write a CDF and give that as "
    "exactprob.claims.cdf(function)."
)


def require_a_usable_size(family: Any, parameters: Mapping[str, Any], text: str) -> None:
    limits = LARGEST_PARAMETERS.get(getattr(family, "name", ""), {})
    for name, value in parameters.items():
        if not isinstance(value, Real):
            continue
        size: Any = abs(value)
        if size > (most := limits.get(name, size)):
            raise InputError(
                f"{text:.80} is too large for SciPy to work out: the limit on {name} is {most:,}. "
                + OTHER_WAYS
            )
        if hasattr(family, "pmf") and size >= 2**63:
            raise InputError(
                f"{text:.80} is too large for SciPy to work out: the parameters of a discrete law "
                f"must be below 2^63. {OTHER_WAYS}"
            )
        if isinstance(value, Integral) and size >= 2**63:
            raise InputError(
                f"In {text:.80}, {name} is a whole number beyond 2^63, which SciPy cannot take. "
                "Give it as a float."
            )
