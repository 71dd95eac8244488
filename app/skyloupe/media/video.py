"""A video file, frame by frame. Frames are found by timestamp, so any frame rate is exact."""

import bisect
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import av
from numpy.typing import NDArray

from skyloupe.core.errors import SkyloupeError, cause_of
from skyloupe.media.decoding import MAX_PIXELS
from skyloupe.media.frames import DEFAULT_RATE, Frames

VIDEO_SUFFIXES = frozenset({".mp4", ".avi", ".mkv", ".mov", ".ts", ".mts", ".m2ts", ".m4v"})

# Not playlists, which would have FFmpeg open whatever they name.
_CONTAINERS = {"format_whitelist": "mov,avi,matroska,mpegts", "protocol_whitelist": "file"}
_KEPT_BEHIND = 12  # frames decoded on the way to a seek's goal, which makes stepping back quick
_TS_PACKET = 188, 192


class Video(Frames):
    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._container = self._open()
        self._decoded: Iterator[av.VideoFrame] = iter(())
        self._next = -1  # the frame that `_decoded` yields next, if that is known
        try:
            self._build_index()
        except BaseException:
            self.close()
            raise

    def __len__(self) -> int:
        return len(self._times)

    def close(self) -> None:
        with self._lock:
            self._decoded, self._next = iter(()), -1
            self._container.close()

    def _open(self) -> "av.container.InputContainer":
        try:
            container = av.open(
                str(self.path.absolute()), options=_CONTAINERS, metadata_errors="ignore"
            )
        except av.FFmpegError as error:
            cut = self.path.suffix.lower() in (".mp4", ".mov", ".m4v") and isinstance(
                error, ValueError
            )
            hint = " If the recording was cut short, its index was never written." if cut else ""
            raise SkyloupeError(
                f"{self.path}: cannot be read as video ({error.strerror}).{hint}"
            ) from error
        if not container.streams.video:
            container.close()
            raise SkyloupeError(f"{self.path}: has no video stream")
        return container

    def _build_index(self) -> None:
        """Reads the packets' headers, and decodes nothing."""
        stream = self._container.streams.video[0]
        if stream.codec_context is None or stream.width * stream.height > MAX_PIXELS:
            raise SkyloupeError(f"{self.path}: its codec is unknown, or its frames are too large")
        self.rate = float(stream.average_rate or stream.guessed_rate or DEFAULT_RATE)
        packets, damaged = self._read_packets()
        times = [pts for pts, _, _ in packets if pts is not None]
        # AVI stores no presentation times, so with reordered frames only counting is exact.
        reordered_avi = self._container.format.name == "avi" and stream.codec_context.has_b_frames
        self._timed = len(set(times)) == len(packets) and not reordered_avi
        self._keys = (
            sorted(pts for pts, _, key in packets if key and pts is not None) if self._timed else []
        )
        first = self._keys[0] if self._keys and not self._has_lead_in else min(times, default=0)
        self._times = (
            sorted(x for x in times if x >= first) if self._timed else list(range(len(packets)))
        )
        if self._times and (damaged or self._ends_early(len(packets))):
            # A frame shown after the last one that arrived may have lost its predecessors.
            last = packets[-1][1] if self._timed else len(packets) - 1 - 2 * bool(reordered_avi)
            self._times = (
                self._times[: bisect.bisect(self._times, last)] if last is not None else self._times
            )
            self.notice = f"{self.path}: cut short or damaged. It opens up to frame {len(self):,}."
        if not self._times:
            raise SkyloupeError(f"{self.path}: holds no frames")

    def _read_packets(self) -> tuple[list[tuple[int | None, int | None, bool]], bool]:
        """Each whole packet's times and whether it is a keyframe; and whether the end is cut."""
        packets, damaged, self._has_lead_in = [], False, False
        try:
            for packet in self._container.demux(video=0):
                if packet.size:
                    damaged = packet.is_corrupt
                    self._has_lead_in |= packet.is_discard
                    if not packet.is_discard:
                        packets.append((packet.pts, packet.dts, packet.is_keyframe))
        except av.FFmpegError:
            return packets, True
        if self._container.format.name == "mpegts":
            damaged |= all(self.path.stat().st_size % size for size in _TS_PACKET)
        return packets[: len(packets) - damaged], damaged

    def _ends_early(self, packets: int) -> bool:
        """By what the header promises."""
        container, stream = self._container, self._container.streams.video[0]
        if container.format.name.startswith("matroska"):
            promised = (
                (container.duration or 0) / av.time_base if len(container.streams) == 1 else 0
            )
            return promised - float(self._times[-1] * (stream.time_base or 0)) > max(
                0.5, 4 / self.rate
            )
        if container.format.name == "avi":  # its count of frames includes the dropped ones
            with self.path.open("rb") as file:
                return int.from_bytes(file.read(8)[4:], "little") > self.path.stat().st_size
        return stream.frames > packets and not self._has_lead_in

    def _decode(self, index: int) -> NDArray[Any]:
        try:
            key = bisect.bisect(self._keys, self._times[index]) - 1
            ahead = 0 <= self._next <= index and (
                key < 0 or self._keys[key] <= self._times[self._next] or index == self._next
            )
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
            self._container.seek(self._keys[key], stream=self._container.streams.video[0])
        self._decoded, self._next = self._frames(), 0

    def _frames(self) -> Iterator[av.VideoFrame]:
        """Passes over a damaged packet, so that the frames held back for reordering still come."""
        stream = self._container.streams.video[0]
        for packet in self._container.demux(stream):
            with suppress(av.InvalidDataError):
                yield from stream.decode(packet)

    def _advance(self, index: int) -> NDArray[Any] | None:
        for frame in self._decoded:
            number = self._next
            if self._timed:
                number = bisect.bisect_left(self._times, frame.pts or 0)
                if number < len(self) and self._times[number] != frame.pts:
                    continue
            self._next = number + 1
            if number >= index:
                return _pixels(frame) if number == index else None
            if number >= index - _KEPT_BEHIND:
                self._keep(number, _pixels(frame))
        return None


def _pixels(frame: av.VideoFrame) -> NDArray[Any]:
    deep = frame.format.name.startswith("gray") and frame.format.components[0].bits > 8
    return frame.to_ndarray(format="gray16le" if deep else "rgb24")
