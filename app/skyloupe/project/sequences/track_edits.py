"""Edits to a whole track, or to a range of frames."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from skyloupe.core import carried, edits
from skyloupe.core.annotation import Instance, Origin, Source, new_id
from skyloupe.core.errors import SkyloupeError
from skyloupe.core.keyframes import TARGET, is_target, with_range, without_range
from skyloupe.core.track import runs_of
from skyloupe.core.translation import tr
from skyloupe.project.sequences.frame_edits import put_keyframe
from skyloupe.project.sequences.video_annotation import VideoAnnotation
from skyloupe.project.sequences.video_edit import VideoEdit


def add_keyframe(edit: VideoEdit, track: str, frame: int) -> None:
    """Fixes the track's box on a frame. Where it has none, the nearest keyframe gives one."""
    rect = edit.video.box_at(track, frame) or edit.video.keyframes[track].nearest_box(frame)
    if not rect:
        raise SkyloupeError(tr("This track has no box yet. Draw one."))
    name, origin = edit.tracks[track].class_name, Origin(Source.POLYGON)
    box = Instance(rect=rect, track=track, class_name=name, origin=origin)
    put_keyframe(edit, frame, edit.keyframe(frame, track) or box)


def toggle_interpolation(edit: VideoEdit, track: str, frame: int) -> tuple[range, bool]:
    """Returns the stretch that holds the frame or ends on it, and whether it is now linked."""
    keys = edit.video.keyframes[track]
    first, last = keys.before(frame), keys.at_or_after(frame)
    if first is None or last is None:
        raise SkyloupeError(
            tr("Give the track two keyframes, and go between them or to the later.")
        )
    edit.set_linked(last, track, linked := not keys.at[last].linked)
    return range(first, last + 1), linked


def mark_absent(edit: VideoEdit, track: str, frames: range) -> None:
    edit.set_absent(track, frames, True)
    edit.drop_proposals(track, frames)


def clear(edit: VideoEdit, track: str, frames: range) -> None:
    """Removes the track's keyframes, absences and proposals. Any original labels show again."""
    edit.remove_keyframes(track, frames)
    edit.set_absent(track, frames, False)
    edit.drop_proposals(track, frames)
    for frame in edit.frames_of(track).intersection(frames):
        edit[frame] = carried.forget(edit[frame], [track])


def finish(edit: VideoEdit, frames: range) -> int:
    """Finishes frames. Returns how many it left, since they have only boxes or open proposals."""
    left = 0
    for frame in frames:
        shown = edit.video.at(frame)
        if shown.is_only_boxes or shown.proposals or shown.waiting:
            left += 1
        else:
            edit[frame] = replace(edit[frame], status=edits.finish(shown).status)
    return left


def stretch_to(video: VideoAnnotation, track: str, frame: int) -> range:
    """The track's last unbroken stretch of proposals up to a frame, back to any doubtful one.

    It may end before the frame, unless it is only a mask that the user left open.
    """

    def is_sure(each: int) -> bool:
        stored = video.stored(each)
        note, proposal = carried.note_of(stored, track), carried.of_track(stored.proposals, track)
        return bool(proposal and carried.is_carried(proposal) and not (note and note.doubt))

    last = max((x for x in video.proposed[track] if x <= frame), default=None)
    if last is None or not (last == frame or is_sure(last)):
        return range(0)
    return range(next(x for x in range(last, -1, -1) if not is_sure(x - 1)), last + 1)


def accept(edit: VideoEdit, track: str, frames: Iterable[int]) -> None:
    for frame in edit.video.proposed[track].intersection(frames):
        put_keyframe(edit, frame, next(x for x in edit[frame].proposals if x.track == track))


def split(edit: VideoEdit, track: str, frame: int) -> str:
    """Makes the part from `frame` on a track of its own, and returns that one's id."""
    video, info = edit.video, edit.tracks[track]
    keys, present = video.keyframes[track], video.boxes(track)[0].has_area
    if not (present[:frame].any() and present[frame:].any()):
        raise SkyloupeError(tr("The track must have boxes both before this frame and from it on."))
    if keys.is_linked_at(frame):  # each part keeps its share of the interpolation
        for end in (x for x in (frame - 1, frame) if x not in keys.at):
            if rect := keys.box_at(end):
                edit.pin(end, track, rect, Source.POLYGON, linked=True)
        edit.set_linked(frame, track, False)
    later = range(frame, video.length())
    for each in later:
        if not keys.box_at(each) and (rect := video.box_at(track, each)):  # from the label file
            edit.pin(each, track, rect, Source.IMPORT, linked=False)
    new = edit.add_track(info.class_name)
    _move(edit, track, new, frame)
    absent = without_range(info.absent, range(frame))
    edit.tracks[new] = replace(edit.tracks[new], absent=absent)
    edit.set_absent(track, later, track == TARGET and video.labels is not None)
    return new


def join(edit: VideoEdit, first: str, second: str) -> str:
    """Makes one track of two that are never on the same frame, and returns its id."""
    video = edit.video
    kept, gone = sorted((first, second), key=lambda x: (not is_target(x), edit.tracks[x].number))
    visible = {track: video.boxes(track)[0].has_area for track in (kept, gone)}
    if (both := np.flatnonzero(visible[kept] & visible[gone])).size:
        text = tr("Both tracks are on frame {frame:,}. Mark one of them as absent there.")
        raise SkyloupeError(text.format(frame=both[0] + 1))
    for track, other in ((kept, gone), (gone, kept)):
        taken = {*np.flatnonzero(visible[other]).tolist(), *video.keyframes[other].frames}
        _make_room(edit, track, taken)
    _move(edit, gone, kept, 0)
    absent = edit.tracks[kept].absent
    for span in edit.tracks.pop(gone).absent:
        absent = with_range(absent, span)
    for span in runs_of(visible[kept] | visible[gone]):
        absent = without_range(absent, span)
    edit.tracks[kept] = replace(edit.tracks[kept], absent=absent)
    return kept


def _make_room(edit: VideoEdit, track: str, taken: set[int]) -> None:
    """Frees frames on which the track is absent, without changing any box that it shows."""
    keys, info = edit.video.keyframes[track], edit.tracks[track]
    for span in (x for x in keys.interpolated() if not taken.isdisjoint(x)):
        for frame in span[1:-1]:
            if rect := edit.video.box_at(track, frame):
                edit.pin(frame, track, rect, Source.POLYGON, linked=False)
        edit.set_linked(span[-1], track, False)
    if keys.frames:  # a link with nothing before it would reach the other track
        edit.set_linked(keys.frames[0], track, False)
    for frame in (x for x in keys.frames if x in taken and info.is_absent(x)):
        edit.remove(frame, track)


def _move(edit: VideoEdit, old: str, new: str, first: int) -> None:
    def moved(each: Instance) -> Instance:
        if each.track != old:
            return each
        return replace(each, track=new, id=new_id() if each.id == old else each.id)

    for frame in (x for x in edit.frames_of(old) if x >= first):
        annotation = edit[frame]
        proposals = {x.track: x for x in map(moved, annotation.proposals)}
        annotation = annotation.with_objects(map(moved, annotation.objects))
        notes = {x.track: x for x in annotation.carried}
        if note := notes.pop(old, None):
            notes.setdefault(new, replace(note, track=new))
        edit[frame] = replace(
            annotation, proposals=tuple(proposals.values()), carried=tuple(notes.values())
        )
