"""Sampling a video, and flagging the frames that are not worth annotating."""

import math
import statistics
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import cv2
from numpy.typing import NDArray

from skyloupe.core.errors import SkyloupeError
from skyloupe.core.translation import tr, translatable
from skyloupe.media.flight import FlightTags
from skyloupe.media.footage import as_rgb
from skyloupe.media.picture import shrunk
from skyloupe.metrics.likeness import Appearance

if TYPE_CHECKING:
    from skyloupe.media.video import Video

DEFAULT_EVERY = 10
THUMBNAIL_SIDE = 160

# Sharpness depends on the camera and the ground, so a frame is compared with its neighbours.
_BLURRED_SHARE, _BEFORE, _AFTER = 0.5, 45, 4
_BLURRED_ANYWHERE = 0.04


@dataclass(frozen=True, slots=True)
class FrameInterval:
    """Which frames to sample: every Nth, or the first in each span of `seconds`."""

    every: int = DEFAULT_EVERY
    seconds: float | None = None

    def __post_init__(self) -> None:
        if self.every < 1 or not (self.seconds is None or 0 < self.seconds < math.inf):
            raise SkyloupeError("The step between frames must be a number above 0.")

    @classmethod
    def of(cls, every: int | None, seconds: float | None) -> "FrameInterval":
        """From the user's options, of which at most one may be given."""
        if every is not None and seconds is not None:
            raise SkyloupeError("Give --every or --seconds, not both.")
        return cls(DEFAULT_EVERY if every is None else every, seconds)

    def indices(self, video: "Video") -> Sequence[int]:
        if self.seconds is None:
            return range(0, len(video), self.every)
        # A microsecond is added since 0.3 / 0.1 falls just short of 3.
        spans = [(video.seconds_at(index) + 1e-6) // self.seconds for index in range(len(video))]
        return [index for index, span in enumerate(spans) if not index or span != spans[index - 1]]


@dataclass(frozen=True, slots=True)
class SampledFrame:
    index: int
    seconds: float
    sharpness: float | None = None
    blurred: bool = False
    duplicate_of: int | None = None  # the last frame before it that is not flagged
    problem: str | None = None  # why it cannot be decoded
    flight: FlightTags | None = None  # from the video's flight log

    @property
    def flag(self) -> str:
        """What is wrong with the frame, in one English word. Empty for a good frame."""
        if self.problem or self.blurred:
            return translatable("damaged") if self.problem else translatable("blurred")
        return "" if self.duplicate_of is None else translatable("duplicate")

    @property
    def remark(self) -> str:
        if self.flag == "duplicate":
            return tr("nearly the same as index {index}").format(index=self.duplicate_of)
        return self.problem or tr(self.flag)

    @property
    def clock(self) -> str:
        minutes, seconds = divmod(round(self.seconds, 1), 60)
        return f"{minutes:.0f}:{seconds:04.1f}"


Pixels = NDArray[Any]
_Measured = tuple[SampledFrame, Pixels | None, Appearance | None]


def open_video(path: Path) -> "Video":
    """Opens a video to read it forwards. The caller closes it."""
    from skyloupe.media.video import Video  # late, so that FFmpeg does not slow every start

    return Video(path, steps_back=False)


def screen(
    video: "Video", indices: Sequence[int], on_notice: Callable[[str], object]
) -> Iterator[tuple[SampledFrame, Pixels | None]]:
    """Yields each frame with its flags, using little memory. A damaged one has no pixels."""
    log = video.flight_log()
    for notice in filter(None, (video.notice, log.notice)):
        on_notice(notice)
    kept: tuple[int, Appearance] | None = None
    for (sample, pixels, appearance), median in _with_median_sharpness(video, indices):
        limit = max(_BLURRED_SHARE * median, _BLURRED_ANYWHERE)
        if sample.sharpness is not None and sample.sharpness < limit:
            sample = replace(sample, blurred=True)
        elif appearance and kept and appearance.repeats(kept[1]):
            sample = replace(sample, duplicate_of=kept[0])
        elif appearance:
            kept = sample.index, appearance
        yield replace(sample, flight=log.at(sample.index)), pixels


def thumbnail_of(pixels: Pixels) -> bytes:
    """A small JPEG of a frame, so that thousands take little memory."""
    small = shrunk(as_rgb(pixels), THUMBNAIL_SIDE)
    return cv2.imencode(".jpg", small[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, 85])[1].tobytes()


def _with_median_sharpness(
    video: "Video", indices: Sequence[int]
) -> Iterator[tuple[_Measured, float]]:
    waiting: deque[_Measured] = deque()
    around: deque[float] = deque(maxlen=_BEFORE + 1 + _AFTER)
    for index in indices:
        waiting.append(measured := _measure(video, index))
        if (sharpness := measured[0].sharpness) is not None:
            around.append(sharpness)
        while len(waiting) > (0 if index == indices[-1] else _AFTER):
            yield waiting.popleft(), statistics.median(around or [0])


def _measure(video: "Video", index: int) -> _Measured:
    seconds = round(video.seconds_at(index), 6)
    try:
        pixels = video[index]
    except SkyloupeError as problem:
        return SampledFrame(index, seconds, problem=str(problem)), None, None
    appearance = Appearance.of(as_rgb(pixels))
    return SampledFrame(index, seconds, appearance.sharpness()), pixels, appearance
