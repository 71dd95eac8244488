"""The panel that chooses, starts, packs and closes audits."""

from functools import partial
from pathlib import Path

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from skyloupe.core.errors import SkyloupeError
from skyloupe.core.translation import tr, tr_in, tr_n
from skyloupe.core.wording import listed, shortened
from skyloupe.features.agreement import audit as audits
from skyloupe.features.agreement.audit_packages import AuditImport, import_masks, pack_images
from skyloupe.gui.agreement.dialogs import AuditDialog
from skyloupe.gui.commands.actions import Actions
from skyloupe.gui.common.dialogs import ask_for_file, ask_where_to_save, confirm, package_kind
from skyloupe.gui.common.notices import Notices
from skyloupe.gui.common.progress_runner import ProgressRunner
from skyloupe.gui.common.widgets import (
    STRETCH,
    as_menu_text,
    choice_box,
    column,
    flat_button,
    label,
    panel,
    row,
    tool_button,
)
from skyloupe.project.annotators import annotator_id
from skyloupe.project.audit_record import AuditRecord
from skyloupe.project.project import Project


class AuditPanel(QWidget):
    chosen = Signal()
    handed_over = Signal(str)  # to the auditor, who goes on in this window

    def __init__(self, actions: Actions, notices: Notices) -> None:
        super().__init__()
        self._actions, self._notices = actions, notices
        self._project: Project | None = None
        self._audits: list[AuditRecord] = []
        self._runner = ProgressRunner(self, notices)
        self.choice, self.description = choice_box(), label(kind="muted", wrap=True)
        self._hand_over_button = flat_button("", self._hand_over)
        buttons = (tool_button(actions[name]) for name in ("pack", "import"))
        self._open_only = panel(row(self._hand_over_button, *buttons, STRETCH, spacing=2))
        start = tool_button(actions["start_audit"])
        top = row(label(tr("Audit"), "heading"), self.choice, start, grow=self.choice)
        self.setLayout(column(top, self.description, self._open_only, spacing=4))
        actions.connect(
            {
                "start_audit": self._start,
                "pack": self._pack,
                "import": self._import,
                "close_audit": self._close,
            }
        )
        self.choice.currentIndexChanged.connect(self._show_state)
        self.choice.activated.connect(self.chosen)
        self.set_project(None)

    @property
    def audit(self) -> AuditRecord | None:
        index = self.choice.currentIndex()
        return self._audits[index - 1] if index > 0 else None

    def set_project(self, project: Project | None) -> None:
        """Lists the project's audits, and chooses the latest."""
        self._project = project
        self._list_audits(None)
        self.choice.setCurrentIndex(len(self._audits))

    def refresh(self) -> None:
        self._list_audits(self.audit)

    def leave_audit(self) -> None:
        self.choice.setCurrentIndex(0)

    def _list_audits(self, keep: AuditRecord | None) -> None:
        self._audits = self._project.store.audits()[0] if self._project else []
        self.choice.clear()
        self.choice.addItems(
            [tr("None: compare all images"), *(audit.name for audit in self._audits)]
        )
        ids = [audit.id for audit in self._audits]
        self.choice.setCurrentIndex(ids.index(keep.id) + 1 if keep and keep.id in ids else 0)

    def _show_state(self) -> None:
        audit, project = self.audit, self._project
        is_open = audit and not audit.closed
        self.description.setVisible(audit is not None)
        self._open_only.setVisible(bool(is_open))
        enabled = {"pack": is_open, "close_audit": is_open, "import": self._audits}
        self._actions.enable(start_audit=project, **enabled)
        if audit:
            text = tr("Open. {description}") if is_open else tr("Closed. {description}")
            self.description.setText(text.format(description=audits.describe_audit(audit)))
            text = tr("Go on as {name}").format(name=shortened(audit.auditor, 16))
            self._hand_over_button.setText(as_menu_text(text))

    def _start(self) -> None:
        if self._project and self._project.store.annotators():
            self._ask_for_sample(AuditDialog(self, self._project), self._project)
        else:
            self._runner.report(tr("An audit checks finished images. Annotate some first."))

    def _ask_for_sample(self, dialog: AuditDialog, project: Project) -> None:
        def ask_again(problem: SkyloupeError) -> None:
            dialog.problem.setText(str(problem))
            dialog.problem.show()
            self._ask_for_sample(dialog, project)

        def started(audit: AuditRecord) -> None:
            dialog.deleteLater()
            self._show(audit)

        if dialog.exec():
            checked, options = project.as_annotator(dialog.annotator.currentText()), dialog.options
            draw = partial(audits.start_audit, checked, **options)
            self._runner.run(tr_in("a sample", "Drawing…"), lambda _: draw(), started, ask_again)
        else:
            dialog.deleteLater()

    def _hand_over(self) -> None:
        assert self.audit
        self.handed_over.emit(self.audit.auditor)

    def _pack(self) -> None:
        assert self._project and self.audit
        store, audit = self._project.store, self.audit
        suggestion = store.outside / f"{annotator_id(audit.name)}.zip"
        if path := ask_where_to_save(self, tr("Save the package"), suggestion, package_kind()):
            work = partial(pack_images, store, audit, path)
            self._runner.run(
                tr("Packing…"), work, partial(self._notices.post, "outcome", good=True)
            )

    def _import(self) -> None:
        assert self._project
        near = self._project.store.outside
        if file := ask_for_file(self, tr("Import returned masks"), near, package_kind()):
            self.import_package(file)

    def import_package(self, path: Path) -> None:
        if project := self._project:
            self._runner.run(
                tr("Importing…"), lambda _: import_masks(project.store, path), self._imported
            )

    def _imported(self, result: AuditImport) -> None:
        causes = [*result.failed.values(), *result.warnings]
        self._notices.post("outcome", listed(result.describe(), causes), good=not causes)
        self._show(result.audit)

    def _close(self) -> None:
        assert self._project and self.audit
        store, audit = self._project.store, self.audit
        left = len(audits.unfinished_items(store, audit))
        text = tr_n(
            "{name} has {count:,} image left. Once closed, their window is no longer blind.",
            "{name} has {count:,} images left. Once closed, their window is no longer blind.",
            left,
        ).format(name=audit.auditor, count=left)
        if confirm(self, tr("Close the audit"), text, no=tr("Keep it open"), yes=tr("Close it")):
            self._runner.run(
                tr("Closing…"), lambda _: audits.close_audit(store, audit), lambda _: self.refresh()
            )

    def _show(self, audit: AuditRecord) -> None:
        self._list_audits(audit)
        self.chosen.emit()
