"""A true and a false claim of each kind, about one roll of two dice."""

from typing import NamedTuple

import numpy as np

from exactprob.claims import (
    all_of,
    at_least,
    at_most,
    between,
    cdf,
    claim,
    covariance,
    independent,
    quantile,
    ratio,
    same_as,
    variance,
)


def roll(rng, sides=4):
    """The first die, and the higher of the two."""
    first = rng.randint(1, sides)
    return first, max(first, rng.randint(1, sides))


def rolls(rng, size):
    dice = rng.integers(1, 5, (size, 2))
    return np.column_stack([dice[:, 0], dice.max(axis=1)])


def backwards(rng, sides=4):
    first = sides - rng.randrange(sides)
    return first, max(sides - rng.randrange(sides), first)


def lower(rng, sides=4):
    first = rng.randint(1, sides)
    return first, min(first, rng.randint(1, sides))


def is_tie(pair):
    return pair[0] == pair[1]


def is_low(pair):
    """The higher die is then the second."""
    return pair[0] <= 2 < pair[1]


def halves(pair):
    return pair[0] == 1, pair[1]


def steps(power):
    return lambda x: (np.floor(x).clip(0, 4) / 4) ** power


class Pair(NamedTuple):
    true: object
    false: object
    words: str
    """What the failure must say."""


MEAN = {"bounds": (1, 4), "tol": 0.1}
MATRIX = [["5/4", "5/8"], ["5/8", "55/64"]]
STATEMENTS = {
    "at_most": Pair(
        at_most("5/8", of=is_tie, tol=0.03),
        at_most(0.5, of=is_tie, tol=0.03),
        "a probability of at most 0.5",
    ),
    "at_least": Pair(at_least(3, of=1, **MEAN), at_least(3, of=0, **MEAN), "a mean of at least 3"),
    "between": Pair(
        between(-3, 2.5, of=0, variance=2, tol=0.1),
        between(-3, 2, of=0, variance=2, tol=0.1),
        "a mean between -3 and 2",
    ),
    "same_law": Pair(same_as(backwards, tol=0.06), same_as(lower, tol=0.06), "the law of lower"),
    "same_mean": Pair(
        same_as(backwards, of=1, **MEAN), same_as(lower, of=1, **MEAN), "the mean of lower"
    ),
    "order": Pair(
        at_least(lower, of=1, **MEAN),
        at_most(lower, times=1.5, of=1, variance=1, tol=0.1),
        "a mean of at most 1.5 times that of lower",
    ),
    "chances": Pair(
        at_most(backwards, of=is_tie, tol=0.04),
        at_least(backwards, times=2, of=is_tie, tol=0.04),
        "a probability of at least 2 times that of backwards",
    ),
    "independent": Pair(
        independent(0, 1, of=halves, given=is_low, tol=0.08),
        independent(0, 1, tol=0.08),
        "Independent fields fail",
    ),
    "cdf": Pair(cdf(steps(2), of=1, tol=0.04), cdf(steps(1), of=1, tol=0.04), "the given CDF"),
    "quantile": Pair(
        quantile(0.5, 3, of=1, tol=0.04), quantile(0.5, 2, of=1, tol=0.04), "a median of 2"
    ),
    "variance": Pair(
        variance("5/4", of=0, kurtosis=2, tol=0.2),
        variance("5/4", of=1, **MEAN),
        "a variance of 5/4",
    ),
    "covariance": Pair(
        covariance(MATRIX, kurtosis=3, tol=0.25),
        covariance([[1.25, 0], [0, 0.86]], bounds=(1, 4), tol=0.25),
        "a 2 by 2 covariance",
    ),
    "ratio": Pair(
        ratio("4/5", bounds=(1, 4), tol=0.03), ratio(1, variance=2, tol=0.03), "a ratio of 1"
    ),
    "given": Pair(
        claim(3, of=0, given=is_tie, **MEAN),
        claim(2.5, of=0, given=is_tie, **MEAN),
        "given is_tie",
    ),
    "all_of": Pair(
        all_of(claim("5/8", of=is_tie, tol=0.03), claim([2.5, "25/8"], **MEAN)),
        all_of(claim("5/8", of=is_tie, tol=0.03), at_most([2.5, 2.5], **MEAN)),
        "a mean of at most 2.5",
    ),
}
