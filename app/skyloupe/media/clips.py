"""Writing a short video that any player opens."""

from collections.abc import Iterable
from fractions import Fraction
from pathlib import Path

from skyloupe.core.errors import SkyloupeError, cause_of
from skyloupe.core.files import staging
from skyloupe.core.translation import tr
from skyloupe.media.picture import Rgb


def write_clip(path: Path, frames: Iterable[Rgb], size: tuple[int, int], rate: float) -> None:
    """Writes an H.264 MP4 atomically. The width and height must be even."""
    import av  # late, so that FFmpeg does not slow every start

    exact_rate = Fraction(rate).limit_denominator(1001)
    try:
        with staging(path) as staged, av.open(str(staged), "w", "mp4") as container:
            options = {"crf": "18", "preset": "veryfast", "g": "25"}
            stream = container.add_stream("h264", exact_rate, options)
            (stream.width, stream.height), stream.pix_fmt = size, "yuv420p"
            for rgb in frames:
                container.mux(stream.encode(av.VideoFrame.from_ndarray(rgb, "rgb24")))
            container.mux(stream.encode())
    except (OSError, av.FFmpegError) as error:
        text = tr("{path}: cannot be written ({cause})")
        raise SkyloupeError(text.format(path=path, cause=cause_of(error))) from error
