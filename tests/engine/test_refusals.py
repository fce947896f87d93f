"""Where no exact answer can be known, there is an error with the line, and never a number."""

import copy
import itertools
import math
import os
import random
import secrets
import time
from functools import cache, partial

import numpy as np
import pytest
import sympy

from exactprob import exact_law, exact_mean
from exactprob.errors import InputError, OutOfReachError, SimulatorError

OWN, OWN_NUMPY = random.Random(1), np.random.default_rng(1)
TICKETS, DECK, CALLS = itertools.count(), [1, 2, 3], 0
HIDDEN = frozenset([random.random])


class Table:
    games = 0

    def __init__(self):
        self.lead = False

    def alternates(self, rng):
        self.lead = not self.lead
        return self.lead and rng.randrange(2)


def counts_calls(rng):
    global CALLS
    CALLS += 1
    return rng.randrange(2)


def counts_on_a_class(rng):
    Table.games += 1
    return rng.randrange(2)


def remembers(rng, seen=[]):  # noqa: B006
    seen.append(rng.randrange(2))
    return seen[0]


def borrows_a_global(rng):
    DECK.append(rng.randrange(2))
    rng.randrange(2)
    return DECK.pop()


def make_streak():
    streak = 0

    def play(rng):
        nonlocal streak
        streak = streak + 1 if rng.randrange(2) else 0
        return streak

    return play


@cache
def lucky_number(rng):
    return rng.randrange(6)


@cache
def fresh_deck():
    return [1, 2, 3]


def swallows(rng):
    try:
        return rng.gauss(0, 1) > 0
    except BaseException:
        return True


def imports_the_clock(rng):
    from time import time_ns

    return time_ns() % 2


def trapped(rng):
    square = rng.randrange(4)
    while square != 0:
        square = rng.choice([1, 2]) if square < 3 else 0
    return square


def petersburg(rng):
    prize = 2
    while rng.randrange(2):
        prize *= 2
    return prize


def first_return(rng):
    height, steps = 1, 0
    while height:
        height += rng.choice([-1, 1])
        steps += 1
    return steps


@pytest.mark.parametrize(
    ("simulator", "reason"),
    [
        (lambda rng: rng.gauss(0, 1) > 0, "gauss"),
        (lambda: random.expovariate(1) > 1, "expovariate"),
        (lambda: np.random.normal() > 0, "normal"),
        (swallows, "gauss"),
        (lambda rng: rng.random() * rng.random() < 0.5, "product"),
        (lambda rng: rng.random() ** 2 < 0.5, "power"),
        (lambda rng: math.log(rng.random()) < -1, "needs its value"),
        (lambda rng: type(rng.random()) is float, "type"),
        (lambda rng: rng.seed(1), "seeds"),
        (lambda rng: copy.deepcopy(rng).random() < 0.5, "copies"),
        (lambda rng: random.Random().randrange(2), "of its own"),
        (lambda rng: random.SystemRandom().randrange(2), "of its own"),
        (lambda rng: np.random.default_rng().integers(2), "of its own"),
        (lambda rng: OWN.randrange(2), "OWN, which is randomness from elsewhere"),
        (lambda rng: OWN_NUMPY.integers(2), "OWN_NUMPY, which is randomness from elsewhere"),
        (lambda rng: min(HIDDEN)() < 0.5, "HIDDEN"),
        (lambda rng: os.urandom(1)[0] < 9, "os.urandom"),
        (lambda rng: secrets.randbelow(2), "secrets.randbelow"),
        (lambda rng: time.time() % 2 < 1, "time.time"),
        (imports_the_clock, "time_ns"),
        (lambda rng: id([]) % 3, "uses id"),
        (lambda rng: next(TICKETS) % 2, "TICKETS"),
        (lambda rng: sympy.randprime(2, 9), "SymPy's generator"),
        (lambda rng: setattr(rng, "spare", 1) or 0, "attribute of its generator"),
        (counts_calls, "CALLS.*state between trials"),
        (counts_on_a_class, "Table.*state between trials"),
        (remembers, "default argument.*state between trials"),
        (borrows_a_global, "DECK.*state between trials"),
        (make_streak(), "streak.*state between trials"),
        (Table().alternates, "state between trials"),
        (partial(lambda rng, deck: rng.shuffle(deck) or deck[0], deck=[1, 2]), "argument deck"),
        (lambda rng: lucky_number(rng), "cached"),
        (lambda rng: fresh_deck().pop(), "cached result"),
        (trapped, "never end: with probability 1/2"),
        (petersburg, "prize.*mean may be infinite"),
        (first_return, "height.*mean may be infinite"),
        (lambda rng: rng.choices(range(2**50))[0] % 3, "not a fair model"),
        (lambda rng: int(rng.random() * 2**60) % 2, "not a fair model"),
        (lambda rng: 1e17 + rng.random() - 1e17 > 0.5, "not a fair model"),
        (lambda rng: rng.random() < 1e-20, "not a fair model"),
        (lambda rng: rng.choices([0, 1], [-1, 2])[0], "negative"),
        (lambda rng: rng.getrandbits(64) % 7, "max_paths"),
    ],
)
def test_refusal_gives_reason_and_line(simulator, reason):
    with pytest.raises(OutOfReachError, match=reason) as refusal:
        exact_mean(simulator, max_states=2000)
    assert "test_refusals.py, line " in str(refusal.value)


def test_no_numpy_method_bypasses_the_stand_in():
    modelled = {"random", "uniform", "integers", "choice", "shuffle", "permutation", "binomial"}
    for name in {name for name in dir(np.random.Generator) if name[0] != "_"} - modelled:
        with pytest.raises(OutOfReachError):
            exact_law(partial(lambda rng, name: getattr(rng, name)(), name=name), rng="numpy")


def test_code_without_source_is_audited_too():
    with pytest.raises(OutOfReachError, match="clock"):
        exact_mean(eval("lambda rng: clock() % 2", {"clock": time.time_ns}))


def test_limits_refuse_and_can_be_raised():
    def product(rng):
        return rng.randrange(30) * rng.randrange(30)

    with pytest.raises(OutOfReachError, match="max_paths"):
        exact_law(product, max_paths=100)
    assert exact_law(product, max_paths=900)[29 * 29].denominator == 900
    with pytest.raises(InputError, match="max_states"):
        exact_law(product, max_states=0)


def test_a_loop_that_never_calls_the_engine_is_stopped_even_if_it_catches_everything():
    def spin(rng):
        try:
            while True:
                pass
        except BaseException:
            return 1

    with pytest.raises(OutOfReachError, match="max_seconds"):
        exact_mean(spin, max_seconds=0.1)


def test_outcomes_that_cannot_be_used():
    with pytest.raises(OutOfReachError, match="continuous"):
        exact_law(lambda rng: rng.random())
    with pytest.raises(InputError, match="a mean needs"):
        exact_mean(lambda rng: rng.choice("ab"))
    with pytest.raises(SimulatorError, match="cannot be counted"):
        exact_law(lambda rng: Table())
    with pytest.raises(InputError, match="partial"):
        exact_law(lambda rng, sides: rng.randrange(sides))
