"""Plays the untouched simulator: on real generators, or on given draws and then real ones."""

from __future__ import annotations

import dataclasses
import functools
import io
import sys
import types
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from time import process_time
from typing import NamedTuple, TypeVar

from exactprob.core.generators import new_generator
from exactprob.engine.checking.valuation import NO_SYMBOLS, Valuation
from exactprob.engine.game import Game
from exactprob.engine.isolation.keeping_state import cannot_restore
from exactprob.engine.isolation.sandbox import Models
from exactprob.engine.isolation.world import World
from exactprob.engine.kernel.basics.limits import Alarm
from exactprob.engine.kernel.basics.shortcut import SHORTCUTS, Shortcuts
from exactprob.engine.kernel.basics.signals import starts_trial
from exactprob.engine.kernel.replay.attempt import Attempt
from exactprob.engine.kernel.replay.recording import Draw
from exactprob.engine.kernel.replay.tape import OffTape, Tape
from exactprob.source.reflection import patched
from exactprob.surveying.baseline import Baseline

_T = TypeVar("_T")
Read = Callable[[object], _T]
"""What is kept of an outcome. It is read at once, since the next trial may change it."""
Given = tuple[object, ...]
"""What a trial gets beside its generator: a chain's state, or nothing."""
FEW_RUNS = 5
"""So many are taken not to miss a branch that three trials in four take."""


class RealError(Exception):
    """A real run raised an exception."""

    def __init__(self, error: BaseException) -> None:
        self.error = error

    def __str__(self) -> str:
        return f"raises {type(self.error).__name__}: {self.error}"


class _Nowhere(io.TextIOBase):
    """Takes what real runs print. The paths have shown it already."""

    def write(self, text: str) -> int:
        return len(text)


class Seconds(NamedTuple):
    """How much CPU time some real runs may take."""

    enough: float
    """Only the first few trials start after this."""
    most: float
    """A trial that is running then is cut off."""


@dataclasses.dataclass
class RealRuns:
    """Runs one simulator in the child, under the same guards as its paths."""

    game: Game
    holder: types.CellType
    """It has the simulator's function, for which a guard or a stand-in may be put."""
    world: World
    valuation: Valuation = NO_SYMBOLS

    def __post_init__(self) -> None:
        self._tape = Tape(self.game.budget)
        self.stuck: Alarm | None = None
        """How the last run was cut off, if it was."""

    def play(self, trials: Iterable[Given], read: Read[_T], seconds: Seconds) -> list[_T]:
        """The outcomes of trials in a row, on real generators."""
        kind, world = self.game.simulator.generator, self.world
        self._tape.load(())
        try:
            with patched([world.guards.stopping(self._tape), *self.valuation.patches()]):
                rng = [new_generator(kind)] if kind else []
                return self._play(rng, trials, read, seconds, FEW_RUNS)
        finally:
            world.after_real_runs(is_cut_off=self.stuck is not None or bool(sys.exception()))

    def feed(
        self,
        trials: Iterable[tuple[Given, list[Draw]]],
        read: Read[_T],
        seconds: Seconds,
        is_one_run: bool = False,
    ) -> list[_T]:
        """Like `play`, but each trial must first ask for just its draws.

        Each starts afresh, unless they are one run.
        """
        models, kind = self._fed_models, self.game.simulator.generator

        def prepared() -> Iterator[Given]:
            for given, draws in trials:
                if not is_one_run:
                    baseline.restore()
                models.addresses.given.clear()
                self._tape.load(draws)
                yield given

        with patched(models.patches), patched(self.valuation.patches()):
            baseline = Baseline([*self.world.changing, *self.world.memos], cannot_restore)
            try:
                rng = [models.generator(kind)] if kind else []
                return self._play(rng, prepared(), read, seconds, 1)
            finally:
                baseline.restore()

    @functools.cached_property
    def _fed_models(self) -> Models:
        shortcuts = Shortcuts()
        shortcuts.drop(*SHORTCUTS)
        return Models(self.world, Attempt(self._tape, shortcuts))

    def _play(
        self, rng: list[object], trials: Iterable[Given], read: Read[_T], time: Seconds, least: int
    ) -> list[_T]:
        call = dataclasses.replace(self.game.simulator, function=self.holder.cell_contents).caller()
        outcomes: list[_T] = []
        self.stuck, deadline = None, process_time() + time.enough

        def play_all() -> None:
            for given in trials:
                outcomes.append(read(self.play_trial(call, (*rng, *given))))
                if process_time() > deadline and len(outcomes) >= least:
                    break

        self.world.clear_caches()
        try:
            with quiet():
                self.stuck = self.game.budget.within(time.most, play_all)
        finally:
            self.world.clear_caches()
        return outcomes

    @starts_trial
    def play_trial(self, call: Callable[..., object], arguments: Given) -> object:
        """A stack is read up to a frame of this name, to find the calls of the trial."""
        try:
            outcome = call(*arguments)
        except (Exception, SystemExit) as error:
            self._raise_any_signal()
            raise RealError(error) from None
        self._raise_any_signal()
        if not self._tape.is_spent:
            raise OffTape
        return outcome

    def _raise_any_signal(self) -> None:
        """A simulator that swallowed one has taken a path that it never really takes."""
        if self._tape.signal is not None:
            raise self._tape.signal
        if self.game.budget.has_rung:
            raise Alarm


@contextmanager
def quiet() -> Iterator[None]:
    with redirect_stdout(_Nowhere()), redirect_stderr(_Nowhere()):
        yield
