"""The pictures that several kinds of claim share, as charts and tables of plain numbers."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence

from exactprob.plots.charts import Axis, Chart, Guide, Role, Series, Table
from exactprob.plots.laws import has_room_for_bars
from exactprob.results.figures import last_look
from exactprob.results.record import Record, Row, Verdict

_NUMERAL = re.compile(r"-?(0|[1-9]\d*)(\.\d+)?(e[-+]\d+)?", re.ASCII)
_WORST = 3
_MAX_NAMES = 40


def convergence(
    record: Record,
    measure: str,
    *,
    target: float | None = None,
    limits: tuple[float, float] = (-math.inf, math.inf),
) -> list[Chart | Table]:
    """The estimate as the trials grow, if there were any.

    It should approach `target`, by default the exact value. It cannot leave `limits`.
    """
    if record.limits is not None and target is None:
        return _within_limits(record, measure, limits)
    target = record.exact_value if target is None else target
    if target is None:
        return []
    reach = record.tol + record.slack
    guides = (
        Guide("exact", "y", target, role="exact"),
        Guide("tolerance", "y", max(target - reach, limits[0]), target + reach, "exact"),
    )
    return _approach(record, measure, (target, target), limits, guides)


def _within_limits(
    record: Record, measure: str, limits: tuple[float, float]
) -> list[Chart | Table]:
    """Each end of what is claimed, with the tolerance on the side on which the claim fails."""
    assert record.limits is not None
    low, high = record.limits
    reach, guides = record.tol + record.slack, list[Guide]()
    sides = [(end, sign) for end, sign in ((low, -1), (high, 1)) if end is not None]
    for end, sign in sides:
        start, stop = sorted((end, end + sign * reach))
        guides += [
            Guide("" if guides else "claimed", "y", end, role="exact"),
            Guide("" if guides else "tolerance", "y", start, stop, "exact"),
        ]
    return _approach(record, measure, (sides[0][0], sides[-1][0]), limits, tuple(guides))


def _approach(
    record: Record,
    measure: str,
    span: tuple[float, float],
    limits: tuple[float, float],
    guides: tuple[Guide, ...],
) -> list[Chart | Table]:
    looks = [
        look
        for look in record.trace or [last_look(record)]
        if look and look.trials > 0 and math.isfinite(look.estimate)
    ]
    if not looks:
        return []
    trials, estimates, lows, highs = zip(*looks, strict=True)
    # The first intervals are so wide that showing them whole would flatten the tolerance.
    last = [value for value in looks[-1][1:] if math.isfinite(value)]
    beyond = max(max(value - span[1], span[0] - value) for value in last)
    view = max(5 * (record.tol + record.slack), 1.25 * beyond)
    bottom = max(span[0] - view, limits[0] - 0.03 * view)
    top = min(span[1] + view, limits[1] + 0.03 * view)
    alone = len(looks) == 1
    estimate = Series(
        "estimate",
        "points" if alone else "line",
        "simulated",
        tuple(map(float, trials)),
        estimates,
        tuple(max(low, bottom) for low in lows),
        tuple(min(high, top) for high in highs),
    )
    chart = Chart(
        title="The estimate and its interval" if alone else "The estimate as the trials grow",
        caption="" if alone else "The band is its interval.",
        x=Axis("trials", log=True, limits=(trials[0] / 10, trials[0] * 10.0) if alone else None),
        y=Axis(measure, limits=(bottom, top) if bottom < top else None),
        series=(estimate,),
        guides=guides,
    )
    return [chart]


def gap_convergence(record: Record, measure: str) -> list[Chart | Table]:
    return convergence(record, measure, target=0.0, limits=(0.0, math.inf))


def comparison(
    record: Record,
    rows: Sequence[Row],
    worst: Sequence[Row],
    item: str,
    measure: str,
    against: str = "exact",
) -> list[Chart | Table]:
    """Each row's exact value as a bar, under what the simulator gave, with the worst ringed."""
    if not rows:
        return []
    worst, places = worst[:_WORST], places_of(rows)
    sideways = places is None or not has_room_for_bars(places)
    caption = ""
    if sideways and len(rows) > _MAX_NAMES:
        ranked = sorted(range(len(rows)), key=lambda i: (rows[i] not in worst, -rows[i].exact))
        rows = [rows[i] for i in sorted(ranked[:_MAX_NAMES])]
        caption = f"Only {_MAX_NAMES} are drawn: the worst, and then the largest."
    spots = dict(zip(rows, range(len(rows)) if sideways or not places else places, strict=True))

    def placed(shown: Sequence[Row], field: str) -> tuple[tuple[float, ...], tuple[float, ...]]:
        at = tuple(float(spots[row]) for row in shown)
        values = tuple(getattr(row, field) for row in shown)
        return (values, at) if sideways else (at, values)

    source = _source_of_rows(record)
    rings = [Series("worst", "rings", alarm(record), *placed(worst, "observed"))] if worst else []
    chart = Chart(
        title=f"{source.capitalize()} against {against}",
        caption=caption,
        x=Axis(measure if sideways else item),
        y=Axis(item, names=tuple(row.label for row in rows)) if sideways else Axis(measure),
        series=(
            Series(against, "bars", "exact", *placed(rows, "exact")),
            Series(source, "points", "simulated", *placed(rows, "observed")),
            *rings,
        ),
    )
    return [chart]


def cdf_gaps(record: Record, rows: Sequence[Row], against: str) -> list[Chart | Table]:
    if not rows:
        return []
    places = places_of(rows)
    across = places or [row.exact for row in rows]
    points = sorted((x, row.observed - row.exact) for x, row in zip(across, rows, strict=True))
    x, gap = max(points, key=lambda point: abs(point[1]))
    reach = record.tol + record.slack
    chart = Chart(
        title=f"The gap between the observed and the {against} CDF",
        x=Axis("x" if places else f"{against} CDF"),
        y=Axis(f"observed − {against}"),
        series=(
            Series("gap", "line", "simulated", *zip(*points, strict=True)),
            Series("worst", "rings", alarm(record), (x,), (gap,)),
        ),
        guides=(Guide("", "y", 0.0, role="exact"), Guide("tolerance", "y", -reach, reach, "exact")),
    )
    return [chart]


def worst_table(
    record: Record, worst: Sequence[Row], item: str, items: str, against: str = "exact"
) -> list[Chart | Table]:
    table = Table(
        title=f"The worst {items}",
        columns=(
            item.capitalize(),
            against.capitalize(),
            _source_of_rows(record).capitalize(),
            "Gap",
        ),
        rows=tuple(
            (label, f"{exact:.6g}", f"{observed:.6g}", f"{observed - exact:+.2g}")
            for label, exact, observed in worst[:_WORST]
        ),
    )
    return [table] if worst else []


def alarm(record: Record) -> Role:
    """The colour of the worst point, which is a fault only if the claim disagrees."""
    return "fault" if record.verdict is Verdict.DISAGREES else "guide"


def _source_of_rows(record: Record) -> str:
    return "enumerated" if record.is_enumerated else "observed"


def places_of(rows: Sequence[Row]) -> list[float] | None:
    """The labels as numbers, if they all are."""
    try:
        places = [float(row.label) for row in rows]
    except ValueError:
        return None
    # Text such as 007 would lose its name on an axis of numbers.
    plain = all(_NUMERAL.fullmatch(row.label) for row in rows)
    return places if plain and all(map(math.isfinite, places)) else None
