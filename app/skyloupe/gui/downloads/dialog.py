"""The Models dialog: what is on this machine, and the ways to get the rest."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QHeaderView, QTreeWidget, QTreeWidgetItem, QWidget

from skyloupe.core.errors import SkyloupeError
from skyloupe.core.translation import tr
from skyloupe.gui.common.dialogs import resize_within_screen
from skyloupe.gui.common.notices import Notices
from skyloupe.gui.common.widgets import STRETCH, ElidedLabel, button, column, label, row
from skyloupe.gui.downloads.choices import DownloadChoices
from skyloupe.gui.downloads.monitor import DownloadMonitor
from skyloupe.gui.downloads.progress import DownloadProgress
from skyloupe.inference.hub import HubModel
from skyloupe.inference.hub_mirror import endpoint, without_login
from skyloupe.inference.inventory import DEFAULT_DOWNLOADS, known_models

_MODEL, _USE, _SIZE, _STATE = range(4)
_RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter


class ModelsDialog(QDialog):
    """It does not block the window, and downloads go on when it is closed."""

    def __init__(self, window: QWidget, monitor: DownloadMonitor) -> None:
        super().__init__(window)
        self.setWindowTitle(tr("Models"))
        resize_within_screen(self, 860, 470)
        self._monitor, self.notices, self.address = monitor, Notices(), ElidedLabel()
        self.table = QTreeWidget()
        self.rows = self._fill_table()
        choices = DownloadChoices(self, self.notices, monitor, has_buttons=True)
        self._download = button(tr("Download"), self._download_ticked, "primary")
        self._pack = button(tr("Save a pack…"), lambda: choices.save_pack(self._ticked))
        buttons = [
            self._download,
            self._pack,
            mirror := button(tr("Use a mirror…"), choices.choose_mirror),
            pack := button(tr("Open a pack…"), choices.choose_pack),
            folder := button(tr("Choose a folder…"), choices.choose_folder),
            close := button(tr("Close"), self.reject),
        ]
        for each in buttons:
            each.setAutoDefault(False)
            each.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        hint = tr(
            "A model is downloaded when you first use it. Tick models to download them now, or to "
            "save them as a pack: one file for a machine that is never online."
        )
        parts = (
            self.notices,
            label(hint, "muted", wrap=True),
            self.table,
            row(self._download, self._pack, STRETCH, DownloadProgress(monitor)),
            row(self.address, mirror, pack, folder, close, grow=self.address),
        )
        self.setLayout(column(*parts, margin=12, spacing=10, grow=self.table))
        self.table.itemChanged.connect(self._enable_buttons)
        monitor.changed.connect(self._refresh)

    def showEvent(self, _: object) -> None:
        self._refresh()

    def _fill_table(self) -> dict[HubModel, QTreeWidgetItem]:
        table, rows = self.table, {}
        table.setHeaderLabels([tr("Model"), tr("Used for"), tr("MB"), tr("On this machine")])
        table.setRootIsDecorated(False)
        table.setSelectionMode(QTreeWidget.SelectionMode.NoSelection)
        table.header().setStretchLastSection(False)
        table.header().setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        table.header().setSectionResizeMode(_USE, QHeaderView.ResizeMode.Stretch)
        table.header().setSectionResizeMode(_STATE, QHeaderView.ResizeMode.Fixed)
        table.setColumnWidth(_STATE, 30 * self.fontMetrics().averageCharWidth())
        table.headerItem().setTextAlignment(_SIZE, _RIGHT)
        for model in sorted(known_models(), key=lambda each: each.name not in DEFAULT_DOWNLOADS):
            if model.hub:
                texts = [model.hub.title, model.use, str(model.megabytes)]
                item = rows[model.hub] = QTreeWidgetItem(table, texts)
                is_default, states = model.name in DEFAULT_DOWNLOADS, Qt.CheckState
                item.setCheckState(_MODEL, states.Checked if is_default else states.Unchecked)
                item.setTextAlignment(_SIZE, _RIGHT)
        return rows

    @property
    def _ticked(self) -> list[HubModel]:
        return [x for x, y in self.rows.items() if y.checkState(_MODEL) == Qt.CheckState.Checked]

    def _download_ticked(self) -> None:
        for model in self._ticked:
            if not model.cached():
                self._monitor.download(model)

    def _refresh(self) -> None:
        if not self.isVisible():
            return
        for model, item in self.rows.items():
            item.setText(_STATE, self._state_of(model))
        try:
            text = tr("Downloads come from {address}").format(address=without_login(endpoint()))
        except SkyloupeError as problem:
            text = str(problem)
        self.address.setText(text)
        self._enable_buttons()

    def _enable_buttons(self) -> None:
        idle = (model for model in self._ticked if model.repository not in self._monitor.running)
        self._download.setEnabled(any(not model.cached() for model in idle))
        self._pack.setEnabled(bool(self._ticked))

    def _state_of(self, model: HubModel) -> str:
        if download := self._monitor.running.get(model.repository):
            return tr("Downloading, {done} MB so far").format(done=download.done)
        if model.cached():
            return tr("Yes")
        if done := model.partial_megabytes():
            return tr("Stopped at {done} MB").format(done=done)
        return tr("No")
