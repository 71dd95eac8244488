"""The dialog that asks for the folder, the format and the contents of an export."""

from collections.abc import Sequence
from pathlib import Path

from PySide6.QtWidgets import QCheckBox, QComboBox, QFormLayout, QLineEdit, QSpinBox, QWidget

from skyloupe.core.translation import tr, tr_in, tr_n, translatable
from skyloupe.features.datasets.counts import ImageCounts
from skyloupe.features.datasets.export.layout import TILE_SIDES, Layout
from skyloupe.features.datasets.export.staging import occupied
from skyloupe.formats.annotations.catalogue import FORMATS, FormatName
from skyloupe.gui.common.dialogs import FormDialog, browse_button
from skyloupe.gui.common.widgets import STRETCH, button, label, row

_LONG_TITLES = {
    FormatName.PNG: translatable("PNG: Imgs and GT, as in CPD-UAV"),
    FormatName.CVAT: "CVAT XML",
    FormatName.LABELME: translatable("LabelMe and X-AnyLabeling"),
    FormatName.YOLO: translatable("YOLO segmentation"),
}


def _title_of(kind: FormatName, *, lossy: bool) -> str:
    title = tr(_LONG_TITLES.get(kind, "")) or FORMATS[kind].title
    return tr("{format} (lossy)").format(format=title) if lossy else title


