"""The previous frame's masks, moved with the camera. They are only shown, and never saved."""

from PySide6.QtCore import QObject, QTimer, Signal
from PySide6.QtGui import QAction, QPainter

from skyloupe.core.mask import Mask
from skyloupe.core.translation import tr
from skyloupe.core.view import View
from skyloupe.gui.canvas.canvas import Canvas
from skyloupe.gui.canvas.painting import Overlay, draw_caption
from skyloupe.gui.common import theme
from skyloupe.gui.common.jobs import LatestJob, Task
from skyloupe.gui.editor.flight_frame import CameraMotion
from skyloupe.gui.editor.picture_editor import PictureEditor

_PAUSE_MS = 40  # so that a held key, or an edit of many images, starts no work at each step


class Ghosts(QObject):
    changed = Signal()

    def __init__(
        self, editor: PictureEditor, canvas: Canvas, camera: CameraMotion, switch: QAction
    ) -> None:
        super().__init__(editor)
        self.masks: list[Mask] = []
        self.remark = ""  # why there are none
        self._editor, self._canvas, self._camera, self._switch = editor, canvas, camera, switch
        self._job = LatestJob(self)
        self._due = QTimer(self, singleShot=True, interval=_PAUSE_MS)
        self._due.timeout.connect(self._find)
        canvas.decorations.append(self._paint_remark)
        switch.toggled.connect(self._explain)
        editor.item_changed.connect(self._clear)
        for signal in (editor.loaded, editor.changed_elsewhere, switch.toggled):
            signal.connect(self.refresh)

    def overlays(self) -> list[Overlay]:
        return [Overlay(mask, theme.GHOST, fill=0.12) for mask in self.masks]

    def refresh(self) -> None:
        if self._switch.isChecked():
            self._due.start()
        else:
            self._clear()

    def _explain(self, is_on: bool) -> None:
        editor = self._editor
        if is_on and self._canvas.isVisible() and editor.document and not editor.flight_frame():
            editor.said.emit(tr("Ghosts are shown on the frames of a flight, or of a paused video"))

    def _clear(self) -> None:
        self._due.stop()
        self._job.cancel()
        self._show([], "")

    def _find(self) -> None:
        frame, previous = self._editor.flight_frame(), self._editor.previous_frame()
        if not (frame and previous):
            self._job.cancel()
            self._show([], tr("No ghosts: no earlier frame has masks") if frame else "")
            return

        def work(_: Task) -> tuple[list[Mask], str]:
            if not (instances := previous.read_instances()):
                return [], tr("No ghosts: the previous frame has no masks")
            if not (motion := self._camera.between(previous, frame)):
                return [], tr("No ghosts: the camera's motion is unknown")
            masks = [mask for each in instances if (mask := motion.move_mask(each.mask))]
            return masks, "" if masks else tr("No ghosts: their places have left the view")

        unreadable = tr("No ghosts: the previous frame cannot be read")
        self._job.submit(work, lambda x: self._show(*x), lambda _: self._show([], unreadable))

    def _paint_remark(self, painter: QPainter, view: View) -> None:
        """At the bottom right, which the other captions and the sweep's map leave free."""
        metrics = painter.fontMetrics()
        width, height = metrics.horizontalAdvance(self.remark) + 12, metrics.height() + 4
        painter.translate(max(0, view.width - width), view.height - height)
        draw_caption(painter, view, self.remark)

    def _show(self, masks: list[Mask], remark: str) -> None:
        if (masks, remark) != (self.masks, self.remark):
            self.masks, self.remark = masks, remark
            self.changed.emit()
