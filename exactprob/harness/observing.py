"""`simulate`: observed frequencies, with no claim to test."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from concurrent.futures import Executor
from fractions import Fraction
from typing import Any

from exactprob.harness.options import Effort, whole
from exactprob.harness.seeds import choose_seed, noting_replay
from exactprob.harness.tallies import OutcomeTally
from exactprob.harness.verifying import own_randomness_warning, warn
from exactprob.law import Law
from exactprob.sampling.job import Job
from exactprob.sampling.run import Run
from exactprob.simulator import describe


def simulate(
    simulator: Callable[..., Any],
    trials: int,
    *,
    seed: int | None = None,
    rng: str | None = None,
    jit: bool = False,
    workers: int | None = None,
    executor: Executor | None = None,
) -> Law:
    """The observed frequencies of a simulator's outcomes. Lists and arrays count as tuples.

    >>> simulate(lambda rng: rng.choice("HT"), 1000).trials
    1000
    """
    trials = whole(trials, "trials", 1, 10**18)
    effort = Effort(seed=seed, rng=rng, jit=jit, workers=workers, executor=executor)
    described = describe(simulator, rng)
    seeding = choose_seed(effort.seed, described.name, described.parameters, f"{trials} trials")
    job = Job(described, OutcomeTally({}), seeding.seed, jit)
    run = Run(job, max_trials=trials, workers=effort.workers, executor=executor)
    counts: Counter[Any] = Counter()

    def count() -> str | None:
        for summary in run.summaries():
            counts.update(summary.others)
        return own_randomness_warning(run)

    if warning := noting_replay(seeding, count):
        warn(warning)
    return Law({outcome: Fraction(n, trials) for outcome, n in counts.items()}, trials=trials)
