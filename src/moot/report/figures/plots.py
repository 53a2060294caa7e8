"""The kinds of plot. Their values are shares from 0 to 1, unless a plot says otherwise."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

Colour = Literal["blue", "orange", "green", "purple", "red", "teal", "gold", "pink", "grey"]


@dataclass(frozen=True)
class Point:
    x: float
    y: float
    interval: tuple[float, float] | None = None
    label: str = ""
    """Written beside the point where there is room; earlier points get the room first."""


@dataclass(frozen=True)
class Series:
    name: str
    points: Sequence[Point]
    style: Literal["line", "dashed", "dots", "star"] = "line"
    """A line's intervals are a band, and those of dots are whiskers."""
    colour: Colour | None = None


@dataclass(frozen=True)
class XY:
    series: Sequence[Series]
    x_label: str
    y_label: str
    x_scale: Literal["count", "log", "share"] = "count"
    y_scale: Literal["share", "number"] = "share"
    mark: tuple[float, str] | None = None
    """A named vertical line."""

    @property
    def is_empty(self) -> bool:
        return not any(series.points for series in self.series)


@dataclass(frozen=True)
class Forest:
    """Differences and their intervals, one under another, around a line at zero."""

    rows: Sequence[tuple[str, float, tuple[float, float], Colour]]
    x_label: str

    @property
    def is_empty(self) -> bool:
        return not self.rows


@dataclass(frozen=True)
class Bars:
    """For each row, one bar split by the counts of its parts, or else a bar for each part."""

    parts: Sequence[tuple[str, Colour]]
    rows: Sequence[tuple[str, Sequence[float]]]
    x_label: str
    stacked: bool = True

    @property
    def is_empty(self) -> bool:
        return not self.rows


@dataclass(frozen=True)
class Figure:
    name: str
    """The stem of its exported file."""
    title: str
    plot: XY | Forest | Bars
    note: str = ""
