"""Replay: the same code is run once for each path through its tree of choices."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from random import Random
from typing import Any, NoReturn

from flint import fmpq

from exactprob.engine.kernel.basics.limits import NO_LIMIT_HELPS, Budget, raise_limit
from exactprob.engine.kernel.basics.signals import USE_VERIFY, Cut, Refusal
from exactprob.engine.kernel.replay.recording import Choice, Draw, Witness
from exactprob.markov.weights import Weight
from exactprob.process.interrupting import Signal

MAX_DEPTH = 1000
_RARE = 100
"""A comparison that goes one way less than once in so many times is reported as a branch."""
_SELDOM = 2000
_CONCEIVABLE = 10**9
"""More paths than could be followed in a day."""
WeightedValues = tuple[list[Any], list[Weight], int]
"""Results, their weights, and the sum of the weights."""


class TooWide(Refusal):
    """One draw has more results than can be followed."""


class Replayed(Signal):
    """The choices that were to be recorded are used up."""


class Walker:
    """Answers each choice as the current path dictates, and keeps that path's probability.

    The probability is `top / bottom`, in integers that are never reduced, unless a symbol enters.
    """

    __slots__ = (
        "annexes",
        "bottom",
        "budget",
        "chooser",
        "depth",
        "fixed",
        "is_spent",
        "log",
        "on_rare",
        "polytope",
        "rarest",
        "sees_identity",
        "signal",
        "sizes",
        "taken",
        "top",
        "urn",
    )

    def __init__(self, budget: Budget) -> None:
        self.budget = budget
        self.sees_identity = False
        """Whether the code may tell equal values apart, by `is`."""
        self.is_spent = False
        """Whether draws are to be real ones. Only a tape is ever spent."""
        self.on_rare: Callable[[bool | None], None] | None = None
        """Called with the result of a rare comparison, or None before a draw on a rare path."""
        self.begin()

    def begin(
        self,
        taken: Sequence[int] = (),
        sizes: Sequence[int] = (),
        rarest: int = 0,
        chooser: Random | None = None,
    ) -> None:
        """Start on the tree below these choices. Paths with a chance below 1/rarest are cut.

        With a `chooser` there is only one path, which that draws.
        """
        self.chooser = chooser
        self.taken, self.sizes, self.rarest = list(taken), list(sizes), rarest
        self.fixed = len(self.taken)
        self.log: list[Draw | Witness] | None = None
        """While a path is recorded, its draws. The path then stops where its choices end."""
        self.depth = 0
        self.top: Weight = 1
        self.bottom = 1
        self.polytope: Any = None
        self.annexes: dict[Any, Any] | None = None
        """What families know of this path, each by its class of `Annex`."""
        self.urn: Any = None
        """The `HiddenUrn` of the state that was last rebuilt with one."""
        self.signal: Signal | None = None

    def advance(self) -> bool:
        """Move to the next path, and say whether there is one."""
        taken, sizes = self.taken, self.sizes
        if self.depth != len(taken):
            self._diverged()
        self.depth = 0
        self.top = self.bottom = 1
        self.polytope = self.annexes = None
        while len(taken) > self.fixed:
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
        if self.log is not None:
            self.log.append(Choice(size, self.taken[depth]))
        return self.taken[depth]

    def pick(self, weights: Sequence[Weight], total: int) -> int:
        """An index, with chance `weights[index] / total`. No weight may be zero."""
        size = len(weights)
        if size == 1:
            return 0
        if self.chooser is not None and type(weights[0]) is int:
            chances = [weight / total for weight in weights]
            self.taken += self.chooser.choices(range(size), chances)
            self.sizes.append(size)
        index = self.below(size)
        self.top *= weights[index]
        self.bottom = self.bottom // size * total
        return index

    def pick_unlogged(self, weights: Sequence[int]) -> int:
        """An index, in proportion to its weight, which may be zero. The caller records it."""
        possible = None if all(weights) else [i for i, weight in enumerate(weights) if weight]
        kept = weights if possible is None else [weights[i] for i in possible]
        index = self.pick(kept, sum(kept))
        if self.log is not None and len(kept) > 1:
            self.log.pop()
        return index if possible is None else possible[index]

    @contextmanager
    def as_one_draw(self) -> Iterator[None]:
        """For several choices that make one real draw, between which no witness may stop."""
        on_rare, depth = self.on_rare, self.depth
        if on_rare is not None:
            self.on_rare = lambda result: on_rare(result) if self.depth == depth else None
        try:
            yield
        finally:
            self.on_rare = on_rare

    def flip(self, chance: Weight) -> bool:
        """The result of comparing lazy draws: true with this chance, which is between 0 and 1."""
        if type(chance) is not fmpq:
            result = not self.pick((chance, 1 - chance), 1)
        else:
            top, bottom = int(chance.p), int(chance.q)
            result = not self.pick((top, bottom - top), bottom)
            if (top if result else bottom - top) * _RARE < bottom and self.on_rare is not None:
                self.on_rare(result)
        if self.log is not None:
            self.log.pop()  # The polytope holds what was learned.
        return result

    def share_walked(self) -> float:
        """How much of the tree lies before the current path, if all its branches are as large."""
        share, width = 0.0, 1.0
        for taken, size in zip(self.taken, self.sizes, strict=True):
            width /= size
            share += taken * width
        return share

    def abandon(self) -> None:
        """Leave the current path where it was cut, so that `advance` goes on to the next."""
        self.signal = None
        del self.taken[self.depth :], self.sizes[self.depth :]

    def mark(self) -> int:
        """The length of the log, so that a shortcut can replace the items of its own choices."""
        return 0 if self.log is None else len(self.log)

    def record(self, item: Draw | Witness, since: int | None = None) -> None:
        """Log a draw that a shortcut has made, in place of the choices `since` a `mark`."""
        if self.log is not None:
            self.log[len(self.log) if since is None else since :] = [item]

    def is_seed(self, value: object) -> bool:
        """Whether this real number came from a wide draw. Only a tape gives such numbers."""
        return False

    def _branch(self, size: int) -> None:
        if self.log is not None:
            self.stop(Replayed())
        self.afford(size)
        if self.on_rare is not None and type(self.top) is int and self.top * _SELDOM < self.bottom:
            self.on_rare(None)
        if self.depth >= MAX_DEPTH or (
            self.rarest and type(self.top) is int and self.top * self.rarest < self.bottom
        ):
            self.stop(Cut(f"One trial can make over {MAX_DEPTH:,} draws, too many to follow."))
        self.taken.append(0 if self.chooser is None else self.chooser.randrange(size))
        self.sizes.append(size)

    def afford(self, paths: int) -> None:
        """Refuse at once what could only end at the limit on paths."""
        if paths > self.budget.max_paths and self.chooser is None and self.depth >= self.fixed:
            count = f"{paths:,}" if paths < 10**15 else f"over 2^{paths.bit_length() - 1}"
            self.stop(
                TooWide(
                    f"This draw has {count} results to follow, and the limit is "
                    f"{self.budget.max_paths:,} paths.",
                    raise_limit("max_paths") if paths <= _CONCEIVABLE else NO_LIMIT_HELPS,
                )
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
        saved = {name: getattr(self, name) for name in Walker.__slots__}
        self.begin()
        try:
            yield
        finally:
            for name, value in saved.items():
                setattr(self, name, value)
