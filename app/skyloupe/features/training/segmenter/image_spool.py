"""Keeping training images in a temporary file, when they are too many for memory."""

import math
import mmap
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from tempfile import TemporaryFile
from threading import Lock
from typing import IO, NamedTuple

import numpy as np
from numpy.typing import NDArray

from skyloupe.core.errors import SkyloupeError, cause_of
from skyloupe.core.translation import tr
from skyloupe.core.user_folders import user_cache_folder
from skyloupe.inference.segmenters.training import TrainingImage

# Not the system's temporary folder, which may itself be in memory.
FOLDER = user_cache_folder()


class _Place(NamedTuple):
    offset: int
    shape: tuple[int, ...]


class SpooledImage(NamedTuple):
    rgb: _Place
    truth: _Place
    targets: NDArray[np.float64]
    known: _Place | None


class ImageSpool:
    """Any thread may write to it. The images are read back through one memory map."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._lock = file, Lock()

    def write(self, image: TrainingImage) -> SpooledImage:
        known = None if image.known is None else self._write(image.known)
        return SpooledImage(self._write(image.rgb), self._write(image.truth), image.targets, known)

    def read(self, images: Sequence[SpooledImage]) -> list[TrainingImage]:
        """Read-only images, whose pixels the system loads when they are used."""
        self._file.flush()
        data = np.frombuffer(mmap.mmap(self._file.fileno(), 0, access=mmap.ACCESS_READ), np.uint8)

        def view(place: _Place) -> NDArray[np.uint8]:
            return data[place.offset : place.offset + math.prod(place.shape)].reshape(place.shape)

        return [
            TrainingImage(view(x.rgb), view(x.truth), x.targets, view(x.known) if x.known else None)
            for x in images
        ]

    def _write(self, pixels: NDArray[np.uint8]) -> _Place:
        with self._lock:
            place = _Place(self._file.tell(), pixels.shape)
            self._file.write(pixels.tobytes())
        return place


@contextmanager
def open_spool() -> Iterator[ImageSpool]:
    """The system deletes its file once no image uses it, also on Windows and after a crash."""
    try:
        FOLDER.mkdir(parents=True, exist_ok=True)
        with TemporaryFile(dir=FOLDER) as file:
            yield ImageSpool(file)
    except OSError as error:
        text = tr("{folder}: cannot hold the training images ({cause})")
        raise SkyloupeError(text.format(folder=FOLDER, cause=cause_of(error))) from error
