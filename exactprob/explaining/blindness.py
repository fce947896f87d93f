"""`blind_spots`: the small edits that change the answer by less than a check's tolerance."""

from __future__ import annotations

import math
from collections.abc import Callable
from decimal import ROUND_FLOOR, Context, Decimal
from typing import Any, NamedTuple, Unpack

import numpy as np

from exactprob.claims.base import Decision
from exactprob.claims.planning import Part
from exactprob.core.expected import ExpectedLaw
from exactprob.core.numerals import counted
from exactprob.explaining.asked import DEFAULT_SECONDS, EditOptions, read_inquiry
from exactprob.explaining.trying import Bench, Clock
from exactprob.explaining.unedited import Unedited, limits_of, weigh_all
from exactprob.explaining.weighing import Case, cases_of, gap_from_claim, sampled, seen_gap
from exactprob.harness.verdicts.inquiry import CheckInquiry
from exactprob.results.explanation import Edit, Explanation
from exactprob.results.record import Record, Verdict

_FINER = 5
"""Where the engine cannot say whether an edit matters, a check so many times finer is asked."""


def blind_spots(
    simulator: Callable[..., Any],
    exact: Any,
    *,
    max_seconds: float = DEFAULT_SECONDS,
    **options: Unpack[EditOptions],
) -> Explanation:
    """List the small edits that break the claim by less than the check's tolerance.

    The check makes no promise to catch those. Edits that change nothing are left out.

    Args:
        simulator: As for `assert_agrees`.
        exact: The claim, as for `assert_agrees`.
        max_seconds: The time for the whole search.
        **options: Any other option of the check, as for `explain`.

    Returns:
        The edits, each with its `gap`, largest first, and what would catch them all.

    Examples:
        >>> def jackpot(rng):
        ...     return rng.randrange(100) == 0
        >>> print(blind_spots(jackpot, "1/100").edits[-1].after)
        return rng.randrange(101) == 0
    """
    return find_blind_spots(read_inquiry(simulator, exact, options), max_seconds)


class _Missed(NamedTuple):
    """How far an edit moves the answer, in the part of the claim where that is easiest to see."""

    gap: float
    is_exact: bool


def find_blind_spots(inquiry: CheckInquiry, max_seconds: float = DEFAULT_SECONDS) -> Explanation:
    clock, cases = Clock(max_seconds), cases_of(inquiry)
    weighed = weigh_all(cases, inquiry.seed or 0, clock)
    for one in weighed:
        # With a limit on time, only the tolerances may be learnt.
        records = one.sample(clock.share(10 * len(weighed)))
        if any(record.verdict is Verdict.DISAGREES for record in records):
            name, claim = one.case.simulator.label, one.case.plan.text
            return Explanation(headline=f"{name} disagrees with {claim}, so the check fails now.")
    search = _Blindness(Bench(inquiry.simulator, clock), weighed)
    edits, bench = search.run(), search.bench
    first = weighed[0]
    tolerances = {record.tol for one in weighed for record in one.records or []}
    at = f" at a tolerance of {min(tolerances):g}" if len(tolerances) == 1 else ""
    name = first.case.simulator.label if len(cases) == 1 else first.case.simulator.name
    count = f"{len(edits) or 'none'} of {counted(search.tried, 'small edit')}"
    end = ":" if edits else ", as far as is known." if search.unsure else "."
    return Explanation(
        headline=f"The check of {name}{at} could miss {count}{end}",
        edits=tuple(edits),
        findings=(*search.findings(edits), *limits_of(bench, weighed, len(cases))),
        tried=search.tried,
        untried=len(bench.inventory.edits) - search.tried,
    )


