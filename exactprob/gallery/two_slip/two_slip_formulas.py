"""The two-slip game, Thomas Cover's problem.

Two different numbers x and y are drawn from 0 ... N - 1. The player sees x, takes a threshold z,
switches to y when x ≤ z, and wins by holding the larger.
"""

from __future__ import annotations

from dataclasses import replace
from functools import cache

import sympy
from sympy import Function, Limit, Sum, oo

from exactprob.symbolic import Parameter, Proof, Step, derives, indicator
from exactprob.symbolic.balls import Expr, FiniteSum

NUMBERS, THRESHOLD = Parameter("N", low=2, whole=True), Parameter("z")
_HALF = sympy.Rational(1, 2)
_FAIR = "Every ordered pair of different numbers is equally likely, whatever the threshold is."

x, y = sympy.symbols("x y")
W = Function("W")


def _wins(shown: Expr, hidden: Expr, z: Expr) -> Expr:
    return indicator((shown <= z) & (hidden > shown)) + indicator((shown > z) & (shown > hidden))


def _over_pairs(value: Expr, N: Expr) -> Expr:
    return Sum(value, (y, 0, N - 1), (x, 0, N - 1)) / (N * (N - 1))


@derives(Parameter("separates", 0, 1))
def any_threshold(proof: Proof, separates: Expr) -> Expr:
    """The chance of a win, for any threshold that separates the two numbers with this chance."""
    a, b, z = proof.variable("a"), proof.variable("b"), proof.variable("z")
    rule = proof.premise(
        "The slips hold a < b, and a fair coin picks the one that is shown, whatever z is.",
        "P(win)",
        (_wins(a, b, z) + _wins(b, a, z)) / 2,
    )
    separated = indicator((a <= z) & (z < b))
    sentence = "Go through z below, between and above the two numbers."
    chance = proof.equal(sentence, rule, (1 + separated) / 2, given=a < b)
    mean = proof.premise(
        "Average over a, b and z: the mean of an indicator is its event's chance.",
        "P(win)",
        chance.subs(separated, separates),
    )
    proof.at_least("So no threshold does worse than a coin.", mean, _HALF)
    sentence = "One that may separate them, as any does whose density is nowhere zero, does better."
    proof.at_least(sentence, mean, _HALF, given=separates > 0, strict=True)
    return mean


@cache
def _fixed() -> tuple[tuple[Step, ...], Expr]:
    proof, N, z = Proof(NUMBERS, THRESHOLD), NUMBERS.symbol, THRESHOLD.symbol
    rule = proof.premise(_FAIR, W(z), _over_pairs(_wins(x, y, z), N))
    chance = proof.compute("Sum for z below, within and above the range.", W(z), rule, around=_HALF)
    return tuple(proof._steps), chance


def _threshold_chance(proof: Proof) -> Expr:
    return proof._reuse(*_fixed())


def _whole_threshold(proof: Proof, N: Expr) -> tuple[Expr, Expr]:
    """A whole threshold t within the range, and its chance of a win."""
    general = _threshold_chance(proof)
    t = proof.variable("t", -1, N - 1, whole=True)
    sentence = "Only the whole part t of the threshold matters, and only from -1 to N - 1."
    return t, proof.compute(sentence, W(t), general.subs(THRESHOLD.symbol, t), around=_HALF)


@derives(NUMBERS, THRESHOLD)
def fixed(proof: Proof, N: Expr, z: Expr) -> Expr:
    """The chance of a win with the fixed threshold z."""
    return _threshold_chance(proof)


def _random(proof: Proof, N: Expr) -> Expr:
    t, chance = _whole_threshold(proof, N)
    sentence = "The threshold is uniform on 0..N-1."
    rule = proof.premise(sentence, "P(win)", Sum(chance, (t, 0, N - 1)) / N)
    return proof.compute("Add up.", "P(win)", rule, around=_HALF)


@derives(NUMBERS)
def random(proof: Proof, N: Expr) -> Expr:
    """The chance of a win with a threshold that is uniform on 0 ... N - 1."""
    return _random(proof, N)


@derives()
def random_limit(proof: Proof) -> Expr:
    """The limit of two_slip.random as N grows."""
    N = proof.variable("N", low=2, whole=True)
    return proof.compute("Let N grow.", "the limit", Limit(_random(proof, N), N, oo))


@derives()
def fixed_limit(proof: Proof) -> Expr:
    """The limit of two_slip.fixed at z = N/2 as N grows."""
    N = proof.variable("N", low=2, whole=True)
    t, chance = _whole_threshold(proof, N)
    even, odd = (Limit(chance.subs(t, half), N, oo) for half in (N / 2, (N - 1) / 2))
    proof.equal("The whole part of N/2 is N/2 or (N - 1)/2, and both give one limit.", even, odd)
    return proof.compute("Let N grow.", "the limit", even)


def _best_threshold(proof: Proof, N: Expr) -> tuple[Expr, Expr]:
    t, chance = _whole_threshold(proof, N)
    gain = chance.subs(t, t + 1) - chance
    gain = proof.equal("Raise the threshold by one.", gain, sympy.factor(gain))
    (root,) = sympy.solve(gain, t)
    proof.at_least("That gains up to a point.", gain, 0, given=t < root, strict=True)
    proof.at_least("From there on it does not.", 0, gain, given=t >= root)
    sentence = (
        "So the first whole threshold from that point is best; at an odd N the next one ties."
    )
    best = proof.compute(sentence, "best z", sympy.ceiling(root))
    return best, chance.subs(t, best)


@derives(NUMBERS)
def best_threshold(proof: Proof, N: Expr) -> Expr:
    """The smallest fixed threshold that wins most often."""
    return _best_threshold(proof, N)[0]


@derives(NUMBERS)
def best_win(proof: Proof, N: Expr) -> Expr:
    """The chance of a win with the best fixed threshold."""
    chance = _best_threshold(proof, N)[1]
    return proof.compute("Put it into W.", "P(win)", chance, around=_HALF)


@derives(replace(NUMBERS, limit=100_000), Parameter("mu"), Parameter("sigma", above=0))
def normal(proof: Proof, N: Expr, mu: Expr, sigma: Expr) -> Expr:
    """The chance of a win with a normal threshold of mean mu and standard deviation sigma."""
    t, chance = _whole_threshold(proof, N)
    edge = chance - _HALF
    proof.equal(
        "A threshold outside the range gains nothing.", edge, 0, given=(t < 0) | (t > N - 2)
    )

    def below(point: Expr) -> Expr:
        return (1 + sympy.erf((point - mu) / (sigma * sympy.sqrt(2)))) / 2

    return proof.premise(
        "The whole part of the threshold is t when it falls from t to t + 1, by the normal CDF.",
        "P(win)",
        # With the half shared among its terms, the sum is never too near 0 to evaluate.
        FiniteSum(_HALF / (N - 1) + edge * (below(t + 1) - below(t)), (t, 0, N - 2)),
    )
