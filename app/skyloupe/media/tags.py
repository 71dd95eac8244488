"""An image's EXIF, read without decoding it, and without failing where it is damaged."""

import struct
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any

from PIL import ExifTags, Image

from skyloupe.core.errors import SkyloupeError
from skyloupe.media.decoding import open_image

_PARSE_ERRORS = OSError, ValueError, SyntaxError, TypeError, KeyError, OverflowError, struct.error


def header_exif(image: Image.Image) -> Image.Exif:
    with suppress(*_PARSE_ERRORS):
        # A PNG's own method decodes all of it, in case the tags follow the pixels.
        exif = Image.Image.getexif(image) if image.format == "PNG" else image.getexif()
        dict(exif)  # tags are parsed on first use
        return exif
    return Image.Exif()


def gps_tags(image: Image.Image) -> dict[int, Any]:
    with suppress(*_PARSE_ERRORS):
        return header_exif(image).get_ifd(ExifTags.IFD.GPSInfo)
    return {}


def read_capture_time(path: Path) -> datetime | None:
    """When a photo was taken, by the camera's clock. None if the tag is missing or damaged."""
    with suppress(SkyloupeError, *_PARSE_ERRORS), open_image(path) as image:
        exif = header_exif(image)
        tags = {**exif, **exif.get_ifd(ExifTags.IFD.Exif)}
        text = tags.get(ExifTags.Base.DateTimeOriginal) or tags[ExifTags.Base.DateTime]
        return datetime.strptime(text[:19], "%Y:%m:%d %H:%M:%S")
    return None


def read_focal_length(path: Path) -> float | None:
    """In millimetres, as for 35 mm film. None if the tag is missing or damaged."""
    with suppress(SkyloupeError, *_PARSE_ERRORS), open_image(path) as image:
        tags = header_exif(image).get_ifd(ExifTags.IFD.Exif)
        length = float(tags[ExifTags.Base.FocalLengthIn35mmFilm])
        return length if length > 0 else None
    return None
