"""Turns the editor's change to one frame into a change to the video's tracks."""

from dataclasses import replace

import numpy as np

from skyloupe.core.annotation import Annotation, Instance
from skyloupe.core.track import Rect
from skyloupe.project.sequences.video_edit import VideoEdit

_REPLACES = 0.25  # a new object that overlaps a drawn box by less is its neighbour


def set_frame(
    edit: VideoEdit, frame: int, new: Annotation, active: str | None, *, insist: bool = False
) -> None:
    """Stores `new`, which is what `VideoAnnotation.at` gave, changed as a still would be.

    A new object joins the track that it lies on, or else the `active` one, or else starts one.
    With `insist` it goes by `active` alone, so that None starts a track.
    """
    active = active if active in edit.tracks else None  # it may have gone while SAM was working
    before = {each.id: each for each in edit.video.at(frame).objects}

    def placed(instance: Instance) -> Instance:
        track = instance.track or _track_for(edit, frame, instance, active, insist)
        return replace(instance, track=track or edit.add_track(instance.class_name))

    edit[frame] = new.with_objects(edit[frame].objects)
    for gone in (before[key] for key in before.keys() - {each.id for each in new.objects}):
        assert gone.track
        if gone.is_keyframe:
            edit.remove_keyframes(gone.track, range(frame, frame + 1))
        else:
            edit.set_absent(gone.track, range(frame, frame + 1), True)
    for each in new.objects:
        old = before.get(each.id)
        if old and old.track and old.class_name != each.class_name:
            edit.tracks[old.track] = replace(edit.tracks[old.track], class_name=each.class_name)
        if not old or _shape(old) != _shape(each):
            put_keyframe(edit, frame, placed(each))
    newest = {each.track: each for each in map(placed, edit[frame].proposals)}
    edit[frame] = replace(edit[frame], proposals=tuple(newest.values()))


def put_keyframe(edit: VideoEdit, frame: int, instance: Instance) -> None:
    """A keyframe within an interpolated stretch bends it, and does not break it."""
    assert instance.track
    linked = edit.video.keyframes[instance.track].is_linked_at(frame)
    edit.put(frame, replace(instance, linked=linked))
    edit.set_absent(instance.track, range(frame, frame + 1), False)


def _shape(instance: Instance) -> object:
    return instance.mask, instance.rect, instance.is_keyframe


def _track_for(
    edit: VideoEdit, frame: int, instance: Instance, active: str | None, insist: bool
) -> str | None:
    video, best = edit.video, (0.0, "")
    for track in video.used_tracks if not insist else filter(None, [active]):
        keys, own = video.keyframes[track], edit.keyframe(frame, track)
        is_taken = own is not None and not video.tracks[track].is_absent(frame)
        if video.tracks[track].class_name != instance.class_name or (is_taken and own and own.mask):
            continue
        share = _overlap(video.box_at(track, frame) or keys.nearest_box(frame), instance.bounds)
        if is_taken and not insist and share < _REPLACES:
            continue
        if track == active and (insist or not is_taken):
            share += 1e-9  # enough to win where it lies on no track
        best = max(best, (share, track)) if share else best
    return best[1] or None


def _overlap(first: Rect | None, second: Rect) -> float:
    """The share of the larger box that the two have in common."""
    if first is None:
        return 0
    boxes = np.array([first, second])
    sides = (boxes[:, :2] + boxes[:, 2:]).min(axis=0) - boxes[:, :2].max(axis=0)
    return float(sides.clip(0).prod() / boxes[:, 2:].prod(axis=1).max())
