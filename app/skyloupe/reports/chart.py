"""A plot as data, for the window and a report to draw each in its own way."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from skyloupe.metrics.detection import SMALL_SHARE, TINY_SHARE


@dataclass(frozen=True, slots=True)
class Series:
    name: str
    colour: str
    x: Sequence[float]
    y: Sequence[float]
    images: Sequence[str] | None = None  # one for each point; a line has none


@dataclass(frozen=True, slots=True)
class Bar:
    start: float
    stop: float
    height: float
    colour: str
    images: Sequence[str]
    name: str = ""  # for under it, in place of numbers


@dataclass(frozen=True, slots=True)
class Chart:
    """A plot of lines, points or bars. Its y axis starts at 0."""

    title: str
    x_label: str
    y_label: str
    series: Sequence[Series]
    x_max: float = 1
    log_x: bool = False
    marks: Sequence[float] = ()  # upright lines, such as the bounds of the size bands
    y_max: float = 1
    y_down: bool = False  # as in an image
    bars: Sequence[Bar] = ()

    @property
    def is_empty(self) -> bool:
        return not (self.bars or any(series.x for series in self.series))

    @property
    def ticks(self) -> list[tuple[float, str]]:
        """The labelled x positions: round numbers on a log scale, and otherwise the bars' names."""
        if not self.log_x:
            return [((bar.start + bar.stop) / 2, bar.name) for bar in self.bars if bar.name]
        points = (x for series in self.series for x in series.x)
        xs = [*self.marks, *(bar.start for bar in self.bars), *points]
        decades = math.log10(max(xs, default=1) / min(xs, default=1))
        steps = (1, 2, 5) if decades < 2 else (1, 3) if decades < 3 else (1,)
        values = (step * 10.0**power for power in range(-7, 3, 1 + (decades > 5)) for step in steps)
        return [(x, f"{x:.7f}".rstrip("0").rstrip(".")) for x in values]


def size_chart(measure: str, series: Sequence[Series]) -> Chart:
    """A chart of a measure against target size. Each x is a share of the frame, in percent."""
    bands = 100 * TINY_SHARE, 100 * SMALL_SHARE
    x_label = "Largest target, % of the frame"
    return Chart(f"{measure} by target size", x_label, measure, series, log_x=True, marks=bands)
