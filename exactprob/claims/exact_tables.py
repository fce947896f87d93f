"""Exact numbers side by side, for the message of a claim that the engine has decided."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from fractions import Fraction
from typing import Any

from exactprob.claims.base import ExactAnswers
from exactprob.core.numerals import Exact, decimal_text, has_symbols, short_text, to_float
from exactprob.errors import InputError
from exactprob.plots.text import aligned

_ROWS = 6


def shown(value: Exact) -> tuple[str, str]:
    """The exact text, and a decimal where that says something more."""
    exact, rounded = short_text(value, 44), decimal_text(value, 9)
    return exact, "" if exact == rounded or exact[0] == "≈" else f"({rounded})"


def differences(item: str, pairs: Sequence[tuple[str, Exact, Exact]]) -> list[str]:
    """The lines of a table of the largest gaps, from each label, expected and found value."""
    worst = sorted(pairs, key=lambda pair: -_size(pair[2] - pair[1]))[:_ROWS]
    rows = [
        (f"{label:.40}", " ".join(shown(want)), " ".join(shown(got)), _signed(got - want))
        for label, want, got in worst
    ]
    return aligned([(item, "expected", "simulator", "difference"), *rows])


def finding(matches: bool | None, slack: Fraction) -> str:
    if matches is None:
        return "equal but for rounding"
    return "not equal" if not matches else "within the slack" if slack else "all equal"


def as_float(value: Exact) -> float:
    """NaN for what no float can stand for."""
    return math.nan if has_symbols(value) or abs(value) > 10**300 else to_float(value)


def require_values(expected: Iterable[Exact], answers: ExactAnswers) -> None:
    """A parameter that was left without a value is an error, and no disagreement."""
    names = {str(symbol) for value in expected for symbol in getattr(value, "free_symbols", ())}
    if names and not answers.has_symbols:
        raise InputError(
            f"The expected answer depends on {', '.join(sorted(names))}, which the simulator "
            "does not use as a symbol. Give it a value, as in derive(name, d=6)."
        )


def _signed(gap: Exact) -> str:
    return ("+" if type(gap) is Fraction and gap > 0 else "") + decimal_text(gap, 3)


def _size(gap: Exact) -> Any:
    return 0 if has_symbols(gap) else abs(gap)
