"""How the engine breaks out of a simulator, and how it says where."""

from __future__ import annotations

import enum
import functools
import sys
import traceback
from collections.abc import Callable, Iterable, Sequence
from types import CodeType, FrameType
from typing import NamedTuple, TypeVar

from exactprob.engine.kernel.basics.shortcut import Droppable
from exactprob.engine.kernel.basics.trust import ENGINE
from exactprob.errors import OutOfReachError
from exactprob.process.interrupting import Signal
from exactprob.source.ownership import is_in_package, is_simulators
from exactprob.source.place import Place
from exactprob.wording import PROVE, VERIFY

USE_VERIFY = f"Check it by sampling instead, with {VERIFY}."
PROVE_OR_VERIFY = f"Derive its mean with {PROVE}, or check it by sampling with {VERIFY}."
_CALLS_SHOWN = 12
_F = TypeVar("_F", bound=Callable[..., object])
_TRIAL_STARTS: set[int] = set()


class CallSite(NamedTuple):
    """A line that is running, and the function that it is in."""

    place: Place
    function: str

    @classmethod
    def of(cls, frame: FrameType, line: int | None = None) -> CallSite:
        code = frame.f_code
        name = code.co_qualname.rpartition("<locals>.")[2]
        return cls(Place(code.co_filename, line or frame.f_lineno or code.co_firstlineno), name)

    def __str__(self) -> str:
        return self.place.quoted(f"{self.place.where}, in {self.function}")


class Refusal(Signal):
    """No exact answer can be given. It shows `place`, or else the calls that are running."""

    error_type = OutOfReachError

    def __init__(self, reason: str, remedy: str = USE_VERIFY, place: Place | None = None) -> None:
        self.reason, self.remedy = reason, remedy
        self.calls = [] if place else running_calls(sys._getframe(1))
        self.place = self.calls[-1].place if self.calls else place
        self.details: list[str] = []

    def error(self, fallback: Place | None) -> OutOfReachError:
        place = self.place or fallback
        where = call_lines(self.calls) or ([f"  {place}"] if place else [])
        return self.error_type("\n".join([self.reason, *where, *self.details, self.remedy]))


class Cut(Refusal):
    """This path cannot be followed further. A partial law may count its mass as unexplored."""


class Restart(Signal):
    """Something was learned that this attempt did not allow for, so the work starts again."""


class Retry(Restart):
    """A shortcut does not suit this simulator, so the work starts again without it."""

    def __init__(self, shortcut: Droppable, why: str) -> None:
        self.shortcut, self.why, self.place = shortcut, why, current_place()


class Guess(Restart):
    """The states are many, so the work starts again with guesses at what does not matter."""

    def __init__(self, *guesses: Droppable) -> None:
        self.guesses = guesses


class Sign(enum.Enum):
    """Something that a path has met, which may tell a family to make a guess or to give up."""

    COMPARED = "many uniform draws are compared with each other"
    MATCHED = "many draws are tested for equality with each other"
    TOO_WIDE = "one draw has more results than can be followed"
    UNMERGED = "one state has many paths"
    ENDLESS = "a path has no end"


class Importing(Restart):
    """A trial imports a module for the first time. That is no part of it, so it is done first."""

    def __init__(self, module: str) -> None:
        self.module = module


class Recompiled(Restart):
    """A package has replaced the code of one of its functions, so what it can reach has changed."""


class Drawn(Signal):
    """The simulator does draw from the argument that was suspected of being no generator."""


def is_ours(frame: FrameType) -> bool:
    return is_our_file(frame.f_code.co_filename)


@functools.cache
def is_our_file(file: str) -> bool:
    return is_in_package(file, ENGINE) or is_in_package(file, "exactprob.process")


def nearest_caller(frame: FrameType) -> FrameType:
    """The first frame from this one outwards that is the user's or the engine's."""
    while not is_simulators(frame) and not is_ours(frame) and frame.f_back is not None:
        frame = frame.f_back
    return frame


def starts_trial(function: _F) -> _F:
    """Marks a function of ours that calls the simulator. No frame above it is part of the trial."""
    _TRIAL_STARTS.add(id(function.__code__))
    return function


def running_calls(frame: FrameType | None) -> list[CallSite]:
    """The trial's calls that lead to this frame, outermost first. Empty outside a trial."""
    calls = []
    while frame is not None:
        if is_simulators(frame):
            calls.append(CallSite.of(frame))
        elif id(frame.f_code) in _TRIAL_STARTS:
            return calls[::-1]
        frame = frame.f_back
    return []


def current_place() -> Place | None:
    """The simulator's line that is running now, or None when only the engine is running."""
    frame: FrameType | None = sys._getframe(1)
    place = None
    while frame is not None:
        code = frame.f_code
        if id(code) in _TRIAL_STARTS:
            return place
        if place is None and not is_our_file(code.co_filename) and is_simulators(frame):
            place = Place(code.co_filename, frame.f_lineno or code.co_firstlineno)
        frame = frame.f_back
    return None


def calls_of_error(error: BaseException) -> list[CallSite]:
    steps: Iterable[tuple[FrameType, int]] = traceback.walk_tb(error.__traceback__)
    return [CallSite.of(frame, line) for frame, line in steps if is_simulators(frame)]


def call_lines(calls: Sequence[CallSite]) -> list[str]:
    # A comprehension has a frame of its own, on the line of the function that holds it.
    kept = [c for i, c in enumerate(calls) if not i or c.place != calls[i - 1].place]
    return shortened([f"  {call}" for call in kept], _CALLS_SHOWN, "  … {:,} more calls")


def shortened(lines: list[str], most: int, gap: str) -> list[str]:
    """The first and last lines, with a count in place of the others."""
    if len(lines) <= most:
        return lines
    return [*lines[: most // 2], gap.format(len(lines) - most), *lines[-most // 2 :]]


DRAWING: dict[CodeType, str | None] = {}
"""The engine's own functions that draw, each with what a message calls its result."""


def drawing(title: str | None = None) -> Callable[[_F], _F]:
    """Marks such a function. Paths merge before a call of it, and with a title it is listed among
    the draws that lead to an error.
    """

    def mark(function: _F) -> _F:
        DRAWING[function.__code__] = title
        return function

    return mark
