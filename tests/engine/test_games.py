"""Ways of writing a game, and the traps that each shortcut must avoid."""

import enum
import importlib.util
import itertools
from collections import Counter, deque
from dataclasses import dataclass, field
from fractions import Fraction as F
from functools import cache, partial
from math import comb
from types import SimpleNamespace
from typing import NamedTuple

import numpy as np
import pytest

from exactprob import exact_law, exact_mean
from exactprob.errors import OutOfReachError


class Side(enum.Enum):
    HEADS = 1
    TAILS = 2


class Spot(NamedTuple):
    x: int


@dataclass
class Album:
    seen: set = field(default_factory=set)

    def is_full(self):
        return len(self.seen) == 3


@cache
def squared(n):
    return n * n


def album(rng):
    mine, packs = Album(), 0
    while not mine.is_full():
        mine.seen.add(rng.randrange(3))
        packs += 1
    return packs


def missing_faces(rng):
    wanted, seen = {0, 1, 2}, frozenset()
    for rolls in itertools.count(1):
        seen = seen | {rng.randrange(3)}
        if not wanted - seen:
            return rolls


def two_heads(rng):
    last, flips = deque(maxlen=2), 0
    while not (len(last) == 2 and last[0] is last[1] is Side.HEADS):
        last.append(rng.choice(list(Side)))
        flips += 1
    return flips


def closure(rng):
    spot = Spot(0)

    def move():
        nonlocal spot
        spot = Spot(spot.x + rng.choice([-1, 1]))

    steps = 0
    while abs(spot.x) < 3:
        move()
        steps += 1
    return steps


def recursive(rng):
    return 1 if rng.randint(1, 6) == 6 else 1 + recursive(rng)


def three_waits(rng):
    return 2 - sum(recursive(rng) for _ in range(3))


def unused_counter(rng):
    turns = 0
    while (face := rng.randint(1, 6)) > 2:
        turns += 1
    return face


def outlasts(rng):
    turns = 0
    while rng.random() < 0.9:
        turns += 1
    return turns > 30


def late_surprise(rng):
    """Looks as though only the parity of the count matters, until turn 2000."""
    turns = 0
    while turns < 2000 and rng.randrange(2):
        turns += 1
    return turns % 2 == 0


def jumps_from_try(rng):
    while True:
        try:
            return 6 // rng.randrange(3)
        except ZeroDivisionError:
            continue


def tally(rng):
    counts = Counter()
    while not counts or max(counts.values()) < 2:
        counts[rng.randrange(2)] += 1
    return counts.total()


def generator(rng):
    def rolls():
        while True:
            yield rng.randint(1, 2)

    stream, total = rolls(), 0
    for _ in range(3):
        total += next(stream)
    return squared(total)


def waiting_time(rng):
    time = 0.0
    while rng.random() < 0.75:
        time += rng.uniform(0, 2) + 0.1
    return time


def aliased_array(rng):
    scores = np.zeros(1, dtype=int)
    view, bonus = [scores], rng.randint(1, 2)
    rng.randrange(2)
    scores += bonus
    return int(view[0][0])


def set_order(rng):
    cards = set()
    for card in rng.sample([0, 8], 2):
        cards.add(card)
        rng.randrange(2)
    return next(iter(cards))


def same_tuple(rng):
    first = tuple(range(2))
    second = first if rng.randrange(2) else tuple(range(2))
    rng.randrange(2)
    return first is second


def top_cards(rng):
    deck = [rank for rank in range(13) for _ in range(4)]
    rng.shuffle(deck)
    return deck[0] == deck[1] or deck[:3].count(0) == 3


def cards_to_an_ace(rng):
    deck = [1] * 4 + [0] * 48
    rng.shuffle(deck)
    dealt = 1
    while not deck.pop():
        dealt += 1
    return dealt


def wide_target(rng):
    target, tries = rng.randint(1, 1000), 1
    while rng.randint(1, 1000) != target:
        tries += 1
    return tries


def roll_down(rng, sides=6):
    face = rng.randint(1, sides)
    return face == 1 or not roll_down(rng, face)


def take_turns(rng):
    game = SimpleNamespace(chances=(1 / 3, 1 / 2))
    for player in itertools.cycle([0, 1]):
        if rng.random() < game.chances[player]:
            return player


