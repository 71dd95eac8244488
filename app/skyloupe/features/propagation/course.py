"""Where a target should be, from the camera's motion and its own since it was last seen."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from skyloupe.core.box import Box
from skyloupe.core.drawing import Point
from skyloupe.core.mask import Mask
from skyloupe.media.display import Display
from skyloupe.metrics.camera import Landmarks, Motion, motion_between

_SMALLEST_SIDE = 12
_SLOWING = 0.85  # for each frame in which it is not seen
_SHRINKING = 0.8  # a half-hidden target keeps most of its size
_FIRST_REACH, _LARGEST_REACH = 2, 12  # of a search, in the target's sides


@dataclass(frozen=True, slots=True, eq=False)
class Frame:
    display: Display
    landmarks: Landmarks

    @property
    def box(self) -> Box:
        return self.landmarks.frame


class Course:
    """A target had `mask` on the frame `seen`. `frame`, the current one, is `steps` further."""

    def __init__(self, frame: Frame, mask: Mask) -> None:
        self.frame = self.seen = frame
        self.mask, self.steps = mask, 0
        self.camera = Motion.none(frame.box)  # from `seen` to `frame`
        self.is_located = True  # false if that is only a guess
        self._side, self._velocity = float(mask.box.longer_side), np.zeros(2)

    def move_to(self, frame: Frame, motion: Motion | None) -> None:
        """Goes on to the next frame. `motion` is the camera's since the current one."""
        # Errors add up along a chain of frames, and one blurred frame breaks it.
        direct = motion_between(self.seen.landmarks, frame.landmarks) if self.steps else None
        self.camera = direct or self.camera.then(motion or Motion.none(frame.box))
        self.is_located = bool(direct or (motion and self.is_located))
        self.frame, self.steps = frame, self.steps + 1

    def arrive(self, mask: Mask) -> None:
        """Takes note of the target's mask on the current frame."""
        walked = np.subtract(mask.box.centre, self.camera.move_point(self.mask.box.centre))
        self._velocity = (self.turn @ self._velocity + walked / self.steps) / 2
        self._side = max(mask.box.longer_side, _SHRINKING * self.side)
        self.seen, self.mask, self.steps = self.frame, mask, 0
        self.camera, self.is_located = Motion.none(self.frame.box), True

    @property
    def place(self) -> Point:
        x, y = self.mask.box.centre + self._velocity * (1 - _SLOWING**self.steps) / (1 - _SLOWING)
        return self.camera.move_point((x, y))

    @property
    def turn(self) -> NDArray[np.float64]:
        """How the camera has turned and scaled the target."""
        return self.camera.linear_at(self.mask.box.centre)

    @property
    def side(self) -> float:
        return max(_SMALLEST_SIDE, self._side * self.camera.scale_at(self.mask.box.centre))

    @property
    def area(self) -> float:
        return self.mask.area * self.camera.scale_at(self.mask.box.centre) ** 2

    @property
    def search_region(self) -> Box | None:
        """The part of the frame that the target can have reached."""
        if not self.is_located:
            return self.frame.box
        reach = min(_FIRST_REACH + self.steps, _LARGEST_REACH)
        return self.frame.box.around([self.place], reach * self.side)

    @property
    def is_near_view(self) -> bool:
        return self._outside < 1

    @property
    def is_out_of_view(self) -> bool:
        return self.is_located and self._outside > -0.25

    def distance_to(self, point: Point) -> float:
        """From the expected place, in the target's sides."""
        return math.dist(point, self.place) / self.side

    @property
    def _outside(self) -> float:
        """How far the expected place is beyond the frame's edge, in the target's sides."""
        (x, y), frame = self.place, self.frame.box
        return max(-x, -y, x - frame.width, y - frame.height) / self.side
