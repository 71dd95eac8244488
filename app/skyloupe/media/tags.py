"""An image's EXIF, read without decoding it, and without failing where it is damaged."""

import struct
from contextlib import suppress
from typing import Any

from PIL import ExifTags, Image

_DAMAGE = OSError, ValueError, SyntaxError, TypeError, KeyError, OverflowError, struct.error


def header_exif(image: Image.Image) -> Image.Exif:
    with suppress(*_DAMAGE):
        # A PNG's own method decodes all of it, in case the tags follow the pixels.
        exif = Image.Image.getexif(image)
        dict(exif)  # tags are parsed on first use
        return exif
    return Image.Exif()


def gps_tags(image: Image.Image) -> dict[int, Any]:
    with suppress(*_DAMAGE):
        return header_exif(image).get_ifd(ExifTags.IFD.GPSInfo)
    return {}
