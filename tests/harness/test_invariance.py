import math
import random

import numpy as np
import pytest
from scipy import stats

from exactprob import assert_invariant, batch
from exactprob.errors import InputError

LAW = {0: "1/6", 1: "2/6", 2: "3/6"}


def metropolis(rng, state, power=1):
    proposal = rng.randrange(3)
    return proposal if rng.random() < ((proposal + 1) / (state + 1)) ** power else state


def with_globals(state):
    return metropolis(random, state)


def multiplying(rng, states, corrected=True):
    """A proposal that is not symmetric, for the exponential law."""
    proposals = states * np.exp(rng.normal(size=len(states)))
    odds = np.exp(states - proposals) * (proposals / states if corrected else 1)
    return np.where(rng.random(len(states)) < odds, proposals, states)


def in_place(rng, state):
    """A Gibbs sweep for two normals with the correlation 0.6."""
    state[0] = rng.gauss(0.6 * state[1], 0.8)
    state[1] = rng.gauss(0.6 * state[0], 0.8)
    return state


@pytest.mark.slow_after(1)
@pytest.mark.parametrize(
    ("step", "target", "options"),
    [
        (metropolis, LAW, {}),
        (metropolis, LAW, {"jit": True}),
        (metropolis, LAW, {"workers": 2}),
        (with_globals, LAW, {}),
        (batch(multiplying), stats.expon(), {}),
        (in_place, stats.multivariate_normal([0, 0], [[1, 0.6], [0.6, 1]]), {}),
    ],
)
def test_a_correct_kernel(step, target, options):
    result = assert_invariant(step, target, tol=0.05, **options)
    assert "does not certify mixing" in str(result)


@pytest.mark.parametrize(
    ("step", "target", "part"),
    [
        (lambda rng, state: metropolis(rng, state, 2), LAW, "the state after 5 steps"),
        (batch(lambda rng, x: multiplying(rng, x, False)), stats.expon(), "the state after"),
        (lambda rng, x: x if rng.random() < 2 else math.nan, stats.norm(), "moving"),
    ],
)
def test_a_faulty_kernel(step, target, part):
    with pytest.raises(AssertionError, match=rf"disagrees[\s\S]*{part}"):
        assert_invariant(step, target, tol=0.05)


def test_a_search_over_parameters():
    with pytest.raises(AssertionError, match="power=2"):
        assert_invariant(metropolis, LAW, over={"power": [1, 2]}, tol=0.05)


def test_a_target_that_is_no_law():
    with pytest.raises(InputError, match="no state can be drawn"):
        assert_invariant(metropolis, "1/2")


@pytest.mark.parametrize(
    ("step", "options"),
    [
        (lambda rng, x: (x + 1) % 5, {}),
        (lambda rng, x: (x + 1) % 5, {"jit": True}),
        (batch(lambda rng, x: (x + 1) % 5), {"steps": 10}),
    ],
)
def test_a_kernel_that_only_returns_to_its_target(step, options):
    law = {0: 0.6, 1: 0.1, 2: 0.1, 3: 0.1, 4: 0.1}
    with pytest.raises(AssertionError, match="the state after 1 step disagrees"):
        assert_invariant(step, law, tol=0.05, **options)
