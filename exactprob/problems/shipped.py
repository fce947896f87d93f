"""The five problems that ship. Tolerances are set so that all of them take about a minute."""

from __future__ import annotations

import math
from collections import Counter
from fractions import Fraction
from functools import partial
from typing import Any

from exactprob.engine import exact_chain
from exactprob.formulas import derive
from exactprob.formulas.catalogue import SHIPPED
from exactprob.law import Law
from exactprob.markov import Chain
from exactprob.problems.problem import Problem
from exactprob_sims import binomial, cutoff, monopoly, roll1, two_slip

_GAME: dict[str, Any] = {"tol": 0.001, "jit": True}
"""A probability where a trial is one game."""


def shipped_problems() -> list[Problem]:
    return [_roll1(), _cutoff(), _two_slip(), _binomial(), _monopoly()]


def _problem(name: str, rules: str) -> Problem:
    derivations = {
        full.partition(".")[2]: recipe
        for full, recipe in SHIPPED.items()
        if full.startswith(f"{name}.")
    }
    return Problem(name, rules=rules, derivations=derivations)


def _roll1() -> Problem:
    problem = _problem(
        "roll1",
        "Two players take turns, and the first rolls a die with d sides. Whoever rolls a 1 wins; "
        "any other number is the number of sides on the next player's die.",
    )
    dice = (2, 3, 4, 5, 6, 8, 10, 12, 20, 32, 60, 100)
    for d in dice:
        problem.claim("win", roll1.first_player_wins, {"d": d}, **_GAME)
    for d in dice:
        variance = derive("roll1.length_variance")
        problem.claim("length", roll1.game_length, {"d": d}, variance=variance, tol=0.005, jit=True)
    problem.claim("length_law", roll1.game_length, {"d": 6}, tol=0.002, jit=True)
    return problem


def _cutoff() -> Problem:
    problem = _problem(
        "cutoff",
        "Each of two players draws a uniform number from 0 to 1, keeps it if it is above their "
        "cutoff, and otherwise must take a second draw. The higher number wins.",
    )
    golden = derive("cutoff.equilibrium").formula
    for A, B in ((0.5, 0.6), (0.6, 0.5)):
        problem.claim("higher", cutoff.higher_wins, {"A": A, "B": B}, **_GAME)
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
        problem.claim("win", cutoff.a_wins, {"A": A, "B": B}, **_GAME)
    return problem


def _two_slip() -> Problem:
    problem = _problem(
        "two_slip",
        "Two different numbers x and y are drawn uniformly from 0 to N - 1. The player sees x, "
        "switches to y when x is at most a threshold z, and wins by holding the larger.",
    )
    for N in (10, 1000):
        problem.claim("random", two_slip.wins_random, {"N": N}, **_GAME)
    best = int(derive("two_slip.best_threshold", N=1000).formula)
    for N, z in ((10, 2.5), (1000, 500), (1000, best)):
        problem.claim("fixed", two_slip.wins_fixed, {"N": N, "z": z}, **_GAME)
    normal = {"N": 1000, "mu": 500, "sigma": 100}
    problem.claim("normal", two_slip.wins_normal, normal, engine=False, **_GAME)
    return problem


def _binomial() -> Problem:
    problem = _problem(
        "binomial",
        "A player wins each of a season's n games with probability p, independently. The questions "
        "are how much the win rate varies, and how often an interval drawn from it holds p.",
    )
    season = {"n": 500, "p": 0.59}
    rate: dict[str, Any] = {"bounds": (0, 1), "jit": True}
    problem.claim("season_law", binomial.season_wins, season, tol=0.005, jit=True)
    problem.claim("mean", binomial.win_rate, season, tol=0.0002, **rate)
    percentile = float(derive("binomial.percentile", q="1%", **season).formula)
    problem.claim("at_most", binomial.rate_at_most, season | {"rate": percentile}, **_GAME)
    for method, p, tol in (
        ("wald", 0.59, 0.001),
        ("wald", 0.002, 0.003),
        ("wilson", 0.59, 0.001),
        ("clopper_pearson", 0.59, 0.001),
    ):
        problem.claim(
            f"{method}_coverage",
            getattr(binomial, f"{method}_covers"),
            {"n": 500, "p": p, "confidence": 0.99},
            exact=partial(derive, "binomial.coverage", method=method),
            tol=tol,
            jit=True,
        )
    seasons = season | {"seasons": 20}
    problem.claim("minimum", binomial.worst_season, seasons, tol=0.0005, **rate)
    problem.claim(
        "minimum", binomial.worst_season, {"n": 10, "p": 0.59, "seasons": 3}, tol=0.001, **rate
    )
    problem.claim("maximum", binomial.best_season, seasons, tol=0.0005, **rate)
    return problem


def _monopoly() -> Problem:
    problem = _problem(
        "monopoly",
        "A token starts on GO and moves by two dice round the 40 squares, drawing each card "
        "independently. G2J, or a third double in a row, sends it to JAIL, where nobody stays.",
    )
    for rules in ({}, {"sides": 4}, {"second_card": True}):
        problem.claim(
            "shares",
            monopoly.shares,
            {"rolls": 100, **rules},
            bounds=(0, 1),
            tol=0.0003,
            jit=True,
            engine=_enumerated_shares,
        )
    problem.claim(
        "stationary",
        monopoly.square_after,
        {"rolls": 60},
        exact=lambda: derive("monopoly.stationary"),
        slack=_distance_from_stationary,
        tol=0.005,
        jit=True,
        engine=lambda rolls: _by_square(_chain().stationary()),
    )
    return problem


def _distance_from_stationary(rolls: int) -> Fraction:
    """The last roll of a finite walk is not quite stationary. This is by how much, rounded up."""
    limit = derive("monopoly.stationary").formula
    now, before = (derive("monopoly.shares", rolls=k).formula for k in (rolls, rolls - 1))
    distance = sum(abs(rolls * now[x] - (rolls - 1) * before[x] - limit[x]) for x in limit) / 2
    return Fraction(10) ** math.ceil(math.log10(distance))


def _chain(**rules: Any) -> Chain:
    return exact_chain(partial(monopoly.step, **rules), monopoly.START)


def _enumerated_shares(rolls: int, **rules: Any) -> dict[str, Any]:
    chain = _chain(**rules)
    laws = [_by_square(chain.after(k)) for k in range(1, rolls + 1)]
    return {name: sum(law[name] for law in laws) / rolls for name in monopoly.BOARD}


def _by_square(states: Law) -> dict[str, Any]:
    totals: Counter[int] = Counter()
    for (square, _), p in states.items():
        totals[square] += p
    return {name: Fraction(totals[square]) for square, name in enumerate(monopoly.BOARD)}
