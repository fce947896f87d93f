"""A function compiled so that it can pause, and resume from its live variables alone.

A frame is a flat tuple: the runner, the position, and the variables that are live there. A runner
takes a frame and returns the frame at which it paused, a one-item list with its result, or an
`Entry` into another function.
"""

from __future__ import annotations

from dataclasses import dataclass
from types import CodeType
from typing import Any

Frame = tuple[Any, ...]


@dataclass(frozen=True)
class Position:
    names: tuple[str, ...]
    line: int
    counters: tuple[tuple[int, int], ...]
    """The frame's entries that are only added up, each with its coefficient in the result."""
    is_loop: bool = False
    passes_on: int | None = None
    """At a call: the coefficient of the callee's result in ours, if it is only added up."""
    only_adds: int | None = None
    """At a call whose result is returned with nothing but counters added: the constant added."""
    only_negates: bool = False
    """At a call in `return not …`."""


@dataclass(frozen=True, eq=False)
class Program:
    code: CodeType
    binder: CodeType
    """Has the function's signature, and returns its arguments by name."""
    cells: tuple[str, ...]
    """The variables that closures capture, which live in cells instead of the frame."""
    positions: dict[int, Position]


class Runner:
    __slots__ = ("function", "program")

    def __init__(self, program: Program, function: Any) -> None:
        self.program, self.function = program, function


class FixedRunner(Runner):
    """A runner whose closure belongs to no trial, so every call shares it."""

    __slots__ = ()


class Entry:
    """A call that has been bound but not begun. `caller` is empty for a tail call."""

    __slots__ = ("caller", "frame")

    def __init__(self, frame: Frame) -> None:
        self.frame = frame
        self.caller: Frame = ()
