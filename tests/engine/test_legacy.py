"""The stand-in for NumPy's `RandomState`, against the real one."""

import numpy as np
import pytest

from exactprob import exact_law, exact_mean, verify
from exactprob.errors import OutOfReachError, SimulatorError


def shuffled(rng, items):
    rng.shuffle(items)
    return items


DRAWS = [
    lambda rng: rng.randint(3),
    lambda rng: rng.randint(-1, 2, size=2),
    lambda rng: rng.randint([0, 5], [2, 7]),
    lambda rng: rng.randint(1, 4, dtype=np.uint8),
    lambda rng: rng.randint(2, dtype=bool),
    lambda rng: rng.choice(3),
    lambda rng: rng.choice(["a", "bb"]),
    lambda rng: rng.choice([0.5, 1.5], size=(1, 2)),
    lambda rng: rng.choice(3, p=[0.2, 0.3, 0.5]),
    lambda rng: rng.choice(3, 2, replace=False),
    lambda rng: rng.choice(3, 2, replace=False, p=[0.1, 0.2, 0.7]),
    lambda rng: rng.permutation(3),
    lambda rng: rng.permutation([[1, 2], [3, 4]]),
    lambda rng: shuffled(rng, [1, 2, 3]),
    lambda rng: shuffled(rng, np.arange(3)),
    lambda rng: rng.binomial(3, 0.3),
    lambda rng: rng.binomial(1, 0.3, size=2),
    lambda rng: bool(rng.rand() < 0.3),
    lambda rng: bool(rng.random() < rng.random_sample() / 2),
    lambda rng: int((rng.rand(2, 1) < 0.3).sum()),
    lambda rng: int(rng.uniform(3, 1)),
    lambda rng: [int(x) for x in rng.uniform(0, 2, size=2)],
]
ERRORS = [
    lambda rng: rng.randint(2, 2),
    lambda rng: rng.randint(1, 3, endpoint=True),
    lambda rng: rng.choice([(0, 1), (1, 0)]),
    lambda rng: rng.choice(2, p=[0.5, 0.6]),
    lambda rng: rng.choice(2, 3, replace=False),
    lambda rng: rng.choice([], 1),
    lambda rng: rng.permutation(1.5),
    lambda rng: rng.binomial(-1, 0.5),
    lambda rng: rng.random(2, np.float32),
    lambda rng: rng.integers(2),
]


@pytest.mark.parametrize("draw", DRAWS)
def test_each_draw_has_the_real_law_and_type(draw):
    def simulator(rng):
        return repr(draw(rng))  # NumPy's repr shows the type, the dtype and the shape.

    law = exact_law(simulator, rng="legacy")
    assert verify(simulator, law, rng="legacy", tol=0.08)
    assert exact_law(lambda: simulator(np.random)) == law


@pytest.mark.parametrize("draw", ERRORS)
def test_each_error_is_the_real_one(draw):
    with pytest.raises((ValueError, TypeError, AttributeError, IndexError)) as real:
        draw(np.random.RandomState(0))
    with pytest.raises(SimulatorError, match=real.type.__name__):
        exact_law(draw, rng="legacy")


def test_every_other_method_is_refused():
    modelled = {"randint", "choice", "permutation", "shuffle", "binomial", "uniform"}
    modelled |= {"rand", "random", "random_sample"}
    for name in {name for name in dir(np.random.RandomState) if name[0] != "_"} - modelled:
        with pytest.raises(OutOfReachError):
            exact_mean(lambda rng, name=name: getattr(rng, name)(), rng="legacy")
    with pytest.raises(OutOfReachError, match="real state"):
        exact_mean(lambda rng: rng._bit_generator.random_raw() % 2, rng="legacy")
