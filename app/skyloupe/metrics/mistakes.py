"""Signs that a mask is not what its annotator meant."""

from collections.abc import Iterator, Sequence

import numpy as np

from skyloupe.core.cleanup import SPECK_SHARE
from skyloupe.core.mask import Mask
from skyloupe.core.pieces import bounds_of, piece_areas
from skyloupe.metrics.detection import box_ious
from skyloupe.metrics.masks import iou

SPECK_PIXELS = 9
TWIN_IOU = 0.8
OUTLIER_FACTOR = 5  # the least by which an outlier's area differs from the median

_OUTLIER_DEVIATIONS = 3.5
_MAD_TO_SIGMA = 1.4826
_MIN_SAMPLE = 8


def is_speck(area: int, largest: int) -> bool:
    """Whether a piece is tiny beside a far larger one. A larger piece may be a real hand."""
    return area <= SPECK_PIXELS and area < SPECK_SHARE * largest


def count_specks(mask: Mask) -> int:
    areas = piece_areas(mask).tolist()
    largest = max(areas, default=0)
    return sum(is_speck(area, largest) for area in areas)


def duplicate_pairs(masks: Sequence[Mask]) -> Iterator[tuple[int, int, float]]:
    """Pairs that are nearly the same pixels, with their IoU."""
    boxes = bounds_of([mask.box for mask in masks])
    for second, box in enumerate(boxes):
        for first in np.flatnonzero(box_ious(box, boxes[:second])).tolist():
            if (overlap := iou(masks[first], masks[second]) or 0) >= TWIN_IOU:
                yield first, second, overlap


def size_outliers(areas: Sequence[float]) -> dict[int, float]:
    """The index of each outlier on a log scale, with its ratio to the median area."""
    if len(areas) < _MIN_SAMPLE:
        return {}
    offsets = np.log(areas) - np.median(np.log(areas))
    spread = _MAD_TO_SIGMA * np.median(np.abs(offsets))
    far = np.abs(offsets) > max(_OUTLIER_DEVIATIONS * spread, np.log(OUTLIER_FACTOR))
    return {index: float(np.exp(offsets[index])) for index in np.flatnonzero(far).tolist()}
