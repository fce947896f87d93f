"""All the live trials of one check: any pilot, the simulator's own, and those of its rivals."""

from __future__ import annotations

import time
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from typing import Any

from exactprob.claims.base import Claim
from exactprob.claims.planning import Part
from exactprob.claims.selection import kind_for
from exactprob.core.measure import Measure
from exactprob.core.seeds import derived_seed
from exactprob.core.simulator import Simulator, read_rival
from exactprob.core.tally import JointTally, KeepingTally
from exactprob.errors import InputError, SimulatorError
from exactprob.harness.streams.auditing import audit
from exactprob.harness.streams.live import LiveStream, Progress
from exactprob.harness.streams.options import RunOptions
from exactprob.harness.streams.seeding import Seeding, noting_replay
from exactprob.harness.streams.unseen_outcomes import require_no_other_number
from exactprob.harness.verdicts.judging import Judgement, judge
from exactprob.harness.verdicts.warning import warn

_PILOT_SHARE = 5
"""A pilot gets a fifth of `max_trials` and of `max_seconds`, at most."""
_MOST_PLAYED_A_KEPT = 100
_COMPILED = "The compiled code plays every trial as the Python code would."


class SlowSimulatorError(SimulatorError):
    """The time ran out before a pilot had one outcome."""


class LiveTrials:
    """Each stream has a seed of its own. Each simulator's streams share the check's limits."""

    def __init__(
        self,
        simulator: Simulator,
        seeding: Seeding,
        run_options: RunOptions,
        progress: Progress | None = None,
    ) -> None:
        self._simulator, self._seeding = simulator, seeding
        self._run_options, self._progress = run_options, progress
        self._has_rival = False
        self._notes: list[str] = []

    def judge(
        self, parts: Sequence[Part], name: str, kind: type[Claim] | None = None
    ) -> list[Judgement]:
        """Each part is of the kind that accepts it, unless `kind` is given."""
        kinds = [kind or kind_for(part.expected, part.terms) for part in parts]
        rivals = [self._rival_in(part, one) for part, one in zip(parts, kinds, strict=True)]
        self._has_rival = any(rivals)
        parts = noting_replay(self._seeding, partial(self._after_pilots, parts, kinds, rivals))
        claims = [one(p.expected, p.terms, False) for p, one in zip(parts, kinds, strict=True)]
        for claim in claims:
            claim.notes += self._notes
            claim.assumptions += [_COMPILED] if self._run_options.jit else []
            for warning in claim.warnings:
                warn(warning)
        stream = self._stream(self._simulator, self._seeding.seed, name, self._progress)
        others = {
            claim: self._stream(rival, derived_seed(self._seeding.seed, "rival", place), name)
            for place, (claim, rival) in enumerate(zip(claims, rivals, strict=True))
            if rival is not None
        }
        measures = [part.measure for part in parts]
        judgements = noting_replay(self._seeding, partial(judge, stream, claims, measures, others))
        self._audit(stream, judgements)
        for one in judgements:
            one.in_a_second = stream.in_a_second
            require_no_other_number(self._simulator, one)
            if one.claim in others:
                self._audit(others[one.claim], [one])
        return judgements

    def _rival_in(self, part: Part, kind: type[Claim]) -> Simulator | None:
        if (found := kind.rival_in(part.expected)) is None:
            return None
        function, rng = found
        if not callable(function):
            raise InputError(
                "same_as was given recorded outcomes, which are judged once. Swap the two, as in "
                "verify_samples(outcomes, same_as(simulator))."
            )
        return read_rival(function, rng, self._simulator)

    def _stream(
        self, simulator: Simulator, seed: int, name: str, progress: Progress | None = None
    ) -> LiveStream:
        return LiveStream(simulator, seed, self._options_for(simulator), name, progress)

    def _options_for(self, simulator: Simulator) -> RunOptions:
        """A batch may be set against a simulator that is compiled."""
        is_exempt = simulator.is_batch and (simulator is not self._simulator or self._has_rival)
        return replace(self._run_options, jit=False) if is_exempt else self._run_options

    def _after_pilots(
        self, parts: Sequence[Part], kinds: list[type[Claim]], rivals: list[Simulator | None]
    ) -> list[Part]:
        sizes = [
            one.pilot_trials(part.expected, part.terms)
            for part, one in zip(parts, kinds, strict=True)
        ]
        if not (places := [place for place, size in enumerate(sizes) if size]):
            return list(parts)
        began, piloted = time.monotonic(), list(parts)
        measures = [parts[place].measure for place in places]
        keepers = {place: _keeper(parts[place], kinds[place]) for place in places}
        ours, calls = self._pilot(
            self._simulator, "pilot", measures, [*keepers.values()], max(sizes)
        )
        for place, outcomes in zip(places, ours, strict=True):
            part, pilots = parts[place], [outcomes]
            if (rival := rivals[place]) is not None:
                theirs, spent = self._pilot(
                    rival, f"pilot {place}", [part.measure], [keepers[place]], sizes[place]
                )
                pilots, calls = pilots + theirs, max(calls, spent)
            expected, terms = kinds[place].after_pilot(part.expected, part.terms, pilots)
            piloted[place] = replace(part, expected=expected, terms=terms)
        options = self._run_options
        self._run_options = replace(
            options,
            max_trials=options.max_trials and options.max_trials - calls,
            max_seconds=options.max_seconds
            and max(options.max_seconds - (time.monotonic() - began), options.max_seconds / 2),
        )
        return piloted

    def _pilot(
        self,
        simulator: Simulator,
        key: str,
        measures: list[Measure],
        keepers: list[KeepingTally],
        wanted: int,
    ) -> tuple[list[list[Any]], int]:
        """What each measure gave, and the most trials that this can have taken."""
        options, unit = self._options_for(simulator), simulator.batch_size or 1
        is_conditional = any(measure.is_conditional for measure in measures)
        trials = max(wanted * (_MOST_PLAYED_A_KEPT if is_conditional else 1), unit)
        most = options.max_trials and min(trials + trials // 9, options.max_trials // _PILOT_SHARE)
        kept: list[list[Any]] = [[] for _ in measures]
        if most is not None and most < unit:
            return kept, 0
        seconds = options.max_seconds and options.max_seconds / _PILOT_SHARE
        options = replace(options, max_trials=most, max_seconds=seconds)
        seed = derived_seed(self._seeding.seed, key)
        trials -= trials % unit
        stream = LiveStream(simulator, seed, options, simulator.label, trials=trials, is_pilot=True)
        tally = JointTally(keepers, measures)
        with closing(stream.summaries(tally, None)) as summaries:
            for parts in summaries:
                for outcomes, (_, more) in zip(kept, parts, strict=True):
                    outcomes += (more or []) if len(outcomes) < wanted else []
                if min(map(len, kept)) >= wanted:
                    break
        if stuck := stream.stuck_note(self._seeding.seed, "the pilot's "):
            if not all(kept):
                raise SlowSimulatorError(stuck)
            self._notes.append(stuck)
        return kept, most or trials

    def _audit(self, stream: LiveStream, judgements: list[Judgement]) -> None:
        noting_replay(self._seeding, partial(audit, stream, judgements, self._seeding.seed))


def _keeper(part: Part, kind: type[Claim]) -> KeepingTally:
    """Where the claim can be made without its pilot, it refuses what it can before any trial."""
    is_whole = not part.terms.estimates_variance
    return KeepingTally(kind(part.expected, part.terms, False).tally if is_whole else None)
