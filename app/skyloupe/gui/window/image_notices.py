"""Notices that ask what to do when an image has changed, or its work has a second version."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QWidget

from skyloupe.core.errors import SkyloupeError
from skyloupe.core.translation import tr, tr_n
from skyloupe.core.wording import joined
from skyloupe.gui.common.dialogs import confirm
from skyloupe.gui.common.notices import Choices, Notices
from skyloupe.gui.common.progress_runner import ProgressRunner
from skyloupe.gui.editor.image_editor import ImageEditor
from skyloupe.project.changed_images import ImageChangedError, confirm_all
from skyloupe.project.document import Document
from skyloupe.project.second_versions import SecondVersion
from skyloupe.project.stored_files import ITEMS, VERIFIED_FOLDER

_CHANGED, _SECOND = "changed image", "second version"


class ImageNotices(QObject):
    settled = Signal()

    def __init__(
        self,
        parent: QWidget,
        editor: ImageEditor,
        notices: Notices,
        shown: Callable[[], Document | None],
    ) -> None:
        """Follows the document on screen, which `shown` returns. It may be the verifier's."""
        super().__init__(parent)
        self._parent, self._editor, self._notices, self._shown = parent, editor, notices, shown
        self._runner = ProgressRunner(parent, notices)
        for signal in (editor.changed, editor.listed_again):
            signal.connect(self.refresh)

    def refresh(self) -> None:
        project, shown = self._editor.project, self._shown()
        documents = [shown, *(project.unsaved if project else ())]
        changed = [
            x for x in documents if isinstance(x, Document) and type(x.problem) is ImageChangedError
        ]
        if changed:
            self._offer_confirmation(changed[0])
        else:
            self._notices.withdraw(_CHANGED)
        if versions := project.second_versions(shown.item) if project and shown else []:
            self._offer_version(versions[0])
        else:
            self._notices.withdraw(_SECOND)

    def _offer_confirmation(self, document: Document) -> None:
        project, problem = self._editor.project, document.problem
        assert project and isinstance(problem, ImageChangedError)
        choices: Choices = {
            tr("Start again"): partial(self._settle, document.start_again, document)
        }
        if problem.resized:
            text = tr("{problem}. The old masks cannot be used.")
        else:
            text = tr("{problem}, and is left out of the dataset. Do its masks still fit?")
            fit = {tr("The masks fit"): partial(self._settle, document.confirm_masks, document)}
            choices = {**fit, **choices}
            if project.store.linker.links.changed - {document.item} and not project.blind_audit:
                choices = {**choices, tr("All changed images fit…"): self._confirm_all}
        when = tr("Edits to the masks are saved once you choose.")
        self._notices.post(_CHANGED, f"{text.format(problem=problem)} {when}", choices)

    def _settle(self, choice: Callable[[], list[Path] | None], document: Document) -> None:
        def act() -> str | None:
            kept = joined(map(str, choice() or ()))
            return tr("The old work is kept as {files}.").format(files=kept) if kept else None

        self._notices.attempt(act)
        self._editor.edited.emit()
        self._editor.announce(document)
        self.settled.emit()

    def _confirm_all(self) -> None:
        project = self._editor.project
        assert project
        text = tr(
            "This confirms everybody's masks on every image that has changed and kept its size.\n\n"
            "Do it only if nothing has moved in the pictures, as when a folder was compressed or "
            "its colours were corrected."
        )
        title = tr("Changed images")
        if confirm(self._parent, title, text, no=tr("Cancel"), yes=tr("Confirm them all")):
            work = partial(confirm_all, project.store, {each.item for each in project.unsaved})
            self._runner.run(tr("Confirming the masks…"), work, self._show_confirmed)

    def _show_confirmed(self, count: int) -> None:
        text = tr_n(
            "The masks of {count:,} image are confirmed.",
            "The masks of {count:,} images are confirmed.",
            count,
        )
        self._reread()
        self._editor.reload()
        self._notices.post("outcome", text.format(count=count), good=True)

    def _offer_version(self, version: SecondVersion) -> None:
        text = {
            ITEMS: tr("The attributes of this image have a second version, {name}."),
            VERIFIED_FOLDER: tr("The verified masks of this image have a second version, {name}."),
        }.get(version.copy.folder, tr("Your work on this image has a second version, {name}."))
        details = tr("Shown: {mine}. The other: {theirs}. Both files are kept.")
        mine, theirs = version.describe()
        text = f"{text.format(name=version.name)} {details.format(mine=mine, theirs=theirs)}"
        choices = {
            tr("Keep this one"): partial(self._choose, version.keep_mine),
            tr("Use the other"): partial(self._choose, version.take_theirs),
        }
        self._notices.post(_SECOND, text, choices)

    def _choose(self, choice: Callable[[], Path | None]) -> None:
        def act() -> str | None:
            if (shown := self._shown()) and shown.unsaved:
                raise SkyloupeError(tr("Your edits to this image must be saved first."))
            kept = choice()
            return tr("The other version is kept as {file}.").format(file=kept) if kept else None

        self._notices.attempt(act)
        self._reread()

    def _reread(self) -> None:
        if shown := self._shown():
            shown.refresh()
        self._editor.edited.emit()
        self._editor.changed.emit()
        self.settled.emit()
