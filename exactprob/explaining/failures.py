"""`explain`: the small edits after which a simulator meets its claim."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Unpack

from exactprob.claims.base import Decision
from exactprob.core.numerals import counted
from exactprob.explaining import clues
from exactprob.explaining.asked import DEFAULT_SECONDS, EditOptions, read_inquiry
from exactprob.explaining.telling_apart import how_to_tell_apart
from exactprob.explaining.trying import Bench, Clock, Screened
from exactprob.explaining.unedited import Unedited, limits_of, weigh_all
from exactprob.explaining.weighing import cases_of, seen_gap
from exactprob.harness.verdicts.inquiry import CheckInquiry
from exactprob.results.explanation import Edit, Explanation
from exactprob.results.figures import gap_figure
from exactprob.results.record import Record, Verdict

_SCREEN_ALPHA = 1e-6
"""The chance that the screen loses an edit that meets the claim."""


def explain(
    simulator: Callable[..., Any],
    exact: Any,
    *,
    max_seconds: float = DEFAULT_SECONDS,
    **options: Unpack[EditOptions],
) -> Explanation:
    """Look for a small edit to the simulator's code after which it meets the claim.

    An edit that fits is a candidate, and may not be the fix. Edits are made in a child process,
    and no file is changed.

    Args:
        simulator: As for `assert_agrees`.
        exact: The claim, as for `assert_agrees`.
        max_seconds: The time for the whole search.
        **options: Any other option of `assert_agrees`, such as `of`, `given`, `bounds` or `over`.
            Edits run in plain Python, so its limits and back ends do nothing.

    Returns:
        The edits that fit, the usual slips first, and all else that was learnt. There is no edit
        if the claim holds.

    Examples:
        >>> def six(rng):
        ...     return rng.randrange(1, 6) == 6
        >>> explain(six, "1/6").edits[0].after
        'return rng.randint(1, 6) == 6'
    """
    return explain_failure(read_inquiry(simulator, exact, options), max_seconds)


def explain_failure(inquiry: CheckInquiry, max_seconds: float = DEFAULT_SECONDS) -> Explanation:
    clock, cases = Clock(max_seconds), cases_of(inquiry)
    weighed = weigh_all(cases, inquiry.seed or 0, clock)
    weighed.sort(key=lambda one: one.verdict is not Verdict.DISAGREES)
    if (first := weighed[0]).verdict is not Verdict.DISAGREES:
        return Explanation(headline=_nothing_to_explain(weighed, len(cases)))
    of_the_claim = clues.about_the_claim(inquiry, weighed, clock)
    search = _EditSearch(Bench(inquiry.simulator, clock), weighed)
    fits, bench = search.run(), search.bench
    if fits:
        findings = how_to_tell_apart(bench, first.case, list(fits)) if len(fits) > 1 else []
    else:
        findings = [*search.nearest(), *clues.about_the_runs(bench, first)]
    return Explanation(
        headline=_headline(first),
        lead=_lead(list(fits.values()), weighed, search.tried),
        edits=tuple(fits.values()),
        findings=(*findings, *of_the_claim, *limits_of(bench, weighed, len(cases))),
        tried=search.tried,
        untried=len(bench.inventory.edits) - search.tried,
    )


class _EditSearch:
    """A few trials rule out most edits, and the rest are confirmed on every case."""

    def __init__(self, bench: Bench, weighed: list[Unedited]) -> None:
        self.bench, self._weighed = bench, weighed
        self.tried = 0
        self._fits: dict[int, Edit] = {}
        self._spellings: set[tuple[str, int, str]] = set()
        """An edit that plays the same trials as one that fits, on its line, is that one again."""
        self._near: list[tuple[float, int, Decision]] = []

    def run(self) -> dict[int, Edit]:
        bench = self.bench
        screen = self._weighed[0].screen(bench, _SCREEN_ALPHA)
        unchanged = bench.inspect(lambda _: screen(-1))
        idle: list[Screened] = []
        """They changed none of the trials, so they are unlikely to fit."""
        unconfirmed = 0
        for found in bench.survivors(screen):
            busy = [x for x in found if not unchanged or x.estimates != unchanged.estimates]
            idle += [x for x in found if x not in busy]
            unconfirmed += self._confirm_all(sorted(busy, key=lambda x: x.gap), are_busy=True)
        unconfirmed += self._confirm_all(idle, are_busy=False)
        self.tried = bench.screened - unconfirmed
        return dict(sorted(self._fits.items(), key=lambda x: (x[1].grade != "exact", x[0])))

    def _confirm_all(self, screened: list[Screened], are_busy: bool) -> int:
        """How many there was no time for."""
        for done, one in enumerate(screened):
            if self.bench.clock.left < 2 * self._weighed[0].engine_seconds + 0.2:
                return len(screened) - done
            file, line, _, _ = self.bench.inventory.edits[one.number]
            if (twin := (file, line, one.estimates)) in self._spellings:
                continue
            if (edit := self._confirmed(one.number)) is not None:
                self._fits[one.number] = edit
                self._spellings |= {twin} if are_busy else set()
        return 0

    def _confirmed(self, number: int) -> Edit | None:
        limits = []
        for one in self._weighed:
            if not self.bench.clock.left:
                return None
            if (decisions := one.decided_with(self.bench, number)) is None:
                if (limit := self._limit_by_sampling(one, number)) is None:
                    return None
                limits.append(limit)
            elif not all(part.matches for part in decisions):
                if len(self._weighed) == len(decisions) == 1:
                    self._near.append((_exact_gap(decisions[0]), number, decisions[0]))
                return None
        gap = max(limits, default=0.0)
        return Edit(
            **self.bench.inventory.edits[number]._asdict(),
            grade="sampled" if limits else "exact",
            gap=gap,
            evidence=f"by sampling, to within {gap_figure(gap)}" if limits else "exactly",
        )

    def _limit_by_sampling(self, one: Unedited, number: int) -> float | None:
        """A gap that trials rule out after the edit, and that they show without it."""
        before = one.sample(self.bench.clock.share(4))
        if one.verdict is Verdict.DISAGREES and all(x.verdict != "disagrees" for x in before):
            return None  # Trials cannot see the fault, so they cannot see that it has gone.
        if (after := one.sampled_with(self.bench, number)) is None:
            return None
        limits = [_limit(old, new) for old, new in zip(before, after, strict=True)]
        return None if None in limits else max(filter(None, limits), default=0.0)

    def nearest(self) -> list[str]:
        """An edit that all but fits suggests a claim that was rounded."""
        first = self._weighed[0]
        if not (self._near and first.decisions):
            return []
        gap, number, decision = min(self._near, key=lambda near: near[:2])
        if not gap < _exact_gap(first.decisions[0]) / 20:
            return []
        lines = self.bench.inventory.edits[number]
        return [
            f"With `{lines.after}` on line {lines.line} it gives {decision.found}, which is off by "
            f"only {gap_figure(gap)}. If the claim is rounded, give it some slack."
        ]


def _limit(before: Record, after: Record) -> float | None:
    if after:
        return after.tol + after.slack
    if after.verdict is Verdict.DISAGREES or after.ruled_out is None:
        return None
    is_clear = before.verdict is not Verdict.DISAGREES or after.ruled_out < seen_gap(before) / 2
    return after.ruled_out if is_clear else None


def _exact_gap(decision: Decision) -> float:
    if decision.exact_value is None or isinstance(decision.estimate, tuple):
        return float("inf")
    return abs(decision.estimate - decision.exact_value)


def _nothing_to_explain(weighed: list[Unedited], cases: int) -> str:
    one = next((x for x in weighed if x.verdict is not Verdict.AGREES), weighed[0])
    label, claim = one.case.simulator.label, one.case.plan.text
    if one.verdict is not Verdict.AGREES:
        return f"{label} was not shown to disagree with {claim} in the time, so no edit was tried."
    how = "exactly" if all(x.decisions for x in weighed) else "by sampling"
    if cases > 1:
        name = one.case.simulator.name
        return f"{name} meets the claim {how}, in the {counted(len(weighed), 'case')} checked."
    return f"{label} agrees with {claim} {how}, so there is nothing to explain."


def _headline(one: Unedited) -> str:
    start = f"{one.case.simulator.label} disagrees with {one.case.plan.text}"
    if one.decisions and one.decisions[0].exact_value is not None and len(one.decisions) == 1:
        return f"{start}: it gives exactly {one.decisions[0].found}."
    return f"{start}{'' if one.decisions else ', by sampling'}."


def _lead(edits: list[Edit], weighed: list[Unedited], tried: int) -> str:
    if not edits:
        return f"No small edit fits, of the {tried:,} that were tried."
    who = "This edit" if len(edits) == 1 else f"Each of these {len(edits)} edits"
    if len(weighed) > 1:
        return f"{who} meets the claim in the {len(weighed):,} cases that were checked:"
    decisions = weighed[0].decisions or []
    is_a_number = len(decisions) == 1 and decisions[0].exact_value is not None
    is_equal = is_a_number and not weighed[0].case.plan.parts[0].terms.read_slack()
    if is_equal and all(edit.grade == "exact" for edit in edits):
        return f"{who} gives exactly {weighed[0].case.plan.text}:"
    return f"{who} meets the claim:"
