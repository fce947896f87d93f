"""Pictures as plain numbers and labels. These shapes are part of the report's JSON format."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

Role = Literal["exact", "simulated", "other", "fault", "guide"]
"""What a series shows, which decides its colour."""


@dataclass(frozen=True)
class Axis:
    """With `names`, the axis has one place a name, at 0, 1, 2 and so on."""

    label: str
    log: bool = False
    limits: tuple[float, float] | None = None
    names: tuple[str, ...] = ()


@dataclass(frozen=True)
class Series:
    """`low` and `high` are a band around a line, or error bars on points. None leaves a gap."""

    label: str
    style: Literal["line", "dashes", "bars", "points", "rings"]
    role: Role
    x: tuple[float, ...]
    y: tuple[float | None, ...]
    low: tuple[float | None, ...] = ()
    high: tuple[float | None, ...] = ()

    def __post_init__(self) -> None:
        spread = {len(self.low), len(self.high)}
        if len(self.y) != len(self.x) or spread not in ({0}, {len(self.x)}):
            raise ValueError("x, y, low and high must have the same length")


@dataclass(frozen=True)
class Guide:
    """A line across the whole chart at `start`, or a strip from `start` to `end`."""

    label: str
    axis: Literal["x", "y"]
    start: float
    end: float | None = None
    role: Role = "guide"


@dataclass(frozen=True)
class Surface:
    """Contours of `z[row][column]` over `y[row]` and `x[column]`, coloured around `centre`."""

    label: str
    x: tuple[float, ...]
    y: tuple[float, ...]
    z: tuple[tuple[float, ...], ...]
    centre: float

    def __post_init__(self) -> None:
        if len(self.z) != len(self.y) or any(len(row) != len(self.x) for row in self.z):
            raise ValueError("z must have one row for each y, and one column for each x")


@dataclass(frozen=True, kw_only=True)
class Chart:
    kind: Literal["chart"] = "chart"
    title: str
    caption: str = ""
    x: Axis
    y: Axis
    series: tuple[Series, ...] = ()
    guides: tuple[Guide, ...] = ()
    surface: Surface | None = None


@dataclass(frozen=True, kw_only=True)
class Table:
    kind: Literal["table"] = "table"
    title: str
    caption: str = ""
    columns: tuple[str, ...]
    rows: tuple[tuple[str, ...], ...]

    def __post_init__(self) -> None:
        if any(len(row) != len(self.columns) for row in self.rows):
            raise ValueError("each row must have one cell a column")
