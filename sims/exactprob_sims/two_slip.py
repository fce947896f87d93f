"""Two slips: see one of two different numbers, and switch when it is at most a threshold."""

from random import Random


def wins_fixed(rng: Random, N: int, z: float) -> bool:
    x = rng.randrange(N)
    y = rng.randrange(N)
    while y == x:
        y = rng.randrange(N)
    return y > x if x <= z else x > y


def wins_random(rng: Random, N: int) -> bool:
    return wins_fixed(rng, N, rng.randrange(N))


def wins_normal(rng: Random, N: int, mu: float, sigma: float) -> bool:
    return wins_fixed(rng, N, rng.gauss(mu, sigma))
