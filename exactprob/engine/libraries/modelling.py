"""What the models of all libraries share: weighted draws, dealing, and blocked methods."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from math import lcm, perm
from typing import Any, NamedTuple, NoReturn

from flint import fmpq

from exactprob.core.generators import GeneratorKind
from exactprob.engine.replay.attempt import Attempt
from exactprob.engine.replay.multisets import WeightedValues
from exactprob.engine.replay.walker import Walker
from exactprob.engine.values.integers import LazyInteger
from exactprob.engine.values.uniform import LazyUniform
from exactprob.markov.weights import ZERO, Ratio, Weight

_LEGACY_STATE = {"get_state", "set_state"}
MAX_GROUPED = 10_000
"""The largest population whose equal members are sought, so that they can share a branch."""


class Model(NamedTuple):
    """One library's stand-ins, for one attempt."""

    generators: dict[GeneratorKind, Any]
    """What a simulator is given in place of each of the library's generators."""
    functions: dict[str, Callable[..., Any]]
    """What replaces each function of the library's module."""
    real_states: list[Callable[[], Any]]
    """Readers of the real generators inside the stand-ins, which no trial may move."""


def exact_weights(attempt: Attempt, weights: Iterable[Any]) -> list[Weight]:
    exact = []
    for weight in weights:
        if type(weight) is LazyUniform:
            attempt.walker.refuse("A uniform draw is used as a weight.")
        if (number := attempt.number(settled(weight), is_chance=True)) is None:
            raise ValueError(f"A weight must be a finite number, not {weight!r}")
        exact.append(number)
    return exact


def shares_of(attempt: Attempt, weights: list[Weight]) -> WeightedValues:
    """The places of the weights that are not zero, and those weights as the walker takes them."""
    places = [place for place, weight in enumerate(weights) if weight]
    kept = [weights[place] for place in places]
    for weight in kept:
        sign = weight.sign() if type(weight) is Ratio else 1 if weight > 0 else -1
        if sign is None:
            attempt.assume_positive(weight)
        elif sign < 0:
            attempt.walker.refuse(
                "A weight is negative, so the draw has no defined law.",
                "Make every weight zero or more.",
            )
    if not kept:
        raise ValueError("Total of weights must be greater than zero")
    if Ratio in map(type, kept):
        total = sum(kept, ZERO)
        return places, [weight / total for weight in kept], 1
    scale = lcm(*(int(weight.q) for weight in kept))
    whole = [int(weight * scale) for weight in kept]
    attempt.check_fair(fmpq(min(whole), sum(whole)))
    return places, whole, sum(whole)


def deal(attempt: Attempt, population: Sequence[Any], count: int) -> list[Any]:
    """Draws without replacement. Copies of one object are one branch, with their joint weight."""
    walker, size = attempt.walker, len(population)
    if size > MAX_GROUPED:
        walker.afford(perm(size, min(count, 30)))
        moved: dict[int, int] = {}
        hand = []
        for last in range(size - 1, size - 1 - count, -1):
            place = walker.below(last + 1)
            hand.append(population[moved.get(place, place)])
            moved[place] = moved.get(last, last)
        return hand
    items = list(population)
    copies = Counter(map(id, items))
    walker.afford(perm(len(copies), min(count, len(copies), 30)))
    if len(copies) == size:
        return [items.pop(walker.below(left)) for left in range(size, size - count, -1)]
    kinds, weights = list({id(item): item for item in items}.values()), list(copies.values())
    hand = []
    for left in range(size, size - count, -1):
        place = walker.pick(weights, left)
        hand.append(kinds[place])
        weights[place] -= 1
        if not weights[place]:
            del kinds[place], weights[place]
    return hand


def settled(value: Any) -> Any:
    return value.value() if type(value) is LazyInteger else value


def blocked(name: str) -> Callable[..., NoReturn]:
    def refuse(self: Any, *_: Any, **__: Any) -> NoReturn:
        walker: Walker = self._walker
        if (
            name.startswith("__")
            or name in {"seed", "getstate", "setstate", "spawn"} | _LEGACY_STATE
        ):
            walker.refuse(
                "The simulator seeds, saves or copies its generator, so its draws are not "
                "independent.",
                "Seed outside the simulator, and draw everything from the one generator.",
            )
        walker.refuse(f"{name}() is not a draw that can be followed exactly.")

    return refuse


def block_other_methods(stand_in: type, real: type) -> None:
    """Make each method that the stand-in does not define refuse, so none can reach real state."""
    for name in [*dir(real), "__reduce_ex__"]:
        if name not in vars(stand_in) and (name[0].islower() or name.startswith("__reduce")):
            setattr(stand_in, name, blocked(name))
