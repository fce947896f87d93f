"""Outcomes with parts, and wide laws. Run: python -m benchmarks.outcomes [WORDS OF A ROW]

Each figure is the least CPU time of a few runs, in which exactprob and its peer take turns.
"""

import random
import sys
import time
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy import stats

from exactprob import batch, verify

ROUNDS = 3
TRIALS = 300_000
FAIR = dict.fromkeys(range(1, 7), "1/6")


@dataclass
class Game:
    won: bool
    roll: int


@dataclass(frozen=True)
class FrozenGame:
    won: bool
    roll: int


class NamedGame(NamedTuple):
    won: bool
    roll: int


class Case(NamedTuple):
    name: str
    check: Callable[[], Any]
    draw: Callable[[int], object]
    """Plays so many trials, and does nothing with them."""
    most: float | None = None
    """The target for the ratio."""


def bare_loop(simulator: Callable[[random.Random], Any], trials: int) -> None:
    rng = random.Random(1)
    for _ in range(trials):
        simulator(rng)


def bare_batches(simulator: Callable[..., Any], trials: int) -> None:
    rng, sizes = np.random.default_rng(1), [2**16] * (trials // 2**16) + [trials % 2**16]
    deque((simulator(rng, size) for size in sizes), maxlen=0)


def games(make: Callable[[bool, int], Any]) -> Callable[[random.Random], Any]:
    return lambda rng: make(rng.random() < 0.5, int(6 * rng.random()) + 1)


def as_dict(rng: random.Random) -> dict[str, Any]:
    return {"won": rng.random() < 0.5, "roll": int(6 * rng.random()) + 1}


def nested(rng: random.Random) -> dict[str, Any]:
    return {"won": rng.random() < 0.5, "die": {"roll": int(6 * rng.random()) + 1}}


def as_tuple(rng: random.Random) -> tuple[bool, int]:
    return rng.random() < 0.5, int(6 * rng.random()) + 1


def as_fraction(rng: random.Random) -> Fraction:
    return Fraction(int(6 * rng.random()) + 1, 6)


def as_decimal(rng: random.Random) -> Decimal:
    return Decimal(int(6 * rng.random()) + 1) / 10


def one_at_a_time() -> Iterator[Case]:
    def law(make: Callable[[bool, int], Any]) -> dict[Any, str]:
        return {make(won, roll): "1/12" for won in (False, True) for roll in FAIR}

    means, bounds = {"won": "1/2", "roll": "7/2"}, {"bounds": (0, 6)}
    rows: list[tuple[str, Any, Any, dict[str, Any]]] = [
        ('A dict, `of="won"`', as_dict, "1/2", {"of": "won"}),
        ("A dict, `of=` a function", as_dict, "1/2", {"of": lambda game: game["won"]}),
        ("A dict, `given=`", as_dict, FAIR, {"of": "roll", "given": lambda game: game["won"]}),
        ("A dict, its means", as_dict, means, bounds),
        ('A nested dict, `of="won"`', nested, "1/2", {"of": "won"}),
        ('A dataclass, `of="won"`', games(Game), "1/2", {"of": "won"}),
        ("A dataclass, its means", games(Game), means, bounds),
        ("A frozen dataclass, its law", games(FrozenGame), law(FrozenGame), {}),
        ("A frozen dataclass, its means", games(FrozenGame), means, bounds),
        ('A named tuple, `of="won"`', games(NamedGame), "1/2", {"of": "won"}),
        ("A named tuple, its means", games(NamedGame), means, bounds),
        ("A tuple, `of=0`", as_tuple, "1/2", {"of": 0}),
        ("A tuple, its law", as_tuple, law(lambda *game: game), {}),
        ("A list, its law", games(lambda *game: list(game)), law(lambda *game: game), {}),
        ("A `Fraction`, its mean", as_fraction, "7/12", {"bounds": (0, 1)}),
        ("A `Fraction`, its law", as_fraction, {Fraction(k, 6): "1/6" for k in FAIR}, {}),
        ("A `Decimal`, its mean", as_decimal, "7/20", {"bounds": (0, 1)}),
        ("A `Decimal`, its law", as_decimal, {Fraction(k, 10): "1/6" for k in FAIR}, {}),
    ]
    for name, simulator, exact, options in rows:
        check = partial(verify, simulator, exact, tol=1e-4, max_trials=TRIALS, seed=1, **options)
        yield Case(name, check, partial(bare_loop, simulator), 3)


def columns(rng: np.random.Generator, size: int) -> dict[str, Any]:
    return {"won": rng.random(size) < 0.5, "roll": rng.integers(1, 7, size)}


def with_a_float(rng: np.random.Generator, size: int) -> dict[str, Any]:
    return {"won": rng.random(size) < 0.5, "luck": rng.random(size)}


def normals(size: int, rng: np.random.Generator, count: int) -> Any:
    return rng.standard_normal((count, size))


def whole_numbers(size: int, rng: np.random.Generator, count: int) -> Any:
    return rng.integers(size, size=count)


def in_batches() -> Iterator[Case]:
    def case(name: str, draw: Callable[..., Any], exact: Any, **options: Any) -> Case:
        check = partial(verify, batch(draw), exact, seed=1, **options)
        return Case(name, check, partial(bare_batches, draw))

    won = {"of": "won"}
    yield case('Columns, `of="won"`', columns, "1/2", **won)
    yield case("Columns, `given=`", columns, "1/2", given=lambda row: row["roll"] > 3, **won)
    yield case(
        "Columns of floats, `given=`", with_a_float, "1/2", given=lambda x: x["luck"] > 0.5, **won
    )
    for size in (5, 20):
        law = stats.multivariate_normal(np.zeros(size))
        yield case(f"A joint normal law of {size} entries", partial(normals, size), law)
    for size, tol in ((1000, 0.01), (100_000, 0.1), (1_000_000, 0.5)):
        even = dict.fromkeys(range(size), Fraction(1, size))
        name = f"A law of {size:,} outcomes, `tol={tol}`"
        yield case(name, partial(whole_numbers, size), even, tol=tol)


def seconds(work: Callable[[], Any]) -> tuple[float, Any]:
    began = time.process_time()
    result = work()
    return time.process_time() - began, result


def timed_row(case: Case) -> str:
    ours, bare = [], []
    while len(ours) < ROUNDS and sum(ours) < 5:
        taken, result = seconds(case.check)
        assert result.verdict != "disagrees", case.name
        ours.append(taken)
        bare.append(seconds(partial(case.draw, result.trials))[0])
    ratio = min(ours) / min(bare)
    target = f"≤ {case.most}: {'met' if ratio <= case.most else 'missed'}" if case.most else ""
    figures = f"{result.trials:,} | {min(ours):.3f} s | {min(bare):.3f} s | {ratio:.1f}"
    return f"| {case.name} | {figures} | {target} |"


def main(*words: str) -> None:
    print("| Outcomes | Trials | exactprob | Drawing alone | Ratio | Target |\n" + "|---" * 6 + "|")
    for case in (*one_at_a_time(), *in_batches()):
        if not words or any(word in case.name for word in words):
            print(timed_row(case), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
