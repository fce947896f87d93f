"""Simulators with code that never runs, a generator of their own, or state that is reset."""

import io
import os
import random
import secrets
import time
from collections import defaultdict
from fractions import Fraction as F

import numpy as np
from scipy import stats

# ---- code that never runs, or cannot touch the outcome


class Board:
    def __init__(self, show=False):
        self.show = show

    def step(self, rng):
        if self.show:
            self.render()
        return rng.randint(1, 6)

    def render(self):
        return io.StringIO().getvalue()


def render_switched_off(rng):
    return Board().step(rng)


class Table:
    def __init__(self, theme=None):
        self.icon = theme and os.path.join(theme, "die.png")

    def close(self):
        pass


def own_method_named_close(rng):
    table = Table()
    roll = rng.randint(1, 6)
    table.close()
    return roll


def sleep_switched_off(rng, animate=False):
    if animate:
        time.sleep(0.5)
    return rng.randint(1, 6)


def input_switched_off(rng, human=False):
    call = input("H or T? ") if human else "H"
    return rng.choice("HT") == call


def checks_type(rng):
    def clamp(x):
        if type(x) is str:
            raise TypeError(x)
        return x

    return clamp(rng.random()) < 0.25


# ---- a generator of its own


class OwnDeck:
    def __init__(self, seed=None):
        self.rng = random.Random(seed)
        self.cards = [1, 1, 2, 2]
        self.rng.shuffle(self.cards)


def own_random():
    cards = OwnDeck().cards
    return cards[0] == cards[1]


def own_default_rng():
    return int(np.random.default_rng().integers(1, 7))


RNG = np.random.default_rng(42)


def module_level_rng():
    return int(RNG.integers(1, 7))


def secret_pin():
    return secrets.choice("0123456789") == secrets.choice("0123456789")


def scipy_rvs(rng: np.random.Generator):
    return stats.bernoulli.rvs(0.3, random_state=rng)


# ---- state that is reset at the start of each trial


class Corridor:
    def reset(self):
        self.at = 1

    def step(self, rng):
        self.at += rng.choice((-1, 1))
        return self.at in (0, 4)


CORRIDOR = Corridor()


def shared_env_reset(rng):
    CORRIDOR.reset()
    while not CORRIDOR.step(rng):
        pass
    return CORRIDOR.at == 4


PACK = [1, 1, 2, 2]


def global_deck_reshuffled(rng):
    rng.shuffle(PACK)
    return PACK[0] == PACK[1]


TRIES = 0


def global_counter_reset(rng):
    global TRIES
    TRIES = 0
    for _ in range(3):
        TRIES += rng.randint(0, 1)
    return TRIES


BONUS = {}


def memo_dict(rng):
    roll = rng.randint(1, 3)
    if roll not in BONUS:
        BONUS[roll] = roll * roll
    return BONUS[roll]


Q = defaultdict(lambda: [0.0, 1.0])


def defaultdict_policy(rng):
    values = Q[rng.randint(0, 2)]
    return rng.randrange(2) if rng.random() < 0.1 else values.index(max(values))


MEANS = {
    render_switched_off: F(7, 2),
    own_method_named_close: F(7, 2),
    sleep_switched_off: F(7, 2),
    input_switched_off: F(1, 2),
    checks_type: F(1, 4),
    own_random: F(1, 3),
    own_default_rng: F(7, 2),
    module_level_rng: F(7, 2),
    secret_pin: F(1, 10),
    scipy_rvs: F(3, 10),
    shared_env_reset: F(1, 4),
    global_deck_reshuffled: F(1, 3),
    global_counter_reset: F(3, 2),
    memo_dict: F(14, 3),
    defaultdict_policy: F(19, 20),
}
