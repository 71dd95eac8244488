"""Turning stored work to match a video's frames, if it was made on frames that stood otherwise.

An orientation is stored as the number that EXIF gives it: 1 is the frames as the video stores them.
"""

from dataclasses import dataclass, replace
from typing import Annotated, Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from skyloupe.core.annotation import Instance, PendingPrompt
from skyloupe.core.box import Box
from skyloupe.core.prompt import Click, Prompt
from skyloupe.core.track import Floats, Rect, Track
from skyloupe.media.orientation import Orientation
from skyloupe.project.records import FrameRecord, frame_record

AS_STORED = 1
OrientationTag = Annotated[int, msgspec.Meta(ge=1, le=8)]


def tag_of(orientation: Orientation | None) -> int:
    return orientation.tag if orientation and isinstance(orientation.tag, int) else AS_STORED


@dataclass(frozen=True, slots=True)
class Turn:
    """From the frames that work was made on, back to the stored ones, and on to those shown."""

    back: Orientation
    on: Orientation

    @classmethod
    def between(cls, made_on: int, shown: Orientation | None) -> "Turn | None":
        """None if they stand alike, or if there is no video to say how its frames stand."""
        if shown is None or shown.tag == made_on:
            return None
        return cls(Orientation(shown.stored, made_on).inverse(), shown)

    def pixels(self, pixels: NDArray[Any]) -> NDArray[Any]:
        return self.on.turn_values(self.back.turn_values(pixels)).copy()

    def rect(self, rect: Rect) -> Rect:
        x, y, width, height = self._rects(np.array([rect], float))[0].tolist()
        return x, y, width, height

    def track(self, track: Track) -> Track:
        boxes = np.where(track.has_area[:, None], self._rects(track.boxes), track.boxes)
        return replace(track, boxes=boxes)

    def frame(self, record: FrameRecord) -> FrameRecord:
        """Raises `ValueError` for a mask that does not lie on the frame."""
        old = record.to_annotation()
        new = replace(
            old,
            proposals=tuple(map(self._instance, old.proposals)),
            waiting=tuple(map(self._pending, old.waiting)),
            inspected=frozenset(map(self._box, old.inspected)),
            rejected=frozenset(map(self._box, old.rejected)),
            carried=tuple(replace(x, box=x.box and self._box(x.box)) for x in old.carried),
        )
        return frame_record(new.with_objects(tuple(map(self._instance, old.objects))))

    def _rects(self, rects: Floats) -> Floats:
        return self.on.turn_rects(self.back.turn_rects(rects)).round(6)

    def _box(self, box: Box) -> Box:
        return self.on.turn_box(self.back.turn_box(box))

    def _instance(self, old: Instance) -> Instance:
        mask = self.on.turn(self.back.turn(old.mask))
        return replace(old, mask=mask, rect=old.rect and self.rect(old.rect))

    def _pending(self, old: PendingPrompt) -> PendingPrompt:
        boxes = ((self._box(click.box), click.positive) for click in old.prompt.clicks)
        clicks = tuple(Click(box.left, box.top, positive) for box, positive in boxes)
        return replace(old, prompt=Prompt(clicks, old.prompt.box and self._box(old.prompt.box)))
