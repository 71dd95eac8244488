"""The video that a still was taken from. It is stored in the file, so it survives a rename."""

import json
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path

import msgspec
from PIL import ExifTags, Image

from skyloupe.core.errors import SkyloupeError
from skyloupe.media.decoding import open_image
from skyloupe.media.flight import FlightTags
from skyloupe.media.tags import header_exif


@dataclass(frozen=True, slots=True)
class FrameOrigin:
    video: str  # its name, or its path below the folder of videos; never an absolute path
    index: int  # from 0
    digest: str = field(default="", compare=False)  # of the video, as cameras reuse file names


@dataclass(frozen=True, slots=True)
class _Description:
    skyloupe_frame: FrameOrigin


def read_origin(path: Path) -> FrameOrigin | None:
    """The origin in an image's header. None if there is none, or it cannot be read."""
    with suppress(SkyloupeError), open_image(path) as image:
        return origin_in(header_exif(image))
    return None


def origin_in(exif: Image.Exif) -> FrameOrigin | None:
    text = exif.get(ExifTags.Base.ImageDescription, "")
    try:
        origin = msgspec.json.decode(text, type=_Description).skyloupe_frame
    except (msgspec.DecodeError, TypeError, ValueError, RecursionError):
        return None
    return origin if origin.video and origin.index >= 0 else None


def exif_with(origin: FrameOrigin | None, flight: FlightTags | None = None) -> Image.Exif:
    """A frame's tags. `flight` is what the video's flight log says of it."""
    exif = Image.Exif()
    if origin:  # the tag holds only ASCII, to which `json` escapes any name
        logged = {"skyloupe_flight": flight.logged()} if flight else {}
        exif[ExifTags.Base.ImageDescription] = json.dumps(asdict(_Description(origin)) | logged)
    return exif
