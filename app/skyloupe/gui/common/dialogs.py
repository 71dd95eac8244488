"""Questions and progress."""

from collections.abc import Callable, Mapping, Sized
from pathlib import Path
from typing import TypeVar

from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import (
    QDialog,
    QDialogButtonBox,
    QFileDialog,
    QMessageBox,
    QProgressBar,
    QProgressDialog,
    QPushButton,
    QWidget,
)

from skyloupe.core.errors import SkyloupeError
from skyloupe.core.progress import OnProgress
from skyloupe.core.wording import counted
from skyloupe.gui.common.jobs import LatestJob, Task

Result = TypeVar("Result")

PACKAGE_KIND = "Audit packages (*.zip)"


def ask(
    parent: QWidget,
    title: str,
    text: str,
    choices: Mapping[str, QMessageBox.ButtonRole],
    moot: Callable[[], bool] = lambda: False,
) -> QMessageBox.ButtonRole | None:
    """The first choice is the default, so make it the safe one. None if it became `moot`."""
    box = QMessageBox(QMessageBox.Icon.Warning, title, text, parent=parent)
    box.setTextFormat(Qt.TextFormat.PlainText)
    buttons = [box.addButton(name, role) for name, role in choices.items()]
    box.setDefaultButton(buttons[0])
    box.setEscapeButton(buttons[0])
    watch = QTimer(box, interval=100)
    watch.timeout.connect(lambda: box.done(0) if moot() else None)
    watch.start()
    box.exec()
    watch.stop()
    box.deleteLater()
    return None if moot() else box.buttonRole(box.clickedButton())


def wait_for_sam(parent: QWidget, prompts: Sized) -> bool:
    """Until `prompts` is empty, or the user gives them up. False if they would rather go back."""
    roles = QMessageBox.ButtonRole
    text = f"Waiting for SAM to answer {counted(len(prompts), 'prompt')}…"
    choices = {"Go back": roles.RejectRole, "Discard": roles.DestructiveRole}
    return (
        ask(parent, "SAM is still working", text, choices, lambda: not prompts) != roles.RejectRole
    )


def run_with_progress(
    parent: QWidget,
    job: LatestJob,
    text: str,
    work: Callable[[OnProgress], Result],
    on_done: Callable[[Result], object],
    on_error: Callable[[SkyloupeError], object],
) -> None:
    """The dialog appears only if the work takes a while, and can cancel it."""
    dialog = QProgressDialog(text, "Cancel", 0, 0, parent, minimumDuration=400)
    dialog.setWindowTitle("Skyloupe")
    dialog.setWindowModality(Qt.WindowModality.WindowModal)
    dialog.setBar(bar := QProgressBar(minimum=0, maximum=0))
    dialog.canceled.connect(job.cancel)
    dialog.setValue(0)

    def show(done: int, total: int) -> None:
        # Not the dialog's own `setValue`: that runs the event loop, in which the work may end.
        bar.setMaximum(total)
        bar.setValue(done)

    def run(task: Task) -> Result:
        return work(lambda done, total: task.post(show, done, total))

    def dismiss() -> None:
        dialog.reset()
        dialog.deleteLater()

    job.submit(run, on_done, on_error, on_end=dismiss)


def confirm_buttons(dialog: QDialog, verb: str) -> tuple[QDialogButtonBox, QPushButton]:
    buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Cancel)
    confirm = buttons.addButton(verb, QDialogButtonBox.ButtonRole.AcceptRole)
    confirm.setDefault(True)
    buttons.accepted.connect(dialog.accept)
    buttons.rejected.connect(dialog.reject)
    return buttons, confirm


def ask_where_to_save(parent: QWidget, title: str, suggestion: Path, *kinds: str) -> Path | None:
    """`kinds` are filters such as "CSV (*.csv)". A name with no suffix gets the chosen one's."""
    dialog = QFileDialog(parent, title, str(suggestion))
    dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
    dialog.setNameFilters(kinds)

    def follow(kind: str) -> None:
        dialog.setDefaultSuffix(kind.rpartition(".")[2].rstrip(")"))

    dialog.filterSelected.connect(follow)
    follow(kinds[0])
    chosen = Path(dialog.selectedFiles()[0]) if dialog.exec() else None
    dialog.deleteLater()
    return chosen
