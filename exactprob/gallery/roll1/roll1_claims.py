"""Roll-1: the claims that pair its formulas with its simulators."""

from __future__ import annotations

from functools import partial

from exactprob.gallery.roll1 import FORMULAS
from exactprob.gallery.roll1.roll1_exhibits import exhibits
from exactprob.gallery.tolerances import ONE_GAME
from exactprob.problems import Problem
from exactprob.problems.exhibiting import IllustratedProblem
from exactprob.proving import prove
from exactprob.symbolic import Parameter
from exactprob_sims import roll1


def make_problem() -> Problem:
    problem = IllustratedProblem(
        "roll1",
        "Two players take turns, and the first rolls a die with d sides. Whoever rolls a 1 wins; "
        "any other number is the number of sides on the next player's die.",
        FORMULAS,
        exhibits,
    )
    dice = (2, 3, 4, 5, 6, 8, 10, 12, 20, 32, 60, 100)
    for d in dice:
        problem.claim("win", roll1.first_player_wins, {"d": d}, **ONE_GAME)
    for d in dice:
        variance = FORMULAS.derive("roll1.length_variance")
        problem.claim("length", roll1.game_length, {"d": d}, variance=variance, tol=0.005, jit=True)
    problem.claim("length_law", roll1.game_length, {"d": 6}, tol=0.002, jit=True)
    sides = Parameter("d", low=2, whole=True)
    problem.proves("win", partial(prove, roll1.first_player_wins, sides))
    problem.proves("length", partial(prove, roll1.game_length, sides))
    return problem
