"""Published answers, the shipped simulators, and twins with planted faults."""

import json
from decimal import Decimal
from fractions import Fraction as F
from functools import partial
from math import comb, factorial
from pathlib import Path

import pytest

from exactprob import assert_exact, exact_chain, exact_law, exact_mean
from exactprob.errors import OutOfReachError
from exactprob_sims import binomial, cutoff, monopoly, roll1, two_slip
from tests.cases import faults, published

BEYOND_REACH = {"sum_exceeds_one"}
TWINS = "naive_shuffle short_shuffle modulo_d20 no_rejection zero_weight coarse_coin endless_reroll"


def rounds_to(value, digits):
    return abs(value - F(digits)) <= F(10) ** Decimal(digits).as_tuple().exponent / 2


@pytest.mark.slow_after(3)
@pytest.mark.parametrize("name", sorted(set(published.PUBLISHED) - BEYOND_REACH))
def test_published_mean(name):
    mean, known = exact_mean(getattr(published, name)), published.PUBLISHED[name]["mean"]
    assert rounds_to(mean, known) if isinstance(known, str) else mean == known


@pytest.mark.parametrize("name", sorted(BEYOND_REACH))
def test_what_is_beyond_reach_is_refused_with_its_line(name):
    with pytest.raises(OutOfReachError, match=r"published.py, line \d+"):
        exact_mean(getattr(published, name), max_states=5000)


def test_the_law_of_draws_to_pass_one_is_partial_and_right():
    law = exact_law(published.sum_exceeds_one)
    assert all(chance == F(n - 1, factorial(n)) for n, chance in law.items())
    assert 0 < law.unexplored == 1 - sum(law.values()) < 1e-12


@pytest.mark.slow_after(2)
@pytest.mark.parametrize("name", [*TWINS.split(), "float_dice"])
def test_twins_are_told_apart(name):
    assert_exact(getattr(faults, f"{name}_good"), faults.CASES[name]["exact"])
    with pytest.raises(AssertionError, match="does not have"):
        assert_exact(getattr(faults, f"{name}_bad"), faults.CASES[name]["exact"])


@pytest.mark.parametrize("d", [2, 6, 100])
def test_roll1(d):
    assert exact_mean(partial(roll1.first_player_wins, d=d)) == F(1, 2) + F(1, d * (d + 1))
    assert exact_mean(partial(roll1.game_length, d=d)) == 1 + sum(F(1, k) for k in range(1, d))


def test_cutoff():
    assert exact_mean(partial(cutoff.a_wins, A=0.6, B=0.8)) == F(66, 125)
    assert exact_mean(partial(cutoff.higher_wins, A=0.5, B=F(3, 5))) == F(2, 5)


@pytest.mark.slow_after(2)
@pytest.mark.parametrize("n", [2, 7, 41, 1000, 10**12])
def test_two_slip(n):
    z = n // 2
    assert exact_mean(partial(two_slip.wins_random, N=n)) == F(1, 2) + F(n + 1, 6 * n)
    fixed = F(1, 2) + F((z + 1) * (n - z - 1), n * (n - 1))
    assert exact_mean(partial(two_slip.wins_fixed, N=n, z=z)) == fixed


def test_season():
    law = exact_law(partial(binomial.season_wins, n=200, p=0.59))
    assert law == {k: F(comb(200, k) * 59**k * 41 ** (200 - k), 100**200) for k in range(201)}


def test_monopoly():
    known = json.loads((Path(published.__file__).parent / "monopoly.json").read_text())
    law = exact_chain(monopoly.step, monopoly.START).stationary()
    for square, name in enumerate(monopoly.BOARD):
        share = sum(p for state, p in law.items() if state[0] == square)
        assert abs(share - F(known["six_sides"][name])) < 1e-14
