"""Inputs that have two readings get the one that is meant, or an error."""

import re
from collections import namedtuple
from fractions import Fraction as F

import numpy as np
import pandas as pd
import pytest

from exactprob import (
    assert_exact,
    batch,
    estimate,
    exact_law,
    exact_mean,
    simulate,
    verify,
    verify_samples,
)
from exactprob.claims import at_most
from exactprob.errors import InputError, SimulatorError


def two(rng):
    return rng.randint(1, 6), rng.randint(1, 6)


def is_seven(rolls):
    return sum(rolls) == 7


WAYS = [
    lambda given: exact_mean(two, of=is_seven, given=given),
    lambda given: exact_law(two, given=given),
    lambda given: assert_exact(two, "2/11", of=is_seven, given=given),
    lambda given: exact_law(two).given(given),
    lambda given: exact_law(two).probability(given),
    lambda given: verify(two, "2/11", of=is_seven, given=given),
    lambda given: estimate(two, of=is_seven, given=given),
    lambda given: simulate(two, 100, given=given),
    lambda given: verify_samples([(1, 6), (2, 2)], "2/11", of=is_seven, given=given),
]


@pytest.mark.slow_after(9)
@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize(
    ("given", "remedy"),
    [
        (lambda rolls: (x == 6 for x in rolls), "any"),
        (lambda rolls: [x == 6 for x in rolls], "any"),
        (lambda rolls: np.array(rolls) == 6, "any"),
        (lambda rolls: rolls[0] + 1, "Compare it"),
        (lambda rolls: rolls.count, "Compare it"),
        (lambda rolls: None, "every path"),
    ],
)
def test_a_condition_must_give_a_truth_value(way, given, remedy):
    with pytest.raises(InputError, match=f"must give True or False.*{remedy}"):
        way(given)


@pytest.mark.parametrize(
    "given",
    [
        lambda rolls: any(x == 6 for x in rolls),
        lambda rolls: (np.array(rolls) == 6).any(),
        lambda rolls: max(rolls) // 6,
        lambda rolls: bool(re.search("6", str(rolls))),
    ],
)
def test_each_form_of_truth(given):
    assert exact_mean(two, of=is_seven, given=given) == F(2, 11)
    assert verify(two, "2/11", of=is_seven, given=given, tol=0.05)


Pair = namedtuple("Pair", "low high")


def pair(rng):
    return rng.random() < 0.25, rng.random() < 0.75


@pytest.mark.parametrize(
    "simulator",
    [
        pair,
        lambda rng: list(pair(rng)),
        lambda rng: Pair(*pair(rng)),
        lambda rng: (*pair(rng), 1),
        batch(lambda rng, size: rng.random((size, 2)) < [0.25, 0.75]),
    ],
)
@pytest.mark.parametrize("bounds", [(0, 1), {1: (0, 1), 0: (0, 1)}], ids=str)
def test_a_mapping_whose_keys_are_indices_is_matched_by_index(simulator, bounds):
    assert verify(simulator, {1: 0.75, 0: 0.25}, bounds=bounds, tol=0.1)
    assert verify(simulator, {1: 0.25, 0: 0.75}, bounds=bounds, tol=0.1).verdict == "disagrees"


def test_so_it_is_in_every_form_of_check():
    right, wrong = {1: 0.75, 0: 0.25}, {1: 0.25, 0: 0.75}
    assert_exact(pair, right, bounds=(0, 1))
    with pytest.raises(AssertionError):
        assert_exact(pair, wrong, bounds=(0, 1))
    rows = np.random.default_rng().random((20_000, 2)) < [0.25, 0.75]
    for form in (dict, pd.Series, lambda means: {str(key): x for key, x in means.items()}):
        assert verify_samples(rows, form(right), bounds=(0, 1), tol=0.1)
        assert not verify_samples(rows, form(wrong), bounds=(0, 1), tol=0.1)
    assert not verify(pair, at_most({1: 0.3, 0: 0.8}))
    assert not verify(lambda rng: [1.0 * x for x in pair(rng)], wrong, bounds=(0, 1), jit=True)


def test_a_named_tuple_of_means_is_matched_by_name():
    other = namedtuple("Other", "high low")
    for means, is_right in ((other(0.75, 0.25), True), (other(0.25, 0.75), False)):
        result = verify(lambda rng: Pair(*pair(rng)), means, bounds=(0, 1), tol=0.1)
        assert bool(result) == is_right


def test_numbers_that_are_no_indices_go_in_order_only_if_they_rise():
    assert verify(pair, {1: 0.25, 2: 0.75}, bounds=(0, 1), tol=0.1)
    with pytest.raises(SimulatorError, match="Number them from 0 to 1"):
        verify(pair, {2: 0.25, 1: 0.75}, bounds=(0, 1), tol=0.1)


class Tensor:
    """As PyTorch's: hashed by its address, and equal only entry by entry."""

    def __init__(self, value):
        self._value = value

    def __dlpack__(self):
        raise NotImplementedError

    def __array__(self, *_, **__):
        raise RuntimeError("It has a gradient.")

    def tolist(self):
        return self._value


def test_a_scalar_of_an_array_library_is_its_number():
    third = dict.fromkeys(range(3), "1/3")
    for wrap in (Tensor, np.array):
        assert verify(lambda rng, wrap=wrap: wrap(rng.randrange(3)), third, tol=0.1)
        assert verify(lambda rng, wrap=wrap: wrap(rng.random() < 0.5), "1/2", tol=0.1)
        assert verify(lambda rng, wrap=wrap: wrap(rng.random()), 0.5, bounds=(0, 1), tol=0.1)
        assert verify_samples([wrap(x % 3) for x in range(9000)], third, tol=0.1)
    assert verify(lambda rng: (Tensor(1), 2), {(1, 2): 1}, tol=0.1)
    assert verify(lambda rng: 1 if rng.random() < 0.5 else Tensor(1), {1: 1}, tol=0.1)
    assert verify(two, "1/2", of=lambda x: Tensor(x[0] > 3), given=lambda _: Tensor(True), tol=0.1)
    assert set(simulate(lambda rng: Tensor([0, rng.randrange(2)]), 200)) == {(0, 0), (0, 1)}


@pytest.mark.slow
def test_so_is_one_of_jaxs():
    import jax.numpy as jnp

    faces = list(jnp.arange(3))
    assert verify(lambda rng: rng.choice(faces), dict.fromkeys(range(3), "1/3"), tol=0.1)
