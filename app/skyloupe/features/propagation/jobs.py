"""What is still to be carried. It is saved, so that carrying goes on after a restart."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

import msgspec

from skyloupe.core import carried
from skyloupe.core.annotation import Annotation, NoteKind
from skyloupe.core.files import remove, write_atomically
from skyloupe.features.propagation.flight_frames import FlightFrames, VideoFrames
from skyloupe.project.record_file import RecordFile
from skyloupe.project.records import NEWEST_VERSION, Record, encode, path_text, text_path
from skyloupe.project.store import Store

CARRYING = "carrying"


@dataclass(eq=False, kw_only=True)
class CarryJob:
    """Some tracks, to be carried in one direction. It is done when it has no anchors left."""

    flight: FlightFrames
    anchors: dict[str, int]  # for each track, the last frame on which it had a shape
    start: int
    last: int
    step: int  # 1 or -1
    boxes: bool = False  # a tracker follows one box, and SAM is not used
    is_fix: bool = False  # it only renews earlier results, and ends where those are still right

    def is_within(self, frame: int) -> bool:
        return self.start * self.step <= frame * self.step <= self.last * self.step

    def is_ahead(self, frame: int) -> bool:
        """Whether it has yet to bring a track to this frame."""
        return self.is_within(frame) and frame * self.step > self.first_anchor * self.step

    @property
    def first_anchor(self) -> int:
        return min(self.anchors.values(), key=lambda frame: frame * self.step)


def jobs_from(flight: FlightFrames, frame: int, step: int, span: range | None) -> list[CarryJob]:
    """The jobs that carry every track of a frame to the end of the flight, or of `span`."""
    annotation, last = flight.annotation(frame), (span or range(len(flight)))[::step][-1]
    tracks = {x.track for x in annotation.proposals + annotation.objects if x.track}
    ordered = sorted(tracks, key=lambda x: (flight.number_of(x) or 0, x))
    shapes = {x: shape for x in ordered if (shape := carried.shape_of(annotation, x))}
    groups = [([x], True) for x, shape in shapes.items() if not shape.mask and _has_tracker(flight)]
    groups.append(([x for x, shape in shapes.items() if shape.mask], False))
    return [
        CarryJob(
            flight=flight,
            anchors=dict.fromkeys(tracks, frame),
            start=frame,
            last=last,
            step=step,
            boxes=boxes,
        )
        for tracks, boxes in groups
        if tracks and frame != last
    ]


def jobs_after_edit(
    flight: FlightFrames, frame: int, before: Annotation, span: range | None = None
) -> list[CarryJob]:
    """The jobs that go on from each shape of a carried track that the user has just fixed.

    When a fix is undone, they go on from the shape that has come back.
    """
    after, frames, jobs = flight.annotation(frame), span or range(len(flight)), []
    old = {(x.track, x.mask, x.box) for x in before.objects + before.proposals}
    for track in sorted({x.track for x in before.objects + after.objects if x.track}):
        fixed, own = carried.shape_of(after, track), carried.note_of(after, track)
        if not fixed or (track, fixed.mask, fixed.box) in old:
            continue
        for step in (x for x in (1, -1) if frame + x in frames):
            beside = flight.annotation(frame + step)
            shape = carried.shape_of(beside, track)
            if not fixed.mask and (not _has_tracker(flight) or (shape and shape.mask)):
                continue  # boxes must not take the place of masks
            notes = filter(None, (own, carried.note_of(beside, track)))
            went_this_way = any(note.backwards == (step < 0) for note in notes)
            if went_this_way or track in carried.missing_tracks(beside):
                # A tracker stops where it loses its box, so there is nothing to renew after that.
                resumes = went_this_way and not fixed.mask and own and own.kind is NoteKind.LOST
                job = CarryJob(
                    flight=flight,
                    anchors={track: frame},
                    start=frame,
                    last=frames[::step][-1],
                    step=step,
                    boxes=not fixed.mask,
                    is_fix=not resumes,
                )
                jobs.append(job)
    return jobs


def _has_tracker(flight: FlightFrames) -> bool:
    return isinstance(flight, VideoFrames)


class _JobRecord(msgspec.Struct, kw_only=True):
    anchors: dict[str, str]
    start: str
    last: str
    backwards: bool
    boxes: bool
    fix: bool


class _JobsRecord(Record, kw_only=True):
    jobs: list[_JobRecord]


def has_saved_jobs(store: Store, annotator: str) -> bool:
    return any(_folder(store, annotator).glob("*.json"))


def save_jobs(flight: FlightFrames, jobs: list[CarryJob]) -> None:
    """Saves all the jobs of a flight. With none, its file is deleted."""

    def name(job: CarryJob, frame: int) -> str:
        return path_text(job.flight.name_of(frame))  # as the flight was listed when it began

    records = [
        _JobRecord(
            anchors={track: name(job, frame) for track, frame in job.anchors.items()},
            start=name(job, job.start),
            last=name(job, job.last),
            backwards=job.step < 0,
            boxes=job.boxes,
            fix=job.is_fix,
        )
        for job in jobs
    ]
    if not records:
        remove(_path(flight))
    elif flight.store.version >= NEWEST_VERSION:  # no file changes before an upgrade is agreed
        with flight.store.writing():
            write_atomically(
                _path(flight), encode(_JobsRecord(version=NEWEST_VERSION, jobs=records))
            )


def load_jobs(flight: FlightFrames) -> list[CarryJob]:
    """The saved jobs of a flight. The flight's ends stand in for frames that it no longer has."""

    def frame(name: str, otherwise: int) -> int:
        found = flight.frame_named(text_path(name))
        return otherwise if found is None else found

    stored, jobs = RecordFile(_path(flight), _JobsRecord).read(), []
    for each in stored.jobs if stored else ():
        step = -1 if each.backwards else 1
        first, last = (0, len(flight) - 1)[::step]
        last = frame(each.last, last)
        job = CarryJob(
            flight=flight,
            # A run goes back from there to the last shape that is left.
            anchors={track: frame(name, last) for track, name in each.anchors.items()},
            start=frame(each.start, first),
            last=last,
            step=step,
            boxes=each.boxes,
            is_fix=each.fix,
        )
        jobs += [job] if job.anchors and all(map(job.is_within, job.anchors.values())) else []
    return jobs


def _folder(store: Store, annotator: str) -> Path:
    """A renamed annotator keeps the folder of their former name."""
    folders = [store.folder / CARRYING / each for each in store.aliases.ids_of(annotator)]
    return next((folder for folder in folders if folder.is_dir()), folders[0])


def _path(flight: FlightFrames) -> Path:
    name = hashlib.sha256(path_text(flight.key).encode()).hexdigest()[:16]
    return _folder(flight.store, flight.annotator) / f"{name}.json"
