"""Draws, moves and resizes the true box of the frame on screen."""

from PySide6.QtCore import QObject, Signal

from skyloupe.core.drawing import Point
from skyloupe.core.track import Rect
from skyloupe.gui.canvas.canvas import Pointer

_GRIP = 6  # screen pixels round an edge
_LEAST_DRAG = 3


class BoxDrag(QObject):
    """A drag from an edge or corner resizes, from inside moves, and from elsewhere draws anew."""

    changed = Signal()

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.rect: Rect | None = None
        self._start: Point | None = None
        self._edges = [0.0] * 4  # left, top, right, bottom
        self._moving = [False] * 4

    def press(self, pointer: Pointer, existing: Rect | None) -> None:
        x, y = self._start = pointer.point
        self._edges, self._moving = [x, y, x, y], [False, False, True, True]
        if existing:
            left, top, width, height = existing
            edges, reach = [left, top, left + width, top + height], _GRIP / pointer.zoom
            if left - reach <= x <= edges[2] + reach and top - reach <= y <= edges[3] + reach:
                # A small box keeps its middle for moving.
                inset_x, inset_y = min(reach, width / 4), min(reach, height / 4)
                gripped = [
                    x < left + inset_x,
                    y < top + inset_y,
                    x > edges[2] - inset_x,
                    y > edges[3] - inset_y,
                ]
                self._edges, self._moving = edges, gripped if any(gripped) else [True] * 4

    def move(self, pointer: Pointer) -> None:
        if self._start is None:
            return
        shift = [pointer.point[axis] - self._start[axis] for axis in (0, 1)] * 2
        if self.rect or max(map(abs, shift)) * pointer.zoom >= _LEAST_DRAG:
            a, b, c, d = (
                round(edge + step * moving)
                for edge, step, moving in zip(self._edges, shift, self._moving, strict=True)
            )
            self.rect = min(a, c), min(b, d), max(1, abs(c - a)), max(1, abs(d - b))
            self.changed.emit()

    def finish(self) -> Rect | None:
        """None after a mere click."""
        rect, self.rect, self._start = self.rect, None, None
        self.changed.emit()
        return rect
