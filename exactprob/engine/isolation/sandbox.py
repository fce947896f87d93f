"""For the length of a calculation, every route to a generator leads to a stand-in."""

from __future__ import annotations

import functools
import importlib
import random
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from exactprob.core.generators import GeneratorKind
from exactprob.engine.isolation.audit import Audit
from exactprob.engine.isolation.reflection import Slot, attribute_slot, numpy_state
from exactprob.engine.isolation.watch import Origin, Watch
from exactprob.engine.libraries.registry import LIBRARIES, Library
from exactprob.engine.replay.attempt import Attempt
from exactprob.engine.replay.walker import Walker
from exactprob.engine.signals import Drawn, Refusal

_CACHED = type(functools.cache(len))
_OWN_GENERATOR = "Take the generator as the first argument, and draw everything from it."


class Redirect:
    """Takes the place of a function, for the threads in `owners`. Others get the original.

    A module that is imported during a calculation may keep one for good.
    """

    __slots__ = ("original", "owners", "target")

    def __init__(self, original: Any, target: Callable[..., Any], owners: set[int]) -> None:
        self.original, self.target, self.owners = original, target, owners

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        function = self.target if threading.get_ident() in self.owners else self.original
        return function(*args, **kwargs)


class Sandbox:
    """One attempt's stand-ins, put in place of every real generator until `undo` is closed."""

    def __init__(self, attempt: Attempt, undo: ExitStack) -> None:
        self.attempt, self._undo = attempt, undo
        self._owners = {threading.get_ident()}
        undo.callback(self._owners.clear)
        self.watch = Watch()
        self.audit = Audit(self.watch, self._replace)
        self._redirects: dict[int, Redirect] = {}
        self._tried: dict[int, set[object]] = {}
        """For each cache, the arguments with which its function is known not to draw."""
        self._generators: dict[GeneratorKind, Any] = {}
        self._waiting = list(LIBRARIES)
        """The libraries that the simulator has not been seen to use."""
        self.watch.generator(random.getstate, Origin("the global random, by a hidden route", None))
        self.generator("python")
        self._forbid_own_generators()

    @contextmanager
    def suspended(self) -> Iterator[None]:
        """For imports, which are no part of a trial and may make generators of their own."""
        owners = set(self._owners)
        self._owners.clear()
        try:
            yield
        finally:
            self._owners |= owners

    def _watch_libraries(self) -> None:
        """Trusted libraries have generators of their own, which a few of their functions use."""
        if numpy := sys.modules.get("numpy.random"):
            read = functools.partial(numpy_state, numpy.mtrand._rand)
            self.watch.generator(read, Origin("the global numpy.random, by a hidden route", None))
        if sympy := sys.modules.get("sympy.core.random"):
            self.watch.generator(sympy.rng.getstate, Origin("SymPy's generator", None))

    def generator(self, kind: GeneratorKind) -> Any:
        """The stand-in that a simulator is given, for a generator of this kind."""
        for library in self._waiting.copy():
            if kind in library.generators:
                self._install(library)
        return self._generators[kind]

    def tripwire(self, kind: GeneratorKind) -> Any:
        """Like that stand-in, but it stops the attempt with `Drawn` as soon as it is used."""
        tripwire = _Tripwire(self.generator(kind), self.attempt.walker)
        self.audit.shared[id(tripwire)] = tripwire
        return tripwire

    def _install(self, library: Library) -> None:
        self._waiting.remove(library)
        with self.suspended():
            module, model = importlib.import_module(library.module), library.load()(self.attempt)
        self._generators |= model.generators
        for rng in model.generators.values():
            self.audit.shared[id(rng)] = rng
            self.watch.container(vars(rng), Origin("an attribute of its generator", None))
        for read in model.real_states:
            self.watch.generator(read, Origin("the real state behind its generator", None))
        self._watch_libraries()
        for name, target in model.functions.items():
            self._redirect(getattr(module, name), target, attribute_slot(module, name))

    def _forbid_own_generators(self) -> None:
        for name in ("__init__", "seed"):
            original = getattr(random.Random, name)
            guard = Redirect(original, self._own_generator, self._owners)
            self._put(attribute_slot(random.Random, name), _as_method(guard))

    def _own_generator(self, *_: Any, **__: Any) -> None:
        self.attempt.walker.refuse(
            "The simulator makes or seeds a generator of its own, which is randomness from "
            "elsewhere.",
            _OWN_GENERATOR,
        )

    def _redirect(self, original: Any, target: Callable[..., Any], slot: Slot) -> None:
        redirect = self._redirects[id(original)] = Redirect(original, target, self._owners)
        self.audit.shared[id(redirect)] = redirect
        self._put(slot, redirect)

    def _put(self, slot: Slot, replacement: Any) -> None:
        read, write = slot
        self._undo.callback(write, read())
        write(replacement)

    def _replace(self, value: Any, slot: Slot | None, origin: Origin) -> bool:
        if type(value) is Redirect:
            if value.owners is self._owners:
                return True
            value = value.original
        for library in self._waiting.copy():
            if _belongs_to(value, library):
                self._install(library)
        replacement: Any = self._redirects.get(id(value))
        if type(value) is _CACHED:
            replacement = self._checked_cache(value, origin)
        if replacement is None:
            return False
        if slot is None:
            raise Refusal(
                f"The simulator holds {origin.name} where the engine cannot follow its calls.",
                _OWN_GENERATOR,
                origin.place,
            )
        self._put(slot, replacement)
        return type(value) is not _CACHED

    def _checked_cache(self, cached: Any, origin: Origin) -> Callable[..., Any]:
        """A cache is harmless if the function never draws and nobody changes what it returns."""
        walker, audit = self.attempt.walker, self.audit
        tried = self._tried.setdefault(id(cached), set())

        def progress() -> tuple[int, int]:
            return walker.depth, len(walker.polytope.box) if walker.polytope else 0

        def call(*args: Any, **kwargs: Any) -> Any:
            # A full cache would hide a draw, and an empty one would keep what the walker chose.
            if (key := (args, *kwargs.items())) not in tried:
                before = progress()
                cached.__wrapped__(*args, **kwargs)
                if progress() != before:
                    walker.refuse(
                        f"{origin.name} draws and is cached, so it keeps state between trials.",
                        "Remove the cache.",
                    )
                tried.add(key)
            result = cached(*args, **kwargs)
            if id(result) not in audit.shared and type(result) not in (int, float, bool, str):
                audit.include(result, Origin(f"the cached result of {origin.name}", origin.place))
            return result

        audit.shared[id(call)] = call
        return call


class _Tripwire:
    """Passes for a generator's stand-in, and shows whether the simulator ever draws from it."""

    def __init__(self, stand_in: Any, walker: Walker) -> None:
        self._tripwire = stand_in, walker

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return type(self._tripwire[0])

    def __getattr__(self, name: str) -> Any:
        stand_in, walker = self._tripwire
        if name in dir(stand_in):
            walker.stop(Drawn())
        raise AttributeError(f"a generator has no attribute {name!r}")


def _belongs_to(value: Any, library: Library) -> bool:
    """Whether this is one of the functions of the library's module."""
    module = sys.modules.get(library.module)
    return (
        module is not None
        and type(getattr(value, "__name__", None)) is str
        and not isinstance(value, type)
        and any(value is getattr(module, each) for each in module.__all__)
    )


def _as_method(redirect: Redirect) -> Callable[..., Any]:
    return lambda *args, **kwargs: redirect(*args, **kwargs)
