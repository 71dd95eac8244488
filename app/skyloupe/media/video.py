"""A video file, frame by frame, as a player shows it."""

from collections.abc import Iterator
from contextlib import closing
from functools import lru_cache
from pathlib import Path
from typing import Any

import av
import numpy as np
from numpy.typing import NDArray

from skyloupe.core.errors import SkyloupeError
from skyloupe.core.files import file_errors
from skyloupe.core.translation import tr
from skyloupe.media.flight_log import FlightLog, read_flight_log
from skyloupe.media.frames import Frames
from skyloupe.media.orientation import Orientation
from skyloupe.media.video_index import VideoIndex, build_index
from skyloupe.media.video_stream import VideoStream, describe_failure, orientation_of

_KEPT_BEHIND = 12  # frames decoded on the way to a seek's goal, which makes stepping back quick


class Video(Frames):
    """Every frame has the size and the orientation of the first."""

    def __init__(self, path: Path, *, as_stored: bool = False, steps_back: bool = True) -> None:
        """`as_stored` ignores the rotation tag. `steps_back` keeps frames before a seek's goal."""
        super().__init__(path)
        self._kept_behind = _KEPT_BEHIND if steps_back else 0
        self._index, tagged = _index_of(path, version := _version(path)), _tag_of(path, version)
        self._orientation = Orientation(tagged.stored) if as_stored else tagged
        self._stream = VideoStream(path)
        self._decoded: Iterator[tuple[int, av.VideoFrame]] = iter(())
        self._last: int | None = None  # the frame that `_decoded` has just given
        self.rate = self._index.rate
        if self._index.truncated:
            text = tr("{path}: cut short or damaged. It opens up to frame {frame:,}.")
            self.notice = text.format(path=path, frame=len(self))

    def __len__(self) -> int:
        return len(self._index.seconds)

    def seconds_at(self, index: int) -> float:
        """The time of a frame since the first, from its timestamp where it has one."""
        return float(self._index.seconds[index])

    def flight_log(self) -> FlightLog:
        return read_flight_log(self.path, self._index.seconds.tolist())

    def close(self) -> None:
        with self._lock:
            self._decoded, self._last = iter(()), None
            self._stream.close()
            super().close()

    def _decode(self, index: int) -> NDArray[Any]:
        gop, last = self._index.gop_before(index), self._last
        try:
            # Decoding onwards is faster than seeking, unless a keyframe lies on the way.
            is_ahead = last is not None and self._index.firsts[gop] <= last + 1 <= index
            if is_ahead and (frame := self._advance(index)) is not None:
                return frame
            for start in _going_back(gop):
                self._decoded, self._last = self._index.frames(self._stream, start, index), None
                if (frame := self._advance(index)) is not None:
                    return frame
                if self._last is not None:  # earlier frames came, so more of them would not help
                    break
            cause = tr("it is damaged or missing")
        except av.FFmpegError as error:
            cause = describe_failure(error)
        self._last = None
        text = tr("{path}: frame {frame:,} cannot be decoded ({cause})")
        raise SkyloupeError(text.format(path=self.path, frame=index + 1, cause=cause))

    def _advance(self, index: int) -> NDArray[Any] | None:
        for number, frame in self._decoded:
            if number > index:
                break
            self._last = number
            if number == index:
                return self._pixels(frame)
            if number >= index - self._kept_behind:
                self._cache_frame(number, self._pixels(frame))
        return None

    def _pixels(self, frame: av.VideoFrame) -> NDArray[Any]:
        deep = frame.format.name.startswith("gray") and frame.format.components[0].bits > 8
        size, kind = self._orientation.stored, "gray16le" if deep else "rgb24"
        pixels = frame.to_ndarray(width=size.width, height=size.height, format=kind)
        if not self._orientation.is_turned:
            return pixels
        whole = pixels if deep else pixels.view("V3")  # moving three bytes at once halves the time
        return np.ascontiguousarray(self._orientation.turn_values(whole)).view(pixels.dtype)


def read_orientation(path: Path) -> Orientation:
    """A video's stored size and rotation tag. Only its first frame is read."""
    return _tag_of(path, _version(path))


def _going_back(gop: int) -> Iterator[int]:
    """A GOP, and then earlier ones in growing steps, down to the first."""
    step = 1
    yield gop
    while gop:
        gop, step = max(0, gop - step), 2 * step
        yield gop


def _version(path: Path) -> object:
    """Changes when the file does."""
    with file_errors(path, "read"):
        status = path.stat()
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


@lru_cache(maxsize=8)
def _index_of(path: Path, _version: object) -> VideoIndex:
    """Kept, since the player, the scores and carrying each open the same video."""
    with closing(VideoStream(path)) as stream, file_errors(path, "read"):
        return build_index(stream)


@lru_cache(maxsize=1024)
def _tag_of(path: Path, _version: object) -> Orientation:
    with closing(VideoStream(path)) as stream:
        for _, frame in stream.frames(0, {}):
            return orientation_of(frame)
    raise SkyloupeError(tr("{path}: holds no frames").format(path=path))
