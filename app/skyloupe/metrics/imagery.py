"""Camera motion, measured on video frames."""

from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from skyloupe.core.box import Box
from skyloupe.core.track import Flags, Rect

Grey = NDArray[np.float32]
Shift = tuple[int, int]

_CLEARLY_LESS = 0.75
_SHADING = 41, 41  # px
_MIN_OVERLAP = 0.08  # of the frame
_NOISE_FLOOR = 0.05  # grey levels, so that two flat frames decide nothing


def as_grey(frame: NDArray[Any]) -> Grey:
    grey = frame.astype(np.float32)
    return grey if grey.ndim < 3 else np.asarray(cv2.cvtColor(grey, cv2.COLOR_RGB2GRAY), np.float32)


def pixels_of(rect: Rect, frame: Box, margin: float = 0) -> Box | None:
    """The pixels under a rectangle that is wider by `margin` on each side, if any are in view."""
    x, y, width, height = rect
    return frame.around([(x, y), (x + width, y + height)], margin)


def camera_shift(
    before: Grey, after: Grey, targets: Sequence[Rect | None], overlay: Flags | None = None
) -> Shift | None:
    """How far the background moved, or None if it has too little texture to tell.

    The candidates are the peak of phase correlation and, as that fails on a large movement, the
    target's own jump. The best one must leave clearly less difference than no shift does.
    """
    frame = Box.of_size(*before.shape[::-1])
    if min(before.shape) < 32:
        return None
    # Leave the target out: against a clear sky, it would be the only thing to match.
    background = np.ones(before.shape, bool)
    if overlay is not None:  # it stays in place however the camera moves
        background = cv2.dilate(overlay.view(np.uint8), np.ones((5, 5), np.uint8)) == 0
    for rect in filter(None, targets):
        if box := pixels_of(rect, frame, margin=8):
            background[box.slices] = False
    smooth = [np.asarray(cv2.GaussianBlur(grey, (0, 0), 1), np.float32) for grey in (before, after)]
    details = [_without_shading(grey, background) for grey in (before, after)]
    proposals = [_correlation_peak(details, background)]
    first, second = targets
    if first and second:
        dx, dy = (second[i] - first[i] + (second[i + 2] - first[i + 2]) / 2 for i in (0, 1))
        proposals += [(round(dx) + x, round(dy) + y) for x in (-1, 0, 1) for y in (-1, 0, 1)]
    else:
        proposals += [(8, 0), (0, 8)]  # to tell a still camera from a blank picture
    # A bare sky has nothing to match but its shading, which may be the sky's or the lens's.
    # So the shading can show that the camera moved, but only detail can show that it did not.
    for greys in (smooth, details):
        tried = {x: errors for x in proposals if (errors := _differences(greys, background, x))}
        ratios = {shift: moved / still for shift, (moved, still) in tried.items()}
        if ratios and ratios[best := min(ratios, key=ratios.__getitem__)] < _CLEARLY_LESS:
            return best
    # The camera stood still if every shift above 2 px fits clearly worse than none.
    moves = [ratio for shift, ratio in ratios.items() if max(map(abs, shift)) > 2]
    return (0, 0) if moves and _CLEARLY_LESS * min(moves) > 1 else None


def _without_shading(grey: Grey, background: Flags) -> Grey:
    """A thermal lens shades the picture's corners, and that does not move with the scene."""
    weights = background.astype(np.float32)
    shading = cv2.blur(grey * weights, _SHADING) / (cv2.blur(weights, _SHADING) + 1e-6)
    return np.asarray(cv2.GaussianBlur((grey - shading) * weights, (0, 0), 1), np.float32)


def _correlation_peak(greys: Sequence[Grey], background: NDArray[np.bool_]) -> Shift:
    details = []
    for grey in greys:
        detail = (grey - cv2.blur(grey, (15, 15))) * background
        limit = 2 * detail.std()  # so that burnt-in text, which is still, cannot dominate
        details.append(detail.clip(-limit, limit))
    window = cv2.createHanningWindow(background.shape[::-1], cv2.CV_32F)
    dx, dy = np.nan_to_num(cv2.phaseCorrelate(details[0], details[1], window)[0]).tolist()
    return round(dx), round(dy)


def _differences(
    greys: Sequence[Grey], background: NDArray[np.bool_], shift: Shift
) -> tuple[float, float] | None:
    """How much the two frames differ after the shift, and with none. None if little overlaps."""
    frame, (dx, dy) = Box.of_size(*background.shape[::-1]), shift
    source, moved = (
        frame.clip(x, y, x + frame.width, y + frame.height) for x, y in ((-dx, -dy), shift)
    )
    if not (source and moved):
        return None
    usable = background[source.slices] & background[moved.slices]
    if usable.sum() < _MIN_OVERLAP * background.size:
        return None

    def mean_difference(place: Box) -> float:
        difference = (greys[1][moved.slices] - greys[0][place.slices])[usable]
        return float(np.abs(difference - difference.mean()).mean()) + _NOISE_FLOOR

    return mean_difference(source), mean_difference(moved)
