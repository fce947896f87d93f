"""`verify`: play blocks of trials until the rule has its answer."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from concurrent.futures import Executor
from dataclasses import replace
from typing import Any

from exactprob.claims.planning import Plan, plan_for
from exactprob.claims.terms import Terms
from exactprob.core.seeds import derived_seed
from exactprob.core.simulator import RngChoice, Simulator, read_simulator
from exactprob.harness.looking_harder import within_budget
from exactprob.harness.looking_into import looked_into
from exactprob.harness.streams.live import Progress
from exactprob.harness.streams.options import RunOptions
from exactprob.harness.streams.playing import LiveTrials
from exactprob.harness.streams.seeding import Seeding, choose_seed
from exactprob.harness.streams.under_hypothesis import off_the_clock
from exactprob.harness.suite_defaults import options_given, terms_given
from exactprob.harness.verdicts.agreement import Agreement
from exactprob.harness.verdicts.concluding import Provenance, conclude
from exactprob.harness.verdicts.host import hand_back
from exactprob.harness.verdicts.inquiry import CheckInquiry
from exactprob.process.supervising import all_cpu_seconds, seconds_since


def verify(
    simulator: Callable[..., Any],
    exact: Any,
    *,
    of: Any = None,
    given: Callable[[Any], Any] | None = None,
    tol: Any = None,
    rel_tol: Any = None,
    bounds: Any = None,
    variance: Any = None,
    slack: Any = 0,
    alpha: float | None = None,
    beta: float | None = None,
    seed: int | None = None,
    max_trials: int | None = None,
    max_seconds: float | None = None,
    budget: float | None = None,
    rng: RngChoice | None = None,
    jit: bool = False,
    workers: int | None = None,
    executor: Executor | None = None,
    name: str | None = None,
) -> Agreement:
    """Run a simulator until it agrees or disagrees with an exact answer, or a limit is reached.

    Args:
        simulator: `f(rng)`, `f()` on the global generators, or a `batch`, with its parameters
            bound.
        exact: A probability, a mean, a vector of means, a distribution, or a claim from
            `exactprob.claims`. Text such as `"1/n"` may name the simulator's bound parameters.
        of: What is measured: a function of the outcome, or the name or index of one of its fields.
        given: A predicate on the whole outcome. Trials in which it is false are left out.
        tol: The gap that agreement rules out. The default is 1% of a standard deviation, or 0.01
            for a law or a CDF.
        rel_tol: `tol` as a share of the exact value. For a law, of each outcome's chance.
        bounds: `(low, high)` that hold every outcome, or a pair for each entry. It makes a number a
            mean, and a sequence or a mapping a vector of means.
        variance: The outcomes' variance, or more, which is assumed; or one for each entry. It makes
            a mean as `bounds` does. `"estimate"` takes it from a discarded pilot.
        slack: How far an approximate formula may itself be off.
        alpha: The chance that a correct simulator disagrees, at most: 1e-9, or the suite's setting.
        beta: The chance that a simulator that is off by `slack + tol` agrees, at most.
        seed: A whole number that replays the trials. By default it comes from the pytest run, or
            is fresh.
        max_trials: The most trials to play, those of pilots and guards included. With no limit
            given, it gives up as inconclusive at 12 times what a correct simulator would need.
        max_seconds: The same, in time. Compiling is not counted. A trial that is still running
            a second later is stopped, and named.
        budget: CPU seconds to spend on finer tolerances, once it agrees.
        rng: What it draws from: `"python"`, `"numpy"`, `"legacy"`, or `"seed"` for a fresh 32-bit
            integer in each call. By default its signature decides.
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
    terms = terms_given(
        tol=tol,
        rel_tol=rel_tol,
        bounds=bounds,
        variance=variance,
        slack=slack,
        alpha=alpha,
        beta=beta,
    )
    run_options = options_given(
        seed=seed,
        max_trials=max_trials,
        max_seconds=max_seconds,
        rng=rng,
        jit=jit,
        workers=workers,
        executor=executor,
        budget=budget,
    )
    agreement = check(simulator, exact, terms, run_options, of=of, given=given, name=name)
    agreement = looked_into(agreement, CheckInquiry(simulator, exact, terms, of, given, rng))
    hand_back(agreement)
    return agreement


@off_the_clock()
def check(
    function: Callable[..., Any] | Simulator,
    exact: Any,
    terms: Terms,
    run_options: RunOptions,
    *,
    of: Any = None,
    given: Any = None,
    name: str | None = None,
    parameters: Mapping[str, Any] | None = None,
    seeding: Seeding | None = None,
    progress: Progress | None = None,
) -> Agreement:
    """What `verify` does, for callers that name, seed or watch the check themselves."""
    began = all_cpu_seconds()
    simulator = (
        function if isinstance(function, Simulator) else read_simulator(function, run_options.rng)
    )
    plan = plan_for(exact, terms, simulator.names, of, given)
    if seeding is None:
        seeding = choose_seed(run_options.seed, simulator.name, simulator.parameters, plan.text)
    name = plan.name if name is None else name
    name = None if name is None else str(name)
    seed, replay = seeding
    known = simulator.parameters if parameters is None else parameters

    def step(plan: Plan, number: int = 0, seconds: float | None = None) -> Agreement:
        own = Seeding(derived_seed(seed, "finer", number) if number else seed, replay)
        options = replace(run_options, max_seconds=seconds or run_options.max_seconds)
        trials = LiveTrials(simulator, own, options, progress)
        judged = trials.judge(plan.parts, simulator.label if name is None else name)
        return conclude(plan, judged, Provenance(simulator.label, name, seed, replay, known))

    found = within_budget(step, plan, run_options.budget) if run_options.budget else step(plan)
    return replace(found, seconds=seconds_since(began))
