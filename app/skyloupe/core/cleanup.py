"""Filling a mask's holes and removing its specks. Both happen only on the user's request."""

import cv2
import numpy as np

from skyloupe.core.mask import Mask

# Relative, because a fixed size that is noise beside a car is a whole person seen from 100 m.
SPECK_SHARE = 0.05


def fill_holes(mask: Mask) -> Mask:
    if not mask:
        return mask
    flooded = np.pad(mask.pixels, 1).view(np.uint8)
    outside = 2
    cv2.floodFill(flooded, None, (0, 0), (outside,), flags=4)
    return Mask(flooded[1:-1, 1:-1] != outside, mask.box.left, mask.box.top)


def remove_specks(mask: Mask) -> Mask:
    """Drops the 8-connected pieces that are under `SPECK_SHARE` of the largest."""
    if not mask:
        return mask
    _, pieces, stats, _ = cv2.connectedComponentsWithStats(mask.pixels.view(np.uint8))
    areas = stats[:, cv2.CC_STAT_AREA]
    areas[0] = 0
    kept = areas >= SPECK_SHARE * areas.max()
    return Mask(kept[np.asarray(pieces, np.int32)], mask.box.left, mask.box.top)
