"""The weighted F-measure of Margolin et al., computed near the targets only."""

import cv2
import numpy as np
import scipy
from numpy.typing import NDArray

from skyloupe.core.box import Box
from skyloupe.core.mask import Map, Mask
from skyloupe.core.pieces import clusters

EPSILON = 2.0**-52

_BLUR_RADIUS, _BLUR_SIGMA = 3, 5
_HALVING_DISTANCE = 5
# A false alarm's weight is 2 - 0.5 ** (distance / 5). Beyond this, it is 2 to within 1e-6.
_REACH = 100


def weighted_f(
    values: Map, levels: NDArray[np.float64], truth: Mask, background_sum: float
) -> float:
    """The weighted F of the map `levels[values]`, whose sum off the truth is `background_sum`."""
    if not truth:
        return 0.0
    frame = Box.of_size(*values.shape[::-1])
    missed, false_alarms = 0.0, 2 * background_sum
    for cluster in clusters(truth, gap=2 * _REACH):
        false_alarms -= _discount(values, levels, cluster, cluster.box.grown(_REACH, frame))
        # The blur reads 3 px out, where the nearest true pixel is at most 5 px further.
        for target in clusters(cluster, gap=8):
            window = target.box.grown(_BLUR_RADIUS, frame)
            missed += _weighted_misses(values, levels, target, window)
    hits = truth.area - missed
    precision, recall = hits / (hits + false_alarms + EPSILON), hits / truth.area
    return 2 * precision * recall / (precision + recall + EPSILON)


def _discount(values: Map, levels: NDArray[np.float64], truth: Mask, window: Box) -> float:
    """How much less the false alarms in a window weigh because they are close to the truth."""
    outside = ~truth.within(window)
    wrong = outside & (values[window.slices] > 0)
    if not wrong.any():
        return 0.0
    distances = cv2.distanceTransform(outside.view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
    # On Windows, OpenCV's last digit differs between calls. The squares are whole numbers.
    nearness = np.exp2(np.sqrt(np.rint(distances[wrong] ** 2)) / -_HALVING_DISTANCE)
    return float(np.bincount(values[window.slices][wrong], nearness, 256) @ levels)


def _weighted_misses(values: Map, levels: NDArray[np.float64], truth: Mask, window: Box) -> float:
    inside, errors = truth.within(window), 1 - levels[values[window.slices]]
    # Not OpenCV's transform: published figures follow SciPy's choice between equally near pixels.
    nearest = scipy.ndimage.distance_transform_edt(
        ~inside, return_distances=False, return_indices=True
    )
    side = 2 * _BLUR_RADIUS + 1
    blurred = cv2.GaussianBlur(
        errors[tuple(nearest)], (side, side), _BLUR_SIGMA, borderType=cv2.BORDER_CONSTANT
    )
    return float(np.minimum(errors, blurred)[inside].sum())
