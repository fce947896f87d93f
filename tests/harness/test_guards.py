"""Inputs that could otherwise give a wrong "agrees"."""

import itertools
import math
import random
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction as F
from functools import partial

import numpy as np
import pytest
import sympy
from scipy import stats

from exactprob import ExactProbError, Law, batch, simulate, verify
from exactprob.errors import ExactProbWarning

CLAIMS = [
    (0.5, {}),
    (0.5, {"bounds": (0, 1)}),
    (0.5, {"variance": 1}),
    ({0: 0.5, 1: 0.5}, {}),
    (stats.uniform(), {}),
]


def coin(rng):
    return rng.random() < 0.5


def never_called(rng):
    raise AssertionError("a trial was played")


def in_trial(number, value):
    calls = itertools.count(1)
    return lambda rng: value if next(calls) == number else rng.getrandbits(1)


@pytest.mark.parametrize("value", [math.nan, math.inf, -math.inf, None])
@pytest.mark.parametrize(("exact", "claim"), CLAIMS)
def test_a_missing_outcome_shows_its_value_and_trial(exact, claim, value):
    with pytest.raises(ExactProbError, match=f"returned {value} in trial 13"):
        verify(in_trial(13, value), exact, **claim)


@pytest.mark.parametrize("value", [2, -1, 256, 0.5, "1", (1,), 1j])
def test_a_probability_needs_true_or_false(value):
    with pytest.raises(ExactProbError, match="in trial 300, but a probability needs True or False"):
        verify(in_trial(300, value), 0.5)


def test_an_outcome_outside_the_bounds_is_never_clipped():
    with pytest.raises(ExactProbError, match=r"1.000001 in trial 300, but the bounds are \(0, 1\)"):
        verify(in_trial(300, 1.000001), 0.5, bounds=(0, 1))


@pytest.mark.parametrize(
    "function",
    [
        lambda rng, n: rng.random(n - 1) < 0.5,
        lambda rng, n: rng.random(n + 1) < 0.5,
        lambda rng, n: rng.random() < 0.5,
        lambda rng, n: rng.random((n, 2)) < 0.5,
        lambda rng, n: np.ma.masked_equal(rng.integers(2, size=n), 0),
    ],
)
def test_a_batch_of_the_wrong_shape(function):
    with pytest.raises(ExactProbError, match=r"exactly `size`|True or False|masked"):
        verify(batch(function), 0.5)


@pytest.mark.parametrize(
    ("simulator", "exact", "claim"),
    [
        (lambda rng: rng.random() < 0.2, 0, {}),
        (lambda rng: rng.random() < 0.8, 1, {}),
        (lambda rng: 1e-30 * (rng.random() < 0.2), 0, {"bounds": (0, 1)}),
        (lambda rng: (rng.random(), 1e-9), [0.5, 0], {"bounds": (0, 1)}),
        (lambda rng: rng.randrange(5), dict.fromkeys(range(4), 0.25), {}),
    ],
)
def test_an_impossible_outcome_disagrees_at_once(simulator, exact, claim):
    result = verify(simulator, exact, **claim)
    assert result.verdict == "disagrees"
    assert result.trials <= 128


def test_a_constant_at_its_decimal_bound_agrees():
    assert verify(lambda rng: 0.1, 0.1, bounds=(0.1, 0.3))
    assert verify(lambda rng: False, 0)
    assert verify(lambda rng: True, 1)


def reseeds(rng):
    rng.seed(1)
    return rng.random() < 0.5


def reseeds_global():
    np.random.seed(1)
    return np.random.random() < 0.5


def reseeds_now_and_then():
    calls = itertools.count()

    def simulator(rng):
        if next(calls) % 100 == 0:
            rng.seed(1)
        return rng.random() < 0.5

    return simulator


def cycles():
    pool = itertools.cycle([bool(bit) for bit in np.random.default_rng(0).permutation(600) % 2])
    return lambda rng: next(pool)


@pytest.mark.parametrize(
    "simulator",
    [
        reseeds,
        reseeds_global,
        reseeds_now_and_then(),
        cycles(),
        batch(lambda rng, n: np.random.default_rng(1).random(n) < 0.5),
        batch(lambda rng, n: [bool(x) for x in np.random.default_rng(1).integers(2, size=n)]),
    ],
)
def test_a_simulator_that_repeats_its_trials(simulator):
    with pytest.raises(ExactProbError, match="repeats its trials"):
        verify(simulator, 0.5, tol=0.02)


