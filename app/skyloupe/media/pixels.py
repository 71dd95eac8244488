"""Decoding an open image of any kind into upright pixels."""

import cv2
import numpy as np
from PIL import ExifTags, Image, ImageOps, PngImagePlugin

from skyloupe.core.translation import tr
from skyloupe.media.orientation import Orientation
from skyloupe.media.raster import Raster
from skyloupe.media.tiff import TiffImage


def upright_pixels(image: Image.Image) -> Image.Image | Raster:
    """An 8-bit image, or a raster for values that Pillow cannot hold. `image` is used up."""
    pixels = _stored_pixels(image)
    orientation = Orientation.of_image(image)
    if isinstance(pixels, Raster):
        return pixels.rearranged(orientation.turn_values)
    if orientation.is_turned:
        pixels.getexif()[ExifTags.Base.Orientation] = orientation.tag
        ImageOps.exif_transpose(pixels, in_place=True)
    pixels.load()
    return pixels


def _stored_pixels(image: Image.Image) -> Image.Image | Raster:
    if isinstance(image, TiffImage):
        return image.decode()
    if image.mode.startswith("I"):
        return Raster(np.atleast_3d(np.asarray(image)))
    if isinstance(image, PngImagePlugin.PngImageFile) and ";16" in str(image.tile) and image.fp:
        image.fp.seek(0)  # colour, of which Pillow would keep only the high byte
        bgra = cv2.imdecode(np.frombuffer(image.fp.read(), np.uint8), cv2.IMREAD_UNCHANGED)
        if bgra is None:
            raise ValueError(tr("its 16-bit data is damaged"))
        return Raster(bgra[..., 2::-1], bgra[..., 3] if bgra.shape[2] == 4 else None)
    return image
