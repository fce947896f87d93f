"""One token's walk round a Monopoly board. A state is (square, doubles in a row)."""

from random import Random

import numpy as np
from numpy.typing import NDArray

BOARD = (
    "GO", "A1", "CC1", "A2", "T1", "R1", "B1", "CH1", "B2", "B3",
    "JAIL", "C1", "U1", "C2", "C3", "R2", "D1", "CC2", "D2", "D3",
    "FP", "E1", "CH2", "E2", "E3", "R3", "F1", "F2", "U2", "F3",
    "G2J", "G1", "G2", "CC3", "G3", "R4", "CH3", "H1", "T2", "H2",
)  # fmt: skip
SQUARES = len(BOARD)
CARDS = 16


def _named(prefix: str) -> tuple[int, ...]:
    return tuple(square for square, name in enumerate(BOARD) if name.startswith(prefix))


GO, JAIL, G2J, C1, E3, H2, R1 = map(BOARD.index, ("GO", "JAIL", "G2J", "C1", "E3", "H2", "R1"))
CC1, CC2, CC3 = _named("CC")
CH1, CH2, CH3 = _named("CH")
RAILROADS, UTILITIES = _named("R"), _named("U")
CHEST_MOVES = (GO, JAIL)
CHANCE_MOVES = (GO, JAIL, C1, E3, H2, R1)
START = (GO, 0)


def step(
    rng: Random, state: tuple[int, int], sides: int = 6, second_card: bool = False
) -> tuple[int, int]:
    """One roll, with each card drawn independently."""
    square, doubles = roll(rng, state, sides)
    if is_chest(square):
        square = chest(square, rng.randrange(CARDS))
    elif is_chance(square):
        square = chance(square, rng.randrange(CARDS))
        if second_card and is_chest(square):
            square = chest(square, rng.randrange(CARDS))
    return square, doubles


def shares(
    rng: Random, rolls: int, sides: int = 6, second_card: bool = False
) -> NDArray[np.float64]:
    """The share of the first `rolls` from GO that end on each square."""
    visits = np.zeros(SQUARES)
    state = START
    for _ in range(rolls):
        state = step(rng, state, sides, second_card)
        visits[state[0]] += 1
    visits /= rolls
    return visits


def square_after(rng: Random, rolls: int, sides: int = 6, second_card: bool = False) -> str:
    """Where the last of so many rolls from GO ends."""
    state = START
    for _ in range(rolls):
        state = step(rng, state, sides, second_card)
    return BOARD[state[0]]


def cycled_shares(rng: Random, rolls: int, sides: int = 6) -> NDArray[np.float64]:
    """The shares, when each deck is shuffled once and then cycled through."""
    chest_deck, chance_deck = list(range(CARDS)), list(range(CARDS))
    rng.shuffle(chest_deck)
    rng.shuffle(chance_deck)
    chests = chances = 0
    visits = np.zeros(SQUARES)
    square, doubles = START
    for _ in range(rolls):
        square, doubles = roll(rng, (square, doubles), sides)
        if is_chest(square):
            square = chest(square, chest_deck[chests % CARDS])
            chests += 1
        elif is_chance(square):
            square = chance(square, chance_deck[chances % CARDS])
            chances += 1
        visits[square] += 1
    visits /= rolls
    return visits


def roll(rng: Random, state: tuple[int, int], sides: int) -> tuple[int, int]:
    """Move by two dice. G2J, or a third double in a row, leads to JAIL and resets the count."""
    square, doubles = state
    first, second = rng.randint(1, sides), rng.randint(1, sides)
    doubles = doubles + 1 if first == second else 0
    square = (square + first + second) % SQUARES
    if doubles == 3 or square == G2J:
        return JAIL, 0
    return square, doubles


def is_chest(square: int) -> bool:
    return square in (CC1, CC2, CC3)


def is_chance(square: int) -> bool:
    return square in (CH1, CH2, CH3)


def chest(square: int, card: int) -> int:
    return CHEST_MOVES[card] if card < len(CHEST_MOVES) else square


def chance(square: int, card: int) -> int:
    if card < len(CHANCE_MOVES):
        return CHANCE_MOVES[card]
    if card == 6 or card == 7:
        return next_of(RAILROADS, square)
    if card == 8:
        return next_of(UTILITIES, square)
    return square - 3 if card == 9 else square


def next_of(targets: tuple[int, ...], square: int) -> int:
    for target in targets:
        if target > square:
            return target
    return targets[0]
