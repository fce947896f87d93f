"""An `Agreement` in words."""

from __future__ import annotations

import math
from decimal import ROUND_CEILING, ROUND_FLOOR, ROUND_HALF_EVEN, Decimal, localcontext

from exactprob.results.agreement import Agreement, Interval, Kind, Row, Verdict

_WORST = 5
_IN = {
    "probability": "",
    "mean": "",
    "vector": " in any entry",
    "law": " in the chance of any event",
    "cdf": " at any point of the CDF",
}


def meaning(
    verdict: Verdict,
    kind: Kind,
    *,
    gap: float,
    slack: float,
    alpha: float,
    beta: float,
    ruled_out: float | None,
    needed: int | None,
    recorded: bool,
) -> str:
    """What a verdict rules out, in one sentence."""
    if verdict is Verdict.DISAGREES:
        who = (
            f"A simulator within {slack:g} of the exact answer" if slack else "A correct simulator"
        )
        return f"{who} fails this check with probability below {alpha:g}."
    if verdict is Verdict.AGREES:
        smaller = recorded and ruled_out is not None and ruled_out < 0.99 * gap
        also = f"; these data rule out {_up(ruled_out or gap)} or more" if smaller else ""
        return (
            f"A gap of {gap:g} or more{_IN[kind]} is ruled out: a simulator that far off passes "
            f"with probability below {beta:g}{also}."
        )
    unit = "rows" if recorded else "trials"
    known = "no gap" if ruled_out is None else f"a gap of {_up(ruled_out)} or more{_IN[kind]}"
    more = f"; about {needed:,} {unit} would settle it" if needed else ""
    return f"These {unit} rule out {known}, where {gap:g} was asked for{more}."


def message(agreement: Agreement) -> str:
    """What a failing test shows: what, how sure, and what next."""
    a = agreement
    verb = "is inconclusive against" if a.verdict is Verdict.INCONCLUSIVE else f"{a.verdict} with"
    exact, estimate, interval = figures(a)
    source = "recorded" if a.seed is None else "simulated"
    after = f"after {a.trials:,} trial{'s' * (a.trials != 1)}"
    if a.exact_value is None:
        label = "distance" if a.kind == "law" else "worst gap"
        pairs = [(label, f"{estimate}, within {interval}, {after}")]
    else:
        pairs = [("exact", exact), (source, f"{estimate}, within {interval}, {after}")]
    if a.enumerated is not None:
        pairs.append(("engine", a.enumerated))
    lines = [f"{label:<10} {text}" for label, text in pairs]
    if not a:
        lines += _worst_rows(a, source)
    lines += [a.meaning, *a.notes, *(f"Assumed: {text}" for text in a.assumptions)]
    if a.replay and not a:
        lines.append(f"Replay: {a.replay}")
    return "\n  ".join([f"{a.name} {verb} {short_exact(a)}", *lines])


def short_exact(agreement: Agreement, width: int = 40) -> str:
    """The exact answer as text, or as a rounded decimal when that is too long."""
    if len(agreement.exact_text) <= width or agreement.exact_value is None:
        return agreement.exact_text
    return f"≈{agreement.exact_value:.10g}"


def figures(agreement: Agreement) -> tuple[str, str, str]:
    """The exact value, the estimate and the interval, with just enough digits to compare them.

    For a vector, a law or a CDF they are about the largest gap, which should be 0.
    """
    a = agreement
    if a.kind == "vector":
        _, estimate, low, high = a.trace[-1]
    else:
        assert isinstance(a.estimate, float)
        interval: Interval = a.interval  # type: ignore[assignment]
        estimate, (low, high) = a.estimate, interval
    exact = a.exact_value or 0.0
    width = high - low if 0 < high - low < math.inf else a.tol
    place = math.floor(math.log10(width)) - 1
    tiny = 0 < abs(exact) < 10.0 ** (place + 1)
    # The interval is rounded outwards, so show digits until it still leaves out the exact value.
    for _ in range(12):
        shown = [_round(low, place, ROUND_FLOOR), _round(high, place, ROUND_CEILING)]
        if low <= exact <= high or not float(shown[0]) <= exact <= float(shown[1]):
            break
        place -= 1
    return (
        f"{exact:.3g}" if tiny else _round(exact, place - 1),
        _round(estimate, place),
        f"[{shown[0]}, {shown[1]}]",
    )


def _round(value: float, place: int, rounding: str = ROUND_HALF_EVEN) -> str:
    if not math.isfinite(value) or value == 0:
        return f"{value:g}"
    with localcontext(prec=800):
        rounded = Decimal(repr(value)).quantize(Decimal(1).scaleb(place), rounding)
    plain = rounded == 0 or 1e-5 <= abs(rounded) < 1e16
    return format(rounded, "f" if plain else "e") if rounded else "0"


def _up(value: float) -> str:
    """Two digits, rounded up: a gap that is ruled out must never be understated."""
    return _round(value, math.floor(math.log10(value)) - 1, ROUND_CEILING)


def _worst_rows(a: Agreement, source: str) -> list[str]:
    def badness(row: Row) -> tuple[bool, float]:
        return a.kind == "law" and row.exact == 0, abs(row.observed - row.exact)

    worst = sorted(a.rows, key=badness, reverse=True)[: 1 if a.kind == "cdf" else _WORST]
    if not worst:
        return []
    head = {"law": "outcome", "cdf": "CDF at"}.get(a.kind, "entry")
    table = [(head, "exact", source)]
    table += [(_printable(r.label), f"{r.exact:.6g}", f"{r.observed:.6g}") for r in worst]
    first, second = (max(len(row[i]) for row in table) for i in (0, 1))
    return [f"  {label:<{first}}  {p:<{second}}  {seen}" for label, p, seen in table]


def _printable(label: str) -> str:
    return label[:60] if label.isprintable() else repr(label[:60])
