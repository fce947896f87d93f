"""`simulate`: observed frequencies, with no claim to test."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from concurrent.futures import Executor
from fractions import Fraction
from typing import Any

from exactprob.claims.tallying.frequencies import OutcomeTally
from exactprob.core.arguments import whole
from exactprob.core.law import Law
from exactprob.core.matching import OutcomeIndex
from exactprob.core.measure import Measure
from exactprob.core.simulator import RngChoice, read_simulator
from exactprob.core.tally import JointTally
from exactprob.errors import InputError
from exactprob.harness.streams.live import LiveStream
from exactprob.harness.streams.options import RunOptions
from exactprob.harness.streams.seeding import choose_seed, noting_replay
from exactprob.harness.verdicts.warning import warn


def simulate(
    simulator: Callable[..., Any],
    trials: int,
    *,
    of: Any = None,
    given: Callable[[Any], Any] | None = None,
    seed: int | None = None,
    rng: RngChoice | None = None,
    jit: bool = False,
    workers: int | None = None,
    executor: Executor | None = None,
) -> Law:
    """The observed frequencies of a simulator's outcomes, with no claim to test.

    Args:
        simulator: `f(rng)`, `f()` on the global generators, or a `batch`, with its parameters
            bound.
        trials: How many to play.
        of: What is measured: a function of the outcome, or the name or index of one of its fields.
        given: A predicate on the whole outcome. Trials in which it is false are left out.
        seed: A whole number that replays the trials. By default it comes from the pytest run, or
            is fresh.
        rng: What it draws from: `"python"`, `"numpy"`, `"legacy"`, or `"seed"` for a fresh 32-bit
            integer in each call. By default its signature decides.
        jit: Whether to compile the simulator with Numba.
        workers: How many processes play the trials, or threads for compiled code.
        executor: A `concurrent.futures.Executor` to play them on, such as Dask's.

    Returns:
        A law whose `trials` is the number that were kept. Lists and arrays count as tuples.

    Examples:
        >>> simulate(lambda rng: rng.choice("HT"), 1000).trials
        1000
    """
    trials = whole(trials, "trials", 1, 10**18)
    run_options = RunOptions(seed=seed, jit=jit, workers=workers, executor=executor)
    read = read_simulator(simulator, rng)
    seeding = choose_seed(run_options.seed, read.name, read.parameters, f"{trials} trials")
    stream = LiveStream(read, seeding.seed, run_options, read.label, trials=trials)
    counts: Counter[Any] = Counter()

    def count() -> str | None:
        tally = JointTally([OutcomeTally(OutcomeIndex(()))], [Measure().then(of, given)])
        for ((kept, summary),) in stream.summaries(tally, trials):
            counts.update(summary.others if kept else {})
        stream.fixed_seed()
        return stream.own_randomness_warning()

    if warning := noting_replay(seeding, count):
        warn(warning)
    if not (total := counts.total()):
        raise InputError(f"The condition in given held in none of {trials:,} trials. Play more.")
    return Law({outcome: Fraction(n, total) for outcome, n in counts.items()}, trials=total)
