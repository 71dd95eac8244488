"""Shows unexpected errors. Qt carries on after one, and most users have no terminal to see it."""

import traceback
from collections import Counter
from collections.abc import Callable, Hashable, Sized

from PySide6.QtCore import QObject, Qt, Signal
from PySide6.QtGui import QFontDatabase
from PySide6.QtWidgets import QApplication, QDialog, QPlainTextEdit, QWidget

from skyloupe.core.errors import cause_of, describe_system_error
from skyloupe.core.log import about, record_error
from skyloupe.core.translation import tr, tr_n
from skyloupe.gui.common.dialogs import resize_within_screen
from skyloupe.gui.common.widgets import button, column, label, row
from skyloupe.reports.paths import ShortPaths

_LOGGED_REPEATS = 3  # an error in painting comes with every frame


class BugReporter(QObject):
    """Logs and shows unexpected errors. `unsaved` returns the files with unsaved edits."""

    refused = Signal(str)  # by the operating system, which is no bug
    _raised = Signal(object, object)

    def __init__(self, window: QWidget, unsaved: Callable[[], Sized]) -> None:
        super().__init__(window)
        self._window, self._unsaved = window, unsaved
        self._counts: Counter[Hashable] = Counter()
        self.dialog: BugDialog | None = None
        self._raised.connect(self._show, Qt.ConnectionType.QueuedConnection)

    def report(self, error: BaseException) -> None:
        """Reports an error, from any thread. Errors of one type from one line are shown once."""
        if message := describe_system_error(error):
            self.refused.emit(message)
            return
        places = [(x.f_code, line) for x, line in traceback.walk_tb(error.__traceback__)]
        kind = type(error), *places[-1:]
        self._counts[kind] += 1
        if (count := self._counts[kind]) <= _LOGGED_REPEATS:
            file = record_error(error)
            if count == 1:
                self._raised.emit(error, file)

    def _show(self, error: BaseException, file: object) -> None:
        if not (self.dialog and self.dialog.isVisible()):
            if self.dialog:
                self.dialog.deleteLater()
            self.dialog = BugDialog(self._window)
        if file:
            kept = tr("The details are in {file}. Nothing is sent anywhere.").format(file=file)
        else:
            kept = tr("The log file cannot be written. Nothing is sent anywhere.")
        self.dialog.add(error, f"{self._state_of_work()}\n\n{kept}")
        self.dialog.open()

    def _state_of_work(self) -> str:
        if unsaved := len(self._unsaved()):
            return tr_n(
                "Edits to {count:,} file are not saved, and closing Skyloupe may "
                "lose them. Each further edit tries again, or the File menu can save elsewhere.",
                "Edits to {count:,} files are not saved, and closing Skyloupe may "
                "lose them. Each further edit tries again, or the File menu can save elsewhere.",
                unsaved,
            ).format(count=unsaved)
        return tr(
            "Every finished edit is saved, but your last step may not have taken effect. "
            "If anything looks wrong, start Skyloupe again."
        )


class BugDialog(QDialog):
    """The dialog for an unexpected error. Later errors are added to it while it is open."""

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle(tr("Unexpected error"))
        self.message = label(wrap=True)
        self.details = QPlainTextEdit(about(), readOnly=True)
        self.details.setFont(QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont))
        close = button(tr("Carry on"), self.accept)
        close.setDefault(True)
        buttons = row(button(tr("Copy the details"), self._copy), close)
        buttons.insertStretch(1)
        self.setLayout(column(self.message, self.details, buttons, margin=16, spacing=12))
        resize_within_screen(self, 680, 420)

    def add(self, error: BaseException, advice: str) -> None:
        cause = f"{type(error).__name__}: {cause_of(error)[:200]}"
        heading = tr("Skyloupe met an error of its own ({cause}).").format(cause=cause)
        self.message.setText(f"{heading}\n\n{advice}")
        details = "".join(traceback.format_exception(error)).rstrip()
        # They are copied into bug reports, where a path in the home folder would name the user.
        self.details.appendPlainText("\n" + ShortPaths([]).shorten(details))

    def _copy(self) -> None:
        QApplication.clipboard().setText(self.details.toPlainText())
