"""Draws, moves and resizes instances that are only a box."""

from collections.abc import Callable
from dataclasses import replace

from PySide6.QtCore import QRectF
from PySide6.QtGui import QPainter

from skyloupe.core.annotation import Instance, Origin, Source, now
from skyloupe.core.drawing import Point
from skyloupe.core.mask import Mask
from skyloupe.core.track import Rect
from skyloupe.core.translation import tr
from skyloupe.core.view import View
from skyloupe.gui.canvas.canvas import Pointer
from skyloupe.gui.canvas.painting import draw_line, rect_path
from skyloupe.gui.common import theme
from skyloupe.gui.editor.picture_editor import PictureEditor
from skyloupe.gui.tools.tool import Tool

_GRIP = 6  # screen pixels round an edge
_LEAST_DRAG = 3


class BoxTool(Tool):
    """A drag from an edge or corner resizes, from inside moves, and from elsewhere draws anew."""

    def __init__(self, editor: PictureEditor, on_box: Callable[[Rect], None] | None = None) -> None:
        """With `on_box`, the box goes there and changes no annotation."""
        super().__init__(editor)
        self._on_box = on_box
        self._rect: Rect | None = None
        self._start: Point | None = None
        self._gripped: Instance | None = None
        self._edges = [0.0] * 4  # left, top, right, bottom
        self._moving = [False] * 4

    @property
    def busy(self) -> bool:
        return self._start is not None

    @property
    def hint(self) -> str:
        return tr("Drag to draw a box; drag a box or its edge to fix it; {refine} makes it a mask")

    def press(self, pointer: Pointer) -> None:
        if pointer.right:
            return
        x, y = self._start = pointer.point
        self._edges, self._moving = [x, y, x, y], [False, False, True, True]
        reach = _GRIP / pointer.zoom
        self._gripped = next(
            (each for each in self._movable() if _is_near(each, x, y, reach)), None
        )
        if self._gripped:
            left, top, width, height = self._gripped.bounds
            self._edges = [left, top, left + width, top + height]
            # A small box keeps its middle for moving.
            inset_x, inset_y = min(reach, width / 4), min(reach, height / 4)
            right, bottom = left + width - inset_x, top + height - inset_y
            edges = [x < left + inset_x, y < top + inset_y, x > right, y > bottom]
            self._moving = edges if any(edges) else [True] * 4

    def move(self, pointer: Pointer) -> None:
        if self._start is None:
            return
        shift = [pointer.point[axis] - self._start[axis] for axis in (0, 1)] * 2
        if self._rect or max(map(abs, shift)) * pointer.zoom >= _LEAST_DRAG:
            a, b, c, d = (
                round(edge + step * moving)
                for edge, step, moving in zip(self._edges, shift, self._moving, strict=True)
            )
            self._rect = min(a, c), min(b, d), max(1, abs(c - a)), max(1, abs(d - b))

    def release(self, pointer: Pointer) -> None:
        self.keep()

    def keep(self) -> None:
        editor, rect = self.editor, self._rect
        self.cancel()
        if rect and editor.display:  # with no frame, its size is not known
            x, y, width, height = map(round, rect)
            box = self.frame.clip(x, y, x + width, y + height)
            rect = box.rect if box else None
        if rect and self._on_box:
            self._on_box(rect)
        elif rect and editor.document:
            origin = Origin(Source.POLYGON)
            old = self._gripped or Instance(class_name=editor.class_name, origin=origin)
            new = replace(old, rect=rect, mask=Mask(), origin=origin, modified=now())
            editor.put(tr("box"), new, editor.document)

    def cancel(self) -> None:
        self._rect = self._start = None
        self.changed.emit()

    def paint(self, painter: QPainter, view: View) -> None:
        if self._rect:
            x, y, width, height = self._rect
            place = QRectF(*view.to_screen(x, y), width * view.zoom, height * view.zoom)
            draw_line(painter, rect_path(place), theme.PROPOSAL)

    def _movable(self) -> list[Instance]:
        """A mask gives way to a box only if it is the selected keyframe of a video's track."""
        annotation, selected = self.editor.annotation, self.editor.selected
        boxes = sorted(annotation.boxes, key=lambda each: each.box.area)
        in_hand = *annotation.proposals, *selected
        first = (x for x in in_hand if not x.mask or (x.track and self.editor.keeps_boxes))
        return [] if self._on_box else [*first, *boxes]


def _is_near(instance: Instance, x: float, y: float, reach: float) -> bool:
    left, top, width, height = instance.bounds
    return left - reach <= x <= left + width + reach and top - reach <= y <= top + height + reach
