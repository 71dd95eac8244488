"""Asks where a dataset goes and what goes into it."""

from collections.abc import Collection
from pathlib import Path

from PySide6.QtWidgets import QCheckBox, QDialog, QDialogButtonBox, QFileDialog, QLineEdit, QWidget

from skyloupe.core.annotation import Status
from skyloupe.gui.widgets import button, column, counted, label, row
from skyloupe.workflows.export import ExportResult, holds_export
from skyloupe.workflows.project import Summary


class ExportDialog(QDialog):
    def __init__(self, parent: QWidget, suggestion: Path, summaries: Collection[Summary]) -> None:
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
        buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Cancel)
        self.confirm = buttons.addButton("Export", QDialogButtonBox.ButtonRole.AcceptRole)
        self.confirm.setDefault(True)
        buttons.accepted.connect(self.accept)
        buttons.rejected.connect(self.reject)
        explanation = (
            f"{done:,} done and {empty:,} confirmed empty. Each gets its picture in Imgs and one "
            "black and white mask in GT. Images that nobody has looked at are left out."
        )
        place = row(label("Folder"), self.folder, button("Browse…", self._browse))
        parts = label(explanation, wrap=True), place, self.unfinished, self.replace, buttons
        self.setLayout(column(*parts, margin=16, spacing=10))
        for signal in (self.folder.textChanged, self.replace.toggled, self.unfinished.toggled):
            signal.connect(self._refresh)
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
        self.confirm.setEnabled(bool(allowed and (self._finished or self.unfinished.isChecked())))


def describe_export(result: ExportResult, destination: Path) -> str:
    causes = [*result.failed.values(), *result.warnings]
    more = [f"…and {len(causes) - 4:,} more."] if len(causes) > 4 else []
    return "\n".join([result.describe(destination), *causes[:4], *more])
