from fractions import Fraction as F

import pytest
import sympy
from hypothesis import given, settings
from hypothesis import strategies as st

from exactprob import ExactProbError, assert_agrees, derive, verify
from exactprob_sims.roll1 import first_player_wins, game_length
from tests.versions import needs_recent_hypothesis

d = sympy.Symbol("d", positive=True)


def wrong_from_seven(rng, d):
    return first_player_wins(rng, 2 if d >= 7 else d)


@pytest.mark.parametrize(
    "formula",
    [
        derive("roll1.win"),
        sympy.S.Half + 1 / (d * (d + 1)),
        "1/2 + 1/(d*(d+1))",
        lambda d: F(1, 2) + F(1, d * (d + 1)),
    ],
)
def test_each_form_of_formula(formula):
    results = assert_agrees(
        first_player_wins, formula, over={"d": st.integers(2, 100)}, examples=5, tol=0.05
    )
    assert len(results) == 5
    for result in results:
        size = result.parameters["d"]
        assert result.exact == F(1, 2) + F(1, size * (size + 1))


def test_a_failure_shrinks_to_the_smallest_case():
    with pytest.raises(AssertionError, match=r"(?s)^Smallest failing case: d=7\n.*disagrees"):
        assert_agrees(
            wrong_from_seven, derive("roll1.win"), over={"d": st.integers(2, 100)}, tol=0.05
        )


@pytest.mark.slow
def test_an_exception_shrinks_and_keeps_its_type():
    def fragile(rng, n):
        return rng.random() < 0.5 if n < 12 else 1 / 0

    with pytest.raises(ZeroDivisionError) as caught:
        assert_agrees(fragile, 0.5, over={"n": st.integers(0, 1000)}, tol=0.1)
    assert caught.value.__notes__[-1].startswith("Smallest failing case: n=12")


def test_inconclusive_fails_and_is_not_retried():
    with pytest.raises(AssertionError, match=r"(?s)d=2\n.*inconclusive"):
        assert_agrees(
            first_player_wins, derive("roll1.win"), over={"d": st.integers(2, 9)}, max_trials=50
        )


def test_a_collection_is_tried_whole_with_options_that_vary():
    results = assert_agrees(
        game_length,
        derive("roll1.length"),
        over={"d": range(2, 5)},
        variance=derive("roll1.length_variance"),
        tol=0.2,
    )
    assert [result.parameters["d"] for result in results] == [2, 3, 4]


def test_a_seed_replays_the_search():
    def search():
        over = {"d": st.integers(2, 10**4)}
        return assert_agrees(
            first_player_wins, derive("roll1.win"), over=over, tol=0.1, seed=3, examples=6
        )

    assert search() == search()


@pytest.mark.parametrize("over", [{}, {"d": []}, {"d": 6}, {"d": st.nothing()}, {"size": [2]}])
def test_a_search_of_nothing_never_passes(over):
    with pytest.raises(ExactProbError):
        assert_agrees(first_player_wins, derive("roll1.win"), over=over)


@settings(max_examples=5)
@given(st.integers(2, 9))
def test_a_repeated_example_gets_the_same_result(size):
    def once():
        return verify(lambda rng: rng.randrange(size) == 0, F(1, size), tol=0.05)

    assert once() == once()


@needs_recent_hypothesis
@settings(max_examples=2, deadline=200)
@given(st.booleans())
def test_trials_do_not_count_against_a_deadline(side):
    result = verify(lambda rng: rng.getrandbits(1) == side, 0.5, tol=1e-6, max_seconds=0.4)
    assert result.verdict == "inconclusive"


def test_a_repeated_check_outside_hypothesis_gets_fresh_trials():
    assert len({verify(lambda rng: rng.getrandbits(1), 0.5, tol=0.2).seed for _ in range(3)}) == 3
