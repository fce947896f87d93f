"""Finds what a simulator draws from that no seed sets, and says how to seed it."""

from __future__ import annotations

import os
import pickle
import random
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from types import FrameType, FunctionType
from typing import Any, NamedTuple, TypeVar

import numpy as np

from exactprob.core.foreign.torch_generators import is_torch_generator, state_mark, torch_generators
from exactprob.core.reachable import Reachable
from exactprob.core.simulator import Simulator
from exactprob.process.by_value import module_of_generator
from exactprob.source.name_resolution import closure_of
from exactprob.source.ownership import Author, author_of_file, is_simulators
from exactprob.source.place import Place
from exactprob.wording import Message, rng_option

_T = TypeVar("_T")
_CLASSES = {
    random.Random: "random.Random",
    np.random.Generator: "numpy.random.Generator",
    np.random.RandomState: "numpy.random.RandomState",
}
_ENTROPY = (os.urandom, getattr(os, "getrandom", os.urandom))


class NoReplay(str):
    """Why a seed does not decide the trials. An error that says so gets no replay command."""

    __slots__ = ()


class HeldStream(NamedTuple):
    """A generator that lasts from one trial to the next."""

    generator: Any
    kind: str
    name: str | None
    """Such as "the rng of a Die". None for a global generator."""


class UnseededWatch:
    """Watches while a block is played, perhaps several times from the same seed."""

    def __init__(self, simulator: Simulator) -> None:
        self._held = list(_held_by(simulator))
        self._states = [[_state_of(held.generator)] for held in self._held]
        self._entropy: Place | None = None

    def watching(self, play: Callable[[], _T]) -> _T:
        # A profiler that is written in C could not be put back.
        is_free = sys.getprofile() is None
        try:
            if is_free:
                sys.setprofile(self._on_event)
            return play()
        finally:
            if is_free:
                sys.setprofile(None)
            for held, states in zip(self._held, self._states, strict=True):
                states.append(_state_of(held.generator))

    @property
    def finding(self) -> str | None:
        """What was drawn from, and the remedy. A generator that the simulator seeds itself ends
        each play in the same state."""
        for held, states in zip(self._held, self._states, strict=True):
            if len(states) > 1 and len(set(states)) == len(states):
                return _remedy_for(held)
        return self._entropy and (
            f"It takes entropy from the operating system ({self._entropy}). To seed it, give the "
            "simulator a parameter rng, and draw from that instead. If the line makes a generator, "
            f"give it the whole number that {rng_option('seed')} passes to the simulator."
        )

    def _on_event(self, frame: FrameType, event: str, callee: Any) -> None:
        if event == "c_call":
            is_entropy = any(callee is function for function in _ENTROPY)
        else:
            is_seeding = event == "call" and frame.f_code is random.Random.seed.__code__
            is_entropy = is_seeding and frame.f_locals["a"] is None
        if is_entropy and self._entropy is None:
            self._entropy = _asking_line(frame)


def no_replay(simulator: Simulator, finding: str | None) -> str:
    remedy = "Draw only from the generator that is passed in."
    if simulator.generator is None:
        remedy = "Draw only from the global generators, and let no other thread use them."
    text = (
        f"{simulator.label} has randomness or state of its own, so the seed will not replay it "
        f"and it runs on one worker. {finding or remedy}"
    )
    return NoReplay(Message(text))


def _remedy_for(held: HeldStream) -> str:
    if held.name is None:
        return (
            f"The global generator of {held.kind.rpartition('.')[0]} moves while it runs, and is "
            "seeded only for a simulator that takes no generator. Draw only from the one that is "
            "passed in, or leave that parameter out."
        )
    return (
        f"It draws from {held.name}. To seed it, give the simulator a parameter "
        f"`rng: {held.kind}`, and have each trial put that in its place."
    )


def _asking_line(frame: FrameType | None) -> Place | None:
    """The user's own line if there is one, and otherwise a package's."""
    places = []
    while frame is not None and frame.f_code is not UnseededWatch.watching.__code__:
        places += [Place(frame.f_code.co_filename, frame.f_lineno)] if is_simulators(frame) else []
        frame = frame.f_back
    own = (place for place in places if author_of_file(place.file) is Author.USER)
    return next(own, next(iter(places), None))


def _held_by(simulator: Simulator) -> Iterator[HeldStream]:
    values = Reachable(simulator.function).values
    names = {id(part): name for value in reversed(values) for name, part in _parts_of(value)}
    seeded = set(map(id, torch_generators()))
    for value in values:
        if (
            (kind := _kind_name(value))
            and id(value) not in seeded
            and not module_of_generator(value)
        ):
            yield HeldStream(value, kind, names.get(id(value), "a generator that it holds"))
    for value in (random.getstate.__self__, np.random.get_state.__self__):  # type: ignore[attr-defined]
        if simulator.generator is not None:
            yield HeldStream(value, str(_kind_name(value)), None)


def _parts_of(value: Any) -> Iterator[tuple[str, Any]]:
    if type(value) is FunctionType:
        scope = {name: value.__globals__.get(name) for name in value.__code__.co_names}
        for name, part in (scope | dict(closure_of(value))).items():
            yield f"the variable {name}", part
        return
    owner = value if issubclass(type(value), type) else type(value)
    with suppress(AttributeError, TypeError):
        for name, part in object.__getattribute__(value, "__dict__").items():
            yield f"the attribute {name} of {owner.__name__}", part


def _kind_name(value: Any) -> str | None:
    if is_torch_generator(value):
        return "torch.Generator"
    if issubclass(type(value), random.SystemRandom):
        return None
    return next((name for kind, name in _CLASSES.items() if issubclass(type(value), kind)), None)


def _state_of(generator: Any) -> object:
    if isinstance(generator, random.Random):
        return random.Random.getstate(generator)
    if is_torch_generator(generator):
        return state_mark(generator)
    return pickle.dumps(generator._bit_generator.state)
