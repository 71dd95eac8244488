"""The state of every download in the window, whichever job or process began it."""

import time
from contextlib import ExitStack

from PySide6.QtCore import QObject, Qt, QTimer, Signal

from skyloupe.core.errors import SkyloupeError
from skyloupe.core.events import CpuFallback, Download, DownloadError, ModelEvent, watching
from skyloupe.core.translation import tr
from skyloupe.gui.common.jobs import LatestJob
from skyloupe.gui.common.model_service import ModelService
from skyloupe.inference.hub import HubModel
from skyloupe.inference.inventory import hub_model

_SILENT_SECONDS = 2  # a download whose job was stopped reports no end


class DownloadMonitor(QObject):
    """Its parent is the window, whose model services it loads again once they can work."""

    changed = Signal()
    downloaded = Signal(str)  # the title of a model that came at a later try
    failed = Signal(str)  # for another cause than the network, such as a full disk

    _reported = Signal(object)

    def __init__(self, window: QObject) -> None:
        super().__init__(window)
        self.running: dict[str, Download] = {}  # these are all by repository
        self.problems: dict[str, DownloadError] = {}
        self._heard: dict[str, float] = {}
        self._jobs: dict[str, LatestJob] = {}
        self._cancelled: set[str] = set()
        self._window = window
        self._sweeper = QTimer(self, interval=500)
        self._sweeper.timeout.connect(self._drop_silent)
        self._reported.connect(self._take, Qt.ConnectionType.QueuedConnection)
        self._watching = ExitStack()
        self._watching.enter_context(watching(self._watch))

    def download(self, model: HubModel) -> None:
        """Downloads a model in the background, unless that is happening."""
        has_failed = model.repository in self.problems
        self.dismiss(model.repository)
        if model.repository in self.running or self._reload_services(model.repository):
            return

        def report(problem: SkyloupeError) -> None:
            if not isinstance(problem, DownloadError):  # which `_watch` has seen
                self.failed.emit(str(problem))

        if model.repository not in self._jobs:
            self._jobs[model.repository] = LatestJob(self)
        self._jobs[model.repository].submit(
            lambda task: model.fetch(task.watch),
            (lambda _: self.downloaded.emit(model.title)) if has_failed else None,
            report,
        )

    def try_again(self) -> None:
        for repository in list(self.problems):
            self.download(hub_model(repository))

    def note_arrival(self, repository: str) -> None:
        """Forgets the failure of a model that came in another way."""
        self.dismiss(repository)
        self._reload_services(repository)

    def cancel(self) -> None:
        self._cancelled.update(self.running)

    def dismiss(self, repository: str) -> None:
        self.problems.pop(repository, None)
        self.changed.emit()

    def close(self) -> None:
        self._watching.close()

    def _reload_services(self, repository: str) -> bool:
        """Loads the services that failed for lack of this model. False if there is none."""
        waiting = [
            service
            for service in self._window.findChildren(ModelService)
            if isinstance(service.problem, DownloadError)
            and service.problem.repository == repository
        ]
        for service in waiting:
            service.load(service.model)
        return bool(waiting)

    def _watch(self, state: ModelEvent) -> None:
        """Runs on the thread that waits for the download."""
        if isinstance(state, Download) and state.repository in self._cancelled:
            self._cancelled.discard(state.repository)
            text = tr("The download of {model} was cancelled. What has arrived is kept.")
            error = DownloadError(text.format(model=state.title), state.repository)
            self._reported.emit(error)
            raise error
        if not isinstance(state, CpuFallback):
            self._reported.emit(state)

    def _take(self, state: Download | DownloadError) -> None:
        repository = state.repository
        self.problems.pop(repository, None)
        if isinstance(state, DownloadError):
            self._drop(repository)
            self.problems[repository] = state
        elif state.done < state.total:
            self.running[repository], self._heard[repository] = state, time.monotonic()
            if not self._sweeper.isActive():
                self._sweeper.start()
        else:
            self._drop(repository)
            self._reload_services(repository)
        self.changed.emit()

    def _drop_silent(self) -> None:
        for repository in list(self.running):
            if time.monotonic() - self._heard[repository] > _SILENT_SECONDS:
                self._drop(repository)
                self.changed.emit()

    def _drop(self, repository: str) -> None:
        self.running.pop(repository, None)
        self._cancelled.discard(repository)
        if not self.running:
            self._sweeper.stop()
