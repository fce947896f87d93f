"""One run: blocks are played anywhere, and handed over in order, each exactly once."""

from __future__ import annotations

import copy
import math
import threading
import time
from collections import deque
from collections.abc import Generator, Iterator
from concurrent.futures import Executor, Future
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from functools import partial
from typing import Any, NoReturn

from exactprob.core.measure import Measure
from exactprob.core.reachable import Reachable
from exactprob.core.simulator import unwrap
from exactprob.errors import InputError, SimulatorError
from exactprob.process.supervising import count_as_ours
from exactprob.sampling.allowance import Allowance
from exactprob.sampling.blocks import Block, blocks
from exactprob.sampling.fixed_seeds import FixedSeed, SeedWatch
from exactprob.sampling.job import Failed, Job, Played, Unfinished
from exactprob.sampling.pools import PATIENCE_SECONDS, Pool, default_workers, open_pool
from exactprob.sampling.repeats import RepeatGuard, repeats_error
from exactprob.sampling.replaying import PROBE, Replay, SecondPlays, replay, same_summaries
from exactprob.sampling.unseeded import no_replay
from exactprob.sampling.watchdog import Abandoned, Stuck, Watchdog
from exactprob.source.written_function import WrittenFunction
from exactprob.stats.dependence import Dependence
from exactprob.stats.trial_order import TrialOrder

_TRIALS_AT_HOME = 128
_CHEAP_TRIALS_AT_HOME = 2560
"""They pay for a probe that is large enough to show randomness of the simulator's own."""
_LONG_RUN = 100_000
"""Nobody would wait for so many slow trials."""
_SLOW_TRIAL = 0.001
_TASKS_A_WORKER = 2
_MOST_REPLAYS = 40
_GLANCE = 2**13
"""So many outcomes are looked at for dependence, where the seed is known to decide them."""
_LONG_REPLAYS = (4093, 2039, 1021, 509, 251)
"""Primes, so that a counter with a period is at another place when the second play starts."""
_MOST_PAIRS, _LARGEST_PAIR, _CALLS_SECONDS = 32, 2**17, 0.3
_PATIENCE = 5
"""A long replay is taken to be stuck after so many seconds, and so many times the run's."""
_FEWEST_FURTHER, _FURTHER_TRIALS, _FURTHER_SECONDS = 3, 2**15, 1


