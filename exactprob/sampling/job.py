"""A simulator with its seed and its tally: all that a worker needs to run any block."""

from __future__ import annotations

import random
import time
import traceback
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Protocol

import numpy as np

from exactprob.sampling.blocks import Block
from exactprob.sampling.sources import BatchSource, Outcomes, PythonSource, Source, Trail
from exactprob.simulator import Simulator

Blame = Callable[[int, Any], str]
"""Says where an outcome came from, given its index and value: "f returned 3 in trial 17"."""

_PROBE = 2**40
"""A block number that no run reaches."""


class Tally(Protocol):
    """Checks outcomes and reduces them to sums or counts."""

    def __call__(self, outcomes: Outcomes, blame: Blame, counts: Any = None) -> Any: ...

    def merge(self, first: Any, second: Any) -> Any: ...


class Played(NamedTuple):
    block: Block
    trials: int
    summary: Any
    trail: Trail
    seconds: float


class Failed(NamedTuple):
    block: Block
    traceback: str


@dataclass
class Job:
    simulator: Simulator
    tally: Tally
    seed: int
    jit: bool

    def __reduce__(self) -> tuple[Any, ...]:
        return Job, (self.simulator, self.tally, self.seed, self.jit)

    @cached_property
    def source(self) -> Source:
        if self.jit:
            from exactprob.sampling.compiled import CompiledSource

            return CompiledSource(self.simulator)
        if self.simulator.form == "batch":
            return BatchSource(self.simulator)
        return PythonSource(self.simulator)

    def play(self, block: Block, deadline: float | None = None) -> Played:
        source, began = self.source, time.perf_counter()
        summary, trials = None, 0

        def sink(outcomes: Outcomes, start: int) -> None:
            nonlocal summary, trials

            def blame(index: int, value: Any) -> str:
                return (
                    f"{self.simulator.label} returned {value!r:.80} in trial {start + index + 1:,}"
                )

            part = self.tally(outcomes, blame)
            summary = part if summary is None else self.tally.merge(summary, part)
            trials += len(outcomes)

        trail = source.play(self.seed, block, sink, deadline)
        return Played(block, trials, summary, trail, time.perf_counter() - began)

    def play_all(
        self, blocks: Sequence[Block], stopped: Callable[[], bool] = bool
    ) -> list[Played | Failed]:
        """A worker's task. A failure is only reported: an earlier block may settle the check."""
        results: list[Played | Failed] = []
        for block in blocks:
            if stopped():
                break
            try:
                results.append(self.play(block))
            except (Exception, SystemExit):
                results.append(Failed(block, traceback.format_exc()))
                break
        return results

    def replays(self, trials: int) -> bool:
        """Whether one stream gives the same outcomes twice, with the global generators unused."""
        if self.jit or not trials:
            return True
        runs: list[list[str]] = [[], []]
        before = global_states()
        for run in runs:

            def sink(outcomes: Outcomes, _: int, run: list[str] = run) -> None:
                run.append(_fingerprint(outcomes))

            try:
                self.source.play(self.seed, Block(_PROBE, 0, trials), sink)
            except StopIteration:  # it reads from an iterator of its own, which has run out
                return False
        return runs[0] == runs[1] and before == global_states()


def _fingerprint(outcomes: Outcomes) -> str:
    if isinstance(outcomes, np.ndarray) and outcomes.dtype != object:
        return str(hash(outcomes.tobytes()))
    try:
        return str(hash(tuple(outcomes)))
    except TypeError:
        return repr(list(outcomes))


def global_states() -> tuple[Any, ...]:
    state: Any = np.random.get_state(legacy=False)["state"]
    return random.getstate(), [np.asarray(part).tobytes() for part in state.values()]
