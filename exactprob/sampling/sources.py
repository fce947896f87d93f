"""Plays one block of a Python simulator, in any of its forms."""

from __future__ import annotations

import inspect
import threading
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import repeat
from typing import Any, Protocol

import numpy as np

from exactprob.core.fields.column_rows import Columns
from exactprob.core.foreign.awaiting import awaited
from exactprob.core.generators import wanted_torch
from exactprob.core.measure import Measure, Reader, ReadOutcomes
from exactprob.core.outcomes import OutcomeKeeper
from exactprob.core.simulator import Simulator
from exactprob.core.tally import Outcomes
from exactprob.errors import InputError, SimulatorError
from exactprob.sampling.batch_rows import as_rows, require_one_meaning, with_tensors
from exactprob.sampling.blocks import (
    Block,
    Sizing,
    for_any_trials,
    for_batches,
    for_cheap_trials,
    in_calls_of,
)
from exactprob.sampling.mishaps import naming_the_trial
from exactprob.sampling.repeats import History, identical_bits, imbalance
from exactprob.sampling.seeded.block_generators import generators_for
from exactprob.sampling.seeded.global_generators import GLOBAL_LOCK
from exactprob.sampling.watchdog import Abandoned, Watchdog
from exactprob.wording import Message

Sink = Callable[[Outcomes, int], None]
"""Takes some outcomes, and the number of trials before them."""

_CHUNK = 2**13
_LARGEST_CALL = 2**16
_COMPARED = 256


@dataclass
class Diagnostics:
    """What a block shows about how the simulator draws, for the guards."""

    marks: tuple[int, ...] = ()
    """The next draw of each generator. Two blocks share one only if their streams have merged."""
    repeated_bits: float | None = None
    """How surprising the repeat in its outcomes was; None when they did not repeat."""
    untouched: bool = False
    """The simulator drew nothing from the generators that it was given."""
    imbalance: float | None = None
    """How far two calls of a batch differ, as a squared number of standard errors."""
    varies_alone: bool = False
    """Its outcomes differ although it drew nothing, so it has randomness or state of its own."""


class Source(Protocol):
    """Plays the blocks of one simulator. The defaults are those of Python code."""

    is_sealed: bool = False
    """Whether its outcomes are known to depend on its stream alone. Then no guard looks for other
    randomness or state, and a block that is played again counts as no trials."""
    is_native: bool = False
    """Whether it runs machine code, which threads can share and which no exception can reach."""

    def sizing(self, is_short: bool, is_judged: bool) -> Sizing:
        """It depends on no timing, so that a seed decides a run."""
        return for_any_trials if is_judged and is_short else for_cheap_trials

    def prepare(self, watchdog: Watchdog) -> None:
        """Work before a block that must not be broken off, such as compiling."""
        return None

    def play(self, seed: int, block: Block, sink: Sink, watchdog: Watchdog) -> Diagnostics:
        """Give the block's outcomes to the sink in order, or raise `Abandoned`."""


class PythonSource(Source):
    """A simulator that plays one trial a call."""

    def __init__(self, simulator: Simulator, reader: Reader | None) -> None:
        self._simulator, self._is_read = simulator, reader is not None
        # A simulator may return one list again and again, changing it in between.
        keeper = OutcomeKeeper()
        self._keep = reader.for_many() if reader else keeper.keep
        self._lasting = set() if reader else keeper.lasting
        self._history = History()
        self._lock = _lock_for(simulator)

    def play(self, seed: int, block: Block, sink: Sink, watchdog: Watchdog) -> Diagnostics:
        with self._lock, generators_for(self._simulator, block.stream(seed)) as generators:
            done = 0
            first: list[Any] = []
            while done < block.size:
                size = min(_CHUNK, block.size - done)
                outcomes = self._chunk(generators.given, size, block.start + done, watchdog)
                sink(ReadOutcomes(outcomes) if self._is_read else outcomes, block.start + done)
                if len(first) < _CHUNK:
                    first += outcomes
                done += len(outcomes)
            marks, untouched = generators.marks()
        # A simulator that is given seeds may ignore them, which the generator cannot show.
        is_watched = untouched or self._simulator.takes_seed
        bits = self._history.add(first) if is_watched else None
        return Diagnostics(marks, bits, untouched, None, untouched and self._history.has_varied)

    def _chunk(self, rng: Any, size: int, start: int, watchdog: Watchdog) -> list[Any]:
        call, label = self._simulator.caller(), self._simulator.label
        outcomes: list[Any] = []
        with (
            _hinting_at_the_kind(self._simulator),
            naming_the_trial(label, lambda: f"trial {start + len(outcomes) + 1:,}"),
        ):
            first = call() if rng is None else call(rng)
            if inspect.isawaitable(first):
                trial = call if rng is None else partial(call, rng)
                return awaited(self._await_chunk(first, trial, outcomes, size, watchdog))
            keep, lasting = self._keep, self._lasting
            outcomes.append(keep(first))
            usual = type(first) if type(first) in lasting else None
            for _ in repeat(None, size - 1):
                if watchdog.is_over:
                    raise Abandoned
                outcome = call() if rng is None else call(rng)
                outcomes.append(
                    outcome if type(outcome) is usual or type(outcome) in lasting else keep(outcome)
                )
        return outcomes

    async def _await_chunk(
        self,
        pending: Awaitable[Any],
        trial: Callable[[], Awaitable[Any]],
        outcomes: list[Any],
        size: int,
        watchdog: Watchdog,
    ) -> list[Any]:
        """One trial after another, so that the seed decides which of them gets which draws."""
        outcome = await pending
        while True:
            outcomes.append(self._keep(outcome))
            if len(outcomes) == size:
                return outcomes
            if watchdog.is_over:
                raise Abandoned
            outcome = await trial()


