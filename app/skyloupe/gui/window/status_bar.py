"""Whether the work is saved, what is under the cursor, and what to do next."""

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QStatusBar

from skyloupe.gui.canvas.canvas import Canvas, Pointer
from skyloupe.gui.commands.keymap import with_keys
from skyloupe.gui.common.widgets import ElidedLabel, label
from skyloupe.gui.editor.editor import Editor
from skyloupe.gui.tools.toolbox import Toolbox
from skyloupe.gui.tracking.editor import TrackEditor

_MESSAGE_MS = 3500


class StatusBar(QStatusBar):
    def __init__(
        self, editor: Editor, canvas: Canvas, toolbox: Toolbox, tracks: TrackEditor
    ) -> None:
        super().__init__(sizeGripEnabled=False)
        self._editor, self._canvas, self._toolbox = editor, canvas, toolbox
        self._tracks = tracks
        self._other_hint: str | None = None
        self.saved, self.hint = label(), ElidedLabel()
        self.readout, self._zoom = label(kind="muted"), label(kind="muted")
        self.setContentsMargins(6, 0, 6, 0)
        self.addWidget(self.saved)
        self.addWidget(self.hint, 1)
        self.addPermanentWidget(self.readout)
        self.addPermanentWidget(self._zoom)
        self.hint.setContentsMargins(10, 0, 0, 0)
        self._message = QTimer(self, singleShot=True, interval=_MESSAGE_MS)
        for signal in (self._message.timeout, editor.changed, toolbox.changed, tracks.changed):
            signal.connect(self._refresh)
        editor.said.connect(self._say)
        tracks.said.connect(self._say)
        canvas.pressed.connect(self._message.stop)
        canvas.moved.connect(self._read_out)
        canvas.left.connect(self.readout.clear)
        editor.item_changed.connect(self.readout.clear)
        canvas.view_changed.connect(lambda: self._zoom.setText(f" {canvas.view.zoom:.0%}"))

    def set_other_hint(self, hint: str | None) -> None:
        """For a workspace other than Annotate, which has no tool and no readout."""
        self._other_hint = hint
        self._message.stop()
        for part in (self.readout, self._zoom):
            part.setVisible(hint is None)
        self._refresh()

    def _say(self, message: str) -> None:
        self.hint.setText(message)
        self._message.start()

    def _refresh(self) -> None:
        editor = self._editor
        projects = [each for each in (editor.project, self._tracks.project) if each]
        unsaved = any(project.unsaved for project in projects)
        self.saved.setVisible(bool(projects))
        if self.saved.property("kind") != (kind := "alarm" if unsaved else "muted"):
            self.saved.setText("Not saved" if unsaved else "Saved")
            self.saved.setProperty("kind", kind)
            self.saved.style().polish(self.saved)
        if not self._message.isActive():
            idle = "" if editor.load_problem or not editor.item else f"Opening {editor.item}…"
            own = with_keys(self._toolbox.tool.hint) if editor.document else idle
            self.hint.setText(self._other_hint or own)

    def _read_out(self, pointer: Pointer) -> None:
        display, (x, y) = self._editor.display, pointer.pixel
        if display and display.picture.frame.contains(x, y):
            values = display.picture.values_at(x, y)
            kind = "value" if len(values) == 1 else "RGB"
            self.readout.setText(f"x {x}  y {y} · {kind} {' '.join(f'{v:,.6g}' for v in values)} ·")
        else:
            self.readout.clear()
