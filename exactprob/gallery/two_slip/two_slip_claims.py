"""The two-slip game: the claims that pair its formulas with its simulators."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache, partial
from typing import Any

from exactprob.gallery.tolerances import ONE_GAME
from exactprob.gallery.two_slip import FORMULAS
from exactprob.gallery.two_slip.two_slip_exhibits import exhibits
from exactprob.gallery.two_slip.two_slip_formulas import limit_of_fixed, limit_of_random
from exactprob.problems import Problem
from exactprob.problems.exhibiting import IllustratedProblem
from exactprob.proving import prove
from exactprob.symbolic import Derivation, Parameter, Proof
from exactprob_sims import two_slip


def make_problem() -> Problem:
    problem = IllustratedProblem(
        "two_slip",
        "Two different numbers x and y are drawn uniformly from 0 to N - 1. The player sees x, "
        "switches to y when x is at most a threshold z, and wins by holding the larger.",
        FORMULAS,
        exhibits,
    )
    for N in (10, 1000):
        problem.claim("random", two_slip.wins_random, {"N": N}, **ONE_GAME)
    best = int(FORMULAS.derive("two_slip.best_threshold", N=1000).formula)
    for N, z in ((10, 2.5), (1000, 500), (1000, best)):
        problem.claim("fixed", two_slip.wins_fixed, {"N": N, "z": z}, **ONE_GAME)
    normal = {"N": 1000, "mu": 500, "sigma": 100}
    problem.claim("normal", two_slip.wins_normal, normal, engine=False, **ONE_GAME)
    numbers = Parameter("N", low=2, whole=True)
    random = cache(partial(prove, two_slip.wins_random, numbers))
    fixed = cache(partial(prove, two_slip.wins_fixed, numbers, Parameter("z")))
    problem.proves("random", random)
    problem.proves("random_limit", partial(_limit, limit_of_random, random))
    problem.proves("fixed", fixed)
    problem.proves("fixed_limit", partial(_limit, limit_of_fixed, fixed))
    return problem


def _limit(
    take: Callable[[Proof, Derivation, str], Any], chance: Callable[[], Derivation]
) -> Derivation:
    proof = Proof()
    return proof.conclude("the limit", take(proof, chance(), "Work out the mean, as above."))
