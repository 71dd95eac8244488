"""A segmenter being trained on the open project."""

from contextlib import suppress
from pathlib import Path

from PySide6.QtCore import QObject, Signal

from skyloupe.core.errors import CancelledError, SkyloupeError
from skyloupe.core.translation import tr
from skyloupe.features.detection.own_segmenter import has_learned
from skyloupe.features.training.config import checkpoint_of
from skyloupe.features.training.segmenter.background import Curves, Report, train_in_worker
from skyloupe.features.training.segmenter.config import SegmenterTrainConfig
from skyloupe.features.training.segmenter.examples import TrainingSource
from skyloupe.gui.common.jobs import LatestJob, Task
from skyloupe.project.project import Project
from skyloupe.workers.child import Call, Child

_SECONDS_TO_SAVE = 10  # a checkpoint, before the process is killed


class TrainingRun(QObject):
    changed = Signal()
    ended = Signal()

    def __init__(self, parent: QObject, device: str | None) -> None:
        super().__init__(parent)
        self._device = device
        self.running: Call | None = None
        self.output: Path | None = None
        self.curves: Curves | None = None
        self.notices: list[str] = []
        self.state, self.completed = "", False
        self._stopping = False
        self._job = LatestJob(self)
        self.counting = LatestJob(self)  # of the images that it would learn from

    @property
    def useful(self) -> bool:
        """Whether it has ended with a model that the overlay should switch to."""
        return self.completed and has_learned(self._best_score)

    def start(self, project: Project, output: Path, config: SegmenterTrainConfig) -> None:
        data = TrainingSource(project.origin, project.store.folder)
        child = Child("training", low_priority=True, idle_seconds=0)
        job = data, output, config, self._device
        call = self.running = child.submit(train_in_worker, *job, failure=tr("Training failed"))
        self.output, self.curves, self.notices = output, None, []
        self.state, self.completed, self._stopping = tr("Starting…"), False, False

        def listen(task: Task) -> None:
            with suppress(CancelledError):
                for report in call.stream():
                    task.post(self._take, report)

        self._job.submit(listen, self._end, self._end)
        self.changed.emit()

    def stop(self) -> None:
        if self.running:
            self.running.cancel()
            self.state, self._stopping = tr("Stopping…"), True
            self.changed.emit()

    def shut_down(self) -> None:
        self._job.cancel()
        if self.running:
            self.running.cancel()
            self.running.child.close(_SECONDS_TO_SAVE)
        self._job.close()
        self.counting.close()

    def _take(self, report: Report) -> None:
        if isinstance(report, str):
            self.notices.append(report)
        elif isinstance(report, Curves):
            self.curves = report
            self.state = tr("Step {step:,}.").format(step=report.step) + self._best
        else:
            done, total = report
            self.state = tr("Reading image {done:,} of {total:,}…").format(done=done, total=total)
        self.state = tr("Stopping…") if self._stopping else self.state
        self.changed.emit()

    def _end(self, problem: SkyloupeError | None) -> None:
        assert self.running and self.output
        self.running.child.close(_SECONDS_TO_SAVE)
        self.running = None
        self.completed = self.output.exists() and not checkpoint_of(self.output).exists()
        trained = tr("{model} is trained.").format(model=self.output.stem)
        ending = trained if self.completed else tr("Stopped.")
        self.state = f"⚠ {problem}" if problem else ending + self._best
        if self.completed and not self.useful:
            advice = tr("It has learned next to nothing: give it more time, or more images.")
            self.state += f" {advice}"
        self.changed.emit()
        self.ended.emit()

    @property
    def _best(self) -> str:
        best, text = self._best_score, tr("Its best IoU on the held-out images is {iou:.3f}.")
        return "" if best is None else " " + text.format(iou=best)

    @property
    def _best_score(self) -> float | None:
        return max((y for _, y in self.curves.scores), default=None) if self.curves else None
