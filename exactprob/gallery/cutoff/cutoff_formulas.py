"""The cutoff game, from FiveThirtyEight's Riddler.

Each player draws a uniform number in [0, 1], keeps it if it is above their cutoff, and otherwise
must take a second draw. The higher number wins.
"""

from __future__ import annotations

from fractions import Fraction
from functools import cache

import sympy
from sympy import Function, Integral, Piecewise

from exactprob.errors import InputError, OutOfReachError
from exactprob.symbolic import Parameter, Proof, Step, derives, indicator
from exactprob.symbolic.balls import Expr

MINE, THEIRS = Parameter("A", 0, 1), Parameter("B", 0, 1)
_MAX_ENTRANTS = 250
_HALF = sympy.Rational(1, 2)

u, v, x, y = sympy.symbols("u v x y")


@derives(MINE, THEIRS)
def higher(proof: Proof, A: Expr, B: Expr) -> Expr:
    """The chance that a uniform number on [A, 1] beats one on [B, 1]."""
    proof.require((A < 1) | (B < 1), "both numbers are 1, so they tie. Make A or B less than 1.")
    share = proof.premise(
        "The chance is the share of pairs with x > y; a range that starts at 1 is a single point.",
        "P(x > y)",
        Piecewise(
            (Integral(indicator(y < 1), (y, B, 1)) / (1 - B), A >= 1),
            (Integral(indicator(x > 1), (x, A, 1)) / (1 - A), B >= 1),
            (Integral(indicator(x > y), (y, B, 1), (x, A, 1)) / ((1 - A) * (1 - B)), True),
        ),
    )
    return proof.compute("Integrate for each order of A and B.", "P(x > y)", share)


def _over_draws(if_kept: Expr, if_redrawn: Expr, cutoff: Expr) -> Expr:
    value = indicator(u > cutoff) * if_kept + indicator(u <= cutoff) * if_redrawn
    return Integral(value, (u, 0, 1), (v, 0, 1))


@cache
def _payoff() -> tuple[tuple[Step, ...], Expr]:
    proof, A, B = Proof(MINE, THEIRS), MINE.symbol, THEIRS.symbol
    F, W = Function("F"), Function("W")
    t = proof.variable("t", 0, 1)
    rule = proof.premise(
        "The opponent keeps the first draw u if it is above B, and else v; F is the result's CDF.",
        F(t),
        _over_draws(indicator(u < t), indicator(v < t), B),
    )
    below = proof.compute("Integrate for t on each side of B.", F(t), rule)
    rule = proof.premise(
        "The player keeps u if it is above A, and else v, and wins if the opponent is below that.",
        W(A, B),
        _over_draws(F(u), F(v), A),
    )
    rule = rule.replace(F, sympy.Lambda(t, below))
    payoff = proof.compute("Integrate for each order of A and B.", W(A, B), rule, around=_HALF)
    return tuple(proof._steps), payoff


def _win(proof: Proof) -> Expr:
    return proof._reuse(*_payoff())


@derives(MINE, THEIRS)
def win(proof: Proof, A: Expr, B: Expr) -> Expr:
    """The chance that cutoff A beats cutoff B."""
    return _win(proof)


@derives(THEIRS)
def best_response(proof: Proof, B: Expr) -> Expr:
    """The cutoff A that wins most often against cutoff B."""
    return proof.best_response(_win(proof), proof.variable("A", 0, 1))


@derives()
def equilibrium(proof: Proof) -> Expr:
    """The cutoff that no other cutoff beats."""
    return proof.equilibrium(_win(proof), proof.variable("A", 0, 1), proof.variable("B", 0, 1))


@derives(
    Parameter("low", 0, 1, default="0.5"),
    Parameter("high", 0, 1, default="0.99"),
    Parameter("step", above=0, high=1, default="0.01"),
)
def round_robin(proof: Proof, low: Expr, high: Expr, step: Expr) -> dict[Fraction, Expr]:
    """How many of the others each of the cutoffs low, low + step, ... up to high beats."""
    if not all(isinstance(value, int | Fraction) for value in (low, high, step)) or low > high:
        raise InputError("low, high and step must be rational, with low at most high.")
    count = Fraction(high - low) // step + 1
    if count > _MAX_ENTRANTS:
        raise OutOfReachError(f"The limit is {_MAX_ENTRANTS} cutoffs. Give a larger step.")
    payoff = _win(proof)
    cutoffs = [Fraction(low + i * step) for i in range(count)]
    # With fractions for its constants, the compiled formula stays in exact arithmetic.
    constants = {number: sympy.Dummy() for number in payoff.atoms(sympy.Rational) if number.q > 1}
    arguments = [MINE.symbol, THEIRS.symbol, *constants.values()]
    chance = sympy.lambdify(arguments, payoff.xreplace(constants), "math")
    exact = [Fraction(number.p, number.q) for number in constants]
    beaten = {a: sympy.Integer(sum(2 * chance(a, b, *exact) > 1 for b in cutoffs)) for a in cutoffs}
    sentence = "For each cutoff A, count in exact fractions the cutoffs B with W(A, B) > 1/2."
    proof._computed(Step(sentence, ("the most beaten", max(beaten.values()))), *beaten.values())
    return beaten
