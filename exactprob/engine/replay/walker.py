"""Replay: the same code is run once for each path through its tree of choices."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NoReturn

from flint import fmpq

from exactprob.engine.limits import Budget, raise_limit
from exactprob.engine.signals import USE_VERIFY, Cut, Refusal, Signal
from exactprob.markov.weights import Weight

MAX_DEPTH = 1000


class Walker:
    """Answers each choice as the current path dictates, and keeps that path's probability.

    The probability is `top / bottom`, in integers that are never reduced, unless a symbol enters.
    """

    __slots__ = (
        "bottom",
        "budget",
        "depth",
        "polytope",
        "rarest",
        "signal",
        "sizes",
        "taken",
        "top",
    )

    def __init__(self, budget: Budget) -> None:
        self.budget = budget
        self.begin()

    def begin(self, taken: Sequence[int] = (), sizes: Sequence[int] = (), rarest: int = 0) -> None:
        """Start on a tree. With `rarest`, paths with a chance below 1/rarest are cut."""
        self.taken, self.sizes, self.rarest = list(taken), list(sizes), rarest
        self.depth = 0
        self.top: Any = 1
        self.bottom = 1
        self.polytope: Any = None
        self.signal: Signal | None = None

    def advance(self) -> bool:
        """Move to the next path, and say whether there is one."""
        taken, sizes = self.taken, self.sizes
        if self.depth != len(taken):
            self._diverged()
        self.depth = 0
        self.top = self.bottom = 1
        self.polytope = None
        while taken:
            following = taken[-1] + 1
            if following < sizes[-1]:
                taken[-1] = following
                return True
            del taken[-1], sizes[-1]
        return False

    def below(self, size: int) -> int:
        """One of 0 … size-1, each as likely."""
        if size == 1:
            return 0
        depth = self.depth
        if depth == len(self.taken):
            self._branch(size)
        elif self.sizes[depth] != size:
            self._diverged()
        self.depth = depth + 1
        self.bottom *= size
        return self.taken[depth]

    def pick(self, weights: Sequence[Any], total: int) -> int:
        """An index, with chance `weights[index] / total`. No weight may be zero."""
        size = len(weights)
        if size == 1:
            return 0
        index = self.below(size)
        self.top *= weights[index]
        self.bottom = self.bottom // size * total
        return index

    def flip(self, chance: Weight) -> bool:
        """True with this chance, which is strictly between 0 and 1."""
        if type(chance) is not fmpq:
            return not self.pick((chance, 1 - chance), 1)
        top, bottom = int(chance.p), int(chance.q)
        return not self.pick((top, bottom - top), bottom)

    def _branch(self, size: int) -> None:
        self.afford(size)
        if self.depth >= MAX_DEPTH or (
            self.rarest and type(self.top) is int and self.top * self.rarest < self.bottom
        ):
            self.stop(Cut(f"One trial can make over {MAX_DEPTH:,} draws, and may never end."))
        self.taken.append(0)
        self.sizes.append(size)

    def afford(self, paths: int) -> None:
        """Refuse at once what could only end at the limit on paths."""
        if paths > self.budget.max_paths:
            count = f"{paths:,}" if paths < 10**15 else f"over 2^{paths.bit_length() - 1}"
            self.refuse(
                f"This draw has {count} results to follow, and the limit is "
                f"{self.budget.max_paths:,} paths.",
                raise_limit("max_paths"),
            )

    def _diverged(self) -> NoReturn:
        self.refuse(
            "The simulator did different things on the same draws, so it keeps state between "
            "trials or has randomness from elsewhere.",
            "Make it depend on its arguments and its generator alone.",
        )

    def refuse(self, reason: str, remedy: str = USE_VERIFY) -> NoReturn:
        self.stop(Refusal(reason, remedy))

    def stop(self, signal: Signal) -> NoReturn:
        """Raise the signal, and remember it in case the simulator swallows it."""
        if self.signal is None:
            self.signal = signal
        raise self.signal

    @contextmanager
    def aside(self) -> Iterator[None]:
        """Walk another tree, and then carry on along the current path."""
        saved = {name: getattr(self, name) for name in self.__slots__}
        self.begin()
        try:
            yield
        finally:
            for name, value in saved.items():
                setattr(self, name, value)