class _Blindness:
    def __init__(self, bench: Bench, weighed: list[Unedited]) -> None:
        self.bench, self._weighed = bench, weighed
        self.tried = self.unsure = 0

    def run(self) -> list[Edit]:
        bench, edits, left = self.bench, [], 0
        for found in bench.survivors(self._weighed[0].screen(bench)):
            for number, _, _ in found:
                if bench.clock.left < 2 * self._weighed[0].engine_seconds + 0.2:
                    left += 1
                elif (missed := self._missed(number)) is not None:
                    edits.append(self._edit(number, missed))
        self.tried = bench.screened - left
        return sorted(edits, key=lambda edit: -edit.gap)

    def _edit(self, number: int, missed: _Missed) -> Edit:
        return Edit(
            **self.bench.inventory.edits[number]._asdict(),
            grade="exact" if missed.is_exact else "sampled",
            gap=missed.gap,
            evidence=f"a gap of {missed.gap:.3g}"
            if missed.is_exact
            else f"a gap of about {missed.gap:.1g}, by sampling",
        )

    def _missed(self, number: int) -> _Missed | None:
        """None if some case would catch the edit, or if none shows that it breaks the claim."""
        found: list[_Missed] = []
        is_unsure = False
        for one in self._weighed:
            after = one.decided_with(self.bench, number) if one.decisions else None
            if one.decisions and after:
                parts = zip(
                    one.case.plan.parts, one.decisions, after, one.records or [], strict=True
                )
                for part, old, new, record in parts:
                    if new.matches is False and (gap := _moved(part, old, new, record)):
                        if not gap < record.tol + record.slack:
                            return None
                        found.append(_Missed(gap, True))
            elif (passed := one.sampled_with(self.bench, number)) is None or any(
                record.verdict is Verdict.DISAGREES for record in passed
            ):
                return None
            elif all(passed) and (gap := self._seen_by_a_finer_check(one, number)):
                found.append(_Missed(gap, False))
            else:
                is_unsure = True
        self.unsure += is_unsure and not found
        return max(found, default=None)

    def _seen_by_a_finer_check(self, one: Unedited, number: int) -> float:
        tol = min(record.tol for record in one.records or []) / _FINER
        finer: Case = one.case.with_terms(tol=tol, rel_tol=None)
        after = one.sampled_with(self.bench, number, finer) or []
        gaps = [seen_gap(record) for record in after if record.verdict is Verdict.DISAGREES]
        if not gaps:
            return 0.0
        # On as many trials, the code as it is must not be refuted too.
        trials = 2 * max(record.trials for record in after)
        before = sampled(finer, one.seed ^ 1, self.bench.clock.share(4), trials)
        return 0.0 if any(x.verdict is Verdict.DISAGREES for x in before) else max(gaps)

    def findings(self, edits: list[Edit]) -> list[str]:
        found = []
        if edits:
            is_exact = all(edit.grade == "exact" for edit in edits)
            least = min(edit.gap for edit in edits) * (1 if is_exact else 0.5)
            is_relative = any(_is_relative(part) for part in self._weighed[0].case.plan.parts)
            tol = Context(prec=1, rounding=ROUND_FLOOR).plus(Decimal(least))
            remedy = f"{'rel_tol' if is_relative else 'tol'}={float(tol):g} would catch them all"
            is_met = all(one.decisions and one.verdict for one in self._weighed)
            also = ", and so would assert_exact, with no trial" if is_exact and is_met else ""
            found.append(f"{remedy}{also}.")
        if self.unsure:
            found.append(
                f"It is not known whether {counted(self.unsure, 'other edit')} would change the "
                "answer, since neither the engine nor a finer check could tell."
            )
        return found


def _is_relative(part: Part) -> bool:
    return isinstance(part.expected, ExpectedLaw) and part.terms.rel_tol is not None


def _moved(part: Part, old: Decision, new: Decision, record: Record) -> float:
    """How far the edit is from the claim, on the scale of the tolerance. 0 if it did nothing."""
    if (old.estimate, old.found, old.rows) == (new.estimate, new.found, new.rows):
        return 0.0
    if _is_relative(part):
        return max(abs(x.observed / x.exact - 1) if x.exact else math.inf for x in new.rows)
    if isinstance(new.estimate, tuple):
        return float(np.abs(np.subtract(new.estimate, old.estimate)).max())
    return gap_from_claim(new.estimate, record)
