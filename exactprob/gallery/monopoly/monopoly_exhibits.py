"""Monopoly: where a token spends its time, and what cycling through the decks changes."""

from __future__ import annotations

from typing import Any

import numpy as np

from exactprob.gallery.monopoly import FORMULAS
from exactprob.plots.charts import Axis, Chart, Guide, Table
from exactprob.problems.exhibiting import ExhibitContext, series
from exactprob_sims.monopoly import BOARD, cycled_shares, shares

_GAMES, _LENGTHS = 100, (1000, 4000, 16_000, 64_000, 256_000)
_PLACES = range(len(BOARD))


def exhibits(context: ExhibitContext) -> list[Chart | Table]:
    stationary = FORMULAS.formula("monopoly.stationary", sides=6)
    long_run = np.array([float(stationary[square]) for square in BOARD])
    lengths = list(map(context.afforded, _LENGTHS))
    # Each is indexed by the length of the game, the game, and the square.
    independent, cycled = (
        np.array([context.each_trial(simulator, _GAMES, rolls=rolls) for rolls in lengths])
        for simulator in (shares, cycled_shares)
    )
    return [
        _board(long_run, independent[-1], cycled[-1], lengths[-1]),
        _spread(independent, cycled, lengths),
    ]


def _board(long_run: Any, independent: Any, cycled: Any, rolls: int) -> Chart:
    top = ", ".join(f"{BOARD[i]} ({long_run[i]:.2%})" for i in np.argsort(-long_run)[:3])
    # Each simulation sits a little off the square's line, so that neither hides the other.
    above = zip(independent.mean(axis=0), np.subtract(_PLACES, 0.2), strict=True)
    below = zip(cycled.mean(axis=0), np.add(_PLACES, 0.2), strict=True)
    return Chart(
        title=f"The long-run share of the {len(BOARD)} squares",
        caption=f"The most visited are {top}. Each kind of simulation played {_GAMES} games of "
        f"{rolls:,} rolls. The claims of agreement are for independent draws, as the "
        "exact chain assumes them.",
        x=Axis("share of rolls"),
        y=Axis("", names=BOARD),
        series=(
            series("exact", "bars", "exact", zip(long_run, _PLACES, strict=True)),
            series("independent draws", "points", "simulated", above),
            series("cycled decks", "points", "other", below),
        ),
        guides=(Guide(f"1/{len(BOARD)}", "x", 1 / len(BOARD)),),
    )


def _spread(independent: Any, cycled: Any, lengths: list[int]) -> Chart:
    noise, spread = independent.std(axis=1, ddof=1), cycled.std(axis=1, ddof=1)
    square = int((spread[-1] - noise[-1]).argmax())
    return Chart(
        title=f"Cycled decks are a different process: {BOARD[square]}'s share, game to game",
        caption="With independent draws only sampling error moves a share, and it fades as games "
        "lengthen. A deck that is shuffled once repeats its order for the whole game, so each "
        "order has a long-run law of its own, and the spread levels off. At "
        f"{lengths[-1]:,} rolls it is {spread[-1, square] / noise[-1, square]:.1f} times the "
        "sampling error.",
        x=Axis("rolls in a game", log=True),
        y=Axis("standard deviation", log=True),
        series=(
            series(
                "independent draws",
                "line",
                "simulated",
                zip(lengths, noise[:, square], strict=True),
            ),
            series("cycled decks", "dashes", "other", zip(lengths, spread[:, square], strict=True)),
        ),
    )
