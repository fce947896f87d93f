"""One run: blocks are played anywhere, and handed over in order, each exactly once."""

from __future__ import annotations

import threading
import time
from collections import deque
from collections.abc import Generator, Iterator
from concurrent.futures import Executor, Future
from contextlib import ExitStack, suppress
from typing import Any

import numpy as np

from exactprob.errors import SimulatorError
from exactprob.sampling.blocks import Block, blocks
from exactprob.sampling.job import Failed, Job, Played
from exactprob.sampling.pools import Pool, default_workers, open_pool
from exactprob.sampling.repeats import RepeatGuard
from exactprob.sampling.replaying import Replay, replay

_TRIALS_AT_HOME = 128
_TASKS_A_WORKER = 2
_MOST_REPLAYS = 40
_PROBE = 2**40
"""A block number that no run reaches."""


class Run:
    """The blocks of a job, up to a number of trials or seconds."""

    def __init__(
        self,
        job: Job,
        *,
        max_trials: int | None,
        max_seconds: float | None = None,
        workers: int | None = None,
        executor: Executor | None = None,
    ) -> None:
        self.job = job
        self.trials = 0
        self.drew = False
        """Whether the simulator ever used the generator that it was given."""
        self.was_kept_home = False
        """Whether workers were asked for, and could not safely be used."""
        self.width = 1
        self._seconds = self._latest = 0.0
        self._plan = blocks(max_trials)
        self._workers = workers or (None if executor else default_workers(job.jit))
        self._executor = executor
        self._own_randomness = False
        _ = job.source  # compiling is not sampling time
        self._moved_globals: Block | None = None
        self._deadline = None if max_seconds is None else time.monotonic() + max_seconds

    def summaries(self) -> Generator[Any, None, None]:
        """Each block's summary. Close the generator to stop the workers."""
        guard = RepeatGuard(self.job.simulator.label)
        with ExitStack() as stack:
            for played in self._played(stack):
                guard.watch(played.diagnostics.marks, played.diagnostics.repeated_bits)
                guard.weigh(played.diagnostics.imbalance)
                self.trials += played.trials
                self.drew |= not played.diagnostics.untouched
                if played.globals_changed and self._moved_globals is None:
                    self._moved_globals = played.block
                self._seconds += played.seconds
                self._latest = played.seconds / played.trials
                yield played.summary
                if self._out_of_time():
                    return

    @property
    def seconds_a_trial(self) -> float:
        return min(self._seconds / self.trials, self._latest) / self.width

    def has_own_randomness(self) -> bool:
        """Whether the simulator is shown to depend on more than its stream.

        A global generator that moved shows nothing by itself: another thread may have drawn from
        it, or the simulator may have seeded it. So trials are played again and compared.
        """
        if self._own_randomness:
            return True
        probe = self._probe()
        is_its_doing = not self.drew or threading.active_count() == 1
        if not probe.same_outcomes or (probe.globals_run_on and is_its_doing):
            return True
        if (block := self._moved_globals) is None or self._out_of_time():
            return False
        # One rare draw from elsewhere may well give the same outcome a few times running.
        times = min(self.trials // (10 * block.size), _MOST_REPLAYS)
        return times > 1 and not replay(self.job.source, self.job.seed, block, times).same_outcomes

    def _probe(self) -> Replay:
        """Plays a few trials twice. Together they cost about 1% of a long run."""
        least = 0 if self._out_of_time() else min(self.trials, _TRIALS_AT_HOME)
        size = min(max(least, self.trials // 200), 2**16)
        if self.job.jit or not size:
            return Replay(same_outcomes=True, globals_run_on=False)
        return replay(self.job.source, self.job.seed, Block(_PROBE, 0, size), 2)

    def _out_of_time(self) -> bool:
        return self._deadline is not None and time.monotonic() >= self._deadline

    def _played(self, stack: ExitStack) -> Iterator[Played]:
        # The first blocks run here: they time the simulator, and most faults show in them.
        for block in self._plan:
            yield self.job.play(block, self._deadline)
            if self.trials >= _TRIALS_AT_HOME:
                break
        if (self._executor or self._workers != 1) and (pool := self._open(stack)):
            self.width = pool.width
            yield from self._from_pool(pool, stack)
        else:
            for block in self._plan:
                yield self.job.play(block, self._deadline)

    def _open(self, stack: ExitStack) -> Pool | None:
        """None for a simulator that may have randomness of its own, which workers would repeat."""
        from exactprob.sampling.shipping import OwnGeneratorError

        probe = self._probe()
        self._own_randomness = not probe.same_outcomes
        if probe.same_outcomes and not probe.globals_run_on:
            with suppress(OwnGeneratorError):
                return stack.enter_context(
                    open_pool(self.job, self._workers, self._executor, self._deadline)
                )
        self.was_kept_home = True
        return None

    def _from_pool(self, pool: Pool, stack: ExitStack) -> Iterator[Played]:
        pending: deque[tuple[list[Block], Future[Any]]] = deque()
        stack.callback(lambda: [future.cancel() for _, future in pending])
        audited = 0
        while True:
            while len(pending) < _TASKS_A_WORKER * pool.width and (task := self._task(pool)):
                pending.append((task, pool.submit(task)))
            if not pending:
                return
            task, future = pending[0]
            left = None if self._deadline is None else max(self._deadline - time.monotonic(), 0)
            try:
                results = pool.unpack(future.result(left))
            except TimeoutError:
                return
            pending.popleft()
            for block, result in zip(task, results, strict=True):
                if result.block != block:
                    raise SimulatorError("The executor mixed up its tasks' results. Use another.")
                played = self._raise_here(result) if isinstance(result, Failed) else result
                if pool.elsewhere and block.start >= 2 * audited:
                    audited = block.start
                    self._audit(played)
                yield played

    def _task(self, pool: Pool) -> list[Block]:
        wanted = pool.task_seconds * self.trials / max(self._seconds, 1e-9)
        task: list[Block] = []
        for block in self._plan:
            task.append(block)
            if (wanted := wanted - block.size) <= 0:
                break
        return task

    def _audit(self, played: Played) -> None:
        """Play a worker's block again here, to be sure that the worker runs the same simulator."""
        if not _same(played.summary, self.job.play(played.block).summary):
            raise SimulatorError(
                f"{self.job.simulator.label} gives other outcomes in a worker than in this "
                "process. It may use a patched module, the order of a set of strings, or other "
                "versions of its packages. Change that, or leave out workers and executor."
            )

    def _raise_here(self, failure: Failed) -> Played:
        """Play a failed block again in this process, for the simulator's own traceback."""
        self.job.play(failure.block)
        raise SimulatorError(
            f"{self.job.simulator.label} failed in a worker, but not in this process. "
            f"Check that the worker has the same packages and files.\n{failure.traceback}"
        )


def _same(first: Any, second: Any) -> bool:
    """Equal summaries, but for the last digits, in which machines may differ."""
    if isinstance(first, tuple):
        return all(map(_same, first, second))
    if isinstance(first, np.ndarray) and first.dtype.kind == "f":
        return bool(np.allclose(first, second, rtol=1e-9, atol=1e-9))
    return bool(np.all(first == second))
