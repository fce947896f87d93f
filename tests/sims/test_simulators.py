"""Each simulator agrees with its formula at drawn parameters, and a planted fault disagrees."""

import inspect
from functools import partial

import pytest
from hypothesis import strategies as st

from exactprob import assert_agrees, derive, verify
from exactprob_sims import binomial, cutoff, monopoly, roll1, two_slip

shares = st.integers(0, 100).map(lambda k: k / 100)
inner = st.integers(5, 95).map(lambda k: k / 100)
season = {"n": st.integers(1, 30), "p": inner}
coverage = season | {"confidence": st.sampled_from([0.8, 0.95])}
RATE = {"bounds": (0, 1)}


def covering(method):
    return partial(derive, "binomial.coverage", method=method)


@pytest.mark.slow_after(2)
@pytest.mark.filterwarnings("ignore:The tolerance")
@pytest.mark.parametrize(
    ("simulator", "formula", "over", "options"),
    [
        (roll1.first_player_wins, "roll1.win", {"d": st.integers(2, 1000)}, {}),
        (
            roll1.game_length,
            "roll1.length",
            {"d": st.integers(2, 100)},
            {"variance": derive("roll1.length_variance")},
        ),
        (roll1.game_length, "roll1.length_law", {"d": st.integers(2, 8)}, {}),
        (cutoff.a_wins, "cutoff.win", {"A": shares, "B": shares}, {}),
        (cutoff.higher_wins, "cutoff.higher", {"A": inner, "B": inner}, {}),
        (two_slip.wins_random, "two_slip.random", {"N": st.integers(2, 1000)}, {}),
        (
            two_slip.wins_fixed,
            "two_slip.fixed",
            {"N": st.integers(2, 20), "z": st.integers(-4, 44).map(lambda k: k / 2)},
            {},
        ),
        (
            two_slip.wins_normal,
            "two_slip.normal",
            {"N": st.integers(2, 50), "mu": st.integers(-5, 50), "sigma": st.integers(1, 9)},
            {},
        ),
        (binomial.season_wins, "binomial.season_law", season, {}),
        (binomial.win_rate, "binomial.mean", season, RATE),
        (binomial.rate_at_most, "binomial.at_most", season | {"rate": shares}, {"tol": 0.005}),
        (binomial.worst_season, "binomial.minimum", season | {"seasons": st.integers(1, 5)}, RATE),
        (binomial.best_season, "binomial.maximum", season | {"seasons": st.integers(1, 5)}, RATE),
        (binomial.wald_covers, covering("wald"), coverage, {}),
        (binomial.wilson_covers, covering("wilson"), coverage, {}),
        (binomial.clopper_pearson_covers, covering("clopper_pearson"), coverage, {}),
        (
            monopoly.shares,
            "monopoly.shares",
            {"rolls": st.integers(1, 20), "sides": st.integers(2, 8), "second_card": st.booleans()},
            RATE,
        ),
    ],
)
def test_agrees_at_drawn_parameters(simulator, formula, over, options):
    formula = partial(derive, formula) if isinstance(formula, str) else formula
    assert assert_agrees(simulator, formula, over=over, examples=6, jit=True, **options)


def planted(module, name, right, wrong):
    source = inspect.getsource(module)
    assert right in source
    space = {"__name__": "planted"}
    exec(source.replace(right, wrong), space)
    return space[name]


ROLL1 = roll1, "first_player_wins", "roll1.win", {"d": 3}, {}
LENGTH = roll1, "game_length", "roll1.length_law", {"d": 6}, {}
CUTOFF = cutoff, "a_wins", "cutoff.win", {"A": 0.3, "B": 0.8}, {}
HIGHER = cutoff, "higher_wins", "cutoff.higher", {"A": 0.2, "B": 0.6}, {}
FIXED = two_slip, "wins_fixed", "two_slip.fixed", {"N": 6, "z": 1}, {}
RANDOM = two_slip, "wins_random", "two_slip.random", {"N": 4}, {}
NORMAL = two_slip, "wins_normal", "two_slip.normal", {"N": 6, "mu": 2, "sigma": 3}, {}
SEASON = binomial, "season_wins", "binomial.season_law", {"n": 10, "p": 0.59}, {}
WORST = binomial, "worst_season", "binomial.minimum", {"n": 5, "p": 0.59, "seasons": 3}, RATE
BOARD = monopoly, "shares", "monopoly.shares", {"rolls": 10, "sides": 3}, RATE | {"tol": 0.001}


@pytest.mark.slow_after(19)
@pytest.mark.parametrize(
    ("claim", "right", "wrong"),
    [
        (ROLL1, "randint(1, d)", "randint(1, d + 1)"),
        (ROLL1, "(d := rng.randint(1, d))", "rng.randint(1, d)"),
        (ROLL1, "first = True", "first = False"),
        (LENGTH, "rolls = 1", "rolls = 0"),
        (LENGTH, "randint(1, d)", "randint(1, d - 1)"),
        (LENGTH, "rolls += 1", "rolls = min(rolls + 1, 7)"),
        (CUTOFF, "first > cutoff", "first < cutoff"),
        (CUTOFF, "else rng.random()", "else max(first, rng.random())"),
        (CUTOFF, "final_number(rng, B)", "final_number(rng, A)"),
        (HIGHER, "uniform(A, 1)", "uniform(0, 1)"),
        (HIGHER, "uniform(B, 1)", "uniform(0, B)"),
        (HIGHER, "1) > rng", "1) < rng"),
        (FIXED, "while y == x", "while False"),
        (FIXED, "x <= z", "x < z"),
        (FIXED, "randrange(N)", "randint(0, N)"),
        (RANDOM, "while y == x", "while False"),
        (RANDOM, "rng, N, rng.randrange(N)", "rng, N, rng.randrange(N - 1)"),
        (RANDOM, "rng, N, rng.randrange(N)", "rng, N, N / 2"),
        (NORMAL, "gauss(mu, sigma)", "gauss(mu, sigma**2)"),
        (NORMAL, "gauss(mu, sigma)", "gauss(0, sigma)"),
        (NORMAL, "while y == x", "while False"),
        (SEASON, "range(n)", "range(n - 1)"),
        (SEASON, "rng.random() < p", "rng.random() > p"),
        (SEASON, "rng.random() < p", "rng.randint(0, 10) < 10 * p"),
        (WORST, "range(seasons)", "range(seasons - 1)"),
        (WORST, "min(worst,", "min(n,"),
        (WORST, "worst / n", "worst / (n + 1)"),
        (BOARD, "(GO, JAIL, C1, E3, H2, R1)", "(GO, JAIL, C1, E3 - 1, H2, R1)"),
        (BOARD, "doubles == 3", "doubles == 2"),
        (BOARD, " or square == G2J", ""),
        (BOARD, "CARDS = 16", "CARDS = 10"),
    ],
)
def test_a_planted_fault_disagrees(claim, right, wrong):
    module, function, name, parameters, options = claim
    faulty = partial(planted(module, function, right, wrong), **parameters)
    assert verify(faulty, derive(name, **parameters), **options).verdict == "disagrees"
