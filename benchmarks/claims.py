"""The trials that each kind of claim takes, and two costs. Run: python -m benchmarks claims"""

import random
import statistics
import subprocess
import sys
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import partial
from typing import Any
from unittest.mock import patch

import numpy as np
from scipy import stats

from benchmarks.sampling import Row, race
from exactprob import assert_invariant, batch, estimate, verify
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
from exactprob.claims.kinds import cdf as cdf_kind
from exactprob.claims.kinds import same_as as same_as_kind
from exactprob.claims.tallying import cdf_cells
from exactprob.sampling import job
from exactprob.stats.monitors import Monitors

RUNS = 11
SLOW_TRIAL = 0.05
HALF_WIDTH = 0.005
FAIR = dict.fromkeys(range(1, 7), "1/6")
COIN = batch(lambda rng, size: rng.random(size) < 0.5)
RARE = batch(lambda rng, size: rng.random(size) < 0.05)
DIE = batch(lambda rng, size: rng.integers(1, 7, size))
DICE = batch(lambda rng, size: rng.integers(1, 7, (size, 2)))
NORMAL = batch(lambda rng, size: rng.standard_normal(size))
NORMALS = batch(lambda rng, size: rng.standard_normal((size, 2)))
SIDES = {"bounds": (1, 6)}

CLAIMS: list[tuple[str, str, Any, Any]] = [
    ("A probability", "a coin", COIN, "1/2"),
    ("`at_most(0.05)`, at the limit", "a chance of 0.05", RARE, at_most(0.05)),
    ("`at_least(0.4)`, well inside", "a coin", COIN, at_least(0.4)),
    ("`between(3, 4)`, with bounds", "a die", DIE, between(3, 4, **SIDES)),
    ("A mean with bounds", "a die", DIE, claim("7/2", **SIDES)),
    ("A mean with a variance", "a normal", NORMAL, claim(0, variance=1)),
    ("A mean, `given` half of the trials", "a die", DIE, claim(5, given=lambda x: x > 3, **SIDES)),
    ("`at_most(other)`, at a tie", "two coins", COIN, at_most(COIN)),
    ("`independent`", "two dice", DICE, independent(0, 1)),
    ("`independent`, in cells", "two normals", NORMALS, independent(0, 1)),
    ("A law", "a die", DIE, FAIR),
    ("A law with `rel_tol=0.02`", "a die", DIE, claim(FAIR, rel_tol=0.02)),
    ("`cdf`", "a normal", NORMAL, cdf(stats.norm.cdf)),
    ("`quantile(0.5, 0)`", "a normal", NORMAL, quantile(0.5, 0)),
    ("`variance`, with `kurtosis=3`", "a normal", NORMAL, variance(1, kurtosis=3)),
    ("`covariance`, with `kurtosis=3`", "two normals", NORMALS, covariance(np.eye(2), kurtosis=3)),
    ("`ratio`, with bounds", "two dice", DICE, ratio(1, **SIDES)),
    ("`same_as`, for laws", "a die", DIE, same_as(DIE)),
    ("`same_as`, for CDFs", "a normal", NORMAL, same_as(NORMAL)),
    ("`same_as`, for means", "a die", DIE, same_as(DIE, **SIDES)),
    ("`all_of` two laws", "two dice", DICE, all_of(claim(FAIR, of=0), claim(FAIR, of=1))),
    ("A joint normal law", "two normals", NORMALS, stats.multivariate_normal([0, 0])),
]


def trials_row(name: str, simulator: str, check: Callable[[], Any]) -> str:
    results = [check() for _ in range(RUNS)]
    assert all(getattr(result, "verdict", "agrees") == "agrees" for result in results), name
    trials = sorted(result.trials for result in results)
    counts = (f"{float(f'{n:.2g}'):,.0f}" for n in (statistics.median(trials), trials[-1]))
    tol = getattr(results[0], "tol", HALF_WIDTH)
    return f"| {name} | {simulator} | {tol:.3g} | {' | '.join(counts)} |"


