"""`assert_agrees`: one check, or a search over parameters."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from concurrent.futures import Executor
from typing import Any, overload

from exactprob.harness.options import Effort, Terms
from exactprob.harness.verifying import check, recorded
from exactprob.results import Agreement


@overload
def assert_agrees(
    simulator: Callable[..., Any], exact: Any, *, over: None = None, **options: Any
) -> Agreement: ...


@overload
def assert_agrees(
    simulator: Callable[..., Any], exact: Any, *, over: Mapping[str, Any], **options: Any
) -> tuple[Agreement, ...]: ...


def assert_agrees(  # type: ignore[misc]
    simulator: Callable[..., Any],
    exact: Any,
    *,
    over: Mapping[str, Any] | None = None,
    examples: int = 20,
    tol: Any = None,
    rel_tol: Any = None,
    bounds: Any = None,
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
) -> Agreement | tuple[Agreement, ...]:
    """Like `verify`, but raise AssertionError unless the verdict is agrees.

    `over` maps parameters to Hypothesis strategies, from which up to `examples` are drawn, or to
    collections, which are tried whole. `exact`, `bounds`, `variance` and the tolerances may then
    be expressions in the parameters, or functions of them. A failure is shrunk to a smallest case.

    >>> one_in = lambda rng, n: rng.randrange(n) == 0
    >>> len(assert_agrees(one_in, "1/n", over={"n": [2, 3]}, tol=0.02))
    2
    """
    __tracebackhide__ = True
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
    if over is not None:
        from exactprob.harness.search import Search

        return Search(simulator, exact, terms, effort, name).run(over, examples)
    agreement = recorded(check(simulator, exact, terms, effort, name=name))
    if not agreement:
        raise AssertionError(str(agreement))
    return agreement
