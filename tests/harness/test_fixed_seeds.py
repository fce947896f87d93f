"""A seed that was left inside a trial makes its draws constants."""

import random
import zlib
from functools import partial
from random import Random as Twister

import numpy as np
import pytest
from numpy.random import default_rng
from scipy import stats

from exactprob import batch, estimate, simulate, verify, verify_samples
from exactprob.claims import at_most, same_as
from exactprob.errors import SimulatorError

SEED = 0


def lost(rng, seed=0):
    return random.Random(seed).random() < 0.5


class Link:
    def __init__(self, seed):
        self.own = random.Random()
        self.own.seed(seed)

    def loses(self):
        return self.own.random() < 0.5


def reseeds_numpy(rng):
    np.random.seed(0)
    return np.random.random() < 0.5


LEFT_IN = [
    lambda rng: random.Random(0).random() < 0.5,
    lambda: random.Random(SEED).random() < 0.5,
    lambda rng: Twister(0).random() < 0.5,
    lambda rng: default_rng(0).random() < 0.5,
    lambda rng: np.random.RandomState(seed=0).rand() < 0.5,
    lambda rng: np.random.Generator(np.random.PCG64(SEED + 0)).random() < 0.5,
    lambda rng: stats.uniform.rvs(random_state=0) < 0.5,
    lambda rng: Link(0).loses(),
    lambda rng: random.Random(int("0")).random() < 0.5,
    lambda rng: default_rng({}.get("seed", 0)).random() < 0.5,
    lost,
    partial(lost, seed=0),
    reseeds_numpy,
    batch(lambda rng, n: default_rng(0).random(n) < 1e-9),
]


@pytest.mark.parametrize("simulator", LEFT_IN)
@pytest.mark.parametrize("claim", [at_most(0.01), "1/2", 0], ids=["bound", "half", "never"])
def test_it_is_an_error_that_names_the_line(simulator, claim):
    with pytest.raises(SimulatorError, match=r"the fixed seed 0 \(test_fixed_seeds.py, line \d+"):
        verify(simulator, claim, max_trials=300)


def test_it_is_an_error_in_every_function_that_samples():
    for call in (
        lambda: estimate(lost, tol=0.1),
        lambda: simulate(lost, 100),
        lambda: verify(lost, at_most(0.1), workers=2),
        lambda: verify(lambda rng: False, same_as(lost), tol=0.1),
        lambda: verify_samples([0] * 1000, same_as(lost), tol=0.3),
    ):
        with pytest.raises(SimulatorError, match="the fixed seed 0"):
            call()


@pytest.mark.parametrize("maker", ["random.Random", "default_rng"])
def test_it_is_found_with_no_source(maker):
    with pytest.raises(SimulatorError, match="the fixed seed 0"):
        verify(eval(f"lambda rng: {maker}(0).random() < 0.5"), at_most(0.01))


def partly(rng):
    return rng.random() < 0.005 or lost(rng)


def on_a_fixed_board(rng):
    board = random.Random(7).sample(range(10), 5)
    return rng.randrange(10) in board


def test_beside_real_draws_it_is_an_error_where_the_claim_cannot_show_it():
    with pytest.raises(SimulatorError, match=r"fixed seed 0.*one-sided"):
        verify(partly, at_most(0.01), tol=0.01)
    result = verify(partly, "1/2")
    assert result.verdict == "disagrees"
    assert "the fixed seed 0" in result.notes[0]
    assert verify(on_a_fixed_board, "1/2", tol=0.05).notes == ()


def lazily(rng, held=[]):  # noqa: B006
    if not held:
        held.append(random.Random(0))
    return held[0].random() < 1e-9


def hashed(rng):
    def place(key, seed):
        return zlib.crc32(key, seed) % 1000

    return place(rng.randbytes(8), seed=1) == 0


@pytest.mark.filterwarnings("ignore::exactprob.errors.ExactProbWarning")
@pytest.mark.parametrize(
    ("simulator", "rng"),
    [
        (lambda rng, own=random.Random(0): own.random() < 1e-9, None),  # noqa: B008
        (lambda rng: random.Random().random() < 1e-9, None),
        (lambda rng: random.Random(rng.getrandbits(64)).random() < 1e-9, None),
        (lambda rng: lost(rng, rng.getrandbits(64)) and False, None),
        (lambda rng: (rng or random.Random(0)).random() < 1e-9, None),
        (lambda seed: random.Random(seed).random() < 1e-9, "seed"),
        (lazily, None),
        (hashed, None),
        (lambda rng: False, None),
    ],
)
def test_a_rare_event_still_agrees(simulator, rng):
    assert verify(simulator, at_most(0.01), tol=0.01, rng=rng)