def test_a_cycle_is_found_under_a_time_limit_too():
    with pytest.raises(ExactProbError, match="repeats its trials"):
        verify(cycles(), 0.5, tol=0.02, max_seconds=100)


@pytest.mark.parametrize(
    "simulator",
    [
        lambda rng: rng.random() < 0.001,
        batch(lambda rng, n: rng.random(n) < 0.001),
        batch(lambda rng, n: np.arange(n) < rng.binomial(n, 0.001)),
    ],
)
def test_honest_blocks_of_low_entropy(simulator):
    assert verify(simulator, 0.001)


@pytest.mark.parametrize(
    "simulator",
    [
        lambda rng, own=random.Random(): own.random() < 0.5,  # noqa: B008
        lambda rng: rng.random() < random.random(),
        batch(lambda rng, n: np.random.default_rng().random(n) < 0.5),
    ],
)
@pytest.mark.parametrize("workers", [1, 2])
def test_randomness_of_its_own(simulator, workers):
    with pytest.warns(ExactProbWarning, match="seed will not replay"):
        assert verify(simulator, 0.5, tol=0.05, workers=workers)


def test_a_rare_use_of_the_global_generator():
    with pytest.warns(ExactProbWarning, match="seed will not replay"):
        verify(lambda rng: random.random() < 0.5 if rng.random() < 2e-4 else coin(rng), 0.5)


def seeds_random(rng):
    random.seed(rng.getrandbits(64))
    return random.random() < 0.5


def seeds_numpy(rng):
    np.random.seed(rng.getrandbits(32))
    return np.random.random() < 0.5


def seeds_its_own(rng, own=random.Random()):  # noqa: B008
    own.seed(rng.getrandbits(64))
    return own.random() < 0.5


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("simulator", [seeds_random, seeds_numpy, seeds_its_own])
def test_a_library_that_is_seeded_from_the_generator(simulator, capsys):
    alone = verify(simulator, 0.5, tol=0.05, seed=3)
    assert alone.notes == ()
    assert verify(simulator, 0.5, tol=0.05, seed=3, workers=2) == alone
    assert ("ran on one worker" in capsys.readouterr().err) == (simulator is seeds_its_own)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("draw", [random.random, np.random.random])
def test_another_thread_that_uses_a_global_generator(draw):
    def interrupted(rng):
        if rng.random() < 0.05:
            other.submit(draw).result()
        return coin(rng)

    with ThreadPoolExecutor(1) as other:
        assert verify(interrupted, 0.5, tol=0.05).notes == ()


def test_a_rare_event_that_is_drawn_from_the_global_generator():
    with pytest.warns(ExactProbWarning, match="seed will not replay"):
        assert not verify(lambda rng: random.random() < 1e-9, 1e-9, max_trials=1000)


def test_a_shared_draw_is_named_where_the_verdict_comes_before_the_guard_is_sure():
    with pytest.raises(ExactProbError, match="not independent"):
        verify(batch(lambda rng, n: rng.random(n) < rng.uniform(0.35, 0.65)), "1/100")


def test_a_batch_whose_trials_share_a_draw():
    with pytest.raises(ExactProbError, match="not independent"):
        simulate(batch(lambda rng, n: rng.random(n) < rng.uniform(0.4, 0.6)), 10**6)


def test_a_tolerance_that_hides_a_rare_event():
    with pytest.warns(ExactProbWarning, match="always returns False.*rel_tol"):
        verify(lambda rng: False, 0.001, tol=0.01)
    assert verify(lambda rng: False, 0.001).verdict == "disagrees"
    with pytest.warns(ExactProbWarning):
        assert verify(lambda rng: False, 0.001, tol=0.001).verdict == "disagrees"


@pytest.mark.parametrize(
    ("function", "low", "high"),
    [
        (lambda rng, n: rng.integers(2, size=n, dtype=np.int32) + 2_000_000_000, 2e9, 2e9 + 1),
        (lambda rng, n: rng.integers(2, size=n).astype(np.float32) + 2**23, 2**23, 2**23 + 1),
        (lambda rng, n: rng.integers(2, size=n) + 2**60, 2**60, 2**60 + 1),
        (lambda rng, n: [10**30 + int(x) for x in rng.integers(2, size=n)], 10**30, 10**30 + 1),
        (lambda rng, n: rng.integers(2, size=n) * 1e-200, 0, F(1, 10**200)),
    ],
)
def test_narrow_types_and_extreme_scales(function, low, high):
    low, width = F(low), F(high) - F(low)
    options = {"bounds": (low, high), "tol": width / 25}
    assert verify(batch(function), low + width / 2, **options)
    assert verify(batch(function), low + width * F(54, 100), **options).verdict == "disagrees"


