"""Roll-1: whoever rolls a 1 wins; any other number is the size of the next player's die."""

from random import Random


def first_player_wins(rng: Random, d: int) -> bool:
    first = True
    while (d := rng.randint(1, d)) != 1:
        first = not first
    return first


def game_length(rng: Random, d: int) -> int:
    rolls = 1
    while (d := rng.randint(1, d)) != 1:
        rolls += 1
    return rolls
