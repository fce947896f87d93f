"""The cutoff game: the claims that pair its formulas with its simulators."""

from __future__ import annotations

from functools import cache

from exactprob.gallery.cutoff import FORMULAS
from exactprob.gallery.cutoff.cutoff_exhibits import exhibits
from exactprob.gallery.tolerances import ONE_GAME
from exactprob.problems import Problem
from exactprob.problems.exhibiting import IllustratedProblem
from exactprob.proving import prove
from exactprob.symbolic import Derivation, Parameter, Proof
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
    problem.proves("win", _payoff)
    problem.proves("equilibrium", _equilibrium)
    return problem


@cache
def _payoff() -> Derivation:
    return prove(cutoff.a_wins, Parameter("A", 0, 1), Parameter("B", 0, 1))


def _equilibrium() -> Derivation:
    proof = Proof()
    mine, theirs = proof.variable("A", 0, 1), proof.variable("B", 0, 1)
    return proof.conclude("cutoff.equilibrium", proof.equilibrium(_payoff(), mine, theirs))
