"""A chart without ticks or a legend, in about a kilobyte.

matplotlib takes a tenth of a second a chart, which a report of thousands of claims cannot afford.
"""

from __future__ import annotations

import html
import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from exactprob.plots.charts import Axis, Chart, Series
from exactprob.plots.text import visible

_WIDTH, _HEIGHT, _MARGIN = 400, 160, 8


@dataclass(frozen=True)
class _Scale:
    low: float
    high: float
    start: int
    end: int
    warp: Callable[[float], float]

    def __call__(self, value: float) -> int:
        span = self.warp(self.high) - self.warp(self.low)
        share = (self.warp(value) - self.warp(self.low)) / span if span else 0.5
        return round(self.start + max(-1, min(2, share)) * (self.end - self.start))


def chart_sketch(chart: Chart) -> tuple[str, str]:
    """The SVG element, and a sentence that stands in for its axes."""
    sideways = bool(chart.y.names)
    floor = [0.0] if any(series.style == "bars" for series in chart.series) else []
    guides = [guide for guide in chart.guides if guide.axis == "y"]
    across = [x for series in chart.series for x in series.x]
    up = [y for series in chart.series for y in series.y]
    up += [edge for guide in guides for edge in (guide.start, guide.end)]
    (across if sideways else up).extend(floor)
    x = _scale(chart.x, across, _MARGIN, _WIDTH - _MARGIN)
    # A band that is cut at the axis's limit must run into the frame, or it would seem to end.
    margin = 0 if chart.y.limits else _MARGIN
    y = _scale(chart.y, up, *(_HEIGHT - margin, margin)[:: -1 if sideways else 1])
    marks = [
        _path("line", guide.role, f"M0 {y(guide.start)}H{_WIDTH}")
        if guide.end is None
        else _path("band", guide.role, f"M0 {y(guide.start)}H{_WIDTH}V{y(guide.end)}H0Z")
        for guide in guides
    ]
    marks += [_series(series, x, y, sideways) for series in chart.series]
    label = html.escape(visible(chart.title))
    return (
        f'<svg class="sketch" viewBox="0 0 {_WIDTH} {_HEIGHT}" role="img" aria-label="{label}">'
        f"{''.join(marks)}</svg>",
        f"Across: {_extent(chart.x, x)}. {'Down' if sideways else 'Up'}: {_extent(chart.y, y)}.",
    )


def _scale(axis: Axis, values: Iterable[float | None], start: int, end: int) -> _Scale:
    known = axis.limits or [value for value in values if value is not None]
    return _Scale(min(known), max(known), start, end, math.log if axis.log else float)


def _extent(axis: Axis, scale: _Scale) -> str:
    if axis.names:
        return f"{axis.label}, {visible(axis.names[0], 20)} to {visible(axis.names[-1], 20)}"
    low, high = (f"{v:,.0f}" if 1e5 < v < 1e15 else f"{v:.5g}" for v in (scale.low, scale.high))
    return f"{axis.label}, {low} to {high}{' on a log scale' if axis.log else ''}"


def _series(series: Series, x: _Scale, y: _Scale, sideways: bool) -> str:
    def points(values: Iterable[float | None]) -> list[str]:
        pairs = zip(series.x, values, strict=False)
        return [f"{x(a)} {y(b)}" for a, b in pairs if b is not None]

    spots, lows, highs = points(series.y), points(series.low), points(series.high)
    if series.style == "bars":
        foot = f"H{x(0)}" if sideways else f"V{y(0)}"
        return _path("bars", series.role, "".join(f"M{spot}{foot}" for spot in spots))
    if series.style in {"line", "dashes"}:
        band = _path("band", series.role, "M" + " ".join(lows + highs[::-1]) + "Z") if lows else ""
        return band + _path("line", series.role, "M" + " ".join(spots))
    spread = "".join(f"M{low} {high}" for low, high in zip(lows, highs, strict=False))
    dots = "".join(f"M{spot}h0" for spot in spots)
    return _path("line", series.role, spread) + _path(series.style, series.role, dots)


def _path(shape: str, role: str, route: str) -> str:
    return f'<path class="{shape} {role}" d="{route}"/>' if len(route) > 1 else ""
