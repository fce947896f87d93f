"""What a file leaves open. A verdict stands only if it does not hang on any of it."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, NamedTuple


class Doubt(NamedTuple):
    """Another way to read the file."""

    sentence: str
    """The cause and the remedy."""
    reading: dict[str, Any]
    """The options of `read_outcomes` that read it so."""
    spares_agreement: bool = False
    """Whether that reading is so far-fetched that agreeing with a claimed value rules it out."""
    may_fail: bool = False
    """Whether that reading is ruled out if the outcomes then cannot be judged."""
    is_slight: bool = False
    """Whether it is about one row among many like it, and so worth no refusal of a long pipe."""


@dataclass
class Doubts:
    """They are complete once the file has been read."""

    readings: dict[str, Doubt] = field(default_factory=dict)
    """By what is in doubt."""
    lost: int = 0
    """The most trials that empty rows may stand for."""
    empty_rows: str = ""
    """How many there are, and where."""
