"""For the length of a calculation, every route to a generator leads to a stand-in."""

from __future__ import annotations

import _random
import functools
import random
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from exactprob.engine.audit import Audit
from exactprob.engine.context import Context
from exactprob.engine.draws import IdealRandom, blocked
from exactprob.engine.reflection import Slot, attribute_slot, numpy_state
from exactprob.engine.signals import Refusal
from exactprob.engine.watch import Origin, Watch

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
    def __init__(self, context: Context, undo: ExitStack) -> None:
        self.context, self._undo = context, undo
        self._owners = {threading.get_ident()}
        undo.callback(self._owners.clear)
        self.watch = Watch()
        self.audit = Audit(self.watch, self._replace)
        self.python = IdealRandom(context)
        self.audit.shared[id(self.python)] = self.python
        self._redirects: dict[int, Redirect] = {}
        self._tried: dict[int, set[object]] = {}
        """For each cache, the arguments with which its function is known not to draw."""
        self._numpy: Any = None
        self.watch.generator(
            functools.partial(_random.Random.getstate, self.python),
            Origin("the real state behind its generator", None),
        )
        self.watch.generator(random.getstate, Origin("the global random, by a hidden route", None))
        self.watch.container(vars(self.python), Origin("an attribute of its generator", None))
        self._watch_libraries()
        self._redirect_python()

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

    @property
    def numpy(self) -> Any:
        if self._numpy is None:
            self._redirect_numpy()
        return self._numpy

    def _redirect_python(self) -> None:
        for name in random.__all__:
            original = getattr(random, name)
            if not isinstance(original, type):
                self._redirect(original, getattr(self.python, name), attribute_slot(random, name))
        for name in ("__init__", "seed"):
            original = getattr(random.Random, name)
            guard = Redirect(original, self._own_generator, self._owners)
            self._put(attribute_slot(random.Random, name), _as_method(guard))

    def _own_generator(self, *_: Any, **__: Any) -> None:
        self.context.walker.refuse(
            "The simulator makes or seeds a generator of its own, which is randomness from "
            "elsewhere.",
            _OWN_GENERATOR,
        )

    def _redirect_numpy(self) -> None:
        with self.suspended():
            import numpy.random

            from exactprob.engine.numpy_draws import IdealGenerator, module_functions

        rng = self._numpy = IdealGenerator(self.context)
        self.audit.shared[id(rng)] = rng
        bits = vars(numpy.random.Generator)["bit_generator"].__get__(rng)
        self.watch.generator(
            lambda: repr(bits.state), Origin("the real state behind its generator", None)
        )
        self.watch.container(vars(rng), Origin("an attribute of its generator", None))
        self._watch_libraries()
        modelled = module_functions(rng)
        for name in numpy.random.__all__:
            original = getattr(numpy.random, name)
            if not isinstance(original, type):
                target = modelled.get(name) or functools.partial(blocked(name), rng)
                self._redirect(original, target, attribute_slot(numpy.random, name))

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
        if self._numpy is None and "numpy.random" in sys.modules and _is_numpy_draw(value):
            self._redirect_numpy()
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
        walker, audit = self.context.walker, self.audit
        tried = self._tried.setdefault(id(cached), set())

        def progress() -> tuple[int, int]:
            return walker.depth, len(walker.region.box) if walker.region else 0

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


def _is_numpy_draw(value: Any) -> bool:
    module = sys.modules["numpy.random"]
    name = getattr(value, "__name__", None)
    return (
        type(name) is str
        and not isinstance(value, type)
        and any(value is getattr(module, each) for each in module.__all__)
    )


def _as_method(redirect: Redirect) -> Callable[..., Any]:
    return lambda *args, **kwargs: redirect(*args, **kwargs)
