"""The one reading of an expected answer, for sampling, recorded outcomes and the engine alike."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from exactprob.core.expected.forms import (
    Expected,
    ExpectedCdf,
    ExpectedLaw,
    ExpectedMeans,
    ExpectedNumber,
    NumberReader,
)
from exactprob.core.expected.listed_laws import from_mapping
from exactprob.core.expected.scipy_laws import from_scipy
from exactprob.core.expected.sympy_laws import from_sympy
from exactprob.core.law import Law
from exactprob.core.numerals import counted, exact_text, is_sympy
from exactprob.core.outcomes import outcome_label
from exactprob.errors import InputError

__all__ = [
    "Expected",
    "ExpectedCdf",
    "ExpectedLaw",
    "ExpectedMeans",
    "ExpectedNumber",
    "read_expected",
]

_CONJECTURE = "The exact value comes from a conjectured formula."


def read_expected(given: Any, parameters: Mapping[str, Any], *, has_bounds: bool) -> Expected:
    """What `exact` stands for. Text may name the simulator's `parameters`.

    With bounds, a mapping holds the means of a vector's entries, and is not a law.
    """
    if isinstance(given, Expected):
        return given
    read = NumberReader(parameters, has_bounds)
    expected = _by_form(getattr(given, "formula", given), read, has_bounds)
    conjecture = [] if getattr(given, "proved", True) else [_CONJECTURE]
    return replace(
        expected,
        assumptions=(*expected.assumptions, *read.notes(), *conjecture),
        rounding=max(expected.rounding, read.rounding),
    )


def _by_form(given: Any, read: NumberReader, has_bounds: bool) -> Expected:
    if hasattr(type(given), "items"):  # A mapping, or the like: a pandas Series may repeat a label.
        is_observed = isinstance(given, Law) and given.trials is not None
        if has_bounds and not is_observed:
            pairs = list(given.items())
            return _means([x for _, x in pairs], [outcome_label(key) for key, _ in pairs], read)
        return from_mapping(given if isinstance(given, Mapping) else dict(given.items()), read)
    if is_sympy(given):
        if (distribution := from_sympy(given, read)) is not None:
            return distribution
    elif callable(getattr(given, "cdf", None)):
        return from_scipy(given, read)
    elif callable(given):
        raise InputError("exact is a function. Call it, or give over= with assert_agrees.")
    if _is_sequence(given):
        return _means(list(given), [f"entry {i}" for i in range(len(given))], read)
    number = read(given, "exact")
    return ExpectedNumber(value=number, text=exact_text(number))


def _means(entries: list[Any], labels: list[str], read: NumberReader) -> ExpectedMeans:
    if not entries:
        raise InputError("exact is empty. A vector of means needs at least one entry.")
    return ExpectedMeans(
        value=tuple(read(entry, f"exact[{i}]") for i, entry in enumerate(entries)),
        text=f"a vector of {counted(len(entries), 'mean')}",
        labels=tuple(labels),
    )


def _is_sequence(given: Any) -> bool:
    if isinstance(given, str | bytes):
        return False
    listed = isinstance(given, Sequence) or type(given).__name__ == "Tuple"
    return listed or getattr(given, "ndim", 0) == 1
