"""The project's guideline, in a strip beside the picture, and the dialog that edits it."""

from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QApplication, QFrame, QPlainTextEdit, QSizePolicy, QWidget

from skyloupe.core.errors import SkyloupeError
from skyloupe.core.translation import tr
from skyloupe.gui.commands.actions import Actions
from skyloupe.gui.common.dialogs import FormDialog
from skyloupe.gui.common.widgets import (
    ElidedLabel,
    as_tooltip,
    column,
    flat_button,
    label,
    row,
    tool_button,
)
from skyloupe.gui.editor.picture_editor import PictureEditor
from skyloupe.project.guideline import GUIDELINE_FILE, MAX_GUIDELINE, Guideline
from skyloupe.project.record_file import ConflictError
from skyloupe.project.store import Store
from skyloupe.project.store_watcher import StoreChanges

_OPEN_LINES = 6
_RETRY_MS = 200


class GuidelineBar(QWidget):
    """It takes one line until it is opened, and none while the project has no guideline."""

    def __init__(self, editor: PictureEditor, actions: Actions) -> None:
        super().__init__()
        self._editor = editor
        self._store: Store | None = None
        self.line, self.whole = ElidedLabel(), QPlainTextEdit(readOnly=True)
        self.whole.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.whole.setFrameShape(QFrame.Shape.NoFrame)
        self._toggle = flat_button("", lambda: self._open(self.whole.isHidden()))
        parts = label(tr("Guideline"), "heading"), self.line, self._toggle
        top = row(*parts, tool_button(actions["guideline"]), grow=self.line)
        top.setContentsMargins(8, 0, 4, 0)
        self.setLayout(column(top, self.whole, spacing=0))
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self._open(False)
        self.hide()
        actions.connect({"guideline": self.edit})
        editor.changed.connect(self._follow_store)
        editor.files_changed.connect(self._follow_files)

    def _follow_store(self) -> None:
        if (project := self._editor.project) and project.store is not self._store:
            self._store = project.store
            self._read()

    def _follow_files(self, changes: StoreChanges) -> None:
        if changes.includes(GUIDELINE_FILE):
            self._show_newer()

    def _show_newer(self) -> None:
        if QApplication.mouseButtons():  # the strip may resize the canvas, and so spoil a stroke
            QTimer.singleShot(_RETRY_MS, self, self._show_newer)
            return
        before = self.whole.toPlainText()
        self._read()
        if self.whole.toPlainText() != before:
            self._editor.said.emit(tr("The guideline has changed"))

    def _read(self) -> None:
        try:
            text = Guideline(self._store).read() if self._store else ""
        except SkyloupeError as problem:
            text = str(problem)
        self.whole.setPlainText(text)
        self.setToolTip(as_tooltip(text))
        self._open(not self.whole.isHidden())
        self.setVisible(bool(text))

    def _open(self, is_open: bool) -> None:
        lines = [line.strip() for line in self.whole.toPlainText().splitlines()]
        height = min(len(lines) + 1, _OPEN_LINES) * self.fontMetrics().lineSpacing()
        self.whole.setFixedHeight(height + 10)
        self.whole.setVisible(is_open)
        self.line.setText("" if is_open else "  ·  ".join(filter(None, lines)))
        self._toggle.setText(tr("Less") if is_open else tr("More"))

    def edit(self) -> None:
        if self._store:
            GuidelineDialog(self, Guideline(self._store)).ask()
            self._read()


class GuidelineDialog(FormDialog):
    def __init__(self, parent: QWidget, guideline: Guideline) -> None:
        super().__init__(parent, tr("Guideline"), tr("Save"), width=520)
        self._guideline = guideline
        example = tr("Include backpacks and helmets.\nLeave out shadows.")
        self.text = QPlainTextEdit(placeholderText=example, tabChangesFocus=True)
        self.problem = label(wrap=True)
        advice = tr("Say what a mask should include. Everybody sees this while they annotate.")
        self.lay_out(label(advice, wrap=True), self.text, self.problem)
        self.text.textChanged.connect(self._count)
        try:
            self.text.setPlainText(guideline.read())
        except SkyloupeError as problem:
            self.problem.setText(str(problem))

    def accept(self) -> None:
        """It stays open if the text cannot be saved."""
        try:
            self._save()
        except SkyloupeError as problem:
            self.problem.setText(str(problem))

    def _save(self) -> None:
        try:
            self._guideline.write(text := self.text.toPlainText())
        except ConflictError:
            self.text.setPlainText(self._guideline.merged(text))
            message = tr(
                "A colleague has changed the guideline meanwhile. Their new lines are now below "
                "yours. Check the text, and save again."
            )
            self.problem.setText(message)
        else:
            super().accept()

    def _count(self) -> None:
        count, text = len(self.text.toPlainText().strip()), tr("{count:,} of {most:,} characters")
        self.problem.setText(text.format(count=count, most=MAX_GUIDELINE))
        self.confirm.setEnabled(count <= MAX_GUIDELINE)
