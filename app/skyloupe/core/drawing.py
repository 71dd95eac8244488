"""Brush strokes and polygons, turned into pixels. A pixel counts if its centre is covered."""

import math
from collections.abc import Sequence

import numpy as np

from skyloupe.core.box import Box
from skyloupe.core.mask import Bitmap, Mask

Point = tuple[float, float]

_LONGEST_STEP = 64  # keeps the arrays small when the cursor jumps across a large image


def brush_centre(point: Point, diameter: int) -> Point:
    """The nearest pixel centre (odd sizes) or corner (even), so the brush keeps one shape."""
    if diameter % 2:
        return math.floor(point[0]) + 0.5, math.floor(point[1]) + 0.5
    return round(point[0]), round(point[1])


class Stroke:
    """A drag of a round brush, growing as the cursor moves."""

    def __init__(self, frame: Box, diameter: int, start: Point) -> None:
        self._frame, self._diameter = frame, diameter
        # Zeroed memory costs nothing until it is touched, even at 48 MP.
        self._canvas = np.zeros((frame.height, frame.width), bool)
        self._touched: Box | None = None
        self._last = brush_centre(start, diameter)
        self._paint_segment(self._last, self._last)

    def extend_to(self, point: Point) -> None:
        (x, y), (end_x, end_y) = self._last, point
        steps = math.ceil(math.dist(self._last, point) / _LONGEST_STEP)
        for step in range(1, steps + 1):
            share = step / steps
            end = brush_centre((x + (end_x - x) * share, y + (end_y - y) * share), self._diameter)
            self._paint_segment(self._last, end)
            self._last = end

    def __bool__(self) -> bool:
        return self._touched is not None

    @property
    def box(self) -> Box:
        if self._touched is None:
            raise ValueError("the stroke has not touched the image")
        return self._touched

    @property
    def pixels(self) -> Bitmap:
        return self._canvas[self.box.slices]

    def to_mask(self) -> Mask:
        return Mask(self.pixels, self.box.left, self.box.top) if self else Mask()

    def _paint_segment(self, start: Point, end: Point) -> None:
        radius = self._diameter / 2
        box = self._frame.around([start, end], radius)
        if box is None:
            return
        xs = np.arange(box.left, box.right)[None, :] + (0.5 - start[0])
        ys = np.arange(box.top, box.bottom)[:, None] + (0.5 - start[1])
        dx, dy = end[0] - start[0], end[1] - start[1]
        along = np.clip((xs * dx + ys * dy) / (dx * dx + dy * dy or 1), 0, 1)
        self._canvas[box.slices] |= (xs - along * dx) ** 2 + (ys - along * dy) ** 2 <= radius**2
        self._touched = self._touched.hull(box) if self._touched else box


def fill_polygon(corners: Sequence[Point], frame: Box) -> Mask:
    """Fills by the even-odd rule. OpenCV adds a border, which is much of a 20 px person."""
    box = frame.around(corners) if len(corners) >= 3 else None
    if box is None:
        return Mask()
    crossings = np.zeros((box.height, box.width + 1), bool)
    ys = np.arange(box.top, box.bottom) + 0.5
    for (x0, y0), (x1, y1) in zip(corners, [*corners[1:], corners[0]], strict=True):
        if y0 == y1:
            continue
        rows = np.flatnonzero((y0 <= ys) != (y1 <= ys))
        xs = x0 + (ys[rows] - y0) * (x1 - x0) / (y1 - y0)
        crossings[rows, np.clip(np.ceil(xs - 0.5) - box.left, 0, box.width).astype(int)] ^= True
    return Mask(np.logical_xor.accumulate(crossings, axis=1)[:, :-1], box.left, box.top)
