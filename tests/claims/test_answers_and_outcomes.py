"""The forms that outcomes and exact answers may take, and the claims that are refused."""

import itertools
import statistics
from collections import namedtuple
from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest
import sympy.stats
from scipy import stats

from exactprob import (
    assert_exact,
    batch,
    exact_law,
    exact_mean,
    simulate,
    verify,
    verify_samples,
)
from exactprob.claims import (
    all_of,
    at_least,
    at_most,
    between,
    cdf,
    claim,
    covariance,
    quantile,
    ratio,
    same_as,
    variance,
)
from exactprob.errors import InputError, SimulatorError


class Named(NamedTuple):
    face: int
    six: bool


@dataclass
class Mutable:
    face: int
    six: bool


def die(rng):
    return rng.randint(1, 6)


@pytest.mark.slow_after(1)
@pytest.mark.parametrize("form", [dict, Named, Mutable])
def test_fields_are_matched_by_name(form):
    def roll(rng):
        return form(face=(face := die(rng)), six=face == 6)

    means = {"six": "1/6", "face": "7/2"}
    bounds = {"six": (0, 1), "face": (1, 6)}
    assert verify(roll, means, bounds=(0, 6), tol=0.1)
    assert verify(roll, means, bounds=bounds, tol=0.1)
    assert verify(roll, all_of(six="1/6", face=at_most(3.5, bounds=(1, 6))), tol=0.1)
    assert_exact(roll, means, bounds=bounds)
    assert exact_mean(roll, of="face", given=lambda x: x == form(face=6, six=True)) == 6
    assert verify(roll, {"six": "7/2", "face": "1/6"}, bounds=(0, 6)).verdict == "disagrees"
    with pytest.raises(SimulatorError, match="sixes"):
        verify(roll, "1/6", of="sixes")


def test_a_batch_of_named_columns():
    def columns(rng, size):
        return {"face": (face := rng.integers(1, 7, size)), "six": face == 6}

    means = {"six": "1/6", "face": "7/2"}
    assert verify(batch(columns), means, variance={"six": 0.14, "face": 3}, rel_tol=0.1)
    assert verify_samples(columns(np.random.default_rng(0), 50_000), "1/6", of="six", tol=0.03)


def test_a_matrix():
    wishart = batch(lambda rng, n: (x := rng.normal(size=(n, 2, 3))) @ x.transpose(0, 2, 1))
    assert verify(wishart, 3 * np.eye(2), variance=[[6, 3], [3, 6]], tol=0.2)
    assert verify(wishart, np.full((2, 2), 3), variance=6).verdict == "disagrees"


def mixture():
    pick, a, b = sympy.stats.Bernoulli("B", "1/4"), *(sympy.stats.Normal(n, 0, 1) for n in "XY")
    return pick * (a + 3) + (1 - pick) * b


@pytest.mark.parametrize(
    ("exact", "draw"),
    [
        (statistics.NormalDist(1, 2), lambda rng, n, off: rng.normal(1 + off, 2, n)),
        (mixture(), lambda rng, n, off: rng.normal(3 * (rng.random(n) < 0.25 + off / 2))),
        (stats.dirichlet([1, 2, 3]), lambda rng, n, off: rng.dirichlet([1, 2 + 3 * off, 3], n)),
        (stats.gamma(0.001), lambda rng, n, off: rng.gamma(0.001 + off / 500, size=n)),
        (stats.beta(0.1, 0.1), lambda rng, n, off: rng.beta(0.1 + off / 4, 0.1, n)),
    ],
)
def test_laws_from_other_libraries(exact, draw):
    for off, verdict in ((0, "agrees"), (0.4, "disagrees")):
        simulator = batch(lambda rng, size, off=off: draw(rng, size, off))
        assert verify(simulator, exact, tol=0.03).verdict == verdict


def test_a_joint_law_says_what_was_checked():
    law = stats.multivariate_normal([0, 1], [[1, 0.5], [0.5, 2]])
    result = verify(batch(law.rvs), law, tol=0.04)
    assert (bool(result), len(result.parts)) == (True, 4)
    assert "No finite set of such checks certifies a joint law" in str(result)


def test_a_condition_on_both_sides():
    is_even, is_six = (lambda face: face % 2 == 0), (lambda face: face == 6)
    law = exact_law(die, given=is_even, of=is_six)
    assert law == exact_law(die).given(is_even).map(is_six)
    assert law.probability(True) == Fraction(1, 3)
    assert set(simulate(die, 1000, given=is_even)) == {2, 4, 6}
    result = verify(
        die, claim("1/2", given=lambda face: face > 2), given=is_even, of=is_six, tol=0.05
    )
    assert result
    assert result.kept / result.trials == pytest.approx(1 / 3, abs=0.05)


