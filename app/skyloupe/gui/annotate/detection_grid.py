"""The candidates of the whole folder, as a sheet of crops with the surest first."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QCheckBox, QWidget

from skyloupe.core.translation import tr
from skyloupe.core.wording import counted
from skyloupe.features.detection.detections import MOST_LISTED, Detection
from skyloupe.gui.annotate.detection_review import DetectionReview
from skyloupe.gui.canvas.painting import proposal_overlay
from skyloupe.gui.commands.actions import Actions
from skyloupe.gui.commands.keymap import with_keys
from skyloupe.gui.common.widgets import button, choice_box, column, label, row
from skyloupe.gui.crops.cells import Cell, StillSource
from skyloupe.gui.crops.grid import CropGrid
from skyloupe.gui.editor.image_editor import ImageEditor
from skyloupe.project.project import Project

_CROP = 60
_VERDICTS = "Accept ({accept})", "Reject ({delete})"


class DetectionGrid(QWidget):
    def __init__(
        self, editor: ImageEditor, detection_review: DetectionReview, actions: Actions
    ) -> None:
        super().__init__()
        self._editor, self._detection_review = editor, detection_review
        self._listed: list[Detection] = []
        self._marked: Detection | None = None
        self.kinds = choice_box("In unfinished images", "Missed in finished images?")
        self._search = button("", actions["search_folder"].trigger)
        self.view = CropGrid(tr("No candidates in the images searched so far."), side=_CROP)
        self.view.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.count, self.refines = label(kind="muted", wrap=True), QCheckBox("Refine with SAM")
        self.goes_on = QCheckBox("Go on after a verdict")
        self.goes_on.setChecked(detection_review.goes_on)
        options = self.refines, self.goes_on
        for option in options:
            option.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self._verdicts = button("", detection_review.accept), button("", detection_review.reject)
        parts = self._search, self.kinds, self.view, self.count, *options, row(*self._verdicts)
        self.setLayout(column(*parts, margin=8))
        self.kinds.activated.connect(lambda index: detection_review.show_missed(bool(index)))
        self.refines.toggled.connect(lambda checked: setattr(detection_review, "refines", checked))
        self.goes_on.toggled.connect(lambda checked: setattr(detection_review, "goes_on", checked))
        self.view.cell_clicked.connect(lambda cell: detection_review.go_to(cell.key))
        editor.enhancement_changed.connect(lambda: self.view.set_enhancement(editor.enhancement))
        detection_review.changed.connect(self._refresh)
        editor.loaded.connect(self._refresh)
        self._refresh()

    def _refresh(self) -> None:
        detection_review, project = self._detection_review, self._editor.project
        if project and detection_review.listed != self._listed:
            self._listed = detection_review.listed
            self.view.set_cells([_cell(project, each) for each in self._listed])
        current = detection_review.current
        self.view.select([current], scroll=current is not self._marked)
        self._marked = current
        for verdict, text in zip(self._verdicts, _VERDICTS, strict=True):
            verdict.setText(with_keys(text))
            verdict.setEnabled(detection_review.in_hand is not None)
        self._search.setText(
            "Stop searching" if detection_review.searching else "Search the folder"
        )
        count, total = len(detection_review.listed), len(project.items) if project else 0
        some = f"The best {count:,}" if count == MOST_LISTED else counted(count, "candidate")
        searched = f"{len(detection_review.index.found):,} of {counted(total, 'image')} searched"
        lines = (
            searched,
            some + with_keys(". {next_candidate}: next") if count else "",
            detection_review.problem,
        )
        self.count.setText("\n".join(filter(None, lines)))


def _cell(project: Project, detection: Detection) -> Cell:
    source, mask = StillSource(project.path_of(detection.item)), detection.region
    outline, confidence = proposal_overlay(mask, in_hand=False), f"{detection.confidence:.2f}"
    return Cell(detection, source, mask.box, (outline,), confidence, tooltip=detection.item)
