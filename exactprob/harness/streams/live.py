"""Trials that are played now, as a stream for `judge`."""

from __future__ import annotations

import math
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing, contextmanager
from typing import Any

from exactprob.core.extras import require
from exactprob.core.measure import Measure
from exactprob.core.simulator import Simulator
from exactprob.core.tally import JointTally
from exactprob.harness.streams.options import RunOptions
from exactprob.harness.streams.pace import Pace
from exactprob.harness.verdicts.concluding import round_up
from exactprob.harness.verdicts.host import announce
from exactprob.harness.verdicts.judging import Judgement
from exactprob.plots.text import visible
from exactprob.sampling.fixed_seeds import FixedSeed
from exactprob.sampling.job import Job
from exactprob.sampling.run import Run
from exactprob.stats.dependence import Dependence
from exactprob.wording import Message

Progress = Callable[[int, float], None]
"""Told the trials so far, and about how many are expected."""

_CAP = 12
"""With no limit given, a run stops at this many times the most that it has seemed to need."""
_LEAST_PLAYED = 1000
_LONG_SECONDS = 60
_NEAR = 2
"""A forecast whose ends are within this factor is given as one figure."""
_LEAST_KEPT, _LEAST_SHARE = 10_000, 1e-4
_HOPELESS = 1e12
_HOPELESS_AFTER = 2**20


