"""What a simulator returns, as a value that can be counted."""

import sys
from typing import Any

from exactprob.engine.context import Context
from exactprob.engine.integers import LazyInteger
from exactprob.engine.signals import Refusal
from exactprob.engine.uniform import LazyUniform
from exactprob.engine.unordered import Unordered
from exactprob.errors import OutOfReachError, SimulatorError

PLAIN = frozenset({int, bool, str, type(None)})


class ContinuousOutcome(OutOfReachError):
    """The outcome has no law of separate values, though it may have an exact mean."""


class _Continuous(Refusal):
    kind = ContinuousOutcome


def label(value: Any, context: Context, shared: dict[int, Any]) -> Any:
    """Lists and arrays become tuples, sets become frozensets, and NumPy's scalars Python's."""
    kind: Any = type(value)
    if kind in PLAIN:
        return value
    if kind is tuple or kind is list:
        return tuple([x if type(x) in PLAIN else label(x, context, shared) for x in value])
    if kind is LazyInteger:
        return value.value()
    if kind is LazyUniform:
        if value.form.terms:
            raise _Continuous(
                "The outcome is a continuous number, so it has no law of separate outcomes.",
                "Ask exact_mean for its mean, return a comparison, or check its CDF with verify().",
            )
        return float(value)
    if kind in (set, frozenset, Unordered):
        members = value.members if kind is Unordered else value
        return frozenset(label(member, context, shared) for member in members)
    numpy = sys.modules.get("numpy")
    if numpy and isinstance(value, numpy.ndarray | numpy.generic):
        return label(value.tolist(), context, shared)
    if isinstance(value, tuple):
        return tuple.__new__(kind, [label(part, context, shared) for part in value])
    if kind.__hash__ is None or (kind.__eq__ is object.__eq__ and id(value) not in shared):
        raise SimulatorError(
            f"The simulator returned a {kind.__name__}, which cannot be counted as an outcome.\n"
            "Return a number, a string, a tuple or a frozen dataclass."
        )
    if value != value:
        raise SimulatorError(
            f"The simulator returned {value!r}, which is not equal to itself.\n"
            "Return a marker such as None in its place."
        )
    return value
