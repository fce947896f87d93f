"""`judge`: feed trials to claims until each has its verdict. The trials are live or recorded."""

from __future__ import annotations

from collections.abc import Generator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from typing import Any, Protocol

from exactprob.claims.base import Claim
from exactprob.core.tally import JointTally, Tally
from exactprob.results.record import Verdict

_LOOK_SPACING = 1.2


class Stream(Protocol):
    """Trials in order, a block at a time."""

    is_sequential: bool
    """Whether claims may be judged after each block. Otherwise they are judged once, at the end."""

    @property
    def played(self) -> int:
        """The trials so far. A claim that was settled early has used fewer."""

    def summaries(self, tally: Tally, cost: float) -> Generator[Any, None, None]:
        """Each block's summary. `cost` is about how many trials the claims should need."""

    def worth_going_on(self, undecided: Sequence[Claim]) -> bool:
        """Asked now and then. It may leave a note on the claims, to say why not."""


@dataclass
class Judgement:
    """One claim's verdict, with its rule's state at some of the looks, ending with the last."""

    claim: Claim
    verdict: Verdict = Verdict.INCONCLUSIVE
    looks: list[tuple[Any, ...]] = field(default_factory=list)


def judge(stream: Stream, claims: Sequence[Claim]) -> list[Judgement]:
    """Each claim sees the same trials, and is frozen at its verdict. Alpha is not split here."""
    judgements = [Judgement(claim) for claim in claims]
    tally = JointTally([claim.tally for claim in claims])
    cost = max(claim.rule.cost() for claim in claims)
    last_kept = 0
    with closing(stream.summaries(tally, cost)) as summaries:
        for parts in summaries:
            for judgement, summary in zip(judgements, parts, strict=True):
                if judgement.verdict is Verdict.INCONCLUSIVE:
                    judgement.claim.add(summary)
                    if stream.is_sequential:
                        judgement.verdict = judgement.claim.rule.look()
            undecided = [one for one in judgements if one.verdict is Verdict.INCONCLUSIVE]
            if not undecided:
                break
            if stream.is_sequential and stream.played >= _LOOK_SPACING * last_kept:
                last_kept = stream.played
                for judgement in undecided:
                    judgement.looks.append(judgement.claim.rule.state())
                if not stream.worth_going_on([judgement.claim for judgement in undecided]):
                    break
    for judgement in judgements:
        rule = judgement.claim.rule
        if not stream.is_sequential:
            judgement.verdict = rule.look()
        judgement.looks = [
            *(look for look in judgement.looks if look[0] < rule.trials),
            rule.state(),
        ]
    return judgements
