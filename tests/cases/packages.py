"""Simulators on other people's packages, with their means."""

from fractions import Fraction as F

import d20
import gymnasium as gym
import networkx as nx
import numpy as np
import treys
from scipy import stats


def advantage():
    return d20.roll("2d20kh1+5").total >= 15


def ability_score():
    return d20.roll("4d6kh3").total


def connected(rng):
    return nx.is_connected(nx.gnp_random_graph(4, 0.5, seed=rng))


def connected_by_global():
    return nx.is_connected(nx.gnp_random_graph(4, 0.5))


def pocket_pair():
    a, b = treys.Deck().draw(2)
    return treys.Card.get_rank_int(a) == treys.Card.get_rank_int(b)


def seven_heads(rng: np.random.Generator):
    return stats.binom.rvs(10, 0.5, random_state=rng) >= 7


POLICY = [0, 3, 3, 3, 0, 0, 0, 0, 3, 1, 0, 0, 0, 2, 1, 0]
LAKE = gym.make("FrozenLake-v1")


def crosses_the_lake():
    """One environment, reset for each episode, which ends after 100 steps at most."""
    square, _ = LAKE.reset()
    while True:
        square, reward, done, cut, _ = LAKE.step(POLICY[square])
        if done or cut:
            return reward


MEANS = {
    advantage: F(319, 400),
    ability_score: F(15869, 1296),
    connected: F(19, 32),
    connected_by_global: F(19, 32),
    pocket_pair: F(1, 17),
    seven_heads: F(11, 64),
    crosses_the_lake: 0.740164897759,  # To 12 decimals.
}
