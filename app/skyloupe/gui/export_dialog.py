"""Asks where a dataset goes and what goes into it."""

from collections.abc import Collection
from pathlib import Path

from PySide6.QtWidgets import QCheckBox, QDialog, QFileDialog, QLineEdit, QWidget

from skyloupe.core.annotation import Status
from skyloupe.core.wording import counted
from skyloupe.gui.dialogs import confirm_buttons
from skyloupe.gui.widgets import button, column, label, row
from skyloupe.workflows.export import holds_export
from skyloupe.workflows.project import Summary


class ExportDialog(QDialog):
    def __init__(
        self, parent: QWidget, suggestion: Path, summaries: Collection[Summary], verified: int
    ) -> None:
        super().__init__(parent)
        self.setWindowTitle("Export Imgs and GT")
        self.setMinimumWidth(560)
        done = sum(each.status is Status.DONE for each in summaries)
        empty = sum(each.status is Status.CONFIRMED_EMPTY for each in summaries)
        begun = sum(bool(each.instances) and not each.status.finished for each in summaries)
        self._finished = done + empty
        self.folder = QLineEdit(str(suggestion))
        self.unfinished = QCheckBox(f"Also export {counted(begun, 'image')} still in progress")
        self.unfinished.setEnabled(begun > 0)
        self.unfinished.setChecked(begun > 0 and not self._finished)
        self.replace = QCheckBox("Replace the Imgs and GT that are already there")
        self.verified = QCheckBox(f"Use the verifier's masks on {counted(verified, 'image')}")
        self.verified.setChecked(verified > 0)
        buttons, self.confirm = confirm_buttons(self, "Export")
        explanation = (
            f"{done:,} done and {empty:,} confirmed empty. Each gets its picture in Imgs and one "
            "black and white mask in GT. Images that nobody has looked at are left out."
        )
        place = row(label("Folder"), self.folder, button("Browse…", self._browse))
        parts = (
            label(explanation, wrap=True),
            place,
            self.verified,
            self.unfinished,
            self.replace,
            buttons,
        )
        self.setLayout(column(*parts, margin=16, spacing=10))
        self.verified.setVisible(verified > 0)
        self.folder.textChanged.connect(self._refresh)
        for box in (self.replace, self.unfinished, self.verified):
            box.toggled.connect(self._refresh)
        self._refresh()

    @property
    def destination(self) -> Path:
        return Path(self.folder.text().strip()).expanduser()

    def _browse(self) -> None:
        if folder := QFileDialog.getExistingDirectory(self, "Export to", self.folder.text()):
            self.folder.setText(folder)

    def _refresh(self) -> None:
        occupied = holds_export(self.destination)
        self.replace.setVisible(occupied)
        allowed = self.folder.text().strip() and (self.replace.isChecked() or not occupied)
        more = self.unfinished.isChecked() or self.verified.isChecked()
        self.confirm.setEnabled(bool(allowed and (self._finished or more)))
