"""A sequence of frames, and the kind that is a folder of images."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Collection
from pathlib import Path
from threading import RLock
from typing import Any

from cachetools import LRUCache
from numpy.typing import NDArray

from skyloupe.core.errors import SkyloupeError, cause_of
from skyloupe.core.files import file_errors
from skyloupe.core.translation import tr
from skyloupe.media.decoding import SUFFIXES
from skyloupe.media.flight_log import FlightLog
from skyloupe.media.frame_order import first_gap, in_order
from skyloupe.media.picture import read_values, sha256_of

_USUAL_SUFFIXES = frozenset({".mp4", ".avi", ".mkv", ".mov", ".ts", ".mts", ".m2ts", ".m4v"})
VIDEO_SUFFIXES = _USUAL_SUFFIXES.union(
    (".webm", ".wmv", ".asf", ".flv", ".f4v", ".3gp", ".3g2", ".qt", ".ogv", ".mxf", ".nut"),
    (".mpg", ".mpeg", ".vob", ".m2t", ".m2v", ".dv", ".ivf", ".y4m"),
    (".h264", ".264", ".h265", ".265", ".hevc", ".mjpeg", ".mjpg"),
)
# Cameras' small previews, makers' own formats, and bare pixels.
UNREAD_VIDEO_SUFFIXES = frozenset(
    {".lrv", ".lrf", ".seq", ".csq", ".ats", ".ravi", ".insv", ".dav", ".braw", ".r3d", ".yuv"}
    | {".rm", ".rmvb"}
)
DEFAULT_RATE = 25.0

_CACHE_BYTES, _CACHE_FRAMES = 100_000_000, 16
_DIGESTED_BYTES = 1 << 20  # from each end: reading all of a flight would take minutes
_DIGESTED_FRAME_BYTES = 2 << 20  # of a folder, for the same reason


class Frames(ABC):
    """A sequence of frames. Each is RGB, or the file's own values if they have over 8 bits.

    It is safe to read from any thread, and its memory does not grow with its length.
    """

    def __init__(self, path: Path) -> None:
        self.path, self.rate = path, DEFAULT_RATE
        self.notice: str | None = None  # a warning for the user
        self._lock = RLock()
        self._cache: LRUCache[int, NDArray[Any]] = LRUCache(
            _CACHE_BYTES, lambda frame: max(frame.nbytes, _CACHE_BYTES // _CACHE_FRAMES)
        )

    @abstractmethod
    def __len__(self) -> int: ...

    def __getitem__(self, index: int) -> NDArray[Any]:
        if not 0 <= index < len(self):
            text = tr("{path}: has no frame {frame:,}, only {count:,}")
            raise SkyloupeError(text.format(path=self.path, frame=index + 1, count=len(self)))
        with self._lock:
            if (frame := self._cache.get(index)) is None:
                self._cache_frame(index, frame := self._decode(index))
            return frame

    def flight_log(self) -> FlightLog:
        """Reads the drone's log of these frames. It is empty if there is none."""
        return FlightLog()

    def close(self) -> None:
        self._cache.clear()

    @abstractmethod
    def _decode(self, index: int) -> NDArray[Any]: ...

    def _cache_frame(self, index: int, frame: NDArray[Any]) -> None:
        if frame.nbytes <= _CACHE_BYTES:
            self._cache[index] = frame


class FrameFolder(Frames):
    """A folder of images as frames. Their numbers may start anywhere."""

    def __init__(self, path: Path, part: range | None = None) -> None:
        super().__init__(path)
        with file_errors(path, "read"):
            names = (x.name for x in path.iterdir() if x.suffix.lower() in SUFFIXES)
            self._names = in_order([x for x in names if not x.startswith(".")])
        self._names = self._names[part.start : part.stop] if part else self._names
        if not self._names:
            raise SkyloupeError(tr("{path}: holds no frames").format(path=path))
        if gap := first_gap(self._names):
            text = tr("{path}: {later} follows {earlier}, so later frames may not fit the labels.")
            self.notice = text.format(path=path, later=gap[1], earlier=gap[0])

    def __len__(self) -> int:
        return len(self._names)

    def digest(self) -> str:
        """A hash of all the frames' sizes and of a sample of them. Names are ignored."""
        files = [self.path / name for name in self._names]
        try:
            sizes = [file.stat().st_size for file in files]
        except OSError as error:
            text = tr("{path}: cannot be read ({cause})")
            raise SkyloupeError(text.format(path=error.filename, cause=cause_of(error))) from error
        step = max(1, min(sum(sizes) // _DIGESTED_FRAME_BYTES, len(files) // 2))
        hashes = [sha256_of(file) for file in (*files[:-1:step], files[-1])]
        return hashlib.sha256(repr((sizes, hashes)).encode()).hexdigest()[:16]

    def _decode(self, index: int) -> NDArray[Any]:
        return read_values(self.path / self._names[index])


def without_copies(videos: Collection[Path]) -> list[Path]:
    """Of videos that share a stem, those in a usual container, if there are any.

    A raw stream or a WebM beside an MP4 of the same name is a copy of it.
    """
    return [x for x in videos if x.suffix.lower() in _USUAL_SUFFIXES] or list(videos)


def video_digest(video: Path) -> str:
    """A hash of a video file's size, start and end."""
    with file_errors(video, "read"):
        size = video.stat().st_size
        with video.open("rb") as file:
            head = file.read(_DIGESTED_BYTES)
            file.seek(max(0, size - _DIGESTED_BYTES))
            return hashlib.sha256(b"%d" % size + head + file.read()).hexdigest()[:16]
