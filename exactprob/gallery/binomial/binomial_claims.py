"""A season of games: the claims that pair its formulas with its simulators."""

from __future__ import annotations

from functools import partial
from typing import Any

from exactprob.gallery.binomial import FORMULAS
from exactprob.gallery.binomial.binomial_exhibits import exhibits
from exactprob.gallery.tolerances import ONE_GAME
from exactprob.problems import Problem
from exactprob.problems.exhibiting import IllustratedProblem
from exactprob.proving import prove
from exactprob.symbolic import Parameter
from exactprob_sims import binomial


def make_problem() -> Problem:
    problem = IllustratedProblem(
        "binomial",
        "A player wins each of a season's n games with probability p, independently. The questions "
        "are how much the win rate varies, and how often an interval drawn from it holds p.",
        FORMULAS,
        exhibits,
    )
    season = {"n": 500, "p": 0.59}
    rate: dict[str, Any] = {"bounds": (0, 1), "jit": True}
    problem.claim("season_law", binomial.season_wins, season, tol=0.005, jit=True)
    problem.claim("mean", binomial.win_rate, season, tol=0.0002, **rate)
    percentile = float(FORMULAS.derive("binomial.percentile", q="1%", **season).formula)
    problem.claim("at_most", binomial.rate_at_most, season | {"rate": percentile}, **ONE_GAME)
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
            exact=partial(FORMULAS.derive, "binomial.coverage", method=method),
            tol=tol,
            jit=True,
        )
    seasons = season | {"seasons": 20}
    problem.claim("minimum", binomial.worst_season, seasons, tol=0.0005, **rate)
    problem.claim(
        "minimum", binomial.worst_season, {"n": 10, "p": 0.59, "seasons": 3}, tol=0.001, **rate
    )
    problem.claim("maximum", binomial.best_season, seasons, tol=0.0005, **rate)
    games, chance = Parameter("n", low=1, whole=True), Parameter("p", 0, 1)
    problem.proves("mean", partial(prove, binomial.win_rate, games, chance))
    return problem
