"""A simulator with its seed and its tally: all that a worker needs to run any block."""

from __future__ import annotations

import inspect
import time
import traceback
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from exactprob.core.foreign.torch_generators import torch_generators
from exactprob.core.measure import Measure
from exactprob.core.simulator import Simulator, unwrap
from exactprob.core.tally import JointTally, Outcomes
from exactprob.errors import CompileError
from exactprob.sampling.blocks import Block
from exactprob.sampling.seeded.global_generators import global_states
from exactprob.sampling.sources import BatchSource, Diagnostics, PythonSource, Source
from exactprob.sampling.watchdog import Abandoned, Stuck, Watchdog
from exactprob.stats.trial_order import Excerpt, excerpt
from exactprob.wording import JIT


class Played(NamedTuple):
    """A block's summary, with what the guards need."""

    block: Block
    trials: int
    summary: Any
    diagnostics: Diagnostics
    seconds: float
    cpu_seconds: float
    globals_changed: bool
    """Whether a global generator moved meanwhile, through the simulator or another thread."""
    excerpts: list[Excerpt]
    """Some of the outcomes in their order, if the job keeps any."""


class Failed(NamedTuple):
    """A block in which the simulator raised, in a worker."""

    block: Block
    traceback: str


class Unfinished(NamedTuple):
    """A block that a worker gave up."""

    block: Block
    stuck_trial: str | None


Result = Played | Failed | Unfinished


@dataclass
class Job:
    """All that is needed to play any block of one run."""

    simulator: Simulator
    tally: JointTally
    seed: int
    compile: Callable[[Simulator, Sequence[Measure]], Source] | None
    """What makes compiled code of the simulator, where that is wanted."""
    keeps_order: bool = False
    """Whether its trials could be dependent, and so are to be looked at in their order."""
    _globals: tuple[Any, ...] | None = None
    """The global generators' states after the last block."""

    def __reduce__(self) -> tuple[Any, ...]:
        # A simulator with state of its own is never sent away, but a batch is.
        keeps_order = self.keeps_order and self.simulator.is_batch
        return Job, (self.simulator, self.tally, self.seed, self.compile, keeps_order)

    @cached_property
    def source(self) -> Source:
        if self.compile is not None:
            if inspect.iscoroutinefunction(unwrap(self.simulator.function)[0]):
                raise CompileError(f"{self.simulator.label} is async. Leave out {JIT}.")
            return self.compile(self.simulator, self.tally.measures)
        if self.simulator.is_batch:
            return BatchSource(self.simulator, self.tally.measures)
        return PythonSource(self.simulator, self.tally.reader)

    def play(self, block: Block, watchdog: Watchdog) -> Played:
        """The whole block, or else it raises `Abandoned`."""
        self.source.prepare(watchdog)
        seeded = len(torch_generators())
        played = watchdog.run(lambda: self._play(block, watchdog), self.source.is_native)
        if self.source.is_sealed or len(torch_generators()) == seeded:
            return played
        # A trial has loaded PyTorch, too late for its generators to be seeded.
        del self.source
        return self.play(block, watchdog)

    def _play(self, block: Block, watchdog: Watchdog) -> Played:
        source, began, cpu = self.source, time.perf_counter(), time.thread_time()
        summary: Any = None
        trials = 0
        excerpts: list[Excerpt] = []

        def sink(outcomes: Outcomes, start: int) -> None:
            nonlocal summary, trials

            def locate(index: int, value: Any) -> str:
                return (
                    f"{self.simulator.label} returned {value!r:.80} in trial {start + index + 1:,}"
                )

            def keep(columns: list[Outcomes]) -> None:
                excerpts.append(excerpt(columns, start))

            part = self.tally(outcomes, locate, show=keep if self.keeps_order else None)
            summary = part if summary is None else self.tally.merge(summary, part)
            trials += len(outcomes)

        watched = not source.is_sealed and self.simulator.generator is not None
        before = (self._globals or global_states()) if watched else None
        diagnostics = source.play(self.seed, block, sink, watchdog)
        self._globals = after = global_states() if watched else None
        changed = before != after
        seconds, cpu = time.perf_counter() - began, time.thread_time() - cpu
        return Played(block, trials, summary, diagnostics, seconds, cpu, changed, excerpts)

    def play_all(self, blocks: Sequence[Block], watchdog: Watchdog) -> list[Result]:
        """A worker's task. A failure is only reported: an earlier block may settle the check."""
        results: list[Result] = []
        for block in blocks:
            try:
                results.append(self.play(block, watchdog))
            except Abandoned as end:
                return [*results, Unfinished(block, end.trial if isinstance(end, Stuck) else None)]
            except (Exception, SystemExit):
                return [*results, Failed(block, traceback.format_exc())]
        return results
