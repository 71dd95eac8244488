"""How well the outline of a mask fits the edges and colours of a small picture."""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from skyloupe.core.mask import Bitmap
from skyloupe.media.picture import Rgb

_CHROMA_WEIGHT = 2  # camouflage and shade hide a person's lightness better than their colour
_PICTURE_BLUR, _OUTLINE_BLUR = 0.56, 0.8
_RING = 0.25  # the width of the ground round a mask, as a share of the root of its area
_GREY, _SAME_TINT = 128, 7  # in the a and b of 8-bit Lab
_SHADE = 0.3, 0.8  # the lightness of a shadow, as a share of the ground's
_CLEAR_EDGE = 0.35  # the edge fit of an outline that is plain to see
_ANGLES = np.radians(np.arange(0, 360, 5))


@dataclass(frozen=True, slots=True, eq=False)
class Side:
    """The part of an outline that lies on a line, with all of the mask behind it."""

    outwards: NDArray[np.float64]  # a unit vector. Like the points, it is row and column
    points: NDArray[np.intp]
    flatness: float  # high if it is long, as wide as the mask, and follows no edge

    def distance_of(self, points: NDArray[Any]) -> NDArray[np.float64]:
        """How far these are past the line."""
        return np.asarray(points @ self.outwards - (self.points @ self.outwards).max() - 0.5)

    def points_past(self, distance: float) -> NDArray[np.intp]:
        return np.asarray(np.rint(self.points + distance * self.outwards), np.intp)


class Appearance:
    """A picture's edges and colours. The masks that it is asked about have its shape."""

    def __init__(self, rgb: Rgb) -> None:
        self._lab = cv2.cvtColor(rgb, cv2.COLOR_RGB2LAB).astype(np.float32)
        weights = np.array([1, _CHROMA_WEIGHT, _CHROMA_WEIGHT], np.float32)
        directions, energy = _directions(self._lab * weights, _PICTURE_BLUR)
        # Edges count against the usual texture, so one strong edge cannot carry a whole outline.
        self._edges = directions / (energy + 2 * np.median(energy) + 1)

    def edge_fit(self, mask: Bitmap) -> float:
        """From -1 to 1: how much of the outline runs along an edge. Chance gives 0."""
        return float((self._edges * _outline_weights(mask)).sum())

    def unevenness(self, mask: Bitmap) -> float:
        """How much the `edge_fit` differs between the parts of the outline."""
        fits = self._fits_along(mask, max(1, 0.25 * np.sqrt(mask.sum())))
        return float(fits.std()) if len(fits) else 0

    def flattest_side(self, mask: Bitmap) -> Side | None:
        """The side that looks most like a cut. The picture's own border is none."""
        points, size, sides = np.argwhere(outline_of(mask)), np.sqrt(mask.sum()), []
        unseen = 1 - (self._fits_along(mask, _OUTLINE_BLUR) / _CLEAR_EDGE).clip(-0.3, 1)
        for y, x in zip(np.cos(_ANGLES), np.sin(_ANGLES), strict=True) if len(points) else ():
            reach, step = points @ (y, x), max(abs(x), abs(y))
            on_side = reach > reach.max() - 0.99 * step - 0.02 * size
            past = np.rint(points[on_side].mean(axis=0) + np.multiply(2, (y, x)))
            if (past >= 0).all() and (past < mask.shape).all():
                length, width = on_side.sum() / step, np.ptp(points @ (x, -y)) + 1
                flatness = length / size * np.sqrt(length / width) * (0.5 + unseen[on_side].mean())
                sides.append(Side(np.array([y, x]), points[on_side], float(flatness)))
        return max(sides, key=lambda side: side.flatness, default=None)

    def best_shifted_fit(self, mask: Bitmap) -> float:
        """The best `edge_fit` that the mask has if it is moved by up to its own size."""
        x, y, width, height = cv2.boundingRect(mask.view(np.uint8))
        rim = 3  # the blurred outline reaches this far
        outline = np.pad(_outline_weights(mask), ((rim, rim), (rim, rim), (0, 0)))
        outline = outline[y : y + height + 2 * rim, x : x + width + 2 * rim]
        edges = np.pad(self._edges, ((height + rim,) * 2, (width + rim,) * 2, (0, 0)))
        edges = edges[y : y + 3 * height + 2 * rim, x : x + 3 * width + 2 * rim]
        return float(cv2.matchTemplate(edges, outline, cv2.TM_CCORR).max())

    def shadows_near(self, mask: Bitmap) -> Bitmap:
        """The pixels that have the colour of the ground round the mask, but are darker."""
        if not (ring := _ring(mask)).any():
            return ring
        light, *colour = np.median(self._lab[ring], axis=0)
        dimming = self._lab[..., 0] / max(light, 1)
        tint = self._lab[..., 1:] - _GREY - dimming[..., None] * np.subtract(colour, _GREY)
        is_dimmed = (dimming > _SHADE[0]) & (dimming < _SHADE[1])
        return np.asarray(is_dimmed & (np.linalg.norm(tint, axis=2) < _SAME_TINT))

    def _fits_along(self, mask: Bitmap, blur: float) -> NDArray[np.float32]:
        """The `edge_fit` round each pixel of the outline."""
        weights = _outline_weights(mask)
        parts = (self._edges * weights).sum(axis=2), np.linalg.norm(weights, axis=2)
        fit, length = (cv2.GaussianBlur(each, (0, 0), blur)[outline_of(mask)] for each in parts)
        return np.asarray(fit / (length + 1e-9), np.float32)


def outline_of(mask: Bitmap) -> Bitmap:
    return mask & (depth_of(mask) < 1.2)


def depth_of(mask: Bitmap) -> NDArray[np.float32]:
    """Each pixel's distance from the outline, which is negative outside the mask."""
    inside, outside = (
        cv2.distanceTransform(each.view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_5)
        for each in (mask, ~mask)
    )
    return np.asarray(inside - outside, np.float32)


def _ring(mask: Bitmap) -> Bitmap:
    return ~mask & (depth_of(mask) >= -max(2, _RING * np.sqrt(mask.sum())))


def _outline_weights(mask: Bitmap) -> NDArray[np.float32]:
    """The direction of the outline at each pixel, scaled so that the lengths add up to 1."""
    directions, energy = _directions(mask.astype(np.float32), _OUTLINE_BLUR)
    length = np.sqrt(energy) + np.float32(1e-6)
    return np.asarray(directions / length / length.sum(), np.float32)


def _directions(values: NDArray[Any], blur: float) -> tuple[NDArray[Any], NDArray[Any]]:
    """The gradient at twice its angle, so that its sign does not count, and its squared size."""
    smooth = cv2.GaussianBlur(values, (0, 0), blur)
    x, y = (np.atleast_3d(cv2.Sobel(smooth, -1, *axis)) for axis in ((1, 0), (0, 1)))
    directions = np.dstack([(x * x - y * y).sum(axis=2), (2 * x * y).sum(axis=2)])
    return directions, (x * x + y * y).sum(axis=2, keepdims=True)
