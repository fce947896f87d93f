"""The cutoff game: each player may swap a uniform number for a second one; the higher wins."""

from random import Random


def final_number(rng: Random, cutoff: float) -> float:
    """Keep the first draw if it beats the cutoff; otherwise draw again."""
    first = rng.random()
    return first if first > cutoff else rng.random()


def a_wins(rng: Random, A: float, B: float) -> bool:
    return final_number(rng, A) > final_number(rng, B)


def higher_wins(rng: Random, A: float, B: float) -> bool:
    """A uniform number on [A, 1] beats one on [B, 1]."""
    return rng.uniform(A, 1) > rng.uniform(B, 1)
