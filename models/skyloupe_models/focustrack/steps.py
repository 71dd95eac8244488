"""The settings and the per-frame result of both tracking loops."""

from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from skyloupe_models.focustrack.crops import Floats, Image

BASE_FACTOR = 6  # the side of the search region while all is well, in target sizes


@dataclass(frozen=True)  # so that a frozen class satisfies it
class LoopSettings(Protocol):
    presence_threshold: float
    score_threshold: float
    largest_factor: float
    window: bool
    sra: bool
    atm: bool
    whole_frame: bool
    camera_motion: bool
    size_tolerance: float


class LoopStep(NamedTuple):
    box: Floats | None  # None where the target is absent
    presence: float | None
    peak: float  # the score, without the window
    region: Floats  # that was searched, and that `scores` covers
    scores: Image
    focus: Floats  # what `mask` covers
    mask: Image


class TrackingLoop(Protocol):
    """A tracking loop over 8-bit RGB frames."""

    def start(self, frame: Image, box: Floats) -> None: ...

    def update(self, frame: Image) -> LoopStep: ...


def hanning(cells: int) -> Image:
    """A square Hanning window, without the zeros at its ends."""
    line = np.hanning(cells + 2)[1:-1]
    return np.outer(line, line).astype(np.float32)
