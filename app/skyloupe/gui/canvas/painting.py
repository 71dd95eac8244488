"""Drawing a picture and its masks for one view. Shared by the canvas and the magnifier."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np
from PySide6.QtCore import QPointF, QRect, QRectF, Qt
from PySide6.QtGui import QColor, QImage, QPainter, QPainterPath, QPen, qRgba

from skyloupe.core.box import Box
from skyloupe.core.drawing import Point, Stroke
from skyloupe.core.mask import Map, Mask
from skyloupe.core.places import split_place
from skyloupe.core.view import View, sample
from skyloupe.gui.common import theme
from skyloupe.media.display import Display, Enhancement
from skyloupe.media.picture import Rgb

_RING_BELOW = 20  # a mask smaller than this on screen gets a ring
_RING_RADIUS = 19
_INDEXED = QImage.Format.Format_Indexed8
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
    outlined: bool = True  # without it, masks that touch do not paint over each other


@dataclass(frozen=True, slots=True, eq=False)
class HeatMap:
    """A probability map, solid above the `threshold` and faint below it."""

    values: Map
    threshold: int
    tint: str | None = None  # one colour, thin enough to judge a person through, in place of heat


@dataclass(frozen=True, slots=True)
class Ring:
    """Marks a place while that is too small on screen to be seen."""

    box: Box
    colour: str
    dashed: bool = False


@dataclass(frozen=True, slots=True)
class Outline:
    """A rectangle of x, y, width and height, with the path by which it came there."""

    rect: tuple[float, float, float, float]
    colour: str
    dashed: bool = False
    trail: Sequence[Point] = ()
    bold: bool = False


@dataclass(frozen=True, slots=True, eq=False)
class ScoreMap:
    """A coarse map stretched over a rectangle, in one `colour` or else in those of heat."""

    rect: tuple[float, float, float, float]
    values: Map
    colour: str | None = None

    def image(self, *, solid: bool = False) -> QImage:
        """Clear at the map's usual level, which for the published score map is a half."""
        height, width = self.values.shape
        image = QImage(self.values.data, width, height, width, _INDEXED)
        colours = [QColor(self.colour)] * 256 if self.colour else heat_colours()
        floor = 0 if solid else min(float(np.median(self.values)), 128)
        opacities = np.interp(range(256), (floor, 255), (0, 255 if solid else 170)).astype(int)
        pairs = zip(colours, opacities.tolist(), strict=True)
        image.setColorTable([x.rgb() & 0xFFFFFF | alpha << 24 for x, alpha in pairs])
        return image.convertToFormat(QImage.Format.Format_ARGB32_Premultiplied)


Drawable = Overlay | HeatMap | ScoreMap | Ring | Outline


def proposal_overlay(mask: Mask, *, in_hand: bool) -> Overlay:
    """How every mask looks until it is accepted. The keys act on the one that is `in_hand`."""
    return Overlay(mask, theme.PROPOSAL, fill=0.2 if in_hand else 0, dashed=True)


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


def with_overlays(
    picture: QImage, view: View, overlays: Sequence[Drawable], ratio: float
) -> QImage:
    """`view` is in device pixels, of which `ratio` make one of Qt's."""
    image = picture.copy()
    with QPainter(image) as painter:
        for overlay in overlays:
            if isinstance(overlay, HeatMap):
                _paint_heat(painter, view, overlay)
            elif isinstance(overlay, ScoreMap):
                _paint_score_map(painter, view, overlay)
            elif isinstance(overlay, Outline):
                _paint_outline(painter, view, overlay, ratio)
            elif isinstance(overlay, Ring):
                _paint_ring(painter, view, overlay, ratio)
            else:
                _paint_mask(painter, view, overlay, max(1, int(ratio)))
                if overlay.mask and overlay.outlined:
                    ring = Ring(overlay.mask.box, overlay.colour, overlay.dashed)
                    _paint_ring(painter, view, ring, ratio)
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


def draw_tag(painter: QPainter, corner: Point, text: str, colour: str) -> None:
    """Writes a short text just above a point of the screen, so that it shows on any ground."""
    rect = QRectF(painter.fontMetrics().tightBoundingRect(text)).adjusted(-3, -2, 3, 2)
    rect.moveBottomLeft(QPointF(corner[0], corner[1] - 4))
    painter.fillRect(rect, QColor(0, 0, 0, 180))
    painter.setPen(QColor(colour))
    painter.drawText(rect, Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextDontClip, text)


def draw_caption(painter: QPainter, view: View, caption: str) -> None:
    """At the top left. A long message loses the start of its path, and not its cause."""
    metrics, top = painter.fontMetrics(), 0
    painter.setPen(QColor("white"))
    for line in caption.splitlines():
        place, _ = split_place(line)
        end = Qt.TextElideMode.ElideLeft if place else Qt.TextElideMode.ElideRight
        text = metrics.elidedText(line, end, view.width - 12)
        plate = QRect(0, top, metrics.horizontalAdvance(text) + 12, metrics.height() + 4)
        painter.fillRect(plate, QColor(0, 0, 0, 170))
        painter.drawText(plate, Qt.AlignmentFlag.AlignCenter, text)
        top += plate.height()


