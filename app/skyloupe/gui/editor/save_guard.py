"""Tells the user when work is not on disk, and offers the ways to get it there."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Literal

from PySide6.QtCore import QObject, QTimer
from PySide6.QtWidgets import QMessageBox, QWidget

from skyloupe.core.translation import tr, tr_n
from skyloupe.core.wording import joined
from skyloupe.gui.common.dialogs import ask, ask_for_folder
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
        self,
        parent: QWidget,
        editor: PictureEditor,
        notices: Notices,
        kind: Literal["image", "sequence"] = "image",
    ) -> None:
        super().__init__(parent)
        self._parent, self._editor, self._notices = parent, editor, notices
        self._kind, self._topic = kind, f"save {kind}"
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
        title = tr("Choose a folder for the project (the media stay where they are)")
        project = self._editor.project
        if project and (folder := ask_for_folder(self._parent, title)):
            text = tr("The project is now in {folder}.")
            self._attempt(lambda: text.format(folder=project.save_elsewhere(folder)))

    def may_leave(self) -> bool:
        """Whether the project can be closed: all is saved, or the user gives the rest up."""
        self.retry()
        project = self._editor.project
        while project and (unsaved := project.unsaved):
            text = f"{self._describe_unsaved(len(unsaved))}\n\n{unsaved[0].problem}"
            needs_upgrade = isinstance(unsaved[0].problem, UpgradeNeededError)
            roles = QMessageBox.ButtonRole
            choices = {
                tr("Keep working"): roles.RejectRole,
                tr("Discard them"): roles.DestructiveRole,
            }
            if not isinstance(unsaved[0].problem, ConflictError):
                choices[_upgrade_text() if needs_upgrade else tr("Save elsewhere…")] = (
                    roles.AcceptRole
                )
            answer = ask(
                self._parent, tr("Unsaved edits"), text, choices, lambda: not project.unsaved
            )
            if answer != roles.AcceptRole:
                return answer in (None, roles.DestructiveRole)
            self._upgrade() if needs_upgrade else self.save_elsewhere()
        return True

    def _describe_unsaved(self, count: int) -> str:
        if self._kind == "image":
            text = tr_n(
                "Edits to {count:,} image are not saved.",
                "Edits to {count:,} images are not saved.",
                count,
            )
        else:
            text = tr_n(
                "Edits to {count:,} sequence are not saved.",
                "Edits to {count:,} sequences are not saved.",
                count,
            )
        return text.format(count=count)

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
            text = tr("Your version is kept as {file}.")
            self._attempt(lambda: text.format(file=document.take_theirs()))

        if isinstance(problem, UnusableFileError):
            text = {
                "image": tr(
                    "{problem}. It is untouched, and edits to this image cannot be saved yet."
                ),
                "sequence": tr(
                    "{problem}. It is untouched, and edits to this sequence cannot be saved yet."
                ),
            }[self._kind].format(problem=problem)
            self._notices.post(self._topic, text, {tr("Set it aside"): keep_mine})
        elif isinstance(problem, TooNewError):
            self._notices.post(
                self._topic, tr("{problem} Edits to it cannot be saved.").format(problem=problem)
            )
        elif isinstance(problem, UpgradeNeededError):
            text = tr("Not saved. {question}").format(question=_upgrade_question())
            self._notices.post(self._topic, text, {_upgrade_text(): self._upgrade})
        elif isinstance(problem, ConflictError):
            text = tr("Not saved. {problem}. Choose one version; the other is kept beside it.")
            versions = {tr("Keep mine"): keep_mine, tr("Take theirs"): take_theirs}
            self._notices.post(self._topic, text.format(problem=problem), versions)
        else:
            text = tr("Not saved. {problem}. Your edits stay in memory until they can be saved.")
            choices = {tr("Try again"): self.retry, tr("Save elsewhere…"): self.save_elsewhere}
            if isinstance(problem, FolderGoneError):
                choices = {tr("Find it…"): self._find_folder} | choices
            self._notices.post(self._topic, text.format(problem=problem), choices)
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
        if project and (folder := ask_for_folder(self._parent, title)):
            self._attempt(lambda: project.relocate(folder))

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
    return text.format(files=joined(map(str, paths))) if paths else None
