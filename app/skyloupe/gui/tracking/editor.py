"""The sequences under review. Panels change them here, and redraw on its signals."""

from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import QObject, Signal

from skyloupe.core.corrections import Corrections, Keyframe
from skyloupe.core.track import Track
from skyloupe.features.tracking.rendering import ColouredTrack, tracks_on
from skyloupe.features.tracking.review import Review
from skyloupe.features.tracking.runs import Run, TrackerFailure
from skyloupe.features.tracking.trackers import TrackerResults
from skyloupe.project.sequences.discovery import Recording
from skyloupe.project.sequences.run_folder import FrameResult, RunFolder
from skyloupe.project.sequences.sequence_set import Sequence, SequenceSet
from skyloupe.project.sequences.track_document import TrackDocument


class TrackEditor(QObject):
    reviewed = Signal()  # the scores are new
    sequence_changed = Signal()
    changed = Signal()  # anything that is drawn for the open sequence
    changed_elsewhere = Signal(str)
    said = Signal(str)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.project: SequenceSet | None = None
        self.review: Review | None = None
        self.sequence: Sequence | None = None
        self.tracks: list[
            ColouredTrack
        ] = []  # the truth first; empty until the sequence's length is known
        self.failure: TrackerFailure | None = None
        self.trace: list[FrameResult] = []  # the chosen tracker's reasons on the open sequence
        self.proposed: dict[int, Keyframe] = {}  # those of `proposals` that still wait
        self._proposals: defaultdict[Recording | None, dict[int, Keyframe]] = defaultdict(dict)
        self._tracker_number = 0
        self._scored: dict[Sequence, Corrections] = {}
        self.changed.connect(self._rescore)  # first, and whoever made the change
        self.changed.connect(self._sift_proposals)

    @property
    def document(self) -> TrackDocument | None:
        return self.sequence.document if self.sequence else None

    @property
    def corrections(self) -> Corrections:
        return self.document.corrections if self.document else Corrections()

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

    @property
    def proposals(self) -> dict[int, Keyframe]:
        """On the open sequence, and no part of its truth. Accepted ones stay, for an undo."""
        return self._proposals[self.sequence.recording if self.sequence else None]

    def set_review(self, review: Review, scored: dict[Sequence, Corrections]) -> None:
        """`scored` holds the corrections that it was made with."""
        for old in self.project.sequences if self.project else ():
            if self._proposals.get(old.recording) and old.content.has_changed():
                del self._proposals[old.recording]  # they are of a video that has been replaced
        self.project, self.review, self._scored = review.truth, review, scored
        if self.sequence in review.truth.sequences:
            self._find_failure_again()
            self.draw_tracks()
        else:
            name, sequences = self.sequence and self.sequence.name, review.truth.sequences
            self.open(next((each for each in sequences if each.name == name), sequences[0]))
        self.reviewed.emit()

    def choose_tracker(self, number: int) -> None:
        self._tracker_number = number
        if self.failure and self.failure.run.tracker != self.tracker:
            self.failure = None
        self.changed.emit()

    def open(self, sequence: Sequence, failure: TrackerFailure | None = None) -> None:
        self.failure = failure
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
            self._find_failure_again()
        if run.sequence is self.sequence and self.tracks:
            self.draw_tracks()
        if complete:
            self.reviewed.emit()
        return True

    def edit(
        self, change: Callable[[Corrections], Corrections], sequence: Sequence | None = None
    ) -> None:
        """`sequence` is for work that ends after the user has left it."""
        if sequence := sequence or self.sequence:
            sequence.document.apply(change(sequence.document.corrections))
            self.changed.emit()

    def with_document(self, act: Callable[[TrackDocument], object]) -> None:
        if self.document:
            act(self.document)
            self.changed.emit()

    def _find_failure_again(self) -> None:
        failures = {each.id: each for run in self.runs for each in run.failures}
        self.failure = failures.get(self.failure.id) if self.failure else None

    def _sift_proposals(self) -> None:
        edits = self.corrections
        self.proposed = {
            frame: key
            for frame, key in self.proposals.items()
            if not edits.speaks_of(frame) and edits.keyframes.get(frame) != key
        }

    def _rescore(self) -> None:
        edited = [x for x, scored in self._scored.items() if x.document.corrections is not scored]
        if self.review and self.sequence and edited:
            self._scored |= {each: each.document.corrections for each in edited}
            self.review = self.review.rescored(edited)
            self._find_failure_again()
            self.tracks = tracks_on(self.review, self.sequence) if self.tracks else []
            self.reviewed.emit()
