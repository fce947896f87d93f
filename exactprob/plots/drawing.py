"""A chart as a matplotlib figure. No window opens, and pyplot's state is never touched."""

from __future__ import annotations

import io
import math
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
from matplotlib import style, ticker
from matplotlib.axes import Axes
from matplotlib.axis import Axis as DrawnAxis
from matplotlib.figure import Figure

from exactprob.plots.charts import Axis, Chart, Guide, Series, Surface
from exactprob.plots.text import visible

COLOURS = {
    "ink": "#24292f",
    "grid": "#e3e6ea",
    "exact": "#0b6bcb",
    "simulated": "#c76a00",
    "other": "#7b4fc9",
    "fault": "#cf222e",
    "guide": "#6e7781",
}
_STYLE = {
    "font.size": 10,
    "text.color": COLOURS["ink"],
    "axes.labelcolor": COLOURS["ink"],
    "axes.edgecolor": COLOURS["guide"],
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "axes.formatter.limits": (-5, 7),
    "xtick.color": COLOURS["ink"],
    "ytick.color": COLOURS["ink"],
    "grid.color": COLOURS["grid"],
    "legend.frameon": False,
    "svg.fonttype": "none",
}
# A label is the user's text: dollar signs and backslashes in it mean nothing.
_LITERAL: dict[str, Any] = {"parse_math": False, "usetex": False}
_WIDTH, _HEIGHT = 5.2, 3.2
_NAME_WIDTH = 18
_CHARACTERS_ACROSS = 50


class NotebookFigure(Figure):
    """A figure that Jupyter shows without `%matplotlib inline`."""

    def _repr_png_(self) -> bytes:
        picture = io.BytesIO()
        with house_style():
            self.savefig(picture, format="png", dpi=110)
        return picture.getvalue()


@contextmanager
def house_style() -> Iterator[None]:
    """The same look whatever the user's matplotlibrc says."""
    with style.context(["default", _STYLE]), warnings.catch_warnings():
        # The browser has its own fonts, and a crowded picture is better than a failed report.
        warnings.filterwarnings("ignore", "Glyph .* missing|.*constrained_layout not applied")
        yield


def draw(chart: Chart, *, titled: bool = False) -> NotebookFigure:
    """The figure for a chart. A page prints the title itself, so it is left out unless asked."""
    with house_style():
        # Many names read best down the side, one a line.
        extra = 0.145 * max(0, len(chart.y.names) - 12) + (1.3 if chart.surface else 0)
        figure = NotebookFigure(figsize=(_WIDTH, _HEIGHT + extra), layout="constrained")
        axes = figure.add_subplot()
        if chart.surface:
            _surface(axes, chart.surface)
        else:
            axes.grid(axis="x" if chart.y.names else "y")
        keys = [(_guide(axes, guide), guide.label) for guide in chart.guides]
        keys += [(_series(axes, one, bool(chart.y.names)), one.label) for one in chart.series]
        _scale(axes, chart)
        if titled:
            axes.set_title(visible(chart.title, 60), fontsize=11, **_LITERAL)
        _legend(figure, [(handle, visible(label, 56)) for handle, label in keys if label])
    return figure


def _floats(values: Sequence[float | None]) -> Any:
    return np.array(values, dtype=float)


def _series(axes: Axes, series: Series, sideways: bool) -> Any:
    x, y, low, high = map(_floats, (series.x, series.y, series.low, series.high))
    colour = COLOURS[series.role]
    if series.style == "bars":
        places, lengths = (y, x) if sideways else (x, y)
        gaps = np.diff(np.unique(places))
        half = 0.4 * (gaps.min() if len(gaps) else 1)
        # One patch for all the bars: an artist each is slow, and swells the page.
        order = np.argsort(places)
        edges = np.column_stack([places[order] - half, places[order] + half]).ravel()
        heights = np.column_stack([lengths[order], np.full(len(order), np.nan)]).ravel()[:-1]
        return axes.stairs(
            heights,
            edges,
            orientation="horizontal" if sideways else "vertical",
            fill=True,
            color=colour,
            alpha=0.5,
        )
    if series.style in {"line", "dashes"}:
        if len(low):
            axes.fill_between(x, low, high, color=colour, alpha=0.2, linewidth=0)
        line = "--" if series.style == "dashes" else "-"
        return axes.plot(x, y, line, color=colour, linewidth=1.1 if len(x) > 200 else 1.6)[0]
    if len(low) and sideways:
        axes.hlines(y, low, high, color=colour, linewidth=1.1)
    elif len(low):
        axes.vlines(x, low, high, color=colour, linewidth=1.1)
    if series.style == "rings":
        return axes.plot(x, y, "o", color=colour, markersize=9, fillstyle="none", mew=1.4)[0]
    # The shapes differ so that two sets of points can be told apart on paper.
    return axes.plot(x, y, "d" if series.role == "other" else "o", color=colour, markersize=3.5)[0]


