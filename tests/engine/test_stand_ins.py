"""Our stand-ins for floats, sets and generators must act as the real ones do, or refuse."""

import contextlib
import copy
import decimal
import math
import random
import subprocess
import sys
from collections.abc import Iterable
from fractions import Fraction as F
from functools import cache

import numpy as np
import pytest
import sympy

from exactprob import exact_law, exact_mean
from exactprob.errors import ExactProbWarning, OutOfReachError, SimulatorError

HALVES = np.array([0.5, 0.5])
DECK = [(rank, suit) for rank in range(13) for suit in "shdc"]
N = sympy.Symbol("n", integer=True)


class Lehmer(random.Random):
    x = 1

    def random(self):
        self.x = self.x * 16807 % (2**31 - 1)
        return self.x / (2**31 - 1)


LEHMER = Lehmer()


def adds_numpy_truths(rng):
    x, y = rng.random(2)
    return (x < 0.5) + (y < 0.5)


def adds_python_truths(rng):
    x, y = rng.random(2)
    return int(x < 0.5) + int(y < 0.5)


def three_alike(rng):
    dice, throws = rng.integers(1, 4, size=3), 1
    while len(set(dice)) > 1:
        dice[:2] = rng.integers(1, 4, size=2)
        throws += 1
    return throws


def tips(rng):
    total = 0.0
    while rng.random() < 0.5:
        total += rng.choice([1.5, 2.5])
    return total


def wrapped_bytes(rng):
    total = 100 * int(rng.integers(1, 3))
    for _ in range(2):
        total += rng.integers(100, 102, dtype=np.uint8)
    return total + np.int64(0)


@pytest.mark.slow_after(3)
@pytest.mark.filterwarnings("ignore:overflow")
@pytest.mark.parametrize(
    ("simulator", "mean"),
    [
        (adds_python_truths, 1),
        (adds_numpy_truths, F(3, 4)),
        (lambda rng: ~(rng.random(1)[0] < 0.25), F(3, 4)),
        (lambda rng: (rng.random() < HALVES[0]) + (HALVES[1] > rng.random()), F(3, 4)),
        (lambda rng: (np.max([rng.random(), rng.random()]) < 0.5) is True, 0),
        (lambda rng: rng.random(2).dtype.kind == "f", 1),
        (lambda rng: np.isscalar(rng.random()), 1),
        (lambda rng: type(rng.random(1)[0]) is np.float64, 1),
        (three_alike, 9),
        (tips, 2),
        (wrapped_bytes, 95),
        (lambda rng: rng.random(3).mean() > 0.4, F(179, 250)),
        (lambda rng: np.round(rng.random() * 3), F(3, 2)),
        (lambda rng: np.clip(rng.uniform(-1, 3), 0, 1), F(5, 8)),
        (lambda rng: np.where(rng.random() < 0.25, 4, 0), 1),
        (lambda rng: (rng.uniform(0, HALVES[0]) < 0.25) + (rng.random() < 0.5), 1),
    ],
)
def test_numpy_simulators(simulator, mean):
    assert exact_mean(simulator, rng="numpy") == mean


@pytest.mark.parametrize(
    ("simulator", "reason"),
    [
        (lambda rng: np.logical_and(rng.random(2), 1).sum(), "numpy.logical_and"),
        (lambda rng: np.exp(rng.random()) > 2, "numpy.exp"),
        (lambda rng: np.std(rng.random(2)) > 0.1, "numpy.std"),
        (lambda rng: np.floor([rng.random(), 1])[0], "an array of its own making"),
        (lambda rng: rng.random() < np.float32(0.3), "float32"),
        (lambda rng: np.empty(2)[0] > 0, "never filled"),
    ],
)
def test_other_uses_by_numpy_are_refused(simulator, reason):
    with pytest.raises(OutOfReachError, match=reason):
        exact_mean(simulator, rng="numpy")


def ticks(rng):
    now, count = rng.uniform(0, 10), 0
    end = now + 0.3
    while now < end:
        now += 0.1
        count += 1
    return count


def nearest_is_mutual(rng):
    a, b, c = rng.random(), rng.random(), rng.random()
    return abs(a - b) == min(abs(b - a), abs(b - c))


def within_a_half_circle(rng):
    points = [rng.random() for _ in range(3)]
    return any(all((point - start) % 1 < 0.5 for point in points) for start in points)


