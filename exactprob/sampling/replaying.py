"""Plays a block again, to find out whether the seed decides everything that a simulator does."""

from __future__ import annotations

import math
import re
import time
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from exactprob.core.outcomes import read_outcome
from exactprob.core.tally import Outcomes
from exactprob.sampling.allowance import Allowance
from exactprob.sampling.blocks import Block
from exactprob.sampling.job import Job, Played
from exactprob.sampling.seeded.global_generators import global_states
from exactprob.sampling.sources import Source
from exactprob.sampling.unseeded import UnseededWatch, no_replay
from exactprob.sampling.watchdog import Abandoned, Watchdog

PROBE = 2**40
"""A block number that no run reaches."""
_FEW_TRIALS, _MANY_TRIALS, _MOST_TIMES, _SECONDS = 64, 2**15, 30, 1
_ADDRESS = re.compile("0x[0-9a-fA-F]+")


class Replay(NamedTuple):
    """What playing one block several times showed."""

    same_outcomes: bool
    globals_run_on: bool
    """Whether every play moved a global generator to a new state.

    That is so if the simulator draws from it, or another thread does. A simulator that seeds it
    from its own generator leaves it in the same state each time.
    """


def replay(source: Source, seed: int, block: Block, times: int, watchdog: Watchdog) -> Replay:
    states, first = [global_states()], None
    for _ in range(times):
        played = watchdog.run(partial(_fingerprints, source, seed, block, watchdog))
        states.append(global_states())
        first = first or played
        if played is None or played != first:
            return Replay(same_outcomes=False, globals_run_on=False)
    return Replay(same_outcomes=True, globals_run_on=len(set(states)) == len(states))


class SecondPlays:
    """Whether a failure comes again from its seed, and what else the simulator draws from."""

    def __init__(
        self, job: Job, allowance: Allowance, committed: int, deadline: float | None
    ) -> None:
        self._job, self._deadline = job, deadline
        self._allowance, self._committed = allowance, committed
        self._unit = job.simulator.batch_size or 1
        self._watch: UnseededWatch | None = None

    @property
    def finding(self) -> str | None:
        return self._watch.finding if self._watch else None

    def look_for_a_cause(self, last: Played | None, room: int) -> None:
        """Within so many trials. A second play clears a generator that the simulator seeds."""
        block = self._probe(last, min(_FEW_TRIALS, room // 2), _SECONDS / 20)
        for _ in range(min(2, room // block.size)):
            self._play(block)

    def differ_from(self, last: Played) -> bool:
        """An unseeded draw alone shows nothing, since it may only make an id. So once one has
        been seen, more outcomes are compared."""
        again = self._play(last.block)
        if not (self.finding and isinstance(again, Played)):
            return isinstance(again, Exception)
        if not same_summaries(again.summary, last.summary):
            return True
        block = self._probe(last, _MANY_TRIALS, _SECONDS / 2)
        with suppress(Abandoned), Watchdog(self._deadline) as watchdog:
            if self._may_play(2 * block.size):
                return not replay(
                    self._job.source, self._job.seed, block, 2, watchdog
                ).same_outcomes
        return False

    def put_their_draws_back(self) -> bool:
        """For trials that left their generators as they found them: whether the seed decides
        their outcome all the same. Then all the trials of a block were one."""
        source, seed = self._job.source, self._job.seed
        found: dict[str, Block] = {}
        with suppress(Abandoned), Watchdog(self._deadline) as watchdog:

            def outcome_of(block: Block) -> str:
                if not self._may_play(block.size):
                    raise Abandoned
                return str(watchdog.run(partial(_fingerprints, source, seed, block, watchdog)))

            for number in range(_MOST_TIMES):
                block = Block(PROBE + number, 0, self._unit)
                found[outcome_of(block)] = block
                if len(found) > 1:
                    pairs = [*found.items()] * _MOST_TIMES
                    return all(outcome_of(block) == outcome for outcome, block in pairs)
        return False

    def note_unless_repeated(self, error: Exception, block: Block) -> None:
        """Where there is an unseeded draw, it may come again a few times by luck."""
        end = time.process_time() + _SECONDS
        for _ in range(_MOST_TIMES):
            if (again := self._play(block)) is None:
                return
            if not _is_same_error(again, error):
                error.add_note(no_replay(self._job.simulator, self.finding))
                return
            if not self.finding or time.process_time() > end:
                return

    def _probe(self, last: Played | None, most: int, seconds: float) -> Block:
        fitting = seconds * last.trials / max(last.seconds, 1e-9) if last else 0
        size = min(most, fitting, self._allowance.beyond(self._committed) / 2)
        return Block(PROBE, 0, self._unit * 2 ** int(math.log2(max(size / self._unit, 1))))

    def _may_play(self, trials: int) -> bool:
        if self._job.source.is_sealed or trials > self._allowance.beyond(self._committed):
            return False
        self._allowance.spent += trials
        return True

    def _play(self, block: Block) -> Played | Exception | None:
        """None if the check's limits leave no room."""
        if not self._may_play(block.size):
            return None
        self._watch = self._watch or UnseededWatch(self._job.simulator)
        try:
            with Watchdog(self._deadline) as watchdog:
                return self._watch.watching(partial(self._job.play, block, watchdog))
        except Abandoned:
            return None
        except Exception as error:
            return error


def _is_same_error(again: Played | Exception, error: Exception) -> bool:
    """A simulator's own message may hold an address or a time, but our note names the trial."""
    if type(again) is not type(error):
        return False
    notes = getattr(error, "__notes__", None)
    if notes is None:
        return _ADDRESS.sub("", str(again)) == _ADDRESS.sub("", str(error))
    return _ADDRESS.sub("", notes[-1]) == _ADDRESS.sub("", getattr(again, "__notes__", [""])[-1])


def same_summaries(first: Any, second: Any) -> bool:
    """Equal summaries, but for the last digits, in which machines may differ."""
    if isinstance(first, tuple):
        return all(map(same_summaries, first, second))
    if isinstance(first, np.ndarray) and first.dtype.kind == "f":
        return bool(np.allclose(first, second, rtol=1e-9, atol=1e-9))
    if isinstance(first, np.ndarray):
        return np.array_equal(first, second)
    return bool(first == second)


def _fingerprints(source: Source, seed: int, block: Block, watchdog: Watchdog) -> list[str] | None:
    found: list[str] = []
    try:
        source.play(seed, block, lambda outcomes, _: found.append(_fingerprint(outcomes)), watchdog)
    except StopIteration:  # It reads from an iterator of its own, which has run out.
        return None
    return found


def _fingerprint(outcomes: Outcomes) -> str:
    if isinstance(outcomes, np.ndarray) and not outcomes.dtype.hasobject:
        return str(hash(outcomes.tobytes()))
    try:
        return str(hash(tuple(map(read_outcome, outcomes))))
    except TypeError:
        return repr(list(outcomes))
