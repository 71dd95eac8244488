"""What is under review: the scores, and the open sequence, tracker and failure."""

from pathlib import Path

from PySide6.QtCore import QObject, QTimer, Signal

from skyloupe.core.track import Track
from skyloupe.features.tracking.rendering import ColouredTrack, tracks_on
from skyloupe.features.tracking.review import Review
from skyloupe.features.tracking.runs import Run, TrackerFailure
from skyloupe.features.tracking.suspects import Suspect
from skyloupe.features.tracking.trackers import TrackerResults
from skyloupe.project.sequences.run_folder import FrameResult, RunFolder
from skyloupe.project.sequences.sequence import Sequence
from skyloupe.project.sequences.sequence_set import SequenceSet
from skyloupe.reports.versus import Pairing

_RESCORE_MS = 150  # so that an edit never waits for the scores


class ReviewState(QObject):
    reviewed = Signal()  # the scores are new
    sequence_changed = Signal()
    changed = Signal()  # anything that is drawn for the open sequence
    said = Signal(str)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.project: SequenceSet | None = None
        self.review: Review | None = None
        self.sequence: Sequence | None = None
        self.tracks: list[ColouredTrack] = []  # the truth first; empty until its length is known
        self.failure: TrackerFailure | None = None
        self.suspect: Suspect | None = None  # never together with a failure
        self.trace: list[FrameResult] = []  # the chosen tracker's reasons on the open sequence
        self.pairing = Pairing()  # the trackers that are set against each other
        self._tracker_number = 0
        self._scored: dict[Sequence, int] = {}
        self._rescoring = QTimer(self, singleShot=True, interval=_RESCORE_MS)
        self._rescoring.timeout.connect(self._rescore)

    @property
    def tracker(self) -> TrackerResults | None:
        trackers = self.review.trackers if self.review else []
        return trackers[self._tracker_number] if self._tracker_number < len(trackers) else None

    @property
    def runs(self) -> list[Run]:
        """On the open sequence, in the order of the trackers."""
        if self.review and self.sequence:
            return [runs[self.sequence] for runs in self.review.runs.values()]
        return []

    @property
    def run(self) -> Run | None:
        """The chosen tracker's, on the open sequence."""
        return next((run for run in self.runs if run.tracker == self.tracker), None)

    def set_review(self, review: Review, scored: dict[Sequence, int]) -> None:
        """`scored` holds how many edits each sequence had when the review began."""
        self.project, self.review, self._scored = review.truth, review, scored
        if self.sequence in review.truth.sequences:
            self._find_incident_again()
            self.draw_tracks()
        else:
            name, sequences = self.sequence and self.sequence.name, review.truth.sequences
            self.open(next((each for each in sequences if each.name == name), sequences[0]))
        self.follow_edits()
        self.reviewed.emit()

    def choose_tracker(self, number: int) -> None:
        self._tracker_number = number
        if self.failure and self.failure.run.tracker != self.tracker:
            self.failure = None
        self.changed.emit()

    def open(self, sequence: Sequence, incident: TrackerFailure | Suspect | None = None) -> None:
        self.failure = incident if isinstance(incident, TrackerFailure) else None
        self.suspect = incident if isinstance(incident, Suspect) else None
        if sequence is not self.sequence:
            self.sequence, self.tracks = sequence, []
            self.sequence_changed.emit()
        self.changed.emit()

    def draw_tracks(self) -> None:
        if self.review and self.sequence:
            self.tracks = tracks_on(self.review, self.sequence)
            self.changed.emit()

    def extend_run(self, folder: Path, name: str, track: Track, *, complete: bool) -> bool:
        """With what a running tracker has done. False while the review lacks that tracker."""
        by_tracker = self.review.runs if self.review else {}
        own = (runs for tracker, runs in by_tracker.items() if tracker.folder == folder)
        run = next((x for runs in own for x in runs.values() if x.sequence.name == name), None)
        if not (self.review and run):
            return False
        run.track = track
        if complete:
            run.path = RunFolder(folder).result(name)
            self.review = self.review.rescored([run.sequence])
            self._find_incident_again()
        if run.sequence is self.sequence and self.tracks:
            self.draw_tracks()
        if complete:
            self.reviewed.emit()
        return True

    def follow_edits(self) -> None:
        """Soon scores again the sequences that have been edited."""
        if not self._rescoring.isActive():
            self._rescoring.start()

    def _find_incident_again(self) -> None:
        failures = {each.id: each for run in self.runs for each in run.failures}
        self.failure = failures.get(self.failure.id) if self.failure else None
        if (old := self.suspect) and self.review:
            now = self.review.suspects(old.sequence, with_dismissed=True)
            self.suspect = next((each for each in now if each.id == old.id), None)

    def _rescore(self) -> None:
        if not (self.review and self.sequence):
            return
        now = {each: self.review.truth.document(each).changes for each in self._scored}
        if edited := [each for each in now if now[each] != self._scored[each]]:
            self._scored, self.review = now, self.review.rescored(edited)
            self._find_incident_again()
            self.tracks = tracks_on(self.review, self.sequence) if self.tracks else []
            self.changed.emit()
            self.reviewed.emit()
