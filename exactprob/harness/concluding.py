"""Turns a rule's evidence into an `Agreement`."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from exactprob.harness.claims import Claim
from exactprob.results.agreement import Agreement, Look, Verdict
from exactprob.results.message import meaning
from exactprob.stats.rule import Bounds

_LOOKS = 40


def conclude(
    claim: Claim,
    verdict: Verdict,
    states: Sequence[tuple[Any, ...]],
    *,
    name: str,
    parameters: Mapping[str, Any],
    seed: int | None,
    replay: str | None,
) -> Agreement:
    """`states` are some of the rule's looks, ending with the last."""
    rule, promise = claim.rule, claim.rule.promise
    gap = float(promise.gap)
    if doubt := rule.doubt():
        claim.notes.append(doubt)
        verdict = Verdict.INCONCLUSIVE if verdict is Verdict.AGREES else verdict
    looks = _LOOKS if len(claim.targets) == 1 else _LOOKS // 3  # each costs a search an entry
    kept = [states[i] for i in np.unique(np.linspace(0, len(states) - 1, looks).astype(int))]
    estimate, low, high = bounds = Bounds(*map(np.array, rule.bounds(kept, verdict)))
    ruled_out = rule.ruled_out()
    if verdict is Verdict.AGREES:
        # Widening an interval is always valid, and the verdict itself bounds each end.
        low[-1] = np.clip(low[-1], claim.targets - gap, claim.targets)
        high[-1] = np.clip(high[-1], claim.targets, claim.targets + gap)
        ruled_out = min(ruled_out or gap, gap)
    elif ruled_out is not None:
        ruled_out = max(ruled_out, gap * 1.01)
    needed = None
    if verdict is Verdict.INCONCLUSIVE and not doubt:
        needed = round_up(max(rule.cost(), 1.25 * rule.trials))
    estimates = tuple(estimate[-1].tolist())
    intervals = tuple(zip(low[-1].tolist(), high[-1].tolist(), strict=True))
    one_number = claim.kind in ("probability", "mean")
    return Agreement(
        name=name,
        verdict=verdict,
        exact=claim.exact,
        estimate=estimates if claim.kind == "vector" else estimates[0],
        interval=intervals if claim.kind == "vector" else intervals[0],
        trials=rule.trials,
        seed=seed,
        tol=float(promise.tol),
        slack=float(promise.slack),
        alpha=promise.alpha,
        beta=promise.beta,
        method=rule.method,
        parameters=dict(parameters),
        assumptions=tuple(claim.assumptions),
        kind=claim.kind,
        exact_text=claim.text,
        exact_value=float(claim.targets[0]) if one_number else None,
        formula=claim.formula,
        meaning=meaning(
            verdict,
            claim.kind,
            gap=gap,
            slack=float(promise.slack),
            alpha=promise.alpha,
            beta=promise.beta,
            ruled_out=ruled_out,
            needed=needed,
            recorded=seed is None,
        ),
        ruled_out=ruled_out,
        trials_needed=needed,
        notes=(*claim.notes, *claim.warnings),
        weak=claim.kind == "probability" and bool(abs(claim.targets[0] - 0.5) < gap),
        replay=replay,
        trace=_trace(claim, [state[0] for state in kept], bounds),
        rows=claim.rows(estimate[-1]),
    )


def round_up(trials: float) -> int:
    """To two significant digits: an estimate should not look exact."""
    step = 10 ** max(0, math.floor(math.log10(max(trials, 1))) - 1)
    return math.ceil(trials / step) * step


def _trace(claim: Claim, trials: list[int], bounds: Bounds) -> tuple[Look, ...]:
    estimate, low, high = bounds
    if claim.kind == "vector":
        estimate, low, high = (x - claim.targets for x in bounds)
        estimate, low, high = (
            np.abs(estimate),
            np.maximum(low, -high).clip(0),
            np.maximum(high, -low),
        )
    columns = (x.max(axis=1).tolist() for x in (estimate, low, high))
    looks = map(Look, trials, *columns)
    return tuple(look for look in looks if math.isfinite(look.high - look.low))
