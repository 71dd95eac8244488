"""Estimates the camera's motion between frames by phase correlation, in under a millisecond."""

import cv2
import numpy as np

from skyloupe_models.focustrack.crops import Floats, Image

_SIZE = 160, 128
_LEAST_RESPONSE = 0.3  # noise alone reaches 0.1, and a shared scene mostly gives over 0.7
_WINDOW = np.sqrt(cv2.createHanningWindow(_SIZE, cv2.CV_32F))  # flatter, for large jerks
_STROKE = np.ones((5, 5), np.uint8)
_LEAST_INK = 50  # grey levels


class CameraMotion:
    def __init__(self, grey: Image) -> None:
        self._detail = _detail(grey)

    def shift(self, grey: Image) -> Floats | None:
        """The shift in pixels since the last frame, or None if they share too little."""
        before, self._detail = self._detail, _detail(grey)
        shift, response = cv2.phaseCorrelate(before, self._detail)
        if not response > _LEAST_RESPONSE:
            return None
        return np.asarray(np.array(shift) * grey.shape[::-1] / _SIZE)


def _detail(grey: Image) -> Image:
    """The scene's texture, without thin, strong marks such as burnt-in text, reticles and birds."""
    # Two steps, because OpenCV is quick at averaging by whole numbers only.
    doubled = cv2.resize(grey, (2 * _SIZE[0], 2 * _SIZE[1]))
    small = cv2.resize(doubled, _SIZE, interpolation=cv2.INTER_AREA).astype(np.float32)
    bright, dark = (
        cv2.morphologyEx(doubled, kind, _STROKE) for kind in (cv2.MORPH_TOPHAT, cv2.MORPH_BLACKHAT)
    )
    marks = cv2.dilate(cv2.inRange(cv2.max(bright, dark), _LEAST_INK, 255), _STROKE)
    clear = (cv2.resize(marks, _SIZE, interpolation=cv2.INTER_AREA) == 0).astype(np.float32)
    around = cv2.blur(small * clear, (7, 7)) / (cv2.blur(clear, (7, 7)) + 1e-6)
    return np.asarray((small - around).clip(-6, 6) * clear * _WINDOW)
