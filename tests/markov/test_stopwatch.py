"""Each question about a chain ends within its CPU time, which the user can raise."""

import random
import time
from fractions import Fraction

import pytest
import sympy

from exactprob import Chain
from exactprob.errors import InputError, OutOfReachError

WEATHER = {0: {0: "9/10", 1: "1/10"}, 1: {0: 1}}


def tangle(size, has_an_end=False):
    """Removing a state joins its neighbours, until all are joined to all."""
    rng, rows = random.Random(0), {"end": {"end": 1}}
    for state in range(size):
        targets = {(state + 1) % size, *rng.sample(range(size), 3)}
        targets |= {"end"} if has_an_end and state == size - 1 else set()
        rows[state] = dict.fromkeys(targets, Fraction(1, len(targets)))
    return Chain(rows, 0)


@pytest.mark.slow_after(1)
@pytest.mark.parametrize(
    "ask",
    [
        lambda **limit: tangle(5000).stationary(**limit),
        lambda **limit: tangle(5000).after(10**6, **limit),
        lambda **limit: tangle(5000).hitting_time(4999, **limit),
        lambda **limit: tangle(5000, has_an_end=True).absorption(**limit),
        lambda **limit: tangle(300).after(10**18, **limit),
        lambda **limit: Chain(WEATHER, 0).after(10**18, **limit),
        lambda **limit: Chain({0: {0: (p := sympy.Symbol("p")), 1: 1 - p}, 1: {0: 1}}, 0).after(
            10**6, **limit
        ),
    ],
)
def test_a_huge_answer_is_refused(ask):
    with pytest.raises(OutOfReachError, match=r"more than 0.2 seconds of CPU time \(max_seconds\)"):
        ask(max_seconds=0.2)


def test_one_long_call_is_not_begun():
    """The dense system has 60 states and entries of 100,000 bits."""
    rng, scale, rows = random.Random(0), 2**100_000, {}
    for state in range(60):
        small = Fraction(rng.randrange(2**64), scale)
        rows[state] = dict.fromkeys(range(60), small) | {(state + 1) % 60: 1 - 59 * small}
    with pytest.raises(OutOfReachError, match="more than 10 seconds"):
        Chain(rows, 0).stationary()


def test_so_is_one_that_fills_the_memory(monkeypatch):
    monkeypatch.setattr("exactprob.markov.stopwatch._MOST_BYTES", 10**7)
    with pytest.raises(OutOfReachError, match="GB of memory"):
        tangle(30_000).stationary()


@pytest.mark.slow
def test_a_long_queue_is_within_the_default():
    size, up, down = 10_000, Fraction(3, 7), Fraction(4, 7)
    rows = {i: {min(i + 1, size - 1): up, max(i - 1, 0): down} for i in range(size)}
    assert Chain(rows, 0).stationary()[0] == (1 - up / down) / (1 - (up / down) ** size)


def test_the_limit_can_be_raised():
    chain = tangle(100)
    with pytest.raises(OutOfReachError):
        chain.stationary(max_seconds=1e-9)
    assert sum(chain.stationary(max_seconds=60).values()) == 1
    with pytest.raises(InputError, match="more than 0"):
        chain.stationary(max_seconds=0)


def test_waiting_does_not_count():
    def slowly(state):
        time.sleep(0.15)
        return state == 1

    assert Chain(WEATHER, 0).hitting_time(slowly, max_seconds=0.1) == 10


def test_many_steps_are_no_trouble_while_the_fractions_stay_short():
    assert Chain({0: {1: 1}, 1: {0: 1}}, 0).after(10**100 + 1) == {1: 1}