class ExportDialog(FormDialog):
    def __init__(
        self,
        parent: QWidget,
        suggestion: Path,
        counts: ImageCounts,
        annotators: Sequence[str],
        *,
        can_split: bool = False,
        note: str = "",
        is_correction: bool = False,
    ) -> None:
        super().__init__(parent, tr("Export the dataset"), tr("Export"), width=560)
        self._counts, begun, verified = counts, counts.begun, counts.verified
        self._finished = counts.done + counts.empty
        self.explanation, self.whose, self._note = label(wrap=True), QComboBox(), note
        self.whose.addItem(tr("The whole team"))
        for name in annotators:
            self.whose.addItem(tr("Only {annotator}").format(annotator=name), name)
        self.folder, self.format = QLineEdit(str(suggestion)), QComboBox()
        if is_correction:
            self.format.addItem(tr("As the original"))
        for kind, each in FORMATS.items():
            if each.writer:
                self.format.addItem(_title_of(kind, lossy=each.writer.LOSSY), kind.value)
        self.edges, self.instances = QCheckBox(tr("Edge maps")), QCheckBox(tr("Instance maps"))
        self.classes = QCheckBox(tr("Class maps"))
        self.tiled = QCheckBox(tr("Cut into tiles of"))
        self.tile = QSpinBox(suffix=" px", minimum=TILE_SIDES[0], maximum=TILE_SIDES[-1], value=640)
        self.overlap = QSpinBox(prefix=tr("overlapping by "), suffix=" px", singleStep=16)
        self.by_split = QCheckBox(tr("A folder each for train, val and test"))
        self.by_split.setChecked(counts.is_split)
        self.by_split.setToolTip(tr("Needs a split: Dataset › Split"))
        self.wants_split = False
        self._split_first = button(tr("Split first…"), self._leave_to_split)
        self._split_first.setAutoDefault(False)
        self.strip_location = QCheckBox(
            tr("Remove GPS positions and camera tags from the pictures")
        )
        self.strip_location.setChecked(True)
        text = tr_n(
            "Also export {count:,} image still in progress",
            "Also export {count:,} images still in progress",
            begun,
        )
        self.unfinished = QCheckBox(text.format(count=begun))
        self.unfinished.setEnabled(begun > 0)
        self.unfinished.setChecked(begun > 0 and not self._finished)
        self.replace = QCheckBox()
        text = tr_n(
            "Use the verifier's masks on {count:,} image",
            "Use the verifier's masks on {count:,} images",
            verified,
        )
        self.verified = QCheckBox(text.format(count=verified))
        self.verified.setChecked(True)
        self.verified_only = QCheckBox(self._describe_limit())
        self._build_form(is_team=len(annotators) > 1)
        self.verified.setVisible(verified > 0)
        self.verified_only.setVisible(counts.is_verifiable)
        self._split_first.setVisible(can_split and not counts.is_split)
        self.folder.textChanged.connect(self._refresh)
        self.format.currentIndexChanged.connect(self._refresh)
        self.whose.currentIndexChanged.connect(self._refresh)
        self.tile.valueChanged.connect(self._refresh)
        for box in self.findChildren(QCheckBox):
            box.toggled.connect(self._refresh)
        self._refresh()

    @property
    def destination(self) -> Path:
        return Path(self.folder.text().strip()).expanduser()

    @property
    def annotator(self) -> str | None:
        name: str | None = self.whose.currentData()
        return name

    @property
    def is_limited(self) -> bool:
        return self.verified_only.isEnabled() and self.verified_only.isChecked()

    @property
    def _is_as_original(self) -> bool:
        return self.format.currentData() is None

    @property
    def chosen(self) -> Layout:
        if self._is_as_original:
            return Layout(strip_location=self.strip_location.isChecked())
        kind, tiled = FormatName(self.format.currentData()), self.tiled.isChecked()
        edges, instances, palette = (
            kind is FormatName.PNG and box.isChecked()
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

    def _build_form(self, *, is_team: bool) -> None:
        form = QFormLayout(verticalSpacing=10)
        form.addRow(tr("Folder"), row(self.folder, browse_button(self.folder, tr("Export to"))))
        form.addRow(tr("Masks of"), self.whose)
        form.setRowVisible(self.whose, is_team)
        form.addRow(tr("Format"), self.format)
        maps = row(self.edges, self.instances, self.classes, STRETCH, spacing=14)
        form.addRow(tr_in("export", "Add"), maps)
        tiles = row(self.tiled, self.tile, self.overlap, STRETCH)
        split = row(self.by_split, self._split_first, STRETCH, spacing=14)
        which = self.verified, self.verified_only, self.unfinished
        self.lay_out(
            self.explanation, form, tiles, split, *which, self.strip_location, self.replace
        )

    def _leave_to_split(self) -> None:
        self.wants_split = True
        self.reject()

    def _describe_limit(self) -> str:
        if not self._counts.verified:
            return tr("Export only verified images (none is verified yet)")
        return tr("Export only verified images (leaves out {count:,})").format(
            count=self._finished + len(self._counts.held_back) - self._counts.verified
        )

    def _explain(self) -> str:
        counts = self._counts
        if self.annotator:
            text = tr("The images that {annotator} has finished, and the verified ones.")
            return text.format(annotator=self.annotator)
        text = tr(
            "{done:,} done and {empty:,} confirmed empty. Images that nobody has looked at are "
            "left out."
        ).format(done=counts.done, empty=counts.empty)
        if counts.is_verifiable:
            state = tr("Verified: {verified:,}. Not verified: {others:,}.")
            others = self._finished - counts.verified
            text += f"\n{state.format(verified=counts.verified, others=others)}"
        if not counts.held_back:
            return text
        held = tr_n(
            "{count:,} image is held back:",
            "{count:,} images are held back, starting with this one:",
            len(counts.held_back),
        )
        return f"{text}\n\n{held.format(count=len(counts.held_back))}\n{counts.held_back[0]}"

    def _refresh(self) -> None:
        self.explanation.setText(f"{self._note}\n\n{self._explain()}".strip())
        self.overlap.setMaximum(self.tile.value() // 2)
        layout = self.chosen
        for box in (self.edges, self.instances, self.classes):
            box.setEnabled(layout.to is FormatName.PNG and not self._is_as_original)
        self.tiled.setEnabled(not self._is_as_original)
        self.by_split.setEnabled(self._counts.is_split and not self._is_as_original)
        for field in (self.tile, self.overlap):
            field.setEnabled(layout.tile is not None)
        self.verified_only.setEnabled(self._counts.verified > 0 and self.verified.isChecked())
        self.unfinished.setEnabled(self._counts.begun > 0 and not self.is_limited)
        taken = occupied(self.destination, layout.parts, layout.to)
        text = tr("Replace the earlier export: {parts}")
        self.replace.setText(text.format(parts=", ".join(taken)))
        self.replace.setVisible(bool(taken))
        allowed = self.folder.text().strip() and (self.replace.isChecked() or not taken)
        more = self.unfinished.isChecked() or self.annotator
        self.confirm.setEnabled(bool(allowed and (self._finished or more)))
