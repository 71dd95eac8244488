"""The dialog that chooses a tracker, its starting point and its settings."""

from enum import Enum

from PySide6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QDialog,
    QDoubleSpinBox,
    QFileDialog,
    QFormLayout,
    QLineEdit,
    QWidget,
)

from skyloupe.core.errors import SkyloupeError
from skyloupe.core.tracking import LIMITS, TrackerConfig
from skyloupe.features.tracking.experiments import SETTING_TITLES
from skyloupe.gui.common.dialogs import confirm_buttons
from skyloupe.gui.common.widgets import button, column, label, panel, row
from skyloupe.inference.trackers.catalogue import NANO, PUBLISHED, set_up, tracker_specs

_HELP = {
    "presence_threshold": "The target is lost when both presence and score fall below these.",
    "score_threshold": "For the highest value of the score map.",
    "largest_factor": "How far SRA widens the search region, in target sizes. It starts at 6.",
    "size_tolerance": "The box keeps its size until the target's has changed by this share.",
    "window": "Prefers places near the last one, while the target is not lost.",
    "sra": "Widens the search region while the target is lost.",
    "atm": "Lets the attention mask weigh the score map.",
    "whole_frame": "Searches everywhere once SRA has reached its largest factor.",
    "camera_motion": "Moves the search region with the scene.",
}


class Scope(Enum):
    SEQUENCE = "This sequence, from its first box"
    ALL = "Every sequence, from its first box"
    TRUTH = "Frame {frame:,}, from the true box"
    DRAWN = "Frame {frame:,}, from a box that I draw next"

    @property
    def restarts(self) -> bool:
        return self in (Scope.TRUTH, Scope.DRAWN)


class RunDialog(QDialog):
    def __init__(
        self,
        parent: QWidget,
        scopes: list[Scope],
        frame: int,
        like: TrackerConfig | None,
        weights: dict[str, str],
    ) -> None:
        """Starts from the settings of `like`. `weights` remembers each tracker's last file."""
        super().__init__(parent)
        self.setWindowTitle("Run a tracker")
        self._specs, self._scopes, self._like, self._known = tracker_specs(), scopes, like, weights
        self._setup: TrackerConfig | None = None
        self.trackers, self.scope, self.weights = QComboBox(), QComboBox(), QLineEdit()
        self.trackers.addItems(list(self._specs))
        self.trackers.setCurrentText(like.tracker if like else NANO)
        self.scope.addItems([each.value.format(frame=frame + 1) for each in scopes])
        self._summary, self.problem = label(kind="muted", wrap=True), label(wrap=True)
        self._weights_row = panel(row(self.weights, button("Browse…", self._browse)))
        self.fields = {name: _field(name) for name in SETTING_TITLES}
        self._form = QFormLayout()
        self._form.addRow("Tracker", self.trackers)
        self._form.addRow("", self._summary)
        self._form.addRow("Start", self.scope)
        self._form.addRow("Weights", self._weights_row)
        for name, field in self.fields.items():
            self._form.addRow("" if isinstance(field, QCheckBox) else SETTING_TITLES[name], field)
        buttons, _ = confirm_buttons(self, "Run")
        self.setLayout(column(self._form, self.problem, None, buttons, margin=14, spacing=8))
        self.setMinimumWidth(520)
        self.trackers.currentTextChanged.connect(self._show_tracker)
        self._show_tracker(self.trackers.currentText())

    def ask(self) -> tuple[TrackerConfig | None, Scope]:
        self.exec()
        self.deleteLater()
        return self._setup, self._scopes[self.scope.currentIndex()]

    def accept(self) -> None:
        tracker, spec = self.trackers.currentText(), self._specs[self.trackers.currentText()]
        values = {
            name: field.isChecked() if isinstance(field, QCheckBox) else field.value()
            for name, field in self.fields.items()
            if name in spec.adjustable
        }
        path = self.weights.text().strip().strip('"')  # Windows copies a path with quotes
        try:
            self._setup = set_up(tracker, path or None, **values)
        except SkyloupeError as problem:
            self.problem.setText(f"⚠ {problem}")
            self.problem.show()
            return
        self._known[tracker] = self._setup.weights or ""
        super().accept()

    def _show_tracker(self, tracker: str) -> None:
        spec = self._specs[tracker]
        like = self._like if self._like and self._like.tracker == tracker else None
        self._summary.setText(spec.summary)
        self.weights.setText(like.weights if like else self._known.get(tracker))
        needed = {NANO: "The built-in ones", PUBLISHED: "Choose the checkpoint"}
        self.weights.setPlaceholderText(needed.get(tracker, "If it takes any"))
        self._form.setRowVisible(self._weights_row, spec.takes_weights)
        settings = (like and like.settings) or spec.defaults
        for name, field in self.fields.items():
            self._form.setRowVisible(field, name in spec.adjustable)
            if settings and isinstance(field, QCheckBox):
                field.setChecked(getattr(settings, name))
            elif settings and isinstance(field, QDoubleSpinBox):
                field.setValue(getattr(settings, name))
        self.problem.hide()
        self.adjustSize()

    def _browse(self) -> None:
        kinds = "Weights (*.safetensors *.tar *.pth *.pt);;All files (*)"
        if path := QFileDialog.getOpenFileName(self, "Weights", self.weights.text(), kinds)[0]:
            self.weights.setText(path)


def _field(name: str) -> QCheckBox | QDoubleSpinBox:
    field: QCheckBox | QDoubleSpinBox
    if name in LIMITS:
        low, high = LIMITS[name]
        whole = high > 1
        field = QDoubleSpinBox(decimals=1 if whole else 2, singleStep=1 if whole else 0.05)
        field.setRange(low, high)
        field.setMaximumWidth(100)
    else:
        field = QCheckBox(SETTING_TITLES[name])
    field.setToolTip(_HELP[name])
    return field
