"""Copying an image without its position.

Makers hide positions in many places, so only what is known to be harmless is kept: the coded
pixels, what is needed to show them, and a frame's origin.
"""

import io
import re
import struct
import zlib
from collections.abc import Callable
from pathlib import Path

from PIL import ExifTags, Image

from skyloupe.core.files import write_output
from skyloupe.media.decoding import open_image
from skyloupe.media.frame_origin import exif_with, origin_in
from skyloupe.media.tags import header_exif
from skyloupe.media.tiff_tags import with_only_picture_tags

_CUT_SHORT = "the file is cut short or damaged"
_EXIF_PREFIX = b"Exif\0\0"
_JPEG_MARKER = re.compile(rb"\xff[^\x00\x01\xd0-\xd8\xff]")  # the others have no length
_JPEG_CODING, _JPEG_END = range(0xC0, 0xE0), 0xD9
_PNG_CHUNKS = b"IHDR PLTE IDAT IEND tRNS gAMA cHRM sRGB iCCP cICP sBIT pHYs".split()
_WEBP_CHUNKS = b"VP8X", b"ICCP", b"ANIM", b"ANMF", b"ALPH", b"VP8 ", b"VP8L"
_WEBP_HAS_EXIF, _WEBP_HAS_XMP = 0x08, 0x04


def copy_without_location(source: Path, target: Path) -> None:
    """Nothing is encoded again. Previews, and a thermal JPEG's raw temperatures, are left out."""
    with open_image(source) as image:
        if image.format == "PNG":
            image.load()  # its tags may follow its pixels
        copy = _CLEANERS[image.format or ""](source.read_bytes(), _harmless_exif(image))
        Image.open(io.BytesIO(copy)).close()
    write_output(target, copy)


def _harmless_exif(image: Image.Image) -> bytes:
    old = header_exif(image)
    new = exif_with(origin_in(old))
    if (orientation := old.get(ExifTags.Base.Orientation, 1)) in range(2, 9):
        new[ExifTags.Base.Orientation] = int(orientation)
    return new.tobytes().removeprefix(_EXIF_PREFIX) if new else b""


def _jpeg(data: bytes, exif: bytes) -> bytes:
    def segment(marker: int, body: bytes) -> bytes:
        return struct.pack(">BBH", 0xFF, marker, len(body) + 2) + body

    jfif, parts, at, in_scan = b"", [], 2, False
    while found := _JPEG_MARKER.search(data, at):
        if in_scan:
            parts.append(data[at : found.start()])
        marker, start = found[0][1], found.end()
        if marker == _JPEG_END:  # previews follow, each with tags of its own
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
    raise ValueError(_CUT_SHORT)


def _png(data: bytes, exif: bytes) -> bytes:
    parts, at, kind = [data[:8]], 8, b""
    while kind != b"IEND":
        if at + 12 > len(data):
            raise ValueError(_CUT_SHORT)
        length, kind = struct.unpack_from(">I4s", data, at)
        if kind in _PNG_CHUNKS:
            parts.append(data[at : at + length + 12])
        if kind == b"IHDR" and exif:
            body = b"eXIf" + exif
            parts.append(len(exif).to_bytes(4) + body + zlib.crc32(body).to_bytes(4))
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


def _bmp(data: bytes, _: bytes) -> bytes:
    return data  # it has no place for tags


_CLEANERS: dict[str, Callable[[bytes, bytes], bytes]] = {
    "JPEG": _jpeg,
    "MPO": _jpeg,
    "PNG": _png,
    "WEBP": _webp,
    "TIFF": with_only_picture_tags,
    "BMP": _bmp,
}
