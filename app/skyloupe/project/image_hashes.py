"""The hashes of a folder's images, cached so that a file is read again only once it has changed.

The cache is in the user's own folder, since opening a project writes nothing into it.
"""

import hashlib
import json
import os
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import msgspec

from skyloupe.core.errors import SkyloupeError
from skyloupe.core.files import write_atomically
from skyloupe.core.user_folders import user_cache_folder
from skyloupe.media.picture import Fingerprint, has_stable_time, read_fingerprint, sha256_of

FOLDER = user_cache_folder() / "hashes"

_WORTH_SAVING_SECONDS = 0.5


class FileState(NamedTuple):
    size: int
    modified: int
    changed: int  # a rename counts too, except on Windows
    inode: int


class _Cache(msgspec.Struct):
    files: dict[str, tuple[FileState, str]] = {}  # by name
    sizes: dict[str, int] = {}  # by the file's hash, also of files that are gone
    pixels: dict[str, str] = {}  # by the file's hash


class ImageHashes:
    """The cached hashes of one folder. That of a file that cannot be read is empty."""

    def __init__(self, media: Path) -> None:
        self.media = media
        name = hashlib.sha256(os.fsencode(media)).hexdigest()[:24]
        self._path = FOLDER / name
        self._seconds = 0.0
        try:
            # The standard library's JSON, since it can hold file names that are not UTF-8.
            self._cache = msgspec.convert(json.loads(self._path.read_bytes()), _Cache)
        except (OSError, ValueError, RecursionError, msgspec.ValidationError):
            self._cache = _Cache()

    def of_file(self, name: str, state: FileState) -> str:
        if (known := self._cache.files.get(name)) and known[0] == state:
            return known[1]
        start, is_stable = time.monotonic(), has_stable_time(max(state.modified, state.changed))
        try:
            sha256 = sha256_of(self.media / name)
        except SkyloupeError:
            return ""
        self._seconds += time.monotonic() - start
        if state_of(self.media / name) == state:
            self._cache.sizes[sha256] = state.size
            if is_stable:
                self._cache.files[name] = state, sha256
        return sha256

    def of_pixels(self, name: str, sha256: str) -> str:
        """The `pixel_key` of the file, whose hash is `sha256`."""
        if sha256 not in self._cache.pixels:
            start = time.monotonic()
            with suppress(SkyloupeError):
                image = read_fingerprint(self.media / name)
                self._cache.pixels[image.sha256] = pixel_key(image)
            self._seconds += time.monotonic() - start
        return self._cache.pixels.get(sha256, "")

    def size_of(self, sha256: str) -> int | None:
        """The size of the file with this hash, if it was ever seen here."""
        return self._cache.sizes.get(sha256)

    def save(self) -> None:
        if self._seconds > _WORTH_SAVING_SECONDS:
            tables = {x: dict(y) for x, y in msgspec.structs.asdict(self._cache).items()}
            with suppress(OSError):
                write_atomically(self._path, json.dumps(tables).encode())
            self._seconds = 0


def pixel_key(image: Fingerprint) -> str:
    """A key shared by files with the same pixels. It is empty if they are not known."""
    return image.pixels_sha256 and f"{image.width}x{image.height} {image.pixels_sha256}"


def state_of(path: Path) -> FileState | None:
    with suppress(OSError, ValueError):
        stat = path.stat()
        return FileState(stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns, stat.st_ino)
    return None
