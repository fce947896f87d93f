"""The result of several claims together, from the result of each."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Sequence
from typing import Any

from exactprob.core.expected import Expected
from exactprob.results.figures import last_look
from exactprob.results.record import Look, Record, Verdict

_UNKNOWN = Look(0, math.nan, -math.inf, math.inf)


def combined_fields(whole: Expected, parts: Sequence[Record], name: str) -> dict[str, Any]:
    """It disagrees if any part does, and agrees only if all do."""
    counts, first = Counter(part.verdict for part in parts), parts[0]
    verdict = next(
        v for v in (Verdict.DISAGREES, Verdict.INCONCLUSIVE, Verdict.AGREES) if counts[v]
    )
    alpha = min(1.0, float(f"{math.fsum(part.alpha for part in parts):.12g}"))
    beta = max(part.beta for part in parts)
    looks = [last_look(part) or _UNKNOWN for part in parts]
    needed = [part.trials_needed for part in parts if part.trials_needed]
    p_values = [x.p_value * (alpha / x.alpha) for x in parts if x.p_value is not None]
    shared = [note for note in first.notes if all(note in part.notes for part in parts)]
    sentences = (*whole.assumptions, *(text for part in parts for text in part.assumptions))
    return {
        "name": name,
        "verdict": verdict,
        "estimate": tuple(look.estimate for look in looks),
        "interval": tuple((look.low, look.high) for look in looks),
        "trials": max(part.trials for part in parts),
        "seed": first.seed,
        "tol": max(part.tol for part in parts),
        "slack": max(part.slack for part in parts),
        "alpha": alpha,
        "beta": beta,
        "method": first.method if first.is_enumerated else "each claim's own, on the same trials",
        "parameters": first.parameters,
        "assumptions": tuple(dict.fromkeys(sentences)),
        "kind": "all_of",
        "exact_text": whole.text,
        "meaning": _meaning(verdict, counts[verdict], parts, alpha, beta),
        "trials_needed": max(needed) if needed and verdict is Verdict.INCONCLUSIVE else None,
        "p_value": min(1.0, *p_values) if p_values else None,
        "notes": (*whole.notes, *shared),
        "weak": any(part.weak for part in parts),
        "replay": first.replay if all(part.replay for part in parts) else None,
        "parts": tuple(parts),
        **enumerated_fields(parts),
    }


def enumerated_fields(parts: Sequence[Record]) -> dict[str, Any]:
    """What the engine made of them, where it was run on any."""
    findings = [part.enumerated_matches for part in parts if part.enumerated is not None]
    if not findings or (len(findings) < len(parts) and False not in findings):
        return {}
    return {
        "enumerated": f"{findings.count(True)} of {len(parts)} hold",
        "enumerated_matches": False if False in findings else None if None in findings else True,
    }


def _meaning(
    verdict: Verdict, count: int, parts: Sequence[Record], alpha: float, beta: float
) -> str:
    deciding = [part for part in parts if part.verdict is verdict]
    if all(part.is_enumerated or part.enumerated_matches is False for part in deciding):
        return deciding[0].meaning
    if verdict is Verdict.AGREES:
        return (
            "Each claim agrees. A simulator that is off by the tolerance in any one passes with "
            f"probability below {beta:g}."
        )
    some = f"{count:,} of its {len(parts):,} claims"
    if verdict is Verdict.INCONCLUSIVE:
        return f"The trials leave {some} open."
    return (
        f"The trials contradict {some}. A simulator that meets them all fails this check with "
        f"probability below {alpha:g}."
    )
