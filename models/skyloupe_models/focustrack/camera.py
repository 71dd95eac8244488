"""Estimates the camera's motion between frames by phase correlation, in about a millisecond."""

import cv2
import numpy as np

from skyloupe_models.focustrack.crops import Floats, Image

_SIZE = 128, 96
_LEAST_RESPONSE = 0.12
_WINDOW = np.sqrt(cv2.createHanningWindow(_SIZE, cv2.CV_32F))  # flatter, for large jerks


class CameraMotion:
    def __init__(self, grey: Image) -> None:
        self._detail = _detail(grey)

    def shift(self, grey: Image) -> Floats:
        """The shift in pixels since the last frame, or zero if the scene has too little detail."""
        before, self._detail = self._detail, _detail(grey)
        shift, response = cv2.phaseCorrelate(before, self._detail)
        if not response > _LEAST_RESPONSE:
            return np.zeros(2)
        return np.asarray(np.array(shift) * grey.shape[::-1] / _SIZE)


def _detail(grey: Image) -> Image:
    # Two steps, because OpenCV is quick at averaging by whole numbers only.
    doubled = cv2.resize(grey, (2 * _SIZE[0], 2 * _SIZE[1]))
    small = cv2.resize(doubled, _SIZE, interpolation=cv2.INTER_AREA).astype(np.float32)
    # Limited, or the target and burnt-in text would outweigh a faint scene.
    return np.asarray((small - cv2.blur(small, (7, 7))).clip(-6, 6) * _WINDOW)
