"""The dialog that chooses a tracker, its starting point and its settings."""

from enum import Enum
from pathlib import Path

from PySide6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QDialog,
    QDoubleSpinBox,
    QFormLayout,
    QLineEdit,
    QPlainTextEdit,
    QWidget,
)

from skyloupe.core.arguments import split_arguments
from skyloupe.core.errors import SkyloupeError
from skyloupe.core.tracking import LIMITS, TrackerConfig
from skyloupe.core.translation import english, localised, tr, tr_in, translatable
from skyloupe.features.tracking.experiments import SETTING_TITLES
from skyloupe.gui.common.dialogs import ask_for_file, confirm_buttons
from skyloupe.gui.common.preferences import OwnTracker, Preferences
from skyloupe.gui.common.widgets import button, column, label, panel, row
from skyloupe.inference.trackers.catalogue import (
    NANO,
    PUBLISHED,
    TrackerSpec,
    classes_in,
    set_up,
    tracker_specs,
)

_HELP = {
    "presence_threshold": translatable(
        "The target is lost when both presence and score fall below these."
    ),
    "score_threshold": translatable("For the highest value of the score map."),
    "largest_factor": translatable(
        "How far SRA widens the search region, in target sizes. It starts at 6."
    ),
    "size_tolerance": translatable(
        "The box keeps its size until the target's has changed by this share."
    ),
    "window": translatable("Prefers places near the last one, while the target is not lost."),
    "sra": translatable("Widens the search region while the target is lost."),
    "atm": translatable("Lets the attention mask weigh the score map."),
    "whole_frame": translatable("Searches everywhere once SRA has reached its largest factor."),
    "camera_motion": translatable("Moves the search region with the scene."),
}


class Scope(Enum):
    SEQUENCE = translatable("This sequence, from its first box")
    ALL = translatable("Every sequence, from its first box")
    TRUTH = translatable("Frame {frame:,}, from the true box")
    DRAWN = translatable("Frame {frame:,}, from a box that I draw next")

    @property
    def restarts(self) -> bool:
        return self in (Scope.TRUTH, Scope.DRAWN)


