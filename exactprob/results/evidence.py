"""The pictures of one claim, as charts and tables of plain numbers."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from typing import NamedTuple

from exactprob.plots.charts import Axis, Chart, Guide, Role, Series, Table
from exactprob.plots.laws import has_room_for_bars
from exactprob.results.agreement import Verdict
from exactprob.results.schema import Record

_NUMERAL = re.compile(r"-?(0|[1-9]\d*)(\.\d+)?(e[-+]\d+)?", re.ASCII)
_WORST = 3
_MAX_NAMES = 40
_MEASURES = {
    "probability": "probability",
    "mean": "mean",
    "vector": "largest gap of any entry",
    "law": "distance from the exact law",
    "cdf": "largest gap from the exact CDF",
}


class _Row(NamedTuple):
    label: str
    exact: float
    observed: float


def evidence(record: Record) -> list[Chart | Table]:
    """The most telling picture comes first."""
    rows = [
        _Row(row.label, row.exact, row.observed)
        for row in record.rows
        if row.exact is not None and row.observed is not None
    ]
    pictures: list[Chart | Table | None] = [_convergence(record)]
    if rows and record.kind == "cdf":
        pictures.insert(0, _cdf_gap(record, rows))
    elif rows:
        worst = _worst(record, rows)
        pictures = [_comparison(record, rows, worst), *pictures, _worst_table(record, worst)]
    return [picture for picture in pictures if picture is not None]


def _convergence(record: Record) -> Chart | None:
    scalar = record.kind in {"probability", "mean"}
    target = record.exact_value if scalar else 0.0
    looks = [(look.trials, look.estimate, look.low, look.high) for look in record.trace]
    if not looks and not isinstance(record.estimate, tuple):
        looks = [(record.trials, record.estimate, *record.interval)]  # type: ignore[list-item]
    looks = [look for look in looks if look[0] > 0 and look[1] is not None]
    if target is None or not looks:
        return None
    reach = record.tol + record.slack
    trials, estimates, lows, highs = zip(*looks, strict=True)
    # The first intervals are so wide that showing them whole would flatten the tolerance.
    last = [value for value in looks[-1][1:] if value is not None]
    view = max(5 * reach, 1.25 * max(abs(value - target) for value in last))
    bottom, top = target - view if scalar else -0.03 * view, target + view
    if record.kind == "probability":
        bottom, top = max(bottom, -0.03 * view), min(top, 1 + 0.03 * view)
    alone = len(looks) == 1
    estimate = Series(
        "estimate",
        "points" if alone else "line",
        "simulated",
        tuple(map(float, trials)),
        estimates,
        tuple(bottom if low is None else max(low, bottom) for low in lows),
        tuple(top if high is None else min(high, top) for high in highs),
    )
    return Chart(
        title="The estimate and its interval" if alone else "The estimate as the trials grow",
        caption="" if alone else "The band is its interval.",
        x=Axis("trials", log=True, limits=(trials[0] / 10, trials[0] * 10.0) if alone else None),
        y=Axis(_MEASURES[record.kind], limits=(bottom, top) if bottom < top else None),
        series=(estimate,),
        guides=(
            Guide("exact", "y", target, role="exact"),
            Guide("tolerance", "y", target - reach if scalar else 0.0, target + reach, "exact"),
        ),
    )


def _worst(record: Record, rows: Sequence[_Row]) -> list[_Row]:
    """An impossible outcome outranks any gap."""
    law = record.kind == "law"
    apart = [row for row in rows if row.observed != row.exact]
    apart.sort(key=lambda row: (law and row.exact == 0, abs(row.observed - row.exact)))
    return apart[::-1][:_WORST]


def _comparison(record: Record, rows: Sequence[_Row], worst: Sequence[_Row]) -> Chart:
    law = record.kind == "law"
    item, measure = ("outcome", Axis("probability")) if law else ("entry", Axis("mean"))
    places = _places(rows)
    sideways = places is None or not has_room_for_bars(places)
    caption = ""
    if sideways and len(rows) > _MAX_NAMES:
        ranked = sorted(range(len(rows)), key=lambda i: (rows[i] not in worst, -rows[i].exact))
        rows = [rows[i] for i in sorted(ranked[:_MAX_NAMES])]
        caption = f"Only {_MAX_NAMES} are drawn: the worst, and then the largest."
    spots = dict(zip(rows, range(len(rows)) if sideways or not places else places, strict=True))

    def placed(shown: Sequence[_Row], field: str) -> tuple[tuple[float, ...], tuple[float, ...]]:
        at = tuple(float(spots[row]) for row in shown)
        values = tuple(getattr(row, field) for row in shown)
        return (values, at) if sideways else (at, values)

    alarm: Role = "fault" if record.verdict is Verdict.DISAGREES else "guide"
    return Chart(
        title="Observed against exact",
        caption=caption,
        x=measure if sideways else Axis(item),
        y=Axis(item, names=tuple(row.label for row in rows)) if sideways else measure,
        series=(
            Series("exact", "bars", "exact", *placed(rows, "exact")),
            Series("observed", "points", "simulated", *placed(rows, "observed")),
            Series("worst", "rings", alarm, *placed(worst, "observed")),
        ),
    )


def _worst_table(record: Record, worst: Sequence[_Row]) -> Table | None:
    if not worst:
        return None
    law = record.kind == "law"
    return Table(
        title="The worst outcomes" if law else "The worst entries",
        columns=("Outcome" if law else "Entry", "Exact", "Observed", "Gap"),
        rows=tuple(
            (label, f"{exact:.6g}", f"{observed:.6g}", f"{observed - exact:+.2g}")
            for label, exact, observed in worst
        ),
    )


def _cdf_gap(record: Record, rows: Sequence[_Row]) -> Chart:
    places = _places(rows)
    across = places or [row.exact for row in rows]
    points = sorted((x, row.observed - row.exact) for x, row in zip(across, rows, strict=True))
    x, gap = max(points, key=lambda point: abs(point[1]))
    reach = record.tol + record.slack
    alarm: Role = "fault" if record.verdict is Verdict.DISAGREES else "guide"
    return Chart(
        title="The gap between the observed and the exact CDF",
        x=Axis("x" if places else "exact CDF"),
        y=Axis("observed − exact"),
        series=(
            Series("gap", "line", "simulated", *zip(*points, strict=True)),
            Series("worst", "rings", alarm, (x,), (gap,)),
        ),
        guides=(Guide("", "y", 0.0, role="exact"), Guide("tolerance", "y", -reach, reach, "exact")),
    )


def _places(rows: Sequence[_Row]) -> list[float] | None:
    """The labels as numbers, if they all are."""
    try:
        places = [float(row.label) for row in rows]
    except ValueError:
        return None
    # Text such as 007 would lose its name on an axis of numbers.
    plain = all(_NUMERAL.fullmatch(row.label) for row in rows)
    return places if plain and all(map(math.isfinite, places)) else None
