"""Binary masks as image files."""

import io
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps, PngImagePlugin

from skyloupe.core.box import Box
from skyloupe.core.files import write_atomically
from skyloupe.core.mask import Mask
from skyloupe.media.decoding import open_image

_RECIPE_KEY = "skyloupe-recipe"


@dataclass(frozen=True, slots=True)
class MaskFile:
    mask: Mask
    frame: Box


def read(path: Path) -> MaskFile:
    """Reads 0/255, 0/1, label, palette, colour, 1-bit, 16-bit and soft-edged masks."""
    with open_image(path) as image:
        ImageOps.exif_transpose(image, in_place=True)
        return MaskFile(Mask(_foreground(image)), Box.of_size(*image.size))


def _foreground(image: Image.Image) -> np.ndarray:
    if image.mode == "P":
        colours = np.asarray(image.convert("RGBA"))[..., :3]
        if np.ptp(colours, axis=2).any() or not colours.any():
            return np.asarray(image) > 0  # true colours: the indices are labels
        return _threshold(colours[..., 0])  # a grey mask that an optimiser gave a palette
    if image.mode in ("RGBA", "LA"):
        alpha = np.asarray(image.getchannel("A"))
        if alpha.min() == 0 < alpha.max():  # painted on a transparent layer
            return _threshold(alpha)
    if image.mode.startswith(("I", "F")):
        return _threshold(np.asarray(image))
    if image.mode in ("1", "L"):
        return _threshold(np.asarray(image.convert("L")))
    colours = np.asarray(image.convert("RGB"))
    if image.format != "JPEG" and np.ptp(colours, axis=2).any():
        return np.asarray(colours.any(axis=2))
    return _threshold(colours.max(axis=2))


def _threshold(values: np.ndarray) -> np.ndarray:
    top = values.max()
    if values.dtype.kind == "f" and top <= 1:
        return values > 0.5
    if top == 65535:
        return values > 32768
    # Values that never pass 128 are labels, such as 0/1, not a soft edge.
    return values > (128 if 128 < top <= 255 else 0)


def write(path: Path, mask: Mask, frame: Box, recipe: str | None = None) -> None:
    """One channel, 0 and 255. A `recipe` rides along as text, to tell how the mask was made."""
    text = PngImagePlugin.PngInfo()
    if recipe:
        text.add_text(_RECIPE_KEY, recipe)
    data = io.BytesIO()
    Image.fromarray(mask.within(frame).view(np.uint8) * 255).save(data, "PNG", pnginfo=text)
    write_atomically(path, data.getvalue())


def read_recipe(path: Path) -> str | None:
    with open_image(path) as image:
        return image.info.get(_RECIPE_KEY)
