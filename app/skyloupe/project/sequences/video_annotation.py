"""One annotator's tracks, instances and proposals on one video, in memory."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from threading import RLock

import numpy as np

from skyloupe.core.annotation import Annotation, Instance, Origin, Source, Status
from skyloupe.core.keyframes import TARGET, Keyframe, Keyframes, TrackInfo, is_target
from skyloupe.core.track import Flags, Rect, Track
from skyloupe.project.aliases import with_classes
from skyloupe.project.records import FrameRecord

_NOT_BY_HAND = Source.PROPOSAL, Source.IMPORT


@dataclass(frozen=True, slots=True)
class CauseCorrection:
    """The cause that the user chose for a tracker's failure."""

    tracker: str  # the name of its folder
    result: str  # a hash of its boxes on this video
    frames: range
    cause: str


@dataclass(frozen=True, slots=True)
class VideoChange:
    """New values for parts of a `VideoAnnotation`. A frame whose record is None is cleared."""

    frames: Mapping[int, FrameRecord | None] = field(default_factory=dict)
    tracks: Mapping[str, TrackInfo] | None = None
    notes: Mapping[int, str] | None = None
    causes: tuple[CauseCorrection, ...] | None = None
    dismissed: tuple[range, ...] | None = None

    def __bool__(self) -> bool:
        return bool(self.frames) or self.is_beyond_frames

    @property
    def is_beyond_frames(self) -> bool:
        return any(x is not None for x in (self.tracks, self.notes, self.causes, self.dismissed))

    def with_classes(self, name_of: Callable[[str], str]) -> "VideoChange":
        frames = {x: y and with_classes(y, name_of) for x, y in self.frames.items()}
        tracks = self.tracks and {
            x: replace(y, class_name=name_of(y.class_name)) for x, y in self.tracks.items()
        }
        return replace(self, frames=frames, tracks=tracks)


