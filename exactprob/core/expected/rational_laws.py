"""The exact chances of SciPy's families whose chances are fractions.

Each function takes SciPy's parameters, and gives the chance of a value within the support. It
gives None for parameters at which the chances are irrational, or too long to work out.
"""

from collections.abc import Callable
from fractions import Fraction
from math import comb, prod

LARGEST = 100_000
"""The largest count of draws that is worked out."""

Chance = Callable[[int], Fraction]


def _are_counts(*values: Fraction) -> bool:
    return all(value.denominator == 1 and value <= LARGEST for value in values)


def _rising(x: Fraction, steps: int) -> Fraction:
    return prod((x + i for i in range(steps)), start=Fraction(1))


def _binom(n: Fraction, p: Fraction) -> Chance | None:
    if not _are_counts(n):
        return None
    return lambda k: comb(int(n), k) * p**k * (1 - p) ** (int(n) - k)


def _bernoulli(p: Fraction) -> Chance | None:
    return _binom(Fraction(1), p)


def _randint(low: Fraction, high: Fraction) -> Chance | None:
    return lambda k: 1 / (high - low)


def _geom(p: Fraction) -> Chance | None:
    return lambda k: p * (1 - p) ** (k - 1)


def _nbinom(n: Fraction, p: Fraction) -> Chance | None:
    if not _are_counts(n):
        return None
    return lambda k: comb(k + int(n) - 1, k) * p ** int(n) * (1 - p) ** k


def _hypergeom(M: Fraction, n: Fraction, N: Fraction) -> Chance | None:
    if not _are_counts(N):
        return None
    return lambda k: Fraction(comb(int(n), k) * comb(int(M - n), int(N) - k), comb(int(M), int(N)))


def _betabinom(n: Fraction, a: Fraction, b: Fraction) -> Chance | None:
    if not _are_counts(100 * n):
        return None
    size = int(n)
    return lambda k: comb(size, k) * _rising(a, k) * _rising(b, size - k) / _rising(a + b, size)


def _nhypergeom(M: Fraction, n: Fraction, r: Fraction) -> Chance | None:
    if not (r and _are_counts(M)):
        return None
    size, marked, stop = int(M), int(n), int(r)
    return lambda k: Fraction(
        comb(k + stop - 1, k) * comb(size - stop - k, marked - k), comb(size, marked)
    )


RATIONAL_LAWS: dict[str, Callable[..., Chance | None]] = {
    "bernoulli": _bernoulli,
    "betabinom": _betabinom,
    "binom": _binom,
    "geom": _geom,
    "hypergeom": _hypergeom,
    "nbinom": _nbinom,
    "nhypergeom": _nhypergeom,
    "randint": _randint,
}
