"""`estimate`: a probability or a mean with its interval, for someone with no exact answer."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any

from exactprob.claims.estimating import Estimation, NothingExpected
from exactprob.claims.kinds.probability import SuccessTally
from exactprob.claims.planning import Part
from exactprob.claims.terms import Terms
from exactprob.core.arguments import rational
from exactprob.core.measure import Measure
from exactprob.core.numerals import counted
from exactprob.core.simulator import RngChoice, read_simulator
from exactprob.errors import InputError, SimulatorError
from exactprob.harness.streams.live import Progress
from exactprob.harness.streams.options import RunOptions
from exactprob.harness.streams.playing import LiveTrials
from exactprob.harness.streams.recordings import INDEPENDENCE, ReadingOptions, RecordedStream
from exactprob.harness.streams.seeding import choose_seed
from exactprob.harness.streams.standing import Datasets, standing_interval
from exactprob.harness.streams.under_hypothesis import off_the_clock
from exactprob.harness.verdicts.concluding import round_up
from exactprob.harness.verdicts.judging import Judgement, judge
from exactprob.harness.verdicts.warning import warn
from exactprob.plots.text import visible
from exactprob.results.figures import interval_figures
from exactprob.results.record import Look, Verdict

_NOTHING = NothingExpected()
_NOT_ZERO = "the chance of anything but 0"
"""What zeros alone can tell. They set no limit to the mean of a rare payout."""


@dataclass(frozen=True, kw_only=True, repr=False)
class Estimate:
    """A probability or a mean, with an interval that holds however the trials came to stop.

    Examples:
        >>> found = estimate(lambda rng: rng.random() < 0.25, tol=0.01, confidence="99.9999999%")
        >>> low, high = found.interval
        >>> low < 0.25 < high, high - low <= 0.02
        (True, True)
    """

    value: float
    """The mean of what was measured. For a live probability, a pilot may be left out of it."""
    interval: tuple[float, float]
    """It holds the truth with probability `confidence`, or more."""
    trials: int
    """How many were played for it."""
    confidence: float
    """As it was asked for."""
    is_precise: bool
    """False if the trials ran out before the interval was as narrow as asked for."""
    name: str
    """The simulator with its parameters, or the file."""
    seed: int | None
    """What replays the trials."""
    assumptions: tuple[str, ...] = ()
    """What the interval takes for granted."""
    notes: tuple[str, ...] = ()
    """Warnings and findings."""

    def __float__(self) -> float:
        return self.value

    def __repr__(self) -> str:
        value, interval = interval_figures(
            Look(self.trials, self.value, *self.interval), self.value
        )
        head = (
            f"{self.name}: {value}, within {interval} at {100 * self.confidence:.12g}% confidence, "
            f"after {counted(self.trials, 'trial')}"
        )
        assumed = (f"Assumed: {text}" for text in self.assumptions)
        return "\n  ".join(map(visible, [head, *self.notes, *assumed]))


def estimate(
    simulator: Any,
    *,
    tol: Any = None,
    rel_tol: Any = None,
    confidence: Any = 0.95,
    of: Any = None,
    given: Callable[[Any], Any] | None = None,
    bounds: Any = None,
    variance: Any = None,
    seed: int | None = None,
    max_trials: int | None = None,
    max_seconds: float | None = None,
    rng: RngChoice | None = None,
    jit: bool = False,
    workers: int | None = None,
    executor: Executor | None = None,
    column: str | int | None = None,
    counts: str | None = None,
    decimal: str | None = None,
    header: bool | str | None = None,
    out_of: str | int | None = None,
    where: Mapping[str, Any] | None = None,
    skip_empty: bool = False,
) -> Estimate:
    """Play trials until a probability, or a mean, is known as closely as asked for.

    Args:
        simulator: As for `verify`. Or recorded outcomes, as for `verify_samples`: all are used.
        tol: The most that an end of the interval may be from the value. The default is 0.005 for a
            probability. For a mean it is 1% of the root of `variance`, or else of half the range.
        rel_tol: The same, as a share of the truth.
        confidence: Such as `0.99` or `"99%"`.
        of: What is measured: a function of the outcome, or the name or index of one of its fields.
        given: A predicate on the whole outcome. Trials in which it is false are left out.
        bounds: `(low, high)` that hold every outcome, for a mean.
        variance: The outcomes' variance, or more, for a mean. It is assumed. `"estimate"` takes it
            from a discarded pilot.
        seed: A whole number that replays the trials.
        max_trials: The most trials to play. It then warns, and gives the interval that it has.
        max_seconds: The same, in time.
        rng: As for `verify`.
        jit: Whether to compile the simulator with Numba.
        workers: How many processes play the trials, or threads for compiled code.
        executor: A `concurrent.futures.Executor` to play them on, such as Dask's.
        column: For recorded outcomes, as for `verify_samples`.
        counts: Likewise.
        decimal: Likewise.
        header: Likewise.
        out_of: Likewise.
        where: Likewise.
        skip_empty: Likewise.

    Examples:
        >>> estimate(lambda rng: rng.randint(1, 6), bounds=(1, 6), tol=0.05)
        <lambda>: 3..., within [3..., 3...] at 95% confidence, after ... trials
          Assumed: Every possible outcome lies between 1 and 6. ...
    """
    terms = Terms(tol=tol, rel_tol=rel_tol, bounds=bounds, variance=variance)
    measure = Measure().then(of, given)
    reading = ReadingOptions(column, counts, decimal, header, out_of, where, skip_empty)
    if not callable(simulator):
        return estimate_recorded(simulator, reading, terms, confidence, measure)
    if reading != ReadingOptions():
        raise InputError(
            "column, counts, decimal, header, out_of, where and skip_empty are for recorded "
            "outcomes. To take a field of a simulator's outcome, give of=."
        )
    run_options = RunOptions(
        seed=seed,
        max_trials=max_trials,
        max_seconds=max_seconds,
        rng=rng,
        jit=jit,
        workers=workers,
        executor=executor,
    )
    return estimate_live(simulator, run_options, terms, confidence, measure)


@off_the_clock()
def estimate_live(
    function: Callable[..., Any],
    run_options: RunOptions,
    terms: Terms,
    confidence: Any,
    measure: Measure,
    progress: Progress | None = None,
) -> Estimate:
    simulator = read_simulator(function, run_options.rng)
    seeding = choose_seed(run_options.seed, simulator.name, simulator.parameters, _NOTHING.text)
    most = run_options.max_trials
    part = Part(NothingExpected(max_trials=most), terms.with_confidence(confidence), measure, "")
    trials = LiveTrials(simulator, seeding, run_options, progress)
    (judgement,) = trials.judge([part], simulator.label, Estimation)
    # Only a clock can end the trials at a number that hangs on their outcomes.
    is_at_the_limit = most and (run_options.max_seconds is None or judgement.played == most)
    if is_at_the_limit and judgement.kept and judgement.verdict is Verdict.INCONCLUSIVE:
        assert isinstance(judgement.claim, Estimation)
        if judgement.claim.end_at_the_limit():
            judgement.verdict = Verdict.AGREES
    return _estimate(judgement, simulator.label, confidence, seeding.seed, is_asked=True)


def estimate_recorded(
    data: Any, reading: ReadingOptions, terms: Terms, confidence: Any, measure: Measure
) -> Estimate:
    datasets, terms = Datasets(data), terms.with_confidence(confidence)
    judgements: list[Judgement] = []

    def read(terms: Terms, way: Mapping[str, Any]) -> tuple[Estimation, RecordedStream]:
        claim = Estimation(_NOTHING, terms, True)
        stream = reading.stream(datasets.own, [claim], [measure], **way)
        judgements.extend(judge(stream, [claim], [measure]))
        return claim, stream

    def judged(terms: Terms, way: Mapping[str, Any]) -> tuple[Estimation, RecordedStream]:
        return datasets.settled(lambda: read(terms, way))

    claim, stream = first = judged(terms, {})
    claim.assumptions.append(INDEPENDENCE)
    claim.notes += filter(None, [stream.correlation_note(measure)])
    is_asked = terms.tol is not None or terms.rel_tol is not None
    interval = standing_interval(judged, first, terms, datasets) if judgements[0].kept else None
    if interval and interval != claim.figures()[1:]:
        (low, high), value = interval, claim.figures()[0]
        size = Fraction(1) if terms.rel_tol is None else Fraction(max(low, -high, 0))
        if (
            is_asked
            and max(high - value, value - low) > terms.promise(size, Fraction(1)).tol * size
        ):
            judgements[0].verdict = Verdict.INCONCLUSIVE
    found = _estimate(judgements[0], stream.label, confidence, None, is_asked)
    return replace(found, interval=interval or found.interval)


def _estimate(
    judgement: Judgement, label: str, confidence: Any, seed: int | None, is_asked: bool
) -> Estimate:
    claim, measure = judgement.claim, judgement.measure
    assert isinstance(claim, Estimation)
    if not judgement.played:
        raise InputError(" ".join(["No trial ended in time. Raise max_seconds.", *claim.notes]))
    if not judgement.kept:
        raise InputError(
            f"The condition in given held in none of {judgement.played:,} trials. Check it."
        )
    if judgement.flaw:
        raise SimulatorError(judgement.flaw)
    if violation := claim.violated_assumption():
        raise InputError(violation)
    is_precise = judgement.verdict is Verdict.AGREES or not is_asked
    if measure.is_conditional:
        claim.notes.append(judgement.share_kept)
    if not is_precise:
        needed = round_up(max(judgement.cost, 1.25 * judgement.played))
        is_known = claim.figures()[0] and not claim.reason_to_stop()
        more = f" About {needed:,} trials would do." if is_known else ""
        claim.notes.append(f"The interval is wider than was asked for.{more}")
        warn(claim.notes[-1])
    value, low, high = claim.figures()
    are_zeros = isinstance(claim.tally, SuccessTally) and claim.tally.has_seen_numbers and not value
    return Estimate(
        value=value,
        interval=(low, high),
        trials=judgement.played,
        confidence=float(rational(confidence, "confidence")),
        is_precise=is_precise,
        name=", ".join(filter(None, [label, measure.words, _NOT_ZERO * are_zeros])),
        seed=seed if judgement.is_replayable else None,
        assumptions=tuple(claim.assumptions),
        notes=(*claim.notes, *claim.warnings),
    )
