"""Reading images upright, and the hashes that identify them."""

import hashlib
import time
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from skyloupe.core.box import Box
from skyloupe.core.errors import cause_of
from skyloupe.core.mask import Bitmap
from skyloupe.core.translation import tr
from skyloupe.media.decoding import ImageError, open_image
from skyloupe.media.orientation import Orientation
from skyloupe.media.pixels import upright_pixels
from skyloupe.media.raster import Raster, is_no_data

Rgb = NDArray[np.uint8]

_PERCENTILES = (0.1, 99.9)
_HEADROOM = 0.4
_FINEST = 1e-30  # a narrower range of values overflows when it is stretched
_STRIP_ROWS = 256  # converting in strips avoids whole-image copies, of 150 MB each at 48 MP
_CACHED_FILES = 50_000
_COARSEST_CLOCK_NS = 2 * 10**9  # of the FAT file system, as on a camera's card


@dataclass(frozen=True, slots=True)
class Fingerprint:
    """An image's size and hashes, which tell whether it has changed since it was annotated."""

    width: int
    height: int
    sha256: str  # of the file; empty where it is not known, as in another tool's file
    pixels_sha256: str = ""  # of the upright pixels, which stay the same if it is saved again

    @property
    def frame(self) -> Box:
        return Box.of_size(self.width, self.height)

    def matches(self, other: "Fingerprint") -> bool:
        """Whether both describe the same picture. Without a hash, the size decides."""
        return self.frame == other.frame and (
            not (self.sha256 and other.sha256)
            or self.sha256 == other.sha256
            or self.pixels_sha256 == other.pixels_sha256 != ""
        )

    def matches_file(self, path: Path) -> bool:
        """Whether the file shows this picture. It is decoded only if its bytes changed."""
        if not self.sha256:
            return read_frame(path) == self.frame
        return sha256_of(path) == self.sha256 or self.matches(read_fingerprint(path))


@dataclass(frozen=True, slots=True, eq=False)
class Picture:
    """An upright image. `raw` holds the file's own values, if `rgb` cannot."""

    rgb: Rgb
    fingerprint: Fingerprint
    raw: NDArray[Any] | None = None
    missing: Bitmap | None = None  # where it has no data, as in the margin of an orthophoto

    @property
    def frame(self) -> Box:
        return self.fingerprint.frame

    def values_at(self, x: int, y: int) -> list[float]:
        values = self.rgb if self.raw is None else self.raw
        return list(np.atleast_1d(values[y, x]).tolist())


def read_picture(path: str | Path, embedded: bytes | None = None) -> Picture:
    """Reads an image upright, without alpha. 16-bit and float values are stretched."""
    path = Path(path)
    with open_image(path, embedded) as image:
        pixels = upright_pixels(image)
        rgb = _as_rgb(pixels)
    raw, hashed, missing = None, rgb, None
    if isinstance(pixels, Raster):
        raw, hashed, missing = pixels.bands, pixels.shown, pixels.missing()
        missing = missing if missing.any() else None
    hashes = sha256_of(path, embedded), _sha256_of_pixels(hashed)
    return Picture(rgb, Fingerprint(rgb.shape[1], rgb.shape[0], *hashes), raw, missing)


def fingerprint_of(rgb: Rgb) -> Fingerprint:
    """That of a picture which has no file, such as a video's frame."""
    return Fingerprint(rgb.shape[1], rgb.shape[0], "", _sha256_of_pixels(rgb))


def picture_of(rgb: Rgb) -> Picture:
    """A picture that has no file."""
    return Picture(rgb, Fingerprint(rgb.shape[1], rgb.shape[0], "", _sha256_of_pixels(rgb)))


def read_fingerprint(path: Path) -> Fingerprint:
    return _fingerprint_of_bytes(path, sha256_of(path))


@lru_cache(_CACHED_FILES)
def _fingerprint_of_bytes(path: Path, _sha256: str) -> Fingerprint:
    return read_picture(path).fingerprint


def read_values(path: Path) -> NDArray[Any]:
    """Upright RGB or, above 8 bits, the values that are shown, with NaN where there are none."""
    with open_image(path) as image:
        pixels = upright_pixels(image)
        if not isinstance(pixels, Raster) or pixels.bands.dtype == np.uint8:
            return _as_rgb(pixels)
    values = pixels.shown
    if (missing := pixels.missing()).any():
        values = values.astype(np.result_type(values, np.float32))
        values[missing] = np.nan
    return values


def read_frame(path: Path) -> Box:
    """The upright size of an image, read without decoding it."""
    return Orientation.of(path).upright


def check_unresized(path: Path, annotated: Box) -> None:
    if read_frame(path) != annotated:
        raise ImageError(path, tr("its size has changed since it was annotated"))


