import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from exactprob import ExactProbError, binomial_interval


@pytest.mark.parametrize(
    ("method", "interval"),
    [
        ("wald", (0.5333434648, 0.6466565352)),
        ("wilson", (0.5325246942, 0.6451180236)),
        ("clopper_pearson", (0.5316920901, 0.6465622329)),
    ],
)
def test_the_skip_bo_record(method, interval):
    assert binomial_interval(295, 500, 0.99, method) == pytest.approx(interval, abs=1e-10)


@given(st.integers(0, 300), st.integers(0, 300), st.sampled_from([0.5, 0.95, 0.9999]))
def test_against_scipy(wins, losses, confidence):
    trials = max(wins + losses, 1)
    for ours, theirs in (("wilson", "wilson"), ("clopper_pearson", "exact")):
        expected = stats.binomtest(wins, trials).proportion_ci(confidence, theirs)
        assert binomial_interval(wins, trials, confidence, ours) == pytest.approx(
            expected, abs=1e-9
        )


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        ((6, 5), "successes"),
        ((0, 0), "trials"),
        ((1.5, 5), "successes"),
        ((1, 5, 95), "confidence"),
        ((1, 5, 0.9, "exact"), "method"),
    ],
)
def test_bad_input_is_named(arguments, named):
    with pytest.raises(ExactProbError, match=named):
        binomial_interval(*arguments)
