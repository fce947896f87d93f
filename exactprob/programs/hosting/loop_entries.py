"""What a run of a program is asked to do, and what it finds."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from exactprob.programs.hosting.process_settings import PlayedTurns
from exactprob.programs.hosting.traced_totals import TracedResult
from exactprob.programs.lifting.fingerprints import Setting
from exactprob.programs.lifting.tally_forms import LoopTally
from exactprob.source.place import Place

LEAST_TURNS = 20
"""A shorter loop deals a hand or sets something up, unless its line is asked for."""
MANY_TURNS = 1000
"""A loop of so many turns is no sweep, so the loops within it are parts of its turns."""


class IdealTurn(NamedTuple):
    """What one turn does on average."""

    means: Mapping[str, Any]
    """For each tally of numbers: a number, or one for each key."""
    law: Sequence[tuple[Mapping[str, Any], Any]]
    """The outcomes of the other tallies, together, each with its chance."""


@dataclass(frozen=True)
class LiftedEntry:
    """One time that a loop was entered, and its turn as a checked simulator."""

    place: Place
    turns: int
    tallies: Sequence[LoopTally]
    pickled: bytes
    restoring: bytes
    """The same trial, which also puts back the decks that helpers hold, and so cannot compile."""
    carried: Sequence[str]
    """What a turn leaves for the next. With any, the turns are not independent trials."""
    records: Sequence[str]
    """Variables, such as a running mean, that depend on earlier turns and that the trial lacks."""
    settings: Mapping[str, Setting]
    checked_turns: int
    doubts: Mapping[str, Place]
    """What no real turn was seen to carry, and where the source may read it before setting it."""
    early: Sequence[Any] = ()
    """If it carries: the outcomes of the checked turns but the first, which is often special."""
    played: PlayedTurns | None = None
    """None if they made generators afresh, or gave outcomes of the program's own classes."""
    goal: str | None = None
    """The tally that a `while` brings to a limit."""
    start: int = 0
    """A hash of the states, at entry, of the generators that its turns move."""
    within: Sequence[Place] = ()
    follows_draws: bool = False
    """Whether the program had drawn before this entry, other than in lifted loops."""
    follows_seeding: bool = False
    """Whether it had seeded a generator of its own, from which it may have drawn."""
    follows_skips: bool = False
    """Whether an earlier loop was cut short."""

    @property
    def key(self) -> tuple[object, ...]:
        """Entries that share one have the same trial."""
        return self.place, *((label, x.fingerprint) for label, x in sorted(self.settings.items()))


class RefusedLoop(NamedTuple):
    """A loop that draws, and why its turns are no trials."""

    place: Place
    turns: int | None
    reason: str


@dataclass(frozen=True)
class RunPlan:
    """How a run treats the loops that it can lift."""

    line: str | None = None
    """The only loop to lift."""
    least_turns: int = LEAST_TURNS
    checked_turns: int = 300
    salt: int = 0
    """Decides every draw that the program does not seed."""
    is_whole: bool = False
    """Whether each loop plays all of its turns. Otherwise those that were checked are scaled up."""
    ideal: Mapping[tuple[object, ...], IdealTurn] | None = None
    """By an entry's key. With it, any other entry plays all of its turns."""
    traces: bool = False
    """Whether the tallies become symbols, to show what a function makes of them."""
    keeps_figures: bool = False
    max_seconds: float = 30


@dataclass
class RunRecord:
    """It is filled in as the program runs, so it is of use however that ends."""

    entries: list[LiftedEntry] = field(default_factory=list)
    refused: dict[Place, RefusedLoop] = field(default_factory=dict)
    has_drawn: bool = False
    drew_earlier: bool = False
    """Whether a function's file drew as it ran, before the function was called."""
    draws_first: bool = False
    """Whether it drew a value before its first entry. For a function, within the call."""
    repeated_seed: str | None = None
    ending: str | None = None
    """Why the program did not reach its end."""
    output: str = ""
    unfinished: list[str] = field(default_factory=list)
    """What the program may read after its loop, though only the checked turns have changed it."""
    returned: TracedResult | None = None
    """None unless a function gave a result. Only a run that traces says what that is."""
    has_read_back: bool = False
    """Whether it has read a file that it wrote."""
    rounded_away: list[str] = field(default_factory=list)
    """The tallies in which an ideal run's whole counts misplace a rare outcome."""
    figures: list[bytes] = field(default_factory=list)
    has_figures: bool = False
    written: list[str] = field(default_factory=list)
    unheard: list[str] = field(default_factory=list)
    """The names of the files that compiled code wrote within the call of a function."""
    function: bytes | None = None
    """A copy of the function that was asked for, if it was not to be called."""
