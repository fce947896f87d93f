"""The cutoff game: its saddle point, and a round robin that simulation cannot decide."""

from __future__ import annotations

import math
from collections import Counter
from fractions import Fraction
from itertools import combinations
from random import Random

import numpy as np
from numpy.typing import NDArray

from exactprob.gallery.cutoff import FORMULAS
from exactprob.plots.charts import Axis, Chart, Surface, Table
from exactprob.problems.exhibiting import ExhibitContext, as_function, rounded, series
from exactprob_sims.cutoff import a_wins

_GAMES, _GAMES_A_ROUND, _LEADERS = 100_000, 40, 5


def exhibits(context: ExhibitContext) -> list[Chart | Table]:
    beaten = Counter(
        {Fraction(c): int(n) for c, n in FORMULAS.formula("cutoff.round_robin").items()}
    )
    games = context.afforded(_GAMES)
    seen = _simulated_scores(context, sorted(beaten), games)
    return [_surface(), _round_robin(beaten, seen, games), _leaders(beaten, seen, games)]


def _one_round(rng: Random, cutoffs: tuple[float, ...], games: int) -> NDArray[np.int64]:
    """Every pair plays a few games. The lower cutoff's wins, in the order of `combinations`."""
    wins = np.zeros(len(cutoffs) * (len(cutoffs) - 1) // 2, np.int64)
    pair = 0
    for i in range(len(cutoffs)):
        for j in range(i + 1, len(cutoffs)):
            A, B = cutoffs[i], cutoffs[j]
            for _ in range(games):
                if a_wins(rng, A, B):
                    wins[pair] += 1
            pair += 1
    return wins


def _simulated_scores(
    context: ExhibitContext, cutoffs: list[Fraction], games: int
) -> Counter[Fraction]:
    """How many others each cutoff beat. One run plays all pairs, as a run each is slow to start."""
    rounds = context.each_trial(
        _one_round,
        games // _GAMES_A_ROUND,
        cutoffs=tuple(map(float, cutoffs)),
        games=_GAMES_A_ROUND,
    )
    results = zip(combinations(cutoffs, 2), rounds.sum(axis=0), strict=True)
    return Counter(a if 2 * wins > games else b for (a, b), wins in results if 2 * wins != games)


def _surface() -> Chart:
    win = as_function(FORMULAS.formula("cutoff.win"), "A", "B")
    equilibrium = FORMULAS.formula("cutoff.equilibrium")
    grid = tuple(i / 50 for i in range(51))
    heights = tuple(tuple(rounded(win(a, b)) for a in grid) for b in grid)
    saddle = float(equilibrium)
    return Chart(
        title="The chance that A wins",
        caption=f"At the saddle point both cutoffs are {saddle:.6f}, and A wins with probability "
        f"{win(saddle, saddle):.3g}. Whoever moves away from it alone does worse.",
        x=Axis("cutoff A"),
        y=Axis("cutoff B"),
        surface=Surface("A wins", grid, grid, heights, centre=0.5),
        series=(series("saddle point", "rings", "simulated", [(saddle, saddle)]),),
    )


def _round_robin(beaten: Counter[Fraction], seen: Counter[Fraction], games: int) -> Chart:
    wrong = sum(beaten[cutoff] != seen[cutoff] for cutoff in beaten)
    return Chart(
        title=f"A round robin of {len(beaten)} cutoffs",
        caption=f"Each pair played {games:,} games. That gave {wrong} of the cutoffs a score "
        "other than the exact one.",
        x=Axis("cutoff"),
        y=Axis("others beaten"),
        series=(
            series("exact", "bars", "exact", beaten.items()),
            series("simulated", "points", "simulated", ((c, seen[c]) for c in beaten)),
        ),
    )


def _leaders(beaten: Counter[Fraction], seen: Counter[Fraction], games: int) -> Table:
    leaders = [cutoff for cutoff, _ in beaten.most_common(_LEADERS)]
    first, second = leaders[:2]
    edge = FORMULAS.formula("cutoff.win", A=first, B=second) - Fraction(1, 2)
    return Table(
        title="The leaders of the round robin",
        caption=f"{float(first):.2f} beats {float(second):.2f} with probability 1/2 + "
        f"{float(edge):.2g}, but the standard error of {games:,} games is "
        f"{0.5 / math.sqrt(games):.2g}. Simulation at this size cannot rank the leaders.",
        columns=("Cutoff", "Beats, exactly", "Beat, in simulation"),
        rows=tuple((f"{float(c):.2f}", str(beaten[c]), str(seen[c])) for c in leaders),
    )
