"""`randint` differs between Python and NumPy, so the kind of generator is never guessed."""

import random
from dataclasses import dataclass, field
from fractions import Fraction as F
from functools import partial

import numpy as np
import pytest
from numpy.random import RandomState

from exactprob import assert_exact, batch, exact_chain, exact_mean, verify
from exactprob.claims import same_as
from exactprob.errors import InputError

DIE = dict.fromkeys(range(1, 7), F(1, 6))


def numpy_roll(rng: RandomState, sides=6):
    return rng.randint(1, sides + 1)


def python_roll(rng: random.Random):
    return rng.randint(1, 6)


def modern_roll(rng: np.random.Generator):
    return rng.integers(1, 7)


class Dice:
    def __init__(self, rng: RandomState):
        self.rng = rng

    def roll(self):
        return self.rng.randint(1, 7)


class Cup(Dice):
    def __init__(self, *args, **kwargs):
        super().__init__(*args, **kwargs)


@dataclass
class Record:
    source: RandomState

    def roll(self):
        return self.source.randint(1, 7)


class Annotated:
    rng: RandomState

    def __init__(self, rng):
        self.rng = rng

    def roll(self):
        return self.rng.randint(1, 7)


class Holder:
    def __init__(self, rng):
        self.rng = rng

    def roll(self):
        return numpy_roll(self.rng)


class NumpyPlayer:
    def roll(self, rng: RandomState):
        return rng.randint(1, 7)

    @classmethod
    def fresh(cls, rng=None):
        return (rng or np.random).randint(1, 7)


class PythonPlayer:
    def roll(self, rng: random.Random):
        return rng.randint(1, 6)


PLAYERS = {"numpy": NumpyPlayer(), "python": PythonPlayer()}
SIX_SIDED = partial(numpy_roll, sides=6)


def by_name(rng, name):
    return PLAYERS[name].roll(rng)


def deep(rng, depth=8):
    return deep(rng, depth - 1) if depth else numpy_roll(**{"rng": rng})


def draws_first(rng):
    rng.integers(2)
    return modern_roll(rng)


@pytest.mark.slow_after(3)
@pytest.mark.parametrize(
    "simulator",
    [
        lambda rng: Dice(rng).roll(),
        lambda rng: Cup(rng=rng).roll(),
        lambda rng: Record(rng).roll(),
        lambda rng: Annotated(rng).roll(),
        lambda rng: Holder(rng).roll(),
        lambda rng: NumpyPlayer().roll(rng),
        lambda rng: NumpyPlayer.fresh(rng),
        lambda rng: SIX_SIDED(rng),
        lambda rng: partial(numpy_roll, rng)(),
        lambda rng: next(map(numpy_roll, [rng])),
        partial(lambda rng, roll: roll(rng), roll=numpy_roll),
        partial(lambda rng, roll: roll(rng), roll=modern_roll),
        partial(by_name, name="numpy"),
        partial(by_name, name="python"),
        deep,
        draws_first,
    ],
)
def test_the_generator_is_followed_as_the_trial_runs(simulator):
    assert verify(simulator, DIE, tol=0.05)
    assert_exact(simulator, DIE)


def test_numpys_randint_never_gives_its_upper_end():
    class Short(Dice):
        def roll(self):
            return self.rng.randint(1, 6)

    assert verify(lambda rng: Short(rng).roll(), DIE).verdict == "disagrees"
    assert exact_mean(lambda rng: Short(rng).roll()) == 3


def test_it_is_followed_in_a_step_a_batch_and_a_rival():
    assert exact_chain(lambda rng, x: Dice(rng).roll(), 1).transitions(1) == DIE
    assert verify(batch(lambda rng, n: [Dice(rng).roll() for _ in range(n)]), DIE, tol=0.05)
    rival = same_as(lambda rng: Dice(rng).roll())
    assert verify(lambda rng: rng.randint(1, 6), rival, tol=0.05, rng="python")


def documented(rng):
    """rng: a RandomState."""
    return rng.randint(1, 6)


def noisy(rng, noise=0):
    return rng.randint(1, 6) + (rng.normal() if noise else 0)


def seldom(rng):
    return numpy_roll(rng) if rng.random() < 1e-6 else rng.randint(1, 6)


def with_an_inner_function(rng):
    def roll(source: RandomState):
        return source.randint(1, 6)

    return roll(rng)


