"""Copying an image without its position.

Makers hide positions in many places, so only what is known to be harmless is kept: the coded
pixels, what is needed to show them, a thermal JPEG's temperatures, and a frame's origin.
"""

import re
import struct
import zlib
from contextlib import suppress
from pathlib import Path

import imagecodecs
import numpy as np
from PIL import ExifTags, Image

from skyloupe.core.errors import SkyloupeError
from skyloupe.core.files import write_output
from skyloupe.core.translation import tr, tr_n, translatable
from skyloupe.media.decoding import open_image
from skyloupe.media.frame_origin import exif_with, origin_in
from skyloupe.media.pixels import upright_pixels
from skyloupe.media.radiometry import radiometric_segments
from skyloupe.media.tags import gps_tags, header_exif
from skyloupe.media.tiff_tags import with_only_picture_tags

_CUT_SHORT = translatable("the file is cut short or damaged")
_EXIF_PREFIX = b"Exif\0\0"
_JPEG_MARKER = re.compile(rb"\xff[^\x00\x01\xd0-\xd8\xff]")  # the others have no length
_JPEG_CODING, _JPEG_END = range(0xC0, 0xE0), 0xD9
_PNG_CHUNKS = b"IHDR PLTE IDAT IEND tRNS gAMA cHRM sRGB iCCP cICP sBIT pHYs".split()
_WEBP_CHUNKS = b"VP8X", b"ICCP", b"ANIM", b"ANMF", b"ALPH", b"VP8 ", b"VP8L"
_WEBP_HAS_EXIF, _WEBP_HAS_XMP = 0x08, 0x04
_GEOTIFF_TAGS = frozenset({33922, 34264})  # tie points, and a transformation
_CAMERA_TAGS = ExifTags.Base.Make, ExifTags.Base.Model


def without_location(source: Path) -> bytes:
    """The file's bytes without tags or previews. No pixel changes."""
    with open_image(source) as image:
        if image.format == "PNG":
            image.load()  # its tags may follow its pixels
        data, tags = source.read_bytes(), harmless_exif(image)
        match image.format:
            case "JPEG" | "MPO":
                copy = _jpeg(data, _encoded(tags), image)
            case "PNG":
                copy = png_with_tags(data, tags)
            case "WEBP":
                copy = _webp(data, _encoded(tags))
            case "TIFF":
                copy = with_only_picture_tags(data, tags)
            case "AVIF":  # its tags lie among its pixels, so these are encoded again, losslessly
                pixels = np.asarray(upright_pixels(image))
                copy = bytes(imagecodecs.avif_encode(pixels, level=100, speed=10, numthreads=1))
            case _:  # a BMP has no place for tags
                copy = data
    with open_image(source, copy):  # a copy that does not open is refused
        return copy


def copy_without_location(source: Path, target: Path) -> None:
    write_output(target, without_location(source))


def has_position(path: Path) -> bool:
    """Whether EXIF, XMP or GeoTIFF tags say where a picture was taken."""
    with suppress(SkyloupeError), open_image(path) as image:
        xmp = image.info.get("xmp")
        return (
            ExifTags.GPS.GPSLatitude in gps_tags(image)
            or not _GEOTIFF_TAGS.isdisjoint(header_exif(image))
            or (isinstance(xmp, bytes) and b"gpslatitude" in xmp.lower())
        )
    return False


def describe_location(located: int, *, stripped: bool) -> str:
    """A sentence on what happened to the tags. `located` pictures had a position."""
    if not stripped:
        text = tr_n(
            "{count:,} picture keeps its GPS position.",
            "{count:,} pictures keep their GPS position.",
            located,
        )
        return text.format(count=located) if located else ""
    if not located:
        return tr("No picture had a GPS position, and any other camera tags were dropped.")
    text = tr_n(
        "The GPS position of {count:,} picture was dropped, with the other camera tags.",
        "The GPS positions of {count:,} pictures were dropped, with the other camera tags.",
        located,
    )
    return text.format(count=located)


