"""The palettes that colour a thermal frame."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from skyloupe.media.picture import Fingerprint, Picture, windowed

_SAMPLES = 30_000  # enough pixels for the percentiles, and few enough for every frame


class Palette(StrEnum):
    WHITE_HOT = "White-hot"
    BLACK_HOT = "Black-hot"
    INFERNO = "Inferno"
    TURBO = "Turbo"


_COLOUR_MAPS = {Palette.INFERNO: cv2.COLORMAP_INFERNO, Palette.TURBO: cv2.COLORMAP_TURBO}


@dataclass(frozen=True, slots=True)
class Colouring:
    """How a frame is coloured. One with more than 8 bits is always stretched."""

    palette: Palette = Palette.WHITE_HOT
    stretch: bool = False

    def apply(self, frame: NDArray[Any]) -> Picture:
        deep = frame.dtype != np.uint8
        rgb: NDArray[Any] = windowed(frame, _SAMPLES) if deep or self.stretch else frame
        if self.palette is Palette.BLACK_HOT:
            rgb = 255 - rgb
        elif self.palette in _COLOUR_MAPS:
            grey = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
            bgr = cv2.applyColorMap(grey, _COLOUR_MAPS[self.palette])
            rgb = cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB)
        height, width = frame.shape[:2]
        return Picture(rgb, Fingerprint(width, height, ""), frame if deep else None)
