"""The generator of compiled simulators, in Python.

Its methods are `random.Random`'s. Numba compiles these same functions, except for the three
that touch the state, so both versions of a simulator see one stream.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

_MASK = 2**64 - 1
_SHORT_SAMPLE = 16


class ReferenceRandom:
    """SFC64 (Doty-Humphrey), with Lemire's multiply-and-shift for integers."""

    def __init__(self, state: Sequence[int]) -> None:
        self.state = [int(word) for word in state]

    def top_bits(self, k: int) -> int:
        """The top 1 to 64 bits of the next word."""
        a, b, c, counter = self.state
        word = (a + b + counter) & _MASK
        rotated = (c << 24 | c >> 40) & _MASK
        self.state = [b ^ b >> 11, c * 9 & _MASK, (rotated + word) & _MASK, (counter + 1) & _MASK]
        return word >> (64 - k)

    def below(self, n: int) -> int:
        """Exactly uniform on 0 … n-1: the surplus products are drawn again."""
        n = int(n)
        while True:
            product = self.top_bits(64) * n
            if product & _MASK >= 2**64 % n:
                return product >> 64

    def random(self) -> float:
        return self.top_bits(53) * 2.0**-53

    def getrandbits(self, k: int) -> int:
        if k < 0 or k > 63:
            raise ValueError("with jit=True, getrandbits takes 0 to 63 bits")
        return self.top_bits(k) if k else 0

    def randint(self, a: int, b: int) -> int:
        if b < a:
            raise ValueError("empty range for randint()")
        return a + self.below(b - a + 1)

    def randrange(self, start: int, stop: int | None = None, step: int = 1) -> int:
        if stop is None:
            low, count = 0, start
        else:
            low, count = start, stop - start if step == 1 else len(range(start, stop, step))
        if count <= 0:
            raise ValueError("empty range for randrange()")
        return low + step * self.below(count)

    def choice(self, seq: Any) -> Any:
        if len(seq) == 0:
            raise IndexError("Cannot choose from an empty sequence")
        return item(seq, self.below(len(seq)))

    def shuffle(self, x: Any) -> None:
        for i in range(len(x) - 1, 0, -1):
            j = self.below(i + 1)
            x[i], x[j] = x[j], x[i]

    def sample(self, population: Any, k: int) -> list[Any]:
        n = len(population)
        if k < 0 or k > n:
            raise ValueError("Sample larger than population or is negative")
        if k <= _SHORT_SAMPLE and 3 * k <= n:
            places = np.empty(k, np.int64)
            i = 0
            while i < k:
                places[i] = self.below(n)
                j = 0
                while places[j] != places[i]:
                    j += 1
                i += j == i
        else:
            places = np.empty(n, np.int64)
            for i in range(n):
                places[i] = i
            for i in range(k):
                j = i + self.below(n - i)
                places[i], places[j] = places[j], places[i]
        return [item(population, int(places[i])) for i in range(k)]

    def choices(
        self, population: Any, weights: Any = None, cum_weights: Any = None, k: int = 1
    ) -> list[Any]:
        edges = [0.0][:0]
        if weights is not None:
            total = 0.0
            for weight in weights:
                total += weight
                edges.append(total)
        if cum_weights is not None:
            for edge in cum_weights:
                edges.append(float(edge))
        if weights is None and cum_weights is None:
            return [self.choice(population) for _ in range(k)]
        if len(edges) != len(population) or not 0 < edges[-1] < math.inf:
            raise ValueError("choices() needs one weight an item, with a positive, finite total")
        return [item(population, _place(edges, self.random() * edges[-1])) for _ in range(k)]

    def uniform(self, a: float, b: float) -> float:
        return a + (b - a) * self.random()

    def triangular(self, low: float = 0.0, high: float = 1.0, mode: float | None = None) -> float:
        u = self.random()
        if high == low:
            return float(low)
        peak = 0.5 if mode is None else (mode - low) / (high - low)
        if u > peak:
            return high + (low - high) * math.sqrt((1 - u) * (1 - peak))
        return low + (high - low) * math.sqrt(u * peak)

    def gauss(self, mu: float = 0.0, sigma: float = 1.0) -> float:
        """Marsaglia's polar method."""
        while True:
            x, y = 2 * self.random() - 1, 2 * self.random() - 1
            square = x * x + y * y
            if 0 < square < 1:
                return mu + sigma * x * math.sqrt(-2 * math.log(square) / square)

    def normalvariate(self, mu: float = 0.0, sigma: float = 1.0) -> float:
        return self.gauss(mu, sigma)

    def lognormvariate(self, mu: float, sigma: float) -> float:
        return math.exp(self.gauss(mu, sigma))

    def expovariate(self, lambd: float = 1.0) -> float:
        return -math.log(1.0 - self.random()) / lambd

    def paretovariate(self, alpha: float) -> float:
        return math.pow(1.0 - self.random(), -1.0 / alpha)

    def weibullvariate(self, alpha: float, beta: float) -> float:
        return alpha * math.pow(self.expovariate(1.0), 1.0 / beta)

    def gammavariate(self, alpha: float, beta: float) -> float:
        """Marsaglia and Tsang's method."""
        if not (0 < alpha < math.inf and beta > 0):
            raise ValueError("gammavariate: alpha and beta must be > 0.0")
        boost = math.pow(1.0 - self.random(), 1.0 / alpha) if alpha < 1 else 1.0
        d = (alpha + 1.0 if alpha < 1 else alpha + 0.0) - 1 / 3
        while True:
            x = self.gauss(0.0, 1.0)
            root = 1 + x / math.sqrt(9 * d)
            v = root * root * root
            if v > 0 and math.log(1.0 - self.random()) < x * x / 2 + d - d * v + d * math.log(v):
                return d * v * beta * boost

    def betavariate(self, alpha: float, beta: float) -> float:
        y = self.gammavariate(alpha, 1.0)
        return y / (y + self.gammavariate(beta, 1.0)) if y else 0.0

    def binomialvariate(self, n: int = 1, p: float = 0.5) -> int:
        if n < 0 or p < 0 or p > 1:
            raise ValueError("binomialvariate needs n >= 0 and 0 <= p <= 1")
        successes = 0
        for _ in range(n):
            successes += self.random() < p
        return successes


DRAWS = frozenset(name for name in vars(ReferenceRandom) if name[0] != "_") - {"top_bits", "below"}
"""The methods of `random.Random` that compiled code has."""


def item(sequence: Any, index: int) -> Any:
    """`sequence[index]`, which Numba lacks for a range."""
    return sequence[index]


def _place(edges: list[float], point: float) -> int:
    low, high = 0, len(edges) - 1
    while low < high:
        middle = (low + high) // 2
        if point < edges[middle]:
            high = middle
        else:
            low = middle + 1
    return low
