"""Taking a mask apart."""

import cv2
import numpy as np
from numpy.typing import NDArray

from skyloupe.core.box import Box
from skyloupe.core.mask import Mask

Bounds = NDArray[np.int64]
"""Many boxes: one row of left, top, right and bottom for each."""


def bounds_of(boxes: list[Box]) -> Bounds:
    rows = [(box.left, box.top, box.right, box.bottom) for box in boxes]
    return np.array(rows, np.int64).reshape(-1, 4)


def measure_pieces(mask: Mask) -> tuple[Bounds, NDArray[np.int64]]:
    """The boxes and areas of the 8-connected pieces. Quick even for a million specks."""
    found = [np.empty((0, 5), np.int64)]
    for cluster in clusters(mask, gap=64):
        stats = cv2.connectedComponentsWithStats(cluster.pixels.view(np.uint8))[2][1:]
        found.append(stats + np.array([cluster.box.left, cluster.box.top, 0, 0, 0]))
    rows = np.concatenate(found)
    rows[:, 2:4] += rows[:, :2]
    return rows[:, :4], rows[:, 4]


def pieces(mask: Mask) -> list[Mask]:
    """The 8-connected pieces."""
    found = []
    for cluster in clusters(mask, gap=64):
        _, labels, stats, _ = cv2.connectedComponentsWithStats(cluster.pixels.view(np.uint8))
        for label, (x, y, width, height, _) in enumerate(stats[1:].tolist(), start=1):
            pixels = labels[y : y + height, x : x + width] == label
            found.append(Mask(pixels, cluster.box.left + x, cluster.box.top + y))
    return found


def clusters(mask: Mask, gap: int) -> list[Mask]:
    """Cuts along every band of more than `gap` empty rows or columns.

    Three people in a frame's corners then cost three small crops, not one of the whole frame.
    """
    if not mask:
        return []
    left, top = mask.box.left, mask.box.top
    for axis in (0, 1):
        used = np.flatnonzero(mask.pixels.any(axis=1 - axis))
        if cuts := used[1:][np.diff(used) > gap + 1].tolist():
            strips = zip([0, *cuts], np.split(mask.pixels, cuts, axis), strict=True)
            parts = (Mask(strip, left + at * axis, top + at * (1 - axis)) for at, strip in strips)
            return [cluster for part in parts for cluster in clusters(part, gap)]
    return [mask]
