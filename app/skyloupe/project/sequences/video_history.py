"""Undo and redo for a whole video."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TypeVar

from msgspec import UNSET, structs

from skyloupe.core.annotation import CarryNote, Status
from skyloupe.core.history import History
from skyloupe.project.records import FrameRecord, InstanceRecord
from skyloupe.project.sequences.video_annotation import VideoAnnotation, VideoChange

_BLANK = FrameRecord(status=Status.TODO, instances=[])
_Mark = TypeVar("_Mark", InstanceRecord, CarryNote)


@dataclass(frozen=True, slots=True)
class VideoStep:
    change: VideoChange
    # Carried proposals and notes arrive outside the history. A step takes back only those that it
    # changed, which these frames and tracks name.
    carried: frozenset[tuple[int, str]]


class VideoHistory(History[VideoStep]):
    def __init__(
        self, video: Callable[[], VideoAnnotation], apply: Callable[[VideoChange], VideoChange]
    ) -> None:
        super().__init__()
        self._video, self._apply = video, apply

    def record(self, label: str, made: VideoChange, inverse: VideoChange, *, typing: bool) -> None:
        carried = frozenset(
            (frame, track)
            for frame, record in made.frames.items()
            for track in _changed_tracks(inverse.frames[frame] or _BLANK, record or _BLANK)
        )
        if self._undo and self._undo[-1][1].change.frames.keys() != inverse.frames.keys():
            self._typing = None  # a note on another frame is another step
        self.push(label, VideoStep(inverse, carried), typing=typing)

    def rename_classes(self, name_of: Callable[[str], str]) -> None:
        self._rewrite(lambda step: replace(step, change=step.change.with_classes(name_of)))

    def _make(self, change: VideoStep) -> VideoStep:
        video, frames, tracks = self._video(), {}, change.change.tracks
        for frame, record in change.change.frames.items():
            old, now = record or _BLANK, video.records.get(frame, _BLANK)
            # A shape that comes back takes the place of what was carried here while it was away.
            back = _tracks_in(old) - _tracks_in(now)
            proposals = _restored(change, frame, old.proposals or [], now.proposals or [])
            proposals = [x for x in proposals if x.track not in back or x in (old.proposals or ())]
            new = structs.replace(
                old,
                inspected=now.inspected,
                waiting=now.waiting,
                proposals=proposals or UNSET,
                carried=_restored(change, frame, old.carried or [], now.carried or []) or UNSET,
            )
            frames[frame] = None if new == _BLANK else new
        if tracks is not None:  # a track stays for as long as it has proposals
            waiting = {x.track for y in frames.values() if y for x in y.proposals or ()}
            waiting |= {x for x, own in video.proposed.items() if not own <= frames.keys()}
            tracks = {x: y for x, y in video.tracks.items() if x in waiting} | dict(tracks)
        return replace(
            change, change=self._apply(replace(change.change, frames=frames, tracks=tracks))
        )


def _tracks_in(record: FrameRecord) -> set[str]:
    return {x.track for x in (*record.instances, *(record.boxes or ())) if x.track}


def _changed_tracks(first: FrameRecord, second: FrameRecord) -> set[str]:
    """The tracks whose proposals or notes differ."""
    old, new = ([*(x.proposals or ()), *(x.carried or ())] for x in (first, second))
    return {str(x.track) for x in old + new if x not in old or x not in new}


def _restored(step: VideoStep, frame: int, old: list[_Mark], now: list[_Mark]) -> list[_Mark]:
    """The `old` ones of the tracks that the step changed, and the present ones of the others."""
    kept = [x for x in now if (frame, x.track) not in step.carried]
    restored = [x for x in old if (frame, x.track) in step.carried or x in kept]
    return restored + [x for x in kept if x not in restored]
