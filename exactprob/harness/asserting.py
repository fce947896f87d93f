"""`assert_agrees`: one check, or a search over parameters."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from concurrent.futures import Executor
from functools import partial
from typing import Any, Unpack, overload

from exactprob.claims.terms import Terms
from exactprob.core.simulator import RngChoice
from exactprob.harness.looking_into import looked_into, with_where_to_look
from exactprob.harness.suite_defaults import options_given, terms_given
from exactprob.harness.verdicts.agreement import Agreement
from exactprob.harness.verdicts.host import tell_host
from exactprob.harness.verdicts.inquiry import CheckInquiry, CheckOptions
from exactprob.harness.verifying import check


@overload
def assert_agrees(
    simulator: Callable[..., Any],
    exact: Any,
    *,
    over: None = None,
    max_seconds: float | None = None,
    **options: Unpack[CheckOptions],
) -> Agreement: ...


@overload
def assert_agrees(
    simulator: Callable[..., Any],
    exact: Any,
    *,
    over: Mapping[str, Any],
    max_seconds: float | None = None,
    **options: Unpack[CheckOptions],
) -> tuple[Agreement, ...]: ...


def assert_agrees(
    simulator: Callable[..., Any],
    exact: Any,
    *,
    over: Mapping[str, Any] | None = None,
    examples: int = 20,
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
) -> Agreement | tuple[Agreement, ...]:
    """Run a simulator until it has a verdict, and fail unless that is *agrees*.

    Args:
        simulator: `f(rng)`, `f()` on the global generators, or a `batch`, with its parameters
            bound.
        exact: A probability, a mean, a vector of means, a distribution, or a claim from
            `exactprob.claims`. Text such as `"1/n"` may name the simulator's bound parameters.
        of: What is measured: a function of the outcome, or the name or index of one of its fields.
        given: A predicate on the whole outcome. Trials in which it is false are left out.
        over: Parameters to search, each mapped to a Hypothesis strategy or to a collection that is
            tried whole. `exact`, `bounds`, `variance` and the tolerances may then be expressions
            in them, or functions of them. A failure is shrunk to a smallest case.
        examples: How many cases to draw from the strategies.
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
            given, it gives up as inconclusive at 12 times what a correct simulator needs.
        max_seconds: The same, in time. Compiling is not counted.
        budget: CPU seconds to spend on finer tolerances, once it agrees.
        rng: What it draws from: `"python"`, `"numpy"`, `"legacy"`, or `"seed"` for a fresh 32-bit
            integer in each call. By default its signature decides.
        jit: Whether to compile the simulator with Numba.
        workers: How many processes play the trials, or threads for compiled code.
        executor: A `concurrent.futures.Executor` to play them on, such as Dask's.
        name: The name in messages and reports.

    Returns:
        The result, or with `over`, one for each case.

    Raises:
        AssertionError: The simulator disagrees, or the check is inconclusive.

    Examples:
        >>> one_in = lambda rng, n: rng.randrange(n) == 0
        >>> len(assert_agrees(one_in, "1/n", over={"n": [2, 3]}, tol=0.02))
        2
    """
    __tracebackhide__ = True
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
    one_check = partial(check, run_options=run_options, of=of, given=given)
    inquiry, seed = CheckInquiry(simulator, exact, terms, of, given, rng), run_options.seed
    return asserted(one_check, simulator, exact, terms, seed, name, over, examples, inquiry)


def asserted(
    one_check: Callable[..., Agreement],
    simulator: Callable[..., Any],
    exact: Any,
    terms: Terms,
    seed: int | None,
    name: str | None,
    over: Mapping[str, Any] | None,
    examples: int,
    inquiry: CheckInquiry | None = None,
) -> Agreement | tuple[Agreement, ...]:
    """`one_check` takes the next three arguments, and `name` and perhaps `seeding` by keyword."""
    __tracebackhide__ = True
    if over is not None:
        from exactprob.harness.search import Search

        return Search(one_check, simulator, exact, terms, seed, name, inquiry).run(over, examples)
    agreement = looked_into(one_check(simulator, exact, terms, name=name), inquiry)
    failure = None
    if not agreement:
        failure = AssertionError(with_where_to_look(str(agreement), agreement, inquiry))
    tell_host(agreement, failure)
    if failure is not None:
        raise failure
    return agreement
