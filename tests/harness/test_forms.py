"""Every form of simulator, and of `exact`."""

import contextlib
import dataclasses
import math
import random
from decimal import Decimal
from fractions import Fraction as F
from functools import partial
from random import randint

import numpy as np
import pytest
import sympy
from scipy import stats
from sympy import stats as symbolic

from exactprob import Law, assert_agrees, batch, derive, exact_law, simulate, verify
from exactprob_sims import roll1

pytestmark = pytest.mark.filterwarnings("error::exactprob.errors.ExactProbWarning")
DIE = dict.fromkeys(range(1, 7), F(1, 6))


def with_numpy(rng: np.random.Generator, sides):
    return rng.integers(sides) == 0


def generator_last(sides, rng):
    return rng.randrange(sides) == 0


def generator_optional(sides, rng=random):
    return rng.randrange(sides) == 0


@batch
def many(rng, size, sides):
    return rng.integers(sides, size=size) == 0


class Die:
    def __call__(self, rng, sides):
        return float(rng.randrange(sides) == 0)


@pytest.mark.parametrize(
    "simulator",
    [
        lambda rng, sides: rng.randrange(sides) == 0,
        lambda sides: random.randrange(sides) == 0,
        lambda sides: randint(1, sides) == 1,
        lambda sides: np.random.randint(sides) == 0,
        with_numpy,
        generator_last,
        generator_optional,
        many,
        batch(lambda rng, size, sides: [int(x == 0) for x in rng.integers(sides, size=size)]),
        Die(),
    ],
)
def test_each_form_of_simulator(simulator):
    first = verify(partial(simulator, sides=6), F(1, 6), tol=0.03)
    assert first.verdict == "agrees"
    assert verify(partial(simulator, sides=6), F(1, 6), tol=0.03, seed=first.seed) == first
    assert verify(partial(simulator, sides=5), F(1, 6), tol=0.03).verdict == "disagrees"


def test_numpy_on_request():
    assert verify(lambda rng: rng.integers(2), 0.5, tol=0.05, rng="numpy")


def test_the_global_generators_are_restored_and_independent():
    random.seed(1), np.random.seed(1)
    expected = random.random(), np.random.random()
    random.seed(1), np.random.seed(1)
    assert verify(lambda: random.random() < np.random.random(), 0.5, tol=0.05)
    assert (random.random(), np.random.random()) == expected


@pytest.mark.parametrize(
    "exact", [F(2, 3), "2/3", 2 / 3, Decimal(2) / 3, sympy.Rational(2, 3), derive("roll1.win", d=2)]
)
def test_each_form_of_number(exact):
    assert verify(partial(roll1.first_player_wins, d=2), exact, tol=0.03)


def geometric(rng, p=0.5):
    return 1 if rng.random() < p else 1 + geometric(rng, p)


@pytest.mark.slow_after(8)
@pytest.mark.parametrize(
    ("exact", "good", "bad"),
    [
        (DIE, lambda r: r.randint(1, 6), lambda r: max(r.randint(1, 6), 2)),
        (Law(DIE), lambda r: np.int8(r.randint(1, 6)), lambda r: r.randint(0, 5)),
        ({"H": 0.5, "T": "1/2"}, lambda r: r.choice("HT"), lambda r: r.choice("HHT")),
        (
            {(0, 1): 0.5, (1, 0): 0.5},
            lambda r: r.sample([0, 1], 2),
            lambda r: r.choices([0, 1], k=2),
        ),
        (dict.fromkeys("abc", 1 / 3), batch(lambda r, n: r.choice([*"abc"], n)), lambda r: "a"),
        ({F(1, 10): 0.5, F(1, 5): 0.5}, lambda r: r.choice([0.1, 0.2]), lambda r: 0.1),
        (stats.geom(0.5), geometric, partial(geometric, p=0.4)),
        (
            stats.poisson(40),
            batch(lambda r, n: r.poisson(40, n)),
            batch(lambda r, n: r.poisson(41, n)),
        ),
        (stats.zipf(2), batch(lambda r, n: r.zipf(2, n)), batch(lambda r, n: r.zipf(2.3, n))),
        (stats.rv_discrete(values=([1, 9], [0.5, 0.5])), lambda r: r.choice([1, 9]), lambda r: 9),
        (symbolic.Die("D") + 1, lambda r: r.randint(2, 7), lambda r: r.randint(1, 6)),
        (symbolic.Geometric("G", F(1, 2)), geometric, lambda r: geometric(r) - 1),
        (
            derive("roll1.length_law", d=3),
            partial(roll1.game_length, d=3),
            partial(roll1.game_length, d=4),
        ),
        (stats.norm(), lambda r: r.gauss(0, 1), lambda r: r.gauss(0, 1.3)),
        (symbolic.Exponential("E", 2), lambda r: r.expovariate(2), lambda r: r.expovariate(1.5)),
        (symbolic.Uniform("U", 0, 2), lambda r: r.uniform(0, 2), lambda r: r.randint(0, 10) / 5),
    ],
)
def test_each_form_of_law(exact, good, bad):
    agreeing, disagreeing = verify(good, exact, tol=0.04), verify(bad, exact, tol=0.04)
    assert (agreeing.verdict, disagreeing.verdict) == ("agrees", "disagrees")
    assert agreeing.interval[0] == 0 < agreeing.interval[1] <= 0.04
    assert disagreeing.interval[0] > 0


