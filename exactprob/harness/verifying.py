"""`verify`: play blocks of trials until the rule has its answer."""

from __future__ import annotations

import contextlib
import inspect
import math
import sys
import warnings
from collections.abc import Callable, Mapping
from concurrent.futures import Executor
from pathlib import Path
from typing import Any

from exactprob.context import host
from exactprob.errors import ExactProbWarning
from exactprob.harness.claims import Claim, make_claim
from exactprob.harness.concluding import conclude, round_up
from exactprob.harness.options import Effort, Terms
from exactprob.harness.seeds import Seeding, choose_seed, noting_replay
from exactprob.harness.under_hypothesis import off_the_clock
from exactprob.numerals import parse_number
from exactprob.results import Agreement, Verdict
from exactprob.sampling.job import Job
from exactprob.sampling.run import Run
from exactprob.simulator import describe
from exactprob.stats.means import BoundedMeanRule

Progress = Callable[[int, float], None]
"""Told the trials so far, and about how many are expected."""

_CAP = 12
_LONG_SECONDS = 60
_HOPELESS = 1e12
_HOPELESS_AFTER = 2**20
_OURS = (str(Path(__file__).parents[1]), contextlib.__file__)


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
    """Run a simulator until it agrees or disagrees with `exact`, or a limit is reached.

    A correct simulator disagrees with probability at most `alpha`. One that is off by
    `slack + tol` or more agrees with probability at most `beta`.

    `exact` is a probability; a mean, with `bounds` or `variance`; a sequence of means, with
    `bounds`; a law; or a continuous distribution. docs/testing.md describes every argument.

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
    effort = Effort(
        seed=seed,
        max_trials=max_trials,
        max_seconds=max_seconds,
        rng=rng,
        jit=jit,
        workers=workers,
        executor=executor,
    )
    return recorded(check(simulator, exact, terms, effort, name=name))


@off_the_clock()
def check(
    function: Callable[..., Any],
    exact: Any,
    terms: Terms,
    effort: Effort,
    *,
    name: str | None = None,
    parameters: Mapping[str, Any] | None = None,
    seeding: Seeding | None = None,
    progress: Progress | None = None,
) -> Agreement:
    """What `verify` does, for callers that name, seed or watch the check themselves."""
    simulator = describe(function, effort.rng)
    if isinstance(exact, str):
        exact = parse_number(exact, simulator.parameters)
    claim = make_claim(exact, terms)
    if effort.jit:
        claim.assumptions.append("The compiled code plays every trial as the Python code would.")
    for warning in claim.warnings:
        warn(warning)
    name = simulator.label if name is None else str(name)
    seeding = seeding or choose_seed(effort.seed, simulator.name, simulator.parameters, claim.text)
    cap = round_up(max(_CAP * claim.rule.cost(), 1000))
    run = Run(
        Job(simulator, claim.tally, seeding.seed, effort.jit),
        max_trials=cap if effort.unlimited else effort.max_trials,
        max_seconds=effort.max_seconds,
        workers=effort.workers,
        executor=effort.executor,
    )
    forecast = _Forecast(name, run, claim, effort, progress)
    verdict, states = noting_replay(seeding, lambda: _sample(run, claim, forecast))
    if unreplayable := noting_replay(seeding, lambda: own_randomness_warning(run)):
        claim.warnings.append(unreplayable)
        warn(unreplayable)
    elif verdict is Verdict.DISAGREES and not run.drew:
        claim.notes.append("The simulator never drew from the generator that it was given.")
    if verdict is Verdict.AGREES:
        warn_of_loose_bounds(claim, terms)
    return conclude(
        claim,
        verdict,
        states,
        name=name,
        parameters=simulator.parameters if parameters is None else parameters,
        seed=seeding.seed,
        replay=seeding.replay,
    )


def recorded(agreement: Agreement) -> Agreement:
    """Tell the surrounding test run."""
    if (run := host()) is not None:
        run.record(agreement)
    return agreement


def own_randomness_warning(run: Run) -> str | None:
    if not run.has_own_randomness():
        return None
    return (
        f"{run.job.simulator.label} has randomness or state of its own, so the seed will not "
        "replay it and it runs on one worker. Draw only from the generator that is passed in."
    )


def warn_of_loose_bounds(claim: Claim, terms: Terms) -> None:
    """The default tolerance takes half the range for a standard deviation that may be far less."""
    rule = claim.rule
    defaulted = terms.tol is None and terms.rel_tol is None
    if (
        defaulted
        and isinstance(rule, BoundedMeanRule)
        and 1e-6 < rule.spread() / rule.promise.tol < 5
    ):
        claim.warnings.append(
            f"The default tolerance {float(rule.promise.tol):g} comes from the bounds, and is wide "
            f"for outcomes whose standard deviation is {rule.spread():.2g}. Give a smaller tol."
        )
        warn(claim.warnings[-1])


def warn(text: str) -> None:
    """Warn at the user's line, however deep in the package this is."""
    level, frame = 1, inspect.currentframe()
    while frame is not None and frame.f_code.co_filename.startswith(_OURS):
        level, frame = level + 1, frame.f_back
    warnings.warn(text, ExactProbWarning, stacklevel=level)


