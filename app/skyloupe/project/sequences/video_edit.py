"""One edit to a video, gathered over any number of frames and then made as one change."""

from collections.abc import Iterable
from dataclasses import replace

from skyloupe.core import edits
from skyloupe.core.annotation import Annotation, Instance, Origin, Source, Status, new_id
from skyloupe.core.keyframes import TARGET, TrackInfo, with_range, without_range
from skyloupe.core.track import Rect
from skyloupe.project.records import frame_record
from skyloupe.project.sequences.video_annotation import VideoAnnotation, VideoChange


class VideoEdit:
    """Collects changes. Its `video` stays as it was until `change()` is applied to it."""

    def __init__(self, video: VideoAnnotation) -> None:
        self.video, self.tracks, self.notes = video, dict(video.tracks), dict(video.notes)
        self.causes, self.dismissed = video.causes, video.dismissed
        self._frames: dict[int, Annotation] = {}

    def __getitem__(self, frame: int) -> Annotation:
        """A frame as it will be stored."""
        if frame not in self._frames:
            self._frames[frame] = self.video.stored(frame)
        return self._frames[frame]

    def __setitem__(self, frame: int, annotation: Annotation) -> None:
        self._frames[frame] = annotation

    def change(self) -> VideoChange:
        records = {
            x: None if y == Annotation() else frame_record(y) for x, y in self._frames.items()
        }
        return VideoChange(
            {frame: x for frame, x in records.items() if x != self.video.records.get(frame)},
            None if self.tracks == self.video.tracks else self.tracks,
            None if self.notes == self.video.notes else self.notes,
            None if self.causes == self.video.causes else self.causes,
            None if self.dismissed == self.video.dismissed else self.dismissed,
        )

    def add_track(self, class_name: str) -> str:
        """Returns its id. The first track of a video with no labels becomes the target."""
        is_unused = TARGET in self.video.tracks and TARGET not in self.video.used_tracks
        if not self.tracks or (is_unused and not self._is_on_edited_frames(TARGET)):
            self.tracks[TARGET] = TrackInfo(1, class_name)
            return TARGET
        number = max(info.number for info in self.tracks.values()) + 1
        self.tracks[track := new_id()] = TrackInfo(number, class_name)
        return track

    def keyframe(self, frame: int, track: str) -> Instance | None:
        return next((each for each in self[frame].objects if each.track == track), None)

    def put(self, frame: int, instance: Instance) -> None:
        """Makes an instance the keyframe of its track, in place of any other or a proposal."""
        assert instance.track
        old, key = self.keyframe(frame, instance.track), replace(instance, is_keyframe=True)
        without = edits.delete(self[frame], [old.id]) if old and old.id != key.id else self[frame]
        self[frame] = replace(edits.put(without, key), status=_status_with(self[frame], key))

    def pin(self, frame: int, track: str, rect: Rect, source: Source, *, linked: bool) -> None:
        """Stores a box that the frame shows already, so its status and proposals stay."""
        name, origin = self.tracks[track].class_name, Origin(source)
        box = Instance(rect=rect, track=track, linked=linked, class_name=name, origin=origin)
        self[frame] = self[frame].with_objects((*self[frame].objects, box))

    def frames_of(self, track: str) -> set[int]:
        """The frames that may hold an instance, a proposal or a note of the track."""
        video = self.video
        noted = (frame for frame, record in video.records.items() if record.carried)
        return {*video.keyframes[track].at, *video.proposed[track], *noted, *self._frames}

    def set_linked(self, frame: int, track: str, linked: bool) -> None:
        changed = (
            replace(x, linked=linked) if x.track == track else x for x in self[frame].objects
        )
        self[frame] = self[frame].with_objects(changed)

    def remove(self, frame: int, track: str) -> None:
        if old := self.keyframe(frame, track):
            self[frame] = edits.delete(self[frame], [old.id])
            if not self[frame].objects:
                self[frame] = replace(self[frame], status=Status.TODO)

    def remove_keyframes(self, track: str, frames: range) -> None:
        """The keyframes on either side stay linked only if every step between them was."""
        keys = self.video.keyframes[track]
        removed = [frame for frame in frames if frame in keys.at]
        for frame in removed:
            self.remove(frame, track)
        following = keys.at_or_after(frames.stop)
        if following is not None and not all(keys.at[frame].linked for frame in removed):
            self.set_linked(following, track, False)

    def drop_proposals(self, track: str, frames: Iterable[int]) -> None:
        for frame in self.video.proposed[track].intersection(frames):
            others = tuple(each for each in self[frame].proposals if each.track != track)
            self[frame] = replace(self[frame], proposals=others)

    def set_absent(self, track: str, frames: range, absent: bool) -> None:
        info = self.tracks[track]
        ranges = (with_range if absent else without_range)(info.absent, frames)
        self.tracks[track] = replace(info, absent=ranges)

    def _is_on_edited_frames(self, track: str) -> bool:
        return any(x.track == track for y in self._frames.values() for x in y.objects + y.proposals)


def _status_with(before: Annotation, instance: Instance) -> Status:
    """A finished frame stays finished when it gets a mask, as a still does."""
    was_done = before.status is Status.DONE and (instance.mask or before.instances)
    return Status.DONE if was_done else Status.IN_PROGRESS
