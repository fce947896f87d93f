"""Compiled simulators that draw from the global `random`, by any way of reaching it."""

import math
import random
import random as rnd
from functools import partial
from random import choice, randint
from types import ModuleType

import pytest

from exactprob import simulate, verify
from exactprob.errors import CompileError

d4 = partial(random.randint, 1, 4)
draw = random.random


def roll(sides=6, *, rng=random):
    return rng.randint(1, sides)


def streak(left):
    if left == 0 or draw() < 0.5:
        return 0
    return 1 + streak(left - 1)


def twice(strategy):
    return strategy() + strategy()


rules = ModuleType("rules")
rules.roll, rules.randrange = roll, random.randrange


def by_every_way(source, sides):
    die = rnd.randint
    return (
        random.randint(1, sides),
        randint(1, 6),
        choice((3, 5, 8)),
        die(1, 9),
        d4(),
        roll(),
        roll(20, rng=random),
        rules.roll(sides=8),
        rules.randrange(5),
        source.getrandbits(4),
        streak(3),
        twice(d4),
        twice(lambda: randint(1, 3)),
        sum(randint(0, 1) for _ in range(3)),
    )


def by_a_parameter(rng):
    dice = (
        *(rng.randint(1, 12), rng.randint(1, 6), rng.choice((3, 5, 8)), rng.randint(1, 9)),
        *(rng.randint(1, 4), rng.randint(1, 6), rng.randint(1, 20), rng.randint(1, 8)),
        *(rng.randrange(5), rng.getrandbits(4)),
    )
    heads = 0
    while heads < 3 and rng.random() >= 0.5:
        heads += 1
    fours, threes = rng.randint(1, 4) + rng.randint(1, 4), rng.randint(1, 3) + rng.randint(1, 3)
    return (*dice, heads, fours, threes, rng.randint(0, 1) + rng.randint(0, 1) + rng.randint(0, 1))


@pytest.mark.slow
@pytest.mark.parametrize("workers", [1, 2])
def test_it_plays_the_trials_of_the_same_game_on_a_parameter(workers):
    before, options = random.getstate(), {"seed": 1, "jit": True, "workers": workers}
    on_the_global = simulate(partial(by_every_way, random, sides=12), 5000, **options)
    assert on_the_global == simulate(by_a_parameter, 5000, **options)
    assert random.getstate() == before


def test_it_needs_no_source():
    exec("from random import random\ndef game(): return random() < 0.25", space := {})
    assert verify(space["game"], "1/4", jit=True)
    assert not verify(space["game"], "1/3", jit=True)


def rarely_miscompiled():
    return math.erfc(0.5) if random.randrange(10**5) == 0 else 0.0


def in_a_lambda_that_is_passed_on():
    return twice(lambda: 2**61 * (4 if randint(1, 10**5) == 1 else 1) // 2**61)


@pytest.mark.usefixtures("miscompiled_erfc")
@pytest.mark.parametrize("game", [rarely_miscompiled, in_a_lambda_that_is_passed_on])
def test_a_rare_branch_is_played_in_python_too(game):
    with pytest.raises(CompileError, match="differs from its Python code"):
        simulate(game, 10**7, jit=True, workers=2)


def test_a_lossy_store_is_refused():
    def game():
        score = [0, 0]
        score[0] += random.random()
        return score[0]

    with pytest.raises(CompileError, match="cut to a whole number"):
        simulate(game, 1, jit=True)


def test_a_mock_is_not_passed_over(monkeypatch):
    monkeypatch.setattr(random, "uniform", lambda a, b: a)
    with pytest.raises(CompileError, match=r"random\.uniform cannot .* replaced"):
        simulate(lambda: random.uniform(0, 1), 1, jit=True)