def _sample(run: Run, claim: Claim, forecast: _Forecast) -> tuple[Verdict, list[tuple[Any, ...]]]:
    rule, verdict = claim.rule, Verdict.INCONCLUSIVE
    states: list[tuple[Any, ...]] = []
    with contextlib.closing(run.summaries()) as summaries:
        for summary in summaries:
            claim.add(summary)
            verdict = rule.look()
            if verdict is not Verdict.INCONCLUSIVE:
                break
            if not states or rule.trials >= 1.2 * states[-1][0]:
                states.append(rule.state())
                if not forecast.worth_going_on():
                    break
            forecast.report()
    return verdict, [*(state for state in states if state[0] < rule.trials), rule.state()]


class _Forecast:
    """Keeps the user told what a run will cost."""

    def __init__(
        self, name: str, run: Run, claim: Claim, effort: Effort, progress: Progress | None
    ) -> None:
        self._name, self._run, self._claim = name, run, claim
        self._effort, self._progress = effort, progress
        self._expected = 0.0
        self._announced = False

    def report(self) -> None:
        if self._progress:
            self._progress(self._run.trials, self._expected)

    def worth_going_on(self) -> bool:
        run, effort = self._run, self._effort
        cost = self._claim.rule.cost()
        self._expected = min(cost, effort.max_trials or cost)
        if cost > _HOPELESS and effort.unlimited:
            if run.trials < _HOPELESS_AFTER:
                return True
            self._claim.notes.append(
                "Stopped early, since the check would take over 1e12 trials. Give a wider "
                "tolerance, use importance sampling, or set max_trials to run it anyway."
            )
            return False
        seconds = min(self._expected * run.seconds_a_trial, effort.max_seconds or math.inf)
        timed = run.trials * run.seconds_a_trial > 0.2
        if timed and not self._announced and seconds > _LONG_SECONDS:
            self._announced = True
            text = (
                f"exactprob: {self._name} needs about {round_up(cost):,} trials, and will run for "
                f"about {_duration(seconds)}. Twice the tolerance costs a quarter as much; "
                "see also jit=True, workers= and max_seconds=."
            )
            if (test_run := host()) is not None:
                test_run.announce(text)
            else:
                print(text, file=sys.stderr, flush=True)
        return True


def _duration(seconds: float) -> str:
    for unit, length in (("days", 86400), ("hours", 3600), ("minutes", 60)):
        if seconds >= 2 * length:
            return f"{seconds / length:,.0f} {unit}"
    return f"{seconds:.0f} seconds"
