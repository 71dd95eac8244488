"""A picture as one frame of a flight, and the camera's motion between two of them."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from threading import Lock

from cachetools import LRUCache

from skyloupe.core.annotation import Instance
from skyloupe.media.picture import Rgb
from skyloupe.metrics.camera import Landmarks, Motion, landmarks_of, motion_between

_KEPT_FRAMES = 8


@dataclass(frozen=True, slots=True)
class FlightFrame:
    """A still of a flight or a frame of a video. Its readers are for a background thread."""

    flight: Hashable
    key: Hashable  # tells it from the flight's other frames, and from a file that replaces it
    read_pixels: Callable[[], Rgb] = field(compare=False)
    read_instances: Callable[[], Sequence[Instance]] = field(compare=False)


class CameraMotion:
    """Keeps the landmarks of the last few frames, so that a step looks only at the new one."""

    def __init__(self) -> None:
        self._landmarks: LRUCache[Hashable, Landmarks] = LRUCache(_KEPT_FRAMES)
        self._lock = Lock()

    def between(self, first: FlightFrame, second: FlightFrame) -> Motion | None:
        return motion_between(self._landmarks_of(first), self._landmarks_of(second))

    def _landmarks_of(self, frame: FlightFrame) -> Landmarks:
        with self._lock:
            if (key := (frame.flight, frame.key)) not in self._landmarks:
                self._landmarks[key] = landmarks_of(frame.read_pixels())
            return self._landmarks[key]
