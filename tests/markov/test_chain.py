from fractions import Fraction as F

import pytest
import sympy
from hypothesis import given, settings
from hypothesis import strategies as st

from exactprob import Chain
from exactprob.errors import InputError, OutOfReachError

HALF = F(1, 2)
RUIN = {0: {0: 1}, 1: {0: HALF, 2: HALF}, 2: {1: HALF, 3: HALF}, 3: {3: 1}}


@st.composite
def irreducible(draw):
    size = draw(st.integers(2, 9))
    rows = [draw(st.lists(st.integers(0, 3), min_size=size, max_size=size)) for _ in range(size)]
    for state, row in enumerate(rows):
        row[(state + 1) % size] += 1
    return [[F(weight, sum(row)) for weight in row] for row in rows]


@settings(max_examples=30, deadline=None)
@given(irreducible(), st.sampled_from([0, 1, 7, 101]))
def test_against_matrix_algebra(rows, steps):
    chain = Chain({i: dict(enumerate(row)) for i, row in enumerate(rows)}, 0)
    size, law = len(rows), chain.stationary()
    assert sum(law.values()) == 1
    assert all(law[j] == sum(law[i] * rows[i][j] for i in range(size)) for j in range(size))
    mass = [1] + [0] * (size - 1)
    for _ in range(steps):
        mass = [sum(mass[i] * rows[i][j] for i in range(size)) for j in range(size)]
    assert chain.after(steps) == {state: p for state, p in enumerate(mass) if p}
    passing = sympy.eye(size - 1) - sympy.Matrix(rows)[:-1, :-1]
    assert chain.hitting_time(size - 1) == passing.LUsolve(sympy.ones(size - 1, 1))[0]


def test_a_large_symmetric_chain():
    """A walk on the corners of an 11-cube reaches the far one as the Ehrenfest urn does."""
    cube = {x: {x ^ (1 << bit): F(1, 11) for bit in range(11)} for x in range(2048)}
    climbs = [F(1)]
    for k in range(1, 11):
        climbs.append((11 + k * climbs[-1]) / (11 - k))
    assert Chain(cube, 0).hitting_time(2047) == sum(climbs)


def test_a_periodic_chain_says_so():
    law = Chain({"a": {"b": 1}, "b": {"c": 1}, "c": {"b": 1}}, "a").stationary()
    assert law == {"a": 0, "b": HALF, "c": HALF}
    assert "period 2" in law.assumptions[0]


def test_absorption_and_hitting():
    chain = Chain(RUIN, 1)
    assert chain.absorption() == {0: F(2, 3), 3: F(1, 3)}
    assert chain.hitting_time({0, 3}) == chain.hitting_time(lambda x: x % 3 == 0) == 2
    assert chain.hitting_time(1) == 0
    with pytest.raises(OutOfReachError, match="not unique"):
        chain.stationary()
    with pytest.raises(OutOfReachError, match="infinite"):
        chain.hitting_time(3)
    with pytest.raises(OutOfReachError, match="never absorbed"):
        Chain({0: {1: 1}, 1: {0: 1}}, 0).absorption()


def test_bad_input():
    with pytest.raises(InputError, match="add up to 1/2"):
        Chain({0: {0: HALF}}, 0)
    with pytest.raises(InputError, match="no transitions"):
        Chain({0: {1: 1}}, 0)
    with pytest.raises(InputError, match="never reaches 9"):
        Chain(RUIN, 1).hitting_time(9)
    with pytest.raises(InputError, match="steps"):
        Chain(RUIN, 1).after(-1)