def test_one_list_returned_again_and_again():
    deck = [0, 1]

    def shuffled(rng):
        deck.sort()
        rng.shuffle(deck)
        return deck

    assert verify(shuffled, {(0, 1): 0.5, (1, 0): 0.5}, tol=0.05)


def test_a_variance_that_the_outcomes_refute_never_agrees():
    result = verify(lambda rng: rng.gauss(0, 1.2), 0, variance=1, tol=0.05)
    assert result.verdict == "inconclusive"


@pytest.mark.parametrize(
    ("exact", "options", "named"),
    [
        (simulate(coin, 100), {}, "noise is not truth"),
        (Law({0: "1/2", 1: "2/5"}, unexplored="1/10"), {"slack": 0.05}, "unexplored"),
        ({0: 0.333, 1: 0.333, 2: 0.333}, {}, "sum to 0.999"),
        ({0: F(1, 2), 1: F(1, 2) + F(1, 10**20)}, {}, "over 1"),
        ({0: 1.5, 1: -0.5}, {}, "0 or more"),
        (sympy.Lambda(sympy.Symbol("k"), sympy.Rational(1, 3)), {}, "sum to"),
        (1 / sympy.Symbol("d"), {}, "symbol d"),
        (stats.norm(0, -1), {}, "parameters"),
        (stats.binom, {}, "parameters"),
        (3.5, {}, "bounds.*variance"),
        (math.nan, {}, "finite"),
        (None, {}, "not a number"),
        ([0.5, 0.5], {}, "bounds"),
        (0.5, {"tol": 0}, "tol"),
        (0.5, {"tol": -1}, "tol"),
        (0.5, {"tol": math.nan}, "tol"),
        (0.5, {"tol": 0.1, "rel_tol": 0.1}, "one of them"),
        (0, {"rel_tol": 0.1}, "rel_tol"),
        (0.5, {"slack": -0.1}, "slack"),
        (0.5, {"alpha": 0}, "alpha"),
        (0.5, {"beta": 1}, "beta"),
        (0.5, {"bounds": (1, 0)}, "bounds"),
        (0.5, {"bounds": (0, math.inf)}, "variance"),
        (2, {"bounds": (0, 1)}, "outside the bounds"),
        (0.5, {"bounds": (0, 1), "tol": 2}, "every simulator would agree"),
        (0.5, {"variance": -1}, "variance"),
        (0.5, {"max_trials": 0}, "max_trials"),
        (0.5, {"seed": -1}, "seed"),
        (0.5, {"workers": 0}, "workers"),
        (0.5, {"executor": 4}, "Executor"),
    ],
)
def test_refused_before_any_trial(exact, options, named):
    with pytest.raises(ExactProbError, match=named):
        verify(never_called, exact, **options)


def test_a_partial_law_within_the_slack():
    law = Law({0: "1/2", 1: "49/100"}, unexplored="1/100")
    assert verify(lambda rng: rng.choices([0, 1, 7], [50, 49, 1])[0], law, slack=0.01, tol=0.03)
    assert not verify(lambda rng: rng.choices([0, 1, 7], [50, 45, 5])[0], law, slack=0.01, tol=0.03)


@pytest.mark.parametrize(
    ("simulator", "named"),
    [
        (0.5, "cannot be called"),
        (lambda rng, d: True, "needs a value for d"),
        (partial(coin, sides=6), "does not take"),
        (partial(coin, rng=random.Random(1)), "bound already"),
    ],
)
def test_a_simulator_that_cannot_be_called(simulator, named):
    with pytest.raises(ExactProbError, match=named):
        verify(simulator, 0.5)


@pytest.mark.parametrize("workers", [1, 2])
@pytest.mark.parametrize("kind", [ZeroDivisionError, StopIteration])
def test_a_simulator_that_raises_keeps_its_traceback_and_replays(kind, workers):
    def fragile(rng):
        if rng.random() < 0.0005:
            raise kind
        return rng.random() < 0.5

    with pytest.raises(kind) as caught:
        verify(fragile, 0.5, seed=7, workers=workers)
    assert caught.traceback[-1].name == "fragile"
    where, replay = caught.value.__notes__
    assert replay == "Replay: seed=7"
    with pytest.raises(kind) as again:
        verify(fragile, 0.5, seed=7)
    assert again.value.__notes__[0] == where
