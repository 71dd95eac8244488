"""Telling thermal pictures from colour photos."""

import re
from contextlib import suppress
from pathlib import Path

import cv2
import numpy as np

from skyloupe.core.errors import SkyloupeError
from skyloupe.media.decoding import open_image
from skyloupe.media.picture import Rgb, read_thumbnail
from skyloupe.media.radiometry import radiometric_segments

_SAMPLED_SIDE = 128
_GREY_SPREAD = 4  # levels between a pixel's channels, which compression can cause
_GREY_SHARE = 0.95  # a camera may draw its readings on the picture in colour
_INFRARED_XMP = re.compile(rb"ImageSource\W+Infrared|BandName\W+(rdf:\w+\W+)*LWIR")


def is_thermal(path: Path | None, rgb: Rgb | None = None) -> bool:
    """Whether a picture is grey, or its file says that it is thermal, as one in false colour may.

    Give `rgb` if it has been read already.
    """
    if path and _is_tagged_thermal(path):
        return True
    if rgb is None:
        assert path
        rgb = read_thumbnail(path, _SAMPLED_SIDE)
    step = max(1, max(rgb.shape) // _SAMPLED_SIDE)
    spread = np.ptp(rgb[::step, ::step], axis=2)
    return bool((spread <= _GREY_SPREAD).mean() >= _GREY_SHARE)


def without_colour(rgb: Rgb) -> Rgb:
    """The brightness in all three channels. In most thermal palettes, it rises with the heat."""
    return np.repeat(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)[..., None], 3, axis=2)


def _is_tagged_thermal(path: Path) -> bool:
    with suppress(SkyloupeError), open_image(path) as image:
        xmp = image.info.get("xmp")
        is_infrared = isinstance(xmp, bytes) and _INFRARED_XMP.search(xmp)
        return bool(is_infrared or radiometric_segments(image))
    return False