def harmless_exif(image: Image.Image) -> Image.Exif:
    old = header_exif(image)
    new = exif_with(origin_in(old))
    if (orientation := old.get(ExifTags.Base.Orientation, 1)) in range(2, 9):
        new[ExifTags.Base.Orientation] = int(orientation)
    if radiometric_segments(image):  # programs choose how to read them by the camera's model
        new.update({tag: old[tag] for tag in _CAMERA_TAGS if isinstance(old.get(tag), str)})
    return new


def _encoded(tags: Image.Exif) -> bytes:
    return tags.tobytes().removeprefix(_EXIF_PREFIX) if tags else b""


def _jpeg(data: bytes, exif: bytes, image: Image.Image) -> bytes:
    def segment(marker: int, body: bytes) -> bytes:
        return struct.pack(">BBH", 0xFF, marker, len(body) + 2) + body

    parts = [segment(*each) for each in radiometric_segments(image)]
    jfif, at, in_scan, ended = b"", 2, False, data + bytes([0xFF, _JPEG_END])
    while found := _JPEG_MARKER.search(ended, at):
        if in_scan:
            parts.append(data[at : found.start()])
        marker, start = found[0][1], found.end()
        if marker == _JPEG_END:  # previews follow, each with tags of its own
            if start > len(data):  # the file has no end mark, which is a fault only if it is cut
                image.load()
            tags = segment(0xE1, _EXIF_PREFIX + exif) if exif else b""
            return b"".join([data[:2], jfif, tags, *parts, found[0]])
        at = start + max(2, int.from_bytes(data[start : start + 2]))
        body, in_scan = data[start + 2 : at], marker == 0xDA
        if marker in _JPEG_CODING or (marker == 0xE2 and body.startswith(b"ICC_PROFILE\0")):
            parts.append(segment(marker, body))
        elif marker == 0xE0 and body.startswith(b"JFIF\0"):
            jfif = segment(marker, body[:12] + b"\0\0")  # with no thumbnail
        elif marker == 0xEE and body.startswith(b"Adobe"):  # says how the colours are coded
            parts.append(segment(marker, body[:12]))
    raise ValueError(tr(_CUT_SHORT))


def png_with_tags(data: bytes, tags: Image.Exif, xmp: bytes = b"") -> bytes:
    """The PNG with these tags in place of all its own."""

    def chunk(name: bytes, body: bytes) -> bytes:
        return len(body).to_bytes(4) + name + body + zlib.crc32(name + body).to_bytes(4)

    parts, at, kind = [data[:8]], 8, b""
    while kind != b"IEND":
        if at + 12 > len(data):
            raise ValueError(tr(_CUT_SHORT))
        length, kind = struct.unpack_from(">I4s", data, at)
        if kind in _PNG_CHUNKS:
            parts.append(data[at : at + length + 12])
        if kind == b"IHDR" and tags:
            parts.append(chunk(b"eXIf", _encoded(tags)))
        if kind == b"IHDR" and xmp:
            parts.append(chunk(b"iTXt", b"XML:com.adobe.xmp" + bytes(5) + xmp))
        at += length + 12
    return b"".join(parts)


def _webp(data: bytes, exif: bytes) -> bytes:
    chunks, at = [], 12
    while at < 8 + int.from_bytes(data[4:8], "little"):
        kind, length = struct.unpack_from("<4sI", data, at)
        if kind in _WEBP_CHUNKS:
            chunks.append((kind, data[at + 8 : at + 8 + length]))
        at += 8 + length + length % 2
    kind, header = chunks[0]
    if kind == b"VP8X":  # only this form can hold tags
        flags = header[0] & ~(_WEBP_HAS_EXIF | _WEBP_HAS_XMP) | _WEBP_HAS_EXIF * bool(exif)
        chunks = [(kind, bytes([flags]) + header[1:]), *chunks[1:]]
        chunks += [(b"EXIF", exif)] if exif else []
    body = b"".join(struct.pack("<4sI", k, len(x)) + x + bytes(len(x) % 2) for k, x in chunks)
    return struct.pack("<4sI4s", b"RIFF", len(body) + 4, b"WEBP") + body
