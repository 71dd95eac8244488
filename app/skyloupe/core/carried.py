"""What carrying adds to an annotation: track ids, proposals, and a note for each track."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace

from skyloupe.core.annotation import Annotation, CarryNote, Instance, NoteKind, Source, new_id
from skyloupe.core.box import Box

_SAME_PROPOSAL = 0.7  # the IoU of its box with a rejected one's
_SAME_OBJECT = 0.2  # the same for a new shape and the proposal that it replaces


def new_track(number: int) -> str:
    """A random id for a track on stills. It starts with the number that users see."""
    return f"{number}-{new_id()}"


def number_in(track: str | None) -> int | None:
    """The number that `new_track` put into an id."""
    number, dash, _ = (track or "").partition("-")
    return int(number) if dash and number.isdecimal() and len(number) < 10 else None


def is_carried(proposal: Instance) -> bool:
    """Whether a proposal came from carrying, and is no mask that the user left open."""
    return bool(proposal.track) and proposal.origin.source is Source.PROPOSAL


def marked_or_carried(annotation: Annotation) -> list[Instance]:
    """The masks that say where the people are, whether or not they have been accepted yet."""
    return [*annotation.instances, *(x for x in annotation.proposals if x.mask and is_carried(x))]


def of_track(instances: Iterable[Instance], track: str | None) -> Instance | None:
    return next((each for each in instances if track and each.track == track), None)


def shape_of(annotation: Annotation, track: str) -> Instance | None:
    """A track's accepted mask, or else its proposal, or else its box."""
    groups = *annotation.instances, *annotation.proposals, *annotation.boxes
    return of_track(groups, track)


def note_of(annotation: Annotation, track: str | None) -> CarryNote | None:
    return next((note for note in annotation.carried if note.track == track), None)


def is_drawn(annotation: Annotation, track: str) -> bool:
    """Whether the user has accepted a mask of the track, or has left one of their own open."""
    own = (x for x in annotation.proposals if not is_carried(x))
    return of_track((*annotation.instances, *own), track) is not None


def is_absent(annotation: Annotation, track: str) -> bool:
    note = note_of(annotation, track)
    return note is not None and note.kind is NoteKind.ABSENT


def missing_tracks(annotation: Annotation) -> list[str]:
    """The tracks that were lost here, or whose proposal was rejected, and have no shape since."""
    shown = {each.track for each in annotation.objects + annotation.proposals}
    expected = (x.track for x in annotation.carried if x.kind in (NoteKind.CARRIED, NoteKind.LOST))
    return [track for track in expected if track not in shown]


def was_rejected(annotation: Annotation, track: str, box: Box) -> bool:
    """Whether the user has turned down a proposal of the track with about this box."""
    note = note_of(annotation, track)
    if not note or note.kind is not NoteKind.CARRIED or of_track(annotation.proposals, track):
        return False
    return note.box is not None and note.box.iou(box) > _SAME_PROPOSAL


def track_for(annotation: Annotation, new: Instance, wanted: str | None) -> str | None:
    """The track that a new shape fixes, if any.

    It is that of the proposal under it, or else the `wanted` one, or else one that is missing
    close by.
    """
    taken = {each.track for each in annotation.objects}
    free = [x for x in annotation.proposals if is_carried(x) and x.track not in taken]
    alike = ((x.box.iou(new.box), x.track) for x in free if x.class_name == new.class_name)
    overlap, track = max(alike, default=(0, None))
    if overlap > _SAME_OBJECT:
        return track
    if wanted and wanted not in taken:
        return wanted
    missing = missing_tracks(annotation)
    places = ((x.box, x.track) for x in annotation.carried if x.box and x.track in missing)
    near = ((x.gap_to(new.box), track) for x, track in places if x.gap_to(new.box) < x.longer_side)
    return min(near, default=(0, None))[1]


def with_tracks(annotation: Annotation, wanted: str | None, highest: int) -> Annotation:
    """Gives every mask on a still a track: the one that it fixes, or else one after `highest`."""
    for each in sorted((x for x in annotation.instances if not x.track), key=lambda x: x.created):
        if not (track := track_for(annotation, each, wanted)):
            track = new_track(highest := highest + 1)
        annotation = link(annotation, {each.id: track})
    return annotation


def record(annotation: Annotation, note: CarryNote, proposal: Instance | None) -> Annotation:
    """Puts a track's new result in the place of its last."""
    rest = forget(annotation, [note.track])
    return replace(
        rest,
        proposals=rest.proposals + ((proposal,) if proposal else ()),
        carried=tuple(sorted([*rest.carried, note], key=lambda each: each.track)),
    )


def mark_absent(annotation: Annotation, tracks: Iterable[str]) -> Annotation:
    for track in tracks:
        annotation = record(annotation, CarryNote(track=track, kind=NoteKind.ABSENT), None)
    return annotation


def forget(annotation: Annotation, tracks: Collection[str]) -> Annotation:
    """Without the notes and the carried proposals of some tracks."""
    kept = (x for x in annotation.proposals if x.track not in tracks or not is_carried(x))
    notes = (x for x in annotation.carried if x.track not in tracks)
    return replace(annotation, proposals=tuple(kept), carried=tuple(notes))


def link(annotation: Annotation, tracks: Mapping[str, str]) -> Annotation:
    """Gives tracks to instances, by their ids, in the place of those tracks' proposals.

    No shape, time or status changes.
    """

    def linked(instances: Iterable[Instance]) -> tuple[Instance, ...]:
        return tuple(replace(x, track=x.track or tracks.get(x.id)) for x in instances)

    replaced = set(tracks.values())
    return replace(
        annotation,
        instances=linked(annotation.instances),
        boxes=linked(annotation.boxes),
        proposals=linked(x for x in annotation.proposals if x.track not in replaced),
    )
