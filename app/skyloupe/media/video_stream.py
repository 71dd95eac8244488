"""The pictures in a video file as FFmpeg gives them: packets, and the frames decoded from them."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import av
import numpy as np
from av.container import InputContainer
from av.stream import Disposition

from skyloupe.core.box import Box
from skyloupe.core.errors import SkyloupeError, cause_of
from skyloupe.core.translation import tr
from skyloupe.media.decoding import MAX_PIXELS
from skyloupe.media.orientation import Orientation

# These have no index, and their clock may be missing or start again, so a seek goes by bytes.
_STREAMED = "mpegts", "mpeg", "mpegvideo", "h264", "hevc", "m4v", "mjpeg", "jpeg_pipe"
_INDEXED = "mov", "avi", "matroska", "asf", "flv", "mxf", "ogg", "nut", "ivf", "dv", "yuv4mpegpipe"
_WITHOUT_PTS = "avi", "asf", "mpeg"  # FFmpeg guesses when their frames are shown
# Playlists are not allowed, because FFmpeg would open any file or URL in them.
_OPTIONS = {"format_whitelist": ",".join(_STREAMED + _INDEXED), "protocol_whitelist": "file"}
_INDEXED_LAST = ".mp4", ".mov", ".m4v"


class PacketId(NamedTuple):
    """Tells a packet from the others after a seek. An edit list may use the same bytes twice."""

    position: int | None
    size: int
    time: int | None


class Decoded(NamedTuple):
    packet: int  # the one that held the frame, counted in the order of the file
    frame: av.VideoFrame


class VideoStream:
    """The first video stream of a file. Packets are counted, since timestamps may be wrong."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._open()
        self.is_streamed = self.container.format.name in _STREAMED
        self._has_pts = self.container.format.name not in _WITHOUT_PTS

    def close(self) -> None:
        self.container.close()
        self._is_open = False

    def time_of(self, packet: "av.Packet[av.VideoStream]") -> int | None:
        return packet.pts if self._has_pts else packet.dts

    def id_of(self, packet: "av.Packet[av.VideoStream]") -> PacketId:
        return PacketId(packet.pos, packet.size, None if self.is_streamed else self.time_of(packet))

    def frames(self, start: int, keyframes: Mapping[int, PacketId]) -> Iterator[Decoded]:
        """Decodes from a packet on, and skips what is damaged. `keyframes` helps to find it."""
        decoder, number = None, start
        for number, packet in enumerate(self._packets_from(start, keyframes), start):
            decoder = self.video.codec_context
            packet.pts = number  # the decoder passes it on to the frame, whenever that is shown
            with suppress(av.FFmpegError):
                yield from (_decoded(frame, number) for frame in decoder.decode(packet))
        with suppress(av.FFmpegError):
            yield from (_decoded(x, number) for x in (decoder.decode(None) if decoder else ()))

    def _open(self) -> None:
        self.container = _open_container(self.path)
        videos = self.container.streams.video
        video = next((x for x in videos if not x.disposition & Disposition.attached_pic), None)
        if not (video and video.codec_context) or video.width * video.height > MAX_PIXELS:
            self.close()
            text = tr("{path}: has no pictures of a known codec and a usable size")
            raise SkyloupeError(text.format(path=self.path))
        video.codec_context.options = {"max_pixels": str(MAX_PIXELS)}  # the size may change later
        self.video, self._is_open, self._is_unread = video, True, True

    def packets(self) -> Iterator["av.Packet[av.VideoStream]"]:
        """From where the file was left. AVI marks a dropped frame with an empty packet."""
        self._is_unread = False
        with suppress(av.FFmpegError):  # the rest of the file is damaged
            yield from (packet for packet in self.container.demux(self.video) if packet.size)

    def _packets_from(
        self, start: int, keyframes: Mapping[int, PacketId]
    ) -> Iterator["av.Packet[av.VideoStream]"]:
        if start and self._is_open and (found := self._seek(start, keyframes)):
            return found
        if start or not (self._is_open and self._is_unread):
            self.close()
            self._open()
        return (packet for number, packet in enumerate(self.packets()) if number >= start)

    def _seek(
        self, start: int, keyframes: Mapping[int, PacketId]
    ) -> Iterator["av.Packet[av.VideoStream]"] | None:
        """Some containers land after the packet that was asked for, so earlier ones are tried."""
        goal = keyframes[start]
        earlier = (keyframes[x] for x in range(start, 0, -1) if x in keyframes)
        for _, near in zip(range(4), earlier, strict=False):
            offset = near.position if self.is_streamed else near.time
            if offset is None or goal.position is None:
                continue
            with suppress(av.FFmpegError):
                self.container.seek(
                    offset, stream=self.video, unsupported_byte_offset=self.is_streamed
                )
                for packet in (packets := self.packets()):
                    if self.id_of(packet) == goal:
                        return chain([packet], packets)
                    if (packet.pos or 0) > goal.position:
                        break
        return None


def orientation_of(frame: av.VideoFrame) -> Orientation:
    """How a player turns and mirrors a frame, to the nearest right angle."""
    stored, matrix = Box.of_size(frame.width, frame.height), frame.side_data.get("DISPLAYMATRIX")
    if matrix is None:
        return Orientation(stored)
    a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].tolist()
    if abs(b) > abs(a):  # a player shows (x, y) at (ax + cy, bx + dy)
        return Orientation(stored, ((5, 8), (6, 7))[c < 0][b < 0])
    return Orientation(stored, ((1, 4), (2, 3))[a < 0][d < 0])


def describe_failure(error: av.FFmpegError) -> str:
    """FFmpeg's words for an error. The usual ones are in the user's language."""
    if isinstance(error, av.InvalidDataError):
        return tr("Invalid data found when processing input")
    return tr(error.strerror or cause_of(error))


def _decoded(frame: av.VideoFrame, latest: int) -> Decoded:
    return Decoded(latest if frame.pts is None else frame.pts, frame)


def _open_container(path: Path) -> InputContainer:
    try:
        return av.open(str(path.absolute()), options=_OPTIONS, metadata_errors="ignore")
    except av.FFmpegError as error:
        unindexed = path.suffix.lower() in _INDEXED_LAST and isinstance(error, ValueError)
        text = tr("{path}: cannot be read as video ({cause}).")
        if unindexed:
            text = tr(
                "{path}: cannot be read as video ({cause}). If the recording was cut short, its "
                "index was never written."
            )
        raise SkyloupeError(text.format(path=path, cause=describe_failure(error))) from error
