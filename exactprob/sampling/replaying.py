"""Plays a block again, to find out whether the seed decides everything that a simulator does."""

from __future__ import annotations

import random
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from exactprob.core.outcomes import read_outcome
from exactprob.core.tally import Outcomes
from exactprob.sampling.blocks import Block
from exactprob.sampling.sources import Source
from exactprob.sampling.watchdog import Watchdog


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


def global_states() -> tuple[Any, ...]:
    state: Any = np.random.get_state(legacy=False)["state"]
    return random.getstate(), *(np.asarray(part).tobytes() for part in state.values())


def _fingerprints(source: Source, seed: int, block: Block, watchdog: Watchdog) -> list[str] | None:
    found: list[str] = []
    try:
        source.play(seed, block, lambda outcomes, _: found.append(_fingerprint(outcomes)), watchdog)
    except StopIteration:  # It reads from an iterator of its own, which has run out.
        return None
    return found


def _fingerprint(outcomes: Outcomes) -> str:
    if isinstance(outcomes, np.ndarray) and outcomes.dtype != object:
        return str(hash(outcomes.tobytes()))
    try:
        return str(hash(tuple(map(read_outcome, outcomes))))
    except TypeError:
        return repr(list(outcomes))
