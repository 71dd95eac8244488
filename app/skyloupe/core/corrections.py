"""A user's changes to the truth of a sequence, kept apart from its labels."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise

import numpy as np

from skyloupe.core.mask import Mask
from skyloupe.core.track import Flags, Rect, Track


@dataclass(frozen=True, slots=True)
class Keyframe:
    box: Rect
    linked: bool = False  # the frames since the keyframe before are interpolated
    mask: Mask = field(default_factory=Mask)  # where SAM gave the box
    proposed_by: str | None = None  # the model, if the user only accepted it


@dataclass(frozen=True)
class Corrections:
    """Its size follows the edits, not the video. An absent range overrides any box under it."""

    keyframes: Mapping[int, Keyframe] = field(default_factory=dict)
    absent: tuple[range, ...] = ()
    notes: Mapping[int, str] = field(default_factory=dict)  # the flagged frames

    @property
    def change_truth(self) -> bool:
        return bool(self.keyframes or self.absent)

    @cached_property
    def interpolated(self) -> list[range]:
        """Each stretch with the keyframes at its ends."""
        pairs = pairwise(sorted(self.keyframes))
        return [range(first, last + 1) for first, last in pairs if self.keyframes[last].linked]

    def next_keyframe(self, frame: int) -> int | None:
        """At or after `frame`."""
        return min((each for each in self.keyframes if each >= frame), default=None)

    def speaks_of(self, frame: int) -> bool:
        """Whether the user has drawn a box there, or marked an absence."""
        key = self.keyframes.get(frame)
        return bool(key and not key.proposed_by) or any(frame in span for span in self.absent)

    def first_difference(self, other: "Corrections") -> int | None:
        def marks(edits: Corrections) -> set[tuple[int, object]]:
            absent = ((frames.start, frames) for frames in edits.absent)
            return {*edits.keyframes.items(), *edits.notes.items(), *absent}

        return min((frame for frame, _ in marks(self) ^ marks(other)), default=None)

    def with_box(self, frame: int, box: Rect, mask: Mask | None = None) -> "Corrections":
        """A keyframe within an interpolated stretch bends it, and does not break it."""
        following = self.next_keyframe(frame)
        linked = following is not None and self.keyframes[following].linked
        keyframes = {**self.keyframes, frame: Keyframe(box, linked, mask or Mask())}
        return replace(self, keyframes=keyframes, absent=_cut(self.absent, range(frame, frame + 1)))

    def with_accepted(self, proposals: Mapping[int, Keyframe]) -> "Corrections":
        """What the user has said of a frame stands. So does an interpolation round them."""
        free = {frame: key for frame, key in proposals.items() if not self.speaks_of(frame)}
        inside = (x for span in self.interpolated for x in free if x in span)
        linked = {frame: replace(free[frame], linked=True) for frame in inside}
        return replace(self, keyframes={**self.keyframes, **free, **linked})

    def with_link(self, frame: int, linked: bool) -> "Corrections":
        changed = replace(self.keyframes[frame], linked=linked)
        return replace(self, keyframes={**self.keyframes, frame: changed})

    def with_absence(self, frames: range) -> "Corrections":
        touching = [x for x in self.absent if x.start <= frames.stop and frames.start <= x.stop]
        whole = range(
            min(x.start for x in (frames, *touching)), max(x.stop for x in (frames, *touching))
        )
        return replace(
            self, absent=tuple(sorted((*_cut(self.absent, whole), whole), key=lambda x: x.start))
        )

    def without(self, frames: range) -> "Corrections":
        """The keyframes round them stay linked only if every step between them was."""
        keyframes, unbroken = {}, True
        for frame, key in sorted(self.keyframes.items()):
            unbroken = unbroken and key.linked
            if frame not in frames:
                keyframes[frame], unbroken = replace(key, linked=unbroken), True
        return replace(self, keyframes=keyframes, absent=_cut(self.absent, frames))

    def with_note(self, frame: int, text: str | None) -> "Corrections":
        notes = {each: note for each, note in self.notes.items() if each != frame}
        return replace(self, notes=notes if text is None else {**notes, frame: text})

    def applied_to(self, labels: Track | None, length: int) -> tuple[Track, Flags]:
        """The corrected truth, and the frames on which anybody has said anything."""
        known = np.arange(length) < (len(labels) if labels else 0)
        base = (labels or Track(np.zeros((0, 4)), known[:0])).resized(length)
        boxes, present = base.boxes.copy(), base.present.copy()
        if keyed := [frame for frame in self.keyframes if frame < length]:
            boxes[keyed] = [self.keyframes[frame].box for frame in keyed]
            present[keyed] = known[keyed] = True
        for span in (x for x in self.interpolated if len(x) > 2 and x.stop <= length):
            ends = self.keyframes[span[0]].box, self.keyframes[span[-1]].box
            boxes[span], present[span], known[span] = np.linspace(*ends, len(span)), True, True
        for frames in (slice(x.start, x.stop) for x in self.absent):
            boxes[frames], present[frames], known[frames] = 0, False, True
        return Track(boxes, present), known


def _cut(ranges: tuple[range, ...], hole: range) -> tuple[range, ...]:
    sides = (
        (range(x.start, min(x.stop, hole.start)), range(max(x.start, hole.stop), x.stop))
        for x in ranges
    )
    return tuple(side for both in sides for side in both if side)
