"""Outcomes that hold stand-ins, as the plain values that can be counted."""

import dataclasses
import enum
import operator
import sys
from types import CoroutineType
from typing import Any

from exactprob.core.outcomes import is_changeable_dataclass, read_outcome
from exactprob.engine.kernel.basics.signals import Refusal
from exactprob.engine.kernel.replay.stand_ins import StandIn, is_stand_in
from exactprob.engine.kernel.uniforms.uniform import LazyUniform
from exactprob.errors import OutOfReachError, SimulatorError
from exactprob.source.reflection import MISSING, equals_only_itself, read_slot, slots_of
from exactprob.wording import VERIFY

_CONTAINERS = (tuple, list, set, frozenset, dict)


class ContinuousOutcomeError(OutOfReachError):
    """The outcome has no law of separate values, though it may have an exact mean."""


class _ContinuousRefusal(Refusal):
    """A refusal that callers can tell from the others, and then ask for the mean."""

    error_type = ContinuousOutcomeError


class Labels:
    """Reads the outcomes of one attempt. `lasting` holds the objects that outlive a trial."""

    def __init__(self, lasting: dict[int, object]) -> None:
        self._lasting = lasting

    def label(self, value: object) -> Any:
        return read_outcome(value, self._resolve)

    def _resolve(self, value: Any) -> Any:
        kind: Any = type(value)
        if kind is tuple or kind is list:
            return value
        if issubclass(kind, StandIn) and kind is not LazyUniform:
            if kind._is_continuous:
                return value.tolist()
            if (shown := kind._contents(value)) is not value:
                return shown
            return self._resolve(kind._real_value(value))
        if kind is LazyUniform:
            raise _ContinuousRefusal(
                "The outcome is a continuous number, so it has no law of separate outcomes.",
                "Ask exact_mean for its mean, return a comparison, or check its CDF with "
                f"{VERIFY}.",
            )
        numpy = sys.modules.get("numpy")
        is_container = isinstance(value, _CONTAINERS) or is_changeable_dataclass(kind)
        if not (is_container or (numpy and isinstance(value, numpy.ndarray))):
            self._require_countable(value, kind)
        return value

    def _settle_fields(self, value: object) -> None:
        """An object leaves the child as an outcome, so it must hold no stand-in."""
        attributes = getattr(value, "__dict__", {})
        for name, item in attributes.items():
            attributes[name] = self._settled(item)
        for member in slots_of(type(value)):
            item = read_slot(member, value)
            if item is not MISSING and (settled := self._settled(item)) is not item:
                member.__set__(value, settled)

    def _settled(self, item: object) -> object:
        if type(item) is tuple:
            parts = tuple(map(self._settled, item))
            return item if all(map(operator.is_, parts, item)) else parts
        if is_stand_in(item):
            return self._resolve(item)
        if dataclasses.is_dataclass(item) and id(item) not in self._lasting:
            self._settle_fields(item)
        return item

    def _require_countable(self, value: object, kind: Any) -> None:
        refuse_a_coroutine(value)
        # An object that equals only itself can be counted if every trial returns that same one.
        is_lasting = id(value) in self._lasting or isinstance(value, enum.Enum)
        if kind.__hash__ is None or (equals_only_itself(value) and not is_lasting):
            raise SimulatorError(
                f"The simulator returned a {kind.__name__}, which cannot be counted as an "
                "outcome.\nReturn a number, a string, a tuple, a dict or a dataclass."
            )
        if not is_lasting:
            self._settle_fields(value)
        if value != value:
            raise SimulatorError(
                f"The simulator returned {value!r}, which is not equal to itself.\n"
                "Return a marker such as None in its place."
            )


def refuse_a_coroutine(outcome: object) -> None:
    """It is true, like any object, though none of its trial has been played."""
    if hasattr(type(outcome), "__await__"):
        if isinstance(outcome, CoroutineType):
            outcome.close()
        raise OutOfReachError(
            "The simulator is async, and the engine runs no event loop.\n"
            f"Give it an ordinary function, or check this one by sampling with {VERIFY}."
        )
