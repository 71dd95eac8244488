"""A plot as data, for the window and a report to draw each in its own way."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass

from skyloupe.core.colours import series_colour
from skyloupe.core.translation import localised, tr
from skyloupe.metrics.detection import SMALL_SHARE, TINY_SHARE

# The lengths of a dash, a gap and so on, in line widths. The first line is solid.
_DASHES = (), (4, 1.5), (1, 1.2), (5, 1.3, 1, 1.3), (8, 2)


@dataclass(frozen=True, slots=True)
class Series:
    name: str
    colour: str
    x: Sequence[float]
    y: Sequence[float]
    images: Sequence[str] | None = None  # one for each point; a line has none
    _: KW_ONLY
    style: int = 0  # the method's place in the comparison, which gives its dashes and its marker
    score: float | None = None  # ranks the legend
    gap: str = ""  # what the score leaves out, such as "20 of 26 sequences"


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
    """A plot of lines, points or bars. The window's y axis runs from 0 to `y_max`."""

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
    rows: Sequence[str] = ()  # the names of stacked bars; each series is one part of them all
    name: str = ""  # ends the name of its file
    group: str = ""  # a dataset or an attribute; the window shows one group at a time
    legend_title: str = ""
    score_format: str = ".3f"
    lower_is_better: bool = False

    @property
    def legend(self) -> list[tuple[str, Series]]:
        """Each series with its label, the best first. Leaving out hard cases must not win."""
        sign = 1 if self.lower_is_better else -1
        ranked = sorted(self.series, key=lambda x: (bool(x.gap), sign * (x.score or 0)))
        return [(self._label(series), series) for series in ranked]

    def _label(self, series: Series) -> str:
        score = "" if series.score is None else f"[{series.score:{self.score_format}}] "
        gap = f" ({localised(series.gap)})" if series.gap else ""
        return score + localised(series.name) + gap

    @property
    def is_empty(self) -> bool:
        return not (self.bars or any(len(series.x) for series in self.series))

    @property
    def ticks(self) -> list[tuple[float, str]]:
        """The labelled x positions: round numbers on a log scale, and otherwise the bars' names."""
        if not self.log_x:
            return [((x.start + x.stop) / 2, localised(x.name)) for x in self.bars if x.name]
        points = (x for series in self.series for x in series.x)
        xs = [*self.marks, *(bar.start for bar in self.bars), *points]
        decades = math.log10(max(xs, default=1) / min(xs, default=1))
        steps = (1, 2, 5) if decades < 2 else (1, 3) if decades < 3 else (1,)
        values = (step * 10.0**power for power in range(-7, 3, 1 + (decades > 5)) for step in steps)
        return [(x, f"{x:.7f}".rstrip("0").rstrip(".")) for x in values]


def dashes_of(style: int) -> tuple[float, ...]:
    return _DASHES[style % len(_DASHES)]


def size_chart(measure: str, series: Sequence[Series]) -> Chart:
    """A chart of a measure against target size. Each x is a share of the frame, in percent."""
    bands = 100 * TINY_SHARE, 100 * SMALL_SHARE
    x_label = tr("Largest target, % of the frame")
    title = tr("{measure} by target size").format(measure=measure)
    return Chart(title, x_label, measure, series, log_x=True, marks=bands)


def stacked_bars(
    title: str,
    x_label: str,
    rows: Sequence[str],
    parts: Mapping[str, Sequence[float]],
    *,
    name: str,
    order: Sequence[str] = (),
) -> Chart:
    """A horizontal bar for each row, made of the parts. A part's place in `order` is its colour."""
    series = [
        Series(part, series_colour(style), parts[part], range(len(rows)), style=style)
        for style, part in enumerate(dict.fromkeys([*order, *parts]))
        if any(parts.get(part, ()))
    ]
    longest = max(map(sum, zip(*parts.values(), strict=True)), default=0)
    return Chart(title, x_label, "", series, x_max=longest or 1, rows=rows, name=name)
