"""The model of `numpy.random`: its `Generator`, its legacy `RandomState`, and its functions.

A real generator is given each call first, for NumPy's own errors, shape and dtype.
"""

from __future__ import annotations

from functools import partial
from math import comb, prod
from typing import Any

import numpy as np

from exactprob.core.numerals import is_sympy
from exactprob.engine.libraries.modelling import (
    Model,
    block_other_methods,
    blocked,
    deal,
    exact_weights,
    shares_of,
)
from exactprob.engine.replay.attempt import Attempt
from exactprob.engine.shortcuts import Shortcut
from exactprob.engine.values.polytope import Polytope
from exactprob.engine.values.uniform import LazyUniform, draw_uniform
from exactprob.markov.weights import ONE, Ratio


class _Draws:
    """The draws that both of NumPy's generators make alike. `real` is one of the kind modelled."""

    def __init__(self, attempt: Attempt, real: Any) -> None:
        self._attempt, self._walker, self._real = attempt, attempt.walker, real
        self._modern = np.random.Generator(np.random.SFC64(0))

    def random(self, size: Any = None) -> Any:
        if size is None:
            return draw_uniform(Polytope.of(self._attempt))
        self._attempt.meet_numpy()
        draws = np.empty(size, dtype=object)
        for place in np.ndindex(draws.shape):
            draws[place] = self.random()
        return draws

    def uniform(self, low: Any = 0.0, high: Any = 1.0, size: Any = None) -> Any:
        if LazyUniform in (type(low), type(high)):
            self._walker.refuse("A uniform draw is a bound of another, which is not linear.")
        shape = np.shape(self._real.uniform(low, high, size))
        u = self.random(None if size is None and not shape else shape)
        if not shape:
            low, high = (x.item() if isinstance(x, np.generic) else x for x in (low, high))
        return low + (u * high - u * low)

    def integers(self, model: Any, low: Any, high: Any, endpoint: bool) -> Any:
        low, high = (0, low) if high is None else (low, high)
        if not isinstance(model, np.ndarray):
            return type(model)(self._between(low, high, endpoint))
        lows, highs = (np.broadcast_to(end, model.shape).flat for end in (low, high))
        draws = [self._between(a, b, endpoint) for a, b in zip(lows, highs, strict=True)]
        return _shaped(draws, model.dtype, model.shape)

    def _between(self, low: Any, high: Any, endpoint: bool) -> int:
        if low != int(low) or high != int(high):
            self._walker.refuse("A bound of integers() is not a whole number.", "Round it first.")
        return int(low) + self._walker.below(int(high) - int(low) + bool(endpoint))

    def choice(self, real: Any, a: Any, size: Any, replace: bool, p: Any, axis: int = 0) -> Any:
        weights = None if p is None else exact_weights(self._attempt, p)
        if weights is not None and Ratio in map(type, weights):
            if sum(weights) != ONE:
                raise ValueError("Probabilities do not sum to 1")
            p = np.full(len(weights), 1 / len(weights))
        model = real(a, size, replace, p)
        items = np.asarray(a)
        count = int(items) if items.ndim == 0 else items.shape[axis]
        shape = () if size is None else np.empty(size, dtype=bool).shape
        places = self._places(count, prod(shape), replace, weights)
        if items.ndim == 0 and size is None:
            return type(model)(places[0])
        chosen = _shaped(places, np.int64, shape)
        if items.ndim == 0:
            return chosen
        taken = items.take(chosen, axis=axis)
        return np.asarray(taken, dtype=items.dtype) if isinstance(model, np.ndarray) else taken

    def _places(self, count: int, draws: int, replace: bool, weights: Any) -> list[int]:
        if weights is None and replace:
            return [self._walker.below(count) for _ in range(draws)]
        if weights is None:
            return deal(self._attempt, range(count), draws)
        chosen = []
        for _ in range(draws):
            places, shares, total = shares_of(self._attempt, weights)
            chosen.append(places[self._walker.pick(shares, total)])
            if not replace:
                weights[chosen[-1]] *= 0
        return chosen

    def shuffle(self, x: Any, axis: int = 0) -> None:
        if isinstance(x, np.ndarray):
            x[...] = self.permutation(x, axis)
        elif type(x) is list and axis == 0:
            x[:] = deal(self._attempt, x, len(x))
        else:
            self._walker.refuse("shuffle() is followed exactly only for a list or an array.")

    def permutation(self, x: Any, axis: int = 0) -> Any:
        items = np.arange(x) if isinstance(x, int | np.integer) else np.asarray(x)
        count = self._modern.permutation(items, axis).shape[axis]
        return items.take(np.array(deal(self._attempt, range(count), count), dtype=int), axis=axis)

    def binomial(self, n: Any, p: Any, size: Any = None) -> Any:
        if np.ndim(n) or np.ndim(p):
            self._walker.refuse("binomial() is followed exactly only for one n and one p.")
        (chance,) = exact_weights(self._attempt, [p])
        model = self._real.binomial(n, 0.5 if is_sympy(p) else p, size)
        n = int(n)
        sides, shares, total = shares_of(self._attempt, [1 - chance, chance])
        if len(sides) == 1:
            return model * 0 + n * sides[0]
        self._walker.afford(n)
        ways = [comb(n, k) * shares[1] ** k * shares[0] ** (n - k) for k in range(n + 1)]
        draws = [self._walker.pick(ways, total**n) for _ in range(np.size(model))]
        if not isinstance(model, np.ndarray):
            return draws[0]
        return _shaped(draws, model.dtype, model.shape)


