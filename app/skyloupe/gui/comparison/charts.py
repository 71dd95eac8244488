"""Draws `Chart`s side by side. A click on a point or a bar opens an image."""

import html
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyqtgraph
from PySide6.QtCore import QEvent, Qt, QTimer, Signal
from PySide6.QtWidgets import QWidget

from skyloupe.core.colours import BASELINE
from skyloupe.core.grouping import grouped
from skyloupe.core.translation import localised, tr
from skyloupe.core.wording import shortened
from skyloupe.gui.common.widgets import choice_box, column, row
from skyloupe.gui.comparison.legend import Legend
from skyloupe.reports.chart import Chart, Series, dashes_of


class Charts(QWidget):
    picked = Signal(str, str)  # an image, and the name of its series

    def __init__(self, *options: QWidget) -> None:
        super().__init__()
        self.view = pyqtgraph.GraphicsLayoutWidget()
        self.view.setAntialiasing(True)
        self.view.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.view.ci.setContentsMargins(2, 4, 8, 0)
        self.plots: list[Any] = []
        self.cursors: list[Any] = []
        self._groups: dict[str, list[Chart]] = {}
        self._charts: Sequence[Chart] = ()  # those in view
        self._image: str | None = None
        self._level: int | None = None
        self._legend = Legend()
        self._legend.setWordWrap(True)
        self.view.scene().sigMouseClicked.connect(self._pick_bar)
        self.groups = choice_box()
        self.groups.setMinimumContentsLength(14)
        self.groups.setToolTip(tr("What to plot"))
        self.groups.activated.connect(self._draw)
        under = row(self._legend, self.groups, *options, grow=self._legend)
        self.setLayout(column(self.view, under, spacing=0, grow=self.view))

    def set_charts(self, charts: Sequence[Chart]) -> None:
        self._groups, shown = grouped((x.group, x) for x in charts), self.groups.currentText()
        self.groups.clear()
        for name in self._groups:
            self.groups.addItem(localised(name) or tr("All"), name)
        self.groups.setCurrentText(shown)
        self.groups.setVisible(any(self._groups))
        self._draw()

    def mark_image(self, image: str | None) -> None:
        self._image = image
        self._move_cursors()

    def mark_level(self, level: int) -> None:
        """Rings the point for one threshold on every curve."""
        self._level = level
        self._move_cursors()

    def changeEvent(self, event: QEvent) -> None:
        if event.type() == QEvent.Type.PaletteChange and self._charts:
            # Deferred: Qt is iterating over the widgets, and crashes if one is deleted now.
            QTimer.singleShot(0, self, self._draw)

    def _draw(self) -> None:
        self._charts = charts = self._groups.get(self.groups.currentData(), [])
        self.view.clear()
        self.view.setBackground(self.palette().base().color())
        self.plots = [self._add_plot(chart) for chart in charts]
        self.cursors = [pyqtgraph.ScatterPlotItem(size=14, brush=None) for _ in charts]
        for plot, cursor in zip(self.plots, self.cursors, strict=True):
            cursor.setZValue(-1)  # behind the points, so that they get the clicks
            plot.addItem(cursor, ignoreBounds=True)
        self._legend.set_keys({x.name: x.colour for chart in charts for _, x in chart.legend})
        self._move_cursors()

    def _add_plot(self, chart: Chart) -> Any:
        plot, text = self.view.addPlot(enableMenu=False), self.palette().placeholderText().color()
        for side, title, span in (
            ("bottom", chart.x_label, chart.x_max),
            ("left", chart.y_label, chart.y_max),
        ):
            axis = plot.getAxis(side)
            axis.setPen(text)
            axis.setTextPen(text)
            axis.setTickSpacing(levels=[(span / 5, 0)])
            axis.enableAutoSIPrefix(False)
            axis.setLabel(html.escape(localised(title)))
        plot.setMouseEnabled(x=False, y=False)
        plot.hideButtons()
        if chart.rows:
            self._add_stacks(plot, chart)
            return plot
        plot.setYRange(0, chart.y_max, padding=0.06)
        plot.invertY(chart.y_down)
        if chart.ticks:
            ticks = [(_plot_x(chart, x), name) for x, name in chart.ticks]
            plot.getAxis("bottom").setTicks([ticks])
        for bar in chart.bars:
            ends = {"x0": [_plot_x(chart, bar.start)], "x1": [_plot_x(chart, bar.stop)]}
            gap = pyqtgraph.mkPen(self.palette().base().color())
            item = pyqtgraph.BarGraphItem(**ends, height=[bar.height], brush=bar.colour, pen=gap)
            plot.addItem(item)
        if not chart.log_x:
            plot.setXRange(0, chart.x_max, padding=0.03)
        for mark in chart.marks:
            pen = pyqtgraph.mkPen(BASELINE, style=Qt.PenStyle.DotLine)
            line = pyqtgraph.InfiniteLine(_plot_x(chart, mark), pen=pen)
            plot.addItem(line, ignoreBounds=not chart.bars)
        for series in chart.series:
            plot.addItem(self._item(chart, series))
        return plot

    def _add_stacks(self, plot: Any, chart: Chart) -> None:
        names = [(y, shortened(localised(name), 24)) for y, name in enumerate(chart.rows)]
        plot.getAxis("left").setTicks([names])
        plot.getAxis("bottom").setTickSpacing()
        plot.invertY(True)
        gap, starts = pyqtgraph.mkPen(self.palette().base().color()), np.zeros(len(chart.rows))
        for part in chart.series:
            bars = pyqtgraph.BarGraphItem(
                x0=starts, width=part.x, y=list(part.y), height=0.7, brush=part.colour, pen=gap
            )
            plot.addItem(bars)
            starts = starts + part.x

    def _item(self, chart: Chart, series: Series) -> Any:
        x, y = [_plot_x(chart, value) for value in series.x], list(series.y)
        if series.images is None:
            pen = pyqtgraph.mkPen(series.colour, width=1.5, dash=dashes_of(series.style) or None)
            return pyqtgraph.PlotCurveItem(x, y, pen=pen, antialias=True)
        points = pyqtgraph.ScatterPlotItem(
            x=x,
            y=y,
            data=list(series.images),
            size=7,
            pen=None,
            brush=series.colour,
            hoverable=True,
            hoverSize=11,
            tip=lambda x, y, data: f"<p>{html.escape(data)}: {y:.3f}</p>",
        )
        points.sigClicked.connect(lambda _, hit, __: self.picked.emit(hit[0].data(), series.name))
        return points

    def _pick_bar(self, click: Any) -> None:
        """Opens the bar's next image. A click anywhere above the bar counts, as it may be low."""
        for chart, plot in zip(self._charts, self.plots, strict=True):
            if plot.vb.sceneBoundingRect().contains(click.scenePos()):
                x = plot.vb.mapSceneToView(click.scenePos()).x()
                for bar in chart.bars:
                    if _plot_x(chart, bar.start) <= x < _plot_x(chart, bar.stop):
                        images = list(dict.fromkeys(bar.images))
                        after = images.index(self._image) + 1 if self._image in images else 0
                        self.picked.emit(images[after % len(images)], bar.name)

    def _move_cursors(self) -> None:
        for chart, cursor in zip(self._charts, self.cursors, strict=True):
            marked = [(series, index) for series in chart.series for index in self._marked(series)]
            cursor.setData(
                [_plot_x(chart, series.x[index]) for series, index in marked],
                [series.y[index] for series, index in marked],
                pen=[pyqtgraph.mkPen(series.colour, width=1.5) for series, _ in marked],
            )

    def _marked(self, series: Series) -> list[int]:
        if series.images is None:
            return [] if self._level is None else [self._level]
        return [index for index, image in enumerate(series.images) if image == self._image]


def _plot_x(chart: Chart, x: float) -> float:
    return math.log10(x) if chart.log_x else x
