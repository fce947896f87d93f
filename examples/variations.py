"""Three changes to the rules, each derived with the general tools and checked by simulation.

exactprob verify examples/variations.py
exactprob derive examples/variations.py roll1_loses.win d=6
"""

from fractions import Fraction

from sympy import Function, Integral, Piecewise, Rational, Sum, symbols

from exactprob import Problem
from exactprob.symbolic import Parameter, derives, indicator

HALF = Rational(1, 2)
W = Function("W")
r, u, v, w, x, y = symbols("r u v w x y")


@derives(Parameter("d", low=2, whole=True))
def survives(proof, d):
    """The chance that the first player wins."""
    return proof.first_step(
        "A 1 loses at once; any other roll r wins if the opponent then loses with r sides.",
        W(d),
        Sum(1 - W(r), (r, 2, d)) / d,
    )


def first_player_survives(rng, d):
    first = True
    while (d := rng.randint(1, d)) != 1:
        first = not first
    return not first


roll1_loses = Problem(
    "roll1_loses", rules="Roll-1, but whoever rolls a 1 loses.", derivations={"win": survives}
)
for sides in (2, 6):
    roll1_loses.claim("win", first_player_survives, {"d": sides})


@derives(Parameter("A", 0, 1))
def beats_one_draw(proof, A):
    """The chance that cutoff A beats a single draw."""
    final = Piecewise((u, u > A), (v, True))
    rule = proof.premise(
        "The player keeps u if it is above A, and else v; the opponent holds w.",
        W(A),
        Integral(indicator(final > w), (w, 0, 1), (v, 0, 1), (u, 0, 1)),
    )
    return proof.compute("Integrate over the three draws.", W(A), rule, around=HALF)


@derives()
def best_cutoff(proof):
    """The cutoff that wins most often."""
    A = proof.variable("A", 0, 1)
    payoff = proof.premise("This is the chance of a win.", W(A), beats_one_draw().formula)
    return proof.best_response(payoff, A)


def cutoff_beats_one_draw(rng, A):
    first = rng.random()
    final = first if first > A else rng.random()
    return final > rng.random()


one_draw = Problem(
    "one_draw",
    rules="The cutoff game, against an opponent who never redraws.",
    derivations={"win": beats_one_draw, "best_cutoff": best_cutoff},
)
for cutoff in (Fraction(1, 2), Fraction(4, 5)):
    one_draw.claim("win", cutoff_beats_one_draw, {"A": cutoff})


@derives(Parameter("N", low=2, whole=True), Parameter("z", whole=True))
def picks_larger(proof, N, z):
    """The chance of a win with the fixed threshold z."""
    pairs = (y, 1, N), (x, 1, N)
    wins = indicator((x <= z) & (y > x)) + indicator((x > z) & (x > y))
    rule = proof.premise(
        "A pair of different numbers has a chance in proportion to their product.",
        W(z),
        Sum(x * y * wins, *pairs) / Sum(x * y * indicator((x < y) | (x > y)), *pairs),
    )
    return proof.compute("Sum for each place of z.", W(z), rule, around=HALF)


def weighted_number(rng, N):
    """A number k from 1 to N, with a chance in proportion to k."""
    while True:
        k = rng.randint(1, N)
        if rng.randint(1, N) <= k:
            return k


def holds_larger(rng, N, z):
    shown = hidden = 0
    while shown == hidden:
        shown, hidden = weighted_number(rng, N), weighted_number(rng, N)
    return hidden > shown if shown <= z else shown > hidden


weighted_slips = Problem(
    "weighted_slips",
    rules="Two-slip with numbers from 1 to N, where k is k times as likely as 1.",
    derivations={"win": picks_larger},
)
for threshold in (3, 7):
    weighted_slips.claim("win", holds_larger, {"N": 10, "z": threshold})
