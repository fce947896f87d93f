"""The general tools derive games that they were not written for."""

import runpy
from fractions import Fraction
from functools import partial
from pathlib import Path

import pytest

from exactprob import assert_agrees, assert_exact, verify

GAMES = runpy.run_path(str(Path(__file__).parents[2] / "examples" / "variations.py"))


@pytest.mark.parametrize(
    ("derivation", "simulator", "parameters", "wrong"),
    [
        ("survives", "first_player_survives", {"d": 4}, {"d": 2}),
        ("beats_one_draw", "cutoff_beats_one_draw", {"A": 0.7}, {"A": 0.1}),
        ("picks_larger", "holds_larger", {"N": 4, "z": 3}, {"N": 4, "z": 1}),
    ],
)
def test_a_variation_agrees_with_its_simulator(derivation, simulator, parameters, wrong):
    derive, play = GAMES[derivation], partial(GAMES[simulator], **parameters)
    assert_agrees(play, derive(**parameters), tol=0.01, seed=0, workers=1)
    assert_exact(play, derive(**parameters).formula)
    assert verify(play, derive(**wrong), tol=0.01, seed=0, workers=1).verdict == "disagrees"


def test_the_best_cutoff_against_one_draw():
    assert GAMES["best_cutoff"]().formula == Fraction(1, 2)
