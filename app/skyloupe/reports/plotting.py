"""Charts as PDF, SVG or PNG, each as wide as a paper's column. It needs no display."""

from collections.abc import Sequence

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure
from matplotlib.ticker import MaxNLocator

from skyloupe.core.colours import BASELINE
from skyloupe.core.translation import localised
from skyloupe.reports.chart import Chart, Series, dashes_of
from skyloupe.reports.printing import (
    COLUMN_WIDTH,
    LINE_HEIGHT,
    TYPE_SIZE,
    add_legend,
    finish,
    print_style,
    wrapped,
)
from skyloupe.reports.rendered import RenderedFigure

_HEIGHT = 2.55  # of the axes with their labels; the legend adds its own
_MARKERS = "os^Dv*PX"  # filled, and then hollow
_MARKER_SPACING = 0.19  # of the axes' diagonal
_HATCHES = (
    *("", "/////", ".....", "\\\\\\\\\\", "xxxxx", "|||||"),
    *("-----", "ooo", "+++++", "***", "//", "||..."),
)


def draw_charts(charts: Sequence[Chart], kind: str) -> RenderedFigure:
    with print_style():
        return finish(chart_figure(charts), kind)


def chart_figure(charts: Sequence[Chart]) -> Figure:
    """The charts side by side. Call it inside `print_style`."""
    figure = Figure(figsize=(COLUMN_WIDTH * len(charts), _HEIGHT), layout="constrained")
    parts = figure.subfigures(1, len(charts), squeeze=False)[0]
    figure.set_figheight(max(_draw(x, part) for x, part in zip(charts, parts, strict=True)))
    return figure


def _draw(chart: Chart, figure: SubFigure) -> float:
    """Returns the height that the chart needs."""
    axes = figure.subplots()
    title = wrapped(chart.title, COLUMN_WIDTH - 0.7, TYPE_SIZE + 0.5)
    axes.set(xlabel=localised(chart.x_label), ylabel=localised(chart.y_label))
    axes.spines[["top", "right"]].set_visible(False)
    axes.tick_params(length=2.5, width=0.6, pad=2)
    if chart.rows:
        figure.suptitle(title, size=TYPE_SIZE + 0.5)  # long names leave the axes too narrow for it
        keys, height = _draw_stacks(chart, axes)
    else:
        axes.set_title(title)
        keys, height = _draw_series(chart, axes), _HEIGHT
    height += title.count("\n") * LINE_HEIGHT
    return height + (add_legend(figure, keys, COLUMN_WIDTH, chart.legend_title) if keys else 0)


def _draw_series(chart: Chart, axes: Axes) -> list[tuple[str, Artist]]:
    keys = [
        (label, _plot(series, axes, rank / len(chart.series)))
        for rank, (label, series) in enumerate(chart.legend)
    ]
    for bar in chart.bars:
        width = bar.stop - bar.start
        axes.bar(bar.start, bar.height, width, align="edge", color=bar.colour, edgecolor="white")
    if chart.log_x:
        axes.set_xscale("log")
        axes.minorticks_off()
    if chart.series and not chart.bars and all(x.images is None for x in chart.series):
        _fit_axes(chart, axes)
    else:
        limits = 0 if chart.bars else -0.03 * chart.y_max, 1.03 * chart.y_max
        axes.set_ylim(limits[::-1] if chart.y_down else limits)
        if chart.y_down:
            axes.set_xlim(-0.03 * chart.x_max, 1.03 * chart.x_max)
    for mark in chart.marks:
        axes.axvline(mark, color=BASELINE, linestyle=":", linewidth=1)
    if chart.ticks:
        shown = axes.get_xlim() if chart.log_x else (0, chart.x_max)
        axes.set_xticks(*zip(*chart.ticks, strict=True), rotation=0 if chart.log_x else 25)
        axes.set_xlim(shown)
    axes.grid(axis="y" if chart.bars else "both")
    return keys


def _plot(series: Series, axes: Axes, rank: float) -> Artist:
    """`rank` is from 0 to 1. It puts the best line on top, and staggers the markers."""
    (line,) = axes.plot(series.x, series.y, color=series.colour, zorder=3 - rank, linewidth=1.1)
    if series.images is not None:
        line.set(linestyle="none", marker="o", markersize=3.5, alpha=0.85)
        return line
    hollow, shape = divmod(series.style % (2 * len(_MARKERS)), len(_MARKERS))
    line.set(
        dashes=dashes_of(series.style),
        marker=_MARKERS[shape],
        markersize={"*": 5.5, "D": 3.2, "s": 3.4}.get(_MARKERS[shape], 4),
        markeredgewidth=0.7 if hollow else 0.3,
        markerfacecolor="white" if hollow else series.colour,
    )
    is_sparse = len(set(zip(series.x, series.y, strict=True))) <= 12
    if not is_sparse:
        line.set_markevery(((0.1 + 0.9 * rank) * _MARKER_SPACING, _MARKER_SPACING))
    return line


def _fit_axes(chart: Chart, axes: Axes) -> None:
    """Ends each axis at the round numbers just outside the curves."""
    y = np.concatenate([series.y for series in chart.series])
    axes.set_ylim(_round_range(y.min(), y.max(), chart.y_max))
    x = np.concatenate([series.x for series in chart.series])
    if chart.log_x:
        ticks = np.array([tick for tick, _ in chart.ticks])
        low, high = ticks[ticks < x.min()], ticks[ticks > x.max()]
        axes.set_xlim(low.max(initial=ticks[0]) / 1.03, high.min(initial=ticks[-1]) * 1.03)
    else:
        axes.set_xlim(_round_range(x.min(), x.max(), chart.x_max))


def _round_range(low: float, high: float, most: float) -> tuple[float, float]:
    """A range with a margin for the lines' width. It does not magnify a nearly flat curve."""
    spare = max(0, (high or most) / 10 - (high - low)) / 2
    ticks = MaxNLocator(12, steps=[1, 2, 5, 10]).tick_values(low - spare, high + spare)
    low, high = max(ticks[0], 0), min(ticks[-1], most)
    margin = 0.02 * (high - low)
    return low - margin, high + margin


def _draw_stacks(chart: Chart, axes: Axes) -> tuple[list[tuple[str, Artist]], float]:
    """Returns the legend's keys, and the height that the bars need."""
    names = [wrapped(name, 0.4 * COLUMN_WIDTH) for name in chart.rows]
    heights = np.array([name.count("\n") + 1.7 for name in names])
    middles, starts = heights.cumsum() - heights / 2, np.zeros(len(names))
    keys: list[tuple[str, Artist]] = []
    for part in chart.series:
        hatch = _HATCHES[part.style % len(_HATCHES)]
        bars = axes.barh(middles, part.x, 1.3, starts, color=part.colour, hatch=hatch)
        for bar in bars:
            bar.set(edgecolor="white", linewidth=0.5)
        keys.append((part.name, bars[0]))
        starts = starts + part.x
    axes.set_yticks(middles, names)
    axes.set(xlim=(0, 1.03 * chart.x_max), ylim=(heights.sum(), 0))
    axes.set_xlabel(wrapped(chart.x_label, 0.55 * COLUMN_WIDTH))
    axes.grid(axis="x")
    return keys, 0.75 + heights.sum() * LINE_HEIGHT
