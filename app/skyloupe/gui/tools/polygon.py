import math

from PySide6.QtCore import QPointF
from PySide6.QtGui import QPainter, QPainterPath

from skyloupe.core.annotation import Source
from skyloupe.core.drawing import Point, fill_polygon
from skyloupe.core.translation import tr
from skyloupe.core.view import View
from skyloupe.gui.canvas.canvas import Pointer
from skyloupe.gui.canvas.painting import draw_line
from skyloupe.gui.common import theme
from skyloupe.gui.editor.picture_editor import PictureEditor
from skyloupe.gui.tools.tool import Tool

_CLOSING_DISTANCE = 6  # screen pixels from the first corner


class PolygonTool(Tool):
    def __init__(self, editor: PictureEditor, *, subtracts: bool) -> None:
        super().__init__(editor)
        self._subtracts = subtracts
        self._corners: list[Point] = []
        self._at: Point | None = None

    @property
    def busy(self) -> bool:
        return bool(self._corners)

    @property
    def hint(self) -> str:
        if self._corners:
            return tr(
                "Click more corners; right-click takes one back; {accept} closes; {cancel} cancels"
            )
        if self._subtracts and self.editor.selected:
            return tr("Click the corners of an area to cut from the selection")
        if self._subtracts:
            return tr("Click the corners of an area to cut from any instance")
        if self.editor.selected:
            return tr(
                "Click the corners of an area to add to the selected instance; {cancel} deselects"
            )
        return tr("Click the corners of a new instance")

    def press(self, pointer: Pointer) -> None:
        def near(corner: Point) -> bool:
            return math.dist(corner, pointer.point) * pointer.zoom < _CLOSING_DISTANCE

        corners = self._corners
        if pointer.right:
            self.take_back()
        elif len(corners) >= 3 and (near(corners[0]) or (pointer.double and near(corners[-1]))):
            self.keep()
        else:
            corners.append(pointer.point)
            self.changed.emit()

    def move(self, pointer: Pointer) -> None:
        self._at = pointer.point

    def leave(self) -> None:
        self._at = None

    def keep(self, *, accept: bool = True) -> None:
        if self._corners:
            shape = fill_polygon(self._corners, self.frame)
            self.cancel()
            label = tr("cut") if self._subtracts else tr("polygon")
            self.editor.draw(label, shape, Source.POLYGON, subtract=self._subtracts, accept=accept)

    def set_aside(self) -> None:
        self.keep(accept=False)

    def cancel(self) -> None:
        self._corners = []
        self.changed.emit()

    def take_back(self) -> None:
        del self._corners[-1:]
        self.changed.emit()

    def paint(self, painter: QPainter, view: View) -> None:
        if not self._corners:
            return
        corners = [QPointF(*view.to_screen(*corner)) for corner in self._corners]
        path = QPainterPath(corners[0])
        for corner in corners[1:] + ([QPointF(*view.to_screen(*self._at))] if self._at else []):
            path.lineTo(corner)
        path.closeSubpath()
        for index, corner in enumerate(corners):
            radius = 2 if index else _CLOSING_DISTANCE - 1
            path.addEllipse(corner, radius, radius)
        draw_line(painter, path, theme.PROPOSAL, dashed=self._subtracts)
