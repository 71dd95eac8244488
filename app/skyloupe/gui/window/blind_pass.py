"""Tells an auditor that their pass is blind, and lets them hand it in."""

from collections.abc import Callable

from PySide6.QtWidgets import QWidget

from skyloupe.core.errors import SkyloupeError
from skyloupe.core.translation import tr, tr_n
from skyloupe.features.agreement.audit import close_audit, unfinished_items
from skyloupe.features.agreement.audit_packages import pack_masks
from skyloupe.gui.commands.actions import Actions
from skyloupe.gui.common.dialogs import ask_where_to_save, confirm, package_kind
from skyloupe.gui.common.notices import Notices
from skyloupe.gui.editor.image_editor import ImageEditor
from skyloupe.gui.window.projects import ProjectOpener
from skyloupe.project.annotators import annotator_id
from skyloupe.project.audit_record import AuditRecord
from skyloupe.project.store import Store


class BlindPass:
    def __init__(
        self,
        parent: QWidget,
        editor: ImageEditor,
        actions: Actions,
        notices: Notices,
        projects: ProjectOpener,
        all_saved: Callable[[], bool],
    ) -> None:
        self._parent, self._editor, self._notices = parent, editor, notices
        self._projects, self._all_saved = projects, all_saved
        editor.project_changed.connect(self._announce)
        self._actions = actions
        self._previous_annotator: str | None = None  # who handed this window to the auditor
        actions.connect({"hand_in": self._hand_in})
        self._announce()

    def take_turn(self, auditor: str) -> None:
        assert self._editor.project
        self._previous_annotator = self._editor.project.annotator
        self._projects.reopen_as(auditor)

    def _announce(self) -> None:
        self._actions.enable(hand_in=self._editor.project and self._editor.project.blind_audit)
        self._notices.withdraw("audit")
        if self._editor.project and (audit := self._editor.project.blind_audit):
            text = tr(
                "Blind pass for {audit}: mark everyone in the sample, and then hand it in. "
                "Until then, nobody else's work is shown."
            ).format(audit=audit.name)
            self._notices.post("audit", text, {tr("Hand in…"): self._hand_in}, good=True)

    def _hand_in(self) -> None:
        project = self._editor.project
        assert project and project.blind_audit
        store, audit = project.store, project.blind_audit
        if not (self._all_saved() and self._confirmed(store, audit)):
            return
        try:
            if audit.packaged:
                self._save_masks(store, audit)
            else:
                close_audit(store, audit)
                self._projects.reopen_as(self._previous_annotator or project.annotator)
                self._previous_annotator = None
        except SkyloupeError as problem:
            self._notices.post("outcome", str(problem))

    def _confirmed(self, store: Store, audit: AuditRecord) -> bool:
        left = len(unfinished_items(store, audit))
        text = tr_n(
            "Not finished: {count:,} image. Unfinished images will not be scored.",
            "Not finished: {count:,} images. Unfinished images will not be scored.",
            left,
        ).format(count=left)
        return not left or confirm(
            self._parent, tr("Hand in"), text, no=tr("Keep working"), yes=tr("Hand in anyway")
        )

    def _save_masks(self, store: Store, audit: AuditRecord) -> None:
        name = f"{annotator_id(audit.name)}-{annotator_id(audit.auditor)}-masks.zip"
        title, kind = tr("Save your masks to send back"), package_kind()
        if path := ask_where_to_save(self._parent, title, store.outside / name, kind):
            pack_masks(store, audit, path)
            text = tr("Send {path} back to whoever sent the audit.")
            self._notices.post("outcome", text.format(path=path), good=True)