def catches(rng):
    try:
        return F(rng.random()) < 0.5
    except Exception:
        return -1


def suppresses(rng):
    with contextlib.suppress(TypeError):
        return np.isnan(rng.random())
    return 7


def two_faces(rng):
    faces = set()
    for _ in range(2):
        faces.add(rng.randint(1, 3))
    return faces


def looks_up_a_set(rng):
    faces = two_faces(rng)
    try:
        return faces in {frozenset([1])}
    except TypeError:
        return 9


def catches_nothing(rng):
    try:
        return rng.random() < 0.25
    except Exception:
        return 9


def clears_the_table(rng):
    left, turns = {1, 2, 3}, 0
    while left:
        if rng.random() < 0.5:
            left.remove(rng.choice(list(left)))
        turns += 1
    return turns


def pair_from_a_copy(rng):
    deck = DECK.copy()
    rng.shuffle(deck)
    return deck[0][0] == deck[1][0]


def suited_from_a_slice(rng):
    deck = DECK[:]
    rng.shuffle(deck)
    return deck.pop()[1] == deck.pop()[1]


def ace_from_a_copy(rng):
    deck = copy.copy(DECK)
    rng.shuffle(deck)
    return deck[0][0] == 0


def make_deck():
    return [(rank, suit) for rank in range(13) for suit in "shdc"]


def pair_from_a_helper(rng):
    deck = make_deck()
    rng.shuffle(deck)
    return deck.pop()[0] == deck.pop()[0]


def make_linked_deck():
    deck = []
    deck += [(rank, deck) for rank in range(3)]
    return deck


def peeks_through_a_card(rng):
    deck = make_linked_deck()
    rng.shuffle(deck)
    return deck.pop()[1][0][0]


def fares(rng):
    rides = 0
    while rng.randrange(3):
        rides += 1
    return 5 * rides - 3


@pytest.mark.slow_after(4)
@pytest.mark.parametrize(
    ("simulator", "mean"),
    [
        (pair_from_a_helper, F(1, 17)),
        (peeks_through_a_card, 1),
        (fares, 7),
        (nearest_is_mutual, F(1, 2)),
        (within_a_half_circle, F(3, 4)),
        (lambda rng: rng.random() * 0 + 0.1 + 0.2 == 0.3, 0),
        (lambda rng: abs((u := rng.random()) + 0.1 - u - 0.1) < 1e-9, 1),
        (lambda rng: float(max(rng.random(), rng.random())), F(2, 3)),
        (lambda rng: math.fabs(rng.random() - rng.random()) < 0.5, F(3, 4)),
        (lambda rng: rng.uniform(u := rng.random(), u + 1) < 1, F(1, 2)),
        (lambda rng: n * 0.1 if (n := rng.randint(1, 100)) < 10 else 0, F(9, 200)),
        ((lambda p: lambda rng: rng.random() < 1 - p)(0.7), F(3, 10)),
        (looks_up_a_set, F(1, 9)),
        (lambda rng: two_faces(rng) == {1: 0, 2: 0}.keys(), F(2, 9)),
        (catches_nothing, F(1, 4)),
        (suppresses, 0),
        (lambda rng: (rng.randrange(10**8) < 5) is True, F(5, 10**8)),
        (lambda rng: type(rng.random()) is float, 1),
        (lambda rng: set(map(type, [rng.randint(1, 99), 1])) == {int}, 1),
        (clears_the_table, 6),
        (pair_from_a_copy, F(1, 17)),
        (suited_from_a_slice, F(4, 17)),
        (ace_from_a_copy, F(1, 13)),
    ],
)
def test_python_simulators(simulator, mean):
    assert exact_mean(simulator) == mean


@pytest.mark.parametrize(
    ("simulator", "reason"),
    [
        (ticks, "rounding decides"),
        (lambda rng: (u := rng.random()) + 0.1 - u >= 0.1, "rounding decides"),
        (lambda rng: int((u := rng.random() / 3) + 1 - u), "rounding decides"),
        (catches, "real float|as_integer_ratio"),
        (lambda rng: F(rng.random()) < 0.5, "real float|as_integer_ratio"),
        (lambda rng: LEHMER.random() < 0.5, "LEHMER"),
        (lambda rng: setattr(decimal.getcontext(), "prec", 5) or 1, "context of decimal"),
        (lambda rng: rng.random() < 1 / N, "1/n is not a probability"),
        (lambda rng: rng.randint(1, N), "value of a symbol"),
    ],
)
def test_refusals(simulator, reason):
    with pytest.raises(OutOfReachError, match=reason):
        exact_mean(simulator)


