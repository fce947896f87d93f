"""A budget: once a check agrees, it goes on to finer tolerances until the time is spent.

Step k is a whole check on fresh trials, at tol / 2^k, with alpha / 2^(k + 1). A wrong `ruled_out`
needs the first step that it is wrong about to pass, so beta is not split.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable
from dataclasses import replace
from fractions import Fraction
from typing import TypeVar

import numpy as np

from exactprob.claims.planning import Part, Plan
from exactprob.core.arguments import rational
from exactprob.errors import InputError
from exactprob.harness.streams.playing import SlowSimulatorError
from exactprob.harness.verdicts.agreement import Agreement
from exactprob.harness.verdicts.host import unannounced
from exactprob.process.supervising import cpu_seconds
from exactprob.results.record import Record, Verdict

Step = Callable[[Plan, int, float | None], Agreement]
"""Judges a plan as the step of this number, within so many seconds."""
_MOST_STEPS = 20
_R = TypeVar("_R", bound=Record)


def within_budget(step: Step, plan: Plan, seconds: float) -> Agreement:
    first = last = step(_sharing_alpha(plan, 2), 0, None)
    end, trials, parts = cpu_seconds() + seconds, first.trials, first.parts or (first,)
    for number in itertools.takewhile(lambda _: cpu_seconds() < end, range(1, _MOST_STEPS)):
        if not last:
            break
        finer = (_finer(part, x, 2**number) for part, x in zip(plan.parts, parts, strict=True))
        shared = _sharing_alpha(replace(plan, parts=tuple(finer)), 2 ** (number + 1))
        try:
            with unannounced():
                found = step(shared, number, max(end - cpu_seconds(), 1e-3))
        except (InputError, SlowSimulatorError):  # There is no time for this step's pilot.
            break
        trials += found.trials
        if found.verdict is Verdict.INCONCLUSIVE and not _has_a_flaw(found):
            break
        last = found
    notes = last.notes
    if last is not first:
        notes += (f"It agreed at a tolerance of {first.tol:g}, and its budget took it further.",)
    parts = tuple(map(_with_terms_of, first.parts, last.parts))
    return replace(_with_terms_of(first, last), trials=trials, notes=notes, parts=parts)


def _has_a_flaw(record: Record) -> bool:
    """Whether its trials broke an assumption, so that more of them would settle nothing."""
    if record.parts:
        return any(map(_has_a_flaw, record.parts))
    is_open = record.verdict is Verdict.INCONCLUSIVE and record.trials_needed is None
    return is_open and not np.isnan(record.estimate).all()


def _sharing_alpha(plan: Plan, shares: int) -> Plan:
    parts = (replace(part, terms=part.terms.with_share_of_alpha(shares)) for part in plan.parts)
    return replace(plan, parts=tuple(parts))


def _finer(part: Part, first: Record, times: int) -> Part:
    terms = part.terms
    if terms.rel_tol is not None:
        terms = replace(terms, rel_tol=rational(terms.rel_tol, "rel_tol") / times)
    if terms.rel_tol is None or terms.tol is not None:
        terms = replace(terms, tol=Fraction(repr(first.tol)) / times)
    return replace(part, terms=terms)


def _with_terms_of(first: Record, last: _R) -> _R:
    """The tolerance that was asked for, and the alpha that all steps share."""
    alpha = 2 * first.alpha
    meaning = last.meaning
    if last.verdict is Verdict.DISAGREES:
        meaning = meaning.replace(f"below {last.alpha:g}.", f"below {alpha:g}.")
    return replace(last, tol=first.tol, alpha=alpha, meaning=meaning, quick_tol=first.quick_tol)
