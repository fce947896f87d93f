"""Plays blocks with compiled code, after checking it against the Python code on one stream."""

from __future__ import annotations

import math
import time
from typing import Any, NoReturn

import numpy as np

from exactprob.core.outcomes import read_outcome
from exactprob.core.simulator import Simulator
from exactprob.errors import CompileError
from exactprob.jit.kernel import build_kernel
from exactprob.jit.reference_random import ReferenceRandom
from exactprob.sampling.blocks import Block
from exactprob.sampling.sources import Diagnostics, Sink

_COMPARED_TRIALS = 500
_COMPARED_DRAWS = 2000
_ROUNDING = 1e-12


class CompiledSource:
    """A source of blocks that runs machine code. Its first trials are also played in Python, on the
    same stream, and must give the same outcomes.
    """

    def __init__(self, simulator: Simulator, keeps_tuples: bool) -> None:
        """`keeps_tuples` is for a function of the outcome, to which a row of an array is none."""
        self._keeps_tuples = keeps_tuples
        self._returns_tuples: bool | None = None
        self._simulator = simulator
        self._kernel = build_kernel(simulator)

    def play(
        self, seed: int, block: Block, sink: Sink, deadline: float | None = None
    ) -> Diagnostics:
        stream = block.stream(seed)
        if block.number == 0:
            self._compare(stream.generate_state(4, np.uint64))
        state = stream.generate_state(4, np.uint64)
        done = 0
        while done < block.size:
            try:
                outcomes = self._kernel(state, block.size - done)
            except Exception:
                outcomes = None
            if outcomes is None:
                self._find_failure(state, block.start + done, block.size - done)
            if self._keeps_tuples and getattr(outcomes, "ndim", 1) == 2:
                outcomes = self._as_returned(outcomes, stream.generate_state(4, np.uint64))
            sink(outcomes, block.start + done)
            done += len(outcomes)
            if deadline is not None and time.monotonic() >= deadline:
                break
        return Diagnostics()

    def _as_returned(self, rows: Any, state: Any) -> Any:
        if self._returns_tuples is None:
            self._returns_tuples = type(self._simulator.caller()(ReferenceRandom(state))) is tuple
        return list(map(tuple, rows.tolist())) if self._returns_tuples else rows

    def _compare(self, state: Any) -> None:
        counter = int(state[-1])
        for trial in range(_COMPARED_TRIALS):
            self._one_trial(state, trial)
            if (int(state[-1]) - counter) % 2**64 >= _COMPARED_DRAWS:
                return

    def _find_failure(self, state: Any, start: int, size: int) -> NoReturn:
        """Compiled code has no traceback. Find its trial, and play that one in Python."""
        for trial in range(start, start + size):
            before = state.copy()
            try:
                self._kernel(state, 1)
            except Exception:
                state = before
            if state is before:
                self._one_trial(before, trial)
        raise CompileError(
            f"{self._simulator.label} returns arrays of different lengths, which compiled code "
            "cannot collect. Return a list, or leave out jit=True."
        )

    def _one_trial(self, state: Any, trial: int) -> None:
        rng = ReferenceRandom(state)
        try:
            expected = read_outcome(self._simulator.caller()(rng))
        except Exception as error:
            error.add_note(f"{self._simulator.label} raised this in trial {trial + 1:,}.")
            raise
        try:
            got = self._kernel(state, 1)
        except Exception as error:
            self._differs(trial, f"compiled, it raised {type(error).__name__}: {error}")
        got = read_outcome(got)[0]
        if not _same(got, expected):
            self._differs(
                trial, f"it returned {got!r:.60} compiled, but {expected!r:.60} in Python"
            )
        if state.tolist() != rng.state:
            self._differs(trial, "the two made different draws")

    def _differs(self, trial: int, how: str) -> NoReturn:
        raise CompileError(
            f"{self._simulator.label} differs from its Python code in trial {trial + 1:,}: {how}.\n"
            "Compiled code has 64-bit integers, and constants that never change. "
            "Keep within that, or leave out jit=True."
        ) from None


def _same(got: Any, expected: Any) -> bool:
    if isinstance(got, tuple) and isinstance(expected, tuple):
        return len(got) == len(expected) and all(map(_same, got, expected))
    if isinstance(got, float) and not isinstance(expected, int | str | tuple | None):
        # Library functions may round their last digit differently.
        both_nan = math.isnan(got) and math.isnan(expected)
        return both_nan or math.isclose(got, expected, rel_tol=_ROUNDING, abs_tol=1e-15)
    return bool(got == expected)
