"""`verify`: play blocks of trials until the rule has its answer."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from concurrent.futures import Executor
from typing import Any

from exactprob.claims.selection import make_claim
from exactprob.claims.terms import Terms
from exactprob.core.expected import read_expected
from exactprob.core.simulator import read_simulator
from exactprob.harness.agreement import Agreement
from exactprob.harness.concluding import conclude
from exactprob.harness.host import tell_host
from exactprob.harness.judging import judge
from exactprob.harness.live import LiveStream, Progress
from exactprob.harness.options import RunOptions
from exactprob.harness.seeding import Seeding, choose_seed, noting_replay
from exactprob.harness.under_hypothesis import off_the_clock
from exactprob.harness.warning import warn
from exactprob.results.record import Verdict


def verify(
    simulator: Callable[..., Any],
    exact: Any,
    *,
    tol: Any = None,
    rel_tol: Any = None,
    bounds: tuple[Any, Any] | None = None,
    variance: Any = None,
    slack: Any = 0,
    alpha: float = 1e-9,
    beta: float = 1e-9,
    seed: int | None = None,
    max_trials: int | None = None,
    max_seconds: float | None = None,
    rng: str | None = None,
    jit: bool = False,
    workers: int | None = None,
    executor: Executor | None = None,
    name: str | None = None,
) -> Agreement:
    """Run a simulator until it agrees or disagrees with an exact answer, or a limit is reached.

    Args:
        simulator: `f(rng)`, `f()` on the global generators, or a `batch`, with its parameters
            bound.
        exact: A probability, a mean, a vector of means, a discrete law or a continuous
            distribution. Text such as `"1/n"` may name the simulator's bound parameters.
        tol: The gap that agreement rules out. The default is 1% of a standard deviation, or 0.01
            for a law or a CDF.
        rel_tol: `tol` as a share of the exact value.
        bounds: `(low, high)` that hold every outcome. It makes a number a mean, and a sequence or
            a mapping a vector of means.
        variance: The outcomes' variance, or more, which is assumed. It makes a number a mean.
        slack: How far an approximate formula may itself be off.
        alpha: The chance that a correct simulator disagrees, at most.
        beta: The chance that a simulator that is off by `slack + tol` agrees, at most.
        seed: A whole number that replays the trials. By default it comes from the pytest run, or
            is fresh.
        max_trials: When to give up as inconclusive. With no limit given, that is at 12 times the
            trials that a correct simulator needs.
        max_seconds: The same, in time. Compiling is not counted.
        rng: The generator that the simulator takes: `"python"`, `"numpy"` or `"legacy"`. By
            default its signature decides.
        jit: Whether to compile the simulator with Numba.
        workers: How many processes play the trials, or threads for compiled code.
        executor: A `concurrent.futures.Executor` to play them on, such as Dask's.
        name: The name in messages and reports.

    Returns:
        The verdict with its evidence, whatever it is.

    Raises:
        InputError: An argument cannot be used as given.
        SimulatorError: An outcome does not fit the claim, or the trials repeat.

    Examples:
        >>> verify(lambda rng: rng.randint(1, 6) == 6, "1/6", tol=0.01).verdict
        <Verdict.AGREES: 'agrees'>
    """
    terms = Terms(
        tol=tol,
        rel_tol=rel_tol,
        bounds=bounds,
        variance=variance,
        slack=slack,
        alpha=alpha,
        beta=beta,
    )
    run_options = RunOptions(
        seed=seed,
        max_trials=max_trials,
        max_seconds=max_seconds,
        rng=rng,
        jit=jit,
        workers=workers,
        executor=executor,
    )
    agreement = check(simulator, exact, terms, run_options, name=name)
    tell_host(agreement)
    return agreement


@off_the_clock()
def check(
    function: Callable[..., Any],
    exact: Any,
    terms: Terms,
    run_options: RunOptions,
    *,
    name: str | None = None,
    parameters: Mapping[str, Any] | None = None,
    seeding: Seeding | None = None,
    progress: Progress | None = None,
) -> Agreement:
    """What `verify` does, for callers that name, seed or watch the check themselves."""
    simulator = read_simulator(function, run_options.rng)
    expected = read_expected(exact, simulator.parameters, has_bounds=terms.bounds is not None)
    claim = make_claim(expected, terms)
    if run_options.jit:
        claim.assumptions.append("The compiled code plays every trial as the Python code would.")
    for warning in claim.warnings:
        warn(warning)
    name = simulator.label if name is None else str(name)
    if seeding is None:
        seeding = choose_seed(run_options.seed, simulator.name, simulator.parameters, expected.text)
    stream = LiveStream(simulator, seeding.seed, run_options, name, progress)
    (judgement,) = noting_replay(seeding, lambda: judge(stream, [claim]))
    if unreplayable := noting_replay(seeding, stream.own_randomness_warning):
        claim.warnings.append(unreplayable)
        warn(unreplayable)
    elif judgement.verdict is Verdict.DISAGREES and not stream.drew:
        claim.notes.append("The simulator never drew from the generator that it was given.")
    return conclude(
        judgement,
        name=name,
        parameters=simulator.parameters if parameters is None else parameters,
        seed=seeding.seed,
        replay=seeding.replay,
    )
