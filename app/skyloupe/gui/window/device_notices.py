"""Banners about the GPU: why it is unused, and that its memory ran out."""

from contextlib import ExitStack
from dataclasses import replace

from PySide6.QtCore import QObject, Qt, Signal
from PySide6.QtWidgets import QApplication

from skyloupe.core.events import CpuFallback, ModelEvent, watching
from skyloupe.core.translation import english, tr
from skyloupe.gui.common.notices import Choices, Notices
from skyloupe.gui.common.preferences import Preferences
from skyloupe.gui.detection.service import PredictorService
from skyloupe.gui.loupe.service import SamService
from skyloupe.inference.devices import UnusedGpu


class DeviceNotices(QObject):
    _fell_back = Signal(object)

    def __init__(
        self,
        sam: SamService,
        predictors: PredictorService,
        notices: Notices,
        preferences: Preferences,
    ) -> None:
        super().__init__(sam)
        self._sam, self._predictors = sam, predictors
        self._notices, self._preferences = notices, preferences
        sam.changed.connect(self._show_unused_gpu)
        self._fell_back.connect(self._show_fallback, Qt.ConnectionType.QueuedConnection)
        self._watching = ExitStack()
        self._watching.enter_context(watching(self._watch))

    def close(self) -> None:
        self._watching.close()

    def _watch(self, event: ModelEvent) -> None:
        if isinstance(event, CpuFallback):
            self._fell_back.emit(event)

    def _show_fallback(self, event: CpuFallback) -> None:
        self._notices.post("gpu memory", str(event))
        if (sam := self._sam.ready) and sam.info.name == event.model:
            sam.info = replace(sam.info, runtime="CPU")
            self._sam.changed.emit()
        if (predictor := self._predictors.ready) and predictor.info.name == event.model:
            predictor.info = replace(predictor.info, device="CPU")
            self._predictors.changed.emit()

    def _show_unused_gpu(self) -> None:
        unused = self._sam.ready.info.unused_gpu if self._sam.ready else None
        if not unused or english(unused.reason) == self._preferences.dismissed_gpu_reason:
            return
        command = unused.command or ""
        copy = {tr("Copy the command"): lambda: QApplication.clipboard().setText(command)}
        dismiss = {tr("Do not show again"): lambda: self._dismiss(unused)}
        choices: Choices = copy | dismiss if command else dismiss
        self._notices.post("gpu", f"{unused.reason}\n{unused.fix}", choices)

    def _dismiss(self, unused: UnusedGpu) -> None:
        self._preferences.dismissed_gpu_reason = english(unused.reason)
        self._notices.withdraw("gpu")