class RunDialog(QDialog):
    def __init__(
        self,
        parent: QWidget,
        scopes: list[Scope],
        frame: int,
        preferences: Preferences,
        like: TrackerConfig | None,
        *,
        is_known: bool,
    ) -> None:
        """Starts from `like`, whose code it offers only if the user `is_known` to have run it."""
        super().__init__(parent)
        self.setWindowTitle(tr("Run a tracker"))
        self._own = tr("Your own class…")
        about = tr("A class with start(frame, box) and update(frame). Each run loads it afresh.")
        self._specs = tracker_specs() | {self._own: TrackerSpec(about, takes_weights=True)}
        self._scopes, self._like, self._preferences = scopes, like, preferences
        self._like_name = like and (self._own if ":" in like.tracker else like.tracker)
        self._setup: TrackerConfig | None = None
        self.trackers, self.scope, self.weights = QComboBox(), QComboBox(), QLineEdit()
        self.trackers.addItems(list(self._specs))
        self.trackers.setCurrentText(self._like_name or NANO)
        self.source = QLineEdit(placeholderText=tr("A .py file, or the name of a module"))
        self.classes = QComboBox(editable=True)
        self.arguments = QPlainTextEdit(tabChangesFocus=True)
        self.arguments.setPlaceholderText(tr("NAME=VALUE, one on each line"))
        self.arguments.setFixedHeight(5 * self.fontMetrics().lineSpacing())
        self._source_row = panel(row(self.source, button(tr("Browse…"), self._browse_source)))
        self.source.textChanged.connect(self._list_classes)
        self._fill_own(is_known)
        self.scope.addItems([tr(each.value).format(frame=frame + 1) for each in scopes])
        self._summary, self.problem = label(kind="muted", wrap=True), label(wrap=True)
        self._weights_row = panel(row(self.weights, button(tr("Browse…"), self._browse)))
        self.fields = {name: _field(name) for name in SETTING_TITLES}
        self._form = QFormLayout()
        self._form.addRow(tr("Tracker"), self.trackers)
        self._form.addRow("", self._summary)
        self._form.addRow(tr_in("where a tracker starts", "Start"), self.scope)
        self._form.addRow(tr("File"), self._source_row)
        self._form.addRow(tr_in("Python", "Class"), self.classes)
        self._form.addRow(tr("Arguments"), self.arguments)
        self._form.addRow(tr("Weights"), self._weights_row)
        for name, field in self.fields.items():
            title = "" if isinstance(field, QCheckBox) else tr(SETTING_TITLES[name])
            self._form.addRow(title, field)
        buttons, _ = confirm_buttons(self, tr_in("verb", "Run"))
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
        own = OwnTracker(
            _unquoted(self.source), self.classes.currentText().strip(), self.arguments.toPlainText()
        )
        try:
            takes_arguments = spec.target or tracker == self._own
            arguments = split_arguments(own.arguments.splitlines()) if takes_arguments else {}
            name = _tracker_name(own) if tracker == self._own else tracker
            weights = _unquoted(self.weights) or None
            self._setup = set_up(name, weights, arguments, **values)
        except SkyloupeError as problem:
            self.problem.setText(f"⚠ {problem}")
            self.problem.show()
            return
        self._preferences.tracker_weights[self._key(tracker)] = self._setup.weights or ""
        if tracker == self._own:
            self._preferences.own_tracker = own
        super().accept()

    def _key(self, tracker: str) -> str:
        """For the preferences, which outlast a change of language."""
        return english(self._own) if tracker == self._own else tracker

    def _fill_own(self, is_known: bool) -> None:
        own, like = self._preferences.own_tracker, self._like
        if like and self._like_name == self._own:
            source, _, name = like.tracker.rpartition(":")
            own = OwnTracker(like.file or source if is_known else "", name, _lines_of(like))
            if not is_known:
                hint = tr("This run was made elsewhere. Choose your copy of {source}.")
                self.source.setPlaceholderText(hint.format(source=source))
        self.source.setText(own.source)
        self.classes.setCurrentText(own.name)
        self._own_arguments = own.arguments

    def _list_classes(self) -> None:
        source, typed = _unquoted(self.source), self.classes.currentText()
        if source.lower().endswith(".py") and (names := classes_in(Path(source))):
            self.classes.clear()
            self.classes.addItems(names)
            self.classes.setCurrentText(typed if typed in names else names[-1])

    def _show_tracker(self, tracker: str) -> None:
        spec = self._specs[tracker]
        like = self._like if self._like_name == tracker else None
        self._summary.setText(localised(spec.summary))
        self.weights.setText(
            like.weights if like else self._preferences.tracker_weights.get(self._key(tracker))
        )
        is_own = tracker == self._own
        self.arguments.setPlainText(self._own_arguments if is_own else _lines_of(like))
        self._form.setRowVisible(self._source_row, is_own)
        self._form.setRowVisible(self.classes, is_own)
        self._form.setRowVisible(self.arguments, is_own or bool(spec.target))
        needed = {NANO: tr("The built-in ones"), PUBLISHED: tr("Choose the checkpoint")}
        self.weights.setPlaceholderText(needed.get(tracker, tr("If it takes any")))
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
        kinds = tr("Weights (*.safetensors *.tar *.pth *.pt);;All files (*)")
        if path := ask_for_file(self, tr("Weights"), self.weights.text(), kinds):
            self.weights.setText(str(path))

    def _browse_source(self) -> None:
        if path := ask_for_file(self, tr("Your tracker"), self.source.text(), "Python (*.py)"):
            self.source.setText(str(path))


def _unquoted(field: QLineEdit) -> str:
    return field.text().strip().strip('"')  # Windows copies a path with quotes


def _lines_of(setup: TrackerConfig | None) -> str:
    return "\n".join(f"{name}={text}" for name, text in setup.arguments.items()) if setup else ""


def _tracker_name(own: OwnTracker) -> str:
    if not own.source:
        raise SkyloupeError(tr("Choose the file that holds your tracker."))
    has_class = own.source.rpartition(":")[2].isidentifier() and ":" in own.source
    return own.source if has_class or not own.name else f"{own.source}:{own.name}"


def _field(name: str) -> QCheckBox | QDoubleSpinBox:
    field: QCheckBox | QDoubleSpinBox
    if name in LIMITS:
        low, high = LIMITS[name]
        whole = high > 1
        field = QDoubleSpinBox(decimals=1 if whole else 2, singleStep=1 if whole else 0.05)
        field.setRange(low, high)
        field.setMaximumWidth(100)
    else:
        field = QCheckBox(tr(SETTING_TITLES[name]))
    field.setToolTip(tr(_HELP[name]))
    return field
