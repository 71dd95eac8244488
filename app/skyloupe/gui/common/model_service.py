"""A model's process as the window sees it: loading, ready or unavailable."""

from collections.abc import Callable
from typing import Any, Generic, TypeVar

from PySide6.QtCore import QObject, Signal

from skyloupe.core.errors import SkyloupeError
from skyloupe.gui.common.jobs import LatestJob, Task
from skyloupe.inference.remote import RemoteModel

Name = TypeVar("Name")
Remote = TypeVar("Remote", bound=RemoteModel[Any])


class ModelService(QObject, Generic[Name, Remote]):
    """Loads the chosen `model` in a process, and starts that again if it dies."""

    changed = Signal()
    failed = Signal(str)

    _launch: Callable[[Name, str | None], Remote]

    def __init__(self, parent: QObject, model: Name, device: str | None) -> None:
        super().__init__(parent)
        self.model, self.device = model, device
        self.ready: Remote | None = None
        self.problem: SkyloupeError | None = None
        self._process: Remote | None = None
        self._may_restart = True
        self._loader = LatestJob(self)

    def start(self) -> None:
        """Loads the model, unless that has begun or has failed."""
        if not (self._process or self.problem):
            self.load(self.model)

    def load(self, model: Name) -> None:
        self._stop()
        self.model, self.problem = model, None
        process = self._process = self._launch(model, self.device)

        def wait(task: Task) -> None:
            process.wait_until_ready(task.stop)

        self._loader.submit(wait, lambda _: self._loaded(), self._not_loaded)
        self.changed.emit()

    def recover(self, problem: SkyloupeError) -> None:
        """Restarts a dead process after a failed request, but not twice with no answer between."""
        if self._may_restart and self._process and not self._process.process.is_alive():
            self._may_restart = False
            self.load(self.model)
        else:
            self._fail(problem)

    def note_answer(self) -> None:
        """Allows another restart."""
        self._may_restart = True

    def close(self) -> None:
        self._stop()
        self._loader.close()

    def _loaded(self) -> None:
        self.ready = self._process
        self.changed.emit()

    def _not_loaded(self, problem: SkyloupeError) -> None:
        self._fail(problem)

    def _fail(self, problem: SkyloupeError) -> None:
        self._stop()
        self.problem = problem
        self.changed.emit()
        self.failed.emit(str(problem))

    def _stop(self) -> None:
        self._loader.cancel()
        if self._process:
            self._process.close()
        self.ready = self._process = None
