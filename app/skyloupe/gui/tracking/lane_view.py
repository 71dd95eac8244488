"""Plots over time, under the video. A click seeks, Shift+drag picks a range, the wheel zooms."""

from collections.abc import Sequence
from typing import Any

import pyqtgraph
from PySide6.QtCore import QEvent, QPointF, QRectF, Qt, QTimer
from PySide6.QtGui import (
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QPixmap,
    QSinglePointEvent,
    QWheelEvent,
)
from PySide6.QtWidgets import QFrame

from skyloupe.gui.tracking.player import Player

_AXIS_WIDTH = 24
_ZOOM_STEP = 1.3


class LaneView(pyqtgraph.GraphicsLayoutWidget):  # type: ignore[misc]
    """Empty lanes on one axis of frames, with a cursor that follows the player."""

    def __init__(self, player: Player, titles: Sequence[str], main: int = 0) -> None:
        super().__init__()
        self._player = player
        self._anchor: int | None = None
        self._picture: QPixmap | None = None
        self.scene().changed.connect(self._repaint)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.ci.setContentsMargins(2, 4, 10, 0)
        self.ci.layout.setVerticalSpacing(5)
        self.ci.layout.setHorizontalSpacing(0)
        self.ci.layout.setColumnFixedWidth(1, _AXIS_WIDTH + 1)
        self._titles = [self.addLabel(x, row, 0, size="8pt") for row, x in enumerate(titles)]
        self.plots = [self._add_lane(row) for row in range(len(titles))]
        self._view = self.plots[main].vb  # the one lane that is never hidden
        for plot in (x for x in self.plots if x.vb is not self._view):
            self._view.sigXRangeChanged.connect(
                lambda _, span, x=plot: x.setXRange(*span, padding=0)
            )
        self._frames_axis = pyqtgraph.AxisItem("bottom", linkView=self._view)
        self.addItem(self._frames_axis, len(titles), 2)
        # Widgets, not items: moving an item would redraw every curve on every frame.
        self._span, self.cursor_line = QFrame(self), QFrame(self)
        for marker, colour in (
            (self._span, "rgba(128, 160, 220, 50)"),
            (self.cursor_line, "#e69f00"),
        ):
            marker.setStyleSheet(f"background: {colour}")
            marker.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        self._view.sigTransformChanged.connect(self._place_markers)
        player.opened.connect(self._show_all)
        player.shown.connect(self._follow_frame)
        player.state_changed.connect(self._place_markers)
        self._recolour()

    def x_of(self, frame: float) -> int:
        """Where a frame lies on the widget."""
        scene = self._view.mapViewToScene(QPointF(frame + 1, 0))
        return int(self.mapFromScene(scene).x())

    def mousePressEvent(self, event: QMouseEvent) -> None:
        shift = event.modifiers() & Qt.KeyboardModifier.ShiftModifier
        self._anchor = self._frame_at(event) if shift else None
        self.mouseMoveEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if not event.buttons() & Qt.MouseButton.LeftButton:
            return
        self._player.seek(frame := self._frame_at(event))
        if self._anchor is not None:
            self._player.set_span(range(min(frame, self._anchor), max(frame, self._anchor) + 1))

    def wheelEvent(self, event: QWheelEvent) -> None:
        """Anywhere on the widget, and not just on one of its thin lanes."""
        factor = _ZOOM_STEP ** (-event.angleDelta().y() / 120)
        self._view.scaleBy(x=factor, center=QPointF(self._frame_at(event) + 1, 0))

    def paintEvent(self, event: QPaintEvent) -> None:
        """From a picture of the plots, since the cursor uncovers a strip of them on every frame."""
        ratio = self.devicePixelRatioF()
        if self._picture is None or self._picture.size() != self.viewport().size() * ratio:
            self.scene().prepareForPaint()
            self._picture = QPixmap(self.viewport().size() * ratio)
            self._picture.setDevicePixelRatio(ratio)
            with QPainter(self._picture) as painter:
                self.render(painter, QRectF(self.viewport().rect()))
        with QPainter(self.viewport()) as painter:
            painter.drawPixmap(0, 0, self._picture)

    def _repaint(self) -> None:
        self._picture = None
        self.viewport().update()

    def changeEvent(self, event: QEvent) -> None:
        if event.type() == QEvent.Type.PaletteChange:
            QTimer.singleShot(0, self, self._recolour)

    def _frame_at(self, event: QSinglePointEvent) -> int:
        point = self._view.mapSceneToView(self.mapToScene(event.position().toPoint()))
        return min(max(0, round(float(point.x())) - 1), max(0, self._player.length - 1))

    def _add_lane(self, row: int) -> Any:
        plot = self.addPlot(row, 1, colspan=2, enableMenu=False)
        plot.hideButtons()
        plot.setMouseEnabled(x=False, y=False)
        plot.getAxis("left").setWidth(_AXIS_WIDTH)
        plot.hideAxis("bottom")
        return plot

    def _recolour(self) -> None:
        text = self.palette().placeholderText().color()
        self.setBackground(self.palette().base().color())
        for title in self._titles:
            title.setText(title.text, color=text)
        for axis in (self._frames_axis, *(plot.getAxis("left") for plot in self.plots)):
            axis.setPen(text)
            axis.setTextPen(text)

    def _show_all(self) -> None:
        end = self._player.length + 0.5
        for plot in self.plots:
            plot.setLimits(xMin=0.5, xMax=max(end, 1.5), minXRange=min(10, end - 0.5))
        self._view.setXRange(0.5, end, padding=0)

    def _follow_frame(self) -> None:
        """Zoomed in, the lanes turn the page when the cursor leaves them."""
        (first, last), frame = self._view.viewRange()[0], self._player.frame + 1
        if self._player.length and not first <= frame <= last:
            self._view.translateBy(x=frame - first - 0.1 * (last - first))
        self._place_markers()

    def _place_markers(self) -> None:
        player, area = self._player, self._view.sceneBoundingRect()
        x = self.x_of(player.frame)
        self.cursor_line.setVisible(
            bool(player.length) and area.left() - 1 <= x <= area.right() + 1
        )
        self.cursor_line.setGeometry(x, 0, 1, self.height())
        self._span.setVisible(player.span is not None)
        if span := player.span:
            left, right = (
                max(int(area.left()), self.x_of(span.start - 0.5)),
                self.x_of(span.stop - 0.5),
            )
            self._span.setGeometry(left, 0, max(0, right - left), self.height())
