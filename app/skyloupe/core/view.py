"""The part of an image that a canvas shows."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from skyloupe.core.box import Box
from skyloupe.core.drawing import Point, Stroke
from skyloupe.core.mask import Bitmap, Mask


@dataclass(frozen=True, slots=True)
class View:
    """A `width` x `height` screen, centred on an image point, at `zoom` screen px per image px."""

    centre: Point
    zoom: float
    width: int
    height: int

    def to_image(self, x: float, y: float) -> Point:
        return (
            self.centre[0] + (x - self.width / 2) / self.zoom,
            self.centre[1] + (y - self.height / 2) / self.zoom,
        )

    def to_screen(self, x: float, y: float) -> Point:
        return (
            (x - self.centre[0]) * self.zoom + self.width / 2,
            (y - self.centre[1]) * self.zoom + self.height / 2,
        )

    def zoom_to_fit(self, box: Box) -> float:
        return min(self.width / box.width, self.height / box.height)

    def zoomed(self, zoom: float, anchor: Point) -> "View":
        """The view at another zoom, with the same image point under the screen point `anchor`."""
        x, y = self.to_image(*anchor)
        ratio = self.zoom / zoom
        centre = x + (self.centre[0] - x) * ratio, y + (self.centre[1] - y) * ratio
        return replace(self, centre=centre, zoom=zoom)

    def panned(self, dx: float, dy: float) -> "View":
        x, y = self.centre
        return replace(self, centre=(x - dx / self.zoom, y - dy / self.zoom))

    def at_pixel_ratio(self, ratio: float) -> "View":
        """The same view, counted in a HiDPI screen's own pixels."""
        width, height = round(self.width * ratio), round(self.height * ratio)
        return View(self.centre, self.zoom * ratio, width, height)

    def pixel_indices(self, margin: int = 0) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """The image row under each screen row, and the image column under each screen column."""
        left, top = self.to_image(0.5, 0.5)
        rows = np.floor(top + np.arange(-margin, self.height + margin) / self.zoom)
        columns = np.floor(left + np.arange(-margin, self.width + margin) / self.zoom)
        return rows.astype(np.intp), columns.astype(np.intp)

    def screen_box(self, box: Box) -> Box | None:
        """The screen pixels that show a part of `box`."""
        rows, columns = self.pixel_indices()
        top, bottom = np.searchsorted(rows, (box.top, box.bottom)).tolist()
        left, right = np.searchsorted(columns, (box.left, box.right)).tolist()
        return Box(left, top, right, bottom) if left < right and top < bottom else None


def sample(shape: Mask | Stroke, rows: NDArray[np.intp], columns: NDArray[np.intp]) -> Bitmap:
    """The shape at the image rows and columns that `View.pixel_indices` gives."""
    sampled = np.zeros((len(rows), len(columns)), bool)
    if shape:
        box = shape.box
        down = slice(*np.searchsorted(rows, (box.top, box.bottom)))
        across = slice(*np.searchsorted(columns, (box.left, box.right)))
        if (wanted := columns[across] - box.left).size:
            strip = shape.pixels[rows[down] - box.top, wanted[0] : wanted[-1] + 1]
            sampled[down, across] = strip.take(wanted - wanted[0], axis=1)
    return sampled
