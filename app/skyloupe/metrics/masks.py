"""How alike two binary masks are."""

import cv2
import numpy as np

from skyloupe.core.box import Box
from skyloupe.core.errors import SkyloupeError
from skyloupe.core.mask import Mask
from skyloupe.core.pieces import clusters

DEFAULT_TOLERANCE = 2
MAX_TOLERANCE = 50

_CROSS = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))


def iou(first: Mask, second: Mask) -> float | None:
    """Intersection over union, or None if both masks are empty."""
    shared = (first & second).area
    covered = first.area + second.area - shared
    return shared / covered if covered else None


def dice(first: Mask, second: Mask) -> float | None:
    total = first.area + second.area
    return 2 * (first & second).area / total if total else None


def boundary_f(first: Mask, second: Mask, tolerance: int = DEFAULT_TOLERANCE) -> float | None:
    """The harmonic mean of the shares of each outline within `tolerance` px of the other."""
    if not 0 <= tolerance <= MAX_TOLERANCE:
        raise SkyloupeError(f"The tolerance must be from 0 to {MAX_TOLERANCE} px.")
    if not (first and second):
        return 0.0 if first or second else None
    offsets = np.arange(-tolerance, tolerance + 1)
    disc = (np.hypot(offsets, offsets[:, None]) <= tolerance).view(np.uint8)
    lengths, matched = np.zeros(2), np.zeros(2)
    for cluster in clusters(first | second, gap=max(tolerance, 64)):
        outlines = _outline(first, cluster.box), _outline(second, cluster.box)
        lengths += [np.count_nonzero(outline) for outline in outlines]
        matched += [
            np.count_nonzero(a & cv2.dilate(b, disc)) for a, b in (outlines, outlines[::-1])
        ]
    precision, recall = (matched / lengths).tolist()
    return 2 * precision * recall / (precision + recall) if precision else 0.0


def shift_iou(mask: Mask) -> float | None:
    """The IoU of a mask with itself, moved by one pixel along the axis where that costs more."""
    if not mask:
        return None
    pixels = mask.pixels
    kept = min(
        np.count_nonzero(pixels[1:] & pixels[:-1]), np.count_nonzero(pixels[:, 1:] & pixels[:, :-1])
    )
    return int(kept) / (2 * mask.area - int(kept))


def _outline(mask: Mask, box: Box) -> np.ndarray:
    """The mask's pixels that share an edge with one outside it."""
    pixels = mask.within(box).view(np.uint8)
    inner = cv2.erode(pixels, _CROSS, borderType=cv2.BORDER_CONSTANT, borderValue=(0,))
    return cv2.subtract(pixels, inner)
