"""Shows SAM's state, and lets the user choose its weights."""

from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QMenu, QToolButton

from skyloupe.core.events import DownloadError
from skyloupe.core.translation import tr
from skyloupe.gui.common.dialogs import ask_for_file, ask_for_folder
from skyloupe.gui.common.notices import Notices
from skyloupe.gui.common.widgets import as_menu_text, as_tooltip
from skyloupe.gui.loupe.service import SamService
from skyloupe.inference.sam.weights import HUB_MODELS


class ModelChooser(QToolButton):
    def __init__(self, service: SamService, notices: Notices) -> None:
        super().__init__(popupMode=QToolButton.ToolButtonPopupMode.InstantPopup)
        self._service, self._notices = service, notices
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        menu = QMenu(self)
        self._listed = {
            name: menu.addAction(
                f"{model.title} ({model.megabytes} MB)", partial(service.load, name)
            )
            for name, model in HUB_MODELS.items()
        }
        menu.addSeparator()
        menu.addAction(tr("A SAM 2 folder…"), self._choose_folder)
        menu.addAction(tr("A SAM 1 .pth file…"), self._choose_file)
        self.setMenu(menu)
        service.changed.connect(self._refresh)
        service.progressed.connect(self._refresh)
        self._refresh()

    def _choose_folder(self) -> None:
        title = tr("Choose a folder with config.json and model.safetensors")
        if folder := ask_for_folder(self, title):
            self._service.load(str(folder))

    def _choose_file(self) -> None:
        kinds = tr("SAM weights (*.pth *.pt model.safetensors)")
        if file := ask_for_file(self, tr("Choose SAM's weights"), "", kinds):
            self._service.load(str(file))

    def _refresh(self) -> None:
        service = self._service
        title = self.fontMetrics().elidedText(service.title, Qt.TextElideMode.ElideMiddle, 200)
        text = tr("{model}: {state} ▾").format(model=title, state=service.state)
        self.setText(as_menu_text(text))
        unused = service.ready.info.unused_gpu if service.ready else None
        about_gpu = f"\n\n{unused.reason} {unused.fix}" if unused else ""
        self.setToolTip(as_tooltip(tr("Choose SAM's weights") + about_gpu))
        for name, action in self._listed.items():
            action.setCheckable(True)
            action.setChecked(name == service.model)
        if service.problem and not isinstance(service.problem, DownloadError):  # it has a banner
            choices = {
                tr("Try again"): lambda: service.load(service.model),
                tr("Choose a folder…"): self._choose_folder,
                tr("Choose a file…"): self._choose_file,
                tr("Dismiss"): lambda: self._notices.withdraw("sam"),
            }
            advice = tr("The brush, eraser and polygon work without SAM.")
            self._notices.post("sam", f"{service.problem}\n{advice}", choices)
        elif service.export_problem:
            dismiss = {tr("Dismiss"): lambda: self._notices.withdraw("sam")}
            self._notices.post("sam", str(service.export_problem), dismiss)
        else:
            self._notices.withdraw("sam")
