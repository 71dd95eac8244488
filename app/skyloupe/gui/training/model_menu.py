"""The Model menu: the overlay, the choice of model, and training."""

from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject
from PySide6.QtWidgets import QMenu, QWidget

from skyloupe.core.translation import tr
from skyloupe.gui.commands.actions import Actions
from skyloupe.gui.common.notices import Notices
from skyloupe.gui.detection.model_bar import offer_models
from skyloupe.gui.detection.service import PredictorService
from skyloupe.gui.editor.image_editor import ImageEditor
from skyloupe.gui.training.run import TrainingRun
from skyloupe.project.store import VERIFIED

if TYPE_CHECKING:
    from skyloupe.gui.training.dialog import TrainingDialog


class SegmenterMenu(QObject):
    def __init__(
        self,
        window: QWidget,
        editor: ImageEditor,
        service: PredictorService,
        commands: Actions,
        notices: Notices,
    ) -> None:
        super().__init__(window)
        self._window, self._editor = window, editor
        self._service, self._commands, self._notices = service, commands, notices
        self.run = TrainingRun(self, service.device)
        self.dialog: TrainingDialog | None = None
        self.menu = QMenu(window)
        self.menu.aboutToShow.connect(self._fill_menu)
        commands.connect({"train": self._open_dialog})
        commands["overlay"].toggled.connect(service.show)
        service.failed.connect(lambda text: notices.post("segmenter", text))
        service.asked.connect(lambda: notices.withdraw("segmenter"))
        editor.project_changed.connect(self._follow_project)
        self.run.changed.connect(self._show_progress)
        self.run.ended.connect(self._end)
        self._follow_project()

    def _fill_menu(self) -> None:
        self.menu.clear()
        offer_models(self._service, self.menu)

    def _follow_project(self) -> None:
        """Updates the menu for the project. A blind audit gets no model, which could leak masks."""
        project = self._editor.project
        blind = bool(project and project.blind_audit)
        own = project and not blind and project.annotator != VERIFIED
        self._commands.enable(overlay=not blind, segmenter=not blind, train=own)
        if project:
            self._service.offer(project.store.trained_models())
        if blind:
            self._commands["overlay"].setChecked(False)
        if self.dialog and not own:
            self.dialog.hide()

    def _open_dialog(self) -> None:
        if self.dialog is None:
            # Imported late, so that pyqtgraph does not hold up the window's start.
            from skyloupe.gui.training.dialog import TrainingDialog

            self.dialog = TrainingDialog(self._window, self._editor, self.run)
            self.dialog.model_chosen.connect(self._use)
        self.dialog.show()
        self.dialog.raise_()
        self.dialog.refresh()
        self.dialog.count()

    def _show_progress(self) -> None:
        done = self.run.curves.done if self.run.curves else 0
        self._commands["train"].setIconText(f"{done:.0%}" if self.run.running else tr("Train…"))

    def _end(self) -> None:
        self._follow_project()
        if self.run.useful and self.run.output:
            self._use(self.run.output)
        if not (self.dialog and self.dialog.isVisible()):
            self._notices.post("training", self.run.state, good=self.run.useful)

    def _use(self, weights: Path) -> None:
        self._service.load(weights)
        overlay = self._commands["overlay"]
        overlay.setChecked(overlay.isEnabled())
