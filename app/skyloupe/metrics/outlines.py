"""How well the outline of a mask fits the edges and colours of a small picture."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from skyloupe.core.mask import Bitmap
from skyloupe.media.picture import Rgb

_CHROMA_WEIGHT = 2  # camouflage and shade hide a person's lightness better than their colour
_PICTURE_BLUR, _OUTLINE_BLUR = 0.56, 0.8
_RING = 0.25  # the width of the ground round a mask, as a share of the root of its area
_NOISE = 2  # the least variance of a colour
_GREY, _SAME_TINT = 128, 7  # in the a and b of 8-bit Lab
_SHADE = 0.3, 0.8  # the lightness of a shadow, as a share of the ground's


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

    def fit_along(self, mask: Bitmap) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        """Each pixel's part of the `edge_fit`, and its part of the outline's length."""
        weights = _outline_weights(mask)
        return (self._edges * weights).sum(axis=2), np.linalg.norm(weights, axis=2)

    def best_shift(self, mask: Bitmap) -> tuple[int, int, float]:
        """The x and y, up to the mask's size, that give the best `edge_fit`, and that fit."""
        x, y, width, height = cv2.boundingRect(mask.view(np.uint8))
        rim = 3  # the blurred outline reaches this far
        outline = np.pad(_outline_weights(mask), ((rim, rim), (rim, rim), (0, 0)))
        outline = outline[y : y + height + 2 * rim, x : x + width + 2 * rim]
        edges = np.pad(self._edges, ((height + rim,) * 2, (width + rim,) * 2, (0, 0)))
        edges = edges[y : y + 3 * height + 2 * rim, x : x + 3 * width + 2 * rim]
        _, fit, _, (column, row) = cv2.minMaxLoc(cv2.matchTemplate(edges, outline, cv2.TM_CCORR))
        return column - width, row - height, fit

    def contrast(self, mask: Bitmap) -> float:
        """How far the mask's colours are from those just outside it, in standard deviations."""
        inside, outside = self._lab[mask], self._lab[_ring(mask)]
        if min(len(inside), len(outside)) < 2:
            return 0
        spread = (np.cov(inside.T) + np.cov(outside.T)) / 2 + _NOISE * np.eye(3)
        offset = inside.mean(axis=0) - outside.mean(axis=0)
        return float(np.sqrt(offset @ np.linalg.solve(spread, offset)))

    def shadows_near(self, mask: Bitmap) -> Bitmap:
        """The pixels that have the colour of the ground round the mask, but are darker."""
        if not (ring := _ring(mask)).any():
            return ring
        light, *colour = np.median(self._lab[ring], axis=0)
        dimming = self._lab[..., 0] / max(light, 1)
        tint = self._lab[..., 1:] - _GREY - dimming[..., None] * np.subtract(colour, _GREY)
        is_dimmed = (dimming > _SHADE[0]) & (dimming < _SHADE[1])
        return np.asarray(is_dimmed & (np.linalg.norm(tint, axis=2) < _SAME_TINT))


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
