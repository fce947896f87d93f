"""A player's record: how seasons vary, and how often each interval keeps its promise."""

from __future__ import annotations

from fractions import Fraction

import numpy as np
from scipy import stats

from exactprob.gallery.binomial import FORMULAS
from exactprob.plots.charts import Axis, Chart, Guide, Role, Table
from exactprob.problems.exhibiting import ExhibitContext, series
from exactprob.stats import binomial_interval
from exactprob_sims.binomial import season_wins

_N, _P, _CONFIDENCE, _SEASONS = 500, Fraction(59, 100), Fraction(99, 100), 10_000
_RARE = Fraction(2, 1000)
_METHODS: dict[str, tuple[str, Role]] = {
    "wald": ("Wald", "fault"),
    "wilson": ("Wilson", "exact"),
    "clopper_pearson": ("Clopper-Pearson", "other"),
}


def exhibits(context: ExhibitContext) -> list[Chart | Table]:
    seen = {
        wins: float(p)
        for wins, p in context.observe(season_wins, _SEASONS, n=_N, p=float(_P)).items()
    }
    return [_seasons(seen), _coverage(), _extremes(seen), _intervals()]


def _seasons(seen: dict[int, float]) -> Chart:
    tail = (1 - _CONFIDENCE) / 2
    lowest, low, high, highest = (
        float(FORMULAS.formula("binomial.percentile", n=_N, p=_P, q=q))
        for q in (tail, 2 * tail, 1 - 2 * tail, 1 - tail)
    )
    inner, outer = _percent(1 - 4 * tail), _percent(_CONFIDENCE)
    chance = FORMULAS.formula("binomial.season_law", n=_N, p=_P)
    law = ((k / _N, chance[k]) for k in range(min(seen), max(seen) + 1))
    return Chart(
        title=f"{_SEASONS:,} seasons of {_N} games",
        caption=f"The percentiles {_percent(2 * tail)} and {_percent(1 - 2 * tail)}, at {low:g} "
        f"and {high:g}, span {inner} of seasons, not {outer}. For {outer}, take {_percent(tail)} "
        f"and {_percent(1 - tail)}, at {lowest:g} and {highest:g}.",
        x=Axis("win rate"),
        y=Axis("share of seasons"),
        series=(
            series("simulated", "bars", "simulated", ((k / _N, p) for k, p in seen.items())),
            series("exact", "line", "exact", law),
        ),
        guides=(
            Guide(f"middle {inner}", "x", low),
            Guide("", "x", high),
            Guide(f"middle {outer}", "x", lowest, role="other"),
            Guide("", "x", highest, role="other"),
        ),
    )


def _extremes(seen: dict[int, float]) -> Table:
    worst, best = (
        float(FORMULAS.formula(f"binomial.{end}", n=_N, p=_P, seasons=_SEASONS))
        for end in ("minimum", "maximum")
    )
    any_is_poor = float(
        FORMULAS.formula("binomial.minimum_at_most", n=_N, p=_P, seasons=_SEASONS, rate=0.5)
    )
    poor = round(_SEASONS * sum(p for wins, p in seen.items() if 2 * wins <= _N))
    return Table(
        title=f"The worst and the best of {_SEASONS:,} seasons",
        caption=f"The worst is at or under 50% with probability {any_is_poor:.6f}, so one run may "
        f"well show no such season. This run had {poor or 'none'}.",
        columns=("Season", "Mean win rate", "In this run"),
        rows=(
            ("Worst", f"{worst:.6f}", f"{min(seen) / _N:.3f}"),
            ("Best", f"{best:.6f}", f"{max(seen) / _N:.3f}"),
        ),
    )


def _coverage() -> Chart:
    wins, rates = np.arange(_N + 1), np.geomspace(float(_RARE), 0.5, 400)
    chances = stats.binom.pmf(wins, _N, rates[:, None])
    curves = []
    for method, (label, role) in _METHODS.items():
        ends = [binomial_interval(k, _N, float(_CONFIDENCE), method) for k in range(_N + 1)]
        low, high = np.array(ends, dtype=float).T
        holds = (low <= rates[:, None]) & (rates[:, None] <= high)
        curves.append(
            series(label, "line", role, zip(rates, (chances * holds).sum(axis=1), strict=True))
        )
    return Chart(
        title=f"How often each {_percent(_CONFIDENCE)} interval holds p",
        caption=f"For seasons of {_N} games. The coverage at 1 − p is the same as at p. Wald's "
        f"leaves the picture for small p, and is {curves[0].y[0]:.2f} at p = {float(_RARE):g}.",
        x=Axis("true win rate p", log=True),
        y=Axis("coverage", limits=(0.94, 1.001)),
        series=tuple(curves),
        guides=(Guide("promised", "y", float(_CONFIDENCE)),),
    )


def _intervals() -> Table:
    rows = []
    for method, (label, _) in _METHODS.items():
        low, high = FORMULAS.formula(f"binomial.{method}", n=_N, p=_P, confidence=_CONFIDENCE)
        coverages = (
            FORMULAS.formula("binomial.coverage", n=_N, p=p, confidence=_CONFIDENCE, method=method)
            for p in (_P, _RARE)
        )
        ends = f"[{float(low):.4f}, {float(high):.4f}]"
        rows.append((label, ends, *(f"{float(coverage):.4f}" for coverage in coverages)))
    return Table(
        title=f"Three {_percent(_CONFIDENCE)} intervals for {_percent(_P)} of {_N} games",
        caption="Beside each is its true coverage at two win rates.",
        columns=("Method", "Interval", f"p = {float(_P):g}", f"p = {float(_RARE):g}"),
        rows=tuple(rows),
    )


def _percent(share: Fraction) -> str:
    return f"{float(100 * share):g}%"
