from collections import Counter

import numpy as np
import pytest
from scipy import stats

from exactprob import ExactProbError, simulate, verify_samples

ROLLS = np.random.default_rng(0).integers(1, 7, 40_000)


@pytest.mark.parametrize(
    ("data", "exact", "claim"),
    [
        (ROLLS == 6, "1/6", {"tol": 0.03}),
        (ROLLS, 3.5, {"bounds": (1, 6), "tol": 0.1}),
        (ROLLS, 3.5, {"variance": "35/12", "tol": 0.1}),
        (ROLLS, dict.fromkeys(range(1, 7), "1/6"), {"tol": 0.04}),
        (np.random.default_rng(0).random(20_000), stats.uniform(), {"tol": 0.05}),
    ],
)
def test_order_and_form_do_not_matter(data, exact, claim):
    first = verify_samples(data, exact, **claim)
    assert first
    assert first.ruled_out <= claim["tol"]
    listed = data.tolist()
    for form, column in (
        (np.sort(data), None),
        (iter(listed), None),
        (Counter(listed), None),
        ([{"x": x} for x in listed], "x"),
        ({"x": listed}, "x"),
    ):
        result = verify_samples(form, exact, column=column, **claim)
        assert (result.verdict, result.trials) == ("agrees", len(data))
        assert result.interval == pytest.approx(first.interval)


def test_a_probability_uses_exact_binomial_tails():
    def verdict(wins):
        return verify_samples({1: wins, 0: 1000 - wins}, 0.5, tol=0.01).verdict

    edge = next(wins for wins in range(500, 1000) if stats.binom.sf(wins - 1, 1000, 0.5) <= 5e-10)
    assert (verdict(edge - 1), verdict(edge)) == ("inconclusive", "disagrees")


def test_too_few_rows_say_what_they_rule_out_and_how_many_would_do():
    few = verify_samples({True: 524, False: 476}, "11/21", tol=0.01)
    assert few.verdict == "inconclusive"
    assert 0.09 < few.ruled_out < 0.1
    assert f"about {few.trials_needed:,} rows" in str(few)
    wins = round(few.trials_needed * 11 / 21)
    assert verify_samples({True: wins, False: few.trials_needed - wins}, "11/21", tol=0.01)


def test_observed_frequencies_are_a_sample():
    assert verify_samples(simulate(lambda rng: rng.getrandbits(1), 20_000), 0.5, tol=0.05)


def test_an_outcome_with_no_count_is_no_evidence():
    assert verify_samples({"H": 9000, "T": 9000, "edge": 0}, {"H": 0.5, "T": 0.5}, tol=0.05)


@pytest.mark.parametrize(
    ("data", "named"),
    [
        ([], "no outcomes"),
        ([1, 0, None], "Trial 3"),
        ({1: 0.5, 0: 0.5}, "count"),
        ({0, 1}, "every"),
        (0.5, "every"),
    ],
)
def test_bad_data(data, named):
    with pytest.raises(ExactProbError, match=named):
        verify_samples(data, 0.5)
