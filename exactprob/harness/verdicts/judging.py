"""`judge`: feed trials to claims until each has its verdict. The trials are live or recorded."""

from __future__ import annotations

from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from typing import Any, Protocol

from exactprob.claims.base import Claim
from exactprob.core.measure import WHOLE_OUTCOME, Measure
from exactprob.core.tally import JointTally, Measured
from exactprob.harness.verdicts.forecasting import Forecast, forecast
from exactprob.results.record import Verdict

_LOOK_SPACING = 1.2


class Stream(Protocol):
    """Trials in order, a block at a time."""

    is_sequential: bool
    """Whether claims may be judged after each block. Otherwise they are judged once, at the end."""

    @property
    def played(self) -> int:
        """The trials so far. A claim that was settled early has used fewer."""

    def summaries(self, tally: JointTally, cost: float | None) -> Generator[Any, None, None]:
        """Each block's summary. `cost` is about how many trials the claims need, if known."""

    def worth_going_on(self, undecided: Sequence[Judgement]) -> bool:
        """Asked now and then. It may leave a note on the claims, to say why not."""


@dataclass
class Judgement:
    """One claim's verdict, with its rule's state at some of the looks, ending with the last."""

    claim: Claim
    measure: Measure = WHOLE_OUTCOME
    verdict: Verdict = Verdict.INCONCLUSIVE
    played: int = 0
    kept: int = 0
    """Those of the trials played in which the condition held."""
    most_cost: float = 0
    """The highest estimate so far of the trials that must be kept."""
    looks: dict[int, tuple[Any, ...]] = field(default_factory=dict)
    """By the number of trials played."""
    flaw: str | None = None
    """Why the trials are no evidence after all, so that no verdict and no interval holds."""
    is_replayable: bool = True
    """False once the simulator is known to depend on more than its seed."""
    in_a_second: int | None = None
    """The trials that one CPU second played, if they were live and took longer."""

    @property
    def cost(self) -> float:
        """In trials played, for a simulator at the edge of what the claim allows."""
        return self._as_played(self.claim.cost())

    def forecast(self) -> Forecast:
        """In trials played, for this simulator."""
        return Forecast(*map(self._as_played, forecast(self.claim)))

    def _as_played(self, kept: float) -> float:
        return kept * max(self.played, 1) / max(self.kept, 1)

    @property
    def share_kept(self) -> str:
        share = f"{100 * self.kept / max(self.played, 1):.3g}%"
        return f"The condition held in {self.kept:,} of {self.played:,} trials ({share})."

    def note_look(self) -> None:
        self.most_cost = max(self.most_cost, self.claim.cost())
        if self.claim.rule.trials:
            self.looks[self.played] = self.claim.rule.state()


def judge(
    stream: Stream,
    claims: Sequence[Claim],
    measures: Sequence[Measure] = (),
    rivals: Mapping[Claim, Stream] | None = None,
) -> list[Judgement]:
    """Each claim sees the same trials, and is frozen at its verdict. Alpha is not split here.

    A claim with a rival also gets as many of that stream's trials.
    """
    measures = measures or [WHOLE_OUTCOME] * len(claims)
    judgements = list(map(Judgement, claims, measures))
    is_known = all(one.claim.is_cost_known and not one.measure.is_conditional for one in judgements)
    cost = max(claim.cost() for claim in claims) if is_known else None
    tally, last_kept = JointTally([claim.tally for claim in claims], measures), 0
    with ExitStack() as stack:
        others = {
            one.claim: _Rival(rivals[one.claim], one, stack)
            for one in judgements
            if rivals and one.claim in rivals
        }
        for parts in stack.enter_context(closing(stream.summaries(tally, cost))):
            for one, (kept, summary) in zip(judgements, parts, strict=True):
                if one.verdict is Verdict.INCONCLUSIVE:
                    one.played, one.kept = stream.played, one.kept + kept
                    if summary is not None:
                        one.claim.add(summary)
                    if stream.is_sequential:
                        if one.claim in others:
                            others[one.claim].catch_up(stream.played)
                        one.verdict = one.claim.look() if one.kept else one.verdict
            undecided = [one for one in judgements if one.verdict is Verdict.INCONCLUSIVE]
            if not undecided:
                break
            if stream.is_sequential and stream.played >= _LOOK_SPACING * last_kept:
                last_kept = stream.played
                for one in undecided:
                    one.note_look()
                if not stream.worth_going_on(undecided):
                    break
        for one in () if stream.is_sequential else judgements:
            if one.claim in others:
                others[one.claim].catch_up(stream.played)
            one.verdict = one.claim.look() if one.kept else one.verdict
    for one in judgements:
        one.note_look()
    return judgements


class _Rival:
    """The other side of one claim. Recorded outcomes are taken whole, since they may be sorted."""

    def __init__(self, stream: Stream, judgement: Judgement, stack: ExitStack) -> None:
        self._stream, self._claim = stream, judgement.claim
        tally = JointTally([self._claim.tally], [judgement.measure])
        self._summaries: Iterator[tuple[Measured]] = stack.enter_context(
            closing(stream.summaries(tally, None))
        )
        self._played = 0

    def catch_up(self, played: int) -> None:
        while self._played < played or not self._stream.is_sequential:
            if (parts := next(self._summaries, None)) is None:
                return
            self._played = self._stream.played
            if parts[0].summary is not None:
                self._claim.add_rival(parts[0].summary)
