"""Exact linear fits. A fit counts only if values that played no part in it also match."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Mapping, Sequence
from fractions import Fraction
from typing import Any, NamedTuple

import sympy
from flint import fmpq, fmpq_mat

from exactprob.symbolic.algebra import tidy
from exactprob.symbolic.balls import Expr

CHECKS = 5
"""How many values must match beyond those that determine a fit."""
MAX_UNKNOWNS = 24

Values = Mapping[Any, Fraction]


class Fit(NamedTuple):
    formula: Expr
    used: int
    """The formula is determined by this many of the first values."""


def relation(rows: Sequence[Sequence[Any]], spare: int = CHECKS) -> tuple[list[Expr], int] | None:
    """The only linear relation among the columns, and how many of the first rows determine it."""
    width = len(rows[0])

    def null_space(count: int) -> tuple[Any, int]:
        return fmpq_mat([list(row) for row in rows[:count]]).numer_denom()[0].nullspace()

    for used in range(max(width - 1, 1), len(rows) - spare + 1):
        vectors, nullity = null_space(used)
        if nullity == 1:
            vector = [vectors[i, 0] for i in range(width)]
            if all(sum(a * b for a, b in zip(row, vector, strict=True)) == 0 for row in rows):
                return [sympy.Integer(int(entry)) for entry in vector], used
        if nullity <= 1:
            break
    return None


def rational(value: Any) -> Any:
    return fmpq(int(value.numerator), int(value.denominator))


def polynomial(multiples: Sequence[Expr], n: Expr) -> Expr:
    return sympy.Add(*(multiple * n**power for power, multiple in enumerate(multiples)))


def usual_families(n: Expr) -> list[tuple[Expr, ...]]:
    """The sequences of which a formula is a combination, with rational functions as weights."""
    H, one = sympy.harmonic, sympy.S.One
    single = [H(n), H(n - 1), H(n + 1), H(2 * n), sympy.S.NegativeOne**n]
    single += [sympy.factorial(n) / n**n, (1 - 1 / n) ** n, n**-n]
    pairs = [(H(m), H(m, 2)) for m in (n, n - 1)] + [(H(n), H(2 * n))]
    return [(one,), *((one, term) for term in single), *((one, *pair) for pair in pairs)]


def fit_formula(values: Values, n: Expr, families: Sequence[tuple[Expr, ...]]) -> Fit | None:
    """The combination with the fewest unknown coefficients that gives every value."""
    tables = [(family, _tabulated(family, values, n)) for family in families]
    for unknowns in range(2, min(len(values) - CHECKS + 1, MAX_UNKNOWNS) + 1):
        for family, table in tables:
            for top, bottom in _sizes(unknowns, len(family)) if table else ():
                rows = [
                    [term * rational(x) ** i for term in terms for i in range(top)]
                    + [-rational(y) * rational(x) ** i for i in range(bottom)]
                    for (x, y), terms in zip(values.items(), table, strict=True)
                ]
                if (found := relation(rows)) is None:
                    continue
                multiples, used = found
                denominator = polynomial(multiples[-bottom:], n)
                # Where the denominator vanishes, the relation says nothing about the value.
                if all(denominator.subs(n, x) != 0 for x in values):
                    weights = (multiples[i * top : (i + 1) * top] for i in range(len(family)))
                    parts = zip(family, weights, strict=True)
                    terms = (term * tidy(polynomial(w, n) / denominator) for term, w in parts)
                    return Fit(sympy.Add(*terms), used)
    return None


def _sizes(unknowns: int, terms: int) -> Iterator[tuple[int, int]]:
    tops = itertools.takewhile(lambda top: top * terms < unknowns, itertools.count(1))
    return ((top, unknowns - top * terms) for top in tops)


def _tabulated(family: tuple[Expr, ...], values: Values, n: Expr) -> list[list[Any]]:
    """The terms at each point, or nothing if one of them is not a fraction of a sensible size."""
    if family != (1,) and not all(isinstance(x, int) and abs(x) <= 2000 for x in values):
        return []
    table = [[term.subs(n, x) for term in family] for x in values]
    if not all(entry.is_Rational for row in table for entry in row):
        return []
    return [[rational(entry) for entry in row] for row in table]
