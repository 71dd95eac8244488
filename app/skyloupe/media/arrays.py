"""Reads the arrays, tensors and Pillow images that scripts give in place of files."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image

from skyloupe.core.errors import SkyloupeError
from skyloupe.media.picture import Picture, picture_of, read_picture, windowed
from skyloupe.media.raster import Values

ImageSource = str | Path | ArrayLike | Image.Image

_CHANNELS = 1, 3, 4
_ROUNDING = 1e-3  # how far arithmetic may have taken a fraction beyond 0 or 1


def as_array(values: Any, name: str) -> Values:
    """An array of numbers. A torch tensor may be on any device, and may have a gradient."""
    if hasattr(values, "detach"):
        values = values.detach().cpu()
        values = values.float() if "bfloat" in str(values.dtype) else values  # NumPy lacks it
    try:
        array = np.asarray(values)
    except (TypeError, ValueError, RuntimeError) as error:
        raise SkyloupeError(f"The {name} is not an array: its rows differ.") from error
    if array.dtype.kind not in "biuf" or not array.ndim:
        raise SkyloupeError(f"The {name} must be an array of numbers, not {type(values).__name__}.")
    if not array.size:
        raise SkyloupeError(f"The {name} is empty: its shape is {array.shape}.")
    return array


def as_pixels(values: Any, name: str) -> Values:
    """One image, indexed [row, column, channel]. Its channels may have come first or last."""
    array = as_array(values, name)
    shape = array.shape
    while array.ndim > 3 and len(array) == 1:  # a batch of one
        array = array[0]
    if array.ndim == 2:
        return array[..., None]
    if array.ndim == 3:
        first, last = len(array) in _CHANNELS, array.shape[2] in _CHANNELS
        if first and not (last and array.shape[2] <= len(array)):
            return np.moveaxis(array, 0, 2)
        if last:
            return array
    raise SkyloupeError(
        f"The {name} has the shape {shape}. Give one image, as (height, width) or with a "
        "channel axis first or last. Of a batch or of several classes, choose one."
    )


def are_fractions(values: Values) -> bool:
    """Whether they are booleans, or floats from 0 to 1."""
    is_float = values.dtype.kind in "bf"
    return is_float and -_ROUNDING <= float(values.min()) <= float(values.max()) <= 1 + _ROUNDING


def fractions_as_levels(values: Values) -> Values:
    """Fractions as 8-bit levels, as they would be saved."""
    return np.asarray((values.astype(np.float32).clip(0, 1) * 255).round(), np.uint8)


def as_picture(image: ImageSource) -> Picture:
    """An image file, or an array of RGB or grey. Values over 8 bits are stretched, as a file's."""
    if isinstance(image, str | Path):
        return read_picture(image)
    if isinstance(image, Image.Image) and image.mode[0] not in "IF":
        image = np.asarray(image.convert("RGB"))
    pixels = as_pixels(image, "image")[..., :3]
    is_float, is_colour = pixels.dtype.kind == "f", pixels.shape[2] == 3
    if are_fractions(pixels):
        pixels = fractions_as_levels(pixels)
    elif is_float and is_colour and not 0 <= pixels.min() <= pixels.max() <= 65535:
        raise SkyloupeError(
            f"The image's values run from {pixels.min():.3g} to {pixels.max():.3g}. Give it as "
            "it was before it was normalised, from 0 to 1 or from 0 to 255."
        )
    elif 0 <= pixels.min() <= pixels.max() <= 255 and _are_levels(pixels):
        pixels = pixels.round().astype(np.uint8) if is_float else pixels.astype(np.uint8)
    else:
        pixels = windowed(pixels)
    return picture_of(np.broadcast_to(pixels, (*pixels.shape[:2], 3)).copy())


def _are_levels(pixels: Values) -> bool:
    """Whether values up to 255 are those of an 8-bit image, and not counts or temperatures."""
    if pixels.dtype.kind == "f":
        return pixels.shape[2] == 3 or bool((pixels == pixels.round()).all())
    return pixels.dtype != np.uint16
