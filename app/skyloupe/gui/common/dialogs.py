"""Dialogs that ask a question, a path or a few settings."""

from collections.abc import Callable, Mapping, Sized
from pathlib import Path

from PySide6.QtCore import QSize, Qt, QTimer
from PySide6.QtWidgets import (
    QDialog,
    QDialogButtonBox,
    QFileDialog,
    QLineEdit,
    QMessageBox,
    QPushButton,
    QWidget,
)

from skyloupe.core.translation import tr, tr_n
from skyloupe.gui.common.widgets import Part, button, column


def package_kind() -> str:
    """The filter of a file dialog for packages."""
    return tr("Skyloupe packages (*.zip)")


def ask(
    parent: QWidget,
    title: str,
    text: str,
    choices: Mapping[str, QMessageBox.ButtonRole],
    is_obsolete: Callable[[], bool] = lambda: False,
) -> QMessageBox.ButtonRole | None:
    """Asks a question, and returns the role of the answer. The first choice is the default.

    The dialog closes by itself and returns None once `is_obsolete` is true.
    """
    box = QMessageBox(QMessageBox.Icon.Warning, title, text, parent=parent)
    box.setTextFormat(Qt.TextFormat.PlainText)
    buttons = [box.addButton(name, role) for name, role in choices.items()]
    box.setDefaultButton(buttons[0])
    box.setEscapeButton(buttons[0])
    watch = QTimer(box, interval=100)
    watch.timeout.connect(lambda: box.done(0) if is_obsolete() else None)
    watch.start()
    box.exec()
    watch.stop()
    box.deleteLater()
    return None if is_obsolete() else box.buttonRole(box.clickedButton())


def wait_for_sam(parent: QWidget, prompts: Sized) -> bool:
    """Waits until `prompts` is empty or the user discards them. False if the user goes back."""
    roles = QMessageBox.ButtonRole
    text = tr_n(
        "Waiting for SAM to answer {count:,} prompt…",
        "Waiting for SAM to answer {count:,} prompts…",
        len(prompts),
    ).format(count=len(prompts))
    choices = {tr("Go back"): roles.RejectRole, tr("Discard"): roles.DestructiveRole}
    return (
        ask(parent, tr("SAM is still working"), text, choices, lambda: not prompts)
        != roles.RejectRole
    )


def confirm(parent: QWidget, title: str, text: str, *, no: str, yes: str) -> bool:
    roles = QMessageBox.ButtonRole
    return (
        ask(parent, title, text, {no: roles.RejectRole, yes: roles.AcceptRole}) == roles.AcceptRole
    )


class FormDialog(QDialog):
    """A dialog with Cancel and a `confirm` button, which `lay_out` puts below its fields."""

    def __init__(self, parent: QWidget, title: str, verb: str, width: int = 460) -> None:
        super().__init__(parent)
        self.setWindowTitle(title)
        self.setMinimumWidth(width)
        self._buttons, self.confirm = confirm_buttons(self, verb)

    def lay_out(self, *parts: Part) -> None:
        self.setLayout(column(*parts, self._buttons, margin=16, spacing=10))

    def ask(self) -> bool:
        """Shows the dialog once. Its fields can be read until control returns to Qt."""
        accepted = self.exec()
        self.deleteLater()
        return bool(accepted)


def resize_within_screen(dialog: QDialog, width: int, height: int) -> None:
    """Leaves room for the title bar. A laptop's screen at 125% may be under 600 px high."""
    room = dialog.screen().availableSize() - QSize(24, 48)
    dialog.resize(QSize(width, height).boundedTo(room))


def confirm_buttons(dialog: QDialog, verb: str) -> tuple[QDialogButtonBox, QPushButton]:
    buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Cancel)
    accept = buttons.addButton(verb, QDialogButtonBox.ButtonRole.AcceptRole)
    accept.setDefault(True)
    buttons.accepted.connect(dialog.accept)
    buttons.rejected.connect(dialog.reject)
    return buttons, accept


def ask_for_folder(parent: QWidget, title: str, near: str | Path = "") -> Path | None:
    dialog = _file_dialog(parent, title, near, QFileDialog.FileMode.Directory)
    dialog.setOption(QFileDialog.Option.ShowDirsOnly)
    return next(iter(_chosen_in(dialog)), None)


def ask_for_file(parent: QWidget, title: str, near: str | Path, kinds: str) -> Path | None:
    dialog = _file_dialog(parent, title, near, QFileDialog.FileMode.ExistingFile, kinds)
    return next(iter(_chosen_in(dialog)), None)


def ask_for_files(parent: QWidget, title: str, near: str | Path, kinds: str) -> list[Path]:
    return _chosen_in(_file_dialog(parent, title, near, QFileDialog.FileMode.ExistingFiles, kinds))


def browse_button(field: QLineEdit, title: str) -> QPushButton:
    """A button that asks for a folder and puts it into `field`."""

    def browse() -> None:
        if folder := ask_for_folder(field.window(), title, field.text()):
            field.setText(str(folder))

    return button(tr("Browse…"), browse)


def ask_where_to_save(parent: QWidget, title: str, suggestion: Path, *kinds: str) -> Path | None:
    """Asks for a file name. `kinds` are filters such as "CSV (*.csv)", which give its suffix."""
    dialog = _file_dialog(parent, title, suggestion, QFileDialog.FileMode.AnyFile)
    dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
    dialog.setNameFilters(kinds)

    def follow(kind: str) -> None:
        dialog.setDefaultSuffix(kind.rpartition(".")[2].rstrip(")"))

    dialog.filterSelected.connect(follow)
    follow(kinds[0])
    return next(iter(_chosen_in(dialog)), None)


def _file_dialog(
    parent: QWidget, title: str, near: str | Path, mode: QFileDialog.FileMode, kinds: str = ""
) -> QFileDialog:
    dialog = QFileDialog(parent, title, str(near), kinds)
    dialog.setFileMode(mode)
    # Qt's own Chinese lacks these two labels.
    dialog.setLabelText(QFileDialog.DialogLabel.LookIn, tr("&Look in:"))
    dialog.setLabelText(QFileDialog.DialogLabel.FileType, tr("Files of &type:"))
    return dialog


def _chosen_in(dialog: QFileDialog) -> list[Path]:
    chosen = list(map(Path, dialog.selectedFiles())) if dialog.exec() else []
    dialog.deleteLater()
    return chosen
