"""What frames say about a failure: how far the camera moved, and how well the target stood out."""

from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from skyloupe.core.box import Box
from skyloupe.core.track import Rect

Grey = NDArray[np.float32]

_LONGEST_SIDE = 320
_LEAST_RESPONSE = 0.12  # of the correlation's peak; noise alone stays below it


def as_grey(frame: NDArray[Any]) -> Grey:
    grey = frame.astype(np.float32)
    return np.asarray(
        cv2.cvtColor(grey, cv2.COLOR_RGB2GRAY) if grey.ndim == 3 else grey, np.float32
    )


def pixels_of(rect: Rect, frame: Box, margin: float = 0) -> Box | None:
    """The pixels under a rectangle that is wider by `margin` on each side, if any are in view."""
    x, y, width, height = rect
    low, high = (
        np.floor([x - margin, y - margin]),
        np.ceil([x + width + margin, y + height + margin]),
    )
    return frame.clip(int(low[0]), int(low[1]), int(high[0]), int(high[1]))


def camera_shift(
    before: Grey, after: Grey, targets: Sequence[Rect | None]
) -> tuple[float, float] | None:
    """How far the background moved, by phase correlation. None where it is too bare to tell.

    The target is blanked out of both frames, since against a clear sky it is all there is to match.
    """
    frame = Box.of_size(*before.shape[::-1])
    if min(before.shape) < 32:
        return None
    scale = min(1, _LONGEST_SIDE / frame.longer_side)
    details = []
    for grey in (before, after):
        detail = np.asarray(cv2.GaussianBlur(grey, (0, 0), 1) - cv2.GaussianBlur(grey, (0, 0), 6))
        for rect in filter(None, targets):
            if box := pixels_of(rect, frame, margin=12):
                detail[box.slices] = 0
        limit = 2 * detail.std()  # or burnt-in text, which never moves, would outweigh the scene
        details.append(
            cv2.resize(
                detail.clip(-limit, limit), None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA
            )
        )
    window = cv2.createHanningWindow(details[0].shape[::-1], cv2.CV_32F)
    (dx, dy), response = cv2.phaseCorrelate(details[0], details[1], window)
    return (dx / scale, dy / scale) if response >= _LEAST_RESPONSE else None


def contrast(grey: Grey, rect: Rect) -> float | None:
    """How far the target's strongest part is from its surroundings, in their deviations."""
    frame = Box.of_size(*grey.shape[::-1])
    inner, outer = pixels_of(rect, frame), pixels_of(rect, frame, margin=max(8, *rect[2:]))
    if inner is None or outer is None or inner == outer:
        return None
    patch = grey[outer.slices]
    around = np.ones(patch.shape, bool)
    around[inner.slices_in(outer)] = False
    # The peak, not the mean: labels are loose, and a drone fills little of its box.
    target = cv2.blur(patch, (3, 3))[inner.slices_in(outer)]
    peak = np.abs(target - np.median(patch[around])).max()
    return float(peak / max(patch[around].std(), 1))