def test_an_exact_law_checks_a_vectorised_simulator():
    reference = exact_law(lambda rng: max(rng.randint(1, 6), rng.randint(1, 6)))
    assert verify(batch(lambda rng, n: rng.integers(1, 7, (n, 2)).max(axis=1)), reference)
    assert not verify(batch(lambda rng, n: rng.integers(1, 7, (n, 3)).max(axis=1)), reference)


@pytest.mark.parametrize("claim", [{"bounds": (1, 6)}, {"variance": "35/12"}])
def test_a_mean_and_its_interval(claim):
    agreeing = verify(lambda rng: rng.randint(1, 6), 3.5, tol=0.1, **claim)
    assert agreeing
    assert 3.4 <= agreeing.interval[0] <= 3.5 <= agreeing.interval[1] <= 3.6
    disagreeing = verify(lambda rng: rng.randint(1, 6), 3.7, tol=0.1, **claim)
    assert disagreeing.verdict == "disagrees"
    assert disagreeing.interval[0] < 3.5 < disagreeing.interval[1] <= 3.7
    assert ("variance" if "variance" in claim else "lies between") in agreeing.assumptions[0]


@pytest.mark.parametrize("excess", [0, F(1, 10**6), F(1, 10**15)])
def test_a_mean_just_one_tolerance_from_its_bound(excess):
    mean = F(1, 20) + excess
    with pytest.warns() if not excess else contextlib.nullcontext():
        assert verify(lambda rng: rng.random() < mean, mean, bounds=(0, 1), tol=0.05)


def test_a_vector_of_means():
    def pair(rng):
        return sorted([rng.random(), rng.random()])

    result = verify(pair, ["1/3", "2/3"], bounds=(0, 1), tol=0.02)
    assert result
    assert result.estimate == pytest.approx((1 / 3, 2 / 3), abs=0.02)
    assert verify(pair, np.array([1 / 3, 0.7]), bounds=(0, 1), tol=0.02).verdict == "disagrees"


@pytest.mark.parametrize(
    ("exact", "claim", "tol"),
    [
        (0.5, {}, 0.005),
        (1e-6, {}, 5e-7),
        (0, {}, 1e-4),
        (0.5, {"variance": 4}, 0.02),
        (0.5, {"bounds": (0, 2)}, 0.01),
        (0.5, {"rel_tol": 0.1}, 0.05),
        ({0: 0.5, 1: 0.5}, {}, 0.01),
    ],
)
def test_the_default_tolerance(exact, claim, tol):
    assert verify(lambda rng: rng.getrandbits(1), exact, max_trials=1, **claim).tol == tol


@pytest.mark.parametrize(
    ("exact", "claim"),
    [(0.54, {}), (0.54, {"bounds": (0, 1)}), (0.54, {"variance": 0.26}), ({0: 0.46, 1: 0.54}, {})],
)
def test_slack_allows_for_an_approximate_formula(exact, claim):
    coin = batch(lambda rng, n: rng.integers(2, size=n))
    assert verify(coin, exact, tol=0.01, slack=0.04, **claim)
    assert verify(coin, exact, tol=0.01, slack=0.02, **claim).verdict == "disagrees"


def test_a_limit_gives_inconclusive_with_the_trials_needed():
    with pytest.raises(
        AssertionError, match=r"(?s)inconclusive.*about 1[34],000,000 trials.*Replay"
    ):
        assert_agrees(partial(roll1.first_player_wins, d=6), "11/21", tol=1e-3, max_trials=1000)
    timed = verify(lambda rng: rng.getrandbits(1), 0.5, tol=1e-6, max_seconds=0.05)
    assert timed.verdict == "inconclusive"
    assert not timed


def test_a_check_ends_without_a_limit():
    # With a variance this far too small neither verdict is ever reached.
    result = verify(batch(lambda rng, n: rng.choice([-3, 3], n)), 0, variance=1, tol=0.1)
    assert result.verdict == "inconclusive"
    assert result.trials < 100_000
    assert "more than the variance given" in str(result)


def test_a_hopeless_check_stops_and_says_so():
    result = verify(batch(lambda rng, n: rng.random(n) < 1e-12), 1e-12, rel_tol=0.01)
    assert result.verdict == "inconclusive"
    assert result.trials_needed > 1e17
    assert "importance sampling" in str(result)


def test_the_result_is_frozen_and_echoes_its_inputs():
    result = verify(partial(roll1.first_player_wins, d=6), "11/21", tol=0.02, seed=5)
    assert (result.name, result.parameters) == ("first_player_wins(d=6)", {"d": 6})
    assert (result.exact, result.seed, result.alpha, result.beta) == (F(11, 21), 5, 1e-9, 1e-9)
    with pytest.raises(dataclasses.FrozenInstanceError):
        result.verdict = "disagrees"


def test_simulate_counts_every_trial():
    law = simulate(lambda rng: rng.randint(1, 6), 10_001)
    assert (law.trials, sum(law.values()), list(law)) == (10_001, 1, [1, 2, 3, 4, 5, 6])
    assert abs(law.mean() - 3.5) < 5 * math.sqrt(math.log(2e9) / (2 * 10_001))  # Hoeffding
