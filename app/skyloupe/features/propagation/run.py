"""A job of carrying, taken one step at a time, so that the user's edits can come in between."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from threading import Event

from skyloupe.core import carried
from skyloupe.core.annotation import Annotation, CarryNote, NoteKind
from skyloupe.core.box import Box
from skyloupe.core.carried import shape_of
from skyloupe.core.errors import SkyloupeError
from skyloupe.core.translation import tr
from skyloupe.features.propagation.jobs import CarryJob

# Does the slow part of a step, on any thread. What it returns saves the results, on the thread
# that edits the annotations, and gives the frames that changed.
Work = Callable[[Event], Callable[[], list[int]]]


class Run(ABC):
    """What a job holds in memory while it is carried. A new one goes on from the job's anchors."""

    def __init__(self, job: CarryJob) -> None:
        self.job, self.flight = job, job.flight
        self.reason = ""  # why it ended
        self.skipped: list[str] = []  # the frames that were left out, each with the cause
        self.withheld = 0  # proposals that were not made, since the user had rejected them
        self._classes: dict[str, str] = {}
        for track in list(job.anchors):
            self._find_anchor(track)
        self.position = (job.first_anchor if job.anchors else job.start) - job.step

    @abstractmethod
    def next_work(self) -> Work | None:
        """The next step. Call it on the thread that edits the annotations. None is the end."""

    def _annotation(self, frame: int) -> Annotation:
        try:
            return self.flight.annotation(frame)
        except SkyloupeError:
            return Annotation()  # saving to it fails too, and names it

    def _find_anchor(self, track: str) -> None:
        """Goes back to the last shape that is left, since the user may have rejected some."""
        job = self.job
        for frame in range(job.anchors.pop(track), job.start - job.step, -job.step):
            shape = shape_of(self._annotation(frame), track)
            if shape and (job.boxes or shape.mask):
                job.anchors[track], self._classes[track] = frame, shape.class_name
                return

    def _end(self, reason: str = "") -> None:
        self.job.anchors.clear()
        self.reason = reason

    def _end_at_last(self) -> None:
        if self.job.last not in (0, len(self.flight) - 1):
            self._end(tr("Carried to the end of the range."))
        elif self.job.step > 0:
            self._end(tr("Carried to the last frame."))
        else:
            self._end(tr("Carried back to the first frame."))

    def _note(
        self, annotation: Annotation, track: str, kind: NoteKind, box: Box | None, doubt: str = ""
    ) -> CarryNote:
        """A fix keeps the direction in which the track was first carried."""
        old = carried.note_of(annotation, track) if self.job.is_fix else None
        backwards = old.backwards if old else self.job.step < 0
        return CarryNote(track=track, kind=kind, box=box, doubt=doubt, backwards=backwards)
