"""The candidates of the whole folder, as a sheet of crops with the surest first."""

from PySide6.QtCore import QAbstractListModel, QItemSelectionModel, QModelIndex, QSize, Qt
from PySide6.QtGui import QPixmap
from PySide6.QtWidgets import QCheckBox, QListView, QWidget

from skyloupe.core.wording import counted
from skyloupe.features.detection.detections import MOST_LISTED, Detection
from skyloupe.gui.annotate.detection_review import DetectionReview
from skyloupe.gui.commands.actions import Actions
from skyloupe.gui.commands.keymap import with_keys
from skyloupe.gui.common.widgets import (
    HintedList,
    Index,
    as_tooltip,
    button,
    choice_box,
    column,
    label,
    row,
    untinted_icon,
)
from skyloupe.gui.editor.image_editor import ImageEditor

_CROP = 60
_VERDICTS = "Accept ({accept})", "Reject ({delete})"


class DetectionGrid(QWidget):
    def __init__(
        self, editor: ImageEditor, detection_review: DetectionReview, actions: Actions
    ) -> None:
        super().__init__()
        self._editor, self._detection_review, self._model = editor, detection_review, _Crops(self)
        self._marked: Detection | None = None
        self.kinds = choice_box("In unfinished images", "Missed in finished images?")
        self._search = button("", actions["search_folder"].trigger)
        self.view = HintedList("No candidates in the images searched so far.")
        self.view.setViewMode(QListView.ViewMode.IconMode)
        self.view.setMovement(QListView.Movement.Static)
        self.view.setResizeMode(QListView.ResizeMode.Adjust)
        self.view.setIconSize(QSize(_CROP, _CROP))
        self.view.setGridSize(QSize(_CROP + 7, _CROP + self.fontMetrics().height() + 8))
        self.view.setModel(self._model)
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
        self.view.pressed.connect(
            lambda index: detection_review.go_to(self._model.detections[index.row()])
        )
        detection_review.changed.connect(self._refresh)
        editor.loaded.connect(self._refresh)
        self._refresh()

    def _refresh(self) -> None:
        detection_review, project, view = self._detection_review, self._editor.project, self.view
        if detection_review.listed != self._model.detections:
            scrolled = view.verticalScrollBar().value()
            self._model.show(detection_review.listed)
            view.doItemsLayout()
            view.verticalScrollBar().setValue(scrolled)
        view.clearSelection()
        if detection_review.current:
            index = self._model.index(detection_review.listed.index(detection_review.current))
            view.selectionModel().select(index, QItemSelectionModel.SelectionFlag.Select)
            if detection_review.current is not self._marked:
                view.scrollTo(index)
        self._marked = detection_review.current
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


class _Crops(QAbstractListModel):
    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.detections: list[Detection] = []

    def show(self, detections: list[Detection]) -> None:
        self.beginResetModel()
        self.detections = detections
        self.endResetModel()

    def rowCount(self, parent: Index = QModelIndex()) -> int:  # noqa: B008
        return len(self.detections)

    def data(self, index: Index, role: int = Qt.ItemDataRole.DisplayRole) -> object:
        detection = self.detections[index.row()]
        if role == Qt.ItemDataRole.DecorationRole:
            pixmap = QPixmap()
            pixmap.loadFromData(detection.thumbnail)
            return untinted_icon(pixmap)
        if role == Qt.ItemDataRole.ToolTipRole:
            return as_tooltip(detection.item)
        return f"{detection.confidence:.2f}" if role == Qt.ItemDataRole.DisplayRole else None
