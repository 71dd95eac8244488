"""Binary masks and probability maps as image files."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, PngImagePlugin

from skyloupe.core.box import Box
from skyloupe.core.errors import SkyloupeError
from skyloupe.core.files import write_atomically
from skyloupe.core.mask import Map, Mask
from skyloupe.core.translation import tr, translatable
from skyloupe.formats.masks.rule import MIDDLE, MaskValues, interpret
from skyloupe.formats.masks.shades import is_textured
from skyloupe.media.decoding import ImageError, encode_image, open_image

_SOFT = translatable("Has shades of grey, of which those above the middle count")
_INVERTED = translatable("Covers nearly the whole frame. It may be inverted")
_VOID = translatable(
    'Holds both small numbers and 255, so 255 is read as "ignore" and not as a target'
)
STACK = translatable("Holds several pictures, of which only the first is read. Save each as a file")
_PROVENANCE_KEY = "skyloupe-recipe"


@dataclass(frozen=True, slots=True, eq=False)
class MaskFile:
    mask: Mask
    frame: Box
    values: MaskValues
    ignored: Mask
    undecided: Mask  # at the very middle: background here, but marked if read as a prediction
    warning: str | None  # set if it may not be the intended mask
    note: str | None  # set if its shades were cut at a threshold


def read(path: Path) -> MaskFile:
    """Reads a mask of any kind. A photo is refused."""
    values = interpret(path)
    mask, frame = Mask(values.targets), Box.of_size(*values.targets.shape[::-1])
    ignored = Mask() if values.ignored is None else Mask(values.ignored)
    warning, undecided, note = None, Mask(), None
    if (shades := values.probabilities) is not None:
        warning = _warning_of_shades(path, values, shades, mask)
        undecided, note = Mask(shades == MIDDLE) - mask, tr(_SOFT)
    if values.has_guessed_void:
        warning = tr(_VOID)
    elif mask.area > 0.95 * frame.area:
        warning = tr(_INVERTED)
    elif values.ignored is not None and not mask and values.grey is None:
        warning = tr("Holds only a region to ignore. If that is the target, save it with 0 and 255")
    elif values.is_stack:
        warning = tr(STACK)
    elif values.unread_legend:
        warning = tr(
            "Its labels have no names, since {legend} was not understood. See the forms of a "
            "legend under Class names in the manual"
        ).format(legend=values.unread_legend)
    return MaskFile(mask, frame, values, ignored, undecided, warning, note)


def read_map(path: Path) -> Map:
    """Reads a prediction. Shades are scaled to 8 bits, and labels become 255."""
    return interpret(path).to_map()


def is_mask(path: Path) -> bool:
    """Whether a file is clearly a mask or a map, and not a picture, even a very plain one."""
    try:
        file = read(path)
    except ImageError:
        return False
    values, shades = file.values, file.values.probabilities
    if shades is None:
        return not values.has_guessed_background and file.warning != tr(_INVERTED)
    is_on_black = bool(np.percentile(shades[::4, ::4], 25) <= 2)
    if not file.mask:  # a faint map, or a photo at night
        return is_on_black and not is_textured(shades)
    return not file.warning and (is_on_black or not values.is_jpeg)


def _warning_of_shades(path: Path, values: MaskValues, shades: Map, mask: Mask) -> str | None:
    counts = cv2.calcHist([shades], [0], None, [256], [0, 256]).ravel()
    is_grainy = is_textured(shades if values.grey is None else values.grey)
    has_detail = is_grainy or np.count_nonzero(counts) > 16
    if has_detail and counts[16:240].sum() > shades.size / 2:
        raise ImageError(path, tr("full of grey detail, so a photo and not a mask"))
    if not mask:
        return tr("Has shades of grey, but none above the middle, so it marks nothing")
    if counts[16:240].sum() > min(3 * mask.area, shades.size / 5) or is_grainy:
        return tr("Mostly shades of grey, so perhaps a photo or a soft map rather than a mask")
    return None


def write(path: Path, mask: Mask, frame: Box, provenance: str | None = None) -> None:
    """Writes a mask as 0 and 255. The `provenance`, which says how it was made, is a text tag."""
    write_map(path, mask.within(frame).view(np.uint8) * np.uint8(255), provenance)


def write_map(path: Path, values: Map, provenance: str | None = None) -> None:
    text = PngImagePlugin.PngInfo()
    if provenance:
        text.add_text(_PROVENANCE_KEY, provenance)
    write_atomically(path, encode_image(Image.fromarray(values), "PNG", pnginfo=text))


def read_provenance(path: Path) -> str | None:
    with open_image(path) as image:
        return image.info.get(_PROVENANCE_KEY)


def has_provenance(path: Path) -> bool:
    """Whether `segment`, `carry` or `predict` wrote it."""
    try:
        return path.suffix == ".png" and read_provenance(path) is not None
    except SkyloupeError:
        return False


def is_made(path: Path, provenance: str, inputs: str) -> bool:
    """Whether the file exists already. Raises if it was made with another provenance."""
    if path.exists() and read_provenance(path) != provenance:
        raise SkyloupeError(
            f"{path}: already there, and not made from {inputs}. Add --force to replace it."
        )
    return path.exists()
