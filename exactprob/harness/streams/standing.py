"""Whether a verdict on a file stands: on each reading of it, and whatever its empty rows held.

Empty rows may be trials that were lost for their values. A verdict stands if it is reached again
under either of two allowances, each of which spends half of alpha and beta.

- The rows that were read are some n of n + k trials. Dividing the error rates by the number of such
  choices covers every choice, for any kind of claim. It serves for a few rows.
- If each trial is lost or not independently of the others, k bounds the chance of a loss. The rows
  that were read then have a law within that distance of the simulator's. So no event's chance is
  moved by more, and no mean by more than that share of its range. The gap is moved by as much.
"""

from __future__ import annotations

import math
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from typing import Any, NamedTuple, TypeVar

from exactprob.claims.base import Claim
from exactprob.claims.default_tolerance import ClaimOfMeans
from exactprob.claims.estimating import Estimation
from exactprob.claims.planning import Part, Plan
from exactprob.claims.selection import make_claim
from exactprob.claims.terms import Terms
from exactprob.errors import InputError
from exactprob.harness.streams.recordings import RecordedStream, as_source
from exactprob.harness.verdicts.judging import Judgement
from exactprob.recorded.column_types import ReadAgain
from exactprob.recorded.doubts import Doubt
from exactprob.recorded.piping import MOST_PIPED, RecordedFile
from exactprob.recorded.request import IF_NO_TRIAL
from exactprob.results.record import Verdict
from exactprob.stats.distances import DistanceRule
from exactprob.stats.intervals import clopper_pearson
from exactprob.stats.means import BoundedMeanRule
from exactprob.stats.proportions import ProbabilityRule
from exactprob.stats.quantiles import QuantileRule
from exactprob.stats.relations.two_samples import TwoSampleRule

_Result = TypeVar("_Result")
_LEAST_RATE = 1e-300
_NO_VERDICT = "There is no verdict, as it may hang on"


class Reading(NamedTuple):
    """One pass over the data. The first stream is the data's, and the others are rivals'."""

    judgements: list[Judgement]
    streams: list[RecordedStream]


Judge = Callable[[Plan, Mapping[int, Any]], Reading]
"""It takes, by the place of a stream, the options that read it another way."""


class Datasets:
    """The data and its rivals, from one reading to the next."""

    def __init__(self, data: Any) -> None:
        self.own = as_source(data)
        self._rivals: dict[Any, Any] = {}

    def rival(self, data: Any) -> Any:
        key = os.fspath(data) if isinstance(data, str | os.PathLike) else id(data)
        return self._rivals.setdefault(key, as_source(data))

    def settled(self, read: Callable[[], _Result]) -> _Result:
        """What `read` gives, once the types of the files' columns no longer change."""
        while True:
            try:
                return read()
            except ReadAgain as cause:
                self.require_another_reading(str(cause))

    @property
    def obstacle(self) -> str | None:
        """Why the data cannot be read again, if it cannot."""
        for data in (self.own, *self._rivals.values()):
            if isinstance(data, RecordedFile) and not data.can_be_read_again:
                return f"a pipe of over {MOST_PIPED:,} bytes cannot be. Save it as a file."
            if isinstance(data, Iterator):
                return "an iterator cannot be. Make it a list."
        return None

    def require_another_reading(self, cause: str) -> None:
        if remedy := self.obstacle:
            raise InputError(f"{cause} To allow for that, the data must be read twice; {remedy}")


def require_standing(first: Reading, plan: Plan, sources: Datasets, judged: Judge) -> None:
    """Raises an error that names the cause. Where there is no verdict anyway, it leaves notes."""
    decided = [one for one in first.judgements if one.verdict is not Verdict.INCONCLUSIVE]
    for place, stream in enumerate(first.streams):
        for doubt in stream.doubts.readings.values():
            at_stake = [
                (i, one.verdict)
                for i, one in enumerate(first.judgements)
                if one.verdict is Verdict.DISAGREES
                or (one.verdict is Verdict.AGREES and not _is_spared(doubt, one.claim))
            ]
            if not doubt.spares_agreement:
                _note(first.judgements, doubt.sentence)
            if not at_stake or (doubt.is_slight and sources.obstacle):
                continue
            sources.require_another_reading(doubt.sentence)
            try:
                again = judged(plan, {place: doubt.reading}).judgements
            except Exception as error:
                if doubt.spares_agreement or doubt.may_fail:  # The file cannot be read that way.
                    continue
                if not isinstance(error, InputError):
                    raise
                again = []
            if doubt.spares_agreement:
                at_stake = [
                    (i, verdict)
                    for i, verdict in at_stake
                    if verdict is Verdict.DISAGREES or _is_plausible(again[i].claim)
                ]
            if not again or any(again[i].verdict is not verdict for i, verdict in at_stake):
                raise InputError(f"{_NO_VERDICT} how the file is read. {doubt.sentence}")
    if not (gapped := [stream for stream in first.streams if stream.doubts.lost]):
        return
    cause = f"{'; '.join(dict.fromkeys(x.doubts.empty_rows for x in gapped))}."
    undecided = [one for one in first.judgements if one.verdict is Verdict.INCONCLUSIVE]
    _note(undecided, f"{cause} The figures hold only if none of them is a lost trial.")
    if decided:
        sources.require_another_reading(f"{cause} They may be lost trials.")
        if not _stand_with_losses(first, plan, gapped, judged):
            raise InputError(f"{_NO_VERDICT} trials that were lost: {cause} {IF_NO_TRIAL}")


