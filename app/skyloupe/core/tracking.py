"""The interface of a tracker, its settings, and its estimate for each frame."""

import math
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

from numpy.typing import ArrayLike, NDArray

from skyloupe.core.errors import SkyloupeError
from skyloupe.core.track import Rect
from skyloupe.core.translation import tr

LIMITS = {
    "presence_threshold": (0, 1),
    "score_threshold": (0, 1),
    "largest_factor": (6, 96),
    "size_tolerance": (0, 1),
}


@dataclass(frozen=True, slots=True, eq=False)
class Estimate:
    """A tracker's box for one frame, or None for "absent", with its scores and maps.

    `presence`, `score` and the two maps lie between 0 and 1. `score_map` covers the search
    `region`, and so does `mask` unless it has a `mask_region` of its own.
    """

    box: Rect | None
    presence: float | None = None
    score: float | None = None
    region: Rect | None = None
    score_map: ArrayLike | None = None
    mask: ArrayLike | None = None
    mask_region: Rect | None = None


class Tracker(Protocol):
    """A single-target tracker.

    Frames are (height, width, 3) arrays of 8-bit RGB, and boxes are x, y, width and height.
    """

    def start(self, frame: NDArray[Any], box: Rect) -> None:
        """Starts a sequence from its first box, and forgets any earlier sequence."""

    def update(self, frame: NDArray[Any]) -> Estimate | Rect | None:
        """Finds the target in the next frame."""


@dataclass(frozen=True, slots=True)
class TrackerSettings:
    """The settings of the two FocusTrack trackers. The defaults are the published ones."""

    presence_threshold: float = 0.8
    score_threshold: float = 0.5
    largest_factor: float = 8  # the search region's side, in target sizes
    window: bool = True
    sra: bool = True
    atm: bool = True
    whole_frame: bool = False
    camera_motion: bool = False
    size_tolerance: float = 0  # the share by which the target may grow before its box does

    def __post_init__(self) -> None:
        for name, (low, high) in LIMITS.items():
            if not low <= (value := getattr(self, name)) <= high:
                words = name.replace("_", " ")
                raise SkyloupeError(f"The {words} must be from {low} to {high}, not {value:g}.")


@dataclass(frozen=True, slots=True)
class TrackerConfig:
    """A tracker's name, with the weights and settings to run it with.

    A class of the user's is named `MODULE:CLASS`, or `FILE.py:CLASS` without the file's folder.
    """

    tracker: str
    weights: str | None = None
    settings: TrackerSettings | None = None  # None for a tracker that has none
    arguments: dict[str, str] = field(default_factory=dict, hash=False)  # for a class, as typed
    file: str | None = None  # the whole path of FILE.py


class LoadedFile(NamedTuple):
    """One of the files of a user's tracker, as it was when the tracker loaded it."""

    path: str
    sha256: str


LoadedFiles = dict[str, LoadedFile]
"""By a name that holds no absolute path, such as `lib/kalman.py`."""


class TrackerError(SkyloupeError):
    """An error in a user's tracker. Its message is the `summary`, and then the `traceback`."""

    def __init__(self, summary: str, traceback: str) -> None:
        super().__init__(f"{summary}\n{traceback}")
        self.summary, self.traceback = summary, traceback


def check_start(box: Rect, width: int, height: int) -> None:
    x, y, across, down = box
    if not (x < width and y < height and x + across > 0 and y + down > 0):
        text = tr("the first box lies outside the frame of {width} × {height}")
        raise SkyloupeError(text.format(width=width, height=height))
    if math.sqrt(across * down) < 1 or across > 2 * width or down > 2 * height:
        text = tr("the first box is {across:g} × {down:g} px, in a frame of {width} × {height}")
        raise SkyloupeError(text.format(across=across, down=down, width=width, height=height))
