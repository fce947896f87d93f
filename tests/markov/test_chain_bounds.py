"""With `tol`, a chain's methods give bounds that hold the fractions which they give without it."""

import random
from fractions import Fraction
from functools import partial

import pytest
import sympy

from exactprob import Chain
from exactprob.errors import InputError, OutOfReachError

SIZE = 70


def tangle(seed, ends=()):
    rng, rows = random.Random(seed), {end: {end: 1} for end in ends}
    for state in range(SIZE):
        targets = [(state + 1) % SIZE, *rng.sample([*range(SIZE), *ends * 9], 3)]
        weights = {target: rng.randint(1, 9) for target in targets}
        rows[state] = {x: Fraction(w, sum(weights.values())) for x, w in weights.items()}
    return Chain(rows, 0)


def assert_holds(bounds, exact):
    assert 0 < bounds.unexplored <= 1e-9
    assert sum(bounds.values()) + bounds.unexplored == 1
    assert all(bounds.get(state, 0) <= chance for state, chance in exact.items())
    assert bounds.keys() <= exact.keys()
    assert repr(bounds).startswith("Lower bounds on a law")


@pytest.mark.parametrize("seed", range(3))
def test_bounds_hold_the_fractions(seed):
    chain, ending = tangle(seed), tangle(seed, ("won", "lost"))
    assert_holds(chain.stationary(tol=1e-9), chain.stationary())
    assert_holds(chain.after(25, tol=1e-9), chain.after(25))
    assert_holds(ending.absorption(tol=1e-9), ending.absorption())
    low, high = chain.hitting_time(SIZE - 1, tol=1e-9)
    assert low < chain.hitting_time(SIZE - 1) < high < low * (1 + Fraction(1, 10**9))


@pytest.mark.parametrize("up", [Fraction(1, 100), Fraction(99, 100)])
def test_a_queue_is_bounded_from_its_rare_end_too(up):
    chain = Chain({i: {min(i + 1, 199): up, max(i - 1, 0): 1 - up} for i in range(200)}, 0)
    assert_holds(chain.stationary(tol=1e-9), chain.stationary())


def test_fractions_are_given_where_they_are_quick_or_floats_are_too_coarse():
    weather = Chain({0: {0: "9/10", 1: "1/10"}, 1: {0: 1}}, 0)
    assert weather.stationary(tol=1e-9) == {0: Fraction(10, 11), 1: Fraction(1, 11)}
    assert weather.hitting_time(1, tol=1e-9) == (10, 10)
    assert not tangle(0).stationary(tol=1e-40).unexplored
    with pytest.raises(InputError, match="between 0 and 1"):
        weather.stationary(tol=0)


def long_fractions(size=30):
    """Few states, whose chances have a thousand digits."""
    rng = random.Random(0)
    weights = [[rng.getrandbits(3000) for _ in range(size + 1)] for _ in range(size)]
    rows = {
        i: {j: Fraction(x, sum(row)) for j, x in enumerate(row)} for i, row in enumerate(weights)
    }
    return rows | {size: {0: 1}}


@pytest.mark.parametrize("method", ["stationary", "after", "absorption", "hitting_time"])
def test_a_refusal_points_to_tol_which_then_gives_bounds(method):
    rows = long_fractions()
    chain = Chain(rows | {30: {30: 1}} if method == "absorption" else rows, 0)
    ask = partial(getattr(chain, method), *{"after": [50], "hitting_time": [30]}.get(method, []))
    with pytest.raises(OutOfReachError, match="in place of fractions, give tol=1e-9"):
        ask(max_seconds=1e-9)
    found = ask(tol=1e-9)
    assert 0 < (found[1] / found[0] - 1 if type(found) is tuple else found.unexplored) <= 1e-9


def test_tol_is_not_offered_alone_where_there_are_symbols():
    p = sympy.Symbol("p")
    with pytest.raises(OutOfReachError, match="give the symbols values, and give tol=1e-9"):
        Chain({0: {0: p, 1: 1 - p}, 1: {0: 1}}, 0).after(10, max_seconds=1e-9)
