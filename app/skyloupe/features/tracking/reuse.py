"""Taking scored runs over from the last review, so that adding a tracker scores only that one."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from skyloupe.core.track import Track
from skyloupe.features.tracking.runs import FileStates, Run
from skyloupe.features.tracking.trackers import TrackerResults
from skyloupe.project.image_hashes import state_of
from skyloupe.project.sequences.sequence import Sequence


def states_of(files: list[Path]) -> FileStates:
    return [(file, state_of(file)) for file in files]


class ScoredRuns:
    def __init__(self, runs: Iterable[Run]) -> None:
        self._runs = {(_reading(run.tracker), run.sequence): run for run in runs if run.score}

    def find(
        self, tracker: TrackerResults, sequence: Sequence, truth: Track | None, files: FileStates
    ) -> Run | None:
        """The run with its scores and causes, unless its files or its truth have changed."""
        old = self._runs.get((_reading(tracker), sequence))
        if not (old and old.files == files and old.truth and truth and old.truth.equals(truth)):
            return None
        if old.tracker == tracker:
            return old
        run = replace(old, tracker=tracker)
        run.failures = [replace(failure, run=run) for failure in old.failures]
        return run


def _reading(tracker: TrackerResults) -> tuple[Path, bool, bool]:
    """What decides its boxes. Its name does not, and may change when another tracker is added."""
    return tracker.folder, tracker.corners, tracker.zeros_absent
