"""A mask file's pixels as grey levels or as colours, with its transparency resolved."""

from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from skyloupe.core.mask import Bitmap
from skyloupe.core.translation import tr
from skyloupe.media.decoding import open_image
from skyloupe.media.pixels import upright_pixels
from skyloupe.media.raster import Raster, Values, is_no_data
from skyloupe.media.tiff import TiffImage

_MOST_PAINTS = 64  # on a transparent layer; more colours than this are a cut-out photo
_INVERTING_PALETTE = np.arange(255, -1, -1).repeat(3).tolist()


@dataclass(frozen=True, slots=True, eq=False)
class StoredMask:
    values: Values  # grey levels, indices into `palette`, or 8-bit RGB
    palette: Values | None = None
    no_data: Bitmap | None = None  # `values` is 0 there
    is_jpeg: bool = False
    is_stack: bool = False  # whether the file has more pictures of this size


def read_stored(path: Path, *, keep_indices: bool = False) -> StoredMask:
    """Reads a mask upright. A palette of greys becomes grey levels, unless `keep_indices`."""
    with open_image(path) as image:
        pixels = upright_pixels(image)
        if isinstance(pixels, Raster):
            stored, alpha = _from_raster(pixels), pixels.alpha
        else:
            stored, alpha = _from_image(pixels, keep_indices)
        if alpha is None and "transparency" in image.info:
            alpha = _alpha_of_key(pixels, image.info["transparency"])
        if isinstance(image, TiffImage):
            stored = _with_no_data(stored, image.no_data)
        if _has_inverting_palette(pixels) or (isinstance(image, TiffImage) and image.min_is_white):
            stored = _with_dark_background(stored)
        is_jpeg = image.is_lossy if isinstance(image, TiffImage) else image.format == "JPEG"
        is_stack = isinstance(image, TiffImage) and image.is_stack
    if alpha is not None and alpha.min() == 0 and not keep_indices:
        stored = _with_transparency(stored, alpha)
    return replace(stored, is_jpeg=is_jpeg, is_stack=is_stack)


def border_of(values: Values) -> Values:
    return np.concatenate([values[0], values[-1], values[:, 0], values[:, -1]])


def packed(rgb: Values) -> Values:
    """One number for each colour."""
    channels = np.moveaxis(rgb.astype(np.int32), -1, 0)
    return np.asarray(channels[0] << 16 | channels[1] << 8 | channels[2])


def _from_image(image: Image.Image, keep_indices: bool) -> tuple[StoredMask, Values | None]:
    if image.mode == "P" and image.palette is None:
        raise ValueError(tr("its palette is missing"))
    alpha = None
    if image.mode in ("RGBA", "LA"):
        alpha = np.asarray(image.getchannel("A"))
    elif image.mode == "P" and image.has_transparency_data:
        alpha = np.asarray(image.convert("RGBA").getchannel("A"))
    if image.mode == "P":
        return _from_palette(image, keep_indices), alpha
    mode = "L" if image.mode in ("1", "L", "LA") else "RGB"
    values = np.asarray(image if image.mode == mode else image.convert(mode))
    return StoredMask(_grey_if_colourless(values)), alpha


def _alpha_of_key(pixels: Image.Image | Raster, key: int | tuple[int, ...]) -> Values | None:
    """A PNG may make one colour transparent. Unless it is the ground, it is a target's colour."""
    if isinstance(pixels, Raster):
        values = pixels.shown
    else:
        values = np.asarray(pixels.convert("L") if pixels.mode == "1" else pixels)
    opaque = (np.atleast_3d(values) != key).any(axis=2)
    return opaque * np.uint8(255) if border_of(opaque).mean() < 1 / 2 else None


