"""Edits to a video, made as the window makes them."""

from skyloupe.core import carried, edits
from skyloupe.core.annotation import CarryNote, Instance, NoteKind, Origin, Source
from skyloupe.core.keyframes import TARGET
from skyloupe.core.mask import Mask
from skyloupe.features.propagation.flight_frames import VideoFrames
from skyloupe.media.picture import Fingerprint
from skyloupe.project.sequences import track_edits
from skyloupe.project.sequences.frame_document import FrameDocument
from skyloupe.project.sequences.sequence_set import SequenceSet
from tests.footage import write_video
from tests.support import block

SIZE = Fingerprint(160, 96, "")  # of `write_video`'s frames


def open_video(path, name=None, annotator="kim", **options):
    """The document of a sequence in a set that is read afresh. By default, of the first."""
    sequences = SequenceSet(path, annotator=annotator, **options)
    return sequences.document(next(x for x in sequences.sequences if name in (None, x.name)))


def instance_of(shape, class_name="person", source=Source.BRUSH, **fields):
    """`shape` is a mask, or a box as x, y, width and height."""
    fields["mask" if isinstance(shape, Mask) else "rect"] = shape
    return Instance(class_name=class_name, origin=Origin(source), **fields)


def draw(document, frame, shape, track=TARGET, class_name="person"):
    """Draws on a track, or starts one if `track` is None or unknown. Returns the track's id."""
    if info := document.video.tracks.get(track):
        class_name = info.class_name
    picture = FrameDocument(document, frame, SIZE, track if info else None, insist=True)
    new = instance_of(shape, class_name, track=track if info else None)
    picture.apply("draw", edits.put(picture.annotation, new))
    return next(each.track for each in picture.annotation.objects if each.id == new.id)


def change_track(document, edit, *arguments, track=TARGET):
    """Applies a function of `track_edits` as one step."""
    return document.edit(edit.__name__, lambda each: edit(each, track, *arguments))


def mark_absent(document, frames, track=TARGET):
    change_track(document, track_edits.mark_absent, frames, track=track)


def interpolate(document, frame, track=TARGET):
    change_track(document, track_edits.toggle_interpolation, frame, track=track)


def propose(document, frame, shape, track=TARGET):
    """Adds a proposal as carrying does, outside the history."""
    class_name = document.video.tracks[track].class_name
    proposal = instance_of(shape, class_name, Source.PROPOSAL, track=track)
    note = CarryNote(track=track, kind=NoteKind.CARRIED, box=proposal.box)
    if not document.video.is_labelled(track, frame):
        VideoFrames(document).update({frame: lambda old: carried.record(old, note, proposal)}, None)


def flag(document, frame, text):
    document.edit("flag", lambda edit: edit.notes.update({frame: text}))


def shapes_of(document):
    """All that is shown, as {track number: {frame: mask or box}}."""
    video, shapes = document.video, {}
    for frame in range(video.length()):
        for each in video.at(frame).objects:
            shape = each.mask or tuple(round(x, 3) for x in each.bounds)
            shapes.setdefault(video.tracks[each.track].number, {})[frame] = shape
    return shapes


def annotate_twice(root):
    """Kim and Lee mark two people in opposite order. Kim adds a third, and goes on for a frame."""
    write_video(root / "ridge.mp4", 6)
    whole, half, box = block(10, 10, 10, 20), block(10, 10, 10, 10), (100, 60, 6, 12)
    people = {
        "kim": [(whole, range(5)), (box, range(4)), ((60, 30, 8, 8), range(2, 4))],
        "lee": [(box, range(4)), (half, range(4))],
    }
    for name, tracks in people.items():
        document = open_video(root, annotator=name)
        for shape, frames in tracks:
            track = None
            for frame in frames:
                track = draw(document, frame, shape, track)
    return root
