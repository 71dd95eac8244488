"""Binary masks and probability maps as image files."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps, PngImagePlugin

from skyloupe.core.box import Box
from skyloupe.core.errors import SkyloupeError
from skyloupe.core.files import write_atomically
from skyloupe.core.mask import Map, Mask
from skyloupe.media.decoding import ImageError, encode_image, open_image

_MOST_COLOURS = 64  # in a prediction whose colours are labels
_SOFT = "Has shades of grey, of which those above the middle count"
_PROVENANCE_KEY = "skyloupe-recipe"


@dataclass(frozen=True, slots=True)
class MaskFile:
    mask: Mask
    frame: Box
    warning: str | None = None  # set if it may not be the intended mask
    threshold_note: str | None = None  # set if it has shades of grey
    has_labels: bool = False  # its values are colours or small numbers, and not just 0 and 255


def read(path: Path) -> MaskFile:
    """Reads 0/255, 0/1, label, palette, colour, 1-bit, 16-bit and soft-edged masks."""
    values = _read_values(path)
    mask = Mask(_threshold(values))
    frame = Box.of_size(*values.shape[::-1])
    threshold_note = _SOFT if np.count_nonzero(values) > mask.area else None
    has_labels = values.dtype == bool or _is_numbered(values)
    return MaskFile(mask, frame, _warning(values, mask), threshold_note, has_labels)


def read_labels(path: Path, *, certain: bool = False) -> NDArray[np.uint8 | np.uint16] | None:
    """The numbers of a palette, colour or label image. None for a plain or soft-edged mask.

    With `certain`, as in a folder of instances, every grey level is taken for a number.
    """
    with open_image(path) as image:
        ImageOps.exif_transpose(image, in_place=True)
        values = _values(image)
        if values.dtype == bool and image.mode == "P":
            return np.asarray(image)
        if values.dtype == bool and image.getcolors(_MOST_COLOURS):
            colours = np.asarray(image.convert("RGB")) @ np.array([1 << 16, 1 << 8, 1], np.int32)
            return np.asarray(np.searchsorted(np.union1d(colours, [0]), colours), np.uint8)
    if values.dtype.kind not in "ui" or not 0 <= values.min() <= values.max() <= 65535:
        return None
    return values.astype(np.uint16) if certain or _is_numbered(values) else None


def _is_numbered(values: np.ndarray) -> bool:
    top = values.max()
    return values.dtype.kind in "ui" and bool(1 < top < 65535) and not 128 < top <= 255


def read_map(path: Path) -> Map:
    """Reads a probability map. Values over 8 bits are scaled, and colours become 255."""
    values = _read_values(path, most_colours=_MOST_COLOURS)
    if values.dtype == np.uint8:
        return values
    low, top = float(values.min()), float(values.max())
    is_fraction = values.dtype.kind in "bf" and top <= 1
    if not 0 <= low <= top <= (255 if values.dtype.kind == "f" else 65535):
        raise ImageError(path, f"its values run from {low:g} to {top:g}, so are not probabilities")
    scale = 255 if is_fraction else 1 if top <= 255 else 1 / 257
    return np.asarray((values * np.float32(scale)).round(), np.uint8)


def _read_values(path: Path, most_colours: int | None = None) -> np.ndarray:
    with open_image(path) as image:
        ImageOps.exif_transpose(image, in_place=True)
        values = _values(image)
        if values.dtype == bool and values.all() and not image.getcolors(1):
            raise ImageError(path, "in colour with no black background, so its target is unclear")
        if values.dtype == bool and most_colours and not image.getcolors(most_colours):
            raise ImageError(path, "a picture or a colour-mapped plot. Save the map in grey")
    return values


def _warning(values: np.ndarray, mask: Mask) -> str | None:
    if values.dtype == np.uint8:
        counts = cv2.calcHist([values], [0], None, [256], [0, 256]).ravel()
        if np.flatnonzero(counts[1:]).tolist() == [0, 254]:
            return 'Holds both 1 and 255, and only 255 counts. If that means "ignore", clear it'
        if counts[128:].any() and counts[16:240].sum() > min(3 * mask.area, values.size / 5):
            return "Mostly shades of grey, so perhaps a photo or a soft map rather than a mask"
    if mask.area > 0.95 * values.size:
        return "Covers nearly the whole frame. It may be inverted"
    return None


def _values(image: Image.Image) -> np.ndarray:
    """One number for each pixel, or one boolean where colours stand for labels."""
    if image.mode == "P":
        colours = np.asarray(image.convert("RGBA"))[..., :3]
        if _has_colour(colours) or not colours.any():
            return np.asarray(image) > 0  # true colours: the indices are labels
        return colours[..., 0].copy()  # a grey mask that an optimiser gave a palette
    if image.mode in ("RGBA", "LA"):
        alpha = np.asarray(image.getchannel("A"))
        if alpha.min() == 0 < alpha.max():  # painted on a transparent layer
            return alpha
    if image.mode == "L" or image.mode.startswith(("I", "F")):
        return np.asarray(image)
    if image.mode in ("1", "LA"):
        return np.asarray(image.convert("L"))
    colours = np.asarray(image.convert("RGB"))
    brightest = np.maximum(np.maximum(colours[..., 0], colours[..., 1]), colours[..., 2])
    if image.format == "JPEG" or not _has_colour(colours):
        return np.asarray(brightest)
    in_one_channel = sum(bool(colours[..., channel].any()) for channel in range(3)) == 1
    return np.asarray(brightest if in_one_channel and not image.getcolors(8) else brightest > 0)


def _has_colour(rgb: np.ndarray) -> bool:
    return bool((rgb[..., 0] != rgb[..., 1]).any() or (rgb[..., 0] != rgb[..., 2]).any())


def _threshold(values: np.ndarray) -> np.ndarray:
    top = values.max()
    if values.dtype.kind == "f" and top <= 1:
        return values > 0.5
    if top == 65535:
        return values > 32768
    # Values that never pass 128 are labels, such as 0/1, not a soft edge.
    return values > (128 if 128 < top <= 255 else 0)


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
    """Whether `segment` or `predict` wrote it."""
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
