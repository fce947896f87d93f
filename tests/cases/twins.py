"""Faults of kinds met in public reports, which a plain tolerance misses or cannot state.

With the claim and options in CASES, each bad twin must disagree and each good twin must agree.
A function of (rng, size) is a batch.
"""

import math

import numpy as np
from scipy import stats

from exactprob.claims import at_most, cdf, claim, covariance, same_as


def clipped_bad(rng, size):
    return rng.normal(size=size).clip(-3, 3)


def clipped_good(rng, size):
    return rng.normal(size=size)


def negative_wait_bad(rng, size):
    return np.where(rng.random(size) < 0.003, -5.0, rng.exponential(size=size))


def negative_wait_good(rng, size):
    return rng.exponential(size=size)


def seventh_face_bad(rng, size):
    return np.where(rng.random(size) < 0.003, 7, rng.integers(1, 7, size))


def seventh_face_good(rng, size):
    return rng.integers(1, 7, size)


_ZIPF = np.arange(1, 50_001) ** -1.5
_KEPT = int((np.cumsum(_ZIPF) / _ZIPF.sum() < 0.95).sum()) + 1
NUCLEUS = _ZIPF[:_KEPT] / _ZIPF[:_KEPT].sum()


def nucleus_bad(rng, size):
    """Top-p sampling drops the token that crosses p. It is due 59 times, and never comes."""
    return rng.choice(_KEPT - 1, size, p=NUCLEUS[:-1] / NUCLEUS[:-1].sum())


def nucleus_good(rng, size):
    return rng.choice(_KEPT, size, p=NUCLEUS)


def rare_drop_bad(rng, size):
    return rng.choice(3, size, p=[0.9, 0.0995, 0.0005])


def rare_drop_good(rng, size):
    return rng.choice(3, size, p=[0.9, 0.099, 0.001])


COVARIANCE = np.array([[0.19, -0.13], [-0.13, 0.19]])


def flipped_factor_bad(rng, size):
    return rng.normal(size=(size, 2)) @ np.linalg.cholesky(COVARIANCE)


def flipped_factor_good(rng, size):
    return rng.normal(size=(size, 2)) @ np.linalg.cholesky(COVARIANCE).T


def _counts(rng, size, ratio):
    return 10**11 + np.rint(rng.normal(0, math.sqrt(ratio * 10**11), size)).astype(np.int64)


def wide_poisson_bad(rng, size):
    """At this mean a rounded normal is within 1e-6."""
    return _counts(rng, size, 1.42)


def wide_poisson_good(rng, size):
    return _counts(rng, size, 1)


def queue_wait_bad(rng, size):
    return (rng.random(size) < 0.65) * rng.exponential(0.5, size)


def queue_wait_good(rng, size):
    """40% do not wait at all."""
    return (rng.random(size) < 0.6) * rng.exponential(0.5, size)


def tuesday_bad(rng):
    children = [(rng.choice("BG"), rng.randrange(7)) for _ in range(2)]
    boys = [day for sex, day in children if sex == "B"]
    return len(boys) == 2 if boys else None


def tuesday_good(rng):
    children = [(rng.choice("BG"), rng.randrange(7)) for _ in range(2)]
    boys = [day for sex, day in children if sex == "B"]
    return len(boys) == 2 if 2 in boys else None


def small_sample_bad(rng, size):
    """Whether a 5% test of five values rejects a true null, with the normal's cut-off."""
    x = rng.normal(size=(size, 5))
    return abs(x.mean(1)) * math.sqrt(5) / x.std(1, ddof=1) > stats.norm.isf(0.025)


def small_sample_good(rng, size):
    x = rng.normal(size=(size, 5))
    return abs(x.mean(1)) * math.sqrt(5) / x.std(1, ddof=1) > stats.t.isf(0.025, 4)


def best_of_two(rng):
    return max(rng.randint(1, 20), rng.randint(1, 20))


def fast_best_bad(rng, size):
    return np.rint(20 * np.sqrt(rng.random(size))).astype(int)


def fast_best_good(rng, size):
    return np.ceil(20 * np.sqrt(1 - rng.random(size))).astype(int)


CASES = {
    "clipped": [(stats.norm(), {})],
    "negative_wait": [(stats.expon(), {})],
    "seventh_face": [(dict.fromkeys(range(1, 7), "1/6"), {"slack": 1e-12})],
    "nucleus": [(dict(enumerate(NUCLEUS)), {})],
    "rare_drop": [({0: 0.9, 1: 0.099, 2: 0.001}, {"rel_tol": 0.4})],
    "flipped_factor": [
        (stats.multivariate_normal([0, 0], COVARIANCE), {}),
        (covariance(COVARIANCE, kurtosis=4), {"tol": 0.01}),
    ],
    "wide_poisson": [(stats.poisson(10**11), {"slack": 1e-5})],
    "queue_wait": [(cdf(lambda x: (x >= 0) * (1 - 0.6 * np.exp(-2 * abs(x)))), {})],
    "tuesday": [(claim("13/27", given=lambda x: x is not None), {"tol": 0.02})],
    "small_sample": [(at_most(0.05), {})],
    "fast_best": [(same_as(best_of_two), {})],
}
