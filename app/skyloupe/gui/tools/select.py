from PySide6.QtCore import Qt

from skyloupe.gui.canvas.canvas import Pointer
from skyloupe.gui.tools.tool import Tool


class SelectTool(Tool):
    cursor = Qt.CursorShape.ArrowCursor

    @property
    def hint(self) -> str:
        return "Click an instance; Shift+click adds another; {merge} merges; {delete} deletes"

    def press(self, pointer: Pointer) -> None:
        instance = self.editor.annotation.instance_at(*pointer.pixel)
        clicked = {instance.id} if instance else set()
        kept = {each.id for each in self.editor.selected} if pointer.shift else set()
        self.editor.select(kept ^ clicked)