def test_an_integer_symbol_is_warned_of():
    with pytest.warns(ExactProbWarning, match="0 < n < 1"):
        assert exact_mean(lambda rng: rng.random() < N / (N + 1)) == N / (N + 1)


def test_state_changed_by_an_abandoned_attempt_is_seen():
    memo = {}

    def skill(rng):
        if not memo:
            memo[0] = rng.randint(1, 6)
        return memo[0]

    with pytest.raises(OutOfReachError, match="state between trials"):
        exact_mean(lambda rng: sum(skill(rng) for _ in range(3)))


def test_a_shared_dict_that_is_only_reordered_is_kept_state():
    recent = dict.fromkeys("abc")

    def is_oldest(rng):
        oldest, page = next(iter(recent)), rng.choice("abc")
        recent[page] = recent.pop(page)
        return oldest == "a"

    with pytest.raises(OutOfReachError, match="state between trials"):
        exact_mean(is_oldest)


@pytest.mark.parametrize("full", [False, True])
def test_a_cache_neither_hides_nor_keeps_a_draw(full):
    def roll():
        return random.randint(1, 6)

    lucky = cache(lambda: roll())
    if full:
        lucky()
    with pytest.raises(OutOfReachError, match="cached"):
        exact_law(lambda: lucky())
    assert lucky.cache_info().currsize == full


def test_a_numpy_simulator_without_the_option_is_told_of_it():
    with pytest.raises(SimulatorError, match='rng="numpy"'):
        exact_mean(lambda rng: rng.integers(3))


FIRST_IMPORTS = """
import numpy as np
from exactprob import exact_mean

def late():
    from dice import die
    return die()

print(exact_mean(late), exact_mean(late), len({late() for _ in range(200)}))
print(exact_mean(lambda: np.random.randint(1, 7)))
"""


def test_modules_that_are_first_imported_during_a_calculation(tmp_path):
    dice = "from random import Random, randint\nSPARE = Random()\ndie = lambda: randint(1, 6)\n"
    (tmp_path / "dice.py").write_text(dice)
    (tmp_path / "game.py").write_text(FIRST_IMPORTS)
    command = [sys.executable, str(tmp_path / "game.py")]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.stdout.split() == ["7/2", "7/2", "6", "7/2"], done.stderr


class Private:
    def __init__(self, value):
        self._value = self._pile = value


class Shoe:
    def __init__(self, rng, cards):
        self.cards = list(cards)
        rng.shuffle(self.cards)


@pytest.mark.parametrize(
    ("cards", "test"),
    [
        ([Private(n) for n in range(20)], lambda card: card._value == card._pile == 0),
        ([(1, 2), *range(19)], lambda card: isinstance(card, Iterable)),
        ([(1, 2), *range(19)], lambda card: hasattr(card, "__len__")),
        ([F(1), *range(19)], lambda card: issubclass(type(card), F)),
        (range(20), lambda card: card == 0 and not callable(card)),
        ("abcdefghijklmnopqrst", lambda card: f"{card}" == "a"),
    ],
)
def test_a_face_down_card_passes_for_the_card(cards, test):
    def rarely(rng):
        return test(Shoe(rng, cards).cards[7]) and rng.random() < 1e-4

    assert exact_mean(rarely) == F(1, 200_000)


@pytest.mark.parametrize("card", [None, math.nan, (1,), abs])
def test_a_card_that_no_stand_in_can_pass_for_is_not_laid_face_down(card):
    with pytest.raises(OutOfReachError, match='"face-down cards" was dropped'):
        exact_mean(lambda rng: card in Shoe(rng, [card, *range(19)]).cards[:1])


def test_nan_keeps_its_identity_in_a_state():
    def finds_it(rng):
        cards = [math.nan, 1]
        rng.randrange(2)
        rng.randrange(2)
        return math.nan in cards and rng.random() < 1e-6

    assert exact_mean(finds_it) == F(1, 10**6)
