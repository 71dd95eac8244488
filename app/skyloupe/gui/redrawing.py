"""Lends the Annotate tab to the verifier, to redraw one image's verified masks."""

from PySide6.QtCore import QObject, QTimer, Signal

from skyloupe.gui.editor import Editor
from skyloupe.gui.notices import Notices
from skyloupe.gui.workspaces.agreement.panes import outlines
from skyloupe.gui.workspaces.agreement.workspace import AgreementWorkspace
from skyloupe.gui.workspaces.annotate.workspace import AnnotateWorkspace
from skyloupe.project.store import VERIFIED
from skyloupe.workflows.project import Project


class Redrawing(QObject):
    began = Signal()
    ended = Signal()

    def __init__(
        self,
        editor: Editor,
        annotate: AnnotateWorkspace,
        agreement: AgreementWorkspace,
        notices: Notices,
    ) -> None:
        super().__init__(editor)
        self._editor, self._notices = editor, notices
        self._annotate, self._agreement = annotate, agreement
        self._home: tuple[Project, str] | None = None  # what the editor had open before
        agreement.bar.redraw_wanted.connect(self._begin)
        editor.loaded.connect(self._aim)
        editor.changed.connect(self._end_when_finished)
        editor.project_changed.connect(self._end_when_left)

    def end(self) -> None:
        """Unfinished, the masks stay saved, but export does not use them."""
        if home := self._home:
            self._forget()
            self._editor.open(*home)
            finished = self._agreement.queue.verified.status.finished
            self._agreement.queue.end_redrawing()
            self.ended.emit()
            if finished:
                self._agreement.advance()

    def _begin(self) -> None:
        editor, queue = self._editor, self._agreement.queue
        assert editor.project and editor.item and queue.document
        item, home = queue.document.item, (editor.project, editor.item)
        self._annotate.guides = list(outlines(queue, dashed=True).values())
        editor.open(editor.project.as_annotator(VERIFIED, [item]), item)
        self._home = home
        text = (
            f"Redrawing the verified masks of {item}. The annotators' outlines are dashed. "
            "Finish the image (Shift+D) to return to the queue."
        )
        self._notices.post("redrawing", text, {"Back to the queue": self.end}, good=True)
        self.began.emit()

    def _aim(self) -> None:
        if self._home and (case := self._agreement.queue.case):
            self._annotate.canvas.zoom_to(case.extent.box, margin=3)
            instances = self._editor.annotation.instances
            self._editor.select([each.id for each in instances if each.mask & case.extent][:1])

    def _end_when_finished(self) -> None:
        if self._home and self._editor.annotation.status.finished:
            QTimer.singleShot(0, self, self.end)  # not from within the edit

    def _end_when_left(self) -> None:
        if self._home:
            self._forget()

    def _forget(self) -> None:
        self._home, self._annotate.guides = None, []
        self._notices.withdraw("redrawing")
