"""Turns a claim's evidence into an `Agreement`."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from exactprob.harness.agreement import Agreement
from exactprob.harness.judging import Judgement
from exactprob.harness.warning import warn
from exactprob.results.record import Verdict

_LOOKS = 40


def conclude(
    judgement: Judgement,
    *,
    name: str,
    parameters: Mapping[str, Any],
    seed: int | None,
    replay: str | None,
) -> Agreement:
    claim, verdict, looks = judgement.claim, judgement.verdict, judgement.looks
    rule, promise = claim.rule, claim.rule.promise
    warned = len(claim.warnings)
    claim.review(verdict)
    for warning in claim.warnings[warned:]:
        warn(warning)
    if violation := rule.violated_assumption():
        claim.notes.append(violation)
        verdict = Verdict.INCONCLUSIVE if verdict is Verdict.AGREES else verdict
    shown = _LOOKS if len(claim.targets) == 1 else _LOOKS // 3  # each costs a search an entry
    kept = [looks[i] for i in np.unique(np.linspace(0, len(looks) - 1, shown).astype(int))]
    estimate, low, high = bounds = claim.intervals(kept, verdict)
    gap, ruled_out = float(promise.gap), rule.ruled_out()
    if verdict is Verdict.AGREES:
        ruled_out = min(ruled_out or gap, gap)
    elif ruled_out is not None:
        ruled_out = max(ruled_out, gap * 1.01)
    needed = None
    if verdict is Verdict.INCONCLUSIVE and not violation:
        needed = round_up(max(rule.cost(), 1.25 * rule.trials))
    estimates = tuple(estimate[-1].tolist())
    intervals = tuple(zip(low[-1].tolist(), high[-1].tolist(), strict=True))
    return Agreement(
        name=name,
        verdict=verdict,
        exact=claim.expected.value,
        estimate=estimates if claim.display.per_entry else estimates[0],
        interval=intervals if claim.display.per_entry else intervals[0],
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
        exact_text=claim.expected.text,
        exact_value=claim.exact_value,
        formula=claim.formula,
        meaning=claim.meaning(verdict, ruled_out, needed, recorded=seed is None),
        ruled_out=ruled_out,
        trials_needed=needed,
        notes=(*claim.notes, *claim.warnings),
        weak=claim.is_weak,
        replay=replay,
        trace=claim.trace([look[0] for look in kept], bounds),
        rows=claim.rows(estimate[-1]),
    )


def round_up(trials: float) -> int:
    """To two significant digits: an estimate should not look exact."""
    step = 10 ** max(0, math.floor(math.log10(max(trials, 1))) - 1)
    return math.ceil(trials / step) * step
