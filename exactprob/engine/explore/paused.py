"""A generator whose position can be copied, since it is a frame of a program."""

from __future__ import annotations

import types
from typing import Any, NoReturn

from exactprob.engine.lowering.program import RUNNER, Entry, Frame, Thrown, catcher, pop_frame
from exactprob.engine.reflection import MISSING
from exactprob.engine.replay.attempt import Attempt
from exactprob.engine.shortcuts import Shortcut

_MAX_CALLERS = 3000


class PausedGenerator:
    """Its program returns the next item and leaves its frame here, or returns MISSING."""

    __slots__ = ("attempt", "frame")

    def __init__(self, attempt: Attempt, frame: Frame | None) -> None:
        self.attempt, self.frame = attempt, frame
        """None while it runs, and after it has raised. Empty once it is used up."""

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return types.GeneratorType

    def __iter__(self) -> PausedGenerator:
        return self

    def __next__(self) -> Any:
        entry = advance(self)
        return item_or(_run_through(entry.frame) if type(entry) is Entry else entry)

    def give_up(self, *_: Any) -> NoReturn:
        self.attempt.retry(Shortcut.GENERATORS, "a generator is not only iterated over")

    __getattr__ = __reduce_ex__ = __repr__ = give_up


def advance(iterator: Any, *default: Any) -> Any:
    """Like `next`, but a paused generator gives an `Entry`, or MISSING."""
    if type(iterator) is not PausedGenerator:
        return next(iterator, *default)
    if (frame := iterator.frame) is None:
        iterator.give_up()
    if not frame:
        return MISSING
    iterator.frame = None
    return Entry(frame, None)


def item_or(item: Any, *default: Any) -> Any:
    return next(iter(()), *default) if item is MISSING else item


def exhaust(generator: PausedGenerator) -> Any:
    generator.frame = ()
    return MISSING


def _run_through(frame: Frame) -> Any:
    """For a caller that cannot pause."""
    callers: Frame = ()
    received = None
    while len(callers) <= _MAX_CALLERS:
        try:
            out = frame[RUNNER].function(frame, received)
        except BaseException as error:
            if (found := catcher(callers)) is None:
                raise
            (frame, callers, _), received = found, Thrown(error)
            continue
        if type(out) is tuple:
            frame = out
        elif type(out) is Entry:
            frame, callers = out.frame, out.caller + callers
        elif callers:
            (frame, callers), received = pop_frame(callers), out[0]
        else:
            return out[0]
    raise RecursionError
