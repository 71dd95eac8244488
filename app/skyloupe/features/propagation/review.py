"""The review of what was carried: a cell for each track on each frame, and the verdicts on them."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import partial

from skyloupe.core import carried, edits
from skyloupe.core.annotation import Annotation, Instance, NoteKind, Source
from skyloupe.core.box import Box
from skyloupe.core.errors import SkyloupeError
from skyloupe.core.grouping import grouped
from skyloupe.core.progress import OnProgress, with_progress
from skyloupe.features.propagation.flight_frames import Changes, FlightFrames
from skyloupe.features.propagation.jobs import CarryJob
from skyloupe.project.records import InstanceRecord


class State(Enum):
    ACCEPTED = auto()
    CARRIED = auto()
    DOUBTFUL = auto()
    GONE = auto()
    LOST = auto()
    REJECTED = auto()
    ABSENT = auto()

    @property
    def is_proposal(self) -> bool:
        return self in (State.CARRIED, State.DOUBTFUL)

    @property
    def is_missing(self) -> bool:
        """Whether the person may well be there, with no mask."""
        return self in (State.LOST, State.REJECTED)


class Obstacle(Enum):
    """Why a frame cannot be finished."""

    PROPOSAL = auto()
    LOST = auto()
    NOT_CARRIED = auto()
    ONLY_BOXES = auto()
    UNSEEN = auto()


_STATES = {
    NoteKind.CARRIED: State.REJECTED,
    NoteKind.GONE: State.GONE,
    NoteKind.LOST: State.LOST,
    NoteKind.ABSENT: State.ABSENT,
}


@dataclass(frozen=True, slots=True)
class TrackCell:
    """One track on one frame. Its mask stays encoded, so that a long flight takes little memory."""

    frame: int
    track: str
    state: State
    box: Box | None
    shape: InstanceRecord | None = field(default=None, hash=False)
    doubt: str = ""
    step: int = 0  # the direction in which it was carried here, if it was

    @property
    def key(self) -> tuple[str, int]:
        return self.track, self.frame

    def instance(self) -> Instance | None:
        return self.shape.to_instance(0) if self.shape else None


class FlightReview:
    def __init__(self, flight: FlightFrames, on_progress: OnProgress | None = None) -> None:
        """Reads every frame's annotation, so call it off the window's thread."""
        self.flight = flight
        self.finished: set[int] = set()
        self._cells: dict[int, list[TrackCell]] = {}
        self._obstacles: dict[int, Obstacle | None] = {}
        for frame in with_progress(list(flight.annotated()), on_progress):
            self.update(frame)

    def update(self, frame: int) -> None:
        """Reads a frame again."""
        try:
            annotation = self.flight.annotation(frame)
        except SkyloupeError:  # reported where the image is listed
            annotation = Annotation()
        (self.finished.add if annotation.status.finished else self.finished.discard)(frame)
        self._cells[frame], self._obstacles[frame] = (
            _cells_of(annotation, frame),
            _obstacle_in(annotation),
        )

    def rows(self) -> dict[str, list[TrackCell]]:
        """The cells of each track that was carried, in frame order. The tracks go by number."""
        cells = (cell for frame in sorted(self._cells) for cell in self._cells[frame])
        rows = grouped((cell.track, cell) for cell in cells)
        tracks = (x for x, row in rows.items() if any(y.step or y.state.is_proposal for y in row))
        return {x: rows[x] for x in sorted(tracks, key=lambda x: self.flight.number_of(x) or 0)}

    @property
    def is_finished(self) -> bool:
        """Whether something was carried, and every frame that it reached is finished."""
        frames = [x for x, cells in self._cells.items() if any(cell.step for cell in cells)]
        return bool(frames) and self.finished.issuperset(frames)

    def finishing(
        self, frames: Iterable[int], unseen: Collection[int], jobs: Collection[CarryJob]
    ) -> tuple[Changes, dict[Obstacle, list[int]]]:
        """The changes that finish these frames, and the frames that must be left out."""
        rows = self.rows()
        noted = {track: {cell.frame for cell in row} for track, row in rows.items()}
        spans = [(self._span(row), noted[track]) for track, row in rows.items()]

        def obstacle(frame: int) -> Obstacle | None:
            is_untouched = not any(frame in own for _, own in spans)
            is_due = any(
                job.is_ahead(frame) and not all(frame in noted.get(x, ()) for x in job.anchors)
                for job in jobs
            )
            if (
                is_untouched
                or is_due
                or any(frame in span and frame not in own for span, own in spans)
            ):
                return Obstacle.NOT_CARRIED
            return self._obstacles[frame] or (Obstacle.UNSEEN if frame in unseen else None)

        found = [(obstacle(frame), frame) for frame in sorted(set(frames) - self.finished)]
        left = grouped((why, frame) for why, frame in found if why)
        return {frame: _finish for why, frame in found if not why}, dict(left)

    def _span(self, row: list[TrackCell]) -> range:
        """The frames on which a track is expected. One that was stopped in view goes on."""

        def goes_on(end: TrackCell, step: int) -> bool:
            is_in_view = end.state not in (State.GONE, State.ABSENT)
            return self.flight.is_flight and is_in_view and any(x.step == step for x in row)

        first = 0 if goes_on(row[0], -1) else row[0].frame
        return range(first, len(self.flight) if goes_on(row[-1], 1) else row[-1].frame + 1)


def accepting(cells: Iterable[TrackCell]) -> Changes:
    return _by_frame(partial(_judge, accept=True), cells)


def rejecting(cells: Iterable[TrackCell]) -> Changes:
    return _by_frame(partial(_judge, accept=False), cells)


def marking_absent(cells: Iterable[TrackCell]) -> Changes:
    return _by_frame(lambda own, old: carried.mark_absent(old, [x.track for x in own]), cells)


def discarding(cells: Iterable[TrackCell]) -> Changes:
    """Unlike a rejection, this leaves no trace, so the same can be carried again."""
    return _by_frame(lambda own, old: carried.forget(old, [x.track for x in own]), cells)


def _by_frame(
    change: Callable[[list[TrackCell], Annotation], Annotation], cells: Iterable[TrackCell]
) -> Changes:
    return {x: partial(change, own) for x, own in grouped((y.frame, y) for y in cells).items()}


def _judge(cells: list[TrackCell], annotation: Annotation, *, accept: bool) -> Annotation:
    """A proposal that has changed since its cell was made is not the one that the user saw."""
    for cell in cells:
        proposal = carried.of_track(annotation.proposals, cell.track)
        if proposal and _is_shown_by(cell, proposal):
            annotation = (edits.put if accept else edits.reject)(annotation, proposal)
    return annotation


def _is_shown_by(cell: TrackCell, proposal: Instance) -> bool:
    seen = cell.instance()
    return seen is not None and (seen.mask, seen.box) == (proposal.mask, proposal.box)


def _finish(annotation: Annotation) -> Annotation:
    return annotation if _obstacle_in(annotation) else edits.finish(annotation)


def _obstacle_in(annotation: Annotation) -> Obstacle | None:
    if annotation.proposals or annotation.waiting:
        return Obstacle.PROPOSAL
    if carried.missing_tracks(annotation):
        return Obstacle.LOST
    has_drawn_box = any(x.origin.source is not Source.IMPORT for x in annotation.boxes)
    return Obstacle.ONLY_BOXES if annotation.is_only_boxes or has_drawn_box else None


def _cells_of(annotation: Annotation, frame: int) -> list[TrackCell]:
    notes = {note.track: note for note in annotation.carried}
    shapes = {x.track: x for x in annotation.objects + annotation.proposals if x.track}
    cells = []
    for track in {**notes, **shapes}:
        note, shape = notes.get(track), shapes.get(track)
        step = 0 if not note or note.kind is NoteKind.ABSENT else -1 if note.backwards else 1
        doubt = note.doubt if note else ""
        if not shape:
            kind, box = notes[track].kind, notes[track].box
            # Whoever finished the frame has said that nobody else is on it.
            is_settled = annotation.status.finished and _STATES[kind].is_missing
            state = State.ABSENT if is_settled else _STATES[kind]
            cells.append(TrackCell(frame, track, state, box, None, doubt, step))
            continue
        if shape in annotation.proposals:
            state = State.DOUBTFUL if doubt else State.CARRIED
        else:
            state, doubt = State.ACCEPTED, ""
        cells.append(
            TrackCell(frame, track, state, shape.box, InstanceRecord.of(shape), doubt, step)
        )
    return cells
