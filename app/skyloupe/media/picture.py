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
from PIL import Image, ImageOps

from skyloupe.core.box import Box
from skyloupe.core.errors import cause_of
from skyloupe.media.decoding import ImageError, open_image
from skyloupe.media.orientation import Orientation

Rgb = NDArray[np.uint8]

_PERCENTILES = (0.1, 99.9)
_HEADROOM = 0.4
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
    """An upright image. `raw` holds the file's own values where they have more than 8 bits."""

    rgb: Rgb
    fingerprint: Fingerprint
    raw: NDArray[Any] | None = None

    @property
    def frame(self) -> Box:
        return self.fingerprint.frame

    def values_at(self, x: int, y: int) -> list[float]:
        values = self.rgb if self.raw is None else self.raw
        return list(np.atleast_1d(values[y, x]).tolist())


def read_picture(path: str | Path) -> Picture:
    """Reads an image upright, without alpha. 16-bit and float values are stretched."""
    path = Path(path)
    with open_image(path) as image:
        rgb, raw = _decode(image, path)
    hashes = sha256_of(path), _sha256_of_pixels(rgb if raw is None else raw)
    return Picture(rgb, Fingerprint(rgb.shape[1], rgb.shape[0], *hashes), raw)


def read_fingerprint(path: Path) -> Fingerprint:
    return _fingerprint_of_bytes(path, sha256_of(path))


@lru_cache(_CACHED_FILES)
def _fingerprint_of_bytes(path: Path, _sha256: str) -> Fingerprint:
    return read_picture(path).fingerprint


def read_values(path: Path) -> NDArray[Any]:
    """Upright RGB, or the file's own values where they have more than 8 bits."""
    with open_image(path) as image:
        if image.mode.startswith(("I", "F")):
            return np.asarray(image)
        rgb, raw = _decode(image, path)
    return rgb if raw is None else raw


def read_frame(path: Path) -> Box:
    """The upright size of an image, read without decoding it."""
    return Orientation.of(path).upright


def check_unresized(path: Path, annotated: Box) -> None:
    if read_frame(path) != annotated:
        raise ImageError(path, "its size has changed since it was annotated")


def read_thumbnail(path: Path, side: int) -> Rgb:
    with open_image(path) as image:
        image.draft("RGB", (side, side))  # a JPEG then decodes at an eighth of its size
        rgb, _ = _decode(image, path)
    return _with_longer_side(rgb, side)


def shrunk(rgb: Rgb, side: int) -> Rgb:
    """The image scaled down so that its longer side is at most `side`."""
    return _with_longer_side(rgb, min(side, max(rgb.shape[:2])))


def _with_longer_side(rgb: Rgb, side: int) -> Rgb:
    scale = side / max(rgb.shape[:2])
    size = max(1, round(rgb.shape[1] * scale)), max(1, round(rgb.shape[0] * scale))
    return np.asarray(cv2.resize(rgb, size, interpolation=cv2.INTER_AREA), np.uint8)


def sha256_of(path: Path) -> str:
    try:
        stat = path.stat()
        if not has_stable_time(max(stat.st_mtime_ns, stat.st_ctime_ns)):
            return _hash_file.__wrapped__(path, None)
        return _hash_file(path, (stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns))
    except OSError as error:
        raise ImageError(path, f"cannot be read ({cause_of(error)})") from error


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
        digest.update(np.ascontiguousarray(values[top : top + _STRIP_ROWS], kind).data)
    return digest.hexdigest()


def _decode(image: Image.Image, path: Path) -> tuple[Rgb, NDArray[Any] | None]:
    if _is_16_bit_colour(image):  # Pillow would keep only the high byte
        flags = cv2.IMREAD_ANYDEPTH | cv2.IMREAD_COLOR
        bgr = cv2.imdecode(np.fromfile(path, np.uint8), flags)
        if bgr is None:
            raise ImageError(path, "its 16-bit data is damaged")
        return windowed(bgr[..., ::-1]), bgr[..., ::-1]
    ImageOps.exif_transpose(image, in_place=True)
    if image.mode.startswith(("I", "F")):
        raw = np.asarray(image)
        return windowed(raw), raw
    image.info.pop("transparency", None)
    rgb = np.empty((image.height, image.width, 3), np.uint8)
    for top in range(0, image.height, _STRIP_ROWS):
        bottom = min(top + _STRIP_ROWS, image.height)
        rgb[top:bottom] = np.asarray(image.crop((0, top, image.width, bottom)).convert("RGB"))
    return rgb, None


def _is_16_bit_colour(image: Image.Image) -> bool:
    tiles = getattr(image, "tile", ())
    return image.mode in ("RGB", "RGBA") and any(
        depth in str(tile.args) for tile in tiles[:1] for depth in (";16B", ";16L", ";16N")
    )


def windowed(raw: NDArray[Any], samples: int = 1_000_000) -> Rgb:
    """Stretches values to 8-bit RGB between two percentiles, which ignores hot pixels."""
    step = max(1, round((raw.size / samples) ** 0.5))
    sample = raw[::step, ::step].astype(np.float32)
    sample = sample[np.isfinite(sample)]
    low, high = np.percentile(sample, _PERCENTILES).tolist() if sample.size else (0, 0)
    least, most = float(np.nanmin(raw)), float(np.nanmax(raw))
    if high == low:  # a flat field: whatever differs from it is the target
        room = max(low - least, most - high)
        low, high = (low - room, high + room) if 0 < room < np.inf else (low - 1, high + 1)
    else:  # a tiny target lies beyond the percentiles, and needs room to stand out
        room = (high - low) * _HEADROOM
        low, high = max(low - room, least), min(high + room, most)
    rgb = np.empty((*raw.shape[:2], 3), np.uint8)
    for top in range(0, len(raw), _STRIP_ROWS):
        strip = (raw[top : top + _STRIP_ROWS].astype(np.float32) - low) * (255 / (high - low))
        rgb[top : top + _STRIP_ROWS] = np.atleast_3d(np.nan_to_num(strip).clip(0, 255).round())
    return rgb