class Named:
    def __init__(self, source):
        self.random_state = source

    def roll(self):
        return self.random_state.randint(1, 6)


class OwnsOne:
    def __init__(self):
        self.rng = np.random.RandomState()

    def roll(self, rng=None):
        return (rng or self.rng).randint(1, 6)


class SharesOne:
    rng = np.random

    def __init__(self, rng):
        self.rng = rng

    def roll(self):
        return self.rng.randint(1, 6)


@dataclass
class MakesOne:
    rng: object = field(default_factory=RandomState)

    def roll(self):
        return self.rng.randint(1, 6)


def replaces_one(rng):
    dice = OwnsOne()
    dice.rng = rng
    return dice.roll()


def by_option(**options):
    return options.get("rng", np.random).randint(1, 6)


@pytest.mark.parametrize(
    ("simulator", "sign"),
    [
        (OwnsOne().roll, "makes or holds"),
        (lambda rng: SharesOne(rng).roll(), "makes or holds"),
        (lambda rng: MakesOne(rng).roll(), "makes or holds"),
        (replaces_one, "makes or holds"),
        (lambda rng: by_option(rng=rng), "makes or holds"),
        (lambda random_state: random_state.randint(1, 6), "is named random_state"),
        (lambda np_rng: np_rng.randint(1, 6), "is named np_rng"),
        (eval("lambda random_state: random_state.randint(1, 6)"), "is named random_state"),
        (lambda random_state: random_state.triangular(0, 1, 2), "takes the mode"),
        (lambda rng: Named(rng).roll(), "self.random_state"),
        (documented, "speaks of a RandomState"),
        (with_an_inner_function, "speaks of a RandomState"),
        (noisy, "also asks it for normal"),
        (seldom, "passed on to numpy_roll"),
        (lambda rng: numpy_roll(rng) + python_roll(rng), "both"),
        (eval("lambda rng: rng.randint(1, 6)", {"rng": RandomState()}), "of its module"),
    ],
)
def test_where_numpy_is_likely_and_unproved_it_asks(simulator, sign):
    for call in (partial(verify, exact=DIE), exact_mean):
        with pytest.raises(InputError, match=f'{sign}.*rng="legacy".*rng="python"'):
            call(simulator)


def test_either_answer_to_that_question_works():
    def roll(random_state):
        return random_state.randint(1, 6)

    assert exact_mean(roll, rng="legacy") == 3
    assert exact_mean(roll, rng="python") == F(7, 2)


def seeds_numpy(rng):
    return rng.randint(1, 6) + 0 * numpy_roll(RandomState(rng.getrandbits(32)))


@pytest.mark.parametrize(
    "simulator",
    [
        lambda rng: rng.randint(1, 6),
        lambda rng: PythonPlayer().roll(rng),
        lambda random_state: random_state.choice(range(1, 7)),
        seeds_numpy,
        lambda rng: seeds_numpy(rng),
    ],
)
def test_a_plain_simulator_gets_pythons(simulator):
    assert verify(simulator, DIE, tol=0.1)


def test_no_trial_is_played_to_read_a_simulator_with_nothing_of_numpys():
    calls = []

    def counted(rng):
        calls.append(1)
        return python_roll(rng)

    result = verify(counted, DIE, max_trials=50, tol=0.05)
    assert len(calls) == result.trials == 50


def test_an_original_does_not_get_the_generator_of_its_port():
    def port(rng, sides=6):
        return rng.randint(1, sides)

    def original(rng):
        return rng.randint(1, 6)

    with pytest.raises(InputError, match="in the claim that names it"):
        verify(port, same_as(original), rng="legacy")
    for rival in (same_as(original, rng="python"), same_as(lambda rng=random: rng.randint(1, 6))):
        assert verify(port, rival, rng="legacy").verdict == "disagrees"
    for rival in (partial(port, sides=6), lambda rs: rs.randint(1, 6)):
        assert verify(port, same_as(rival), rng="legacy", tol=0.1)


def test_prng_is_a_name_for_numpys():
    with pytest.raises(InputError, match="named prng"):
        verify(lambda prng: prng.randint(1, 7), DIE)


def test_a_type_comment_is_a_sign_of_numpys():
    def coin(rng):
        # type: (RandomState) -> bool
        return rng.randint(0, 2) == 1

    with pytest.raises(InputError, match="speaks of a RandomState"):
        verify(coin, "1/3")
