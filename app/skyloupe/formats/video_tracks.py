"""The tracks of one video, as other tools' files hold them. Frames count from 0."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np

from skyloupe.core.box import Box
from skyloupe.core.errors import SkyloupeError
from skyloupe.core.mask import Mask
from skyloupe.core.track import Flags, Rect, Track
from skyloupe.core.translation import tr

MAX_FRAMES = 10_000_000


class SeveralTargetsError(SkyloupeError):
    """A label file has two targets on one frame, so single-object trackers cannot be scored."""


class VideoTrack(NamedTuple):
    class_name: str
    shapes: Mapping[int, Rect | Mask]


@dataclass(frozen=True, slots=True)
class VideoTracks:
    tracks: Sequence[VideoTrack]
    length: int
    frame: Box | None = None
    skipped: Counter[str] = field(default_factory=Counter)  # what we cannot hold, by kind
    gaps: Flags | None = None  # the frames that nobody labelled

    def targets(self) -> list[VideoTrack]:
        """The tracks that trackers are scored on: those with boxes, if there are any."""
        boxed = [x for x in self.tracks if any(isinstance(y, tuple) for y in x.shapes.values())]
        return boxed or list(self.tracks)

    def target(self, path: Path) -> Track:
        """One target's boxes. If it left and came back it may be several tracks, one at a time."""
        boxes, present = np.zeros((self.length, 4)), np.zeros(self.length, bool)
        for _, shapes in self.targets():
            if present[frames := list(shapes)].any():
                raise several_targets(path, min(x for x in frames if present[x]))
            boxes[frames] = [bounds_of(shape) for shape in shapes.values()]
            present[frames] = True
        return Track(boxes, present, self.gaps)


def bounds_of(shape: Rect | Mask) -> Rect:
    return shape.box.rect if isinstance(shape, Mask) else shape


def several_targets(path: Path, frame: int) -> SeveralTargetsError:
    text = tr(
        "{path}, frame {frame:,}: two boxes on one frame, but trackers are scored on one target. "
        "Keep one track in the file to score them."
    )
    return SeveralTargetsError(text.format(path=path, frame=frame + 1))
