"""Drawing a picture and its masks for one view. Shared by the canvas and the magnifier."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QImage, QPainter, QPainterPath, QPen

from skyloupe.core.box import Box
from skyloupe.core.drawing import Stroke
from skyloupe.core.mask import Bitmap, Mask
from skyloupe.core.view import View
from skyloupe.gui import theme
from skyloupe.media.display import Display, Enhancement
from skyloupe.media.picture import Rgb

_RING_BELOW = 20  # a mask smaller than this on screen gets a ring
_RING_RADIUS = 19
_SHADE = QColor(0, 0, 0, 130)


@dataclass(frozen=True, slots=True)
class Overlay:
    """A mask as drawn, with a `stroke` still in progress added to it or erased from it."""

    mask: Mask
    colour: str
    fill: float = 0.15
    dashed: bool = False
    stroke: Stroke | None = None
    erasing: bool = False


def to_qimage(rgb: Rgb) -> QImage:
    height, width = rgb.shape[:2]
    borrowed = QImage(rgb.data, width, height, 3 * width, QImage.Format.Format_RGB888)
    return borrowed.convertToFormat(QImage.Format.Format_RGB32)


def render_picture(display: Display, view: View, enhancement: Enhancement) -> QImage:
    image = QImage(view.width, view.height, QImage.Format.Format_RGB32)
    image.fill(QColor(theme.CANVAS))
    if rendered := display.render(view, enhancement):
        screen, rgb = rendered
        with QPainter(image) as painter:
            painter.drawImage(screen.left, screen.top, to_qimage(rgb))
    return image


def with_overlays(picture: QImage, view: View, overlays: Sequence[Overlay], ratio: float) -> QImage:
    """`view` is in device pixels, of which `ratio` make one of Qt's."""
    image = picture.copy()
    with QPainter(image) as painter:
        for overlay in overlays:
            _paint_mask(painter, view, overlay, max(1, int(ratio)))
            if overlay.mask and overlay.mask.box.longer_side * view.zoom < _RING_BELOW * ratio:
                ring, radius = QPainterPath(), _RING_RADIUS * ratio
                ring.addEllipse(QPointF(*view.to_screen(*overlay.mask.box.centre)), radius, radius)
                draw_line(painter, ring, overlay.colour, width=1.5 * ratio, dashed=overlay.dashed)
    image.setDevicePixelRatio(ratio)
    return image


def draw_line(
    painter: QPainter, path: QPainterPath, colour: str, *, width: float = 1, dashed: bool = False
) -> None:
    """With a dark edge, to show on snow as well as in forest."""
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    painter.strokePath(path, QPen(_SHADE, width + 2))
    style = Qt.PenStyle.DashLine if dashed else Qt.PenStyle.SolidLine
    painter.strokePath(path, QPen(QColor(colour), width, style))


def screen_rect(view: View, box: Box) -> QRectF:
    corners = view.to_screen(box.left, box.top), view.to_screen(box.right, box.bottom)
    return QRectF(*(QPointF(*corner) for corner in corners))


def rect_path(rect: QRectF) -> QPainterPath:
    path = QPainterPath()
    path.addRect(rect)
    return path


def _paint_mask(painter: QPainter, view: View, overlay: Overlay, line: int) -> None:
    """Works on screen pixels, so the outline is one of them wide and covers none of the mask."""
    stroke = overlay.stroke
    boxes = [part.box for part in (overlay.mask, None if overlay.erasing else stroke) if part]
    shown = view.screen_box(boxes[0].hull(boxes[-1])) if boxes else None
    if shown is None:
        return
    margin = 2 * line  # the outline, and a shade round it for bright ground
    rows, columns = view.pixel_indices(margin)
    rows = rows[shown.top : shown.bottom + 2 * margin]
    columns = columns[shown.left : shown.right + 2 * margin]
    inside = _sample(overlay.mask, rows, columns)
    if stroke:
        touched = _sample(stroke, rows, columns)
        inside = inside & ~touched if overlay.erasing else inside | touched
    kernel = np.ones((2 * line + 1,) * 2, np.uint8)
    outlined = cv2.dilate(inside.view(np.uint8), kernel)
    indices = inside + outlined + cv2.dilate(outlined, kernel)  # 3 inside, 2 outline, 1 shade
    if overlay.dashed:
        ys, xs = np.nonzero(indices == 2)
        indices[ys, xs] -= ((xs + ys) // (4 * line) % 2).astype(np.uint8)
    height, width = indices.shape
    image = QImage(indices.data, width, height, width, QImage.Format.Format_Indexed8)
    fill = QColor(overlay.colour)
    fill.setAlpha(math.ceil(255 * overlay.fill))
    image.setColorTable([0, _SHADE.rgba(), QColor(overlay.colour).rgba(), fill.rgba()])
    painter.drawImage(shown.left - margin, shown.top - margin, image)


def _sample(shape: Mask | Stroke, rows: NDArray[np.intp], columns: NDArray[np.intp]) -> Bitmap:
    sampled = np.zeros((len(rows), len(columns)), bool)
    if shape:
        box = shape.box
        down = slice(*np.searchsorted(rows, (box.top, box.bottom)))
        across = slice(*np.searchsorted(columns, (box.left, box.right)))
        if (wanted := columns[across] - box.left).size:
            strip = shape.pixels[rows[down] - box.top, wanted[0] : wanted[-1] + 1]
            sampled[down, across] = strip.take(wanted - wanted[0], axis=1)
    return sampled
