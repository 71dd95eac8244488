"""Tells the user when work is not on disk, and offers the ways to get it there."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, QTimer
from PySide6.QtWidgets import QFileDialog, QMessageBox, QWidget

from skyloupe.core.translation import tr
from skyloupe.core.wording import counted
from skyloupe.gui.common.dialogs import ask
from skyloupe.gui.common.notices import Notices
from skyloupe.gui.editor.picture_editor import PictureEditor
from skyloupe.project.changed_images import ImageChangedError
from skyloupe.project.record_file import ConflictError, UnusableFileError
from skyloupe.project.records import TooNewError
from skyloupe.project.saving import SavedDocument
from skyloupe.project.store import FolderGoneError, UpgradeNeededError

_RETRY_MS = 5000


class SaveGuard(QObject):
    def __init__(
        self, parent: QWidget, editor: PictureEditor, notices: Notices, noun: str = "image"
    ) -> None:
        super().__init__(parent)
        self._parent, self._editor, self._notices = parent, editor, notices
        self._noun, self._topic = noun, f"save {noun}"
        self._retry = QTimer(self, singleShot=True, interval=_RETRY_MS)
        self._retry.timeout.connect(self.retry)
        self._troubled: set[SavedDocument] = set()
        editor.changed.connect(self._refresh)
        editor.upgrade_wanted.connect(self._ask_to_upgrade)

    def retry(self) -> None:
        if self._editor.project:
            self._editor.project.save_all()
            self._editor.changed.emit()

    def save_elsewhere(self) -> None:
        title = "Choose a folder for the project (the media stay where they are)"
        project = self._editor.project
        if project and (folder := QFileDialog.getExistingDirectory(self._parent, title)):
            self._attempt(lambda: f"The project is now in {project.save_elsewhere(Path(folder))}.")

    def may_leave(self) -> bool:
        """Whether the project can be closed: all is saved, or the user gives the rest up."""
        self.retry()
        project = self._editor.project
        while project and (unsaved := project.unsaved):
            what = counted(len(unsaved), self._noun)
            text = f"Edits to {what} are not saved.\n\n{unsaved[0].problem}"
            needs_upgrade = isinstance(unsaved[0].problem, UpgradeNeededError)
            roles = QMessageBox.ButtonRole
            choices = {"Keep working": roles.RejectRole, "Discard them": roles.DestructiveRole}
            if not isinstance(unsaved[0].problem, ConflictError):
                choices[_upgrade_text() if needs_upgrade else "Save elsewhere…"] = roles.AcceptRole
            answer = ask(self._parent, "Unsaved edits", text, choices, lambda: not project.unsaved)
            if answer != roles.AcceptRole:
                return answer in (None, roles.DestructiveRole)
            self._upgrade() if needs_upgrade else self.save_elsewhere()
        return True

    def _refresh(self) -> None:
        editor = self._editor
        documents = [editor.saved_document, *(editor.project.unsaved if editor.project else [])]
        troubled = [each for each in documents if each and each.problem]
        for saved in self._troubled.difference(troubled, [editor.saved_document]):
            editor.changed_elsewhere.emit(saved.item)
        self._troubled = set(troubled)
        # `ImageNotices` asks about an image that has changed.
        if failed := [x for x in troubled if not isinstance(x.problem, ImageChangedError)]:
            self._report(failed[0])
        else:
            self._notices.withdraw(self._topic)

    def _report(self, document: SavedDocument) -> None:
        problem = document.problem

        def keep_mine() -> None:
            self._attempt(lambda: _describe_kept(document.keep_mine()))

        def take_theirs() -> None:
            self._attempt(lambda: f"Your version is kept as {document.take_theirs()}.")

        if isinstance(problem, UnusableFileError):
            text = (
                f"{problem}. It is untouched, and edits to this {self._noun} cannot be saved yet."
            )
            self._notices.post(self._topic, text, {"Set it aside": keep_mine})
        elif isinstance(problem, TooNewError):
            self._notices.post(
                self._topic, tr("{problem} Edits to it cannot be saved.").format(problem=problem)
            )
        elif isinstance(problem, UpgradeNeededError):
            text = tr("Not saved. {question}").format(question=_upgrade_question())
            self._notices.post(self._topic, text, {_upgrade_text(): self._upgrade})
        elif isinstance(problem, ConflictError):
            text = f"Not saved. {problem}. Choose one version; the other is kept beside it."
            self._notices.post(
                self._topic, text, {"Keep mine": keep_mine, "Take theirs": take_theirs}
            )
        else:
            text = f"Not saved. {problem}. Your edits stay in memory until they can be saved."
            choices = {"Try again": self.retry, "Save elsewhere…": self.save_elsewhere}
            if isinstance(problem, FolderGoneError):
                choices = {tr("Find it…"): self._find_folder} | choices
            self._notices.post(self._topic, text, choices)
            if not self._retry.isActive():
                self._retry.start()

    def _ask_to_upgrade(self, act: Callable[[], object]) -> None:
        project, close = self._editor.project, partial(self._notices.withdraw, "upgrade")

        def agree() -> None:
            close()
            if project and project is self._editor.project:
                project.upgrade()
                act()

        close()
        choices = {_upgrade_text(): partial(self._attempt, agree), tr("Not now"): close}
        self._notices.post("upgrade", _upgrade_question(), choices)

    def _upgrade(self) -> None:
        if project := self._editor.project:
            self._attempt(project.upgrade)

    def _find_folder(self) -> None:
        project, title = self._editor.project, tr("Choose the folder where it is now")
        if project and (folder := QFileDialog.getExistingDirectory(self._parent, title)):
            self._attempt(lambda: project.relocate(Path(folder)))

    def _attempt(self, act: Callable[[], str | None]) -> None:
        self._notices.attempt(act)
        self._editor.changed.emit()


def _upgrade_text() -> str:
    return tr("Upgrade the project")


def _upgrade_question() -> str:
    return tr(
        "This edit needs format 2, and the project has format 1. After the upgrade, everybody who "
        "opens the project needs this release of Skyloupe or a later one."
    )


def _describe_kept(paths: list[Path]) -> str | None:
    text = tr("The other version is kept as {files}.")
    return text.format(files=", ".join(map(str, paths))) if paths else None
