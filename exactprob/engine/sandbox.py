"""For the length of a calculation, every route to a generator leads to a stand-in."""

from __future__ import annotations

import _random
import functools
import random
import sys
import threading
from collections.abc import Callable
from contextlib import ExitStack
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
    """Takes the place of a function. Other threads still get the original."""

    __slots__ = ("original", "owner", "target")

    def __init__(self, original: Any, target: Callable[..., Any]) -> None:
        self.original, self.target, self.owner = original, target, threading.get_ident()

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        function = self.target if threading.get_ident() == self.owner else self.original
        return function(*args, **kwargs)


class Sandbox:
    def __init__(self, context: Context, undo: ExitStack) -> None:
        self.context, self._undo = context, undo
        self.watch = Watch()
        self.audit = Audit(self.watch, self._replace)
        self.python = IdealRandom(context)
        self.audit.shared[id(self.python)] = self.python
        self._redirects: dict[int, Redirect] = {}
        self._numpy: Any = None
        self.watch.generator(
            functools.partial(_random.Random.getstate, self.python),
            Origin("the real state behind its generator", None),
        )
        self.watch.generator(random.getstate, Origin("the global random, by a hidden route", None))
        self.watch.container(vars(self.python), Origin("an attribute of its generator", None))
        self._watch_libraries()
        self._redirect_python()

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
            guard = Redirect(original, self._own_generator)
            self._put(attribute_slot(random.Random, name), _as_method(guard))

    def _own_generator(self, *_: Any, **__: Any) -> None:
        self.context.walker.refuse(
            "The simulator makes or seeds a generator of its own, which is randomness from "
            "elsewhere.",
            _OWN_GENERATOR,
        )

    def _redirect_numpy(self) -> None:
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
        redirect = self._redirects[id(original)] = Redirect(original, target)
        self.audit.shared[id(redirect)] = redirect
        self._put(slot, redirect)

    def _put(self, slot: Slot, replacement: Any) -> None:
        read, write = slot
        self._undo.callback(write, read())
        write(replacement)

    def _replace(self, value: Any, slot: Slot | None, origin: Origin) -> bool:
        if type(value) is Redirect:
            return True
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

        def progress() -> tuple[int, int]:
            return walker.depth, len(walker.region.box) if walker.region else 0

        def call(*args: Any, **kwargs: Any) -> Any:
            hash((args, *kwargs.values()))
            before = progress()
            result = cached(*args, **kwargs)
            if progress() != before:
                walker.refuse(
                    f"{origin.name} draws and is cached, so it keeps state between trials.",
                    "Remove the cache.",
                )
            if id(result) not in audit.shared and type(result) not in (int, float, bool, str):
                audit.include(result, Origin(f"the cached result of {origin.name}", origin.place))
            return result

        audit.shared[id(call)] = call
        if not set(dir(IdealRandom)).isdisjoint(_draw_names(cached)):
            raise Refusal(
                f"{origin.name} draws and is cached, so it keeps state between trials.",
                "Remove the cache.",
                origin.place,
            )
        return call


def _draw_names(cached: Any) -> set[str]:
    """A cache that is already full never calls its function, so the code is read as well."""
    code = getattr(cached.__wrapped__, "__code__", None)
    return {name for name in (code.co_names if code else ()) if name[0] != "_"}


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
