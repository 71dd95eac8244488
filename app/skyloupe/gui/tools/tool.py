from PySide6.QtCore import QObject, Qt, Signal
from PySide6.QtGui import QPainter

from skyloupe.core.box import Box
from skyloupe.core.view import View
from skyloupe.gui.canvas.canvas import Pointer
from skyloupe.gui.canvas.painting import Overlay
from skyloupe.gui.editor.picture_editor import PictureEditor


class Tool(QObject):
    """Gets pointer events only while a picture is open. Override what the tool needs."""

    changed = Signal()
    cursor = Qt.CursorShape.CrossCursor
    pans = False  # whether a drag moves the picture

    def __init__(self, editor: PictureEditor) -> None:
        super().__init__(editor)
        self.editor = editor

    @property
    def frame(self) -> Box:
        assert self.editor.document
        return self.editor.document.image.frame

    @property
    def busy(self) -> bool:
        """Whether there is work in progress, which accept, cancel and undo then act on."""
        return False

    @property
    def hint(self) -> str:
        """The next step, for the status bar. `{name}` stands for the key of that command."""
        return ""

    def press(self, pointer: Pointer) -> None: ...

    def move(self, pointer: Pointer) -> None: ...

    def release(self, pointer: Pointer) -> None: ...

    def leave(self) -> None:
        """The cursor has left the canvas."""

    def keep(self) -> None:
        """Accepts the work in progress."""

    def set_aside(self) -> None:
        """Saves the work in progress, because the user is moving on without a verdict on it."""
        self.keep()

    def cancel(self) -> None: ...

    def take_back(self) -> None:
        """Undoes the last step of the work in progress."""
        self.cancel()

    def overlays(self, instances: dict[str, Overlay]) -> list[Overlay]:
        """What to draw, given how each instance would be drawn."""
        return list(instances.values())

    def paint(self, painter: QPainter, view: View) -> None: ...
