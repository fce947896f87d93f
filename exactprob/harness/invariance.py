"""`assert_invariant`: a Markov kernel keeps its target's law, and moves."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from concurrent.futures import Executor
from dataclasses import replace
from typing import Any

from exactprob.claims import all_of, at_least, claim
from exactprob.claims.planning import plan_for
from exactprob.claims.terms import Terms
from exactprob.core.arguments import rational, whole
from exactprob.core.numerals import counted
from exactprob.core.simulator import RngChoice, read_simulator
from exactprob.errors import InputError
from exactprob.harness.asserting import asserted
from exactprob.harness.stepping import trials_of
from exactprob.harness.suite_defaults import options_given, terms_given
from exactprob.harness.verdicts.agreement import Agreement
from exactprob.harness.verifying import check

_NO_MIXING = "This does not certify mixing: the chain may never reach some of the target's states."


def assert_invariant(
    step: Callable[..., Any],
    target: Any,
    *,
    steps: int = 5,
    moves: Any = 0.01,
    over: Mapping[str, Any] | None = None,
    examples: int = 20,
    tol: Any = None,
    rel_tol: Any = None,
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
) -> Any:
    """Fail unless a state drawn from the target moves, and keeps its law in one step and many.

    Args:
        step: `step(rng, state)` or `step(state)`, which gives the next state; or a `batch` of
            `step(rng, states)`.
        target: A finite law, a SciPy distribution, or a `cdf`.
        steps: How many a trial takes. More of them let a small fault add up.
        moves: The least chance that a trial ever leaves its start. *Agrees* rules out half of it.
        over: As for `assert_agrees`. The target may be a function of those parameters.
        examples: As for `assert_agrees`.
        tol: The gap from the target that agreement rules out. The default is 0.01.
        rel_tol: For a finite law, a share of each state's chance.
        slack: How far the target may itself be off.
        alpha: The chance that a correct kernel disagrees, at most.
        beta: The chance that one that is off by `slack + tol` agrees, at most.
        seed: A whole number that replays the trials.
        max_trials: The most trials to play, each of `steps` steps.
        max_seconds: The most time to spend.
        budget: CPU seconds to spend on finer tolerances, once it agrees.
        rng: As for `verify`.
        jit: Whether to compile the step with Numba. It needs a finite law.
        workers: How many processes play the trials, or threads for compiled code.
        executor: A `concurrent.futures.Executor` to play them on, such as Dask's.
        name: The name in messages and reports.

    Returns:
        An `Agreement` whose last part is the claim that it moves. With `over`, one for each case.

    Raises:
        AssertionError: The kernel disagrees, or the check is inconclusive.

    Examples:
        >>> turn = lambda rng, place: (place + rng.choice([-1, 1])) % 3
        >>> print(assert_invariant(turn, dict.fromkeys(range(3), "1/3"), tol=0.03).verdict)
        agrees
    """
    __tracebackhide__ = True
    steps, least = whole(steps, "steps", 1, 10**6), rational(moves, "moves")
    if not 0 < least <= 1:
        raise InputError(f"moves is {moves}, but it must be a chance above 0.")
    moving = at_least(least, tol=least / 2, slack=0, of=1, name="moving")
    terms = terms_given(tol=tol, rel_tol=rel_tol, slack=slack, alpha=alpha, beta=beta)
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

    def check_kernel(function: Any, law: Any, terms: Terms, **naming: Any) -> Agreement:
        kernel = read_simulator(function, rng, is_step=True)
        alone = plan_for(law, Terms(), kernel.names)
        if any(part.measure for part in alone.parts):
            raise InputError("The target must be the law of the whole state, with no of or given.")
        expected = alone.whole or alone.parts[0].expected
        # Many steps let a small fault add up, but a cycle of as many would hide a large one.
        kept = [
            claim(law, of=place, name=f"the state after {counted(count, 'step')}")
            for count, place in {steps: 0, 1: 2}.items()
        ]
        plan = plan_for(all_of(*kept, moving), terms, kernel.names)
        notes = (*expected.notes, _NO_MIXING)
        whole = replace(expected, text=f"keeping {expected.text}", notes=notes)
        trials = trials_of(kernel, expected, steps, jit)
        return check(trials, replace(plan, whole=whole), terms, run_options, **naming)

    return asserted(check_kernel, step, target, terms, run_options.seed, name, over, examples)