def read_thumbnail(path: Path, side: int) -> Rgb:
    with open_image(path) as image:
        image.draft("RGB", (side, side))  # a JPEG then decodes at an eighth of its size
        rgb = _as_rgb(upright_pixels(image))
    return _with_longer_side(rgb, side)


def shrunk(rgb: Rgb, side: int) -> Rgb:
    """The image scaled down so that its longer side is at most `side`."""
    return _with_longer_side(rgb, min(side, max(rgb.shape[:2])))


def _with_longer_side(rgb: Rgb, side: int) -> Rgb:
    scale = side / max(rgb.shape[:2])
    size = max(1, round(rgb.shape[1] * scale)), max(1, round(rgb.shape[0] * scale))
    return np.asarray(cv2.resize(rgb, size, interpolation=cv2.INTER_AREA), np.uint8)


def sha256_of(path: Path, embedded: bytes | None = None) -> str:
    """The hash of a file or, for an image that a label file holds, of its `embedded` bytes."""
    if embedded is not None:
        return hashlib.sha256(embedded).hexdigest()
    try:
        stat = path.stat()
        if not has_stable_time(max(stat.st_mtime_ns, stat.st_ctime_ns)):
            return _hash_file.__wrapped__(path, None)
        return _hash_file(path, (stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns))
    except OSError as error:
        text = tr("cannot be read ({cause})")
        raise ImageError(path, text.format(cause=cause_of(error))) from error


def has_stable_time(changed_ns: int) -> bool:
    """Whether a file's time is old enough that the next change will give it a new one."""
    return time.time_ns() - changed_ns >= _COARSEST_CLOCK_NS


@lru_cache(_CACHED_FILES)
def _hash_file(path: Path, _state: object) -> str:
    """The SHA-256 of a file. It is cached, since the statistics ask after every edit."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _sha256_of_pixels(values: NDArray[Any]) -> str:
    """The hash of the pixels. Values over 8 bits count as floats, whatever their type."""
    digest, kind = hashlib.sha256(), "u1" if values.dtype == np.uint8 else "<f4"
    for top in range(0, len(values), _STRIP_ROWS):
        with np.errstate(over="ignore"):
            digest.update(np.ascontiguousarray(values[top : top + _STRIP_ROWS], kind).data)
    return digest.hexdigest()


def _as_rgb(pixels: Image.Image | Raster) -> Rgb:
    if isinstance(pixels, Raster):
        if pixels.bands.dtype == np.uint8:
            return np.broadcast_to(np.atleast_3d(pixels.shown), (*pixels.bands.shape[:2], 3)).copy()
        return windowed(pixels.shown, missing=pixels.missing(), inverted=pixels.min_is_white)
    pixels.info.pop("transparency", None)
    rgb = np.empty((pixels.height, pixels.width, 3), np.uint8)
    for top in range(0, pixels.height, _STRIP_ROWS):
        bottom = min(top + _STRIP_ROWS, pixels.height)
        rgb[top:bottom] = np.asarray(pixels.crop((0, top, pixels.width, bottom)).convert("RGB"))
    return rgb


def windowed(
    raw: NDArray[Any],
    samples: int = 1_000_000,
    *,
    missing: Bitmap | None = None,
    inverted: bool = False,
) -> Rgb:
    """Stretches values to 8-bit RGB between two percentiles, which ignores hot pixels.

    Pixels that are `missing` or hold no data are black, and have no part in the stretch.
    """
    raw = np.atleast_3d(raw)
    valid = ~is_no_data(raw, None)
    if missing is not None:
        valid[missing] = False
    low, high = _window(raw, valid, samples)
    if inverted:
        low, high = high, low
    rgb, kind = np.empty((*raw.shape[:2], 3), np.uint8), np.result_type(raw, np.float32)
    for top in range(0, len(raw), _STRIP_ROWS):
        rows = slice(top, top + _STRIP_ROWS)
        strip = np.where(valid[rows], raw[rows].astype(kind), low)
        rgb[rows] = ((strip - low) * (255 / (high - low))).clip(0, 255).round()
    return rgb


def _window(raw: NDArray[Any], valid: Bitmap, samples: int) -> tuple[float, float]:
    """The values that become black and white."""
    values = raw if valid.all() else raw[valid]
    if not values.size:
        return 0, 1
    step = max(1, round((values.size / samples) ** 0.5))
    sample = values[::step, ::step] if values is raw else values[:: step * step]
    low, high = np.percentile(sample.astype(np.float64), _PERCENTILES).tolist()
    least, most = float(values.min()), float(values.max())
    if high - low < _FINEST:  # a flat field: whatever differs from it is the target
        room = max(low - least, most - high)
        room = room if room > _FINEST else max(1, abs(low))
        return low - room, high + room
    room = (high - low) * _HEADROOM  # a tiny target lies beyond the percentiles
    return max(low - room, least), min(high + room, most)