def _guide(axes: Axes, guide: Guide) -> Any:
    colour = COLOURS[guide.role]
    if guide.end is not None:
        strip = axes.axvspan if guide.axis == "x" else axes.axhspan
        return strip(guide.start, guide.end, color=colour, alpha=0.16, linewidth=0)
    line = axes.axvline if guide.axis == "x" else axes.axhline
    dashes = {"exact": "-", "guide": "--"}.get(guide.role, ":")
    return line(guide.start, color=colour, linewidth=1.2, linestyle=dashes)


def _surface(axes: Axes, surface: Surface) -> None:
    z = np.array(surface.z)
    reach = float(np.abs(z - surface.centre).max()) or 1.0
    # Levels crowd towards the centre, where a saddle is nearly flat.
    steps = np.linspace(-1, 1, 13)
    levels = surface.centre + reach * steps * np.abs(steps)
    filled = axes.contourf(surface.x, surface.y, z, levels=levels, cmap="RdBu")
    scale = axes.figure.colorbar(filled, ax=axes, format="%.3g")
    scale.set_label(visible(surface.label, 50), **_LITERAL)


def _scale(axes: Axes, chart: Chart) -> None:
    if chart.x.log:
        axes.set_xscale("log")
    if chart.y.log:
        axes.set_yscale("log")
    across = [x for series in chart.series for x in series.x]
    if across and all(float(x).is_integer() for x in across):
        axes.xaxis.set_major_locator(ticker.MaxNLocator(7, integer=True, min_n_ticks=1))
    _ticks(axes.xaxis, chart.x)
    _ticks(axes.yaxis, chart.y)
    if chart.x.limits:
        axes.set_xlim(chart.x.limits)
    if chart.y.limits:
        axes.set_ylim(chart.y.limits)
    if chart.y.names:
        axes.set_ylim(len(chart.y.names) - 0.4, -0.6)
    if sum(min(len(name), _NAME_WIDTH) + 1 for name in chart.x.names) > _CHARACTERS_ACROSS:
        axes.tick_params(axis="x", labelrotation=90)


def _ticks(drawn: DrawnAxis, axis: Axis) -> None:
    drawn.set_label_text(visible(axis.label, 50), **_LITERAL)
    if axis.names:
        names = [visible(name, _NAME_WIDTH) for name in axis.names]
        drawn.set_ticks(range(len(names)), names, fontsize=9, **_LITERAL)
    elif axis.log:
        low, high = axis.limits or drawn.get_data_interval()
        if high < 5 * low:
            drawn.set_major_locator(ticker.MaxNLocator(4))
        else:
            steps = (1, 2, 5) if high < 300 * low else (1,)
            drawn.set_major_locator(ticker.LogLocator(subs=steps, numticks=9))
        drawn.set_major_formatter(ticker.FuncFormatter(lambda value, _: short_number(value)))
        drawn.set_minor_locator(ticker.NullLocator())


def short_number(value: float) -> str:
    """2500000 as 2.5M."""
    thousands = min(3, int(math.log10(value) // 3)) if value >= 1 else 0
    return f"{value / 1000**thousands:.4g}{('', 'k', 'M', 'G')[thousands]}"


def _legend(figure: Figure, keys: list[tuple[Any, str]]) -> None:
    if not keys:
        return
    handles, labels = zip(*keys, strict=True)
    columns = max(1, min(len(labels), 66 // (max(map(len, labels)) + 6)))
    figure.set_figheight(figure.get_figheight() + 0.2 * (math.ceil(len(labels) / columns) - 1))
    legend = figure.legend(
        handles,
        ["" for _ in labels],
        loc="outside lower center",
        ncols=columns,
        fontsize=9,
        handlelength=1.6,
        columnspacing=1.2,
    )
    for text, label in zip(legend.get_texts(), labels, strict=True):
        text.set(text=label, **_LITERAL)
