"""Numbers that were all 0 or 1 may be a payout whose prize never came, and then give no chance."""

from __future__ import annotations

from contextlib import suppress

from exactprob.claims.estimating import Estimation
from exactprob.claims.kinds.probability import SuccessTally
from exactprob.core.outcomes import number_in
from exactprob.core.simulator import Simulator
from exactprob.errors import ExactProbError, SimulatorError
from exactprob.harness.verdicts.judging import Judgement
from exactprob.process.sending import UnsendableError
from exactprob.results.record import Verdict
from exactprob.wording import BOUNDS_OR_VARIANCE

_SECONDS = 1


def require_no_other_number(simulator: Simulator, one: Judgement) -> None:
    """Before *disagrees* or an estimate, the engine looks for one among the possible outcomes."""
    is_at_stake = one.verdict is Verdict.DISAGREES or isinstance(one.claim, Estimation)
    are_numbers = isinstance(tally := one.claim.tally, SuccessTally) and tally.has_seen_numbers
    if not (is_at_stake and are_numbers) or simulator.is_batch:
        return
    from exactprob.engine.enumeration import Enumeration
    from exactprob.engine.kernel.basics.limits import Budget

    others = []
    with suppress(ExactProbError, UnsendableError):
        law = Enumeration(simulator, Budget(max_seconds=_SECONDS), measure=one.measure).law()
        others = [x for x in map(number_in, law) if x not in (None, 0, 1)]
    if others:
        raise SimulatorError(
            f"{simulator.label} gave only 0 or 1 in {one.played:,} trials, but it can return "
            f"{max(others, key=abs)}, and a probability needs True or False.\n"
            f"For a mean, pass {BOUNDS_OR_VARIANCE}"
        )
