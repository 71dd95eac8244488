"""A video file, frame by frame. Frames are found by timestamp, so any frame rate is exact."""

import bisect
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import av
import numpy as np
from av.container import InputContainer
from numpy.typing import NDArray

from skyloupe.core.errors import SkyloupeError, cause_of
from skyloupe.media.decoding import MAX_PIXELS
from skyloupe.media.frames import DEFAULT_RATE, Frames
from skyloupe.media.video_index import build_index

# Playlists are not allowed, because FFmpeg would open any file or URL in them.
_CONTAINERS = {"format_whitelist": "mov,avi,matroska,mpegts", "protocol_whitelist": "file"}
_INDEXED_LAST = ".mp4", ".mov", ".m4v"
_KEPT_BEHIND = 12  # frames decoded on the way to a seek's goal, which makes stepping back quick


class Video(Frames):
    def __init__(self, path: Path, *, stills: bool = False) -> None:
        """With `stills`, frames are rotated as in a player. Labels refer to unrotated ones."""
        super().__init__(path)
        self._stills = stills
        self._container = self._open()
        self._decoded: Iterator[av.VideoFrame] = iter(())
        self._next = -1  # the frame that `_decoded` yields next, if that is known
        try:
            self._index = build_index(self._container, path)
            if not self._index.times:
                raise SkyloupeError(f"{path}: holds no frames")
        except BaseException:
            self.close()
            raise
        stream = self._container.streams.video[0]
        self.rate = float(stream.average_rate or stream.guessed_rate or DEFAULT_RATE)
        self._tick = float(stream.time_base or 0) if self._index.timed else 0
        if self._index.truncated:
            self.notice = f"{path}: cut short or damaged. It opens up to frame {len(self):,}."

    def __len__(self) -> int:
        return len(self._index.times)

    def seconds_at(self, index: int) -> float:
        """The time of a frame since the first, from its timestamp where it has one."""
        times = self._index.times
        return (times[index] - times[0]) * self._tick if self._tick else index / self.rate

    def close(self) -> None:
        with self._lock:
            self._decoded, self._next = iter(()), -1
            self._container.close()
            super().close()

    def _open(self) -> InputContainer:
        path = self.path
        try:
            container = av.open(str(path.absolute()), options=_CONTAINERS, metadata_errors="ignore")
        except av.FFmpegError as error:
            unindexed = path.suffix.lower() in _INDEXED_LAST and isinstance(error, ValueError)
            hint = " If the recording was cut short, its index was never written." * unindexed
            message = f"{path}: cannot be read as video ({error.strerror}).{hint}"
            raise SkyloupeError(message) from error
        stream = next(iter(container.streams.video), None)
        if not (stream and stream.codec_context) or stream.width * stream.height > MAX_PIXELS:
            container.close()
            raise SkyloupeError(f"{path}: has no pictures of a known codec and a usable size")
        return container

    def _decode(self, index: int) -> NDArray[Any]:
        times, keys = self._index.times, self._index.keys
        key = bisect.bisect(keys, times[index]) - 1
        # Decoding onwards is faster than seeking, unless a keyframe lies on the way.
        ahead = 0 <= self._next <= index and (
            index == self._next or key < 0 or keys[key] <= times[self._next]
        )
        try:
            if ahead and (frame := self._advance(index)) is not None:
                return frame
            # Some containers land after the keyframe that was asked for.
            for start in (*(k for k in (key, key - 1, key - 4) if k > 0), None):
                self._rewind(start)
                if (frame := self._advance(index)) is not None:
                    return frame
            cause = "it is missing from the stream"
        except av.FFmpegError as error:
            cause = error.strerror or cause_of(error)
        self._next = -1
        raise SkyloupeError(f"{self.path}: frame {index + 1:,} cannot be decoded ({cause})")

    def _rewind(self, key: int | None) -> None:
        self._decoded = iter(())
        if key is None:
            self._container.close()
            self._container = self._open()
        else:
            self._container.seek(self._index.keys[key], stream=self._container.streams.video[0])
        self._decoded, self._next = self._frames(), 0

    def _frames(self) -> Iterator[av.VideoFrame]:
        """Decodes frames. It skips damaged packets, so that buffered frames still arrive."""
        stream = self._container.streams.video[0]
        for packet in self._container.demux(stream):
            with suppress(av.InvalidDataError):
                yield from stream.decode(packet)

    def _advance(self, index: int) -> NDArray[Any] | None:
        for frame in self._decoded:
            number = self._next
            if self._index.timed:
                number = bisect.bisect_left(self._index.times, frame.pts or 0)
                if number < len(self) and self._index.times[number] != frame.pts:
                    continue
            self._next = number + 1
            if number > index:
                return None
            if number == index:
                return _as_shown(frame) if self._stills else _pixels(frame)
            if number >= index - _KEPT_BEHIND and not self._stills:
                self._cache_frame(number, _pixels(frame))
        return None


def _pixels(frame: av.VideoFrame) -> NDArray[Any]:
    deep = frame.format.name.startswith("gray") and frame.format.components[0].bits > 8
    return frame.to_ndarray(format="gray16le" if deep else "rgb24")


def _as_shown(frame: av.VideoFrame) -> NDArray[Any]:
    pixels, matrix = _pixels(frame), frame.side_data.get("DISPLAYMATRIX")
    if matrix is None:
        return pixels
    a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].tolist()
    if abs(b) > abs(a):  # a player shows (x, y) at (ax + cy, bx + dy)
        pixels, a, d = pixels.swapaxes(0, 1), c, b
    return np.ascontiguousarray(pixels[:: -1 if d < 0 else 1, :: -1 if a < 0 else 1])
