"""Each draw, by each route to a generator, and the reading of floats and symbols."""

import math
import random
from fractions import Fraction as F
from functools import partial
from itertools import permutations, product
from random import randint, shuffle
from random import random as unit

import numpy as np
import pytest
import sympy

from exactprob import exact_law, exact_mean
from exactprob.errors import ExactProbWarning, OutOfReachError

p, q = sympy.symbols("p q")
roll = partial(random.randint, 1, 3)


def even(outcomes):
    listed = list(outcomes)
    return {x: F(listed.count(x), len(listed)) for x in listed}


def shuffled(shuffle, items):
    shuffle(items)
    return items


@pytest.mark.slow_after(6)
@pytest.mark.parametrize(
    ("simulator", "law"),
    [
        (lambda rng: rng.randrange(10, 0, -3), even([10, 7, 4, 1])),
        (lambda rng: rng.getrandbits(2), even(range(4))),
        (lambda rng: rng.choice("aab"), even("aab")),
        (lambda rng: rng.choices("ab", k=2), even(product("ab", repeat=2))),
        (lambda rng: rng.choices("abc", [0.1, 0, 0.3])[0], even("accc")),
        (lambda rng: rng.choices("ab", cum_weights=[1, 3])[0], even("abb")),
        (lambda rng: sorted(rng.choices([2, 1], [1, 2], k=2)), even(
            tuple(sorted(pair)) for pair in product([1, 1, 2], repeat=2))),
        (lambda rng: rng.sample([1, 1, 2], 2), even(permutations([1, 1, 2], 2))),
        (lambda rng: rng.sample("ab", 2, counts=[2, 1]), even(permutations("aab", 2))),
        (lambda rng: sum(rng.sample([1, 1, 2, 5], 3)), even([4, 7, 8, 8])),
        (lambda rng: shuffled(rng.shuffle, [1, 2, 3]), even(permutations([1, 2, 3]))),
        (lambda rng: int(rng.uniform(-2, 2)), even([-1, 0, 0, 1])),
        (lambda rng: round(2 * rng.random()), even([0, 1, 1, 2])),
        (lambda: random.choice([1, 2]) + randint(0, 1), even([1, 2, 2, 3])),
        (lambda: shuffled(shuffle, [1, 2]), even([(1, 2), (2, 1)])),
        (lambda: unit() < 0.25, even([True, False, False, False])),
        (lambda: roll(), even([1, 2, 3])),
        (roll, even([1, 2, 3])),
        (lambda: np.random.randint(1, 3) + (np.random.rand() < 0.5), even([1, 2, 2, 3])),
    ],
)  # fmt: skip
def test_python_draws(simulator, law):
    assert exact_law(simulator) == law


@pytest.mark.parametrize(
    ("simulator", "law"),
    [
        (lambda rng: rng.integers(1, 3, endpoint=True), even([1, 2, 3])),
        (lambda rng: rng.integers(2, size=2), even(product([0, 1], repeat=2))),
        (lambda rng: rng.choice(["a", "b"], p=[0.25, 0.75]), even("abbb")),
        (lambda rng: rng.choice(3, 2, replace=False), even(permutations(range(3), 2))),
        (lambda rng: rng.choice(3, 2, False, [0.5, 0.25, 0.25])[1], even([0, 1, 2])),
        (lambda rng: rng.permutation(3), even(permutations(range(3)))),
        (lambda rng: shuffled(rng.shuffle, np.arange(3)), even(permutations(range(3)))),
        (lambda rng: (rng.random(2) < 0.5).sum(), even([0, 1, 1, 2])),
        (lambda rng: rng.uniform(0, 2, 2).sum() < 2, even([True, False])),
        (lambda rng: rng.binomial(2, 0.5), even([0, 1, 1, 2])),
    ],
)
def test_numpy_draws(simulator, law):
    assert exact_law(simulator, rng="numpy") == law


def test_an_annotation_chooses_numpy_and_its_integers_count():
    def total_until_six(rng: np.random.Generator):
        total = 0
        while (face := rng.integers(1, 7)) != 6:
            total += face
        return total

    assert exact_mean(total_until_six) == 15


