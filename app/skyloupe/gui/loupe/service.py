"""The window's model service for SAM."""

from PySide6.QtCore import QObject, Signal

from skyloupe.core.errors import SkyloupeError
from skyloupe.core.translation import tr
from skyloupe.gui.common.jobs import LatestJob, Task
from skyloupe.gui.common.model_service import ModelService
from skyloupe.inference.sam.remote import RemoteSam, export_in_child
from skyloupe.inference.sam.weights import title_of


class SamService(ModelService[str, RemoteSam]):
    """At first use on a CPU, torch answers until the int8 export is made and takes over."""

    progressed = Signal()  # of the export

    _launch = RemoteSam

    def __init__(self, parent: QObject, model: str, device: str | None) -> None:
        super().__init__(parent, model, device)
        self.export_problem: SkyloupeError | None = None
        self._exporter = LatestJob(self)
        self._exported: set[str] = set()  # a model is not tried again after its export has ended
        self._export_percent: int | None = None

    @property
    def sam(self) -> RemoteSam | None:
        return self.ready

    @property
    def title(self) -> str:
        return title_of(self.model)

    @property
    def state(self) -> str:
        if self.ready and self._export_percent is not None:
            return tr("ready; getting faster, {percent}%").format(percent=self._export_percent)
        if self.ready:
            return tr("ready ({runtime})").format(runtime=self.ready.info.runtime)
        if self.problem:
            return tr("unavailable")
        return tr("loading…")

    def close(self) -> None:
        super().close()
        self._exporter.close()

    def _loaded(self) -> None:
        super()._loaded()
        model, device = self.model, self.device
        if self.ready and self.ready.info.awaits_export and model not in self._exported:

            def export(task: Task) -> None:
                for done, total in export_in_child(model, device, task.stop):
                    task.post(self._show_export, done, total)

            self._exporter.submit(export, lambda _: self._use_export(), self._not_exported)
            self._show_export(0, 1)

    def _stop(self) -> None:
        self._exporter.cancel()
        self._export_percent = self.export_problem = None
        super()._stop()

    def _show_export(self, done: int, total: int) -> None:
        self._export_percent = 100 * done // total
        self.progressed.emit()

    def _use_export(self) -> None:
        self._exported.add(self.model)
        self.load(self.model)  # a new process, which needs neither torch nor its memory

    def _not_exported(self, problem: SkyloupeError) -> None:
        self._exported.add(self.model)
        self._export_percent, self.export_problem = None, problem
        self.progressed.emit()
