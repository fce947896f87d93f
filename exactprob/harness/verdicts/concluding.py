"""Turns the evidence of a check's claims into an `Agreement`."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from exactprob.claims.planning import Part, Plan
from exactprob.harness.verdicts.agreement import Agreement
from exactprob.harness.verdicts.combining import combined_fields
from exactprob.harness.verdicts.forecasting import tolerance_for
from exactprob.harness.verdicts.judging import Judgement
from exactprob.harness.verdicts.warning import warn
from exactprob.results.record import Verdict

_LOOKS = 40
_FEWEST_FOR_A_VERDICT = 200
_NOTHING_RULED_OUT = "Dependent trials rule nothing out."


class Provenance(NamedTuple):
    """Where a check's trials came from."""

    label: str
    name: str | None
    """The user's own name for the check."""
    seed: int | None
    replay: str | None
    parameters: Mapping[str, Any]

    def name_of(self, plan: Plan, part: Part) -> str:
        if self.name is not None and plan.whole is None:
            return self.name
        detail = part.name or (f"claim {plan.place_of(part) + 1}" if plan.whole else "")
        return f"{self.name or self.label}: {detail}" if detail else self.label


def conclude(plan: Plan, judgements: Sequence[Judgement], source: Provenance) -> Agreement:
    parts = tuple(
        _agreement(judgement, source, source.name_of(plan, part))
        for part, judgement in zip(plan.parts, judgements, strict=True)
    )
    if plan.whole is None:
        return parts[0]
    fields = combined_fields(plan.whole, parts, source.name or source.label)
    return Agreement(exact=plan.whole.value, **fields)


def _agreement(judgement: Judgement, source: Provenance, name: str) -> Agreement:
    claim = judgement.claim
    if judgement.measure.is_conditional:
        claim.notes.append(judgement.share_kept)
    evidence = _evidence(judgement) if judgement.looks else _no_evidence(judgement)
    if judgement.flaw:
        evidence = _no_evidence(judgement) | {"estimate": evidence["estimate"]}
    verdict = evidence.pop("verdict")
    ruled_out, needed = evidence["ruled_out"], evidence["trials_needed"]
    meaning = claim.meaning(verdict, ruled_out, needed, recorded=source.seed is None)
    promise = claim.promise
    return Agreement(
        name=name,
        verdict=verdict,
        exact=claim.expected.value,
        trials=judgement.played,
        kept=judgement.kept if judgement.measure.is_conditional else None,
        seed=source.seed,
        tol=float(promise.tol),
        slack=float(promise.slack),
        alpha=promise.alpha,
        beta=promise.beta,
        method=claim.rule.method,
        parameters=dict(source.parameters),
        assumptions=tuple(claim.assumptions),
        kind=claim.kind,
        exact_text=claim.expected.text,
        exact_value=claim.exact_value,
        limits=claim.limits,
        formula=claim.formula,
        meaning=_NOTHING_RULED_OUT if judgement.flaw else meaning,
        notes=(*filter(None, [judgement.flaw]), *claim.notes, *claim.warnings),
        weak=claim.is_weak,
        replay=source.replay if judgement.is_replayable else None,
        **evidence,
    )


def _evidence(judgement: Judgement) -> dict[str, Any]:
    claim, verdict, played = judgement.claim, judgement.verdict, list(judgement.looks)
    claim.settle_tolerance(verdict)
    warned = len(claim.warnings)
    claim.review(Verdict.INCONCLUSIVE if judgement.flaw else verdict)
    for warning in claim.warnings[warned:]:
        warn(warning)
    if violation := claim.violated_assumption():
        claim.notes.append(violation)
        verdict = Verdict.INCONCLUSIVE if verdict is Verdict.AGREES else verdict
    shown = _LOOKS if len(claim.targets) == 1 else _LOOKS // 3  # each costs a search an entry
    kept = [played[i] for i in np.unique(np.linspace(0, len(played) - 1, shown).astype(int))]
    estimate, low, high = bounds = claim.intervals([judgement.looks[n] for n in kept], verdict)
    gap, ruled_out = float(claim.promise.gap), claim.ruled_out()
    if verdict is Verdict.AGREES:
        ruled_out = min(ruled_out if ruled_out and ruled_out > 0 else gap, gap)
    elif ruled_out is not None:
        ruled_out = max(ruled_out, gap * 1.01)
    needed = None
    if verdict is Verdict.INCONCLUSIVE and not violation:
        fewest, needed = (round_up(max(n, 1.25 * judgement.played)) for n in judgement.forecast())
        if needed > 3 * fewest:
            claim.notes.append(f"As few as {fewest:,} may do, if it lies well within its limits.")
    estimates = tuple(estimate[-1].tolist())
    intervals = tuple(zip(low[-1].tolist(), high[-1].tolist(), strict=True))
    return {
        "verdict": verdict,
        "estimate": estimates if claim.display.per_entry else estimates[0],
        "interval": intervals if claim.display.per_entry else intervals[0],
        "ruled_out": ruled_out,
        "trials_needed": needed,
        "p_value": claim.p_value(),
        "quick_tol": _quick_tol(judgement) if verdict is Verdict.AGREES else None,
        "trace": claim.trace(kept, bounds),
        "rows": claim.rows(estimate[-1]),
    }


def _quick_tol(judgement: Judgement) -> float | None:
    early = [n for n in judgement.looks if n <= (judgement.in_a_second or 0)]
    if not early or not _FEWEST_FOR_A_VERDICT <= early[-1] < judgement.played:
        return None
    return tolerance_for(judgement.claim, judgement.looks[early[-1]], early[-1] / judgement.played)


def _no_evidence(judgement: Judgement) -> dict[str, Any]:
    """The rule has seen nothing, as when a condition never held."""
    claim, anywhere = judgement.claim, (-math.inf, math.inf)
    size = len(claim.targets)
    return {
        "verdict": Verdict.INCONCLUSIVE,
        "estimate": (math.nan,) * size if claim.display.per_entry else math.nan,
        "interval": (anywhere,) * size if claim.display.per_entry else anywhere,
        "ruled_out": None,
        "trials_needed": None,
    }


def round_up(trials: float) -> int:
    """To two significant digits: an estimate should not look exact."""
    step = 10 ** max(0, math.floor(math.log10(max(trials, 1))) - 1)
    return math.ceil(trials / step) * step
