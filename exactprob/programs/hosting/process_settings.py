"""What a program sets for its whole process, and a trial that is played elsewhere would lack."""

import os
import pickle
import random
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from time import process_time
from typing import Any

import numpy as np

from exactprob.programs.lifting.tally_forms import are_alike

_SECONDS = 0.1


class Environment:
    """As it was before the program ran."""

    def __init__(self) -> None:
        self._start = dict(os.environ)

    def lost_to(self, words: Collection[str]) -> str | None:
        """A setting that code with these names and strings may read, on however rare a branch."""
        changed = {name for name, _ in self._start.items() ^ os.environ.items()}
        named = [f"the environment variable {x}" for x in sorted(changed) if x in words]
        return "sys.argv" if "argv" in words else next(iter(named), None)


@dataclass(frozen=True)
class PlayedTurns:
    """Some trials as the program's process played them. They show any other such setting."""

    trial: bytes
    arguments: bytes
    generators: tuple[Any, Any]
    """The states of the global ones, at the start."""
    outcomes: Sequence[Any]
    text_hash: int = field(default_factory=lambda: hash(__name__))

    def come_again(self) -> bool:
        """A process whose sets of strings have another order cannot tell."""
        if self.text_hash != hash(__name__):
            return True
        own, end = (random.getstate(), np.random.get_state()), process_time() + _SECONDS
        try:
            with suppress(Exception):
                trial, arguments = pickle.loads(self.trial), pickle.loads(self.arguments)
                _set_generators(*self.generators)
                due = (x for i, x in enumerate(self.outcomes) if not i or process_time() < end)
                return all(are_alike(trial(*arguments), outcome) for outcome in due)
            return False
        finally:
            _set_generators(*own)


def _set_generators(pythons: Any, numpys: Any) -> None:
    random.setstate(pythons)
    np.random.set_state(numpys)
