from dataclasses import replace

from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QPainter, QPainterPath

from skyloupe.core.annotation import Source
from skyloupe.core.drawing import Point, Stroke, brush_centre
from skyloupe.core.mask import Mask
from skyloupe.core.translation import tr
from skyloupe.core.view import View
from skyloupe.gui.canvas.canvas import Pointer
from skyloupe.gui.canvas.painting import Overlay, draw_line
from skyloupe.gui.editor.picture_editor import PictureEditor
from skyloupe.gui.tools.tool import Tool

BRUSH_SIZES = (1, 2, 3, 4, 5, 7, 9, 13, 19, 27, 41, 61, 91, 141, 201)


class BrushTool(Tool):
    """The brush, or the eraser. The right button does the other's job."""

    def __init__(self, editor: PictureEditor, *, erases: bool) -> None:
        super().__init__(editor)
        self.size = BRUSH_SIZES[0]
        self._erases = self._erasing = erases
        self._stroke: Stroke | None = None
        self._at: Point | None = None

    @property
    def busy(self) -> bool:
        return self._stroke is not None

    @property
    def hint(self) -> str:
        if self._erases and self.editor.selected:
            return tr("Drag to erase from the selection; [ and ] change the size")
        if self._erases:
            return tr("Drag to erase from any instance; [ and ] change the size")
        if self.editor.selected:
            return tr("Drag to add to the selected instance; right-drag erases; {cancel} deselects")
        return tr("Drag to paint a new instance; [ and ] change the size")

    def press(self, pointer: Pointer) -> None:
        self._erasing = self._erases != pointer.right
        self._stroke = Stroke(self.frame, self.size, pointer.point)
        self.move(pointer)

    def move(self, pointer: Pointer) -> None:
        self._at = pointer.point
        if self._stroke is not None:
            self._stroke.extend_to(pointer.point)
            self.changed.emit()

    def release(self, pointer: Pointer) -> None:
        self.move(pointer)
        self.keep()

    def leave(self) -> None:
        self._at = None

    def keep(self) -> None:
        if self._stroke is not None:
            shape, self._stroke = self._stroke.to_mask(), None
            label = tr("erase") if self._erasing else tr("brush")
            self.editor.draw(label, shape, Source.BRUSH, subtract=self._erasing)
            self.changed.emit()

    def cancel(self) -> None:
        self._stroke = None
        self.changed.emit()

    def overlays(self, instances: dict[str, Overlay]) -> list[Overlay]:
        if self._stroke is None:
            return list(instances.values())
        stroke, erasing = self._stroke, self._erasing
        targets = {instance.id for instance in self.editor.targets(subtract=erasing)}
        drawn = [
            replace(overlay, stroke=stroke, erasing=erasing) if key in targets else overlay
            for key, overlay in instances.items()
        ]
        if not (targets or erasing):
            colour = self.editor.colour_of(None)
            drawn.append(Overlay(Mask(), colour, fill=0.3, stroke=stroke))
        return drawn

    def paint(self, painter: QPainter, view: View) -> None:
        if self._at:
            tip, side = QPainterPath(), self.size * view.zoom
            bounds = QRectF(0, 0, side, side)
            bounds.moveCenter(QPointF(*view.to_screen(*brush_centre(self._at, self.size))))
            # Up to three pixels across, a round brush covers a full square.
            (tip.addRect if self.size <= 3 else tip.addEllipse)(bounds)
            draw_line(painter, tip, "#ffffff", dashed=self._erases)