class BatchSource(Source):
    """A simulator that plays many trials a call."""

    def __init__(self, simulator: Simulator, measures: Sequence[Measure]) -> None:
        self._simulator, self._measures = simulator, measures
        self._lock = _lock_for(simulator)

    def sizing(self, is_short: bool, is_judged: bool) -> Sizing:
        if self._simulator.batch_size is not None:
            return in_calls_of(self._simulator.batch_size)
        return for_batches if is_judged else for_cheap_trials

    def play(self, seed: int, block: Block, sink: Sink, watchdog: Watchdog) -> Diagnostics:
        stream = block.stream(seed)
        fixed = self._simulator.batch_size
        calls = -(-block.size // (fixed or _LARGEST_CALL))
        if not fixed and calls == 1 and block.size >= 4 and (block.number < 16 or block.number % 2):
            calls = 2
        size, done = fixed or block.size // calls, 0
        diagnostics, first = Diagnostics(), None
        with self._lock, generators_for(self._simulator, stream) as generators:
            for call in range(calls):
                watchdog.check()
                wanted = size if call < calls - 1 else block.size - done
                made, outcomes = self._call(generators.given, fixed or wanted, block.start + done)
                places = None
                if len(outcomes) > wanted:
                    # Chosen at random, since a batch may come sorted.
                    chooser = np.random.default_rng(stream.spawn(1)[0])
                    places = chooser.permutation(len(outcomes))[:wanted].tolist()
                    outcomes = _rows_at(outcomes, places)
                has_function = any(measure.calls_a_function for measure in self._measures)
                given = with_tensors(made, outcomes, places) if has_function else outcomes
                sink(given, block.start + done)
                done += wanted
                # Two calls are too alike if the simulator seeds itself, and too unlike if its
                # trials share a draw.
                if call == 0 and calls > 1:
                    first = outcomes.copy()
                elif call == 1 and wanted >= size:
                    diagnostics.repeated_bits = identical_bits(first, outcomes[:size])
                    diagnostics.imbalance = imbalance(first, outcomes[:size])
            diagnostics.marks, diagnostics.untouched = generators.marks()
        return diagnostics

    def _call(self, generator: Any, size: int, start: int) -> tuple[Any, Outcomes]:
        """What the batch returned, and the same as rows."""
        call, label = self._simulator.caller(), self._simulator.label
        with (
            _hinting_at_the_kind(self._simulator),
            naming_the_trial(label, lambda: f"trials {start + 1:,} to {start + size:,}"),
        ):
            outcomes = awaited(call(size) if generator is None else call(generator, size))
            if isinstance(outcomes, Iterator):
                outcomes = list(outcomes)
        if type(outcomes) is not np.ndarray and np.ma.is_masked(outcomes):
            raise SimulatorError(f"{label} returned masked values. Give every trial an outcome.")
        if size == 1 and self._simulator.name == "rvs" and np.shape(outcomes)[:1] != (1,):
            outcomes = np.asarray(outcomes)[None]  # SciPy's joint laws drop an axis of length 1.
        made, outcomes = outcomes, as_rows(outcomes, size)
        whole = isinstance(outcomes, list | Columns) or getattr(outcomes, "ndim", 0) > 0
        if not whole or len(outcomes) != size:
            got = f"{len(outcomes):,} outcomes" if whole else f"the single value {outcomes!s:.60}"
            raise SimulatorError(
                f"{label} was asked for {size:,} outcomes from trial {start + 1:,}, but returned "
                f"{got}. A batch returns exactly `size` outcomes, one a row, or a "
                "dict of such columns."
            )
        if start < _COMPARED:
            require_one_meaning(self._measures, made, outcomes[: _COMPARED - start])
        return made, outcomes


def _lock_for(simulator: Simulator) -> threading.RLock:
    """Threads would share a simulator's scratch space, and the global generators."""
    return GLOBAL_LOCK if simulator.generator is None else threading.RLock()


@contextmanager
def _hinting_at_the_kind(simulator: Simulator) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if (hint := simulator.generator_hint(error)) is None:
            raise
        library = "PyTorch" if wanted_torch(error) else "NumPy"
        if not isinstance(error, AttributeError):
            raise InputError(
                f"{simulator.label} calls code that wants {library}'s generator. {hint}"
            ) from None
        error.add_note(Message(hint))
        raise


def _rows_at(outcomes: Outcomes, places: list[int]) -> Outcomes:
    return outcomes[places] if isinstance(outcomes, np.ndarray) else [outcomes[i] for i in places]
