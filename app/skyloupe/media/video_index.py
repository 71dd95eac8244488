"""The index of a video's frames, read from its packets' headers. Nothing is decoded."""

from dataclasses import dataclass, field
from pathlib import Path

import av
from av.container import InputContainer

_TS_PACKET_BYTES = 188, 192
_TOLERANCE_SECONDS = 0.5


@dataclass(frozen=True, slots=True)
class VideoIndex:
    times: list[int]  # of the frames, in the order in which they are shown
    keys: list[int]  # the times of the keyframes
    timed: bool  # if not, `times` only counts, and frames are found by decoding from the start
    truncated: bool


@dataclass(slots=True)
class _Packets:
    """The video stream's packets, in the order in which they are stored."""

    shown: list[int | None] = field(default_factory=list)
    decoded: list[int | None] = field(default_factory=list)
    keys: list[int] = field(default_factory=list)
    hidden: int = 0  # decoded only for the sake of later frames, after a cut with no re-encoding
    end: float = 0  # in seconds, of any stream
    truncated: bool = False


def build_index(container: InputContainer, path: Path) -> VideoIndex:
    packets = _read_packets(container)
    truncated = packets.truncated or _is_shorter_than_declared(container, path, packets)
    count = len(packets.shown) - truncated  # the last may be incomplete
    times = sorted({time for time in packets.shown[:count] if time is not None})
    # AVI stores no presentation times, so with reordered frames only counting is exact.
    reordered = container.streams.video[0].codec_context.has_b_frames
    if len(times) < count or (container.format.name == "avi" and reordered):
        return VideoIndex(list(range(count - 2 * truncated)), [], False, truncated)
    keys = sorted(packets.keys)
    if keys and not packets.hidden:  # a stream may start between keyframes
        times = [time for time in times if time >= keys[0]]
    if truncated and times and (last := packets.decoded[count - 1]) is not None:
        times = [time for time in times if time <= last]  # a later one may lack its predecessors
    return VideoIndex(times, keys, True, truncated)


def _read_packets(container: InputContainer) -> _Packets:
    packets, picture = _Packets(), container.streams.video[0].index
    try:
        for packet in container.demux():
            if packet.pts is not None and packet.time_base:
                end = (packet.pts + (packet.duration or 0)) * packet.time_base.numerator
                packets.end = max(packets.end, end / packet.time_base.denominator)
            if packet.stream_index != picture or not packet.size:
                continue
            packets.truncated = packet.is_corrupt
            if packet.is_discard:
                packets.hidden += 1
                continue
            packets.shown.append(packet.pts)
            packets.decoded.append(packet.dts)
            if packet.is_keyframe and packet.pts is not None:
                packets.keys.append(packet.pts)
    except av.FFmpegError:
        packets.truncated = True
    return packets


def _is_shorter_than_declared(container: InputContainer, path: Path, packets: _Packets) -> bool:
    kind, size = container.format.name, path.stat().st_size
    if kind == "mpegts":
        return all(size % length for length in _TS_PACKET_BYTES)
    if kind == "avi":  # its count of frames includes the dropped ones, so go by its bytes
        with path.open("rb") as file:
            return int.from_bytes(file.read(8)[4:], "little") > size
    if kind.startswith("matroska"):
        return (container.duration or 0) / av.time_base - packets.end > _TOLERANCE_SECONDS
    return not packets.hidden and container.streams.video[0].frames > len(packets.shown)
