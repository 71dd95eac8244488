"""The small network's inputs, which are made in the same way for training and for tracking."""

import cv2
import numpy as np

from skyloupe_models.focustrack.crops import Image

TARGET_SIDE = 16  # crops are scaled so that the target's box has the area of this square
TEMPLATE_SIDE, SEARCH_SIDE = 3 * TARGET_SIDE, 6 * TARGET_SIDE
STRIDE = 8
SEARCH_CELLS = SEARCH_SIDE // STRIDE
MARGIN = 20  # round the earlier crop: the furthest that its background may have moved

Inside = tuple[slice, slice]  # the rows and columns of a crop that lie in the frame

_LARGEST_DETAIL = 8  # grey levels. More, and the target would outweigh a faint background.


def channels(crop: Image, inside: Inside, earlier: Image | None = None) -> Image:
    """Coarse detail, fine detail and motion, as (3, H, W), and zero outside the frame.

    `earlier` shows the same place some frames ago, with `MARGIN` more on each side.
    The compression lets a target of 10 grey levels and one of 200 share the same filters.
    """
    coarse = _detail(crop, 21)
    layers = [(coarse, 12), (_detail(crop, 7), 4)]
    if earlier is not None:
        layers.append((coarse - _aligned(_detail(earlier, 21), coarse), 6))
    result = np.zeros((3, *crop.shape), np.float32)
    for channel, (layer, levels) in zip(result, layers, strict=False):
        channel[inside] = np.copysign(np.log1p(np.abs(layer[inside]) / levels), layer[inside])
    return result


def _detail(crop: Image, reach: int) -> Image:
    return np.asarray(crop - cv2.blur(crop, (reach, reach)), np.float32)


def _aligned(earlier: Image, now: Image) -> Image:
    """The part of the earlier crop whose background fits this one, to a fraction of a pixel."""
    limited = (each.clip(-_LARGEST_DETAIL, _LARGEST_DETAIL) for each in (earlier, now))
    costs = cv2.matchTemplate(next(limited), next(limited), cv2.TM_SQDIFF)
    x, y = cv2.minMaxLoc(costs)[2]
    height, width = now.shape
    centre = _lowest(costs[y], x) + (width - 1) / 2, _lowest(costs[:, x], y) + (height - 1) / 2
    return cv2.getRectSubPix(earlier, (width, height), centre)


def _lowest(costs: Image, index: int) -> float:
    """The bottom of a parabola through the lowest cost and its two neighbours."""
    if not 0 < index < len(costs) - 1:
        return index
    before, lowest, after = costs[index - 1 : index + 2].tolist()
    return float(index + (before - after) / max(2 * (before + after - 2 * lowest), 1e-6))
