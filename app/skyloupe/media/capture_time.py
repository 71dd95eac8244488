"""When a photo was taken."""

from contextlib import suppress
from datetime import datetime
from pathlib import Path

from PIL import ExifTags

from skyloupe.core.errors import SkyloupeError
from skyloupe.media.decoding import open_image
from skyloupe.media.tags import header_exif


def read_capture_time(path: Path) -> datetime | None:
    """By the camera's clock, from the header only. None if it is missing or damaged."""
    with suppress(SkyloupeError, TypeError, KeyError, OverflowError), open_image(path) as image:
        exif = header_exif(image)
        tags = {**exif, **exif.get_ifd(ExifTags.IFD.Exif)}
        text = tags.get(ExifTags.Base.DateTimeOriginal) or tags[ExifTags.Base.DateTime]
        return datetime.strptime(text[:19], "%Y:%m:%d %H:%M:%S")
    return None
