"""A close look at the place under the cursor, or else at the target."""

from dataclasses import replace

from PySide6.QtCore import QLineF, Qt
from PySide6.QtGui import QColor, QPainter, QPainterPath, QPaintEvent
from PySide6.QtWidgets import QWidget

from skyloupe.core.box import Box
from skyloupe.core.drawing import Point
from skyloupe.core.translation import tr
from skyloupe.core.view import View
from skyloupe.gui.canvas.canvas import MAX_ZOOM, Canvas
from skyloupe.gui.canvas.painting import Overlay, ScoreMap, draw_line, render_picture, with_overlays
from skyloupe.gui.common import theme


class Magnifier(QWidget):
    def __init__(self, canvas: Canvas) -> None:
        super().__init__()
        self._canvas = canvas
        self._on_screen: Point | None = None  # since the view may move under a resting cursor
        self._target: Box | None = None
        self.setFixedHeight(168)
        canvas.moved.connect(lambda pointer: self._follow(pointer.point))
        canvas.left.connect(lambda: self._follow(None))
        canvas.scene_changed.connect(self.update)

    def set_target(self, target: Box | None) -> None:
        self._target = target
        self.update()

    @property
    def _cursor(self) -> Point | None:
        return self._on_screen and self._canvas.view.to_image(*self._on_screen)

    @property
    def view(self) -> View | None:
        view = View((0, 0), 1, self.width(), self.height())
        if self._cursor:
            zoom: float = min(max(3, round(2.5 * self._canvas.view.zoom)), MAX_ZOOM)
            return replace(view, centre=self._cursor, zoom=zoom)
        if self._target:
            zoom = min(view.zoom_to_fit(self._target) / 1.4, 12)
            return replace(view, centre=self._target.centre, zoom=zoom)
        return None

    def paintEvent(self, event: QPaintEvent) -> None:
        canvas, view, ratio = self._canvas, self.view, self.devicePixelRatioF()
        with QPainter(self) as painter:
            if canvas.display is None or view is None:
                painter.fillRect(self.rect(), QColor(theme.CANVAS))
                painter.setPen(QColor("#9aa1ab"))
                hint = tr("Magnifier\nMove the cursor over the image")
                painter.drawText(self.rect(), Qt.AlignmentFlag.AlignCenter, hint)
                return
            sharp = view.at_pixel_ratio(ratio)
            picture = render_picture(canvas.display, sharp, canvas.enhancement)
            outlines = [
                replace(x, fill=0) if isinstance(x, Overlay) else x
                for x in canvas.overlays
                if not isinstance(x, ScoreMap)
            ]
            painter.drawImage(0, 0, with_overlays(picture, sharp, outlines, ratio))
            if self._cursor:
                draw_line(painter, self._crosshair(), "#ffffff")

    def _crosshair(self) -> QPainterPath:
        """Open in the middle, where the thing of interest is."""
        path, centre = QPainterPath(), self.rect().toRectF().center()
        for angle in range(0, 360, 90):
            path.moveTo(centre + QLineF.fromPolar(7, angle).p2())
            path.lineTo(centre + QLineF.fromPolar(14, angle).p2())
        return path

    def _follow(self, cursor: Point | None) -> None:
        self._on_screen = cursor and self._canvas.view.to_screen(*cursor)
        self.update()
