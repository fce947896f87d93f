"""No default wider than 2% of the outcomes' standard deviation gives *agrees*."""

import math
from fractions import Fraction as F

import numpy as np
import pytest

from exactprob import batch, verify, verify_samples
from exactprob.claims import at_least, at_most, between, cdf, covariance, ratio, same_as, variance
from exactprob.claims.planning import plan_for
from exactprob.claims.selection import make_claim
from exactprob.claims.terms import Terms
from exactprob.errors import InputError
from exactprob.stats.distances import Counts, LawRule
from exactprob.stats.rule import Promise

FIVE = batch(lambda rng, size: rng.integers(1, 6, size))
SIX = batch(lambda rng, size: rng.integers(1, 7, size))
SPREAD = math.sqrt(35 / 12)
LIMITS = [{}, {"max_seconds": 100}, {"max_trials": 4 * 10**6}]


@pytest.mark.slow_after(10)
@pytest.mark.parametrize("limit", LIMITS, ids=str)
@pytest.mark.parametrize("terms", [{"bounds": (0, 250)}, {"variance": 2500}], ids=str)
@pytest.mark.parametrize(
    "claim", [3.5, at_least(3.5), between(3.5, 4), same_as(SIX)], ids=["mean", "least", "in", "as"]
)
def test_a_mean_of_3_is_not_3_and_a_half(claim, terms, limit):
    result = verify(FIVE, claim, **terms, **limit)
    assert result.verdict == "disagrees" or ("variance" in terms and not result)


@pytest.mark.parametrize("limit", LIMITS, ids=str)
@pytest.mark.parametrize("terms", [{"bounds": (0, 250)}, {"variance": 25}], ids=str)
@pytest.mark.parametrize("claim", [3.5, at_least(3.5)], ids=["mean", "least"])
def test_a_correct_simulator_agrees_at_a_narrow_default(claim, terms, limit):
    result = verify(
        SIX, claim, **terms, **({"max_trials": 10**8} if "max_trials" in limit else limit)
    )
    assert result
    assert result.tol <= 0.0201 * SPREAD
    assert result.interval[0] >= 3.5 - result.tol


def test_recorded_outcomes_agree_only_if_they_are_enough_for_that():
    rolls = np.random.default_rng().integers(1, 7, 2 * 10**6)
    enough = verify_samples(rolls, 3.5, bounds=(0, 250))
    assert enough
    assert enough.tol == pytest.approx(0.02 * SPREAD, rel=0.01)
    few = verify_samples(rolls[:20_000], 3.5, bounds=(0, 250))
    assert (few.verdict, few.tol) == ("inconclusive", pytest.approx(enough.tol, rel=0.05))
    assert 10**5 < few.trials_needed < 2 * 10**6
    assert "Give a tol" in few.notes[0]
    assert not verify_samples(rolls[:20_000], 3.6, bounds=(0, 250))


def test_each_entry_is_held_to_its_own_spread():
    pair = batch(lambda rng, size: rng.integers(2, size=(size, 2)) * [1, 30])
    assert not verify(pair, [0.52, 15], bounds=(0, 30))
    result = verify(pair, [0.5, 15], bounds=(0, 30))
    assert result
    assert "Steadier entries were held to less" in result.notes[0]
    assert not verify(pair, covariance([[0.24, 0], [0, 225]], bounds=(0, 30)), max_trials=10**6)


def test_a_ratio_and_a_variance():
    steady = batch(lambda rng, size: np.c_[1000 + rng.integers(2, size=size), np.ones(size)])
    assert not verify(steady, ratio(1000.6, bounds=(0, 1001)), max_trials=10**6)
    assert verify(steady, ratio(1000.5, variance=0.25)).tol <= 0.01
    assert not verify(SIX, variance(3.1, kurtosis=10**4), max_trials=2 * 10**6)
    assert verify(SIX, variance("35/12", kurtosis=2))


def chance(p):
    return batch(lambda rng, size: 1 * (rng.random(size) < p))


def test_a_chance_far_inside_its_limit():
    result = verify(chance(0.01), at_most(0.5))
    assert result
    assert result.tol <= 0.02 * math.sqrt(result.estimate)
    assert verify(chance(0), at_most(0.5))


@pytest.mark.parametrize(
    "claim",
    [
        {0: 0.995, 1: 0.005},
        cdf(lambda x: 0.995 * (x >= 0) + 0.005 * (x >= 1)),
        same_as(chance(0.005)),
    ],
    ids=["law", "cdf", "same_as"],
)
def test_a_law_with_one_usual_outcome(claim):
    assert not verify(chance(0.003), claim)
    result = verify(chance(0.005), claim)
    assert result
    assert result.tol < 0.0016


