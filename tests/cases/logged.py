"""Games whose states hold more than they need, with answers that were worked out apart."""

import random
from fractions import Fraction

import numpy as np


def snail():
    heights = [0]
    for _ in range(120):
        height = heights[-1]
        weather = np.random.randint(1, 9)
        if weather <= 3:
            height = max(0, height - 2)
        elif weather <= 7:
            height = height + 1
        else:
            height = height + np.random.randint(2, 10)
        if np.random.rand() < 0.002:
            height = 0
        heights.append(height)
    return heights[-1] >= 50


def triple_in_sixty():
    rolls = []
    for _ in range(60):
        rolls.append(random.randint(1, 6))
    for k in range(2, len(rolls)):  # noqa: SIM110 - as it is often written.
        if rolls[k] == rolls[k - 1] == rolls[k - 2]:
            return True
    return False


def press_on():
    purse, stakes, results, turn = 63, [], [], 0
    while purse < 83:
        stake = 2 * stakes[turn - 1] if turn and not results[turn - 1] else 1
        if stake > purse:
            break
        won = random.randrange(19) < 9
        purse += stake if won else -stake
        stakes.append(stake)
        results.append(won)
        turn += 1
    return purse >= 83


def fill(pack, hand, stop):
    while sum(hand) < stop:
        hand.append(pack.pop())


def pontoon():
    pack = [min(value, 10) for value in range(1, 14) for _ in range(4)]
    random.shuffle(pack)
    mine, bank = [pack.pop(), pack.pop()], [pack.pop(), pack.pop()]
    fill(pack, mine, 15)
    if sum(mine) > 21:
        return False
    fill(pack, bank, 17)
    return sum(bank) > 21 or sum(mine) > sum(bank)


ANSWERS = {
    snail: 0.5184986139857,
    triple_in_sixty: 0.7609013032696,
    press_on: (1 - Fraction(10, 19) ** 6) ** 20,
    pontoon: 0.4231987280987,
}