class IdealGenerator(np.random.Generator):
    """Stands in for a `Generator`. The methods that it does not define refuse."""

    def __init__(self, attempt: Attempt) -> None:
        super().__init__(np.random.SFC64(0))
        self._walker = attempt.walker
        self._real = np.random.Generator(np.random.SFC64(0))
        self._draws = _Draws(attempt, self._real)

    def random(self, size: Any = None, dtype: Any = np.float64, out: Any = None) -> Any:
        if out is not None or np.dtype(dtype) != np.float64:
            self._walker.refuse("random() with out= or dtype= cannot be followed exactly.")
        return self._draws.random(size)

    def uniform(self, low: Any = 0.0, high: Any = 1.0, size: Any = None) -> Any:
        return self._draws.uniform(low, high, size)

    def integers(
        self,
        low: Any,
        high: Any = None,
        size: Any = None,
        dtype: Any = np.int64,
        endpoint: bool = False,
    ) -> Any:
        model = self._real.integers(low, high, size, dtype, endpoint)
        return self._draws.integers(model, low, high, endpoint)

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
        return self._draws.choice(partial(self._real.choice, axis=axis), a, size, replace, p, axis)

    def shuffle(self, x: Any, axis: int = 0) -> None:
        self._draws.shuffle(x, axis)

    def permutation(self, x: Any, axis: int = 0) -> Any:
        return self._draws.permutation(x, axis)

    def binomial(self, n: Any, p: Any, size: Any = None) -> Any:
        return self._draws.binomial(n, p, size)


class IdealRandomState(np.random.RandomState):
    """Stands in for a `RandomState`, the global one too. The methods that it lacks refuse."""

    def __init__(self, attempt: Attempt) -> None:
        super().__init__(np.random.SFC64(0))
        self._walker = attempt.walker
        self._real = np.random.RandomState(np.random.SFC64(0))
        self._draws = _Draws(attempt, self._real)

    def random_sample(self, size: Any = None) -> Any:
        return self._draws.random(size)

    def random(self, size: Any = None) -> Any:
        return self._draws.random(size)

    def rand(self, *shape: Any) -> Any:
        return self._draws.random(shape or None)

    def uniform(self, low: Any = 0.0, high: Any = 1.0, size: Any = None) -> Any:
        return self._draws.uniform(low, high, size)

    def randint(self, low: Any, high: Any = None, size: Any = None, dtype: Any = int) -> Any:
        model = self._real.randint(low, high, size, dtype)
        return self._draws.integers(model, low, high, endpoint=False)

    def choice(self, a: Any, size: Any = None, replace: bool = True, p: Any = None) -> Any:
        return self._draws.choice(self._real.choice, a, size, replace, p)

    def shuffle(self, x: Any) -> None:
        self._draws.shuffle(x)

    def permutation(self, x: Any) -> Any:
        self._real.permutation(x)
        return self._draws.permutation(x)

    def binomial(self, n: Any, p: Any, size: Any = None) -> Any:
        return self._draws.binomial(n, p, size)


block_other_methods(IdealGenerator, np.random.Generator)
block_other_methods(IdealRandomState, np.random.RandomState)
IdealGenerator.bit_generator = property(blocked("getstate"))  # type: ignore[assignment, method-assign]


def model(attempt: Attempt) -> Model:
    # NumPy's compiled code would take a lazy integer for an arbitrary object.
    attempt.shortcuts.drop(Shortcut.LAZY_INTEGERS)
    modern, legacy = IdealGenerator(attempt), IdealRandomState(attempt)

    def default_rng(seed: Any = None) -> Any:
        if not isinstance(seed, IdealGenerator) or seed._walker is not attempt.walker:
            attempt.walker.refuse(
                "The simulator makes a generator of its own, which is randomness from elsewhere.",
                "Take the generator as the first argument, and draw everything from it.",
            )
        return modern

    functions = {
        name: getattr(legacy, name, None) or partial(blocked(name), legacy)
        for name in np.random.__all__
        if not isinstance(getattr(np.random, name), type)
    }
    inside = [vars(np.random.Generator)["bit_generator"].__get__(modern), legacy._bit_generator]
    return Model(
        generators={"numpy": modern, "legacy": legacy},
        functions=functions | {"default_rng": default_rng},
        real_states=[lambda: [repr(bits.state) for bits in inside]],
    )


def _shaped(draws: list[int], dtype: Any, shape: tuple[int, ...]) -> Any:
    """An array that owns its data, since a state that holds a view cannot merge."""
    return np.array(draws, dtype=dtype).reshape(shape).copy()
