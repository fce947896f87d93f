"""Real trials for `solve`: a few first, to find a crash, and many last, for an estimate."""

from __future__ import annotations

import inspect
import math
import os
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import closing, redirect_stdout, suppress
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any, NamedTuple

from exactprob.core.fields import by_labels
from exactprob.core.measure import Measure
from exactprob.core.outcomes import read_outcome
from exactprob.core.simulator import Simulator, unwrap
from exactprob.core.tally import JointTally, Locate, Outcomes
from exactprob.engine.kernel.basics.signals import call_lines, calls_of_error
from exactprob.errors import ExactProbError, SimulatorError
from exactprob.harness.streams.live import LiveStream
from exactprob.harness.streams.options import RunOptions
from exactprob.process.child import run_in_child
from exactprob.process.keeping import Limits, StoppedError
from exactprob.process.sending import UnsendableError
from exactprob.process.supervising import Progress
from exactprob.solving.distributions import are_numbers

_FIRST_TRIALS, _FIRST_SECONDS = 1000, 0.05
_MOST_DISTINCT = 500_000
"""Each distinct outcome is kept, which for a continuous one means every trial."""
_SHARE_FOR_TRIALS = 0.85
"""The guards need the rest of the time."""


@dataclass
class Sample:
    """What some trials gave, and what the guards made of them."""

    counts: Counter[Any] = field(default_factory=Counter)
    played: int = 0
    """With those in which the condition did not hold."""
    is_dependent: bool = False
    is_replayable: bool = True
    """False if the simulator has randomness or state of its own."""
    why_no_replay: str = ""
    seems_stateful: bool = False
    """Whether it draws from the generator that it is given, and yet the seed does not decide it."""
    notes: list[str] = field(default_factory=list)
    early: list[Any] = field(default_factory=list)
    """The different outcomes among the first quarter of the trials, or a little fewer."""

    @property
    def drifts(self) -> bool:
        """Whether most numbers lie beyond all the early ones, as a clock's readings do."""
        if self.counts.total() < _FIRST_TRIALS or not (self.early and are_numbers(self.counts)):
            return False
        low, high = min(self.early), max(self.early)
        return 2 * sum(n for x, n in self.counts.items() if low <= x <= high) < self.counts.total()


class Glimpse(NamedTuple):
    """What the first trials showed. It steers the work, and no figure rests on it."""

    may_be_numbers: bool = True
    are_truths: bool = False
    is_dependent: bool = False


def play(
    simulator: Simulator,
    measure: Measure,
    seed: int,
    trials: int,
    seconds: float,
    is_enough: Callable[[Sample], bool] = lambda _: False,
) -> Sample:
    """Until so many trials are kept, or the time is up. What the simulator prints is dropped."""
    options, sample = RunOptions(max_seconds=seconds, workers=1), Sample()
    if yields(simulator):
        simulator = replace(simulator, function=_OneAtATime(simulator.function))
    stream = LiveStream(simulator, seed, options, simulator.label)
    tally, kept = JointTally([_CountingTally()], [measure]), 0
    distinct: dict[int, int] = {}
    end = time.monotonic() + _SHARE_FOR_TRIALS * seconds
    try:
        with open(os.devnull, "w", errors="ignore") as nowhere, redirect_stdout(nowhere):
            with closing(stream.summaries(tally, None)) as summaries:
                for ((more, counts),) in summaries:
                    sample.counts.update(counts)
                    kept += more
                    distinct[kept] = len(sample.counts)
                    is_full = kept >= trials or len(sample.counts) >= _MOST_DISTINCT
                    if is_full or time.monotonic() > end or is_enough(sample):
                        break
            early = max((n for so_far, n in distinct.items() if 4 * so_far <= kept), default=0)
            sample.early = list(islice(sample.counts, early))
            _audit(stream, measure, seed, sample)
    except ExactProbError:
        raise
    except Exception as error:
        if not (calls := calls_of_error(error)):
            raise
        head = f"The simulator raised {type(error).__name__}: {error!s:.200}"
        lines = [head, *call_lines(calls), *getattr(error, "__notes__", ())]
        raise SimulatorError("\n".join(lines)) from error
    return sample


def yields(simulator: Simulator) -> bool:
    return inspect.isgeneratorfunction(unwrap(simulator.function)[0])


def first_trials(simulator: Simulator, measure: Measure, seed: int, seconds: float) -> Glimpse:
    """They are played in a child, so that the engine finds any state as the caller left it."""
    task = _FirstTrials(simulator, measure, seed, seconds)
    with suppress(StoppedError, UnsendableError):
        return run_in_child(task, Limits(seconds), Progress("Playing"), {})
    return Glimpse()


@dataclass
class _FirstTrials:
    simulator: Simulator
    measure: Measure
    seed: int
    seconds: float

    def __call__(self, _: Callable[[str], None]) -> Glimpse:
        end = time.process_time() + _FIRST_SECONDS
        sample = play(
            self.simulator,
            self.measure,
            self.seed,
            _FIRST_TRIALS,
            self.seconds,
            lambda _: time.process_time() > end,
        )
        if not (seen := sample.counts):
            return Glimpse()
        return Glimpse(are_numbers(seen), set(map(type, seen)) == {bool}, sample.is_dependent)


def _audit(stream: LiveStream, measure: Measure, seed: int, sample: Sample) -> None:
    sample.played = stream.played
    sample.notes += filter(None, [stream.stuck_note(seed)])
    if not sample.counts:
        return
    if fixed := stream.fixed_seed():
        sample.notes.append(f"Every trial uses {fixed}, so those draws never vary.")
    stream.replay_at_length()
    sample.why_no_replay = stream.own_randomness_warning() or ""
    sample.is_replayable = not sample.why_no_replay
    sample.seems_stateful = stream.drew and not sample.is_replayable
    sample.is_dependent = stream.dependence(measure, has_strayed=True).is_dependent


class _OneAtATime:
    """A generator function as a simulator that keeps state."""

    def __init__(self, function: Callable[..., Iterator[Any]]) -> None:
        self._function = function
        self._outcomes: Iterator[Any] | None = None

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        self._outcomes = self._outcomes or self._function(*args, **kwargs)
        for outcome in self._outcomes:
            return outcome
        raise SimulatorError("The generator came to an end, so it has no long run. Let it go on.")


class _CountingTally:
    """Counts each outcome. Unlike a claim about a law, it takes None for a label."""

    def __call__(self, outcomes: Outcomes, locate: Locate, counts: Any = None) -> Counter[Any]:
        listed = outcomes.tolist() if hasattr(outcomes, "tolist") else outcomes
        if len(listed) and by_labels(listed[0]) is not listed[0]:
            listed = list(map(by_labels, listed))
        found = Counter(map(read_outcome, listed))
        for outcome in found:
            if isinstance(outcome, float) and math.isnan(outcome):
                index = next(i for i, x in enumerate(listed) if x != x)
                raise SimulatorError(
                    f"{locate(index, outcome)}, but that is no outcome. Give every trial a value."
                )
        return found

    def merge(self, first: Counter[Any], second: Counter[Any]) -> Counter[Any]:
        first.update(second)
        return first
