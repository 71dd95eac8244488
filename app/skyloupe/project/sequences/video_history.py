"""Undo and redo for a whole video."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from msgspec import structs

from skyloupe.core.annotation import Status
from skyloupe.core.history import History
from skyloupe.project.records import FrameRecord
from skyloupe.project.sequences.video_annotation import VideoAnnotation, VideoChange

_BLANK = FrameRecord(status=Status.TODO, instances=[])


@dataclass(frozen=True, slots=True)
class VideoStep:
    change: VideoChange
    has_proposals: bool  # carried ones arrive outside the history, so other steps leave them


class VideoHistory(History[VideoStep]):
    def __init__(
        self, video: Callable[[], VideoAnnotation], apply: Callable[[VideoChange], VideoChange]
    ) -> None:
        super().__init__()
        self._video, self._apply = video, apply

    def record(self, label: str, made: VideoChange, inverse: VideoChange, *, typing: bool) -> None:
        pairs = ((inverse.frames[frame], record) for frame, record in made.frames.items())
        has_proposals = any((a or _BLANK).proposals != (b or _BLANK).proposals for a, b in pairs)
        if self._undo and self._undo[-1][1].change.frames.keys() != inverse.frames.keys():
            self._typing = None  # a note on another frame is another step
        self.push(label, VideoStep(inverse, has_proposals), typing=typing)

    def _make(self, change: VideoStep) -> VideoStep:
        video, frames, tracks = self._video(), {}, change.change.tracks
        for frame, record in change.change.frames.items():
            old, now = record or _BLANK, video.records.get(frame, _BLANK)
            proposals = old.proposals if change.has_proposals else now.proposals
            new = structs.replace(
                old, inspected=now.inspected, waiting=now.waiting, proposals=proposals
            )
            frames[frame] = None if new == _BLANK else new
        if tracks is not None:  # a track stays for as long as it has proposals
            waiting = {x.track for y in frames.values() if y for x in y.proposals or ()}
            waiting |= {x for x, own in video.proposed.items() if not own <= frames.keys()}
            tracks = {x: y for x, y in video.tracks.items() if x in waiting} | dict(tracks)
        return replace(
            change, change=self._apply(replace(change.change, frames=frames, tracks=tracks))
        )
