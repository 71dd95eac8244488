"""The segments of a thermal JPEG that hold its temperatures, without any that hold a position."""

import struct
from collections.abc import Sequence

from PIL import ExifTags, Image

from skyloupe.core.translation import tr
from skyloupe.media.tags import header_exif

Segment = tuple[int, bytes]  # a marker and its body

_FLIR, _FLIR_HEADER = b"FLIR\0", 8
_FLIR_RECORDS = frozenset({0x01, 0x20, 0x22})  # raw values, calibration and palette
_FFF_HEADER, _FFF_ENTRY = 64, 32
_DJI_MARKERS = {"APP3": 0xE3, "APP4": 0xE4, "APP5": 0xE5}  # raw values, settings and calibration


def radiometric_segments(image: Image.Image) -> list[Segment]:
    """The temperature segments of a FLIR or DJI radiometric JPEG. Empty for other images."""
    segments: Sequence[tuple[str, bytes]] = getattr(image, "applist", ())
    if flir := [body for kind, body in segments if kind == "APP1" and body.startswith(_FLIR)]:
        return _flir_segments(flir)
    raw = sum(len(body) for kind, body in segments if kind == "APP3")
    pixels = image.width * image.height
    is_dji = str(header_exif(image).get(ExifTags.Base.Make)).startswith("DJI")
    # Two bytes a pixel. In super-resolution, the picture has twice the sensor's width and height.
    if is_dji and raw in (2 * pixels, pixels / 2):
        return [(_DJI_MARKERS[kind], body) for kind, body in segments if kind in _DJI_MARKERS]
    return []


def _flir_segments(bodies: list[bytes]) -> list[Segment]:
    try:
        cleaned = _with_known_records(b"".join(body[_FLIR_HEADER:] for body in bodies))
    except (struct.error, ValueError):
        return []
    segments, at = [], 0
    for body in bodies:
        end = at + len(body[_FLIR_HEADER:])
        segments.append((0xE1, body[:_FLIR_HEADER] + cleaned[at:end]))
        at = end
    return segments


def _with_known_records(fff: bytes) -> bytes:
    """A FLIR file with zeros in place of its other records, such as GPS and a colour photo."""
    order = ">" if 100 <= struct.unpack_from(">I", fff, 20)[0] < 200 else "<"  # by its version
    directory, count = struct.unpack_from(f"{order}II", fff, 24)
    if not fff.startswith(b"FFF\0") or count > 1000:
        raise ValueError(tr("not a FLIR file"))
    cleaned, kept = bytearray(len(fff)), [slice(_FFF_HEADER)]
    for entry in range(directory, directory + count * _FFF_ENTRY, _FFF_ENTRY):
        kind, start, length = struct.unpack_from(f"{order}H10xII", fff, entry)
        if kind in _FLIR_RECORDS:
            kept += [slice(entry, entry + _FFF_ENTRY), slice(start, start + length)]
    for part in kept:
        cleaned[part] = fff[part]
    return bytes(cleaned)
