import pytest

from exactprob import batch, estimate
from exactprob.errors import ExactProbWarning, InputError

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