def standing_interval(
    judged: Callable[[Terms, Mapping[str, Any]], tuple[Estimation, RecordedStream]],
    first: tuple[Estimation, RecordedStream],
    terms: Terms,
    data: Datasets,
) -> tuple[float, float]:
    """An estimate's interval, widened so that it holds on each reading and with any losses."""
    claim, stream = first
    doubts = [doubt for doubt in stream.doubts.readings.values() if not doubt.spares_agreement]
    for doubt in () if data.obstacle else stream.doubts.readings.values():
        with suppress(Exception):  # The file cannot be read that way.
            if doubt.spares_agreement and _is_plausible(judged(terms, doubt.reading)[0]):
                doubts.append(doubt)
    if data.obstacle:
        claim.notes += [doubt.sentence for doubt in doubts if doubt.is_slight]
        doubts = [doubt for doubt in doubts if not doubt.is_slight]
    causes, shift = [doubt.sentence for doubt in doubts], 0.0
    if lost := stream.doubts.lost:
        causes.append(f"{stream.doubts.empty_rows}. They may be lost trials.")
        alpha = claim.promise.alpha / 2
        if (reach := _reach(claim)) is not None:
            shift = reach * clopper_pearson(lost, claim.rule.trials + lost, alpha)[1]
        elif (alpha := alpha * math.exp(-_log_choices(stream.played, lost))) < _LEAST_RATE:
            raise InputError(f"There is no estimate: {causes[-1]} {IF_NO_TRIAL}")
        terms = replace(terms, alpha=alpha)
    if not causes:
        return claim.figures()[1:]
    data.require_another_reading(causes[0])
    claim.notes += [f"The interval allows for this: {cause}" for cause in causes]
    figures = [judged(terms, {})[0].figures()]
    for doubt in doubts:
        with suppress(*[Exception] * doubt.may_fail):
            figures.append(judged(terms, doubt.reading)[0].figures())
    return min(x[1] for x in figures) - shift, max(x[2] for x in figures) + shift


def _is_spared(doubt: Doubt, claim: Claim) -> bool:
    """To hit a claimed value shows that the reading was right. To lie under a bound does not."""
    return doubt.spares_agreement and not claim.is_one_sided


def _is_plausible(claim: Claim) -> bool:
    """Whether a reading's outcomes vary, and fit what was assumed of them."""
    scatter = claim.rule.scatter() if claim.rule.trials else None
    return bool(scatter and scatter.spreads.any() and not claim.rule.violated_assumption())


def _note(judgements: Sequence[Judgement], sentence: str) -> None:
    for claim in (judgement.claim for judgement in judgements):
        claim.notes += [] if sentence in claim.notes else [sentence]


def _stand_with_losses(
    first: Reading, plan: Plan, gapped: Sequence[RecordedStream], judged: Judge
) -> bool:
    wanted = {
        place: one.verdict
        for place, one in enumerate(first.judgements)
        if one.verdict is not Verdict.INCONCLUSIVE
    }
    tries: list[tuple[int, Part]] = []
    for place in wanted:
        part = plan.parts[place]
        for terms in _allowances(first.judgements[place], part.terms, gapped):
            with suppress(InputError):  # The allowance leaves no tolerance, or no error rate.
                make_claim(part.expected, terms, one_look=True)
                tries.append((place, replace(part, terms=terms)))
    if {place for place, _ in tries} != wanted.keys():
        return False
    # The first claims come along, since together they settle how the cells are read.
    parts = (*(part for _, part in tries), *(plan.parts if len(plan.parts) > 1 else ()))
    again = zip(tries, judged(replace(plan, parts=parts), {}).judgements, strict=False)
    return {place for (place, _), one in again if one.verdict is wanted[place]} == wanted.keys()


def _allowances(one: Judgement, terms: Terms, gapped: Sequence[RecordedStream]) -> Iterator[Terms]:
    claim, promise = one.claim, one.claim.promise
    is_agreement = one.verdict is Verdict.AGREES
    rate, which = (promise.beta, "beta") if is_agreement else (promise.alpha, "alpha")

    def at(share: float, **changes: Any) -> Terms:
        changes[which] = rate * share
        return replace(terms, **changes)

    yield at(math.exp(-sum(_log_choices(x.played, x.doubts.lost) for x in gapped)) / 2)
    is_relative_law = terms.rel_tol is not None and isinstance(claim.rule, DistanceRule)
    if (reach := _reach(claim)) is None or is_relative_law:
        return
    # No stream gave the rule fewer outcomes than this.
    kept, tail = int(claim.rule.trials), rate / 4 / len(gapped)
    losses = (clopper_pearson(x.doubts.lost, kept + x.doubts.lost, tail)[1] for x in gapped)
    shift = Fraction(reach * sum(losses))
    if is_agreement:
        yield at(1 / 4, tol=promise.tol - shift, rel_tol=None)
    else:
        yield at(1 / 4, slack=terms.read_slack() + shift)


def _log_choices(read: int, lost: int) -> float:
    """The factor k(k + 1) pays for k itself, which the values may have settled."""
    choices = math.lgamma(read + lost + 1) - math.lgamma(read + 1) - math.lgamma(lost + 1)
    return choices + math.log(lost * (lost + 1))


def _reach(claim: Claim) -> float | None:
    """How far the claim's quantity can differ between two laws, for each unit of their distance."""
    rule = claim.rule
    if isinstance(rule, ProbabilityRule | DistanceRule | QuantileRule | TwoSampleRule):
        return 1
    if isinstance(rule, BoundedMeanRule):
        # A variance is a mean over pairs of trials, either of which may be lost.
        return rule.unit * (1 if isinstance(claim, ClaimOfMeans | Estimation) else 2)
    return None
