"""Games as people write them, with their means. Plain replay could answer none of them."""

import math
import statistics
from fractions import Fraction as F

import numpy as np

# ---- endless games that are small


def rolls(rng):
    while True:
        yield rng.randint(1, 6)


def generator_stream(rng):
    points = 0
    for roll in rolls(rng):
        if roll == 1:
            return points
        points += roll


class Walker:
    def __init__(self):
        self.square = self.turns = 0

    def move(self, rng):
        self.turns += 1
        self.square = 0 if rng.randint(1, 2) == 1 else self.square + 1


def turns_in_attribute(rng):
    walker = Walker()
    while walker.square < 2:
        walker.move(rng)
    return walker.turns


def len_of_history(rng):
    flips = []
    while flips[-2:] != ["H", "H"]:
        flips.append(rng.choice("HT"))
    return len(flips)


def _duel(rng):
    turns = 1
    while (roll := rng.randint(1, 6)) > 2:
        turns += 1
    return roll == 1, turns


def winner_and_turns(rng):
    return _duel(rng)[1]


def history_never_read(rng):
    history, coins = [], 1
    while 0 < coins < 4:
        coins += rng.choice((-1, 1))
        history.append(coins)
    return coins == 4


class Fighter:
    def __init__(self):
        self.hp, self.swings = 2, 0


def statistic_never_read(rng):
    a, b = Fighter(), Fighter()
    first = a
    while True:
        a.swings += 1
        b.hp -= rng.randint(0, 1)
        if b.hp == 0:
            return a is first
        a, b = b, a


def loop_in_try(rng):
    coins = 1
    try:
        while coins < 4:
            coins += rng.choice((-1, 1))
            if coins == 0:
                raise ValueError("broke")
    except ValueError:
        return False
    return True


# ---- classroom sizes


def birthday(rng):
    days = [rng.randint(1, 365) for _ in range(23)]
    return len(set(days)) < 23


def hat_check(rng):
    hats = list(range(12))
    rng.shuffle(hats)
    return any(hat == i for i, hat in enumerate(hats))


def secretary(rng):
    ranks = rng.sample(range(12), 12)
    bar = max(ranks[:4])
    return next((r for r in ranks[4:] if r > bar), None) == 11


def lottery(rng):
    return len(set(rng.sample(range(1, 50), 6)) & {1, 2, 3, 4, 5, 6}) == 3


def poker_flush(rng):
    deck = [(rank, suit) for rank in range(13) for suit in "SHDC"]
    return len({suit for _, suit in rng.sample(deck, 5)}) == 1


class Shoe:
    def __init__(self, rng):
        self.cards = [rank for rank in range(13) for _ in range(4)]
        rng.shuffle(self.cards)

    def deal(self):
        return self.cards.pop()


def deck_in_attribute(rng):
    shoe = Shoe(rng)
    return shoe.deal() == shoe.deal()


def coupons(rng):
    seen, boxes = set(), 0
    while len(seen) < 50:
        seen.add(rng.randrange(50))
        boxes += 1
    return boxes


def win_percentage(rng, win=0.59, loss=0.41):
    results = []
    for _ in range(500):
        u = rng.random()
        if u <= win:
            results.append(1)
        elif u <= win + loss:
            results.append(0)
    return sum(results) / 500 * 100


def yahtzee(rng):
    from collections import Counter

    kept = []
    for _ in range(3):
        dice = kept + [rng.randint(1, 6) for _ in range(5 - len(kept))]
        face, many = Counter(dice).most_common(1)[0]
        kept = [face] * many
    return many == 5


def bounded_many_draws(rng):
    return statistics.mean(rng.random() < 0.5 for _ in range(2000))


def numpy_coins(rng: np.random.Generator):
    return int(rng.integers(0, 2, size=100).sum())


def opposed_pools(rng, dice=5):
    """How many of my dice, at most 14, beat all of theirs that are at most 12."""
    mine = [rng.randint(1, 20) for _ in range(dice)]
    theirs = [rng.randint(1, 20) for _ in range(dice)]
    best = max((d for d in theirs if d <= 12), default=0)
    return sum(best < d <= 14 for d in mine)


def best_three_of_twenty(rng):
    return sum(sorted(rng.randint(1, 10) for _ in range(20))[-3:])


def widest_gap(rng):
    """The longest of the six pieces of a stick that is broken in five places."""
    cuts = [0, *sorted(rng.random() for _ in range(5)), 1]
    return max(b - a for a, b in zip(cuts, cuts[1:]))


def hypergeometric_aces(rng: np.random.Generator):
    return rng.hypergeometric(4, 48, 5)


def _at_least(n, k, p):
    return sum(math.comb(n, j) * p**j * (1 - p) ** (n - j) for j in range(k, n + 1))


BOOKKEEPING = {
    generator_stream: 20,
    turns_in_attribute: 6,
    len_of_history: 6,
    winner_and_turns: 3,
    history_never_read: F(1, 4),
    statistic_never_read: F(16, 27),
    loop_in_try: F(1, 4),
}

CLASSROOM = {
    birthday: 1 - F(math.perm(365, 23), 365**23),
    hat_check: 1 - sum(F((-1) ** k, math.factorial(k)) for k in range(13)),
    secretary: F(4, 12) * sum(F(1, k) for k in range(4, 12)),
    lottery: F(20 * math.comb(43, 3), math.comb(49, 6)),
    poker_flush: F(4 * math.comb(13, 5), math.comb(52, 5)),
    deck_in_attribute: F(1, 17),
    coupons: 50 * sum(F(1, k) for k in range(1, 51)),
    win_percentage: 59,
    yahtzee: F(347897, 7558272),
    bounded_many_draws: F(1, 2),
    numpy_coins: 50,
    opposed_pools: 5 * sum(F(min(7 + d, 20), 20) ** 5 for d in range(1, 15)) / 20,
    best_three_of_twenty: sum(
        _at_least(20, k, F(faces, 10)) for k in (1, 2, 3) for faces in range(1, 11)
    ),
    widest_gap: F(49, 120),
    hypergeometric_aces: F(5, 13),
}