def test_a_condition_that_never_holds():
    result = verify(die, "1/2", given=lambda face: face == 7, of=bool)
    assert (result.verdict, result.kept) == ("inconclusive", 0)


def test_an_estimated_variance_is_an_assumption():
    result = verify(lambda rng: rng.expovariate(1), 1, variance="estimate", tol=0.1)
    assert result
    assert "discarded pilot" in result.assumptions[0]


@pytest.mark.parametrize("understated", [at_most(100, variance=1, of=0), ratio(0, variance=1)])
def test_an_assumption_that_the_trials_refute_never_agrees(understated):
    wide = np.random.default_rng(0).laplace(size=200_000) * 9
    result = verify_samples(np.column_stack([wide, np.ones_like(wide)]), understated, tol=5)
    assert result.verdict == "inconclusive"
    assert "Correct the simulator or the variance" in str(result)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: at_most(3), "not a probability"),
        (lambda: at_most(1), "could not fail"),
        (lambda: at_least(7, bounds=(1, 6)), "rules out every mean"),
        (lambda: between(0.6, 0.4), "lower one first"),
        (lambda: quantile(12, 0.5), "It comes first"),
        (lambda: quantile(0.999, 6, tol=0.01), "more than the tail"),
        (lambda: variance(3), "kurtosis"),
        (lambda: variance(3, kurtosis=0), "not the excess"),
        (lambda: variance(30, bounds=(1, 6)), "No outcomes from 1 to 6"),
        (lambda: covariance([[1, 0], [0.5, 1]], kurtosis=3), "may be a factor"),
        (lambda: ratio(1), "rare long cycle"),
        (lambda: cdf(lambda x: np.exp(-abs(x))), "no CDF"),
        (lambda: cdf(lambda x: 1 if x > 0 else 0), "numpy.vectorize"),
        (lambda: all_of(), "could not fail"),
        (lambda: same_as([1, 2, 3]), "Swap the two"),
        (lambda: claim(stats.geom(0.5), rel_tol=0.1), "no end of them"),
        (lambda: claim("1/2", given=True), "must be a function"),
    ],
)
def test_a_claim_that_cannot_be_checked_is_refused_before_any_trial(make, message):
    with pytest.raises(InputError, match=message):
        verify(lambda rng: pytest.fail("it was played"), make())


def test_a_claim_alone_asserts_nothing():
    with pytest.raises(InputError, match="assert_agrees"):
        assert at_most(0.5)


AB, BA = namedtuple("AB", "a b"), namedtuple("BA", "b a")


@pytest.mark.parametrize("check", [verify, assert_exact])
@pytest.mark.parametrize(
    "exact", [same_as(lambda rng: BA(0, rng.randrange(2))), {BA(0, 0): 0.5, BA(0, 1): 0.5}]
)
def test_named_tuples_in_another_order_are_refused(check, exact):
    with pytest.raises(InputError, match="in one order"):
        check(lambda rng: AB(0, rng.randrange(2)), exact)


def test_a_series_goes_by_its_labels():
    def game(rng):
        return pd.Series({"a": rng.random() / 5, "count": 1 - rng.random() / 5})

    terms = {"bounds": (0, 1), "tol": 0.2}
    assert verify(game, {"count": 0.9, "a": 0.1}, **terms).verdict == "agrees"
    assert verify(game, {"count": 0.1, "a": 0.9}, **terms).verdict == "disagrees"
    assert verify(game, 0.9, of="count", bounds=(0, 1), tol=0.05).verdict == "agrees"


def test_whole_numbers_that_are_one_float_are_not_called_the_same():
    def near(offset, width):
        return lambda rng: offset + rng.randrange(width)

    with pytest.raises(InputError, match="are one float"):
        verify(near(2**70, 10**5), same_as(near(2**70, 10**4)), tol=0.1)
    assert verify(near(0, 2**64), same_as(near(0, 2**64)), tol=0.1).verdict == "agrees"


def test_a_histogram_need_not_be_frozen():
    histogram = stats.rv_histogram(([1, 0, 3], [0, 1, 2, 3]), density=False)
    game = lambda rng: rng.random() + 2 * (rng.random() < 0.75)  # noqa: E731
    assert verify(game, histogram, tol=0.05).verdict == "agrees"


def test_a_law_that_sympy_never_works_out_is_refused(monkeypatch):
    monkeypatch.setattr("exactprob.core.expected.sympy_laws._SYMPYS_SECONDS", 1)
    monkeypatch.setattr(sympy.stats, "cdf", lambda _: any(False for _ in itertools.count()))
    with pytest.raises(InputError, match=r"cannot work out the law of x in 1 seconds"):
        verify(lambda rng: rng.random(), sympy.stats.Uniform("x", 0, 1))
