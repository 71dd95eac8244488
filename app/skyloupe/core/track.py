"""One target's box on every frame of a sequence."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]
Rect = tuple[float, float, float, float]
"""x, y, width and height. Unlike a `Box`, it is fractional and may leave the frame."""


@dataclass(frozen=True, eq=False)
class Track:
    """`boxes` is (T, 4), with zeros where there is none. Frames count from 0.

    A tracker that writes 0,0,0,0 is `present` with no area: the protocols tell the two apart.
    """

    boxes: Floats
    present: Flags
    gaps: Flags | None = None  # the frames that nobody labelled, which is not the same as absent

    def __len__(self) -> int:
        return len(self.present)

    @cached_property
    def known(self) -> Flags:
        """The frames on which it has a box or is absent."""
        return np.ones(len(self), bool) if self.gaps is None else ~self.gaps

    @cached_property
    def has_area(self) -> Flags:
        return (self.boxes[:, 2] > 0) & (self.boxes[:, 3] > 0)

    @cached_property
    def centres(self) -> Floats:
        return self.boxes[:, :2] + self.boxes[:, 2:] / 2

    @cached_property
    def sizes(self) -> Floats:
        """The side of a square of the same area."""
        return np.sqrt(self.boxes[:, 2] * self.boxes[:, 3])

    @cached_property
    def speeds(self) -> Floats:
        """Pixels moved since the frame before, or 0 unless both frames have a box."""
        steps = np.hypot(*np.diff(self.centres, axis=0).T) * (
            self.has_area[1:] & self.has_area[:-1]
        )
        return np.concatenate(([0], steps))

    def equals(self, other: "Track") -> bool:
        parts = (self.boxes, other.boxes), (self.present, other.present), (self.known, other.known)
        return all(np.array_equal(*pair) for pair in parts)

    def at(self, frame: int) -> Rect | None:
        if not (0 <= frame < len(self) and self.has_area[frame]):
            return None
        x, y, width, height = self.boxes[frame].tolist()
        return x, y, width, height

    def resized(self, length: int) -> "Track":
        """Cut, or padded with frames on which there is nothing."""
        if length == len(self):
            return self
        more = max(0, length - len(self))
        boxes = np.pad(self.boxes[:length], ((0, more), (0, 0)))
        gaps = self.gaps
        if gaps is not None:
            gaps = np.pad(gaps[:length], (0, more), constant_values=True)
        return Track(boxes, np.pad(self.present[:length], (0, more)), gaps)

    def unlabelled_up_to(self, length: int) -> "Track":
        """Lengthened by frames that nobody labelled."""
        return Track(self.boxes, self.present, ~self.known).resized(length)

    def only(self, frames: Flags) -> "Track":
        """These frames, with the others cut out."""
        return self if frames.all() else Track(self.boxes[frames], self.present[frames])

    def then(self, later: "Track") -> "Track":
        return Track(np.vstack([self.boxes, later.boxes]), np.append(self.present, later.present))

    def from_corners(self) -> "Track":
        """Reads the last two columns as the last pixel inside the box, as Anti-UAV410 does."""
        boxes = self.boxes.copy()
        boxes[:, 2:] = (boxes[:, 2:] - boxes[:, :2] + 1).clip(0) * boxes.any(axis=1, keepdims=True)
        return Track(boxes, self.present)


def describe_frames(frames: range) -> str:
    """A range as users see it: frames count from 1, like the lines of a result file."""
    return f"{frames.start + 1}–{frames.stop}" if len(frames) > 1 else f"{frames.stop}"


def stretches_of(frames: Collection[int]) -> list[range]:
    """The stretches of consecutive frames."""
    return runs_of(np.bincount(np.fromiter(frames, int)) > 0)


def runs_of(flags: Flags) -> list[range]:
    """The stretches of frames on which `flags` holds."""
    padded = np.concatenate(([False], flags, [False]))
    edges = np.flatnonzero(padded[1:] != padded[:-1]).tolist()
    return [range(start, stop) for start, stop in zip(edges[::2], edges[1::2], strict=True)]
