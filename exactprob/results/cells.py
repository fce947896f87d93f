"""A record's numbers as short text, the same in a page, in Markdown and in a notebook."""

from __future__ import annotations

import math
from decimal import ROUND_CEILING, ROUND_FLOOR, ROUND_HALF_EVEN, Context, Decimal
from typing import Any, NamedTuple

from exactprob.results.schema import Number, Record

_EXACT_WIDTH = 28
_WORDS_WIDTH = 60
_FULL_WIDTH = 400


class Cells(NamedTuple):
    """One line of the table of claims."""

    exact: str
    estimate: str
    interval: str
    trials: str


def cells(record: Record) -> Cells:
    estimate, interval = _measured(record)
    return Cells(_exact(record), estimate, interval, f"{record.trials:,}")


def facts(record: Record) -> list[tuple[str, str]]:
    """Everything that a record states, as terms and their values."""
    line = cells(record)
    slack = f", beyond a slack of {record.slack:g}" if record.slack else ""
    parameters = (f"{name}={_value(value)}" for name, value in record.parameters.items())
    listed = {
        "Exact": _exact(record, _FULL_WIDTH),
        "Estimate": line.estimate,
        "Interval": line.interval,
        "Trials": line.trials,
        "Trials needed": f"about {record.trials_needed:,}" if record.trials_needed else "",
        "Enumerated": _enumerated(record),
        "Tolerance": f"{record.tol:g}{slack}",
        "Error rates": f"alpha = {record.alpha:g}, beta = {record.beta:g}",
        "Parameters": ", ".join(parameters),
        "Method": record.method,
        "Seed": "" if record.seed is None else str(record.seed),
    }
    return [(term, value) for term, value in listed.items() if value]


def remarks(record: Record) -> list[str]:
    """What a reader must know before trusting the verdict."""
    weak = ["Weak: a fair coin would also be within this tolerance."] if record.weak else []
    return [*record.notes, *weak, *(f"Assumption: {text}" for text in record.assumptions)]


def _with_interval(exact: float, estimate: Number, low: Number, high: Number) -> tuple[str, str]:
    """Rounded to the interval's width. Its ends round outward, so it never claims too much."""
    place = _last_place(exact, low, high)
    start = "(-∞" if low is None else f"[{_rounded(low, _apart(low - exact, place), ROUND_FLOOR)}"
    end = "∞)" if high is None else f"{_rounded(high, _apart(exact - high, place), ROUND_CEILING)}]"
    middle = "none" if estimate is None else _rounded(estimate, place, ROUND_HALF_EVEN)
    return middle, f"{start}, {end}"


def _measured(record: Record) -> tuple[str, str]:
    estimate: Any = record.estimate
    interval: Any = record.interval
    if record.kind != "vector":
        middle, ends = _with_interval(
            record.exact_value or 0.0, estimate if record.trials else None, *interval
        )
        return middle if record.kind in {"probability", "mean"} else f"distance {middle}", ends
    if not record.trace:
        return f"{len(estimate):,} entries", "one an entry"
    last = record.trace[-1]
    middle, ends = _with_interval(0.0, last.estimate, last.low, last.high)
    return f"largest gap {middle}", ends


def _exact(record: Record, width: int = _EXACT_WIDTH) -> str:
    text, value = record.exact, record.exact_value
    if value is None:
        width = max(width, _WORDS_WIDTH)
        return text if len(text) <= width else text[: width - 1] + "…"
    ends: Any = record.interval
    place = _last_place(value, *ends) if record.kind != "vector" else None
    decimal = max((_rounded(value, last, ROUND_HALF_EVEN) for last in (None, place)), key=len)
    if len(text) > width:
        return f"≈ {decimal}"
    return text if text.lstrip("-").replace(".", "").isdigit() else f"{text} ≈ {decimal}"


def _enumerated(record: Record) -> str:
    if record.enumerated is None:
        return ""
    finding = {True: " (matches)", False: " (DOES NOT MATCH)", None: ""}
    cut = "…" if len(record.enumerated) > _FULL_WIDTH else ""
    return record.enumerated[:_FULL_WIDTH] + cut + finding[record.enumerated_matches]


def _value(value: Any) -> str:
    return value if isinstance(value, str) else repr(value)


def _last_place(exact: float, low: Number, high: Number) -> int | None:
    """The power of ten that shows two digits of the width, and four of the exact value."""
    ends = [end for end in (low, high) if end is not None]
    sizes = [(ends[-1] - ends[0]) / 10, abs(exact) / 1000] if ends else []
    return min((math.floor(math.log10(x)) for x in sizes if 0 < x < math.inf), default=None)


def _apart(gap: float, place: int | None) -> int | None:
    """A place fine enough that an end which leaves out the exact value still does when rounded."""
    if not 0 < gap < math.inf:
        return place
    needed = math.floor(math.log10(gap) - 0.01)
    return needed if place is None else min(place, needed)


def _rounded(value: float, place: int | None, rounding: str) -> str:
    if value == 0:
        return "0"
    number = Decimal(repr(value))
    digits = 6 if place is None else min(17, max(1, number.adjusted() - place + 1))
    number = Context(prec=digits, rounding=rounding).plus(number)
    if place is not None:
        number = Context(prec=digits).quantize(
            number, Decimal(1).scaleb(number.adjusted() - digits + 1)
        )
    return format(number, "f" if -6 <= number.adjusted() < 15 else "e")
