"""What a shortcut is, and which ones an attempt may take.

A shortcut changes the cost of an answer and never the answer. Each is tried first. Code that finds
its condition broken raises `Retry`, and the calculation starts again without it. The kernel's own
shortcuts are here, and each family states its own.
"""

from __future__ import annotations

import enum
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol, TypeVar

from exactprob.source.place import Place
from exactprob.surveying.habits import Habits


class Hazard(enum.Enum):
    """What can make a shortcut unsound without its stand-ins' hearing of it."""

    IS = "`is` could tell a stand-in from a real value"
    IS_TRUE = "`is` could tell a stand-in from a truth value"
    PATTERN = "a pattern could tell a stand-in from a real value"
    LIFETIMES = "the code can tell when an object is freed"
    STOP_ITERATION = "the code may raise StopIteration"
    OTHER_FRAMES = "the code reads the variables of other calls"
    OWN_ADDITION = "a class has its own addition"
    OWN_COPYING = "what looks like a copy may be none"
    SHARED_STATE = "trials change shared state"
    STEP = "what a step returns is passed to the next one"
    WHOLE_OUTCOME = "each path must end with its whole outcome"
    TABLED = "the results of several paths are put in one table"


_ADDING = frozenset(
    {"__add__", "__radd__", "__iadd__", "__sub__", "__rsub__", "__isub__", "__array_ufunc__"}
)
_COPYING = frozenset({"__getitem__", "__add__", "__radd__", "__mul__", "__rmul__", "__copy__"})


def hazards_of(habits: Habits) -> dict[Hazard, Place | None]:
    """Those that the code holds, each with a line if one is known."""
    names, methods = habits.names, habits.function_names
    found: dict[Hazard, Place | bool | None] = {
        Hazard.IS: habits.compares_identity,
        Hazard.IS_TRUE: habits.compares_truth,
        Hazard.PATTERN: habits.matches_shapes,
        # A pause drops the variables that are never read again, and so frees objects early.
        Hazard.LIFETIMES: habits.has_weak_references or "__del__" in methods,
        Hazard.STOP_ITERATION: not names.isdisjoint(("StopIteration", "__next__", "send")),
        Hazard.OTHER_FRAMES: "f_locals" in names,
        Hazard.OWN_ADDITION: not _ADDING.isdisjoint(names | methods),
        Hazard.OWN_COPYING: not _COPYING.isdisjoint(methods),
    }
    return {hazard: None if x is True else x for hazard, x in found.items() if x}


SHORTCUTS: list[Shortcut] = []
"""Every one that has been defined."""


class Shortcut:
    """A way to follow fewer paths than plain replay would."""

    def __init__(self, name: str, *hazards: Hazard, is_told: bool = True) -> None:
        """It is not tried where one of the `hazards` is present. `is_told` says whether a refusal
        mentions that it was dropped.
        """
        self.name, self.hazards, self.is_told = name, frozenset(hazards), is_told
        self.shortcut = self
        SHORTCUTS.append(self)

    def __repr__(self) -> str:
        return self.name


class Droppable(Protocol):
    """A shortcut, or a use of one that can be dropped alone: at one line, or under one guess."""

    @property
    def shortcut(self) -> Shortcut: ...

    def __hash__(self) -> int: ...


class LocalShortcut(NamedTuple):
    """A shortcut at one line. `variant` tells apart the uses there that are dropped one by one."""

    shortcut: Shortcut
    file: str
    line: int
    variant: Hashable = None


MERGING = Shortcut("merging", Hazard.LIFETIMES, Hazard.OTHER_FRAMES)
"""Paths that pause in equal states continue as one.

Sound when the state's encoding holds all that later code can see, and can be rebuilt: then the
future depends on the state alone, so the states form a Markov chain.
"""
GENERATORS = Shortcut("generators")
"""A generator is a stand-in that holds its live variables, so that a state can hold it.

Sound when it is only iterated over. It may not yield inside `try` or `with`, which closing it
would run.
"""
COUNTERS = Shortcut("counters", Hazard.OWN_ADDITION)
"""A variable that is only ever added to is set to zero in the state.

Sound when addition is that of numbers: no class overloads it, no narrow NumPy type wraps or
rounds, and no array is changed in place. Then the variable's value cannot steer the game.
"""
REWARDS = Shortcut("rewards", Hazard.STEP, Hazard.WHOLE_OUTCOME)
"""What such a counter had gained is added to the outcome afterwards.

Sound when the outcome is the counter times a constant, plus the rest, and the order of the
additions cannot matter: for a law with whole numbers, and for a mean with any finite numbers
of which no float is large enough to absorb another.
"""
FOLD = Shortcut("fold")
"""`sum`, `min`, `max`, `any`, `all` or `set` of a comprehension runs as a loop that merges.

Sound when the loop gives what the built-in would. For `sum` the items must be numbers, and from
Python 3.12 not floats, which `sum` adds with extra precision.
"""
GENERATOR_LOOPS = Shortcut("generator loops", Hazard.STOP_ITERATION)
"""A generator expression that calls a function runs as such a loop too.

Sound when no StopIteration is raised, which a generator would turn into another error.
"""
ANALOGY = Shortcut("analogy", Hazard.SHARED_STATE, is_told=False)
"""States that differ only in what is left in an urn share the paths that one of them has run.

Sound when those paths only draw from the urn, and let only the kind of each ball be seen.
"""

