"""Splitting a mask into its connected pieces and its objects."""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
import scipy
from numpy.typing import NDArray

from skyloupe.core.box import Box
from skyloupe.core.mask import Mask

Bounds = NDArray[np.int64]
"""Many boxes: one row of left, top, right and bottom for each."""


# Enough for a branch across a person. More would often join people who stand side by side.
JOINED_GAP = 0.25  # of the square root of the larger piece's area
WIDEST_GAP = 64  # px
JOINING_RULE = (
    "In a binary mask, two pieces are one object if the gap between them is at most "
    f"{JOINED_GAP} times the square root of the larger one's area, and at most {WIDEST_GAP} px."
)
_NONE = np.empty(0, np.intp)


def bounds_of(boxes: list[Box]) -> Bounds:
    rows = [(box.left, box.top, box.right, box.bottom) for box in boxes]
    return np.array(rows, np.int64).reshape(-1, 4)


def piece_areas(mask: Mask) -> NDArray[np.int64]:
    """The areas of the 8-connected pieces. Quick even for a million specks."""
    crops = (cluster.pixels.view(np.uint8) for cluster in clusters(mask, gap=64))
    areas = (cv2.connectedComponentsWithStats(x)[2][1:, cv2.CC_STAT_AREA] for x in crops)
    return np.concatenate([np.empty(0, np.int64), *areas])


def pieces(mask: Mask) -> list[Mask]:
    """The 8-connected pieces."""
    found: list[Mask] = []
    for cluster in clusters(mask, gap=64):
        _, labels = cv2.connectedComponents(cluster.pixels.view(np.uint8))
        found += masks_by_label(labels, cluster.box).values()
    return found


def masks_by_label(labels: NDArray[Any], box: Box) -> dict[int, Mask]:
    """The mask of each number above 0 in a label image that covers `box`."""
    return {
        number: Mask(labels[found] == number, box.left + found[1].start, box.top + found[0].start)
        for number, found in enumerate(scipy.ndimage.find_objects(labels), start=1)
        if found
    }


@dataclass(frozen=True, slots=True, eq=False)
class Objects:
    """The objects of a binary mask: its 8-connected pieces, joined where they are close."""

    pieces: Bounds
    piece_areas: NDArray[np.int64]
    owners: NDArray[np.intp]  # the number of each piece's object

    @classmethod
    def of(cls, mask: Mask) -> "Objects":
        bounds, areas, owners = [np.empty((0, 4), np.int64)], [np.empty(0, np.int64)], [_NONE]
        count = 0
        for cluster in clusters(mask, WIDEST_GAP):
            _, stats, own = _label_objects(cluster)
            corner = stats[:, :2] + (cluster.box.left, cluster.box.top)
            bounds.append(np.hstack([corner, corner + stats[:, 2:4]]))
            areas.append(stats[:, 4])
            owners.append(own + count)
            count += own.max() + 1
        return cls(np.concatenate(bounds), np.concatenate(areas), np.concatenate(owners))

    @property
    def areas(self) -> NDArray[np.int64]:
        return np.bincount(self.owners, self.piece_areas).astype(np.int64)

    @property
    def bounds(self) -> Bounds:
        hulls = np.empty((self.owners.max(initial=-1) + 1, 4), np.int64)
        hulls[self.owners] = self.pieces
        np.minimum.at(hulls[:, :2], self.owners, self.pieces[:, :2])
        np.maximum.at(hulls[:, 2:], self.owners, self.pieces[:, 2:])
        return hulls


def split_objects(mask: Mask) -> list[Mask]:
    """A separate mask for each of the `Objects` in a binary mask."""
    found: list[Mask] = []
    for cluster in clusters(mask, WIDEST_GAP):
        labels, _, owners = _label_objects(cluster)
        numbers = np.append(0, owners + 1).astype(np.int32)[labels]
        found += masks_by_label(numbers, cluster.box).values()
    return found


def _label_objects(mask: Mask) -> tuple[NDArray[Any], NDArray[np.int64], NDArray[np.intp]]:
    """The image of the pieces' labels, and each piece's statistics and object."""
    count, labels, stats, _ = cv2.connectedComponentsWithStats(mask.pixels.view(np.uint8))
    rows = stats[1:].astype(np.int64)
    if count == 2:
        return labels, rows, np.zeros(1, np.intp)
    gaps = np.minimum(JOINED_GAP * np.sqrt(rows[:, 4]), WIDEST_GAP).astype(int)
    firsts, seconds = [_NONE], [_NONE]
    for piece in np.flatnonzero(gaps).tolist():
        (x, y, width, height, _), reach = rows[piece].tolist(), int(gaps[piece]) + 1
        near = labels[max(0, y - reach) : y + height + reach, max(0, x - reach) : x + width + reach]
        square = np.ones((2 * reach + 1, 2 * reach + 1), np.uint8)
        reached = cv2.dilate((near == piece + 1).view(np.uint8), square).view(bool)
        seconds.append(np.unique(near[reached & (near > 0)]) - 1)
        firsts.append(np.full(len(seconds[-1]), piece))
    links = np.concatenate(firsts), np.concatenate(seconds)
    graph = scipy.sparse.coo_array((np.ones(len(links[0])), links), (count - 1, count - 1))
    return labels, rows, scipy.sparse.csgraph.connected_components(graph, directed=False)[1]


def clusters(mask: Mask, gap: int) -> list[Mask]:
    """The parts of a mask that more than `gap` empty rows or columns separate.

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