def _from_palette(image: Image.Image, keep_indices: bool) -> StoredMask:
    indices, colours = np.asarray(image), np.reshape(image.getpalette() or [], (-1, 3))
    palette = np.zeros((256, 3), np.uint8)
    palette[: len(colours)] = colours
    used = palette[np.flatnonzero(image.histogram())]
    # A palette of classes may hold a grey, as Pascal VOC's does for cars.
    is_class = len(used) <= 2 and _has_colour(palette) and not np.isin(used, (0, 255)).all()
    if keep_indices or is_class or _has_colour(used):
        return StoredMask(indices, palette)
    are_distinct = len(np.unique(used[:, 0])) == len(used)
    return StoredMask(cv2.LUT(indices, palette[:, 0].copy()) if are_distinct else indices)


def _from_raster(raster: Raster) -> StoredMask:
    values = _grey_if_colourless(raster.shown)
    if values.ndim == 3:
        top = np.nanmax(values, initial=0)
        scale = 1 / 257 if top > 255 else 255 if values.dtype.kind == "f" and top <= 1 else 1
        values = np.ceil((np.nan_to_num(values) * np.float32(scale)).clip(0, 255) - 1e-3)
        values = values.astype(np.uint8)
    return StoredMask(values)


def _grey_if_colourless(values: Values) -> Values:
    return values if values.ndim == 2 or _has_colour(values) else values[..., 0].copy()


def _has_colour(rgb: Values) -> bool:
    return bool((rgb[..., 0] != rgb[..., 1]).any() or (rgb[..., 0] != rgb[..., 2]).any())


def _with_no_data(stored: StoredMask, declared: float | None) -> StoredMask:
    """Sets apart the pixels without data. If there is no other background, they are that."""
    if stored.values.ndim == 3 or not (missing := is_no_data(stored.values, declared)).any():
        return stored
    if missing.all() and declared is None:
        raise ValueError(tr("none of its values is a number"))
    values = np.where(missing, 0, stored.values)
    is_margin = values[~missing].min(initial=1) < 1  # there is a background besides it
    return replace(stored, values=values, no_data=missing if is_margin else None)


def _has_inverting_palette(pixels: Image.Image | Raster) -> bool:
    """Whether it runs from white down to black, as that of ImageJ's masks does."""
    return isinstance(pixels, Image.Image) and pixels.getpalette() == _INVERTING_PALETTE


def _with_dark_background(stored: StoredMask) -> StoredMask:
    """Inverts a mask that is white along its border.

    Programs disagree on whether "the lowest value is white" applies to a mask's meaning.
    """
    values = stored.values
    if values.dtype == np.uint8 and stored.palette is None and border_of(values).mean() > 128:
        return replace(stored, values=~values)
    return stored


def _with_transparency(stored: StoredMask, alpha: Values) -> StoredMask:
    """What is transparent is background: a margin, or the layer on which targets were painted."""
    if not alpha.any():  # an empty layer, unless its writer left the alpha unset
        return stored if (stored.values != stored.values[0, 0]).any() else StoredMask(alpha)
    values, palette, opaque = stored.values, stored.palette, alpha > alpha.max() / 2
    colours = values if palette is None else palette[values]
    keys = packed(colours) if colours.ndim == 3 else colours
    paints, counts = np.unique(keys[opaque], return_counts=True)
    black = counts[0] / counts.sum() if paints[0] == 0 else 0
    if black == 1:  # an empty mask, or black strokes
        has_background = 2 * counts[0] > alpha.size or opaque[[0, 0, -1, -1], [0, -1, 0, -1]].any()
    else:
        has_background = black >= 1 / 4 or (len(paints) > 1 and 2 * counts.max() > alpha.size)
    if has_background:
        fill = colours[opaque & (keys == paints[0 if black >= 1 / 4 else counts.argmax()])][0]
    elif black or len(paints) > _MOST_PAINTS or np.ptp(alpha[alpha > 0]):
        return StoredMask(alpha)
    else:  # flat paint, whose colours are labels
        fill = 0
    if palette is not None:
        clear, palette = values[~opaque][0], palette.copy()
        same = values[opaque & (colours == fill).all(axis=2)]
        palette[clear] = fill
        return StoredMask(np.where(opaque, values, same[0] if same.size else clear), palette)
    values = values.copy()
    values[~opaque] = fill
    return StoredMask(_grey_if_colourless(values))
