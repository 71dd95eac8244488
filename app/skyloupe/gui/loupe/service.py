"""The SAM process, as the window sees it: loading, ready or unavailable."""

from PySide6.QtCore import QObject, Signal

from skyloupe.core.errors import SkyloupeError
from skyloupe.gui.common.jobs import LatestJob, Task
from skyloupe.inference.hub import Download
from skyloupe.inference.sam.remote import RemoteSam, WorkerStoppedError
from skyloupe.inference.sam.weights import title_of


class SamService(QObject):
    """`sam` is None until the model is ready."""

    changed = Signal()
    progressed = Signal()

    def __init__(self, parent: QObject, model: str, device: str | None) -> None:
        super().__init__(parent)
        self.model = model
        self.sam: RemoteSam | None = None
        self.problem: SkyloupeError | None = None
        self.device = device
        self._download: Download | None = None
        self._process: RemoteSam | None = None
        self._may_restart = True
        self._loader = LatestJob(self)

    @property
    def state(self) -> str:
        if self.sam:
            return f"ready ({self.sam.info.device})"
        if self.problem:
            return "unavailable"
        if self._download and self._download.done_bytes < self._download.total_bytes:
            done, total = self._download.done_bytes / 1e6, self._download.total_bytes / 1e6
            return f"downloading, {done:.0f} of {total:.0f} MB"
        return "loading…"

    @property
    def title(self) -> str:
        return title_of(self.model)

    def start(self) -> None:
        if not (self._process or self.problem):
            self.load(self.model)

    def load(self, model: str) -> None:
        self._stop()
        self.model, self.problem, self._download = model, None, None
        process = self._process = RemoteSam(model, self.device)

        def wait(task: Task) -> RemoteSam:
            process.wait_until_ready(lambda state: task.post(self._downloaded, state), task.stop)
            return process

        self._loader.submit(wait, self._ready, self._fail)
        self.changed.emit()

    def recover(self, problem: SkyloupeError) -> None:
        """From a failed prompt. A second death with no answer between would only repeat."""
        if isinstance(problem, WorkerStoppedError) and self._may_restart:
            self._may_restart = False
            self.load(self.model)
        else:
            self._fail(problem)

    def note_answer(self) -> None:
        """Only a settled one: a prompt may yield its first mask, and then kill every process."""
        self._may_restart = True

    def close(self) -> None:
        self._stop()
        self._loader.close()

    def _fail(self, problem: SkyloupeError) -> None:
        self._stop()
        self.problem = problem
        self.changed.emit()

    def _stop(self) -> None:
        self._loader.cancel()
        if self._process:
            self._process.close()
        self.sam = self._process = None

    def _downloaded(self, download: Download) -> None:
        self._download = download
        self.progressed.emit()

    def _ready(self, sam: RemoteSam) -> None:
        self.sam = sam
        self.changed.emit()
