"""The test run that surrounds a check, if there is one. The pytest plugin supplies it."""

from __future__ import annotations

import hashlib
import secrets
from typing import TYPE_CHECKING, Protocol

if TYPE_CHECKING:
    from exactprob.results import Agreement

SEED_LIMIT = 2**53
"""Seeds stay below this, so that every JSON reader holds them exactly."""


class Host(Protocol):
    def seed_for(self, key: str, *, repeatable: bool) -> int:
        """The seed of the check with this key. A repeatable one is the same at every call."""

    def replay(self) -> str:
        """The command that runs the current test again with the same seeds."""

    def record(self, agreement: Agreement) -> None:
        """Count a verdict."""

    def announce(self, text: str) -> None:
        """Show a line at once, even while output is captured."""


hosts: list[Host] = []
"""Innermost last: a test may run pytest itself."""


def host() -> Host | None:
    return hosts[-1] if hosts else None


def fresh_seed() -> int:
    return secrets.randbelow(10**12)


def derived_seed(*parts: object) -> int:
    """A seed that depends on the parts' text alone. hash() would differ between processes."""
    digest = hashlib.sha256(repr(parts).encode(errors="backslashreplace")).digest()
    return int.from_bytes(digest[:6])