def test_a_law_whose_rare_outcome_never_comes():
    assert not verify(chance(0), {0: 1 - F(1, 10**5), 1: F(1, 10**5)})
    assert verify(chance(0), {0: 1})
    assert verify(chance(0.5), {0: 0.5, 1: 0.5}).tol == 0.01


def test_the_threshold_for_such_a_law():
    n, rare, beta = 10**6, 0.001, 1e-3
    rule = LawRule(np.array([1 - rare, rare]), 0, Promise(F(1, 100), F(0), 1e-6, beta), True)
    rule.add(Counts(np.array([0, 1]), np.array([n - 1100, 1100])))
    rule.look()
    level, variance = math.log(5 / beta), 1.0
    for _ in range(99):  # The largest chance whose own deviation reaches down to the share seen.
        deviation = math.sqrt(2 * variance * level / n) + level / (3 * n)
        variance = 0.0011 + deviation
    assert rule.rules_out(np.array([0.0001 + deviation * 1.000001]))
    assert not rule.rules_out(np.array([0.0001 + deviation * 0.999999]))


@pytest.mark.slow_after(3)
@pytest.mark.parametrize(
    ("claim", "terms", "draw", "gap"),
    [
        (0.5, {"bounds": (0, 1)}, lambda u: 1.0 * (u < 0.45), 0.05),
        (0.5, {"variance": 0.25}, lambda u: 1.0 * (u < 0.45), 0.05),
        (at_least(0.5), {"variance": 0.25}, lambda u: 1.0 * (u < 0.45), 0.05),
        (at_least(0.5), {}, lambda u: u < 0.45, 0.05),
        (ratio(0.5), {"bounds": (0, 1)}, lambda u: np.c_[u < 0.45, np.ones(len(u))], 0.05),
        ({0: 0.9, 1: 0.1}, {}, lambda u: 1 * (u < 0.05), 0.05),
    ],
)
def test_the_true_gap_is_seldom_ruled_out_and_twice_it_is(claim, terms, draw, gap):
    """At beta = 0.05, in 200 runs. The limit is passed with a chance under 1e-9."""
    (part,) = plan_for(claim, Terms(beta=0.05, **terms), {}).parts
    rng, wrong = np.random.default_rng(), 0
    for _ in range(200):
        made, was_wrong = make_claim(part.expected, part.terms), False
        for size in (100, 1000, 30_000):
            made.add(made.tally(draw(rng.random(size)), None))
            made.rule.look()
            was_wrong |= made.rule.rules_out(np.array([gap]))
        wrong += was_wrong
        assert made.rule.rules_out(np.array([2 * gap]))
    assert wrong < 35


@pytest.mark.parametrize("factor", [60, 1000, 10**9])
@pytest.mark.parametrize("claim", [1, at_most(1), same_as(lambda rng: rng.expovariate(1))])
def test_a_mean_that_is_far_too_large_disagrees_soon(claim, factor):
    result = verify(lambda rng: factor * rng.expovariate(1), claim, variance=1, tol=0.1)
    assert (result.verdict, result.trials < 2000) == ("disagrees", True)


def test_so_do_a_variance_and_a_ratio():
    wide = batch(lambda rng, size: rng.normal(0, 30, size))
    assert verify(wide, variance(1, kurtosis=3)).verdict == "disagrees"
    assert verify(wide, ratio(1, variance=1), of=lambda x: (x * x, 1)).verdict == "disagrees"


def test_a_rare_event_against_another_simulator():
    for p in (0, 0.0005):
        assert verify(chance(p), same_as(chance(0.002))).verdict == "disagrees"


def test_entries_of_very_different_sizes():
    mixed = batch(lambda rng, size: rng.normal(size=(size, 2)) * [100, 0.1])
    assert verify(mixed, [0, 0], variance="estimate")
    assert not verify(mixed, [0, 0.005], variance="estimate", max_trials=3 * 10**6)
    assert verify(mixed, covariance([[10**4, 0], [0, 0.01]], kurtosis=3))
    assert not verify(mixed, covariance([[10**4, 0], [0, 0.011]], kurtosis=3), max_trials=4 * 10**6)


def test_a_total_that_only_rounding_moves():
    total = batch(lambda rng, size: rng.dirichlet([1, 2, 3], size).sum(axis=1))
    assert verify(total, 1, bounds=(0, 2))
    assert verify(total, [1], of=lambda x: [x], bounds=(0, 2))
    with pytest.raises(InputError, match="were alike"):
        verify(total, 1, variance="estimate")


@pytest.mark.parametrize("exact", [0, at_most(0), same_as(batch(lambda rng, size: np.zeros(size)))])
def test_outcomes_that_never_varied_may_be_a_lottery(exact):
    result = verify(batch(lambda rng, size: np.zeros(size)), exact, bounds=(0, 10**6))
    assert result
    assert result.tol <= 200  # A difference has twice the width.