@pytest.mark.slow_after(4)
@pytest.mark.parametrize(
    ("game", "mean"),
    [
        (roll_down, F(11, 21)),
        (take_turns, F(1, 2)),
        (album, F(11, 2)),
        (missing_faces, F(11, 2)),
        (two_heads, 6),
        (closure, 9),
        (recursive, 6),
        (three_waits, -16),
        (unused_counter, F(3, 2)),
        (outlasts, F(9, 10) ** 31),
        (late_surprise, sum(F(1, 2 ** (k + 1)) for k in range(0, 2000, 2)) + F(1, 2**2000)),
        (jumps_from_try, F(9, 2)),
        (tally, F(5, 2)),
        (generator, 21),
        (waiting_time, F(33, 10)),
        (aliased_array, F(3, 2)),
        (set_order, 4),
        (same_tuple, F(1, 2)),
        (top_cards, F(1, 17)),
        (cards_to_an_ace, F(53, 5)),
        (wide_target, 1000),
    ],
)
def test_mean(game, mean):
    assert exact_mean(game) == mean


def test_a_long_ruin_is_solved_whole():
    def ruin(rng, stake):
        while 0 < stake < 1000:
            stake += 1 if rng.random() < 18 / 37 else -1
        return stake > 0

    law = exact_law(partial(ruin, stake=500))
    assert (law[True], law.unexplored) == (1 / (1 + F(19, 18) ** 500), 0)


def test_a_total_is_convolved_however_it_is_written():
    def by_loop(rng):
        total = -100
        for _ in range(100):
            total += rng.randint(1, 2)
        return total

    known = {k: F(comb(100, k), 2**100) for k in range(101)}
    assert exact_law(by_loop, max_paths=500) == known
    assert exact_law(lambda rng: sum(rng.randrange(2) for _ in range(100)), max_paths=500) == known


def test_sorted_dice_are_multisets():
    law = exact_law(lambda rng: sorted(rng.randint(1, 3) for _ in range(30))[-1], max_paths=600)
    assert law == {k: F(k**30 - (k - 1) ** 30, 3**30) for k in (1, 2, 3)}


def test_the_law_of_a_counter_is_exact_as_far_as_it_goes():
    law = exact_law(recursive, max_unexplored=1e-3)
    assert law == {n: F(5, 6) ** (n - 1) / 6 for n in range(1, 39)}
    assert law.unexplored == F(5, 6) ** 38
    with pytest.raises(OutOfReachError, match="unexplored"):
        law.mean()


def test_endless_states_give_a_partial_law():
    def both(rng):
        rolls = 1
        while (face := rng.randint(1, 3)) == 3:
            rolls += 1
        return face, rolls

    law = exact_law(both, max_states=300)
    assert all(chance == F(1, 3**rolls) for (_, rolls), chance in law.items())
    assert 0 < law.unexplored == 1 - sum(law.values()) <= 1e-12


@pytest.mark.slow
def test_replay_alone_works_without_source():
    namespace = {}
    exec("def flips(rng):\n n = 1\n while rng.randrange(2): n += 1\n return n", namespace)
    law = exact_law(namespace["flips"])
    assert law[5] == F(1, 32)
    assert 0 < law.unexplored <= 1e-12
    with pytest.raises(OutOfReachError, match="source of flips cannot be read"):
        exact_mean(namespace["flips"])
    assert exact_mean(eval("lambda rng: rng.randint(1, 6) * rng.randint(1, 6)")) == F(49, 4)


def test_a_file_edited_after_import_does_not_change_the_answer(tmp_path):
    file = tmp_path / "edited.py"
    text = "def game(rng):\n    a = rng.randint(1, 6)\n    return a + rng.randint(1, 6)\n"
    file.write_text(text)
    spec = importlib.util.spec_from_file_location("edited", file)
    spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
    file.write_text(text.replace("6", "8"))
    assert exact_mean(module.game) == 7


def test_lambdas_on_one_line_are_not_confused():
    low, high = lambda rng: rng.randint(1, 2) / 2, lambda rng: rng.randint(3, 4) / 2
    assert (exact_mean(low), exact_mean(high)) == (F(3, 4), F(7, 4))
