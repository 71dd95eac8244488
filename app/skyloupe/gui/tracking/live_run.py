"""Running a tracker in the window, and loading the traces of this and earlier runs."""

from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, QTimer, Signal

from skyloupe.core.errors import SkyloupeError
from skyloupe.core.track import Track
from skyloupe.core.tracking import TrackerError
from skyloupe.core.translation import tr
from skyloupe.core.wording import first_and_more
from skyloupe.features.tracking.experiments import Experiment
from skyloupe.features.tracking.runner import RunStatus, TrackingResult, run_sequence
from skyloupe.gui.common.jobs import LatestJob, Task
from skyloupe.gui.tracking.player import Player
from skyloupe.gui.tracking.review_state import ReviewState
from skyloupe.inference.trackers.remote import RemoteTracker
from skyloupe.project.sequences.run_folder import FrameResult, track_of

_REDRAW_MS = 80


@dataclass(slots=True, eq=False)
class SequenceProgress:
    """A run's progress on one sequence."""

    name: str
    length: int
    frame_results: list[FrameResult] = field(default_factory=list)
    track: Track = field(default_factory=lambda: track_of([]))

    def catch_up(self) -> Track:
        self.track = self.track.then(track_of(self.frame_results[len(self.track) :]))
        return self.track


class LiveRun(QObject):
    started = Signal()  # before the tracker has loaded
    began = Signal(Path)  # the new folder
    changed = Signal()
    failed = Signal(str, str)  # the problem, and its traceback if it lies in the user's code
    ended = Signal()

    def __init__(self, state: ReviewState, player: Player, device: str | None) -> None:
        super().__init__(state)
        self._state, self._player, self._device = state, player, device
        self.experiment: Experiment | None = None
        self.progress: SequenceProgress | None = None
        self.finished: list[TrackingResult] = []
        self.folder: Path | None = None
        self._play_from: int | None = None  # once there is something to see
        self._traced: object = None
        self._job, self._reader = LatestJob(self), LatestJob(self)
        self._clock = QTimer(self, interval=_REDRAW_MS)
        self._clock.timeout.connect(self._show_progress)
        state.changed.connect(self._follow_choice)
        state.reviewed.connect(self._play)

    def start(self, experiment: Experiment) -> None:
        def work(task: Task) -> None:
            with closing(RemoteTracker(experiment.setup, self._device)) as tracker:
                tracker.load(task.stop)  # first, so that wrong weights leave no empty run
                record, noted = experiment.record(), len(tracker.files)
                folder = experiment.create_folder(record, tracker.files)
                task.post(self._begin, folder.path)
                for sequence in experiment.sequences:
                    on_frame_results = partial(task.post, self._take, sequence.name)
                    outcome = run_sequence(
                        tracker,
                        sequence,
                        folder,
                        on_frame_results,
                        start_of=experiment.start_of,
                        stop=task.stop,
                    )
                    if len(tracker.files) > noted:  # it has imported more while it ran
                        folder.write_record(record, tracker.files)
                        noted = len(tracker.files)
                    task.post(self._finish, outcome)

        self.stop()
        self.experiment, self.finished, self.folder = experiment, [], None
        self._job.submit(work, lambda _: self.stop(), self._fail)
        self.started.emit()
        self.changed.emit()

    def stop(self) -> None:
        """Stops the run. What has been tracked is on disk already."""
        if self.experiment:
            self._job.cancel()
            self._clock.stop()
            self._show_progress()
            self.experiment = self.progress = self._player.limit = None
            self.changed.emit()
            self.ended.emit()

    def _begin(self, folder: Path) -> None:
        self.folder, self._play_from = folder, None
        self._clock.start()
        self.began.emit(folder)

    def _take(self, name: str, frame_results: list[FrameResult], length: int) -> None:
        if self.progress is None:
            self.progress = SequenceProgress(name, length)
            if not self.finished:
                self._play_from = len(frame_results)  # these are the frames before its start
        self.progress.frame_results += frame_results

    def _finish(self, outcome: TrackingResult) -> None:
        self._show_progress(complete=outcome.outcome is RunStatus.WRITTEN)
        self.finished.append(outcome)
        self.progress = self._player.limit = None
        if outcome.problem:
            problems = [each.problem for each in self.finished if each.problem]
            first = next(each for each in self.finished if each.problem == min(problems))
            kept = tr("What was tracked before that is kept.")
            self.failed.emit(f"{first_and_more(problems)} {kept}", first.traceback or "")

    def _fail(self, problem: SkyloupeError) -> None:
        if isinstance(problem, TrackerError):
            self.failed.emit(problem.summary, problem.traceback)
        else:
            self.failed.emit(str(problem), "")
        self.stop()

    def _show_progress(self, *, complete: bool = False) -> None:
        progress, state = self.progress, self._state
        if not (progress and self.folder and progress.frame_results):
            return
        if state.sequence and state.sequence.name == progress.name:
            self._player.limit = len(progress.frame_results) - 1
        if (
            complete
            or len(progress.track) < len(progress.frame_results)
            or self._play_from is not None
        ):
            state.extend_run(self.folder, progress.name, progress.catch_up(), complete=complete)
            self._play()
            self.changed.emit()

    def _play(self) -> None:
        run, player = self._state.run, self._player
        if self._play_from is not None and run and run.track and run.tracker.folder == self.folder:
            first, self._play_from = self._play_from, None
            player.pause()
            player.seek(first)
            player.toggle()

    def _follow_choice(self) -> None:
        """Loads the trace of the chosen tracker on the open sequence."""
        run, progress = self._state.run, self.progress
        chosen = run and (run.tracker.folder, run.sequence.name)
        live = progress and chosen == (self.folder, progress.name)
        traced = chosen, progress if live else run and run.track
        if traced == self._traced:
            return
        same_run = isinstance(self._traced, tuple) and self._traced[0] == chosen
        self._traced = traced
        self._reader.cancel()
        if progress and live:
            self._state.trace = progress.frame_results
            return
        if not (same_run and run and run.track):  # a run of another video has no track
            self._state.trace = []
        if run and run.record and run.track:
            self._reader.submit(
                lambda _: run.read_trace(),
                self._show_trace,
                lambda problem: self.failed.emit(str(problem), ""),
            )

    def _show_trace(self, frame_results: list[FrameResult]) -> None:
        self._state.trace = frame_results
        self._state.changed.emit()
