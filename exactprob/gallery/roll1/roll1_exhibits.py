"""Roll-1: the dice side by side, and how long a game lasts."""

from __future__ import annotations

from typing import Any

from exactprob.core.numerals import decimal_text, exact_number, exact_text
from exactprob.gallery.roll1 import FORMULAS
from exactprob.plots.charts import Axis, Chart, Table
from exactprob.problems.exhibiting import ExhibitContext, series
from exactprob_sims.roll1 import game_length

_DICE = (2, 3, 4, 5, 6, 8, 10, 12, 20, 32, 60, 100)
_SIDES, _LONGEST, _CUT_OFF, _GAMES = 6, 14, 100, 1_000_000


def exhibits(context: ExhibitContext) -> list[Chart | Table]:
    return [_dice(context), _length_law(context)]


def _dice(context: ExhibitContext) -> Table:
    estimates = {
        (
            agreement.name.partition("(")[0],
            agreement.parameters.get("d"),
        ): f"{agreement.estimate:.4f}"
        for agreement in context.agreements
        if agreement.exact_value is not None
    }
    win, length = FORMULAS.derive("roll1.win"), FORMULAS.derive("roll1.length")
    return Table(
        title=f"The {len(_DICE)} dice",
        caption="The first player's edge fades as the die grows, while games lengthen only "
        "slowly. The simulated values are the estimates of this run's claims.",
        columns=("Sides", "First player wins", "Simulated", "Mean rolls", "Simulated"),
        rows=tuple(
            (
                str(d),
                _both(win.at(d=d).formula),
                estimates.get((win.name, d), "not run"),
                _both(length.at(d=d).formula),
                estimates.get((length.name, d), "not run"),
            )
            for d in _DICE
        ),
    )


def _both(formula: Any) -> str:
    value = exact_number(formula)
    text = exact_text(value)
    if value.denominator == 1:
        return text
    return f"{text if len(text) <= 10 else ''} ≈ {float(value):.4f}".strip()


def _length_law(context: ExhibitContext) -> Chart:
    law = FORMULAS.formula("roll1.length_law", d=_SIDES)
    seen = context.observe(game_length, _GAMES, d=_SIDES)
    rolls = range(1, _LONGEST + 1)
    outlasts = FORMULAS.formula("roll1.outlasts", d=_SIDES, rolls=_CUT_OFF)
    return Chart(
        title=f"The length of a game with {_SIDES} sides",
        caption=f"No length is impossible, but a game outlasts {_CUT_OFF} rolls with probability "
        f"{decimal_text(outlasts, 3)}.",
        x=Axis("rolls"),
        y=Axis("probability"),
        series=(
            series("exact", "bars", "exact", ((k, law(k)) for k in rolls)),
            series(
                f"{_GAMES:,} games", "points", "simulated", ((k, seen.get(k, 0)) for k in rolls)
            ),
        ),
    )
