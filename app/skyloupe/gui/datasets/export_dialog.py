"""Asks where a dataset goes, in which format, and what goes into it."""

from collections import Counter
from pathlib import Path

from PySide6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QDialog,
    QFileDialog,
    QFormLayout,
    QLineEdit,
    QSpinBox,
    QWidget,
)

from skyloupe.core.annotation import Status
from skyloupe.core.wording import counted
from skyloupe.formats.annotations.catalogue import Kind
from skyloupe.gui.dialogs import confirm_buttons
from skyloupe.gui.widgets import STRETCH, button, column, label, row
from skyloupe.workflows.datasets.layout import TILE_SIDES, Layout
from skyloupe.workflows.datasets.sides import SIDES, side_of
from skyloupe.workflows.datasets.staging import occupied
from skyloupe.workflows.project import Summary

_FORMATS = {
    "PNG: Imgs and GT, as in CPD-UAV": Kind.PNG,
    "COCO": Kind.COCO,
    "CVAT XML": Kind.CVAT,
    "ISAT": Kind.ISAT,
    "LabelMe and X-AnyLabeling": Kind.LABELME,
    "YOLO segmentation (lossy)": Kind.YOLO,
}


class ExportDialog(QDialog):
    def __init__(
        self, parent: QWidget, suggestion: Path, summaries: dict[str, Summary], verified: int
    ) -> None:
        super().__init__(parent)
        self.setWindowTitle("Export the dataset")
        self.setMinimumWidth(560)
        statuses = Counter(each.status for each in summaries.values())
        done, empty = statuses[Status.DONE], statuses[Status.CONFIRMED_EMPTY]
        begun = sum(bool(x.instances) and not x.status.finished for x in summaries.values())
        self._finished = done + empty
        self.folder, self.format = QLineEdit(str(suggestion)), QComboBox()
        self.format.addItems(list(_FORMATS))
        self.edges, self.instances = QCheckBox("Edge maps"), QCheckBox("Instance maps")
        self.classes = QCheckBox("Class maps")
        self.tiled = QCheckBox("Cut into tiles of")
        self.tile = QSpinBox(suffix=" px", minimum=TILE_SIDES[0], maximum=TILE_SIDES[-1], value=640)
        self.overlap = QSpinBox(prefix="overlapping by ", suffix=" px", singleStep=16)
        self.by_split = QCheckBox("A folder each for train, val and test")
        self.by_split.setEnabled(
            any(side_of(k, x.attributes) in SIDES for k, x in summaries.items())
        )
        self.by_split.setChecked(self.by_split.isEnabled())
        self.by_split.setToolTip("Needs a split: Dataset › Split")
        self.strip_location = QCheckBox("Strip the location from the pictures")
        self.unfinished = QCheckBox(f"Also export {counted(begun, 'image')} still in progress")
        self.unfinished.setEnabled(begun > 0)
        self.unfinished.setChecked(begun > 0 and not self._finished)
        self.replace = QCheckBox()
        self.verified = QCheckBox(f"Use the verifier's masks on {counted(verified, 'image')}")
        self.verified.setChecked(verified > 0)
        self._lay_out(f"{done:,} done and {empty:,} confirmed empty.")
        self.verified.setVisible(verified > 0)
        for signal in (
            self.folder.textChanged,
            self.format.currentIndexChanged,
            self.tile.valueChanged,
        ):
            signal.connect(self._refresh)
        for box in self.findChildren(QCheckBox):
            box.toggled.connect(self._refresh)
        self._refresh()

    @property
    def destination(self) -> Path:
        return Path(self.folder.text().strip()).expanduser()

    @property
    def chosen(self) -> Layout:
        kind, tiled = _FORMATS[self.format.currentText()], self.tiled.isChecked()
        edges, instances, palette = (
            kind is Kind.PNG and box.isChecked()
            for box in (self.edges, self.instances, self.classes)
        )
        return Layout(
            to=kind,
            edges=edges,
            instances=instances,
            palette=palette,
            tile=self.tile.value() if tiled else None,
            overlap=self.overlap.value() if tiled else 0,
            by_split=self.by_split.isChecked(),
            strip_location=self.strip_location.isChecked(),
        )

    def _lay_out(self, counts: str) -> None:
        buttons, self.confirm = confirm_buttons(self, "Export")
        form = QFormLayout(verticalSpacing=10)
        form.addRow("Folder", row(self.folder, button("Browse…", self._browse)))
        form.addRow("Format", self.format)
        form.addRow("Add", row(self.edges, self.instances, self.classes, STRETCH, spacing=14))
        explanation = f"{counts} Images that nobody has looked at are left out."
        tiles = row(self.tiled, self.tile, self.overlap, STRETCH)
        options = self.by_split, self.strip_location, self.verified, self.unfinished, self.replace
        parts = label(explanation, wrap=True), form, tiles, *options, buttons
        self.setLayout(column(*parts, margin=16, spacing=10))

    def _browse(self) -> None:
        if folder := QFileDialog.getExistingDirectory(self, "Export to", self.folder.text()):
            self.folder.setText(folder)

    def _refresh(self) -> None:
        self.overlap.setMaximum(self.tile.value() // 2)
        layout = self.chosen
        for box in (self.edges, self.instances, self.classes):
            box.setEnabled(layout.to is Kind.PNG)
        for field in (self.tile, self.overlap):
            field.setEnabled(layout.tile is not None)
        taken = occupied(self.destination, layout.parts)
        self.replace.setText(f"Replace what is already there: {', '.join(taken)}")
        self.replace.setVisible(bool(taken))
        allowed = self.folder.text().strip() and (self.replace.isChecked() or not taken)
        more = self.unfinished.isChecked() or self.verified.isChecked()
        self.confirm.setEnabled(bool(allowed and (self._finished or more)))
