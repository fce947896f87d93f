"""The cutoff game: the claims that pair its formulas with its simulators."""

from __future__ import annotations

from exactprob.gallery.cutoff import FORMULAS
from exactprob.gallery.cutoff.cutoff_exhibits import exhibits
from exactprob.gallery.tolerances import ONE_GAME
from exactprob.problems import Problem
from exactprob.problems.exhibiting import IllustratedProblem
from exactprob_sims import cutoff


def make_problem() -> Problem:
    problem = IllustratedProblem(
        "cutoff",
        "Each of two players draws a uniform number from 0 to 1, keeps it if it is above their "
        "cutoff, and otherwise must take a second draw. The higher number wins.",
        FORMULAS,
        exhibits,
    )
    golden = FORMULAS.derive("cutoff.equilibrium").formula
    for A, B in ((0.5, 0.6), (0.6, 0.5)):
        problem.claim("higher", cutoff.higher_wins, {"A": A, "B": B}, **ONE_GAME)
    pairs = (
        (0.6, 0.8),
        (0.8, 0.6),
        (0.0, 0.5),
        (0.5, 1.0),
        (0.0, 1.0),
        (0.5, golden),
        (0.75, golden),
    )
    for A, B in pairs:
        problem.claim("win", cutoff.a_wins, {"A": A, "B": B}, **ONE_GAME)
    return problem
