"""The test run that surrounds a check, if there is one. The pytest plugin supplies it."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING, Protocol

if TYPE_CHECKING:
    from exactprob.results.record import Record


class Host(Protocol):
    """A test run: it gives out seeds, and collects verdicts."""

    def seed_for(self, key: str, *, repeatable: bool) -> int:
        """The seed of the check with this key. A repeatable one is the same at every call."""

    def replay(self) -> str:
        """The command that runs the current test again with the same seeds."""

    def collect(self, record: Record, error: BaseException | None) -> None:
        """Count a verdict. `error` is what the check is about to raise for it."""

    def announce(self, text: str) -> None:
        """Show a line at once, even while output is captured."""


hosts: list[Host] = []
"""Innermost last: a test may run pytest itself."""


def host() -> Host | None:
    return hosts[-1] if hosts else None


def tell_host(record: Record, error: BaseException | None = None) -> None:
    if hosts:
        hosts[-1].collect(record, error)


def announce(text: str) -> None:
    if hosts:
        hosts[-1].announce(f"exactprob: {text}")
    else:
        print(f"exactprob: {text}", file=sys.stderr, flush=True)
