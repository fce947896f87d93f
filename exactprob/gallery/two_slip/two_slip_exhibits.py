"""The two-slip game: the best threshold, and how slowly the famous limits arrive."""

from __future__ import annotations

from exactprob.gallery.two_slip import FORMULAS
from exactprob.plots.charts import Axis, Chart, Guide, Table
from exactprob.problems.exhibiting import ExhibitContext, as_function, series
from exactprob_sims.two_slip import wins_fixed, wins_random

_N, _GAMES = 1000, 200_000
_SIZES = (4, 6, 8, 10, 14, 20, 30, 50, 70, 100, 200, 500, 1000)


def exhibits(context: ExhibitContext) -> list[Chart | Table]:
    return [_thresholds(context), _sizes(context)]


def _thresholds(context: ExhibitContext) -> Chart:
    games = context.afforded(_GAMES)
    fixed = FORMULAS.derive("two_slip.fixed", N=_N)
    win = as_function(fixed.formula, "z")
    best, customary = FORMULAS.formula("two_slip.best_threshold", N=_N), _N // 2
    curve = ((z, win(z)) for z in range(-100, _N + 101, 5))
    played = (
        (z, context.win_rate(wins_fixed, games, N=_N, z=z)) for z in range(-100, _N + 101, 100)
    )
    return Chart(
        title=f"The win against the threshold, for N = {_N}",
        caption=f"The best threshold is {best}, which wins {fixed.at(z=best).formula}. The "
        f"customary {customary} wins {fixed.at(z=customary).formula}. The two numbers differ, and "
        "the slip that is shown is chosen fairly, whatever the threshold.",
        x=Axis("threshold z"),
        y=Axis("probability of winning"),
        series=(
            series("exact", "line", "exact", curve),
            series(f"{games:,} games", "points", "simulated", played),
        ),
        guides=(
            Guide(f"best, z = {best}", "x", float(best)),
            Guide(
                "random threshold",
                "y",
                float(FORMULAS.formula("two_slip.random", N=_N)),
                role="other",
            ),
        ),
    )


def _sizes(context: ExhibitContext) -> Chart:
    games = context.afforded(_GAMES)
    fixed, random = FORMULAS.derive("two_slip.fixed"), FORMULAS.derive("two_slip.random")
    halfway = [(n, fixed.at(N=n, z=n // 2).formula) for n in _SIZES]
    anywhere = [(n, random.at(N=n).formula) for n in _SIZES]
    played = [(n, context.win_rate(wins_fixed, games, N=n, z=n // 2)) for n in _SIZES]
    played += [(n, context.win_rate(wins_random, games, N=n)) for n in _SIZES]
    high, low = FORMULAS.formula("two_slip.fixed_limit"), FORMULAS.formula("two_slip.random_limit")
    return Chart(
        title="The win against N, with its limits",
        caption=f"The well-known {low} and {high} are limits. At N = {_SIZES[-1]} the wins are "
        f"{anywhere[-1][1]} and {halfway[-1][1]}, and those are what a simulator must agree with.",
        x=Axis("N", log=True),
        y=Axis("probability of winning"),
        series=(
            series("z = N/2", "line", "exact", halfway),
            series("random z", "line", "other", anywhere),
            series(f"{games:,} games", "points", "simulated", played),
        ),
        guides=(Guide(f"limits {low} and {high}", "y", float(low)), Guide("", "y", float(high))),
    )
