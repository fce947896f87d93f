"""Simulators that an imitation of Python or NumPy easily gets wrong, with their true means."""

import enum
import functools
import math
from decimal import Decimal
from fractions import Fraction as F

import numpy as np
from numpy.random import Generator


def iterator(rng):
    """A rebuilt list iterator could lose its position."""
    players = [1, 2, 3, 4, 5]
    for p in reversed(players):
        if rng.randint(0, 1) and len(players) > 2:
            players.remove(p)
            players.pop(0)
    return len(players)


def object_array(rng: Generator):
    """NumPy would treat stand-ins as objects, not as floats."""
    return ~(np.ceil(rng.random() * 6) == 6)


def object_nan(rng: Generator):
    bids = rng.random(3)
    bids[bids < 0.5] = np.nan
    return np.sort(bids)[0] < 0.75


def mask_as_weights(rng):
    """The real `choices` adds booleans with `or`."""
    health = np.array([3, 0, 2, 5])
    return rng.choices(range(4), weights=health > 0)[0]


def legacy_generator(rng: np.random.RandomState):
    """Python's `randint` includes the top value, and this one does not."""
    return rng.randint(1, 7)


_prize = None


def lazy_global(rng):
    """One calculation must not leave its own choice behind for the next."""
    global _prize
    if _prize is None:
        _prize = rng.randint(1, 3)
    return _prize


def identity(rng):
    """A novice's `is`, which works in CPython and tells a stand-in from the number."""
    top = 100
    return rng.randint(1, 100) is top


class Hand:
    def __init__(self):
        self.cards = []

    @functools.cache  # noqa: B019
    def total(self):
        return sum(self.cards)


def stale_cache(rng):
    """A rebuilt object would miss the cache, and so hide the user's bug."""
    hand = Hand()
    for _ in range(3):
        hand.cards.append(rng.randint(1, 6))
        if hand.total() >= 6:
            break
    return len(hand.cards)


class Player:
    def __init__(self):
        self.chips = 0


def address(rng):
    """Right for any addresses, but replays see different ones."""
    players = [Player() for _ in range(5)]
    waiting = set(players)
    return rng.choice(players) is waiting.pop()


def rounding(rng):
    start = rng.uniform(36000, 61200)
    t, ticks = start, 0
    while t < start + 1 - 1e-12:
        t += 0.1
        ticks += 1
    return ticks


def cancelled(rng):
    t = rng.uniform(36000, 61200)
    return math.isclose((t + 0.1) - t, 0.1, rel_tol=1e-12)


class Team(enum.Enum):
    HOME = 1
    AWAY = 2


def unnamed_state(rng):
    for team in Team:
        team.score = 0
    for _ in range(3):
        rng.choice(list(Team)).score += 1
    return max(team.score for team in Team)


def one_round(rng, players):
    rng.shuffle(players)
    return rng.randint(0, 1)


def equal_snapshot(rng):
    """An equal snapshot does not mean that nothing changed."""
    players = [Player(), Player(), Player()]
    me = players[0]
    pot = sum(one_round(rng, players) for _ in range(2))
    players[0].chips += pot
    return me.chips


def absorbed(rng):
    total = 1e16
    for _ in range(4):
        total += rng.randint(0, 1)
    return total - 1e16


def decay(rng):
    """States could merge on a float that has underflowed."""
    weight = 1.0
    while rng.random() < 0.5:
        weight *= 0.1
    return weight


def later_error_comes_first(rng):
    """A list is made whole before `max` compares its items."""
    try:
        max([rng.choice([1, "a"]) if rng.randrange(10) else 1 // 0 for _ in range(3)])
    except TypeError:
        return False
    except ZeroDivisionError:
        return True
    return False


def stop_in_a_generator(rng):
    """A generator expression turns StopIteration into RuntimeError."""
    try:
        return sum(next(iter([1] * rng.randint(0, 1))) for _ in range(3))
    except StopIteration:
        return 100
    except RuntimeError:
        return 0


def _first_of(items):
    return next(iter(items))


def stop_that_is_not_named(rng):
    try:
        return max(_first_of([0] * rng.randint(0, 1)) for _ in range(2))
    except Exception as error:
        return isinstance(error, RuntimeError)


MEANS = {
    later_error_comes_first: F(271, 1000),
    stop_in_a_generator: F(3, 8),
    stop_that_is_not_named: F(3, 4),
    iterator: F(19, 8),
    object_array: F(5, 6),
    object_nan: F(37, 64),
    mask_as_weights: 0,
    legacy_generator: F(7, 2),
    lazy_global: 2,
    identity: F(1, 100),
    stale_cache: F(8, 3),
    address: F(1, 5),
    rounding: 11,
    cancelled: 0,
    unnamed_state: F(9, 4),
    equal_snapshot: F(1, 3),
    absorbed: 0,
    decay: F(10, 19),
}


# Real Python always raises here.
def pairs_in_legacy_choice():
    return np.random.choice([(0, 1), (1, 0), (1, 1)])[0]


def decimal_weights(rng):
    return rng.choices([0, 1], weights=[Decimal("0.3"), Decimal("0.7")])[0]


# Real Python never raises here.
def floor_astype(rng: Generator):
    return np.floor(rng.random() * 6).astype(int)


def reversed_ends():
    return np.random.uniform(3, 1) < 2


# These could harm the caller.
def million_coins(rng):
    """Its table of totals would abort the process inside FLINT."""
    return sum(rng.random() < 0.5 for _ in range(1_000_000))


@functools.cache
def without(tiles, tile):
    return tiles - {tile}


def poisoned_cache(rng):
    """Ordinary runs would raise if the cache kept a stand-in."""
    tiles = frozenset({7, 8})
    for _ in range(3):
        tiles |= {rng.randint(1, 4)}
    return sum(without(tiles, 1))