class Run:
    """The blocks of a job, up to a number of trials or seconds."""

    def __init__(
        self,
        job: Job,
        *,
        trials: int | None = None,
        max_trials: int | None = None,
        max_seconds: float | None = None,
        workers: int | None = None,
        executor: Executor | None = None,
        is_judged: bool = True,
        foreseen: int | None = None,
    ) -> None:
        """It plays `trials` to be judged, but at most `max_trials` with the guards' own.

        Without either, `foreseen` is the most that it is likely to play.
        """
        self.job = job
        self._source = source = job.source  # Compiling is not sampling time.
        self.trials = 0
        self.drew = False
        """Whether the simulator ever used the generator that it was given."""
        self.was_kept_home = False
        """Whether workers were asked for, and could not safely be used."""
        self.stuck_trial: str | None = None
        """The trial that had to be broken off when the time ran out, if one had."""
        reachable = Reachable(None if source.is_sealed else job.simulator.function)
        job.keeps_order = job.simulator.is_batch or reachable.may_keep_state
        self._order, self._further = TrialOrder(job.tally.measures), 0
        entry = WrittenFunction(unwrap(job.simulator.function)[0]).function
        self._seeds = SeedWatch(reachable, entry)
        self._guard = RepeatGuard(job.simulator.label, lambda: self._seeds.found(self.drew))
        self._seconds = self._latest = 0.0
        self._workers = workers or (None if executor else default_workers(source.is_native))
        self._executor = executor
        self._unit = job.simulator.batch_size or 1
        self._allowance = Allowance(max_trials, self._unit)
        self._is_shared = bool(executor) or self._workers != 1
        most = None if max_trials is None else self._limit_within(max_trials)
        self._limit = min((x for x in (trials, most) if x is not None), default=None)
        self._foreseen = self._limit or foreseen
        may_be_slow = max_seconds is not None or (self._foreseen or 0) < _LONG_RUN
        self._plan = blocks(self._limit, source.sizing(may_be_slow, is_judged))
        self._issued = 0
        self._own_randomness = self._was_audited = self._has_compared_calls = False
        self._moved_globals: Block | None = None
        self._last: Played | None = None
        self._watchdog = Watchdog()
        self._deadline = None if max_seconds is None else time.monotonic() + max_seconds

    def _limit_within(self, max_trials: int) -> int:
        if max_trials < self._unit:
            raise InputError(
                f"{self.job.simulator.label} plays {self._unit:,} trials a call, which is more "
                "than max_trials leaves it. Raise max_trials, or give batch a smaller size."
            )
        if self._is_shared and not self._source.is_sealed:
            reserve = self._allowance.reserve()
            self._is_shared, max_trials = reserve is not None, max_trials - (reserve or 0)
        return max_trials - max_trials % self._unit

    def summaries(self) -> Generator[Any, None, None]:
        """Each block's summary. Close the generator to stop the workers."""
        guard = self._guard
        with self._until_the_time_is_up(), ExitStack() as stack:
            self._watchdog = stack.enter_context(Watchdog(self._deadline))
            for played in self._played(stack):
                guard.watch(played.diagnostics.marks, played.diagnostics.repeated_bits)
                guard.weigh(played.diagnostics.imbalance)
                self.trials += played.trials
                self._order.add(played.excerpts)
                self.drew |= not played.diagnostics.untouched
                self._own_randomness |= played.diagnostics.varies_alone
                if played.globals_changed and self._moved_globals is None:
                    self._moved_globals = played.block
                self._seconds += played.seconds
                self._latest, self._last = played.seconds / played.trials, played
                yield played.summary

    @contextmanager
    def _until_the_time_is_up(self, whose: str = "") -> Iterator[None]:
        try:
            yield
        except Abandoned as end:
            self._deadline = 0
            if trial := getattr(end, "trial", None) or self._watchdog.stuck_trial:
                self.stuck_trial = whose + trial

    def fixed_seed(self) -> FixedSeed | None:
        """One that a generator gets in every trial. It is an error if nothing else varies."""
        fixed = self._seeds.found(self.drew)
        if (
            self._seeds.may_put_back
            and not self.drew
            and self._second_plays().put_their_draws_back()
        ):
            raise SimulatorError(
                f"{self.job.simulator.label} repeats its trials: each puts its generator back as "
                "it found it. Leave that out. The check restores the global generators itself."
            )
        if fixed and not (self.drew or self._own_randomness):
            raise repeats_error(self.job.simulator.label, fixed)
        return fixed if fixed and fixed.is_a_generators else None

    def dependence(self, measure: Measure, has_strayed: bool) -> Dependence:
        """More trials are played while the finding is in doubt."""
        is_batch, end = self.job.simulator.is_batch, time.process_time() + _FURTHER_SECONDS
        if is_batch and has_strayed and not self._has_compared_calls:
            self._has_compared_calls = True  # The same calls again would be no new evidence.
            self._compare_larger_calls()
        look = partial(self._order.finding, measure, is_one_call=not is_batch)
        found = look() if is_batch or self._own_randomness else look(most=_GLANCE)
        if found.is_doubtful(has_strayed=True):
            found = look()
        while self.job.keeps_order and found.is_doubtful(has_strayed):
            if time.process_time() > end or not self._play_further():
                break
            found = look()
        return found

    def _compare_larger_calls(self) -> None:
        """A draw that a call's trials share may turn a verdict before the guard is sure of it."""
        end, size = time.thread_time() + _CALLS_SECONDS, self._last.trials if self._last else 0
        for number in range(PROBE + 1, PROBE + 2 * _MOST_PAIRS, 2):  # An odd block has two calls.
            has_room = 2 * self._unit <= size <= self._allowance.beyond(self._issued)
            if not has_room or time.thread_time() > end or self._out_of_time():
                return
            self._allowance.spent += size
            try:
                with Watchdog(self._deadline) as watchdog:
                    played = self.job.play(Block(number, self.trials, size), watchdog)
            except (Abandoned, Exception):  # The verdict did not need these trials.
                return
            if played.diagnostics.imbalance is None:
                return
            self._guard.weigh(played.diagnostics.imbalance)
            is_quick = played.cpu_seconds < _CALLS_SECONDS / _MOST_PAIRS
            size *= 2 if is_quick and size < _LARGEST_PAIR else 1

    def _play_further(self) -> bool:
        """As many trials again, which only the look at their order sees."""
        played = self.trials + self._further
        size = min(played, _FURTHER_TRIALS - played, self._allowance.beyond(self._issued))
        if size < max(self._unit, _FEWEST_FURTHER) or self._out_of_time():
            return False
        size = self._unit * 2 ** int(math.log2(size // self._unit))
        self._allowance.spent, self._further = self._allowance.spent + size, self._further + size
        with self._until_the_time_is_up("a guard's "), Watchdog(self._deadline) as watchdog:
            self._order.add(self.job.play(Block(PROBE + played, played, size), watchdog).excerpts)
        return True

    def why_no_replay(self, has_failed: bool) -> str | None:
        """None if the seed seems to decide the trials. A failure is looked into harder, since
        someone will try to replay it."""
        self._own_randomness = self._shows_own_randomness()
        plays = self._second_plays()
        if self._own_randomness:
            plays.look_for_a_cause(self._last, self._allowance.left(self.trials, self._issued))
        elif not (has_failed and self._last and plays.differ_from(self._last)):
            return None
        return no_replay(self.job.simulator, plays.finding)

    def replay_at_length(self) -> None:
        """State that changes few outcomes gets past a short probe. This plays up to a quarter as
        many trials twice, also if the time is up, so that `why_no_replay` knows of it."""
        calls = next((n for n in _LONG_REPLAYS if 4 * n * self._unit <= self.trials), 0)
        if calls and self.job.keeps_order and not (self._own_randomness or self._source.is_sealed):
            block, end = Block(PROBE, 0, calls * self._unit), time.monotonic() + _PATIENCE
            with suppress(Abandoned), Watchdog(end + _PATIENCE * self._seconds) as watchdog:
                again = replay(self._source, self.job.seed, block, 2, watchdog)
                self._own_randomness = not again.same_outcomes

    def _second_plays(self) -> SecondPlays:
        return SecondPlays(self.job, self._allowance, self._issued, self._deadline)

    def _play_here(self, block: Block, is_watched: bool = False) -> Played:
        try:
            with self._seeds.watching() if is_watched else nullcontext():
                return self.job.play(block, self._watchdog)
        except Exception as error:
            self._second_plays().note_unless_repeated(error, block)
            raise

    def _shows_own_randomness(self) -> bool:
        """Whether the simulator is shown to depend on more than its stream.

        A global generator that moved shows nothing by itself: another thread may have drawn from
        it, or the simulator may have seeded it. So trials are played again and compared.
        """
        if self._own_randomness or (self._moved_globals is not None and not self.drew):
            return True
        # Workers' blocks were played again here. More slow trials would only cost time.
        is_shown = self._was_audited and self._latest > _SLOW_TRIAL
        room = self._allowance.left(self.trials, self._issued)
        probe = self._probe(0 if is_shown else room - self._unit)  # One call may show the cause.
        if not probe.same_outcomes or (probe.globals_run_on and threading.active_count() == 1):
            return True
        if (block := self._moved_globals) is None or self._out_of_time():
            return False
        # One rare draw from elsewhere may well give the same outcome a few times running.
        times = min(self._allowance.left(self.trials, self._issued) // block.size, _MOST_REPLAYS)
        return times > 1 and not self._replay(block, times).same_outcomes

    def _probe(self, room: int) -> Replay:
        """Plays a few trials twice, within so many. They cost about 1% of a long run."""
        size = min(
            max(_TRIALS_AT_HOME, self._unit, self.trials // 200), 2**16 * self._unit, room // 2
        )
        if self._source.is_sealed or size < self._unit or self._out_of_time():
            return Replay(same_outcomes=True, globals_run_on=False)
        size = self._unit * 2 ** int(math.log2(size // self._unit))
        return self._replay(Block(PROBE, 0, size), 2)

    def _replay(self, block: Block, times: int) -> Replay:
        self._allowance.spent += times * block.size
        with self._until_the_time_is_up("a guard's "), Watchdog(self._deadline) as watchdog:
            return replay(self._source, self.job.seed, block, times, watchdog)
        return Replay(same_outcomes=True, globals_run_on=False)

    def _out_of_time(self) -> bool:
        return self._deadline is not None and time.monotonic() >= self._deadline

    def _room(self) -> int:
        """For the guards, while the run may still go on to its limit."""
        return self._allowance.left(self.trials, self._limit or 0)

    def _count_again(self, trials: int) -> None:
        """For trials that a worker and this process both play."""
        self._allowance.spent += 0 if self._source.is_sealed else trials

    def _next_here(self) -> Iterator[Played]:
        for block in self._plan:
            self._issued += block.size
            yield self._play_here(block, is_watched=True)

    def _played(self, stack: ExitStack) -> Iterator[Played]:
        here, first = self._next_here(), []
        # The first blocks run here: they time the simulator, and most faults show in them.
        for played in here if self._is_shared else ():
            first.append(copy.deepcopy(played._replace(excerpts=[])))
            yield played
            if len(first) > 1 and self._is_time_to_share():
                break
        if first and self._issued != self._limit and (pool := self._open(stack)):
            if pool.elsewhere:
                yield from self._until_trusted(pool, first, here)
            yield from self._from_pool(pool)
        else:
            yield from here

    def _is_time_to_share(self) -> bool:
        most = min(_CHEAP_TRIALS_AT_HOME, (self._foreseen or math.inf) / 4)
        enough = _TRIALS_AT_HOME if self._source.is_native else max(most, _TRIALS_AT_HOME)
        return self.trials >= enough or self._latest > _SLOW_TRIAL

    def _open(self, stack: ExitStack) -> Pool | None:
        """None for a simulator that may have randomness of its own, which workers would repeat."""
        from exactprob.sampling.shipping import OwnGeneratorError

        probe = self._probe(max(self._room() // 2, 2 * self._unit))
        self._own_randomness |= not probe.same_outcomes
        if not self._own_randomness and not probe.globals_run_on:
            with suppress(OwnGeneratorError):
                return stack.enter_context(
                    open_pool(
                        self.job, self._workers, self._executor, self._deadline, self._watchdog
                    )
                )
        self.was_kept_home = True
        return None

    def _until_trusted(
        self, pool: Pool, first: list[Played], here: Iterator[Played]
    ) -> Iterator[Played]:
        """A worker plays some of our trials again. Slow trials go on here while it starts."""
        ours = next((one for one in reversed(first) if one.trials <= self._room()), None)
        if self._source.is_sealed or ours is not None:
            ours = ours or first[0]
        else:
            size = self._unit * max(self._room() // (2 * self._unit), 1)
            ours = self.job.play(Block(PROBE, 0, size), self._watchdog)
            self._allowance.spent += size
        self._count_again(ours.trials)
        future = pool.submit([ours.block])
        while self._latest > _SLOW_TRIAL and not future.done() and (played := next(here, None)):
            yield played
        if self._issued != self._limit:
            for theirs in self._results(pool, [ours.block], future):
                self._require_same(ours, theirs)

    def _from_pool(self, pool: Pool) -> Iterator[Played]:
        pending: deque[tuple[list[Block], Future[Any]]] = deque()
        growth = 4 if self._latest > _SLOW_TRIAL else 2
        audited = self.trials // growth
        while True:
            while len(pending) < _TASKS_A_WORKER * pool.width and (task := self._task(pool)):
                self._issued += sum(block.size for block in task)
                pending.append((task, pool.submit(task)))
            if not pending:
                return
            for played in self._results(pool, *pending[0]):
                block = played.block
                is_affordable = self._source.is_sealed or 2 * block.size <= self._room()
                is_affordable &= not self._out_of_time()
                if pool.elsewhere and block.start >= growth * audited and is_affordable:
                    audited, self._was_audited = block.start, True
                    self._count_again(block.size)
                    self._require_same(self.job.play(block, self._watchdog), played)
                yield played
            pending.popleft()

    def _results(self, pool: Pool, task: list[Block], future: Future[Any]) -> Iterator[Played]:
        if not _is_done(future, self._deadline):
            pool.call_off()
            if not _is_done(future, time.monotonic() + PATIENCE_SECONDS):
                last = task[-1].start + task[-1].size
                raise _stuck_in(f"one of trials {task[0].start + 1:,} to {last:,}")
        for block, result in zip(task, pool.unpack(future.result()), strict=True):
            if result.block != block:
                raise SimulatorError("The executor mixed up its tasks' results. Use another.")
            if isinstance(result, Unfinished):
                raise _stuck_in(result.stuck_trial)
            if isinstance(result, Failed):
                self._raise_here(result)
            count_as_ours(result.cpu_seconds if pool.elsewhere else 0)
            yield result

    def _task(self, pool: Pool) -> list[Block]:
        wanted = pool.task_seconds * self.trials / max(self._seconds, 1e-9)
        task: list[Block] = []
        for block in () if self._out_of_time() else self._plan:
            task.append(block)
            if (wanted := wanted - block.size) <= 0:
                break
        return task

    def _require_same(self, ours: Played, theirs: Played) -> None:
        """A worker must run the same simulator."""
        if not same_summaries(ours.summary, theirs.summary):
            raise SimulatorError(
                f"{self.job.simulator.label} gives other outcomes in a worker than in this "
                "process. It may use a patched module, the order of a set of strings, or other "
                "versions of its packages. Change that, or leave out workers and executor."
            )

    def _raise_here(self, failure: Failed) -> NoReturn:
        """Play a failed block again in this process, for the simulator's own traceback."""
        self._play_here(failure.block)
        raise SimulatorError(
            f"{self.job.simulator.label} failed in a worker, but not in this process. "
            f"Check that the worker has the same packages and files.\n{failure.traceback}"
        )


def _is_done(future: Future[Any], deadline: float | None) -> bool:
    """A `TimeoutError` that the executor itself gives is left for the caller to meet."""
    with suppress(TimeoutError):
        future.exception(None if deadline is None else max(deadline - time.monotonic(), 0))
    return future.done()


def _stuck_in(trial: str | None) -> Stuck:
    stuck = Stuck()
    stuck.trial = trial
    return stuck