def screen_rect(view: View, box: Box) -> QRectF:
    corners = view.to_screen(box.left, box.top), view.to_screen(box.right, box.bottom)
    return QRectF(*(QPointF(*corner) for corner in corners))


def rect_path(rect: QRectF) -> QPainterPath:
    path = QPainterPath()
    path.addRect(rect)
    return path


@cache
def heat_colours() -> list[QColor]:
    """For each of the 256 levels. Inferno's dark end is left out: it would look like shadow."""
    ramp = np.linspace(50, 255, 256).astype(np.uint8)
    bgr = np.asarray(cv2.applyColorMap(ramp, cv2.COLORMAP_INFERNO), np.uint8).reshape(-1, 3)
    return [QColor(red, green, blue) for blue, green, red in bgr.tolist()]


def _paint_ring(painter: QPainter, view: View, ring: Ring, ratio: float) -> None:
    if ring.box.longer_side * view.zoom < _RING_BELOW * ratio:
        path, radius = QPainterPath(), _RING_RADIUS * ratio
        path.addEllipse(QPointF(*view.to_screen(*ring.box.centre)), radius, radius)
        draw_line(painter, path, ring.colour, width=1.5 * ratio, dashed=ring.dashed)


def _paint_outline(painter: QPainter, view: View, outline: Outline, ratio: float) -> None:
    x, y, width, height = outline.rect
    corners = view.to_screen(x, y), view.to_screen(x + width, y + height)
    # Just outside the pixels, and cut to the screen: Qt is slow to dash an endless line.
    rect = QRectF(*(QPointF(*corner) for corner in corners)).adjusted(-ratio, -ratio, ratio, ratio)
    rect &= QRectF(-9, -9, view.width + 18, view.height + 18)
    thickness = (2.5 if outline.bold else 1.5) * ratio
    draw_line(painter, rect_path(rect), outline.colour, width=thickness, dashed=outline.dashed)
    faded = QColor(outline.colour)
    faded.setAlpha(150)
    painter.setPen(QPen(faded, 1))
    trail = np.reshape(outline.trail, (-1, 2)) * view.zoom + view.to_screen(0, 0)
    painter.drawPolyline([QPointF(x, y) for x, y in trail.tolist()])


def _paint_score_map(painter: QPainter, view: View, score_map: ScoreMap) -> None:
    x, y, width, height = score_map.rect
    place = QRectF(*view.to_screen(x, y), width * view.zoom, height * view.zoom)
    painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
    painter.drawImage(place, score_map.image())
    painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform, False)


def _paint_heat(painter: QPainter, view: View, heat: HeatMap) -> None:
    if shown := view.screen_box(Box.of_size(*heat.values.shape[::-1])):
        rows, columns = view.pixel_indices()
        levels = heat.values[rows[shown.slices[0]]].take(columns[shown.slices[1]], axis=1)
        image = QImage(levels.data, shown.width, shown.height, shown.width, _INDEXED)
        solid, faint = (85, 35) if heat.tint else (205, 70)
        opacities = [solid if x > heat.threshold else min(4 * x, faint) for x in range(256)]
        scale = [QColor(heat.tint)] * 256 if heat.tint else heat_colours()
        colours = zip(scale, opacities, strict=True)
        image.setColorTable([qRgba(x.red(), x.green(), x.blue(), alpha) for x, alpha in colours])
        painter.drawImage(shown.left, shown.top, image)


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
    inside = sample(overlay.mask, rows, columns)
    if stroke:
        touched = sample(stroke, rows, columns)
        inside = inside & ~touched if overlay.erasing else inside | touched
    kernel = np.ones((2 * line + 1,) * 2, np.uint8)
    outlined = cv2.dilate(inside.view(np.uint8), kernel)
    indices = inside + outlined + cv2.dilate(outlined, kernel)  # 3 inside, 2 outline, 1 shade
    if overlay.dashed:
        ys, xs = np.nonzero(indices == 2)
        indices[ys, xs] -= ((xs + ys) // (4 * line) % 2).astype(np.uint8)
    height, width = indices.shape
    image = QImage(indices.data, width, height, width, _INDEXED)
    fill = QColor(overlay.colour)
    fill.setAlpha(math.ceil(255 * overlay.fill))
    edge = (_SHADE.rgba(), QColor(overlay.colour).rgba()) if overlay.outlined else (0, 0)
    image.setColorTable([0, *edge, fill.rgba()])
    painter.drawImage(shown.left - margin, shown.top - margin, image)