def walk(state: int, rng: Any) -> int:
    return (state + rng.choice((-1, 1)) - 1) % 6 + 1


def without_monitors(work: Callable[[], Any]) -> None:
    with ExitStack() as stack:
        stack.enter_context(patch.object(Monitors, "look", lambda *_: None))
        stack.enter_context(patch.object(Monitors, "is_due", lambda *_: False))
        no_tails = np.zeros((1, cdf_cells.DEPTHS), np.int64)
        stack.enter_context(patch.object(cdf_cells, "_at_each_depth", lambda *_: no_tails))
        work()


def without_order_or_repeats(work: Callable[[], Any]) -> None:
    with (
        patch.object(job, "excerpt", lambda columns, _: [[] for _ in columns]),
        patch.object(cdf_kind, "_is_of_whole_numbers", lambda _: False),
        patch.object(same_as_kind, "are_whole", lambda _: False),
    ):
        work()


def wide(size: int) -> Any:
    return batch(lambda rng, count: rng.integers(size, size=count))


def order_rows() -> Iterator[Row]:
    faces, own = [1, 2, 3, 4, 5, 6], random.Random()
    for name, simulator, exact in (
        ("a probability, from a batch", COIN, "1/2"),
        ("a law, from a batch", DIE, FAIR),
        ("a CDF, from a batch", NORMAL, stats.norm()),
        ("a law, from Python that holds a list", lambda rng: rng.choice(faces), FAIR),
        ("a law, from a generator of its own", lambda: own.randint(1, 6), FAIR),
        ("a million values, from a batch", wide(10**6), stats.randint(0, 10**6)),
        ("`same_as` on 10⁸ values", wide(10**8), same_as(wide(10**8))),
    ):
        check = partial(verify, simulator, exact, seed=1)
        with warnings.catch_warnings(action="ignore"):
            ours, bare = race(check, partial(without_order_or_repeats, check), rounds=25)
        name = f"Dependence and repeats, on {name}"
        yield Row(name, f"{ours:.3f} s", f"none {bare:.3f} s", ours / bare, 1.1, False)


def monitor_rows() -> Iterator[Row]:
    for name, simulator, exact in (
        ("a law, from a batch", DIE, FAIR),
        ("a CDF, from a batch", NORMAL, stats.norm()),
        ("a CDF, from plain Python", lambda rng: rng.gauss(), stats.norm()),
    ):
        check = partial(verify, simulator, exact, seed=1)
        ours, bare = race(check, partial(without_monitors, check), rounds=25)
        yield Row(
            f"Monitors on {name}", f"{ours:.3f} s", f"none {bare:.3f} s", ours / bare, 1.1, False
        )


def slow_coin(rng: Any) -> bool:
    end = time.thread_time() + SLOW_TRIAL
    while time.thread_time() < end:
        pass
    return rng.random() < 0.5


def seconds_to_agree(workers: int) -> float:
    """In a new process, so that the workers have to start."""
    script = (
        "from benchmarks.claims import slow_coin, verify; from benchmarks.sampling import timed;"
        f"print(timed(lambda: verify(slow_coin, '1/2', tol=0.15, seed=1, workers={workers})))"
    )
    return float(subprocess.check_output([sys.executable, "-c", script]))


def main() -> None:
    print("| Claim | Simulator | tol | Median trials | Most |\n|---|---|---|---|---|")
    for name, words, simulator, exact in CLAIMS:
        print(trials_row(name, words, partial(verify, simulator, exact)), flush=True)
    print(trials_row("`assert_invariant`", "a walk", partial(assert_invariant, walk, FAIR)))
    print(trials_row("`estimate` at 95%", "a coin", partial(estimate, COIN, tol=HALF_WIDTH)))
    print("\n| Cost | exactprob | Beside | Ratio | Target | |\n|---|---|---|---|---|---|")
    for row in (*monitor_rows(), *order_rows()):
        print(row, flush=True)
    one, two = seconds_to_agree(1), seconds_to_agree(2)
    print(Row("Two workers, 50 ms a trial", f"{two:.1f} s", f"one {one:.1f} s", one / two, 1.8))
