"""What a check says of its cost, beside what it then costs. The clocks here count trials."""

import re
from types import SimpleNamespace

import numpy as np
import pytest
from scipy import stats

from exactprob import assert_agrees, batch, verify, verify_samples
from exactprob.claims import at_most, independent, quantile, same_as

DIE = dict.fromkeys(range(1, 7), "1/6")
UNITS = {"seconds": 1, "minutes": 60, "hours": 3600, "days": 86400}


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now=0.0)
    monkeypatch.setattr(
        "exactprob.harness.streams.pace.time", SimpleNamespace(monotonic=lambda: clock.now)
    )
    monkeypatch.setattr("exactprob.harness.streams.pace.all_cpu_seconds", lambda: clock.now)

    def timed(draw, a_trial, a_call=0.0):
        def play(rng, size):
            clock.now += a_call + a_trial * size
            return draw(rng, size)

        return batch(play)

    clock.timed = timed
    return clock


def coins(rng, size):
    return rng.random(size) < 0.5


def dice(rng, size):
    return rng.integers(1, 7, size)


def pairs(rng, size):
    return rng.integers(3, size=(size, 2))


def normals(rng, size):
    return rng.normal(size=size)


def announced(capsys):
    said = capsys.readouterr().err.partition("will run for")[2]
    return [
        int(n.replace(",", "")) * UNITS[x] for n, x in re.findall(r"(\d[\d,]*) ([a-z]+s)\b", said)
    ]


# Tight error rates make the number of trials steady, so that a factor of three is never luck.
STEADY = {"beta": 1e-100, "alpha": 1e-100}
CASES = {
    "a probability": (coins, "1/2", {"tol": 0.02}),
    "well under a bound": (coins, at_most(0.55), {"tol": 0.001}),
    "within a slack": (coins, "1/2", {"tol": 0.001, "slack": 0.05}),
    "a mean under a bound": (dice, at_most(3.6), {"tol": 0.001, "bounds": (1, 6)}),
    "a default that is narrowed": (dice, 3.5, {"variance": 100}),
    "a quantile at an atom": (dice, quantile(0.45, 3), {"tol": 0.001}),
    "level with another": (dice, at_most(batch(dice)), {"tol": 0.05, "bounds": (1, 6)}),
    "well under another": (coins, at_most(batch(coins), times=1.2), {"tol": 0.002}),
    "independence": (pairs, independent(0, 1), {"tol": 0.1}),
    "a law": (dice, DIE, {"tol": 0.02}),
}


@pytest.mark.parametrize(("draw", "exact", "options"), CASES.values(), ids=CASES)
def test_a_long_check_says_how_long_within_a_factor_of_three(clock, capsys, draw, exact, options):
    result = assert_agrees(clock.timed(draw, 0.01), exact, **options, **STEADY)
    times, took = announced(capsys), 0.01 * result.trials
    assert min(times) / 3 < took < 3 * max(times)


def test_a_quick_check_under_a_far_bound_announces_no_hours(clock, capsys):
    assert_agrees(clock.timed(coins, 1e-6), at_most(0.6), tol=1e-5)
    assert clock.now < 20
    assert announced(capsys) == []


def test_the_cost_of_a_call_is_not_taken_for_that_of_its_trials(clock, capsys):
    assert_agrees(clock.timed(coins, 1e-8, a_call=0.02), "1/2", tol=0.002)
    assert clock.now < 20
    assert announced(capsys) == []


def test_a_slow_rival_counts(clock, capsys):
    result = assert_agrees(batch(dice), same_as(clock.timed(dice, 0.01)), tol=0.05, **STEADY)
    (time,) = announced(capsys)
    assert time / 3 < 0.01 * result.trials < 3 * time


def test_a_check_well_under_its_bound_is_not_given_up_as_hopeless():
    assert verify(batch(coins), at_most(0.95), tol=1e-6)


def test_an_open_check_says_that_far_fewer_trials_may_do():
    result = verify_samples({True: 500, False: 500}, at_most(0.5), tol=1e-5)
    assert result.trials_needed > 1e10
    assert "As few as" in str(result)
    rows = verify_samples({True: 450, False: 550}, at_most(0.5), tol=1e-4)
    assert 1000 < rows.trials_needed < 100_000  # 3,600 such rows settle it.


@pytest.mark.parametrize(
    ("draw", "exact", "options"),
    [
        (coins, "1/2", {"tol": 0.01}),
        (coins, at_most(0.52), {"tol": 0.002}),
        (dice, 3.5, {"tol": 0.1, "bounds": (0, 500)}),
        (normals, stats.norm(), {"tol": 0.01}),
    ],
)
def test_the_quick_tolerance_fits_a_second(clock, draw, exact, options):
    simulator, options = clock.timed(draw, 1e-5), options | STEADY
    slow = assert_agrees(simulator, exact, **options)
    quick = assert_agrees(simulator, exact, **options | {"tol": slow.quick_tol})
    assert slow.trials > 500_000
    assert 1 / 3 < 1e-5 * quick.trials < 3


def test_seconds_are_kept_and_do_not_tell_results_apart():
    first, again = (verify(batch(coins), "1/2", seed=1) for _ in range(2))
    assert first == again
    assert 0 < first.seconds < 60
    assert verify_samples(np.arange(10**6) % 2, "1/2").seconds > 0