_Guess = TypeVar("_Guess")


def exposed_to(*hazards: Hazard) -> list[Shortcut]:
    present = frozenset(hazards)
    return [shortcut for shortcut in SHORTCUTS if shortcut.hazards & present]


class Dropped(NamedTuple):
    """A shortcut that a calculation had to do without, with the line that was the cause."""

    shortcut: Shortcut
    why: str
    place: Place | None


@dataclass
class Shortcuts:
    """Which shortcuts one attempt may take, and which have left a stand-in in the simulator."""

    _dropped: set[Droppable] = field(default_factory=set)
    _guesses: list[Droppable] = field(default_factory=list)
    reasons: list[Dropped] = field(default_factory=list)
    _stand_ins: dict[tuple[Droppable, type], None] = field(default_factory=dict)
    _ruled_out: dict[Shortcut, Dropped] = field(default_factory=dict)

    def allows(self, use: Droppable) -> bool:
        """A shortcut that is dropped everywhere is dropped in each of its uses."""
        return use not in self._dropped and use.shortcut not in self._dropped

    def drop(self, *uses: Droppable) -> None:
        self._dropped.update(uses)

    def give_up(self, use: Droppable, why: str, place: Place | None) -> None:
        """Drop it. Unless it was a guess, keep the reason, should the game then prove too large."""
        if isinstance(use, LocalShortcut):
            place = place or Place(use.file, use.line)
        if isinstance(use, Shortcut | LocalShortcut) and use.shortcut.is_told and self.allows(use):
            self.reasons.append(Dropped(use.shortcut, why, place))
        self.drop(use)

    def rule_out(self, hazards: dict[Hazard, Place | None]) -> None:
        """Drop what they make unsound. A reason is kept only if a path then `misses` it."""
        for hazard, place in hazards.items():
            for shortcut in filter(self.allows, exposed_to(hazard)):
                self._ruled_out[shortcut] = Dropped(shortcut, hazard.value, place)
                self.drop(shortcut)

    def may_use(self, shortcut: Shortcut) -> bool:
        """Whether a path may take it, or else could say that it `misses` it."""
        return self.allows(shortcut) or shortcut in self._ruled_out

    def misses(self, shortcut: Shortcut) -> bool:
        """Whether a shortcut that would now be of use has been dropped."""
        if shortcut in self._ruled_out:
            self.reasons.append(self._ruled_out.pop(shortcut))
        return shortcut in self._dropped

    @contextmanager
    def without(self, *uses: Droppable) -> Iterator[None]:
        added = set(uses) - self._dropped
        self._dropped |= added
        try:
            yield
        finally:
            self._dropped -= added

    def guess(self, *guesses: Droppable) -> None:
        self._guesses += guesses

    def is_new(self, guess: Droppable) -> bool:
        return guess not in self._guesses and self.allows(guess)

    def has_guessed(self, guess: Droppable) -> bool:
        return guess in self._guesses and self.allows(guess)

    def guessed(self, kind: type[_Guess]) -> list[_Guess]:
        """The guesses of this kind that have not been refuted."""
        return [guess for guess in self._guesses if isinstance(guess, kind) and self.allows(guess)]

    def note_stand_in(self, use: Droppable, kind: type) -> None:
        """It has put an object of this class in place of one of the simulator's."""
        self._stand_ins[use, kind] = None

    def stand_ins(self) -> list[tuple[Droppable, type]]:
        """Each use that has done so, with the class, in the order in which they began."""
        return [(use, kind) for use, kind in self._stand_ins if self.allows(use)]

    def has_stand_ins(self, shortcut: Shortcut) -> bool:
        return any(use.shortcut is shortcut for use, _ in self.stand_ins())

    def for_an_attempt(self) -> Shortcuts:
        """A copy, since what an attempt drops without starting again holds for it alone."""
        return Shortcuts(set(self._dropped), list(self._guesses), list(self.reasons))
