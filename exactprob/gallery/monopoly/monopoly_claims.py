"""Monopoly's squares: the claims that pair its formulas with its simulators."""

from __future__ import annotations

import math
from collections import Counter
from fractions import Fraction
from functools import partial
from typing import Any

from exactprob.core.law import Law
from exactprob.engine.chains import exact_chain
from exactprob.gallery.monopoly import FORMULAS
from exactprob.gallery.monopoly.monopoly_exhibits import exhibits
from exactprob.markov import Chain
from exactprob.problems import Problem
from exactprob.problems.exhibiting import IllustratedProblem
from exactprob_sims import monopoly


def make_problem() -> Problem:
    problem = IllustratedProblem(
        "monopoly",
        "A token starts on GO and moves by two dice round the 40 squares, drawing each card "
        "independently. G2J, or a third double in a row, sends it to JAIL, where nobody stays.",
        FORMULAS,
        exhibits,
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
        exact=lambda: FORMULAS.derive("monopoly.stationary"),
        slack=_distance_from_stationary,
        tol=0.005,
        jit=True,
        engine=lambda rolls: _by_square(_chain().stationary()),
    )
    return problem


def _distance_from_stationary(rolls: int) -> Fraction:
    """The last roll of a finite walk is not quite stationary. This is by how much, rounded up."""
    limit = FORMULAS.derive("monopoly.stationary").formula
    now, before = (FORMULAS.derive("monopoly.shares", rolls=k).formula for k in (rolls, rolls - 1))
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
