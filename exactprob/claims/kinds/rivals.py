"""What the claims about two simulators share."""

from __future__ import annotations

import os
from dataclasses import dataclass
from typing import Any

import numpy as np

from exactprob.claims.base import Claim
from exactprob.claims.terms import Terms
from exactprob.core.expected import Expected
from exactprob.core.expected.forms import NumberReader
from exactprob.core.simulator import assignments, name_and_parameters
from exactprob.core.tally import merged
from exactprob.results.record import Verdict


@dataclass(frozen=True, kw_only=True)
class ExpectedOther(Expected):
    """Its value is the other simulator, or the other samples."""

    rng: str | None


def bound_and_named(rival: Any, read: NumberReader) -> tuple[Any, str]:
    """A simulator gets those of the first one's parameters that it takes."""
    if not callable(rival):
        is_file = isinstance(rival, str | os.PathLike)
        return rival, os.path.basename(rival) if is_file else "the other sample"
    name, parameters = name_and_parameters(rival := read.bound(rival))
    name = f"{name}({assignments(parameters)})" if parameters else name
    return rival, "the other simulator" if name == "<lambda>" else name


class RivalClaim(Claim):
    """Each side's summaries wait until the other has some too."""

    def __init__(self, expected: ExpectedOther, terms: Terms, one_look: bool) -> None:
        super().__init__(expected, terms, one_look)
        self.targets = np.zeros(1)
        self._waiting: list[Any] = [None, None]

    @classmethod
    def rival_in(cls, expected: ExpectedOther) -> tuple[Any, str | None]:
        return expected.value, expected.rng

    def add(self, summary: Any) -> None:
        self._waiting[0] = merged(self.tally, self._waiting[0], summary)

    def add_rival(self, summary: Any) -> None:
        self._waiting[1] = merged(self.tally, self._waiting[1], summary)

    def look(self) -> Verdict:
        if all(summary is not None for summary in self._waiting):
            summary = self._joined(*self._waiting)
            self.rule.add(summary)
            self._waiting = [None, None]
        return super().look()

    def _joined(self, ours: Any, theirs: Any) -> Any:
        raise NotImplementedError