class VideoAnnotation:
    """Holds frames as compact records, and summaries of them. Other threads may read it."""

    def __init__(self, labels: Track | None, length: Callable[[], int]) -> None:
        """`length` is a function, since it may have to open the video."""
        self.labels, self.length = labels, length
        self.records: dict[int, FrameRecord] = {}
        self.tracks: Mapping[str, TrackInfo] = {}
        self.notes: Mapping[int, str] = {}  # on the flagged frames
        self.causes: tuple[CauseCorrection, ...] = ()
        self.dismissed: tuple[range, ...] = ()  # suspect labels that the user found to be right
        self.keyframes: defaultdict[str, Keyframes] = defaultdict(Keyframes)
        self.proposed: defaultdict[str, set[int]] = defaultdict(set)  # by track
        self.finished: set[int] = set()
        self.revision = 0  # rises with each change
        self.lock = RLock()
        self._boxes: dict[str, tuple[Track, Flags]] = {}

    @property
    def used_tracks(self) -> list[str]:
        """The tracks that hold anything, in the order of their numbers."""
        return [
            track
            for track, info in sorted(self.tracks.items(), key=lambda each: each[1].number)
            if info.absent or self.keyframes[track].at or self.proposed[track] or self._base(track)
        ]

    def stored(self, frame: int) -> Annotation:
        record = self.records.get(frame)
        return record.to_annotation() if record else Annotation()

    def at(self, frame: int) -> Annotation:
        """A frame as it is shown and exported: with interpolated boxes, and no absent track."""
        with self.lock:
            stored, objects = self.stored(frame), []
            own = {each.track: each for each in stored.objects}
            for track, info in self.tracks.items():
                if (rect := self.box_at(track, frame)) and track in own:
                    objects.append(replace(own[track], class_name=info.class_name))
                elif rect:
                    objects.append(self._derived(track, frame, rect))
        shown = stored.with_objects(objects)
        if shown.status.finished and not shown.instances:  # a box is never a blank mask
            return replace(
                shown, status=Status.IN_PROGRESS if shown.boxes else Status.CONFIRMED_EMPTY
            )
        return replace(shown, status=Status.DONE) if shown.status.finished else shown

    def box_at(self, track: str, frame: int) -> Rect | None:
        if track not in self.tracks or self.tracks[track].is_absent(frame):
            return None
        base = self._base(track)
        return self.keyframes[track].box_at(frame) or (base.at(frame) if base else None)

    def is_labelled(self, track: str, frame: int) -> bool:
        """Whether the user has drawn the track there, or marked it as absent."""
        key, info = self.keyframes[track].at.get(frame), self.tracks.get(track)
        return bool((key and key.by_hand) or (info and info.is_absent(frame)))

    def boxes(self, track: str) -> tuple[Track, Flags]:
        """A track's box on every frame, and the frames on which anything is said of it."""
        length = self.length()
        with self.lock:
            if track not in self._boxes or len(self._boxes[track][0]) != length:
                absent = self.tracks[track].absent if track in self.tracks else ()
                self._boxes[track] = self.keyframes[track].applied_to(
                    self._base(track), absent, length
                )
            return self._boxes[track]

    def target(self) -> tuple[Track, Flags]:
        """The truth for single-object trackers, and the frames on which it is known."""
        with self.lock:
            parts = [self.boxes(x) for x in self.tracks if is_target(x)]
            track, known = parts[0] if parts else self.boxes(TARGET)
            for more, said in parts[1:]:
                boxes = np.where(track.present[:, None], track.boxes, more.boxes)
                track, known = Track(boxes, track.present | more.present), known | said
            return track, known | self._finished_flags()

    def known_frames(self) -> Flags:
        """The frames that are finished, or on which anything is said of any track."""
        with self.lock:
            said = (self.boxes(track)[1] for track in self.tracks)
            return np.asarray(np.any([self._finished_flags(), *said], axis=0))

    def apply(self, change: VideoChange) -> VideoChange:
        """Makes a change and returns its inverse. The cost follows the change, not the video."""
        with self.lock:
            inverse = VideoChange(
                {frame: self.records.get(frame) for frame in change.frames},
                None if change.tracks is None else self.tracks,
                None if change.notes is None else self.notes,
                None if change.causes is None else self.causes,
                None if change.dismissed is None else self.dismissed,
            )
            for frame, record in change.frames.items():
                self._set_frame(frame, record)
            if change.tracks is not None:
                self.tracks, self._boxes = change.tracks, {}
            self.notes = self.notes if change.notes is None else change.notes
            self.causes = self.causes if change.causes is None else change.causes
            self.dismissed = self.dismissed if change.dismissed is None else change.dismissed
            self.revision += 1
            return inverse

    def everything(self) -> VideoChange:
        """The change that would build it from nothing."""
        with self.lock:
            return VideoChange(
                dict(self.records), self.tracks, self.notes, self.causes, self.dismissed
            )

    def _base(self, track: str) -> Track | None:
        return self.labels if track == TARGET and track in self.tracks else None

    def _finished_flags(self) -> Flags:
        return np.isin(np.arange(self.length()), list(self.finished))

    def _derived(self, track: str, frame: int, rect: Rect) -> Instance:
        is_interpolated = self.keyframes[track].is_linked_at(frame)
        return Instance(
            id=track,
            track=track,
            class_name=self.tracks[track].class_name,
            origin=Origin(Source.POLYGON if is_interpolated else Source.IMPORT),
            rect=rect,
            is_keyframe=False,
        )

    def _set_frame(self, frame: int, record: FrameRecord | None) -> None:
        if old := self.records.pop(frame, None):
            self.finished.discard(frame)
            for each in old.objects:
                self.keyframes[str(each.track)].set(frame, None)
                self._boxes.pop(str(each.track), None)
            for each in old.proposals or ():
                self.proposed[str(each.track)].discard(frame)
        if record:
            self.records[frame] = record
            self.finished.update([frame] * record.status.finished)
            for each in record.objects:
                by_hand = each.origin.source not in _NOT_BY_HAND
                key = Keyframe(each.bounds, bool(each.linked), by_hand)
                self.keyframes[str(each.track)].set(frame, key)
                self._boxes.pop(str(each.track), None)
            for each in record.proposals or ():
                self.proposed[str(each.track)].add(frame)
