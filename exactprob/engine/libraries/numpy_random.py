"""Stand-ins for the generators of `numpy.random`: `Generator` and the legacy `RandomState`.

Each is a real subclass, so that libraries accept it. Its own bits are never used, and are watched
in case compiled code reaches past its methods.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.random import SFC64, Generator, RandomState

from exactprob.engine.kernel.registry import Families, Family
from exactprob.engine.kernel.replay.attempt import Attempt
from exactprob.engine.kernel.replay.stand_ins import real_value
from exactprob.engine.libraries.blocking import SAVED_STATE, block_other_methods, blocked
from exactprob.engine.libraries.numpy_shared_draws import SharedDraws
from exactprob.engine.libraries.wide_draws import WIDE, is_fresh_seed

_ANY_LONG = 2**31
"""Smaller bounds fit a C long on every system."""


class _HiddenSource:
    """Stands in for a generator's source of bits, and shows only a state that cannot be used."""

    state = SAVED_STATE

    def __getattr__(self, name: str) -> object:
        return getattr(SAVED_STATE, name)

    def __setattr__(self, name: str, value: object) -> None:
        setattr(SAVED_STATE, name, value)


_SOURCE = _HiddenSource()


class IdealGenerator(SharedDraws, Generator):
    """Stands in for a `Generator`. The methods that it does not define refuse."""

    _real: Generator

    def __init__(self, attempt: Attempt) -> None:
        super().__init__(SFC64(0))
        self._begin(attempt, Generator(SFC64()))

    def random(self, size: Any = None, dtype: Any = np.float64, out: Any = None) -> Any:
        if out is not None or np.dtype(dtype) != np.float64:
            self._walker.refuse("random() with out= or dtype= cannot be followed exactly.")
        return super().random(size)

    def integers(
        self,
        low: Any,
        high: Any = None,
        size: Any = None,
        dtype: Any = np.int64,
        endpoint: bool = False,
    ) -> Any:
        model = self._real.integers(low, high, size, dtype, endpoint)
        return self._integers(model, low, high, endpoint)

    def choice(
        self,
        a: Any,
        size: Any = None,
        replace: bool = True,
        p: Any = None,
        axis: int = 0,
        shuffle: bool = True,
    ) -> Any:
        if not shuffle and not replace:
            self._walker.refuse("choice(shuffle=False) leaves an order that is not uniform.")
        return self._choice(partial(self._real.choice, axis=axis), a, size, replace, p, axis)

    def shuffle(self, x: object, axis: int = 0) -> None:
        self._shuffle(x, axis)

    def permutation(self, x: Any, axis: int = 0) -> Any:
        return self._permutation(x, axis)

    @property
    def bit_generator(self) -> Any:
        return _SOURCE

    def spawn(self, n_children: int) -> list[Any]:
        return [self] * n_children


class IdealRandomState(SharedDraws, RandomState):
    """Stands in for a `RandomState`, the global one too. The methods that it lacks refuse."""

    _real: RandomState

    def __init__(self, attempt: Attempt) -> None:
        super().__init__(SFC64(0))
        self._begin(attempt, RandomState(SFC64()))
        families = attempt.part(Families)
        self._fewest, self._offer = families.fewest_values, families.first(Family.choice)
        self._seeding: SimpleNamespace | None = None
        """Only the global one has a place for the stream that a constant seed gives it."""

    def random_sample(self, size: Any = None) -> Any:
        return super().random(size)

    def rand(self, *shape: Any) -> Any:
        return super().random(shape or None)

    def randint(self, low: Any, high: Any = None, size: Any = None, dtype: Any = int) -> Any:
        start, stop = (0, low) if high is None else (low, high)
        is_plain = size is None and dtype is int and type(start) is int is type(stop)
        if is_plain and -_ANY_LONG <= start < stop < _ANY_LONG and stop - start < WIDE:
            # NumPy gives Python's own int for this, so a stand-in for one will do.
            if (
                stop - start >= self._fewest
                and (draw := self._offer(range(start, stop))) is not None
            ):
                return draw
            return start + self._walker.below(stop - start)
        model = self._real.randint(low, high, size, dtype)
        return self._integers(model, low, high, endpoint=False)

    def choice(self, a: Any, size: Any = None, replace: bool = True, p: Any = None) -> Any:
        return self._choice(self._real.choice, a, size, replace, p)

    def shuffle(self, x: object) -> None:
        self._shuffle(x)

    def permutation(self, x: Any) -> Any:
        self._real.permutation(x)
        return self._permutation(x)

    def get_state(self, legacy: bool = True) -> Any:
        return SAVED_STATE

    def seed(self, seed: Any = None) -> None:
        is_fresh = is_fresh_seed(self._attempt, seed)
        if self._seeding is not None:
            self._seeding.stream = None if is_fresh else RandomState(seed)
            if not is_fresh:
                self._attempt.assumed.note_fixed_seed(real_value(seed))
        elif not is_fresh:
            blocked("seed")(self)

    def _stream(self) -> object:
        seeded = self._seeding and self._seeding.stream
        return super()._stream() if seeded is None else seeded


def _diverting(name: str, modelled: Callable[..., object]) -> Callable[..., object]:
    """A method that a real stream answers, once a seed or the end of a tape has given it one."""

    def draw(self: SharedDraws, *args: object, **kwargs: object) -> Any:
        if (stream := self._stream()) is not None:
            return getattr(stream, name)(*args, **kwargs)
        if self._on_draw is not None:
            self._on_draw()
        return modelled(self, *args, **kwargs)

    draw.__name__ = name
    return draw


for _stand_in, _real in ((IdealGenerator, Generator), (IdealRandomState, RandomState)):
    block_other_methods(_stand_in, _real)
    for _name in dir(_real):
        if _name[0].islower() and _name not in ("seed", "spawn", "bit_generator"):
            setattr(_stand_in, _name, _diverting(_name, getattr(_stand_in, _name)))
