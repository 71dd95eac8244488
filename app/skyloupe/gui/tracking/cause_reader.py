"""Reads frames in the background, so that provisional causes become measured ones."""

from PySide6.QtCore import QObject, Signal

from skyloupe.features.tracking.review import EXAMINED
from skyloupe.features.tracking.runs import TrackerFailure, examine
from skyloupe.gui.common.jobs import LatestJob, Task
from skyloupe.gui.tracking.review_state import ReviewState


class CauseReader(QObject):
    """For each tracker's costliest failures, and at once for the one that the user opens."""

    examined = Signal()  # some failures have new diagnoses

    def __init__(self, state: ReviewState) -> None:
        super().__init__(state)
        self._state = state
        self._costliest_job, self._open_job = LatestJob(self), LatestJob(self)
        self._open: TrackerFailure | None = None
        state.reviewed.connect(self._read_costliest)
        state.changed.connect(self._read_open)

    def _read_costliest(self) -> None:
        review = self._state.review
        assert review
        costed = [each for x in review.runs for each in review.failures([x])[:EXAMINED]]
        self._read(self._costliest_job, [x for _, x in sorted(costed, key=lambda each: -each[0])])

    def _read_open(self) -> None:
        if (failure := self._state.failure) is not self._open:
            self._open = failure
            self._read(self._open_job, [failure] if failure else [])

    def _read(self, job: LatestJob, failures: list[TrackerFailure]) -> None:
        """One video at a time, so that the list fills in. The player reports a damaged one."""
        waiting = [
            x for x in failures if x.diagnosis.provisional and x.run.sequence.recording.media
        ]

        def read(task: Task) -> None:
            for sequence in dict.fromkeys(x.run.sequence for x in waiting):
                examine([x for x in waiting if x.run.sequence is sequence], task.watch)
                task.post(self.examined.emit)

        job.submit(read)