def test_the_global_generators_are_left_as_they_were():
    before = random.getstate(), random.randint, randint, roll.func, np.random.rand
    exact_law(lambda: roll() + randint(1, 2) + (np.random.rand() < 0.5))
    assert (random.getstate(), random.randint, randint, roll.func, np.random.rand) == before


@pytest.mark.parametrize(
    ("simulator", "mean"),
    [
        (lambda rng: sorted(rng.random() for _ in range(4))[1], F(2, 5)),
        (lambda rng: abs(rng.random() - rng.random()), F(1, 3)),
        (lambda rng: rng.random() + rng.random() + rng.random() < 1.2, F(71, 250)),
        (lambda rng: min(3 * rng.random(), 1), F(5, 6)),
        (lambda rng: (5 * rng.random()) % 2, F(9, 10)),
        (lambda rng: sum(rng.uniform(1, 2) for _ in range(50)), 75),
        (lambda rng: F(1, 3) > rng.random(), F(1, 3)),
        (lambda rng: np.float64(0.3) > rng.random(), F(3, 10)),
        (lambda rng: isinstance(rng.random(), float), 1),
        (lambda rng: rng.random() < math.inf, 1),
        (lambda rng: (u := rng.random()) <= u and not u < u, 1),
    ],
)
def test_uniforms(simulator, mean):
    assert exact_mean(simulator) == mean


def test_a_uniform_may_live_through_a_loop_without_a_bound():
    def above(rng, floor):
        while (u := rng.random()) < floor:
            pass
        return u

    assert exact_mean(lambda rng: above(rng, 0.5) > above(rng, 0.6)) == F(2, 5)


def test_floats_mean_what_was_written():
    def miss(level):
        return 1 - 0.9**level

    assert exact_mean(lambda rng: rng.random() < 18 / 37) == F(18, 37)
    assert exact_mean(lambda rng: rng.random() < miss(30)) == 1 - F(9, 10) ** 30
    assert exact_mean(lambda rng: rng.random() < sum([0.1] * 3)) == F(3, 10)
    law = exact_law(partial(lambda rng, p: rng.random() < 1 - p, p=0.7))
    assert law[True] == F(3, 10)
    assert "0.7 as 7/10" in law.assumptions[0]


def test_floats_that_set_no_chance_keep_pythons_arithmetic():
    assert exact_mean(lambda rng: rng.choice([0.1, 0.25]) + 0.2 == 0.3) == 0


def test_a_float_outcome_counts_as_what_it_means():
    def third(rng):
        return rng.randint(0, 1) / 3

    assert exact_mean(third) == exact_law(third).mean() == F(1, 6)


def test_a_float_with_no_simple_reading_is_its_own_value_and_says_so():
    chance = math.sqrt(0.5)
    with pytest.warns(ExactProbWarning, match=repr(chance)):
        assert exact_mean(lambda rng: rng.random() < chance) == F(chance)


def test_tennis_is_a_formula_though_its_score_has_no_bound():
    def tennis_game(rng, p):
        won = lost = 0
        while max(won, lost) < 4 or abs(won - lost) < 2:
            if rng.random() < p:
                won += 1
            else:
                lost += 1
        return won > lost

    r = 1 - p
    known = p**4 * (1 + 4 * r + 10 * r**2) + 20 * p**5 * r**3 / (1 - 2 * p * r)
    assert sympy.cancel(exact_mean(partial(tennis_game, p=p)) - known) == 0


def test_symbols():
    assert exact_mean(lambda rng: p > rng.random() and rng.random() < q) == p * q
    assert exact_law(lambda rng: rng.choices("ab", [p, q])[0])["a"] == p / (p + q)
    with pytest.warns(ExactProbWarning, match="holds only where"):
        assert exact_mean(lambda rng: rng.random() < 2 * p) == 2 * p
    with pytest.raises(OutOfReachError, match="sign of"):
        exact_mean(lambda rng: p < rng.random() < q)
    with pytest.raises(OutOfReachError, match="value of a symbol"):
        exact_mean(lambda rng: rng.random() < (p if p < 0.5 else 0))
