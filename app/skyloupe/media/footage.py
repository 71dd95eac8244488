"""Frames from a video or a folder alike."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skyloupe.media.frames import FrameFolder, Frames
from skyloupe.media.picture import Rgb, windowed


def open_frames(media: Path) -> Frames:
    """The caller closes them."""
    from skyloupe.media.video import Video  # late, so that FFmpeg does not slow every start

    return FrameFolder(media) if media.is_dir() else Video(media)


def as_rgb(frame: NDArray[Any]) -> Rgb:
    """What a network sees: deeper values are stretched to 8 bits."""
    return frame if frame.dtype == np.uint8 else windowed(frame, samples=50_000)
