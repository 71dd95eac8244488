"""What carrying adds to an annotation: track ids, proposals, and a note for each track."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace

from skyloupe.core.annotation import (
    Annotation,
    CarryNote,
    Instance,
    NoteKind,
    Source,
    new_id,
)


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


def of_track(instances: Iterable[Instance], track: str | None) -> Instance | None:
    return next((each for each in instances if track and each.track == track), None)


def note_of(annotation: Annotation, track: str) -> CarryNote | None:
    return next((note for note in annotation.carried if note.track == track), None)


def missing_tracks(annotation: Annotation) -> list[str]:
    """The tracks that were lost here, or whose proposal was rejected, and have no shape since."""
    shown = {each.track for each in annotation.objects + annotation.proposals}
    expected = (x.track for x in annotation.carried if x.kind in (NoteKind.CARRIED, NoteKind.LOST))
    return [track for track in expected if track not in shown]


def record(annotation: Annotation, note: CarryNote, proposal: Instance | None) -> Annotation:
    """Puts a track's new result in the place of its last."""
    rest = forget(annotation, [note.track])
    return replace(
        rest,
        proposals=rest.proposals + ((proposal,) if proposal else ()),
        carried=_in_order([*rest.carried, note]),
    )


def forget(annotation: Annotation, tracks: Collection[str]) -> Annotation:
    """Without the notes and the carried proposals of some tracks."""
    return replace(
        annotation,
        proposals=tuple(
            x for x in annotation.proposals if x.track not in tracks or not is_carried(x)
        ),
        carried=tuple(x for x in annotation.carried if x.track not in tracks),
    )


def link(annotation: Annotation, tracks: Mapping[str, str]) -> Annotation:
    """Gives tracks to instances, by their ids. No shape, time or status changes."""

    def linked(instances: Iterable[Instance]) -> tuple[Instance, ...]:
        return tuple(replace(x, track=x.track or tracks.get(x.id)) for x in instances)

    return replace(
        annotation,
        instances=linked(annotation.instances),
        boxes=linked(annotation.boxes),
        proposals=linked(annotation.proposals),
    )


def _in_order(notes: Iterable[CarryNote]) -> tuple[CarryNote, ...]:
    return tuple(sorted(notes, key=lambda note: note.track))
