"""Values that come again too soon, in laws that are too wide to count value by value."""

import math

import numpy as np
import pytest
from scipy import stats

from exactprob import batch, verify, verify_samples
from exactprob.claims import cdf, same_as
from exactprob.stats.collisions import Collisions, RivalCollisions

MILLION = 10**6
TICKETS = stats.randint(0, MILLION)


def fair(rng, size):
    return rng.integers(MILLION, size=size)


def coarse(rng, size):
    return rng.integers(2**15, size=size) * MILLION // 2**15


def in_order(draw):
    return batch(lambda rng, size: np.sort(draw(rng, size)))


CLAIMS = [
    TICKETS,
    cdf(lambda x: ((np.floor(x) + 1) / MILLION).clip(0, 1)),
    same_as(batch(fair)),
]


@pytest.mark.parametrize("claim", CLAIMS, ids=["law", "cdf", "same_as"])
@pytest.mark.parametrize("form", [batch, in_order])
def test_fifteen_bits_are_not_a_million_values(claim, form):
    result = verify(form(coarse), claim)
    assert (result.verdict, result.trials < 15_000) == ("disagrees", True)
    assert "come again too soon" in " ".join(result.notes)
    assert verify(form(fair), claim, tol=0.03)


def test_the_other_simulator_may_be_the_coarse_one():
    result = verify(batch(fair), same_as(batch(coarse)))
    assert "The other's outcomes come again too soon" in " ".join(result.notes)


@pytest.mark.slow_after(3)
@pytest.mark.parametrize("claim", CLAIMS, ids=["law", "cdf", "same_as"])
@pytest.mark.parametrize("size", [20_000, 300_000])
def test_recorded_outcomes_in_any_order(claim, size):
    rng = np.random.default_rng()
    assert verify_samples(np.sort(coarse(rng, size)), claim, tol=0.1).verdict == "disagrees"
    assert verify_samples(np.sort(fair(rng, size)), claim, tol=0.1)


def test_counts_of_a_law_that_is_not_flat():
    law = stats.poisson(1e8)
    values, counts = np.unique(law.rvs(400_000), return_counts=True)
    assert verify_samples(dict(zip(values.tolist(), counts.tolist(), strict=True)), law)
    assert verify(batch(lambda rng, n: rng.poisson(1e8, n) // 8 * 8), law).verdict == "disagrees"


def test_rounding_and_slack_excuse_repeats():
    assert verify(batch(lambda rng, n: rng.random(n).round(4)), stats.uniform(), tol=0.03)
    assert verify(
        batch(lambda rng, n: rng.random(n, "f4")), same_as(lambda rng: rng.random()), tol=0.03
    )
    assert verify(batch(coarse), TICKETS, slack=0.001, tol=0.03)
    assert verify(batch(fair), cdf(lambda x: (x / MILLION).clip(0, 1)), tol=0.03)


def test_the_threshold_against_a_law():
    """One value n times: before each trial but the first, its chance q has been seen."""
    q, needed = 0.05, 20

    def evidence(n):
        factors = [2.0**j for j in range(1, 41)]
        return math.log(sum(r ** (n - 1) * math.exp(-(r - 1) * q * (n - 1)) for r in factors) / 40)

    least = next(n for n in range(2, 20) if evidence(n) >= needed)
    for n in (least - 1, least):
        monitor = Collisions(needed, one_look=True)
        monitor.sample.add(np.array([[7], [q], [n]]))
        assert bool(monitor.look(is_last=True)) == (n == least)


def test_the_threshold_between_two():
    """One side gives one value, so every pair but the first is a head."""

    def evidence(n):
        beta = math.lgamma(n + 0.5) + math.lgamma(0.5) - math.lgamma(n + 1)
        return beta - math.log(math.pi) + n * math.log(2)

    least = 1 + next(n for n in range(1, 99) if evidence(n) >= 20 + math.log(2))
    for n in (least - 1, least):
        monitor = RivalCollisions(20, one_look=False)
        for sample, values in zip(monitor.samples, (np.zeros(n), 1 + np.arange(n)), strict=True):
            sample.add(np.array([values, np.ones(n)]))
        assert bool(monitor.look(is_last=True)) == (n == least)


def test_a_correct_law_seldom_gives_evidence():
    """At a level of 0.05, in 600 runs. The limit is passed with a chance under 1e-9."""
    rng, law, alarms = np.random.default_rng(), stats.geom(0.002), np.zeros(2)
    for values, others in np.sort(law.rvs((600, 2, 200), random_state=rng)):
        one, two = Collisions(math.log(20), False), RivalCollisions(math.log(20), False)
        one.sample.add(np.array([values, law.pmf(values), np.ones(200)]))
        for sample, side in zip(two.samples, (values, others), strict=True):
            sample.add(np.array([side, np.ones(200)]))
        alarms += [bool(monitor.look(is_last=True)) for monitor in (one, two)]
    assert alarms.max() < 68


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("size", [2**32, 4 * 10**9, 2**48, 2**62])
def test_a_law_too_wide_for_its_variance_to_be_worked_out(size):
    assert verify(
        batch(lambda rng, n: rng.integers(size, size=n)), stats.randint(0, size), tol=0.05
    )


@pytest.mark.parametrize("step", [2, 5, 16])
def test_last_digits_that_never_come(step):
    gapped = batch(lambda rng, n: rng.integers(2**40 // step, size=n) * step)
    result = verify(gapped, stats.randint(0, 2**40))
    assert result.verdict == "disagrees"
    assert "modulo 240: due" in " ".join(result.notes)


@pytest.mark.parametrize(
    "law", [stats.geom(1e-6), stats.nbinom(0.2, 1e-7), stats.betabinom(10**6, 0.3, 0.3)]
)
def test_a_sharp_peak_is_no_fault_in_the_last_digits(law):
    assert verify(batch(law.rvs), law, tol=0.02)
