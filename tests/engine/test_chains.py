from dataclasses import dataclass
from fractions import Fraction as F

import pytest
import sympy

from exactprob import exact_chain
from exactprob.errors import InputError, OutOfReachError


@dataclass(frozen=True)
class Queue:
    waiting: int


def test_a_step_may_loop_and_states_keep_their_labels():
    def step(rng, state):
        while (move := rng.randint(-1, 1)) == 0:
            pass
        return Queue(min(2, max(0, state.waiting + move)))

    chain = exact_chain(step, Queue(0))
    assert chain.stationary() == {Queue(n): F(1, 3) for n in range(3)}
    assert chain.hitting_time(Queue(2)) == 6


def test_a_chance_may_be_a_symbol():
    p = sympy.Symbol("p")
    chain = exact_chain(lambda rng, up: not up and rng.random() < p, False)
    assert chain.stationary()[True] == p / (p + 1)


def test_equal_states_that_a_step_can_tell_apart_are_refused():
    with pytest.raises(OutOfReachError, match="tells them apart"):
        exact_chain(lambda rng, x: 2 if repr(x) == "True" else rng.choice([1, True]), 0)


def test_states_must_be_hashable_and_finitely_many():
    with pytest.raises(InputError, match="cannot label"):
        exact_chain(lambda rng, x: [rng.randrange(2)], 0)
    with pytest.raises(OutOfReachError, match="max_states"):
        exact_chain(lambda rng, x: x + rng.randrange(2), 0, max_states=100)


def test_equal_states_that_behave_alike_are_one():
    album = exact_chain(lambda rng, seen: seen | {rng.choice([0, 8, 16])}, frozenset())
    assert album.hitting_time(lambda seen: len(seen) == 3) == F(11, 2)


def test_a_numpy_integer_is_not_taken_for_the_start():
    with pytest.raises(OutOfReachError, match="tells them apart"):
        exact_chain(lambda rng, x: rng.integers(1) + ((x >= 0) + (x >= 0) == 1), 0, rng="numpy")
