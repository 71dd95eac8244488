"""Redrawing one image's verified masks in the Annotate tab."""

from PySide6.QtCore import QObject, QTimer, Signal

from skyloupe.core.annotation import Status
from skyloupe.core.translation import tr
from skyloupe.gui.agreement.panes import outlines
from skyloupe.gui.agreement.workspace import AgreementWorkspace
from skyloupe.gui.annotate.workspace import AnnotateWorkspace
from skyloupe.gui.commands.keymap import with_keys
from skyloupe.gui.common.notices import Notices
from skyloupe.gui.editor.image_editor import ImageEditor
from skyloupe.project.project import Project
from skyloupe.project.store import VERIFIED


class Redrawing(QObject):
    began = Signal()
    ended = Signal()

    def __init__(
        self,
        editor: ImageEditor,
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

    def end(self) -> None:
        """Returns to the Agreement tab. An unfinished drawing is saved, but is not a verdict."""
        if home := self._home:
            self._home, self._annotate.guides = None, []
            self._notices.withdraw("redrawing")
            self._editor.open(*home)
            queue = self._agreement.queue
            finished = queue.end_redrawing()
            self.ended.emit()
            if finished:
                self._agreement.advance()
            elif queue.verified.status is Status.IN_PROGRESS:
                self._editor.said.emit(
                    with_keys(tr("No verdict yet. {redraw} goes on with what you drew."))
                )

    def _begin(self) -> None:
        editor, queue = self._editor, self._agreement.queue
        assert editor.project and editor.item and queue.document
        item, home = queue.document.item, (editor.project, editor.item)
        self._annotate.guides = list(outlines(queue, dashed=True).values())
        editor.open(editor.project.as_annotator(VERIFIED, [item]), item)
        self._home = home
        text = tr(
            "Redrawing the verified masks of {item}. The annotators' outlines are dashed. "
            "{key} makes that your verdict."
        ).format(item=item, key=with_keys("{finish}"))
        self._notices.post("redrawing", text, {tr("Back, with no verdict"): self.end}, good=True)
        self.began.emit()

    def _aim(self) -> None:
        if self._home and (case := self._agreement.queue.case):
            self._annotate.canvas.zoom_to(case.extent.box, margin=3)
            instances = self._editor.annotation.instances
            self._editor.select([each.id for each in instances if each.mask & case.extent][:1])

    def _end_when_finished(self) -> None:
        if self._home and self._editor.annotation.status.finished:
            QTimer.singleShot(0, self, self.end)  # not from within the edit
