"""Generated videos and tracks."""

import json
from fractions import Fraction

import av
import numpy as np

from skyloupe.core.track import Track

BITS = 10


def numbered_frame(number):
    """Shows its number in binary, as wide bars that survive any codec."""
    bars = np.array([number >> bit & 1 for bit in range(BITS)], np.uint8) * 200 + 20
    frame = np.tile(np.repeat(bars, 16), (96, 1))
    frame[64:] = np.random.default_rng(number).integers(0, 255, (32, 160))
    return np.repeat(frame[..., None], 3, axis=2)


def number_on(frame):
    return sum(int(frame[30, 16 * bit + 8, 0] > 120) << bit for bit in range(BITS))


def write_video(
    path,
    count,
    codec="h264",
    *,
    times=None,
    container_options=None,
    metadata=(),
    first=0,
    zoom=1,
    **options,
):
    """`times` are in hundredths of a second, and `first` is the number on the first frame."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(str(path), "w", options=container_options) as container:
        container.metadata.update(metadata)
        stream = container.add_stream(
            codec,
            100 if times else 25,
            {
                "g": "12",
                "bf": "2",
                "sc_threshold": "1000000000" if codec != "h264" else "0",
                **options,
            },
        )
        stream.width, stream.height, stream.pix_fmt = 160 * zoom, 96 * zoom, "yuv420p"
        for number in range(count):
            frame = av.VideoFrame.from_ndarray(numbered_frame(first + number), "rgb24")
            if times:
                frame.pts, frame.time_base = times[number], Fraction(1, 100)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def track_of(rows):
    """An empty row is an absence."""
    boxes = np.array([row or [0, 0, 0, 0] for row in rows], float).reshape(-1, 4)
    return Track(boxes, np.array([bool(row) for row in rows]))


def gliding(length, speed=2, size=(20, 10)):
    return [[10 + speed * frame, 40, *size] for frame in range(length)]


def write_rows(path, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(",".join(map(str, row)) + "\n" if row else "[]\n" for row in rows))
    return path


def write_label_json(path, rows, **extras):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(
        json.dumps({"exist": [int(bool(row)) for row in rows], "gt_rect": rows, **extras})
    )
    return path


def srt_of(entries, seconds_each):
    def clock(seconds):
        minutes, milliseconds = divmod(int(1000 * seconds + 1e-6), 60_000)
        return f"00:{minutes:02}:{milliseconds // 1000:02},{milliseconds % 1000:03}"

    return "".join(
        f"{index + 1}\n{clock(index * seconds_each)} --> {clock((index + 1) * seconds_each)}\n"
        f"{entry}\n\n"
        for index, entry in enumerate(entries)
    )


def climbing_log(count, seconds_each):
    """A flight log whose height above take-off is the index of the entry."""
    entry = (
        "[latitude: 46.512345] [longitude: 8.254321] [rel_alt: {:.3f} abs_alt: {:.3f}] "
        "[gb_yaw: 12.0 gb_pitch: -60.0 gb_roll: 0.0]"
    )
    return srt_of((entry.format(x, 800 + x) for x in range(count)), seconds_each)