class LiveStream:
    """Plays a simulator within its limits, and keeps the user told what that will cost."""

    is_sequential = True
    _run: Run

    def __init__(
        self,
        simulator: Simulator,
        seed: int,
        run_options: RunOptions,
        name: str,
        progress: Progress | None = None,
        trials: int | None = None,
        is_pilot: bool = False,
    ) -> None:
        """With `trials` it plays just so many, and the guards' own come on top."""
        self._trials, self._is_pilot = trials, is_pilot
        self._is_capped = trials is not None or not run_options.unlimited
        self._first_cost = 0.0
        self._simulator, self._seed, self._run_options = simulator, seed, run_options
        self._name, self._progress, self.label = name, progress, simulator.label
        self._expected = 0.0
        self._announced = False
        self._findings: dict[tuple[int, bool], Dependence] = {}
        self._pace = Pace(has_growing_calls=simulator.is_batch and not simulator.batch_size)

    @property
    def played(self) -> int:
        return self._run.trials

    @property
    def in_a_second(self) -> int | None:
        """The trials that one CPU second played, if the run took longer."""
        return self._pace.in_a_second

    @property
    def drew(self) -> bool:
        """Whether the simulator ever used the generator that it was given."""
        return self._run.drew

    def summaries(self, tally: JointTally, cost: float | None) -> Generator[Any, None, None]:
        run_options, compiled, trials = self._run_options, None, self._trials
        if run_options.jit:
            require("jit", "Compiling a simulator")
            from exactprob.jit import CompiledSource

            compiled = CompiledSource
        self._first_cost = cost or 0
        self._run = Run(
            Job(self._simulator, tally, self._seed, compiled),
            trials=trials,
            max_trials=run_options.max_trials,
            max_seconds=run_options.max_seconds,
            workers=run_options.workers,
            executor=run_options.executor,
            is_judged=trials is None or self._is_pilot,
            foreseen=round_up(max(_CAP * cost, _LEAST_PLAYED))
            if cost and not self._is_capped
            else None,
        )
        with self._hinting(), closing(self._run.summaries()) as summaries:
            for summary in summaries:
                self._pace.note_block(self.played)
                yield summary
                if self._progress:
                    self._progress(self.played, self._expected)

    def worth_going_on(self, undecided: Sequence[Judgement]) -> bool:
        run, run_options = self._run, self._run_options
        if not self._is_capped and all(map(self._is_spent, undecided)):
            for one in filter(_is_seldom_kept, undecided):
                one.claim.notes.append(
                    "Stopped, since the condition holds in under 1 trial in 10,000. Make it "
                    "likelier in the simulator, or set max_trials to run it anyway."
                )
            return False
        if run_options.unlimited and all(one.claim.reason_to_stop() for one in undecided):
            for one in undecided:
                one.claim.notes.append(str(one.claim.reason_to_stop()))
            return False
        cost = max(one.cost for one in undecided)
        a_trial = self._pace.seconds_a_trial()
        if a_trial or cost > _HOPELESS:
            fewest, cost = map(max, zip(*(one.forecast() for one in undecided), strict=True))
            if a_trial and all(one.kept >= 10 for one in undecided):
                self._announce_if_long(fewest, cost, a_trial)
        self._expected = min(cost, run_options.max_trials or cost)
        if cost > _HOPELESS and run_options.unlimited and run.trials >= _HOPELESS_AFTER:
            for one in undecided:
                one.claim.notes.append(
                    "Stopped early, since the check could take over 1e12 trials. Give a wider "
                    "tolerance, use importance sampling, or set max_trials to run it anyway."
                )
            return False
        return True

    def _announce_if_long(self, fewest: float, most: float, a_trial: float) -> None:
        options = self._run_options
        limit = min((options.max_trials or math.inf) * a_trial, options.max_seconds or math.inf)
        least, longest = (min(trials * a_trial, limit) for trials in (fewest, most))
        if self._announced or least <= _LONG_SECONDS:
            return
        self._announced = True
        needs = f"{'about' if most < _NEAR * fewest else 'up to'} {round_up(most):,} trials"
        span = f"about {_duration(longest)}"
        if longest > _NEAR * least:
            span = f"{_duration(least)} to {_duration(longest)}, by how near to its limit it is"
        announce(
            f"{visible(self._name)} needs {needs} to agree, and will run for {span}. A fault may "
            "show sooner. Twice the tolerance costs about a quarter as much; see also jit=True, "
            "workers= and max_seconds=."
        )

    def _is_spent(self, judgement: Judgement) -> bool:
        """The default limit. It rises with the cost, as after a lottery's jackpot."""
        least = _LEAST_PLAYED if self._first_cost else _LEAST_KEPT
        enough = max(_CAP * judgement.most_cost, _CAP * self._first_cost, least)
        return judgement.kept >= enough or _is_seldom_kept(judgement)

    def stuck_note(self, seed: int, whose: str = "") -> str | None:
        return self._run.stuck_trial and (
            f"{self._simulator.label} was still in {whose}{self._run.stuck_trial} when the time "
            f"ran out, and was stopped. That trial may never end; seed={seed} leads to it again, "
            "unless it draws from elsewhere."
        )

    def fixed_seed(self) -> FixedSeed | None:
        return self._run.fixed_seed()

    def dependence(self, measure: Measure, *, has_strayed: bool) -> Dependence:
        """Found once for all the claims that ask alike. A joint law has hundreds."""
        key = self._run.job.tally.measures.index(measure), has_strayed
        if key not in self._findings:
            self._findings[key] = self._run.dependence(measure, has_strayed)
        return self._findings[key]

    def replay_at_length(self) -> None:
        self._run.replay_at_length()

    def own_randomness_warning(self, has_failed: bool = False) -> str | None:
        """Once the trials are over, play a few again, to see that the seed decides them."""
        simulator = self._simulator
        if (warning := self._run.why_no_replay(has_failed)) is None:
            if self._run.was_kept_home:
                announce(
                    f"{simulator.label} ran on one worker, since it holds a generator or the "
                    "global one was in use. Each worker would have had a copy of it."
                )
            return None
        if simulator.suspect and not self.drew:
            raise simulator.unbound_error()
        return warning

    @contextmanager
    def _hinting(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            if self._simulator.suspect and not self.drew:
                error.add_note(Message(self._simulator.unbound_hint()))
            raise


def _is_seldom_kept(judgement: Judgement) -> bool:
    """The margin makes it all but certain that the share is below the least."""
    kept = judgement.kept
    return kept + 7 * math.sqrt(kept) + 25 < _LEAST_SHARE * judgement.played


def _duration(seconds: float) -> str:
    for unit, length in (("days", 86400), ("hours", 3600), ("minutes", 60)):
        if seconds >= 2 * length:
            return f"{seconds / length:,.0f} {unit}"
    return f"{seconds:.0f} seconds"
