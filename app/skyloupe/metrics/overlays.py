"""Finding the text and the reticle that a camera burns into its video."""

from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from skyloupe.core.box import Box
from skyloupe.core.track import Flags, Rect
from skyloupe.metrics.imagery import as_grey, pixels_of

_WHITE, _BLACK = 200, 40  # grey levels
_STEP = 50  # grey levels between a stroke and the picture on both its sides
_STROKE = 5  # px in a frame of 512 rows. Strokes are thinner.
_SMALLEST = 50  # px, about one letter. A still camera keeps specks of scenery in place too.
_LASTING = 1 / 3  # of the frames. Digits change, and the reticle can be switched off.


def find_strokes(frame: NDArray[Any], target: Rect | None) -> Flags:
    """The thin, sharp lines that are nearly white or black. A camera's raw counts have none."""
    strokes = np.zeros(frame.shape[:2], bool)
    if frame.dtype != np.uint8:
        return strokes
    grey = as_grey(frame).astype(np.uint8)
    width = max(_STROKE, _STROKE * len(grey) // 512) | 1
    wide, narrow = np.ones((width, width), np.uint8), np.ones((3, 3), np.uint8)
    for levels, ink in ((grey, grey >= _WHITE), (255 - grey, grey <= _BLACK)):
        height = cv2.morphologyEx(levels, cv2.MORPH_TOPHAT, wide)
        # A lens blurs every edge over some pixels, but graphics are drawn after it.
        edge = levels - cv2.erode(levels, narrow)
        strokes |= ink & (height >= _STEP) & (edge >= 0.9 * height)
    # A hovering drone, or one that the gimbal keeps centred, would pass for graphics.
    if target and (box := pixels_of(target, Box.of_size(*grey.shape[::-1]), margin=2)):
        strokes[box.slices] = False
    return strokes


def find_overlay(strokes: Sequence[Flags], frame: Box) -> Flags:
    """The pixels of the strokes that stay in place, given those of frames from all over a video."""
    counts = sum(strokes, np.zeros((frame.height, frame.width), np.uint8))
    lasting = counts >= max(2, _LASTING * len(strokes))
    widened = cv2.dilate(lasting.astype(np.uint8), np.ones((3, 3), np.uint8))
    _, parts, figures, _ = cv2.connectedComponentsWithStats(widened)
    return np.asarray(
        (figures[:, cv2.CC_STAT_AREA] >= _SMALLEST)[np.asarray(parts, int)] & (widened > 0)
    )
