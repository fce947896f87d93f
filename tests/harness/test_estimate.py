from functools import partial

import numpy as np
import pytest
from scipy import stats

from exactprob import batch, estimate, verify
from exactprob.claims.estimating import Estimation, NothingExpected
from exactprob.claims.terms import Terms
from exactprob.errors import ExactProbWarning, InputError, SimulatorError
from exactprob.stats.proportions import Successes, likely_proportions

SURE = {"confidence": "99.9999999%"}


@pytest.mark.parametrize(
    ("simulator", "truth", "options"),
    [
        (lambda rng: rng.random() < 0.3, 0.3, {}),
        (lambda rng: rng.random() < 0.3, 0.3, {"jit": True}),
        (lambda rng: rng.uniform(1, 2), 1.5, {"bounds": (1, 2)}),
        (lambda rng: rng.gauss(7, 0.5), 7, {"variance": 0.25}),
        (lambda rng: rng.gauss(7, 0.5), 7, {"variance": "estimate"}),
        (
            lambda rng: (rng.randint(1, 4), 0),
            0.5,
            {"given": lambda x: x[0] < 3, "of": lambda x: x[0] < 2},
        ),
    ],
)
def test_the_interval_is_as_narrow_as_asked(simulator, truth, options):
    found = estimate(simulator, tol=0.03, **options, **SURE)
    low, high = found.interval
    assert found.is_precise
    assert found.value - 0.03 <= low < truth < high <= found.value + 0.03


def test_a_share_of_the_truth():
    assert estimate(lambda rng: rng.random() < 0.02, rel_tol=0.3, **SURE).value == pytest.approx(
        0.02, rel=0.3
    )


def test_too_few_trials_give_a_wider_interval_and_say_so():
    with pytest.warns(ExactProbWarning, match="wider than was asked"):
        found = estimate(lambda rng: rng.random() < 0.3, tol=0.001, max_trials=500, **SURE)
    assert (found.is_precise, found.trials) == (False, 500)
    assert found.interval[0] < 0.3 < found.interval[1]


def test_a_share_of_zero_ends():
    with pytest.warns(ExactProbWarning, match="wider than was asked"):
        found = estimate(batch(lambda rng, n: rng.normal(size=n)), rel_tol=0.1, variance=1, **SURE)
    assert "the truth may be 0" in repr(found)


def test_recorded_outcomes_get_clopper_and_pearsons_interval():
    found = estimate({True: 295, False: 205}, confidence=0.99)
    assert found.interval == pytest.approx((0.5316920901, 0.6465622329))


def test_a_variance_that_is_too_low_gives_no_interval():
    with pytest.raises(InputError, match="more than the variance given"):
        estimate(lambda rng: rng.gauss(0, 5), variance=1, tol=0.1)


def coins(p):
    return batch(lambda rng, size: rng.random(size) < p)


@pytest.mark.parametrize(("p", "most"), [(0.5, 60_000), (0.3, 60_000), (0.01, 15_000), (0, 5000)])
def test_half_a_percent_takes_few_trials(p, most):
    found = estimate(coins(p), seed=1)
    assert found.is_precise
    assert found.trials <= most


def fed(blocks, max_trials=None, **terms):
    """It stops as a run would. Each block is its trials and its successes."""
    claim = Estimation(NothingExpected(max_trials=max_trials), Terms(alpha=0.05, **terms), False)
    for block in blocks:
        claim.add(Successes(*block))
        if claim.look() == "agrees":
            break
    return claim


def test_the_planned_look_is_exact_on_the_trials_after_the_pilot():
    wanted = stats.binomtest(21_200, 42_000).proportion_ci(1 - 0.9 * 0.05)
    claim = fed([(6000, 3500), (41_000, 20_500), (1000, 700), (10**6, 0)])
    assert claim.figures() == pytest.approx((21_200 / 42_000, *wanted), rel=1e-9)


def test_a_clock_that_ends_the_run_gets_the_interval_for_any_time():
    claim = fed([(6000, 3500), (20_000, 10_000)])
    assert claim.figures()[1:] == pytest.approx(likely_proportions(26_000, 13_500, 0.1 * 0.05))


def test_a_plan_that_was_too_short_goes_on_and_gets_no_second_look():
    claim = fed([(1000, 0), *[(1000, 500)] * 1000])
    trials, successes = claim.rule.trials, claim.rule.successes
    assert claim.figures()[1:] == pytest.approx(likely_proportions(trials, successes, 0.1 * 0.05))
    assert 200_000 < trials < 300_000


def test_max_trials_is_a_fixed_number_and_a_clock_is_not():
    def width(**limits):
        with pytest.warns(ExactProbWarning, match="wider than was asked"):
            found = estimate(coins(0.5), tol=1e-6, **limits)
        return (found.interval[1] - found.interval[0]) * found.trials**0.5

    assert width(max_trials=20_000) < 2.5
    assert width(max_seconds=0.2, max_trials=10**12) > 3


def test_too_few_trials_say_what_the_plan_needs():
    with pytest.warns(ExactProbWarning, match="About 4.,000 trials"):
        estimate(coins(0.5), max_trials=20_000)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("p", "terms"), [(0.5, {"tol": 0.03}), (0.02, {"tol": 0.01}), (0.1, {"rel_tol": 0.3})]
)
def test_it_covers_though_a_clock_stops_it_at_the_worst_time(p, terms):
    rng, runs, misses = np.random.default_rng(0), 200, 0
    for _ in range(runs):
        claim = fed([], **terms)
        while True:
            size = max(16, claim.rule.trials // 4)
            claim.add(Successes(size, rng.binomial(size, p)))
            is_done, (_, low, high) = claim.look() == "agrees", claim.figures()
            if is_done or not low <= p <= high:
                break
        misses += not low <= p <= high
    assert misses <= stats.binom.isf(1e-3, runs, 0.05)


def test_zeros_alone_do_not_show_that_it_is_a_probability():
    def lottery(rng):
        return 10**15 * (rng.randrange(10**15) == 0)

    for call in (estimate, partial(verify, exact="1/2")):
        with pytest.raises(SimulatorError, match="but it can return 1000000000000000"):
            call(lottery)
    assert estimate(lottery, of=bool).name == "lottery, bool"
    assert estimate([0] * 100).name == "the sample, the chance of anything but 0"
