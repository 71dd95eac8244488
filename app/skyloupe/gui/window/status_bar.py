"""The status bar: whether the work is saved, a hint, and the pixel under the cursor."""

from functools import partial

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QStatusBar

from skyloupe.core.translation import tr, tr_in
from skyloupe.gui.canvas.canvas import Canvas, Pointer
from skyloupe.gui.commands.keymap import with_keys
from skyloupe.gui.common.widgets import ElidedLabel, label
from skyloupe.gui.window.tabs import Tabs

_MESSAGE_MS, _MS_PER_LETTER = 3500, 120


class StatusBar(QStatusBar):
    def __init__(self, tabs: Tabs) -> None:
        super().__init__(sizeGripEnabled=False)
        self._tabs = tabs
        self.saved, self.hint = label(), ElidedLabel()
        self.readout, self._zoom = label(kind="muted"), label(kind="muted")
        self.setContentsMargins(6, 0, 6, 0)
        self.addWidget(self.saved)
        self.addWidget(self.hint, 1)
        self.addPermanentWidget(self.readout)
        self.addPermanentWidget(self._zoom)
        self.hint.setContentsMargins(10, 0, 0, 0)
        self._message = QTimer(self, singleShot=True)
        self._message.timeout.connect(self.refresh)
        for pages in (tabs, tabs.verifying):
            pages.currentChanged.connect(self._start_afresh)
        tabs.verifying.crops.refreshed.connect(self.refresh)
        tabs.review.refreshed.connect(self.refresh)
        for view in tabs.editor_views:
            view.refreshed.connect(self.refresh)
            view.editor.said.connect(self._say)
            view.editor.edited.connect(self._message.stop)
            view.editor.item_changed.connect(self.readout.clear)
            view.canvas.pressed.connect(self._message.stop)
            view.canvas.moved.connect(partial(self._read_out, view.canvas))
            view.canvas.left.connect(self.readout.clear)
            view.canvas.view_changed.connect(partial(self._show_zoom, view.canvas))

    def refresh(self) -> None:
        projects = [x.editor.project for x in self._tabs.editor_views if x.editor.project]
        unsaved = any(project.unsaved for project in projects)
        self.saved.setVisible(bool(projects))
        if self.saved.property("kind") != (kind := "alarm" if unsaved else "muted"):
            self.saved.setText(tr("Not saved") if unsaved else tr("Saved"))
            self.saved.setProperty("kind", kind)
            self.saved.style().polish(self.saved)
        if not self._message.isActive():
            self.hint.setText(with_keys(self._tabs.workspace.hint))

    def _start_afresh(self) -> None:
        self._message.stop()
        self._zoom.clear()
        self.refresh()

    def _say(self, message: str) -> None:
        if not message:  # takes the last one back
            self._message.stop()
            self.refresh()
            return
        self.hint.setText(message)
        letters = len(message.encode(errors="replace"))  # a Chinese character counts as three
        self._message.start(max(_MESSAGE_MS, _MS_PER_LETTER * letters))

    def _show_zoom(self, canvas: Canvas) -> None:
        if canvas.isVisible():
            self._zoom.setText(f" {canvas.view.zoom:.0%}")

    def _read_out(self, canvas: Canvas, pointer: Pointer) -> None:
        display, (x, y) = canvas.display, pointer.pixel
        if display and display.picture.frame.contains(x, y):
            values = display.picture.values_at(x, y)
            kind = {1: tr_in("of a pixel", "value"), 3: "RGB"}.get(len(values), tr("bands"))
            self.readout.setText(f"x {x}  y {y} · {kind} {' '.join(f'{v:,.6g}' for v in values)} ·")
        else:
            self.readout.clear()
