"""What the models of all libraries share: their form, weights and shuffles."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from fractions import Fraction
from math import lcm
from types import ModuleType

from flint import fmpq

from exactprob.core.numerals import is_sympy
from exactprob.engine.kernel.basics.surroundings import Route
from exactprob.engine.kernel.registry import Families, Family
from exactprob.engine.kernel.replay.attempt import Attempt
from exactprob.engine.kernel.replay.dealing import deal
from exactprob.engine.kernel.replay.forgotten import in_any_order
from exactprob.engine.kernel.replay.stand_ins import real_value
from exactprob.engine.kernel.replay.walker import WeightedValues
from exactprob.engine.kernel.uniforms.uniform import LazyUniform
from exactprob.markov.weights import ZERO, Ratio, Weight
from exactprob.source.draw_table import GeneratorKind
from exactprob.source.reflection import Patch, is_numpy, name_slot

_WEIGHT_TYPES = (int, bool, float, Fraction)


class Model:
    """One library's stand-ins, for one attempt. A subclass fills in those that it has."""

    keeps: Sequence[tuple[object, str]] = ()
    """Objects in which the model keeps what a trial may leave to the next, with their names."""

    def __init__(self, attempt: Attempt) -> None:
        self._attempt = attempt
        self.generators: dict[GeneratorKind, object] = {}
        """What a simulator is given in place of each of the library's generators."""
        self.patches: list[Patch] = []
        """To the library's own modules and classes."""
        self.real_states: list[tuple[str, Callable[[], object]]] = []
        """The name of each real generator, which no path may move, and a reader of its state."""
        self.stand_ins: list[object] = []
        self.resolvers: dict[int, Route] = {}
        """As in `Surroundings`."""

    def replace(self, value: object, name: str) -> object:
        """What to put in place of an object that the simulator holds by this name, or None."""

    def _patch_exports(self, module: ModuleType) -> None:
        for name in module.__all__:
            if (new := self.replace(getattr(module, name), name)) is not None:
                self.patches.append((name_slot(module, name), new))


def exact_weights(attempt: Attempt, weights: Iterable[object]) -> list[Weight]:
    """The user's weights, if they are of types whose sums in the library are those of numbers."""
    exact = []
    for weight in map(real_value, weights):
        kind = type(weight)
        if kind is LazyUniform:
            attempt.walker.refuse("A uniform draw is used as a weight.")
        if not (kind in _WEIGHT_TYPES or is_numpy(kind, "int64", "float64") or is_sympy(weight)):
            # NumPy's truth values add as `or`, and its narrow types wrap or round.
            attempt.walker.refuse(
                f"A weight is a {kind.__module__}.{kind.__name__}, which may not add up as a "
                "number does.",
                "Convert the weights with int() or float().",
            )
        if (number := attempt.number(weight, is_chance=True)) is None:
            raise ValueError(f"A weight must be a finite number, not {weight!r}")
        exact.append(number)
    return exact


def is_real(values: Iterable[object]) -> bool:
    """Whether the real method could take these, which hold no symbol and no uniform draw."""
    return not any(type(value) is LazyUniform or is_sympy(value) for value in values)


def shares_of(attempt: Attempt, weights: list[Weight]) -> WeightedValues:
    """The places of the weights that are not zero, and those weights as the walker takes them."""
    places = [place for place, weight in enumerate(weights) if weight]
    kept = [weights[place] for place in places]
    for weight in kept:
        sign = weight.sign() if type(weight) is Ratio else 1 if weight > 0 else -1
        if sign is None:
            attempt.assumed.note_positive(weight)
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


def shuffle_list(attempt: Attempt, deck: list[object]) -> None:
    deck[:] = in_any_order(deck)
    order = attempt.part(Families).first(Family.shuffle)(deck)
    deck[:] = deal(attempt.walker, deck, len(deck)) if order is None else order
