"""What is asked of live trials once they are over: whether they were fit to be evidence at all."""

from __future__ import annotations

from collections.abc import Sequence

from exactprob.errors import SimulatorError
from exactprob.harness.streams.live import LiveStream
from exactprob.harness.verdicts.judging import Judgement
from exactprob.harness.verdicts.warning import warn
from exactprob.results.record import Verdict
from exactprob.stats.trial_order import dependence_note
from exactprob.wording import IF_STATE_IS_MEANT, Message


def audit(stream: LiveStream, judgements: Sequence[Judgement], seed: int) -> None:
    """It raises for a fixed seed, takes back a verdict on dependent trials, and leaves notes."""
    fixed = stream.fixed_seed()
    if fixed and any(one.claim.is_one_sided for one in judgements):
        raise SimulatorError(
            f"{stream.label} uses {fixed} in every trial, so those draws never vary, and a "
            "one-sided claim may hold for that reason alone. Draw from the generator that is "
            "passed in. If something is meant to be the same each time, make it outside the trial."
        )
    has_failed = any(one.verdict is not Verdict.AGREES for one in judgements)
    if unreplayable := stream.own_randomness_warning(has_failed):
        warn(unreplayable)
    for one in judgements:
        notes, disagrees = one.claim.notes, one.verdict is Verdict.DISAGREES
        notes += filter(None, [stream.stuck_note(seed)])
        if (finding := stream.dependence(one.measure, has_strayed=disagrees)).is_dependent:
            note = dependence_note(finding, f"The trials of {stream.label}")
            one.flaw = str(Message(f"{note} {IF_STATE_IS_MEANT}"))
        if fixed and not (one.verdict is Verdict.AGREES and one.claim.exact_value is not None):
            notes.append(f"Every trial uses {fixed}, so those draws never vary.")
        if unreplayable:
            one.claim.warnings.append(str(unreplayable))
            one.is_replayable = False
        elif disagrees and not stream.drew:
            notes.append("The simulator never drew from the generator that it was given.")
