"""Crops of a frame, as a network's input. Boxes are x, y, width and height, in pixels."""

import math
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

Image = NDArray[Any]
Floats = NDArray[np.float64]


def centre_of(box: Floats) -> Floats:
    return box[:2] + box[2:] / 2


def size_of(box: Floats) -> float:
    return math.sqrt(box[2] * box[3])


def box_around(centre: Floats, sides: Floats | float) -> Floats:
    sides = np.broadcast_to(sides, 2)
    return np.concatenate([centre - sides / 2, sides])


def published_region(box: Floats, factor: float) -> tuple[int, int, int]:
    """The left, top and side of a crop. Python rounds halves to even, as the authors' code does."""
    side = math.ceil(factor * size_of(box))
    left, top = (centre_of(box) - side / 2).tolist()
    return round(left), round(top), side


def published_crop(frame: Image, box: Floats, factor: float, output: int) -> Image:
    """The authors' crop: black outside the frame, and in the frame's last row and column."""
    left, top, side = published_region(box, factor)
    square = np.zeros((side, side, *frame.shape[2:]), frame.dtype)
    part = frame[:-1, :-1][max(top, 0) : max(top + side, 0), max(left, 0) : max(left + side, 0)]
    square[max(-top, 0) :, max(-left, 0) :][: part.shape[0], : part.shape[1]] = part
    return cv2.resize(square, (output, output))


def resample(grey: Image, centre: Floats, zoom: float, size: tuple[int, int]) -> Image:
    """A float crop of `size` (width, height), placed to a fraction of a pixel. Edges repeat."""
    half, limits = np.array(size) / zoom / 2, np.array(grey.shape[::-1])
    left, top = (centre - half - 2).clip(0, limits - 1).astype(int).tolist()
    right, bottom = (centre + half + 3).clip(1, limits).astype(int).tolist()
    part: Image = grey[top:bottom, left:right].astype(np.float32)
    if zoom < 0.55:  # or thin parts of a large target would flicker between the samples
        part = cv2.blur(part, (int(1.1 / zoom) | 1,) * 2)
    x, y = centre - half - (left, top) + 0.5 / zoom - 0.5
    return cv2.warpAffine(
        part,
        np.array([[1 / zoom, 0, x], [0, 1 / zoom, y]]),
        size,
        flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
        borderMode=cv2.BORDER_REPLICATE,
    )


def in_view(
    frame: tuple[int, ...], centre: Floats, zoom: float, size: tuple[int, int]
) -> tuple[slice, slice]:
    """The rows and columns of such a crop that lie inside a frame of the given shape."""
    origin = np.array(size) / 2 - centre * zoom
    (left, top), (right, bottom) = (
        corner.round().clip(0, size).astype(int).tolist()
        for corner in (origin, origin + np.array(frame[1::-1]) * zoom)
    )
    return slice(top, bottom), slice(left, right)
