"""The one reading of an expected answer, for sampling, recorded outcomes and the engine alike."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from statistics import NormalDist
from typing import Any

from exactprob.core.expected.forms import (
    Expected,
    ExpectedCdf,
    ExpectedJoint,
    ExpectedLaw,
    ExpectedMeans,
    ExpectedNumber,
    NumberReader,
    Solved,
)
from exactprob.core.expected.joint_laws import from_joint
from exactprob.core.expected.listed_laws import from_mapping
from exactprob.core.expected.scipy_laws import from_normal_dist, from_scipy
from exactprob.core.expected.sympy_laws import from_sympy
from exactprob.core.fields.entry_order import EntryOrder
from exactprob.core.foreign.tensors import is_torch_distribution
from exactprob.core.law import Law
from exactprob.core.numerals import counted, exact_text, is_sympy
from exactprob.core.outcomes import outcome_label
from exactprob.errors import InputError

__all__ = [
    "Expected",
    "ExpectedCdf",
    "ExpectedJoint",
    "ExpectedLaw",
    "ExpectedMeans",
    "ExpectedNumber",
    "entries_of",
    "read_expected",
    "with_readings",
]

_CONJECTURE = "The exact value comes from a conjectured formula."


def read_expected(given: Any, parameters: Mapping[str, Any], *, has_bounds: bool) -> Expected:
    """What `exact` stands for. Text may name the simulator's `parameters`.

    With bounds or a variance, a mapping holds the means of a vector's entries, and is not a law.
    """
    if isinstance(given, Expected):
        return given
    if isinstance(given, Solved):
        value, slack, assumed = given._as_yardstick()
        expected = read_expected(value, parameters, has_bounds=False)
        if has_bounds and isinstance(expected, ExpectedLaw):
            raise InputError("exact is a law of labels, so bounds and variance do not apply.")
        assumed = tuple(dict.fromkeys([*expected.assumptions, *assumed]))
        return replace(expected, slack=slack, assumptions=assumed)
    read = NumberReader(parameters, has_bounds)
    return with_readings(
        _by_form(getattr(given, "formula", given), read, has_bounds), read, [given]
    )


def with_readings(expected: Expected, read: NumberReader, sources: Iterable[Any]) -> Expected:
    """With what the reader made of each float, and a word on any source that is not proved."""
    conjecture = [] if all(getattr(x, "proved", True) for x in sources) else [_CONJECTURE]
    return replace(
        expected,
        assumptions=(*expected.assumptions, *read.notes(), *conjecture),
        rounding=max(expected.rounding, read.rounding),
    )


def _by_form(given: Any, read: NumberReader, has_bounds: bool) -> Expected:
    if hasattr(type(given), "items"):  # A mapping, or the like: a pandas Series may repeat a label.
        is_observed = isinstance(given, Law) and given.trials is not None
        if has_bounds and not is_observed:
            return _means(given, read)
        return from_mapping(given if isinstance(given, Mapping) else dict(given.items()), read)
    if is_sympy(given) and not _is_sequence(given):
        if (distribution := from_sympy(given, read)) is not None:
            return distribution
    elif (joint := from_joint(given)) is not None:
        return joint
    elif isinstance(given, NormalDist):
        return from_normal_dist(given)
    elif is_torch_distribution(given):
        raise InputError(
            "exact is a distribution of PyTorch's, which is not read as an answer. Give SciPy's, "
            "or its chances, as dict(enumerate(distribution.probs))."
        )
    elif callable(getattr(given, "cdf", None)):
        return from_scipy(given, read)
    elif callable(given):
        raise InputError(
            "exact is a function. Call it, or give over= with assert_agrees. For a CDF or another "
            "simulator, wrap it in cdf or same_as from exactprob.claims."
        )
    if _is_sequence(given):
        return _means(given, read)
    number = read(given, "exact")
    return ExpectedNumber(value=number, text=exact_text(number))


def _means(given: Any, read: NumberReader) -> ExpectedMeans:
    vector = entries_of(given)
    assert vector is not None
    return replace(vector, value=tuple(read(x, f"exact[{i}]") for i, x in enumerate(vector.value)))


def entries_of(given: Any) -> ExpectedMeans | None:
    """The entries of a mapping, a sequence or a matrix, still unread. None for anything else."""
    if hasattr(type(given), "items") or _is_named_tuple(given):
        pairs = list((given._asdict() if _is_named_tuple(given) else given).items())
        keys, entries = tuple(key for key, _ in pairs), [entry for _, entry in pairs]
        order = EntryOrder((len(keys),), keys if len(set(keys)) == len(keys) else None)
        labels = tuple(map(outcome_label, keys))
    elif _is_sequence(given):
        entries, shape = _flattened(given)
        order, places = EntryOrder(shape), itertools.product(*map(range, shape))
        labels = tuple(f"entry {', '.join(map(str, place))}" for place in places)
    else:
        return None
    if not entries:
        raise InputError("exact is empty. A vector of means needs at least one entry.")
    text = f"a vector of {counted(len(entries), 'mean')}"
    return ExpectedMeans(value=tuple(entries), text=text, labels=labels, order=order)


def _flattened(given: Any) -> tuple[list[Any], tuple[int, ...]]:
    """The entries of a number, a sequence or a matrix, row by row, and its shape."""
    if not _is_sequence(given):
        return [given], ()
    rows = [_flattened(row) for row in (given.tolist() if hasattr(given, "rows") else given)]
    if len(shapes := {shape for _, shape in rows}) > 1:
        raise InputError("The rows of exact differ in length. Give each row as many entries.")
    return [entry for entries, _ in rows for entry in entries], (len(rows), *next(iter(shapes), ()))


def _is_named_tuple(given: Any) -> bool:
    return hasattr(given, "_asdict") and not any(map(_is_sequence, given))


def _is_sequence(given: Any) -> bool:
    if isinstance(given, str | bytes):
        return False
    listed = isinstance(given, Sequence) or type(given).__name__ == "Tuple"
    return listed or getattr(given, "ndim", 0) > 0 or getattr(given, "is_Matrix", False) is True
