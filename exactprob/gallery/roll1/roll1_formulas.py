"""Roll-1, Cam Hewett's game, from Peter Norvig's Monte Carlo notebook.

Two players take turns. Whoever rolls a 1 wins; any other number is the number of sides on the
next player's die.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import replace
from functools import cache

import sympy
from sympy import Function, Product, Sum

from exactprob.errors import OutOfReachError
from exactprob.symbolic import Parameter, Proof, Step, derives
from exactprob.symbolic.balls import Expr, FiniteSum

SIDES = Parameter("d", low=2, whole=True)
# Harmonic numbers are exact fractions of about 0.9 d digits.
_HARMONIC_SIDES = replace(SIDES, limit=10_000)
_LAW_SIDES = replace(SIDES, limit=500, by_value=True)
_MAX_POWER_DIGITS = 200_000

k, j, s, r = sympy.symbols("k j s r")
W, L, V, G = map(Function, "WLVG")


def _after_first_roll(d: Expr, on_one: Expr, on_other: Callable[[Expr], Expr]) -> Expr:
    return (on_one + Sum(on_other(r), (r, 2, d))) / d


@derives(SIDES)
def win(proof: Proof, d: Expr) -> Expr:
    """The chance that the first player wins."""
    return proof.first_step(
        "A 1 wins at once; any other roll r wins if the opponent then loses with r sides.",
        W(d),
        _after_first_roll(d, 1, lambda r: 1 - W(r)),
    )


def _mean_length(proof: Proof, d: Expr) -> Expr:
    return proof.first_step(
        "A 1 ends the game after one roll; any other roll r adds a game with r sides.",
        L(d),
        _after_first_roll(d, 1, lambda r: 1 + L(r)),
    )


@derives(_HARMONIC_SIDES)
def length(proof: Proof, d: Expr) -> Expr:
    """The mean number of rolls in a game."""
    return _mean_length(proof, d)


@derives(_HARMONIC_SIDES)
def length_variance(proof: Proof, d: Expr) -> Expr:
    """The variance of the number of rolls."""
    mean = sympy.Lambda(d, _mean_length(proof, d))
    return proof.first_step(
        "The mean square is the variance V plus the squared mean, and obeys the same first step.",
        V(d) + mean(d) ** 2,
        _after_first_roll(d, 1, lambda r: V(r) + (1 + mean(r)) ** 2),
        solve_for=V(d),
    )


@derives(_LAW_SIDES)
def length_law(proof: Proof, d: Expr) -> Expr:
    """The chance that a game lasts exactly k rolls."""
    weight = _weights(proof)
    chance = _mixture(weight, d, lambda j: j**-k)
    if isinstance(d, int):
        total = _mixture(weight, d, lambda j: _geometric_tail()(j, 0))
        proof.equal(f"With {d} sides the geometric series do add up to 1.", total, 1)
    on_support = (k >= 1) & sympy.Eq(sympy.floor(k), k)
    law = sympy.Lambda(k, sympy.Piecewise((chance, on_support), (0, True)))
    sentence = "The chance of k rolls is the coefficient of s^k in G."
    proof._computed(Step(sentence, ("P(k rolls)", chance), premise=True, given=k >= 1), law)
    return law


@derives(_LAW_SIDES, Parameter("rolls", low=0, whole=True, limit=100_000, by_value=True))
def outlasts(proof: Proof, d: Expr, rolls: Expr) -> Expr:
    """The chance that a game lasts longer than a cut-off of so many rolls."""
    if isinstance(d, int) and isinstance(rolls, int):
        digits = rolls * math.log10(math.lcm(*range(2, d + 1)))
        if digits > _MAX_POWER_DIGITS:
            raise OutOfReachError(
                f"With d = {d} and rolls = {rolls:,} the fraction has about {digits:,.0f} digits, "
                f"and the limit is {_MAX_POWER_DIGITS:,}. Give smaller values."
            )
    tail = _mixture(_weights(proof), d, lambda j: _geometric_tail()(j, rolls))
    sentence = "The chance of k rolls is the coefficient of s^k in G: add those beyond the cut-off."
    proof._computed(Step(sentence, ("P(more rolls than the cut-off)", tail), premise=True), tail)
    return tail


@cache
def _geometric_tail() -> Expr:
    """The sum of j^-k over k beyond a cut-off."""
    base, rolls = Parameter("j", low=2), Parameter("rolls", low=0, whole=True)
    series = Sum(j**-k, (k, rolls.symbol + 1, sympy.oo))
    return sympy.Lambda((j, rolls.symbol), Proof(base, rolls).compute("Add.", "tail", series))


def _mixture(weight: Expr, d: Expr, term: Callable[[Expr], Expr]) -> Expr:
    if isinstance(d, int):
        return sympy.Add(*(weight(d, i) * term(sympy.Integer(i)) for i in range(2, d + 1)))
    return FiniteSum(weight(d, j) * term(j), (j, 2, d))


def _weights(proof: Proof) -> Expr:
    steps, weight = _partial_fractions()
    for step in steps:
        proof._computed(step)
    return weight


@cache
def _partial_fractions() -> tuple[tuple[Step, ...], Expr]:
    """The weights c(d, j) for which the generating function is the sum of c(d, j) s/(j - s)."""
    proof, d = Proof(SIDES, Parameter("s", above=0, high=1)), SIDES.symbol
    product = proof.first_step(
        "G is the mean of s to the power of the length: each roll multiplies it by s.",
        G(d),
        s * _after_first_roll(d, 1, G),
    )
    factor = sympy.Lambda(j, product.atoms(Product).pop().function)
    first = Product(factor(j), (j, 2, 2))
    sentence = "The first factor has the same form as the others."
    proof.equal(sentence, product.subs(d, 2).doit(), s * first)
    proof.equal("At s = 1 it is 1, so the law sums to 1.", product.subs(s, 1), 1)
    proof.variable("j", 2, d, whole=True)
    others = factor(r).subs(s, j)
    weight = proof.compute(
        "The poles s = 2..d are simple, so G is the sum of c(j) s/(j - s); cover up a pole for c.",
        Function("c")(j),
        sympy.cancel(factor(j) * (j - s))
        * Product(others, (r, 2, j - 1))
        * Product(others, (r, j + 1, d)),
    )
    proof.equal(
        "Each fraction is a geometric series.", s / (j - s), Sum(s**k / j**k, (k, 1, sympy.oo))
    )
    return tuple(proof._steps), sympy.Lambda((d, j), weight)
